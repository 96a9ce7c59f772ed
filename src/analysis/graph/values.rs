//! Traces the values of columns and measures: where they come from, and what breaks without them.

use std::collections::{HashSet, VecDeque};

use super::tables::{Visit, Walk};
use super::{Doubt, Effect, Graph, Link, NodeId, Start, Trace, Way};
use crate::analysis::flow::frame::Name;
use crate::analysis::kinds::{Certainty, Relation, Step};
use crate::item_kind::ItemKind;

fn carries_a_value(link: &Link) -> bool {
    matches!(
        link.relation,
        Relation::DerivedFrom | Relation::SourcedFrom | Relation::References | Relation::UsesField | Relation::Overlaps
    )
}

impl Doubt {
    fn covers(&self, table: NodeId, column: &Name) -> bool {
        self.open.iter().any(|(own, except)| *own == table && !except.contains(column))
            || self.columns.iter().any(|(own, name)| *own == table && name == column)
    }
}

impl Graph {
    fn doubts_into(&self, node: NodeId) -> impl Iterator<Item = &Doubt> {
        self.doubts_by_output.get(&node).into_iter().flatten().map(|&at| &self.doubts[at])
    }

    /// The tables themselves are left out, since their links are of whole tables.
    fn values_in(&self, start: &Start) -> Vec<NodeId> {
        if start.unlisted_column.is_some() {
            return Vec::new();
        }
        let all = start.nodes.iter().flat_map(|&node| self.with_contents(node));
        all.filter(|&node| !self.nodes.has_columns(node)).collect()
    }

    pub(super) fn sources(&self, start: &Start, depth: usize) -> Trace<'_> {
        let nodes = &self.nodes;
        let mut walk = Walk::new(self, depth);
        walk.has_runners = false;
        let mut queue: VecDeque<_> = self.values_in(start).into_iter().map(|node| (node, 0)).collect();
        let mut reached: HashSet<_> = queue.iter().map(|(node, _)| *node).collect();
        // Where columns cannot be told, the chain goes on by whole tables.
        let mut whole_tables = Vec::new();
        if start.unlisted_column.is_some() {
            whole_tables.push((start.nodes[0], 0));
        }
        let mut named_tables = Vec::new();
        while let Some((node, level)) = queue.pop_front() {
            let mut has_source = false;
            for link in self.links_from(node).filter(|link| carries_a_value(link)) {
                // A column is only sorted or grouped by these, and its source is elsewhere.
                if link.relation == Relation::References
                    && self.links_from(node).any(|it| it.relation == Relation::SourcedFrom)
                {
                    continue;
                }
                has_source = true;
                if nodes.step(link.to) == Some(Step::Table) {
                    named_tables.push((link, level));
                } else if walk.take(link, level) && reached.insert(nodes.same(link.to)) {
                    queue.push_back((nodes.same(link.to), level + 1));
                }
            }
            let Some(table) = nodes.table_of_column(node) else { continue };
            for doubt in self.doubts_into(node) {
                has_source = true;
                walk.trace.stops.push((node, doubt));
                self.past_a_stop(&mut walk, table, doubt, level);
            }
            if has_source {
                continue;
            }
            let calculated_from: Vec<_> =
                self.links_from(table).filter(|link| link.relation == Relation::References).collect();
            for &link in &calculated_from {
                if nodes.step(link.to) == Some(Step::Table) {
                    named_tables.push((link, level));
                } else if walk.take(link, level) && reached.insert(nodes.same(link.to)) {
                    queue.push_back((nodes.same(link.to), level + 1));
                }
            }
            if calculated_from.is_empty() {
                walk.trace.origins.push(node);
                for write in self.links_to(table).filter(|link| link.relation == Relation::Writes) {
                    walk.take(write, level);
                }
            }
        }
        // DAX that iterates a table and names its columns takes only those.
        let with_columns: HashSet<_> = reached.iter().filter_map(|&it| nodes.table_of_column(it)).collect();
        for (link, level) in named_tables {
            if !with_columns.contains(&nodes.same(link.to)) && walk.take(link, level) {
                whole_tables.push((link.to, level + 1));
            }
        }
        for (table, level) in whole_tables {
            walk.add(Visit::Data(table), level);
        }
        walk.run(Way::Up);
        walk.trace
    }

    fn past_a_stop<'g>(&'g self, walk: &mut Walk<'g>, table: NodeId, doubt: &Doubt, level: usize) {
        for write in self
            .links_to(table)
            .filter(|link| link.relation == Relation::Writes && self.nodes.same(link.from) == doubt.code)
        {
            walk.take(write, level);
        }
        for read in self.links_from(doubt.code).filter(|link| link.relation != Relation::Writes) {
            if doubt.inputs.contains(&self.nodes.same(read.to)) && walk.take(read, level) {
                walk.add(Visit::Data(read.to), level + 1);
            }
        }
    }

    pub(super) fn effects(&self, start: &Start, depth: usize) -> Trace<'_> {
        let mut impact = Impact {
            graph: self,
            walk: Walk::new(self, depth),
            affected: HashSet::new(),
            reached: HashSet::new(),
            doubtful: Vec::new(),
        };
        let values = self.values_in(start);
        impact.follow(values.iter().map(|&node| (node, 0)).collect(), Effect::Breaks);
        if let Some(column) = &start.unlisted_column {
            impact.doubtful.push((start.nodes[0], column.as_str().into(), 0));
        }
        // What surely breaks comes first, so that nothing is called doubtful that is not.
        while !impact.doubtful.is_empty() {
            let mut outputs = VecDeque::new();
            for (table, column, level) in std::mem::take(&mut impact.doubtful) {
                impact.follow_doubts(table, &column, level, &mut outputs);
            }
            impact.follow(outputs, Effect::MayBreak);
        }
        let is_a_column = start.unlisted_column.is_some() || self.nodes.step(start.nodes[0]) == Some(Step::Column);
        if let Some(table) = self.nodes.ancestry(start.nodes[0]).find(|&it| is_a_column && self.nodes.has_columns(it)) {
            let readers = self.links_to(table).filter(|link| !link.relation.flows_forward());
            impact.walk.trace.unaffected =
                readers.filter(|link| !impact.affected.contains(&self.nodes.same(link.from))).count();
        }
        impact.walk.trace
    }
}

