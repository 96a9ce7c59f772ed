//! Reads the actions in one file of a log: JSON Lines or Parquet.

use std::sync::Arc;

use bytes::Bytes;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::{Type, TypePtr};
use serde_json::Value;

use super::snapshot::Action;
use crate::error::{Error, Result};
use crate::preview::parquet_values::json;

/// What is read of each group. Leaving out the columns' statistics saves most of the work.
const WANTED: &[(&str, &[&str])] = &[
    ("", &["add", "metaData", "protocol", "sidecar"]),
    ("add", &["path", "size", "partitionValues", "stats", "stats_parsed", "deletionVector"]),
    ("stats_parsed", &["numRecords"]),
    ("metaData", &["schemaString", "partitionColumns"]),
    ("sidecar", &["path"]),
];

pub async fn actions(name: &str, bytes: Bytes) -> Result<Vec<Action>> {
    let fail =
        |cause: &dyn std::fmt::Display| Error::new(format!("The Delta log's file {name} cannot be read: {cause}"));
    if name.ends_with(".json") {
        return serde_json::Deserializer::from_slice(&bytes)
            .into_iter()
            .collect::<Result<_, _>>()
            .map_err(|error| fail(&error));
    }
    tokio::task::spawn_blocking(move || from_parquet(bytes))
        .await
        .map_err(|error| fail(&error))?
        .map_err(|error| fail(&error))
}

fn from_parquet(bytes: Bytes) -> Result<Vec<Action>, Box<dyn std::error::Error + Send + Sync>> {
    let file = SerializedFileReader::new(bytes)?;
    let projection = narrow("", &file.metadata().file_metadata().schema_descr().root_schema_ptr());
    let action = |row: parquet::record::Row| {
        serde_json::from_value(Value::Object(
            row.get_column_iter().map(|(name, value)| (name.clone(), json(value, None))).collect(),
        ))
    };
    file.get_row_iter(projection.map(|kind| (*kind).clone()))?.map(|row| Ok(action(row?)?)).collect()
}

fn narrow(name: &str, kind: &TypePtr) -> Option<TypePtr> {
    let (Some((_, wanted)), Type::GroupType { basic_info, fields }) =
        (WANTED.iter().find(|(group, _)| *group == name), &**kind)
    else {
        return Some(kind.clone());
    };
    let fields: Vec<_> = fields
        .iter()
        .filter(|field| wanted.contains(&field.name()))
        .filter_map(|field| narrow(field.name(), field))
        .collect();
    (!fields.is_empty()).then(|| Arc::new(Type::GroupType { basic_info: basic_info.clone(), fields }))
}
