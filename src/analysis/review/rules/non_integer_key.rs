//! A relationship joins columns that are not integers. Microsoft's rule also fires where a type is not stated.

use crate::analysis::model::Object;
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "non_integer_key",
    severity: Severity::Style,
    microsoft_ids: &["RELATIONSHIP_COLUMNS_SHOULD_BE_OF_INTEGER_DATA_TYPE"],
    check: Check::Object(check),
};

fn check(schema: &Schema, object: &Object) -> Option<String> {
    let mut types = schema.ends(object)?.into_iter().filter_map(|column| column.get("dataType"));
    let other = types.find(|kind| !kind.eq_ignore_ascii_case("int64"))?;
    Some(format!("It joins on a {other}. An integer key takes less memory."))
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table A\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\ntable B\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\nrelationship r\n\tfromColumn: A.k\n\ttoColumn: B.s\n";
        assert_eq!(in_model(&super::RULE, model), ["'A'[k] -> 'B'[s]"]);
    }
}
