use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use fabric_mcp::analysis::model::ObjectKind;
use fabric_mcp::analysis::report::expression::Expression;
use fabric_mcp::analysis::review::{Coverage, review};
use fabric_mcp::analysis::{Definition, Estate, Part};

use crate::corpora::{data, json_lines};
use crate::support::*;

const IGNORE: &str =
    r#"annotation BestPracticeAnalyzer_IgnoreRules = {"RuleIDs":["AVOID_USING_THE_IFERROR_FUNCTION"]}"#;

#[test]
fn a_row_is_a_rule_until_a_severity_or_a_rule_is_given() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    export.model(&format!(
        "table T\n\tmeasure A = [gone]\n\tmeasure B = IFERROR(1, 0)\n\tmeasure C = IFERROR(2, 0)\n\t\t{IGNORE}"
    ));
    let reply = cli(&sim, &["review", export.path()]).json();
    assert_eq!([&reply["broken"], &reply["risky"], &reply["ignored_by_authors"]], [1, 1, 1]);
    assert_eq!(reply["rows"][1], json!(["risky", "iferror", 1, "SemanticModel:M/table:T/measure:B"]));
    let reply = cli(&sim, &["review", export.path(), "--severity", "broken", "--item", "m"]).json();
    assert_eq!(column(&reply, "evidence"), json!(["M.SemanticModel/definition/tables/T.tmdl:2"]));
    cli(&sim, &["review", export.path(), "--rule", "iferor"]).fails(&["`iferror`"]);
    export.part("M.SemanticModel", "definition/model.tmdl", format!("model Model\n\n{IGNORE}"));
    assert_eq!(cli(&sim, &["review", export.path()]).json()["ignored_by_authors"], 2);
}

#[test]
fn it_guards_a_pull_request_with_no_sign_in() {
    let sim = Sim::start();
    let export = Export::new(&sim, "my export");
    export.model("table T\n\tmeasure B = IFERROR(1, 0)");
    let code = |severity| cli(&sim, &["review", export.path(), "--fail-on", severity]).code;
    assert_eq!([code("broken"), code("risky")], [0, 1]);
    let sarif = cli(&sim, &["review", "./my export", "--sarif"]).json();
    let [result] = &sarif["runs"][0]["results"].as_array().unwrap()[..] else { panic!("{sarif}") };
    assert_eq!([&result["ruleId"], &result["level"]], ["iferror", "warning"]);
    let uri = "my%20export/M.SemanticModel/definition/tables/T.tmdl";
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": uri}, "region": {"startLine": 2}})
    );
    export.part("P.DataPipeline", "pipeline-content.json", "{");
    assert_eq!(code("broken"), 1);
    assert!(sim.log().calls().is_empty());
}

#[test]
fn a_column_that_leaves_a_warehouse_breaks_a_visual_in_another_workspace() {
    let sim = Sim::start();
    assert_eq!(cli(&sim, &["review", "Reporting"]).json()["broken"], 0);
    {
        let mut world = sim.world();
        let model = world.workspace("Sales").items.iter_mut().find(|item| item.name == "Sales Model").unwrap();
        let table = model.parts.get_mut("definition/tables/Regions.tmdl").unwrap();
        *table = String::from_utf8_lossy(table)
            .replace("\"Revenue\"", "\"Gone\"")
            .replace("sourceColumn: Revenue", "sourceColumn: Gone")
            .into_bytes();
    }
    let broken = |workspace| cli(&sim, &["review", workspace, "--severity", "broken"]).json();
    let fields =
        ["column:Net", "measure:Net Sales"].map(|name| format!("SemanticModel:Sales Model/table:Regions/{name}"));
    assert_eq!(column(&broken("Sales"), "object"), json!(fields));
    assert_eq!(column(&broken("Reporting"), "object"), json!(["Report:Revenue/visual:net-sales"]));
}

