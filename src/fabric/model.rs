//! Workspaces and items, cut down to what the tools use. The service breaks its own schema with nulls and
//! missing fields, so only ids are required.

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use uuid::Uuid;

use crate::item_kind::ItemKind;

pub fn or_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Workspace {
    pub id: Uuid,
    #[serde(rename = "displayName", default, deserialize_with = "or_default")]
    pub name: String,
    #[serde(rename = "type", default, deserialize_with = "or_default")]
    pub kind: WorkspaceKind,
    pub description: Option<String>,
    pub capacity_id: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, strum::Display)]
pub enum WorkspaceKind {
    #[default]
    Workspace,
    /// My workspace.
    Personal,
    /// The user has no role in it, and knows only its id.
    #[serde(skip)]
    Unlisted,
    #[serde(untagged)]
    #[strum(to_string = "{0}")]
    Other(String),
}

impl Workspace {
    pub fn unlisted(id: Uuid) -> Self {
        Self { id, name: id.to_string(), kind: WorkspaceKind::Unlisted, description: None, capacity_id: None }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    pub id: Uuid,
    #[serde(default, deserialize_with = "or_default")]
    pub workspace_id: Uuid,
    #[serde(rename = "displayName", default, deserialize_with = "or_default")]
    pub name: String,
    #[serde(rename = "type", default, deserialize_with = "or_default")]
    pub kind: ItemKind,
    pub description: Option<String>,
    pub folder_id: Option<Uuid>,
    /// Only the typed routes, such as `/lakehouses`, fill this.
    #[serde(default)]
    pub properties: Value,
}
