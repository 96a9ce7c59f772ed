//! Checks the clients' configs, and starts each entry of ours as its client would.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::report::Report;
use crate::error::{Error, Result};
use crate::setup::clients::{self, Location};
use crate::setup::config_file::ConfigFile;
use crate::setup::entry::{Entry, PINS, SUBSCRIPTION};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(60);

pub async fn check(report: &mut Report<'_>) {
    let mut ours = 0;
    for location in clients::installed() {
        let Ok(location) = location.map_err(|error| report.fail("Claude Desktop", error)) else { continue };
        let title = location.client.title();
        let file = ConfigFile::read(&location).and_then(|file| is_the_live_file(&location, &file).map(|()| file));
        let Some(file) = report.check(title, file, |file| format!("reads {}", file.path.display())) else { continue };
        for (name, json) in file.entries() {
            let entry = Entry::read(&json);
            if entry.is_ours() || entry.has_our_settings() {
                ours += 1;
                let name = Report::abbreviate(&name);
                let renew = format!("fabric-mcp setup add --client {} --name {name}", location.client.flag());
                let entry = if entry.is_ours() { entry.without_flags() } else { entry };
                for pin in PINS.iter().filter_map(|pin| entry.setting(pin)) {
                    report.hide(pin);
                }
                report.check(&format!("{title} entry {name}"), check_entry(entry, &renew).await, Clone::clone);
            }
        }
    }
    if ours == 0 {
        report.skip("entries", "no client has one; `fabric-mcp setup` shows how to add it");
    }
}

fn is_the_live_file(location: &Location, live: &ConfigFile) -> Result<()> {
    if live.has_byte_order_mark() && !location.client.allows_comments() {
        return Err(Error::new(format!("{} has a byte order mark, which the client rejects.", live.path.display()))
            .hint("Save it as UTF-8 without one. `fabric-mcp setup add` does so."));
    }
    let Some(classic) = &location.unread else { return Ok(()) };
    if [classic, &location.path].iter().any(|file| file.parent().is_some_and(|folder| folder.is_symlink())) {
        return Err(Error::new("A junction joins the MSIX and classic config folders, which can lose the config.")
            .hint("Back the config up, remove the junction with `rmdir`, and run `fabric-mcp setup add`."));
    }
    let unread = ConfigFile::read(&Location { path: classic.clone(), unread: None, ..*location })
        .map(|file| file.entries())
        .unwrap_or_default();
    let present = live.entries();
    match unread
        .iter()
        .find(|(name, json)| Entry::read(json).is_ours() && !present.contains_key(*name))
        .map(|(name, _)| Report::abbreviate(name))
    {
        Some(name) => Err(Error::new(format!(
            "The entry {name} is in {}, but this install reads {}.",
            classic.display(),
            live.path.display()
        ))
        .hint(format!("Run: fabric-mcp setup add --client claude-desktop --name {name}"))),
        None => Ok(()),
    }
}

async fn check_entry(mut entry: Entry, renew: &str) -> Result<String> {
    let stale = |why: String| Error::new(why).hint(format!("Run: {renew}"));
    if !entry.is_ours() {
        return Err(stale("It has this server's settings, but starts another program.".into()));
    }
    // An entry without a stored login may live on the browser, which a check must not open.
    let needs_az = entry.setting(SUBSCRIPTION).is_some() && entry.setting("FABRIC_MCP_SIGN_IN") != Some("browser");
    entry.env.extend([("FABRIC_MCP_SIGN_IN".into(), "cli".into()), ("FABRIC_MCP_TOOLS".into(), "all".into())]);
    let call = json!({"name": "fabric_whoami"});
    let talk = tokio::time::timeout(HANDSHAKE_TIMEOUT, converse(&entry, call))
        .await
        .unwrap_or_else(|_| Err(std::io::ErrorKind::TimedOut.into()));
    let [hello, tools, called] =
        talk.map_err(|error| stale(format!("{} gives no MCP handshake: {error}", entry.command)))?;
    let version = hello["serverInfo"]["version"].as_str().unwrap_or("?");
    let said = called["content"][0]["text"].as_str().unwrap_or_default();
    if version != env!("CARGO_PKG_VERSION") {
        return Err(stale(format!("It starts version {version}, and this is {}.", env!("CARGO_PKG_VERSION"))));
    }
    let me: Value = serde_json::from_str(said).unwrap_or_default();
    let trouble = if me.is_null() {
        said.split("\n(instance:").next()
    } else {
        me["note"].as_str().filter(|_| !me["workspaces_visible"].is_u64())
    };
    if let Some(trouble) = trouble
        && (needs_az || me.is_null() || me["login"] == "failed")
    {
        // The lines between list that entry's logins, whose names this report cannot know to hide.
        let mut lines = trouble.lines();
        return Err(Error::new(lines.next().unwrap_or_default()).hint(lines.next_back().unwrap_or_default()));
    }
    if me["login"].as_str().is_some_and(|login| login.starts_with(crate::auth::NOT_PINNED)) {
        return Err(stale("It is not pinned, so it becomes whoever ran `az login` last.".into()));
    }
    let sign_in = if trouble.is_none() {
        "and signs in"
    } else {
        "but az gives it no token; its browser sign-in was NOT checked"
    };
    Ok(format!("answers MCP with {} tools, {sign_in}", tools["tools"].as_array().map_or(0, Vec::len)))
}

/// The results of `initialize`, `tools/list` and one call.
async fn converse(entry: &Entry, call: Value) -> std::io::Result<[Value; 3]> {
    let mut child = entry.process().stdin(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(std::io::ErrorKind::BrokenPipe)?;
    let mut lines = BufReader::new(output).lines();
    let hello =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "doctor", "version": "0"}});
    let mut results = [Value::Null, Value::Null, Value::Null];
    for (id, (method, params)) in
        [("initialize", hello), ("tools/list", json!({})), ("tools/call", call)].into_iter().enumerate()
    {
        if id == 1 {
            input.write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n").await?;
        }
        input
            .write_all(
                format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})).as_bytes(),
            )
            .await?;
        let line = lines.next_line().await?.ok_or_else(|| std::io::Error::other("it exited"))?;
        results[id] = serde_json::from_str::<Value>(&line)?
            .get("result")
            .cloned()
            .ok_or_else(|| std::io::Error::other("it refused"))?;
    }
    Ok(results)
}