#[test]
fn a_secret_is_given_by_its_place_and_an_ended_schedule_by_its_date() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    let schedule = json!({"enabled": true, "configuration": {"type": "Daily", "endDateTime": "2025-03-01T00:00:00"}});
    export.part("N.Notebook", "notebook-content.py", "x = 1\npassword = 'hunter2-Xk29fj'");
    export.part("N.Notebook", ".schedules", json!({"schedules": [schedule]}).to_string());
    let reply = cli(&sim, &["review", export.path(), "--severity", "risky"]).ok();
    has(&reply, &["secret_in_code", "notebook-content.py:2", "(ended 2025-03-01)"]);
    assert!(!reply.contains("hunter2"));
}

fn item(folder: &Path, change: impl Fn(&str, String) -> String) -> Definition {
    let own = folder.file_name().unwrap().to_str().unwrap();
    let (name, kind) = own.rsplit_once('.').unwrap();
    let mut parts = Vec::new();
    for entry in walkdir::WalkDir::new(folder).into_iter().flatten() {
        let path = entry.path().strip_prefix(folder).unwrap().to_str().unwrap().replace('\\', "/");
        if let Ok(text) = std::fs::read_to_string(entry.path()) {
            parts.push(Part::new(path.clone(), change(&path, text).as_bytes()));
        }
    }
    Definition { kind: kind.into(), name: name.into(), folder: own.into(), parts, ..Definition::default() }
}

/// Renames or deletes plotted fields, one at a time. Each visual that plots one must then be called broken.
fn lose_fields(model: &Path, report: &Path, rounds: u64) {
    let report = std::sync::Arc::new(item(report, |_, text| text));
    let whole = item(model, |_, text| text);
    let mut plotted = BTreeMap::<(String, usize), BTreeSet<String>>::new();
    for visual in report.report().unwrap().pages.iter().flat_map(|page| &page.visuals) {
        for part in visual.projections.iter().flat_map(|it| it.expression.parts()) {
            let (Expression::Column(field) | Expression::Measure(field)) = part else { continue };
            let mut objects = whole.model().unwrap().objects.iter();
            let is_a_field = |kind| matches!(kind, ObjectKind::Column | ObjectKind::Measure);
            if let Some(object) =
                objects.find(|it| is_a_field(it.kind) && it.table == field.table && it.name == field.name)
            {
                plotted.entry((object.part.clone(), object.line)).or_default().insert(visual.name.clone());
            }
        }
    }
    for seed in 0..rounds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let ((part, line), visuals) = plotted.iter().nth(rng.usize(..plotted.len())).unwrap();
        let deletes = rng.bool();
        let changed = item(model, |path, text| {
            if path != part {
                return text;
            }
            let mut lines: Vec<_> = text.lines().collect();
            let is_its_own = |text: &&&str| text.trim().is_empty() || text.starts_with("\t\t");
            let length = 1 + lines[*line..].iter().take_while(is_its_own).count();
            lines.splice(line - 1..line - 1 + length, if deletes { None } else { Some("\tmeasure Renamed = 1") });
            lines.join("\n")
        });
        let estate = Estate::new("W".into(), None, vec![changed.into(), report.clone()]);
        let findings = review(&[&estate], &estate.graph(), Coverage::Complete).findings;
        for visual in visuals {
            let is_it = |it: &fabric_mcp::analysis::review::Finding| {
                it.rule.name == "broken_visual" && it.object.ends_with(visual)
            };
            assert!(findings.iter().any(is_it), "seed {seed}: {visual} after {part}:{line}");
        }
    }
}

#[test]
fn losing_any_plotted_field_is_found() {
    let estate = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/estate");
    lose_fields(&estate.join("Shop.SemanticModel"), &estate.join("Sales.Report"), 12);
}

#[test]
#[ignore = "reads ../shared"]
fn losing_any_plotted_field_of_a_real_report_is_found() {
    for export in ["sample-pbip", "formats-pbir"] {
        let folders: Vec<_> =
            std::fs::read_dir(data(&format!("workspaces/{export}"))).unwrap().map(|it| it.unwrap().path()).collect();
        let of_kind = |kind: &str| folders.iter().find(|path| path.extension().is_some_and(|it| it == kind)).unwrap();
        lose_fields(of_kind("SemanticModel"), of_kind("Report"), 20);
    }
}

