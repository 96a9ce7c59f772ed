//! Runs the real binary in the stand-in tenant, as an MCP server or as a command.

mod client;
mod export;

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub use client::{Client, Outcome};
pub use export::Export;
pub use fabric_sim::sample::{consultant, engineer};
pub use fabric_sim::{Account, Fault, Role, Sim, User};
pub use serde_json::{Value, json};

/// It gets only the tenant's environment, as thin as the one that clients pass.
pub fn product(sim: &Sim, settings: &[(&str, &str)]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fabric-mcp"));
    command.env_clear().envs(sim.env()).current_dir(sim.home());
    command.envs(settings.iter().map(|(name, value)| (format!("FABRIC_MCP_{name}"), value)));
    command
}

pub fn start() -> (Sim, Client) {
    start_with(&[])
}

pub fn start_with(settings: &[(&str, &str)]) -> (Sim, Client) {
    let sim = Sim::start();
    let client = Client::connect(product(&sim, settings));
    (sim, client)
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.out, self.err);
        self.out
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn fails(self, pieces: &[&str]) {
        assert_ne!(self.code, 0, "{}", self.out);
        has(&(self.err + &self.out), pieces);
    }
}

pub fn run(command: &mut Command, input: &[u8]) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
    let err = text(output.stderr);
    let code = output.status.code().unwrap_or_else(|| panic!("{}: {err}", output.status));
    Ran { code, out: text(output.stdout), err }
}

pub fn cli(sim: &Sim, arguments: &[&str]) -> Ran {
    run(product(sim, &[]).args(arguments), b"")
}

#[track_caller]
pub fn has(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "`{piece}` is not in:\n{text}");
    }
}

/// One column of a reply's first table.
#[track_caller]
pub fn column(reply: &Value, name: &str) -> Value {
    let index = reply["columns"].as_array().unwrap().iter().position(|column| column == name).expect("such a column");
    reply["rows"].as_array().unwrap().iter().map(|row| row[index].clone()).collect()
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(30), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
