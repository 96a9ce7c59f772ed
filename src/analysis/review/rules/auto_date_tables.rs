//! Power BI keeps a hidden calendar for each date column.

use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "auto_date_tables",
    severity: Severity::Risky,
    microsoft_ids: &["REMOVE_AUTO-DATE_TABLE"],
    check: Check::Object(check),
};

fn check(_: &Schema, object: &Object) -> Option<String> {
    if object.kind == ObjectKind::Table && object.name.starts_with("DateTableTemplate_") {
        return Some("The model has automatic date tables, which take memory. Switch off auto date/time, and use one date table.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table DateTableTemplate_1\n\tcolumn d\ntable LocalDateTable_2\n\tcolumn d\ntable Date\n\tcolumn d";
        assert_eq!(in_model(&super::RULE, model), ["DateTableTemplate_1"]);
    }
}
