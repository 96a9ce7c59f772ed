use std::io::Write;

use fabric_sim::File;

use crate::support::*;

fn files(client: &mut Client, item: &str, path: &str) -> Outcome {
    client.call("fabric_files", json!({"workspace": "Sales", "item": item, "path": path}))
}

fn show(sim: &Sim, client: &mut Client, name: &str, content: impl Into<Vec<u8>>) -> Outcome {
    sim.world().workspace("Sales").item("Bronze").file(&format!("Files/{name}"), content);
    files(client, "Bronze", &format!("Files/{name}"))
}

fn exported(sim: &Sim, item: &str, sql: &str, name: &str) -> Vec<u8> {
    cli(sim, &["export", "Sales", item, sql, "--file-name", name]).ok();
    std::fs::read(sim.home().join(name)).unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn folders_list_with_their_shortcuts_and_paths_stay_inside() {
    let (sim, mut client) = start();
    assert_eq!(column(&files(&mut client, "Bronze", "").json(), "name"), json!(["Files", "Tables"]));
    has(
        &files(&mut client, "Silver", "/Files/").text(),
        &["[\"landing\",\"shortcut\"", "OneLake Sales/", "/Files/landing"],
    );
    files(&mut client, "Bronze", "Files/Landing/orders.csv").fails(&["no `Files/Landing`", "`landing`"]);
    client.call("fabric_files", json!({"workspace": "Finance", "item": "Ledger"})).fails(&["403", "Viewer"]);
    sim.log().clear();
    for path in ["../other", r"Files\..\..\x", "Files/.. /x"] {
        files(&mut client, "Bronze", path).fails(&["cannot leave its item"]);
    }
    assert!(sim.log().calls().is_empty());
    has(&show(&sim, &mut client, "%2e%2e/a b#c?d.txt", "odd").text(), &["odd"]);
    sim.switches().page_size = 1;
    for n in 0..120 {
        sim.world().workspace("Sales").item("Bronze").file(&format!("Files/many/{n}"), "");
    }
    assert_eq!(files(&mut client, "Bronze", "Files/many").json()["row_count"], 120);
}

#[test]
fn a_csv_reads_the_same_however_it_was_saved() {
    let (sim, mut client) = start();
    let utf16: Vec<u8> = "\u{feff}id\tname\r\n007\tZoë, A\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "id,name\n007,\"Zoë, A\"",
        "\u{feff}id;name\r\n007;Zoë, A\r\n;\r\n",
        "sep=|\nid|name\n007|Zoë, A\n",
        "Report;\n;\nid;name\n007;Zoë, A\n",
        "id,name,\r007,\"Zoë, A\",\r",
    ];
    for bytes in texts.map(|text| text.as_bytes().to_vec()).into_iter().chain([gzip(&utf16), utf16]) {
        let reply = show(&sim, &mut client, "a.CSV", bytes).json();
        assert_eq!(
            (&reply["columns"], &reply["rows"], &reply["truncated"]),
            (&json!(["id", "name"]), &json!([["007", "Zoë, A"]]), &json!(false)),
            "{reply}"
        );
    }
    assert_eq!(show(&sim, &mut client, "a.csv", "amount\n1,5\n2,25\n").rows(), json!([["1,5"], ["2,25"]]));
    let secret = show(&sim, &mut client, "a.csv", "source,link\ncrm,Server=x;Password=hunter2\nerp,none\n");
    assert_eq!(secret.rows()[0], json!(["crm", "Server=x;Password=***"]));
    let grouped = show(&sim, &mut client, "a.csv", "Who,,What,\nid,name,item,price\n1,a,b,2\n").json();
    assert_eq!(grouped["columns"], json!(["id", "name", "item", "price"]));
    has(&show(&sim, &mut client, "a.csv", "1,a\n2,b\n").text(), &["shown as data", "[\"1\",\"a\"]"]);
    has(&show(&sim, &mut client, "a.csv", "a,b\n1,2\n3,4,5\n6,7\n").text(), &["Row 2 has 3 fields"]);

    show(&sim, &mut client, "a.csv", "a,b\n1,\"x\n2,y\n").fails(&["line 2 is never closed"]);
}

