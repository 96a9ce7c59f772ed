//! Entries for two of Microsoft's servers. Unlike ours, they can write.

use std::path::{Path, PathBuf};

use super::entry::{Entry, FABRIC_CORE};
use crate::error::{Error, Result};

/// Its flags change between builds, so the version is always pinned.
pub const POWER_BI_VERSION: &str = "0.5.0-beta.13";
const USUAL_POWER_BI_EXE: &str = r"C:\MCPServers\PowerBIModelingMCP\extension\server\powerbi-modeling-mcp.exe";

pub const POWER_BI_WARNING: &str = "Power BI Modeling MCP is Microsoft's server, and it CAN WRITE: `powerbi-mcp-write` changes models. \
    `powerbi-mcp-server` refuses writes only at run time. Both sign in by themselves, outside fabric-mcp's pin.";
pub const FABRIC_CORE_WARNING: &str = "Fabric Core is Microsoft's hosted server, and it CAN WRITE: it creates and deletes workspaces \
    and items, and changes roles. It signs in by itself, outside fabric-mcp's pin.";

pub fn power_bi(exe: Option<&Path>, use_npx: bool, version: &str) -> Result<Vec<(String, Entry)>> {
    if !version.starts_with(|c: char| c.is_ascii_digit())
        || !version.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
    {
        return Err(Error::new(format!("The package version must be like {POWER_BI_VERSION}: `{version}`")));
    }
    let usual = Some(Path::new(USUAL_POWER_BI_EXE)).filter(|exe| !use_npx && exe.is_file());
    let (command, args) = match exe.or(usual) {
        Some(exe) => {
            let found = std::path::absolute(exe).ok().filter(|exe| exe.is_file());
            (found.ok_or_else(|| Error::new(format!("There is no such file: {}", exe.display())))?, Vec::new())
        }
        None => (npx()?, vec!["-y".to_owned(), format!("@microsoft/powerbi-modeling-mcp@{version}")]),
    };
    let entry = |(name, mode): (&str, &str)| {
        let args = args.iter().cloned().chain(["--start".into(), mode.into()]).collect();
        (name.to_owned(), Entry { command: command.display().to_string(), args, ..Entry::default() })
    };
    Ok([("powerbi-mcp-server", "--readonly"), ("powerbi-mcp-write", "--readwrite")].map(entry).into())
}

pub fn fabric_core() -> Result<Vec<(String, Entry)>> {
    let args = ["-y", "mcp-remote", FABRIC_CORE].map(str::to_owned).into();
    Ok(vec![("fabric-core".into(), Entry { command: npx()?.display().to_string(), args, ..Entry::default() })])
}

/// Claude Desktop on Windows finds `npx.cmd` only by its full path.
fn npx() -> Result<PathBuf> {
    crate::config::find_program(if cfg!(windows) { "npx.cmd" } else { "npx" }, [])
        .ok_or_else(|| Error::new("`npx` is not on PATH.").hint("Install Node.js, then open a new terminal."))
}
