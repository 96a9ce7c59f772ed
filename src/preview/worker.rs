//! Runs a preview in a child process with a capped heap. A few bytes of Parquet or xlsx can ask a library for any
//! amount of memory, and a failed allocation ends the process, so it must not be the server's.
//!
//! The child has no token and no network. It asks for ranges in lines of JSON, and gets their bytes.

use std::io::{BufRead, Read, Write};
use std::ops::Range;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::Semaphore;

use super::{Fetch, Preview, Wanted};
use crate::error::{Error, Result};
use crate::fabric::onelake::{FileFacts, LakePath};

/// The one argument that makes this program the child.
pub const ARGUMENT: &str = "--read-preview";
const LARGEST_HEAP: usize = 320 << 20;
const LONGEST_STEP: Duration = Duration::from_secs(30);
static CHILDREN: Semaphore = Semaphore::const_new(4);

#[derive(Serialize, Deserialize)]
enum Message {
    Fetch(Vec<Range<u64>>),
    Done(Box<Preview>),
    Refused { message: String, hint: Option<String> },
}

pub async fn preview(path: &LakePath, facts: &FileFacts, wanted: &Wanted) -> Result<Preview> {
    let _turn = CHILDREN.acquire().await;
    let cannot_start = |cause: std::io::Error| Error::new(format!("The process for a preview cannot start: {cause}"));
    let mut child = command().and_then(|mut command| command.spawn()).map_err(cannot_start)?;
    let (Some(mut input), Some(output)) = (child.stdin.take(), child.stdout.take()) else { return Err(too_large()) };
    let mut output = BufReader::new(output).lines();
    let request = serde_json::to_string(wanted).unwrap_or_default() + "\n";
    input.write_all(request.as_bytes()).await.map_err(cannot_start)?;
    // This is on its way while the child starts.
    let mut first = Some(path.read_range(facts, wanted.first_range()).await?);
    loop {
        let line = tokio::time::timeout(LONGEST_STEP, output.next_line()).await;
        let line = line.map_err(|_| Error::new("The file's first rows take more than 30 seconds to unpack."))?;
        let message = line.ok().flatten().and_then(|line| serde_json::from_str(&line).ok());
        let ranges = match message.ok_or_else(too_large)? {
            Message::Done(preview) => return Ok(*preview),
            Message::Refused { message, hint } => return Err(Error { hint, ..Error::new(message) }),
            Message::Fetch(ranges) => ranges,
        };
        let pieces = match first.take_if(|_| ranges == [wanted.first_range()]) {
            Some(first) => vec![first],
            None => try_join_all(ranges.into_iter().map(|range| path.read_range(facts, range))).await?,
        };
        for piece in pieces {
            input.write_all(&piece).await.map_err(|_| too_large())?;
        }
        input.flush().await.map_err(|_| too_large())?;
    }
}

fn too_large() -> Error {
    Error::new("The file cannot be previewed: unpacked, its first rows take more than 320 MiB, or it is damaged.")
        .hint("Try a smaller `limit`, or query it with OPENROWSET.")
}

fn command() -> std::io::Result<tokio::process::Command> {
    // After an upgrade, Linux still finds the running program here.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = tokio::process::Command::new(program);
    command.arg(ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    #[cfg(windows)]
    command.creation_flags(crate::sync::NO_WINDOW);
    Ok(command)
}

/// The child's side.
pub fn serve() -> Result<()> {
    crate::heap::cap_at(LARGEST_HEAP);
    let mut request = String::new();
    std::io::stdin().lock().read_line(&mut request).map_err(broken_pipe)?;
    let wanted: Wanted = serde_json::from_str(&request).map_err(broken_pipe)?;
    let fetch: Fetch = Arc::new(|ranges: &[Range<u64>]| {
        send(&Message::Fetch(ranges.to_vec()))?;
        ranges.iter().map(receive).collect()
    });
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| super::read(&wanted, &fetch)));
    let unsupported =
        |_| Err(Error::new("The file cannot be read: it is damaged, or has a type that is not supported."));
    match outcome.unwrap_or_else(unsupported) {
        Ok(preview) => send(&Message::Done(Box::new(preview))),
        Err(error) => send(&Message::Refused { message: error.message, hint: error.hint }),
    }
}

fn send(message: &Message) -> Result<()> {
    let line = serde_json::to_string(message).map_err(broken_pipe)?;
    writeln!(std::io::stdout().lock(), "{line}").map_err(broken_pipe)
}

fn receive(range: &Range<u64>) -> Result<Bytes> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    std::io::stdin().lock().read_exact(&mut bytes).map_err(broken_pipe)?;
    Ok(bytes.into())
}

fn broken_pipe(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("{ARGUMENT} is for this program's own use: {cause}"))
}
