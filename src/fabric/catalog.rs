//! The tenant-wide catalog: one call in place of one a workspace. New items can take a day to appear in it,
//! and dataflows never do.

use serde::Deserialize;
use serde_json::{Value, json};

use super::http::Http;
use super::model::{Item, Workspace, or_default};
use super::names::Names;
use super::paging::Progress;
use super::request::{NonGet, Request};
use crate::error::Result;

#[derive(Deserialize)]
pub struct Listed {
    #[serde(flatten)]
    item: Item,
    hierarchy: Hierarchy,
}

#[derive(Deserialize)]
struct Hierarchy {
    workspace: Workspace,
}

/// Up to this many workspaces are listed one by one, which unlike the catalog is never out of date.
pub const MOST_LISTED: usize = 30;

/// At least the items that match `text` and `kind`, and a note on what may be missing.
pub async fn tenant_items(
    names: &Names,
    http: &Http,
    text: &str,
    kind: Option<&'static str>,
) -> Result<(Vec<(Workspace, Item)>, Option<String>)> {
    let workspaces = names.workspaces().await?;
    if workspaces.len() > MOST_LISTED {
        let found = search(http, text, kind)
            .await?
            .into_iter()
            .map(|listed| (listed.hierarchy.workspace, listed.item))
            .collect();
        return Ok((
            found,
            Some("This comes from Fabric's catalog, which lacks dataflows and can lack the last day's items.".into()),
        ));
    }
    let lists =
        super::scan("workspaces", workspaces.iter().map(|it| it.id).collect(), |id| names.fresh_items(id)).await;
    let unread: Vec<_> = workspaces
        .iter()
        .zip(&lists)
        .filter(|(_, items)| items.is_err())
        .map(|(workspace, _)| &workspace.name)
        .collect();
    let found = workspaces.iter().zip(&lists).flat_map(|(workspace, items)| {
        items.iter().flat_map(|items| items.iter()).map(move |item| (workspace.clone(), item.clone()))
    });
    let note = (!unread.is_empty())
        .then(|| format!("These workspaces could not be listed: {}.", crate::text::quoted_list(unread)));
    Ok((found.filter(|(_, item)| kind.is_none_or(|kind| item.kind.name() == kind)).collect(), note))
}

/// `text` is matched against names, descriptions and workspaces' names.
pub async fn search(http: &Http, text: &str, kind: Option<&'static str>) -> Result<Vec<Listed>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page {
        #[serde(default, deserialize_with = "or_default")]
        value: Vec<Value>,
        continuation_token: Option<String>,
    }

    let mut search = json!({"search": text, "pageSize": 1000});
    if let Some(kind) = kind {
        search["filter"] = format!("Type eq '{kind}'").into();
    }
    let mut all = Vec::new();
    let mut pages = Progress::default();
    loop {
        let page: Page = http.json(&Request::of(NonGet::SearchCatalog { search: search.clone() })).await?;
        // An entry that is not an item in a workspace is of no use here.
        all.extend(page.value.into_iter().filter_map(|entry| serde_json::from_value(entry).ok()));
        let Some(token) = pages.next(page.continuation_token)? else { return Ok(all) };
        // The token holds the search, and is refused beside it.
        search = json!({"continuationToken": token});
    }
}
