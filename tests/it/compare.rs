use crate::support::*;

const DEV: &str =
    "table T\n\tlineageTag: 1\n\tmeasure A = SUM(T[x])\n\t\tformatString: MM\n\tcolumn x\n\t\tdataType: int64\n";

fn differences(fill: impl Fn(&Export, &Export)) -> Value {
    let sim = Sim::start();
    let (dev, prod) = (Export::new(&sim, "dev"), Export::new(&sim, "prod"));
    fill(&dev, &prod);
    cli(&sim, &["compare", dev.path(), prod.path()]).json()["rows"].take()
}

#[test]
fn tags_order_and_layout_are_not_differences() {
    let found = differences(|dev, prod| {
        dev.model(DEV).notebook("N", &["a = 1\nb = 2"]);
        prod.notebook("N", &["a = 1\r\n\r\nb = 2\r\n"]).model(
            "table T\n\tlineageTag: 2\n\tcolumn x\n\t\tdataType: int64\n\tmeasure A = SUM ( T[x] )\n\t\tformatString: MM\n",
        );
    });
    assert_eq!(found, json!([]));
}

#[test]
fn every_change_of_meaning_is_one_row() {
    let found = differences(|dev, prod| {
        dev.model(DEV).notebook("N", &["a = 1\nb = 2"]).notebook("Old", &[""]);
        prod.model(&(DEV.replace("MM", "mm") + "\tcolumn y\n\t\tdataType: string\n")).notebook("N", &["a = 1\nb = 3"]);
        dev.part("W.Warehouse", "dbo/Tables/t.sql", "CREATE TABLE dbo.t (a decimal(18,2) NULL)");
        prod.part("W.Warehouse", "dbo/Tables/t.sql", "CREATE TABLE [dbo].[t] ([a] decimal(18,4) NULL)");
    });
    let expected = json!([
        ["changed", "Notebook:N", "notebook", "- b = 2\n+ b = 3"],
        ["removed", "Notebook:Old", null, null],
        ["added", "SemanticModel:M", "column 'T'[y]", "dataType: string"],
        ["changed", "SemanticModel:M", "measure 'T'[A]", "- formatString: MM\n+ formatString: mm"],
        ["changed", "Warehouse:W", "column dbo.t.a", "- decimal(18,2)\n+ decimal(18,4)"],
    ]);
    assert_eq!(found, expected);
}

#[test]
fn an_item_that_cannot_be_read_is_not_called_the_same() {
    let (_sim, mut client) = start();
    let reply = client.call("fabric_compare", json!({"workspace": "Finance", "other_workspace": "Finance"})).json();
    has(&reply["rows"].to_string(), &["[\"unknown\",\"Notebook:Close Month\""]);
}

fn case(name: &str) -> String {
    format!("{}/tests/cases/compare/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn properties_that_we_have_no_use_for_still_differ() {
    let sim = Sim::start();
    let compare = |old: &str, new: &str| cli(&sim, &["compare", &case(old), &case(new)]).json()["rows"].to_string();
    let of_case = |name: &str| compare(&format!("{name}/before"), &format!("{name}/after"));
    has(&of_case("refresh-source"), &["table 'Trips'", "trips_test"]);
    has(&of_case("calendar"), &["calendar '"]);
    has(&of_case("column-permission"), &["tablePermission 'Staff'[Clerks]", "columnPermission Wage"]);
    has(&of_case("other-properties"), &["+ culture: fr-FR", "+ ordinal: 3", "everyone@example.test", "Belegschaft"]);
    assert_eq!(of_case("partition-order"), "[]");
    has(&compare("s1", "s2"), &["PartitionKey", "A hidden value differs."]);
    has(&compare("b1", "b2"), &["default_lakehouse_workspace_id", "22222222-bbbb"]);
    let search = ["search", "11111111-aaaa", "--workspace", &case("glob"), "--scope", "code"];
    assert_eq!(column(&cli(&sim, &search).json(), "item"), json!(["Ingest", "Load"]));
    has(&cli(&sim, &["definition", &case("b2"), "N"]).ok(), &["\"default_lakehouse_workspace_id\":\"22222222-bbbb"]);
}

#[test]
fn a_list_shows_where_a_long_line_changes_and_one_item_gets_its_whole_diff() {
    let sim = Sim::start();
    let (dev, prod) = (Export::new(&sim, "dev"), Export::new(&sim, "prod"));
    for (export, rate, indent) in [(&dev, 1, ""), (&prod, 2, "  ")] {
        let many: String = (0..30).map(|number| format!("v{number} = {rate}\n")).collect();
        export.part("N.Notebook", "notebook-content.py", format!("start()\n{many}"));
        export.part("Wide.Environment", "a.py", format!("x = '{}' + {rate}\nsame()\n{indent}go()", "a".repeat(300)));
    }
    has(
        &cli(&sim, &["compare", dev.path(), prod.path()]).ok(),
        &["' + 2", "+   go()", "46 more lines", "`item` gives"],
    );
    let whole = cli(&sim, &["compare", dev.path(), prod.path(), "--item", "N"]).json();
    has(
        whole["texts"][0]["text"].as_str().unwrap(),
        &["   1    1   start()", "  31      - v29 = 1", "       31 + v29 = 2"],
    );
}
