//! A visible number is summed by default.

use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::review::{Check, Rule, Schema, Severity};
use crate::text::is_among;

pub const RULE: Rule = Rule {
    name: "summarized_number",
    severity: Severity::Style,
    microsoft_ids: &["NUMERIC_COLUMN_SUMMARIZE_BY"],
    check: Check::Object(check),
};

fn check(schema: &Schema, object: &Object) -> Option<String> {
    if object.kind == ObjectKind::Column
        && object.get("dataType").is_some_and(|kind| is_among(kind, "int64 decimal double"))
        && !object.has("summarizeBy", "none")
        && !schema.is_hidden(object)
    {
        return Some("Visuals add it up by default. Set `summarizeBy` to none, and write a measure.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tcolumn a\n\t\tdataType: int64\n\tcolumn b\n\t\tdataType: int64\n\t\tsummarizeBy: none";
        assert_eq!(in_model(&super::RULE, model), ["a"]);
    }
}
