//! Whether Claude Desktop is running. It saves its config when it quits, over any change made meanwhile.

use std::time::Duration;

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::error::{Error, Result};
use crate::progress;

/// Claude Code's executable has the same name, so the folder has to tell them apart.
const FOLDERS: &[&str] =
    &["/anthropicclaude/", "/windowsapps/claude_", "/claude.app/contents/macos/", "/claude-desktop"];
/// Services such as `cowork-svc.exe` run from those folders too, and go on after the app has quit.
const PROGRAMS: &[&str] = &["claude.exe", "claude", "claude-desktop", "electron"];
const POLL_EVERY: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(600);

pub async fn require_closed(wait: bool) -> Result<()> {
    let began = std::time::Instant::now();
    while is_running()? {
        if !wait || began.elapsed() > LONGEST_WAIT {
            return Err(Error::new("Claude Desktop is running, and would overwrite the change. Nothing was written.")
                .hint("Quit it from its tray or menu bar icon and run this again, or add --wait."));
        }
        progress::report("Waiting for Claude Desktop to quit (use its tray or menu bar icon)");
        tokio::time::sleep(POLL_EVERY).await;
    }
    Ok(())
}

fn is_running() -> Result<bool> {
    let mut system =
        System::new().map_err(|error| Error::new(format!("The running programs cannot be listed: {error}")))?;
    let wanted = ProcessRefreshKind::nothing()
        .with_exe(UpdateKind::Always)
        .with_cmd(UpdateKind::Always)
        .with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    Ok(system.processes().values().any(|process| is_desktop(process) && !has_another_home(process)))
}

fn is_desktop(process: &Process) -> bool {
    let paths = process.exe().map(|exe| exe.as_os_str()).into_iter().chain(process.cmd().first().map(|first| &**first));
    paths
        .map(|path| path.to_string_lossy().to_lowercase().replace('\\', "/"))
        .filter(|path| FOLDERS.iter().any(|folder| path.contains(folder)))
        .any(|path| PROGRAMS.contains(&path.rsplit('/').next().unwrap_or_default()))
}

/// On a shared machine, another person's Claude Desktop has another config.
fn has_another_home(process: &Process) -> bool {
    let name = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
    let theirs = process.environ().iter().find_map(|pair| pair.to_str()?.strip_prefix(name)?.strip_prefix('='));
    theirs.zip(crate::config::variable(name)).is_some_and(|(theirs, ours)| !theirs.eq_ignore_ascii_case(&ours))
}
