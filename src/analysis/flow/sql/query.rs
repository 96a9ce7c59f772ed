//! A query's tree to frames.

use sqlparser::ast::{
    Expr, FunctionArg, GroupByExpr, Ident, JoinConstraint, JoinOperator, ObjectName, OrderByKind, PivotValueSource,
    Query, Select, SelectItem, SelectItemQualifiedWildcardKind, SetExpr, SetOperator, SetQuantifier, TableAlias,
    TableFactor, TableWithJoins, Values, Visit,
};

use super::{Dialect, Reader, Temporary};
use crate::analysis::flow::frame::{ColumnUse, Frame, FrameId, Matching, Name, Selected, Siblings, Value};
use crate::analysis::kinds::Step;
use crate::analysis::template::Template;

impl Reader<'_> {
    pub(super) fn name(&self, identifier: &Ident) -> Name {
        self.column_name(&self.tokens.with_holes(&identifier.value))
    }

    /// A name that is known only at run time counts as none.
    pub(super) fn column_name(&self, name: &Template) -> Name {
        name.literal().unwrap_or_default().into()
    }

    pub(super) fn parts(&self, name: &ObjectName) -> Vec<Template> {
        name.0.iter().filter_map(|part| part.as_ident()).map(|part| self.tokens.with_holes(&part.value)).collect()
    }

    pub(super) fn last_name(&self, name: &ObjectName) -> Name {
        name.0.last().and_then(|part| part.as_ident()).map(|part| self.name(part)).unwrap_or_default()
    }

    pub(super) fn line_at(&self, identifier: Option<&Ident>) -> usize {
        match identifier.map(|it| it.span.start.line as usize) {
            None | Some(0) => self.line,
            Some(line) => self.lines.line(line - 1),
        }
    }

    pub(super) fn line_of_name(&self, name: &ObjectName) -> usize {
        self.line_at(name.0.first().and_then(|part| part.as_ident()))
    }

    pub(super) fn common_table_named(&self, name: &[Template]) -> Option<&Temporary> {
        let [only] = name else { return None };
        let wanted = Name::from(only.shown());
        self.common_tables.iter().rev().find(|(own, _)| *own == wanted).map(|(_, table)| table)
    }

    pub(super) fn table(&mut self, name: &[Template], line: usize) -> Temporary {
        match self.common_table_named(name) {
            Some(table) => table.clone(),
            None => self.session.table(self.script, name, line),
        }
    }

    pub(super) fn common_table(&mut self, name: Name, labels: Vec<Name>, query: &Query, outer: Option<FrameId>) {
        let labelled = |reader: &mut Self, input| match labels.is_empty() {
            true => input,
            false => reader.script.add(Frame::Label { input, names: labels.clone(), line: reader.line }),
        };
        let before = self.common_tables.len();
        // A recursive one names itself after its UNION, where it stands for its first arm.
        if let SetExpr::SetOperation { left, .. } = &*query.body
            && query.with.is_none()
            && (self.session.dialect == Dialect::TSql || self.tokens.is(1, "RECURSIVE"))
        {
            let mut first = &**left;
            while let SetExpr::SetOperation { left, .. } = first {
                first = left;
            }
            let anchor = self.set(first, &[], outer);
            let frame = labelled(self, anchor);
            self.common_tables.push((name.clone(), Temporary { frame, stored: None }));
        }
        let rows = self.query(query, outer);
        self.common_tables.truncate(before);
        let table = Temporary { stored: self.script.first_table_under(rows), frame: labelled(self, rows) };
        self.common_tables.push((name, table));
    }

    /// `outer` has the tables of the query around it.
    pub(super) fn query(&mut self, query: &Query, outer: Option<FrameId>) -> FrameId {
        let before = self.common_tables.len();
        for table in query.with.iter().flat_map(|with| &with.cte_tables) {
            let labels = table.alias.columns.iter().map(|column| self.name(&column.name)).collect();
            self.common_table(self.name(&table.alias.name), labels, &table.query, outer);
        }
        let mut sorting = Vec::new();
        if let Some(OrderByKind::Expressions(keys)) = query.order_by.as_ref().map(|order| &order.kind) {
            sorting.extend(keys.iter().map(|key| &key.expr));
        }
        let mut frame = self.set(&query.body, &sorting, outer);
        if query.for_clause.is_some() {
            // FOR XML and FOR JSON give one value.
            let whole = Value { uses: vec![ColumnUse { frame: None, path: Vec::new() }], ..Value::constant(self.line) };
            frame = self.script.select(frame, vec![Selected::Column(Name::default(), whole)]);
        }
        if !query.pipe_operators.is_empty() {
            frame = self.script.not_understood(vec![frame], "|>", self.line);
        }
        self.common_tables.truncate(before);
        frame
    }

    fn set(&mut self, body: &SetExpr, sorting: &[&Expr], outer: Option<FrameId>) -> FrameId {
        // A long UNION nests to the left, so it is taken apart without recursion.
        let mut first = body;
        let mut later = Vec::new();
        while let SetExpr::SetOperation { left, op, set_quantifier, right } = first {
            later.push((op, set_quantifier, right));
            first = left;
        }
        let mut frame = match first {
            SetExpr::Select(select) => self.select(select, if later.is_empty() { sorting } else { &[] }, outer),
            SetExpr::Query(query) => self.query(query, outer),
            SetExpr::SetOperation { .. } => self.set(first, &[], outer),
            SetExpr::Values(values) => self.values(values, outer),
            SetExpr::Table(table) => {
                let name: Vec<_> = table
                    .schema_name
                    .iter()
                    .chain(&table.table_name)
                    .map(|part| self.tokens.with_holes(&part.to_string()))
                    .collect();
                self.table(&name, self.line).frame
            }
            SetExpr::Insert(change) | SetExpr::Update(change) | SetExpr::Delete(change) | SetExpr::Merge(change) => {
                let first = self.script.frames.len();
                if self.changed_by(change).is_none() {
                    self.script.gap(self.line, "a change inside a query is not understood");
                }
                self.script.not_understood(
                    (first..self.script.frames.len()).map(FrameId).collect(),
                    "OUTPUT",
                    self.line,
                )
            }
        };
        let mut arms = vec![frame];
        for (operator, quantifier, right) in later.into_iter().rev() {
            let arm = self.set(right, &[], outer);
            let is_by_name =
                matches!(quantifier, SetQuantifier::ByName | SetQuantifier::AllByName | SetQuantifier::DistinctByName);
            if matches!(operator, SetOperator::Except | SetOperator::Minus) {
                frame = self.script.union(arms, Matching::ByPosition);
                arms = vec![self.script.limited_by(frame, arm, self.line)];
            } else if is_by_name {
                frame = self.script.union(arms, Matching::ByPosition);
                arms = vec![self.script.either(vec![frame, arm])];
            } else {
                arms.push(arm);
            }
        }
        self.script.union(arms, Matching::ByPosition)
    }

    pub(super) fn values(&mut self, values: &Values, outer: Option<FrameId>) -> FrameId {
        let input = outer.unwrap_or_else(|| self.script.nothing());
        let mut columns: Vec<Value> = Vec::new();
        for row in &values.rows {
            for (position, cell) in row.content.iter().enumerate() {
                let value = self.expression(cell, Some(input));
                match columns.get_mut(position) {
                    Some(column) => column.include(&value),
                    None => columns.push(value),
                }
            }
        }
        self.script.select(input, columns.into_iter().map(|value| Selected::Column(Name::default(), value)).collect())
    }

    fn select(&mut self, select: &Select, sorting: &[&Expr], outer: Option<FrameId>) -> FrameId {
        let mut tables = self.tables(&select.from, outer).unwrap_or_else(|| self.script.nothing());
        for view in &select.lateral_views {
            let scope = self.within(tables, outer);
            let mut names: Vec<_> = view.lateral_col_alias.iter().map(|alias| self.name(alias)).collect();
            if names.is_empty() {
                names = ["col", "pos", "key", "value"].map(Name::from).into();
            }
            let made = self.made_from(&view.lateral_view, names, scope);
            let made = self.script.add(Frame::Alias { input: made, alias: self.last_name(&view.lateral_view_name) });
            tables = self.script.join(tables, made, self.line);
        }
        let mut scope = self.within(tables, outer);
        let mut columns = Vec::new();
        let mut dropped = Vec::new();
        for item in &select.projection {
            self.select_item(item, Some(scope), &mut columns);
            if let SelectItem::Wildcard(options) | SelectItem::QualifiedWildcard(_, options) = item
                && let Some(except) = &options.opt_except
            {
                let names = [&except.first_element].into_iter().chain(&except.additional_elements);
                dropped.extend(Value::of_columns(names.map(|name| self.name(name)), self.line).uses);
            }
        }

        let mut late: Vec<&Expr> = select.having.iter().chain(&select.qualify).chain(sorting.iter().copied()).collect();
        if let GroupByExpr::Expressions(keys, _) = &select.group_by {
            late.extend(keys);
        }
        if let Some(condition) = &select.selection {
            let value = self.value(condition, Some(scope));
            scope = self.script.filter(scope, value);
        }
        for expression in late {
            // These clauses can name what the query itself selects.
            let mut value = self.value(expression, Some(scope));
            let is_selected =
                |name: &Name| columns.iter().any(|column| matches!(column, Selected::Column(own, _) if own == name));
            value.uses.retain(|used| !matches!(&used.path[..], [name] if is_selected(name)));
            scope = self.script.filter(scope, value);
        }
        if !dropped.is_empty() {
            let all = self.script.add(Frame::Drop { input: scope, columns: dropped });
            for column in &mut columns {
                if let Selected::Star { frame, .. } = column {
                    *frame = Some(all);
                }
            }
        }
        let siblings = if self.session.dialect == Dialect::Spark { Siblings::Visible } else { Siblings::Hidden };
        self.script.add(Frame::Select { input: scope, columns, siblings })
    }

    fn within(&mut self, inner: FrameId, outer: Option<FrameId>) -> FrameId {
        outer.map_or(inner, |outer| self.script.add(Frame::Within { inner, outer }))
    }

    pub(super) fn select_item(&mut self, item: &SelectItem, scope: Option<FrameId>, columns: &mut Vec<Selected>) {
        match item {
            SelectItem::Wildcard(_) => columns.push(Selected::Star { frame: None, alias: None }),
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), _) => {
                columns.push(Selected::Star { frame: None, alias: Some(self.last_name(name)) });
            }
            SelectItem::QualifiedWildcard(..) => columns.push(Selected::Unknown { line: self.line }),
            SelectItem::ExprWithAlias { expr, alias } => {
                let value = self.expression(expr, scope);
                if let Some(scope) = scope
                    && alias.value.starts_with('@')
                {
                    self.session.values.entry(self.name(alias)).or_default().include(&value.clone().bound_to(scope));
                }
                columns.push(Selected::Column(self.name(alias), value));
            }
            // Its arguments are dealt out among its columns.
            SelectItem::ExprWithAliases { expr: Expr::Function(function), .. }
                if self.last_name(&function.name) == "stack".into() =>
            {
                columns.push(Selected::Unknown { line: self.line });
            }
            SelectItem::ExprWithAliases { expr, aliases } => {
                let value = self.expression(expr, scope);
                columns.extend(aliases.iter().map(|alias| Selected::Column(self.name(alias), value.clone())));
            }
            SelectItem::UnnamedExpr(expr) => {
                let value = self.expression(expr, scope);
                let name = self.implied_name(expr);
                // A hole where a column would stand can be a whole list of them.
                let is_a_list = value.has_unknown && matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_));
                columns.push(if is_a_list {
                    Selected::Unknown { line: value.line }
                } else {
                    Selected::Column(name, value)
                });
            }
        }
    }

    fn implied_name(&self, expression: &Expr) -> Name {
        match expression {
            Expr::Identifier(name) => self.name(name),
            Expr::CompoundIdentifier(parts) => parts.last().map(|name| self.name(name)).unwrap_or_default(),
            Expr::Nested(inner) => self.implied_name(inner),
            Expr::Cast { expr, .. } if self.session.dialect == Dialect::Spark => self.implied_name(expr),
            _ => Name::default(),
        }
    }

    pub(super) fn tables(&mut self, from: &[TableWithJoins], outer: Option<FrameId>) -> Option<FrameId> {
        let mut all = None;
        for table in from {
            let mut frame = self.factor(&table.relation, all, outer);
            if let Some(earlier) = all {
                frame = self.script.join(earlier, frame, self.line);
            }
            for join in &table.joins {
                let right = self.factor(&join.relation, Some(frame), outer);
                frame = self.join(frame, right, &join.join_operator, outer);
            }
            all = Some(frame);
        }
        all
    }

    fn join(&mut self, left: FrameId, right: FrameId, operator: &JoinOperator, outer: Option<FrameId>) -> FrameId {
        use JoinOperator::*;
        let constraint = match operator {
            Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on) | FullOuter(on)
            | CrossJoin(on) | Semi(on) | LeftSemi(on) | RightSemi(on) | Anti(on) | LeftAnti(on) | RightAnti(on) => on,
            _ => &JoinConstraint::None,
        };
        let mut keys = Vec::new();
        if let JoinConstraint::Using(names) = constraint {
            keys.extend(names.iter().map(|name| self.last_name(name)));
        }
        let mut both = self.script.add(Frame::Join { left, right, keys, line: self.line });
        if let JoinConstraint::On(condition) = constraint {
            let scope = self.within(both, outer);
            let value = self.value(condition, Some(scope)).bound_to(scope);
            both = self.script.filter(both, value);
        }
        match operator {
            Semi(_) | LeftSemi(_) | Anti(_) | LeftAnti(_) => self.script.limited_by(left, both, self.line),
            _ => both,
        }
    }

    /// Columns that all come from the same expression, as those of `explode` or OPENJSON do.
    fn made_from(&mut self, expression: &impl Visit, names: Vec<Name>, scope: FrameId) -> FrameId {
        let value = self.value(expression, Some(scope));
        self.script.select(scope, names.into_iter().map(|name| Selected::Column(name, value.clone())).collect())
    }

    /// `before` has the tables to its left, which APPLY and LATERAL let it name.
    pub(super) fn factor(&mut self, factor: &TableFactor, before: Option<FrameId>, outer: Option<FrameId>) -> FrameId {
        let scope = |reader: &mut Self| match before {
            Some(before) => reader.within(before, outer),
            None => outer.unwrap_or_else(|| reader.script.nothing()),
        };
        let (frame, alias) = match factor {
            TableFactor::Table { name, alias, args: None, .. } => {
                let frame = self.table(&self.parts(name), self.line_of_name(name)).frame;
                if alias.is_none() {
                    return self.script.add(Frame::Alias { input: frame, alias: self.last_name(name) });
                }
                (frame, alias)
            }
            TableFactor::Table { name, alias, args: Some(arguments), .. } => {
                let scope = scope(self);
                (self.table_function(name, &arguments.args, alias, scope), alias)
            }
            TableFactor::Function { name, args, alias, .. } => {
                let scope = scope(self);
                (self.table_function(name, args, alias, scope), alias)
            }
            TableFactor::Derived { subquery, alias, .. } => {
                let scope = if before.is_some() { Some(scope(self)) } else { outer };
                (self.query(subquery, scope), alias)
            }
            TableFactor::OpenJsonTable { json_expr, columns, alias, .. } => {
                let mut names: Vec<_> = columns.iter().map(|column| self.name(&column.name)).collect();
                if names.is_empty() {
                    names = ["key", "value", "type"].map(Name::from).into();
                }
                let scope = scope(self);
                (self.made_from(json_expr, names, scope), alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias } => (
                self.tables(std::slice::from_ref(table_with_joins), outer).unwrap_or_else(|| self.script.nothing()),
                alias,
            ),
            TableFactor::Pivot {
                table,
                aggregate_functions,
                value_column,
                value_source: PivotValueSource::List(values),
                alias,
                ..
            } => {
                let input = self.factor(table, before, outer);
                let mut value = self.value(aggregate_functions, Some(input));
                value.include(&self.value(value_column, Some(input)));
                let names = values.iter().map(|it| match &it.alias {
                    Some(alias) => self.name(alias),
                    None => it.expr.to_string().trim_matches(['\'', '"', '[', ']', '`']).into(),
                });
                let made = names.map(|name| Selected::Column(name, value.clone())).collect();
                (self.in_place_of(input, &value, made), alias)
            }
            TableFactor::Unpivot { table, value, name, columns, alias, .. } => {
                let input = self.factor(table, before, outer);
                let taken = self.value(columns, Some(input));
                let made = vec![
                    Selected::Column(self.name(name), Value::constant(taken.line)),
                    Selected::Column(self.implied_name(value), taken.clone()),
                ];
                (self.in_place_of(input, &taken, made), alias)
            }
            TableFactor::Pivot { table, alias, .. } | TableFactor::MatchRecognize { table, alias, .. } => {
                let input = self.factor(table, before, outer);
                (self.script.not_understood(vec![input], "PIVOT", self.line), alias)
            }
            _ => (self.script.not_understood(before.into_iter().collect(), "a table function", self.line), &None),
        };
        let Some(alias) = alias else { return frame };
        let names: Vec<_> = alias.columns.iter().map(|column| self.name(&column.name)).collect();
        let input = if names.is_empty() {
            frame
        } else {
            self.script.add(Frame::Label { input: frame, names, line: self.line })
        };
        self.script.add(Frame::Alias { input, alias: self.name(&alias.name) })
    }

    /// The input, with `made` in place of the columns that `taken` uses.
    fn in_place_of(&mut self, input: FrameId, taken: &Value, made: Vec<Selected>) -> FrameId {
        let rest = self.script.add(Frame::Drop { input, columns: taken.uses.clone() });
        self.script.select(input, [vec![Selected::Star { frame: Some(rest), alias: None }], made].concat())
    }

    fn table_function(
        &mut self,
        name: &ObjectName,
        arguments: &Vec<FunctionArg>,
        alias: &Option<TableAlias>,
        scope: FrameId,
    ) -> FrameId {
        let parts = self.parts(name);
        let line = self.line_of_name(name);
        let function = self.last_name(name).as_str().to_lowercase();
        if let ("openrowset", [file]) = (&*function, &arguments[..]) {
            let file = self.tokens.with_holes(file.to_string().trim_start_matches('N').trim_matches('\''));
            return self.script.read(self.session.home.location(file), line);
        }
        if parts.len() > 1 && !parts[0].is("sys") {
            let rows = self.script.read(self.session.stored(&parts, Step::Function), line);
            let value = self.value(arguments, Some(scope)).bound_to(scope);
            return self.script.filter(rows, value);
        }
        let mut names: Vec<_> =
            alias.iter().flat_map(|alias| &alias.columns).map(|column| self.name(&column.name)).collect();
        if names.is_empty() {
            let usual: &[&str] = match &*function {
                "string_split" => &["value", "ordinal"],
                "generate_series" => &["value"],
                "explode" | "explode_outer" => &["col"],
                "range" => &["id"],
                _ => return self.script.not_understood(Vec::new(), &function, line),
            };
            names.extend(usual.iter().copied().map(Name::from));
        }
        self.made_from(arguments, names, scope)
    }
}
