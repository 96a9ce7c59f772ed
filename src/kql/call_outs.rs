//! A query can make the server contact another one, and so carry data out or write there.

use crate::config::is_within;
use crate::text::shorten;

/// These compute on the rows that they are given, and reach nothing else.
const PLUGINS: &[&str] = &[
    "active_users_count",
    "activity_counts_metrics",
    "activity_engagement",
    "activity_metrics",
    "autocluster",
    "bag_unpack",
    "basket",
    "dcount_intersect",
    "diffpatterns",
    "diffpatterns_text",
    "funnel_sequence",
    "funnel_sequence_completion",
    "geo_line_lookup",
    "geo_polygon_lookup",
    "ipv4_lookup",
    "ipv6_lookup",
    "narrow",
    "new_activity_metrics",
    "pivot",
    "preview",
    "rolling_percentile",
    "rows_near",
    "schema_merge",
    "sequence_detect",
    "session_count",
    "sliding_window_counts",
];

/// Why the query is refused, if it is. In `code` each string is `''`, and `strings` has them in order.
pub fn find(code: &str, strings: &[&str]) -> Option<String> {
    let mut at = 0;
    let mut quotes_before = 0;
    for piece in code.split_inclusive(|c| !is_in_word(c)) {
        let word = piece.trim_end_matches(|c| !is_in_word(c));
        let rest = code[at + word.len()..].trim_start();
        let is_field = code[..at].ends_with('.') && !rest.starts_with('(');
        match word {
            _ if is_field => {}
            "externaldata" | "external_data" | "inline_external_table" => {
                return Some(format!("`{word}` makes the server contact a URL."));
            }
            "evaluate" if !rest.starts_with(['=', ',', ')', '|']) && !PLUGINS.contains(&plugin(rest)) => {
                let name = shorten(plugin(rest), 60);
                return Some(format!("The plugin `{name}` is not one that is known to stay inside the database."));
            }
            "cluster" if rest.starts_with('(') => {
                let argument = rest[1..].trim_start().trim_start_matches('@').strip_prefix("''");
                let is_literal = argument.is_some_and(|after| after.trim_start().starts_with(')'));
                if !is_literal || !strings.get(quotes_before / 2).is_some_and(|literal| is_eventhouse(literal)) {
                    return Some(
                        "`cluster` may name only a Fabric eventhouse, by its query URI as one literal.".into(),
                    );
                }
            }
            _ => {}
        }
        at += piece.len();
        quotes_before += usize::from(piece.ends_with('\''));
    }
    None
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The name after `evaluate` and its hints.
fn plugin(mut rest: &str) -> &str {
    while let Some(hint) = rest.strip_prefix("hint.") {
        let Some(value) = hint.trim_start_matches(is_in_word).trim_start().strip_prefix('=') else { break };
        rest = value.trim_start().trim_start_matches(is_in_word).trim_start();
    }
    let name = &rest[..rest.find(|c| !is_in_word(c)).unwrap_or(rest.len())];
    if rest[name.len()..].trim_start().starts_with('(') { name } else { "" }
}

fn is_eventhouse(literal: &str) -> bool {
    let host = literal.trim_matches(['\'', '"']).trim_start_matches("https://").trim_end_matches('/');
    is_within(&host.to_ascii_lowercase(), "kusto.fabric.microsoft.com")
}
