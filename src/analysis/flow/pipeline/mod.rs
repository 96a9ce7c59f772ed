//! Pipelines and copy jobs.

mod copy;
mod expression;

use std::collections::HashMap;

use expression::Known;

use super::reference::{Mention, Reference};
use super::script::{Mode, Script};
use super::variables::Libraries;
use super::{Arguments, Borrowed, Call, Facts, own};
use crate::analysis::Part;
use crate::analysis::kinds::{Certainty, Relation};
use crate::analysis::syntax::json::Json;
use crate::item_kind::ItemKind;

/// An activity's type, what it runs, and where that item's id is.
const RUNNERS: &[(&str, ItemKind, &str)] = &[
    ("TridentNotebook", ItemKind::Notebook, "notebookId"),
    ("ExecutePipeline", ItemKind::DataPipeline, "pipeline.referenceName"),
    ("InvokePipeline", ItemKind::DataPipeline, "pipelineId"),
    ("RefreshDataflow", ItemKind::Dataflow, "dataflowId"),
    ("InvokeCopyJob", ItemKind::CopyJob, "copyJobId"),
    ("PBISemanticModelRefresh", ItemKind::SemanticModel, "datasetId"),
    ("FabricSparkJobDefinition", ItemKind::SparkJobDefinition, "sparkJobDefinitionId"),
];
/// Activities and expressions. Past them, a loop runs once.
const FUEL: usize = 50_000;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Active,
    Inactive,
}

struct Walk<'a> {
    script: Script,
    calls: Vec<Call>,
    properties: Json<'a>,
    arguments: &'a Arguments,
    libraries: Option<&'a Libraries>,
    /// The expressions that each variable is set to. `None` for one that is no text.
    assignments: HashMap<&'a str, Vec<Option<&'a str>>>,
    /// Of the ForEach at hand.
    item: Known,
    /// A parameter or variable went into the activity at hand.
    has_constants: bool,
    fuel: usize,
}

static NO_ARGUMENTS: Arguments = Arguments::new();

pub fn read(facts: &mut Facts, part: &Part, borrowed: &Borrowed) {
    let Some(document) = facts.open(part) else { return };
    let mut walk = Walk::new(part, document.root().at("properties"));
    walk.libraries = borrowed.libraries;
    walk.note_assignments(walk.properties.at("activities"));
    for arguments in
        if borrowed.arguments.is_empty() { std::slice::from_ref(&NO_ARGUMENTS) } else { &borrowed.arguments }
    {
        walk.arguments = arguments;
        walk.activities(walk.properties.at("activities"), State::Active);
    }
    facts.calls.append(&mut walk.calls);
    facts.add(walk.script);
}

pub fn read_copy_job(facts: &mut Facts, part: &Part) {
    let Some(document) = facts.open(part) else { return };
    let job = document.root();
    let mut walk = Walk::new(part, job.at("properties"));
    let (from, to) = walk.ends(job.at("properties.source"), job.at("properties.destination"));
    for activity in job.at("activities").elements().map(|activity| activity.at("properties")) {
        let rows = walk.rows(activity.at("source"), activity.at("source.datasetSettings"), from.clone());
        walk.copy(rows, activity.at("translator"), activity.at("destination.datasetSettings"), to.clone());
    }
    facts.add(walk.script);
}

fn inner_activities(own: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    let cases = own.at("cases").elements().map(|case| case.at("activities"));
    ["activities", "ifTrueActivities", "ifFalseActivities", "defaultActivities"]
        .map(|key| own.at(key))
        .into_iter()
        .chain(cases)
}

impl<'a> Walk<'a> {
    fn new(part: &Part, properties: Json<'a>) -> Self {
        Self {
            script: Script::new(own(), &part.path),
            calls: Vec::new(),
            properties,
            arguments: &NO_ARGUMENTS,
            libraries: None,
            assignments: HashMap::new(),
            item: Known::Nothing,
            has_constants: false,
            fuel: FUEL,
        }
    }

    fn note_assignments(&mut self, activities: Json<'a>) {
        for activity in activities.elements() {
            let own = activity.at("typeProperties");
            if let Some(name) = own.at("variableName").text() {
                let is_set = activity.at("type").text() == Some("SetVariable");
                let text = if is_set { own.at("value").text().or(own.at("value.value").text()) } else { None };
                self.assignments.entry(name).or_default().push(text);
            }
            for inner in inner_activities(own) {
                self.note_assignments(inner);
            }
        }
    }

