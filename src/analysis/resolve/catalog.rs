//! Which columns each stored table has, from its declaration, from what writes it, and from what its readers name.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::flow::frame::Name;
use crate::analysis::graph::NodeId;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Completeness {
    /// It may have any other column.
    #[default]
    Open,
    /// Every write that creates it is understood.
    Written,
    Declared,
}

/// What one write is known to put in its table.
#[derive(Clone, PartialEq)]
pub struct Written {
    pub columns: Vec<Name>,
    /// It has no other columns.
    pub is_closed: bool,
    /// The tables whose columns it passes on without naming them.
    pub open_sources: Vec<NodeId>,
    /// Its columns become the table's.
    pub creates: bool,
    /// It is a view's definition, and leaves no room for other columns.
    pub is_final: bool,
    /// It gives the columns no values.
    pub only_declares: bool,
}

#[derive(Default, PartialEq)]
pub struct Listing {
    /// In their order, if it is complete.
    pub columns: Vec<Name>,
    pub completeness: Completeness,
    places: FxHashMap<Name, usize>,
    /// Some write is known to give these their values.
    filled: FxHashSet<Name>,
    /// Several scripts pass on columns that they do not name, and from different tables.
    pub has_rival_writers: bool,
}

impl Listing {
    fn add(&mut self, name: &Name) {
        if !name.as_str().is_empty() && !self.places.contains_key(name) {
            self.places.insert(name.clone(), self.columns.len());
            self.columns.push(name.clone());
        }
    }

    /// As the table spells it.
    pub fn column(&self, name: &Name) -> Option<&Name> {
        Some(&self.columns[*self.places.get(name)?])
    }

    pub fn is_filled(&self, name: &Name) -> bool {
        self.filled.contains(name)
    }
}

#[derive(Default)]
struct Table {
    declared: Vec<Name>,
    /// In the order in which they were first named.
    named: Listing,
    /// By the script, and the write's place in it.
    writes: BTreeMap<(usize, usize), Written>,
    listing: Listing,
}

#[derive(Default)]
pub struct Catalog {
    tables: FxHashMap<NodeId, Table>,
    changed: FxHashSet<NodeId>,
    unknown: Listing,
}

impl Catalog {
    pub fn listing(&self, table: NodeId) -> &Listing {
        self.tables.get(&table).map_or(&self.unknown, |table| &table.listing)
    }

    pub fn listings(&self) -> impl Iterator<Item = (NodeId, &Listing)> {
        self.tables.iter().map(|(id, table)| (*id, &table.listing))
    }

    pub fn declare(&mut self, table: NodeId, column: Name) {
        self.tables.entry(table).or_default().declared.push(column);
        self.changed.insert(table);
    }

    pub fn note_named(&mut self, id: NodeId, column: &Name) {
        let table = self.tables.entry(id).or_default();
        if table.declared.is_empty() && table.named.column(column).is_none() {
            table.named.add(column);
            self.changed.insert(id);
        }
    }

    pub fn note_written(&mut self, id: NodeId, by: (usize, usize), written: &Written) {
        let writes = &mut self.tables.entry(id).or_default().writes;
        if writes.get(&by) != Some(written) {
            writes.insert(by, written.clone());
            self.changed.insert(id);
        }
    }

    /// Takes in what has been noted, and gives the tables whose listings that changed.
    pub fn settle(&mut self) -> Vec<NodeId> {
        let mut changed = Vec::new();
        for id in std::mem::take(&mut self.changed) {
            let Some(table) = self.tables.get_mut(&id) else { continue };
            let listing = table.list();
            if listing != table.listing {
                table.listing = listing;
                changed.push(id);
            }
        }
        changed
    }
}

impl Table {
    fn list(&self) -> Listing {
        let mut listing = Listing::default();
        let filling = self.writes.values().filter(|write| !write.only_declares);
        listing.filled.extend(filling.flat_map(|write| write.columns.iter().cloned()));
        let mut open_sources = BTreeMap::<usize, BTreeSet<NodeId>>::new();
        for ((script, _), write) in self.writes.iter().filter(|(_, write)| !write.is_closed) {
            open_sources.entry(*script).or_default().extend(&write.open_sources);
        }
        listing.has_rival_writers = open_sources.values().collect::<FxHashSet<_>>().len() > 1;
        let (creating, adding): (Vec<_>, Vec<_>) = self.writes.values().partition(|write| write.creates);
        let mut columns: Vec<&Name> = self.declared.iter().collect();
        if columns.is_empty() {
            columns.extend(creating.iter().chain(&adding).flat_map(|write| &write.columns));
            if !creating.is_empty() && creating.iter().all(|write| write.is_closed) {
                let is_final = creating.iter().all(|write| write.is_final);
                listing.completeness = if is_final { Completeness::Declared } else { Completeness::Written };
            } else {
                columns.extend(&self.named.columns);
            }
        } else {
            listing.completeness = Completeness::Declared;
        }
        for column in columns {
            listing.add(column);
        }
        listing
    }
}
