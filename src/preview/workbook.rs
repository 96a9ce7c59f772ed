//! One sheet of an xlsx file.

use std::io::Cursor;

use bytes::Bytes;
use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::grid::{Grid, SPARE_ROWS};
use super::room::{MOST_COLUMNS, text_cell};
use super::{Preview, Wanted};
use crate::error::{Error, Result};
use crate::matching::{named, suggest};
use crate::table::Cell;
use crate::text::{iso_date_time, iso_time, quoted_list};

/// A workbook's text is kept apart from its cells, so it cannot be read in ranges.
pub const LARGEST_FILE: u64 = 32 << 20;
const NO_SAVED_VALUE: &str = " [no saved value]";

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("The workbook cannot be read: {cause}"))
}

pub fn read(bytes: Bytes, wanted: &Wanted) -> Result<Preview> {
    if wanted.size > LARGEST_FILE {
        return Err(unreadable("it is larger than 32 MiB"));
    }
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(|error| match error {
        XlsxError::Zip(_) | XlsxError::Password => {
            unreadable("it is not xlsx, or it is encrypted by a password or a sensitivity label")
        }
        other => unreadable(other),
    })?;
    let mut sheets: Vec<_> =
        book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned().collect();
    sheets.sort_by_key(|sheet| sheet.visible != SheetVisible::Visible);
    let names: Vec<_> = sheets.into_iter().map(|sheet| sheet.name).collect();
    let sheet = wanted.sheet.as_deref();
    for name in sheet.map_or(names.iter().collect(), |sheet| named(sheet, &names, |name| name)) {
        let grid = first_rows(&mut book, name, wanted.rows + SPARE_ROWS)?;
        if grid.rows.is_empty() && sheet.is_none() {
            continue;
        }
        let mut preview = grid.into_preview(wanted.rows).with("sheet", &**name);
        let mut cells = preview.table.iter().flat_map(|table| table.rows.iter().flatten());
        if cells.any(|cell| cell.text().ends_with(NO_SAVED_VALUE)) {
            preview = preview.note(
                "Formulas that were saved without a value show as their text. Spark and pandas read them as empty.",
            );
        }
        if names.len() > 1 {
            preview =
                preview.note(format!("The sheets are {}; add `#Sheet` to the path for another.", quoted_list(&names)));
        }
        return Ok(preview);
    }
    match sheet {
        None => Ok(Preview::default().note("Every sheet is empty.")),
        Some(sheet) => {
            Err(Error::new(format!("There is no sheet `{sheet}`."))
                .hint(suggest(sheet, names.iter().map(String::as_str))))
        }
    }
}

fn first_rows(book: &mut Xlsx<Cursor<Bytes>>, sheet: &str, most: usize) -> Result<Grid> {
    let mut reader = book.worksheet_cells_reader(sheet).map_err(unreadable)?;
    let mut grid = Grid::default();
    let mut row = Vec::new();
    let mut row_number = 0;
    let mut columns = 0;
    while let Some(found) = reader.next_cell_with_formula().map_err(unreadable)? {
        let value = match (&found.value, &found.formula) {
            (DataRef::Empty, Some(formula)) => text_cell(&format!("={formula}{NO_SAVED_VALUE}")),
            (value, _) => cell(value),
        };
        if value.text().trim().is_empty() {
            continue;
        }
        let own_row = found.pos.0;
        let column = found.pos.1 as usize;
        if own_row != row_number && !row.is_empty() {
            grid.push(std::mem::take(&mut row), columns);
            grid.skip_empty_rows(own_row.saturating_sub(row_number + 1) as usize);
        }
        if grid.is_full(most) {
            grid.has_more = true;
            break;
        }
        row_number = own_row;
        columns = columns.max(column + 1);
        if column < MOST_COLUMNS {
            row.resize(row.len().max(column + 1), Cell::Null);
            row[column] = value;
        }
    }
    if !row.is_empty() {
        grid.push(row, columns);
    }
    let margin = grid.rows.iter().filter_map(|row| row.iter().position(|cell| *cell != Cell::Null)).min().unwrap_or(0);
    for row in &mut grid.rows {
        row.resize(columns.min(MOST_COLUMNS), Cell::Null);
        row.drain(..margin);
    }
    Ok(grid)
}

fn cell(value: &DataRef) -> Cell {
    match value {
        DataRef::Empty => Cell::Null,
        DataRef::Bool(flag) => Cell::Bool(*flag),
        DataRef::Int(number) => Cell::Int(*number),
        DataRef::Float(number) if number.fract() == 0.0 && number.abs() < 1e15 => Cell::Int(*number as i64),
        DataRef::Float(number) => Cell::float(number.is_finite(), format!("{number:?}")),
        DataRef::SharedString(text) => text_cell(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text_cell(text),
        DataRef::Error(error) => error.to_string().into(),
        DataRef::DateTime(time) => match time.as_datetime() {
            _ if time.is_duration() => time.as_duration().map(|span| span.to_string()).into(),
            Some(moment) if time.as_f64() < 1.0 => iso_time(moment.time()).into(),
            Some(moment) if time.as_f64().fract() == 0.0 => moment.date().to_string().into(),
            moment => moment.map_or_else(|| time.as_f64().to_string(), iso_date_time).into(),
        },
    }
}
