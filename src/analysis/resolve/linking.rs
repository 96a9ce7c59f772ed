//! Adds a script's links to the graph: what it reads, writes and runs, and what becomes of each column.

use std::collections::HashSet;
use std::sync::Arc;

use super::address::{Address, Viewpoint};
use super::outcome::{Outcome, Placed, Stored};
use super::shape::Lineage;
use crate::analysis::flow::script::{Access, Mode, Script};
use crate::analysis::graph::{Builder, Doubt, Evidence, Link, NodeId, Nodes};
use crate::analysis::kinds::{Certainty, Relation, Step};

#[derive(Clone, Copy)]
pub struct End {
    pub node: NodeId,
    pub certainty: Certainty,
}

impl End {
    pub fn of(builder: &mut Builder, address: &Address) -> Self {
        let mut node = builder.owner(&address.owner);
        for (step, name) in &address.steps {
            node = builder.inside(node, *step, name);
        }
        Self { node, certainty: address.certainty }
    }
}

/// A script, with the nodes that it names.
pub struct Code<'r, 'a> {
    pub viewpoint: Viewpoint<'r, 'a>,
    pub script: &'a Script,
    pub node: NodeId,
    pub reads: Vec<End>,
    pub writes: Vec<End>,
    pub folder: Arc<str>,
    /// The part and line that stand for all of it, if it has none of its own.
    pub place: Option<(Arc<str>, usize)>,
}

impl<'r, 'a> Code<'r, 'a> {
    pub fn new(
        builder: &mut Builder,
        viewpoint: Viewpoint<'r, 'a>,
        script: &'a Script,
        node: NodeId,
        reads: &[Address],
        writes: &[Address],
    ) -> Self {
        let reads = reads.iter().map(|address| End::of(builder, address)).collect();
        let writes = writes.iter().map(|address| End::of(builder, address)).collect();
        Self { viewpoint, script, node, reads, writes, folder: viewpoint.item.folder.as_str().into(), place: None }
    }

