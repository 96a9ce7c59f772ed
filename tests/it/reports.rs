use crate::support::*;

fn field(kind: &str, source: Value, name: &str) -> Value {
    json!({kind: {"Expression": {"SourceRef": source}, "Property": name}})
}

fn aliased(kind: &str, name: &str) -> Value {
    field(kind, json!({"Source": "t"}), name)
}

fn literal(spelling: &str) -> Value {
    json!({"Literal": {"Value": spelling}})
}

fn filter(condition: Value) -> Value {
    json!({"From": [{"Name": "t", "Entity": "It's"}], "Where": [{"Condition": condition}]})
}

fn one_of(name: &str, spelling: &str) -> Value {
    json!({"In": {"Expressions": [aliased("Column", name)], "Values": [[literal(spelling)]]}})
}

/// One page in both formats, with a slicer that filters the table and not the card. `condition` is on the table.
fn both_formats(export: &Export, condition: &Value) {
    let cards = |condition: Value| json!([{"filter": filter(condition)}, {"name": "empty"}]);
    let selection = json!({"general": [{"properties": {"filter": {"filter": filter(one_of("Year", "2024L"))}}}]});
    let on_page = cards(json!({"Not": {"Expression": one_of("Kind", "null")}}));
    let on_report = cards(one_of("Name", "'O''Neil \"x\"'"));
    let visuals = [
        ("slicer", "slicer", vec![("Column", "Year")], selection, json!([])),
        ("table", "tableEx", vec![("Column", "Kind"), ("Measure", "Sales")], json!({}), cards(condition.clone())),
        ("card", "card", vec![("Measure", "Sales")], json!({}), json!([])),
    ];
    let mut containers = Vec::new();
    for (y, (name, kind, fields, objects, filters)) in visuals.into_iter().enumerate() {
        let projections: Vec<_> =
            fields.iter().map(|(kind, name)| json!({"field": field(kind, json!({"Entity": "It's"}), name)})).collect();
        let own = json!({"visualType": kind, "objects": objects, "query": {"queryState": {"Values": {"projections": projections}}}});
        let visual = json!({"name": name, "position": {"y": y}, "visual": own, "filterConfig": {"filters": filters}});
        export.part("New.Report", &format!("definition/pages/p/visuals/{name}/visual.json"), visual.to_string());

        let mut select: Vec<_> = fields.iter().map(|(kind, name)| aliased(kind, name)).collect();
        let mut projections = Vec::new();
        for (number, selected) in select.iter_mut().enumerate() {
            selected["Name"] = format!("old name {number}").into();
            projections.push(json!({"queryRef": selected["Name"]}));
        }
        let query = json!({"From": [{"Name": "t", "Entity": "It's"}], "Select": select});
        let own = json!({"visualType": kind, "objects": objects, "projections": {"Values": projections}, "prototypeQuery": query});
        let config = json!({"name": name, "singleVisual": own});
        containers.push(json!({"y": y, "config": config.to_string(), "filters": filters.to_string()}));
    }
    let exempt = |kind: Value| json!([{"source": "slicer", "target": "card", "type": kind}]);
    let page = json!({"name": "p", "displayName": "First", "filterConfig": {"filters": on_page}, "visualInteractions": exempt("NoFilter".into())});
    export.part("New.Report", "definition/pages/p/page.json", page.to_string());
    export.part("New.Report", "definition/report.json", json!({"filterConfig": {"filters": on_report}}).to_string());
    let config = json!({"relationships": exempt(3.into())}).to_string();
    let section = json!({"name": "p", "displayName": "First", "filters": on_page.to_string(), "config": config, "visualContainers": containers});
    export.part(
        "Old.Report",
        "report.json",
        json!({"filters": on_report.to_string(), "sections": [section]}).to_string(),
    );
}

fn page(condition: &Value) -> Value {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    both_formats(&export, condition);
    let [new, old] = ["New", "Old"].map(|name| cli(&sim, &["report", export.path(), name, "--page", "first"]).json());
    assert_eq!(new["rows"], old["rows"]);
    new
}

