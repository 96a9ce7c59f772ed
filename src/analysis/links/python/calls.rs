//! The library calls that read, write or run something.

use ruff_python_ast::{Expr, ExprCall};

use super::value::Value;
use super::{Effect, Origin, Run, Target};
use crate::analysis::links::Relation::{self, Reads, Runs, Writes};

const FILE_FORMATS: &[&str] = &["csv", "parquet", "json", "text", "orc"];
/// Of pandas, Polars and delta-rs.
const FILE_WRITERS: &[&str] =
    &["write_deltalake", "to_csv", "to_parquet", "to_excel", "write_delta", "write_parquet", "write_csv"];
const FILE_READERS: &[&str] =
    &["read_csv", "read_parquet", "read_excel", "read_json", "scan_parquet", "scan_csv", "read_delta", "scan_delta"];

pub struct Argument<'t> {
    pub keyword: Option<&'t str>,
    pub value: Value,
    pub code: &'t Expr,
}

pub struct Arguments<'t> {
    /// Those by position come first.
    pub all: Vec<Argument<'t>>,
    /// `*more` or `**more` may give any parameter.
    pub has_splat: bool,
}

impl<'t> Arguments<'t> {
    pub fn named(&self, keyword: &str) -> Option<&Argument<'t>> {
        self.all.iter().find(|given| given.keyword == Some(keyword))
    }

    pub fn get(&self, keyword: &str, position: usize) -> Option<&Argument<'t>> {
        self.named(keyword).or(self.all.get(position).filter(|given| given.keyword.is_none()))
    }
}

struct Call<'a, 't> {
    receiver: &'a Value,
    /// The code before the method's dot.
    owner: &'t str,
    method: &'t str,
    arguments: &'a Arguments<'t>,
    line: usize,
}

/// What a call does, and the argument that says to what.
struct Access<'a, 't> {
    relation: Relation,
    target: Target,
    argument: &'a Argument<'t>,
    detail: Option<String>,
}

impl<'t> Run<'t> {
    pub(super) fn call(&mut self, call: &'t ExprCall) -> Value {
        let (receiver, owner, method, line) = match &*call.func {
            Expr::Attribute(method) => {
                let owner = self.source(&*method.value);
                (self.evaluate(&method.value), owner, method.attr.as_str(), self.cell.line(&method.attr))
            }
            Expr::Name(name) => (Value::Unknown, "", name.id.as_str(), self.cell.line(name)),
            other => (self.evaluate(other), "", "", self.cell.line(other)),
        };
        let arguments = self.arguments(call);
        if call.func.is_name_expr()
            && let Some(&function) = self.by_name.get(method)
        {
            let effects_before = self.outcome.effects.len();
            let value = self.invoke(function, Some(&arguments));
            // The function's lines are in another file, so the call is the evidence.
            if function.cell.origin == Origin::Borrowed {
                for effect in &mut self.outcome.effects[effects_before..] {
                    effect.line = line;
                    effect.text = effect.text.replace('\n', "\r");
                    effect.is_literal = false;
                }
            }
            return value;
        }
        self.record_call(&Call { receiver: &receiver, owner, method, arguments: &arguments, line });
        self.result_of(receiver, owner, method, &arguments)
    }

