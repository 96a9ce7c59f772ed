//! The links that definitions state. What is dynamic or unresolved is kept, and marked as such.

mod kinds;
mod mashup;
pub mod model;
mod node;
mod notebook;
mod pipeline;
mod python;
mod report;
mod resolver;
mod small_items;
pub mod sql;

use std::collections::{HashMap, HashSet};

pub use kinds::{Relation, Step};
pub use node::{Certainty, Node, OUTSIDE, hole};
pub use resolver::{Mention, Resolver, SQL_KINDS, node_of, workspace_of_host};
pub use small_items::external_target;

use super::json::Document;
use super::{Definition, Estate, Part, isolated};
use crate::mask::Secrets;

/// Items of these types use data in ways that are not traced.
pub const UNTRACED: &[&str] = &[
    "ApacheAirflowJob",
    "Dashboard",
    "DataBuildToolJob",
    "GraphQLApi",
    "KQLDashboard",
    "KQLDatabase",
    "KQLQueryset",
    "PaginatedReport",
    "Reflex",
    "SparkJobDefinition",
    "UserDataFunction",
];

/// The SQL in these folders of a database's export only declares what exists.
const DECLARATIONS: &[&str] = &["Tables/", "Security/"];

#[derive(Debug, Clone)]
pub struct Link {
    pub from: Node,
    pub relation: Relation,
    pub to: Node,
    /// `part:line`, within the item that states the link.
    pub evidence: String,
    /// The activity, query, or page and title.
    pub detail: String,
}

/// Gathers one item's links. The parsers set `from`, `part` and `detail` as they go.
pub struct Collector<'c, 'a> {
    resolver: &'c Resolver<'a>,
    item: &'a Definition,
    from: Node,
    part: String,
    detail: String,
    seen: HashSet<(String, Relation, String)>,
    links: Vec<Link>,
    faults: Vec<String>,
}

impl Collector<'_, '_> {
    /// The first evidence of a link stands for all of it.
    fn add(&mut self, relation: Relation, to: Node, line: usize) {
        let (from, target) = (self.from.label(), to.label());
        if from != target && self.seen.insert((from, relation, target)) {
            let folder = if self.item.folder.is_empty() { String::new() } else { format!("{}/", self.item.folder) };
            self.links.push(Link {
                from: self.from.clone(),
                relation,
                to,
                evidence: format!("{folder}{}:{line}", self.part),
                detail: self.detail.clone(),
            });
        }
    }

    fn fault(&mut self, what: &str) {
        self.faults.push(format!("{} ({}: {what})", self.item.label(), self.part));
    }

    fn open<'p>(&mut self, part: &'p Part) -> Option<Document<'p>> {
        self.part.clone_from(&part.path);
        let text = part.text().ok_or_else(|| part.withheld().unwrap_or_default().to_owned());
        text.and_then(Document::parse).map_err(|fault| self.fault(&fault)).ok()
    }

    /// Links from the present item to what T-SQL uses in `home`.
    fn t_sql(&mut self, text: &str, home: &Node, line_of: impl Fn(usize) -> usize) {
        for each in sql::uses(text, false) {
            let (kind, step) = match each.verb {
                sql::Verb::Reads => (Relation::Reads, Step::Table),
                sql::Verb::Writes => (Relation::Writes, Step::Table),
                sql::Verb::Runs => (Relation::Runs, Step::Procedure),
                sql::Verb::Calls if self.resolver.has_function(home, &each.name[1]) => {
                    (Relation::Reads, Step::Function)
                }
                // In a database's own definition, what follows is that object's doing.
                sql::Verb::Defines(step) if SQL_KINDS.contains(&self.item.kind.name()) && !each.is_built => {
                    self.from = self.resolver.sql_object(&each.name, step, home);
                    continue;
                }
                sql::Verb::Defines(step) => (Relation::Writes, step),
                sql::Verb::Temporary | sql::Verb::Calls => continue,
            };
            if !self.from.steps.is_empty() || !SQL_KINDS.contains(&self.item.kind.name()) {
                let certainty = if each.is_built { Certainty::Constants } else { Certainty::Literal };
                self.add(kind, self.resolver.sql_object(&each.name, step, home).at_best(certainty), line_of(each.line));
            }
        }
    }

    fn begin(&mut self, part: &str) {
        self.from = node_of(self.item);
        self.part = part.to_owned();
        self.detail.clear();
    }

    fn collect(&mut self) {
        let item = self.item;
        for part in &item.parts {
            self.begin(&part.path);
            self.collect_part(part);
        }
        self.from = node_of(item);
        self.detail.clear();
        if let Some(found) = item.model() {
            model::collect(self, found);
        }
        if item.kind.name() == "Report" && !item.parts.is_empty() {
            report::collect(self, item);
        }
    }

    fn collect_part(&mut self, part: &Part) {
        if let Some(cells) = part.notebook() {
            return notebook::collect(self, cells);
        }
        match part.file_name() {
            "pipeline-content.json" => {
                if let Some(json) = self.open(part) {
                    pipeline::collect(self, json.root().at("properties.activities"), false);
                }
            }
            "copyjob-content.json" => {
                if let Some(json) = self.open(part) {
                    pipeline::collect_copy_job(self, json.root());
                }
            }
            name if name == "mashup.pq" || name.starts_with("notebook-content") || name.ends_with(".sql") => {
                self.collect_code(part);
            }
            _ => small_items::collect(self, part),
        }
    }

    fn collect_code(&mut self, part: &Part) {
        let Some(text) = part.text() else { return self.fault(part.withheld().unwrap_or_default()) };
        if part.file_name() == "mashup.pq" {
            mashup::collect_dataflow(self, text);
        } else if SQL_KINDS.contains(&self.item.kind.name()) {
            let database = node_of(self.item);
            if !DECLARATIONS.iter().any(|folder| part.path.contains(folder)) {
                self.from = database.clone().step(Step::Script, part.file_name());
            }
            self.t_sql(text, &database, |offset| offset + 1);
        }
    }
}

