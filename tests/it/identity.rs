use std::time::Duration;

use crate::support::*;

fn whoami(sim: &Sim, settings: &[(&str, &str)]) -> Value {
    Client::connect(product(sim, settings)).call("fabric_whoami", json!({})).json()
}

#[track_caller]
fn refused(sim: &Sim, settings: &[(&str, &str)], pieces: &[&str]) {
    Client::connect(product(sim, settings)).call("fabric_list_workspaces", json!({})).fails(pieces);
    assert_eq!(sim.log().calls(), [""; 0]);
}

#[test]
fn whoami_reports_the_identity_and_each_failure() {
    let sim = Sim::start();
    let well = whoami(&sim, &[("INSTANCE", "contoso")]);
    for (key, value) in [
        ("instance", json!("contoso")),
        ("user", json!(engineer().name)),
        ("sql_token", json!("ok")),
        ("workspaces_visible", json!(3)),
    ] {
        assert_eq!(well[key], value);
    }
    let partly = whoami(&sim, &[("SQL_AUDIENCE", "https://wrong.example")]);
    assert_eq!(
        (&partly["fabric_token"], &partly["sql_token"], &partly["workspaces_visible"]),
        (&json!("ok"), &json!("failed"), &json!(3))
    );
    has(partly["note"].as_str().unwrap(), &["AADSTS500011"]);
}

#[test]
fn a_subscription_or_tenant_picks_the_stored_login() {
    let sim = Sim::start();
    let (id, tenant) = (sim.world().accounts[1].id.to_string(), consultant().tenant.to_string().to_uppercase());
    for pin in [
        ("AZ_SUBSCRIPTION", "fabrikam prod (eu)"),
        ("AZ_SUBSCRIPTION", &id),
        ("TENANT_ID", &tenant),
        ("USER", "Consultant@fabrikam.example"),
    ] {
        let me = whoami(&sim, &[pin]);
        assert_eq!((&me["user"], &me["workspaces_visible"]), (&json!(consultant().name), &json!(1)), "{pin:?}");
    }
    assert!(sim.log().az.iter().all(|call| call.ends_with(&["--subscription".into(), id.clone()])));
}

#[test]
fn a_guest_with_no_subscription_can_be_pinned() {
    let sim = Sim::start();
    let guest = User::new(&engineer().name, "customer.example");
    sim.world().add_workspace("Theirs", guest.clone(), Role::Viewer);
    let tenant = guest.tenant.to_string();
    let pin = [("TENANT_ID", &*tenant), ("USER", &guest.name)];
    has(&whoami(&sim, &pin).to_string(), &["as a guest", "\"workspaces_visible\":1"]);
    sim.accounts(|accounts| accounts.push(Account::tenant_level(guest.clone())));
    has(&whoami(&sim, &pin).to_string(), &["stored az login", "\"workspaces_visible\":1"]);
}

#[test]
fn pins_that_fit_nobody_several_or_each_other_badly_are_errors() {
    let sim = Sim::start();
    let tenant = consultant().tenant.to_string();
    refused(&sim, &[("AZ_SUBSCRIPTION", "Nope")], &["no login for the pinned subscription", "Contoso Retail"]);
    refused(
        &sim,
        &[("AZ_SUBSCRIPTION", "Contoso Retail"), ("TENANT_ID", &tenant)],
        &[&tenant, &engineer().tenant.to_string()],
    );
    refused(
        &sim,
        &[("AZ_SUBSCRIPTION", "Contoso Retail"), ("USER", "other@contoso.example")],
        &["other@contoso.example", &engineer().name],
    );
    sim.accounts(|accounts| {
        accounts.push(Account::tenant_level(User::new("admin@fabrikam.example", "fabrikam.example")))
    });
    refused(&sim, &[("TENANT_ID", &tenant)], &["Several users", "admin@fabrikam.example", &consultant().name]);
    sim.accounts(|accounts| accounts[0].user.name = "0f0e0d0c".into());
    refused(&sim, &[], &["service principal"]);
}

#[test]
fn a_token_of_another_tenant_is_discarded_naming_both() {
    let sim = Sim::start();
    sim.switches().az_answers_as = Some(consultant());
    let (pinned, other) = (engineer().tenant.to_string(), consultant().tenant.to_string());
    refused(&sim, &[("TENANT_ID", &pinned)], &[&pinned, &other, &engineer().name, &consultant().name]);
}

#[test]
fn the_first_identity_holds_without_a_pin() {
    let (sim, mut client) = start();
    client.call("fabric_list_workspaces", json!({})).json();
    sim.accounts(|accounts| (accounts[0].is_default, accounts[1].is_default) = (false, true));
    assert_eq!(client.query("Gold", "SELECT 1").rows(), json!([[1]]));
    sim.accounts(|accounts| accounts[0].user = User::new("admin@contoso.example", "contoso.example"));
    sim.expire_tokens();
    client.call("fabric_list_workspaces", json!({})).fails(&["admin@contoso.example", &engineer().name]);
}

#[test]
fn tokens_are_renewed_ahead_and_when_turned_down() {
    let (sim, mut client) = start();
    sim.switches().token_life = Duration::from_secs(200);
    client.call("fabric_list_workspaces", json!({})).json();
    sim.switches().token_life = Duration::from_secs(3600);
    eventually("a renewal", || {
        client.call("fabric_list_workspaces", json!({})).json()["row_count"] == 3 && sim.log().az.len() == 2
    });
    assert!(sim.log().http.iter().all(|call| !call.has_token || call.status == 200));
    client.query("Gold", "SELECT 1").json();
    sim.expire_tokens();
    assert_eq!(client.query("CRM", "SELECT 1").rows(), json!([[1]]));
}

