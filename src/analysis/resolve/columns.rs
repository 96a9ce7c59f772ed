//! Works out the shape of each frame of a script, from what the catalog knows so far.

use std::rc::Rc;

use super::catalog::{Catalog, Completeness};
use super::lookup::split_path;
use super::shape::{Chance, Column, Doubt, Lineage, Rest, Shape, Source};
use crate::analysis::flow::frame::{ColumnUse, Frame, FrameId, Matching, Name, Selected, Siblings};
use crate::analysis::flow::script::Script;
use crate::analysis::graph::NodeId;

/// Roughly, columns in all the frames of one script. Past them, the rest is not followed.
pub const FUEL: usize = 4_000_000;
const BY_POSITION: &str = "columns go by position, and their order is not known";
pub const TOO_LARGE: &str = "it has too many steps and columns to follow";

pub struct Evaluation<'s> {
    pub shapes: Vec<Rc<Shape<'s>>>,
    pub doubts: Vec<Doubt>,
    /// The stored columns that the code names, each with its read and its line.
    pub uses: Vec<(usize, Name, usize)>,
    /// Those that the catalog did not know.
    pub named: Vec<(usize, Name)>,
    pub fuel: usize,
    /// The latest that was seen, for a frame that has none of its own.
    pub line: usize,
    /// For each frame, the last one that needs it. That one can take its shape, and need not copy it.
    last_uses: Vec<usize>,
    /// What is left in the place of a shape that was taken.
    spent: Rc<Shape<'s>>,
}

fn last_uses(script: &Script) -> Vec<usize> {
    let mut last = vec![0; script.frames.len()];
    for (place, frame) in script.frames.iter().enumerate() {
        frame.for_each_input(|input| last[input.0] = place);
    }
    let written = script.writes.iter().map(|write| write.frame);
    for kept in written
        .chain(script.results.iter().map(|(frame, _)| *frame))
        .chain(script.loads.iter().map(|(frame, _)| *frame))
    {
        last[kept.0] = usize::MAX;
    }
    last
}

fn unknown_rest<'s>(doubt: usize) -> Rest<'s> {
    Rest {
        alias: None,
        chance: Chance::Open,
        reads: Vec::new(),
        doubts: vec![doubt],
        hidden: Vec::new(),
        respellings: Vec::new(),
    }
}

impl<'s> Evaluation<'s> {
    /// `tables` has what each read is of, or `None` where that is known only at run time.
    pub fn of(script: &'s Script, tables: &[Option<NodeId>], catalog: &Catalog, fuel: usize) -> Self {
        let mut evaluation = Self {
            shapes: Vec::new(),
            doubts: Vec::new(),
            uses: Vec::new(),
            named: Vec::new(),
            fuel,
            line: 1,
            last_uses: last_uses(script),
            spent: Rc::default(),
        };
        let mut given_up = None;
        for frame in &script.frames {
            let shape = match frame {
                _ if evaluation.fuel == 0 => given_up.get_or_insert_with(|| evaluation.give_up(tables.len())).clone(),
                Frame::Read(read) => {
                    Rc::new(evaluation.stored(*read, tables[*read], catalog, script.reads[*read].line))
                }
                other => evaluation.shape(other),
            };
            evaluation.spend(1 + shape.weight() / 16);
            // So that a later frame finds its input unshared.
            frame.for_each_input(|input| {
                if evaluation.last_uses[input.0] == evaluation.shapes.len() {
                    evaluation.shapes[input.0] = evaluation.spent.clone();
                }
            });
            evaluation.shapes.push(shape);
        }
        evaluation
    }

    pub(super) fn spend(&mut self, steps: usize) {
        self.fuel = self.fuel.saturating_sub(steps);
    }