struct Impact<'g> {
    graph: &'g Graph,
    walk: Walk<'g>,
    /// The code and the tables that already have a row.
    affected: HashSet<NodeId>,
    reached: HashSet<NodeId>,
    /// Columns whose doubts are still to be looked at, each with its table and its level.
    doubtful: Vec<(NodeId, Name, usize)>,
}

impl<'g> Impact<'g> {
    fn take(&mut self, link: &'g Link, effect: Effect, level: usize) -> bool {
        let is_new = self.walk.take(link, level);
        if let (true, Some(row)) = (is_new, self.walk.trace.links.last_mut()) {
            row.effect = Some(effect);
            self.affected.extend(self.graph.nodes.ancestry(link.from).take(2).chain(link.code));
        }
        is_new
    }

    fn follow(&mut self, mut queue: VecDeque<(NodeId, usize)>, effect: Effect) {
        let graph = self.graph;
        let nodes = &graph.nodes;
        while let Some((node, level)) = queue.pop_front() {
            if !self.reached.insert(node) {
                continue;
            }
            for link in graph.links_to(node).filter(|link| carries_a_value(link)) {
                if self.take(link, effect, level) {
                    // A calculated table goes with all its columns.
                    let is_a_table = nodes.step(link.from) == Some(Step::Table);
                    let columns = graph
                        .children(link.from)
                        .iter()
                        .filter(|&&it| is_a_table && nodes.step(it) == Some(Step::Column));
                    queue.extend([&nodes.same(link.from)].into_iter().chain(columns).map(|&next| (next, level + 1)));
                }
            }
            let deriving: HashSet<_> = graph.links_to(node).filter_map(|link| link.code).collect();
            for link in graph.links_to(node).filter(|link| link.relation == Relation::UsesColumn) {
                if !deriving.contains(&nodes.same(link.from)) {
                    self.take(link, effect, level);
                }
            }
            if let Some(table) = nodes.table_of_column(node) {
                self.doubtful.push((table, nodes[node].name.shown().into(), level));
            }
            if nodes.step(node) == Some(Step::Measure) {
                self.unread_dependents(node, level);
            }
        }
    }

    /// Nothing is known of what an item does with a table if its definition cannot be read.
    fn unread_dependents(&mut self, node: NodeId, level: usize) {
        let graph = self.graph;
        for link in graph.links_to(graph.nodes.owner_id(node)).filter(|link| link.relation == Relation::DependsOn) {
            self.take(link, Effect::MayBreak, level);
        }
    }

    fn follow_doubts(&mut self, table: NodeId, column: &Name, level: usize, outputs: &mut VecDeque<(NodeId, usize)>) {
        let graph = self.graph;
        self.unread_dependents(table, level);
        let doubts = graph.doubts_by_table.get(&table).into_iter().flatten().map(|&at| &graph.doubts[at]);
        for doubt in doubts.filter(|doubt| doubt.covers(table, column)) {
            if level >= self.walk.depth {
                self.walk.trace.goes_deeper = true;
                return;
            }
            let is_a_models = graph.nodes.is_in(doubt.code, &ItemKind::SemanticModel);
            let row = |from, relation, to| Link {
                detail: Some(doubt.why.clone()),
                effect: Some(Effect::MayBreak),
                ..Link::new(from, relation, to, Certainty::Inferred, doubt.evidence.clone())
            };
            if self.affected.insert(doubt.code) {
                self.walk.trace.links.push(row(
                    doubt.code,
                    if is_a_models { Relation::SourcedFrom } else { Relation::Reads },
                    table,
                ));
            }
            for &output in &doubt.outputs {
                if !self.reached.contains(&output) && self.affected.insert(output) {
                    self.walk.trace.links.push(if is_a_models {
                        row(output, Relation::SourcedFrom, table)
                    } else {
                        row(doubt.code, Relation::Writes, output)
                    });
                    if graph.nodes.step(output) == Some(Step::Column) {
                        outputs.push_back((output, level + 1));
                    }
                }
            }
        }
    }
}
