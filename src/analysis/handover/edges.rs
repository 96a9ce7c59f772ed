//! Links as the page follows them: in the direction of the data, between places among the things.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use crate::analysis::graph::{Graph, Level, NodeId};
use crate::analysis::kinds::{Relation, Step};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Passage {
    /// Rows go straight from one table to another.
    Rows,
    /// The same, through code that has edges of its own. It is drawn only in a trace.
    Via,
    /// Between code and a table. Not all that code reads goes into all that it writes, so a trace ends there.
    Code,
    Runs,
    /// From a column or measure to another, or to a visual.
    Value,
    /// From a column to code that names it.
    Named,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Edge(pub usize, pub usize, pub Passage);

pub fn of(graph: &Graph, places: &HashMap<NodeId, usize>) -> Vec<Edge> {
    let nodes = &graph.nodes;
    let mut edges = BTreeSet::new();
    let mut add = |from: NodeId, to: NodeId, passage| {
        if let (Some(&from), Some(&to)) = (places.get(&nodes.same(from)), places.get(&nodes.same(to)))
            && from != to
        {
            edges.insert(Edge(from, to, passage));
        }
    };
    let table = |node| graph.holder(node, Level::Table);
    for link in &graph.links {
        let is_of_a_value = table(link.to) != link.to;
        match link.relation {
            Relation::Runs => add(link.from, link.to, Passage::Runs),
            Relation::Writes => {
                add(link.from, link.to, Passage::Code);
                for input in graph.inputs_of(link) {
                    add(input, link.to, Passage::Via);
                }
            }
            Relation::Reads if nodes.step(link.from) == Some(Step::View) => add(link.to, link.from, Passage::Rows),
            Relation::Reads => add(link.to, link.from, Passage::Code),
            Relation::UsesColumn => add(link.to, link.from, Passage::Named),
            Relation::DerivedFrom | Relation::References if is_of_a_value => add(link.to, link.from, Passage::Value),
            Relation::SourcedFrom | Relation::UsesField | Relation::Overlaps if is_of_a_value => {
                add(link.to, link.from, Passage::Value);
                add(table(link.to), table(link.from), Passage::Rows);
            }
            Relation::SourcedFrom
            | Relation::UsesField
            | Relation::Overlaps
            | Relation::ShortcutTo
            | Relation::BoundTo
            | Relation::DependsOn => {
                add(link.to, link.from, Passage::Rows);
            }
            Relation::DerivedFrom | Relation::References | Relation::SourceColumn | Relation::DefaultLakehouse => {}
        }
        // A measure's table takes from the tables that the measure names.
        if link.relation == Relation::References
            && matches!(nodes.step(link.from), Some(Step::Measure | Step::Column | Step::Table))
        {
            add(table(link.to), table(link.from), Passage::Rows);
        }
    }
    edges.into_iter().collect()
}
