//! Traces whole tables. Through code it follows only the inputs that flow into the table at hand.

use std::collections::{HashSet, VecDeque};

use super::{Graph, Link, NodeId, Start, Trace, Way};
use crate::analysis::kinds::{Relation, Step};
use crate::item_kind::ItemKind;

#[derive(Clone, Copy)]
pub(super) enum Visit<'g> {
    /// It was asked about, or is run by what was, so every link of it counts.
    Whole(NodeId),
    /// Data comes from it or goes to it.
    Data(NodeId),
    /// Code, for the sake of one write upstream or one read downstream.
    Through(&'g Link),
    /// Only what runs it counts.
    Runner(NodeId),
}

/// A breadth-first walk, which a trace of values can hand over to.
pub(super) struct Walk<'g> {
    pub graph: &'g Graph,
    pub trace: Trace<'g>,
    pub depth: usize,
    /// What runs the code on the way belongs to the answer.
    pub has_runners: bool,
    taken: HashSet<*const Link>,
    visited: HashSet<(u8, NodeId)>,
    queue: VecDeque<(Visit<'g>, usize)>,
}

/// It moves no data, so it counts only for what was asked about.
fn is_a_binding(link: &Link) -> bool {
    matches!(link.relation, Relation::DefaultLakehouse | Relation::BoundTo)
}

fn is_of_columns(graph: &Graph, link: &Link) -> bool {
    matches!(link.relation, Relation::DerivedFrom | Relation::UsesColumn | Relation::SourceColumn)
        || (matches!(link.relation, Relation::SourcedFrom | Relation::Overlaps)
            && graph.nodes.step(link.from) == Some(Step::Column))
}

impl<'g> Walk<'g> {
    pub fn new(graph: &'g Graph, depth: usize) -> Self {
        Self {
            graph,
            trace: Trace::default(),
            depth,
            has_runners: true,
            taken: HashSet::new(),
            visited: HashSet::new(),
            queue: VecDeque::new(),
        }
    }

    /// Says whether it is new, and within the depth.
    pub fn take(&mut self, link: &'g Link, level: usize) -> bool {
        if self.taken.contains(&std::ptr::from_ref(link)) {
            return false;
        }
        if level >= self.depth {
            self.trace.goes_deeper = true;
            return false;
        }
        self.taken.insert(link);
        self.trace.links.push(link.clone());
        true
    }

    pub fn add(&mut self, visit: Visit<'g>, level: usize) {
        let nodes = &self.graph.nodes;
        let is_new = match visit {
            Visit::Whole(node) => self.visited.insert((0, nodes.same(node))),
            Visit::Data(node) => self.visited.insert((1, nodes.same(node))),
            Visit::Runner(node) => self.has_runners && self.visited.insert((2, nodes.same(node))),
            Visit::Through(_) => true,
        };
        if is_new {
            self.queue.push_back((visit, level));
        }
    }

    fn go(&mut self, link: &'g Link, next: Visit<'g>, level: usize) {
        if self.take(link, level) {
            self.add(next, level + 1);
        }
    }

    pub fn run(&mut self, way: Way) {
        while let Some((visit, level)) = self.queue.pop_front() {
            match way {
                Way::Up => self.up(visit, level),
                Way::Down => self.down(visit, level),
            }
        }
    }

    fn up(&mut self, visit: Visit<'g>, level: usize) {
        let graph = self.graph;
        match visit {
            Visit::Whole(node) => {
                for inside in graph.with_contents(node) {
                    self.feeds(inside, level);
                    for link in graph.links_from(inside).filter(|link| is_a_binding(link)) {
                        self.take(link, level);
                    }
                    self.add(Visit::Runner(inside), level);
                }
            }
            Visit::Data(node) if graph.nodes.is_vague(node) => self.trace.origins.push(node),
            Visit::Data(node) => {
                if !self.feeds(node, level) && graph.nodes.step(node).is_none_or(|_| graph.nodes.has_columns(node)) {
                    self.trace.origins.push(graph.nodes.same(node));
                }
            }
            Visit::Through(write) => {
                for link in graph
                    .links_from(write.from)
                    .filter(|link| matches!(link.relation, Relation::Reads | Relation::Runs))
                {
                    let flows_in = match &write.inputs {
                        Some(inputs) => inputs.binary_search(&graph.nodes.same(link.to)).is_ok(),
                        None => link.relation == Relation::Reads,
                    };
                    if flows_in {
                        self.go(link, Visit::Data(link.to), level);
                    }
                }
                self.add(Visit::Runner(write.from), level);
            }
            Visit::Runner(node) => {
                for link in graph.links_to(node).filter(|link| link.relation == Relation::Runs) {
                    self.go(link, Visit::Runner(link.from), level);
                }
            }
        }
    }

