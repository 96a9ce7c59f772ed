use crate::support::*;

#[test]
fn both_token_styles_page_with_no_uri_and_with_a_foreign_one() {
    for host in [None, Some("elsewhere.example")] {
        let (sim, mut client) = start();
        sim.switches().page_size = 1;
        sim.switches().continuation_host = host.map(str::to_owned);
        assert_eq!(client.call("fabric_list_workspaces", json!({})).json()["row_count"], 3);
        for (lakehouse, tables) in [("Bronze", "raw_orders"), ("Silver", "orders")] {
            let reply = client.call("fabric_list_tables", json!({"workspace": "Sales", "lakehouse": lakehouse})).json();
            assert!(
                column(&reply, "name").as_array().unwrap().contains(&json!(tables)) && reply["note"].is_null(),
                "{reply}"
            );
        }
        assert!(sim.log().hosts.iter().all(|host| host.ends_with(".fabric.microsoft.com")));
    }
}

#[test]
fn an_empty_page_leads_on_and_a_repeating_one_is_an_error() {
    let (sim, mut client) = start();
    let page = |token: &str| Fault {
        body: json!({"value": [], "continuationToken": token}),
        ..Fault::new("/workspaces", 200, "")
    };
    sim.switches().http_faults.push(page("MDAwMDAwMDAwMA%3D%3D"));
    assert_eq!(client.call("fabric_list_workspaces", json!({})).json()["row_count"], 3);
    sim.switches().http_faults.push(page("same").times(9));
    client.call("fabric_list_workspaces", json!({})).fails(&["repeats a page"]);
}

#[test]
fn passing_faults_are_retried_and_lasting_ones_are_named() {
    let (sim, mut client) = start();
    sim.switches().http_faults.extend([Fault::new("/workspaces", 503, "Busy"), Fault::new("/workspaces", 0, "")]);
    assert_eq!(client.call("fabric_list_workspaces", json!({})).json()["row_count"], 3);
    sim.switches().http_faults.push(Fault::new("/workspaces", 500, "UnknownError").times(4));
    client.call("fabric_list_workspaces", json!({})).fails(&["500 UnknownError", "request id", "Try again"]);
    sim.switches().http_faults.push(Fault::new("/workspaces", 403, "RequestDeniedByInboundPolicy"));
    client.call("fabric_list_workspaces", json!({})).fails(&["private link"]);
    sim.switches().http_faults.push(Fault::throttle("/workspaces", 7200));
    client.call("fabric_list_workspaces", json!({})).fails(&["429", "7200 seconds"]);
}

#[test]
fn a_redirect_is_not_followed() {
    let (sim, mut client) = start();
    let headers = vec![("Location", "https://elsewhere.example/".to_owned())];
    sim.switches().http_faults.push(Fault { headers, ..Fault::new("/workspaces", 307, "Moved") });
    client.call("fabric_list_workspaces", json!({})).fails(&["307"]);
    assert!(!sim.log().hosts.contains(&"elsewhere.example".to_owned()));
}

#[test]
fn odd_names_guids_and_portal_urls_resolve() {
    let (sim, mut client) = start();
    for name in ["[Dev] O'Neil; test", "מכירות", "a/b?c=d&e#f", "ÄRGER"] {
        sim.world().add_workspace(name, engineer(), Role::Admin).add(name, "Warehouse");
        let wanted = format!(" {} ", name.to_lowercase());
        assert_eq!(
            client.call("fabric_query", json!({"workspace": wanted, "item": wanted, "sql": "SELECT DB_NAME()"})).rows(),
            json!([[name]])
        );
    }
    let workspace = sim.world().workspace("Sales").id;
    let item = sim.world().workspace("Sales").item("Gold").id;
    let url =
        format!("https://app.fabric.microsoft.com/groups/{workspace}/warehouses/{item}?experience=fabric-developer");
    for (workspace, item) in [(workspace.to_string().to_uppercase(), item.to_string()), (url.clone(), url)] {
        assert_eq!(
            client.call("fabric_sql_endpoint", json!({"workspace": workspace, "item": item})).json()["database"],
            "Gold"
        );
    }
}

