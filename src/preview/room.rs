//! Bounds on what a preview builds, so that the server can hold and page it.

use super::Preview;
use crate::table::{Cell, cut_mark};
use crate::text::grouped;

pub const MOST_COLUMNS: usize = 2000;
const LONGEST_CELL: usize = 32 << 10;
const MAX_TABLE_BYTES: usize = 32 << 20;

/// A cut goes back to the end of a word, since half a token would no longer be known for one.
pub fn text_cell(text: &str) -> Cell {
    if text.len() <= LONGEST_CELL {
        return text.into();
    }
    let kept = &text[..text.floor_char_boundary(LONGEST_CELL)];
    let end = kept.rfind([' ', '\n', '"', ',', ';']).filter(|end| *end > LONGEST_CELL / 2).unwrap_or(kept.len());
    Cell::Text(format!("{}{}", &kept[..end], cut_mark(text)))
}

pub fn bounded(cell: Cell) -> Cell {
    match cell {
        Cell::Text(text) | Cell::Json(text) if text.len() > LONGEST_CELL => text_cell(&text),
        other => other,
    }
}

/// Counts the memory that rows take once they are filled out to the widest.
#[derive(Default)]
pub struct Room {
    rows: usize,
    text: usize,
    /// Before any were left out.
    columns: usize,
}

impl Room {
    /// `columns` is how many the file has for this row, of which `cells` may be only the first.
    pub fn add<'a>(&mut self, cells: impl IntoIterator<Item = &'a Cell>, columns: usize) {
        self.rows += 1;
        self.text += cells.into_iter().map(|cell| cell.weight() - size_of::<Cell>()).sum::<usize>();
        self.columns = self.columns.max(columns);
    }

    pub fn is_full(&self) -> bool {
        self.text + self.rows * self.columns.min(MOST_COLUMNS) * size_of::<Cell>() > MAX_TABLE_BYTES
    }

    pub fn name_what_is_left_out(&self, preview: &mut Preview) {
        if self.columns > MOST_COLUMNS {
            preview.leave_out(format!("These are the first 2,000 of {} columns.", grouped(self.columns)));
        }
        if self.is_full() {
            preview.leave_out("A preview holds at most 32 MiB of cells, whatever `limit` is.".into());
        }
    }
}

/// How much of its file a text is.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    Start,
}
