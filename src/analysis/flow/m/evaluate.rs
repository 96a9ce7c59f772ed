//! The value of each form of the language.

use std::collections::HashMap;

use super::connectors::Access;
use super::{Binding, Evaluator, Scope, ScopeId, Value};
use crate::analysis::flow::frame;
use crate::analysis::flow::script::Lines;
use crate::analysis::flow::variables::Libraries;
use crate::analysis::syntax::m::{Expression, Form, Parsed, Suffix};
use crate::analysis::template::Template;

const DEEPEST: usize = 400;
const LONGEST_TEXT: usize = 1 << 20;
const MOST_ALTERNATIVES: usize = 8;
const PARSERS: &[&str] = &[
    "Csv.Document",
    "DeltaLake.Table",
    "Excel.Workbook",
    "Json.Document",
    "Parquet.Document",
    "Pdf.Tables",
    "Web.Page",
    "Xml.Document",
    "Xml.Tables",
];

/// A call of one of the library's functions.
pub(super) struct Call<'t> {
    pub function: &'t str,
    pub values: Vec<Value<'t>>,
    pub code: &'t [Expression<'t>],
    pub line: usize,
}

impl<'t> Call<'t> {
    pub fn get(&self, position: usize) -> &Value<'t> {
        self.values.get(position).unwrap_or(&Value::Other)
    }
}

