//! A hidden column has an attribute hierarchy that nothing needs.

use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "hidden_in_mdx",
    severity: Severity::Style,
    microsoft_ids: &["ISAVAILABLEINMDX_FALSE_NONATTRIBUTE_COLUMNS"],
    check: Check::Object(check),
};

fn check(schema: &Schema, object: &Object) -> Option<String> {
    if object.kind == ObjectKind::Column
        && schema.is_hidden(object)
        && !object.has("isAvailableInMdx", "false")
        && !schema.gives_an_order(object)
        && object.get("sortByColumn").is_none()
        && !schema.is_direct_lake
    {
        return Some("It is hidden, yet each refresh builds its hierarchy. Set `isAvailableInMdx` to false.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tcolumn a\n\t\tisHidden\n\tcolumn b\n\t\tisHidden\n\tcolumn c\n\t\tsortByColumn: b";
        assert_eq!(in_model(&super::RULE, model), ["a"]);
    }
}
