//! Finds text in definitions. It reads them masked, so that a search cannot be used to guess a secret.

use std::collections::BTreeSet;

use regex::Regex;

use super::{Definition, Estate, Part};
use crate::error::{Error, Result};
use crate::matching::fold;

const BEFORE: usize = 60;
const AFTER: usize = 120;

pub struct Hit<'a> {
    pub item: &'a Definition,
    pub part: &'a str,
    pub line: Option<usize>,
    pub snippet: String,
}

/// The text as it stands, in any letter case.
fn pattern(text: &str) -> Result<Regex> {
    let either = |c: char| {
        let spellings = BTreeSet::from([c.to_string(), c.to_lowercase().to_string(), c.to_uppercase().to_string()]);
        format!("(?:{})", Vec::from_iter(spellings.iter().map(|it| regex::escape(it))).join("|"))
    };
    let short =
        Some(text).filter(|text| text.len() <= 500).ok_or_else(|| Error::new("`text` is longer than 500 bytes."))?;
    Regex::new(&short.chars().map(either).collect::<String>()).map_err(|error| Error::new(error.to_string()))
}

/// One hit a line. A very long line, as in a legacy report, shows its first.
pub fn in_code<'a>(estate: &'a Estate, text: &str) -> Result<Vec<Hit<'a>>> {
    let pattern = pattern(text)?;
    let of_item = |item: &'a Definition| {
        let mut hits = Vec::new();
        for part in item.parts.iter().filter(|part| !part.is_generated()).map(Part::masked) {
            let cells =
                part.notebook().into_iter().flat_map(|notebook| &notebook.cells).map(|cell| (&*cell.source, cell.line));
            for (source, mut line) in part.text().map(|text| (text, 1)).into_iter().chain(cells) {
                let mut from = 0;
                while let Some(found) = pattern.find_at(source, from) {
                    let before = &source[from..found.start()];
                    line += before.matches('\n').count();
                    let (start, end) = (
                        from + before.rfind('\n').map_or(0, |at| at + 1),
                        source[found.end()..].find('\n').map_or(source.len(), |at| found.end() + at),
                    );
                    let shown = source.ceil_char_boundary(start.max(found.start().saturating_sub(BEFORE)))
                        ..source.floor_char_boundary(end.min(found.end() + AFTER));
                    let [head, tail] = [shown.start > start, shown.end < end].map(|cut| if cut { "…" } else { "" });
                    hits.push(Hit {
                        item,
                        part: &part.path,
                        line: Some(line),
                        snippet: format!("{head}{}{tail}", source[shown].trim()),
                    });
                    line += found.as_str().matches('\n').count();
                    from = end;
                }
            }
        }
        hits
    };
    Ok(crate::sync::in_parallel(&estate.items, of_item).into_iter().flatten().collect())
}

/// Tables and columns of SQL items, and tables, columns and measures of models.
pub fn in_columns<'a>(estate: &'a Estate, text: &str) -> Vec<Hit<'a>> {
    let (text, mut hits) = (fold(text), Vec::new());
    let matches = |table: &str, name: &str| {
        fold(name).contains(&text) || (text.contains('.') && fold(&format!("{table}.{name}")).ends_with(&text))
    };
    for item in &estate.items {
        for own in item.columns.chunk_by(|a, b| a.table == b.table) {
            let hit = |snippet| Hit { item, part: &own[0].table, line: None, snippet };
            hits.extend(matches("", &own[0].table).then(|| hit(format!("table {}", own[0].table))));
            hits.extend(
                own.iter()
                    .filter(|column| matches(&column.table, &column.name))
                    .map(|column| hit(format!("column {} {}", column.name, column.declared))),
            );
        }
        let objects = item
            .model()
            .into_iter()
            .flat_map(|model| &model.objects)
            .filter(|it| matches!(it.kind, "table" | "column" | "measure") && !it.is_automatic_date());
        for object in objects.filter(|it| {
            matches(&it.table, &it.name) || it.get("sourceColumn").is_some_and(|source| matches("", source))
        }) {
            let name = if object.kind == "table" {
                object.name.clone()
            } else {
                super::model::dax_name(&object.table, &object.name)
            };
            let source = object
                .get("sourceColumn")
                .filter(|source| *source != object.name)
                .map(|source| format!(" from {source}"))
                .unwrap_or_default();
            let snippet = format!("{} {name} {}{source}", object.kind, object.get("dataType").unwrap_or_default())
                .trim_end()
                .to_owned();
            hits.push(Hit { item, part: &object.part, line: Some(object.line), snippet });
        }
    }
    hits
}
