//! An estate, with its models and reports matched up, and what is broken in it traced.

use std::collections::{BTreeMap, HashMap};

use super::damage::{Damage, LostSource};
use super::{Coverage, Schema};
use crate::analysis::graph::{Graph, NodeId};
use crate::analysis::kinds::{Relation, Step};
use crate::analysis::model::Object;
use crate::analysis::report::Report;
use crate::analysis::{Definition, Estate};

pub struct BoundReport<'a> {
    pub item: &'a Definition,
    pub report: &'a Report,
    /// Its model's place among the schemas, if all of that model was read.
    pub schema: Option<usize>,
}

pub struct Scope<'a> {
    pub home: &'a Estate,
    pub graph: &'a Graph,
    pub is_complete: bool,
    /// Of every estate.
    pub schemas: Vec<Schema<'a>>,
    pub reports: Vec<BoundReport<'a>>,
    pub lost_sources: Vec<LostSource>,
    pub damage: BTreeMap<NodeId, Damage>,
    pub gaps: Vec<String>,
    pub(super) items: HashMap<NodeId, &'a Definition>,
}

impl<'a> Scope<'a> {
    pub fn new(estates: &[&'a Estate], graph: &'a Graph, coverage: Coverage) -> Self {
        let items = graph.items(estates);
        let mut scope = Self {
            home: estates[0],
            graph,
            is_complete: coverage == Coverage::Complete,
            schemas: Vec::new(),
            reports: Vec::new(),
            lost_sources: Vec::new(),
            damage: BTreeMap::new(),
            gaps: Vec::new(),
            items: items.iter().copied().collect(),
        };
        let made = crate::sync::in_parallel(&items, |&(node, item)| {
            let is_at_home = graph.nodes.is_at_home(node);
            if is_at_home {
                // It is kept, so here the reports are parsed side by side.
                item.report();
            }
            Some(Schema::new(item, item.model()?, node, is_at_home))
        });
        scope.schemas = made.into_iter().flatten().collect();
        for (node, item) in items.into_iter().filter(|(node, _)| graph.nodes.is_at_home(*node)) {
            if let Some(report) = item.report() {
                scope.add_report(node, item, report);
            }
        }
        scope.find_lost_sources();
        scope.spread_damage();
        scope
    }

    fn add_report(&mut self, node: NodeId, item: &'a Definition, report: &'a Report) {
        let model = self.graph.links_from(node).find(|link| link.relation == Relation::BoundTo).map(|link| link.to);
        let schema = self.schemas.iter().position(|schema| {
            let is_whole = schema.model.faults.is_empty() && schema.item.unread.is_none();
            Some(schema.node) == model && is_whole && !schema.model.objects.is_empty()
        });
        if schema.is_none() && item.unread.is_none() {
            self.gaps.push(format!("{} (its fields were not checked, since its model was not read)", item.label()));
        }
        self.gaps.extend(report.faults.iter().map(|fault| format!("{} ({fault})", item.label())));
        self.reports.push(BoundReport { item, report, schema });
    }

    pub fn own_schemas(&self) -> impl Iterator<Item = &Schema<'a>> {
        self.schemas.iter().filter(|schema| schema.is_at_home)
    }

    pub fn item_at_home(&self, node: NodeId) -> Option<&'a Definition> {
        let nodes = &self.graph.nodes;
        if nodes.is_at_home(node) { self.items.get(&nodes.owner_id(node)).copied() } else { None }
    }

    /// Each partition with its view's label.
    pub fn direct_lake_views(&self, schema: &Schema<'a>) -> Vec<(&'a Object, String)> {
        let nodes = &self.graph.nodes;
        let mut found = Vec::new();
        for partition in schema.model.objects.iter().filter(|object| object.has("mode", "directLake")) {
            let Some(table) = schema.node_of(self.graph, partition) else { continue };
            for link in self.graph.links_from(table) {
                if link.relation == Relation::SourcedFrom && nodes.step(nodes.same(link.to)) == Some(Step::View) {
                    found.push((partition, nodes.label(nodes.same(link.to))));
                }
            }
        }
        found
    }
}
