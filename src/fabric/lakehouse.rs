//! A lakehouse's tables, from the two HTTP routes that list them.

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::http::Http;
use super::request::Request;
use crate::config::Service;
use crate::error::Result;

const SCHEMAS_AT_ONCE: usize = 8;

#[derive(Default, Deserialize)]
pub struct LakeTable {
    #[serde(rename = "schema_name")]
    pub schema: Option<String>,
    pub name: String,
    #[serde(rename = "type", alias = "table_type")]
    pub kind: Option<String>,
    #[serde(alias = "data_source_format")]
    pub format: Option<String>,
}

/// Refused for a lakehouse with schemas.
pub async fn tables_from_fabric(http: &Http, workspace: Uuid, lakehouse: Uuid) -> Result<Vec<LakeTable>> {
    http.list(
        &Request::fabric(&format!("workspaces/{workspace}/lakehouses/{lakehouse}/tables")).query("maxResults", "100"),
    )
    .await
}

/// Refused for a Viewer.
pub async fn tables_from_onelake(http: &Http, workspace: Uuid, lakehouse: Uuid) -> Result<Vec<LakeTable>> {
    #[derive(Deserialize)]
    struct Schema {
        name: String,
    }

    let route = |list: &str| {
        Request::get(Service::OneLakeTables, &format!("delta/{workspace}/{lakehouse}/api/2.1/unity-catalog/{list}"))
            .query("catalog_name", &lakehouse.to_string())
    };
    let schemas: Vec<Schema> = catalog_list(http, route("schemas")).await?;
    let lists =
        stream::iter(schemas).map(|schema| catalog_list(http, route("tables").query("schema_name", &schema.name)));
    lists.buffered(SCHEMAS_AT_ONCE).try_concat().await
}

async fn catalog_list<T: DeserializeOwned>(http: &Http, first: Request) -> Result<Vec<T>> {
    #[derive(Deserialize)]
    struct Page<T> {
        #[serde(alias = "schemas")]
        tables: Option<Vec<T>>,
        next_page_token: Option<String>,
    }

    let mut all = Vec::new();
    let mut pages = super::paging::Progress::default();
    let mut request = first.clone();
    loop {
        let page: Page<T> = http.json(&request).await?;
        all.extend(page.tables.into_iter().flatten());
        let Some(token) = pages.next(page.next_page_token)? else { return Ok(all) };
        request = first.clone().query("page_token", &token);
    }
}

/// Fabric's own list comes first where it can work, because it takes one call and not two.
pub async fn tables(http: &Http, workspace: Uuid, lakehouse: &super::Item) -> Result<Vec<LakeTable>> {
    if lakehouse.properties["defaultSchema"].is_null() {
        match tables_from_fabric(http, workspace, lakehouse.id).await {
            Err(error) if error.is_refusal() => {}
            outcome => return outcome,
        }
    }
    tables_from_onelake(http, workspace, lakehouse.id).await
}
