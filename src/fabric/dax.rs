//! DAX through Power BI's executeQueries, which reports errors and truncation inside HTTP 200.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::failure;
use super::http::{Http, unreadable};
use super::model::Workspace;
use super::request::{NonGet, Request};
use crate::error::{Error, Kind, Result};
use crate::table::{Members, Table};

const MOST_ROWS: usize = 100_000;
const MOST_VALUES: usize = 1_000_000;
/// The service cuts at 15 MB, by a measure of its own and perhaps without a word.
const NEARLY_TOO_LARGE: usize = 13_500_000;
/// The engine gives up after 225 seconds.
const TIMEOUT: Duration = Duration::from_secs(240);

pub struct DaxResult {
    pub table: Table,
    /// Why the rows may not be all.
    pub cut_short: Option<String>,
}

#[derive(Deserialize)]
struct Level<'a> {
    #[serde(alias = "results", borrow)]
    tables: Option<Vec<Level<'a>>>,
    #[serde(borrow)]
    rows: Option<Vec<Members<'a>>>,
    error: Option<Value>,
}

pub async fn query(http: &Http, model: Uuid, dax: &str) -> Result<DaxResult> {
    decode(
        http.send(&Request::of(NonGet::Dax { model, query: dax }).with_timeout(TIMEOUT))
            .await
            .map_err(advise)?
            .json_text(),
    )
}

/// The model's workspace and id.
pub async fn model_of_report(http: &Http, workspace: &Workspace, report: Uuid) -> Result<(Uuid, Uuid)> {
    let found: Value = http.json(&Request::in_group(workspace, &format!("reports/{report}"))).await?;
    let id = |key: &str| found[key].as_str()?.parse().ok();
    let model = id("datasetId").ok_or_else(|| Error::new("The report has no semantic model."))?;
    Ok((id("datasetWorkspaceId").unwrap_or(workspace.id), model))
}

fn advise(error: Error) -> Error {
    match error.kind {
        Kind::Forbidden | Kind::NotFound => error.hint(
            "DAX needs the Build permission on the model, which Read or the Viewer role does not give, and the tenant \
             setting \"Semantic Model Execute Queries REST API\".",
        ),
        _ => error,
    }
}

fn decode(body: &[u8]) -> Result<DaxResult> {
    let top: Level = serde_json::from_slice(body).map_err(unreadable)?;
    let results: Vec<_> = top.tables.iter().flatten().collect();
    let tables: Vec<_> = results.iter().flat_map(|result| result.tables.iter().flatten()).collect();
    let reported =
        [&top].into_iter().chain(results).chain(tables.iter().copied()).find_map(|level| level.error.as_ref()).map(
            |error| {
                let error = failure::from_body(error);
                format!("{} ({})", error.message, error.code.unwrap_or_default())
            },
        );
    let rows = tables.first().and_then(|table| table.rows.as_deref()).unwrap_or_default();
    if tables.is_empty() || (rows.is_empty() && reported.is_some()) {
        return Err(Error::of(
            Kind::Rejected,
            format!("The DAX query failed: {}", reported.as_deref().unwrap_or("there is no result")),
        ));
    }
    let table = Table::of_objects(rows);
    let at_a_limit = rows.len() >= MOST_ROWS
        || (rows.len() + 1) * table.columns.len() > MOST_VALUES
        || body.len() > NEARLY_TOO_LARGE;
    let cut_short = (reported.map(|said| format!("The service cut the result short: {said}")))
        .or((tables.len() > 1).then(|| "Only the first EVALUATE is shown.".into()))
        .or(at_a_limit.then(|| "The result is at or near the service's limit of 100,000 rows, 1,000,000 values or 15 MB, and may be cut.".into()));
    Ok(DaxResult { table, cut_short })
}
