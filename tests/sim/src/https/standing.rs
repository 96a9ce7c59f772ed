//! Capacities, git and deployment pipelines.

use serde_json::{Value, json};

use super::definitions::accept;
use super::fabric::{error, forbidden, no_route};
use super::message::{Request, Response};
use super::paging::page;
use crate::world::id_of;
use crate::{Role, State, User, Workspace, World};

pub fn capacities(state: &State, request: &Request) -> Result<Response, Response> {
    let capacity = json!({
        "id": id_of("capacity").to_string(), "displayName": "contoso-weu", "sku": "F64", "region": "West Europe", "state": "Active",
    });
    page(state, request, "value", [capacity].into_iter())
}

pub fn git(state: &State, workspace: &Workspace, role: Role, route: &str) -> Result<Response, Response> {
    if role == Role::Viewer {
        return Err(forbidden());
    }
    let head = "eaa737b48cda41b37ffefac772ea48f6fed3eac4";
    match (route, &workspace.uncommitted) {
        ("connection", None) => Response::ok(
            json!({"gitConnectionState": "NotConnected", "gitProviderDetails": null, "gitSyncDetails": null}),
        ),
        ("connection", Some(_)) => Response::ok(json!({
            "gitConnectionState": "ConnectedAndInitialized",
            "gitProviderDetails": {
                "gitProviderType": "GitHub", "ownerName": "contoso", "repositoryName": "retail", "branchName": "main", "directoryName": "/",
            },
            "gitSyncDetails": {"head": head, "lastSyncTime": "2026-12-20T09:26:43.153"},
        })),
        ("myGitCredentials" | "status", None) => {
            Err(error(400, "WorkspaceNotConnectedToGit", "The workspace is not connected to git"))
        }
        ("myGitCredentials", Some(_)) => Response::ok(json!({"source": "Automatic"})),
        ("status", Some(names)) => {
            let change = |item: &crate::Item| {
                let identifier = json!({"objectId": item.id.to_string()});
                let metadata = json!({"itemIdentifier": identifier, "itemType": item.kind, "displayName": item.name});
                json!({"itemMetadata": metadata, "workspaceChange": "Modified", "conflictType": "None"})
            };
            let changes: Vec<_> =
                workspace.items.iter().filter(|item| names.contains(&item.name)).map(change).collect();
            Ok(accept(state, json!({"workspaceHead": head, "remoteCommitHash": head, "changes": changes})))
        }
        _ => Err(no_route()),
    }
}

/// A workspace that was deployed to is the second stage of a pipeline, which its admins administer.
pub fn deployments(
    state: &State,
    world: &World,
    user: &User,
    path: &[&str],
    request: &Request,
) -> Result<Response, Response> {
    let mut targets =
        world.workspaces.iter().filter(|it| it.deployed_at.is_some() && it.role(user) == Some(Role::Admin));
    let id = |workspace: &Workspace, what: &str| id_of(&format!("{}/{what}", workspace.name)).to_string();
    let pipeline = |workspace: &Workspace| json!({"id": id(workspace, "pipeline"), "displayName": format!("{} release", workspace.name)});
    let [wanted, rest @ ..] = path else {
        return page(state, request, "value", targets.map(pipeline).collect::<Vec<Value>>().into_iter());
    };
    let workspace = targets.find(|workspace| id(workspace, "pipeline") == *wanted).ok_or_else(no_route)?;
    match rest {
        [] => {
            let mut whole = pipeline(workspace);
            whole["stages"] = json!([
                {"id": id(workspace, "test"), "order": 0, "displayName": "Test", "isPublic": false},
                {"id": id(workspace, "production"), "order": 1, "displayName": "Production", "isPublic": true, "workspaceId": workspace.id.to_string()},
            ]);
            Response::ok(whole)
        }
        ["operations"] => {
            let operation = |status: &str, time: &str, from: &str, to: &str| {
                json!({
                    "id": id(workspace, time), "type": "Deploy", "status": status, "lastUpdatedTime": time, "executionStartTime": time,
                    "sourceStageId": id(workspace, from), "targetStageId": id(workspace, to),
                })
            };
            let operations = [
                operation("Failed", "2026-01-05T08:00:00Z", "test", "production"),
                operation("Succeeded", workspace.deployed_at.as_deref().unwrap(), "test", "production"),
                operation("Succeeded", "2026-12-29T08:00:00Z", "production", "test"),
            ];
            page(state, request, "value", operations.into_iter())
        }
        _ => Err(no_route()),
    }
}
