//! All that a hand-over shows, with its secrets hidden. `html` and `markdown` only lay it out.

mod edges;
pub mod html;
pub mod markdown;
mod things;

use serde::Serialize;

use super::Estate;
use super::graph::Graph;
use super::overview::{Section, counts};
use super::review::{Finding, Severity, rule_by_rule};
use crate::mask::Secrets;
use edges::Edge;
use things::Thing;

/// Of each rule of style. The rest are counted.
const STYLE_EXAMPLES: usize = 10;

#[derive(Serialize)]
pub struct Handover {
    title: String,
    date: String,
    counts: Vec<(String, usize)>,
    /// Each with its lines.
    sections: Vec<(&'static str, Vec<String>)>,
    rules: Vec<Rule>,
    gaps: Vec<String>,
    /// Each comes after what contains it.
    things: Vec<Thing>,
    edges: Vec<Edge>,
}

#[derive(Serialize)]
struct Rule {
    name: &'static str,
    severity: String,
    count: usize,
    /// The object, the evidence and the message of each.
    findings: Vec<[String; 3]>,
}

impl Handover {
    pub fn new(
        title: &str,
        date: chrono::NaiveDate,
        estates: &[&Estate],
        graph: &Graph,
        sections: &[Section],
        findings: &[Finding],
        gaps: &[String],
    ) -> Self {
        let items: Vec<_> = estates.iter().flat_map(|estate| &estate.items).collect();
        let secrets = Secrets::joined(&crate::sync::in_parallel(&items, |item| item.secrets()));
        let hide = |text: &str| secrets.mask(text).into_owned();
        let findings: Vec<_> = findings.iter().filter(|finding| !finding.is_ignored).collect();
        let mut rules = Vec::new();
        for same in rule_by_rule(&findings) {
            let rule = same[0].rule;
            let shown = same.iter().take(if rule.severity == Severity::Style { STYLE_EXAMPLES } else { usize::MAX });
            rules.push(Rule {
                name: rule.name,
                severity: rule.severity.to_string(),
                count: same.len(),
                findings: shown.map(|it| [hide(&it.object), hide(&it.evidence()), hide(&it.message)]).collect(),
            });
        }
        let (things, places) = things::of(estates, graph, &secrets);
        Self {
            title: hide(title),
            date: date.to_string(),
            counts: counts(estates[0]).into_iter().map(|(kind, count)| (kind.to_owned(), count)).collect(),
            sections: sections.iter().map(|it| (it.title, it.lines.iter().map(|line| hide(line)).collect())).collect(),
            rules,
            gaps: gaps.iter().map(|gap| hide(gap)).collect(),
            things,
            edges: edges::of(graph, &places),
        }
    }
}
