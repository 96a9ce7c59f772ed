use schemars::JsonSchema;
use serde::Deserialize;

use super::context::with_gaps;
use super::listing::Listing;
use super::{Front, Services, Tool};
use crate::analysis::Depth;
use crate::analysis::graph::{Graph, Way};
use crate::analysis::links::Relation;
use crate::analysis::links::{Certainty, Link, Node, UNTRACED};
use crate::analysis::picture::Picture;
use crate::error::{Error, Result};
use crate::matching::suggest;
use crate::reply::Reply;
use crate::row;
use crate::source::{Place, Reach, Wanted};
use crate::table::Table;

/// What writes this table? What breaks if this column goes? Follows links from sources through pipelines, notebooks, dataflows,
/// shortcuts, SQL and models to report visuals, also in other workspaces. With no `object` it lists every link.
#[derive(Deserialize, JsonSchema)]
pub struct Lineage {
    /// Name, GUID, portal URL, or a local export's folder
    workspace: String,
    /// An item, Item.schema.table, Item.schema.table.column, Table[Measure], or a node from a reply
    object: Option<String>,
    /// By default both. `unused` lists measures and columns that nothing uses
    direction: Option<Direction>,
    /// Steps to follow (default 12)
    depth: Option<usize>,
    /// Read the definitions anew
    refresh: Option<bool>,
    #[serde(flatten)]
    listing: Listing,
}

impl Tool for Lineage {
    const NAME: &str = "fabric_lineage";
    const TITLE: &str = "Trace lineage";
    const COMMAND: Option<&str> = Some("lineage");
    const POSITIONAL: &[&str] = &["object"];

    async fn run(self, services: &Services) -> Result<Reply> {
        let refresh = self.refresh == Some(true);
        let home = Place::find(services, &self.workspace).await?.load(services, Wanted::Everything, refresh).await?;
        let mut reach = Reach::new(home.clone(), refresh);
        let mut graph = reach.graph().await?;
        let object = self.object.as_deref();
        if let Some(elsewhere) = object.and_then(Node::in_workspace_of_label)
            && reach.widen(services, &[(&elsewhere, Way::Up)]).await?
        {
            graph = reach.graph().await?;
        }
        let start = match object.map(|object| find(&graph, object)).transpose() {
            Err(error) if home.still_to_read > 0 => {
                return Err(error.hint("The scan is still running, and may yet find it. Ask again."));
            }
            start => start?,
        };
        while reach.widen(services, &self.reached(&graph, start.as_ref())).await? {
            graph = reach.graph().await?;
        }

        let searched: Vec<_> = reach.searched.iter().map(|loaded| &*loaded.estate.name).collect();
        let reply = home.reply().with("object", start.as_ref().map(Node::label)).with("searched", searched);
        let reply = reply.with(
            "not_searched",
            Some(Vec::from_iter(reach.not_searched.iter().cloned())).filter(|all| !all.is_empty()),
        );
        let reply = with_gaps(reply, &reach.searched.iter().collect::<Vec<_>>(), Depth::Links)
            .note("Nothing is known beyond the workspaces in `searched`.")
            .notes(untraced(&reach));
        let is_partial = reach.searched.iter().any(|loaded| loaded.still_to_read > 0);
        let reply = if self.direction == Some(Direction::Unused) && is_partial {
            reply.note("Nothing can be called unused until the scan has ended.")
        } else if self.direction == Some(Direction::Unused) {
            self.unused(&graph, start.as_ref(), reply)
        } else {
            self.links(&graph, start.as_ref(), reply, services.front)
        };
        Ok(self.listing.inventory::<Self>(services, reply))
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Direction {
    Upstream,
    Downstream,
    Both,
    Unused,
}

const USUAL_DEPTH: usize = 12;
const MOST_DRAWN: usize = 30;
const DYNAMIC_SHOWN: usize = 10;

fn untraced(reach: &Reach) -> Option<String> {
    let is_there =
        |kind: &&&str| reach.searched.iter().flat_map(|it| &it.estate.items).any(|item| item.kind.name() == **kind);
    let kinds: Vec<_> = UNTRACED.iter().filter(is_there).copied().collect();
    (!kinds.is_empty())
        .then(|| format!("The code and queries inside these items are not traced: {}.", kinds.join(", ")))
}

fn find(graph: &Graph, object: &str) -> Result<Node> {
    let found = graph.find(object);
    if let [only] = &found[..] {
        return Ok(only.clone());
    }
    if found.is_empty() {
        // Where only the last name is wrong, its siblings are what helps.
        let owner = object.rsplit_once('.').and_then(|(owner, _)| graph.find(owner).pop()).map(|owner| owner.key());
        let names: Vec<_> = graph
            .nodes()
            .filter(|node| owner.as_ref().is_none_or(|owner| node.key().starts_with(owner)))
            .map(|node| node.steps.iter().fold(node.name.clone(), |all, (_, name)| format!("{all}.{name}")))
            .collect();
        return Err(Error::new(format!("Nothing here is called `{object}`."))
            .hint(suggest(object, names.iter().map(String::as_str))));
    }
    let lines: String = found.iter().take(20).map(|node| format!("\n- {}", node.label())).collect();
    Err(Error::new(format!("`{object}` could be {} things:{lines}", found.len())).hint("Give one of them as `object`."))
}

impl Lineage {
    fn ways(&self) -> &'static [Way] {
        match self.direction {
            Some(Direction::Upstream) => &[Way::Up],
            Some(Direction::Downstream | Direction::Unused) => &[Way::Down],
            _ => &[Way::Up, Way::Down],
        }
    }

    fn follow(&self, graph: &Graph, start: &Node, way: Way) -> (Vec<usize>, bool) {
        graph.follow(start, way, self.depth.filter(|&depth| depth > 0).unwrap_or(USUAL_DEPTH))
    }

    /// The nodes beyond which another workspace could hold more.
    fn reached<'a>(&self, graph: &'a Graph, start: Option<&'a Node>) -> Vec<(&'a Node, Way)> {
        let Some(start) = start else {
            let models = graph
                .nodes()
                .filter(|node| node.kind == "SemanticModel" && node.steps.is_empty() && node.workspace.is_none());
            return models
                .filter(|_| self.direction == Some(Direction::Unused))
                .map(|model| (model, Way::Down))
                .collect();
        };
        let along = |way: Way| {
            let ends = self
                .follow(graph, start, way)
                .0
                .into_iter()
                .flat_map(|at| [&graph.links[at].from, &graph.links[at].to]);
            ends.chain([start]).map(move |node| (node, way))
        };
        self.ways().iter().copied().flat_map(along).collect()
    }