    /// Follows what feeds `node`, and says whether anything does.
    fn feeds(&mut self, node: NodeId, level: usize) -> bool {
        let graph = self.graph;
        let mut is_fed = false;
        for link in graph.links_to(node).filter(|link| link.relation == Relation::Writes) {
            is_fed = true;
            self.go(link, Visit::Through(link), level);
        }
        for link in graph.links_from(node).filter(|link| !link.relation.flows_forward() && !is_of_columns(graph, link))
        {
            if is_a_binding(link) {
                continue;
            }
            is_fed = true;
            // A model's column has its data from its table.
            let is_a_column = graph.nodes.step(link.to) == Some(Step::Column);
            self.go(
                link,
                Visit::Data(if is_a_column { graph.nodes.parent(link.to).unwrap_or(link.to) } else { link.to }),
                level,
            );
        }
        is_fed
    }

    fn down(&mut self, visit: Visit<'g>, level: usize) {
        let graph = self.graph;
        match visit {
            Visit::Whole(node) => {
                for inside in graph.with_contents(node) {
                    self.is_fed_by(inside, level);
                    for link in graph.links_from(inside).filter(|link| link.relation.flows_forward()) {
                        self.go(
                            link,
                            if link.relation == Relation::Runs { Visit::Whole(link.to) } else { Visit::Data(link.to) },
                            level,
                        );
                    }
                }
                for link in graph.links_to(node).filter(|link| is_a_binding(link)) {
                    self.take(link, level);
                }
            }
            Visit::Data(node) if graph.nodes.is_vague(node) => {}
            Visit::Data(node) => {
                // A model's measures are only kept in a table. Its columns are the table.
                let columns =
                    graph.children(node).iter().filter(|&&child| graph.nodes.step(child) == Some(Step::Column));
                for &own in [&node].into_iter().chain(columns) {
                    self.is_fed_by(own, level);
                }
                for link in
                    graph.links_to(graph.nodes.owner_id(node)).filter(|link| link.relation == Relation::DependsOn)
                {
                    self.go(link, Visit::Whole(link.from), level);
                }
            }
            Visit::Through(read) => {
                let table = graph.nodes.same(read.to);
                for link in graph.links_from(read.from).filter(|link| link.relation == Relation::Writes) {
                    if link.inputs.as_ref().is_none_or(|inputs| inputs.binary_search(&table).is_ok()) {
                        self.go(link, Visit::Data(link.to), level);
                    }
                }
                if graph.nodes.step(read.from).is_some() {
                    self.add(Visit::Data(read.from), level);
                }
            }
            Visit::Runner(_) => {}
        }
    }

    fn is_fed_by(&mut self, node: NodeId, level: usize) {
        let graph = self.graph;
        for link in graph.links_to(node).filter(|link| !link.relation.flows_forward() && !is_of_columns(graph, link)) {
            match link.relation {
                Relation::DefaultLakehouse | Relation::BoundTo => {}
                Relation::Reads => self.go(link, Visit::Through(link), level),
                // A report is where a chain ends.
                Relation::UsesField if graph.nodes.is_in(link.from, &ItemKind::Report) => drop(self.take(link, level)),
                _ => self.go(link, Visit::Data(link.from), level),
            }
        }
    }
}

impl Graph {
    pub(super) fn trace_tables(&self, start: &Start, way: Way, depth: usize) -> Trace<'_> {
        let mut walk = Walk::new(self, depth);
        for &node in &start.nodes {
            walk.add(Visit::Whole(node), 0);
        }
        walk.run(way);
        walk.trace
    }
}
