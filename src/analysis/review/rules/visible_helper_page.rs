//! A tooltip or drillthrough page can be opened by itself, where it shows totals with no context.

use crate::analysis::report::Page;
use crate::analysis::report::Purpose;
use crate::analysis::review::{Check, Rule, Severity};

pub const RULE: Rule =
    Rule { name: "visible_helper_page", severity: Severity::Risky, microsoft_ids: &[], check: Check::Page(check) };

fn check(page: &Page) -> Option<String> {
    if page.purpose != Purpose::Page && !page.is_hidden {
        return Some(format!("It is a {} page that readers can open directly. Hide it.", page.purpose));
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_page;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        assert_eq!(in_page(&super::RULE, "table T\n\tcolumn c", r#"{"type": "Tooltip"}"#, &[]), ["P"]);
        assert!(
            in_page(
                &super::RULE,
                "table T\n\tcolumn c",
                r#"{"type": "Tooltip", "visibility": "HiddenInViewMode"}"#,
                &[]
            )
            .is_empty()
        );
    }
}
