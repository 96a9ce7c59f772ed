//! Spark's session, readers and writers.

use std::rc::Rc;

use super::Interpreter;
use super::calls::{Argument, Call};
use super::columns::split_name;
use super::object::Object;
use crate::analysis::flow::frame::{Frame, FrameId, Name};
use crate::analysis::flow::reference::Reference;
use crate::analysis::flow::script::{Lines, Mode};
use crate::analysis::flow::sql::{Dialect, Session, Temporary};
use crate::analysis::kinds::{Certainty, Step};
use crate::analysis::template::Template;

use crate::text::is_among;

const FILE_FORMATS: &str = "csv parquet json text orc";

/// What a reader or a writer has been told so far.
#[derive(Clone, Default, PartialEq)]
pub struct Options {
    /// What is written.
    frame: Option<FrameId>,
    /// By their names in lower case.
    settings: Vec<(String, Template)>,
    schema: Option<Vec<Name>>,
}

impl Options {
    pub fn writing(frame: FrameId) -> Self {
        Self { frame: Some(frame), ..Self::default() }
    }

    fn get(&self, name: &str) -> Option<&Template> {
        self.settings.iter().rev().find(|(own, _)| own == name).map(|(_, value)| value)
    }
}

fn jdbc() -> Reference {
    Reference::outside("JDBC")
}

/// A list of names, a StructType, or `a INT, b DECIMAL(9, 2)`.
fn schema_names(schema: &Object) -> Option<Vec<Name>> {
    let Some(text) = schema.literal() else { return schema.names().filter(|names| !names.is_empty()) };
    let mut depth = 0;
    let is_between_fields = |c| {
        depth += i32::from(matches!(c, '(' | '<')) - i32::from(matches!(c, ')' | '>'));
        c == ',' && depth == 0
    };
    text.split(is_between_fields)
        .map(|field| Some(field.trim().split([' ', ':']).next()?.trim_matches('`').into()))
        .collect()
}

impl<'t> Interpreter<'t> {
    pub(super) fn session_method(&mut self, call: &Call<'t>) -> Option<Object> {
        let looks_like_sql = || {
            let first_word = call.value(0).texts("")[0].shown().split_whitespace().next().map(str::to_uppercase);
            first_word.is_some_and(|word| {
                ["SELECT", "WITH", "INSERT", "MERGE", "CREATE", "UPDATE", "DELETE"].contains(&&*word)
            })
        };
        let is_spark = call.receiver == Object::Spark || call.owner == "sqlContext";
        let frame = match call.method {
            "getOrCreate" | "getActiveSession" | "newSession" => return Some(Object::Spark),
            "sql" if is_spark || (call.receiver == Object::Unknown && !call.owner.is_empty() && looks_like_sql()) => {
                self.sql(call)?
            }
            "table" if is_spark => self.read_tables(call),
            "range" if is_spark => self.script.add(Frame::Literal(vec!["id".into()])),
            "createDataFrame" => match (call.value_of("data", 0), schema_names(call.value_of("schema", 1))) {
                (Object::Pandas(frame), _) => *frame,
                _ => self.rows_built_in_python(call, call.value_of("schema", 1)),
            },
            "setCurrentDatabase" => {
                self.spark.use_database(split_name(&self.texts(call.arguments.first()?)[0]));
                return Some(Object::None);
            }
            _ => return None,
        };
        Some(Object::Frame(frame))
    }

    fn sql(&mut self, call: &Call<'t>) -> Option<FrameId> {
        let argument = call.get("sqlQuery", 0)?;
        let mut results = Vec::new();
        for mut sql in self.named_by(Some(argument), call) {
            let lines = self.lines_of(&sql, argument);
            // `{name}` stands for the argument of that name.
            for given in &call.arguments {
                let Some(name) = &given.keyword else { continue };
                let mut filling = format!("'{name}'");
                if let Object::Frame(frame) = given.value {
                    filling = format!("given_{name}");
                    self.spark.set_temporary(&filling, Temporary { frame, stored: None });
                }
                sql.name = sql.name.map_text(|text| text.replace(&format!("{{{name}}}"), &filling));
            }
            self.spark.certainty = sql.certainty;
            results.extend(self.spark.run(self.script, &sql.name, lines));
        }
        self.spark.certainty = Certainty::Literal;
        Some(if results.is_empty() {
            self.script.opaque(Vec::new(), "it is what a command prints", call.line)
        } else {
            self.script.either(results)
        })
    }

