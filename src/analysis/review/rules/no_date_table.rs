//! A model uses time intelligence, and no table is marked as its date table. Microsoft's rule fires on any model, though
//! only these functions need one.

use crate::analysis::model::ObjectKind;
use crate::analysis::review::{Check, Findings, Rule, Scope, Severity};
use crate::text::is_among;

pub const RULE: Rule = Rule {
    name: "no_date_table",
    severity: Severity::Risky,
    microsoft_ids: &["MODEL_SHOULD_HAVE_A_DATE_TABLE"],
    check: Check::Estate(check),
};

fn check(scope: &Scope, found: &mut Findings) {
    const TIME_INTELLIGENCE: &str = "DATEADD DATESYTD DATESQTD DATESMTD TOTALYTD TOTALQTD TOTALMTD SAMEPERIODLASTYEAR PARALLELPERIOD \
        DATESINPERIOD DATESBETWEEN PREVIOUSYEAR PREVIOUSQUARTER PREVIOUSMONTH PREVIOUSDAY";
    for schema in scope.own_schemas() {
        let mut objects = schema.model.objects.iter();
        if objects.any(|it| {
            it.kind == ObjectKind::Calendar || (it.kind == ObjectKind::Table && it.has("dataCategory", "Time"))
        }) {
            continue;
        }
        let uses_it = |measure: &&_| schema.tokens(measure).iter().any(|token| is_among(token.text, TIME_INTELLIGENCE));
        if let Some(measure) = schema.model.of_kind(ObjectKind::Measure).find(uses_it) {
            let message =
                format!("`{}` uses time intelligence, but no table is marked as a date table. Mark one.", measure.name);
            found.add_model(schema, measure, message);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table D\n\tcolumn d\n\tmeasure Y = TOTALYTD(1, D[d])";
        assert_eq!(in_model(&super::RULE, model), ["M"]);
        assert!(in_model(&super::RULE, &format!("{model}\n\tdataCategory: Time")).is_empty());
    }
}
