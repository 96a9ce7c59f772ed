//! A reply for a person: aligned tables.

use std::fmt::Write;

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::Shown;
use crate::table::{Cell, Table};
use crate::text::grouped;

/// Wider cells are shown whole, but the column is not padded to them.
const WIDEST_PADDING: usize = 60;
const NUMERIC_TYPES: &[&str] = &["decimal", "money", "bigint", "long"];

pub fn render(reply: &Shown) -> String {
    let width = reply.context.keys().map(|key| key.width()).max().unwrap_or(0);
    let below = format!("\n{:width$}  ", "");
    let context = reply.context.iter().map(|(key, value)| format!("{key:width$}  {}\n", lines(value).join(&below)));
    let mut sections = vec![context.collect::<String>()];
    sections.extend(reply.tables.iter().enumerate().map(|(index, each)| table(each, reply.shown(index))));
    let texts = reply
        .texts
        .iter()
        .map(|text| format!("--- {} ---\n{}\n", inert(&text.title), inert_lines(text.body.trim_end())));
    sections.extend(texts);
    sections.push(reply.notes.iter().cloned().chain(reply.omission()).map(|note| inert_lines(&note) + "\n").collect());
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

/// A list of objects gets a line for each member.
fn lines(value: &Value) -> Vec<String> {
    let objects = value.as_array().into_iter().flatten().filter_map(Value::as_object);
    let members: Vec<_> = objects.flatten().map(|(key, value)| format!("{key}: {}", plain(value))).collect();
    if members.is_empty() { vec![plain(value)] } else { members }.iter().map(|line| inert(line)).collect()
}

/// A cell with line breaks takes several lines, in its own column.
fn row_lines(row: &[Cell]) -> Vec<Vec<String>> {
    let split = |cell: &Cell| match cell {
        Cell::Null => vec!["NULL".to_owned()],
        _ => cell.text().split('\n').map(inert).collect(),
    };
    let mut cells: Vec<_> = row.iter().map(|cell| split(cell).into_iter()).collect();
    let height = cells.iter().map(ExactSizeIterator::len).max().unwrap_or(1);
    (0..height).map(|_| cells.iter_mut().map(|lines| lines.next().unwrap_or_default()).collect()).collect()
}

fn plain(value: &Value) -> String {
    match value {
        Value::Object(members) => {
            members.iter().map(|(key, value)| format!("{key}: {}", plain(value))).collect::<Vec<_>>().join(", ")
        }
        Value::Array(values) => values.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => Cell::from(other).text().into_owned(),
    }
}

fn table(table: &Table, rows: &[Vec<Cell>]) -> String {
    let mut lines: Vec<Vec<String>> = vec![table.columns.iter().map(|name| inert(name)).collect()];
    lines.extend(rows.iter().flat_map(|row| row_lines(row)));
    let columns = 0..table.columns.len();
    let widest = |index: usize| lines.iter().map(|line| line[index].width()).max().unwrap_or(0).min(WIDEST_PADDING);
    let widths: Vec<_> = columns.clone().map(widest).collect();
    let is_number =
        |cell: &Cell| matches!(cell, Cell::Int(_)) || matches!(cell, Cell::Json(json) if !json.starts_with(['{', '[']));
    let numeric: Vec<_> = columns
        .map(|index| NUMERIC_TYPES.contains(&&*table.types[index]) || rows.iter().any(|row| is_number(&row[index])))
        .collect();
    lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());

    let mut out = table.title.as_ref().map(|title| inert(title) + "\n").unwrap_or_default();
    for line in &lines {
        let pad = |(index, cell): (usize, &String)| {
            let padding = " ".repeat(widths[index].saturating_sub(cell.width()));
            if numeric[index] { padding + cell } else { format!("{cell}{padding}") }
        };
        let _ = writeln!(out, "{}", line.iter().enumerate().map(pad).collect::<Vec<_>>().join("  ").trim_end());
    }
    out + &format!("({} row{})\n", grouped(rows.len()), if rows.len() == 1 { "" } else { "s" })
}

/// Data must not drive the terminal, so control characters are spelt out.
pub fn inert(text: &str) -> String {
    spelt_out(text, char::is_control)
}

/// As `inert`, for text that has lines and tabs of its own.
pub fn inert_lines(text: &str) -> String {
    spelt_out(&text.replace('\r', ""), |c| c.is_control() && c != '\n' && c != '\t')
}

fn spelt_out(text: &str, is_spelt_out: impl Fn(char) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_spelt_out(c) {
            out.extend(c.escape_debug());
        } else {
            out.push(c);
        }
    }
    out
}
