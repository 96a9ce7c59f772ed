//! The AI clients, and the config file that each really reads.

use std::path::{Path, PathBuf};

use clap::ValueEnum;

use crate::config::variable;
use crate::error::{Error, Result};

const DESKTOP_FILE: &str = "claude_desktop_config.json";

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Vscode,
    Copilot,
    Cursor,
}

#[derive(Clone)]
pub struct Location {
    pub client: Client,
    pub path: PathBuf,
    /// The classic install's file, which an MSIX install does not read.
    pub unread: Option<PathBuf>,
}

impl Client {
    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "Claude Desktop",
            Self::ClaudeCode => "Claude Code",
            Self::Vscode => "VS Code",
            Self::Copilot => "Copilot CLI",
            Self::Cursor => "Cursor",
        }
    }

    pub fn flag(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    pub fn servers_key(self) -> &'static str {
        if self == Self::Vscode { "servers" } else { "mcpServers" }
    }

    pub fn allows_comments(self) -> bool {
        matches!(self, Self::Vscode | Self::Cursor)
    }

    pub fn locate(self) -> Result<Location> {
        let folder = |name, usual: PathBuf| variable(name).map_or(usual, PathBuf::from);
        let path = match self {
            Self::ClaudeDesktop => application_data()?.join("Claude").join(DESKTOP_FILE),
            Self::ClaudeCode => folder("CLAUDE_CONFIG_DIR", home()?).join(".claude.json"),
            Self::Vscode => application_data()?.join("Code").join("User").join("mcp.json"),
            Self::Copilot => folder("COPILOT_HOME", home()?.join(".copilot")).join("mcp-config.json"),
            Self::Cursor => home()?.join(".cursor").join("mcp.json"),
        };
        let packages = if self == Self::ClaudeDesktop && cfg!(windows) { msix_packages()? } else { Vec::new() };
        match &packages[..] {
            [] => Ok(Location { client: self, path, unread: None }),
            [package] => Ok(Location {
                client: self,
                path: package.join(r"LocalCache\Roaming\Claude").join(DESKTOP_FILE),
                unread: Some(path),
            }),
            _ => {
                let listed: String = packages.iter().map(|package| format!("\n- {}", package.display())).collect();
                Err(Error::new(format!("Claude Desktop has several packages:{listed}"))
                    .hint(format!(r"Name the one in use: --file <package>\LocalCache\Roaming\Claude\{DESKTOP_FILE}")))
            }
        }
    }
}

impl Location {
    pub fn is_installed(&self) -> bool {
        let has_folder = self.client != Client::ClaudeCode && self.path.parent().is_some_and(Path::is_dir);
        self.path.is_file() || self.unread.is_some() || has_folder
    }
}

/// Each installed client, or why its file cannot be told.
pub fn installed() -> Vec<Result<Location>> {
    let all = Client::value_variants().iter().map(|client| client.locate());
    all.filter(|found| found.as_ref().ok().is_none_or(Location::is_installed)).collect()
}

fn home() -> Result<PathBuf> {
    std::env::home_dir().ok_or_else(|| Error::new("The home folder is unknown."))
}

fn application_data() -> Result<PathBuf> {
    let (name, usual) = if cfg!(windows) {
        (Some("APPDATA"), r"AppData\Roaming")
    } else if cfg!(target_os = "macos") {
        (None, "Library/Application Support")
    } else {
        (Some("XDG_CONFIG_HOME"), ".config")
    };
    name.and_then(variable).map_or_else(|| Ok(home()?.join(usual)), |folder| Ok(folder.into()))
}

pub fn local_data() -> Result<PathBuf> {
    let (name, usual) =
        if cfg!(windows) { ("LOCALAPPDATA", r"AppData\Local") } else { ("XDG_DATA_HOME", ".local/share") };
    variable(name).map_or_else(|| Ok(home()?.join(usual)), |folder| Ok(folder.into()))
}

fn msix_packages() -> Result<Vec<PathBuf>> {
    let packages = std::fs::read_dir(local_data()?.join("Packages")).into_iter().flatten().flatten();
    Ok(packages
        .filter(|package| package.file_name().to_string_lossy().starts_with("Claude_"))
        .map(|package| package.path())
        .collect())
}
