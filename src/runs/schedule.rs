//! An item's schedules, in words.

use chrono::Utc;
use serde_json::Value;
use uuid::Uuid;

use super::{KINDS, Run, text, utc};
use crate::analysis::Definition;
use crate::error::{Error, Kind, Result};
use crate::fabric::{Http, Item, Request, Workspace};
use crate::item_kind::ItemKind;

/// Times are in the schedule's own zone.
pub async fn schedule(http: &Http, workspace: &Workspace, item: &Item, runs: &[Run]) -> Result<String> {
    let schedules = if item.kind == ItemKind::SemanticModel {
        vec![http.json(&Request::in_group(workspace, &format!("datasets/{}/refreshSchedule", item.id))).await?]
    } else {
        of_jobs(http, item, runs).await?
    };
    Ok(if schedules.is_empty() { "none".into() } else { schedules.iter().map(describe).collect::<Vec<_>>().join("; ") })
}

/// Whether a schedule is enabled and has not ended. A git export keeps them in a file of the item's.
pub async fn is_scheduled(http: &Http, workspace: Option<Uuid>, item: &Definition) -> Result<bool> {
    let schedules = match workspace.zip(item.id) {
        Some((workspace_id, id)) => {
            of_jobs(http, &Item { id, workspace_id, kind: item.kind.clone(), ..Item::default() }, &[]).await?
        }
        None => {
            let Some(part) = item.part(".schedules") else { return Ok(false) };
            let file: Value =
                serde_json::from_str(part.text().unwrap_or_default()).map_err(|error| Error::new(error.to_string()))?;
            file["schedules"].as_array().cloned().unwrap_or_default()
        }
    };
    let has_ended =
        |schedule: &Value| utc(&schedule["configuration"]["endDateTime"]).is_some_and(|end| end < Utc::now());
    Ok(schedules.iter().any(|schedule| schedule["enabled"] == true && !has_ended(schedule)))
}

/// The scheduler's name for a job is not always the one in its history: a dataflow's `Refresh` is scheduled as
/// `Execute`. So the history's name is only the second try.
async fn of_jobs(http: &Http, item: &Item, runs: &[Run]) -> Result<Vec<Value>> {
    let jobs = Request::fabric(&format!("workspaces/{}/items/{}/jobs", item.workspace_id, item.id));
    let usual = KINDS.iter().find(|(kind, _)| *kind == item.kind).map_or("Execute", |(_, job)| job);
    let scheduled = runs.iter().find(|run| run.trigger.as_deref() == Some("Scheduled"));
    let seen = scheduled.and_then(|run| run.job_type.as_deref()).filter(|seen| *seen != usual);
    let first = http.list(&jobs.clone().segments(&[usual, "schedules"])).await;
    let found_none = first.as_ref().map_or_else(|error| error.kind == Kind::Rejected, Vec::is_empty);
    match seen {
        Some(seen) if found_none => http.list(&jobs.segments(&[seen, "schedules"])).await.or(first),
        _ => first,
    }
}

fn describe(schedule: &Value) -> String {
    let own = schedule.get("configuration").unwrap_or(schedule);
    let mut words = Vec::new();
    if let Some(minutes) = own["interval"].as_u64() {
        words.push(format!("every {minutes} minutes"));
    } else if own["occurrence"].is_object() {
        words.push(format!("every {} months on {}", own["recurrence"], own["occurrence"]));
    } else {
        words.extend(text(&own["type"]));
    }
    for key in ["weekdays", "days", "times", "localTimeZoneId"] {
        match &own[key] {
            Value::Array(all) => words.push(all.iter().filter_map(text).collect::<Vec<_>>().join(", ")),
            other => words.extend(text(other)),
        }
    }
    if schedule["enabled"] != true {
        words.push("(disabled)".into());
    }
    if let Some(end) = utc(&own["endDateTime"])
        && end < Utc::now()
    {
        words.push(format!("(ended {})", end.format("%F")));
    }
    words.join(" ")
}
