//! A visible measure has no format.

use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "no_format_string",
    severity: Severity::Style,
    microsoft_ids: &["PROVIDE_FORMAT_STRING_FOR_MEASURES"],
    check: Check::Object(check),
};

fn check(_: &Schema, object: &Object) -> Option<String> {
    let has_a_format = object.get("formatString").is_some()
        || object.further_dax.iter().any(|(name, _)| *name == "formatstringdefinition");
    if object.kind == ObjectKind::Measure && !has_a_format && !object.has("isHidden", "true") {
        return Some("It has no format string. Give it one, unless it is text.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tmeasure A = 1\n\tmeasure B = 1\n\t\tformatString: 0";
        assert_eq!(in_model(&super::RULE, model), ["A"]);
    }
}
