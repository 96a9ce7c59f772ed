//! Adds an item's own objects to the graph, and the links that it states outright.

use std::collections::HashMap;
use std::sync::Arc;

use super::address::{Address, Viewpoint};
use super::linking::End;
use crate::analysis::flow::dax::{self, Fields, Gives};
use crate::analysis::flow::reference::{Reference, Root};
use crate::analysis::flow::{Facts, Target};
use crate::analysis::graph::{Builder, Evidence, Link, NodeId};
use crate::analysis::kinds::{Certainty, Step};
use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::template::Template;
use crate::item_kind::ItemKind;

struct Linker<'b, 'r, 'a> {
    builder: &'b mut Builder,
    viewpoint: Viewpoint<'r, 'a>,
    /// Thousands of references can share one root.
    roots: HashMap<*const Root, (End, Address<'a>)>,
    /// Of the models that it names, if they could be read.
    fields: HashMap<NodeId, Option<Fields<'a>>>,
}

pub fn link(builder: &mut Builder, viewpoint: Viewpoint, facts: &Facts) {
    let item = viewpoint.item;
    if item.kind == ItemKind::SqlEndpoint {
        return;
    }
    let own = End::of(builder, &viewpoint.of_item(viewpoint.estate, item)).node;
    let mut linker = Linker { builder, viewpoint, roots: HashMap::new(), fields: HashMap::new() };
    if let Some(model) = item.model() {
        linker.add_objects(own, &model.objects);
    }
    let folder: Arc<str> = item.folder.as_str().into();
    for stated in &facts.links {
        let from = linker.end(&stated.from).node;
        let targets = match &stated.to {
            Target::One(reference) => vec![linker.end(reference)],
            Target::Dax { model, text } => linker.named_in(model, text, Gives::Scalar),
        };
        for to in targets {
            let evidence = Evidence::File { folder: folder.clone(), part: stated.part.clone(), line: stated.line };
            linker.builder.link(Link {
                detail: stated.detail.clone(),
                ..Link::new(from, stated.relation, to.node, to.certainty, evidence)
            });
        }
    }
    for script in &facts.scripts {
        for (access, text) in &script.dax {
            let from = linker.end(&script.code).node;
            for to in linker.named_in(&access.target, text, Gives::Table) {
                let evidence = Evidence::File { folder: folder.clone(), part: script.part.clone(), line: access.line };
                linker.builder.link(Link::new(from, access.relation, to.node, to.certainty, evidence));
            }
        }
    }
}

impl<'a> Linker<'_, '_, 'a> {
    fn add_objects(&mut self, model: NodeId, objects: &[Object]) {
        let groups: Vec<_> =
            objects.iter().filter(|it| it.get("isCalculationGroup").is_some()).map(|it| &it.name).collect();
        for object in objects {
            let node = self.inside(End { node: model, certainty: Certainty::Literal }, &dax::steps(object)).node;
            if object.is_structural || (object.kind == ObjectKind::Column && groups.contains(&&object.table)) {
                self.builder.mark_structural(node);
            }
        }
    }

    fn inside(&mut self, mut end: End, steps: &[(Step, Template)]) -> End {
        for (step, name) in steps {
            end.node = self.builder.inside(end.node, *step, name);
            if name.is_dynamic() {
                end.certainty = Certainty::Dynamic;
            }
        }
        end
    }

    fn end(&mut self, reference: &Reference) -> End {
        let root = match &*reference.root {
            Root::Field { model, table, step, name } => self.field(model, table, *step, name),
            Root::Bare(_) => End::of(self.builder, &self.viewpoint.root(&reference.root)),
            _ => self.root(&reference.root).0,
        };
        let end = self.inside(root, &reference.steps);
        End { certainty: end.certainty.max(reference.certainty), ..end }
    }

    fn root(&mut self, root: &Arc<Root>) -> &(End, Address<'a>) {
        self.roots.entry(Arc::as_ptr(root)).or_insert_with(|| {
            let address = self.viewpoint.root(root);
            (End::of(self.builder, &address), address)
        })
    }

    fn model(&mut self, reference: &Reference) -> (End, Option<&Fields<'a>>) {
        let (end, address) = self.root(&reference.root);
        let end = *end;
        let definition = address.definition;
        let fields = self
            .fields
            .entry(end.node)
            .or_insert_with(|| definition?.model().filter(|it| !it.objects.is_empty()).map(Fields::new));
        (end, fields.as_ref())
    }

    fn field(&mut self, model: &Reference, table: &str, step: Step, name: &str) -> End {
        let (mut end, fields) = self.model(model);
        let found = match (fields, step) {
            (Some(fields), Step::Hierarchy) => {
                fields.named(name, ObjectKind::Hierarchy).find(|it| it.table.eq_ignore_ascii_case(table))
            }
            (Some(fields), Step::Column) => fields.in_table(table, name),
            (Some(fields), _) => fields.field(table, name),
            (None, _) => None,
        };
        if fields.is_some() && found.is_none() {
            end.certainty = end.certainty.max(Certainty::Unresolved);
        }
        self.inside(end, &found.map_or_else(|| vec![(Step::Table, table.into()), (step, name.into())], dax::steps))
    }

    fn named_in(&mut self, model: &Reference, dax: &str, gives: Gives) -> Vec<End> {
        let (end, fields) = self.model(model);
        let found = fields.map(|fields| fields.references(dax, "", gives)).unwrap_or_default();
        found
            .iter()
            .map(|it| self.inside(End { certainty: end.certainty.max(it.certainty), ..end }, &it.steps))
            .collect()
    }
}
