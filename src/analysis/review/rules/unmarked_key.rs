//! The column on the one side of a relationship is not marked as its key.

use crate::analysis::model::Object;
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "unmarked_key",
    severity: Severity::Style,
    microsoft_ids: &["MARK_PRIMARY_KEYS"],
    check: Check::Object(check),
};

fn check(schema: &Schema, object: &Object) -> Option<String> {
    let is_of_a_date_table = || schema.table(object).is_some_and(|table| table.has("dataCategory", "Time"));
    if !object.has("isKey", "true")
        && schema.relationships_at(object, 1).any(|it| !it.has("toCardinality", "many"))
        && !is_of_a_date_table()
    {
        return Some("It is its table's key. Set `isKey`.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table A\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\ntable B\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\nrelationship r\n\tfromColumn: A.k\n\ttoColumn: B.s\n";
        assert_eq!(in_model(&super::RULE, model), ["s"]);
    }
}
