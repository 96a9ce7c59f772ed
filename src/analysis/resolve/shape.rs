//! The columns of a frame, each with the stored columns that its value comes from.

use std::rc::Rc;
use std::sync::Arc;

use crate::analysis::flow::frame::{Name, Respelling, Value};

#[derive(Clone)]
pub struct Source<'s> {
    /// By its place among the script's reads.
    pub read: usize,
    pub column: Name,
    /// The first expression that works something out from it, or else the last that names it.
    pub via: Option<&'s Value>,
}

/// What could not be followed, and all that may flow through it.
#[derive(Clone)]
pub struct Doubt {
    pub why: Arc<str>,
    pub line: usize,
    /// Any column of these reads, but for those that are listed with it.
    pub open: Vec<(usize, Vec<Name>)>,
    pub columns: Vec<(usize, Name)>,
    /// The reads that its rows come from.
    pub inputs: Vec<usize>,
    /// It is a name that a declared table does not have.
    pub is_missing_column: bool,
}

#[derive(Clone, Default)]
pub struct Lineage<'s> {
    pub sources: Vec<Source<'s>>,
    /// By their places among the script's doubts.
    pub doubts: Vec<usize>,
}

impl<'s> Lineage<'s> {
    pub fn include(&mut self, other: &Self) {
        self.sources.extend_from_slice(&other.sources);
        self.doubts.extend_from_slice(&other.doubts);
    }

    pub fn tidy(mut self) -> Self {
        self.sources.sort_by(|one, other| (one.read, one.column.as_str()).cmp(&(other.read, other.column.as_str())));
        self.sources.dedup_by(|later, earlier| later.read == earlier.read && later.column == earlier.column);
        self.doubts.sort_unstable();
        self.doubts.dedup();
        self
    }

    pub fn is_from_the_same(&self, other: &Self) -> bool {
        let same = |(one, other): (&Source, &Source)| one.read == other.read && one.column == other.column;
        self.sources.len() == other.sources.len() && self.sources.iter().zip(&other.sources).all(same)
    }
}

#[derive(Clone)]
pub struct Column<'s> {
    pub alias: Option<Name>,
    pub name: Name,
    pub lineage: Rc<Lineage<'s>>,
    /// Its cells are tables.
    pub nested: Option<Rc<Shape<'s>>>,
    /// It may have been dropped at run time.
    pub may_be_gone: bool,
}

impl<'s> Column<'s> {
    pub fn new(name: Name, lineage: Lineage<'s>) -> Self {
        Self { alias: None, name, lineage: Rc::new(lineage), nested: None, may_be_gone: false }
    }
}

/// How likely a table is to have a column that is not listed for it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chance {
    Open,
    /// Only if something that is not in sight writes it too.
    Unlikely,
    None,
}

/// The columns of a table, or of something not understood, that are not known by name.
#[derive(Clone)]
pub struct Rest<'s> {
    pub alias: Option<Name>,
    pub chance: Chance,
    /// Such a column comes from each of these reads, as it does after a union.
    pub reads: Vec<usize>,
    pub doubts: Vec<usize>,
    /// Names that have been dropped or renamed.
    pub hidden: Vec<Name>,
    pub respellings: Vec<&'s Respelling>,
}

#[derive(Clone, Default)]
pub struct Shape<'s> {
    pub columns: Vec<Column<'s>>,
    pub rests: Vec<Rest<'s>>,
    /// The reads that its rows come from, or are chosen by. In order.
    pub inputs: Vec<usize>,
    /// The tables of the query around a subquery.
    pub outer: Option<Rc<Shape<'s>>>,
}

impl<'s> Shape<'s> {
    pub fn open_rests(&self) -> impl Iterator<Item = &Rest<'s>> {
        self.rests.iter().filter(|rest| rest.chance == Chance::Open)
    }

    /// All its columns are known, and their order.
    pub fn is_closed(&self) -> bool {
        self.open_rests().next().is_none() && !self.columns.iter().any(|column| column.may_be_gone)
    }

    pub fn has_alias(&self, alias: &Name) -> bool {
        self.rests.iter().any(|rest| rest.alias.as_ref() == Some(alias))
            || self.columns.iter().any(|column| column.alias.as_ref() == Some(alias))
    }

    pub fn known(&self, alias: Option<&Name>, name: &Name) -> Option<&Column<'s>> {
        self.columns.iter().find(|column| column.name == *name && (alias.is_none() || column.alias.as_ref() == alias))
    }

    pub fn add_inputs(&mut self, inputs: &[usize]) {
        self.inputs.extend_from_slice(inputs);
        self.inputs.sort_unstable();
        self.inputs.dedup();
    }

    pub fn remove(&mut self, alias: Option<&Name>, name: &Name) {
        self.columns.retain(|column| column.name != *name || (alias.is_some() && column.alias.as_ref() != alias));
        for rest in self.rests.iter_mut().filter(|rest| alias.is_none() || rest.alias.as_ref() == alias) {
            rest.hidden.push(name.clone());
        }
    }

    pub fn weight(&self) -> usize {
        1 + self.columns.len()
            + self.inputs.len()
            + self.rests.iter().map(|rest| 1 + rest.hidden.len() + rest.reads.len()).sum::<usize>()
    }
}
