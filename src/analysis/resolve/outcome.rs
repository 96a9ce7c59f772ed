//! What a script's frames come to: the sources of each column that it stores, and what it shows of the tables.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::catalog::{Catalog, Completeness, Listing, Written};
use super::columns::{Evaluation, FUEL, TOO_LARGE};
use super::shape::{Chance, Column, Doubt, Lineage, Shape};
use crate::analysis::flow::frame::{Frame, Name};
use crate::analysis::flow::script::{Mode, Script, Write};
use crate::analysis::graph::NodeId;
use crate::analysis::isolated;
use crate::sync::in_parallel;

/// A script learns from its neighbours this many times in each phase.
const MOST_EVALUATIONS: usize = 20;
/// More than any engine lets a table have. Code that adds columns to those before can reach it only in a long chain.
const WIDEST_TABLE: usize = 4096;
/// In all the writes of one graph. Past them, scripts are followed only by their tables.
const MOST_COLUMNS: usize = 1_000_000;

/// A script, with the table that each of its reads and writes is of. `None` where that is known only at run time.
pub struct Placed<'s> {
    pub script: &'s Script,
    pub reads: Vec<Option<NodeId>>,
    pub writes: Vec<Option<NodeId>>,
}

#[derive(Default)]
pub struct Stored<'s> {
    pub columns: Vec<(Name, Lineage<'s>)>,
    /// They were matched by name, where the code goes by position.
    pub is_inferred: bool,
    pub inputs: Vec<usize>,
    /// What may flow into columns that are not known by name.
    pub doubts: Vec<usize>,
    written: Option<Written>,
}

#[derive(Default)]
pub struct Outcome<'s> {
    /// One for each write.
    pub writes: Vec<Stored<'s>>,
    /// A model's columns, in the order of the script's loads.
    pub loaded: Stored<'s>,
    pub uses: Vec<(usize, Name, usize)>,
    pub doubts: Vec<Doubt>,
    /// Why some or all of it was not followed.
    pub gap: Option<&'static str>,
    named: Vec<(usize, Name)>,
}

/// What is known of a table spreads first to its readers. Only then is a column that no write names taken to come
/// through a star, and so from the table before.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Downstream,
    BothWays,
}

/// For each script, how many others come before it on the longest way from a source. In a circle, one goes first.
fn stages(scripts: &[Placed], readers: &HashMap<NodeId, Vec<usize>>) -> Vec<usize> {
    let mut writers = HashMap::<NodeId, Vec<usize>>::new();
    for (index, placed) in scripts.iter().enumerate() {
        for table in placed.writes.iter().flatten().filter(|table| readers.contains_key(table)) {
            writers.entry(*table).or_default().push(index);
        }
    }
    let mut stages: Vec<Option<usize>> = vec![None; scripts.len()];
    let mut tables_seen = HashSet::new();
    // Each is taken up twice: once to put its writers before it, and once they are done.
    let mut waiting: Vec<_> = (0..scripts.len()).rev().collect();
    let mut begun = vec![false; scripts.len()];
    while let Some(index) = waiting.pop() {
        let tables = scripts[index].reads.iter().flatten();
        if !std::mem::replace(&mut begun[index], true) {
            waiting.push(index);
            for table in tables.filter(|table| tables_seen.insert(**table)) {
                waiting.extend(writers.get(table).into_iter().flatten().filter(|&&writer| !begun[writer]));
            }
        } else if stages[index].is_none() {
            let before = tables
                .filter_map(|table| writers.get(table)?.iter().take(100).filter_map(|&writer| stages[writer]).max());
            stages[index] = Some(before.max().map_or(0, |stage| stage + 1));
        }
    }
    stages.into_iter().flatten().collect()
}

