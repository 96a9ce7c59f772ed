//! A measure, relationship, sort order, hierarchy or role names something that the model does not have.

use crate::analysis::model::Object;
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule =
    Rule { name: "missing_reference", severity: Severity::Broken, microsoft_ids: &[], check: Check::Object(check) };

fn check(schema: &Schema, object: &Object) -> Option<String> {
    let missing = schema.missing_name(object)?;
    Some(format!("It names {missing}, which the model does not have. Correct the name, or restore that."))
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tcolumn c\n\t\tsortByColumn: x\n\tmeasure A = T[gone]\n\tmeasure B = [gone]\n\tmeasure Fine = SUMX(ADDCOLUMNS({1}, \"n\", [Value]), [n]) + SUM(T[C]) // [gone]\n\tmeasure C = COUNTROWS(Gone)\n\tmeasure Odd = VAR v = {1} RETURN SUMX(v, ''[Value]) + SUMX(SELECTCOLUMNS(T, \"X[n]\", 1), X[n])";
        assert_eq!(in_model(&super::RULE, model), ["c", "A", "B", "C"]);
    }
}
