use fabric_sim::{Phase, Printing, SqlPort};

use crate::support::*;

fn behind_a_firewall(settings: &[(&str, &str)]) -> (Sim, Client) {
    let (sim, client) = start_with(settings);
    sim.switches().sql_port = SqlPort::Refused;
    (sim, client)
}

fn as_text(rows: &Value) -> Vec<Vec<Option<String>>> {
    let text = |cell: &Value| (!cell.is_null()).then(|| cell.as_str().map_or(cell.to_string(), str::to_owned));
    rows.as_array().unwrap().iter().map(|row| row.as_array().unwrap().iter().map(text).collect()).collect()
}

fn sql_dials(sim: &Sim) -> usize {
    sim.log().hosts.iter().filter(|host| host.contains("datawarehouse")).count()
}

fn hosted_calls(sim: &Sim) -> usize {
    sim.log().calls().iter().filter(|call| call.contains("/dataPlane/")).count()
}

#[test]
fn queries_catalogs_descriptions_and_profiles_give_the_same_values_by_both_routes() {
    let sim = Sim::start();
    sim.switches().hosted_sql.calls_a_minute = 100;
    for command in [
        &["query", "Sales", "Gold", "SELECT * FROM revenue_by_region"][..],
        &["query", "Sales", "Silver", "SELECT * FROM sales.customers"],
        &["query", "Sales", "Shop", "SELECT big, exact, words, bytes, '' AS e FROM every_type"],
        &["query", "Sales", "Gold", "DECLARE @n int = 2; SELECT NULL AS n FROM dim_product WHERE ProductKey <= @n"],
        &["catalog", "Sales", "CRM"],
        &["describe", "Sales", "Gold", "revenue_by_region"],
        &["profile", "Sales", "Gold", "dim_product"],
    ] {
        sim.switches().sql_port = SqlPort::Open;
        let by_tds = cli(&sim, command).json();
        sim.switches().sql_port = SqlPort::Refused;
        let by_https = cli(&sim, command).json();
        assert_eq!((&by_tds["sql_route"], &by_https["sql_route"]), (&Value::Null, &json!("https")));
        assert_eq!(as_text(&by_tds["rows"]), as_text(&by_https["rows"]), "{command:?}");
        assert_eq!([&by_tds["columns"], &by_tds["texts"]], [&by_https["columns"], &by_https["texts"]]);
    }
}

#[test]
fn a_silent_port_costs_one_wait_and_the_probe_one_call() {
    let (sim, mut client) = start();
    sim.switches().sql_port = SqlPort::Silent;
    assert_eq!(client.query("Gold", "SELECT 1").rows(), json!([["1"]]));
    assert_eq!((sql_dials(&sim), hosted_calls(&sim)), (2, 2), "a connection and its spare; the probe and the query");
    let elsewhere = json!({"workspace": "Finance", "item": "Ledger", "sql": "SELECT 2"});
    assert_eq!(client.call("fabric_query", elsewhere).json()["sql_route"], "https");
    assert_eq!((sql_dials(&sim), hosted_calls(&sim)), (2, 3));
}

#[test]
fn a_dropped_handshake_names_its_phase_and_hop_or_falls_back() {
    let sim = Sim::start();
    for (phase, named) in [
        (Phase::GatewayTls, "during the TLS handshake with the gateway"),
        (Phase::NodeLogin, "during the login with the node"),
    ] {
        sim.switches().sql_port = SqlPort::Dropped(phase);
        cli(&sim, &["query", "Sales", "Gold", "SELECT 1", "--sql-route", "tds"]).fails(&[named, "fabric-mcp doctor"]);
        assert_eq!(cli(&sim, &["query", "Sales", "Gold", "SELECT 1"]).json()["sql_route"], "https");
    }
}

#[test]
fn there_is_no_fall_back_after_a_refused_login_or_a_query_that_was_sent() {
    let (sim, mut client) = start();
    sim.switches()
        .login_errors
        .extend(vec![(18456, "Could not login because the authentication failed.".to_owned()); 4]);
    client.query("Gold", "SELECT 1").fails(&["refused the token"]);
    sim.switches().login_errors.clear();
    client.query("Gold", "SELECT 1").json();
    sim.switches().sql_port = SqlPort::Refused;
    client.query("Gold", "SELECT COLLATIONPROPERTY('x', 'CodePage')").fails(&["cannot be reached"]);
    assert_eq!(hosted_calls(&sim), 0);
}

#[test]
fn there_is_no_fall_back_after_a_certificate_error() {
    let (sim, other) = (Sim::start(), Sim::start());
    let (_, foreign_proxy) = other.env().into_iter().find(|(name, _)| *name == "FABRIC_MCP_SQL_PROXY").unwrap();
    let mut command = product(&sim, &[("SQL_PROXY", foreign_proxy.to_str().unwrap())]);
    run(command.args(["query", "Sales", "Gold", "SELECT 1"]), b"").fails(&["is not trusted"]);
    assert_eq!(hosted_calls(&sim), 0);
}

#[test]
fn auto_refuses_a_server_that_rounds_trims_or_cuts() {
    for (printing, loss) in [
        (Printing::Rounds, "wide decimals, big integers, precise times"),
        (Printing::Trims, "outer blanks"),
        (Printing::Cuts, "long text"),
    ] {
        let (sim, mut client) = behind_a_firewall(&[]);
        sim.switches().hosted_sql.printing = printing;
        client.query("Gold", "SELECT 12345").fails(&["port 1433", "HTTPS is not used", loss]);
        assert!(sim.log().batches.iter().all(|batch| batch.contains("wide_decimal")));
        let chosen = cli(&sim, &["query", "Sales", "Gold", "SELECT 12345", "--sql-route", "https"]).json();
        has(chosen["note"].as_str().unwrap(), &["may not be exact", loss]);
        has(&cli(&sim, &["catalog", "Sales", "Gold", "--sql-route", "https"]).ok(), &["may not be exact", loss]);
    }
}

