//! The links of several workspaces joined up, and the ways through them.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Estate;
use super::links::{self, Certainty, Link, Node, Resolver};
use crate::analysis::links::{Relation, Step};
use crate::analysis::model::ObjectKind;
use crate::matching::fold;

type Key = Vec<String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Up,
    Down,
}

pub struct Graph {
    pub links: Vec<Link>,
    /// Everything that can be asked about, whether or not a link touches it.
    nodes: BTreeMap<Key, Node>,
    /// The tables whose columns are all known.
    listed: HashSet<Key>,
    /// Each link under the key of its upstream end, and under that of its downstream end.
    by_upstream: BTreeMap<Key, Vec<usize>>,
    by_downstream: BTreeMap<Key, Vec<usize>>,
}

impl Graph {
    /// The first estate is home. Nodes of the others carry their workspace's name.
    pub fn new(estates: &[&Estate], extra: &[Link], workspace_names: &HashMap<String, String>) -> Self {
        let resolvers: Vec<_> = estates.iter().map(|estate| Resolver::new(estate)).collect();
        let place = |index: usize| (index > 0).then(|| estates[index].name.clone());
        let settle = |node: &Node, stated_in: usize| {
            let is_in = |estate: &Estate| {
                node.workspace.as_ref().is_some_and(|it| it.parse().ok() == estate.id || fold(it) == fold(&estate.name))
            };
            let kinds: &[&str] = if node.kind == "SQLEndpoint" { links::SQL_KINDS } else { &[&node.kind] };
            let found = (node.certainty == Certainty::Unresolved).then(|| {
                resolvers.iter().enumerate().filter(|(index, _)| *index != stated_in).find_map(|(index, resolver)| {
                    let by_name =
                        || resolver.named(&node.name, kinds).filter(|_| node.id.is_none() && is_in(resolver.estate));
                    Some((index, node.id.and_then(|id| resolver.with_id(id)).or_else(by_name)?))
                })
            });
            match found.flatten() {
                Some((index, item)) => {
                    // A measure may have moved to another table since the report was saved.
                    let mut steps = node.steps.clone();
                    if let [(_, table), (Step::Measure, name)] = &mut steps[..]
                        && let Some(measure) = item.model().and_then(|model| {
                            model.of_kind(ObjectKind::Measure).find(|it| fold(&it.name) == fold(name))
                        })
                    {
                        table.clone_from(&measure.table);
                    }
                    Node { workspace: place(index), steps, ..links::node_of(item) }
                }
                None if node.kind.is_empty() || node.kind == links::OUTSIDE => node.clone(),
                None => Node {
                    workspace: node
                        .workspace
                        .as_ref()
                        .map(|it| workspace_names.get(it).unwrap_or(it).clone())
                        .or(place(stated_in)),
                    ..node.clone()
                },
            }
        };
        let stated =
            estates.iter().enumerate().flat_map(|(index, estate)| estate.links().iter().map(move |link| (index, link)));
        let links = stated.chain(extra.iter().map(|link| (0, link))).map(|(index, link)| Link {
            from: settle(&link.from, index),
            to: settle(&link.to, index),
            ..link.clone()
        });
        let mut graph = Self {
            links: links.collect(),
            nodes: BTreeMap::new(),
            listed: HashSet::new(),
            by_upstream: BTreeMap::new(),
            by_downstream: BTreeMap::new(),
        };
        let mut know = |mut node: Node| loop {
            let known =
                graph.nodes.insert(node.key(), node.clone()).map(|earlier| graph.nodes.insert(earlier.key(), earlier));
            if known.is_some() || node.steps.pop().is_none() {
                break;
            }
        };
        for item in estates[0].items.iter().filter(|item| item.kind.name() != "SQLEndpoint") {
            let own = links::node_of(item);
            item.columns
                .iter()
                .for_each(|column| know(own.clone().step(Step::Table, &column.table).step(Step::Column, &column.name)));
            item.model()
                .iter()
                .flat_map(|model| &model.objects)
                .for_each(|object| know(links::model::node(&own, object)));
            graph.listed.extend(item.columns.iter().map(|column| own.clone().step(Step::Table, &column.table).key()));
            know(own);
        }
        for (index, link) in graph.links.iter().enumerate().filter(|(_, link)| link.relation != Relation::SourceColumn)
        {
            let (upstream, downstream) =
                if link.relation.flows_forward() { (&link.from, &link.to) } else { (&link.to, &link.from) };
            graph.by_upstream.entry(upstream.key()).or_default().push(index);
            graph.by_downstream.entry(downstream.key()).or_default().push(index);
            [upstream, downstream].into_iter().cloned().for_each(&mut know);
        }
        graph
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.values()
    }

