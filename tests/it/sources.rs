//! Where definitions come from, and how long they are kept.

use crate::support::*;

fn hits(client: &mut Client, workspace: &str, refresh: bool) -> Value {
    let asked = json!({"workspace": workspace, "scope": "code", "text": "needle", "refresh": refresh});
    client.call("fabric_search", asked).json()["row_count"].take()
}

fn write_needles(sim: &Sim, notebook: &str, count: usize) {
    sim.world().workspace("Sales").item(notebook).part("notebook-content.py", "needle\n".repeat(count));
}

#[test]
fn a_folder_needs_no_sign_in_and_its_edits_are_seen_at_once() {
    let (sim, mut client) = start_with(&[("FOLDERS", "~/export")]);
    let export = Export::new(&sim, "export");
    for count in [1, 2] {
        export.notebook("N", &[&"needle\n".repeat(count)]);
        assert_eq!(hits(&mut client, export.path(), false), count);
    }
    let listed = client.call("fabric_list_items", json!({"workspace": export.path()})).json();
    assert_eq!(column(&listed, "name"), json!(["Lake", "N"]));
    assert!(sim.log().http.is_empty());
    has(&client.call("fabric_get_item_definition", json!({"workspace": "export", "item": "n"})).text(), &["needle"]);
}

#[test]
fn a_folder_does_not_hide_a_workspace_of_its_name() {
    let (sim, mut client) = start_with(&[("FOLDERS", "~/Sales")]);
    let export = Export::new(&sim, "Sales");
    export.notebook("N", &["needle"]);
    assert_eq!(cli(&sim, &["items", "Sales"]).json()["folder"], export.path());
    assert!(sim.log().hosts.is_empty());
    client.call("fabric_lineage", json!({"workspace": "sales"})).fails(&["ambiguous", export.path(), "the workspace"]);
    let listed = client.call("fabric_list_workspaces", json!({"name": "Sales"})).json();
    assert_eq!(column(&listed, "type"), json!(["Workspace", "Folder"]));
    assert_eq!(hits(&mut client, listed["rows"][0][1].as_str().unwrap(), false), 0);
    assert_eq!(hits(&mut client, listed["rows"][1][1].as_str().unwrap(), false), 1);
}

fn definitions_asked(sim: &Sim) -> usize {
    sim.log().calls().iter().filter(|call| call.contains("getDefinition")).count()
}

fn add_notebooks(sim: &Sim, count: usize) {
    sim.switches().no_bulk_export = true;
    for number in 0..count {
        sim.world().workspace("Sales").add(&format!("N{number}"), "Notebook");
        write_needles(sim, &format!("N{number}"), 1);
    }
}

#[test]
fn a_running_scan_gives_what_it_has_and_nothing_is_read_twice() {
    let (sim, mut client) = start_with(&[("MAX_REPLY_SECONDS", "2")]);
    add_notebooks(&sim, 40);
    sim.switches().operation_time = std::time::Duration::from_millis(1500);
    let unused = client.call("fabric_lineage", json!({"workspace": "Sales", "direction": "unused"}));
    let unused = client.pages(unused).pop().unwrap().json();
    assert_eq!((&unused["partial"], &unused["truncated"], &unused["rows"]), (&json!(true), &json!(true), &Value::Null));
    has(&unused.to_string(), &["the scan has not reached it yet", "Nothing can be called unused"]);
    let search = json!({"workspace": "Sales", "scope": "code", "text": "needle"});
    eventually("the scan ends", || client.call("fabric_search", search.clone()).json()["hits"]["Notebook"] == 40);
    let asked: Vec<_> = sim.log().calls().into_iter().filter(|call| call.contains("getDefinition")).collect();
    assert_eq!(asked.len(), asked.iter().collect::<std::collections::HashSet<_>>().len());
    let polls = sim.log().calls().iter().filter(|call| call.contains("/operations/")).count();
    assert!(polls < 150, "{polls} calls would meet the rate limit");
}

#[test]
fn an_added_or_renamed_item_costs_only_that_item() {
    let (sim, mut client) = start();
    add_notebooks(&sim, 5);
    assert_eq!(hits(&mut client, "Sales", false), 5);
    sim.world().workspace("Sales").item("N0").name = "Renamed".into();
    sim.world().workspace("Sales").add("New", "Notebook");
    write_needles(&sim, "New", 1);
    sim.log().clear();
    assert_eq!(hits(&mut client, "Sales", false), 6);
    assert_eq!((definitions_asked(&sim), sim.log().batches.len()), (2, 0));
}

#[test]
fn facts_live_from_the_end_of_their_scan() {
    let (sim, mut client) = start_with(&[("TEXT_SEARCH_CACHE_TTL_SECONDS", "3")]);
    add_notebooks(&sim, 1);
    sim.switches().operation_time = std::time::Duration::from_secs(3);
    assert_eq!(hits(&mut client, "Sales", false), 1);
    sim.log().clear();
    assert_eq!(hits(&mut client, "Sales", false), 1);
    assert_eq!(definitions_asked(&sim), 0);
}

