use std::time::Duration;

use fabric_sim::id_of;

use crate::support::*;

const QUESTION: &str = "Which region sold the most?";

fn published(host: &str) -> String {
    format!(
        "https://{host}/v1/workspaces/{}/dataagents/{}/aiassistant/openai",
        id_of("Sales"),
        id_of("Sales/Sales Agent.DataAgent")
    )
}

fn ask(client: &mut Client, question: &str) -> Outcome {
    client.call("query_fabric_agent", json!({"question": question, "workspace": "Sales", "agent": "sales agent"}))
}

#[test]
fn it_answers_over_mcp_over_events_and_over_assistants() {
    for (events, legacy) in [(false, false), (true, false), (false, true)] {
        let (sim, mut client) = start_with(&[("AGENT_POLL_INTERVAL", "0.05")]);
        sim.switches().agent_uses_events = events;
        sim.switches().no_agent_mcp = legacy;
        sim.world().workspace("Sales").item("Sales Agent").answer("Break", 500, "The source is offline.");
        has(&ask(&mut client, QUESTION).blocks[1], &["North sold the most: 8,680.00."]);
        has(&ask(&mut client, "Anything on Mars?").text(), &["There is no matching data."]);
        ask(&mut client, "Break").fails(&["The source is offline."]);
        client.close();
        assert_eq!(
            sim.log().calls().iter().filter(|call| call.starts_with("DELETE")).count(),
            if legacy { 3 } else { 0 }
        );
        assert!(sim.log().open_threads.is_empty());
    }
}

#[test]
fn a_fault_on_the_mcp_route_is_no_reason_to_use_the_other() {
    let (sim, mut client) = start();
    sim.switches().http_faults.push(Fault::new("/mcp/", 403, "Forbidden"));
    ask(&mut client, QUESTION).fails(&["403", "published"]);
    assert!(sim.log().calls().iter().all(|call| !call.contains("aiassistant")));
}

#[test]
fn a_slow_answer_goes_on_behind_a_cursor_and_an_abandoned_thread_is_deleted() {
    let (sim, mut client) = start_with(&[("MAX_REPLY_SECONDS", "1"), ("AGENT_POLL_INTERVAL", "0.05")]);
    sim.switches().agent_time = Duration::from_secs(2);
    let first = ask(&mut client, QUESTION);
    assert_eq!(first.json()["status"], "running");
    has(&client.pages(first).last().unwrap().text(), &["North"]);
    sim.switches().no_agent_mcp = true;
    sim.switches().agent_time = Duration::from_secs(600);
    ask(&mut client, QUESTION);
    eventually("it polls", || sim.log().calls().iter().any(|call| call.contains("run_1")));
    client.close();
    assert!(sim.log().open_threads.is_empty());
}

#[test]
fn with_no_agent_named_the_error_lists_them() {
    for teams in [0, 40] {
        let (sim, mut client) = start();
        fabric_sim::sample::add_teams(&sim, teams, 1);
        client
            .call("query_fabric_agent", json!({"question": QUESTION}))
            .fails(&["workspace `Sales`, agent `Sales Agent`"]);
        has(
            &client.call("query_fabric_agent", json!({"question": QUESTION, "agent": "Sales Agent"})).text(),
            &["North"],
        );
    }
}

#[test]
fn the_seven_key_file_works_in_each_of_its_places() {
    let sim = Sim::start();
    let mut file: Value = serde_json::from_str(include_str!("../../config.example.json")).unwrap();
    file["endpoint"] = json!(published("api.fabric.microsoft.com"));
    file["tenant_id"] = json!(engineer().tenant);
    file["subscription_id"] = json!("Fabrikam Prod (EU)");
    let save = |name: &str, file: &Value| std::fs::write(sim.home().join(name), file.to_string()).unwrap();
    let ask = |env: &[(&str, &str)], flags: &[&str]| {
        run(product(&sim, &[]).envs(env.iter().copied()).args(["ask", QUESTION]).args(flags), b"")
    };
    save("agent.json", &file);
    has(&ask(&[], &["--config", "agent.json"]).ok(), &["North"]);
    has(&ask(&[("FABRICIQ_CONFIG", "agent.json")], &[]).ok(), &["North"]);
    ask(&[("FABRICIQ_CONFIG", "agent.json"), ("FABRICIQ_ENDPOINT", &published("agent.example"))], &[])
        .fails(&["FABRICIQ_ENDPOINT", "Fabric's API host"]);
    ask(&[("FABRICIQ_CONFIG", "agent.json"), ("FABRICIQ_TOKEN_RESOURCE", "https://management.azure.com")], &[])
        .fails(&["token resource"]);

    file["fabric_url"] = json!("https://agent.example");
    file["instance"] = json!("planted");
    save("config.json", &file);
    assert_eq!(ask(&[], &[]).json()["instance"], "default");
    file["tenant_id"] = json!("");
    save("config.json", &file);
    ask(&[], &[]).fails(&["404"]);
    assert_eq!(cli(&sim, &["whoami"]).json()["user"], engineer().name, "only `ask` looks in the working folder");
    file["endpoint"] = json!(published("agent.example"));
    save("config.json", &file);
    ask(&[], &[]).fails(&["Fabric's API host"]);
    assert!(!sim.log().hosts.contains(&"agent.example".to_owned()));
}

#[test]
fn a_question_that_meets_a_gateway_timeout_is_sent_once() {
    let (sim, mut client) = start();
    let asked = json!({"workspace": "Sales", "question": "Which region sold the most?"});
    sim.switches().http_faults.push(Fault::new("/agent", 504, "GatewayTimeout").asking("tools/call").times(9));
    client.call("query_fabric_agent", asked.clone()).fails(&["504", "not sent again"]);
    assert_eq!(sim.log().http.iter().filter(|call| call.body.contains("Which region")).count(), 1);

    sim.switches().http_faults =
        vec![Fault::new("/agent", 404, "NotPublished").times(2), Fault::new("/assistants", 410, "Gone").times(2)];
    client.call("query_fabric_agent", asked).fails(&["404 NotPublished", "Assistants route answered 410"]);
}
