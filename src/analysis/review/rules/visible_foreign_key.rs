//! The column on the many side of a relationship is visible. Microsoft's rule also fires on a column of any other table
//! that has the same name.

use crate::analysis::model::Object;
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "visible_foreign_key",
    severity: Severity::Style,
    microsoft_ids: &["HIDE_FOREIGN_KEYS"],
    check: Check::Object(check),
};

fn check(schema: &Schema, object: &Object) -> Option<String> {
    if !object.has("isHidden", "true") && schema.relationships_at(object, 0).any(|it| !it.has("fromCardinality", "one"))
    {
        return Some("It is a foreign key. Hide it, so that readers filter by the other table's column.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table A\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\ntable B\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\nrelationship r\n\tfromColumn: A.k\n\ttoColumn: B.s\n";
        assert_eq!(in_model(&super::RULE, model), ["k"]);
    }
}
