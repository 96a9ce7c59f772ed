//! Makes our own entry: carries the settings over, proves the sign-in, and pins whoever it turned out to be.

use serde_json::Value;

use super::entry::{Entry, PINS, SUBSCRIPTION, TENANT, USER};
use super::install;
use crate::config::{Settings, Sources, variable};
use crate::error::{Error, Result};

/// Clients do not pass these on, and az, the network or the browser may need them.
const CARRIED: &[&str] = &[
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "AZURE_CONFIG_DIR",
    "BROWSER",
    "DISPLAY",
];
const PATHS: &[&str] = &["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "AZURE_CONFIG_DIR"];

/// The existing entry's settings stay unless given anew. Its pins stay or go together, and go only if a flag or
/// a file names another login, so that an update never changes who an entry is by accident.
pub fn draft(name: &str, existing: Option<Entry>, sources: &Sources, settings: &Settings) -> Result<Entry> {
    let existing = existing.filter(|entry| entry.is_ours() || entry.has_our_settings()).unwrap_or_default();
    let existing = if existing.is_ours() { existing.without_flags() } else { existing };
    let is_pinned = PINS.iter().chain(&["FABRIC_MCP_CONFIG"]).any(|pin| existing.setting(pin).is_some());
    let mut env = existing.env;
    let mut chosen = sources.as_variables();
    if sources.names_a_login() {
        env.retain(|name, _| !PINS.contains(&&**name));
    } else if is_pinned {
        chosen.retain(|name, _| !PINS.contains(&&**name));
    }
    for &name in CARRIED {
        // az's folder is a part of who the entry is.
        if name == "AZURE_CONFIG_DIR" && env.contains_key(name) && !sources.names_a_login() {
            continue;
        }
        let value = variable(name).or_else(|| variable(&name.to_lowercase()));
        let absolute = |value: String| std::path::absolute(&value).map_or(value, |path| path.display().to_string());
        env.extend(value.map(|value| (name.to_owned(), if PATHS.contains(&name) { absolute(value) } else { value })));
    }
    env.extend(
        crate::auth::locate_az(settings.az_path.as_deref())
            .map(|az| ("FABRIC_MCP_AZ_PATH".to_owned(), az.display().to_string())),
    );
    env.extend(chosen);
    env.entry("FABRIC_MCP_INSTANCE".into()).or_insert_with(|| name.to_owned());
    Ok(Entry { command: install::this_binary()?.display().to_string(), args: Vec::new(), env })
}

/// Runs `whoami` exactly as a client would start the draft. Also gives a line on who it is.
pub async fn prove(mut draft: Entry) -> Result<(Entry, String)> {
    let started = draft.process().args(["whoami", "--json"]).spawn();
    let fail = |error| Error::new(format!("The sign-in cannot be checked: {error}"));
    let output = started.map_err(fail)?.wait_with_output().await.map_err(fail)?;
    let me: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let note = me["note"].as_str().unwrap_or_default();
    let (Some(user), Some(tenant), Some(workspaces)) =
        (me["user"].as_str(), me["tenant_id"].as_str(), me["workspaces_visible"].as_u64())
    else {
        return Err(Error::new(format!("The check of the sign-in failed, so nothing was written. {note}")));
    };
    let pins = [(SUBSCRIPTION, me["subscription"].as_str()), (TENANT, Some(tenant)), (USER, Some(user))];
    draft.env.extend(pins.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))));
    draft.command = install::stable_path()?.display().to_string();
    Ok((
        draft,
        format!("Signed in as {user} in tenant {tenant}. Workspaces visible: {workspaces}. {note}")
            .trim_end()
            .to_owned(),
    ))
}
