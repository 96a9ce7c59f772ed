//! `fabric-mcp setup`: adds, updates and removes entries in AI clients' configs.

pub mod borrow;
pub mod clients;
mod companions;
pub mod config_file;
mod desktop;
pub mod entry;
mod install;
mod pinned;
mod survey;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use clients::{Client, Location};
use config_file::ConfigFile;
use entry::Entry;

use crate::config::{Settings, Sources};
use crate::error::{Error, Result};
use crate::matching::suggest;

/// Cursor allows 60 characters for an entry's and a tool's names together.
const LONGEST_NAME: usize = 32;
/// Some models refuse a longer tool name, and clients send it as `mcp__ENTRY__TOOL`.
const LONGEST_TOOL_NAME: usize = 64;

#[derive(Args)]
pub struct Setup {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Add or update an entry, pinned to the login that --az-subscription, --tenant-id or --user picks
    Add {
        /// One name for each identity
        #[arg(long, default_value = "fabric")]
        name: String,
        #[command(flatten)]
        target: Target,
    },
    /// Remove an entry
    Remove {
        name: String,
        #[command(flatten)]
        target: Target,
    },
    /// Register Microsoft's Power BI Modeling MCP, which can write
    Powerbi {
        /// Its executable, in place of npx
        #[arg(long, conflicts_with = "npx")]
        exe: Option<PathBuf>,
        /// Use npx even if the executable is in its usual folder
        #[arg(long)]
        npx: bool,
        #[arg(long, default_value = companions::POWER_BI_VERSION)]
        package_version: String,
        #[command(flatten)]
        target: Target,
    },
    /// Register Microsoft's hosted Fabric Core server, which can write
    FabricCore {
        #[command(flatten)]
        target: Target,
    },
}

#[derive(Args)]
struct Target {
    /// Can be repeated. Needed unless exactly one client is installed
    #[arg(long = "client", value_delimiter = ',', value_name = "CLIENT")]
    clients: Vec<Client>,
    /// The client's config file, in place of its usual one
    #[arg(long)]
    file: Option<PathBuf>,
    /// Show the change and make none
    #[arg(long)]
    dry_run: bool,
    /// Wait for Claude Desktop to quit
    #[arg(long)]
    wait: bool,
    /// Replace or remove an entry even if it is another server's
    #[arg(long)]
    force: bool,
}

impl Action {
    fn target(&self) -> &Target {
        let (Self::Add { target, .. }
        | Self::Remove { target, .. }
        | Self::Powerbi { target, .. }
        | Self::FabricCore { target }) = self;
        target
    }
}

impl Setup {
    /// `say` gets each line as it happens, so that a later failure does not hide what was already done.
    pub async fn run(self, settings: &Settings, sources: &Sources, say: &impl Fn(&str)) -> Result<()> {
        let writes = self.action.as_ref().is_some_and(|action| !action.target().dry_run);
        let _turn = if writes { Some(install::take_turn().await?) } else { None };
        match self.action {
            None => survey::survey().map(|lines| say(&lines.join("\n"))),
            Some(Action::Add { name, target }) => add(&name, &target, settings, sources, say).await,
            Some(Action::Remove { name, target }) => remove(&name, &target, say).await,
            Some(Action::Powerbi { exe, npx, package_version, target }) => {
                say(companions::POWER_BI_WARNING);
                register(companions::power_bi(exe.as_deref(), npx, &package_version)?, &target, say).await
            }
            Some(Action::FabricCore { target }) => {
                say(companions::FABRIC_CORE_WARNING);
                register(companions::fabric_core()?, &target, say).await
            }
        }
    }
}

async fn add(name: &str, target: &Target, settings: &Settings, sources: &Sources, say: &impl Fn(&str)) -> Result<()> {
    if !(1..=LONGEST_NAME).contains(&name.len()) || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    {
        // With every tool offered, a new entry's name must be one shorter still.
        return Err(Error::new(format!(
            "Give the entry a name of up to 31 ASCII letters, digits, `-` and `_`: `{name}`"
        )));
    }
    let mut files = target.open().await?;
    let mut proven: Vec<(Entry, Entry)> = Vec::new();
    for file in &mut files {
        let existing = target.claim(file, name, |entry| entry.is_ours() || entry.has_our_settings())?;
        if existing.is_none() {
            check_tool_names(name, settings)?;
        }
        let draft = pinned::draft(name, existing.as_ref().map(Entry::read), sources, settings)?;
        let entry = match proven.iter().find(|(tried, _)| *tried == draft) {
            Some((_, entry)) => entry.clone(),
            None => pinned::prove(draft.clone()).await.inspect(|(_, who)| say(who))?.0,
        };
        let who = |entry: &Entry| {
            Some(format!("{} in tenant {}", entry.setting(entry::USER)?, entry.setting(entry::TENANT)?))
        };
        if let Some(was) =
            existing.as_ref().and_then(|json| who(&Entry::read(json))).filter(|was| Some(was) != who(&entry).as_ref())
        {
            say(&format!("In {}, `{name}` was {was}. It changes to the login above.", file.client.title()));
        }
        file.set(name, Some(&entry.write(file.client, existing.as_ref())))?;
        proven.push((draft, entry));
    }
    if !target.dry_run && install::copy_to_stable_path()? {
        say(&format!("Copied the binary to {}", install::stable_path()?.display()));
    }
    target.save(&files, say).await
}

