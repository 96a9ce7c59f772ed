//! The Azure CLI, as far as tokens go, with its habits: `--tenant` keeps the default user, and the two
//! selectors do not go together.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::entra::{epoch, resource_of};
use crate::{Account, State, User};

pub fn install(folder: &Path, config: &Path, port: u16) {
    std::fs::create_dir_all(folder).unwrap();
    std::fs::create_dir_all(config).unwrap();
    std::fs::write(config.join("stand-in"), format!("127.0.0.1:{port}")).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(env!("AZ_STUB"), folder.join("az")).unwrap();
    #[cfg(windows)]
    {
        std::fs::copy(env!("AZ_STUB"), folder.join("stub.exe")).unwrap();
        std::fs::write(folder.join("az.cmd"), "@\"%~dp0stub.exe\" %*\r\n").unwrap();
    }
}

/// With a byte order mark, as az writes it.
pub fn write_profile(config: &Path, accounts: &[Account]) {
    let entry = |account: &Account| {
        let kind = if account.user.name.contains('@') { "user" } else { "servicePrincipal" };
        json!({
            "id": account.id.to_string(), "name": account.name, "state": "Enabled", "isDefault": account.is_default,
            "tenantId": account.user.tenant.to_string(), "environmentName": "AzureCloud",
            "user": {"name": account.user.name, "type": kind},
        })
    };
    let profile = json!({"subscriptions": accounts.iter().map(entry).collect::<Vec<_>>()});
    std::fs::write(config.join("azureProfile.json"), format!("\u{feff}{profile}")).unwrap();
}

pub async fn serve(state: Arc<State>, socket: TcpStream) -> std::io::Result<()> {
    let mut socket = BufReader::new(crate::net::shut_down_on_drop(socket));
    let mut line = String::new();
    socket.read_line(&mut line).await?;
    let arguments: Vec<String> = line.trim_end().split('\t').map(str::to_owned).collect();
    let mut agent_session = String::new();
    socket.read_line(&mut agent_session).await?;
    if line.starts_with("https://") {
        state.log().browser.extend(arguments);
        return socket.write_all(b"ok ").await;
    }
    state.log().az.push(arguments.clone());
    state.log().running_az += 1;
    let delay = state.switches().az_delay;
    // The read ends only when the stub has been killed.
    let _ = tokio::time::timeout(delay, socket.read_u8()).await;
    state.log().running_az -= 1;
    if state.switches().az_login_expired {
        let expired = "AADSTS700082: The refresh token has expired due to inactivity.";
        if agent_session.trim().is_empty() {
            return socket.write_all(format!("ERROR: {expired}").as_bytes()).await;
        }
        state.log().az_prompts += 1;
        let notice = "Interactively acquiring token for scope. Continue the login in the web browser.";
        socket.write_all(format!("now WARNING: {expired}\nnow WARNING: {notice}\n").as_bytes()).await?;
        while state.switches().az_prompt_answer.is_none() {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        if state.switches().az_prompt_answer == Some(false) {
            return socket.write_all(b"ERROR: The user cancelled the sign-in.").await;
        }
        state.switches().az_login_expired = false;
    }
    socket
        .write_all(answer(&state, &arguments).map_or_else(|error| error, |output| format!("ok {output}")).as_bytes())
        .await
}

fn answer(state: &State, arguments: &[String]) -> Result<String, String> {
    if let Some(scripted) = state.switches().az_errors.pop_front() {
        return Err(scripted);
    }
    let known = ["-o", "--output", "--scope", "--resource", "--tenant", "--subscription", "--query"];
    if !arguments.starts_with(&["account".into(), "get-access-token".into()])
        || arguments[2..].chunks(2).any(|pair| pair.len() < 2 || !known.contains(&&*pair[0]))
    {
        return Err(format!("ERROR: unrecognized arguments: {}", arguments.join(" ")));
    }
    let option = |name: &str| arguments.iter().position(|each| each == name).map(|at| &*arguments[at + 1]);
    let scope = option("--resource")
        .map(|resource| format!("{resource}/.default"))
        .or(option("--scope").map(str::to_owned))
        .unwrap_or_default();
    let resource =
        resource_of(&scope).ok_or("ERROR: AADSTS500011: The resource principal was not found in the tenant.")?;
    let (user, account) = choose(state, option("--subscription"), option("--tenant"))?;
    let (impostor, life) = {
        let switches = state.switches();
        (switches.az_answers_as.clone(), switches.token_life)
    };
    let token = state.issue(impostor.as_ref().unwrap_or(&user), resource);
    if option("--query") == Some("accessToken") {
        return Ok(token);
    }
    let expires = SystemTime::now() + life;
    let local = chrono::DateTime::<chrono::Utc>::from(expires).naive_utc().to_string();
    let granted = json!({
        "accessToken": token, "expiresOn": local, "expires_on": epoch(expires), "subscription": account.id.to_string(),
        "tenant": user.tenant.to_string(), "tokenType": "Bearer",
    });
    Ok(format!("{granted:#}"))
}

fn choose(state: &State, subscription: Option<&str>, tenant: Option<&str>) -> Result<(User, Account), String> {
    if subscription.is_some() && tenant.is_some() {
        return Err("ERROR: Please specify only one of subscription and tenant, not both".into());
    }
    let world = state.world();
    let account = match subscription {
        Some(wanted) => {
            world.accounts.iter().find(|it| it.id.to_string() == wanted || it.name.eq_ignore_ascii_case(wanted))
        }
        None => world.accounts.iter().find(|it| it.is_default),
    };
    let account = account.ok_or_else(|| match subscription {
        Some(wanted) => {
            format!("ERROR: Subscription '{wanted}' not found. Check the spelling and casing and try again.")
        }
        None => "ERROR: Please run 'az login' to setup account.".into(),
    })?;
    let tenant =
        tenant.map_or(Ok(account.user.tenant), str::parse).map_err(|_| "ERROR: AADSTS90002: Tenant not found.")?;
    let user = User { tenant, ..account.user.clone() };
    if !world.knows(&user) {
        return Err(format!(
            "ERROR: AADSTS90072: User account '{}' does not exist in the tenant.\nTo re-authenticate, please run:\naz logout\naz login",
            user.name
        ));
    }
    Ok((user, account.clone()))
}
