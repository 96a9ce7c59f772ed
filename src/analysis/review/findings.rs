//! Gathers what one rule finds.

use std::fmt::Write;

use super::{Rule, Schema, Scope};
use crate::analysis::Definition;
use crate::analysis::flow::dax::steps;
use crate::analysis::graph::{Evidence, NodeId};
use crate::analysis::model::Object;

pub struct Finding {
    pub rule: &'static Rule,
    /// The label of the item to change.
    pub item: String,
    /// A lineage node's label.
    pub object: String,
    /// From the export's root or, live, from the item's.
    pub file: String,
    pub line: usize,
    pub message: String,
    /// The author's annotation silences it.
    pub is_ignored: bool,
}

impl Finding {
    pub fn evidence(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}

pub struct Findings {
    rule: &'static Rule,
    pub all: Vec<Finding>,
}

impl Findings {
    pub fn of(rule: &'static Rule) -> Self {
        Self { rule, all: Vec::new() }
    }

    pub fn add(&mut self, item: &Definition, object: String, part: &str, line: usize, message: String) {
        let file = if item.folder.is_empty() { part.to_owned() } else { format!("{}/{part}", item.folder) };
        let line = line.max(1);
        self.all.push(Finding { rule: self.rule, item: item.label(), object, file, line, message, is_ignored: false });
    }

    pub fn add_evident(&mut self, item: &Definition, object: String, evidence: &Evidence, message: String) {
        if let Evidence::File { part, line, .. } = evidence {
            self.add(item, object, part, *line, message);
        }
    }

    /// What is in another workspace is left to that one's review.
    pub fn add_at(&mut self, scope: &Scope, node: NodeId, evidence: &Evidence, message: String) {
        if let Some(item) = scope.item_at_home(node) {
            self.add_evident(item, scope.graph.nodes.label(node), evidence, message);
        }
    }

    pub fn add_object(&mut self, schema: &Schema, object: &Object, message: String) {
        let mut label = schema.item.label();
        for (step, name) in steps(object) {
            let _ = write!(label, "/{step}:{name}");
        }
        self.add(schema.item, label, &object.part, object.line, message);
        self.honour(schema.model.ignored_rules.iter().chain(&object.ignored_rules));
    }

    /// About the whole model, as `example` shows.
    pub fn add_model(&mut self, schema: &Schema, example: &Object, message: String) {
        self.add(schema.item, schema.item.label(), &example.part, example.line, message);
        self.honour(schema.model.ignored_rules.iter());
    }

    fn honour<'a>(&mut self, mut ignored: impl Iterator<Item = &'a String>) {
        let rule = self.rule;
        if let Some(last) = self.all.last_mut() {
            last.is_ignored = ignored.any(|id| id == rule.name || rule.microsoft_ids.contains(&&**id));
        }
    }
}

/// `findings` are in a review's order.
pub fn rule_by_rule<'s, 'f>(findings: &'s [&'f Finding]) -> impl Iterator<Item = &'s [&'f Finding]> {
    findings.chunk_by(|one, other| one.rule.name == other.rule.name)
}