    /// Of `createDataFrame` and its kin.
    pub(super) fn rows_built_in_python(&mut self, call: &Call<'t>, schema: &Object) -> FrameId {
        let mut inputs = Vec::new();
        call.value(0).gather_frames(&mut inputs);
        let is_spelt_out =
            call.arguments.first().is_none_or(|rows| rows.code.is_list_expr() || rows.code.is_dict_expr());
        if inputs.is_empty() && !is_spelt_out {
            inputs.clone_from(&self.loose_reads);
        }
        let names = schema_names(schema).or_else(|| match call.value(0).each().first()? {
            Object::Map(row) => row.members.iter().map(|(key, _)| key.literal().map(Name::from)).collect(),
            _ => None,
        });
        match names {
            Some(names) if inputs.is_empty() => self.script.add(Frame::Literal(names)),
            names => {
                let rows = self.script.opaque(inputs, "its rows are built in Python", call.line);
                names.map_or(rows, |names| self.script.keep(rows, names, call.line))
            }
        }
    }

    fn read_tables(&mut self, call: &Call<'t>) -> FrameId {
        let mut frames = Vec::new();
        for table in self.named_by(call.arguments.first(), call) {
            let name = split_name(&table.name.trim());
            self.spark.certainty = table.certainty;
            let frame = self.spark.table(self.script, &name, table.line).frame;
            frames.push(self.script.alias(frame, name[name.len() - 1].shown()));
        }
        self.spark.certainty = Certainty::Literal;
        self.script.either(frames)
    }

    pub(super) fn read_paths(&mut self, paths: Option<&Argument>, call: &Call<'t>) -> FrameId {
        let mut frames = Vec::new();
        for path in self.named_by(paths, call) {
            frames.push(self.script.read(path.reference(|name| self.lakehouse.location(name.clone())), path.line));
        }
        self.script.either(frames)
    }

    pub(super) fn write_paths(&mut self, paths: Option<&Argument>, frame: FrameId, mode: Mode, call: &Call<'t>) {
        for path in self.named_by(paths, call) {
            self.script.write(path.reference(|name| self.lakehouse.location(name.clone())), frame, mode, path.line);
        }
    }

    fn with_option(&self, options: &Options, call: &Call<'t>) -> Options {
        let mut options = options.clone();
        let text = |argument| self.texts(argument).swap_remove(0);
        match (call.method, &call.arguments[..]) {
            ("option", [key, value]) => options.settings.push((text(key).shown().to_lowercase(), text(value))),
            ("format", [format]) => options.settings.push(("format".into(), text(format))),
            ("mode", [mode]) => options.settings.push(("mode".into(), text(mode))),
            ("schema", [schema]) => options.schema = schema_names(&schema.value),
            ("options", given) => options
                .settings
                .extend(given.iter().filter_map(|it| Some((it.keyword.as_ref()?.to_lowercase(), text(it))))),
            _ => {}
        }
        options
            .settings
            .retain(|(name, _)| is_among(name, "format path dbtable query mode replaceWhere partitionOverwriteMode"));
        options
    }

