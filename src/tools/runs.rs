use schemars::JsonSchema;
use serde::Deserialize;

use super::listing::Listing;
use super::{Services, Tool};
use crate::config::Audience;
use crate::error::{Error, Kind, Result};
use crate::fabric::{self, Item};
use crate::item_kind::ItemKind;
use crate::reply::Reply;
use crate::row;
use crate::runs::{self, Cause, KINDS, Run, mirroring, time_cell};
use crate::services::Located;
use crate::table::{Cell, Table};
use crate::text::shorten;

/// Why did it fail? For a workspace: the latest run of each pipeline, notebook, dataflow, copy job, Spark job and model, failures
/// first. For an item: its history and schedule, or a mirrored database's tables. A failed run comes with its root cause.
#[derive(Deserialize, JsonSchema)]
pub struct Runs {
    /// Name, GUID or portal URL
    workspace: String,
    /// Name, GUID or URL
    item: Option<String>,
    /// A run's id; needs `item`
    run: Option<String>,
    /// Only this, such as Failed
    status: Option<String>,
    #[serde(flatten)]
    listing: Listing,
}

impl Tool for Runs {
    const NAME: &str = "fabric_runs";
    const TITLE: &str = "Runs and failures";
    const COMMAND: Option<&str> = Some("runs");

    async fn run(self, services: &Services) -> Result<Reply> {
        services.prepare(&[Audience::PowerBi]);
        let reply = match &self.item {
            Some(item) => self.of_item(services, item).await?,
            None if self.run.is_some() => return Err(Error::new("`run` needs `item`.")),
            None => self.of_workspace(services).await?,
        };
        Ok(self.listing.page::<Self>(services, reply))
    }
}

const RUN_COLUMNS: [&str; 7] = ["status", "start_utc", "seconds", "job", "trigger", "run", "error"];
/// In a workspace's overview, so many failures are followed to their causes.
const FAILURES_FOLLOWED: usize = 5;
const ERROR_IN_A_LIST: usize = 200;

fn cells(run: &Run) -> Vec<Cell> {
    let error = run.error.as_ref().map(|error| shorten(error, ERROR_IN_A_LIST).into_owned());
    row![&run.status, time_cell(run.start), run.seconds(), run.job_type.as_ref(), run.trigger.as_ref(), &run.id, error]
}

/// The causes go into the context, so that they are on the first page however long the list is.
fn with_causes(reply: Reply, mut causes: Vec<Cause>) -> Reply {
    let mut listed = Vec::new();
    for cause in &causes {
        let mut entry = serde_json::json!({"at": cause.path, "error": shorten(&cause.error, 1500)});
        if let Some(likely) = &cause.likely {
            entry["likely_from_log"] = likely.clone().into();
        }
        listed.push(entry);
    }
    causes.dedup_by(|a, b| a.detail == b.detail);
    let reply = reply.with("root_causes", Some(listed).filter(|listed| !listed.is_empty()));
    causes
        .into_iter()
        .filter_map(|cause| Some((cause.path, cause.detail?)))
        .fold(reply, |reply, (path, detail)| reply.text(path, detail))
}