#[test]
fn a_missing_name_says_who_looked_and_an_ambiguous_one_lists_guids() {
    let (sim, mut client) = start();
    let tenant = engineer().tenant.to_string();
    client.call("fabric_list_items", json!({"workspace": "Operations"})).fails(&[&engineer().name, &tenant]);
    client.call("fabric_list_items", json!({"workspace": "Sale"})).fails(&["Near matches: `Sales`"]);
    client.query("Gld", "SELECT 1").fails(&["Near matches: `Gold`"]);
    let twin = sim.world().add_workspace("Finance", engineer(), Role::Admin).id;
    client.call("fabric_list_workspaces", json!({})).json();
    client.call("fabric_list_items", json!({"workspace": "Finance"})).fails(&["ambiguous", &twin.to_string()]);
    let other = sim.world().workspace("Sales").add("Gold", "MirroredDatabase").id;
    client.call("fabric_list_items", json!({"workspace": "Sales"})).json();
    client.query("Gold", "SELECT 1").fails(&["ambiguous", &other.to_string()]);
}

#[test]
fn a_stale_name_is_looked_up_again() {
    let (sim, mut client) = start();
    let endpoint = client.call("fabric_sql_endpoint", json!({"workspace": "Sales", "item": "Gold"})).json();
    sim.world().workspace("Sales").item("Gold").name = "Platinum".into();
    assert_eq!(client.query(endpoint["id"].as_str().unwrap(), "SELECT DB_NAME()").rows(), json!([["Platinum"]]));
    sim.world().workspace("Sales").item("Load Silver").id = uuid::Uuid::new_v4();
    has(
        &client.call("fabric_get_item_definition", json!({"workspace": "Sales", "item": "Load Silver"})).text(),
        &["TridentNotebook"],
    );
}

#[test]
fn with_no_ttl_names_are_looked_up_every_time() {
    let (sim, mut client) = start_with(&[("RESOLVE_TTL", "0")]);
    client.query("Gold", "SELECT 1").json();
    sim.world().workspace("Sales").item("Gold").name = "Old".into();
    sim.world().workspace("Sales").add("Gold", "Lakehouse");
    client.query("Gold", "SELECT * FROM dim_product").fails(&["Invalid object name"]);
}

#[test]
fn an_overloaded_capacity_fails_at_once() {
    let (sim, mut client) = start();
    sim.switches().http_faults.push(Fault::new("/items", 429, "CapacityLimitExceeded").times(1000));
    client.call("fabric_list_items", json!({"workspace": "Sales"})).fails(&["capacity is overloaded"]);
    assert_eq!(sim.log().calls().len(), 2);
}

#[test]
fn only_the_throttled_route_waits_and_folders_are_fetched_only_if_used() {
    let (sim, mut client) = start_with(&[("MAX_REPLY_SECONDS", "5")]);
    sim.switches().http_faults.push(Fault::throttle("/folders", 57));
    assert_eq!(client.call("fabric_list_items", json!({"workspace": "Reporting"})).json()["row_count"], 1);
    assert!(sim.log().calls().iter().all(|call| !call.contains("folders")));
    client.begin("fabric_list_items", json!({"workspace": "Sales"}));
    eventually("the route is throttled", || sim.log().http.iter().any(|call| call.status == 429));
    assert_eq!(client.query("Gold", "SELECT 1").rows(), json!([[1]]));
}

#[test]
fn the_catalogs_second_page_is_asked_for_by_its_token_alone() {
    let sim = Sim::start();
    fabric_sim::sample::add_teams(&sim, 40, 31);
    assert_eq!(cli(&sim, &["search", "Load step"]).json()["hits"]["Notebook"], 1200);
}

