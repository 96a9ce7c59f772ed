//! A debugging call was left in.

use crate::analysis::model::Object;
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "evaluateandlog",
    severity: Severity::Risky,
    microsoft_ids: &["EVALUATEANDLOG_SHOULD_NOT_BE_USED_IN_PRODUCTION_MODELS"],
    check: Check::Object(check),
};

fn check(schema: &Schema, object: &Object) -> Option<String> {
    if schema.calls(object, "EVALUATEANDLOG") {
        return Some("It uses EVALUATEANDLOG, which is for debugging. Take that out.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tmeasure Bad = EvaluateAndLog(1)\n\tmeasure Fine = 1 // EVALUATEANDLOG(1)";
        assert_eq!(in_model(&super::RULE, model), ["Bad"]);
    }
}
