//! SQL tables. An export has their scripts, and a workspace only their columns.

use std::collections::HashSet;

use super::{Facts, Side};
use crate::analysis::syntax::sql;
use crate::analysis::{Part, SqlColumn};
use crate::item_kind::ItemKind;

pub fn add(facts: &mut Facts, side: Side, other: Side, parts: &[&Part]) {
    let live_sides = [side, other].iter().filter(|side| side.resolver.estate.id.is_some()).count();
    if live_sides == 0 {
        for part in parts.iter().filter(|part| part.is_table_script()) {
            add_script(facts, part);
        }
        return;
    }
    let paths: HashSet<_> = side.item.parts.iter().map(|part| &part.path).collect();
    for own in side.item.columns.chunk_by(|a, b| a.table == b.table) {
        let view = format!("{}.sql", own[0].table.replacen('.', "/Views/", 1));
        let is_view = paths.contains(&view);
        // An export lists no columns for these, so beside it they would all seem new.
        if live_sides == 1 && (is_view || matches!(side.item.kind, ItemKind::Lakehouse | ItemKind::MirroredDatabase)) {
            continue;
        }
        let table = if is_view { view } else { format!("table {}", own[0].table) };
        if !is_view {
            facts.entry(table.clone()).or_default().show(None, listed(own));
        }
        for column in own {
            add_column(facts, &table, column, "");
        }
    }
}

fn add_script(facts: &mut Facts, part: &Part) {
    let Some(text) = part.text() else {
        let fact = facts.entry(part.path.clone()).or_default();
        fact.mean(&format!("{:?}", part.checksum()));
        return fact.show(None, part.withheld().unwrap_or_default());
    };
    let script = sql::table_script(text);
    let table = script.columns.first().map_or(part.path.clone(), |(column, _)| format!("table {}", column.table));
    for (column, options) in &script.columns {
        add_column(facts, &table, column, options);
    }
    let fact = facts.entry(table).or_default();
    let columns: Vec<_> = script.columns.into_iter().map(|(column, _)| column).collect();
    fact.show(None, listed(&columns));
    for statement in script.rest {
        fact.add(None, statement);
    }
}

fn add_column(facts: &mut Facts, table: &str, column: &SqlColumn, options: &str) {
    let fact = facts.entry(format!("column {}.{}", column.table, column.name)).or_default();
    fact.owner = Some(table.to_owned());
    let required = if column.nullable { "" } else { " not null" };
    fact.add(None, format!("{}{required} {options}", column.declared).trim_end().to_owned());
}

fn listed(columns: &[SqlColumn]) -> String {
    columns.iter().map(|column| &*column.name).collect::<Vec<_>>().join(", ")
}
