//! Secrets that a record keeps apart from their name: pipeline parameters, library variables, a model's M
//! parameters, HTTP headers and XML settings.

use super::assigned::{Name, after_assignment};
use super::literal::{REACH, after, after_blanks, before, is_quote, last_word, literal_at};
use super::names::is_among;

const VALUE_KEYS: &str = "value defaultValue default currentValue expression";

/// `{"name": "password", "value": "…"}`, in either order.
pub fn find_beside(name: &mut Name) {
    let text = name.text;
    let head = before(text, name.place.start);
    let Some(label) = head.trim_end_matches(is_quote).trim_end().strip_suffix([':', '=']) else { return };
    let label = last_word(label.trim_end().trim_end_matches(is_quote)).to_ascii_lowercase();
    let is_typed = label == "type" && text[name.place.clone()].eq_ignore_ascii_case("SecureString");
    if !is_typed && !is_among(&label, "name key variablename parametername setting parameter header") {
        return;
    }
    let own_end = name.place.end + usize::from(text[name.place.end..].starts_with(is_quote));
    if !find_in_members(name, own_end, text.len())
        && let Some(opening) = head.rfind(['{', '}', '<', '['])
        && !head[opening..].starts_with('}')
    {
        let start = name.place.start - head.len() + opening + 1;
        find_in_members(name, start, name.place.start);
    }
}

/// `"password": {"type": "string", "defaultValue": "…"}`. `at` follows the brace.
pub fn find_inside(name: &mut Name, at: usize) {
    find_in_members(name, at, name.text.len());
}

/// Says whether the record has its value between `at` and `end`.
fn find_in_members(name: &mut Name, mut at: usize, end: usize) -> bool {
    let text = name.text;
    let end = end.min(at + 2 * REACH);
    while at < end {
        at = after(text, at, |c| c.is_whitespace() || c == ',');
        let key = match literal_at(text, at) {
            Some(literal) => (&text[literal.content], literal.end),
            None => {
                let key_end = after(text, at, char::is_alphanumeric);
                (&text[at..key_end], key_end)
            }
        };
        let (key, key_end) = key;
        let Some(value) = after_assignment(text, key_end).filter(|_| !key.is_empty()) else { return false };
        let value = after_blanks(text, value);
        if is_among(key, VALUE_KEYS) {
            if text[value..].starts_with('{') {
                at = value + 1;
                continue;
            }
            offer(name, key, value);
            return true;
        }
        at = literal_at(text, value).map_or_else(|| after(text, value, char::is_alphanumeric), |literal| literal.end);
    }
    false
}

fn offer(name: &mut Name, key: &str, at: usize) {
    let text = name.text;
    if key == "expression" {
        // TMSL keeps M as a JSON string, or a list of them. Only a text literal at its start is the value.
        let first = after(text, at, |c| c == '[' || c.is_whitespace());
        if text[first..].starts_with("\"\\\"") {
            let start = first + 3;
            let length = text[start..after(text, start, |c| c != '\n')].find("\\\"").unwrap_or(0);
            name.offer(start..start + length, name.telling);
        }
        return;
    }
    match literal_at(text, at) {
        Some(literal) if literal.is_template => {}
        Some(literal) => name.offer(literal.content, name.telling),
        None => name.bare(at),
    }
}