    pub(super) fn reader_method(&mut self, options: &Options, call: &Call<'t>) -> Object {
        let path = call.named("paths").or(call.get("path", 0));
        let frame = match (call.method, path) {
            ("table", _) => self.read_tables(call),
            ("synapsesql", _) => self.read_through_sql(self.lakehouse.clone(), call.arguments.first(), call),
            ("jdbc", _) => self.read_through_sql(jdbc(), call.get("table", 1), call),
            // It parses JSON that Python holds.
            ("json", Some(given)) if matches!(given.value, Object::Data(_)) => self.frame_of(&given.value, call.line),
            (_, Some(_)) if call.is("load") || call.is(FILE_FORMATS) => self.read_paths(path, call),
            ("load", None) => match (options.get("dbtable").or(options.get("query")), options.get("path")) {
                (Some(table), _) => self.table_or_query(jdbc(), table, call.line),
                (_, Some(path)) => self.script.read(self.lakehouse.location(path.clone()), call.line),
                _ => self
                    .script
                    .read(Reference::outside(options.get("format").cloned().unwrap_or("?".into())), call.line),
            },
            _ => return Object::Reader(Rc::new(self.with_option(options, call))),
        };
        Object::Frame(match options.schema.clone().or_else(|| schema_names(&call.named("schema")?.value)) {
            Some(names) => self.script.keep(frame, names, call.line),
            None => frame,
        })
    }

    fn read_through_sql(&mut self, database: Reference, table: Option<&Argument>, call: &Call<'t>) -> FrameId {
        let tables = self.named_by(table, call);
        let frames = tables
            .iter()
            .map(|it| self.table_or_query(database.clone().at_best(it.certainty), &it.name, it.line))
            .collect();
        self.script.either(frames)
    }

    fn table_or_query(&mut self, database: Reference, given: &Template, line: usize) -> FrameId {
        if !given.shown().to_uppercase().contains("SELECT ") {
            let is_remote = database.root == jdbc().root;
            let table = if is_remote {
                database.table(None, given)
            } else {
                database.sql_object(split_name(given), Step::Table)
            };
            return self.script.read(table, line);
        }
        let mut query = given.trim();
        if query.starts_with("(") {
            query = Template::from("SELECT * FROM ").then(&query);
        }
        let result = Session::new(Dialect::TSql, database).run(self.script, &query, Lines::At(line));
        result.unwrap_or_else(|| self.script.nothing())
    }

    pub(super) fn writer_method(&mut self, options: &Rc<Options>, call: &Call<'t>) -> Object {
        let Some(frame) = options.frame else { return Object::Unknown };
        let path = call.get("path", 0);
        let first_write = self.script.writes.len();
        let mut targets = Vec::new();
        match call.method {
            "saveAsTable" | "insertInto" | "toTable" | "table" | "writeTo" => {
                for table in self.named_by(call.named("tableName").or(call.get("name", 0)), call) {
                    targets.push((
                        table.reference(|name| self.spark.stored(&split_name(&name.trim()), Step::Table)),
                        table.line,
                    ));
                }
            }
            "synapsesql" => {
                for table in self.named_by(call.arguments.first(), call) {
                    targets.push((
                        table.reference(|name| self.lakehouse.sql_object(split_name(name), Step::Table)),
                        table.line,
                    ));
                }
            }
            "jdbc" => targets.extend(
                self.named_by(call.get("table", 1), call)
                    .iter()
                    .map(|it| (it.reference(|name| jdbc().table(None, name)), it.line)),
            ),
            _ if path.is_some() && (call.is("save start") || call.is(FILE_FORMATS)) => {
                self.write_paths(path, frame, Mode::Replace, call)
            }
            "save" | "start" => {
                targets.extend(options.get("path").map(|path| (self.lakehouse.location(path.clone()), call.line)));
                targets.extend(options.get("dbtable").map(|table| (jdbc().table(None, table), call.line)));
            }
            "foreachBatch" => {
                if let Object::Function(function) = call.value(0) {
                    self.call_back(*function, vec![Object::Frame(frame), Object::Unknown], call, 1);
                }
                return Object::Writer(options.clone());
            }
            _ => return Object::Writer(Rc::new(self.with_option(options, call))),
        }
        let mode = if call.method == "insertInto" { Mode::ByPosition } else { Mode::Replace };
        for (target, line) in targets {
            self.script.write(target, frame, mode, line);
        }
        let given = call.named("mode").and_then(|mode| mode.value.literal());
        let is_of_some_rows = options.get("replacewhere").or(options.get("partitionoverwritemode")).is_some();
        if !is_of_some_rows && given.or(options.get("mode").map(Template::shown)) == Some("overwrite") {
            self.script.mark_overwrites(first_write);
        }
        Object::Unknown
    }
}
