use std::time::Duration;

use crate::support::*;

#[test]
fn pages_keep_the_budget_and_run_nothing_again() {
    let (sim, mut client) = start();
    let first = client.query("Gold", "SELECT * FROM clickstream");
    let pages = client.pages(first);
    assert!(
        pages.len() > 2 && pages.iter().all(|page| page.blocks[0].len() <= 19_000 && page.json()["truncated"] == true)
    );
    let ids: Vec<_> =
        pages.iter().flat_map(|page| column(&page.json(), "ClickId").as_array().unwrap().clone()).collect();
    assert_eq!(ids, (1..=2000).map(Value::from).collect::<Vec<_>>());
    has(&pages.last().unwrap().text(), &["stopped at 2,000 rows", "raise max_rows"]);
    assert_eq!(client.more(&pages[0].json()).blocks, pages[1].blocks, "a cursor can be used twice");
    assert_eq!(sim.log().batches.len(), 2, "the look for external functions, and the query");
    client.call("fabric_more", json!({"cursor": "nope"})).fails(&["unknown", "Run the call again"]);
}

#[test]
fn a_long_cell_is_cut_with_its_length_and_comes_whole_when_alone() {
    let (_sim, mut client) = start();
    let cut = client.query("Gold", "SELECT 1, REPLICATE(N'é\"', 40000)");
    has(&cut.text(), &["[cut; 80,000 characters in all]", "select one alone"]);
    let first = client.query("Gold", "SELECT REPLICATE(N'é\"', 40000)");
    let whole: String =
        client.pages(first).iter().map(|page| page.blocks[1].split_once('\n').unwrap().1.to_owned()).collect();
    assert_eq!(whole, "é\"".repeat(40_000));
}

#[test]
fn a_thousand_columns_come_in_slices() {
    let (_sim, mut client) = start();
    let list: Vec<_> = (0..1000).map(|n| format!("{n} AS a_rather_long_column_name_{n}")).collect();
    let first = client.query("Gold", &format!("SELECT {}", list.join(", ")));
    let mut values = Vec::new();
    for page in client.pages(first) {
        assert!(page.blocks[0].len() <= 19_000);
        let page = page.json();
        for table in [&page].into_iter().chain(page["more_results"].as_array().into_iter().flatten()) {
            values.extend(table["rows"][0].as_array().unwrap().clone());
        }
    }
    assert_eq!(values, (0..1000).map(Value::from).collect::<Vec<_>>());
}

#[test]
fn a_slow_query_goes_on_behind_a_cursor_and_repeating_it_joins_it() {
    let (sim, mut client) = start_with(&[("MAX_REPLY_SECONDS", "1")]);
    sim.switches().query_delay = Duration::from_secs(5);
    let first = client.query("Gold", "SELECT 7").json();
    assert_eq!((&first["status"], &first["instance"]), (&json!("running"), &json!("default")));
    let again = client.query("Gold", "SELECT 7");
    assert_eq!(again.json()["cursor"], first["cursor"]);
    assert_eq!(client.pages(again).last().unwrap().rows(), json!([[7]]));
    assert_eq!(client.more(&first).rows(), json!([[7]]));
    assert_eq!(sim.log().batches.len(), 1);
    sim.switches().query_delay = Duration::ZERO;
    let finished = client.query("Gold", "SELECT 7");
    client.pages(finished);
    assert_eq!(sim.log().batches.len(), 2, "a finished call is never reused");
}

#[test]
fn cancelling_the_wait_on_a_cursor_stops_the_query() {
    let (sim, mut client) = start_with(&[("MAX_REPLY_SECONDS", "2")]);
    sim.switches().query_delay = Duration::from_secs(600);
    let running = client.query("Gold", "SELECT 7").json();
    eventually("it runs", || sim.log().running_queries == 1);
    let id = client.begin("fabric_more", json!({"cursor": running["cursor"]}));
    client.request("ping", json!({}));
    client.cancel(id);
    eventually("the cancel arrives", || sim.log().attentions == 1);
    client.more(&running).fails(&["cancelled"]);
}

#[test]
fn throttling_in_the_middle_of_a_list_is_waited_out_behind_a_cursor() {
    let (sim, mut client) = start_with(&[("MAX_REPLY_SECONDS", "1")]);
    sim.switches().page_size = 2;
    sim.switches().http_faults.push(Fault::throttle("continuationToken", 4));
    let first = client.call("fabric_list_workspaces", json!({}));
    let pages = client.pages(first);
    assert!(pages.iter().any(|page| page.text().contains("throttling")));
    assert_eq!(column(&pages.last().unwrap().json(), "name"), json!(["Finance", "Reporting", "Sales"]));
    assert_eq!(sim.log().calls().len(), 3);
}