#[test]
fn a_reply_says_when_null_and_the_empty_string_look_alike_in_it() {
    let (sim, mut client) = behind_a_firewall(&[]);
    sim.switches().hosted_sql.printing = Printing::NullAsEmpty;
    has(&client.query("Gold", "SELECT 1 AS a, NULL AS b").text(), &["NULL and the empty string look alike"]);
    assert_eq!(client.query("Gold", "SELECT 1 AS a").json()["note"], Value::Null);
    let described =
        client.call("fabric_describe_table", json!({"workspace": "Sales", "item": "Gold", "table": "fact_sales"}));
    assert!(described.json()["note"].is_null() && described.text().contains("decimal(18,2)"));
}

#[test]
fn its_limits_never_cut_in_silence() {
    let (sim, mut client) = behind_a_firewall(&[("MAX_REPLY_SECONDS", "3")]);
    let many = cli(&sim, &["query", "Sales", "Gold", "SELECT ClickId FROM clickstream", "--max-rows", "50000"]).json();
    assert_eq!((&many["row_count"], &many["capped"]), (&json!(10_000), &json!(true)));
    has(many["note"].as_str().unwrap(), &["at most 10,000 rows"]);
    assert!(!many["note"].to_string().contains("export"));
    client.query("Gold", "SELECT 1 SELECT 2").fails(&["several results", "sql_route: https"]);
    sim.switches().hosted_sql.calls_a_minute = 1;
    has(&client.query("Gold", "SELECT 3").text(), &["running", "throttling"]);
}

#[test]
fn only_the_guards_text_is_sent_and_errors_keep_their_hints() {
    let (sim, mut client) = behind_a_firewall(&[]);
    sim.load("Sales", "Gold", crate::guard::EXTERNAL_FUNCTION);
    client.query("Gold", "SELECT 1; DROP TABLE dim_product").fails(&["Refused"]);
    client.query("Gold", "SELECT dbo.notify_supplier(1)").fails(&["bound to code outside"]);
    client.query("Gold", "SELECT * FROM DIM_product -- remark").fails(&["Invalid object name", "`dbo.dim_product`"]);
    client.query("Gold", "SELECT nmae FROM dim_customer").fails(&["`Name`"]);
    let sent = sim.log().batches.join("\n");
    assert!(!sent.contains("DROP") && !sent.contains("remark") && !sent.contains("notify_supplier("), "{sent}");
    client.call("fabric_settings", json!({"name": "sql_route", "value": "tds"})).fails(&["cannot be changed"]);
}

#[test]
fn exports_and_queries_by_server_stay_on_tds() {
    let (sim, mut client) = behind_a_firewall(&[("SQL_ROUTE", "https"), ("EXPORT_DIR", "~/out")]);
    let host = sim.world().workspace("Sales").warehouse_host();
    let export = json!({"workspace": "Sales", "item": "Gold", "query": "SELECT dbo.net_amount(1) AS a"});
    client.call("fabric_export", export.clone()).fails(&["port 1433", "cannot go over HTTPS"]);
    client
        .call("fabric_query_raw", json!({"server": host, "database": "Gold", "sql": "SELECT 1"}))
        .fails(&["port 1433"]);
    sim.switches().sql_port = SqlPort::Open;
    assert_eq!(client.call("fabric_export", export).json()["rows_exported"], 1);
    assert_eq!(hosted_calls(&sim), 0);
}

#[test]
fn a_cold_workspace_the_other_address_and_the_documented_tool_name_are_tried() {
    let (sim, mut client) = behind_a_firewall(&[]);
    let mut switches = sim.switches();
    (switches.hosted_sql.only_by_item, switches.hosted_sql.tool, switches.hosted_sql.cold_calls) =
        (true, "executeSQL", 1);
    drop(switches);
    assert_eq!(client.query("Gold", "SELECT 1").rows(), json!([["1"]]));
    assert_eq!(hosted_calls(&sim), 5);
    sim.switches().hosted_sql.off = true;
    cli(&sim, &["query", "Sales", "Gold", "SELECT 1"]).fails(&["port 1433", "HTTPS failed too", "404"]);
}

#[test]
fn a_wait_for_the_quota_is_not_the_querys_time_and_a_query_is_sent_once() {
    let (sim, mut client) = behind_a_firewall(&[("SQL_TIMEOUT", "2")]);
    client.query("Gold", "SELECT 1").json();
    sim.switches().http_faults.push(Fault::throttle("/dataPlane/", 3));
    assert_eq!(client.query("Gold", "SELECT 2").rows(), json!([["2"]]));
    sim.log().clear();
    sim.switches().http_faults.push(Fault::new("/dataPlane/", 504, "GatewayTimeout"));
    client.query("Gold", "SELECT 3").fails(&["504", "not sent again"]);
    assert_eq!(hosted_calls(&sim), 1);
    client.query("Gold", "SELECT CAST('is not currently available' AS int)").fails(&["SQL error"]);
    assert_eq!(hosted_calls(&sim), 2);
}

#[test]
fn facts_from_the_cache_still_name_their_route() {
    let (_sim, mut client) = behind_a_firewall(&[]);
    for _ in 0..2 {
        let search = json!({"workspace": "Sales", "text": "Region", "scope": "columns"});
        assert_eq!(client.call("fabric_search", search).json()["sql_route"], "https");
    }
}
