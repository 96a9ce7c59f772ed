//! The state of a mirrored database and each of its tables.

use chrono::{DateTime, Utc};
use serde_json::Value;
use uuid::Uuid;

use super::{error_text, text, utc};
use crate::error::Result;
use crate::fabric::{Http, NonGet, Request};

pub struct Mirroring {
    pub status: Option<String>,
    pub error: Option<String>,
    /// Those that have failed come first.
    pub tables: Vec<MirroredTable>,
}

pub struct MirroredTable {
    pub name: String,
    pub status: Option<String>,
    pub rows_processed: Option<i64>,
    pub last_sync: Option<DateTime<Utc>>,
    pub error: Option<String>,
}

pub async fn state(http: &Http, workspace: Uuid, item: Uuid) -> Result<Mirroring> {
    let whole = Request::of(NonGet::MirroringStatus { workspace, item });
    let each = Request::of(NonGet::TablesMirroringStatus { workspace, item });
    let (whole, listed): (Value, Vec<Value>) = tokio::try_join!(http.json(&whole), http.list(&each))?;
    let mut tables = Vec::new();
    for table in &listed {
        let name: Vec<_> = ["sourceSchemaName", "sourceTableName"].iter().filter_map(|key| text(&table[key])).collect();
        tables.push(MirroredTable {
            name: name.join("."),
            status: table["status"].as_str().map(str::to_owned),
            rows_processed: table["metrics"]["processedRows"].as_i64(),
            last_sync: utc(&table["metrics"]["lastSyncDateTime"]),
            error: error_text([&table["error"]]),
        });
    }
    tables
        .sort_by_key(|table| (table.error.is_none() && table.status.as_deref() != Some("Failed"), table.name.clone()));
    let status = whole["status"].as_str().map(str::to_owned);
    Ok(Mirroring { status, error: error_text([&whole["error"]]), tables })
}
