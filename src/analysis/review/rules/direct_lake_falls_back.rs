//! A Direct Lake table is on a SQL view, so every query on it falls back to DirectQuery.

use crate::analysis::review::{Check, Findings, Rule, Scope, Severity};

pub const RULE: Rule =
    Rule { name: "direct_lake_falls_back", severity: Severity::Risky, microsoft_ids: &[], check: Check::Estate(check) };

fn check(scope: &Scope, found: &mut Findings) {
    for schema in scope.schemas.iter().filter(|schema| schema.is_at_home) {
        for (partition, view) in scope.direct_lake_views(schema) {
            if schema.can_fall_back(partition) {
                found.add_object(
                    schema,
                    partition,
                    format!(
                        "It is on the view {view}, so its queries fall back to DirectQuery. Store the rows in a table."
                    ),
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::{MODEL, in_files};

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let files = |setting: &str| {
            let model = format!(
                "model Model\n\tdirectLakeBehavior: {setting}\nexpression E = Sql.Database(\"x.datawarehouse.fabric.microsoft.com\", \"W\")\ntable T\n\tpartition P = entity\n\t\tmode: directLake\n\t\tsource\n\t\t\tentityName: v\n\t\t\texpressionSource: E"
            );
            in_files(&super::RULE, &[("W.Warehouse/dbo/Views/v.sql", "CREATE VIEW v AS SELECT 1 a"), (MODEL, &model)])
        };
        assert_eq!(files("automatic"), ["T"]);
        assert!(files("directLakeOnly").is_empty());
    }
}
