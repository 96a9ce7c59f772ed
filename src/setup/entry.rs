//! One server's entry in a client's config.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::process::Command;

use super::clients::Client;
use crate::config::{KEYS, find_program};

pub const FABRIC_CORE: &str = "https://api.fabric.microsoft.com/v1/mcp/core";
pub const SUBSCRIPTION: &str = "FABRIC_MCP_AZ_SUBSCRIPTION";
pub const TENANT: &str = "FABRIC_MCP_TENANT_ID";
pub const USER: &str = "FABRIC_MCP_USER";
pub const PINS: [&str; 3] = [SUBSCRIPTION, TENANT, USER];

/// All that a client can be relied on to pass to a server.
const INHERITED: &[&str] = if cfg!(windows) {
    &[
        "APPDATA",
        "HOMEDRIVE",
        "HOMEPATH",
        "LOCALAPPDATA",
        "PATH",
        "PROCESSOR_ARCHITECTURE",
        "SYSTEMDRIVE",
        "SYSTEMROOT",
        "TEMP",
        "USERNAME",
        "USERPROFILE",
        "PROGRAMFILES",
    ]
} else {
    &["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"]
};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Entry {
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
}

impl Entry {
    pub fn read(json: &Value) -> Self {
        let text = |value: &Value| crate::table::Cell::from(value).text().into_owned();
        Self {
            command: text(&json["command"]),
            args: json["args"].as_array().into_iter().flatten().map(text).collect(),
            env: json["env"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, value)| (name.clone(), text(value)))
                .collect(),
        }
    }

    /// Keys of `existing` that we know nothing of, such as `disabled`, stay.
    pub fn write(&self, client: Client, existing: Option<&Value>) -> Value {
        let mut json = existing.and_then(Value::as_object).cloned().unwrap_or_default();
        if json.shift_remove("url").is_some()
            || json.contains_key("type")
            || !matches!(client, Client::ClaudeDesktop | Client::Cursor)
        {
            json.insert("type".into(), "stdio".into());
        }
        json.insert("command".into(), json!(self.command));
        json.insert("args".into(), json!(self.args));
        json.insert("env".into(), json!(self.env));
        if client == Client::Copilot {
            json.entry("tools").or_insert(json!(["*"]));
        }
        json.into()
    }

    /// Whether it starts this program. Other vendors have a `fabric-mcp` too, so the name alone does not say.
    pub fn is_ours(&self) -> bool {
        let file = self.command.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
        file.trim_end_matches(".exe") == env!("CARGO_PKG_NAME")
            && (self.clone().without_flags().has_our_settings() || self.program_is_ours())
    }

    /// Told by a text that every version holds, since another vendor's program is not ours to run.
    fn program_is_ours(&self) -> bool {
        let named = Path::new(&self.command);
        let on_path = || find_program(&named.with_extension(std::env::consts::EXE_EXTENSION).to_string_lossy(), []);
        let path = if named.has_root() { Some(named.to_owned()) } else { on_path() };
        let Some(path) = path else { return false };
        super::install::stable_path().is_ok_and(|stable| stable == path)
            || std::fs::read(path).is_ok_and(|bytes| memchr::memmem::find(&bytes, SUBSCRIPTION.as_bytes()).is_some())
    }

    /// Whether it has our settings, as an entry of the Python server does.
    pub fn has_our_settings(&self) -> bool {
        self.env.contains_key("FABRIC_MCP_CONFIG") || KEYS.iter().any(|key| self.env.contains_key(&key.variable()))
    }

    pub fn is_companion(&self) -> bool {
        self.args.iter().chain([&self.command]).any(|word| word.contains("powerbi-modeling-mcp") || word == FABRIC_CORE)
    }

    /// The same entry with its flags turned into variables, so that each setting has one place.
    pub fn without_flags(mut self) -> Self {
        let mut words = std::mem::take(&mut self.args).into_iter();
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix("--") else { continue };
            let (name, value) = flag
                .split_once('=')
                .map_or_else(|| (flag, words.next()), |(name, value)| (name, Some(value.to_owned())));
            self.env
                .extend(value.map(|value| (format!("FABRIC_MCP_{}", name.replace('-', "_").to_uppercase()), value)));
        }
        self
    }

    pub fn setting(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// The process as a client would start it.
    pub fn process(&self) -> Command {
        let inherited = INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        let mut command = Command::new(&self.command);
        command
            .args(&self.args)
            .env_clear()
            .envs(inherited)
            .envs(&self.env)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        command
    }
}
