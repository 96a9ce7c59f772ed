//! Fabric's own record of which items depend on which, across workspaces.

use serde::Deserialize;
use uuid::Uuid;

use super::http::Http;
use super::model::{Item, Workspace, or_default};
use super::request::Request;
use crate::error::Result;

#[derive(Deserialize)]
pub struct Relations {
    #[serde(default, deserialize_with = "or_default")]
    pub items: Vec<Item>,
    #[serde(default, deserialize_with = "or_default")]
    pub relations: Vec<Relation>,
    #[serde(default, deserialize_with = "or_default")]
    pub workspaces: Vec<Workspace>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Relation {
    pub item_id: Uuid,
    pub dependent_on_item_id: Uuid,
}

#[derive(strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Direction {
    Upstream,
    Downstream,
}

pub async fn of_item(http: &Http, workspace: Uuid, item: Uuid, direction: Direction) -> Result<Relations> {
    http.json(
        &Request::fabric(&format!("workspaces/{workspace}/items/{item}/relations/{direction}")).query("beta", "true"),
    )
    .await
}
