//! UPDATE, DELETE and MERGE.

use std::ops::Range;

use sqlparser::ast::{
    Assignment, AssignmentTarget, Delete, Expr, FromTable, Merge, MergeAction, MergeInsertKind, MergeUpdateKind,
    Statement, TableFactor, TableWithJoins, Update, UpdateTableFromKind,
};

use super::Reader;
use crate::analysis::flow::frame::{Frame, FrameId, Name, Selected};
use crate::analysis::flow::script::Mode;
use crate::analysis::template::Template;

/// The table that a statement changes.
struct Changed {
    name: Vec<Template>,
    line: usize,
    /// All that the statement's expressions can name.
    scope: FrameId,
}

impl Reader<'_> {
    pub(super) fn change(&mut self, range: Range<usize>) {
        if self.tokens.statement(range.clone()).and_then(|change| self.changed_by(&change)).is_none() {
            self.change_by_tokens(range);
        }
    }

    /// `None` if it is not understood.
    pub(super) fn changed_by(&mut self, change: &Statement) -> Option<()> {
        match change {
            Statement::Update(update) => self.update(update),
            Statement::Delete(delete) => self.delete(delete),
            Statement::Merge(merge) => self.merge(merge),
            _ => None,
        }
    }

    fn change_by_tokens(&mut self, range: Range<usize>) {
        let tokens = self.tokens;
        let after_top =
            if tokens.is(range.start + 1, "TOP") { tokens.past_parentheses(range.start + 2) } else { range.start + 1 };
        let named_at = tokens.skip(after_top, "PERCENT INTO FROM");
        let frame = self.scan(range.clone());
        let Some((mut name, _)) = tokens.name(named_at) else { return };
        // `UPDATE t SET … FROM orders AS t` writes `orders`.
        for (table, at) in self.tables_in(range.clone()) {
            let alias = tokens.name(at).and_then(|(_, end)| tokens.word(tokens.skip(end, "AS")));
            if name.len() == 1 && alias.is_some_and(|alias| alias.is(name[0].shown())) {
                name = table;
                break;
            }
        }
        let mode = if tokens.is(range.start, "DELETE") { Mode::Rows } else { Mode::ByName };
        self.put(&name, frame, mode, self.line_of(named_at));
    }

    /// The table that is changed is no input for being changed, so it gets no `reads` link.
    fn own_rows(&mut self, target: &TableFactor) -> FrameId {
        let reads_before = self.script.reads.len();
        let frame = self.factor(target, None, None);
        self.script.read_only_to_change(reads_before);
        frame
    }

    /// `target` can be the alias of one of the tables in `from`.
    fn changed(&mut self, target: &TableFactor, from: &[TableWithJoins], condition: Option<&Expr>) -> Option<Changed> {
        let TableFactor::Table { name, alias, .. } = target else { return None };
        let wanted = self.last_name(name);
        let mut all = from
            .iter()
            .flat_map(|table| [&table.relation].into_iter().chain(table.joins.iter().map(|join| &join.relation)));
        let listed = all.find_map(|factor| match factor {
            TableFactor::Table { name: own, alias: Some(alias), .. } if self.name(&alias.name) == wanted => Some(own),
            TableFactor::Table { name: own, .. }
                if alias.is_none() && own.to_string().eq_ignore_ascii_case(&name.to_string()) =>
            {
                Some(own)
            }
            _ => None,
        });
        let mut scope = match (listed, self.tables(from, None)) {
            (Some(_), Some(others)) => others,
            (_, Some(others)) => {
                let own = self.own_rows(target);
                self.script.join(own, others, self.line)
            }
            (_, None) => self.own_rows(target),
        };
        if let Some(condition) = condition {
            let value = self.value(condition, Some(scope));
            scope = self.script.filter(scope, value);
        }
        Some(Changed { name: self.parts(listed.unwrap_or(name)), line: self.line_of_name(name), scope })
    }

    fn assigned(&mut self, assignments: &[Assignment], scope: FrameId) -> FrameId {
        let mut columns = Vec::new();
        for assignment in assignments {
            let value = self.expression(&assignment.value, Some(scope));
            let targets = match &assignment.target {
                AssignmentTarget::ColumnName(only) => std::slice::from_ref(only),
                AssignmentTarget::Tuple(several) => several,
            };
            columns.extend(targets.iter().map(|target| Selected::Column(self.last_name(target), value.clone())));
        }
        columns.retain(|column| !matches!(column, Selected::Column(name, _) if name.as_str().starts_with('@')));
        self.script.select(scope, columns)
    }

    fn update(&mut self, update: &Update) -> Option<()> {
        let from = match &update.from {
            Some(UpdateTableFromKind::AfterSet(from) | UpdateTableFromKind::BeforeSet(from)) => &from[..],
            None if update.table.joins.is_empty() => &[],
            None => std::slice::from_ref(&update.table),
        };
        let changed = self.changed(&update.table.relation, from, update.selection.as_ref())?;
        let frame = self.assigned(&update.assignments, changed.scope);
        self.put(&changed.name, frame, Mode::ByName, changed.line);
        Some(())
    }

    fn delete(&mut self, delete: &Delete) -> Option<()> {
        let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
        let condition = delete.selection.as_ref();
        let changed = match delete.tables.first() {
            Some(name) => {
                let alias = self.last_name(name);
                let mut all = from.iter().flat_map(|table| {
                    [&table.relation].into_iter().chain(table.joins.iter().map(|join| &join.relation))
                });
                let is_meant = |factor: &&TableFactor| {
                    matches!(factor, TableFactor::Table { name, alias: own, .. }
                    if own.as_ref().map_or(self.last_name(name), |own| self.name(&own.name)) == alias)
                };
                let TableFactor::Table { name, .. } = all.find(is_meant)? else { return None };
                let tables = self.tables(from, None)?;
                let value = condition.map(|condition| self.value(condition, Some(tables))).unwrap_or_default();
                Changed { name: self.parts(name), line: self.line, scope: self.script.filter(tables, value) }
            }
            None => self.changed(&from.first()?.relation, delete.using.as_deref().unwrap_or_default(), condition)?,
        };
        self.put(&changed.name, changed.scope, Mode::Rows, changed.line);
        Some(())
    }

    fn merge(&mut self, merge: &Merge) -> Option<()> {
        let TableFactor::Table { name, .. } = &merge.table else { return None };
        let target = self.own_rows(&merge.table);
        let source = self.factor(&merge.source, None, None);
        let mut scope = self.script.join(target, source, self.line);
        for condition in
            [&*merge.on].into_iter().chain(merge.clauses.iter().filter_map(|clause| clause.predicate.as_ref()))
        {
            let value = self.value(condition, Some(scope));
            scope = self.script.filter(scope, value);
        }
        let parts = self.parts(name);
        let line = self.line_of_name(name);
        self.put(&parts, scope, Mode::Rows, line);
        for clause in &merge.clauses {
            let mut mode = Mode::ByName;
            let frame = match &clause.action {
                MergeAction::Update(update) => match &update.kind {
                    MergeUpdateKind::Set(assignments) => self.assigned(assignments, scope),
                    MergeUpdateKind::Wildcard => source,
                },
                MergeAction::Insert(insert) => match &insert.kind {
                    // A row that is not matched has only the source's columns.
                    MergeInsertKind::Values(values) if insert.columns.is_empty() => {
                        mode = Mode::ByPosition;
                        self.values(values, Some(source))
                    }
                    MergeInsertKind::Values(values) => {
                        let input = self.values(values, Some(source));
                        let names: Vec<Name> = insert.columns.iter().map(|column| self.last_name(column)).collect();
                        self.script.add(Frame::Label { input, names, line })
                    }
                    MergeInsertKind::Row | MergeInsertKind::Wildcard => source,
                },
                MergeAction::Delete { .. } | MergeAction::DoNothing { .. } => continue,
            };
            self.put(&parts, frame, mode, line);
        }
        Some(())
    }
}