    fn unused(&self, graph: &Graph, within: Option<&Node>, reply: Reply) -> Reply {
        let unused = graph.unused().filter(|node| {
            within.is_none_or(|within| node.key().starts_with(&within.key())) && self.listing.keeps(&node.label())
        });
        let rows = unused.map(|node| row![&node.name, &node.steps[0].1, node.steps[1].0.to_string(), &node.steps[1].1]);
        reply
            .note("Use by Excel, paginated reports and ad hoc queries cannot be seen from here.")
            .table(Table::of(&["model", "table", "kind", "name"], rows))
    }

    fn links(&self, graph: &Graph, start: Option<&Node>, mut reply: Reply, front: Front) -> Reply {
        let mut goes_deeper = false;
        let mut taken: Vec<usize> = if start.is_none() { (0..graph.links.len()).collect() } else { Vec::new() };
        for (found, cut_short) in
            start.iter().flat_map(|start| self.ways().iter().map(|&way| self.follow(graph, start, way)))
        {
            taken.extend(found);
            goes_deeper |= cut_short;
        }
        let mut seen = std::collections::HashSet::new();
        let links = taken.into_iter().filter(|at| seen.insert(*at)).map(|at| &graph.links[at]);
        let is_kept = |link: &&Link| {
            self.listing.name.is_none()
                || [link.from.label(), link.relation.to_string(), link.to.label()]
                    .iter()
                    .any(|it| self.listing.keeps(it))
        };
        let links: Vec<_> = links.filter(is_kept).collect();
        if goes_deeper {
            reply.partial = true;
            reply = reply.note("There is more beyond this `depth`.");
        }
        reply = reply.table(rows(links.iter().copied()));
        if (1..=MOST_DRAWN).contains(&links.len()) {
            reply = reply.text("mermaid", Picture::of(&links).mermaid());
        }
        if front == Front::CommandLine {
            reply.picture = Some(Picture::of(&links));
        }
        let Some(start) = start.filter(|start| !start.steps.is_empty() && start.kind != "SemanticModel") else {
            return reply;
        };
        reply = reply.notes(
            (start.steps.len() > 1)
                .then(|| "Code that reads or writes the table is included, since it may touch any column.".into()),
        );
        // A link whose table is known only at run time could be to this one.
        let could_be = |link: &&Link| {
            link.to.certainty == Certainty::Dynamic
                && link.to.could_be(start)
                && (link.relation == Relation::Runs
                    || self.ways().contains(&if link.relation == Relation::Reads { Way::Down } else { Way::Up }))
        };
        match graph.links.iter().filter(could_be).count() {
            0 => reply,
            count => {
                let note = format!("{count} dynamic links could also touch it. With no `object` they are all listed.");
                reply.note(note).table(rows(graph.links.iter().filter(could_be).take(DYNAMIC_SHOWN)).titled("dynamic"))
            }
        }
    }
}

fn rows<'a>(links: impl Iterator<Item = &'a Link>) -> Table {
    let row = |link: &Link| {
        row![
            link.from.label(),
            link.relation.to_string(),
            link.to.label(),
            &link.evidence,
            link.to.certainty.word(),
            Some(&link.detail).filter(|it| !it.is_empty())
        ]
    };
    Table::of(&["from", "kind", "to", "evidence", "certainty", "where"], links.map(row)).without_empty(&["where"])
}
