//! A column that is loaded does not say from which column.

use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "no_source_column",
    severity: Severity::Broken,
    microsoft_ids: &["DATA_COLUMNS_MUST_HAVE_A_SOURCE_COLUMN"],
    check: Check::Object(check),
};

fn check(schema: &Schema, object: &Object) -> Option<String> {
    let is_loaded = schema.partitions(&object.table).any(|it| it.is_m() || it.get("entityName").is_some());
    if object.kind == ObjectKind::Column
        && is_loaded
        && object.expression.is_none()
        && object.get("sourceColumn").is_none()
        && !object.is_row_number()
    {
        return Some("It has no `sourceColumn`, so a refresh fails. Give it one.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model =
            "table T\n\tcolumn a\n\tcolumn b\n\t\tsourceColumn: b\n\tcolumn c = 1\n\tpartition P = m\n\t\tsource = 1";
        assert_eq!(in_model(&super::RULE, model), ["a"]);
    }
}
