//! The functions under `Table.`.

use super::evaluate::Call;
use super::{Evaluator, Value};
use crate::analysis::flow::frame::{self, ColumnUse, Frame, FrameId, Name, Respelling, Selected};

const CHANGE_NOTHING: &str = "Buffer PromoteHeaders Skip FirstN LastN Range RemoveFirstN RemoveLastN RemoveRows ReverseRows \
    AlternateRows StopFolding First Last SingleRow";
/// Their second argument names columns, each alone or at the head of a list.
const ONLY_NAME_COLUMNS: &str = "TransformColumnTypes TransformColumns ReorderColumns Distinct Sort ReplaceErrorValues FillDown \
    FillUp RemoveRowsWithErrors SelectRowsWithErrors ExpandListColumn AddKey Max Min MaxN MinN";

/// `{{"a", …}, {"b", …}}`, or one such entry alone.
fn entries<'v, 't>(value: &'v Value<'t>) -> Vec<&'v [Value<'t>]> {
    match value.each() {
        [Value::Text(_), rest @ ..] if !rest.iter().all(|it| matches!(it, Value::Text(_))) => vec![value.each()],
        all => all.iter().map(Value::each).collect(),
    }
}

impl<'t> Evaluator<'t> {
    pub(super) fn table_function(&mut self, call: &Call<'t>) -> Value<'t> {
        let name = call.function.trim_start_matches("Table.");
        if matches!(
            name,
            "RowCount" | "IsEmpty" | "ColumnCount" | "ColumnNames" | "HasColumns" | "Schema" | "ColumnsOfType"
        ) {
            let input = self.table(call.get(0), call.line);
            let no_columns = ColumnUse { frame: Some(self.script.select(input, Vec::new())), path: Vec::new() };
            return Value::Cell(frame::Value { uses: vec![no_columns], ..frame::Value::constant(call.line) }, None);
        }
        if let ("Column", Some(column)) = (name, call.get(1).literal()) {
            let input = self.table(call.get(0), call.line);
            return Value::Cell(frame::Value::column(column.into(), call.line).bound_to(input), None);
        }
        let frame = self.made(name, call).or_else(|| self.transformed(name, call)).unwrap_or_else(|| {
            let used = self.unknown_call(call);
            let inputs = self.cell([&used], call.line).uses.iter().filter_map(|used| used.frame).collect();
            self.script.not_understood(inputs, call.function, call.line)
        });
        Value::Table(frame)
    }

    /// A table from what is none.
    fn made(&mut self, function: &str, call: &Call<'t>) -> Option<FrameId> {
        let line = call.line;
        let (rows, names) = match (function, call.get(0)) {
            ("Combine", Value::List(tables)) => {
                let frames = tables.iter().map(|table| self.table(table, line)).collect();
                return Some(self.script.either(frames));
            }
            ("FromRecords", Value::Document(frame)) => return Some(*frame),
            ("FromRecords", Value::List(rows)) if matches!(rows[..], [Value::Document(_)]) => {
                return Some(self.table(&rows[0], line));
            }
            ("FromList", Value::Document(nested)) => {
                let name = call.get(2).names().and_then(|mut names| names.pop()).unwrap_or("Column1".into());
                let input = self.script.nothing();
                return Some(self.script.add(Frame::Nest { input, name, nested: *nested }));
            }
            ("#table", names) => (call.get(1), names.names()),
            ("FromRows" | "FromColumns" | "FromRecords", rows) => (rows, call.get(1).names()),
            ("FromList", rows) => (rows, call.get(2).names().or(Some(vec!["Column1".into()]))),
            _ => return None,
        };
        let names = names?;
        let value = self.cell([rows], line);
        if value.uses.is_empty() {
            return Some(self.script.add(Frame::Literal(names)));
        }
        let inputs = value.uses.iter().filter_map(|used| used.frame).collect();
        let built = self.script.opaque(inputs, "its rows are built in M", line);
        Some(self.script.keep(built, names, line))
    }

    /// What a function gives for a row of `input`.
    fn for_a_row(&mut self, function: &Value<'t>, input: FrameId, line: usize) -> Value<'t> {
        self.apply(function, vec![Value::Row(input)], line)
    }

    fn value_for_a_row(&mut self, function: &Value<'t>, result: &Value<'t>, line: usize) -> frame::Value {
        let value = self.cell([result], line);
        match function {
            Value::Function(_, body, _) if !value.uses.is_empty() => value.with_code(body.code),
            _ => value,
        }
    }

    fn naming(&mut self, input: FrameId, names: Vec<Name>, line: usize) -> FrameId {
        self.script.filter(input, frame::Value::of_columns(names, line))
    }

    fn without(&mut self, input: FrameId, names: Vec<Name>, line: usize) -> FrameId {
        self.script.add(Frame::Drop { input, columns: frame::Value::of_columns(names, line).uses })
    }

    /// `made` in place of the columns `taken`, from which they all come.
    fn in_place_of(&mut self, input: FrameId, taken: Vec<Name>, made: Vec<Name>, line: usize) -> FrameId {
        let value = frame::Value::of_columns(taken.clone(), line);
        let rest = Selected::Star { frame: Some(self.without(input, taken, line)), alias: None };
        let made = made.into_iter().map(|name| Selected::Column(name, value.clone()));
        self.script.select(input, [rest].into_iter().chain(made).collect())
    }

    fn with_column(&mut self, input: FrameId, name: Name, function: &Value<'t>, of: FrameId, line: usize) -> FrameId {
        match self.for_a_row(function, of, line) {
            table @ (Value::Table(_) | Value::Document(_) | Value::Access(_) | Value::Row(_)) => {
                let nested = self.table(&table, line);
                self.script.add(Frame::Nest { input, name, nested })
            }
            result => {
                let value = self.value_for_a_row(function, &result, line);
                self.script.add(Frame::Set { input, name, value })
            }
        }
    }

    fn transformed(&mut self, function: &str, call: &Call<'t>) -> Option<FrameId> {
        let line = call.line;
        if function.starts_with("From") || function.starts_with("To") {
            return None;
        }
        let input = self.table(call.get(0), line);
        let name = |position| call.get(position).literal().map(Name::from);
        let is_among = |functions: &str| crate::text::is_among(function, functions);
        // With these, a column that is named need not be there.
        let may_be_missing = call
            .values
            .iter()
            .any(|value| matches!(value, Value::Library("MissingField.Ignore" | "MissingField.UseNull")));
        Some(match function {
            _ if is_among(CHANGE_NOTHING) => input,
            _ if is_among(ONLY_NAME_COLUMNS) => {
                let names = entries(call.get(1))
                    .into_iter()
                    .filter_map(|entry| entry.first()?.literal())
                    .map(Name::from)
                    .collect();
                if may_be_missing { input } else { self.naming(input, names, line) }
            }
            "SelectRows" => {
                let result = self.for_a_row(call.get(1), input, line);
                let mut condition = self.cell([&result], line);
                // Removing blank rows looks at whatever columns there are, and needs none of them.
                condition.uses.retain(|used| !used.path.is_empty() || used.frame != Some(input));
                self.script.filter(input, condition)
            }
            "SelectColumns" => match call.get(1).names() {
                Some(names) => self.script.keep(input, names, line),
                None => self.script.some_of(input, line),
            },
            "RemoveColumns" => match call.get(1).names() {
                Some(names) => {
                    let named = if may_be_missing { input } else { self.naming(input, names.clone(), line) };
                    self.without(named, names, line)
                }
                None => self.script.some_of(input, line),
            },
            "RenameColumns" => {
                let all = if call.get(1).names().is_some() { vec![call.get(1).each()] } else { entries(call.get(1)) };
                let pair = |entry: &&[Value]| Some((entry.first()?.literal()?.into(), entry.get(1)?.literal()?.into()));
                let pairs = all.iter().filter(|entry| !entry.is_empty()).map(pair).collect::<Option<_>>()?;
                self.script.add(Frame::Rename { input, pairs, line })
            }
            "TransformColumnNames" | "PrefixColumns" => {
                let respelling = match call.get(1) {
                    Value::Library("Text.Lower" | "Text.Proper") => Respelling::Lower,
                    Value::Library("Text.Upper") => Respelling::Upper,
                    Value::Library("Text.Trim" | "Text.Clean") => Respelling::Trim,
                    prefix => Respelling::Prefix(format!("{}.", prefix.literal()?)),
                };
                self.script.add(Frame::Respell { input, respellings: vec![respelling], line })
            }
            "AddColumn" => self.with_column(input, name(1)?, call.get(2), input, line),
            "AddIndexColumn" => {
                self.script.add(Frame::Set { input, name: name(1)?, value: frame::Value::constant(line) })
            }
            "DuplicateColumn" => {
                self.script.add(Frame::Set { input, name: name(2)?, value: frame::Value::column(name(1)?, line) })
            }
            "ReplaceValue" => self.replace_value(input, call),
            "CombineColumns" => self.in_place_of(input, call.get(1).names()?, vec![name(3)?], line),
            "SplitColumn" => self.in_place_of(input, vec![name(1)?], call.get(3).names()?, line),
            "Unpivot" | "UnpivotOtherColumns" => {
                let names = call.get(1).names()?;
                let listed = self.script.keep(input, names.clone(), line);
                let others = self.without(input, names, line);
                let (kept, turned) = if function == "Unpivot" { (others, listed) } else { (listed, others) };
                let all = frame::Value {
                    uses: vec![ColumnUse { frame: Some(turned), path: Vec::new() }],
                    ..frame::Value::constant(line)
                };
                let made = vec![
                    Selected::Star { frame: None, alias: None },
                    Selected::Column(name(2)?, frame::Value::constant(line)),
                    Selected::Column(name(3)?, all),
                ];
                self.script.select(kept, made)
            }
            "ExpandTableColumn" | "ExpandRecordColumn" => {
                let fields = call.get(2).names()?;
                let new_names = call.get(3).names().unwrap_or(fields.clone());
                self.script.add(Frame::Expand {
                    input,
                    column: name(1)?,
                    fields: fields.into_iter().zip(new_names).collect(),
                    line,
                })
            }
            "NestedJoin" | "Join" | "FuzzyNestedJoin" => {
                let left = self.naming(input, call.get(1).names()?, line);
                let right = self.table(call.get(2), line);
                let right = self.naming(right, call.get(3).names()?, line);
                match function {
                    "Join" => self.script.join(left, right, line),
                    _ => self.script.add(Frame::Nest { input: left, name: name(4)?, nested: right }),
                }
            }
            "Group" => {
                let mut frame = self.script.keep(input, call.get(1).names()?, line);
                for entry in entries(call.get(2)).into_iter().filter(|entry| !entry.is_empty()) {
                    frame = self.with_column(frame, entry[0].literal()?.into(), entry.get(1)?, input, line);
                }
                frame
            }
            _ => return None,
        })
    }

    /// What is looked for, and what replaces it, can each be worked out from the row.
    fn replace_value(&mut self, input: FrameId, call: &Call<'t>) -> FrameId {
        let line = call.line;
        let names = call.get(4).names().unwrap_or_default();
        let mut others = frame::Value::constant(line);
        for function in [call.get(1), call.get(2)].into_iter().filter(|it| matches!(it, Value::Function(..))) {
            let result = self.for_a_row(function, input, line);
            others.include(&self.cell([&result], line));
        }
        if others.uses.is_empty() {
            return self.naming(input, names, line);
        }
        let mut frame = input;
        for name in names {
            let mut value = frame::Value::column(name.clone(), line).with_code(call.code[2].code);
            value.include(&others);
            frame = self.script.add(Frame::Set { input: frame, name, value });
        }
        frame
    }
}
