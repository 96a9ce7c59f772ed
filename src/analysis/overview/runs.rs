//! What a schedule or a person starts, and what that runs in turn.

use std::collections::HashSet;

use super::{Reader, order, some_of};
use crate::analysis::graph::NodeId;
use crate::analysis::kinds::Relation;
use crate::analysis::{Definition, ScheduleState};
use crate::item_kind::ItemKind;

impl Reader<'_> {
    fn run_by(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.graph.links_from(node).filter(|link| link.relation == Relation::Runs).map(|link| link.to)
    }

    /// How many things it runs, at any depth.
    fn span(&self, node: NodeId) -> usize {
        let mut seen = HashSet::from([node]);
        let mut waiting = vec![node];
        while let Some(next) = waiting.pop() {
            waiting.extend(self.run_by(next).filter(|&run| seen.insert(run)));
        }
        seen.len() - 1
    }

    fn steps(&self, node: NodeId, item: &Definition) -> Option<String> {
        let nodes = &self.graph.nodes;
        if let Some(text) = item.part("pipeline-content.json").and_then(|part| part.text()) {
            // An activity goes by what it runs, where that is known.
            let name = |activity: &str| {
                let detail = format!("activity {activity}");
                let mut links = self.graph.links_from(node).filter(|link| link.relation == Relation::Runs);
                let run = &nodes[links.find(|link| link.detail.as_deref() == Some(&detail))?.to].name;
                if run.is_dynamic() || run.starts_with("?") { None } else { Some(run.to_string()) }
            };
            return order::of_pipeline(text, &name);
        }
        let run: Vec<_> = self.run_by(node).map(|run| nodes[run].name.to_string()).collect();
        if run.is_empty() { None } else { Some(format!("runs {}", some_of(run))) }
    }

    pub(super) fn runs(&self) -> Vec<String> {
        let mut starts = Vec::new();
        let mut inner = Vec::new();
        let mut loose = Vec::new();
        for &(node, item) in &self.items {
            let schedules = item.schedules.get().map_or(&[][..], Vec::as_slice);
            let is_scheduled = schedules.iter().any(|schedule| schedule.state == ScheduleState::Running);
            let runner = self.graph.links_to(node).find(|link| link.relation == Relation::Runs).map(|link| link.from);
            let is_code = matches!(
                item.kind,
                ItemKind::Notebook | ItemKind::Dataflow | ItemKind::CopyJob | ItemKind::SparkJobDefinition
            );
            if schedules.is_empty() && item.kind != ItemKind::DataPipeline {
                if is_code && runner.is_none() {
                    loose.push(item.label());
                }
                continue;
            }
            let when = match runner {
                _ if !schedules.is_empty() => schedules.iter().map(|it| &*it.words).collect::<Vec<_>>().join("; "),
                Some(runner) => format!("run by {}", self.graph.nodes[runner].name),
                None => "no schedule or runner found".into(),
            };
            let steps = self.steps(node, item);
            let steps = match steps {
                Some(steps) => format!(": {steps}"),
                None if item.kind == ItemKind::DataPipeline => ": no active step was found that moves data".into(),
                None => String::new(),
            };
            let line = format!("{} ({when}){steps}", item.label());
            let list = if runner.is_some() && !is_scheduled { &mut inner } else { &mut starts };
            list.push((std::cmp::Reverse((is_scheduled, self.span(node), steps.len())), line));
        }
        starts.sort();
        inner.sort();
        let mut lines: Vec<_> = starts.into_iter().chain(inner).map(|(_, line)| line).collect();
        if !loose.is_empty() {
            let nodes = &self.graph.nodes;
            let mut runs = self.graph.links.iter().filter(|link| link.relation == Relation::Runs);
            let is_unknown =
                |run: NodeId| nodes.step(run).is_none() && (nodes.is_vague(run) || nodes[run].name.starts_with("?"));
            let doubt = if runs.any(|link| is_unknown(link.to)) {
                ", though some activities run items that were not identified"
            } else {
                ""
            };
            lines.insert(lines.len().min(3), format!("No runner or schedule was found for {}{doubt}", some_of(loose)));
        }
        lines
    }
}
