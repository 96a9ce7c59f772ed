//! CSV and its kin. Values stay text, so `1,5` and `01/02` are never guessed at.

use super::Preview;
use super::dialect::{Dialect, Flaw, Quoting, best_fit};
use super::grid::{Grid, SPARE_ROWS};
use super::room::Extent;
use super::room::{MOST_COLUMNS, text_cell};
use crate::error::{Error, Result};
use crate::table::Cell;

pub fn is_table(text: &str) -> bool {
    best_fit(text, Extent::Start).is_some_and(|fit| fit.even > 2 && fit.even + 2 >= fit.judged)
}

/// `whole` says that `text` is all of the file.
pub fn read(file: &str, extent: Extent, limit: usize) -> Result<Preview> {
    let (delimiter, text) = match stated_delimiter(file) {
        Some((delimiter, rest)) => (Some(delimiter), rest),
        None => (best_fit(file, extent).map(|fit| fit.delimiter), file),
    };
    let dialect = Dialect::new(text, extent, delimiter);
    let start_of = |record: &csv::StringRecord| record.position().map_or(0, |position| position.byte() as usize);
    let mut grid = Grid::default();
    let mut read_to = 0;
    let mut records = dialect.records(text).peekable();
    while let Some(record) = records.next() {
        let end = records.peek().map_or(text.len(), start_of);
        let raw = &text[start_of(&record)..end];
        let is_cut = extent == Extent::Start && end == text.len() && !is_ended(raw, dialect);
        if is_cut || grid.is_full(limit + SPARE_ROWS) {
            grid.has_more = true;
            break;
        }
        grid.skip_empty_rows(blank_lines(text, start_of(&record)));
        // An export writes a row of one empty cell as `""`.
        if record.iter().all(|field| field.trim().is_empty()) && !raw.contains('"') {
            grid.skip_empty_rows(1);
        } else {
            let cell = |field: &str| if field.is_empty() { Cell::Null } else { text_cell(field) };
            grid.push(record.iter().take(MOST_COLUMNS).map(cell).collect(), record.len());
        }
        read_to = end;
    }
    grid.has_more |= extent == Extent::Start;

    let line_of = |at: usize| file[..file.len() - text.len() + at].matches('\n').count() + 1;
    let mut preview = grid.into_preview(limit);
    match dialect.worst_flaw(&text[..read_to], Extent::Whole) {
        Some(Flaw::NeverClosed { at }) => {
            return Err(Error::new(format!("A quote that opens on line {} is never closed.", line_of(at)))
                .hint("A quote inside a value must be doubled, or follow a backslash."));
        }
        Some(Flaw::TextAfterQuote { at }) => preview.leave_out(format!(
            "The quoted value on line {} goes on after its closing quote, so quotes may be missing from it, or later \
             rows may be inside it.",
            line_of(at)
        )),
        _ => {}
    }
    preview = preview.with("delimiter", delimiter.map_or("none".into(), |delimiter| char::from(delimiter).to_string()));
    Ok(match dialect.quoting {
        Quoting::Doubled => preview,
        Quoting::Backslash => preview.with("quote_escape", "\\"),
        Quoting::None => preview.with("quoting", "none"),
    })
}

/// Excel's first line, `sep=;`, and the text after it.
fn stated_delimiter(text: &str) -> Option<(u8, &str)> {
    let rest = text.trim_start_matches('"').strip_prefix("sep=")?;
    Some((rest.bytes().next().filter(u8::is_ascii)?, rest.split_once('\n')?.1))
}

fn is_ended(row: &str, dialect: Dialect) -> bool {
    row.ends_with('\n') && !matches!(dialect.worst_flaw(row, Extent::Whole), Some(Flaw::NeverClosed { .. }))
}

/// Those that the parser passes over on its way from `at` to a row.
fn blank_lines(text: &str, at: usize) -> usize {
    let breaks = text[at..].bytes().take_while(|byte| matches!(byte, b'\r' | b'\n')).filter(|byte| *byte == b'\n');
    // It stops between the two characters that end the row before.
    let is_inside_a_break = text[..at].ends_with('\r') && text[at..].starts_with('\n');
    breaks.count() - usize::from(is_inside_a_break)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_table_survives_any_ordinary_way_of_saving_it() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let delimiter = rng.choice([b',', b';', b'\t', b'|']).unwrap();
            let width = rng.usize(2..6);
            let header: Vec<_> = (0..width).map(|index| format!("name {index}")).collect();
            let values = ["1,5", "a;b", "x", "2026-01-02", "say \"hi\"", "3\" nail", "two\nlines", "007", "é"];
            let rows: Vec<Vec<String>> = (0..rng.usize(1..9))
                .map(|_| (0..width).map(|_| rng.choice(values).unwrap().to_owned()).collect())
                .collect();
            let preamble = rng.choice(["", "Sales report\n\n", "\n"]).unwrap();
            let mut writer = csv::WriterBuilder::new()
                .delimiter(delimiter)
                .double_quote(rng.bool())
                .from_writer(preamble.as_bytes().to_vec());
            [&header].into_iter().chain(&rows).for_each(|row| writer.write_record(row).unwrap());
            let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
            let table = read(&text, Extent::Whole, 50).unwrap().table.unwrap();
            assert_eq!(table.columns, header, "{text}");
            let texts = |row: &Vec<Cell>| row.iter().map(|cell| cell.text().into_owned()).collect::<Vec<_>>();
            assert_eq!(table.rows.iter().map(texts).collect::<Vec<_>>(), rows, "{text}");
        }
    }
}
