//! Keeps a copy of the binary where clearing out downloads or a build folder cannot break an entry.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use super::clients::local_data;
use crate::error::{Error, Result};

pub fn this_binary() -> Result<PathBuf> {
    std::env::current_exe().map_err(|error| Error::new(format!("This program's own path is unknown: {error}")))
}

pub fn stable_path() -> Result<PathBuf> {
    let folder = if cfg!(windows) { local_data()?.join("Programs") } else { local_data()? };
    Ok(folder.join(env!("CARGO_PKG_NAME")).join(env!("CARGO_PKG_NAME")).with_extension(std::env::consts::EXE_EXTENSION))
}

/// Held from reading a config to saving it, so that commands run at once do not undo each other. It is not beside
/// the config, where clients keep locks of their own.
pub async fn take_turn() -> Result<File> {
    let path = stable_path()?.with_file_name("setup.lock");
    let fail =
        |error: io::Error| Error::new(format!("{} cannot be locked, so nothing was written: {error}", path.display()));
    path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(fail)?;
    let file = File::options().create(true).write(true).truncate(false).open(&path).map_err(fail)?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(fail(error)),
            Err(TryLockError::WouldBlock) => crate::progress::report("Waiting for another `fabric-mcp setup` to end"),
        }
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
}

/// Says whether the copy had to be made.
pub fn copy_to_stable_path() -> Result<bool> {
    let source = this_binary()?;
    let target = stable_path()?;
    copy(&source, &target)
        .map_err(|error| Error::new(format!("The binary cannot be copied to {}: {error}", target.display())))
}

fn copy(source: &Path, target: &Path) -> io::Result<bool> {
    let bytes = std::fs::read(source)?;
    if std::fs::read(target).is_ok_and(|present| present == bytes) {
        return Ok(false);
    }
    let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
    std::fs::create_dir_all(folder)?;
    let new = target.with_extension("new");
    std::fs::write(&new, bytes)?;
    std::fs::set_permissions(&new, source.metadata()?.permissions())?;
    // Windows cannot replace a program that is running, but it can rename one. Those that have ended go now.
    if cfg!(windows) && target.exists() {
        std::fs::rename(target, target.with_extension(format!("{}.old", uuid::Uuid::new_v4().simple())))?;
    }
    std::fs::rename(new, target)?;
    for file in
        std::fs::read_dir(folder)?.flatten().filter(|file| file.path().extension().is_some_and(|it| it == "old"))
    {
        let _ = std::fs::remove_file(file.path());
    }
    Ok(true)
}
