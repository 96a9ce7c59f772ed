//! A model takes a table or a column that its likely source does not have. An export's model often names its database
//! by an id that the export lacks, so which one is meant is inferred from its tables.

use crate::analysis::review::{Check, Findings, Rule, Scope, Severity};

pub const RULE: Rule =
    Rule { name: "maybe_missing_source", severity: Severity::Risky, microsoft_ids: &[], check: Check::Estate(check) };

fn check(scope: &Scope, found: &mut Findings) {
    for lost in scope.lost_sources.iter().filter(|lost| !lost.is_certain) {
        let message = format!("{}. If that is its source, which is only inferred, it is broken.", lost.why);
        found.add_at(scope, lost.node, &lost.evidence, message);
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::{MODEL, id_of, in_files};

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let found = |database: &str| {
            let mut model =
                format!("expression E = Sql.Database(\"x.datawarehouse.fabric.microsoft.com\", \"{database}\")\n");
            for (table, column) in [("t", "a"), ("u", "gone")] {
                model.push_str(&format!(
                    "table {table}\n\tcolumn {column}\n\t\tsourceColumn: {column}\n\tpartition P = entity\n"
                ));
                model.push_str(&format!("\t\tsource\n\t\t\tentityName: {table}\n\t\t\texpressionSource: E\n"));
            }
            let files = [
                ("W.Warehouse/dbo/Tables/t.sql", "CREATE TABLE t (a int)"),
                ("W.Warehouse/dbo/Tables/u.sql", "CREATE TABLE u (a int)"),
                (MODEL, &model),
            ];
            in_files(&super::RULE, &files)
        };
        assert_eq!(found(&id_of("Endpoint").to_string()), ["gone"]);
        assert!(found("W").is_empty());
    }
}
