//! A calculation item has no DAX. Microsoft's rule also takes in measures, but an empty one is valid, gives blank, and is
//! often kept as a heading.

use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "no_expression",
    severity: Severity::Broken,
    microsoft_ids: &["EXPRESSION_RELIANT_OBJECTS_MUST_HAVE_AN_EXPRESSION"],
    check: Check::Object(check),
};

fn check(_: &Schema, object: &Object) -> Option<String> {
    if object.kind == ObjectKind::CalculationItem && object.expression.is_none() {
        return Some("It has no DAX. Give it some, or delete it.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tmeasure Heading\n\tcalculationGroup\n\t\tcalculationItem A\n\t\tcalculationItem B = 1";
        assert_eq!(in_model(&super::RULE, model), ["A"]);
    }
}
