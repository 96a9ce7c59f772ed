//! The columns that go into an expression.

use std::ops::ControlFlow;

use sqlparser::ast::{
    AccessExpr, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, Query, Visit, Visitor,
};

use super::statement::RESULT;
use super::{Dialect, Reader};
use crate::analysis::flow::frame::{ColumnUse, FrameId, Name, Value};
use crate::analysis::kinds::Step;
use crate::text::is_among;

/// Their first argument is a unit of time, which looks like a column.
const TAKE_A_UNIT: &str = "dateadd datediff datediff_big datepart datename datetrunc date_bucket timestampadd timestampdiff \
    date_add date_diff date_part date_trunc";
const UNITS: &str = "year yy yyyy quarter qq q month mm m dayofyear dy y day dd d week wk ww weekday dw w hour hh minute mi n \
    second ss s millisecond ms microsecond mcs nanosecond ns iso_week isowk isoww tzoffset tz";
const NOT_COLUMNS: &str = "default current_user system_user session_user user current_date current_timestamp";
/// Of XML, spatial and hierarchy columns. A call of one looks like that of a function in a schema.
const METHODS: &str = "value query exist nodes tostring getlevel getancestor stastext stdistance";

struct Collector<'r, 'a> {
    reader: &'r mut Reader<'a>,
    scope: Option<FrameId>,
    value: Value,
    /// Names that are no columns, though the walk will come to them.
    passed_over: Vec<*const Expr>,
    lambda_parameters: Vec<Name>,
    /// The subquery that only has to have rows.
    tested: Option<*const Query>,
    /// Inside a subquery, which has been read as a whole.
    depth: usize,
}

impl Reader<'_> {
    /// `scope` has the tables that a subquery in it can name.
    pub(super) fn value(&mut self, tree: &impl Visit, scope: Option<FrameId>) -> Value {
        let mut collector = Collector {
            value: Value::constant(self.line),
            reader: self,
            scope,
            passed_over: Vec::new(),
            lambda_parameters: Vec::new(),
            tested: None,
            depth: 0,
        };
        let _ = tree.visit(&mut collector);
        collector.value
    }

    /// As `value`, with its text.
    pub(super) fn expression(&mut self, expression: &Expr, scope: Option<FrameId>) -> Value {
        let value = self.value(expression, scope);
        if value.uses.is_empty() || matches!(expression, Expr::Identifier(_) | Expr::CompoundIdentifier(_)) {
            return value;
        }
        value.with_code(self.tokens.with_holes(&expression.to_string()).shown())
    }
}

impl Collector<'_, '_> {
    fn add(&mut self, frame: Option<FrameId>, path: Vec<Name>) {
        self.value.include(&Value { uses: vec![ColumnUse { frame, path }], ..Value::default() });
    }

    fn column(&mut self, parts: &[&Ident]) {
        let Some(&first) = parts.first() else { return };
        if self.value.uses.is_empty() {
            self.value.line = self.reader.line_at(Some(first));
        }
        let path: Vec<_> = parts.iter().map(|part| self.reader.name(part)).collect();
        let is_a_keyword = parts.len() == 1 && first.quote_style.is_none() && is_among(&first.value, NOT_COLUMNS);
        if first.value.starts_with(['@', '$']) && first.quote_style.is_none() {
            if let Some(variable) = self.reader.session.values.get(&path[0]) {
                self.value.include(variable);
            }
        } else if path.iter().any(|name| name.as_str().is_empty()) {
            self.value.has_unknown = true;
        } else if !is_a_keyword && !self.lambda_parameters.contains(&path[0]) {
            self.add(None, path);
        }
    }

    fn call(&mut self, function: &Function) {
        let name = self.reader.last_name(&function.name);
        let arguments = if let FunctionArguments::List(list) = &function.args { &list.args[..] } else { &[] };
        for (position, argument) in arguments.iter().enumerate() {
            match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(unit @ Expr::Identifier(word)))
                    if position == 0 && is_among(name.as_str(), TAKE_A_UNIT) && is_among(&word.value, UNITS) =>
                {
                    let is_a_column = self.reader.session.dialect == Dialect::Spark && arguments.len() < 3;
                    if !is_a_column {
                        self.passed_over.push(unit);
                    }
                }
                FunctionArg::Unnamed(FunctionArgExpr::Wildcard | FunctionArgExpr::QualifiedWildcard(_))
                    if !is_among(name.as_str(), "count count_big") =>
                {
                    self.add(None, Vec::new());
                }
                _ => {}
            }
        }
        let parts = self.reader.parts(&function.name);
        if parts.len() < 2 || self.reader.session.dialect == Dialect::Spark || parts[0].is("sys") {
            return;
        }
        if is_among(name.as_str(), METHODS) {
            let owner: Vec<_> = function.name.0[..parts.len() - 1].iter().filter_map(|part| part.as_ident()).collect();
            return self.column(&owner);
        }
        let line = self.reader.line_of_name(&function.name);
        let frame = self.reader.script.read(self.reader.session.stored(&parts, Step::Function), line);
        self.add(Some(frame), vec![RESULT.into()]);
    }

    fn field_access(&mut self, root: &Expr, chain: &[AccessExpr]) {
        let mut parts = Vec::new();
        if let Expr::Identifier(first) = root {
            self.passed_over.push(root);
            parts.push(first);
        }
        let mut is_unbroken = !parts.is_empty();
        for access in chain {
            if let AccessExpr::Dot(field @ Expr::Identifier(name)) = access {
                self.passed_over.push(field);
                if is_unbroken {
                    parts.push(name);
                }
            } else {
                is_unbroken = false;
            }
        }
        self.column(&parts);
    }
}

impl Visitor for Collector<'_, '_> {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        if self.depth == 0 {
            let mut frame = self.reader.query(query, self.scope);
            if self.tested == Some(std::ptr::from_ref(query)) {
                frame = self.reader.script.select(frame, Vec::new());
            }
            self.add(Some(frame), Vec::new());
        }
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<()> {
        if self.depth > 0 {
            return ControlFlow::Continue(());
        }
        if let Some(place) = self.passed_over.iter().position(|it| std::ptr::eq(*it, expression)) {
            self.passed_over.swap_remove(place);
            return ControlFlow::Continue(());
        }
        match expression {
            Expr::Identifier(name) => self.column(&[name]),
            Expr::CompoundIdentifier(parts) => self.column(&parts.iter().collect::<Vec<_>>()),
            Expr::CompoundFieldAccess { root, access_chain } => self.field_access(root, access_chain),
            Expr::Function(function) => self.call(function),
            Expr::Exists { subquery, .. } => self.tested = Some(&raw const **subquery),
            Expr::Lambda(lambda) => {
                self.lambda_parameters.extend(lambda.params.iter().map(|parameter| self.reader.name(&parameter.name)));
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}