    pub(super) fn give_up(&mut self, reads: usize) -> Rc<Shape<'s>> {
        let inputs: Vec<_> = (0..reads).collect();
        let open = inputs.iter().map(|read| (*read, Vec::new())).collect();
        self.doubts.push(Doubt {
            why: TOO_LARGE.into(),
            line: self.line,
            open,
            columns: Vec::new(),
            inputs: inputs.clone(),
            is_missing_column: false,
        });
        Rc::new(Shape { rests: vec![unknown_rest(self.doubts.len() - 1)], inputs, ..Shape::default() })
    }

    fn get(&self, frame: &FrameId) -> Rc<Shape<'s>> {
        self.shapes[frame.0].clone()
    }

    /// For the frame at hand to change. It must be the last thing that it does with `frame`.
    fn copy(&mut self, frame: &FrameId) -> Shape<'s> {
        let mut shape = self.get(frame);
        if self.last_uses[frame.0] == self.shapes.len() {
            self.shapes[frame.0] = self.spent.clone();
        }
        if Rc::strong_count(&shape) > 1 {
            self.spend(shape.weight());
        }
        std::mem::take(Rc::make_mut(&mut shape))
    }

    fn stored(&mut self, read: usize, table: Option<NodeId>, catalog: &Catalog, line: usize) -> Shape<'s> {
        self.line = line;
        let mut shape = Shape { inputs: vec![read], ..Shape::default() };
        let Some(listing) = table.map(|table| catalog.listing(table)) else {
            let doubt = self.doubt_of_all(&[&shape], "what it reads is known only at run time", line);
            shape.rests.push(unknown_rest(doubt));
            return shape;
        };
        for name in &listing.columns {
            let sources = vec![Source { read, column: name.clone(), via: None }];
            shape.columns.push(Column::new(name.clone(), Lineage { sources, doubts: Vec::new() }));
        }
        let chance = match listing.completeness {
            Completeness::Open => Chance::Open,
            Completeness::Written => Chance::Unlikely,
            Completeness::Declared => Chance::None,
        };
        shape.rests.push(Rest { chance, reads: vec![read], doubts: Vec::new(), ..unknown_rest(0) });
        shape
    }

    fn shape(&mut self, frame: &'s Frame) -> Rc<Shape<'s>> {
        Rc::new(match frame {
            Frame::Read(_) => Shape::default(),
            Frame::Literal(names) => Shape {
                columns: names.iter().map(|name| Column::new(name.clone(), Lineage::default())).collect(),
                ..Shape::default()
            },
            Frame::Select { input, columns, siblings } => self.select(&self.get(input), columns, *siblings),
            Frame::Set { input, name, value } => {
                let mut inputs = Vec::new();
                let column = Column::new(name.clone(), self.lineage(value, &self.get(input), &[], &mut inputs));
                let mut shape = self.copy(input);
                shape.add_inputs(&inputs);
                match shape.columns.iter().position(|own| own.name == *name) {
                    Some(place) => {
                        shape.columns.retain(|own| own.name != *name);
                        shape.columns.insert(place, column);
                    }
                    None => shape.columns.push(column),
                }
                shape
            }
            Frame::Filter { input, value } => {
                let mut inputs = Vec::new();
                let before = self.get(input);
                self.lineage(value, &before, &[], &mut inputs);
                if inputs.iter().all(|read| before.inputs.binary_search(read).is_ok()) {
                    return before;
                }
                let mut shape = self.copy(input);
                shape.add_inputs(&inputs);
                shape
            }
            Frame::Rename { input, pairs, line } => self.rename(&self.get(input), pairs, *line),
            Frame::Label { input, names, line } => self.label(&self.get(input), names, *line),
            Frame::Respell { input, respellings, .. } => {
                let respelt = |name: &Name| {
                    respellings.iter().fold(name.as_str().to_owned(), |name, it| it.apply(&name)).as_str().into()
                };
                let mut shape = self.copy(input);
                for column in &mut shape.columns {
                    column.name = respelt(&column.name);
                }
                for rest in &mut shape.rests {
                    rest.hidden = rest.hidden.iter().map(respelt).collect();
                    rest.respellings.extend(respellings);
                }
                shape
            }
            Frame::Drop { input, columns } => self.drop((*self.get(input)).clone(), columns),
            Frame::Emptied(input) => {
                let names = self.shapes[input.0]
                    .columns
                    .iter()
                    .map(|column| Column::new(column.name.clone(), Lineage::default()));
                Shape { columns: names.collect(), ..Shape::default() }
            }
            Frame::SomeOf { input, .. } => {
                let mut shape = self.copy(input);
                for column in &mut shape.columns {
                    column.may_be_gone = true;
                }
                shape
            }
            Frame::Alias { input, alias } => {
                let mut shape = self.copy(input);
                for own in shape
                    .columns
                    .iter_mut()
                    .map(|it| &mut it.alias)
                    .chain(shape.rests.iter_mut().map(|it| &mut it.alias))
                {
                    *own = Some(alias.clone());
                }
                shape
            }
            Frame::Join { left, right, keys, line } => self.join(&self.get(left), &self.get(right), keys, *line),
            Frame::Union { inputs, matching } => {
                self.union(&inputs.iter().map(|input| self.get(input)).collect::<Vec<_>>(), *matching)
            }
            Frame::Within { inner, outer } => {
                let outer = Some(self.get(outer));
                Shape { outer, ..self.copy(inner) }
            }
            Frame::Nest { input, name, nested } => {
                let nested = self.get(nested);
                let mut shape = self.copy(input);
                shape.add_inputs(&nested.inputs);
                shape.columns.push(Column { nested: Some(nested), ..Column::new(name.clone(), Lineage::default()) });
                shape
            }
            Frame::Expand { input, column, fields, line } => {
                let shape = self.copy(input);
                self.expand(shape, column, fields, *line)
            }
            Frame::Opaque { inputs, why, line } => {
                let shapes: Vec<_> = inputs.iter().map(|input| self.get(input)).collect();
                let doubt = self.doubt_of_all(&shapes.iter().map(|shape| &**shape).collect::<Vec<_>>(), why, *line);
                Shape {
                    rests: vec![unknown_rest(doubt)],
                    inputs: self.doubts[doubt].inputs.clone(),
                    ..Shape::default()
                }
            }
        })
    }

    fn select(&mut self, input: &Rc<Shape<'s>>, selected: &'s [Selected], siblings: Siblings) -> Shape<'s> {
        let mut shape = Shape::default();
        let mut inputs = input.inputs.clone();
        let mut computed = Vec::new();
        for item in selected {
            match item {
                Selected::Star { frame, alias } => {
                    let from = frame.as_ref().map_or(input.clone(), |frame| self.get(frame));
                    if let Some(name) = alias.as_ref().filter(|alias| !from.has_alias(alias)) {
                        // The fields of a struct.
                        let parent = self.name(&from, std::slice::from_ref(name), self.line);
                        let fields = Shape { columns: vec![parent], inputs: from.inputs.clone(), ..Shape::default() };
                        shape.rests.push(unknown_rest(self.doubt_of_all(
                            &[&fields],
                            "the fields of a struct are not known",
                            self.line,
                        )));
                        continue;
                    }
                    shape
                        .columns
                        .extend(from.columns.iter().filter(|it| alias.is_none() || it.alias == *alias).cloned());
                    shape.rests.extend(from.rests.iter().filter(|it| alias.is_none() || it.alias == *alias).cloned());
                }
                Selected::Column(name, value) => {
                    let visible = if siblings == Siblings::Visible { &computed[..] } else { &[] };
                    let mut column = Column::new(name.clone(), self.lineage(value, input, visible, &mut inputs));
                    // A column that is only named keeps its alias, as it does in Spark.
                    if let ([only], None) = (&value.uses[..], &value.code)
                        && only.path.last() == Some(name)
                    {
                        let (alias, _) = split_path(input, &only.path);
                        let before = input.known(alias, name);
                        column.alias = alias
                            .or(before.and_then(|it| it.alias.as_ref()))
                            .or(input.rests.first().and_then(|it| it.alias.as_ref()))
                            .cloned();
                        if let Some(before) = before.filter(|it| it.nested.is_some()) {
                            column = before.clone();
                        }
                    } else if siblings == Siblings::Visible {
                        computed.push(column.clone());
                    }
                    shape.columns.push(column);
                }
                Selected::Unknown { line } => {
                    shape.rests.push(unknown_rest(self.doubt_of_all(
                        &[input],
                        "its columns are chosen at run time",
                        *line,
                    )));
                }
            }
        }
        shape.add_inputs(&inputs);
        shape
    }

    fn rename(&mut self, input: &Shape<'s>, pairs: &[(Name, Name)], line: usize) -> Shape<'s> {
        let mut shape = input.clone();
        let mut renamed = Vec::new();
        for (old, new) in pairs {
            // Spark does nothing where the column is not there.
            if input.known(None, old).is_some() || input.open_rests().any(|rest| !rest.hidden.contains(old)) {
                let place = input.columns.iter().position(|column| column.name == *old);
                renamed
                    .push((place, Column { name: new.clone(), ..self.name(input, std::slice::from_ref(old), line) }));
            }
        }
        for rest in &mut shape.rests {
            rest.hidden.extend(pairs.iter().map(|(old, _)| old.clone()));
        }
        for (place, column) in renamed {
            match place {
                Some(place) => shape.columns[place] = column,
                None => shape.columns.push(column),
            }
        }
        shape
    }

    pub(super) fn label(&mut self, input: &Shape<'s>, names: &[Name], line: usize) -> Shape<'s> {
        let mut shape = Shape { inputs: input.inputs.clone(), ..Shape::default() };
        let is_closed = input.is_closed();
        let mut unplaced = None;
        for (position, name) in names.iter().enumerate() {
            // Where the order is not known, a column of the same name is the one.
            let lineage = match if is_closed { input.columns.get(position) } else { input.known(None, name) } {
                Some(column) => column.lineage.clone(),
                None if is_closed => Rc::default(),
                None => unplaced.get_or_insert_with(|| Rc::new(self.doubtful(input, BY_POSITION, line))).clone(),
            };
            shape.columns.push(Column { lineage, ..Column::new(name.clone(), Lineage::default()) });
        }
        shape
    }

    fn drop(&mut self, mut shape: Shape<'s>, dropped: &[ColumnUse]) -> Shape<'s> {
        for used in dropped.iter().filter(|used| !used.path.is_empty()) {
            let (alias, name) = split_path(&shape, &used.path);
            let Some(owner) = used.frame.map(|frame| self.get(&frame)) else {
                shape.remove(alias, name);
                continue;
            };
            // `drop(right.id)` leaves the other side's.
            if let Some(theirs) = owner.known(None, name) {
                shape.columns.retain(|own| own.name != *name || !own.lineage.is_from_the_same(&theirs.lineage));
            }
            for rest in
                shape.rests.iter_mut().filter(|rest| owner.rests.iter().any(|theirs| theirs.reads == rest.reads))
            {
                rest.hidden.push(name.clone());
            }
        }
        shape
    }

    fn join(&mut self, left: &Shape<'s>, right: &Shape<'s>, keys: &[Name], line: usize) -> Shape<'s> {
        let mut shape = Shape::default();
        for key in keys {
            shape.columns.push(self.name(left, std::slice::from_ref(key), line));
            self.name(right, std::slice::from_ref(key), line);
        }
        for side in [left, right] {
            shape.columns.extend(side.columns.iter().filter(|column| !keys.contains(&column.name)).cloned());
            shape.rests.extend_from_slice(&side.rests);
            shape.add_inputs(&side.inputs);
        }
        shape
    }

    fn union(&mut self, arms: &[Rc<Shape<'s>>], matching: Matching) -> Shape<'s> {
        let mut shape = Shape::default();
        let Some(first) = arms.first() else { return shape };
        let names: Vec<Name> = first.columns.iter().map(|column| column.name.clone()).collect();
        let is_by_position = matching == Matching::ByPosition && first.is_closed();
        let aligned: Vec<_>;
        let mut arms = arms;
        if matching == Matching::ByPosition && !is_by_position {
            aligned = arms.iter().map(|arm| Rc::new(self.aligned(arm, first))).collect();
            arms = &aligned;
        }
        let mut lineages: Vec<Lineage> = Vec::new();
        for arm in arms {
            let labelled;
            let columns = if is_by_position {
                labelled = self.label(arm, &names, self.line);
                &labelled.columns
            } else {
                &arm.columns
            };
            for (position, column) in columns.iter().enumerate() {
                let is_in_step =
                    shape.columns.get(position).is_some_and(|own| is_by_position || own.name == column.name);
                let place = if is_in_step {
                    Some(position)
                } else {
                    shape.columns.iter().position(|own| !is_by_position && own.name == column.name)
                };
                match place {
                    // After a join, a name can stand twice in one arm. The first is the one that is meant.
                    Some(place)
                        if !is_in_step && columns[..position].iter().any(|it| it.name == shape.columns[place].name) => {
                    }
                    Some(place) => lineages[place].include(&column.lineage),
                    None => {
                        shape.columns.push(column.clone());
                        lineages.push((*column.lineage).clone());
                    }
                }
            }
            self.spend(arm.weight());
            shape.inputs.extend(&arm.inputs);
        }
        shape.add_inputs(&[]);
        for arm in arms.iter().filter(|arm| !is_by_position && !arm.is_closed()) {
            for (column, lineage) in shape.columns.iter().zip(&mut lineages) {
                // What another arm's table has, this one's has too, unless the arms may differ.
                let is_stored = !lineage.sources.is_empty()
                    && lineage.sources.iter().all(|it| it.via.is_none() && it.column == column.name);
                if (matching != Matching::ByNameIfThere || is_stored && arm.rests.iter().all(|it| it.reads.is_empty()))
                    && arm.known(None, &column.name).is_none()
                    && let Some(found) = self.find(arm, None, &column.name, self.line)
                {
                    lineage.include(&found.lineage);
                }
            }
        }
        for (column, lineage) in shape.columns.iter_mut().zip(lineages) {
            column.lineage = Rc::new(lineage.tidy());
        }
        if !is_by_position {
            shape.rests = merged_rests(arms);
        }
        shape
    }

    /// An arm whose columns go by position, where the first arm's order is not known. Only a name that both have is matched.
    fn aligned(&mut self, arm: &Shape<'s>, first: &Shape<'s>) -> Shape<'s> {
        let is_the_firsts =
            |rest: &Rest| first.rests.iter().any(|own| own.reads == rest.reads && own.doubts == rest.doubts);
        let mut matched = arm.clone();
        matched.columns.retain(|column| first.known(None, &column.name).is_some());
        if matched.columns.len() < arm.columns.len() || !arm.open_rests().all(is_the_firsts) {
            matched.rests = vec![unknown_rest(self.doubt_of_all(&[arm], BY_POSITION, self.line))];
        }
        matched
    }

    fn expand(&mut self, mut shape: Shape<'s>, column: &Name, fields: &[(Name, Name)], line: usize) -> Shape<'s> {
        let parent = shape.known(None, column).cloned();
        let mut made = Vec::new();
        for (field, name) in fields {
            let lineage = match &parent {
                Some(Column { nested: Some(nested), .. }) => {
                    self.name(nested, std::slice::from_ref(field), line).lineage
                }
                Some(record) => record.lineage.clone(),
                // It may be a relationship that the connector offers, and no column at all.
                None => Rc::new(self.doubtful(&shape, &format!("what `{}` holds is not known", column.as_str()), line)),
            };
            made.push(Column { lineage, ..Column::new(name.clone(), Lineage::default()) });
        }
        let place = shape.columns.iter().position(|own| own.name == *column).unwrap_or(shape.columns.len());
        shape.remove(None, column);
        shape.columns.splice(place..place, made);
        shape
    }
}

/// Arms with one table each share a rest, since a column of one is a column of all. Any others stay apart.
fn merged_rests<'s>(arms: &[Rc<Shape<'s>>]) -> Vec<Rest<'s>> {
    let mut shared: Option<Rest> = None;
    let mut apart: Vec<Rest> = Vec::new();
    for arm in arms {
        match (&arm.open_rests().collect::<Vec<_>>()[..], &mut shared) {
            ([only], None) => shared = Some((*only).clone()),
            ([only], Some(shared)) if only.respellings == shared.respellings => {
                shared.reads.extend(&only.reads);
                shared.doubts.extend(&only.doubts);
                let newly_hidden: Vec<_> =
                    only.hidden.iter().filter(|name| !shared.hidden.contains(name)).cloned().collect();
                shared.hidden.extend(newly_hidden);
            }
            _ => apart.extend_from_slice(&arm.rests),
        }
    }
    if let Some(shared) = &mut shared {
        for list in [&mut shared.reads, &mut shared.doubts] {
            list.sort_unstable();
            list.dedup();
        }
    }
    let mut rests = Vec::from_iter(shared);
    for rest in apart {
        if !rests.iter().any(|own| own.reads == rest.reads && own.doubts == rest.doubts) {
            rests.push(rest);
        }
    }
    rests
}
