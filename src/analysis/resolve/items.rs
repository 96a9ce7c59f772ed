//! Finds the item that an id or a name means, within one estate.

use std::collections::{HashMap, HashSet};

use uuid::Uuid;

use crate::analysis::kinds::Certainty;
use crate::analysis::{Definition, Estate, Part};
use crate::item_kind::ItemKind;

pub struct Resolver<'a> {
    pub estate: &'a Estate,
    by_id: HashMap<Uuid, (&'a Definition, Certainty)>,
    by_name: HashMap<String, Vec<&'a Definition>>,
    /// Notebooks state a lakehouse's name and workspace beside its id, where other items give only the id.
    stated: HashMap<Uuid, (&'a str, Option<Uuid>)>,
    connections: HashMap<Uuid, &'a str>,
    workspace_id: Option<Uuid>,
}

/// A logical id is often the real one with its groups of digits in reverse order. The swap is its own inverse.
fn swapped(id: Uuid) -> Option<Uuid> {
    let digits = id.simple().to_string();
    [24..32, 20..24, 16..20, 12..16, 8..12, 0..8].map(|group| &digits[group]).concat().parse().ok()
}

/// The second half of a SQL host's name is its workspace's id in base32.
pub fn workspace_of_host(host: &str) -> Option<Uuid> {
    let encoded =
        host.split('.').next()?.rsplit('-').next().filter(|encoded| encoded.len() == 26)?.to_ascii_lowercase();
    let digits: Vec<_> = encoded.chars().map(|c| "abcdefghijklmnopqrstuvwxyz234567".find(c)).collect::<Option<_>>()?;
    let bits =
        digits[..25].iter().fold(0_u128, |bits, &digit| bits << 5 | digit as u128) << 3 | digits[25] as u128 >> 2;
    Some(Uuid::from_bytes_le(bits.to_be_bytes()))
}

/// `Unknown` fits any item, and `SqlEndpoint` any database.
fn fits(item: &Definition, wanted: &ItemKind) -> bool {
    match wanted {
        ItemKind::Unknown => true,
        ItemKind::SqlEndpoint => item.kind.is_database(),
        kind => item.kind == *kind,
    }
}

impl<'a> Resolver<'a> {
    pub fn new(estate: &'a Estate) -> Self {
        let mut resolver = Self {
            estate,
            by_id: HashMap::new(),
            by_name: HashMap::new(),
            stated: HashMap::new(),
            connections: HashMap::new(),
            workspace_id: estate.id,
        };
        for item in estate.items.iter().filter(|item| item.kind != ItemKind::SqlEndpoint) {
            for name in HashSet::from([item.name.to_lowercase(), item.unique_name().to_lowercase()]) {
                resolver.by_name.entry(name).or_default().push(item);
            }
        }
        for item in &estate.items {
            resolver.index(item);
        }
        for notebook in estate.items.iter().flat_map(|item| &item.parts).filter_map(Part::notebook) {
            let stated = &notebook.dependencies["lakehouse"];
            let id = |key: &str| stated[key].as_str()?.parse::<Uuid>().ok().filter(|id| !id.is_nil());
            let Some(lakehouse) = id("default_lakehouse") else { continue };
            let workspace = id("default_lakehouse_workspace_id");
            if let Some(name) = stated["default_lakehouse_name"].as_str() {
                resolver.stated.insert(lakehouse, (name, workspace));
            }
            if resolver.workspace_id.is_none() && resolver.by_id.contains_key(&lakehouse) {
                resolver.workspace_id = workspace;
            }
        }
        resolver
    }

    fn index(&mut self, item: &'a Definition) {
        // An SQL endpoint stands for the item that has its name.
        let parent = if item.kind == ItemKind::SqlEndpoint { self.named(&item.name, &item.kind, "") } else { None };
        if let Some(id) = item.logical_id.and_then(swapped) {
            self.by_id.insert(id, (item, Certainty::IdMapping));
        }
        for id in item.id.iter().chain(&item.logical_id) {
            self.by_id.insert(*id, (parent.unwrap_or(item), Certainty::Literal));
        }
        if !item.folder_name().is_empty() && !item.folder_name().eq_ignore_ascii_case(&item.name) {
            self.by_name.entry(item.folder_name().to_lowercase()).or_default().push(item);
        }
        self.connections.extend(item.connections.iter().map(|(id, name)| (*id, name.as_str())));
    }

    /// Of several namesakes, the one nearest to the folder `near` is meant.
    pub fn named(&self, name: &str, kind: &ItemKind, near: &str) -> Option<&'a Definition> {
        let candidates = self.by_name.get(&name.to_lowercase())?.iter().copied();
        let folders_in_common = |item: &&Definition| {
            let steps = item.folder.split('/').zip(near.split('/'));
            if item.has_namesake { steps.take_while(|(own, other)| own == other).count() } else { 0 }
        };
        candidates.filter(|item| fits(item, kind)).rev().max_by_key(folders_in_common)
    }

    pub fn with_id(&self, id: Uuid) -> Option<&'a Definition> {
        Some(self.find_id(id)?.0)
    }

    pub(super) fn find_id(&self, id: Uuid) -> Option<(&'a Definition, Certainty)> {
        self.by_id.get(&id).copied()
    }

    /// A folder's is not recorded, but its notebooks give it away: it is the one that holds their lakehouses.
    pub fn workspace_id(&self) -> Option<Uuid> {
        self.workspace_id
    }

    pub(super) fn stated_name(&self, id: Uuid) -> Option<&'a str> {
        Some(self.stated.get(&id)?.0)
    }

    /// The workspaces that notebooks say a lakehouse of this name is in.
    pub(super) fn stated_workspaces(&self, name: &str) -> Vec<Uuid> {
        self.stated
            .values()
            .filter(|(own, _)| own.eq_ignore_ascii_case(name))
            .filter_map(|(_, workspace)| *workspace)
            .collect()
    }

    pub(super) fn connection(&self, id: Uuid) -> Option<&'a str> {
        self.connections.get(&id).copied()
    }
}
