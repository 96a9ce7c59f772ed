//! A workspace in a few sections of short lines, for someone who has never seen it.

mod order;
mod runs;
mod stores;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::graph::{Graph, NodeId, OwnerKind};
use super::kinds::{Relation, Step};
use super::model::ObjectKind;
use super::review::{Finding, Severity, rule_by_rule};
use super::{Definition, Estate};
use crate::item_kind::ItemKind;
use crate::mask::mask;
use crate::text::shorten;

const NAMED_IN_A_LINE: usize = 4;
const LONGEST_LINE: usize = 700;
const RISKS_NAMED: usize = 5;

pub struct Section {
    pub title: &'static str,
    /// The more important first.
    pub lines: Vec<String>,
}

struct Reader<'a> {
    graph: &'a Graph,
    home: &'a Estate,
    /// Home's, in their order.
    items: Vec<(NodeId, &'a Definition)>,
    /// For each item or outside system, those whose data flows into it.
    feeds: HashMap<NodeId, BTreeSet<NodeId>>,
}

pub fn sections(estates: &[&Estate], graph: &Graph, findings: &[Finding]) -> Vec<Section> {
    let mut items = graph.items(estates);
    items.retain(|(node, _)| graph.nodes.is_at_home(*node));
    let reader = Reader { graph, home: estates[0], items, feeds: stores::feeds(graph) };
    let mut sections = vec![
        Section { title: "Look first", lines: look_first(findings) },
        Section { title: "Outside systems", lines: reader.outside() },
        Section { title: "What runs, and in which order", lines: reader.runs() },
        Section { title: "Where data is kept, from the first layer to the last", lines: reader.stores() },
        Section { title: "Models and reports", lines: reader.served() },
        Section { title: "Other workspaces", lines: reader.ties() },
        Section { title: "Not traced", lines: Vec::from_iter(super::flow::untraced(estates[0].items.iter())) },
    ];
    sections.retain(|section| !section.lines.is_empty());
    for line in sections.iter_mut().flat_map(|section| &mut section.lines) {
        *line = mask(line).into_owned();
    }
    sections
}

/// Each section gives up its last lines, until all fit in `room` bytes.
pub fn fitted(sections: &[Section], room: usize) -> String {
    let mut shown: Vec<_> = sections.iter().map(|section| section.lines.len().min(40)).collect();
    loop {
        let mut texts = Vec::new();
        for (section, &count) in sections.iter().zip(&shown) {
            let mut text = format!("{}:\n", section.title);
            for line in &section.lines[..count] {
                text.push_str(&format!("- {}\n", shorten(line, LONGEST_LINE)));
            }
            if count < section.lines.len() {
                text.push_str(&format!("- and {} more\n", section.lines.len() - count));
            }
            texts.push(text);
        }
        let longest = (0..texts.len()).filter(|&at| shown[at] > 1).max_by_key(|&at| texts[at].len());
        match longest {
            Some(at) if texts.iter().map(|text| text.len() + 1).sum::<usize>() > room => shown[at] -= 1,
            _ => return texts.join("\n"),
        }
    }
}

pub fn counts(estate: &Estate) -> BTreeMap<&str, usize> {
    let mut counts = BTreeMap::new();
    for item in estate.items.iter().filter(|item| item.kind != ItemKind::SqlEndpoint) {
        *counts.entry(item.kind.name()).or_default() += 1;
    }
    counts
}

fn some_of<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    let names: Vec<_> = names.into_iter().collect();
    let shown = if names.len() > NAMED_IN_A_LINE + 1 { NAMED_IN_A_LINE } else { names.len() };
    let mut text = names[..shown].iter().map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if shown < names.len() {
        text.push_str(&format!(" and {} more", names.len() - shown));
    }
    text
}

fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

fn look_first(findings: &[Finding]) -> Vec<String> {
    let findings: Vec<_> = findings.iter().filter(|it| !it.is_ignored && it.rule.severity != Severity::Style).collect();
    let mut lines = Vec::new();
    for same in rule_by_rule(&findings) {
        let first = same[0];
        if first.rule.severity == Severity::Broken || lines.len() < RISKS_NAMED {
            let rule = first.rule;
            lines.push(format!(
                "{} {} ({}), as in {}: {}",
                rule.severity,
                rule.name,
                same.len(),
                first.object,
                first.message
            ));
        }
    }
    lines
}