fn check_tool_names(entry: &str, settings: &Settings) -> Result<()> {
    let tools = crate::tools::offered(settings)?;
    let longest = tools.iter().map(|tool| format!("mcp__{entry}__{}", tool.name)).max_by_key(String::len);
    match longest.filter(|name| name.len() > LONGEST_TOOL_NAME) {
        Some(name) => Err(Error::new(format!(
            "Some models refuse a tool name of over 64 characters, such as `{name}`."
        ))
        .hint(format!(
            "Give the entry a name of at most {} characters.",
            entry.len() + LONGEST_TOOL_NAME - name.len()
        ))),
        None => Ok(()),
    }
}

async fn remove(name: &str, target: &Target, say: &impl Fn(&str)) -> Result<()> {
    let mut files = target.open().await?;
    let names: Vec<_> = files.iter().flat_map(|file| file.entries().into_iter().map(|(name, _)| name)).collect();
    if !names.iter().any(|present| present == name) {
        return Err(
            Error::new(format!("There is no entry `{name}`.")).hint(suggest(name, names.iter().map(String::as_str)))
        );
    }
    for file in &mut files {
        if target
            .claim(file, name, |entry| entry.is_ours() || entry.has_our_settings() || entry.is_companion())?
            .is_some()
        {
            file.set(name, None)?;
        }
    }
    target.save(&files, say).await
}

async fn register(entries: Vec<(String, Entry)>, target: &Target, say: &impl Fn(&str)) -> Result<()> {
    let mut files = target.open().await?;
    for file in &mut files {
        for (name, entry) in &entries {
            let existing = target.claim(file, name, Entry::is_companion)?;
            let env = existing.as_ref().map(Entry::read).filter(Entry::is_companion).unwrap_or_default().env;
            file.set(name, Some(&Entry { env, ..entry.clone() }.write(file.client, existing.as_ref())))?;
        }
    }
    target.save(&files, say).await
}

impl Target {
    /// Every file is read before any is written, so that one that does not parse stops them all.
    async fn open(&self) -> Result<Vec<ConfigFile>> {
        let mut locations = match (&self.clients[..], &self.file) {
            (&[client], Some(file)) => {
                vec![Location { client, path: std::path::absolute(file).unwrap_or(file.clone()), unread: None }]
            }
            (_, Some(_)) => return Err(Error::new("--file needs exactly one --client.")),
            ([], None) => clients::installed().into_iter().collect::<Result<_>>()?,
            (clients, None) => clients.iter().map(|client| client.locate()).collect::<Result<_>>()?,
        };
        if self.clients.is_empty() && locations.len() != 1 {
            return Err(Error::new(if locations.is_empty() {
                "No client was found."
            } else {
                "Several clients are installed."
            })
            .hint("Choose with --client claude-desktop, claude-code, vscode, copilot or cursor."));
        }
        locations.sort_by_key(|location| location.client as u8);
        locations.dedup_by_key(|location| location.client);
        if !self.dry_run && locations.iter().any(|location| location.client == Client::ClaudeDesktop) {
            desktop::require_closed(self.wait).await?;
        }
        locations.iter().map(ConfigFile::read).collect()
    }

    /// The entry that has this name now, provided that we may change it.
    fn claim(
        &self,
        file: &ConfigFile,
        name: &str,
        is_ours: impl Fn(&Entry) -> bool,
    ) -> Result<Option<serde_json::Value>> {
        match file.entries().remove(name) {
            Some(json) if !self.force && !is_ours(&Entry::read(&json)) => Err(Error::new(format!(
                "In {}, `{name}` is another server's entry. Nothing was written.",
                file.client.title()
            ))
            .hint("Use another name, or add --force.")),
            existing => Ok(existing),
        }
    }

    async fn save(&self, files: &[ConfigFile], say: &impl Fn(&str)) -> Result<()> {
        for file in files {
            let heading = format!("{}: {}", file.client.title(), file.path.display());
            if !file.is_changed() {
                say(&format!("{heading} is up to date."));
            } else if self.dry_run {
                say(&format!("{heading} would change:\n{}", file.diff().trim_end()));
            } else {
                // It may have been started during a sign-in.
                if file.client == Client::ClaudeDesktop {
                    desktop::require_closed(self.wait).await?;
                }
                let backup = file.save()?.map(|backup| format!(" Backup: {}", backup.display())).unwrap_or_default();
                say(&format!("{heading} is updated; restart the client.{backup}"));
            }
        }
        Ok(())
    }
}
