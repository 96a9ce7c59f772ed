//! `/` before something that can be zero. Microsoft's rule also fires before a constant, and in comments.

use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::review::{Check, Rule, Schema, Severity};
use crate::analysis::syntax::lexer::Kind;

pub const RULE: Rule = Rule {
    name: "division",
    severity: Severity::Risky,
    microsoft_ids: &["USE_THE_DIVIDE_FUNCTION_FOR_DIVISION"],
    check: Check::Object(check),
};

fn check(schema: &Schema, object: &Object) -> Option<String> {
    let divides = schema
        .tokens(object)
        .windows(2)
        .any(|pair| pair[0].is("/") && pair[1].kind != Kind::Number && !pair[1].is("("));
    let by_a_group =
        schema.tokens(object).windows(3).any(|it| it[0].is("/") && it[1].is("(") && it[2].kind != Kind::Number);
    if object.kind == ObjectKind::Measure && (divides || by_a_group) {
        return Some("It divides with `/`, which gives infinity for zero. Use DIVIDE.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tmeasure Bad = 1 / [Fine]\n\tmeasure Fine = [Bad] / 100 / (60 * 60)";
        assert_eq!(in_model(&super::RULE, model), ["Bad"]);
    }
}
