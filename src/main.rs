use std::process::ExitCode;

#[global_allocator]
static HEAP: fabric_mcp::heap::Heap = fabric_mcp::heap::Heap;

fn main() -> ExitCode {
    match fabric_mcp::cli::run() {
        Ok(code) => code,
        Err(error) => {
            eprintln!("error: {}", fabric_mcp::reply::terminal::inert_lines(&error.to_string()));
            ExitCode::FAILURE
        }
    }
}
