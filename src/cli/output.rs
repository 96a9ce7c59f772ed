//! What the command line prints: the reply on stdout, progress on stderr.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use clap::ArgMatches;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::error::{Error, Result};
use crate::mask::mask;
use crate::reply::{self, Shown, terminal};
use crate::{progress, shutdown};

const QUIET_FOR: Duration = Duration::from_millis(1500);

pub fn print(reply: &Shown, matches: &ArgMatches) -> Result<ExitCode> {
    if reply.owns_output {
        for note in &reply.notes {
            eprintln!("{}", terminal::inert_lines(note));
        }
        return Ok(ExitCode::SUCCESS);
    }
    let aligned = matches.get_flag("as_table") || (std::io::stdout().is_terminal() && !matches.get_flag("json"));
    match reply.texts.first() {
        Some(sarif) if wants_sarif(matches) => write(&sarif.body)?,
        _ if aligned => write(&terminal::render(reply))?,
        _ => write(&(reply::whole(reply) + "\n"))?,
    }
    Ok(if reply.failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

pub fn wants_sarif(matches: &ArgMatches) -> bool {
    matches!(matches.try_get_one::<bool>("sarif"), Ok(Some(true)))
}

/// Writes the picture that `--picture` asks for.
pub fn draw(reply: &Shown, matches: &ArgMatches) -> Result<()> {
    let Ok(Some(path)) = matches.try_get_one::<String>("picture") else { return Ok(()) };
    let picture = reply.picture.as_ref().and_then(|picture| picture.svg());
    let picture = picture.ok_or_else(|| Error::new("There are no links to draw."))?;
    let written = std::fs::File::create_new(path).and_then(|mut file| file.write_all(picture.as_bytes()));
    written.map_err(|error| Error::new(format!("{path} cannot be written: {error}")))?;
    eprintln!("The picture is in {path}.");
    Ok(())
}

pub fn say(line: &str) {
    let _ = write(&(terminal::inert_lines(line) + "\n"));
}

/// Standard error, for the log. Each write is one whole event.
pub struct Log;

impl Write for Log {
    fn write(&mut self, event: &[u8]) -> std::io::Result<usize> {
        let line = terminal::inert_lines(&mask(&String::from_utf8_lossy(event)));
        std::io::stderr().write_all(line.as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        std::io::stderr().flush()
    }
}

/// A closed pipe means that the reader has what it wanted.
pub fn write(text: &str) -> Result<()> {
    match std::io::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::new(format!("The output cannot be written: {error}")))
        }
        _ => Ok(()),
    }
}

/// Runs `work` until it ends or the user interrupts it, and says what it waits for once it is slow.
pub async fn with_progress<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let (sender, status) = watch::channel(String::new());
    let show = async {
        let began = Instant::now();
        let mut ticks = tokio::time::interval_at(began + QUIET_FOR, Duration::from_secs(1));
        let mut shown = String::new();
        loop {
            ticks.tick().await;
            let now = status.borrow().clone();
            if now != shown {
                eprintln!("[{} s] {}", began.elapsed().as_secs(), terminal::inert(&now));
                shown = now;
            }
        }
    };
    tokio::select! {
        outcome = progress::observe(sender, work) => outcome,
        () = shutdown::requested() => Err(Error::new("Interrupted.")),
        never = show => never,
    }
}
