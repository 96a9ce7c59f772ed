//! Reads ADO.NET, ODBC and JDBC connection strings.

/// `key=value;` pairs. A value may be in braces or quotes, with the closing mark doubled inside.
pub fn pairs(mut text: &str) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    while let Some((key, rest)) = text.split_once('=') {
        let key = key.rsplit(';').next().unwrap_or(key).trim().to_lowercase();
        let rest = rest.trim_start();
        let mut value = String::new();
        if let Some(opener @ ('{' | '"' | '\'')) = rest.chars().next() {
            let closer = if opener == '{' { '}' } else { opener };
            text = rest;
            while text.starts_with(if value.is_empty() && text.len() == rest.len() { opener } else { closer }) {
                value.extend((text.len() < rest.len()).then_some(closer));
                let (piece, after) = text[1..].split_once(closer).unwrap_or((&text[1..], ""));
                value.push_str(piece);
                text = after;
            }
        } else {
            let (plain, after) = rest.split_once(';').unwrap_or((rest, ""));
            (value, text) = (plain.trim().to_owned(), after);
        }
        pairs.push((key, value));
    }
    pairs
}
