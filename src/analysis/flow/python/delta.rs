//! Delta's tables, their merges, and the builder that creates one.

use std::rc::Rc;

use super::Interpreter;
use super::calls::Call;
use super::columns::split_name;
use super::object::Object;
use crate::analysis::flow::frame::{Frame, FrameId, Name, Selected};
use crate::analysis::flow::reference::Reference;
use crate::analysis::flow::script::Mode;
use crate::analysis::kinds::{Certainty, Step};

#[derive(Clone, PartialEq)]
pub struct Delta {
    /// One of these, depending on a branch.
    tables: Vec<Reference>,
    alias: Option<String>,
    merge: Option<Merge>,
}

#[derive(Clone, Copy, PartialEq)]
struct Merge {
    source: FrameId,
    /// The table and the source together.
    scope: FrameId,
    line: usize,
}

#[derive(Clone, Default, PartialEq)]
pub struct TableBuilder {
    tables: Vec<Reference>,
    columns: Vec<Name>,
}

impl<'t> Interpreter<'t> {
    fn tables_named(&self, call: &Call<'t>, position: usize) -> Vec<Reference> {
        let named = self.named_by(call.arguments.get(position), call).into_iter().map(|it| it.name);
        let table = |name| match call.method {
            "forName" | "tableName" => self.spark.stored(&split_name(&name), Step::Table),
            _ => self.lakehouse.location(name),
        };
        named.map(|name| table(name).at_best(Certainty::Constants)).collect()
    }

    pub(super) fn open_delta(&mut self, call: &Call<'t>) -> Option<Object> {
        let tables = match call.method {
            "forName" | "forPath" => self.tables_named(call, 1),
            "DeltaTable" => self.tables_named(call, 0),
            "create" | "createIfNotExists" | "createOrReplace" if call.owner.ends_with("DeltaTable") => {
                return Some(Object::TableBuilder(Rc::default()));
            }
            _ => return None,
        };
        Some(Object::Delta(Rc::new(Delta { tables, alias: None, merge: None })))
    }

    pub(super) fn builder_method(&mut self, builder: &TableBuilder, call: &Call<'t>) -> Object {
        let mut builder = builder.clone();
        match call.method {
            "tableName" => builder.tables = self.tables_named(call, 0),
            "location" if builder.tables.is_empty() => builder.tables = self.tables_named(call, 0),
            "addColumn" | "addColumns" => builder.columns.extend(call.value(0).names().unwrap_or_default()),
            "execute" => {
                let mode = if builder.columns.is_empty() { Mode::Rows } else { Mode::Replace };
                let frame = self.script.add(Frame::Literal(builder.columns));
                let table = Delta { tables: builder.tables, alias: None, merge: None };
                self.write_delta(&table, frame, mode, call.line);
                return Object::Delta(Rc::new(table));
            }
            _ => {}
        }
        Object::TableBuilder(Rc::new(builder))
    }

    fn write_delta(&mut self, table: &Delta, frame: FrameId, mode: Mode, line: usize) {
        let line = self.line_of_the_call().unwrap_or(line);
        for target in &table.tables {
            self.script.write(target.clone(), frame, mode, line);
        }
    }

    fn delta_rows(&mut self, table: &Delta, line: usize) -> FrameId {
        let line = self.line_of_the_call().unwrap_or(line);
        let reads = table.tables.iter().map(|target| self.script.read(target.clone(), line)).collect();
        let rows = self.script.either(reads);
        table.alias.as_ref().map_or(rows, |alias| self.script.alias(rows, alias))
    }

    fn rows_to_change(&mut self, table: &Delta, line: usize) -> FrameId {
        let reads_before = self.script.reads.len();
        let rows = self.delta_rows(table, line);
        self.script.read_only_to_change(reads_before);
        rows
    }

    fn where_it_holds(&mut self, scope: FrameId, condition: Option<&Object>, line: usize) -> FrameId {
        match condition {
            Some(condition @ (Object::Text(_) | Object::Column(_))) => {
                let value = self.parsed(condition, line).value(line);
                self.script.filter(scope, value)
            }
            _ => scope,
        }
    }

    /// The columns that an update or insert is given as a dictionary.
    fn assigned(&mut self, scope: FrameId, call: &Call<'t>) -> FrameId {
        let given = call.named("set").or(call.named("values")).or(call.positional().last());
        let Some(Object::Map(map)) = given.map(|given| &given.value) else {
            return self.script.opaque(vec![scope], "its columns are chosen at run time", call.line);
        };
        let mut columns = Vec::new();
        for (name, column) in &map.members {
            let value = self.parsed(column, call.line).value(call.line);
            match split_name(name).last().and_then(|name| name.literal()) {
                Some(name) => columns.push(Selected::Column(name.into(), value)),
                None => columns.push(Selected::Unknown { line: call.line }),
            }
        }
        self.script.select(scope, columns)
    }

    pub(super) fn delta_method(&mut self, table: &Rc<Delta>, call: &Call<'t>) -> Object {
        let line = call.line;
        let condition = call.get("condition", 0).map(|given| &given.value);
        match (call.method, table.merge) {
            ("alias", _) => {
                let alias = call.value(0).literal().map(str::to_owned);
                return Object::Delta(Rc::new(Delta { alias, ..(**table).clone() }));
            }
            ("toDF", _) => return Object::Frame(self.delta_rows(table, line)),
            ("to_pandas" | "to_pyarrow_table", _) => return Object::Pandas(self.delta_rows(table, line)),
            ("merge", _) => {
                let source = self.frame_of(call.value_of("source", 0), line);
                let own = self.rows_to_change(table, line);
                let both = self.script.join(own, source, line);
                let scope = self.where_it_holds(both, Some(call.value_of("condition", 1)), line);
                self.write_delta(table, scope, Mode::Rows, line);
                return Object::Delta(Rc::new(Delta {
                    merge: Some(Merge { source, scope, line }),
                    ..(**table).clone()
                }));
            }
            ("update" | "delete", _) => {
                let own = self.rows_to_change(table, line);
                let scope = self.where_it_holds(own, condition, line);
                let frame = if call.method == "update" { self.assigned(scope, call) } else { scope };
                self.write_delta(table, frame, if call.method == "update" { Mode::ByName } else { Mode::Rows }, line);
            }
            (method, Some(merge)) if method.starts_with("when") => {
                self.where_it_holds(merge.scope, condition, line);
                let method = method.replace('_', "").to_lowercase();
                if method.ends_with("all") {
                    self.write_delta(table, merge.source, Mode::ByName, merge.line);
                } else if !method.ends_with("delete") {
                    let frame =
                        self.assigned(if method.ends_with("insert") { merge.source } else { merge.scope }, call);
                    self.write_delta(table, frame, Mode::ByName, merge.line);
                }
            }
            (_, Some(_)) => {}
            _ => return Object::Unknown,
        }
        Object::Delta(table.clone())
    }
}
