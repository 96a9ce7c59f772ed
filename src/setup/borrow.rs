//! `--entry NAME`: runs a command as one of the clients' entries would.

use super::clients;
use super::config_file::ConfigFile;
use super::entry::{Entry, PINS};
use crate::error::{Error, Result};
use crate::matching::suggest;

/// Our entries in every client, with their names and their clients' titles.
fn ours() -> Result<Vec<(String, &'static str, Entry)>> {
    let mut all = Vec::new();
    for location in clients::installed() {
        let file = ConfigFile::read(&location?)?;
        for (name, json) in file.entries() {
            let entry = Entry::read(&json);
            if entry.is_ours() {
                all.push((name, file.client.title(), entry.without_flags()));
            }
        }
    }
    Ok(all)
}

/// The name of a pinned entry whose replies carry this label.
pub fn labelled(instance: &str) -> Option<String> {
    let is_it = |name: &str, entry: &Entry| {
        // An entry is usually called `fabric-contoso`, and its customer `contoso`.
        let customer = name.strip_prefix("fabric").map(|rest| rest.trim_start_matches(['-', '_']));
        let labels = [Some(name), customer, entry.setting("FABRIC_MCP_INSTANCE")];
        labels.iter().flatten().any(|label| label.eq_ignore_ascii_case(instance))
            && PINS.iter().any(|pin| entry.setting(pin).is_some())
    };
    ours().ok()?.into_iter().find(|(name, _, entry)| is_it(name, entry)).map(|(name, ..)| name)
}

pub fn find(wanted: &str) -> Result<Entry> {
    let all = ours()?;
    let mut found = all.iter().filter(|(name, ..)| name == wanted);
    let Some((_, client, entry)) = found.next() else {
        return Err(Error::new(format!("No client has an entry of ours called `{wanted}`."))
            .hint(suggest(wanted, all.iter().map(|(name, ..)| name.as_str()))));
    };
    let is_someone_else = |other: &Entry| {
        PINS.iter()
            .chain(&["FABRIC_MCP_CONFIG", "AZURE_CONFIG_DIR"])
            .any(|pin| other.setting(pin) != entry.setting(pin))
    };
    if let Some((_, other_client, _)) = found.find(|(.., other)| is_someone_else(other)) {
        return Err(Error::new(format!("`{wanted}` is pinned differently in {client} and in {other_client}."))
            .hint("Give the pins as flags, or make the entries agree with `fabric-mcp setup add`."));
    }
    Ok(entry.clone())
}
