//! A many-to-many relationship filters in both directions.

use crate::analysis::model::Object;
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "many_to_many_both_ways",
    severity: Severity::Risky,
    microsoft_ids: &["MANY-TO-MANY_RELATIONSHIPS_SHOULD_BE_SINGLE-DIRECTION"],
    check: Check::Object(check),
};

fn check(_: &Schema, object: &Object) -> Option<String> {
    if object.is_many_to_many() && object.has("crossFilteringBehavior", "bothDirections") {
        return Some(
            "It is many-to-many and filters both ways, which is slow and can be ambiguous. Give it one direction."
                .into(),
        );
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table A\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\ntable B\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\nrelationship r\n\tfromColumn: A.k\n\ttoColumn: B.k\n\ttoCardinality: many\n\tcrossFilteringBehavior: bothDirections\nrelationship r\n\tfromColumn: A.s\n\ttoColumn: B.s\n\ttoCardinality: many\n";
        assert_eq!(in_model(&super::RULE, model), ["'A'[k] -> 'B'[k]"]);
    }
}
