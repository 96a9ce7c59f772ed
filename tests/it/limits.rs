//! Input far past the limits of docs/limits.md ends in an answer or a refusal, never in a crash.

use std::process::Command;

use crate::support::*;

const DEPTH: usize = 200_000;

fn nested(open: &str, core: &str, close: &str) -> String {
    open.repeat(DEPTH) + core + &close.repeat(DEPTH)
}

/// On Linux the product gets 1 GiB, of which its threads' stacks reserve a good part.
fn capped(sim: &Sim, arguments: &[&str], input: &str) -> Ran {
    let mut command = product(sim, &[]);
    if cfg!(target_os = "linux") {
        command = Command::new("/bin/sh");
        command.env_clear().envs(sim.env()).current_dir(sim.home());
        command.args(["-c", "ulimit -d 1048576; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_fabric-mcp")]);
    }
    run(command.args(arguments), input.as_bytes())
}

#[test]
fn deep_or_long_queries_and_formulas_are_refused_by_their_limit() {
    let sim = Sim::start();
    let (query, kql) = (["query", "Sales", "Gold", "-"], ["kql", "Sales", "Telemetry", "-"]);
    capped(&sim, &query, &format!("SELECT {}", nested("(", "1", ")"))).fails(&["256"]);
    capped(&sim, &query, &format!("SELECT {}", "CASE ".repeat(DEPTH))).fails(&["256"]);
    capped(&sim, &query, &"SELECT 1;".repeat(DEPTH)).fails(&["1 MiB"]);
    capped(&sim, &kql, &"T | take 1".repeat(DEPTH)).fails(&["1 MiB"]);
    capped(&sim, &query, &" ".repeat(5 << 20)).fails(&["4 MiB"]);
    capped(&sim, &["format", "dax"], &nested("IF(", "1", ")")).fails(&["200 deep"]);
    capped(&sim, &["format", "m"], &nested("let a = ", "1", " in a")).fails(&["200 deep"]);
    std::fs::write(sim.home().join("deep.json"), format!("{{\"tools\":{}}}", nested("[", "", "]"))).unwrap();
    capped(&sim, &["--config", "deep.json", "whoami"], "").fails(&["recursion limit"]);
}

#[test]
fn deep_definitions_are_named_as_not_read_and_the_rest_is_answered() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    let stairs: String = (0..2000).map(|level| format!("{}table T\n", "\t".repeat(level))).collect();
    let dataflow = |body: String| format!("section S; shared Q = {body};");
    export
        .notebook("Fine", &["", "spark.table('fine')"])
        .notebook("Brackets", &["", &format!("x = {}", nested("[", "1", "]"))])
        .notebook("Strings", &["", &format!("x = {}", nested("f'{", "1", "}'"))])
        .notebook("Chain", &["", &format!("x = 'a'{}", " + x".repeat(DEPTH))])
        .part("Json.DataPipeline", "pipeline-content.json", nested("{\"a\":[", "1", "]}"))
        .part("Cells.Notebook", "notebook-content.ipynb", format!("{{\"metadata\":{}}}", nested("[", "", "]")))
        .part("Tmsl.SemanticModel", "model.bim", nested("{\"model\":", "1", "}"))
        .part("Stairs.SemanticModel", "definition/model.tmdl", stairs)
        .part("Calls.Dataflow", "mashup.pq", dataflow(nested("f(", "1", ")")))
        .part("Branches.Dataflow", "mashup.pq", dataflow(nested("if a then 1 else ", "1", "")))
        .part("Sql.Warehouse", "dbo/Views/v.sql", format!("CREATE VIEW v AS SELECT {}", nested("(", "1", ")")))
        .model(&format!("table T\n\tmeasure M = {}", nested("(", "[M]", ")")));
    let reply = capped(&sim, &["lineage", export.path()], "").json();
    has(&reply["rows"].to_string(), &["table:fine"]);
    has(&reply["not_read"].to_string(), &["Brackets", "Strings", "Chain", "Json", "Cells", "Tmsl", "Stairs", "Calls"]);
    capped(&sim, &["compare", export.path(), export.path()], "").ok();
}

#[test]
fn a_deep_message_or_file_does_not_end_the_server() {
    let (sim, mut client) = start();
    client.write(&nested("[", "", "]"));
    sim.world().workspace("Sales").item("Bronze").file("Files/deep.json", nested("[", "", "]"));
    client.call("fabric_files", json!({"workspace": "Sales", "item": "Bronze", "path": "Files/deep.json"}));
    assert_eq!(client.query("Gold", "SELECT 1").rows(), json!([[1]]));
}
