//! getDefinition, and the long-running operations behind it.

use std::time::Instant;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use uuid::Uuid;

use super::fabric::{error, forbidden, no_route};
use super::message::{Request, Response};
use crate::{Item, Role, State};

const WITHOUT_DEFINITION: &[&str] =
    &["Warehouse", "WarehouseSnapshot", "SQLEndpoint", "Dashboard", "Datamart", "MLModel", "MLExperiment"];
const LONG_RUNNING: &[&str] =
    &["Notebook", "Report", "SemanticModel", "Eventhouse", "KQLDatabase", "SQLDatabase", "Environment"];
/// Where the real service points. No token may follow.
const ELSEWHERE: &str = "https://wabi-west-europe-redirect.analysis.windows.net/v1/operations";

pub fn get(state: &State, item: &Item, role: Role, request: &Request) -> Result<Response, Response> {
    if WITHOUT_DEFINITION.contains(&&*item.kind) || item.encrypting_label {
        return Err(error(400, "OperationNotSupportedForItem", "Operation not supported for requested item"));
    }
    if role == Role::Viewer {
        return Err(forbidden());
    }
    if item.protected_label {
        return Err(error(403, "ItemHasProtectedLabel", "The item has a protected label"));
    }
    let format = request.query("format");
    if !matches!(
        (&*item.kind, format),
        (_, None) | ("Notebook", Some("ipynb" | "fabricGitSource")) | ("SemanticModel", Some("TMDL" | "TMSL"))
    ) {
        return Err(error(400, "InvalidDefinitionFormat", "The requested format is invalid"));
    }
    let result = json!({"definition": {"parts": parts(item, format, "")}});
    if LONG_RUNNING.contains(&&*item.kind) { Ok(accept(state, result)) } else { Response::ok(result) }
}

/// It leaves out, without a word, what the caller may not read.
pub fn export(
    state: &State,
    workspace: &crate::Workspace,
    role: Role,
    request: &Request,
) -> Result<Response, Response> {
    if state.switches().no_bulk_export || request.query("beta") != Some("true") || request.json()["mode"] != "All" {
        return Err(no_route());
    }
    if role == Role::Viewer {
        return Err(forbidden());
    }
    let items: Vec<_> = workspace
        .items
        .iter()
        .filter(|item| !WITHOUT_DEFINITION.contains(&&*item.kind) && !item.protected_label && !item.encrypting_label)
        .collect();
    let root = |item: &Item| {
        format!(
            "/{}{}.{}",
            item.folder.as_ref().map(|folder| format!("{folder}/")).unwrap_or_default(),
            item.name,
            item.kind
        )
    };
    let index: Vec<_> = items.iter().map(|item| json!({"id": item.id.to_string(), "rootPath": root(item)})).collect();
    let all: Vec<_> = items.iter().flat_map(|item| parts(item, None, &format!("{}/", root(item)))).collect();
    Ok(accept(state, json!({"itemDefinitionsIndex": index, "definitionParts": all})))
}

/// An item may hold its content in two formats, and gives the one asked for.
pub fn files(item: &Item, format: Option<&str>, logical_id: Uuid) -> Vec<(String, Vec<u8>)> {
    let is_other = |path: &str| path.ends_with(".ipynb") || path == "model.bim";
    let is_usual = |path: &str| path.starts_with("notebook-content.") && !is_other(path) || path.ends_with(".tmdl");
    let has = |test: &dyn Fn(&str) -> bool| item.parts.keys().any(|path| test(path));
    let other = has(&is_other) && (matches!(format, Some("ipynb" | "TMSL")) || !has(&is_usual));
    let platform = json!({"metadata": {"type": item.kind, "displayName": item.name}, "config": {"version": "2.0", "logicalId": logical_id.to_string()}});
    let own = item
        .parts
        .iter()
        .filter(|(path, _)| *path != ".platform" && if other { !is_usual(path) } else { !is_other(path) });
    own.map(|(path, bytes)| (path.clone(), bytes.clone()))
        .chain([(".platform".into(), format!("{platform:#}").into_bytes())])
        .collect()
}

fn parts(item: &Item, format: Option<&str>, root: &str) -> Vec<Value> {
    let part = |(path, bytes)| json!({"path": format!("{root}{path}"), "payload": BASE64_STANDARD.encode(bytes), "payloadType": "InlineBase64"});
    files(item, format, Uuid::nil()).into_iter().map(part).collect()
}

pub fn accept(state: &State, result: Value) -> Response {
    let id = Uuid::new_v4();
    let ready = Instant::now() + state.switches().operation_time;
    state.operations.lock().unwrap().insert(id.to_string(), (ready, result));
    Response::json(202, &Value::Null)
        .header("Location", format!("{ELSEWHERE}/{id}"))
        .header("x-ms-operation-id", id)
        .header("Retry-After", 20)
}

pub fn operation(state: &State, path: &[&str]) -> Result<Response, Response> {
    let operations = state.operations.lock().unwrap();
    let (ready, result) = path.first().and_then(|id| operations.get(*id)).ok_or_else(no_route)?;
    let status = match (Instant::now() >= *ready, state.switches().operations_fail) {
        (false, _) => "Running",
        (true, true) => "Failed",
        (true, false) => "Succeeded",
    };
    let time = "2026-05-27T14:02:41.4717908";
    let failure = (status == "Failed")
        .then(|| json!({"errorCode": "ExportFailed", "message": "The item could not be exported."}));
    match path {
        [_] => {
            let body = json!({"status": status, "createdTimeUtc": time, "lastUpdatedTimeUtc": time, "percentComplete": null, "error": failure});
            Ok(Response::json(200, &body).header("Retry-After", 5))
        }
        [_, "result"] if status == "Succeeded" => Response::ok(result.clone()),
        _ => Err(error(400, "OperationHasNoResult", "The operation has no result")),
    }
}
