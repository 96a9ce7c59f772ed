use crate::support::*;

fn search(client: &mut Client, workspace: &str, scope: &str, text: &str) -> Value {
    client.call("fabric_search", json!({"workspace": workspace, "scope": scope, "text": text})).json()
}

#[test]
fn each_scope_finds_its_own_kind_of_thing() {
    let (_sim, mut client) = start();
    assert_eq!(
        column(&client.call("fabric_search", json!({"text": "REVENUE"})).json(), "workspace"),
        json!(["Reporting"])
    );
    assert_eq!(
        column(&search(&mut client, "Sales", "columns", "amount"), "item"),
        json!(["Bronze", "Silver", "Sales Model", "Gold"])
    );
    assert_eq!(
        search(&mut client, "Sales", "code", "sum(orders[")["rows"],
        json!([[
            "SemanticModel",
            "Sales Model",
            "definition/tables/Orders.tmdl",
            4,
            "measure Revenue = SUM(Orders[Amount])"
        ]])
    );
    assert_eq!(column(&search(&mut client, "Sales", "columns", "scans"), "item"), json!(["Telemetry"]));
    client.call("fabric_search", json!({"text": "x", "scope": "code"})).fails(&["needs `workspace`"]);
}

#[test]
fn hits_are_capped_by_type_and_secrets_cannot_be_guessed() {
    let (sim, mut client) = start_with(&[("FOLDERS", "~/export")]);
    Export::new(&sim, "export")
        .notebook("N", &["password = 'made-up-value'", &"needle = 1\n".repeat(40)])
        .model("table Needle");
    let reply = search(&mut client, "export", "code", "needle");
    assert_eq!((&reply["hits"], &reply["row_count"]), (&json!({"Notebook": 40, "SemanticModel": 1}), &json!(26)));
    assert_eq!(search(&mut client, "export", "code", "made-up")["row_count"], 0);
    assert_eq!(search(&mut client, "export", "code", "password")["row_count"], 1);
}

#[test]
fn a_regular_expression_runs_on_masked_text() {
    let (sim, mut client) = start_with(&[("FOLDERS", "~/export")]);
    let export = Export::new(&sim, "export");
    export.notebook("N", &["password = 'made-up-value'\nRate_1 = 2\nrate_x = 3"]);
    let mut search = |text: &str| {
        client.call("fabric_search", json!({"workspace": export.path(), "scope": "code", "text": text, "regex": true}))
    };
    assert_eq!(column(&search(r"^rate_\d").json(), "snippet"), json!(["Rate_1 = 2"]));
    assert_eq!(search("password = '[a-z]").json()["row_count"], 0);
    assert!(search("x*").json()["row_count"].as_u64() > Some(2));
    search("(").fails(&["not a regular expression"]);
}
