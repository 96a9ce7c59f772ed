//! An item takes or changes the data of another workspace. After a deployment, that is often the stage before.

use crate::analysis::kinds::Relation;
use crate::analysis::review::{Check, Findings, Rule, Scope, Severity};
use crate::item_kind::ItemKind;
use std::collections::HashSet;

use uuid::Uuid;

use crate::analysis::flow::reference::Root;
use crate::analysis::resolve::{Resolver, workspace_of_host};

const ADVICE: &str = "Check that this is meant, or bind it to its own stage.";

pub const RULE: Rule =
    Rule { name: "other_workspace", severity: Severity::Risky, microsoft_ids: &[], check: Check::Estate(check) };

fn check(scope: &Scope, found: &mut Findings) {
    if scope.home.id.is_some() { live(scope, found) } else { in_an_export(scope, found) }
}

/// An export's links go by names, since its ids can be any stage's. Its own id is known only if a notebook gives it away.
fn in_an_export(scope: &Scope, found: &mut Findings) {
    let Some(own) = Resolver::new(scope.home).workspace_id() else { return };
    for (item, facts) in scope.home.items.iter().zip(scope.home.facts()) {
        let mut seen = HashSet::from([own, Uuid::nil()]);
        for script in &facts.scripts {
            let defaults = script.others.iter().filter(|access| access.relation == Relation::DefaultLakehouse);
            for access in defaults.chain(&script.reads).chain(script.writes.iter().map(|write| &write.access)) {
                if let Some(other) = stated_workspace(&access.target.root).filter(|&other| seen.insert(other)) {
                    let message =
                        format!("It is bound to data in the workspace {other}, and this one is {own}. {ADVICE}");
                    found.add(item, item.label(), &script.part, access.line, message);
                }
            }
        }
    }
}

fn stated_workspace(root: &Root) -> Option<Uuid> {
    match root {
        Root::Item(mention) | Root::CopyEnd { own: mention, .. } => mention.workspace.as_ref()?.literal()?.parse().ok(),
        Root::Database { host, .. } => workspace_of_host(host.literal()?),
        Root::Location { location, .. } => {
            location.shown().strip_prefix("abfss://")?.split_once("@onelake")?.0.parse().ok()
        }
        _ => None,
    }
}

fn live(scope: &Scope, found: &mut Findings) {
    let nodes = &scope.graph.nodes;
    let mut seen = HashSet::new();
    for link in &scope.graph.links {
        let takes_data = matches!(
            link.relation,
            Relation::Reads | Relation::Writes | Relation::SourcedFrom | Relation::DefaultLakehouse
        );
        let [item, other] = [link.from, link.to].map(|end| nodes.owner_id(end));
        let is_a_store =
            nodes.item_kind(other).is_some_and(|kind| kind.is_database() || *kind == ItemKind::SqlEndpoint);
        // A workspace that is chosen at run time can be the item's own.
        let is_stated =
            nodes.owner(other).and_then(|owner| owner.workspace.as_ref()).is_some_and(|name| !name.contains('{'));
        if takes_data && is_a_store && is_stated && nodes.is_at_home(item) && seen.insert((item, other)) {
            let message = format!("It is bound to {}. {ADVICE}", nodes.label(other));
            found.add_at(scope, item, &link.evidence, message);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::{estate, found_in, id_of};

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let notebook = |lakehouse: &str, workspace: &str| {
            let ids = [lakehouse, workspace].map(|name| id_of(name).to_string());
            let lakehouse = serde_json::json!({"default_lakehouse": ids[0], "default_lakehouse_workspace_id": ids[1]});
            serde_json::json!({"metadata": {"dependencies": {"lakehouse": lakehouse}}, "cells": []}).to_string()
        };
        let files = [
            ("L.Lakehouse/x.json", "{}"),
            ("A.Notebook/n.ipynb", &notebook("Other", "Dev")),
            ("B.Notebook/n.ipynb", &notebook("L", "Prod")),
        ];
        for id in [None, Some(id_of("Prod"))] {
            let mut estate = estate(&files);
            estate.id = id;
            assert_eq!(found_in(&super::RULE, &estate), ["A"]);
        }
    }
}
