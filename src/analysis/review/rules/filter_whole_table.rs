//! FILTER over a whole table as an argument of CALCULATE.

use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::review::{Check, Rule, Schema, Severity};
use crate::text::is_among;

pub const RULE: Rule = Rule {
    name: "filter_whole_table",
    severity: Severity::Risky,
    microsoft_ids: &["FILTER_COLUMN_VALUES", "FILTER_MEASURE_VALUES_BY_COLUMNS"],
    check: Check::Object(check),
};

fn check(schema: &Schema, object: &Object) -> Option<String> {
    let tokens = schema.tokens(object);
    let mut open = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        if token.is("(") {
            open.push(if at == 0 { "" } else { tokens[at - 1].text });
        } else if token.is(")") {
            open.pop();
        } else if token.is(",")
            && open.last().is_some_and(|function| is_among(function, "CALCULATE CALCULATETABLE"))
            && let [function, _, table, comma, ..] = &tokens[at + 1..]
            && is_among(function.text, "FILTER")
            && comma.is(",")
            && let Some(table) = schema.fields.named(&table.value(), ObjectKind::Table).next()
        {
            return Some(format!(
                "It filters all of `{}` inside CALCULATE, which is slow. Filter the columns, with KEEPFILTERS.",
                table.name
            ));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table A\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\ntable B\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\n\tmeasure Bad = CALCULATE(1, FILTER(A, A[k] > 1))\n\tmeasure Fine = CALCULATE(COUNTROWS(FILTER(A, 1)), FILTER(ALL(A[k]), 1))";
        assert_eq!(in_model(&super::RULE, model), ["Bad"]);
    }
}
