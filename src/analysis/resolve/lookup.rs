//! Finds the column that a name means in a frame. Where that cannot be told, it gives a doubt and never a guess.

use std::rc::Rc;

use super::columns::Evaluation;
use super::shape::{Chance, Column, Doubt, Lineage, Rest, Shape, Source};
use crate::analysis::flow::frame::{ColumnUse, Name, Value};

/// The alias and the column in `[database.schema.][alias.]column[.field]`.
pub fn split_path<'p>(shape: &Shape, path: &'p [Name]) -> (Option<&'p Name>, &'p Name) {
    let is_an_alias =
        |name: &Name| std::iter::successors(Some(shape), |it| it.outer.as_deref()).any(|it| it.has_alias(name));
    match (1..path.len()).rev().find(|&at| is_an_alias(&path[at - 1])) {
        Some(at) => (Some(&path[at - 1]), &path[at]),
        None => (None, &path[0]),
    }
}

impl<'s> Evaluation<'s> {
    /// All that is in `shapes` may flow through it.
    pub(super) fn doubt_of_all(&mut self, shapes: &[&Shape], why: &str, line: usize) -> usize {
        let line = if line == 0 { self.line } else { line };
        let mut doubt = Doubt {
            why: why.into(),
            line,
            open: Vec::new(),
            columns: Vec::new(),
            inputs: Vec::new(),
            is_missing_column: false,
        };
        let mut earlier = Vec::new();
        let mut waiting = shapes.to_vec();
        while let Some(shape) = waiting.pop() {
            doubt.inputs.extend(&shape.inputs);
            for column in &shape.columns {
                doubt.columns.extend(column.lineage.sources.iter().map(|source| (source.read, source.column.clone())));
                earlier.extend(&column.lineage.doubts);
                if self.fuel > 0 {
                    waiting.extend(column.nested.as_deref());
                }
            }
            for rest in shape.open_rests() {
                doubt.open.extend(rest.reads.iter().map(|read| (*read, rest.hidden.clone())));
                earlier.extend(&rest.doubts);
            }
            self.spend(shape.weight());
        }
        earlier.sort_unstable();
        earlier.dedup();
        for earlier in earlier.into_iter().map(|at: usize| &self.doubts[at]) {
            doubt.open.extend_from_slice(&earlier.open);
            doubt.columns.extend_from_slice(&earlier.columns);
        }
        doubt.open.sort_by_key(|(read, hidden)| (*read, hidden.len()));
        doubt.open.dedup_by_key(|(read, _)| *read);
        doubt.columns.sort_by(|one, other| (one.0, one.1.as_str()).cmp(&(other.0, other.1.as_str())));
        doubt.columns.dedup();
        doubt.inputs.sort_unstable();
        doubt.inputs.dedup();
        self.spend(doubt.open.len() + doubt.columns.len());
        self.doubts.push(doubt);
        self.doubts.len() - 1
    }

