//! Over 30% of a model's relationships are two-way or many-to-many.

use crate::analysis::model::ObjectKind;
use crate::analysis::review::{Check, Findings, Rule, Scope, Severity};

pub const RULE: Rule = Rule {
    name: "many_two_way",
    severity: Severity::Risky,
    microsoft_ids: &["AVOID_EXCESSIVE_BI-DIRECTIONAL_OR_MANY-TO-MANY_RELATIONSHIPS"],
    check: Check::Estate(check),
};

fn check(scope: &Scope, found: &mut Findings) {
    for schema in scope.own_schemas() {
        let all: Vec<_> = schema.model.of_kind(ObjectKind::Relationship).collect();
        let costly =
            all.iter().filter(|it| it.is_many_to_many() || it.has("crossFilteringBehavior", "bothDirections")).count();
        if costly * 10 > all.len() * 3 {
            let message = format!(
                "{costly} of its {} relationships are two-way or many-to-many. Use CROSSFILTER where one is needed.",
                all.len()
            );
            found.add_model(schema, all[0], message);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table A\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\ntable B\n\tcolumn k\n\t\tdataType: int64\n\tcolumn s\n\t\tdataType: string\nrelationship r\n\tfromColumn: A.k\n\ttoColumn: B.k\n\ttoCardinality: many\nrelationship r\n\tfromColumn: A.s\n\ttoColumn: B.s\n";
        assert_eq!(in_model(&super::RULE, model), ["M"]);
        assert!(in_model(&super::RULE, &model.replace("many", "one")).is_empty());
    }
}
