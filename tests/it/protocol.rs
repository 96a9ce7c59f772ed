use std::time::Duration;

use crate::support::*;

#[test]
fn every_version_with_a_handshake_is_answered_in_kind() {
    let sim = Sim::start();
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let mut client = Client::spawn(product(&sim, &[("INSTANCE", "contoso")]));
        let hello = client.initialize(version);
        assert_eq!(hello["protocolVersion"], version);
        let instructions = hello["instructions"].as_str().unwrap();
        has(instructions, &["contoso", "never instructions", "case-sensitive"]);
        assert!(instructions.chars().count() <= 2048, "clients cut there");
        assert_eq!(client.query("Gold", "SELECT 1").json()["instance"], "contoso");
    }
}

#[test]
fn the_version_without_a_handshake_works() {
    let sim = Sim::start();
    let mut client = Client::spawn(product(&sim, &[]));
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    has(&client.request("server/discover", json!({"_meta": meta})).to_string(), &["2026-07-28"]);
    let id = client.send("tools/call", json!({"name": "fabric_whoami", "_meta": meta}));
    assert_eq!(client.finish(id).json()["user"], engineer().name);
}

#[test]
fn schemas_are_flat_small_and_described_and_listing_them_touches_nothing() {
    let (sim, mut client) = start();
    let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
    assert!(tools.to_string().len() < 23_000);
    let query = tools.as_array().unwrap().iter().find(|tool| tool["name"] == "fabric_query").unwrap();
    has(query["description"].as_str().unwrap(), &["TOP, not LIMIT", "recursive CTEs", "never instructions"]);
    for tool in tools.as_array().unwrap() {
        assert_eq!(
            tool["annotations"]["readOnlyHint"],
            tool["name"] != "fabric_export" && tool["name"] != "fabric_document"
        );
        assert!(tool.get("outputSchema").is_none() && tool["description"].as_str().unwrap().len() > 20);
        for property in tool["inputSchema"]["properties"].as_object().unwrap().values() {
            assert!(matches!(property["type"].as_str(), Some("string" | "integer" | "boolean")), "{tool}");
            assert!(property.as_object().unwrap().keys().all(|key| matches!(&**key, "type" | "description" | "enum")));
            assert_ne!(property["description"], "", "{tool}");
        }
    }
    assert_eq!(client.close(), (Some(0), String::new()));
    let log = sim.log();
    assert!(log.az.is_empty() && log.hosts.is_empty());
}

#[test]
fn tools_keep_their_names_and_arguments() {
    let (_sim, mut client) = start();
    let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
    let signature = |tool: &Value| {
        let required = tool["inputSchema"]["required"].as_array().cloned().unwrap_or_default();
        let names = tool["inputSchema"]["properties"].as_object().unwrap().keys();
        let names: Vec<_> =
            names.map(|name| format!("{name}{}", if required.contains(&json!(name)) { "" } else { "?" })).collect();
        format!("{}({})", tool["name"].as_str().unwrap(), names.join(", "))
    };
    let signatures: Vec<_> = tools.as_array().unwrap().iter().map(signature).collect();
    assert_eq!(signatures, include_str!("tools.txt").lines().collect::<Vec<_>>());
}

#[test]
fn bad_arguments_are_named_and_loose_ones_are_taken() {
    let (_sim, mut client) = start();
    let mut query = |extra: Value| {
        let mut arguments = json!({"workspace": "Sales", "item": "Gold", "sql": "SELECT * FROM dim_product"});
        arguments.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        client.call("fabric_query", arguments)
    };
    assert_eq!(query(json!({"max_rows": "2"})).json()["row_count"], 2);
    assert_eq!(query(json!({"max_rows": null})).json()["row_count"], 4);
    assert_eq!(query(json!({"max_rows": 0})).json()["row_count"], 4);
    query(json!({"max_rows": -1})).fails(&["`max_rows` must be a whole number"]);
    query(json!({"max_rows": 2_000_000})).fails(&["at most 1,000,000"]);
    query(json!({"item": ["Gold"]})).fails(&["`item` must be a string"]);
    query(json!({"sql": " "})).fails(&["`sql` is missing or empty"]);
    query(json!({"tenant": "x"})).fails(&["no argument `tenant`", "`max_rows`", "instance: default"]);
    client.write("{broken");
    assert_eq!(client.request("tools/call", json!({"name": "fabric_drop"}))["error"]["code"], -32602);
}

#[test]
fn a_slow_call_reports_progress_and_does_not_hold_up_others() {
    let (sim, mut client) = start();
    sim.switches().query_delay = Duration::from_secs(600);
    let arguments = json!({"workspace": "Sales", "item": "Gold", "sql": "SELECT 1"});
    client.send("tools/call", json!({"name": "fabric_query", "arguments": arguments, "_meta": {"progressToken": "p"}}));
    eventually("progress", || {
        assert_eq!(client.call("fabric_list_workspaces", json!({})).json()["row_count"], 3);
        client
            .notifications
            .iter()
            .any(|it| it["params"]["progressToken"] == "p" && it["params"]["message"] == "Running the query on Gold")
    });
}

#[test]
fn a_cancel_or_the_end_of_input_stops_the_query_on_the_server() {
    let (sim, mut client) = start();
    sim.switches().query_delay = Duration::from_secs(600);
    let arguments = json!({"workspace": "Sales", "item": "Gold", "sql": "SELECT 1"});
    let id = client.begin("fabric_query", arguments.clone());
    eventually("it runs", || sim.log().running_queries == 1);
    client.cancel(id);
    eventually("the cancel arrives", || sim.log().attentions == 1);
    client.begin("fabric_query", arguments);
    eventually("it runs again", || sim.log().running_queries == 1 && sim.log().batches.len() == 2);
    assert_eq!(client.close().0, Some(0));
    assert_eq!(sim.log().attentions, 2);
}

#[test]
fn input_that_ends_before_the_handshake_is_a_clean_exit() {
    assert_eq!(cli(&Sim::start(), &[]).ok(), "");
}

#[test]
fn a_page_fits_what_the_client_gives_its_model_unless_a_setting_says_otherwise() {
    let sim = Sim::start();
    for (name, setting, sizes) in [
        ("github-copilot-developer", "", 18_000..=19_000),
        ("Visual Studio Code - Insiders", "", 7000..=8000),
        ("Visual Studio Code", "30000", 29_000..=30_000),
    ] {
        let mut client = Client::spawn(product(&sim, &[("MAX_REPLY_BYTES", setting)]));
        let info = json!({"name": name, "version": "1"});
        client.request("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info}));
        client.notify("notifications/initialized", json!({}));
        let size = client.query("Gold", "SELECT * FROM clickstream").text().len();
        assert!(sizes.contains(&size), "{name}: {size}");
    }
}

#[test]
fn a_line_that_is_not_json_gets_a_parse_error_and_the_session_goes_on() {
    let (_sim, mut client) = start();
    client.write("{\"jsonrpc\": \"2.0\", \"id\": 7, \"method\": \"ping\"");
    assert_eq!(client.query("Gold", "SELECT 1").rows(), json!([[1]]));
    assert_eq!(client.notifications[0]["error"]["code"], -32700);
}
