//! Nothing uses a field. Microsoft's rules cannot see reports, and following them has broken some. So a model counts only
//! if a report on it was found.

use crate::analysis::review::{Check, Findings, Rule, Scope, Severity};
use std::collections::HashSet;

pub const RULE: Rule = Rule {
    name: "unused_field",
    severity: Severity::Risky,
    microsoft_ids: &["UNNECESSARY_MEASURES", "UNNECESSARY_COLUMNS"],
    check: Check::Estate(check),
};

fn check(scope: &Scope, found: &mut Findings) {
    let unused = scope.graph.unused();
    let fields: HashSet<_> = unused.fields.into_iter().collect();
    for schema in scope.own_schemas().filter(|schema| scope.is_complete && !unused.unreported.contains(&schema.node)) {
        for object in &schema.model.objects {
            if schema.node_of(scope.graph, object).is_some_and(|node| fields.contains(&node)) {
                found.add_object(
                    schema,
                    object,
                    "Nothing that was searched uses it. Delete it, unless Excel or another report does.".into(),
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::{column_field, in_model, in_page, visual};

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tcolumn c\n\tcolumn d";
        assert_eq!(in_page(&super::RULE, model, "{}", &[visual("v", &[column_field("c")])]), ["d"]);
        assert!(in_model(&super::RULE, model).is_empty());
    }
}
