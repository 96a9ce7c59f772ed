use std::process::ExitCode;

fn main() -> ExitCode {
    match fabric_mcp::cli::run() {
        Ok(code) => code,
        Err(error) => {
            eprintln!("error: {}", fabric_mcp::reply::terminal::inert(&error.to_string(), true));
            ExitCode::FAILURE
        }
    }
}
