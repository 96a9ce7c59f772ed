//! RFC 4180, keeping what a CSV library drops: whether a field was quoted, and empty lines. Either can be all that
//! tells NULL from the empty string.

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Field {
    pub text: String,
    pub quoted: bool,
}

/// `None` if a quote is not closed, or text follows one. A line break at the very end starts no record.
pub fn parse(text: &str) -> Option<Vec<Vec<Field>>> {
    let mut rest = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut records = Vec::new();
    while !rest.is_empty() {
        let mut record = Vec::new();
        loop {
            record.push(take_field(&mut rest)?);
            let Some(after_comma) = rest.strip_prefix(',') else { break };
            rest = after_comma;
        }
        records.push(record);
        if !rest.is_empty() {
            rest = rest.strip_prefix("\r\n").or(rest.strip_prefix('\n'))?;
        }
    }
    Some(records)
}

fn take_field(rest: &mut &str) -> Option<Field> {
    if !rest.starts_with('"') {
        let (text, after) = rest.split_at(rest.find([',', '\r', '\n']).unwrap_or(rest.len()));
        *rest = after;
        return Some(Field { text: text.to_owned(), quoted: false });
    }
    let mut pieces = Vec::new();
    while let Some(inside) = rest.strip_prefix('"') {
        let (piece, after) = inside.split_once('"')?;
        pieces.push(piece);
        *rest = after;
    }
    Some(Field { text: pieces.join("\""), quoted: true })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_records_come_back_with_their_quoting() {
        let mut rng = fastrand::Rng::with_seed(11);
        for _ in 0..3000 {
            let width = rng.usize(1..4);
            let field = |rng: &mut fastrand::Rng| {
                let text: String =
                    (0..rng.usize(..4)).map(|_| rng.choice(['a', '"', ',', '\r', '\n', ' ', 'é']).unwrap()).collect();
                Field { quoted: rng.bool() || text.contains(['"', ',', '\r', '\n']), text }
            };
            let records: Vec<Vec<_>> =
                (0..rng.usize(1..5)).map(|_| (0..width).map(|_| field(&mut rng)).collect()).collect();
            let print =
                |it: &Field| if it.quoted { format!("\"{}\"", it.text.replace('"', "\"\"")) } else { it.text.clone() };
            let end = rng.choice(["\n", "\r\n"]).unwrap();
            let text: String =
                records.iter().map(|record| record.iter().map(print).collect::<Vec<_>>().join(",") + end).collect();
            assert_eq!(parse(&text), Some(records), "{text:?}");
        }
        assert_eq!(parse("a\n\"open"), None);
        assert_eq!(parse("\"a\"b"), None);
    }
}
