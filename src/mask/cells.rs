//! Secrets in rows. In a file's, a value's name is its column's, or is in the cell beside it.

use super::assigned::is_strong;
use super::names::{Telling, is_among, telling, words};
use super::values::{is_password_like, is_secret};
use super::{MASK, Reading, mask, mask_as};
use crate::error::Result;
use crate::table::{Cell, Sink, Table};

const LONGEST_LABEL: usize = 80;
const HEADER_ROWS: usize = 20;
const NAMES_OF_SETTINGS: &str = "setting key parameter param property variable option";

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

/// Hides each cell that follows its name, as in the lines above a sheet's table.
pub fn mask_after_labels(row: &mut [Cell]) {
    let mut left = None;
    for cell in row.iter_mut().filter(|cell| **cell != Cell::Null) {
        let own = label(cell.text().trim_end_matches(':'));
        mask_cell(cell, left);
        left = own;
    }
}

/// Gives the number of cells that changed in each column, its heading included.
pub fn mask_file_rows(table: &mut Table) -> Vec<usize> {
    let mut counts = vec![0; table.columns.len()];
    let mut by_column: Vec<_> = table.columns.iter().map(|name| label(name)).collect();
    let holds_values: Vec<_> = table.columns.iter().map(|name| ends_in(name, "value val default")).collect();
    let holds_names: Vec<_> = table.columns.iter().map(|name| ends_in(name, NAMES_OF_SETTINGS)).collect();
    let is_pair = table.columns.len() == 2;
    // A file of settings has no header, so its first line is taken for one.
    let is_first_value = |index: usize| {
        let name = &table.columns[index];
        by_column[index - 1] >= Some(Telling::Credential) && (is_strong(name) || (is_pair && is_password_like(name)))
    };
    let first_values: Vec<_> = (1..table.columns.len()).filter(|&index| is_first_value(index)).collect();
    for index in &first_values {
        by_column[index - 1] = Some(Telling::Credential);
    }
    for (number, row) in table.rows.iter_mut().enumerate() {
        let labels: Vec<_> = row.iter().map(|cell| label(&cell.text())).collect();
        for (index, cell) in row.iter_mut().enumerate() {
            let left = if index > 0 { labels[index - 1] } else { None };
            let is_one_word = cell.int().is_none() && !cell.text().contains(' ');
            let beside = if holds_values[index] {
                labels[..index].iter().chain(&labels[index + 1..]).copied().max().flatten()
            } else if left.is_some() && is_one_word && (is_pair || holds_names[index - 1]) {
                left
            } else {
                left.filter(|_| is_strong(&cell.text())).min(Some(Telling::Credential))
            };
            if mask_cell(cell, by_column[index].max(beside)) {
                counts[index] += 1;
            }
            // The true header may be among the first rows.
            if number < HEADER_ROWS {
                by_column[index] = by_column[index].max(labels[index].min(Some(Telling::Credential)));
            }
        }
    }
    for (index, name) in table.columns.iter_mut().enumerate() {
        let masked =
            if first_values.contains(&index) { Some(MASK.to_owned()) } else { mask_as(name, Reading::Data).changed() };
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

fn ends_in(name: &str, last_words: &str) -> bool {
    name.len() <= LONGEST_LABEL && words(name).last().is_some_and(|last| is_among(last, last_words))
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
