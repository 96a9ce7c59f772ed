//! Where data is kept, and from where it gets there.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Reader, counted};
use crate::analysis::graph::{Graph, NodeId};
use crate::analysis::kinds::{Relation, Step};
use crate::analysis::picture::rows;
use crate::item_kind::ItemKind;

fn is_a_store(kind: &ItemKind) -> bool {
    kind.is_database() || matches!(kind, ItemKind::KqlDatabase | ItemKind::Eventhouse | ItemKind::SqlEndpoint)
}

pub fn feeds(graph: &Graph) -> HashMap<NodeId, BTreeSet<NodeId>> {
    let nodes = &graph.nodes;
    let mut feeds = HashMap::<NodeId, BTreeSet<NodeId>>::new();
    let mut add = |source: NodeId, target: NodeId| {
        if nodes.owner_id(source) != nodes.owner_id(target) {
            feeds.entry(nodes.owner_id(target)).or_default().insert(nodes.owner_id(source));
        }
    };
    for link in &graph.links {
        match link.relation {
            Relation::Writes => {
                for input in graph.inputs_of(link) {
                    add(input, link.to);
                }
            }
            Relation::SourcedFrom | Relation::ShortcutTo => add(link.to, link.from),
            Relation::Reads if nodes.step(link.from) == Some(Step::View) => add(link.to, link.from),
            _ => {}
        }
    }
    feeds
}

impl Reader<'_> {
    /// Those at home, and those that are named and not there, if anything here writes them.
    pub(super) fn stores(&self) -> Vec<String> {
        let graph = self.graph;
        let nodes = &graph.nodes;
        let known: HashSet<_> = self.items.iter().map(|(node, _)| *node).collect();
        let mut writers = HashMap::<NodeId, BTreeSet<NodeId>>::new();
        for link in graph.links.iter().filter(|link| link.relation == Relation::Writes) {
            writers.entry(nodes.owner_id(link.to)).or_default().insert(nodes.owner_id(link.from));
        }
        let mut stores: Vec<_> =
            nodes.ids().filter(|&node| nodes.step(node).is_none() && nodes.is_at_home(node)).collect();
        stores.retain(|&node| {
            nodes.item_kind(node).is_some_and(is_a_store) && (known.contains(&node) || writers.contains_key(&node))
        });
        let place: HashMap<_, _> = stores.iter().copied().zip(0..).collect();
        let mut arrows = Vec::new();
        for (to, store) in stores.iter().enumerate() {
            arrows.extend(
                self.feeds.get(store).into_iter().flatten().filter_map(|source| Some((*place.get(source)?, to))),
            );
        }
        let layers = rows(stores.len(), &arrows);
        let is_idle = |store: &NodeId| graph.children(*store).is_empty();
        stores.sort_by_key(|store| (!known.contains(store), is_idle(store), layers[place[store]]));

        let mut lines = Vec::new();
        let mut idle = Vec::new();
        let mut writers_at_run_time = BTreeSet::<NodeId>::new();
        for store in stores {
            if nodes.is_vague(store) {
                writers_at_run_time.extend(writers.get(&store).into_iter().flatten());
                continue;
            }
            if is_idle(&store) && !writers.contains_key(&store) && graph.links_to(store).next().is_none() {
                idle.push(store);
                continue;
            }
            let has_scripts = self
                .items
                .iter()
                .any(|(node, item)| *node == store && item.parts.iter().any(|part| part.is_table_script()));
            let is_only_named =
                |table: NodeId| has_scripts && nodes.step(table) == Some(Step::Table) && !graph.is_declared(table);
            let mut facts = Vec::new();
            for step in [Step::Table, Step::View, Step::Procedure] {
                let is_one = |&&child: &&NodeId| {
                    nodes.step(child) == Some(step) && !nodes.is_vague(child) && !is_only_named(child)
                };
                let count = graph.children(store).iter().filter(is_one).count();
                if count > 0 {
                    facts.push(counted(count, step.into()));
                }
            }
            let mut line = self.system(store);
            if !facts.is_empty() {
                // An export does not list a lakehouse's tables.
                let is_listed = self.home.id.is_some() || !nodes.is_in(store, &ItemKind::Lakehouse);
                line.push_str(&format!(" ({}{})", facts.join(", "), if is_listed { "" } else { " seen in code" }));
            }
            if !known.contains(&store) {
                line.push_str(", which is not among the items");
            }
            if let Some(sources) = self.feeds.get(&store) {
                line.push_str(&format!("; from {}", self.names(sources.iter().copied())));
            }
            match writers.get(&store) {
                Some(writers) => {
                    let others: Vec<_> = writers.iter().copied().filter(|&writer| writer != store).collect();
                    let by = if others.is_empty() { "its own SQL".into() } else { self.names(others) };
                    line.push_str(&format!("; written by {by}"));
                }
                None if nodes.is_in(store, &ItemKind::MirroredDatabase) => line.push_str("; filled by mirroring"),
                None if !self.feeds.contains_key(&store) => line.push_str("; no writer found"),
                None => {}
            }
            lines.push(line);
        }
        if !writers_at_run_time.is_empty() {
            lines
                .push(format!("Stores that are chosen at run time are written by {}", self.names(writers_at_run_time)));
        }
        if !idle.is_empty() {
            lines.push(format!("No tables or links were found for {}", self.names(idle)));
        }
        lines
    }
}