impl<'t> Evaluator<'t> {
    pub(super) fn parsed(&mut self, query: &'t Parsed<'t>, lines: Lines) -> Value<'t> {
        match query {
            Ok(expression) => {
                let scope = self.open_scope(HashMap::new(), None, lines);
                self.evaluate(expression, scope)
            }
            Err(fault) => {
                self.script.gap(lines.line(fault.line), fault.why);
                Value::Table(self.script.opaque(Vec::new(), fault.why, lines.line(fault.line)))
            }
        }
    }

    fn open_scope(&mut self, bindings: HashMap<&'t str, Binding<'t>>, outer: Option<ScopeId>, lines: Lines) -> ScopeId {
        self.scopes.push(Scope { bindings, outer, lines });
        ScopeId(self.scopes.len() - 1)
    }

    pub(super) fn shared_query(&mut self, name: &str) -> Option<Value<'t>> {
        let (&name, &query) = self.shared.get_key_value(name)?;
        if let Some(known) = self.known.get(name) {
            return Some(known.clone());
        }
        self.known.insert(name, Value::Other);
        let detail = self.script.detail.clone();
        if matches!(self.shared_lines, Lines::From(_)) {
            self.script.detail = Some(format!("query {name}").into());
        }
        self.shared_depth += 1;
        let value = self.parsed(query, self.shared_lines);
        self.shared_depth -= 1;
        self.script.detail = detail;
        self.known.insert(name, value.clone());
        Some(value)
    }

    fn look_up(&mut self, name: &'t str, from: ScopeId, line: usize) -> Value<'t> {
        let mut next = Some(from);
        while let Some(scope) = next {
            match self.scopes[scope.0].bindings.get(name) {
                Some(Binding::Done(value)) => return value.clone(),
                Some(&Binding::Waiting(expression)) => {
                    self.scopes[scope.0].bindings.insert(name, Binding::Begun);
                    let value = self.evaluate(expression, scope);
                    self.scopes[scope.0].bindings.insert(name, Binding::Done(value.clone()));
                    return value;
                }
                // Inside a step, its own name means whatever has that name further out.
                Some(Binding::Begun) | None => next = self.scopes[scope.0].outer,
            }
        }
        if self.shared_depth == 0 && self.shared.contains_key(name) {
            self.named.push((name, line));
        }
        self.shared_query(name).unwrap_or(Value::Library(name))
    }

    fn evaluate(&mut self, expression: &'t Expression<'t>, scope: ScopeId) -> Value<'t> {
        let line = self.scopes[scope.0].lines.line(expression.line);
        if self.depth > DEEPEST || self.fuel == 0 {
            const WHY: &str = "its M goes too deep or too far to follow";
            if self.script.gaps.last().is_none_or(|(_, why)| why != WHY) {
                self.script.gap(line, WHY);
            }
            return Value::Cell(frame::Value::unknown(line), None);
        }
        self.depth += 1;
        self.fuel -= 1;
        let value = self.value_of(expression, scope, line);
        self.depth -= 1;
        value
    }

    fn all(&mut self, expressions: &'t [Expression<'t>], scope: ScopeId) -> Vec<Value<'t>> {
        expressions.iter().map(|expression| self.evaluate(expression, scope)).collect()
    }

    fn value_of(&mut self, expression: &'t Expression<'t>, scope: ScopeId, line: usize) -> Value<'t> {
        match &expression.form {
            Form::Text(text) => Value::Text(text.into()),
            Form::Number => Value::Other,
            Form::Name(name) => self.look_up(name, scope, line),
            Form::OwnField(name) => {
                let row = self.look_up("_", scope, line);
                self.field(row, name, line)
            }
            Form::Type(names) => Value::Type(names),
            Form::List(elements) => Value::List(self.all(elements, scope).into()),
            Form::Record(fields) => {
                let inner = self.bind(fields, scope);
                Value::Record(fields.iter().map(|(name, _)| (name.as_str(), self.look_up(name, inner, line))).collect())
            }
            Form::Let(steps, result) => {
                let inner = self.bind(steps, scope);
                // In their order, so that a long query needs no deep recursion.
                for (name, _) in steps {
                    self.look_up(name, inner, line);
                }
                self.evaluate(result, inner)
            }
            Form::Function(parameters, body) => Value::Function(parameters, body, scope),
            Form::Choice { conditions, outcomes } => self.choice(conditions, outcomes, scope, line),
            Form::Concatenation(operands) => self.concatenation(operands, scope, line),
            Form::Operation(operands) => {
                let values = self.all(operands, scope);
                self.computed(&values, line)
            }
            Form::Chain(first, suffixes) => {
                let mut value = self.evaluate(first, scope);
                for suffix in suffixes {
                    value = self.follow(value, suffix, scope, line);
                }
                value
            }
        }
    }

    fn bind(&mut self, steps: &'t [(String, Expression<'t>)], outer: ScopeId) -> ScopeId {
        let bindings = steps.iter().map(|(name, step)| (name.as_str(), Binding::Waiting(step))).collect();
        self.open_scope(bindings, Some(outer), self.scopes[outer.0].lines)
    }

    pub(super) fn computed(&mut self, values: &[Value<'t>], line: usize) -> Value<'t> {
        let cell = self.cell(values, line);
        if cell.uses.is_empty() && !cell.has_unknown { Value::Other } else { Value::Cell(cell, None) }
    }

    /// A comparison of two known texts, such as a parameter and a constant.
    fn decided(&mut self, condition: &'t Expression<'t>, scope: ScopeId) -> Option<bool> {
        let Form::Operation(operands) = &condition.form else { return None };
        let [left, right] = &operands[..] else { return None };
        if condition.code.strip_prefix(left.code)?.strip_suffix(right.code)?.trim() != "=" {
            return None;
        }
        Some(self.evaluate(left, scope).literal()? == self.evaluate(right, scope).literal()?)
    }

    fn choice(
        &mut self,
        conditions: &'t [Expression<'t>],
        outcomes: &'t [Expression<'t>],
        scope: ScopeId,
        line: usize,
    ) -> Value<'t> {
        let mut tests = Vec::new();
        let mut values = Vec::new();
        for (index, outcome) in outcomes.iter().enumerate() {
            let holds = conditions.get(index).and_then(|condition| self.decided(condition, scope));
            if let (None, Some(condition)) = (holds, conditions.get(index)) {
                tests.push(self.evaluate(condition, scope));
            }
            if holds != Some(false) {
                values.push(self.evaluate(outcome, scope));
            }
            if holds == Some(true) {
                break;
            }
        }
        if values.len() == 1 && tests.is_empty() {
            return values.remove(0);
        }
        let mut accesses = Vec::new();
        for value in &values {
            if let Value::Access(own) = value {
                accesses.extend(own.iter().take(MOST_ALTERNATIVES - accesses.len()).cloned());
            }
        }
        if values.iter().any(|value| matches!(value, Value::Table(_) | Value::Document(_))) {
            values.retain(|value| matches!(value, Value::Table(_) | Value::Document(_) | Value::Access(_)));
            let frames = values.iter().map(|value| self.table(value, line)).collect();
            let frame = self.script.either(frames);
            return if matches!(values[0], Value::Document(_)) { Value::Document(frame) } else { Value::Table(frame) };
        }
        if !accesses.is_empty() {
            return Value::Access(accesses);
        }
        values.append(&mut tests);
        self.computed(&values, line)
    }

    fn concatenation(&mut self, operands: &'t [Expression<'t>], scope: ScopeId, line: usize) -> Value<'t> {
        let values = self.all(operands, scope);
        if values.iter().all(|value| matches!(value, Value::List(_)))
            && values.iter().map(|it| it.each().len()).sum::<usize>() < self.fuel
        {
            return Value::List(values.iter().flat_map(Value::each).cloned().collect());
        }
        if values.iter().all(|value| matches!(value, Value::Table(_) | Value::Access(_))) {
            let frames = values.iter().map(|value| self.table(value, line)).collect();
            return Value::Table(self.script.either(frames));
        }
        let mut text = Template::default();
        for (value, operand) in values.iter().zip(operands) {
            if text.shown().len() < LONGEST_TEXT {
                text.push(&value.text(operand.code));
            }
        }
        let text = if text.is_all_holes() || text.shown().len() >= LONGEST_TEXT { None } else { Some(text) };
        match self.computed(&values, line) {
            Value::Cell(cell, _) => Value::Cell(cell, text),
            _ => text.map_or(Value::Other, Value::Text),
        }
    }

    fn field(&mut self, owner: Value<'t>, name: &str, line: usize) -> Value<'t> {
        match &owner {
            Value::Record(fields) => {
                fields.iter().find(|(own, _)| *own == name).map(|(_, value)| value.clone()).unwrap_or_default()
            }
            Value::Access(_) | Value::Table(_) if matches!(name, "Data" | "Content") => owner,
            Value::Document(_) | Value::Cell(..) => owner,
            Value::Access(_) | Value::Table(_) | Value::Row(_) => {
                Value::Cell(frame::Value::column(name.into(), line).bound_to(self.table(&owner, line)), None)
            }
            _ => Value::Other,
        }
    }

    fn follow(&mut self, value: Value<'t>, suffix: &'t Suffix<'t>, scope: ScopeId, line: usize) -> Value<'t> {
        match (suffix, &value) {
            (Suffix::Field(name), _) => self.field(value, name, line),
            (Suffix::Projection(names), Value::Access(_) | Value::Table(_) | Value::Row(_)) => {
                let input = self.table(&value, line);
                Value::Table(self.script.keep(input, names.iter().map(|name| name.as_str().into()), line))
            }
            (Suffix::Projection(_), _) => value,
            (Suffix::Element(key), Value::Access(accesses)) => {
                let line = self.scopes[scope.0].lines.line(key.line);
                let keys = self.keys(key, scope);
                Value::Access(accesses.iter().map(|access| access.step(keys.clone(), line, self.script)).collect())
            }
            (Suffix::Element(key), Value::List(values)) => match key.code.parse::<usize>() {
                Ok(position) => values.get(position).cloned().unwrap_or_default(),
                Err(_) => {
                    let key = self.evaluate(key, scope);
                    self.computed(&[value, key], line)
                }
            },
            (Suffix::Element(key), _) => {
                self.evaluate(key, scope);
                value
            }
            (Suffix::Call(code), &Value::Library(function)) => {
                let call = Call { function, values: self.all(code, scope), code, line };
                self.library_call(&call)
            }
            (Suffix::Call(code), _) => {
                let arguments = self.all(code, scope);
                self.apply(&value, arguments, line)
            }
        }
    }

    /// Of a record, as texts.
    fn keys(&mut self, record: &'t Expression<'t>, scope: ScopeId) -> Vec<(String, Template)> {
        let Form::Record(fields) = &record.form else { return Vec::new() };
        fields.iter().map(|(name, value)| (name.clone(), self.evaluate(value, scope).text(value.code))).collect()
    }

    pub(super) fn apply(&mut self, function: &Value<'t>, arguments: Vec<Value<'t>>, line: usize) -> Value<'t> {
        let &Value::Function(parameters, body, outer) = function else {
            return self.computed(&[arguments, vec![function.clone()]].concat(), line);
        };
        self.called.insert(body);
        let given = arguments.into_iter().chain(std::iter::repeat(Value::Other));
        let bindings = parameters.iter().map(String::as_str).zip(given.map(Binding::Done)).collect();
        let scope = self.open_scope(bindings, Some(outer), self.scopes[outer.0].lines);
        // A function that calls itself would otherwise take all the depth, once for each of its branches.
        self.depth += DEEPEST / 10;
        let value = if self.depth > DEEPEST { Value::Other } else { self.evaluate(body, scope) };
        self.depth -= DEEPEST / 10;
        value
    }

    fn library_call(&mut self, call: &Call<'t>) -> Value<'t> {
        if let Some(access) = Access::connect(call, self.script) {
            return Value::Access(vec![access]);
        }
        let line = call.line;
        match (call.function, call.get(0)) {
            ("Value.NativeQuery", Value::Access(accesses)) => {
                let query = vec![("Query".to_owned(), call.get(1).text("query"))];
                Value::Access(accesses.iter().map(|access| access.step(query.clone(), line, self.script)).collect())
            }
            ("Variable.Value" | "Variable.ValueOrDefault", path) => {
                let named = path.literal().and_then(Libraries::split_path);
                named
                    .and_then(|(library, name)| self.libraries?.value(library, name))
                    .map_or(Value::Other, |it| Value::Text(it.into()))
            }
            ("Binary.Buffer" | "List.Buffer" | "Text.From" | "Text.FromBinary" | "Uri.EscapeDataString", value) => {
                value.clone()
            }
            (parser, Value::Access(_) | Value::Document(_)) if PARSERS.contains(&parser) => {
                Value::Document(self.table(call.get(0), line))
            }
            // The navigation table of a model or a lakehouse is filtered or combined on the way to one of its entries.
            ("Table.Combine", Value::Access(_)) => call.get(0).clone(),
            (function, _) if function.starts_with("Table.") || function == "#table" => self.table_function(call),
            (_, Value::Document(_)) if call.function.starts_with("List.") || call.function.starts_with("Record.") => {
                call.get(0).clone()
            }
            _ => self.unknown_call(call),
        }
    }

    /// A function among its arguments is run on the others, for what it reads and names.
    pub(super) fn unknown_call(&mut self, call: &Call<'t>) -> Value<'t> {
        let mut values = call.values.clone();
        let given = self.computed(&call.values, call.line);
        for function in call.values.iter().filter(|value| matches!(value, Value::Function(..))) {
            let result = self.apply(function, vec![given.clone()], call.line);
            if matches!(result, Value::Document(_)) {
                return result;
            }
            values.push(result);
        }
        self.computed(&values, call.line)
    }
}
