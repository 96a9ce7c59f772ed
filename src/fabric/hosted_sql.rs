//! Fabric's hosted MCP server for SQL endpoints, which takes T-SQL over HTTPS and answers in CSV. It is a preview,
//! and reports disagree on its address and on its tool's name, so each has a second try.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;

use super::http::Http;
pub use super::request::SqlItem;
use super::request::{Door, NonGet, Request, SqlTool};
use crate::error::{Error, Kind, Result};
use crate::sql::guard::ReadOnlySql;
use crate::sync::lock;

/// The server gives up after 300 seconds.
const TIMEOUT: Duration = Duration::from_secs(320);
const COLD_WORKSPACE: &str = "Could not obtain activation parameters";

pub enum Answer {
    /// `rows` is the count that the server states beside it.
    Csv {
        text: String,
        rows: Option<usize>,
    },
    NoResult,
    /// The engine's message, which comes without its number.
    SqlError(String),
}

pub struct HostedSql {
    http: Arc<Http>,
    /// What worked last, so that a second try costs one call in all.
    way: Mutex<(Door, SqlTool)>,
}

impl HostedSql {
    pub fn new(http: Arc<Http>) -> Self {
        Self { http, way: Mutex::new((Door::Global, SqlTool::Live)) }
    }

    /// `patience` does not count a wait for the quota. A query cannot be stopped, so it is never sent twice.
    pub async fn call(&self, item: SqlItem, query: &ReadOnlySql, patience: Duration) -> Result<Answer> {
        let (mut door, mut tool) = *lock(&self.way);
        let first_door = door;
        let other_door = if door == Door::Global { Door::Item } else { Door::Global };
        let mut was_cold = false;
        loop {
            let request = Request::of(NonGet::HostedSql { item, door, tool, query })
                .with_timeout(patience.min(TIMEOUT))
                .only_once();
            let message = match self.http.send(&request).await {
                Err(error) if error.kind == Kind::NotFound && door == first_door => {
                    door = other_door;
                    continue;
                }
                response => response.map_err(advise)?.rpc_answer()?,
            };
            let Some(said) = failure(&message) else {
                *lock(&self.way) = (door, tool);
                return read(&message["result"]);
            };
            let is_cold = said.contains(COLD_WORKSPACE);
            if is_cold && !was_cold {
                was_cold = true;
            } else if is_cold && door == first_door {
                door = other_door;
            } else if is_unknown_tool(&said) && tool == SqlTool::Live {
                tool = SqlTool::Documented;
            } else {
                return Ok(Answer::SqlError(said));
            }
        }
    }
}

fn advise(error: Error) -> Error {
    match error.kind {
        Kind::NotFound => error.hint("Fabric's hosted SQL server is a preview, and may be turned off in this tenant."),
        _ => error,
    }
}

fn is_unknown_tool(said: &str) -> bool {
    let said = said.to_lowercase();
    said.contains("unknown tool") || (said.contains(&format!("tool '{}'", SqlTool::Live)) && said.contains("not found"))
}

fn texts(result: &Value) -> impl Iterator<Item = &str> {
    result["content"].as_array().into_iter().flatten().filter_map(|block| block["text"].as_str())
}

fn failure(message: &Value) -> Option<String> {
    if message["result"]["isError"] != true {
        return message["error"]["message"].as_str().map(str::to_owned);
    }
    let said = texts(&message["result"]).collect::<Vec<_>>().join(" ");
    Some(said.strip_prefix("Error -32002: ").unwrap_or(&said).to_owned())
}

fn read(result: &Value) -> Result<Answer> {
    let count = |text: &str| text.strip_prefix("Query returned ")?.split(' ').next()?.replace(',', "").parse().ok();
    let rows = texts(result).find_map(count);
    let blocks = result["content"].as_array().into_iter().flatten();
    let files: Vec<_> = blocks.filter_map(|block| block["resource"]["text"].as_str()).collect();
    match (&files[..], rows) {
        ([text], _) => Ok(Answer::Csv { text: (*text).to_owned(), rows }),
        ([], Some(0)) => Ok(Answer::NoResult),
        _ => Err(Error::new("Fabric's hosted SQL server answered in a shape that this program does not know.")
            .code("UnknownShape")
            .hint("Please report this, with the output of: fabric-mcp doctor --all")),
    }
}
