//! JSON and JSON Lines as a table, from as much of the file as has been read.

use std::collections::HashSet;

use serde_json::value::RawValue;

use super::Preview;
use super::grid::{Grid, SPARE_ROWS};
use super::room::Extent;
use super::room::{MOST_COLUMNS, Room, bounded};
use crate::error::{Error, Result};
use crate::mask::mask;
use crate::table::{Cell, Members, Table};
use crate::text::shorten;

/// What APIs call their rows, and what they call the lists beside them.
const ROWS: &[&str] =
    &["value", "values", "data", "items", "results", "result", "rows", "records", "entries", "features"];
const BESIDE_ROWS: &[&str] = &["errors", "warnings", "messages", "links", "_links", "columns", "fields", "included"];
const USUAL_CAUSES: &str = "The usual causes are NaN or Infinity, a comment, a trailing comma and a code fence.";

/// Reads values one at a time, since the text may end anywhere.
struct Cursor<'a> {
    text: &'a str,
    at: usize,
    /// pandas keeps the names of its rows' cells beside them.
    header: Option<&'a RawValue>,
}

enum Stop {
    End,
    Broken(String),
}

impl<'a> Cursor<'a> {
    fn peek(&mut self) -> Option<char> {
        self.at = self.text.len() - self.text[self.at..].trim_start().len();
        self.text[self.at..].chars().next()
    }

    fn take(&mut self, mark: char) -> bool {
        let found = self.peek() == Some(mark);
        self.at += usize::from(found);
        found
    }

    fn broken(&self, what: &str, lines_on: usize) -> Stop {
        Stop::Broken(format!("{what} on line {}", self.text[..self.at].matches('\n').count() + lines_on))
    }

    fn expect(&mut self, mark: char) -> Result<(), Stop> {
        match self.peek() {
            None => Err(Stop::End),
            _ if self.take(mark) => Ok(()),
            _ => Err(self.broken(&format!("expected `{mark}`"), 1)),
        }
    }

    fn ends_at(&self, error: &serde_json::Error) -> bool {
        let rest = &self.text[self.at..];
        rest.ends_with(['.', '-', '+', 'e', 'E'])
            && rest.lines().nth(error.line()).is_none()
            && error.column() >= rest.lines().next_back().map_or(0, str::len)
    }

    fn value(&mut self) -> Result<&'a RawValue, Stop> {
        let mut values = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter::<&RawValue>();
        match values.next() {
            Some(Ok(value)) => {
                self.at += values.byte_offset();
                Ok(value)
            }
            // The parser calls a number that is cut after its point or sign invalid, not unfinished.
            Some(Err(error)) if !error.is_eof() && !self.ends_at(&error) => {
                Err(self.broken(error.to_string().split(" at line").next().unwrap_or_default(), error.line()))
            }
            _ => Err(Stop::End),
        }
    }

    /// A number at the very end may be cut, so an element counts only once something follows it.
    fn array(&mut self, rows: &mut Rows<'a>) -> Result<(), Stop> {
        self.expect('[')?;
        while !self.take(']') {
            if rows.count > 0 {
                self.expect(',')?;
            }
            let row = self.value()?;
            self.peek().ok_or(Stop::End)?;
            rows.push(row);
        }
        Ok(())
    }

    /// An API's reply keeps its rows in one member: `{"value": [{…}, …]}`. Arrays of plain values get none.
    fn members(&mut self, members: &mut Vec<(&'a str, Option<Rows<'a>>)>, most: usize) -> Result<(), Stop> {
        self.expect('{')?;
        while !self.take('}') {
            self.take(',');
            let name = self.value()?.get();
            self.expect(':')?;
            let first = (self.peek() == Some('[')).then(|| self.text[self.at + 1..].trim_start());
            let is_empty_rows = first.is_some_and(|first| first.starts_with(']')) && is_among(name, ROWS);
            let is_grid = first.is_some_and(|first| first.starts_with('[')) && is_among(name, ROWS);
            if is_empty_rows || is_grid || first.is_some_and(|first| first.starts_with('{')) {
                let mut rows = Rows::new(most);
                let outcome = self.array(&mut rows);
                members.push((name, Some(rows)));
                outcome?;
            } else {
                members.push((name, None));
                let value = self.value()?;
                if is_among(name, &["columns"]) {
                    self.header = Some(value);
                }
            }
        }
        Ok(())
    }

    fn lines(&mut self, rows: &mut Rows<'a>, extent: Extent) -> Result<(), Stop> {
        while self.peek().is_some() && rows.count <= rows.limit + SPARE_ROWS {
            let row = self.value()?;
            if extent == Extent::Start && self.at == self.text.len() {
                return Err(Stop::End);
            }
            rows.push(row);
        }
        Ok(())
    }
}

/// The first rows, with some to spare, and a count of all that were seen.
struct Rows<'a> {
    kept: Vec<&'a RawValue>,
    limit: usize,
    count: usize,
}

impl<'a> Rows<'a> {
    fn new(limit: usize) -> Self {
        Self { kept: Vec::new(), limit, count: 0 }
    }

    fn push(&mut self, row: &'a RawValue) {
        self.count += 1;
        if self.kept.len() < self.limit + SPARE_ROWS {
            self.kept.push(row);
        }
    }
}

fn is_among(quoted: &str, names: &[&str]) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(quoted.trim_matches('"')))
}

/// Each value is one record. `whole` says that `text` is all of the file.
pub fn read_lines(text: &str, extent: Extent, limit: usize) -> Result<Preview> {
    let mut rows = Rows::new(limit);
    let outcome = Cursor { text, at: 0, header: None }.lines(&mut rows, extent);
    preview(&rows, outcome, extent)
}