    pub(super) fn doubtful(&mut self, shape: &Shape, why: &str, line: usize) -> Lineage<'s> {
        Lineage { sources: Vec::new(), doubts: vec![self.doubt_of_all(&[shape], why, line)] }
    }

    /// It is one of these tables' columns, and nothing says whose.
    pub(super) fn ambiguous(&mut self, rests: &[&Rest], name: &Name, why: String, line: usize) -> Lineage<'s> {
        let inputs: Vec<_> = rests.iter().flat_map(|rest| rest.reads.iter().copied()).collect();
        let mut doubts: Vec<_> = rests.iter().flat_map(|rest| rest.doubts.iter().copied()).collect();
        if !inputs.is_empty() {
            let columns = inputs.iter().map(|read| (*read, name.clone())).collect();
            let is_missing_column = rests.iter().all(|rest| rest.chance == Chance::None);
            self.doubts.push(Doubt { why: why.into(), line, open: Vec::new(), columns, inputs, is_missing_column });
            doubts.push(self.doubts.len() - 1);
        }
        Lineage { sources: Vec::new(), doubts }
    }

    /// A column that is taken to be in `rest`, because it can be nowhere else.
    fn assume(&mut self, rest: &Rest, name: &Name, line: usize) -> Lineage<'s> {
        let mut stored = Some(name.as_str());
        for respelling in rest.respellings.iter().rev() {
            stored = stored.and_then(|name| respelling.undo(name));
        }
        let Some(stored) = stored else {
            let shape = Shape { rests: vec![rest.clone()], inputs: rest.reads.clone(), ..Shape::default() };
            return self.doubtful(&shape, &format!("the name that `{}` had before is not known", name.as_str()), line);
        };
        let column = if rest.respellings.is_empty() { name.clone() } else { stored.into() };
        let sources: Vec<_> =
            rest.reads.iter().map(|&read| Source { read, column: column.clone(), via: None }).collect();
        self.named.extend(sources.iter().map(|source| (source.read, source.column.clone())));
        Lineage { sources, doubts: rest.doubts.clone() }
    }

    /// `None` if the shape cannot have it.
    pub(super) fn find(
        &mut self,
        shape: &Shape<'s>,
        alias: Option<&Name>,
        name: &Name,
        line: usize,
    ) -> Option<Column<'s>> {
        self.spend(1 + shape.columns.len() / 16 + shape.rests.len());
        if let Some(column) = shape.known(alias, name) {
            return Some(column.clone());
        }
        let may_have = |rest: &&Rest| (alias.is_none() || rest.alias.as_ref() == alias) && !rest.hidden.contains(name);
        let mut candidates: Vec<_> = shape.rests.iter().filter(may_have).collect();
        let best = candidates.iter().map(|rest| rest.chance).min();
        if best != Some(Chance::Open)
            && let Some(found) = shape.outer.as_ref().and_then(|outer| self.find(outer, alias, name, line))
        {
            return Some(found);
        }
        candidates.retain(|rest| Some(rest.chance) == best);
        // A subquery's own table comes first, if it has the column. Here only the outer one is known to.
        if let Some(outer) = shape.outer.as_ref().and_then(|outer| outer.known(alias, name)) {
            let both = Shape { columns: vec![outer.clone()], inputs: shape.inputs.clone(), ..Shape::default() };
            let why = format!("`{}` could be a column of several tables", name.as_str());
            let mut lineage = self.doubtful(&both, &why, line);
            lineage.include(&self.ambiguous(&candidates, name, why, line));
            return Some(Column::new(name.clone(), lineage));
        }
        let lineage = match (best?, &candidates[..]) {
            (Chance::None, _) => {
                self.ambiguous(&candidates, name, format!("`{}` is not a column of its table", name.as_str()), line)
            }
            (_, [only]) => self.assume(only, name, line),
            _ => self.ambiguous(
                &candidates,
                name,
                format!("`{}` could be a column of several tables", name.as_str()),
                line,
            ),
        };
        Some(Column { alias: candidates[0].alias.clone(), ..Column::new(name.clone(), lineage) })
    }

    /// As `find`, for a name that the code itself gives.
    pub(super) fn name(&mut self, shape: &Shape<'s>, path: &[Name], line: usize) -> Column<'s> {
        let (alias, name) = split_path(shape, path);
        let column = self.find(shape, alias, name, line).unwrap_or_else(|| {
            let no_columns = Shape { inputs: shape.inputs.clone(), ..Shape::default() };
            Column::new(
                name.clone(),
                self.doubtful(&no_columns, &format!("nothing before it makes `{}`", name.as_str()), line),
            )
        });
        self.spend(column.lineage.sources.len());
        // A source with an expression was named by that.
        for source in column.lineage.sources.iter().filter(|source| source.via.is_none()) {
            self.uses.push((source.read, source.column.clone(), line));
        }
        column
    }

    pub(super) fn shape_of(&self, used: &ColumnUse, input: &Rc<Shape<'s>>) -> Rc<Shape<'s>> {
        used.frame.map_or(input, |frame| &self.shapes[frame.0]).clone()
    }

    /// `siblings` were selected before it. The frames that it looks into become inputs of `result`.
    pub(super) fn lineage(
        &mut self,
        value: &'s Value,
        input: &Rc<Shape<'s>>,
        siblings: &[Column<'s>],
        inputs: &mut Vec<usize>,
    ) -> Lineage<'s> {
        self.line = value.line.max(1);
        let mut lineage = Lineage::default();
        for used in &value.uses {
            let shape = self.shape_of(used, input);
            if used.frame.is_some() {
                inputs.extend(&shape.inputs);
            }
            let sibling = match &used.path[..] {
                [name] if used.frame.is_none() && shape.known(None, name).is_none() => {
                    siblings.iter().find(|it| it.name == *name)
                }
                _ => None,
            };
            if let Some(sibling) = sibling {
                lineage.include(&sibling.lineage);
            } else if !used.path.is_empty() {
                let column = self.name(&shape, &used.path, value.line);
                lineage.include(&column.lineage);
                if let Some(nested) = &column.nested {
                    lineage.include(&self.doubtful(nested, "a nested table is used as a whole", value.line));
                }
            } else if shape.is_closed() {
                for column in &shape.columns {
                    lineage.include(&column.lineage);
                }
            } else {
                lineage.include(&self.doubtful(&shape, "it takes all the columns of a table", value.line));
            }
        }
        if value.has_unknown {
            lineage.include(&self.doubtful(input, "its columns are chosen at run time", value.line));
        }
        self.spend(lineage.sources.len());
        for source in lineage.sources.iter_mut().filter(|source| source.via.is_none_or(|via| via.code.is_none())) {
            source.via = Some(value);
        }
        lineage.tidy()
    }
}