/// Evaluates the scripts until none learns more from the others. The earliest stage that is due goes first, so that a
/// script is seldom evaluated before what it reads.
pub fn settle<'s>(scripts: &[Placed<'s>], catalog: &mut Catalog) -> Vec<Outcome<'s>> {
    let mut concerned = HashMap::<NodeId, Vec<usize>>::new();
    for (index, placed) in scripts.iter().enumerate() {
        for table in placed.reads.iter().flatten() {
            concerned.entry(*table).or_default().push(index);
        }
    }
    let stages = stages(scripts, &concerned);
    let mut outcomes: Vec<Outcome> = scripts.iter().map(|_| Outcome::default()).collect();
    let mut columns = 0;
    catalog.settle();
    for phase in [Phase::Downstream, Phase::BothWays] {
        let mut due = BTreeSet::new();
        for (index, placed) in scripts.iter().enumerate() {
            if phase == Phase::BothWays {
                if !depends_on_its_targets(placed, &outcomes[index]) {
                    continue;
                }
                for table in placed.writes.iter().flatten() {
                    concerned.entry(*table).or_default().push(index);
                }
            }
            due.insert((stages[index], index));
        }
        let mut evaluations = vec![0; scripts.len()];
        while let Some(&(stage, _)) = due.first() {
            let later = due.split_off(&(stage + 1, 0));
            let now: Vec<_> = std::mem::replace(&mut due, later).into_iter().map(|(_, index)| index).collect();
            let fuel = if columns > MOST_COLUMNS { 0 } else { FUEL };
            let fresh = in_parallel(&now, |&index| {
                isolated(|| outcome(&scripts[index], catalog, phase, fuel))
                    .unwrap_or_else(|why| Outcome { gap: Some(why), ..Outcome::default() })
            });
            for (&index, outcome) in now.iter().zip(fresh) {
                learn(catalog, index, &scripts[index], &outcome);
                columns = columns + outcome.columns() - outcomes[index].columns();
                evaluations[index] += 1;
                outcomes[index] = outcome;
            }
            for &index in catalog.settle().iter().filter_map(|table| concerned.get(table)).flatten() {
                if evaluations[index] < MOST_EVALUATIONS {
                    due.insert((stages[index], index));
                } else {
                    outcomes[index].gap = Some("its columns go round in a circle, and some were not followed");
                }
            }
        }
    }
    outcomes
}

impl Outcome<'_> {
    fn columns(&self) -> usize {
        self.writes.iter().map(|stored| stored.columns.len()).sum()
    }
}

fn depends_on_its_targets(placed: &Placed, outcome: &Outcome) -> bool {
    placed.script.writes.iter().any(|write| write.mode == Mode::ByPosition)
        || outcome.writes.iter().any(|stored| stored.written.as_ref().is_some_and(|written| !written.is_closed))
}

fn learn(catalog: &mut Catalog, index: usize, placed: &Placed, outcome: &Outcome) {
    for (read, column) in &outcome.named {
        if let Some(table) = placed.reads[*read] {
            catalog.note_named(table, column);
        }
    }
    for (place, (table, stored)) in placed.writes.iter().zip(&outcome.writes).enumerate() {
        if let (Some(table), Some(written)) = (table, &stored.written) {
            catalog.note_written(*table, (index, place), written);
        }
    }
}

fn outcome<'s>(placed: &Placed<'s>, catalog: &Catalog, phase: Phase, fuel: usize) -> Outcome<'s> {
    let script = placed.script;
    let mut evaluation = Evaluation::of(script, &placed.reads, catalog, fuel);
    let mut outcome = Outcome::default();
    for (write, target) in script.writes.iter().zip(&placed.writes) {
        let mut shape = evaluation.shapes[write.frame.0].clone();
        if shape.columns.len() > WIDEST_TABLE {
            evaluation.fuel = 0;
            shape = evaluation.give_up(placed.reads.len());
        }
        let mut stored = Stored { inputs: shape.inputs.clone(), ..Stored::default() };
        match target {
            _ if write.mode == Mode::Rows => {}
            Some(target) => {
                evaluation.store(write, &shape, catalog.listing(*target), phase, &mut stored);
                let is_its_own_source = |read: &usize| placed.reads[*read] == Some(*target);
                let is_closed =
                    shape.open_rests().all(|rest| !rest.reads.is_empty() && rest.reads.iter().all(is_its_own_source))
                        && !shape.columns.iter().any(|column| column.may_be_gone);
                let made = stored.columns.iter().filter(|(name, _)| {
                    write.mode == Mode::ByPosition || shape.known(None, name).is_some_and(|it| !it.may_be_gone)
                });
                stored.written = Some(Written {
                    // A guess at a name is no knowledge of the table.
                    columns: if stored.is_inferred { Vec::new() } else { made.map(|(name, _)| name.clone()).collect() },
                    is_closed,
                    open_sources: shape
                        .open_rests()
                        .flat_map(|rest| &rest.reads)
                        .filter_map(|&read| placed.reads[read])
                        .collect(),
                    creates: matches!(write.mode, Mode::Replace | Mode::Define | Mode::Offer)
                        && (shape.is_closed() || !is_closed),
                    is_final: write.mode == Mode::Define && shape.rests.iter().all(|rest| rest.chance == Chance::None),
                    only_declares: matches!(script.frames[write.frame.0], Frame::Literal(_)),
                });
            }
            None => stored.doubts.push(evaluation.doubt_of_all(
                &[&shape],
                "what it writes is known only at run time",
                write.access.line,
            )),
        }
        outcome.writes.push(stored);
    }
    for (frame, line) in &script.results {
        let shape = evaluation.shapes[frame.0].clone();
        evaluation.doubt_of_all(&[&shape], "it returns every column", *line);
    }
    let uses = std::mem::take(&mut evaluation.uses);
    if let Some((frame, loads)) = &script.loads {
        let shape = evaluation.shapes[frame.0].clone();
        outcome.loaded.inputs.clone_from(&shape.inputs);
        for load in loads {
            let column = evaluation.name(&shape, std::slice::from_ref(&load.source), load.line);
            outcome.loaded.columns.push((column.name, (*column.lineage).clone()));
        }
    }
    let gap = if evaluation.fuel == 0 { Some(TOO_LARGE) } else { None };
    Outcome { uses, doubts: evaluation.doubts, named: evaluation.named, gap, ..outcome }
}

