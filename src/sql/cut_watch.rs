//! Notices strings that a lakehouse's SQL endpoint may have cut, which it does without a word.

use std::collections::BTreeMap;

use super::{Address, LAKEHOUSE_STRING_BYTES};
use crate::error::Result;
use crate::table::{Cell, Sink, Table};

const ROWS_NAMED: usize = 10;

pub struct CutWatch<'a> {
    inner: &'a mut dyn Sink,
    /// Also for a warehouse, whose queries can read a lakehouse by its three-part name.
    applies: bool,
    text_columns: Vec<(usize, String)>,
    row: usize,
    /// By column: how many cells, and the first rows.
    found: BTreeMap<String, (usize, Vec<String>)>,
}

impl<'a> CutWatch<'a> {
    pub fn new(inner: &'a mut dyn Sink, address: &Address) -> Self {
        Self { inner, applies: address.is_warehouse_engine(), text_columns: Vec::new(), row: 0, found: BTreeMap::new() }
    }

    pub fn note(&self) -> Option<String> {
        let place = |(column, (count, rows)): (&String, &(usize, Vec<String>))| {
            let more = if *count > rows.len() { format!(" and {} more", count - rows.len()) } else { String::new() };
            format!("`{column}` in row {}{more}", rows.join(", "))
        };
        let places = self.found.iter().map(place).collect::<Vec<_>>().join("; ");
        (!places.is_empty()).then(|| {
            format!("Possibly cut: {places} fills the 8,000 bytes at which a lakehouse's SQL endpoint cuts strings.")
        })
    }
}

/// The cut falls before a character that would not fit, or inside it, where it leaves a replacement character.
fn fills_the_limit(cell: &Cell) -> bool {
    matches!(cell, Cell::Text(text) if (LAKEHOUSE_STRING_BYTES - 3..=LAKEHOUSE_STRING_BYTES).contains(&text.strip_suffix('\u{fffd}').unwrap_or(text).len()))
}

impl Sink for CutWatch<'_> {
    fn begin(&mut self, table: Table) -> Result<()> {
        let columns = table.columns.iter().cloned().enumerate();
        // Over HTTPS every column has the type `text`.
        let is_text = |kind: &str| kind.ends_with("char") || kind == "text";
        self.text_columns = columns.filter(|(index, _)| self.applies && is_text(&table.types[*index])).collect();
        self.row = 0;
        self.inner.begin(table)
    }

    fn row(&mut self, row: Vec<Cell>) -> Result<bool> {
        let full: Vec<_> = self.text_columns.iter().filter(|(index, _)| fills_the_limit(&row[*index])).collect();
        let taken = self.inner.row(row)?;
        self.row += 1;
        for (_, column) in full.into_iter().filter(|_| taken) {
            let (count, rows) = self.found.entry(column.clone()).or_default();
            *count += 1;
            rows.extend((rows.len() < ROWS_NAMED).then(|| self.row.to_string()));
        }
        Ok(taken)
    }

    fn restart(&mut self) -> bool {
        self.found.clear();
        self.inner.restart()
    }
}
