//! A connector's call, and the table or file that a query navigates to from it.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use super::Value;
use super::evaluate::Call;
use crate::analysis::flow::frame::FrameId;
use crate::analysis::flow::reference::{Mention, Reference, Root};
use crate::analysis::flow::script::{Lines, Script};
use crate::analysis::flow::sql::{Dialect, Session};
use crate::analysis::kinds::Step;
use crate::analysis::template::Template;
use crate::item_kind::ItemKind;

/// What follows the dot in a connector's name.
const CONNECTORS: &str = "Contents BrowserContents Database Databases Warehouse DataLake Blobs Files Feed Tables DataSource \
    Dataflows Catalogs Query SqlDatabase Data";
const NOT_CONNECTORS: &[&str] = &["Table", "Value", "Xml", "Pdf"];
const MOST_STEPS: usize = 60;

type Keys = Vec<(String, Template)>;

pub struct Access {
    function: String,
    arguments: Vec<Template>,
    /// The record of each `{[key = value]}`, after the call's own options.
    steps: Vec<Keys>,
    /// Of its last step.
    pub line: usize,
    detail: Option<Arc<str>>,
    /// Some query goes on from it.
    pub is_passed: Cell<bool>,
    rows: Cell<Option<FrameId>>,
}

impl Access {
    pub(super) fn connect(call: &Call, script: &Script) -> Option<Rc<Self>> {
        let (library, name) = call.function.split_once('.')?;
        if NOT_CONNECTORS.contains(&library) || !crate::text::is_among(name, CONNECTORS) {
            return None;
        }
        let mut arguments = Vec::new();
        let mut options = Vec::new();
        for (value, code) in call.values.iter().zip(call.code) {
            match value {
                Value::Library("null") => {}
                Value::Record(fields) => {
                    for (key, value) in fields.iter() {
                        let is_sql = *key == "Query" && !matches!(value, Value::Record(_)) && library != "Web";
                        if is_sql || *key == "RelativePath" {
                            options.push(((*key).to_owned(), value.text(code.field(key).map_or(key, |it| it.code))));
                        }
                    }
                }
                other => arguments.push(other.text(code.code)),
            }
        }
        if name == "Query" && arguments.len() > 1 {
            options.push(("Query".into(), arguments.remove(1)));
        }
        Some(Self::new(call.function.into(), arguments, vec![options], call.line, script))
    }

    fn new(function: String, arguments: Vec<Template>, steps: Vec<Keys>, line: usize, script: &Script) -> Rc<Self> {
        let detail = script.detail.clone();
        Rc::new(Self { function, arguments, steps, line, detail, is_passed: Cell::new(false), rows: Cell::new(None) })
    }

    pub fn step(&self, keys: Keys, line: usize, script: &Script) -> Rc<Self> {
        self.is_passed.set(true);
        let steps = self.steps.iter().take(MOST_STEPS).cloned().chain([keys]).collect();
        Self::new(self.function.clone(), self.arguments.clone(), steps, line, script)
    }

    fn values<'a>(&'a self, key: &'a str) -> impl DoubleEndedIterator<Item = &'a Template> {
        self.steps.iter().flatten().filter(move |(own, _)| own == key).map(|(_, value)| value)
    }

    fn key<'a>(&'a self, key: &'a str) -> Option<&'a Template> {
        self.values(key).next_back()
    }

    /// The name in the step that is marked as of one of these kinds.
    fn name_of_kind(&self, kinds: &[&str]) -> Option<&Template> {
        let is_marked = |keys: &&Keys| keys.iter().any(|(key, value)| key == "Kind" && kinds.contains(&value.shown()));
        self.steps.iter().find(is_marked)?.iter().find(|(key, _)| key == "Name").map(|(_, name)| name)
    }

    fn item(&self, kind: ItemKind, id: &str, name: &str) -> Reference {
        let workspace = self.key("workspaceId").or(self.key("workspaceName")).cloned();
        Mention { kind, id: self.key(id).cloned(), name: self.key(name).cloned(), workspace }.into()
    }

