//! What holds for every item of `tests/estate`, which has each item type and construct that is read.

use std::path::{Path, PathBuf};

use crate::support::*;

fn estate() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/estate")
}

#[test]
fn every_link_has_its_file_and_line() {
    let sim = Sim::start();
    let reply = cli(&sim, &["lineage", estate().to_str().unwrap()]).json();
    let mut links = String::new();
    for row in reply["rows"].as_array().unwrap() {
        let cells: Vec<_> = row.as_array().unwrap().iter().filter_map(Value::as_str).collect();
        links.push_str(&format!("{}\n", cells.join(" | ")));
    }
    assert!(links == include_str!("links.txt"), "links.txt would be:\n{links}");
    assert_eq!(reply["not_read"], Value::Null);
}
