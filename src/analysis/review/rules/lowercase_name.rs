//! A name begins in lower case. Microsoft's rule also takes in partitions, which no reader sees.

use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "lowercase_name",
    severity: Severity::Style,
    microsoft_ids: &["FIRST_LETTER_OF_OBJECTS_MUST_BE_CAPITALIZED"],
    check: Check::Object(check),
};

fn check(_: &Schema, object: &Object) -> Option<String> {
    if matches!(object.kind, ObjectKind::Table | ObjectKind::Column | ObjectKind::Measure | ObjectKind::Hierarchy)
        && object.name.starts_with(char::is_lowercase)
    {
        return Some("Its name begins in lower case. Give it a capital.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tcolumn a\n\tcolumn _b";
        assert_eq!(in_model(&super::RULE, model), ["a"]);
    }
}