#[test]
fn what_cannot_be_read_is_named_whatever_was_asked_before() {
    let (sim, mut client) = start_with(&[("FOLDERS", "~/export")]);
    let export = Export::new(&sim, "export");
    export.notebook("Fine", &["os.path.join() % 1", "%%spark\nval needle = 1"]);
    export.part("Old.Notebook", "notebook-content.py", b"caf\xe9 = 1").part("Mac.Environment", "a.py", "x\rneedle\r");
    export.part("Cut.Notebook", "notebook-content.ipynb", "{\"cells\": [").part("R.Report", "logo.png", b"\x89PNG\0");
    let search = json!({"workspace": export.path(), "scope": "code", "text": "needle"});
    let first = client.call("fabric_search", search.clone()).json();
    assert_eq!(column(&first, "line")[0], 2);
    assert_eq!(first["not_read"].as_array().unwrap().len(), 2);
    has(&first["not_read"].to_string(), &["Notebook:Old (notebook-content.py: binary, or not UTF-8)", "Notebook:Cut"]);
    has(&client.call("fabric_lineage", json!({"workspace": export.path()})).text(), &["scala cell", "Notebook:Old"]);
    assert_eq!(client.call("fabric_search", search.clone()).json(), first);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("a.py", export.0.join("Mac.Environment/b.py")).unwrap();
        std::os::unix::fs::symlink("Mac.Environment", export.0.join("Linked.Environment")).unwrap();
        has(
            &client.call("fabric_search", search).text(),
            &["(b.py: a symbolic link", "Linked.Environment (a symbolic"],
        );
    }
}

#[test]
fn namesakes_in_two_folders_are_two_nodes_and_each_caller_means_the_nearer() {
    let sim = Sim::start();
    for team in ["a", "b"] {
        let export = Export::new(&sim, &format!("export/{team}"));
        export.part("Load.Notebook", "notebook-content.py", format!("spark.table('{team}')"));
        export.part(&format!("Run {team}.Notebook"), "notebook-content.py", "%run Load");
    }
    let reply = cli(&sim, &["lineage", "./export", "--name", "runs"]).json();
    assert_eq!(column(&reply, "to"), json!(["Notebook:a/Load", "Notebook:b/Load"]));
}

#[test]
fn a_bare_model_is_one_item() {
    let sim = Sim::start();
    let folder = format!("{}/tests/cases/bare-model", env!("CARGO_MANIFEST_DIR"));
    assert_eq!(column(&cli(&sim, &["items", &folder]).json(), "type"), json!(["SemanticModel"]));
    std::fs::create_dir(sim.home().join("Shop")).unwrap();
    std::fs::write(sim.home().join("Shop/Model.bim"), r#"{"model": {"tables": [{"name": "T"}]}}"#).unwrap();
    has(&cli(&sim, &["model", "./Shop/Model.bim", "Shop"]).ok(), &["table 'T'"]);
}

#[test]
fn a_model_may_name_only_the_allowed_folders() {
    let (sim, mut client) = start_with(&[("FOLDERS", "~/export")]);
    let (allowed, other) = (Export::new(&sim, "export"), Export::new(&sim, "export2"));
    allowed.model("table T");
    for path in [other.model("table T").path(), &format!("{}/../export2", allowed.path()), "./export2"] {
        client.call("fabric_lineage", json!({"workspace": path})).fails(&["FABRIC_MCP_FOLDERS"]);
    }
    has(&cli(&sim, &["model", "./export2", "M"]).ok(), &["table 'T'"]);
}

#[test]
fn live_definitions_are_kept_until_the_item_list_changes_or_a_refresh() {
    for no_bulk_export in [false, true] {
        let (sim, mut client) = start();
        sim.switches().no_bulk_export = no_bulk_export;
        assert_eq!(hits(&mut client, "Sales", false), 0);
        write_needles(&sim, "Clean Orders", 1);
        sim.log().clear();
        assert_eq!(hits(&mut client, "Sales", false), 0);
        assert_eq!(sim.log().http.len(), 1);
        assert_eq!(hits(&mut client, "Sales", true), 1);

        sim.switches().http_faults.push(Fault::new("/items", 400, "Passing"));
        client.call("fabric_lineage", json!({"workspace": "Sales"})).fails(&["Passing"]);
        sim.world().workspace("Sales").add("New", "Notebook");
        write_needles(&sim, "New", 2);
        assert_eq!(hits(&mut client, "Sales", false), 3);
    }
}

#[test]
fn a_model_can_turn_the_cache_off_but_cannot_change_what_guards_the_user() {
    let (sim, mut client) = start();
    let mut set = |name: &str, value: &str| client.call("fabric_settings", json!({"name": name, "value": value}));
    for name in ["tenant_id", "az_subscription", "folders", "audit_log", "sql_hosts", "fabric_url", "export_dir"] {
        set(name, "x").fails(&[name]);
    }
    set("max_limit", "many").fails(&["many"]);
    assert_eq!(set("text_search_cache_enabled", "false").rows()[0][1], "false");
    for count in [1, 2] {
        write_needles(&sim, "Clean Orders", count);
        assert_eq!(hits(&mut client, "Sales", false), count);
    }
}
