//! A visual or a filter takes a field that is gone, or one that needs what is gone. An empty filter card, a bookmark or
//! a format that names such a field harms nothing, and does not count.

use crate::analysis::kinds::Step;
use crate::analysis::report::conditions;
use crate::analysis::review::{Check, Findings, Rule, Scope, Severity};

pub const RULE: Rule =
    Rule { name: "broken_visual", severity: Severity::Broken, microsoft_ids: &[], check: Check::Estate(check) };

fn check(scope: &Scope, found: &mut Findings) {
    for bound in &scope.reports {
        let Some(schema) = bound.schema.map(|index| &scope.schemas[index]) else { continue };
        let label = bound.item.label();
        if let Some(why) = conditions(&bound.report.filters).find_map(|it| scope.fault_in(bound.report, schema, it)) {
            let part = if bound.item.part("report.json").is_some() { "report.json" } else { "definition/report.json" };
            found.add(
                bound.item,
                label.clone(),
                part,
                1,
                format!("Its filter on all pages {why}. Remove the filter, or mend the field."),
            );
        }
        for page in &bound.report.pages {
            if let Some(why) = conditions(&page.filters).find_map(|it| scope.fault_in(bound.report, schema, it)) {
                let message = format!("Its filter {why}. Remove the filter, or mend the field.");
                found.add(
                    bound.item,
                    format!("{label}/{}:{}", Step::Page, page.title),
                    &page.place.part,
                    page.place.line,
                    message,
                );
            }
            for visual in &page.visuals {
                let plotted = visual.projections.iter().map(|projection| &projection.expression);
                let mut needed = plotted.chain(conditions(&visual.filters));
                if let Some(why) = needed.find_map(|it| scope.fault_in(bound.report, schema, it)) {
                    let message = format!(
                        "The {} on page \"{}\" {why}. Replace the field, or mend it.",
                        visual.caption(),
                        page.title
                    );
                    found.add(
                        bound.item,
                        format!("{label}/{}:{}", Step::Visual, visual.name),
                        &visual.place.part,
                        visual.place.line,
                        message,
                    );
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::{column_field, in_page, measure_field, visual};

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tcolumn c\n\tmeasure Fine = 1\n\tmeasure Inner = [Gone]\n\tmeasure Outer = [Inner]";
        let visuals = [
            visual("fine", &[column_field("C"), measure_field("Fine")]),
            visual("gone", &[column_field("d")]),
            visual("deep", &[measure_field("Outer")]),
        ];
        assert_eq!(in_page(&super::RULE, model, "{}", &visuals), ["gone", "deep"]);
    }

    #[test]
    fn a_field_of_another_kind_is_no_stand_in() {
        let model = "table T\n\tcolumn c\n\tcolumn d\n\t\tvariation V\ntable U\n\tmeasure m = 1";
        let year_of = |column| {
            let source = serde_json::json!({"PropertyVariationSource": column_field(column)["Column"]});
            serde_json::json!({"HierarchyLevel": {"Expression": {"Hierarchy": {"Expression": source}}, "Level": "Year"}})
        };
        let visuals = [
            visual("column", &[column_field("m")]),
            visual("measure", &[measure_field("c")]),
            visual("plain", &[year_of("c")]),
            visual("fine", &[year_of("d")]),
        ];
        assert_eq!(in_page(&super::RULE, model, "{}", &visuals), ["column", "measure", "plain"]);
    }
}
