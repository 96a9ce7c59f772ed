//! The state of a mirrored database and each of its tables.

use serde_json::Value;
use uuid::Uuid;

use super::{error_text, text, time_cell, utc};
use crate::error::Result;
use crate::fabric::{Http, NonGet, Request};
use crate::reply::Reply;
use crate::row;
use crate::table::Table;

/// `keeps` is given each table's name and status.
pub async fn state(
    http: &Http,
    workspace: Uuid,
    item: Uuid,
    reply: Reply,
    keeps: impl Fn(&str, &str) -> bool,
) -> Result<Reply> {
    let (whole, each) = (
        Request::of(NonGet::MirroringStatus { workspace, item }),
        Request::of(NonGet::TablesMirroringStatus { workspace, item }),
    );
    let (whole, mut tables): (Value, Vec<Value>) = tokio::try_join!(http.json(&whole), http.list(&each))?;
    let name = |table: &Value| {
        ["sourceSchemaName", "sourceTableName"].iter().filter_map(|key| text(&table[key])).collect::<Vec<_>>().join(".")
    };
    tables.retain(|table| keeps(&name(table), table["status"].as_str().unwrap_or_default()));
    tables.sort_by_key(|table| (table["error"].is_null() && table["status"] != "Failed", name(table)));
    let rows = tables.iter().map(|table| {
        let metrics = &table["metrics"];
        row![
            name(table),
            &table["status"],
            &metrics["processedRows"],
            time_cell(utc(&metrics["lastSyncDateTime"])),
            error_text([&table["error"]])
        ]
    });
    let table =
        Table::of(&["table", "status", "rows_processed", "last_sync_utc", "error"], rows).without_empty(&["error"]);
    Ok(reply.with("mirroring", text(&whole["status"])).with("error", error_text([&whole["error"]])).table(table))
}
