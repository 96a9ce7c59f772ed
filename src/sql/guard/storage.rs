//! A plain SELECT can make the server contact a URL, and a URL can carry data out. Only OneLake is allowed.

use super::Refusal;
use super::lexer::{Kind, Token};
use super::rules::Place;
use crate::config::is_within;

/// Options that only say how to parse the file. The others name further files or stores, or write one.
const OPTIONS: &[&str] = &[
    "FORMAT",
    "FIRSTROW",
    "LASTROW",
    "HEADER_ROW",
    "FIELDTERMINATOR",
    "ROWTERMINATOR",
    "FIELDQUOTE",
    "ESCAPECHAR",
    "CODEPAGE",
    "DATAFILETYPE",
    "PARSER_VERSION",
    "DATA_COMPRESSION",
    "ROWS_PER_BATCH",
    "MAXERRORS",
    "ROWSET_OPTIONS",
    "SINGLE_BLOB",
    "SINGLE_CLOB",
    "SINGLE_NCLOB",
];
const FILE_FUNCTIONS: &[&str] = &[
    "fn_get_audit_file",
    "fn_get_audit_file_v2",
    "fn_xe_file_target_read_file",
    "fn_xe_telemetry_blob_target_read_file",
    "fn_trace_gettable",
    "fn_dump_dblog",
];
const OUTSIDE: &str = "makes the server contact storage that may be outside OneLake";
const USE_ONELAKE: &str = "Give one literal: a relative path, or a URL on https://onelake.dfs.fabric.microsoft.com/.";

pub fn check_openrowset(start: Place) -> Result<(), Refusal> {
    if !start.has(1, &["("]) || !start.has(2, &["BULK"]) {
        return start
            .refuse("can run commands on another server", "Only OPENROWSET(BULK 'path') on OneLake is allowed.");
    }
    let listed = start.has(3, &["("]);
    let mut at = if listed { 4 } else { 3 };
    loop {
        if !is_onelake_literal(start, at) {
            return start.refuse(OUTSIDE, USE_ONELAKE);
        }
        at += 1;
        if !listed {
            break;
        }
        at += 1;
        if start.has(at - 1, &[")"]) {
            break;
        }
    }
    while start.has(at, &[","]) {
        if !start.has(at + 1, OPTIONS) {
            let option = Place { index: (start.index + at.unsigned_abs() + 1).min(start.tokens.len() - 1), ..start };
            return option
                .refuse("is not an OPENROWSET option that only reads", "Keep to options that describe the format.");
        }
        at += if start.has(at + 2, &["="]) { 4 } else { 2 };
    }
    if start.has(at, &[")"]) { Ok(()) } else { start.refuse(OUTSIDE, USE_ONELAKE) }
}

pub fn check_file_function(place: Place, token: &Token) -> Result<(), Refusal> {
    let reads_a_file = place.has(1, &["("]) && token.is_named(FILE_FUNCTIONS);
    if reads_a_file && !is_onelake_literal(place, 2) { place.refuse(OUTSIDE, USE_ONELAKE) } else { Ok(()) }
}

fn is_onelake_literal(place: Place, offset: isize) -> bool {
    place.at(offset).is_some_and(|path| path.kind == Kind::Text && is_onelake(&path.value))
        && place.has(offset + 1, &[",", ")"])
}

/// Strict rather than clever, so that no URL parser could see another host here.
fn is_onelake(path: &str) -> bool {
    if path.contains(|c: char| c == '\\' || c.is_control()) {
        return false;
    }
    let Some((scheme, rest)) = path.split_once("://") else {
        // Other scripts' colons and slashes may turn into ASCII ones on the server.
        let head: String = path.chars().take_while(|&c| c != '/').collect();
        return head.is_ascii() && !path.contains(':') && !path.contains("//");
    };
    let authority = rest.split('/').next().unwrap_or_default().to_ascii_lowercase();
    let host = match (scheme.to_ascii_lowercase().as_str(), authority.split_once('@')) {
        ("https", None) => &authority[..],
        ("abfss", Some((workspace, host))) if workspace.chars().all(|c| c.is_alphanumeric() || "-_ .".contains(c)) => {
            host
        }
        _ => return false,
    };
    ["dfs", "blob", "onelake"].iter().any(|service| is_within(host, &format!("{service}.fabric.microsoft.com")))
}
