//! Widens a lineage question into the other workspaces that its answer touches.

use std::collections::{BTreeSet, HashMap, HashSet};

use uuid::Uuid;

use super::{Loaded, Place, Wanted, off_thread};
use crate::analysis::graph::{Graph, Way};
use crate::analysis::links::Relation;
use crate::analysis::links::{Link, Node};
use crate::error::Result;
use crate::fabric::relations::{self, Relations};
use crate::fabric::{self, Workspace};
use crate::services::Services;

const MOST_WORKSPACES: usize = 12;

pub struct Reach {
    /// Home first.
    pub searched: Vec<Loaded>,
    /// Each with the reason.
    pub not_searched: BTreeSet<String>,
    /// What Fabric's relations say of items whose definitions cannot be read.
    reported: Vec<Link>,
    workspace_names: HashMap<String, String>,
    asked: HashSet<(Uuid, bool)>,
    tried: HashSet<Uuid>,
    refresh: bool,
}

impl Reach {
    pub fn new(home: Loaded, refresh: bool) -> Self {
        let (not_searched, reported, workspace_names, asked) = Default::default();
        Self {
            tried: home.estate.id.into_iter().collect(),
            searched: vec![home],
            not_searched,
            reported,
            workspace_names,
            asked,
            refresh,
        }
    }

    pub async fn graph(&self) -> Result<Graph> {
        let (searched, reported, names) = (self.searched.clone(), self.reported.clone(), self.workspace_names.clone());
        off_thread(move || {
            Graph::new(&searched.iter().map(|loaded| &*loaded.estate).collect::<Vec<_>>(), &reported, &names)
        })
        .await
    }

    /// `reached` has the nodes that the answer holds so far. Says whether there is now more to go on.
    pub async fn widen(&mut self, services: &Services, reached: &[(&Node, Way)]) -> Result<bool> {
        if self.searched[0].estate.id.is_none() {
            return Ok(false);
        }
        let visible = services.names.workspaces().await?;
        self.workspace_names.extend(visible.iter().map(|workspace| (workspace.id.to_string(), workspace.name.clone())));
        let (questions, mut wanted) = self.questions(reached, &visible);
        let answers = fabric::scan("relations", questions.clone(), |(workspace, item, down)| {
            relations::of_item(&services.http, workspace, item, down)
        })
        .await;
        let (before, mut found) = ((self.searched.len(), self.reported.len()), Vec::new());
        for ((workspace, ..), answer) in questions.into_iter().zip(answers) {
            match answer {
                Ok(answer) => {
                    wanted.extend(answer.workspaces.iter().cloned());
                    found.push((workspace, answer));
                }
                Err(_) => drop(
                    self.not_searched
                        .insert("any that only Fabric's item relations would show (they could not be read)".into()),
                ),
            }
        }
        wanted.retain(|workspace| self.tried.insert(workspace.id));
        let (open, shut): (Vec<_>, Vec<_>) =
            wanted.into_iter().partition(|workspace| visible.iter().any(|it| it.id == workspace.id));
        self.not_searched.extend(shut.iter().map(|workspace| format!("{} (no access)", workspace.name)));
        let (now, later) = open.split_at(open.len().min(MOST_WORKSPACES - self.searched.len()));
        self.not_searched.extend(
            later
                .iter()
                .map(|workspace| format!("{} (past the limit of {MOST_WORKSPACES} workspaces)", workspace.name)),
        );
        let places: Vec<_> = now.iter().cloned().map(Place::Live).collect();
        let loads: Vec<_> = places.iter().map(|place| place.load(services, Wanted::Everything, self.refresh)).collect();
        for (workspace, outcome) in now.iter().zip(futures_util::future::join_all(loads).await) {
            match outcome {
                Ok(loaded) => self.searched.push(loaded),
                Err(error) => drop(self.not_searched.insert(format!("{} ({})", workspace.name, error.message))),
            }
        }
        found.iter().for_each(|(workspace, answer)| self.report(*workspace, answer));
        Ok(before != (self.searched.len(), self.reported.len()))
    }

    /// The relations still to ask for, and the workspaces that definitions themselves name.
    fn questions(
        &mut self,
        reached: &[(&Node, Way)],
        visible: &[Workspace],
    ) -> (Vec<(Uuid, Uuid, bool)>, Vec<Workspace>) {
        let (mut questions, mut named) = (Vec::new(), Vec::new());
        for (node, way) in reached {
            let own = |loaded: &&Loaded| node.workspace.as_ref().is_none_or(|name| *name == loaded.estate.name);
            let Some(estate) = self.searched.iter().find(own).map(|loaded| &loaded.estate) else {
                let name = node.workspace.as_deref().unwrap_or_default();
                match visible.iter().find(|it| it.name.eq_ignore_ascii_case(name) || it.id.to_string() == name) {
                    Some(workspace) => named.push(workspace.clone()),
                    None => drop(self.not_searched.insert(format!("{name} (no access)"))),
                }
                continue;
            };
            // Models hang on a lakehouse's SQL endpoint, which has the same name.
            let same = estate.items.iter().filter(|item| {
                item.name == node.name && (item.kind.name() == node.kind || item.kind.name() == "SQLEndpoint")
            });
            for (workspace, item) in same.filter_map(|item| estate.id.zip(item.id)) {
                questions.extend(self.asked.insert((item, *way == Way::Down)).then_some((
                    workspace,
                    item,
                    *way == Way::Down,
                )));
            }
        }
        (questions, named)
    }

    fn report(&mut self, asked_in: Uuid, answer: &Relations) {
        let read = |id: Uuid| {
            self.searched
                .iter()
                .flat_map(|loaded| loaded.estate.items.iter().map(move |item| (loaded, item)))
                .find(|(_, item)| item.id == Some(id))
        };
        let node = |id: Uuid| {
            let listed = answer.items.iter().find(|related| related.id == id);
            let (kind, name) =
                listed.map(|it| (&it.kind, &it.name)).or(read(id).map(|(_, item)| (&item.kind, &item.name)))?;
            let workspace = listed.map_or(asked_in, |related| related.workspace_id);
            let known = answer
                .workspaces
                .iter()
                .find(|it| it.id == workspace)
                .map_or(workspace.to_string(), |it| it.name.clone());
            let workspace = (self.searched[0].estate.id != Some(workspace)).then_some(known);
            Some(Node { workspace, kind: kind.to_string(), name: name.clone(), id: Some(id), ..Node::default() })
        };
        let unread = answer
            .relations
            .iter()
            .filter(|relation| read(relation.item_id).is_none_or(|(_, item)| item.unread.is_some()));
        let link = |(from, to)| Link {
            from,
            relation: Relation::DependsOn,
            to,
            evidence: "Fabric's item relations".into(),
            detail: "its definition could not be read".into(),
        };
        let links: Vec<Link> = unread
            .filter_map(|relation| node(relation.item_id).zip(node(relation.dependent_on_item_id)))
            .map(link)
            .collect();
        for link in links {
            self.reported.extend(
                (!self.reported.iter().any(|known| (known.from.id, known.to.id) == (link.from.id, link.to.id)))
                    .then_some(link),
            );
        }
    }
}
