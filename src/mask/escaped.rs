//! Secrets in code that is itself kept in a string, as JSON keeps a model's M or a pipeline's SQL.

use std::ops::Range;

use super::{Reading, find_plain};

/// A report's JSON holds JSON in strings, whose strings hold DAX.
const DEEPEST: usize = 3;

pub fn find(text: &str, reading: Reading, depth: usize) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    if depth > DEEPEST {
        return found;
    }
    // Which quotes open and which close does not matter: only a string can have escapes.
    let mut start = 0;
    let mut escaped = usize::MAX;
    let mut has_escape = false;
    let bytes = text.as_bytes();
    for at in memchr::memchr3_iter(b'"', b'\\', b'\n', bytes).chain([bytes.len()]) {
        if at == escaped && at < bytes.len() {
            continue;
        }
        if bytes.get(at) == Some(&b'\\') {
            has_escape = true;
            escaped = at + 1;
            continue;
        }
        if has_escape {
            let inside = in_string(&text[start..at], reading, depth);
            found.extend(inside.into_iter().map(|range| start + range.start..start + range.end));
        }
        start = at + 1;
        has_escape = false;
    }
    found
}

fn in_string(string: &str, reading: Reading, depth: usize) -> Vec<Range<usize>> {
    let mut plain = String::with_capacity(string.len());
    // After each escape, the offset in `plain` and the one in `string`.
    let mut offsets = vec![(0, 0)];
    let mut rest = string;
    while let Some((text, escape)) = rest.split_once('\\') {
        plain.push_str(text);
        let (meant, length) = unescape(escape);
        plain.push(meant);
        rest = &escape[length..];
        offsets.push((plain.len(), string.len() - rest.len()));
    }
    plain.push_str(rest);
    if plain.len() == string.len() {
        return Vec::new();
    }
    let in_source = |at: usize| {
        let (own, source) = offsets[offsets.partition_point(|(own, _)| *own <= at) - 1];
        source + at - own
    };
    let mut found = find_plain(&plain, reading);
    found.extend(find(&plain, reading, depth + 1));
    found.into_iter().map(|range| in_source(range.start)..in_source(range.end)).collect()
}

/// The character that a backslash before `escape` stands for, and how much of `escape` that takes.
fn unescape(escape: &str) -> (char, usize) {
    match escape.chars().next() {
        Some('n') => ('\n', 1),
        Some('r') => ('\r', 1),
        Some('t') => ('\t', 1),
        Some(same @ ('"' | '\'' | '\\' | '/')) => (same, 1),
        Some('u') => {
            let code = escape.get(1..5).and_then(|digits| u32::from_str_radix(digits, 16).ok());
            code.and_then(char::from_u32).map_or(('\\', 0), |meant| (meant, 5))
        }
        _ => ('\\', 0),
    }
}

/// If `text` is JSON, trims each secret to the string that it begins in, and to whole escapes.
pub fn keep_json_whole(text: &str, found: Vec<Range<usize>>) -> Vec<Range<usize>> {
    if found.is_empty() || serde_json::from_str::<serde::de::IgnoredAny>(text).is_err() {
        return found;
    }
    let mut quotes = Vec::new();
    let mut escapes: Vec<Range<usize>> = Vec::new();
    for at in memchr::memchr2_iter(b'"', b'\\', text.as_bytes()) {
        if escapes.last().is_some_and(|escape| escape.contains(&at)) {
            continue;
        }
        match &text.as_bytes()[at..] {
            [b'"', ..] => quotes.push(at),
            [_, b'u', ..] => escapes.push(at..at + 6),
            _ => escapes.push(at..at + 2),
        }
    }
    let escape_around =
        |at: usize| escapes.get(escapes.partition_point(|escape| escape.end <= at)).filter(|escape| escape.start < at);
    let mut kept = Vec::new();
    for secret in found {
        let quotes_before = quotes.partition_point(|&quote| quote < secret.start);
        if quotes_before % 2 == 0 {
            if text[secret.clone()].bytes().all(|byte| byte.is_ascii_digit()) {
                kept.push(secret);
            }
            continue;
        }
        let start = escape_around(secret.start).map_or(secret.start, |escape| escape.start);
        let end = escape_around(secret.end).map_or(secret.end, |escape| escape.end).min(quotes[quotes_before]);
        if start < end {
            kept.push(start..end);
        }
    }
    kept
}