    fn marked(&self, reference: Reference) -> Reference {
        reference.at_best(if self.has_constants { Certainty::Constants } else { Certainty::Literal })
    }

    fn activities(&mut self, activities: Json<'a>, outer: State) {
        for activity in activities.elements() {
            self.fuel = self.fuel.saturating_sub(1);
            let state = if activity.at("state").text() == Some("Inactive") { State::Inactive } else { outer };
            let name = activity.at("name").text().unwrap_or_default();
            let mark = if state == State::Inactive { " (inactive)" } else { "" };
            self.script.detail = Some(format!("activity {name}{mark}").into());
            self.has_constants = false;
            let own = activity.at("typeProperties");
            if activity.at("type").text() == Some("ForEach") {
                self.for_each(own, state);
                continue;
            }
            self.activity(activity);
            let first_write = self.script.writes.len();
            for inner in inner_activities(own) {
                self.activities(inner, state);
            }
            // A branch may never be taken for this table, as where a setting chooses between a full load and an upsert.
            for write in &mut self.script.writes[first_write..] {
                write.access.overwrites = false;
            }
        }
    }

    fn for_each(&mut self, own: Json<'a>, state: State) {
        let listed = own.at("items.value").text().and_then(|items| self.known(items, 0)?.json());
        let mut items: Vec<_> =
            listed.iter().filter_map(|it| it.as_array()).flatten().cloned().map(Known::Json).collect();
        if items.is_empty() {
            items.push(Known::Nothing);
        }
        let outer = self.item.clone();
        for item in items {
            let is_last = self.fuel == 0;
            self.item = if is_last { Known::Nothing } else { item };
            self.activities(own.at("activities"), state);
            if is_last {
                break;
            }
        }
        self.item = outer;
    }

    fn activity(&mut self, activity: Json) {
        let kind = activity.at("type").text().unwrap_or_default();
        let own = activity.at("typeProperties");
        let dataset = own.at("datasetSettings");
        if let Some((_, runs, id_path)) = RUNNERS.iter().find(|(runner, ..)| *runner == kind) {
            return self.run(own, runs, id_path);
        }
        match kind {
            "SqlServerStoredProcedure" => {
                let store = self.store(activity);
                self.procedure(own.at("storedProcedureName"), &store);
            }
            "Script" => {
                let store = self.store(activity);
                for script in own.at("scripts").elements() {
                    self.sql(script.at("text"), &store);
                }
            }
            "Lookup" | "GetMetadata" => {
                let store = self.store(dataset);
                let rows = self.rows(own.at("source"), dataset, store);
                if kind == "Lookup" {
                    self.script.results.push((rows, own.line()));
                }
            }
            "Delete" => {
                let store = self.store(dataset);
                let (target, line) = self.object(store, dataset);
                let nothing = self.script.nothing();
                self.script.write(target, nothing, Mode::Rows, line);
            }
            "Copy" => {
                let (from, to) = self.ends(own.at("source.datasetSettings"), own.at("sink.datasetSettings"));
                let rows = self.rows(own.at("source"), own.at("source.datasetSettings"), from);
                let rows = self.with_additional_columns(rows, own.at("source"));
                let first_write = self.script.writes.len();
                self.copy(rows, own.at("translator"), own.at("sink.datasetSettings"), to.clone());
                if own.at("sink.tableActionOption").text().is_some_and(|action| action.starts_with("Overwrite")) {
                    self.script.mark_overwrites(first_write);
                }
                self.sql(own.at("sink.preCopyScript"), &to);
            }
            _ => {}
        }
    }

    fn run(&mut self, own: Json, kind: &ItemKind, id_path: &str) {
        let id = own.at(id_path);
        if !id.exists() {
            let name = self.value(own.at("pipelineName")).unwrap_or("?".into());
            return self.script.link(
                Relation::Runs,
                Reference::outside(name).at_best(Certainty::Unresolved),
                own.line(),
            );
        }
        let workspace = self.value(own.first(&["workspaceId", "groupId"]));
        let mention = Mention { kind: kind.clone(), id: self.value(id), name: None, workspace };
        let callee = self.marked(mention.into());
        self.script.link(Relation::Runs, callee.clone(), id.line());
        let mut arguments = Arguments::new();
        for (name, given) in own.at("parameters").members() {
            let value =
                self.value(given).or_else(|| given.elements().next().map(|_| given.to_value().to_string().into()));
            arguments.extend(value.map(|value| (name.to_owned(), value)));
        }
        self.calls.push(Call { callee, arguments });
    }
}
