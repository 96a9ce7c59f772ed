//! Finds the table in rows as people lay them out, and says whatever it had to decide.

use crate::mask::mask;
use crate::reply::Reply;
use crate::table::{Cell, Origin, Table};
use crate::text::shorten;

/// Read beyond the rows asked for, to allow for titles and to judge the layout.
pub const SPARE_ROWS: usize = 40;

fn filled(row: &[Cell]) -> usize {
    row.iter().filter(|cell| !cell.text().trim().is_empty()).count()
}

pub fn looks_like_a_value(cell: &Cell) -> bool {
    let text = cell.text();
    text.contains(|c: char| c.is_ascii_digit())
        && text.trim().chars().all(|c| c.is_ascii_digit() || "+-.,:/ TZ".contains(c))
        && !text.starts_with(['T', 'Z'])
}

/// Whether the first row has names over groups of columns, and the second the columns' own names.
fn groups_columns(rows: &[Vec<Cell>]) -> bool {
    let [groups, names, first, ..] = rows else { return false };
    let has_value = |row: &[Cell]| row.iter().any(looks_like_a_value);
    filled(names) == names.len() && filled(&groups[1..]) + 1 < names.len() && !has_value(names) && has_value(first)
}

/// `more` says that the file goes on after `rows`.
pub fn table(mut rows: Vec<Vec<Cell>>, more: bool, limit: usize) -> Reply {
    rows.retain(|row| filled(row) > 0);
    let fullest = rows.iter().map(|row| filled(row)).max().unwrap_or(0);
    let widest = rows.iter().map(Vec::len).max().unwrap_or(0);
    // A header can lack its first name, as with an index column. A title lacks nearly all.
    let is_title = |row: &&Vec<Cell>| {
        let lacks_only_first = filled(row) + 1 == fullest && filled(&row[..1]) == 0 && row.len() == widest;
        !lacks_only_first
            && (filled(row) * 2 <= fullest && (filled(row) == 1 || filled(row) * 2 < fullest || row.len() < widest))
    };
    let mut titles = rows.iter().take_while(is_title).count();
    titles += usize::from(groups_columns(&rows[titles..]));
    let line =
        |row: Vec<Cell>| row.iter().map(Cell::text).filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" ");
    let skipped: Vec<_> = rows.drain(..titles).map(line).collect();
    let mut reply = Reply::default().notes(
        (titles > 0).then(|| format!("Skipped above the table: {}.", shorten(&mask(&skipped.join(" / ")), 400))),
    );

    let has_header = rows.first().is_some_and(|first| {
        let values = first.iter().filter(|cell| looks_like_a_value(cell));
        let is_year = |cell: &Cell| cell.int().is_some_and(|year| (1900..2200).contains(&year));
        values.clone().all(is_year) && (values.count() != 1 || !looks_like_a_value(&first[0]))
    });
    let header = if has_header { rows.remove(0) } else { Vec::new() };
    reply = reply.notes(
        (!has_header && !rows.is_empty())
            .then(|| "The first row holds numbers or dates, so it is shown as data, not as names.".into()),
    );
    let (capped, used) = (more || rows.len() > limit, |row: &Vec<Cell>| {
        row.iter().rposition(|cell| !cell.text().is_empty()).map_or(0, |last| last + 1)
    });
    rows.truncate(limit);
    let width = rows.iter().chain([&header]).map(used).max().unwrap_or(0);
    let ragged = rows.iter().position(|row| has_header && (used(row) > header.len() || row.len() < used(&header)));
    reply = reply.notes(ragged.map(|at| {
        format!(
            "Row {} has {} fields and the header {}, so its values may be under the wrong names.",
            at + 1,
            rows[at].len(),
            used(&header)
        )
    }));
    let name = |index: usize| {
        header
            .get(index)
            .map(|cell| cell.text().trim().to_owned())
            .filter(|name| !name.is_empty())
            .unwrap_or(format!("column{}", index + 1))
    };
    let names: Vec<_> = (0..width).map(name).collect();
    rows.iter_mut().for_each(|row| row.resize(width, Cell::Null));
    reply.table(Table {
        capped,
        origin: Origin::File,
        ..Table::of(&names.iter().map(String::as_str).collect::<Vec<_>>(), rows)
    })
}
