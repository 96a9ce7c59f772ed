//! Power BI keeps a hidden calendar for each date column.

use crate::analysis::model::ObjectKind;
use crate::analysis::review::{Check, Findings, Rule, Scope, Severity};

pub const RULE: Rule = Rule {
    name: "auto_date_tables",
    severity: Severity::Risky,
    microsoft_ids: &["REMOVE_AUTO-DATE_TABLE"],
    check: Check::Estate(check),
};

fn check(scope: &Scope, found: &mut Findings) {
    for schema in scope.own_schemas() {
        if let Some(table) = schema.model.of_kind(ObjectKind::Table).find(|table| table.is_automatic_date()) {
            let message =
                "It has automatic date tables, which take memory. Switch off auto date/time, and use one date table.";
            found.add_model(schema, table, message.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        assert_eq!(
            in_model(&super::RULE, "table DateTableTemplate_1\n\tcolumn d\ntable LocalDateTable_2\n\tcolumn d"),
            ["M"]
        );
        assert!(in_model(&super::RULE, "table Date\n\tcolumn d").is_empty());
    }
}
