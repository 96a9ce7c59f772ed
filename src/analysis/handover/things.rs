//! The items, and the tables, fields and visuals inside them, each with what its page shows.

use std::collections::HashMap;

use serde::Serialize;

use crate::analysis::flow::dax::steps;
use crate::analysis::graph::{Graph, NodeId, OwnerKind};
use crate::analysis::kinds::Step;
use crate::analysis::model::{Model, ObjectKind};
use crate::analysis::report::{Report, conditions};
use crate::analysis::{Definition, Estate};
use crate::mask::Secrets;

#[derive(Default, Serialize)]
pub struct Thing {
    /// Its place among the things.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<usize>,
    pub kind: String,
    pub name: String,
    /// What a person calls it, where its name is an id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caption: Option<String>,
    /// Of an item that is not at home.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// It is an item at home, whose definition was seen.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_own: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<(&'static str, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
}

struct Gatherer<'a> {
    graph: &'a Graph,
    secrets: &'a Secrets,
    things: Vec<Thing>,
    places: HashMap<NodeId, usize>,
}

/// Also gives the place of each node that is among them.
pub fn of(estates: &[&Estate], graph: &Graph, secrets: &Secrets) -> (Vec<Thing>, HashMap<NodeId, usize>) {
    let nodes = &graph.nodes;
    let mut gatherer = Gatherer { graph, secrets, things: Vec::new(), places: HashMap::new() };
    // Of another workspace, the reader gets only what this one touches.
    for node in nodes.ids().filter(|&node| nodes.is_at_home(node)) {
        gatherer.add(node);
    }
    for link in graph.links.iter().filter(|link| nodes.is_at_home(link.from) != nodes.is_at_home(link.to)) {
        let is_bare = |end| nodes.owner(end).is_some_and(|owner| owner.kind == OwnerKind::Bare);
        if !is_bare(link.to) {
            gatherer.add(link.from);
            gatherer.add(link.to);
        }
    }
    for (node, item) in graph.items(estates) {
        if nodes.is_at_home(node) {
            gatherer.describe_item(node, item);
        }
        if let Some(report) = item.report() {
            gatherer.describe_report(node, report);
        }
    }
    let Gatherer { mut things, places, .. } = gatherer;
    for thing in &mut things {
        let facts = thing.facts.iter_mut().map(|(_, value)| value);
        for text in facts.chain([&mut thing.name]).chain(&mut thing.caption).chain(&mut thing.workspace) {
            if let Some(masked) = secrets.mask(text).changed() {
                *text = masked;
            }
        }
    }
    (things, places)
}