impl Reader<'_> {
    /// What a source is called, where only its id or a part of its name is known.
    fn name(&self, owner: NodeId) -> String {
        let nodes = &self.graph.nodes;
        match (nodes[owner].name.shown().strip_prefix('?'), nodes.item_kind(owner)) {
            (Some(""), Some(kind)) => format!("an unnamed {kind}"),
            (Some(id), Some(kind)) => format!("an unknown {kind} ({})", id.split('-').next().unwrap_or(id)),
            _ => nodes.label(owner).trim_start_matches("External:").to_owned(),
        }
    }

    fn names(&self, owners: impl IntoIterator<Item = NodeId>) -> String {
        let nodes = &self.graph.nodes;
        let mut owners: Vec<_> = owners.into_iter().collect();
        owners.sort_by_key(|&owner| nodes[owner].name.is_dynamic() || nodes[owner].name.starts_with("?"));
        let mut names: Vec<_> = owners.into_iter().map(|owner| self.system(owner)).collect();
        let mut seen = BTreeSet::new();
        names.retain(|name| seen.insert(name.clone()));
        some_of(names)
    }

    /// A web address goes by its host.
    fn system(&self, owner: NodeId) -> String {
        let name = self.name(owner);
        match name.split_once("://") {
            Some((before, rest)) if before.ends_with("http") || before.ends_with("https") => {
                rest.split('/').next().unwrap_or(rest).to_owned()
            }
            _ if self.graph.nodes.is_vague(owner) || name.trim_start_matches("connection ").starts_with('{') => {
                "a place chosen at run time".into()
            }
            _ if name == "connection " => "an unnamed connection".into(),
            _ => name,
        }
    }

    fn outside(&self) -> Vec<String> {
        #[derive(Default)]
        struct System {
            readers: BTreeSet<NodeId>,
            writers: BTreeSet<NodeId>,
            things: BTreeSet<String>,
        }
        let nodes = &self.graph.nodes;
        let mut systems = BTreeMap::<String, System>::new();
        for link in self.graph.links.iter().filter(|link| nodes.is_at_home(link.from)) {
            let owner = nodes.owner_id(link.to);
            let is_of_tables = matches!(
                link.relation,
                Relation::Reads | Relation::Writes | Relation::SourcedFrom | Relation::ShortcutTo
            );
            if !is_of_tables
                || nodes.owner(owner).is_none_or(|it| it.kind != OwnerKind::Outside)
                || nodes.step(link.to) == Some(Step::Column)
            {
                continue;
            }
            let system = systems.entry(self.system(owner)).or_default();
            let users = if link.relation == Relation::Writes { &mut system.writers } else { &mut system.readers };
            users.insert(nodes.owner_id(link.from));
            if nodes.step(link.to).is_some() && !nodes.is_vague(link.to) {
                system.things.insert(shorten(nodes[link.to].name.shown(), 40).into_owned());
            }
        }
        let mut systems: Vec<_> = systems.into_iter().collect();
        systems.sort_by_key(|(_, it)| std::cmp::Reverse(it.readers.len() + it.writers.len() + it.things.len()));
        let mut lines = Vec::new();
        for (mut line, system) in systems {
            if !system.things.is_empty() {
                line.push_str(&format!(" ({})", some_of(&system.things)));
            }
            for (verb, users) in [("read", system.readers), ("written", system.writers)] {
                if !users.is_empty() {
                    line.push_str(&format!("; {verb} by {}", self.names(users)));
                }
            }
            lines.push(line);
        }
        lines
    }

    fn served(&self) -> Vec<String> {
        let nodes = &self.graph.nodes;
        let mut lines = Vec::new();
        let report =
            |node: NodeId| match self.items.iter().find(|(own, _)| *own == node).and_then(|(_, it)| it.report()) {
                Some(report) => format!("{} ({})", nodes[node].name, counted(report.pages.len(), "page")),
                None => nodes.label(node),
            };
        for &(node, item) in &self.items {
            if let Some(model) = item.model() {
                let own = || model.objects.iter().filter(|object| !object.is_automatic_date());
                let count = |kind, word| counted(own().filter(|object| object.kind == kind).count(), word);
                let partitions = own().filter(|object| object.kind == ObjectKind::Partition && !object.is_dax());
                let modes: BTreeSet<_> =
                    partitions.map(|partition| partition.get("mode").unwrap_or("import")).collect();
                let mut facts = vec![count(ObjectKind::Table, "table"), count(ObjectKind::Measure, "measure")];
                facts.extend(modes.into_iter().map(str::to_owned));
                if model.of_kind(ObjectKind::Role).next().is_some() {
                    facts.push(count(ObjectKind::Role, "role"));
                }
                let facts = if item.unread.is_some() { "not read".into() } else { facts.join(", ") };
                let mut line = format!("{} ({facts})", item.label());
                if let Some(sources) = self.feeds.get(&node) {
                    line.push_str(&format!(", from {}", self.names(sources.iter().copied())));
                }
                let bindings = self.graph.links_to(node).filter(|link| link.relation == Relation::BoundTo);
                let reports: Vec<_> = bindings.map(|link| report(link.from)).collect();
                let served =
                    if reports.is_empty() { "no report found".into() } else { format!("serves {}", some_of(&reports)) };
                lines.push((reports.len(), format!("{line}; {served}")));
            }
            for link in self.graph.links_from(node).filter(|link| link.relation == Relation::BoundTo) {
                if self.items.iter().all(|(own, _)| *own != link.to) {
                    lines.push((1, format!("Report:{} is on {}, which is not here", report(node), self.name(link.to))));
                }
            }
        }
        lines.sort_by_key(|(reports, _)| std::cmp::Reverse(*reports));
        lines.into_iter().map(|(_, line)| line).collect()
    }

    fn ties(&self) -> Vec<String> {
        let nodes = &self.graph.nodes;
        let mut ties = BTreeMap::<(&str, &str), [BTreeSet<String>; 2]>::new();
        let short =
            |owner: NodeId| format!("{}:{}", nodes.item_kind(owner).map_or("", ItemKind::name), nodes[owner].name);
        for link in self.graph.links.iter().filter(|link| link.relation != Relation::DerivedFrom) {
            let [user, used] = [link.from, link.to].map(|end| nodes.owner_id(end));
            let workspace = |owner| nodes.owner(owner).and_then(|it| it.workspace.as_deref());
            let tie = match (workspace(user), workspace(used)) {
                (None, Some(other)) => (other, "is used by this one"),
                (Some(other), None) if nodes.item_kind(used).is_some() => (other, "uses this one"),
                _ => continue,
            };
            let [users, all_used] = ties.entry(tie).or_default();
            users.insert(short(user));
            all_used.insert(short(used));
        }
        let line = |((other, way), [users, used]): ((&str, &str), [BTreeSet<String>; 2])| {
            format!("{other} {way}: {}, by {}", some_of(used), some_of(users))
        };
        ties.into_iter().map(line).collect()
    }
}
