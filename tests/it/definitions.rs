use std::time::Duration;

use crate::support::*;

fn definition(client: &mut Client, item: &str, extra: Value) -> Outcome {
    let mut arguments = json!({"workspace": "Sales", "item": item});
    arguments.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    client.call("fabric_get_item_definition", arguments)
}

#[test]
fn a_notebook_arrives_through_polls_as_masked_cells() {
    let (sim, mut client) = start();
    sim.switches().operation_time = Duration::from_millis(1500);
    let outcome = definition(&mut client, "Clean Orders", json!({}));
    assert_eq!(outcome.json()["default_lakehouse"], "Silver");
    has(
        &outcome.text(),
        &[
            "# cell 1 (markdown) from line ",
            "# cell 2 (python, parameters)",
            "sftp_password = \"***\"",
            "%%sql\nCREATE OR",
        ],
    );
    assert!(!outcome.text().contains("META"));
    assert!(sim.log().hosts.iter().all(|host| host == "api.fabric.microsoft.com"), "Location is on another domain");
    sim.switches().operations_fail = true;
    definition(&mut client, "Clean Orders", json!({})).fails(&["ExportFailed", "could not be exported"]);
}

#[test]
fn saved_outputs_never_show() {
    let (sim, mut client) = start();
    let cell = json!({"cell_type": "code", "source": ["url = 'https://x/?sv=1&sig=abcdefgh123'\n", "show()"], "outputs": [{"text": "salary 90000"}]});
    let notebook = json!({"cells": [cell], "metadata": {"synapse_widget": {"rows": "salary 90000"}}}).to_string();
    sim.world()
        .workspace("Sales")
        .item("Clean Orders")
        .part("notebook-content.ipynb", &*notebook)
        .part("broken.ipynb", &notebook[..notebook.len() - 1]);
    let text = definition(&mut client, "Clean Orders", json!({"fmt": "IPYNB", "part": "*"})).text();
    has(&text, &["sig=***'\nshow()", "not a readable notebook"]);
    assert!(!text.contains("salary"));
}

#[test]
fn a_large_definition_lists_its_parts_and_part_picks() {
    let (sim, mut client) = start();
    for number in 0..30 {
        let path = format!("definition/tables/Table {number}.tmdl");
        sim.world()
            .workspace("Sales")
            .item("Sales Model")
            .part(&path, format!("table 'Table {number}'\n{}", "\tcolumn C\n".repeat(200)));
    }
    sim.world()
        .workspace("Sales")
        .item("Sales Model")
        .part("logo.png", b"\x89PNG\r\n\x1a\n\0\0")
        .part("utf16.json", b"\xff\xfe{\0}\0");
    let listed = definition(&mut client, "Sales Model", json!({}));
    assert_eq!(listed.blocks.len(), 1);
    has(&listed.text(), &["Call again with `part`", r#"["logo.png",10,"binary"#]);
    let picked = definition(&mut client, "Sales Model", json!({"part": "table 1"}));
    assert_eq!(picked.blocks.len(), 2);
    has(&picked.blocks[1], &["table 'Table 1'"]);
    has(&definition(&mut client, "Sales Model", json!({"part": "utf16"})).blocks[1], &["\n{}"]);
    assert_eq!(definition(&mut client, "Sales Model", json!({"part": "logo.png"})).blocks.len(), 1);
    definition(&mut client, "Sales Model", json!({"part": "Ordrs"})).fails(&["`Orders`"]);
}

#[test]
fn refusals_say_why() {
    let (sim, mut client) = start();
    definition(&mut client, "Close Month", json!({"workspace": "Finance"})).fails(&["403", "Viewer", "Contributor"]);
    sim.world().workspace("Sales").add("Wall", "Dashboard");
    definition(&mut client, "Wall", json!({})).fails(&["Dashboard has no definition"]);
    sim.world().workspace("Sales").item("Load Silver").protected_label = true;
    definition(&mut client, "Load Silver", json!({})).fails(&["sensitivity label"]);
}

#[test]
fn the_type_tells_namesakes_apart() {
    let (sim, mut client) = start();
    sim.world().workspace("Sales").add("Sales Model", "Report");
    definition(&mut client, "Sales Model", json!({})).fails(&["ambiguous", "Report", "SemanticModel"]);
    assert_eq!(definition(&mut client, "Sales Model", json!({"item_type": "report"})).json()["type"], "Report");
    assert_eq!(definition(&mut client, "Bronze", json!({})).json()["type"], "Lakehouse");
}

#[test]
fn a_procedure_is_listed_and_a_cited_line_costs_one_small_call() {
    let (_sim, mut client) = start();
    let gold = json!({"workspace": "Sales", "item": "Gold"});
    has(&client.call("fabric_sql_catalog", gold).text(), &["[\"dbo\",\"load_fact_sales\",\"procedure\""]);
    let described = json!({"workspace": "Sales", "item": "Gold", "table": "load_fact_sales"});
    has(&client.call("fabric_describe_table", described).text(), &["TRUNCATE TABLE"]);
    let line = definition(&mut client, "Gold", json!({"part": "dbo.load_fact_sales", "lines": "3"}));
    assert!(line.blocks[1].ends_with("---\n   3    TRUNCATE TABLE dbo.fact_sales;\n"), "{}", line.blocks[1]);
    let hit =
        client.call("fabric_search", json!({"workspace": "Sales", "scope": "code", "text": "sftp_password"})).json();
    let cited = definition(&mut client, "Clean Orders", json!({"lines": hit["rows"][0][3]}));
    has(&cited.blocks[1], &["sftp_password = \"***\""]);
    assert_eq!(cited.blocks[1].lines().count(), 2);
    definition(&mut client, "Gold", json!({"lines": "1-2"})).fails(&["needs one part"]);
    definition(&mut client, "Clean Orders", json!({"lines": "9-2"})).fails(&["such as 120-160"]);
    definition(&mut client, "Clean Orders", json!({"lines": "900-"})).fails(&["ends at line"]);
}
