//! The library calls that read, write or run something.

use tree_sitter::Node;

use super::{Argument, Arguments, Effect, Run, Target, Value, children};

const FILE_FORMATS: &[&str] = &["csv", "parquet", "json", "text", "orc"];

impl<'t> Run<'t> {
    pub(super) fn record_call(&mut self, receiver: &Value, owner: &str, name: Node<'t>, arguments: &Arguments<'t>) {
        let (method, line) = (self.source(name), self.cell.line + name.start_position().row);
        let is_spark = owner.to_lowercase().contains("spark") && !owner.contains('(');
        let named = |keyword: &str, position: usize| {
            arguments
                .iter()
                .find(|(own, ..)| *own == Some(keyword))
                .or(arguments.get(position).filter(|(own, ..)| own.is_none()))
        };
        let option = |key: &str| {
            method == "option" && arguments.first().is_some_and(|(_, given, _)| *given == Value::Text(vec![key.into()]))
        };
        let own_way = if *receiver == Value::Writer { "writes" } else { "reads" };
        let is_file_tool = owner.ends_with("utils.fs");
        if is_file_tool && matches!(method, "cp" | "mv" | "fastcp") {
            self.record("reads", Target::Path, named("src", 0), None, line);
        }
        let mut detail = None;
        let (kind, target, argument) = match (receiver, method) {
            (_, "cp" | "mv" | "fastcp") if is_file_tool => ("writes", Target::Path, named("dest", 1)),
            (_, "put" | "append" | "rm") if is_file_tool => ("writes", Target::Path, arguments.first()),
            (_, "head") if is_file_tool => ("reads", Target::Path, arguments.first()),
            (_, "synapsesql") => (own_way, Target::SqlTable, arguments.first()),
            (Value::Writer | Value::Reader, _) if method == "jdbc" || option("dbtable") => {
                (own_way, Target::Remote, named("table", 1))
            }
            (Value::Handle(Target::Query, items), "query" | "execute") => {
                detail = items.first().cloned();
                ("", Target::Query, arguments.first())
            }
            (_, "saveAsTable" | "insertInto" | "toTable" | "writeTo") => ("writes", Target::Table, arguments.first()),
            (Value::Writer, "save" | "start") => ("writes", Target::Path, named("path", 0)),
            (Value::Reader, "load") => ("reads", Target::Path, named("path", 0)),
            (Value::Writer | Value::Reader, _) if FILE_FORMATS.contains(&method) || option("path") => {
                (own_way, Target::Path, named("path", usize::from(method == "option")))
            }
            (Value::Writer, "table") => ("writes", Target::Table, arguments.first()),
            (_, "table") if is_spark || *receiver == Value::Reader => ("reads", Target::Table, arguments.first()),
            (_, "sql") if is_spark => ("", Target::Sql, arguments.first()),
            (
                _,
                "write_deltalake" | "to_csv" | "to_parquet" | "to_excel" | "write_delta" | "write_parquet"
                | "write_csv",
            ) => ("writes", Target::Path, named("table_or_uri", 0)),
            (
                _,
                "read_csv" | "read_parquet" | "read_excel" | "read_json" | "scan_parquet" | "scan_csv" | "read_delta"
                | "scan_delta",
            ) => ("reads", Target::Path, arguments.first()),
            (_, "sql" | "execute" | "query") if owner == "duckdb" => {
                let texts = arguments.first().map(|(_, value, node)| self.texts(value, *node)).unwrap_or_default();
                // Its tables are files, named in quotes.
                let quoted = texts.iter().flat_map(|sql| sql.split('\'').skip(1).step_by(2));
                let paths =
                    quoted.filter(|it| it.contains("Tables/") || it.contains("Files/")).map(Into::into).collect();
                return self.record("reads", Target::Path, Some(&(None, Value::Text(paths), name)), None, line);
            }
            (_, "createOrReplaceTempView" | "createTempView") => ("", Target::TemporaryView, arguments.first()),
            (_, "run" | "runMultiple") if owner.ends_with("notebook") => ("runs", Target::Notebook, arguments.first()),
            (_, "read_table" | "evaluate_dax" | "evaluate_measure") if owner.ends_with("fabric") => {
                let table = named("table", 1).filter(|_| method == "read_table");
                detail = table.and_then(|(_, value, node)| self.texts(value, *node).pop());
                ("reads", Target::Model, named("dataset", 0))
            }
            (Value::Handle(target, names), "merge" | "update" | "delete" | "toDF" | "to_pandas") => {
                let kind = if method.starts_with("to") { "reads" } else { "writes" };
                return self.effects.extend(names.iter().map(|text| Effect {
                    kind,
                    target: *target,
                    text: text.clone(),
                    detail: None,
                    line,
                    is_literal: false,
                }));
            }
            _ => return,
        };
        self.record(kind, target, argument, detail, line);
    }

    fn record(
        &mut self,
        kind: &'static str,
        target: Target,
        argument: Option<&Argument<'t>>,
        detail: Option<String>,
        line: usize,
    ) {
        let Some((_, value, node)) = argument else { return };
        let is_sql = matches!(target, Target::Sql | Target::Query);
        let is_literal = node.kind() == "string" && children(*node).iter().all(|piece| piece.kind() != "interpolation");
        let line = if is_sql && node.kind() == "string" { self.cell.line + node.start_position().row } else { line };
        let texts = self.listed(value, *node);
        // Only SQL that is written on the spot has the file's own lines.
        let on_the_spot = |text: String| {
            if is_sql && node.kind() != "string" { text.replace('\n', "\r") } else { text }
        };
        self.effects.extend(texts.into_iter().map(|text| Effect {
            kind,
            target,
            text: on_the_spot(text),
            detail: detail.clone(),
            line,
            is_literal,
        }));
    }

    /// The names in an argument, which can be a list of them or runMultiple's graph.
    fn listed(&self, value: &Value, node: Node) -> Vec<String> {
        match value {
            Value::List(values) => values.iter().flat_map(|value| self.listed(value, node)).collect(),
            Value::Map(members) => {
                let inner =
                    ["activities", "path", "name"].iter().find_map(|key| members.iter().find(|(name, _)| name == key));
                self.listed(inner.map_or(&Value::Unknown, |(_, value)| value), node)
            }
            other => self.texts(other, node),
        }
    }
}
