//! Gathers each setting's text from flags, the environment and the file, and remembers where it came from.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::agent::FILE_KEYS;
use super::keys::{KEYS, PATHS};
use crate::error::{Error, Result};
use crate::matching::suggest;
use crate::text;

const LARGEST_FILE: u64 = 1 << 20;

#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    Default,
    /// A default that suits the MCP client.
    Client,
    File(PathBuf),
    RunTime,
    AgentVariable(String),
    Environment(String),
    Flag(String),
}

impl Source {
    fn strength(&self) -> u8 {
        match self {
            Self::Default | Self::Client => 0,
            Self::File(_) => 1,
            Self::RunTime => 2,
            Self::AgentVariable(_) => 3,
            Self::Environment(_) => 4,
            Self::Flag(_) => 5,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("the default"),
            Self::Client => f.write_str("the default for this client"),
            Self::RunTime => f.write_str("fabric_settings"),
            Self::File(path) => write!(f, "{}", path.display()),
            Self::AgentVariable(name) | Self::Environment(name) => f.write_str(name),
            Self::Flag(name) => write!(f, "--{name}"),
        }
    }
}

#[derive(Clone)]
pub struct Sources {
    values: HashMap<&'static str, (String, Source)>,
    file: Option<PathBuf>,
}

impl Default for Sources {
    fn default() -> Self {
        Self {
            values: KEYS.iter().map(|key| (key.name, (key.default.to_owned(), Source::Default))).collect(),
            file: None,
        }
    }
}

impl Sources {
    /// `flag` gives the value of a setting's flag, or of `config`. `asking` says that the command is `ask`,
    /// which alone looks in the working folder.
    pub fn gather(flag: impl Fn(&str) -> Option<String>, asking: bool) -> (Self, Result<()>) {
        let mut sources = Self::default();
        for key in KEYS {
            sources.offer(key.name, variable(&key.variable()), Source::Environment(key.variable()));
            sources.offer(key.name, flag(key.name), Source::Flag(key.flag()));
        }
        let file = flag("config").and_then(present).or_else(|| variable("FABRIC_MCP_CONFIG"));
        sources.file = file.map(|file| anchor(&file, Path::new(".")));
        let nearby = || {
            (asking && sources.file.is_none() && Path::new("config.json").is_file()).then(|| "config.json".to_owned())
        };
        let agent_file = variable("FABRICIQ_CONFIG").or_else(nearby).map(|file| anchor(&file, Path::new(".")));
        let outcome = sources.read_files(agent_file).and_then(|()| check_variables());
        (sources, outcome)
    }

    /// VS Code hands the model a file's path in place of a reply above 8,192 characters. The usual default keeps
    /// below Copilot CLI's 20,000.
    pub fn for_client(&self, client_name: &str) -> Self {
        let mut sources = self.clone();
        if client_name.starts_with("Visual Studio Code") {
            sources.offer("max_reply_bytes", Some("8000".into()), Source::Client);
        }
        sources
    }

    pub fn get(&self, name: &str) -> (&str, &Source) {
        let (value, source) = &self.values[name];
        (value, source)
    }

    /// What flags and the environment gave, as the variables that would give it again from any folder.
    pub fn as_variables(&self) -> BTreeMap<String, String> {
        let given = KEYS.iter().filter(|key| {
            matches!(self.get(key.name).1, Source::AgentVariable(_) | Source::Environment(_) | Source::Flag(_))
        });
        let file = self.file.iter().map(|file| ("FABRIC_MCP_CONFIG".to_owned(), file.display().to_string()));
        given.map(|key| (key.variable(), self.get(key.name).0.to_owned())).chain(file).collect()
    }

    /// Whether a flag or a file names a login, rather than a variable that may be left over in the shell.
    pub fn names_a_login(&self) -> bool {
        ["az_subscription", "tenant_id", "user"]
            .iter()
            .any(|pin| matches!(self.get(pin).1, Source::Flag(_) | Source::File(_)))
    }

    pub fn is_a_flag(&self, name: &str) -> bool {
        matches!(self.get(name).1, Source::Flag(_))
    }

    /// With no `value`, the setting goes back to what it is in `original`.
    pub fn change(&mut self, name: &'static str, value: Option<&str>, original: &Self) -> Result<()> {
        let (_, source) = original.get(name);
        if source.strength() > Source::RunTime.strength() {
            return Err(Error::new(format!("`{name}` is fixed by {source}, which is stronger."))
                .hint("Only the user can change that."));
        }
        self.values.insert(
            name,
            value.map_or_else(|| original.values[name].clone(), |value| (value.to_owned(), Source::RunTime)),
        );
        Ok(())
    }

    fn offer(&mut self, name: &'static str, value: Option<String>, source: Source) {
        if let Some(value) = value.and_then(present)
            && source.strength() >= self.get(name).1.strength()
        {
            let value = if PATHS.contains(&name) { anchor_all(&value, &source) } else { value };
            self.values.insert(name, (value, source));
        }
    }