impl Gatherer<'_> {
    fn add(&mut self, node: NodeId) -> Option<usize> {
        let nodes = &self.graph.nodes;
        let node = nodes.same(node);
        if let Some(&place) = self.places.get(&node) {
            return Some(place);
        }
        let owner = nodes.owner(node)?;
        let name = nodes[node].name.to_string();
        let thing = match (nodes.step(node), &owner.kind) {
            (_, OwnerKind::Bare) => return None,
            (Some(Step::Table), _) if crate::analysis::model::is_automatic_date_table(&name) => return None,
            (Some(step), _) => {
                Thing { parent: Some(self.add(nodes.parent(node)?)?), kind: step.to_string(), name, ..Thing::default() }
            }
            (None, OwnerKind::Outside) => Thing { kind: "External".into(), name, ..Thing::default() },
            (None, OwnerKind::Item(kind)) => {
                Thing { kind: kind.to_string(), name, workspace: owner.workspace.clone(), ..Thing::default() }
            }
        };
        self.things.push(thing);
        self.places.insert(node, self.things.len() - 1);
        Some(self.things.len() - 1)
    }

    fn thing<'n>(&mut self, item: NodeId, steps: impl IntoIterator<Item = (Step, &'n str)>) -> Option<&mut Thing> {
        let node = steps.into_iter().try_fold(item, |node, (step, name)| self.graph.nodes.inside(node, step, name))?;
        self.things.get_mut(*self.places.get(&node)?)
    }

    fn describe_item(&mut self, node: NodeId, item: &Definition) {
        if let Some(thing) = self.thing(node, []) {
            thing.is_own = true;
            if let Some((above, _)) = item.folder.rsplit_once('/') {
                thing.facts.push(("folder", above.to_owned()));
            }
            thing.facts.extend(item.schedules.get().into_iter().flatten().map(|it| ("schedule", it.words.clone())));
            thing.facts.extend(item.unread.clone().map(|why| ("not read", why)));
        }
        for column in &item.columns {
            if let Some(thing) = self.thing(node, [(Step::Table, &*column.table), (Step::Column, &*column.name)]) {
                thing.facts = vec![("type", column.declared.clone())];
            }
        }
        for part in item.parts.iter().filter(|part| item.kind.is_database() && part.path.ends_with(".sql")) {
            let [schema, "Views" | "StoredProcedures" | "Functions", file] =
                part.path.split('/').collect::<Vec<_>>()[..]
            else {
                continue;
            };
            let name = format!("{schema}.{}", file.trim_end_matches(".sql"));
            let code = part.masked().text().map(|text| self.secrets.mask(text.trim()).into_owned());
            if let Some(thing) = self.thing(node, [(Step::Table, &*name)]) {
                thing.code = code;
            }
        }
        if let Some(model) = item.model() {
            self.describe_model(node, model);
        }
    }

    fn describe_model(&mut self, node: NodeId, model: &Model) {
        const SHOWN: &[(&str, &str)] = &[
            ("description", "description"),
            ("dataType", "type"),
            ("formatString", "format"),
            ("isHidden", "hidden"),
            ("mode", "mode"),
            ("levels", "levels"),
            ("isActive", "active"),
            ("toCardinality", "to"),
            ("crossFilteringBehavior", "filters"),
        ];
        for object in &model.objects {
            let path = steps(object);
            let mut object = object.clone();
            object.mask(self.secrets);
            let Some(thing) = self.thing(node, path.iter().map(|(step, name)| (*step, name.shown()))) else { continue };
            for (property, word) in SHOWN {
                let fact = object.get(property).map(|value| (*word, value.to_owned()));
                thing.facts.extend(fact.filter(|fact| !thing.facts.contains(fact)));
            }
            let Some(code) = object.expression else { continue };
            match &mut thing.code {
                _ if object.kind == ObjectKind::TablePermission => {
                    thing.facts.push(("filter", format!("{}: {}", object.table, code.text.trim())));
                }
                // Of a table's partitions, the first stands for all.
                Some(_) => {}
                empty => *empty = Some(code.text.trim_matches('\n').to_owned()),
            }
        }
    }

    fn describe_report(&mut self, node: NodeId, report: &Report) {
        if let Some(thing) = self.thing(node, []) {
            thing.facts.extend(conditions(&report.filters).map(|it| ("filter", it.to_string())));
        }
        for page in &report.pages {
            if let Some(thing) = self.thing(node, [(Step::Page, &*page.title)]) {
                thing.facts.extend(conditions(&page.filters).map(|it| ("filter", it.to_string())));
            }
            for visual in &page.visuals {
                let Some(thing) = self.thing(node, [(Step::Page, &*page.title), (Step::Visual, &*visual.name)]) else {
                    continue;
                };
                let fields: Vec<_> = visual.projections.iter().map(|it| it.expression.to_string()).collect();
                thing.caption = Some(match (&visual.title, fields.first()) {
                    (None, Some(first)) => format!("{} of {first}", visual.kind),
                    _ => visual.caption(),
                });
                if !fields.is_empty() {
                    thing.facts.push(("fields", fields.join(", ")));
                }
                thing.facts.extend(conditions(&visual.filters).map(|it| ("filter", it.to_string())));
            }
        }
    }
}
