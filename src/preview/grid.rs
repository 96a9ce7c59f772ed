//! Finds the table in rows as people lay them out, and says whatever it had to decide.

use super::Preview;
use super::room::Room;
use crate::mask::{mask, mask_after_labels};
use crate::table::{Cell, Table};
use crate::text::{grouped, shorten};

/// Read beyond the rows asked for, to allow for titles and to judge the layout.
pub const SPARE_ROWS: usize = 40;

#[derive(Default)]
pub struct Grid {
    pub rows: Vec<Vec<Cell>>,
    /// For each row, the empty ones that were skipped after it.
    empty_after: Vec<usize>,
    room: Room,
    /// The file goes on after `rows`.
    pub has_more: bool,
}

impl Grid {
    /// `columns` is how many the file has for this row.
    pub fn push(&mut self, row: Vec<Cell>, columns: usize) {
        self.room.add(&row, columns);
        self.rows.push(row);
        self.empty_after.push(0);
    }

    pub fn skip_empty_rows(&mut self, count: usize) {
        if let Some(skipped) = self.empty_after.last_mut() {
            *skipped += count;
        }
    }

    pub fn is_full(&self, most_rows: usize) -> bool {
        self.rows.len() >= most_rows || self.room.is_full()
    }

    pub fn into_preview(self, limit: usize) -> Preview {
        let Self { mut rows, empty_after, room, has_more } = self;
        let mut notes = Vec::new();
        let titles: Vec<_> = rows.drain(..count_titles(&rows)).collect();
        if !titles.is_empty() {
            let lines: Vec<_> = titles.iter().map(|row| line(row)).collect();
            notes.push(format!("Skipped above the table: {}.", shorten(&mask(&lines.join(" / ")), 400)));
        }
        let has_header = begins_with_header(&rows);
        let mut header = if has_header { rows.remove(0) } else { Vec::new() };
        if !has_header && !rows.is_empty() {
            notes.push("The first row holds numbers or dates, so it is shown as data, not as names.".into());
        }
        if let Some(above) = titles.last().filter(|above| filled(above) > 1) {
            for (name, group) in header.iter_mut().zip(above).filter(|(name, _)| **name == Cell::Null) {
                name.clone_from(group);
            }
        }

        let capped = has_more || rows.len() > limit;
        rows.truncate(limit);
        let gaps = usize::from(has_header) + rows.len() - usize::from(capped && !rows.is_empty());
        let empty_rows: usize = empty_after.iter().skip(titles.len()).take(gaps).sum();
        if empty_rows > 0 {
            notes.push(format!("Empty rows are skipped: {}.", grouped(empty_rows)));
        }
        let is_ragged = |row: &Vec<Cell>| used(row) > header.len() || row.len() < used(&header);
        if let Some(at) = rows.iter().position(|row| has_header && is_ragged(row)) {
            notes.push(format!(
                "Row {} has {} fields and the header {}, so its values may be under the wrong names.",
                at + 1,
                rows[at].len(),
                used(&header)
            ));
        }

        let width = rows.iter().chain([&header]).map(|row| used(row)).max().unwrap_or(0);
        let names: Vec<_> = (0..width).map(|index| column_name(&header, index)).collect();
        for row in &mut rows {
            row.resize(width, Cell::Null);
        }
        let table = Table { capped, ..Table::of(&names.iter().map(String::as_str).collect::<Vec<_>>(), rows) };
        let mut preview = Preview { notes, ..Preview::of(table) };
        room.name_what_is_left_out(&mut preview);
        preview
    }
}

fn filled(row: &[Cell]) -> usize {
    row.iter().filter(|cell| !cell.text().trim().is_empty()).count()
}

/// Up to the last cell that holds anything.
fn used(row: &[Cell]) -> usize {
    row.iter().rposition(|cell| !cell.text().is_empty()).map_or(0, |last| last + 1)
}

fn line(title: &[Cell]) -> String {
    let mut cells = title.to_vec();
    mask_after_labels(&mut cells);
    cells.iter().map(Cell::text).filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" ")
}