    pub fn placed(&self, nodes: &Nodes) -> Placed<'a> {
        let table = |end: &End| if nodes.has_columns(end.node) { Some(nodes.same(end.node)) } else { None };
        Placed {
            script: self.script,
            reads: self.reads.iter().map(table).collect(),
            writes: self.writes.iter().map(table).collect(),
        }
    }

    fn evidence(&self, line: usize) -> Evidence {
        let (part, line) = self.place.clone().unwrap_or((self.script.part.clone(), line));
        Evidence::File { folder: self.folder.clone(), part, line }
    }

    fn access(&self, access: &Access, relation: Relation, to: End) -> Link {
        Link {
            detail: access.detail.clone(),
            overwrites: access.overwrites,
            ..Link::new(self.node, relation, to.node, to.certainty, self.evidence(access.line))
        }
    }

    /// A table that is only changed is no input of that change.
    fn inputs(&self, nodes: &Nodes, reads: &[usize]) -> Vec<NodeId> {
        let real = reads.iter().filter(|&&read| self.script.reads[read].relation != Relation::Writes);
        real.map(|&read| nodes.same(self.reads[read].node)).collect()
    }

    /// `read` has every table that any code reads.
    pub fn link(&self, builder: &mut Builder, outcome: &Outcome, read: &HashSet<NodeId>) {
        let script = self.script;
        if let Some(why) = outcome.gap {
            builder.gap(self.viewpoint.item, &format!("{}: {why}", script.part));
        }
        for access in &script.others {
            let address = self.viewpoint.address(&access.target);
            let mut link = self.access(access, access.relation, End::of(builder, &address));
            if let Some(name) = address.stale_name
                && access.relation == Relation::DefaultLakehouse
            {
                link.detail = Some(format!("taken by its id; the name beside that is {name}").into());
            }
            builder.link(link);
        }
        let counted = self.link_reads(builder, outcome);
        let mut outputs = vec![Vec::new(); outcome.doubts.len()];
        for (place, (write, end)) in script.writes.iter().zip(&self.writes).enumerate() {
            if write.mode == Mode::Offer && !read.contains(&builder.nodes.same(end.node)) {
                continue;
            }
            let stored = outcome.writes.get(place);
            if write.mode != Mode::Define {
                let inputs = stored.map(|stored| self.inputs(&builder.nodes, &stored.inputs));
                builder.link(Link { inputs, ..self.access(&write.access, Relation::Writes, *end) });
            }
            if let Some(stored) = stored {
                self.link_stored(builder, stored, *end, write.access.line, &mut outputs);
            }
        }
        let loaded = self.link_loads(builder, &outcome.loaded, &mut outputs);
        for (read, column, line) in outcome.uses.iter().filter(|(read, ..)| counted[*read]) {
            let table = self.reads[*read];
            let column = builder.inside(table.node, Step::Column, &column.as_str().into());
            if !loaded.contains(&builder.nodes.same(column)) {
                let link = Link::new(self.node, Relation::UsesColumn, column, table.certainty, self.evidence(*line));
                builder.link(Link { detail: script.reads[*read].detail.clone(), ..link });
            }
        }
        for (doubt, outputs) in outcome.doubts.iter().zip(outputs) {
            let table =
                |read: usize| if counted[read] { Some(builder.nodes.same(self.reads[read].node)) } else { None };
            builder.doubts.push(Doubt {
                code: builder.nodes.same(self.node),
                why: doubt.why.clone(),
                evidence: self.evidence(doubt.line),
                open: doubt.open.iter().filter_map(|(read, except)| Some((table(*read)?, except.clone()))).collect(),
                columns: doubt.columns.iter().filter_map(|(read, name)| Some((table(*read)?, name.clone()))).collect(),
                inputs: self.inputs(&builder.nodes, &doubt.inputs),
                outputs,
                is_missing_column: doubt.is_missing_column,
            });
        }
    }

    /// Says of each read whether it counts. A model's table has only what flows into it, and so has borrowed code.
    fn link_reads(&self, builder: &mut Builder, outcome: &Outcome) -> Vec<bool> {
        let is_a_models = self.script.loads.is_some();
        let mut counted: Vec<_> =
            self.script.reads.iter().map(|it| outcome.gap.is_some() || !(it.is_borrowed || is_a_models)).collect();
        for &read in outcome.writes.iter().chain([&outcome.loaded]).flat_map(|stored| &stored.inputs) {
            counted[read] = true;
        }
        for ((access, end), counts) in self.script.reads.iter().zip(&self.reads).zip(&counted) {
            if *counts && access.relation != Relation::Writes {
                builder.link(self.access(
                    access,
                    if is_a_models { Relation::SourcedFrom } else { access.relation },
                    *end,
                ));
            }
        }
        counted
    }

    fn link_stored(
        &self,
        builder: &mut Builder,
        stored: &Stored,
        table: End,
        line: usize,
        outputs: &mut [Vec<NodeId>],
    ) {
        for &doubt in &stored.doubts {
            outputs[doubt].push(builder.nodes.same(table.node));
        }
        let certainty = table.certainty.max(if stored.is_inferred { Certainty::Inferred } else { Certainty::Literal });
        for (name, lineage) in &stored.columns {
            let column = builder.inside(table.node, Step::Column, &name.as_str().into());
            let relation = if self.place.is_some() { Relation::Overlaps } else { Relation::DerivedFrom };
            let template = Link::new(column, relation, column, certainty, self.evidence(line));
            self.link_column(builder, lineage, &template, outputs);
        }
    }

    /// Gives the columns that the model's own are sourced from.
    fn link_loads(&self, builder: &mut Builder, loaded: &Stored, outputs: &mut [Vec<NodeId>]) -> HashSet<NodeId> {
        let mut sources = HashSet::new();
        let loads = self.script.loads.iter().flat_map(|(_, loads)| loads);
        for (load, (_, lineage)) in loads.zip(&loaded.columns) {
            let column = builder.inside(self.node, Step::Column, &load.column.as_str().into());
            let evidence = Evidence::File { folder: self.folder.clone(), part: load.part.clone(), line: load.line };
            let template = Link::new(column, Relation::SourcedFrom, column, Certainty::Literal, evidence);
            sources.extend(self.link_column(builder, lineage, &template, outputs));
        }
        sources
    }

    /// Adds a link like `template` to each source, and gives those.
    fn link_column(
        &self,
        builder: &mut Builder,
        lineage: &Lineage,
        template: &Link,
        outputs: &mut [Vec<NodeId>],
    ) -> Vec<NodeId> {
        for &doubt in &lineage.doubts {
            outputs[doubt].push(builder.nodes.same(template.from));
        }
        let mut sources = Vec::new();
        for source in &lineage.sources {
            let table = self.reads[source.read];
            let to = builder.inside(table.node, Step::Column, &source.column.as_str().into());
            let mut link = Link { to, certainty: template.certainty.max(table.certainty), ..template.clone() };
            link.detail = source.via.and_then(|via| via.code.as_ref()).map(|code| builder.expression(code));
            if template.relation == Relation::DerivedFrom {
                link.code = Some(builder.nodes.same(self.node));
                link.evidence = source.via.map_or(link.evidence, |via| self.evidence(via.line));
            }
            builder.link(link);
            sources.push(builder.nodes.same(to));
        }
        sources
    }
}