#[test]
fn az_errors_become_one_sentence_and_one_command() {
    let sim = Sim::start();
    let command = format!("az login --tenant {} --allow-no-subscriptions", engineer().tenant);
    let traceback = "ERROR: The command failed with an unexpected error. Here is the traceback:\nERROR: boom\nTraceback (most recent call last):\n  File \"cli.py\"";
    for (said, expected) in [
        ("ERROR: AADSTS50076: Due to a change...\naz logout\naz login", &["multi-factor", &*command][..]),
        ("ERROR: AADSTS700082: The refresh token has expired", &["has expired", &command]),
        (traceback, &["gave no token: boom"]),
        (&format!("{traceback}\nrequests.exceptions.ConnectionError: x"), &["cannot reach"]),
    ] {
        sim.switches().az_errors.push_back(said.into());
        let outcome = Client::connect(product(&sim, &[])).call("fabric_list_workspaces", json!({}));
        outcome.fails(expected);
        assert!(!outcome.blocks[0].contains("logout") && !outcome.blocks[0].contains("cli.py"));
    }
}

#[test]
fn the_lock_on_azs_cache_is_waited_for() {
    let (sim, mut client) = start();
    sim.switches().az_errors.extend(vec![
        "ERROR: [Errno 13] Permission denied: 'msal_token_cache.bin.lockfile'"
            .to_owned();
        2
    ]);
    assert_eq!(client.call("fabric_list_workspaces", json!({})).json()["row_count"], 3);
}

#[test]
fn an_az_that_hangs_gets_a_timely_error_and_none_of_the_input() {
    let (sim, mut client) = start();
    sim.switches().az_delay = Duration::from_secs(600);
    let id = client.begin("fabric_list_workspaces", json!({}));
    eventually("az runs", || sim.log().running_az == 1);
    assert_eq!(client.request("ping", json!({}))["result"], json!({}));
    client.finish(id).fails(&["within 30 seconds"]);
    eventually("az is ended", || sim.log().running_az == 0);
}

#[test]
fn az_ends_with_the_server() {
    let (sim, mut client) = start();
    sim.switches().az_delay = Duration::from_secs(600);
    client.begin("fabric_list_workspaces", json!({}));
    eventually("az runs", || sim.log().running_az == 1);
    assert_eq!(client.close().0, Some(0));
    eventually("az is ended", || sim.log().running_az == 0);
}

#[test]
fn a_token_need_not_carry_azs_name_for_its_user() {
    let sim = Sim::start();
    let (typed, upn) = (engineer().name, "e1234@corp.contoso.example");
    let claims = json!({"upn": upn, "unique_name": "legacy@contoso.example", "email": "team@contoso.example"});
    sim.switches().name_claims.insert(typed, claims);
    let tenant = engineer().tenant.to_string();
    for pins in [
        &[][..],
        &[("AZ_SUBSCRIPTION", "Contoso Retail")],
        &[("AZ_SUBSCRIPTION", "Contoso Retail"), ("USER", upn)],
        &[("TENANT_ID", &tenant), ("USER", upn)],
        &[("USER", "Legacy@contoso.example")],
    ] {
        let me = whoami(&sim, pins);
        assert_eq!((&me["user"], &me["sql_token"]), (&json!(upn), &json!("ok")), "{pins:?}");
    }
    cli(&sim, &["setup", "add", "--client", "cursor"]).ok();
    has(&cli(&sim, &["doctor"]).ok(), &["entry fabric: answers MCP", "and signs in"]);
    sim.log().clear();
    refused(&sim, &[("USER", "team@contoso.example")], &["discarded"]);
}

#[test]
fn a_guest_is_pinned_by_mail_or_by_the_name_at_home() {
    let sim = Sim::start();
    let guest = User::new(&consultant().name, "customer.example");
    sim.world().add_workspace("Theirs", guest.clone(), Role::Viewer);
    sim.accounts(|accounts| accounts.push(Account::tenant_level(guest.clone())));
    sim.switches()
        .name_claims
        .insert(guest.name.clone(), json!({"email": "mail@fabrikam.example", "unique_name": guest.name}));
    let tenant = guest.tenant.to_string();
    for user in ["", "mail@fabrikam.example", &guest.name] {
        assert_eq!(whoami(&sim, &[("TENANT_ID", &tenant), ("USER", user)])["workspaces_visible"], 1, "{user}");
    }
}

#[test]
fn a_claims_challenge_gives_the_login_that_clears_it() {
    let (sim, mut client) = start();
    let claims = "eyJhY2Nlc3NfdG9rZW4iOnsiYWNycyI6eyJlc3NlbnRpYWwiOnRydWUsInZhbHVlIjoiYzEifX19";
    let challenge = format!("Bearer realm=\"\", error=\"insufficient_claims\", claims=\"{claims}\"");
    let fault =
        Fault { headers: vec![("WWW-Authenticate", challenge)], ..Fault::new("/workspaces", 401, "Unauthorized") };
    sim.switches().http_faults.push(fault.times(2));
    let command = format!(
        "az login --tenant {} --allow-no-subscriptions --scope https://api.fabric.microsoft.com/.default --claims-challenge \"{claims}\"",
        engineer().tenant
    );
    client.call("fabric_list_workspaces", json!({})).fails(&["Conditional Access", &command]);
}

#[cfg(windows)]
#[test]
fn the_az_that_pip_installs_is_found() {
    let sim = Sim::start();
    std::fs::rename(sim.browser().with_file_name("az.cmd"), sim.browser().with_file_name("az.bat")).unwrap();
    assert_eq!(whoami(&sim, &[])["user"], engineer().name);
}
