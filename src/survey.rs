//! All that is known of one workspace: its definitions, those next to it, their links and schedules, and what is wrong.

use std::sync::Arc;

use crate::analysis::graph::{Graph, Owner, Way};
use crate::analysis::review::{self, Coverage, Review};
use crate::analysis::{Depth, Estate};
use crate::error::Result;
use crate::item_kind::ItemKind;
use crate::runs;
use crate::services::Services;
use crate::source::{Loaded, Place, Reach, Wanted, off_thread};

pub struct Survey {
    pub home: Loaded,
    /// Home first.
    pub estates: Vec<Arc<Estate>>,
    pub graph: Arc<Graph>,
    pub review: Review,
    /// All that was not read or not checked.
    pub gaps: Vec<String>,
}

impl Survey {
    pub async fn of(services: &Services, place: &Place, refresh: bool) -> Result<Self> {
        let home = place.load(services, Wanted::Everything, refresh).await?;
        let mut reach = Reach::new(home.clone(), refresh);
        let neighbours = neighbours(&*reach.graph().await?);
        let (widened, mut gaps) = tokio::join!(reach.widen(services, &neighbours), read_schedules(services, &home));
        widened?;
        let graph = reach.graph().await?;
        gaps.extend(reach.not_searched.iter().map(|workspace| format!("the workspace {workspace}")));
        gaps.extend(graph.gaps.iter().cloned());
        let searched = reach.searched;
        off_thread(move || {
            let estates: Vec<_> = searched.iter().map(|loaded| loaded.estate.clone()).collect();
            // A report that could not be read may use any field.
            let mut reports = estates.iter().flat_map(|estate| &estate.items).filter(|it| it.kind == ItemKind::Report);
            let is_partial = searched.iter().any(|loaded| loaded.still_to_read > 0)
                || reports.any(|report| !report.unread_parts().is_empty());
            let coverage = if is_partial { Coverage::Partial } else { Coverage::Complete };
            let review = review::review(&estates.iter().map(|estate| &**estate).collect::<Vec<_>>(), &graph, coverage);
            if is_partial {
                gaps.push("unused fields (not every report has been read)".into());
            }
            gaps.extend(review.gaps.iter().cloned());
            gaps.extend(home.estate.gaps(Depth::Links));
            Self { home, estates, graph, review, gaps }
        })
        .await
    }

    pub fn estates(&self) -> Vec<&Estate> {
        self.estates.iter().map(|estate| &**estate).collect()
    }
}

/// What home takes from other workspaces, and what those could take from it.
fn neighbours(graph: &Graph) -> Vec<(Owner, Way)> {
    let nodes = &graph.nodes;
    let mut found = Vec::new();
    for node in nodes.ids().filter(|&node| nodes.step(node).is_none()) {
        let Some(owner) = nodes.owner(node) else { continue };
        if !nodes.is_at_home(node) {
            found.push((owner.clone(), Way::Up));
        } else if nodes.item_kind(node).is_some_and(ItemKind::holds_data) {
            found.push((owner.clone(), Way::Down));
        }
    }
    found
}

/// Keeps each with its item. Gives those that could not be read.
async fn read_schedules(services: &Services, home: &Loaded) -> Vec<String> {
    let mut items = home.estate.items.clone();
    items.retain(|item| item.schedules.get().is_none() && runs::can_be_scheduled(&item.kind));
    let workspace = home.estate.id;
    let answers = crate::fabric::scan("schedules", items.clone(), |item| async move {
        runs::schedules(&services.http, workspace, &item).await.map(drop)
    })
    .await;
    let failures = items.iter().zip(answers).filter_map(|(item, answer)| Some((item, answer.err()?)));
    failures.map(|(item, error)| format!("{} (its schedule: {})", item.label(), error.message)).collect()
}
