//! Files as people and tools really save them, and files that ask for too much.

use std::sync::Arc;

use parquet::basic::{Compression, ZstdLevel};
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::support::*;

struct Lake {
    sim: Sim,
    client: Client,
}

impl Lake {
    fn new() -> Self {
        let (sim, client) = start();
        Self { sim, client }
    }

    fn show_with(&mut self, name: &str, content: impl Into<Vec<u8>>, mut arguments: Value) -> Outcome {
        let path = format!("Files/{name}");
        self.sim.world().workspace("Sales").item("Bronze").file(&path, content);
        arguments["workspace"] = "Sales".into();
        arguments["item"] = "Bronze".into();
        arguments["path"] = path.into();
        self.client.call("fabric_files", arguments)
    }

    fn show(&mut self, name: &str, content: impl Into<Vec<u8>>) -> Outcome {
        self.show_with(name, content, json!({}))
    }

    fn case(&mut self, path: &str) -> Outcome {
        self.show(path, case(path))
    }
}

fn case(path: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/cases/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// One column of text, a row a value.
pub fn parquet_of(column: &str, values: &[ByteArray], compression: Compression) -> Vec<u8> {
    let schema = parse_message_type(&format!("message row {{ required binary {column} (UTF8); }}")).unwrap();
    let properties = WriterProperties::builder().set_compression(compression).set_dictionary_page_size_limit(1 << 30);
    let mut writer = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties.build())).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<ByteArrayType>().write_batch(values, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn each_file_shows_as_it_was_saved() {
    let mut lake = Lake::new();
    let moment = "2026-03-01T08:30:00";
    for (name, columns, rows) in [
        (
            "spark.csv",
            json!(["id", "payload", "state"]),
            json!([["1", r#"{"a":1,"b":2}"#, "open"], ["2", "a 3\" nail", "shut"]]),
        ),
        ("remarks.csv", json!(["remark"]), json!([["fine"], ["late;call back"]])),
        ("stray-quote.tsv", json!(["id", "title"]), json!([["1", "\"Big pipe"], ["2", "plain"]])),
        ("quote.tsv", json!(["id", "desc"]), json!([["1", "\"Heroes\" by Bowie"], ["2", "b"]])),
        (
            "budget.csv",
            json!(["account", "2026-01", "2026-02"]),
            json!([["Rent", "900", "900"], ["Power", "80", "75"]]),
        ),
        (
            "survey.csv",
            json!(["id", "under 18", "18-29", "30-44", "45-60", "over 60"]),
            json!([["1", null, "18-29", null, null, null]]),
        ),
        ("onecol_nulls.csv", json!(["a"]), json!([["1"], [null], [null], ["4"]])),
        ("emptyrows.csv", json!(["a", "b"]), json!([["1", "2"], ["3", "4"]])),
        ("dup.parquet", json!(["a", "a"]), json!([[1, 2]])),
        ("nested-time.parquet", json!(["event"]), json!([[{"nanos": moment, "local": moment}]])),
        ("totals.xlsx", json!(["net", "tax", "gross"]), json!([[100, 8, "=A2+B2 [no saved value]"]])),
        ("wrapped_two.json", json!(["a"]), json!([[1], [2]])),
        ("one_order.jsonl", json!(["order", "customer", "lines"]), json!([[1, "Ann", [{"sku": "a"}, {"sku": "b"}]]])),
    ] {
        let reply = lake.case(&format!("files/{name}")).json();
        assert_eq!(
            (&reply["columns"], &reply["rows"], &reply["truncated"]),
            (&columns, &rows, &json!(false)),
            "{name}"
        );
    }
    assert_eq!(lake.case("files/half-nan.parquet").rows(), json!([[1.5], ["NaN"]]));
    assert_eq!(lake.case("files/towns.parquet").json()["row_count"], 2);
    assert_eq!(lake.case("files/towns.parquet.gzip").json()["row_count"], 2);
    has(&lake.case("files/wrapped_two.json").text(), &["the member \\\"data\\\"", "Not shown: \\\"errors"]);
    has(&lake.case("files/emptyrows.csv").text(), &["Empty rows are skipped: 2."]);
    has(&lake.show("a.csv", "a,b\r\n1,2\r\n\r\n,\r\n3,4\r\n\r\n").text(), &["Empty rows are skipped: 2."]);
    has(&lake.show("a.csv", "Rent,2026-01-02\nPower,2026-01-03\n").text(), &["shown as data"]);
    assert_eq!(lake.show("a.csv", "id,path\n1,\"C:\\in\\\"\n").rows(), json!([["1", "C:\\in\\"]]));
    assert_eq!(lake.show("a.tsv", "id\tsaid\n1\t\"a\t\"\"b\"\"\"\n").rows(), json!([["1", "a\t\"b\""]]));
}

#[test]
fn a_code_page_is_named_and_never_guessed() {
    let mut lake = Lake::new();
    lake.case("files/excel.csv").fails(&["Line 2 is not UTF-8", "`encoding`"]);
    let read = lake.show_with("a.csv", case("files/excel.csv"), json!({"encoding": "Windows-1252"}));
    assert_eq!(read.rows(), json!([["Zürich", "12,50"]]));
    lake.show_with("a.csv", "a", json!({"encoding": "ansi"})).fails(&["no encoding `ansi`", "windows-1252"]);
}

#[test]
fn good_rows_are_shown_with_where_reading_stopped() {
    let mut lake = Lake::new();
    let lines = lake.show_with("a.jsonl", case("files/broken_late.jsonl"), json!({"limit": 100})).json();
    assert_eq!((&lines["row_count"], &lines["truncated"]), (&json!(50), &json!(true)));
    has(&lines.to_string(), &["Reading stopped", "line 51"]);
    has(&lake.case("files/broken_late.jsonl").text(), &["line 51"]);
    let bytes = lake.show("a.csv", &b"id,name\n1,Al\n2,Zo\xeb\n"[..]);
    assert_eq!(bytes.rows(), json!([["1", "Al"]]));
    has(&bytes.text(), &["stopped at line 3", "`encoding`", "\"truncated\":true"]);
    has(&lake.show("a.json", "[{\"a\": 1},\n{\"a\": 2},\n]").text(), &["[2]", "not JSON", "line 3"]);
}

#[test]
fn a_raised_limit_reads_on() {
    let mut lake = Lake::new();
    let filler = "x".repeat(1000);
    for (name, head, row) in
        [("a.csv", "n,filler\n", format!("1,{filler}\n")), ("a.jsonl", "", format!("{{\"f\":\"{filler}\"}}\n"))]
    {
        lake.show(name, head.to_owned() + &row.repeat(20_000)).json();
        lake.sim.log().clear();
        let reply =
            cli(&lake.sim, &["files", "Sales", "Bronze", "--path", &format!("Files/{name}"), "--limit", "900"]).json();
        assert_eq!(reply["row_count"], 900);
        assert!(lake.sim.log().bytes_read < 2 << 20);
    }
}

#[test]
fn secrets_in_files_are_hidden_and_counted_and_data_is_not() {
    let mut lake = Lake::new();
    for (name, masked) in [
        ("sec.xlsx", json!({"password": 1})),
        ("sec_col.csv", json!({"password": 2, "api_key": 2})),
        ("sec_kv.csv", json!({"value": 1})),
        ("sec_control.json", json!({"password": 1, "options": 1})),
        ("sec_nested.json", json!({"password": 1, "options": 1})),
        ("sec_quoted.json", json!({"password": 1, "conn": 1})),
        ("sec_title.csv", Value::Null),
    ] {
        let reply = lake.case(&format!("secrets/{name}"));
        assert!(!reply.text().contains("hunter2") && !reply.text().contains("0123456789"), "{}", reply.text());
        assert_eq!(reply.json()["masked"], masked, "{name}");
    }
    assert!(!lake.case("secrets/sec_conns.txt").text().contains("hunter2"));
    let parquet = parquet_of("password", &["hunter2".into()], Compression::SNAPPY);
    assert_eq!(lake.show("a.parquet", parquet).json()["masked"], json!({"password": 1}));
    for name in ["data_mask.csv", "data_mask.json"] {
        let reply = lake.case(&format!("secrets/{name}"));
        assert!(!reply.text().contains("***") && reply.json()["masked"].is_null(), "{}", reply.text());
    }
    for (name, content) in [
        ("a.csv", "Report,Sales\nDate,2024-01-01\n\nuser,password,n\nann,sunshine,2\n"),
        ("a.csv", "# exported 2024-01-01, by ann, v2\nuser,password,n\nann,sunshine,2\n"),
        ("a.csv", "user,password,08:00\nann,sunshine7,5\n"),
        ("a.csv", "Server,db1,Password,sunshine\na,b,c,d,e,f\n1,2,3,4,5,6\n"),
        ("a.csv", "password,sunshine7\nhost,db\n"),
        ("a.csv", "env,setting,content\nprod,password,sunshine\n"),
        ("a.json", r#"[["user","password"],["ann","sunshine"]]"#),
        ("a.json", r#"{"values":[["user","password"],["ann","sunshine"]]}"#),
        ("a.json", r#"{"columns":["user","password"],"index":[0],"data":[["ann","sunshine"]]}"#),
    ] {
        let shown = lake.show(name, content).text();
        assert!(!shown.contains("sunshine") && shown.matches("***").count() <= 2, "{shown}");
    }
    assert!(!lake.show("a.csv", "category,owner\nPassword,Help desk\n").text().contains("***"));
    let hashes = "customer_key,session_key,action,user\n5d41402abc4b2a76b9719d911017c592,7d793037a0760186574b0282f2f435e7,password,bob\n";
    assert!(!lake.show("a.csv", hashes).text().contains("***"));
}

#[test]
fn whatever_a_file_holds_the_server_answers_within_its_budget_and_stays_small() {
    let mut lake = Lake::new();
    let zstd = Compression::ZSTD(ZstdLevel::default());
    let long = ByteArray::from(vec![b'a'; 40 << 20]);
    let repeated = lake.show("a.parquet", parquet_of("v", &[long.clone(), long], zstd));
    has(&repeated.text(), &["41,943,040 characters in all"]);

    let mut book = rust_xlsxwriter::Workbook::new();
    let sheet = book.add_worksheet();
    let text = "word ".repeat(6000);
    for cell in 0..20_000 {
        sheet.write_string(cell / 400, (cell % 400) as u16, &text).unwrap();
    }
    let keys: Vec<_> = (0..600_000).map(|number| format!("\"k{number}\":1")).collect();
    for (name, content, said) in [
        ("a.xlsx", book.save_to_buffer().unwrap(), "32 MiB of cells"),
        ("a.jsonl", format!("{{{}}}\n{}", keys.join(","), "{\"a\":1}\n".repeat(50)).into(), "2,000 of 600,0"),
        ("a.csv", format!("{},b\n1,2\n", "n".repeat(3 << 20)).into(), "3,145,728 characters"),
        ("a.json", format!("[{{\"{}\":1}}]", "n".repeat(3 << 20)).into(), "3,145,728 characters"),
        ("b.csv", format!("{}\n{}", "a,".repeat(2 << 20), "1,2\n".repeat(50)).into(), "2,000 of 2,097,153"),
    ] {
        let reply = lake.show(name, content);
        assert!(reply.text().len() <= 19_000, "{name}");
        has(&reply.text(), &[said]);
    }

    #[cfg(target_os = "linux")]
    {
        let status = std::fs::read_to_string(format!("/proc/{}/status", lake.client.child.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        assert!(peak.trim().trim_end_matches(" kB").parse::<usize>().unwrap() < 192 << 10, "{peak}");
    }
}
