//! Month names with no sort column come in the alphabet's order. Only a column that is called so counts, since `2024-01` sorts well.

use crate::analysis::model::{Object, ObjectKind};
use crate::analysis::review::{Check, Rule, Schema, Severity};
use crate::text::is_among;

pub const RULE: Rule = Rule {
    name: "unsorted_month",
    severity: Severity::Risky,
    microsoft_ids: &["MONTH_(AS_A_STRING)_MUST_BE_SORTED"],
    check: Check::Object(check),
};

fn check(schema: &Schema, object: &Object) -> Option<String> {
    let name = object.name.replace([' ', '_'], "");
    let holds_names = is_among(&name, "MonthName MonthShortName ShortMonthName MonthNameShort MonthShort");
    if object.kind == ObjectKind::Column
        && holds_names
        && object.has("dataType", "string")
        && object.get("sortByColumn").is_none()
        && !schema.is_hidden(object)
    {
        return Some("It sorts by the alphabet. Sort it by the month's number.".into());
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tcolumn 'Month Name'\n\t\tdataType: string\n\tcolumn YearMonth\n\t\tdataType: string";
        assert_eq!(in_model(&super::RULE, model), ["Month Name"]);
    }
}