    /// From the agent's file only its seven keys are taken, so that one found in a folder can change nothing else.
    fn read_files(&mut self, agent_file: Option<PathBuf>) -> Result<()> {
        let mut agent = HashMap::new();
        for (path, only_agent) in
            agent_file.map(|path| (path, true)).into_iter().chain(self.file.clone().map(|path| (path, false)))
        {
            for (name, value) in flatten_paging(read_object(&path)?) {
                let is = |known: &str| plain(known) == plain(&name);
                match (FILE_KEYS.iter().find(|(key, _)| is(key)), KEYS.iter().find(|key| is(key.name))) {
                    (Some((_, setting)), _) => agent.extend(
                        present(as_text(setting, value)).map(|value| (*setting, (value, Source::File(path.clone())))),
                    ),
                    _ if only_agent || name.starts_with(['_', '$']) => {}
                    (_, Some(key)) => self.offer(key.name, Some(as_text(key.name, value)), Source::File(path.clone())),
                    (None, None) => {
                        let known = KEYS.iter().map(|key| key.name);
                        return Err(Error::new(format!("{} has an unknown setting: `{name}`", path.display()))
                            .hint(suggest(&name, known)));
                    }
                }
            }
        }
        for (key, setting) in FILE_KEYS {
            let name = format!("FABRICIQ_{}", key.to_uppercase());
            agent.extend(variable(&name).map(|value| (*setting, (value, Source::AgentVariable(name)))));
        }
        if agent.contains_key("tenant_id") {
            agent.remove("az_subscription");
        }
        for (setting, (value, source)) in agent {
            self.offer(setting, Some(value), source);
        }
        Ok(())
    }
}

/// A misspelt pin would leave the entry acting as somebody else. Other unknown variables may be another program's.
fn check_variables() -> Result<()> {
    let known: Vec<_> = KEYS.iter().map(super::Key::variable).chain(["FABRIC_MCP_CONFIG".to_owned()]).collect();
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for name in
        names.filter(|name| name.starts_with("FABRIC_MCP_") && !known.contains(name) && variable(name).is_some())
    {
        let like_a_pin = ["TENANT", "SUBSCRIPTION", "USER", "UPN"].iter().any(|word| name.contains(word));
        if like_a_pin || known.iter().any(|known| strsim::damerau_levenshtein(known, &name) <= 2) {
            let settings = known.iter().map(|known| known.trim_start_matches("FABRIC_MCP_"));
            return Err(Error::new(format!("There is no setting {name}."))
                .hint(suggest(name.trim_start_matches("FABRIC_MCP_"), settings)));
        }
    }
    Ok(())
}

/// A client starts a server in any folder it likes, so a file's relative paths go by that file.
fn anchor_all(paths: &str, source: &Source) -> String {
    let base = if let Source::File(file) = source { file.parent().unwrap_or(file) } else { Path::new(".") };
    let anchored = std::env::split_paths(paths)
        .filter_map(|path| present(path.to_string_lossy().into_owned()))
        .map(|path| anchor(&path, base));
    std::env::join_paths(anchored).map_or_else(|_| paths.to_owned(), |joined| joined.to_string_lossy().into_owned())
}

fn anchor(path: &str, base: &Path) -> PathBuf {
    let from_home = Path::new(path).strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    let path = from_home.unwrap_or_else(|| base.join(path));
    std::path::absolute(&path).unwrap_or(path)
}

/// Searches `PATH`, then `elsewhere`. The working folder never counts: anyone could have put a file there.
pub fn find_program(name: &str, elsewhere: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(elsewhere).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(name)).find(|program| program.is_file())
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).and_then(|value| present(value.to_string_lossy().into_owned()))
}

/// A bundle's optional field arrives as its own placeholder when the user leaves it blank.
fn present(value: String) -> Option<String> {
    let value = value.trim();
    (!value.is_empty() && !value.starts_with("${user_config.")).then(|| value.to_owned())
}

/// A key without the case and separators in which people differ.
pub fn plain(name: &str) -> String {
    name.trim().to_lowercase().replace(['_', '-'], "")
}

fn read_object(path: &Path) -> Result<Map<String, Value>> {
    let fail = |cause: String| Error::new(format!("The settings file {} cannot be read: {cause}", path.display()));
    if std::fs::metadata(path).is_ok_and(|file| file.len() > LARGEST_FILE) {
        return Err(fail("it is larger than 1 MiB".into()));
    }
    let bytes = std::fs::read(path).map_err(|error| fail(error.to_string()))?;
    let text = text::decode(&bytes).ok_or_else(|| fail("it is not UTF-8; save it as UTF-8".into()))?;
    serde_json::from_str(&text).map_err(|error| fail(error.to_string()))
}

/// Lifts the members of `Pagination` to the top, under their settings' names.
fn flatten_paging(object: Map<String, Value>) -> Vec<(String, Value)> {
    let lift = |(name, value): (String, Value)| match plain(&name).as_str() {
        "tools" => ("pagination_tools_json".to_owned(), value),
        _ => (name, value),
    };
    object
        .into_iter()
        .flat_map(|(name, value)| match value {
            Value::Object(paging) if plain(&name) == "pagination" => paging.into_iter().map(lift).collect(),
            value => vec![(name, value)],
        })
        .collect()
}

fn as_text(name: &str, value: Value) -> String {
    let separator = if !PATHS.contains(&name) {
        ","
    } else if cfg!(windows) {
        ";"
    } else {
        ":"
    };
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        Value::Array(values) => {
            values.into_iter().map(|value| as_text(name, value)).collect::<Vec<_>>().join(separator)
        }
        other => other.to_string(),
    }
}
