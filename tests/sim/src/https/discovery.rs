//! Catalog search, item relations and shortcuts.

use serde_json::{Value, json};

use super::fabric::{error, no_route};
use super::message::{Request, Response};
use crate::{Item, User, Workspace, World};

/// Dataflows are left out, and a workspace's name matches too.
pub fn search<'a>(visible: impl Iterator<Item = &'a Workspace>, asked: &Value) -> Result<Response, Response> {
    // The token carries the search, and is refused beside it.
    let resumed: Option<Value> = asked["continuationToken"].as_str().map(|token| serde_json::from_str(token).unwrap());
    if resumed.is_some() && ["search", "filter"].iter().any(|key| asked.get(key).is_some()) {
        return Err(error(400, "ConflictingFilterParameters", "A continuation token cannot come with a search."));
    }
    let asked = resumed.as_ref().unwrap_or(asked);
    let text = asked["search"].as_str().unwrap_or_default().to_lowercase();
    let kind = asked["filter"].as_str().and_then(|filter| filter.strip_prefix("Type eq '")?.strip_suffix('\''));
    let start = asked["start"].as_u64().unwrap_or(0) as usize;
    let size = asked["pageSize"].as_u64().filter(|size| (1..=1000).contains(size)).ok_or_else(no_route)? as usize;
    let all = visible.flat_map(|workspace| workspace.items.iter().map(move |item| (workspace, item)));
    let found = all.filter(|(workspace, item)| {
        let matches =
            [&item.name, &item.description, &workspace.name].iter().any(|it| it.to_lowercase().contains(&text));
        matches && item.kind != "Dataflow" && kind.is_none_or(|kind| item.kind == kind)
    });
    let entry = |(workspace, item): (&Workspace, &Item)| {
        let place = json!({"workspace": {"id": workspace.id.to_string(), "displayName": workspace.name}});
        json!({"id": item.id.to_string(), "type": item.kind, "displayName": item.name, "description": item.description, "catalogEntryType": "FabricItem", "hierarchy": place})
    };
    let page: Vec<_> = found.skip(start).take(size).map(entry).collect();
    let mut next = asked.clone();
    next["start"] = json!(start + size);
    Response::ok(json!({"continuationToken": (page.len() == size).then(|| next.to_string()), "value": page}))
}

/// Direct neighbours only, even those in workspaces that the caller cannot open.
pub fn relations(
    world: &World,
    user: &User,
    id: &str,
    direction: &str,
    request: &Request,
) -> Result<Response, Response> {
    let (_, own, _) = world
        .visible(user, |item| [item.id, item.twin_id()].iter().any(|own| own.to_string() == id))
        .filter(|_| request.query("beta") == Some("true"))
        .ok_or_else(no_route)?;
    let (mut items, mut relations, mut workspaces) = (Vec::new(), Vec::new(), Vec::new());
    for (workspace, other) in
        world.workspaces.iter().flat_map(|workspace| workspace.items.iter().map(move |item| (workspace, item)))
    {
        let (from, to) = if direction == "upstream" { (own, other) } else { (other, own) };
        if from.upstream.contains(&to.id) {
            items.push(json!({"id": other.id.to_string(), "type": other.kind, "displayName": other.name, "workspaceId": workspace.id.to_string()}));
            relations.push(json!({"itemId": from.id.to_string(), "dependentOnItemId": to.id.to_string(), "relationType": "Datasource"}));
            workspaces.push(json!({"id": workspace.id.to_string(), "displayName": workspace.name}));
        }
    }
    workspaces.dedup();
    Response::ok(json!({"items": items, "relations": relations, "workspaces": workspaces}))
}

pub fn shortcuts(item: &Item) -> Vec<Value> {
    item.parts.get("shortcuts.metadata.json").and_then(|json| serde_json::from_slice(json).ok()).unwrap_or_default()
}
