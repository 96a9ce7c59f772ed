//! Checks against third-party data that is not part of the project. Run them with `cargo test -- --ignored`.

use std::path::{Path, PathBuf};

use fabric_mcp::sql::guard::check;

use crate::support::*;

pub fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(path)
}

pub fn json_lines(path: &str) -> Vec<Value> {
    std::fs::read_to_string(data(path)).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The reads that were refused and the writes that passed, and how many reads there are.
fn misjudged(path: &str) -> (Vec<String>, Vec<String>, usize) {
    let (mut refused, mut passed, mut reads) = (Vec::new(), Vec::new(), 0);
    for case in json_lines(path) {
        let sql = case["sql"].as_str().unwrap();
        reads += usize::from(case["label"] == "read");
        match check(sql) {
            Err(refusal) if case["label"] == "read" => refused.push(format!("{refusal:?}")),
            Ok(_) if case["label"] == "write" => passed.push(sql.to_owned()),
            _ => {}
        }
    }
    println!("{path}: {} of {reads} reads refused, {} writes passed: {refused:#?}", refused.len(), passed.len());
    (refused, passed, reads)
}

#[test]
#[ignore = "reads ../shared"]
fn the_guard_passes_no_write_and_refuses_few_reads() {
    let (refused, passed, reads) = misjudged("guard/corpus.jsonl");
    assert_eq!(passed, [""; 0]);
    assert!(reads > 2000 && refused.len() * 500 <= reads);
}

#[test]
#[ignore = "reads ../shared"]
fn the_guard_gets_every_hard_case_right() {
    let (refused, passed, reads) = misjudged("guard/tricky.jsonl");
    assert!(reads > 0 && refused.is_empty() && passed.is_empty(), "{passed:#?}");
}

#[test]
#[ignore = "reads ../shared"]
fn kustos_published_replies_decode() {
    let (sim, mut client) = start();
    let mut decode = |name: &str, text: &str| {
        sim.world().workspace("Sales").item("Telemetry").answer(
            text,
            200,
            std::fs::read_to_string(data(&format!("openapi/kusto/{name}.json")))
                .unwrap()
                .trim_start_matches('\u{feff}'),
        );
        crate::engines::kql(&mut client, text)
    };
    let deft = decode("deft", "T").json();
    assert_eq!(
        (&deft["row_count"], &column(&deft, "xint64")[3], &column(&deft, "xtext")[3]),
        (&json!(11), &json!(2), &json!("Two"))
    );
    assert_eq!(decode("dynamic", "T").rows()[0][0], 123);
    assert_eq!(decode("zero_results", "T").json()["row_count"], 0);
    assert_eq!(decode("progressive_result", "T").json()["row_count"], 5);
    assert!(decode("null_values", "T").rows()[0].as_array().unwrap().iter().all(Value::is_null));
    decode("query_partial_results_defer_is_false", "T").fails(&["LimitsExceeded", "80DA0003"]);
    decode("query_partial_results_defer_is_true", "T").fails(&["E_QUERY_RESULT_SET_TOO_LARGE"]);
    let piped = decode("adminthenquery", ".show tables | take 2").json();
    assert!(
        piped["rows"] == json!([["Kuskus", "KustoLogs"], ["Kuskus", "LiorTmp"]]) && piped["more_results"].is_null()
    );
    assert_eq!(decode("versionshowcommandresult", ".show version").json()["row_count"], 1);
}

#[test]
#[ignore = "reads ../shared"]
fn power_bis_published_example_decodes() {
    let (sim, mut client) = start();
    let spec: Value = serde_json::from_slice(&std::fs::read(data("openapi/powerbi/swagger.json")).unwrap()).unwrap();
    let example = &spec["paths"]["/v1.0/myorg/datasets/{datasetId}/executeQueries"]["post"]["x-ms-examples"]["Execute queries example"];
    let reply = crate::engines::dax(&sim, &mut client, 200, &example["responses"]["200"]["body"]).json();
    assert_eq!(
        (&reply["columns"], &reply["rows"]),
        (&json!(["MyTable[Year]", "MyTable[Quarter]"]), &json!([[2010, "Q1"], [2010, "Q2"], [2011, "Q1"]]))
    );
}

#[test]
#[ignore = "reads ../shared"]
fn every_delta_table_gives_its_version_columns_and_rows() {
    let (sim, mut client) = start();
    let tables = json_lines("delta/expected.jsonl");
    assert_eq!(tables.len(), 15);
    for expected in tables {
        let (name, root) =
            (expected["table"].as_str().unwrap(), data("delta").join(expected["path"].as_str().unwrap()));
        for file in walkdir::WalkDir::new(&root).into_iter().flatten().filter(|file| file.file_type().is_file()) {
            let path = format!("Tables/{name}/{}", file.path().strip_prefix(&root).unwrap().display());
            sim.world().workspace("Sales").item("Bronze").file(&path, std::fs::read(file.path()).unwrap());
            if path.ends_with(".parquet") && !path.contains("_delta_log") {
                client.call("fabric_files", json!({"workspace": "Sales", "item": "Bronze", "path": path})).json();
            }
        }
        // Once by the pointer to the last checkpoint, and once by listing.
        for _ in 0..2 {
            let reply = crate::profile::profile(&mut client, "Bronze", name).json();
            let found = [&reply["delta"]["version"], &reply["delta"]["rows"], &column(&reply, "column")];
            assert_eq!(found, [&expected["version"], &expected["rows"], &expected["columns"]], "{name}");
            sim.world()
                .workspace("Sales")
                .item("Bronze")
                .files
                .remove(&format!("Tables/{name}/_delta_log/_last_checkpoint"));
        }
        // Describing reads the schema alone, and names the columns that SQL lacks.
        sim.load("Sales", "Bronze", &format!("CREATE TABLE dbo.[{name}] (only_in_sql int)"));
        let described =
            client.call("fabric_describe_table", json!({"workspace": "Sales", "item": "Bronze", "table": name}));
        let note = described.json()["note"].take();
        assert_eq!(
            json!(note.as_str().unwrap().split('`').skip(1).step_by(2).collect::<Vec<_>>()),
            expected["columns"]
        );
    }
}