/// Microsoft's rule, ours, and how many findings are both's, only theirs and only ours. Our rule's comment explains a difference.
const SHARED_RULES: &[(&str, &str, [usize; 3])] = &[
    ("Visible objects with no description", "no_description", [2994, 0, 0]),
    ("First letter of objects must be capitalized", "lowercase_name", [425, 0, 0]),
    ("Do not summarize numeric columns", "summarized_number", [425, 0, 0]),
    ("Do not use floating point data types", "floating_point", [196, 0, 0]),
    ("Hide foreign keys", "visible_foreign_key", [143, 41, 0]),
    ("Relationship columns should be of integer data type", "non_integer_key", [117, 4, 0]),
    ("Provide format string for measures", "no_format_string", [117, 0, 0]),
    ("Set IsAvailableInMdx to false on non-attribute columns", "hidden_in_mdx", [107, 0, 0]),
    ("Mark primary keys", "unmarked_key", [94, 0, 0]),
    ("Avoid adding 0 to a measure", "plus_zero", [10, 0, 1]),
    ("Use the DIVIDE function for division", "division", [6, 0, 0]),
    ("Reduce usage of calculated columns that use the RELATED function", "related_in_column", [5, 0, 0]),
    ("Inactive relationships that are never activated", "inactive_relationship", [11, 0, 0]),
    ("Many-to-many relationships should be single-direction", "many_to_many_both_ways", [4, 0, 0]),
    ("Avoid excessive bi-directional or many-to-many relationships", "many_two_way", [4, 0, 0]),
    ("Model should have a date table", "no_date_table", [2, 9, 0]),
    ("Relationship columns should be of the same data type", "relationship_types", [0, 13, 0]),
];

#[test]
#[ignore = "reads ../shared"]
fn shared_rules_agree_with_microsofts() {
    let published = json_lines("bpa-findings.jsonl");
    let text = |finding: &Value, key: &str| finding[key].as_str().unwrap_or_default().to_owned();
    let mut ours = BTreeMap::<&str, BTreeSet<[String; 3]>>::new();
    for model in published.iter().map(|finding| text(finding, "model")).collect::<BTreeSet<_>>() {
        let estate =
            Estate::new("W".into(), None, vec![item(&data(&format!("workspaces/{model}")), |_, text| text).into()]);
        for finding in review(&[&estate], &estate.graph(), Coverage::Complete).findings {
            let inside = finding.object.strip_prefix(&finding.item).unwrap();
            let [table, name] = match (inside.strip_prefix("/table:"), inside.strip_prefix("/relationship:")) {
                (Some(path), _) => {
                    let steps = ["/column:", "/measure:", "/hierarchy:"];
                    let (table, name) = steps.iter().find_map(|step| path.split_once(step)).unwrap_or((path, path));
                    [table.to_owned(), name.to_owned()]
                }
                (_, Some(ends)) => [String::new(), ends.replace('\'', "").replace(" -> ", "->")],
                _ => [String::new(), "Model".into()],
            };
            ours.entry(finding.rule.name).or_default().insert([model.clone(), table, name]);
        }
    }
    let mut wrong = Vec::new();
    for (title, rule, expected) in SHARED_RULES {
        let mut theirs = BTreeSet::new();
        for finding in published.iter().filter(|finding| finding["rule"] == *title) {
            let table = match &*text(finding, "scope") {
                "Relationship" | "Model" => String::new(),
                "Table" => text(finding, "object"),
                _ => text(finding, "table"),
            };
            theirs.insert([text(finding, "model"), table, text(finding, "object")]);
        }
        let own = ours.remove(rule).unwrap_or_default();
        let counts =
            [theirs.intersection(&own).count(), theirs.difference(&own).count(), own.difference(&theirs).count()];
        if counts != *expected {
            wrong.push(format!(
                "{rule}: {counts:?}, as in {:?}",
                theirs.symmetric_difference(&own).take(20).collect::<Vec<_>>()
            ));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