impl<'s> Evaluation<'s> {
    fn store(&mut self, write: &Write, shape: &Shape<'s>, target: &Listing, phase: Phase, stored: &mut Stored<'s>) {
        let line = write.access.line;
        if write.mode == Mode::ByPosition {
            if target.completeness != Completeness::Open && shape.is_closed() {
                let columns = target.columns.iter().zip(&shape.columns);
                stored.columns.extend(columns.map(|(name, column)| (name.clone(), (*column.lineage).clone())));
                return;
            }
            stored.is_inferred = true;
            // A plain copy of a table is taken to have its names. With anything added, even that is no guide.
            let is_copied =
                |column: &Column| column.lineage.sources.iter().any(|it| it.via.is_none() && it.column == column.name);
            if !shape.is_closed()
                && !target.columns.is_empty()
                && target.completeness != Completeness::Open
                && !shape.columns.iter().all(is_copied)
            {
                let unplaced = self.label(shape, &target.columns, line);
                stored
                    .columns
                    .extend(unplaced.columns.into_iter().map(|column| (column.name, (*column.lineage).clone())));
                return;
            }
        }
        let takes_any = write.mode == Mode::Define
            || target.completeness == Completeness::Open
            || (target.completeness == Completeness::Written && !stored.is_inferred);
        let mut seen = HashSet::new();
        for column in
            shape.columns.iter().filter(|column| !column.name.as_str().is_empty() && seen.insert(&column.name))
        {
            match target.column(&column.name) {
                Some(name) if !takes_any || column.may_be_gone => {
                    stored.columns.push((name.clone(), (*column.lineage).clone()));
                }
                known if known.is_some() || (takes_any && !column.may_be_gone) => {
                    stored.columns.push((column.name.clone(), (*column.lineage).clone()))
                }
                _ => {}
            }
        }
        if shape.is_closed() {
            return;
        }
        if write.mode != Mode::Offer {
            let unnamed = Shape { rests: shape.rests.clone(), inputs: shape.inputs.clone(), ..Shape::default() };
            match shape.open_rests().flat_map(|rest| &rest.doubts).next() {
                Some(_) => stored.doubts.extend(shape.open_rests().flat_map(|rest| &rest.doubts)),
                None => stored.doubts.push(self.doubt_of_all(&[&unnamed], "it passes on every column", line)),
            }
        }
        if phase == Phase::Downstream {
            return;
        }
        let is_the_only_way = target.completeness != Completeness::Open || !target.has_rival_writers;
        for name in target.columns.iter().filter(|name| !seen.contains(name) && !target.is_filled(name)) {
            let lineage = if is_the_only_way {
                self.find(shape, None, name, line).map(|column| (*column.lineage).clone())
            } else {
                let why = format!("`{}` could come from any of several writers", name.as_str());
                Some(self.ambiguous(&shape.open_rests().collect::<Vec<_>>(), name, why, line))
            };
            stored.columns.extend(lineage.map(|lineage| (name.clone(), lineage)));
        }
    }
}
