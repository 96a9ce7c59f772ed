//! A table from JSON objects, as DAX and JSON files give their rows.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{Cell, Table};

/// A JSON object's members in their order, with their digits untouched.
pub struct Members<'a>(pub Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'de: 'a, 'a> Deserialize<'de> for Members<'a> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct InOrder;
        impl<'de> Visitor<'de> for InOrder {
            type Value = Members<'de>;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a row")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Members<'de>, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Members)
            }
        }
        from.deserialize_map(InOrder)
    }
}

impl Table {
    /// Columns come in the order first seen. A name that occurs twice in one object is two columns.
    pub fn of_objects(objects: &[Members]) -> Self {
        let mut columns = Vec::<&str>::new();
        let mut places = HashMap::<&str, Vec<usize>>::new();
        let mut rows = Vec::with_capacity(objects.len());
        for Members(members) in objects {
            let mut row: Vec<Option<Cell>> = vec![None; columns.len()];
            for (name, value) in members {
                let own = places.entry(name).or_default();
                let index = own.iter().copied().find(|&index| row[index].is_none()).unwrap_or_else(|| {
                    own.push(columns.len());
                    columns.push(name);
                    row.push(None);
                    columns.len() - 1
                });
                row[index] = Some(Cell::from_json(value));
            }
            rows.push(row);
        }
        let filled = |row: Vec<Option<Cell>>| {
            row.into_iter().map(Cell::from).chain(std::iter::repeat(Cell::Null)).take(columns.len()).collect()
        };
        Self::of(&columns, rows.into_iter().map(filled))
    }
}