    fn arguments(&mut self, call: &'t ExprCall) -> Arguments<'t> {
        let mut arguments = Arguments { all: Vec::new(), has_splat: false };
        for code in &call.arguments.args {
            arguments.has_splat |= code.is_starred_expr();
            arguments.all.push(Argument { keyword: None, value: self.evaluate(code), code });
        }
        for given in &call.arguments.keywords {
            let value = self.evaluate(&given.value);
            match &given.arg {
                Some(keyword) => arguments.all.push(Argument { keyword: Some(keyword), value, code: &given.value }),
                None => arguments.has_splat = true,
            }
        }
        arguments
    }

    fn record_call(&mut self, call: &Call<'_, 't>) {
        if call.owner.ends_with("utils.fs")
            && matches!(call.method, "cp" | "mv" | "fastcp")
            && let Some(argument) = call.arguments.get("src", 0)
        {
            self.record(Access { relation: Reads, target: Target::Path, argument, detail: None }, call.line);
        }
        if let Some(access) = self.access(call) {
            self.record(access, call.line);
        } else if call.owner == "duckdb" && matches!(call.method, "sql" | "execute" | "query") {
            self.record_duckdb(call);
        } else if let Value::Handle(target, names) = call.receiver {
            let relation = match call.method {
                "merge" | "update" | "delete" => Writes,
                "toDF" | "to_pandas" => Reads,
                _ => return,
            };
            for name in names {
                self.record_name(relation, *target, name, call.line);
            }
        }
    }

    fn access<'a>(&self, call: &Call<'a, 't>) -> Option<Access<'a, 't>> {
        let Call { receiver, owner, method, arguments, .. } = *call;
        let first = arguments.all.first();
        let is_spark = || !owner.contains('(') && owner.to_lowercase().contains("spark");
        let is_file_tool = owner.ends_with("utils.fs");
        let sets_option = |key: &str| method == "option" && first.is_some_and(|it| it.value == Value::text(key.into()));
        let own_way = if *receiver == Value::Writer { Writes } else { Reads };
        let mut detail = None;
        let (relation, target, argument) = match (receiver, method) {
            (_, "cp" | "mv" | "fastcp") if is_file_tool => (Writes, Target::Path, arguments.get("dest", 1)),
            (_, "put" | "append" | "rm") if is_file_tool => (Writes, Target::Path, first),
            (_, "head") if is_file_tool => (Reads, Target::Path, first),
            (_, "synapsesql") => (own_way, Target::SqlTable, first),
            (Value::Writer | Value::Reader, _) if method == "jdbc" || sets_option("dbtable") => {
                (own_way, Target::Remote, arguments.get("table", 1))
            }
            (Value::Handle(Target::Query, items), "query" | "execute") => {
                detail = items.first().cloned();
                (Runs, Target::Query, first)
            }
            (_, "saveAsTable" | "insertInto" | "toTable" | "writeTo") => (Writes, Target::Table, first),
            (Value::Writer, "save" | "start") => (Writes, Target::Path, arguments.get("path", 0)),
            (Value::Reader, "load") => (Reads, Target::Path, arguments.get("path", 0)),
            (Value::Writer | Value::Reader, _) if FILE_FORMATS.contains(&method) || sets_option("path") => {
                (own_way, Target::Path, arguments.get("path", usize::from(method == "option")))
            }
            (Value::Writer, "table") => (Writes, Target::Table, first),
            (_, "table") if is_spark() || *receiver == Value::Reader => (Reads, Target::Table, first),
            (_, "sql") if is_spark() => (Runs, Target::Sql, first),
            _ if FILE_WRITERS.contains(&method) => (Writes, Target::Path, arguments.get("table_or_uri", 0)),
            _ if FILE_READERS.contains(&method) => (Reads, Target::Path, first),
            (_, "createOrReplaceTempView" | "createTempView") => (Writes, Target::TemporaryView, first),
            (_, "run" | "runMultiple") if owner.ends_with("notebook") => (Runs, Target::Notebook, first),
            (_, "read_table" | "evaluate_dax" | "evaluate_measure") if owner.ends_with("fabric") => {
                if method == "read_table" {
                    detail = arguments.get("table", 1).and_then(|table| self.texts(table).pop());
                }
                (Reads, Target::Model, arguments.get("dataset", 0))
            }
            _ => return None,
        };
        Some(Access { relation, target, argument: argument?, detail })
    }

    /// Its tables are files, named in quotes.
    fn record_duckdb(&mut self, call: &Call<'_, 't>) {
        for sql in call.arguments.all.first().map(|sql| self.texts(sql)).unwrap_or_default() {
            for quoted in sql.split('\'').skip(1).step_by(2) {
                if quoted.contains("Tables/") || quoted.contains("Files/") {
                    self.record_name(Reads, Target::Path, quoted, call.line);
                }
            }
        }
    }

    fn record_name(&mut self, relation: Relation, target: Target, name: &str, line: usize) {
        self.outcome.effects.push(Effect {
            relation,
            target,
            text: name.into(),
            detail: None,
            line,
            is_literal: false,
        });
    }

    fn record(&mut self, access: Access, mut line: usize) {
        let Access { relation, target, argument, detail } = access;
        let (is_one_string, is_literal) = match argument.code {
            Expr::StringLiteral(string) => (!string.value.is_implicit_concatenated(), true),
            Expr::FString(string) => {
                (!string.value.is_implicit_concatenated(), string.value.elements().all(|element| element.is_literal()))
            }
            _ => (false, false),
        };
        let is_sql = matches!(target, Target::Sql | Target::Query);
        if is_sql && is_one_string {
            line = self.cell.line(argument.code);
        }
        for mut text in names_in(&argument.value, self.source(argument.code)) {
            // Only SQL that is written on the spot has the file's own lines.
            if is_sql && !is_one_string {
                text = text.replace('\n', "\r");
            }
            let is_literal = is_literal && is_one_string;
            self.outcome.effects.push(Effect { relation, target, text, detail: detail.clone(), line, is_literal });
        }
    }
}

/// An argument can be a list of names, or runMultiple's graph.
fn names_in(value: &Value, code: &str) -> Vec<String> {
    match value {
        Value::List(list) => list.values.iter().flat_map(|value| names_in(value, code)).collect(),
        Value::Map(map) => {
            let inner = ["activities", "path", "name"].iter().find_map(|key| map.get(key));
            names_in(inner.unwrap_or(&Value::Unknown), code)
        }
        other => other.texts(code),
    }
}
