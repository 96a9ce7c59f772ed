//! SUM or AVERAGE of a text column, which the engine refuses.

use crate::analysis::model::Object;
use crate::analysis::review::{Check, Rule, Schema, Severity};
use crate::analysis::syntax::lexer::Kind;
use crate::text::is_among;

pub const RULE: Rule =
    Rule { name: "sum_of_text", severity: Severity::Broken, microsoft_ids: &[], check: Check::Object(check) };

fn check(schema: &Schema, object: &Object) -> Option<String> {
    for call in schema.tokens(object).windows(5) {
        if is_among(call[0].text, "SUM AVERAGE")
            && call[1].is("(")
            && call[3].kind == Kind::Bracketed
            && call[4].is(")")
            && let Some(column) = schema.fields.field(&call[2].value(), &call[3].value())
            && column.has("dataType", "string")
            && column.expression.is_none()
        {
            return Some(format!(
                "It takes the {} of `{}`, which is text. Make that a number.",
                call[0].text, column.name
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
        let model = "table A\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\ntable B\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\n\tmeasure Bad = SUM(A[s])\n\tmeasure Fine = SUM(A[k]) + MAX(A[s])";
        assert_eq!(in_model(&super::RULE, model), ["Bad"]);
    }
}