#[derive(Default)]
pub struct Links {
    pub links: Vec<Link>,
    /// What could not be parsed, each as the item and the reason.
    pub faults: Vec<String>,
}

fn of_item<'a>(resolver: &Resolver<'a>, item: &'a Definition) -> Links {
    let resolver = resolver.seen_from(item);
    let mut collector = Collector {
        resolver: &resolver,
        item,
        from: node_of(item),
        part: String::new(),
        detail: String::new(),
        seen: HashSet::new(),
        links: Vec::new(),
        faults: Vec::new(),
    };
    if let Err(why) = isolated(|| collector.collect()) {
        collector.fault(why);
    }
    Links { links: collector.links, faults: collector.faults }
}

pub fn extract(estate: &Estate) -> Links {
    let resolver = Resolver::new(estate);
    let mut links = Vec::new();
    let mut faults = Vec::new();
    for own in crate::sync::in_parallel(&estate.items, |item| of_item(&resolver, item)) {
        links.extend(own.links);
        faults.extend(own.faults);
    }
    if estate.id.is_none() {
        infer_endpoints(&mut links);
    }
    mask_targets(estate, &mut links);
    Links { links, faults }
}

/// The graph is searched and filtered by name, so its names are masked first. Only these items have constants.
fn mask_targets(estate: &Estate, links: &mut [Link]) {
    let has_constants = |item: &Definition| matches!(item.kind.name(), "Notebook" | "SemanticModel" | "Dataflow");
    let items: Vec<_> = estate.items.iter().filter(|item| has_constants(item)).collect();
    let secrets = Secrets::joined(&crate::sync::in_parallel(&items, |item| item.secrets()));
    // A model's own fields are most of the links, and their names are never built.
    for link in links.iter_mut().filter(|link| link.to.kind != "SemanticModel") {
        link.to.mask(&secrets);
    }
}

/// An export lacks the id of a lakehouse's SQL endpoint, by which Direct Lake names it. If exactly one
/// lakehouse is known to have any of those tables, that is taken to be it.
fn infer_endpoints(links: &mut [Link]) {
    let is_endpoint = |node: &Node| node.kind == "SQLEndpoint" && node.id.is_some() && !node.steps.is_empty();
    let mut owners = HashMap::<String, HashMap<String, Node>>::new();
    for node in links.iter().flat_map(|link| [&link.from, &link.to]).filter(|node| {
        node.kind == "Lakehouse"
            && !node.steps.is_empty()
            && !node.name.starts_with('?')
            && node.certainty < Certainty::Dynamic
    }) {
        owners.entry(node.key().swap_remove(1)).or_default().insert(node.name.to_lowercase(), node.clone());
    }
    let mut candidates = HashMap::<_, HashMap<String, Node>>::new();
    for node in links.iter().map(|link| &link.to).filter(|node| is_endpoint(node)) {
        candidates.entry(node.id).or_default().extend(owners.get(&node.key()[1]).cloned().unwrap_or_default());
    }
    for node in links.iter_mut().map(|link| &mut link.to).filter(|node| is_endpoint(node)) {
        if let [only] = candidates[&node.id].values().collect::<Vec<_>>()[..] {
            *node = Node { steps: std::mem::take(&mut node.steps), certainty: Certainty::Inferred, ..only.clone() };
        }
    }
}
