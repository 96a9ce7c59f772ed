//! A column is floating point.

use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "floating_point",
    severity: Severity::Style,
    microsoft_ids: &["AVOID_FLOATING_POINT_DATA_TYPES"],
    check: Check::Object(check),
};

fn check(_: &Schema, object: &Object) -> Option<String> {
    if object.kind == ObjectKind::Column && object.has("dataType", "double") {
        return Some(
            "It is floating point, so sums can be slightly off. Use decimal, if four places are enough.".into(),
        );
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tcolumn a\n\t\tdataType: double\n\tcolumn b\n\t\tdataType: decimal";
        assert_eq!(in_model(&super::RULE, model), ["a"]);
    }
}
