//! "Show items with no data" makes a visual join its fields crosswise.

use crate::analysis::report::Visual;
use crate::analysis::review::{Check, Rule, Severity};

pub const RULE: Rule =
    Rule { name: "shows_empty_items", severity: Severity::Risky, microsoft_ids: &[], check: Check::Visual(check) };

fn check(visual: &Visual) -> Option<String> {
    if visual.shows_empty_items {
        return Some(format!("The {} shows items with no data, which is slow. Switch that off.", visual.caption()));
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::{column_field, in_page, visual};

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let mut all = visual("all", &[column_field("c")]);
        all["visual"]["query"]["queryState"]["Values"]["showAll"] = true.into();
        assert_eq!(
            in_page(&super::RULE, "table T\n\tcolumn c", "{}", &[all, visual("usual", &[column_field("c")])]),
            ["all"]
        );
    }
}
