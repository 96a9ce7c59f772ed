//! A model's outline from DAX queries, for someone who may query it but not read its definition.

use super::ObjectKind;
use super::{Code, Model, Object, dax_name};
use crate::table::{Cell, Table};

/// Each kind of object, and the query that lists it.
pub const QUERIES: [(ObjectKind, &str); 4] = [
    (ObjectKind::Table, "EVALUATE INFO.VIEW.TABLES()"),
    (ObjectKind::Column, "EVALUATE INFO.VIEW.COLUMNS()"),
    (ObjectKind::Measure, "EVALUATE INFO.VIEW.MEASURES()"),
    (ObjectKind::Relationship, "EVALUATE INFO.VIEW.RELATIONSHIPS()"),
];
/// Gives only names, but works where the others are refused.
pub const LAST_RESORT: &str = "EVALUATE COLUMNSTATISTICS()";

const SHOWN: &[(&str, &str)] = &[
    ("dataType", ""),
    ("isHidden", "false"),
    ("description", ""),
    ("formatString", ""),
    ("displayFolder", ""),
    ("isActive", "true"),
    ("fromCardinality", "many"),
    ("toCardinality", "one"),
    ("crossFilteringBehavior", "oneDirection"),
];

impl Model {
    pub fn add_listed(&mut self, kind: ObjectKind, listed: &Table) {
        for row in &listed.rows {
            let get = |name: &str| {
                let index = listed
                    .columns
                    .iter()
                    .position(|column| column.trim_matches(['[', ']']).eq_ignore_ascii_case(name))?;
                Some(Cell::text(&row[index]).into_owned()).filter(|text| !text.is_empty())
            };
            let end = |side: &str| Some(dax_name(&get(&format!("{side}Table"))?, &get(&format!("{side}Column"))?));
            let ends = end("From").zip(end("To")).map(|(from, to)| format!("{from} -> {to}"));
            let name = ends.or(get("Name")).or(get("Column Name")).unwrap_or_default();
            let table = if kind == ObjectKind::Table {
                name.clone()
            } else {
                get("Table").or(get("Table Name")).unwrap_or_default()
            };
            let properties = SHOWN.iter().filter_map(|&(property, usual)| {
                Some((property, get(property).filter(|value| !value.eq_ignore_ascii_case(usual))?))
            });
            let expression = get("Expression").map(|text| Code { text, ..Code::default() });
            if kind == ObjectKind::Column && !self.of_kind(ObjectKind::Table).any(|known| known.name == table) {
                self.objects.push(Object {
                    kind: ObjectKind::Table,
                    table: table.clone(),
                    name: table.clone(),
                    ..Object::default()
                });
            }
            if !name.starts_with("RowNumber-") {
                self.objects.push(Object {
                    kind,
                    table,
                    name,
                    properties: properties.collect(),
                    expression,
                    ..Object::default()
                });
            }
        }
    }
}
