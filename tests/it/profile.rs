use fabric_sim::sample::{commit, delta_table};

use crate::support::*;

pub fn profile(client: &mut Client, item: &str, table: &str) -> Outcome {
    client.call("fabric_profile_table", json!({"workspace": "Sales", "item": item, "table": table}))
}

#[test]
fn one_call_shows_the_statistics_and_a_lagging_endpoint() {
    let (sim, mut client) = start();
    let reply = profile(&mut client, "Silver", "ORDERS").json();
    assert_eq!((&reply["table_rows"], &reply["newest_date"]), (&json!(500), &json!("2026-12-29T21:15:00 (placed)")));
    assert_eq!(reply["rows"][4], json!(["amount", "decimal(18,2)", 0, 12, "19.50", "148.50"]));
    assert_eq!(
        reply["delta"],
        json!({"version": 1, "time_utc": "2026-12-30T02:14:09Z", "rows": 520, "files": 2, "bytes": 12720})
    );
    assert_eq!(reply["more_results"][0]["row_count"], 5);
    assert_eq!(reply["more_results"][1]["rows"][0], json!([1, "2026-12-30T02:14:09Z", "WRITE", 20]));
    has(
        reply["note"].as_str().unwrap(),
        &["it has 500 rows, and Delta 520", "`tags` (array, a type", "`channel` (string, not synced"],
    );
    assert_eq!(sim.log().batches.len(), 3, "the columns, the look for external functions, and the profile");
    assert!(profile(&mut client, "Bronze", "raw_orders").json()["note"].is_null());
}

#[test]
fn what_the_endpoint_lacks_is_explained_by_every_sql_tool() {
    let (_sim, mut client) = start();
    let lacks = ["sales.returns exists in Delta, but the SQL endpoint does not show it"];
    has(&profile(&mut client, "Silver", "sales.returns").text(), &[lacks[0], "\"rows\":20", "reason"]);
    client.query("Silver", "SELECT * FROM sales.returns").fails(&lacks);
    client.query("Silver", "SELECT channel FROM sales.orders").fails(&["207", "not synced yet"]);
    client.query("Silver", "SELECT * FROM sales.Orders").fails(&["case-sensitive"]);
    let mut describe = |table: &str| {
        client.call("fabric_describe_table", json!({"workspace": "Sales", "item": "Silver", "table": table}))
    };
    has(&describe("orders").text(), &["`tags` (array"]);
    describe("returns").fails(&lacks);
    describe("ordrs").fails(&["`sales.orders`"]);
}

#[test]
fn it_copes_with_every_type_and_a_thousand_columns() {
    let (sim, mut client) = start();
    let rows = profile(&mut client, "Shop", "every_type").rows();
    assert_eq!(
        (&rows[1], &rows[25]),
        (&json!(["flag", "bit", 1, 1, 1, 1]), &json!(["document", "xml", 1, null, null, null]))
    );
    has(&profile(&mut client, "Shop", "baskets").text(), &["\"922337203685477.5807\""]);
    has(&profile(&mut client, "Silver", "reviews").text(), &["…[cut]"]);
    let columns: Vec<_> = (0..1024).map(|n| format!("[c]]{n}] int")).collect();
    sim.load("Sales", "Gold", &format!("CREATE TABLE wide ({})", columns.join(", ")));
    let wide = cli(&sim, &["profile", "Sales", "Gold", "wide"]).json();
    assert_eq!((&wide["row_count"], &wide["rows"][1023]), (&json!(1024), &json!(["c]1023", "int", 0, 0, null, null])));
    assert_eq!(
        cli(&sim, &["profile", "Sales", "Gold", "fact_sales", "--columns", "amount, placed"]).json()["row_count"],
        2
    );
}

#[test]
fn what_may_not_be_read_is_named_and_the_rest_is_answered() {
    let (sim, mut client) = start();
    let viewed =
        client.call("fabric_profile_table", json!({"workspace": "Finance", "item": "Ledger", "table": "journal"}));
    has(&viewed.text(), &["\"table_rows\":2", "Missing: the Delta log", "Viewer"]);
    sim.switches().denied_columns.push("Amount".into());
    has(&profile(&mut client, "Gold", "fact_sales").text(), &["\"table_rows\":480", "may not read them: `Amount`"]);
    sim.switches().query_errors.push_back((229, "The SELECT permission was denied.".into()));
    has(&profile(&mut client, "Bronze", "raw_orders").text(), &["Missing: the SQL side", "\"rows\":500"]);
}