impl Runs {
    fn mirroring(&self, state: mirroring::Mirroring, reply: Reply) -> Reply {
        let mut rows = Vec::new();
        for table in state.tables {
            let status = table.status.as_deref().unwrap_or_default();
            if self.listing.keeps(&table.name) && self.status.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(status))
            {
                rows.push(row![
                    table.name,
                    table.status,
                    table.rows_processed,
                    time_cell(table.last_sync),
                    table.error
                ]);
            }
        }
        let table = Table::of(&["table", "status", "rows_processed", "last_sync_utc", "error"], rows);
        reply.with("mirroring", state.status).with("error", state.error).table(table.without_empty(&["error"]))
    }

    fn wants(&self, run: &Run) -> bool {
        self.status.as_ref().is_none_or(|status| run.has_status(status))
    }

    async fn of_item(&self, services: &Services, item: &str) -> Result<Reply> {
        let kinds: Vec<_> = KINDS.iter().map(|(kind, _)| kind.clone()).chain([ItemKind::MirroredDatabase]).collect();
        let workspace = services.names.workspace(&self.workspace).await?;
        // A lakehouse's default model shares its name.
        let item = services.names.item_preferring(&workspace, item, ItemKind::Lakehouse, &kinds).await?;
        let located = Located { workspace, item };
        let http = &services.http;
        let workspace = located.workspace.id;
        let item = &located.item;
        let reply = located.reply().with("type", item.kind.name());
        if item.kind == ItemKind::MirroredDatabase {
            return Ok(self.mirroring(mirroring::state(http, workspace, item.id).await?, reply));
        }
        let reply = reply.notes(self.listing.unused("runs"));
        let history = runs::history(http, &located.workspace, item).await?;
        let is_asked = |run: &Run| self.run.as_ref().is_none_or(|id| run.id.eq_ignore_ascii_case(id.trim()));
        let shown: Vec<_> = history.iter().filter(|run| is_asked(run) && self.wants(run)).collect();
        if let Some(id) = self.run.as_ref()
            && !history.iter().any(is_asked)
        {
            return Err(Error::of(
                Kind::Rejected,
                format!("`{id}` is not among the {} runs that Fabric keeps of `{}`.", history.len(), item.name),
            ));
        }
        let groups = runs::by_work(item, &history);
        let has_ended = |run: &&Run| self.wants(run) && (run.end.is_some() || run.failed());
        let failed = match self.run {
            Some(_) => shown.iter().copied().find(|run| run.failed()),
            None => groups
                .iter()
                .filter_map(|group| runs::latest(group.iter().copied().filter(has_ended)))
                .find(|run| run.failed()),
        };
        let causes =
            async { if let Some(run) = failed { runs::causes(http, workspace, item, run).await } else { Vec::new() } };
        let (causes, schedule) = tokio::join!(causes, runs::schedule(http, &located.workspace, item, &history));
        let completed = groups.iter().take(1).flatten().filter(|run| run.status == "Completed");
        let mut usual: Vec<_> = completed.filter_map(|run| run.seconds()).collect();
        usual.sort_unstable();
        let reply = reply.with("schedule", schedule.unwrap_or_else(|error| format!("unknown: {}", error.message)));
        let reply = reply
            .with("median_seconds", usual.get(usual.len() / 2).copied())
            .with("failed_run", failed.map(|run| &*run.id));
        Ok(with_causes(reply, causes)
            .table(Table::of(&RUN_COLUMNS, shown.into_iter().map(cells)).without_empty(&["job", "error"])))
    }

    async fn of_workspace(&self, services: &Services) -> Result<Reply> {
        let workspace = services.names.workspace(&self.workspace).await?;
        let all = services.names.fresh_items(workspace.id).await?;
        let items: Vec<Item> = all
            .iter()
            .filter(|item| KINDS.iter().any(|(kind, _)| *kind == item.kind) && self.listing.keeps(&item.name))
            .cloned()
            .collect();
        let histories = fabric::scan("runs", (0..items.len()).collect(), |index| {
            runs::history(&services.http, &workspace, &items[index])
        })
        .await;
        let mut latest = Vec::new();
        let mut unread = Vec::new();
        let mut never = 0;
        for (item, history) in items.iter().zip(&histories) {
            match history.as_deref().map(|history| runs::by_work(item, history)) {
                // A lakehouse is not expected to run.
                Ok(groups) if groups.is_empty() => never += usize::from(item.kind != ItemKind::Lakehouse),
                Ok(groups) => latest.extend(groups.into_iter().filter_map(runs::latest).map(|run| (item, run))),
                Err(error) => unread.push(row![
                    &item.name,
                    item.kind.name(),
                    shorten(&error.message, ERROR_IN_A_LIST).into_owned()
                ]),
            }
        }
        let reply = Reply::default().with("workspace", &*workspace.name).with("never_run", never);
        let reply = reply.with("failed", latest.iter().filter(|(_, run)| run.failed()).count());
        latest.retain(|(_, run)| self.wants(run));
        latest.sort_by_key(|(_, run)| (!run.failed(), run.status == "Completed", std::cmp::Reverse(run.start)));
        let failed = latest.iter().filter(|(_, run)| run.failed()).count();
        let follow = |index: usize| runs::causes(&services.http, workspace.id, latest[index].0, latest[index].1);
        let causes = fabric::scan("failures", (0..failed.min(FAILURES_FOLLOWED)).collect(), follow)
            .await
            .into_iter()
            .flatten()
            .collect();
        let rows = latest.iter().map(|(item, run)| [row![&item.name, item.kind.name()], cells(run)].concat());
        let reply = reply.notes(
            (failed > FAILURES_FOLLOWED)
                .then(|| "The five latest failures have their causes; for another, give its `item`.".into()),
        );
        let reply = with_causes(reply, causes)
            .table(Table::of(&[&["item", "type"][..], &RUN_COLUMNS].concat(), rows).without_empty(&["job", "error"]));
        Ok(match unread.len() {
            0 => reply,
            count => reply
                .note(format!("The runs of {count} items cannot be read."))
                .table(Table::of(&["item", "type", "why"], unread).titled("not read")),
        })
    }
}
