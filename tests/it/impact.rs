//! What a trace says first: what breaks, where chains end, and what is unused.

use fabric_sim::{Connection, id_of, sample};

use crate::support::*;

fn ask(sim: &Sim, export: &Export, more: &[&str]) -> Value {
    cli(sim, &[&["lineage", export.path()], more].concat()).json()
}

fn warehouse(export: &Export, objects: &[(&str, &str)]) {
    for (path, sql) in objects {
        export.part("W.Warehouse", &format!("dbo/{path}.sql"), sql);
    }
}

fn visual(export: &Export, field: &str) {
    let field = json!({"Measure": {"Expression": {"SourceRef": {"Entity": "T"}}, "Property": field}});
    export
        .part("R.Report", "definition.pbir", r#"{"datasetReference": {"byPath": {"path": "../M.SemanticModel"}}}"#)
        .part("R.Report", "definition/pages/p/page.json", r#"{"displayName": "First"}"#)
        .part("R.Report", "definition/pages/p/visuals/v/visual.json", json!({"name": "v", "field": field}).to_string());
}

#[test]
fn one_short_reply_goes_from_a_visual_to_a_landed_files_column() {
    let (_sim, mut client) = start();
    let asked = json!({"workspace": "Sales", "object": "Workspace:Reporting/Report:Revenue/visual:net-sales", "direction": "upstream"});
    let outcome = client.call("fabric_lineage", asked);
    let reply = outcome.json();
    assert_eq!(reply["origins"], json!(["Lakehouse:Bronze/path:Files/landing/orders.csv/column:amount"]));
    has(
        &column(&reply, "where").to_string(),
        &["SUM(f.Amount)", "procedure:dbo.load_fact_sales", "Notebook:Clean Orders"],
    );
    assert!(outcome.text().len() < 4000);
}

#[test]
fn a_reader_breaks_may_break_or_is_unaffected() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    warehouse(
        &export,
        &[
            ("Tables/t", "CREATE TABLE t (a int, b int)"),
            ("Views/derives", "CREATE VIEW derives AS SELECT a + 1 AS n, b FROM t"),
            ("Views/filters", "CREATE VIEW filters AS SELECT b FROM t WHERE a > 0"),
            ("Views/other", "CREATE VIEW other AS SELECT b FROM t"),
            ("Views/next", "CREATE VIEW next AS SELECT b FROM derives"),
            ("StoredProcedures/star", "CREATE PROC star AS SELECT * FROM t"),
        ],
    );
    let reply = ask(&sim, &export, &["W.t.a", "--direction", "downstream"]);
    assert_eq!([&reply["breaks"], &reply["may_break"], &reply["unaffected"]], [2, 1, 1]);
    let from =
        ["view:dbo.derives/column:n", "view:dbo.filters", "procedure:dbo.star"].map(|it| format!("Warehouse:W/{it}"));
    assert_eq!(column(&reply, "from"), json!(from));
    assert_eq!(column(&reply, "effect"), json!(["breaks", "breaks", "may_break"]));
}

#[test]
fn what_is_not_understood_is_named_both_ways() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    export.notebook("N", &["", "spark.table('a').select('x').mapInPandas(f).select('n').write.saveAsTable('b')"]);
    let down = ask(&sim, &export, &["Lake.a.x", "--direction", "downstream"]);
    has(&down["rows"].to_string(), &["table:b/column:n", "`mapInPandas` is not followed", "may_break"]);
    assert_eq!(ask(&sim, &export, &["Lake.a.unnamed", "--direction", "downstream"])["unaffected"], 1);
    let up = ask(&sim, &export, &["Lake.b.n", "--direction", "upstream"]);
    has(&up["stops"].to_string(), &["column:n: `mapInPandas` is not followed (N.Notebook/notebook-content.ipynb:1)"]);
    assert_eq!(up["origins"], json!(["Lakehouse:Lake/table:a"]));
}

#[test]
fn a_table_has_only_its_own_inputs_and_files_meet_through_wildcards() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    let fetch = "rows = requests.get('https://api.example/rates?key=1').json()\nspark.createDataFrame(rows).write.parquet(f'Files/in/{day}.parquet')";
    let load = "def save(df, name):\n  df.write.saveAsTable(name)\nsave(spark.read.parquet('Files/in/*.parquet'), 'rates')\nsave(spark.table('x'), 'y')";
    export.notebook("Fetch", &["", fetch]).notebook("Load", &["", load]);
    let reply = ask(&sim, &export, &["Lake.rates", "--direction", "upstream"]);
    assert_eq!(reply["origins"], json!(["External:https://api.example/rates"]));
    assert_eq!(column(&reply, "kind"), json!(["writes", "reads", "overlaps", "writes", "reads"]));
    assert_eq!(reply["rows"][0][3], reply["rows"][1][3]);
    assert_eq!(
        column(&ask(&sim, &export, &["Lake.rates", "--direction", "upstream", "--level", "item"]), "to")[0],
        "Lakehouse:Lake"
    );
}