#[test]
fn ten_thousand_commits_cost_the_checkpoint_and_what_follows() {
    let (sim, mut client) = start();
    {
        let mut world = sim.world();
        let bronze = world.workspace("Sales").item("Bronze");
        (0..10_000).for_each(|version| commit(bronze, "busy", version, 1, Vec::new()));
        let added = (0..=9990)
            .map(|n| json!({"add": {"path": format!("part-{n}.parquet"), "size": 9, "stats": "{\"numRecords\":1}"}}));
        let checkpoint: String =
            delta_table(&["id:long"]).into_iter().chain(added).map(|action| format!("{action}\n")).collect();
        bronze.file("Tables/busy/_delta_log/00000000000000009990.checkpoint.u.json", checkpoint);
        bronze.file(
            "Tables/busy/_delta_log/_last_checkpoint",
            r#"{"version":9990,"v2Checkpoint":{"path":"00000000000000009990.checkpoint.u.json"}}"#,
        );
    }
    has(
        &profile(&mut client, "Bronze", "busy").text(),
        &["\"version\":9999", "\"rows\":10000", "10000 of 10000 files are under 16 MiB"],
    );
    let calls = sim.log().calls();
    assert!(
        calls.iter().filter(|call| call.contains("_delta_log")).count() < 20
            && calls.iter().all(|call| !call.contains("filesystem"))
    );
}

#[test]
fn an_unknown_reader_feature_is_refused_by_name() {
    let (sim, mut client) = start();
    let protocol = json!({"protocol": {"minReaderVersion": 3, "readerFeatures": ["catalogManaged"]}});
    commit(sim.world().workspace("Sales").item("Bronze"), "raw_orders", 1, 0, vec![protocol]);
    has(&profile(&mut client, "Bronze", "raw_orders").text(), &["\"table_rows\":500", "`catalogManaged`"]);
}

#[test]
fn a_mirror_without_a_default_schema_keeps_its_tables_at_the_top() {
    let (sim, mut client) = start();
    let mut world = sim.world();
    let mirror = world.workspace("Sales").item("CRM");
    mirror.has_schemas = false;
    fabric_sim::sample::commit(mirror, "accounts", 0, 2, fabric_sim::sample::delta_table(&["id:integer"]));
    drop(world);
    assert_eq!(profile(&mut client, "CRM", "accounts").json()["delta"]["rows"], 2);
}

#[test]
fn describing_a_table_stops_at_the_newest_schema() {
    use fabric_sim::sample::{commit, delta_table};

    let (sim, mut client) = start();
    let files = || (0..30_000).map(|n| json!({"add": {"path": format!("{n}.parquet"), "size": 1}}));
    let mut describe = || {
        sim.log().clear();
        client
            .call("fabric_describe_table", json!({"workspace": "Sales", "item": "Bronze", "table": "raw_orders"}))
            .text()
    };
    let write =
        |version, actions| commit(sim.world().workspace("Sales").item("Bronze"), "raw_orders", version, 1, actions);
    write(1, files().collect());
    write(2, delta_table(&["early:long"]).into_iter().chain(files()).collect());
    has(&describe(), &["`early` (long, not synced yet)"]);
    assert!(sim.log().bytes_read < 600_000);
    write(3, files().chain(delta_table(&["late:long"])).collect());
    has(&describe(), &["`late` (long, not synced yet)"]);
}

#[test]
fn a_masked_columns_figures_are_not_given_as_facts() {
    let (sim, mut client) = start();
    sim.load(
        "Sales",
        "Gold",
        "ALTER TABLE dbo.fact_sales ALTER COLUMN Placed ADD MASKED WITH (FUNCTION = 'default()')",
    );
    let reply = profile(&mut client, "Gold", "fact_sales").json();
    has(reply["note"].as_str().unwrap(), &["mask covers `Placed`"]);
    assert_eq!(reply["newest_date"], Value::Null);
}