#[test]
fn json_reads_as_an_array_as_lines_and_inside_a_wrapper() {
    let (sim, mut client) = start();
    let (one, two) = (r#"{"b": 0.10, "a": 9007199254740993}"#, "{\"a\": {\n \"x\": [1]}, \"password\": \"hunter2\"}");
    for text in [
        format!("\u{feff}[{one},\r\n{two}]"),
        format!("{one}\n\n{two}\n"),
        format!(r#"{{"n": 2, "value": [{one}, {two}]}}"#),
    ] {
        has(
            &show(&sim, &mut client, "a.json", text).text(),
            &["[0.10,\"9007199254740993\",null],\n[null,{\"x\": [1]},\"***\"]"],
        );
    }
    assert_eq!(show(&sim, &mut client, "a.json", r#"{"a": 1, "b": [2]}"#).rows(), json!([[1, [2]]]));
    show(&sim, &mut client, "a.json", "[\n{\"a\": NaN}]").fails(&["not JSON", "line 2"]);
    show(&sim, &mut client, "a.json", "[{\"a\": 1}").fails(&["ends in the middle"]);
}

#[test]
fn parquet_and_xlsx_give_back_what_was_exported() {
    let (sim, mut client) = start();
    let sql = "SELECT id, flag, big, single, exact, fraction, day, clock, moment, legacy, words, bytes FROM every_type";
    let queried = client.query("Shop", sql).rows();
    assert_eq!(show(&sim, &mut client, "a.parquet", exported(&sim, "Shop", sql, "a.parquet")).rows(), queried);
    assert_eq!(show(&sim, &mut client, "a.xlsx", exported(&sim, "Shop", sql, "a.xlsx")).rows(), queried);
    files(&mut client, "Bronze", "Files/a.xlsx#Nope").fails(&["no sheet", "`Sheet1`"]);
    show(&sim, &mut client, "b.xlsx", "not a zip").fails(&["not xlsx"]);
    show(&sim, &mut client, "b.parquet", "not parquet at all").fails(&["cannot be read"]);
}

#[test]
fn ten_gigabytes_cost_what_a_small_file_does() {
    let (sim, mut client) = start();
    let parquet = exported(&sim, "Gold", "SELECT TOP 3000 * FROM clickstream", "a.parquet");
    let footer = 8 + u32::from_le_bytes(parquet[parquet.len() - 8..][..4].try_into().unwrap()) as usize;
    let (head, tail) = parquet.split_at(parquet.len() - footer);
    for (name, head, tail) in [
        ("Files/big.parquet", head.to_vec(), tail.to_vec()),
        ("Files/big.csv", format!("a,b\n{}", "é,2\n".repeat(99_999)).into(), Vec::new()),
    ] {
        sim.world()
            .workspace("Sales")
            .item("Bronze")
            .files
            .insert(name.into(), File { head: head.into(), gap: 10 << 30, tail: tail.into() });
        sim.log().clear();
        let reply = files(&mut client, "Bronze", name).json();
        assert_eq!((&reply["row_count"], &reply["truncated"]), (&json!(50), &json!(true)));
        assert!(sim.log().bytes_read < 600_000);
    }
}

#[test]
fn a_compressed_file_cannot_exhaust_memory() {
    let (sim, mut client) = start();
    let bomb = gzip(&vec![b'a'; 1 << 20]).repeat(5000);
    assert_eq!(show(&sim, &mut client, "a.log.gz", bomb).json()["truncated"], true);
    let mut parquet = exported(&sim, "Gold", "SELECT 1 AS a", "a.parquet");
    // The first page's header now claims 2 GiB, and its data is shorter by what the header grew.
    parquet[9] -= 8;
    parquet.splice(7..8, [0xfe, 0xff, 0xff, 0xff, 0x0f]);
    show(&sim, &mut client, "a.parquet", parquet).fails(&["more than 320 MiB"]);
}

#[test]
fn a_refused_token_is_not_blamed_on_the_users_role() {
    let (sim, mut client) = start();
    sim.switches().http_faults.push(Fault::new("orders.csv", 401, "").times(2));
    files(&mut client, "Bronze", "Files/landing/orders.csv").fails(&["401", "A new token was turned down"]);
}
