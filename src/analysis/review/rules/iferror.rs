//! IFERROR makes the engine work a row at a time.

use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "iferror",
    severity: Severity::Risky,
    microsoft_ids: &["AVOID_USING_THE_IFERROR_FUNCTION"],
    check: Check::Object(check),
};

fn check(schema: &Schema, object: &Object) -> Option<String> {
    if object.kind == ObjectKind::Measure && schema.calls(object, "IFERROR") {
        return Some("It uses IFERROR, which is slow. Use DIVIDE, or test the value first.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tmeasure Bad = IFERROR(1, 0)\n\tmeasure Fine = \"IFERROR(1, 0)\"";
        assert_eq!(in_model(&super::RULE, model), ["Bad"]);
    }
}
