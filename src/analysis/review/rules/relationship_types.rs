//! A relationship joins text to a number or a date. Microsoft's rule also fires where a type is not stated, as in a calculated
//! table, but unknown is not different. Two kinds of number can be joined.

use crate::analysis::model::Object;
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "relationship_types",
    severity: Severity::Broken,
    microsoft_ids: &["RELATIONSHIP_COLUMNS_SAME_DATA_TYPE"],
    check: Check::Object(check),
};

fn check(schema: &Schema, object: &Object) -> Option<String> {
    let [from, to] = schema.ends(object)?;
    let [one, other] = [from.get("dataType")?, to.get("dataType")?];
    if one.eq_ignore_ascii_case("string") != other.eq_ignore_ascii_case("string") {
        return Some(format!("It joins {one} to {other}. Give both columns one type."));
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table A\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\ntable B\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\n\tcolumn u\nrelationship r\n\tfromColumn: A.k\n\ttoColumn: B.k\nrelationship r\n\tfromColumn: A.k\n\ttoColumn: B.s\nrelationship r\n\tfromColumn: A.s\n\ttoColumn: B.u\n";
        assert_eq!(in_model(&super::RULE, model), ["'A'[k] -> 'B'[s]"]);
    }
}
