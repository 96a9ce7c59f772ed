//! What is wrong in an estate. A rule is a file in `rules/`, and `Scope` has what several of them need.

mod damage;
#[cfg(test)]
mod examples;
mod findings;
mod rules;
pub mod sarif;
mod schema;
mod scope;

use findings::Findings;
pub use findings::{Finding, rule_by_rule};
pub use rules::ALL as RULES;
use schema::Schema;
use schemars::JsonSchema;
use scope::Scope;
use serde::Deserialize;

use super::graph::Graph;
use super::kinds::Step;
use super::model::Object;
use super::report::{Page, Visual};
use super::{Estate, isolated};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    Broken,
    Risky,
    Style,
}

pub struct Rule {
    pub name: &'static str,
    pub severity: Severity,
    /// Those of Microsoft's Best Practice Analyzer, by which an author's annotation silences it.
    microsoft_ids: &'static [&'static str],
    check: Check,
}

/// The first three give the message, if there is a finding.
enum Check {
    Object(fn(&Schema, &Object) -> Option<String>),
    Page(fn(&Page) -> Option<String>),
    Visual(fn(&Visual) -> Option<String>),
    Estate(fn(&Scope, &mut Findings)),
}

#[derive(Default)]
pub struct Review {
    /// The worst first, and rule by rule.
    pub findings: Vec<Finding>,
    /// What could not be checked, each as the item and the reason.
    pub gaps: Vec<String>,
}

/// Whether all that could use the estate's fields has been read.
#[derive(Clone, Copy, PartialEq)]
pub enum Coverage {
    Complete,
    Partial,
}

/// Reviews the first estate. The others are those that `graph` also covers.
pub fn review(estates: &[&Estate], graph: &Graph, coverage: Coverage) -> Review {
    apply(&RULES.iter().collect::<Vec<_>>(), &Scope::new(estates, graph, coverage))
}

fn apply(rules: &[&'static Rule], scope: &Scope) -> Review {
    let mut review = Review { findings: Vec::new(), gaps: scope.gaps.clone() };
    for (rule, outcome) in rules.iter().zip(crate::sync::in_parallel(rules, |rule| isolated(|| findings(rule, scope))))
    {
        match outcome {
            Ok(found) => review.findings.extend(found),
            Err(why) => review.gaps.push(format!("the rule {} ({why})", rule.name)),
        }
    }
    review.findings.sort_by_key(|finding| finding.rule.severity);
    review
}

fn findings(rule: &'static Rule, scope: &Scope) -> Vec<Finding> {
    let mut found = Findings::of(rule);
    let pages = || scope.reports.iter().flat_map(|bound| bound.report.pages.iter().map(|page| (bound.item, page)));
    match rule.check {
        Check::Estate(check) => check(scope, &mut found),
        Check::Object(check) => {
            for schema in scope.own_schemas() {
                for object in &schema.model.objects {
                    // Nobody can edit what is inside an automatic date table.
                    if !object.is_automatic_date()
                        && let Some(message) = check(schema, object)
                    {
                        found.add_object(schema, object, message);
                    }
                }
            }
        }
        Check::Page(check) => {
            for (item, page) in pages() {
                if let Some(message) = check(page) {
                    let label = format!("{}/{}:{}", item.label(), Step::Page, page.title);
                    found.add(item, label, &page.place.part, page.place.line, message);
                }
            }
        }
        Check::Visual(check) => {
            for (item, page) in pages() {
                for visual in &page.visuals {
                    if let Some(message) = check(visual) {
                        let label = format!("{}/{}:{}", item.label(), Step::Visual, visual.name);
                        found.add(item, label, &visual.place.part, visual.place.line, message);
                    }
                }
            }
        }
    }
    found.all
}