#[test]
fn a_mistyped_name_repeats_one_look_up_and_keeps_the_other_lists() {
    let (sim, mut client) = start();
    client.query("Gold", "SELECT 1").json();
    for (workspace, item, repeated) in [("Sales", "Glod", "/items"), ("Slaes", "Gold", "/workspaces")] {
        sim.log().clear();
        client.call("fabric_query", json!({"workspace": workspace, "item": item, "sql": "SELECT 1"})).fails(&["Near"]);
        client.query("Gold", "SELECT 1").json();
        let calls = sim.log().calls();
        assert!(calls.len() == 1 && calls[0].ends_with(repeated), "{calls:?}");
    }
}

#[test]
fn a_model_or_agent_shared_without_a_role_is_reached_by_its_ids() {
    let (sim, mut client) = start();
    let mut world = sim.world();
    let sales = world.workspace("Sales");
    sales.members.clear();
    let workspace = sales.id.to_string();
    let [model, agent] = ["Sales Model", "Sales Agent"].map(|name| {
        sales.item(name).shared_with.push(engineer());
        sales.item(name).id.to_string()
    });
    let columns = json!({"results": [{"tables": [{"rows": [{"[Table Name]": "Orders", "[Column Name]": "Status"}]}]}]});
    sales.item("Sales Model").answer("EVALUATE COLUMNSTATISTICS()", 200, columns);
    for view in ["TABLES", "COLUMNS", "MEASURES", "RELATIONSHIPS"] {
        sales.item("Sales Model").answer(&format!("EVALUATE INFO.VIEW.{view}()"), 400, "{}");
    }
    drop(world);
    let url = format!("https://app.powerbi.com/onelake/details/{workspace}/dataset/{model}/overview");
    for (workspace, model) in [(&*workspace, &*model), (&url, &url), ("Reporting", "Revenue")] {
        let dax = json!({"workspace": workspace, "model": model, "dax": "EVALUATE ROW(\"Revenue\", [Revenue])"});
        assert_eq!(client.call("fabric_query_dax", dax).rows(), json!([[34499.5]]));
        let described = client.call("fabric_describe_model", json!({"workspace": workspace, "model": model}));
        has(&described.text(), &["no role in its workspace", "Status"]);
    }
    let asked = json!({"workspace": workspace, "agent": agent, "question": "Which region sold the most?"});
    has(&client.call("query_fabric_agent", asked).text(), &["North"]);
}

#[test]
fn a_onelake_catalog_url_names_its_item_and_dax_errors_lose_their_tags() {
    let (sim, mut client) = start();
    let workspace = sim.world().workspace("Sales").id;
    let model = sim.world().workspace("Sales").item("Sales Model").id;
    let url = format!("https://app.fabric.microsoft.com/onelake/details/{workspace}/dataset/{model}");
    let dax = |dax: &str| json!({"workspace": url, "model": url, "dax": dax});
    assert_eq!(
        client.call("fabric_query_dax", dax("EVALUATE ROW(\"Revenue\", [Revenue])")).json()["item"],
        "Sales Model"
    );
    client.call("fabric_query_dax", dax("EVALUATE x")).fails(&["no script for this DAX."]);
}

#[test]
fn a_definition_that_a_label_encrypts_is_named_and_a_model_falls_back_to_dax() {
    let (sim, mut client) = start();
    let columns = json!({"results": [{"tables": [{"rows": [{"[Table Name]": "Orders", "[Column Name]": "Status"}]}]}]});
    sim.world()
        .workspace("Sales")
        .item("Sales Model")
        .answer("EVALUATE COLUMNSTATISTICS()", 200, columns)
        .encrypting_label = true;
    let found = client.call("fabric_search", json!({"workspace": "Sales", "text": "Revenue", "scope": "code"})).json();
    has(&found["not_read"].to_string(), &["Sales Model", "encrypting"]);
    let model = client.call("fabric_describe_model", json!({"workspace": "Sales", "model": "Sales Model"}));
    has(&model.text(), &["\"tables\":1", "comes from DAX"]);
    client
        .call("fabric_get_item_definition", json!({"workspace": "Sales", "item": "Sales Model"}))
        .fails(&["encrypting"]);
}
