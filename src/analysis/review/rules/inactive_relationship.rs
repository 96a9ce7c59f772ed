//! No DAX activates an inactive relationship. Microsoft's rule misses USERELATIONSHIP with its arguments the other way round.

use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "inactive_relationship",
    severity: Severity::Risky,
    microsoft_ids: &["INACTIVE_RELATIONSHIPS_THAT_ARE_NEVER_ACTIVATED"],
    check: Check::Object(check),
};

fn check(schema: &Schema, object: &Object) -> Option<String> {
    if object.kind == ObjectKind::Relationship && object.has("isActive", "false") && !schema.is_activated(object) {
        return Some("It is inactive, and no DAX in the model activates it. Delete it, unless a report does.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table A\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\ntable B\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\n\tmeasure M = CALCULATE(1, USERELATIONSHIP(B[s], A[s]))\nrelationship r\n\tfromColumn: A.k\n\ttoColumn: B.k\n\tisActive: false\nrelationship r\n\tfromColumn: A.s\n\ttoColumn: B.s\n\tisActive: false\n";
        assert_eq!(in_model(&super::RULE, model), ["'A'[k] -> 'B'[k]"]);
    }
}
