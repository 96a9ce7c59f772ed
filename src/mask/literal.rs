//! Reads string literals without knowing the language, and so only ever looks nearby.

use std::ops::Range;

/// How far a rule may look from where it starts, so that time stays linear in the text.
pub const REACH: usize = 400;

pub struct Literal {
    pub content: Range<usize>,
    /// After the closing quote.
    pub end: usize,
    /// Python's f-string, with something to fill in.
    pub is_template: bool,
}

/// Where the text goes on after the characters that `skipped` accepts.
pub fn after(text: &str, at: usize, skipped: impl Fn(char) -> bool) -> usize {
    let near = &text[at..text.floor_char_boundary(at + REACH)];
    at + near.find(|c| !skipped(c)).unwrap_or(near.len())
}

pub fn after_blanks(text: &str, at: usize) -> usize {
    after(text, at, |c| c == ' ' || c == '\t')
}

/// What is within reach before `at`.
pub fn before(text: &str, at: usize) -> &str {
    &text[text.ceil_char_boundary(at.saturating_sub(REACH))..at]
}

pub fn line_before(text: &str, at: usize) -> &str {
    let near = before(text, at);
    near.rsplit('\n').next().unwrap_or(near)
}

pub fn is_quote(c: char) -> bool {
    c == '"' || c == '\''
}

/// The identifier that `text` ends with.
pub fn last_word(text: &str) -> &str {
    text.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// The quote of the string that is open at `at`, as far as its own line tells.
pub fn open_quote(text: &str, at: usize) -> Option<char> {
    let mut open = None;
    let mut characters = line_before(text, at).chars();
    while let Some(c) = characters.next() {
        match open {
            _ if c == '\\' => drop(characters.next()),
            None if is_quote(c) => open = Some(c),
            Some(quote) if quote == c => open = None,
            _ => {}
        }
    }
    open
}

/// The literal that begins at `at`, perhaps with a prefix such as `N` or `rb`.
pub fn literal_at(text: &str, at: usize) -> Option<Literal> {
    let opening = after(text, at, |c| "nNrRbBuUfFhH@".contains(c));
    let quote = text[opening..].chars().next().filter(|&c| is_quote(c))?;
    if opening - at > 2 {
        return None;
    }
    let triple = quote.to_string().repeat(3);
    let (content, end) = if text[opening..].starts_with(&triple) {
        let start = opening + 3;
        let length = text[start..].find(&triple)?;
        (start..start + length, start + length + 3)
    } else {
        let start = opening + 1;
        let close = closing_quote(text, start, quote)?;
        (start..close, text.len().min(close + 1))
    };
    let is_template = text[at..opening].contains(['f', 'F']) && text[content.clone()].contains('{');
    Some(Literal { content, end, is_template })
}

/// The end of a text that was cut closes a literal too.
fn closing_quote(text: &str, start: usize, quote: char) -> Option<usize> {
    // SQL and M have no backslash escapes, so there an "escaped" quote may be the closing one.
    let mut escaped_quote = None;
    let mut characters = text[start..].char_indices().peekable();
    while let Some((offset, c)) = characters.next() {
        if c == '\n' {
            return escaped_quote;
        }
        if c == '\\' {
            let escaped = characters.next_if(|(_, next)| *next == quote || *next == '\\');
            if escaped.is_some_and(|(_, next)| next == quote) {
                escaped_quote = escaped_quote.or(Some(start + offset + 1));
            }
        } else if c == quote && characters.next_if(|(_, next)| *next == quote).is_none() {
            return Some(start + offset);
        }
    }
    escaped_quote.or(Some(text.len()))
}

/// The items of the list that begins at `at`, up to its closing bracket. Each is the literal that it begins with.
pub fn arguments(text: &str, at: usize) -> Vec<Option<Literal>> {
    let limit = text.floor_char_boundary(at + REACH);
    let first_at = |at: usize| literal_at(text, after(text, at, char::is_whitespace));
    let mut found = vec![first_at(at)];
    let mut at = at;
    let mut depth = 0;
    while at < limit
        && let Some(c) = text[at..].chars().next()
    {
        match c {
            ',' if depth == 0 => found.push(first_at(at + 1)),
            ')' | ']' | '}' if depth == 0 => break,
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
        let inner = if is_quote(c) { literal_at(text, at) } else { None };
        at = inner.map_or(at + c.len_utf8(), |inner| inner.end);
    }
    found
}
