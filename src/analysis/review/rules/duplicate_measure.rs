//! Two measures have the same DAX, so a fix can reach only one.

use crate::analysis::model::ObjectKind;
use crate::analysis::review::{Check, Findings, Rule, Scope, Severity};
use crate::analysis::syntax::lexer::Kind;
use std::collections::HashMap;

pub const RULE: Rule = Rule {
    name: "duplicate_measure",
    severity: Severity::Risky,
    microsoft_ids: &["AVOID_DUPLICATE_MEASURES"],
    check: Check::Estate(check),
};

fn check(scope: &Scope, found: &mut Findings) {
    for schema in scope.own_schemas() {
        let mut first_with = HashMap::new();
        // A constant, or another measure's bare name, is no logic to keep in step.
        for measure in schema.model.of_kind(ObjectKind::Measure).filter(|it| schema.tokens(it).len() > 3) {
            let mut spelling = Vec::new();
            for token in schema.tokens(measure) {
                spelling.push(if token.kind == Kind::Text {
                    token.text.to_owned()
                } else {
                    token.value().to_lowercase()
                });
            }
            let first = *first_with.entry(spelling).or_insert(&measure.name);
            if *first != measure.name {
                found.add_object(schema, measure, format!("It has the same DAX as `{first}`. Refer to that measure."));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tmeasure A = SUM(T[c])\n\tmeasure B = sum( 'T'[c] )\n\tmeasure C = 1\n\tmeasure D = 1";
        assert_eq!(in_model(&super::RULE, model), ["B"]);
    }
}