    /// What `wanted` could mean: a node's label, or the last names of one with dots, slashes or DAX's brackets.
    pub fn find(&self, wanted: &str) -> Vec<Node> {
        let words = |text: &str| -> Vec<String> {
            let all = text.split(['.', '/', '[', ']']).map(|word| fold(word.trim().trim_matches(['\'', '"', '`'])));
            all.filter(|word| !word.is_empty() && word != "dbo").collect()
        };
        let spelt =
            |node: &Node| words(&node.steps.iter().fold(node.name.clone(), |all, (_, name)| format!("{all}.{name}")));
        let (asked, label) = (words(wanted), fold(wanted));
        let is_labelled = |node: &&Node| {
            fold(&node.label()).replace(":dbo.", ":") == label.replace(":dbo.", ":")
                || (node.steps.is_empty() && node.id.is_some_and(|id| label.contains(&id.to_string())))
        };
        // The item can be named and the table left out, as in `Sales Model.Revenue`.
        let skips_table =
            |node: &Node| node.steps.len() == 2 && words(&format!("{}.{}", node.name, node.steps[1].1)) == asked;
        let tests: [&dyn Fn(&&Node) -> bool; 4] = [
            &is_labelled,
            &|node| spelt(node) == asked,
            &|node| !asked.is_empty() && spelt(node).ends_with(&asked),
            &|node| skips_table(node),
        ];
        let mut found = tests
            .iter()
            .map(|test| self.nodes().filter(test).cloned().collect::<Vec<_>>())
            .find(|found| !found.is_empty())
            .unwrap_or_default();
        if wanted.trim().ends_with(']') && found.iter().any(|node| node.kind == "SemanticModel") {
            found.retain(|node| node.kind == "SemanticModel");
        }
        // An export does not list a lakehouse's columns, so one that no link names is taken at its word.
        match wanted
            .trim()
            .rsplit_once("/column:")
            .or(wanted.trim().rsplit_once('.'))
            .filter(|_| found.is_empty() && wanted.len() < 1000)
        {
            Some((table, column)) => {
                let is_unlisted = |node: &Node| {
                    node.steps.len() == 1
                        && node.steps[0].0 == Step::Table
                        && node.kind != "SemanticModel"
                        && !self.listed.contains(&node.key())
                };
                self.find(table).into_iter().filter(is_unlisted).map(|node| node.step(Step::Column, column)).collect()
            }
            None => found,
        }
    }

    /// The links on the way from `start`, nearest first, and whether `depth` cut it short.
    pub fn follow(&self, start: &Node, way: Way, depth: usize) -> (Vec<usize>, bool) {
        let index = if way == Way::Down { &self.by_upstream } else { &self.by_downstream };
        let (mut taken, mut seen, mut visited) = (Vec::new(), HashSet::new(), HashSet::new());
        // With each key goes whether only `runs` links lead on from it.
        let mut frontier = vec![(start.key(), false)];
        for level in 0..=depth {
            let mut next = Vec::new();
            for (key, only_runners) in frontier.into_iter().filter(|step| visited.insert(step.clone())) {
                let inside = index
                    .range(key.clone()..)
                    .take_while(|(own, _)| own.starts_with(&key))
                    .flat_map(|(_, links)| links)
                    .map(|link| (*link, true));
                let around =
                    (1..key.len()).filter_map(|length| index.get(&key[..length])).flatten().map(|link| (*link, false));
                for (at, is_inside) in inside.chain(around) {
                    let link = &self.links[at];
                    if !self.leads_on(link, way, is_inside, level == 0, only_runners) || seen.contains(&at) {
                        continue;
                    }
                    if level == depth {
                        return (taken, true);
                    }
                    seen.insert(at);
                    taken.push(at);
                    let (near, far) = if link.relation.flows_forward() == (way == Way::Down) {
                        (&link.from, &link.to)
                    } else {
                        (&link.to, &link.from)
                    };
                    // A shortcut has the same columns as its target.
                    let below = key
                        .get(near.key().len()..)
                        .filter(|_| link.relation == Relation::ShortcutTo)
                        .unwrap_or_default();
                    if link.relation != Relation::DefaultLakehouse && far.certainty != Certainty::Dynamic {
                        next.push((
                            [&far.key()[..], below].concat(),
                            way == Way::Up && link.relation == Relation::Runs,
                        ));
                    }
                }
            }
            frontier = next;
        }
        (taken, false)
    }

    /// `is_inside` is false for a link that touches what contains the node, such as a column's table.
    fn leads_on(&self, link: &Link, way: Way, is_inside: bool, from_start: bool, only_runners: bool) -> bool {
        match link.relation {
            Relation::DefaultLakehouse => from_start && is_inside,
            Relation::Runs => {
                is_inside
                    && (way == Way::Up || from_start || link.from.kind == "DataPipeline" || !link.from.steps.is_empty())
            }
            _ if only_runners => false,
            _ if is_inside => true,
            Relation::Writes | Relation::ShortcutTo | Relation::DependsOn => true,
            // Code that reads a table may use any of its columns. What reads a whole item is not counted.
            Relation::Reads => !link.to.steps.is_empty(),
            // A table that has its own links for columns is followed by those.
            Relation::SourcedFrom => way == Way::Up || !self.has_column_links(link),
            _ => way == Way::Up && link.relation == Relation::References,
        }
    }

    fn has_column_links(&self, table_link: &Link) -> bool {
        let key = table_link.from.key();
        let mut inside = self
            .by_downstream
            .range(key.clone()..)
            .take_while(|(own, _)| own.starts_with(&key))
            .filter(|(own, _)| own.len() > key.len());
        inside.any(|(_, links)| links.iter().any(|&at| self.links[at].relation == Relation::SourcedFrom))
    }

    /// Home's measures and columns that no link leads to.
    pub fn unused(&self) -> impl Iterator<Item = &Node> {
        let is_field = |node: &Node| {
            node.kind == "SemanticModel"
                && node.workspace.is_none()
                && matches!(node.steps[..], [_, (Step::Measure | Step::Column, _)])
        };
        let is_automatic = |node: &Node| super::model::is_automatic_date_table(&node.steps[0].1);
        let is_used = |key: &Key| {
            self.by_upstream
                .get(key)
                .into_iter()
                .flatten()
                .any(|&at| !matches!(self.links[at].from.steps[..], [(Step::Perspective, _)]))
        };
        self.nodes
            .iter()
            .filter(move |(key, node)| is_field(node) && !is_automatic(node) && !is_used(key))
            .map(|(_, node)| node)
    }
}