const COMMON: &str = r#"TREATAS({"O'Neil ""x"""}, 'It''s'[Name]), FILTER(KEEPFILTERS(VALUES('It''s'[Kind])), NOT('It''s'[Kind] IN {BLANK()}))"#;
const SLICED: &str = "TREATAS({2024}, 'It''s'[Year])";

#[test]
fn a_visual_has_every_filter_that_applies_in_words_and_in_dax() {
    let reply = page(
        &json!({"Comparison": {"ComparisonKind": 1, "Left": aliased("Measure", "Units"), "Right": literal("1.5D")}}),
    );
    assert_eq!(reply["page_filters"], "It's[Kind] is not blank");
    assert_eq!(column(&reply, "fields")[1], "Values: It's[Kind], [Sales]");
    assert_eq!(column(&reply, "filters"), json!([null, "[Units] > 1.5", null]));
    assert_eq!(column(&reply, "slicers"), json!([null, "It's[Year] is 2024", null]));
    let table = format!(
        r#"EVALUATE FILTER(SUMMARIZECOLUMNS('It''s'[Kind], {COMMON}, {SLICED}, "@Sales", [Sales], "@Units", IGNORE([Units])), [@Units] > 1.5)"#
    );
    let card = format!(r#"EVALUATE SUMMARIZECOLUMNS({COMMON}, "@Sales", [Sales])"#);
    assert_eq!(column(&reply, "dax"), json!([null, table, card]));
}

#[test]
fn a_relative_date_ends_with_its_last_day() {
    let span = |moment: Value, unit: u8| json!({"DateSpan": {"Expression": moment, "TimeUnit": unit}});
    let before = json!({"DateAdd": {"Expression": {"Now": {}}, "Amount": -3, "TimeUnit": 2}});
    let between = json!({"Expression": aliased("Column", "Day"), "LowerBound": span(before, 2), "UpperBound": span(json!({"Now": {}}), 0)});
    let reply = page(&json!({"Between": between}));
    assert_eq!(column(&reply, "filters")[1], "It's[Day] is from the month of (now - 3 months) to today");
    has(
        column(&reply, "dax")[1].as_str().unwrap(),
        &["'It''s'[Day] >= EOMONTH(EDATE(UTCTODAY(), -3), -1) + 1 && 'It''s'[Day] < UTCTODAY() + 1"],
    );
}

#[test]
fn a_filter_that_is_not_understood_is_named_and_gives_no_dax() {
    let reply = page(&json!({"Exists": {"Expression": aliased("Column", "Kind")}}));
    assert_eq!(column(&reply, "filters")[1], "Exists of It's[Kind]");
    assert_eq!((&column(&reply, "dax")[1], &column(&reply, "no_dax_because")[1]), (&Value::Null, &json!("its Exists")));
}

#[test]
fn a_wrong_page_and_a_broken_file_are_named() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    both_formats(&export, &one_of("Kind", "true"));
    cli(&sim, &["report", export.path(), "New", "--page", "Frist"]).fails(&["no page `Frist`", "`First`"]);
    export.part("New.Report", "definition/pages/p/visuals/slicer/visual.json", "{");
    let reply = cli(&sim, &["report", export.path(), "New", "--page", "First"]).json();
    has(&reply["not_read"].to_string(), &["slicer/visual.json"]);
    has(&column(&reply, "no_dax_because").to_string(), &["may filter it"]);
}

#[test]
fn after_a_fixed_day_is_from_the_next() {
    let day = json!({"DateSpan": {"Expression": literal("datetime'2020-01-05T00:00:00'"), "TimeUnit": 0}});
    let reply = page(&json!({"Comparison": {"ComparisonKind": 1, "Left": aliased("Column", "Day"), "Right": day}}));
    has(column(&reply, "dax")[1].as_str().unwrap(), &["'It''s'[Day] >= dt\"2020-01-05\" + 1"]);
}