/// `whole` says that `text` is all of the file.
pub fn read(text: &str, extent: Extent, limit: usize) -> Result<Preview> {
    let mut probe = Cursor { text, at: 0, header: None };
    // Spark writes JSON Lines under the name `.json`.
    let has_several_values = probe.value().is_ok() && probe.peek().is_some();
    let mut cursor = Cursor { text, at: 0, header: None };
    match cursor.peek() {
        Some('[') if !has_several_values => {
            let mut rows = Rows::new(limit);
            let outcome = cursor.array(&mut rows);
            preview(&rows, outcome, extent)
        }
        Some('{') if !has_several_values => read_object(cursor, extent, limit),
        _ => read_lines(text, extent, limit),
    }
}

fn read_object(mut cursor: Cursor, extent: Extent, limit: usize) -> Result<Preview> {
    let mut members = Vec::new();
    let outcome = cursor.members(&mut members, limit);
    let arrays = members.iter().filter_map(|(name, rows)| Some((*name, rows.as_ref()?)));
    let likeliest =
        arrays.rev().max_by_key(|(name, rows)| (is_among(name, ROWS), !is_among(name, BESIDE_ROWS), rows.count));
    let Some((name, rows)) = likeliest else { return read_lines(cursor.text, extent, limit) };
    let mut note = format!("The rows are the member {}.", shorten(&mask(name), 100));
    let others: Vec<_> = members.iter().map(|(other, _)| *other).filter(|other| *other != name).take(100).collect();
    if !others.is_empty() {
        note.push_str(&format!(" Not shown: {}.", shorten(&mask(&others.join(", ")), 300)));
    }
    let mut rows = Rows { kept: rows.kept.clone(), ..*rows };
    if let Some(header) = cursor.header
        && is_grid(&rows.kept)
    {
        rows.kept.insert(0, header);
        rows.count += 1;
    }
    Ok(preview(&rows, outcome, extent)?.note(note))
}

fn preview(rows: &Rows, outcome: Result<(), Stop>, extent: Extent) -> Result<Preview> {
    let fault = match outcome {
        Err(Stop::Broken(why)) => Some(why),
        Err(Stop::End) if extent == Extent::Whole => Some("it ends in the middle of a value".to_owned()),
        _ => None,
    };
    if let Some(why) = &fault
        && rows.kept.is_empty()
    {
        return Err(Error::new(format!("The file is not JSON: {why}.")).hint(USUAL_CAUSES));
    }
    let goes_on = extent == Extent::Start && fault.is_none();
    let mut preview = if is_grid(&rows.kept) {
        grid(rows, goes_on)
    } else {
        let (mut table, room) = table(&rows.kept[..rows.kept.len().min(rows.limit)]);
        table.capped = rows.count > table.rows.len() || goes_on;
        let mut preview = Preview::of(table);
        room.name_what_is_left_out(&mut preview);
        preview
    };
    let is_cut_short = preview.table.as_ref().is_some_and(|table| !table.capped);
    if let Some(why) = fault
        && is_cut_short
    {
        preview.leave_out(format!("Reading stopped where the file is not JSON: {why}. {USUAL_CAUSES}"));
    }
    Ok(preview)
}

/// Rows that are arrays are laid out as a sheet's are, perhaps with a header.
fn is_grid(rows: &[&RawValue]) -> bool {
    !rows.is_empty() && rows.iter().all(|row| row.get().starts_with('['))
}

fn grid(rows: &Rows, goes_on: bool) -> Preview {
    let mut grid = Grid::default();
    for row in &rows.kept {
        let values: Vec<&RawValue> = serde_json::from_str(row.get()).unwrap_or_default();
        if values.is_empty() {
            grid.skip_empty_rows(1);
        } else if !grid.is_full(usize::MAX) {
            let cells = values.iter().take(MOST_COLUMNS).map(|value| bounded(Cell::from_json(value)));
            grid.push(cells.collect(), values.len());
        }
    }
    grid.has_more = goes_on || rows.count > rows.kept.len() || grid.is_full(usize::MAX);
    grid.into_preview(rows.limit)
}

fn table(rows: &[&RawValue]) -> (Table, Room) {
    let mut room = Room::default();
    let mut names = HashSet::new();
    let mut objects = Vec::new();
    for &row in rows {
        if room.is_full() {
            break;
        }
        let Members(all) = serde_json::from_str(row.get()).unwrap_or_else(|_| Members(vec![("value".into(), row)]));
        let count = all.len();
        let mut kept = Vec::new();
        for (name, value) in all {
            if kept.len() < MOST_COLUMNS && (names.len() < MOST_COLUMNS || names.contains(&name)) {
                names.insert(name.clone());
                kept.push((name, value));
            }
        }
        let cells: Vec<_> = kept.iter().map(|(_, value)| bounded(Cell::from_json(value))).collect();
        room.add(&cells, names.len().max(kept.len()) + count - kept.len());
        objects.push(Members(kept));
    }
    let mut table = Table::of_objects(&objects);
    for cell in table.rows.iter_mut().flatten() {
        *cell = bounded(std::mem::replace(cell, Cell::Null));
    }
    (table, room)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_that_is_cut_anywhere_gives_only_whole_rows() {
        let text = r#"{"count": 3, "value": [{"a": 1.50, "b": "]"}, {"a": 12345}, {"b": {"c": [1]}}]}"#;
        let all = read(text, Extent::Whole, 50).unwrap().table.unwrap().rows;
        for end in 0..text.len() {
            let table = read(&text[..end], Extent::Start, 50).unwrap().table.unwrap();
            assert!(table.capped && table.rows.iter().zip(&all).all(|(row, whole)| whole.starts_with(row)), "{end}");
        }
    }
}
