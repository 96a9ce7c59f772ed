//! One file that works offline. Its policy lets nothing run but its own script, and nothing load at all.

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Handover;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(include_str!("model.js"), include_str!("lineage.js"), include_str!("pages.js"));

fn allowed(text: &str) -> String {
    format!("'sha256-{}'", BASE64_STANDARD.encode(digest(&SHA256, text.as_bytes())))
}

pub fn page(handover: &Handover) -> String {
    // A browser hashes the text with its line ends made plain, and a checkout on Windows may have others.
    let style = STYLE.replace('\r', "");
    let script = SCRIPT.replace('\r', "");
    // All of the estate's text is in this data, and the script shows it only as text.
    let data = serde_json::json!(handover).to_string().replace('<', "\\u003c");
    let policy = format!(
        "default-src 'none'; style-src {}; script-src {}; base-uri 'none'; form-action 'none'",
        allowed(&style),
        allowed(&script)
    );
    format!(
        r##"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Hand-over</title>
<style>{style}</style>
<header>
<strong id="title"></strong>
<nav aria-label="Views"><a href="#overview">Overview</a><a href="#review">Findings</a><a href="#lineage">Lineage</a></nav>
<button id="theme" type="button">Light or dark</button>
</header>
<aside>
<input id="search" type="search" placeholder="Search  ( / )" aria-label="Search names and code">
<nav id="index" aria-label="Items"></nav>
</aside>
<main id="main" tabindex="-1"></main>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
</html>
"##
    )
}
