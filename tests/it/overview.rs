use crate::support::*;

#[test]
fn a_live_workspace_is_explained_with_its_standing() {
    let (sim, mut client) = start();
    let outcome = client.call("fabric_overview", json!({"workspace": "Sales"}));
    let reply = outcome.json();
    assert_eq!([&reply["capacity"], &reply["role"]], ["contoso-weu (F64)", "Admin"]);
    assert_eq!(reply["git"], "retail, branch main; 1 uncommitted (Clean Orders modified), 0 to pull");
    assert_eq!(
        reply["deployment"],
        "stage Production of Sales release; last from Test at 2026-12-18T09:30:00Z, Succeeded"
    );
    has(
        &outcome.text(),
        &[
            "Nightly Load (Daily 02:00 W. Europe Standard Time): Load Silver > dbo.load_fact_sales > Sales Model",
            "Lakehouse:Silver (3 tables); from Lakehouse:Bronze; written by Notebook:Clean Orders",
            "serves Workspace:Reporting/Report:Revenue",
            "Reporting uses this one",
        ],
    );
    let reads = || {
        let is_a_read = |call: &&String| ["efinition", "chedule"].iter().any(|word| call.contains(word));
        sim.log().calls().iter().filter(is_a_read).count()
    };
    let before = reads();
    client.call("fabric_review", json!({"workspace": "Sales"})).json();
    assert_eq!(reads(), before);
}

#[test]
fn a_viewer_is_told_what_is_not_known() {
    let sim = Sim::start();
    let reply = cli(&sim, &["overview", "Finance"]).json();
    assert_eq!(reply["role"], "Viewer");
    has(&reply["git"].to_string(), &["not known", "403"]);
    has(&reply["not_read"].to_string(), &["Notebook:Close Month"]);
    assert_eq!(cli(&sim, &["overview", "Reporting"]).json()["git"], "not connected");
}

#[test]
fn the_tenant_is_surveyed_from_its_lists_alone() {
    let sim = Sim::start();
    let reply = cli(&sim, &["overview"]).json();
    assert_eq!(column(&reply, "workspace"), json!(["Sales", "Finance", "Reporting"]));
    assert_eq!(column(&reply, "items")[1], "1 Lakehouse, 1 Notebook");
    assert!(sim.log().calls().iter().all(|call| call.starts_with("GET")));
}

#[test]
fn it_is_short_however_large_the_workspace() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    for number in 0..150 {
        let name = format!("{}{number}", "A long name ".repeat(4));
        let code = format!("spark.read.csv('https://host{number}.example/f').write.saveAsTable('L{number}.t')");
        export.notebook(&name, &["", &code]).part(&format!("L{number}.Lakehouse"), "lakehouse.metadata.json", "{}");
        export.part(&format!("{name}.SemanticModel"), "model.tmdl", "table T\n\tmeasure M = [gone]");
        export.part(&format!("{name}.DataPipeline"), "pipeline-content.json", "{");
    }
    let mut client = Client::connect(product(&sim, &[("FOLDERS", export.path())]));
    let outcome = client.call("fabric_overview", json!({"workspace": export.path()}));
    assert!(outcome.text().len() < 8000, "{}", outcome.text().len());
    assert_eq!((&outcome.json()["broken"], &outcome.json()["truncated"]), (&json!(150), &json!(false)));
    has(&outcome.text(), &["Outside systems:", "Models and reports:", " more\n"]);
}

#[test]
fn an_address_that_is_not_fetched_is_no_source() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    let code = "token = credentials.getToken('https://audience.example/api')\nif url.startswith('https://'): pass\nsession.get('https://source.example/rows')";
    export.notebook("N", &["", code]);
    let text = cli(&sim, &["overview", export.path(), "--text"]).ok();
    has(&text, &["Outside systems:\n- source.example; read by Notebook:N\n\n"]);
}

#[test]
fn item_and_query_stand_for_a_tools_own_arguments() {
    let (_sim, mut client) = start();
    has(
        &client.call("fabric_describe_report", json!({"workspace": "Reporting", "item": "Revenue"})).text(),
        &["Overview"],
    );
    let asked = json!({"workspace": "Sales", "item": "Gold", "query": "SELECT 41 + 1"});
    assert_eq!(client.call("fabric_query", asked).rows(), json!([[42]]));
    let both = json!({"workspace": "Sales", "item": "Gold", "query": "SELECT 1", "sql": "SELECT 2"});
    client.call("fabric_query", both).fails(&["no argument `query`"]);
}