fn column_name(header: &[Cell], index: usize) -> String {
    let name = header.get(index).map(|cell| cell.text().trim().to_owned()).unwrap_or_default();
    if name.is_empty() { format!("column{}", index + 1) } else { name }
}

/// A number, date or time. A range such as `18-29` is a name.
pub fn looks_like_a_value(text: &str) -> bool {
    let text = text.trim();
    let is_short_number = |end: &str| (1..=3).contains(&end.len()) && end.bytes().all(|byte| byte.is_ascii_digit());
    let is_range = text.split_once('-').is_some_and(|(low, high)| is_short_number(low) && is_short_number(high));
    text.contains(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_digit() || "+-.,:/ TZ".contains(c))
        && !text.starts_with(['T', 'Z'])
        && !is_range
}

fn has_value(row: &[Cell]) -> bool {
    row.iter().any(|cell| looks_like_a_value(&cell.text()))
}

fn is_year(text: &str) -> bool {
    text.parse().is_ok_and(|year: u32| (1900..2200).contains(&year))
}

/// A month or a day, with its year at either end.
fn is_date(text: &str) -> bool {
    let parts: Vec<_> = text.trim().split(['-', '/', '.']).collect();
    let is_month = parts.len() == 2 && !text.contains('.');
    (is_month || parts.len() == 3) && looks_like_a_value(text) && (is_year(parts[0]) || is_year(parts[parts.len() - 1]))
}

fn count_titles(rows: &[Vec<Cell>]) -> usize {
    let fullest = rows.iter().map(|row| filled(row)).max().unwrap_or(0);
    let widest = rows.iter().map(Vec::len).max().unwrap_or(0);
    // A header can lack its first name, as with an index column. A title lacks nearly all.
    let is_title = |row: &&Vec<Cell>| {
        let own = filled(row);
        let lacks_only_first = own + 1 == fullest && filled(&row[..1]) == 0 && row.len() == widest;
        !lacks_only_first && own * 2 <= fullest && (own == 1 || own * 2 < fullest || row.len() < widest)
    };
    let is_comment = |row: &&Vec<Cell>| row[0].text().starts_with("# ") && row[0].text().split(' ').count() > 2;
    let titles = rows.iter().take_while(|row| is_title(row) || is_comment(row)).count().max(count_short_rows(rows));
    titles + usize::from(groups_columns(&rows[titles..]))
}

/// Lines such as `Report,Sales` above a wider table, all of whose rows are as wide as its header.
fn count_short_rows(rows: &[Vec<Cell>]) -> usize {
    let widest = rows.iter().map(Vec::len).max().unwrap_or(0);
    let short = rows.iter().take_while(|row| row.len() < widest).count();
    let Some((header, below)) = rows[short..].split_first() else { return 0 };
    let is_header = filled(header) == widest && !has_value(header);
    let is_even = below.iter().all(|row| row.len() == widest);
    if is_header && is_even && below.iter().any(|row| has_value(row)) { short } else { 0 }
}

/// Whether the first row has names over groups of columns, and the second the columns' own names.
fn groups_columns(rows: &[Vec<Cell>]) -> bool {
    let [groups, names, first, ..] = rows else { return false };
    filled(names) == names.len() && filled(&groups[1..]) + 1 < names.len() && !has_value(names) && has_value(first)
}

/// Years and dates are names where they head columns of something else.
fn begins_with_header(rows: &[Vec<Cell>]) -> bool {
    let Some(first) = rows.first() else { return false };
    let mut periods = Vec::new();
    for (index, cell) in first.iter().enumerate() {
        let text = cell.text();
        if !looks_like_a_value(&text) {
            continue;
        }
        let below = rows.get(1).and_then(|row| row.get(index)).map(Cell::text);
        let heads_other_values = is_date(&text) && below.is_some_and(|below| !is_date(&below));
        if !is_year(&text) && !heads_other_values {
            return false;
        }
        periods.push(index);
    }
    periods != [0]
}
