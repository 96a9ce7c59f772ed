//! The one step on the way out. The fronts take nothing but a `Shown`, so no reply can miss it.

use std::ops::Deref;

use rustc_hash::FxHashSet;
use serde_json::{Map, Value};

use super::Reply;
use crate::mask::{mask, mask_file_rows};
use crate::table::{Cell, Origin, Table};

/// A reply whose secrets are hidden. Only the rows that the user's own query asked for are left as they are.
#[derive(Debug)]
pub struct Shown(Reply);

impl Shown {
    pub fn new(mut reply: Reply) -> Self {
        let mut hidden_cells = Map::new();
        for table in &mut reply.tables {
            match table.origin {
                Origin::Query => {}
                Origin::Tool => mask_table(table),
                Origin::File => hidden_cells.extend(mask_file(table)),
            }
        }
        reply.context.values_mut().for_each(mask_value);
        if !hidden_cells.is_empty() {
            reply.context.insert("masked".into(), hidden_cells.into());
        }
        reply.notes.iter_mut().for_each(mask_string);
        for text in &mut reply.texts {
            mask_string(&mut text.title);
            mask_string(&mut text.body);
        }
        Self(reply)
    }

    pub(super) fn into_reply(self) -> Reply {
        self.0
    }
}

impl Deref for Shown {
    type Target = Reply;

    fn deref(&self) -> &Reply {
        &self.0
    }
}

fn mask_string(text: &mut String) {
    if let Some(masked) = mask(text).changed() {
        *text = masked;
    }
}

fn mask_value(value: &mut Value) {
    match value {
        Value::String(text) => mask_string(text),
        Value::Array(values) => values.iter_mut().for_each(mask_value),
        Value::Object(members) => members.values_mut().for_each(mask_value),
        _ => {}
    }
}

fn mask_table(table: &mut Table) {
    table.title.iter_mut().chain(&mut table.columns).for_each(mask_string);
    // Our own tables repeat their labels from row to row, and a text that was found clean once stays so.
    let mut clean = FxHashSet::default();
    let mut masked = Vec::new();
    for (row, cells) in table.rows.iter().enumerate() {
        for (column, text) in cells.iter().map(Cell::text).enumerate() {
            if clean.contains(&text) {
                continue;
            }
            match mask(&text).changed() {
                Some(changed) => masked.push((row, column, changed)),
                None => drop(clean.insert(text)),
            }
        }
    }
    for (row, column, text) in masked {
        table.rows[row][column].replace_text(text);
    }
}

/// Gives the number of hidden cells under the name of each column that has any.
fn mask_file(table: &mut Table) -> Map<String, Value> {
    let counts = mask_file_rows(table);
    let mut by_name = Map::new();
    for (index, count) in counts.into_iter().enumerate().filter(|(_, count)| *count > 0) {
        table.types[index] = table.type_of(index).to_owned();
        let name = &table.columns[index];
        let before = by_name.get(name).and_then(Value::as_u64).unwrap_or(0);
        by_name.insert(name.clone(), (before + count as u64).into());
    }
    by_name
}
