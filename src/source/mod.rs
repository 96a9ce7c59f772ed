//! One source of definitions for every tool that reads them: a live workspace or a folder, behind a cache.

mod cache;
mod folder;
mod live;
mod reach;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;

pub use cache::Cache;
pub use reach::Reach;
use uuid::Uuid;

use crate::definitions::{Definition, Estate};
use crate::error::{Error, Kind, Result};
use crate::fabric::{Item, Workspace};
use crate::matching::{named, suggest};
use crate::reply::Reply;
use crate::sql::route::{self, OverHttps};
use crate::tools::{Front, Services};

const GAPS_NAMED: usize = 12;

#[derive(Clone)]
pub enum Place {
    Folder(PathBuf),
    Live(Workspace),
}

/// How much of a live workspace to read. A folder is always read whole.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Wanted {
    Everything,
    /// Models, and SQL and KQL catalogs.
    Schemas,
    Item(Uuid),
}

#[derive(Clone)]
pub struct Loaded {
    pub estate: Arc<Estate>,
    pub read_at: std::time::Instant,
    sql_route: Option<OverHttps>,
}

/// Parsing takes long enough to hold up other calls.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::new(format!("Internal fault: {error}")))
}

impl Place {
    pub async fn find(services: &Services, wanted: &str) -> Result<Self> {
        match Self::find_folder(services, wanted)? {
            Some(folder) => Ok(folder),
            None => services.names.workspace(wanted).await.map(Self::Live),
        }
    }

    pub fn find_folder(services: &Services, wanted: &str) -> Result<Option<Self>> {
        Ok(folder::find(wanted, &services.settings.folders, services.front == Front::CommandLine)?.map(Self::Folder))
    }

    /// The item list or the files' times are checked on every call, so an outside edit is never served stale.
    /// Fabric gives no time for a live definition, and there the TTL alone decides.
    pub async fn load(&self, services: &Services, wanted: Wanted, refresh: bool) -> Result<Loaded> {
        let (cache, ttl) = (&services.definitions, services.tuned().cache_ttl);
        let keep = ttl.is_some();
        let ttl = ttl.filter(|_| !refresh);
        match self {
            Self::Folder(path) => {
                let (root, key) = (path.clone(), (path.display().to_string(), Wanted::Everything));
                let listing = off_thread(move || folder::list(&root)).await??;
                cache
                    .get(key, listing.signature, ttl, async { Ok((off_thread(|| listing.read()).await??, keep)) })
                    .await
            }
            Self::Live(workspace) => {
                services.prepare(if matches!(wanted, Wanted::Item(_)) { &[] } else { &[crate::config::Audience::Sql] });
                let items = services.names.fresh_items(workspace.id).await?;
                let signature = items.iter().fold(0_u64, |sum, item| {
                    let mut hasher = DefaultHasher::new();
                    (item.id, &item.name, &item.description, item.folder_id).hash(&mut hasher);
                    sum.wrapping_add(hasher.finish())
                });
                let loaded = cache
                    .get((workspace.id.to_string(), wanted), signature, ttl, async {
                        let (estate, lasting) = live::load(services, workspace, &items, wanted).await;
                        Ok((estate, keep && lasting))
                    })
                    .await?;
                if let Some(route) = &loaded.sql_route {
                    route::note(route.clone());
                }
                Ok(loaded)
            }
        }
    }

    /// Reads only one item, where that saves anything. Gives its place in the estate.
    pub async fn load_item(
        &self,
        services: &Services,
        name: &str,
        kinds: &[&str],
        refresh: bool,
    ) -> Result<(Loaded, usize)> {
        let id = if let Self::Live(workspace) = self {
            Some(services.names.item(workspace, name, kinds).await?.id)
        } else {
            None
        };
        let loaded = self.load(services, id.map_or(Wanted::Everything, Wanted::Item), refresh).await?;
        let items = &loaded.estate.items;
        let fitting = || {
            (0..items.len())
                .filter(|&index| kinds.is_empty() || kinds.iter().any(|kind| Item::is_kind(&items[index].kind, kind)))
        };
        let has_id = |item: &Definition| {
            id.or(name.trim().parse().ok()).is_some_and(|id| [item.id, item.logical_id].contains(&Some(id)))
        };
        let mut found: Vec<_> =
            fitting().filter(|&index| has_id(&items[index]) || items[index].folder == name.trim()).collect();
        if found.is_empty() {
            found = named(name, fitting().map(|index| (index, &items[index].name)), |(_, name)| name)
                .into_iter()
                .map(|(index, _)| index)
                .collect();
        }
        match found[..] {
            [index] => Ok((loaded.clone(), index)),
            [] => Err(Error::of(Kind::UnknownName, format!("{} has no item `{name}`.", loaded.estate.name))
                .hint(suggest(name, fitting().map(|index| &*items[index].name)))),
            _ => Err(Error::new(format!(
                "`{name}` is ambiguous: {}.",
                crate::text::quoted_list(found.iter().map(|&index| &items[index].folder))
            ))
            .hint("Give its folder.")),
        }
    }
}

/// Says how old the facts are, and what they lack.
pub fn describe(reply: Reply, sources: &[&Loaded]) -> Reply {
    let age = sources.iter().map(|loaded| loaded.read_at.elapsed().as_secs()).max().unwrap_or(0);
    let place = |loaded: &Loaded| if sources.len() > 1 { format!("{}/", loaded.estate.name) } else { String::new() };
    let mut gaps: Vec<_> =
        sources.iter().flat_map(|loaded| loaded.estate.gaps().into_iter().map(|gap| place(loaded) + &gap)).collect();
    let count = gaps.len();
    if count > GAPS_NAMED {
        gaps.truncate(GAPS_NAMED);
        gaps.push(format!("and {} more", count - GAPS_NAMED));
    }
    let note = (count > 0).then(|| "What is in `not_read` is missing from this answer.".to_owned());
    reply.with("facts_age_seconds", age).with("not_read", (count > 0).then_some(gaps)).notes(note)
}

impl Loaded {
    pub fn reply(&self) -> Reply {
        Reply::default().with(if self.estate.id.is_some() { "workspace" } else { "folder" }, &*self.estate.name)
    }
}
