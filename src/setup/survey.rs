//! What `setup` shows when it is told nothing: logins, clients, entries, and the command for each login.

use super::clients::{self, Location};
use super::config_file::ConfigFile;
use super::entry::{Entry, SUBSCRIPTION, TENANT, USER};
use crate::auth::{Account, accounts};
use crate::error::Result;

pub fn survey() -> Result<Vec<String>> {
    let locations = clients::installed();
    let mut lines = vec!["Clients".to_owned()];
    for location in &locations {
        lines.extend(
            location
                .clone()
                .and_then(|location| describe(&location))
                .unwrap_or_else(|error| vec![format!("  {error}")]),
        );
    }
    lines.extend(locations.is_empty().then(|| "  None found.".into()));

    let client = locations.iter().flatten().next().map_or("claude-desktop".into(), |location| location.client.flag());
    let add = format!("{} setup add --client {client}", invocation());
    let mut logins: Vec<Account> = accounts()?.into_iter().filter(Account::is_person).collect();
    logins.sort_by_key(|account| (account.tenant_id.clone(), account.user.name.clone(), !account.is_default));
    logins.dedup_by_key(|account| (account.tenant_id.clone(), account.user.name.clone()));
    logins.sort_by_key(|account| !account.is_default);
    lines.push("\nAzure CLI logins, each with the command that adds it".into());
    let mut names = Vec::new();
    for account in &logins {
        let mut name = if logins.len() == 1 { "fabric".into() } else { format!("fabric-{}", label(account)) };
        if names.contains(&name) {
            name = format!("{name}-{}", names.len() + 1);
        }
        lines.push(format!("  {}{}", account.describe(), if account.is_default { " (az's default)" } else { "" }));
        lines.push(format!("    {add} --name {name} --az-subscription {}", account.id));
        names.push(name);
    }
    if logins.is_empty() {
        lines.push(format!("  None. Run `az login --allow-no-subscriptions`, or sign in through the browser:\n    {add} --tenant-id <GUID>"));
    }
    lines.push("\nNothing was changed.".into());
    Ok(lines)
}

fn describe(location: &Location) -> Result<Vec<String>> {
    let entry = |(name, json): (String, serde_json::Value)| {
        let entry = Entry::read(&json);
        let pins: Vec<_> = [USER, TENANT, SUBSCRIPTION].iter().filter_map(|pin| entry.setting(pin)).collect();
        match (entry.is_ours(), &pins[..]) {
            (true, []) => format!("    {name}: fabric-mcp, not pinned"),
            (true, _) => format!("    {name}: fabric-mcp, pinned to {}", pins.join(", ")),
            (false, _) => format!("    {name}: another server"),
        }
    };
    let heading =
        format!("  {} (--client {}): {}", location.client.title(), location.client.flag(), location.path.display());
    Ok([heading].into_iter().chain(ConfigFile::read(location)?.entries().into_iter().map(entry)).collect())
}

/// The first label of the tenant's domain or, failing that, of the user's.
fn label(account: &Account) -> String {
    let domain = account.tenant_default_domain.as_deref().or(account.user.name.rsplit('@').next()).unwrap_or_default();
    domain.chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '-').take(18).collect::<String>().to_lowercase()
}

/// How this program was called, in a form that can be pasted back into the shell.
fn invocation() -> String {
    let called = std::env::args_os().next().unwrap_or_default().to_string_lossy().into_owned();
    match called.chars().all(|c| c.is_alphanumeric() || r"/\:._-".contains(c)) {
        true => called,
        false if cfg!(windows) => format!("& '{}'", called.replace('\'', "''")),
        false => format!("'{}'", called.replace('\'', r"'\''")),
    }
}
