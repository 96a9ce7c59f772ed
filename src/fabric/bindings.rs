//! What a definition refers to and does not hold: connections, and a variable library's active values.

use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::http::Http;
use super::model::{Item, or_default};
use super::request::Request;
use crate::error::Result;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Connection {
    /// One that an item makes by itself has none.
    pub id: Option<Uuid>,
    display_name: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    connection_details: Details,
}

#[derive(Default, Deserialize)]
struct Details {
    #[serde(rename = "type")]
    kind: Option<String>,
    path: Option<String>,
}

impl Connection {
    /// Its name, and the type and address of its source.
    pub fn describe(&self) -> String {
        let details = &self.connection_details;
        let source: Vec<_> = details.kind.iter().chain(&details.path).map(String::as_str).collect();
        match &self.display_name {
            Some(name) => format!("{name}: {}", source.join(" ")),
            None => source.join(" "),
        }
    }
}

/// Only those on which the user has a role. A workspace's admin has none on a colleague's.
pub async fn own_connections(http: &Http) -> Result<Vec<Connection>> {
    http.list(&Request::fabric("connections")).await
}

/// It needs the right to write the item, as its definition does.
pub async fn connections_of(http: &Http, workspace: Uuid, item: &Item) -> Result<Vec<Connection>> {
    http.list(&Request::fabric(&format!("workspaces/{workspace}/items/{}/connections", item.id))).await
}

pub async fn active_value_set(http: &Http, workspace: Uuid, library: &Item) -> Result<Option<String>> {
    let reply: Value =
        http.json(&Request::fabric(&format!("workspaces/{workspace}/variableLibraries/{}", library.id))).await?;
    Ok(reply["properties"]["activeValueSetName"].as_str().map(str::to_owned))
}
