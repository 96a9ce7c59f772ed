//! Each Top N filter is a query of its own.

use crate::analysis::report::Page;
use crate::analysis::report::conditions;
use crate::analysis::report::expression::Expression;
use crate::analysis::review::{Check, Rule, Severity};

pub const RULE: Rule =
    Rule { name: "many_top_n", severity: Severity::Risky, microsoft_ids: &[], check: Check::Page(check) };

fn check(page: &Page) -> Option<String> {
    const MOST: usize = 4;
    let count =
        page.visuals.iter().filter(|it| conditions(&it.filters).any(|it| matches!(it, Expression::Top { .. }))).count();
    if count > MOST {
        return Some(format!("{count} of its visuals have a Top N filter, which is slow. Keep to {MOST}."));
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::{in_page, visual};

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let mut top = visual("v", &[]);
        let source = serde_json::json!({"Name": "s", "Expression": {"Subquery": {"Query": {"Top": 3}}}});
        let condition = serde_json::json!({"Condition": {"In": {"Table": {"SourceRef": {"Source": "s"}}}}});
        top["filterConfig"] = serde_json::json!({"filters": [{"filter": {"From": [source], "Where": [condition]}}]});
        assert_eq!(in_page(&super::RULE, "table T\n\tcolumn c", "{}", &vec![top.clone(); 5]), ["P"]);
        assert!(in_page(&super::RULE, "table T\n\tcolumn c", "{}", &vec![top; 4]).is_empty());
    }
}
