//! A calculated column copies from another table.

use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "related_in_column",
    severity: Severity::Risky,
    microsoft_ids: &["REDUCE_USAGE_OF_CALCULATED_COLUMNS_THAT_USE_THE_RELATED_FUNCTION"],
    check: Check::Object(check),
};

fn check(schema: &Schema, object: &Object) -> Option<String> {
    if object.kind == ObjectKind::Column && schema.calls(object, "RELATED") {
        return Some("It uses RELATED, so it is rebuilt at each refresh and packs badly. Join in the source.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tcolumn Bad = RELATED(U[c])\n\tmeasure Fine = SUMX(T, RELATED(U[c]))";
        assert_eq!(in_model(&super::RULE, model), ["Bad"]);
    }
}
