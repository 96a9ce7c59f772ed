//! A row filter reaches other tables through a many-to-many relationship.

use crate::analysis::model::Object;
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "many_to_many_secured",
    severity: Severity::Risky,
    microsoft_ids: &["AVOID_USING_MANY-TO-MANY_RELATIONSHIPS_ON_TABLES_USED_FOR_DYNAMIC_ROW_LEVEL_SECURITY"],
    check: Check::Object(check),
};

fn check(schema: &Schema, object: &Object) -> Option<String> {
    if object.is_many_to_many() && object.uses.iter().any(|(table, ..)| schema.is_secured(table)) {
        return Some(
            "A role filters through this many-to-many relationship, which slows every query. Put a dimension between."
                .into(),
        );
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table A\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\ntable B\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\nrelationship r\n\tfromColumn: A.k\n\ttoColumn: B.k\n\ttoCardinality: many\nrelationship r\n\tfromColumn: A.s\n\ttoColumn: B.s\nrole R\n\ttablePermission B = [k] = 1\n";
        assert_eq!(in_model(&super::RULE, model), ["'A'[k] -> 'B'[k]"]);
    }
}
