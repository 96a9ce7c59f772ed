use std::io::{Read, Write};

use crate::support::*;

fn with_browser(sim: &Sim, settings: &[(&str, &str)]) -> Client {
    let mut command = product(sim, settings);
    command.env("FABRIC_MCP_SIGN_IN", "auto").env("BROWSER", sim.browser());
    Client::connect(command)
}

fn opened(sim: &Sim, count: usize) -> String {
    eventually("the browser opens", || sim.log().browser.len() >= count);
    sim.log().browser[count - 1].clone()
}

/// Posts the form as the browser would, and gives the page that it gets.
fn post(url: &str, form: &[(&str, String)]) -> String {
    let redirect =
        url::Url::parse(url).unwrap().query_pairs().find(|(name, _)| name == "redirect_uri").unwrap().1.into_owned();
    let mut socket =
        std::net::TcpStream::connect(("127.0.0.1", url::Url::parse(&redirect).unwrap().port().unwrap())).unwrap();
    let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
    write!(socket, "POST / HTTP/1.1\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    let mut page = String::new();
    socket.read_to_string(&mut page).unwrap();
    page
}

#[test]
fn one_sign_in_outlives_the_call_and_serves_every_caller_and_audience() {
    let sim = Sim::start();
    sim.accounts(Vec::clear);
    let mut client =
        with_browser(&sim, &[("MAX_REPLY_SECONDS", "1"), ("CLIENT_ID", "11111111-2222-3333-4444-555555555555")]);
    client.request("tools/list", json!({}));
    assert!(sim.log().browser.is_empty());
    let waiting = [
        client.query("Gold", "SELECT 1"),
        client.call("fabric_list_tables", json!({"workspace": "Sales", "lakehouse": "Silver"})),
    ];
    let url = opened(&sim, 1);
    has(&url, &["/organizations/", "client_id=11111111-"]);
    has(&client.more(&waiting[0].json()).text(), &["running", "in the browser"]);
    has(&post(&url, &[("state", "guessed".into()), ("code", "x".into())]), &["400", "not the sign-in"]);
    has(&post(&url, &sim.sign_in(&url, &engineer())), &["200", "signed in as engineer@contoso.example"]);
    for (first, rows) in waiting.into_iter().zip([1, 4]) {
        assert_eq!(client.pages(first).last().unwrap().json()["row_count"], rows);
    }
    sim.expire_tokens();
    let first = client.call("fabric_whoami", json!({}));
    has(&client.pages(first).last().unwrap().text(), &["the browser", "\"workspaces_visible\":3"]);
    assert_eq!(sim.log().browser.len(), 1);
}

#[test]
fn a_subscription_pin_binds_the_browser_too() {
    let sim = Sim::start();
    sim.switches().az_errors.extend(vec!["ERROR: AADSTS50076: MFA".to_owned(); 9]);
    let mut client = with_browser(&sim, &[("AZ_SUBSCRIPTION", "Fabrikam Prod (EU)")]);
    let id = client.begin("fabric_query", json!({"workspace": "Operations", "item": "Plant", "sql": "SELECT 1"}));
    let url = opened(&sim, 1);
    has(&url, &[&format!("/{}/", consultant().tenant), "login_hint=consultant%40fabrikam.example"]);
    eventually("both audiences have tried az", || sim.log().az.len() == 2);
    has(&post(&url, &sim.sign_in(&url, &engineer())), &["400", "discarded"]);
    client.finish(id).fails(&[&engineer().name, &consultant().name, "multi-factor"]);
    assert!(sim.log().calls().is_empty());
    assert_eq!(sim.log().browser.len(), 1);

    let id = client.begin("fabric_list_workspaces", json!({}));
    let url = opened(&sim, 2);
    post(&url, &sim.sign_in(&url, &consultant()));
    assert_eq!(column(&client.finish(id).json(), "name"), json!(["Operations"]));
}

#[test]
fn no_browser_opens_for_a_subscription_whose_owner_is_unknown() {
    let sim = Sim::start();
    with_browser(&sim, &[("AZ_SUBSCRIPTION", "Gone")])
        .call("fabric_list_workspaces", json!({}))
        .fails(&["no login for the pinned"]);
    assert!(sim.log().browser.is_empty());

    let tenant = consultant().tenant.to_string();
    sim.accounts(Vec::clear);
    let mut known =
        with_browser(&sim, &[("AZ_SUBSCRIPTION", "Gone"), ("TENANT_ID", &tenant), ("USER", &consultant().name)]);
    known.begin("fabric_list_workspaces", json!({}));
    has(&opened(&sim, 1), &[&tenant, "login_hint=consultant"]);
}

#[test]
fn with_no_display_the_error_gives_the_command() {
    let sim = Sim::start();
    sim.accounts(Vec::clear);
    let tenant = engineer().tenant.to_string();
    let mut command = product(&sim, &[("SIGN_IN", "auto"), ("TENANT_ID", &tenant)]);
    command.env("SSH_CONNECTION", "remote");
    Client::connect(command)
        .call("fabric_list_workspaces", json!({}))
        .fails(&[&format!("az login --tenant {tenant} --allow-no-subscriptions")]);
}

#[test]
fn an_alternate_login_id_holds_the_browser_to_its_person() {
    let sim = Sim::start();
    sim.switches().az_login_expired = true;
    sim.switches().name_claims.insert(engineer().name, json!({"upn": "e1234@corp.contoso.example"}));
    let mut client = with_browser(&sim, &[]);
    let id = client.begin("fabric_list_workspaces", json!({}));
    let url = opened(&sim, 1);
    post(&url, &sim.sign_in(&url, &User::new("admin@contoso.example", "contoso.example")));
    client.finish(id).fails(&["discarded", &engineer().name]);

    let id = client.begin("fabric_list_workspaces", json!({}));
    let url = opened(&sim, 2);
    post(&url, &sim.sign_in(&url, &engineer()));
    assert_eq!(client.finish(id).json()["row_count"], 3);
}

fn under_copilot(sim: &Sim) -> Client {
    sim.switches().az_login_expired = true;
    let mut command = product(sim, &[("SIGN_IN", "auto"), ("MAX_REPLY_SECONDS", "32")]);
    command.env("BROWSER", sim.browser()).env("COPILOT_AGENT_SESSION_ID", "session-1");
    Client::connect(command)
}

#[test]
fn under_copilot_azs_own_prompt_is_the_only_one_and_is_waited_for() {
    let sim = Sim::start();
    let mut client = under_copilot(&sim);
    let waiting = client.query("Gold", "SELECT 1");
    has(&waiting.text(), &["running", "window that the Azure CLI opened"]);
    sim.switches().az_prompt_answer = Some(true);
    // The other audiences' az runs follow one by one, which can outlast a reply.
    assert_eq!(client.pages(waiting).last().unwrap().rows(), json!([[1]]));
    let log = sim.log();
    assert_eq!((log.az_prompts, log.browser.len()), (1, 0));
}

#[test]
fn under_copilot_a_declined_prompt_is_not_followed_by_another() {
    let sim = Sim::start();
    sim.switches().az_prompt_answer = Some(false);
    under_copilot(&sim).query("Gold", "SELECT 1").fails(&["has expired", "az login"]);
    let log = sim.log();
    assert_eq!((log.az_prompts, log.browser.len()), (1, 0));
}
