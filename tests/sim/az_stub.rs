//! Stands where `az` would be, and passes its arguments to the running stand-in.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    // Like an az that asks a question: whatever input it is given, it takes.
    let mut input = Vec::new();
    let _ = std::io::stdin().read_to_end(&mut input);
    let folder = std::env::var("AZURE_CONFIG_DIR").unwrap_or_default();
    let Ok(address) = std::fs::read_to_string(Path::new(&folder).join("stand-in")) else {
        eprintln!("ERROR: Please run 'az login' to setup account.");
        return ExitCode::FAILURE;
    };
    let mut socket = TcpStream::connect(address).unwrap();
    writeln!(socket, "{}", std::env::args().skip(1).collect::<Vec<_>>().join("\t")).unwrap();
    writeln!(socket, "{}", std::env::var("COPILOT_AGENT_SESSION_ID").unwrap_or_default()).unwrap();
    let mut answer = String::new();
    for line in BufReader::new(socket).lines().map_while(Result::ok) {
        match line.strip_prefix("now ") {
            Some(warning) => eprintln!("{warning}"),
            None => answer += &format!("{line}\n"),
        }
    }
    let answer = answer.trim_end();
    match answer.strip_prefix("ok ") {
        Some(output) => println!("{output}"),
        None => eprintln!("{answer}"),
    }
    if answer.starts_with("ok ") { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
