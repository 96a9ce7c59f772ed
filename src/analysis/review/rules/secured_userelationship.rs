//! USERELATIONSHIP on a table with a row filter. It fails only for that role's members, and only if the filter would cross
//! the relationship, so it is a risk and not a certain fault.

use crate::analysis::model::Object;
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule = Rule {
    name: "secured_userelationship",
    severity: Severity::Risky,
    microsoft_ids: &["AVOID_THE_USERELATIONSHIP_FUNCTION_AND_RLS_AGAINST_THE_SAME_TABLE"],
    check: Check::Object(check),
};

fn check(schema: &Schema, object: &Object) -> Option<String> {
    let ends = schema.activated_in(object);
    let (table, _) = ends.iter().flatten().find(|(table, _)| schema.is_secured(table))?;
    Some(format!(
        "It uses USERELATIONSHIP on `{table}`, which a role filters, so it can fail for that role. Use TREATAS."
    ))
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table A\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\ntable B\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\n\tmeasure Bad = CALCULATE(1, USERELATIONSHIP(A[k], B[k]))\n\tmeasure Fine = CALCULATE(1, USERELATIONSHIP(A[k], C[k]))\nrole R\n\ttablePermission B = [k] = 1\n";
        assert_eq!(in_model(&super::RULE, model), ["Bad"]);
    }
}
