//! Finds the SQL server and database behind an item.

use std::time::Instant;

use futures_util::future::join_all;
use serde_json::Value;

use super::hosted_sql::SqlItem;
use super::model::{Item, Workspace};
use super::names::{Names, matching};
use crate::error::{Error, Kind, Result};
use crate::item_kind::ItemKind;

/// Item types that answer queries, each with the collection whose list carries its server.
const COLLECTIONS: &[(ItemKind, &str)] = &[
    (ItemKind::Lakehouse, "lakehouses"),
    (ItemKind::Warehouse, "warehouses"),
    (ItemKind::SqlDatabase, "sqlDatabases"),
    (ItemKind::MirroredDatabase, "mirroredDatabases"),
    (ItemKind::MirroredAzureDatabricksCatalog, "mirroredAzureDatabricksCatalogs"),
    (ItemKind::MirroredCatalog, "mirroredCatalogs"),
    (ItemKind::SnowflakeDatabase, "snowflakeDatabases"),
    (ItemKind::WarehouseSnapshot, "warehouseSnapshots"),
    (ItemKind::KqlDatabase, "kqlDatabases"),
];
/// The first two of them are nearly always what is meant.
const USUAL: usize = 2;

#[derive(Debug, Clone)]
pub struct Endpoint {
    /// A host name, perhaps with `,port`.
    pub server: String,
    pub database: String,
    pub item: SqlItem,
}

pub fn sql_kinds() -> Vec<ItemKind> {
    COLLECTIONS
        .iter()
        .map(|(kind, _)| kind.clone())
        .filter(|kind| *kind != ItemKind::KqlDatabase)
        .chain([ItemKind::SqlEndpoint])
        .collect()
}

impl Item {
    pub fn endpoint(&self) -> Result<Endpoint> {
        let properties = &self.properties;
        let twin = &self.properties["sqlEndpointProperties"];
        let server = [&properties["serverFqdn"], &twin["connectionString"], &properties["connectionString"]];
        let Some(server) = server.into_iter().filter_map(Value::as_str).find(|server| !server.is_empty()) else {
            let status = twin["provisioningStatus"].as_str().unwrap_or("unknown");
            let message =
                format!("{} `{}` has no SQL endpoint yet. Provisioning status: {status}", self.kind, self.name);
            return Err(Error::of(Kind::NotFound, message)
                .hint("A new one takes a minute or two. After `Failed`, retry in the portal."));
        };
        let database = match properties["databaseName"].as_str() {
            Some(name) if self.kind == ItemKind::SqlDatabase => name,
            _ => &self.name,
        };
        // The hosted server knows a lakehouse by its endpoint's id, and a mirror by its own.
        let endpoint_id =
            twin["id"].as_str().and_then(|id| id.parse().ok()).filter(|_| self.kind != ItemKind::MirroredDatabase);
        let item = SqlItem { workspace: self.workspace_id, id: endpoint_id.unwrap_or(self.id) };
        Ok(Endpoint { server: server.to_owned(), database: database.to_owned(), item })
    }
}

impl Names {
    /// The item with its properties. `likely` hears of a probable answer while the full list, which alone can
    /// show an ambiguity, is still being read.
    pub async fn typed_item(
        &self,
        workspace: &Workspace,
        wanted: &str,
        kinds: &[ItemKind],
        likely: impl Fn(&Item),
    ) -> Result<Item> {
        let began = Instant::now();
        drop(self.collection(workspace.id, "items"));
        let usual = COLLECTIONS[..if kinds.len() == 1 { COLLECTIONS.len() } else { USUAL }]
            .iter()
            .filter(|(kind, _)| kinds.contains(kind));
        let usual = join_all(usual.map(|(_, collection)| self.collection(workspace.id, collection))).await;
        let usual: Vec<_> = usual.iter().flatten().flat_map(|items| items.iter()).collect();
        if let [item] = matching(wanted, usual.iter().copied())[..] {
            likely(item);
        }
        let pick = |all: &[Item]| Ok(parent_or_self(self.pick(workspace, all, wanted, kinds)?, all).clone());
        let item = &self.look_up(workspace.id, "items", began, pick).await?;
        if let Some(known) = usual.iter().find(|known| known.id == item.id && known.name == item.name) {
            return Ok((*known).clone());
        }
        let Some(collection) = collection_of(item) else {
            if item.kind != ItemKind::SqlEndpoint {
                return Ok(item.clone());
            }
            return Ok(Item { properties: self.lone_endpoint(workspace.id, item.id).await?, ..item.clone() });
        };
        let same = |typed: &[Item]| self.pick(workspace, typed, &item.id.to_string(), &[]).cloned();
        let typed = self.look_up(workspace.id, collection, began, same).await?;
        Ok(Item { properties: typed.properties, ..item.clone() })
    }
}

/// An SQL endpoint stands for its parent, which has the same server. An SQL database has another, and another engine.
fn parent_or_self<'a>(item: &'a Item, all: &'a [Item]) -> &'a Item {
    if item.kind != ItemKind::SqlEndpoint {
        return item;
    }
    let is_parent = |other: &&Item| {
        other.name == item.name
            && !matches!(other.kind, ItemKind::KqlDatabase | ItemKind::SqlDatabase)
            && collection_of(other).is_some()
    };
    all.iter().find(is_parent).unwrap_or(item)
}

fn collection_of(item: &Item) -> Option<&'static str> {
    COLLECTIONS.iter().find(|(kind, _)| *kind == item.kind).map(|(_, collection)| *collection)
}