    /// What it ends at. With a query in it, that is the database.
    pub fn target(&self) -> Reference {
        let unknown = Template::from("?");
        let argument = |index: usize| self.arguments.get(index);
        let mut names: Vec<_> = self.values("Name").collect();
        let store = match &*self.function {
            "Lakehouse.Contents" => {
                let lakehouse = self.item(ItemKind::Lakehouse, "lakehouseId", "lakehouseName");
                names = self.values("Id").chain(names).collect();
                if names.first().is_some_and(|first| first.is("Files")) {
                    return lakehouse.path(&Template::join(names, "/"));
                }
                lakehouse
            }
            "Fabric.Warehouse" => self.item(ItemKind::Warehouse, "warehouseId", "warehouseName"),
            "Fabric.SqlDatabase" => self.item(ItemKind::SqlDatabase, "sqlId", "sqlName"),
            "Sql.Database" | "Sql.Databases" => {
                let database = argument(1).or_else(|| if names.is_empty() { None } else { Some(names.remove(0)) });
                Root::Database {
                    host: argument(0).unwrap_or(&unknown).clone(),
                    database: database.unwrap_or(&unknown).clone(),
                }
                .into()
            }
            "PowerPlatform.Dataflows" | "PowerBI.Dataflows" => {
                names = self.values("entity").collect();
                self.item(ItemKind::Dataflow, "dataflowId", "dataflowName")
            }
            "AnalysisServices.Database" | "AnalysisServices.Databases"
                if argument(0).is_some_and(|it| it.starts_with("powerbi:")) =>
            {
                let workspace =
                    argument(0).and_then(|url| url.rsplit_once("/")).map(|(_, name)| name.map_text(decoded));
                let name = argument(1).or(names.first().copied()).unwrap_or(&unknown);
                return Mention { workspace, ..Mention::by_name_or_id(ItemKind::SemanticModel, name) }.into();
            }
            "AzureDataExplorer.Contents" | "Kusto.Contents"
                if argument(0).is_some_and(|host| host.contains(".fabric.")) =>
            {
                return self.kusto_table(&names);
            }
            "AzureStorage.DataLake" => {
                return Reference::outside("?").location(Template::join(argument(0).into_iter().chain(names), "/"));
            }
            _ => return self.outside(names),
        };
        let schema = self.key("Schema");
        let ends_at_a_schema = self.key("ItemKind").is_some_and(|kind| kind.is("Schema"));
        match (self.key("Item"), &names[..], schema) {
            (Some(table), ..) | (None, &[table], _) if !ends_at_a_schema => store.table(schema, table),
            (_, [schema, table], _) => store.table(Some(schema), table),
            (_, &[schema], _) | (_, [], Some(schema)) => store.step(Step::Schema, schema.clone()),
            _ => store,
        }
    }

    fn kusto_table(&self, names: &[&Template]) -> Reference {
        let name = self.arguments.get(1).or(names.first().copied());
        let database = Reference::from(Mention::by_name_or_id(ItemKind::KqlDatabase, name.unwrap_or(&"?".into())));
        let query = self.arguments.get(2).or(names.last().copied().filter(|last| Some(*last) != name));
        let first_word =
            query.and_then(|query| query.literal()?.split(['|', '(', ' ', '\n']).find(|word| !word.is_empty()));
        match first_word {
            Some(table) if table != "let" => database.table(None, &table.into()),
            _ => database,
        }
    }

    fn outside(&self, mut names: Vec<&Template>) -> Reference {
        let schema = self.key("Schema").or(self.name_of_kind(&["Schema"]));
        let table = self.key("Item").or(self.name_of_kind(&["Table", "View"]));
        if table.is_some() {
            names.retain(|name| ![schema, table].iter().flatten().any(|own| std::ptr::eq(*own, *name)));
        }
        let place = self.arguments.iter().take(2).chain(self.values("RelativePath")).chain(names);
        let system =
            Reference::outside(Template::from(format!("{} ", self.function)).then(&Template::join(place, "/")));
        match table {
            Some(table) => system.table(schema, table),
            None => system,
        }
    }

    pub fn rows(&self, script: &mut Script) -> FrameId {
        if let Some(rows) = self.rows.get() {
            return rows;
        }
        let detail = std::mem::replace(&mut script.detail, self.detail.clone());
        let target = self.target();
        let rows = match self.key("Query") {
            Some(dax) if self.function.starts_with("AnalysisServices.") => {
                script.send_dax(target.clone(), dax.shown(), self.line);
                let model = script.read(target, self.line);
                script.opaque(vec![model], "it comes from a DAX query", self.line)
            }
            Some(sql) => {
                let results = script.results.len();
                let result = Session::new(Dialect::TSql, target.clone()).run(script, sql, Lines::At(self.line));
                script.results.truncate(results);
                result.unwrap_or_else(|| script.read(target.step(Step::Sql, Template::hole("query")), self.line))
            }
            None => script.read(target, self.line),
        };
        script.detail = detail;
        self.rows.set(Some(rows));
        rows
    }
}

fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}
