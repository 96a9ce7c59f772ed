//! Finds the item that an id or a name in a definition means.

use std::collections::{HashMap, HashSet};

use std::sync::Arc;

use uuid::Uuid;

use super::node::{Certainty, Node, has_hole};
use crate::analysis::links::Step;
use crate::analysis::{Definition, Estate};

pub const SQL_KINDS: &[&str] = &["Warehouse", "Lakehouse", "SQLDatabase", "MirroredDatabase"];

/// How a definition names an item. Any part can be missing, empty or stale.
#[derive(Default, Clone, Copy)]
pub struct Mention<'a> {
    pub kinds: &'a [&'a str],
    pub id: Option<&'a str>,
    pub name: Option<&'a str>,
    pub workspace: Option<&'a str>,
}

pub struct Resolver<'a> {
    pub estate: &'a Estate,
    index: Arc<Index<'a>>,
    /// The folder of the item whose names are being resolved. Of several namesakes, the nearest is meant.
    near: &'a str,
}

#[derive(Default)]
struct Index<'a> {
    by_id: HashMap<Uuid, (&'a Definition, Certainty)>,
    by_name: HashMap<String, Vec<&'a Definition>>,
    /// Notebooks state a lakehouse's name beside its id, where other items give only the id.
    stated_names: HashMap<Uuid, &'a str>,
    functions: HashSet<(String, String)>,
    workspace_id: std::sync::OnceLock<Option<Uuid>>,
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

pub fn node_of(item: &Definition) -> Node {
    Node { kind: item.kind.to_string(), name: item.unique_name(), id: item.id, ..Node::default() }
}

impl<'a> Resolver<'a> {
    pub fn new(estate: &'a Estate) -> Self {
        let mut index = Index::default();
        for item in estate.items.iter().filter(|item| item.kind.name() != "SQLEndpoint") {
            let names = [item.name.to_lowercase(), item.unique_name().to_lowercase()];
            for name in HashSet::from(names) {
                index.by_name.entry(name).or_default().push(item);
            }
        }
        for item in estate.items.iter().map(|item| &**item) {
            // An SQL endpoint stands for the item that has its name.
            let mut namesakes = index.by_name.get(&item.name.to_lowercase()).into_iter().flatten().copied();
            let parent =
                namesakes.find(|other| item.kind.name() == "SQLEndpoint" && SQL_KINDS.contains(&other.kind.name()));
            if let Some(id) = item.logical_id.and_then(swapped) {
                index.by_id.insert(id, (item, Certainty::IdMapping));
            }
            for id in item.id.iter().chain(&item.logical_id) {
                index.by_id.insert(*id, (parent.unwrap_or(item), Certainty::Literal));
            }
            for part in &item.parts {
                if let Some(stated) = part.notebook().map(|notebook| &notebook.dependencies["lakehouse"])
                    && let Some(id) = stated["default_lakehouse"].as_str().and_then(|id| id.parse().ok())
                    && let Some(name) = stated["default_lakehouse_name"].as_str()
                {
                    index.stated_names.insert(id, name);
                }
                if part.path.contains("Functions/")
                    && let Some(name) = part.file_name().strip_suffix(".sql")
                {
                    index.functions.insert((item.unique_name(), name.to_lowercase()));
                }
            }
            if !item.folder_name().is_empty() && !item.folder_name().eq_ignore_ascii_case(&item.name) {
                index.by_name.entry(item.folder_name().to_lowercase()).or_default().push(item);
            }
        }
        Self { estate, index: Arc::new(index), near: "" }
    }

    pub fn seen_from(&self, item: &'a Definition) -> Self {
        Self { estate: self.estate, index: self.index.clone(), near: &item.folder }
    }

    pub fn named(&self, name: &str, kinds: &[&str]) -> Option<&'a Definition> {
        let candidates = self.index.by_name.get(&name.to_lowercase())?.iter().copied();
        let folders_in_common = |item: &&Definition| {
            let steps = item.folder.split('/').zip(self.near.split('/'));
            if item.has_namesake { steps.take_while(|(own, other)| own == other).count() } else { 0 }
        };
        candidates
            .filter(|item| kinds.is_empty() || kinds.contains(&item.kind.name()))
            .rev()
            .max_by_key(folders_in_common)
    }

    /// A folder's is not recorded, but its notebooks give it away: it is the one that holds their lakehouses.
    pub fn workspace_id(&self) -> Option<Uuid> {
        *self.index.workspace_id.get_or_init(|| {
            let mut notebooks =
                self.estate.items.iter().flat_map(|item| &item.parts).filter_map(|part| part.notebook());
            let id = |value: &serde_json::Value| value.as_str()?.parse::<Uuid>().ok().filter(|id| !id.is_nil());
            let own = |stated: &serde_json::Value| {
                self.with_id(id(&stated["default_lakehouse"])?).and(id(&stated["default_lakehouse_workspace_id"]))
            };
            self.estate.id.or_else(|| notebooks.find_map(|notebook| own(&notebook.dependencies["lakehouse"])))
        })
    }

    pub fn has_function(&self, database: &Node, name: &str) -> bool {
        self.index.functions.contains(&(database.name.clone(), name.to_lowercase()))
    }

    pub fn with_id(&self, id: Uuid) -> Option<&'a Definition> {
        self.index.by_id.get(&id).map(|(item, _)| *item)
    }

    pub fn definition(&self, node: &Node) -> Option<&'a Definition> {
        self.named(&node.name, &[&node.kind]).filter(|_| node.workspace.is_none())
    }

    /// A live workspace knows its own ids, so there a namesake is no match for an id that it lacks.
    pub fn item(&self, mention: Mention) -> Node {
        let given = |text: Option<&str>| {
            text.map(str::trim)
                .filter(|text| !text.is_empty() && Uuid::parse_str(text) != Ok(Uuid::nil()))
                .map(str::to_owned)
        };
        let id_text = given(mention.id);
        let id = id_text.as_deref().and_then(|id| id.parse().ok());
        let name = given(mention.name).or_else(|| given(self.index.stated_names.get(&id?).copied()));
        if let Some((item, certainty)) = id.and_then(|id| self.index.by_id.get(&id)) {
            return node_of(item).at_best(*certainty);
        }
        let is_own = |own: Uuid, workspace: &str| {
            workspace.parse() == Ok(own) || workspace.eq_ignore_ascii_case(&self.estate.name)
        };
        let workspace = given(mention.workspace)
            .filter(|workspace| !has_hole(workspace) && self.estate.id.is_some_and(|own| !is_own(own, workspace)));
        let is_dynamic = id_text.iter().chain(&name).any(|text| has_hole(text));
        let may_match = workspace.is_none() && !is_dynamic && (id.is_none() || self.estate.id.is_none());
        if let Some(item) = name.as_deref().filter(|_| may_match).and_then(|name| self.named(name, mention.kinds)) {
            return node_of(item).at_best(
                if id.is_some() || given(mention.workspace).is_some_and(|it| self.estate.id.is_none() || has_hole(&it))
                {
                    Certainty::NameMatch
                } else {
                    Certainty::Literal
                },
            );
        }
        let name = id_text
            .clone()
            .filter(|id| has_hole(id))
            .or(name)
            .unwrap_or_else(|| format!("?{}", id_text.unwrap_or_default()));
        let kind = if let [kind] = mention.kinds {
            kind
        } else if mention.kinds == SQL_KINDS {
            "SQLEndpoint"
        } else {
            "Item"
        };
        Node {
            workspace,
            kind: kind.into(),
            name,
            id,
            steps: Vec::new(),
            certainty: if is_dynamic { Certainty::Dynamic } else { Certainty::Unresolved },
        }
    }

    /// `database` is a name or an id.
    pub fn database(&self, host: &str, database: &str) -> Node {
        if !has_hole(host)
            && ![".fabric.microsoft.com", ".pbidedicated."].iter().any(|domain| host.to_lowercase().contains(domain))
        {
            return Node::outside(&format!("{host}/{database}"));
        }
        let workspace = workspace_of_host(host).map_or(host.to_owned(), |id| id.to_string());
        // A SQL database's name ends in its id.
        let id = database.get(database.len().saturating_sub(36)..).filter(|end| Uuid::parse_str(end).is_ok());
        let name = Some(database[..database.len() - id.map_or(0, str::len)].trim_end_matches('-'));
        self.item(Mention { kinds: SQL_KINDS, id, name, workspace: Some(&workspace) })
    }

    /// A URL, a mount's path, or a path within `home`.
    pub fn location(&self, location: &str, home: &Node) -> Node {
        let Some((scheme, rest)) = location.split_once("://") else {
            let path = location
                .trim_start_matches("file:")
                .trim_start_matches("/lakehouse/default")
                .trim_start_matches("./")
                .trim_start_matches('/');
            return match ["/Tables/", "/Files/"]
                .iter()
                .find_map(|root| path.find(root))
                .filter(|&at| has_hole(&path[..at]))
            {
                Some(at) => self
                    .item(Mention { kinds: &["Lakehouse"], name: Some(&path[..at]), ..Mention::default() })
                    .path(&path[at..]),
                None if path.starts_with("Tables") || path.starts_with("Files") => home.clone().path(path),
                None => Node::outside(location),
            };
        };
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (workspace, host, path) = match authority.split_once('@') {
            Some((workspace, host)) => (workspace, host, path),
            None => {
                path.split_once('/').map_or((path, authority, ""), |(workspace, path)| (workspace, authority, path))
            }
        };
        let may_be_onelake = has_hole(host) && scheme.starts_with("abfs") && path.contains("/Tables/");
        if !host.contains("onelake.") && !may_be_onelake {
            return Node::outside(location);
        }
        let (item, path) = path.split_once('/').unwrap_or((path, ""));
        let item = percent_encoding::percent_decode_str(item).decode_utf8_lossy();
        let mention = match item.rsplit_once('.') {
            Some((name, kind)) => Mention {
                kinds: if kind.to_lowercase().ends_with("warehouse") { &["Warehouse"] } else { &["Lakehouse"] },
                name: Some(name),
                ..Mention::default()
            },
            None => Mention { kinds: &["Lakehouse"], id: Some(&item), ..Mention::default() },
        };
        self.item(Mention {
            workspace: Some(&percent_encoding::percent_decode_str(workspace).decode_utf8_lossy()),
            ..mention
        })
        .path(path)
    }

    /// `[[workspace.]lakehouse.][schema.]table`. Of two parts, the first is a lakehouse if one has that name.
    pub fn spark_table(&self, parts: &[String], home: &Node) -> Node {
        let lakehouse =
            |name: &str, workspace| match name.eq_ignore_ascii_case(&home.name) && Option::is_none(&workspace) {
                true => home.clone(),
                false => self.item(Mention { kinds: &["Lakehouse"], name: Some(name), workspace, id: None }),
            };
        // An export need not hold the lakehouse. Then only its name can show that it is one.
        let is_lakehouse = |name: &str| {
            let sounds_like_one = self.definition(home).is_none()
                && name.to_lowercase().split(['_', '-']).any(|word| word == "lh" || word.contains("lakehouse"));
            self.named(name, &["Lakehouse"]).is_some() || name.eq_ignore_ascii_case(&home.name) || sounds_like_one
        };
        match parts {
            [format, path]
                if ["delta", "parquet", "csv", "json"].contains(&&*format.to_lowercase())
                    && (path.contains('/') || has_hole(path)) =>
            {
                self.location(path, home)
            }
            [table] => home.clone().table(None, table),
            [first, table] if is_lakehouse(first) => lakehouse(first, None).table(None, table),
            [schema, table] => home.clone().table(Some(schema), table),
            [item, ..] if parts.len() == 3 && !is_lakehouse(item) && self.named(item, SQL_KINDS).is_some() => {
                self.sql_object(parts, Step::Table, home)
            }
            [item, schema, table] => lakehouse(item, None).table(Some(schema), table),
            [.., workspace, item, schema, table] => lakehouse(item, Some(workspace)).table(Some(schema), table),
            [] => home.clone(),
        }
    }

    /// `[database.][schema.]name`, of the kind `step`.
    pub fn sql_object(&self, parts: &[String], step: Step, home: &Node) -> Node {
        let (item, schema, name) = match parts {
            [name] => (home.clone(), "", name),
            [schema, name] => (home.clone(), &**schema, name),
            [.., database, schema, name]
                if database.eq_ignore_ascii_case(&home.name) || home.kind == super::node::OUTSIDE =>
            {
                (home.clone(), &**schema, name)
            }
            [.., database, schema, name] => (
                self.item(Mention {
                    kinds: SQL_KINDS,
                    name: Some(database),
                    workspace: home.workspace.as_deref(),
                    id: None,
                }),
                &**schema,
                name,
            ),
            [] => return home.clone(),
        };
        item.step(
            step,
            &if has_hole(name) && schema.is_empty() {
                name.clone()
            } else {
                format!("{}.{name}", if schema.is_empty() { "dbo" } else { schema })
            },
        )
    }
}
