//! A visible table, column or measure has no description.

use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "no_description",
    severity: Severity::Style,
    microsoft_ids: &["OBJECTS_WITH_NO_DESCRIPTION"],
    check: Check::Object(check),
};

fn check(_: &Schema, object: &Object) -> Option<String> {
    if matches!(object.kind, ObjectKind::Table | ObjectKind::Column | ObjectKind::Measure)
        && !object.has("isHidden", "true")
        && object.get("description").is_none()
    {
        return Some("It has no description. Add one, for readers and for AI clients.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "/// Sales\ntable T\n\tcolumn a\n\tcolumn b\n\t\tisHidden";
        assert_eq!(in_model(&super::RULE, model), ["a"]);
    }
}
