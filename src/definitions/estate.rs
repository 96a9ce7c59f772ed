//! The definitions of one workspace or folder. Models and links are worked out on first use, and kept.

use std::sync::OnceLock;

use uuid::Uuid;

use super::links::{self, Link};
use super::model::Model;
use super::part::Part;
use crate::mask::Secrets;

#[derive(Debug, Clone, PartialEq)]
pub struct SqlColumn {
    /// With its schema.
    pub table: String,
    pub name: String,
    pub declared: String,
    pub nullable: bool,
}

#[derive(Default)]
pub struct Definition {
    pub kind: String,
    pub name: String,
    /// A git export has only the logical one.
    pub id: Option<Uuid>,
    pub logical_id: Option<Uuid>,
    /// Its own folder, from the export's root.
    pub folder: String,
    pub parts: Vec<Part>,
    pub columns: Vec<SqlColumn>,
    /// Why some or all of it could not be read.
    pub unread: Option<String>,
    pub model: OnceLock<Model>,
}

impl Definition {
    pub fn label(&self) -> String {
        format!("{}:{}", self.kind, self.name)
    }

    pub fn part(&self, file_name: &str) -> Option<&Part> {
        self.parts.iter().find(|part| part.path.eq_ignore_ascii_case(file_name))
    }

    pub fn model(&self) -> Option<&Model> {
        (self.kind == "SemanticModel").then(|| self.model.get_or_init(|| Model::read(&self.parts)))
    }

    pub fn secrets(&self) -> Secrets {
        Secrets::joined(self.parts.iter().filter(|part| !part.is_generated()).map(Part::secrets))
    }

    /// The name in its folder's, which can differ from the display name.
    pub fn folder_name(&self) -> &str {
        let own = self.folder.rsplit('/').next().unwrap_or_default();
        own.rsplit_once('.').map_or(own, |(name, _)| name)
    }
}

#[derive(Default)]
pub struct Estate {
    pub name: String,
    /// `None` for a folder.
    pub id: Option<Uuid>,
    pub items: Vec<Definition>,
    /// The links, and the parts that could not be parsed.
    links: OnceLock<(Vec<Link>, Vec<String>)>,
}

impl Estate {
    pub fn new(name: String, id: Option<Uuid>, mut items: Vec<Definition>) -> Self {
        items.sort_by_cached_key(|item| (item.kind.clone(), item.name.to_lowercase()));
        Self { name, id, items, links: OnceLock::new() }
    }

    pub fn links(&self) -> &[Link] {
        &self.links.get_or_init(|| links::extract(self)).0
    }

    /// What could not be read or, as far as parsing has gone, understood.
    pub fn gaps(&self) -> Vec<String> {
        let unread = self.items.iter().filter_map(|item| Some(format!("{} ({})", item.label(), item.unread.as_ref()?)));
        let models = self.items.iter().filter_map(|item| Some((item, item.model.get()?)));
        let faults =
            models.flat_map(|(item, model)| model.faults.iter().map(|fault| format!("{} ({fault})", item.label())));
        unread.chain(faults).chain(self.links.get().iter().flat_map(|(_, faults)| faults.clone())).collect()
    }

    /// Roughly the memory that it takes, with what is worked out from it.
    pub fn weight(&self) -> usize {
        self.items
            .iter()
            .map(|item| 500 + 200 * item.columns.len() + 2 * item.parts.iter().map(|part| part.size).sum::<usize>())
            .sum()
    }
}
