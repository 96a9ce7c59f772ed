//! A measure adds 0 to its result, so a visual shows every combination of its rows. Microsoft's rule misses one that has
//! blank lines after the 0.

use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::review::{Check, Rule, Schema, Severity};

pub const RULE: Rule =
    Rule { name: "plus_zero", severity: Severity::Risky, microsoft_ids: &[], check: Check::Object(check) };

fn check(schema: &Schema, object: &Object) -> Option<String> {
    let tokens = schema.tokens(object);
    let ends = matches!(tokens, [.., plus, zero] if plus.is("+") && zero.is("0"));
    let begins = matches!(tokens, [zero, plus, ..] if plus.is("+") && zero.is("0"));
    if object.kind == ObjectKind::Measure && (ends || begins) {
        return Some("It adds 0, so visuals get a row for every combination. Leave the result blank.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tmeasure Bad = COUNTROWS(T) + 0\n\tmeasure Fine = COUNTROWS(T) + 0.5";
        assert_eq!(in_model(&super::RULE, model), ["Bad"]);
    }
}