#[test]
fn unused_is_transitive_and_covers_tables_and_items() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    export.model("table T\n\tcolumn Shown\n\tcolumn Deep\n\tcolumn Key\n\t\tisKey\n\tmeasure Used = SUM(T[Shown])\n\tmeasure Dead = [Inner]\n\tmeasure Inner = SUM(T[Deep])");
    export.notebook("Idle", &["", "spark.table('in').write.saveAsTable('out')"]).notebook("Timed", &[]);
    export.part("Timed.Notebook", ".schedules", r#"{"schedules": [{"enabled": true}]}"#);
    let reply = ask(&sim, &export, &["--direction", "unused"]);
    assert_eq!((&reply["no_report_found"], column(&reply, "name")), (&json!(["M"]), json!(["Dead", "Used"])));
    visual(&export, "_Used Status");
    let reply = ask(&sim, &export, &["--direction", "unused"]);
    assert_eq!((&reply["no_report_found"], column(&reply, "name")), (&Value::Null, json!(["Dead", "Deep", "Inner"])));
    assert_eq!(reply["unused_fields"], json!({"M": {"measures": 2, "columns": 1}}));
    assert_eq!([&reply["unread_tables"], &reply["unrun_items"]], [1, 1]);
    has(&reply.to_string(), &["Lakehouse:Lake/table:out", "Notebook:Idle"]);
    export.notebook("Timed", &["", "notebookutils.notebook.run(chosen)"]);
    assert_eq!(ask(&sim, &export, &["--direction", "unused"])["unrun_items"], 0);
}

#[test]
fn a_page_holds_its_visuals_and_a_count_of_rows_needs_no_other_measure() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    export.model("table T\n\tcolumn X\n\tmeasure Rows = COUNTROWS(T)\n\tmeasure Other = SUM(T[X])");
    visual(&export, "Rows");
    let reply = ask(&sim, &export, &["Report:R/page:First", "--direction", "upstream"]);
    assert_eq!(column(&reply, "to"), json!(["SemanticModel:M/table:T/measure:Rows", "SemanticModel:M/table:T"]));
}

#[test]
fn live_names_come_from_connections_and_the_active_value_set() {
    let (sim, mut client) = start();
    let copy = |connection: &str| {
        let source = json!({"externalReferences": {"connection": id_of(connection)}, "typeProperties": {"table": "@pipeline().libraryVariables.t"}});
        json!({"name": connection, "type": "Lookup", "typeProperties": {"datasetSettings": source}})
    };
    let variables = json!({"t": {"libraryName": "Env", "variableName": "table"}});
    let pipeline = json!({"properties": {"activities": [copy("Mine"), copy("Theirs")], "libraryVariables": variables}});
    {
        let mut world = sim.world();
        let item = world.workspace("Sales").add("Pull", "DataPipeline");
        item.part("pipeline-content.json", pipeline.to_string());
        for (name, owner) in [("Mine", sample::engineer()), ("Theirs", sample::consultant())] {
            item.connections.push(Connection {
                name: name.into(),
                kind: "SQL".into(),
                path: "erp.example;db".into(),
                owner,
            });
        }
        let library = world.workspace("Sales").add("Env", "VariableLibrary");
        library.part("variables.json", r#"{"variables": [{"name": "table", "value": "dev_t"}]}"#);
        library.part(
            "valueSets/x.json",
            r#"{"name": "Prod", "variableOverrides": [{"name": "table", "value": "prod_t"}]}"#,
        );
        library.active_value_set = Some("Prod".into());
    }
    let reply = client.call("fabric_lineage", json!({"workspace": "Sales", "object": "Pull"})).json();
    let sources = ["Mine", "Theirs"].map(|name| format!("External:connection {name}: SQL erp.example;db/table:prod_t"));
    assert_eq!(reply["origins"], json!(sources));
    assert_eq!(column(&reply, "where")[0], "activity Mine, value set Prod of Env");
}

#[test]
fn a_picture_of_many_tables_fits_one_screen() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    for number in 0..200 {
        export.notebook(
            &format!("N{number}"),
            &["", &format!("spark.table('in{number}').select('x').write.saveAsTable('L{number}.s.out')")],
        );
    }
    cli(&sim, &["lineage", export.path(), "--picture", "all.svg"]).ok();
    let picture = std::fs::read_to_string(sim.home().join("all.svg")).unwrap();
    let size: Vec<usize> =
        picture.split('"').skip(3).step_by(2).take(2).map(|number| number.parse().unwrap()).collect();
    assert!(size[0] <= 1920 && size[1] <= 1080, "{size:?}");
    has(&picture, &["195 more"]);
}

#[test]
fn a_long_answer_opens_with_its_counts_on_a_short_page() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    let measures: String = (0..400).map(|number| format!("\tmeasure 'Measure {number}' = SUM(T[c])\n")).collect();
    export.model(&format!("table T\n\tcolumn c\n{measures}"));
    let mut client = Client::connect(product(&sim, &[("FOLDERS", export.path())]));
    // With no report in sight, the measures keep their column from being unused.
    for (object, direction) in [(Some("T[c]"), "downstream"), (None, "unused")] {
        let asked = json!({"workspace": export.path(), "object": object, "direction": direction});
        let first = client.call("fabric_lineage", asked);
        assert!(first.text().len() <= 8000);
        let pages = client.pages(first);
        assert_eq!(pages.iter().map(|page| page.rows().as_array().unwrap().len()).sum::<usize>(), 400);
    }
}
