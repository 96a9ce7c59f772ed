//! The id of a notebook's default lakehouse is not that of the lakehouse that it names. Fabric goes by the id.

use crate::analysis::resolve::Resolver;
use crate::analysis::review::{Check, Findings, Rule, Scope, Severity};

pub const RULE: Rule = Rule {
    name: "lakehouse_name_mismatch",
    severity: Severity::Risky,
    microsoft_ids: &[],
    check: Check::Estate(check),
};

fn check(scope: &Scope, found: &mut Findings) {
    let resolver = Resolver::new(scope.home);
    for item in &scope.home.items {
        for part in &item.parts {
            let Some(notebook) = part.notebook() else { continue };
            let stated = &notebook.dependencies["lakehouse"];
            if let Some(name) = stated["default_lakehouse_name"].as_str().filter(|name| !name.is_empty())
                && let Some(id) = stated["default_lakehouse"].as_str().and_then(|id| id.parse().ok())
                && let Some(actual) = resolver.with_id(id)
                && !actual.name.eq_ignore_ascii_case(name)
            {
                let message = format!(
                    "It names the lakehouse `{name}`, but has the id of `{}`, which it will use. Attach it again.",
                    actual.name
                );
                found.add(item, item.label(), &part.path, notebook.default_lakehouse_line, message);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_files;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let notebook = |name: &str| {
            let id = crate::analysis::review::examples::id_of("L");
            let lakehouse = serde_json::json!({"default_lakehouse": id.to_string(), "default_lakehouse_name": name});
            serde_json::json!({"metadata": {"dependencies": {"lakehouse": lakehouse}}, "cells": []}).to_string()
        };
        let files = [
            ("L.Lakehouse/x.json", "{}"),
            ("A.Notebook/n.ipynb", &notebook("Other")),
            ("B.Notebook/n.ipynb", &notebook("l")),
        ];
        assert_eq!(in_files(&super::RULE, &files), ["A"]);
    }
}
