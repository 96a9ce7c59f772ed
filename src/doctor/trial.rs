//! `doctor --all`: tries each assumption on what the tenant holds. A line has our own words and a code, and never a
//! name or a service's message, so it is safe to paste.

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::report::Report;
use crate::config::SqlRoute;
use crate::error::{Error, Result};
use crate::item_kind::ItemKind;
use crate::reply::Shown;
use crate::services::{Located, Services};
use crate::session;
use crate::sql::is_unreached;
use crate::tools::{self};

/// The user may be a Viewer in one place and an admin in the next.
const ITEMS_TRIED: usize = 3;

pub struct Assumption {
    pub claim: &'static str,
    /// The item types that it can be tried on. With none, any item will do.
    pub needs: &'static [ItemKind],
    pub trial: for<'a> fn(Subject<'a>) -> BoxFuture<'a, Result<Finding>>,
}

pub enum Finding {
    Held,
    NothingToTry(&'static str),
}

/// The item that an assumption is tried on.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub services: &'a Services,
    pub at: &'a Located,
}

impl Subject<'_> {
    /// Runs a tool as a client would. Its arguments for the workspace and the item are filled in.
    pub async fn call(self, name: &str, arguments: Value) -> Result<Shown> {
        let tool = tools::all().find(|tool| tool.name == name).ok_or_else(|| Error::new("No such tool."))?;
        let signature = (tool.signature)();
        let mut arguments = arguments.as_object().cloned().unwrap_or_default();
        for parameter in &signature.parameters {
            let id = match &*parameter.name {
                "workspace" | "other_workspace" => self.at.workspace.id,
                "item" | "lakehouse" | "model" | "database" | "report" => self.at.item.id,
                _ => continue,
            };
            arguments.entry(&parameter.name).or_insert(id.to_string().into());
        }
        session::run(self.services, tool, signature.accept(arguments)?).await
    }
}

/// `code` says what is amiss otherwise.
pub fn held_if(holds: bool, code: &str) -> Result<Finding> {
    if holds { Ok(Finding::Held) } else { Err(Error::new(code).code(code)) }
}

pub async fn run(report: &mut Report<'_>, services: &Services, workspace: Option<&str>, assumptions: &[Assumption]) {
    // A failure here has its line already.
    let Ok(workspaces) = super::path::workspaces_to_try(services, workspace).await else { return };
    let lists: Vec<_> = workspaces.iter().map(|workspace| services.names.collection(workspace.id, "items")).collect();
    let mut lists: Vec<_> = workspaces.iter().zip(futures_util::future::join_all(lists).await).collect();
    lists.sort_by_key(|(_, items)| items.as_ref().map_or(0, |items| items.len()));
    let mut all = Vec::new();
    for (workspace, items) in lists {
        match items {
            Ok(items) => {
                all.extend(items.iter().map(|item| Located { workspace: workspace.clone(), item: item.clone() }))
            }
            Err(error) => report.skip("a workspace", &format!("its items cannot be listed: {}", code_of(&error))),
        }
    }
    report.line("\nAssumptions about the service");
    for Assumption { claim, needs, trial } in assumptions {
        let mut outcome = None;
        for at in all.iter().filter(|at| needs.is_empty() || needs.contains(&at.item.kind)).take(ITEMS_TRIED) {
            let tried = trial(Subject { services, at }).await;
            let is_final = tried.as_ref().map_or_else(|error| !error.is_refusal(), |it| matches!(it, Finding::Held));
            if is_final || !matches!(outcome, Some(Err(_))) {
                outcome = Some(tried);
            }
            if is_final {
                break;
            }
        }
        match outcome {
            Some(Ok(Finding::Held)) => report.line(&format!("held  {claim}")),
            Some(Ok(Finding::NothingToTry(why))) => report.line(&format!("none  {claim}: {why}")),
            // The check of the path has said so, and whether HTTPS serves in its place.
            Some(Err(error)) if is_unreached(&error) && services.settings.sql_route != SqlRoute::Tds => {
                report.line(&format!("none  {claim}: port 1433 cannot be reached"))
            }
            Some(Err(error)) => {
                report.fail(claim, Error::new(code_of(&error)).hint("Please report this, with this output."))
            }
            None => {
                report.line(&format!("none  {claim}: no {} to try it on", needs.first().map_or("item", ItemKind::name)))
            }
        }
    }
    report.line("");
}

fn code_of(error: &Error) -> String {
    let status = error.status.map(|status| status.to_string());
    let pieces: Vec<_> = status.into_iter().chain(error.code.clone()).collect();
    if pieces.is_empty() { format!("no code ({:?})", error.kind) } else { pieces.join(" ") }
}
