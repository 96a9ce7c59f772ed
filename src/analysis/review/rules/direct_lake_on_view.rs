//! A Direct Lake table is on a SQL view, and may not fall back to DirectQuery.

use crate::analysis::review::{Check, Findings, Rule, Scope, Severity};

pub const RULE: Rule =
    Rule { name: "direct_lake_on_view", severity: Severity::Broken, microsoft_ids: &[], check: Check::Estate(check) };

fn check(scope: &Scope, found: &mut Findings) {
    for schema in scope.own_schemas() {
        for (partition, view) in scope.direct_lake_views(schema) {
            if !schema.can_fall_back(partition) {
                found.add_object(
                    schema,
                    partition,
                    format!("It is on the view {view}, which Direct Lake cannot read. Store the rows in a table."),
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::on_a_view;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        assert_eq!(on_a_view(&super::RULE, "directLakeOnly"), ["T"]);
        assert!(on_a_view(&super::RULE, "automatic").is_empty());
    }
}
