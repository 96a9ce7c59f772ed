//! Secrets in rows. In a file's, a value's name is its column's, or is in the cell beside it.

use super::assigned::is_strong;
use super::names::{Telling, is_among, telling, words};
use super::values::is_secret;
use super::{MASK, Reading, mask, mask_as};
use crate::error::Result;
use crate::table::{Cell, Sink, Table};

const LONGEST_LABEL: usize = 80;

/// For rows of our own making, whose columns' names say nothing.
pub fn mask_row(row: &mut [Cell]) {
    for cell in row {
        if let Some(masked) = mask(&cell.text()).changed() {
            cell.replace_text(masked);
        }
    }
}

/// Masks rows on their way to a file.
pub struct Masking<'a>(pub &'a mut dyn Sink);

impl Sink for Masking<'_> {
    fn begin(&mut self, columns: Table) -> Result<()> {
        self.0.begin(columns)
    }

    fn row(&mut self, mut row: Vec<Cell>) -> Result<bool> {
        mask_row(&mut row);
        self.0.row(row)
    }

    fn restart(&mut self) -> bool {
        self.0.restart()
    }
}

/// Gives the number of cells that changed in each column, its heading included.
pub fn mask_file_rows(table: &mut Table) -> Vec<usize> {
    let mut counts = vec![0; table.columns.len()];
    let by_column: Vec<_> = table.columns.iter().map(|name| label(name)).collect();
    let holds_values: Vec<_> = table.columns.iter().map(|name| is_value_column(name)).collect();
    let is_pair = table.columns.len() == 2;
    for row in &mut table.rows {
        let labels: Vec<_> = row.iter().map(|cell| label(&cell.text())).collect();
        for (index, cell) in row.iter_mut().enumerate() {
            let left = if index > 0 { labels[index - 1] } else { None };
            let beside = if holds_values[index] {
                labels[..index].iter().chain(&labels[index + 1..]).copied().max().flatten()
            } else if is_pair && cell.int().is_none() {
                left
            } else {
                left.filter(|_| is_strong(&cell.text())).min(Some(Telling::Credential))
            };
            if mask_cell(cell, by_column[index].max(beside)) {
                counts[index] += 1;
            }
        }
    }
    for (index, name) in table.columns.iter_mut().enumerate() {
        // A file of settings has no header, so its first value is taken for a name.
        let follows_label = index > 0 && by_column[index - 1] >= Some(Telling::Credential) && is_strong(name);
        let masked = if follows_label { Some(MASK.to_owned()) } else { mask_as(name, Reading::Data).changed() };
        if let Some(masked) = masked {
            *name = masked;
            counts[index] += 1;
        }
    }
    counts
}

fn label(text: &str) -> Option<Telling> {
    let is_name = text.len() <= LONGEST_LABEL && text.split(' ').count() <= 4 && !text.contains(['=', '/', '@', '{']);
    if is_name { telling(text) } else { None }
}

fn is_value_column(name: &str) -> bool {
    name.len() <= LONGEST_LABEL && words(name).last().is_some_and(|last| is_among(last, "value val default"))
}

/// Says whether it changed.
fn mask_cell(cell: &mut Cell, telling: Option<Telling>) -> bool {
    let text = cell.text();
    let is_nested = matches!(&*cell, Cell::Json(json) if json.starts_with(['{', '[']));
    if !is_nested && telling.is_some_and(|telling| is_secret(&text, telling, Reading::Data)) {
        *cell = MASK.into();
        return true;
    }
    if is_nested && telling >= Some(Telling::Secret) && text.contains('"') {
        *cell = MASK.into();
        return true;
    }
    let Some(masked) = mask_as(&text, Reading::Data).changed() else { return false };
    cell.replace_text(masked);
    true
}
