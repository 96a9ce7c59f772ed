//! A column that sorts another, or is a level, has no attribute hierarchy.

use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "needed_in_mdx",
    severity: Severity::Broken,
    microsoft_ids: &["SET_ISAVAILABLEINMDX_TO_TRUE_ON_NECESSARY_COLUMNS"],
    check: Check::Object(check),
};

fn check(schema: &Schema, object: &Object) -> Option<String> {
    if object.kind == ObjectKind::Column && object.has("isAvailableInMdx", "false") && schema.gives_an_order(object) {
        return Some("A sort order or a hierarchy needs it, but `isAvailableInMdx` is false. Set that to true.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tcolumn a\n\t\tsortByColumn: b\n\tcolumn b\n\t\tisAvailableInMdx: false\n\tcolumn c\n\t\tisAvailableInMdx: false";
        assert_eq!(in_model(&super::RULE, model), ["b"]);
    }
}
