//! Works out how a delimited file separates and quotes its values.

use std::collections::HashMap;

use super::grid::looks_like_a_value;
use super::room::Extent;

const DELIMITERS: [u8; 4] = *b",;\t|";
const ROWS_JUDGED: usize = 60;
const BYTES_JUDGED: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    /// A quote inside a value is written twice.
    Doubled,
    /// It follows a backslash, as Spark writes it.
    Backslash,
    /// Quotes are text like any other, as in plain TSV.
    None,
}

#[derive(Clone, Copy)]
pub struct Dialect {
    /// A file of one column has none.
    pub delimiter: Option<u8>,
    pub quoting: Quoting,
}

/// From the least to the most harm.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    QuoteInPlainValue,
    TextAfterQuote { at: usize },
    NeverClosed { at: usize },
}

impl Dialect {
    /// `whole` says that `text` is all of the file.
    pub fn new(text: &str, extent: Extent, delimiter: Option<u8>) -> Self {
        let with = |quoting| Self { delimiter, quoting };
        let doubled = with(Quoting::Doubled).worst_flaw(text, extent);
        if doubled.is_some() && text.contains("\\\"") && with(Quoting::Backslash).worst_flaw(text, extent).is_none() {
            return with(Quoting::Backslash);
        }
        let is_plain = match doubled {
            None | Some(Flaw::QuoteInPlainValue) => false,
            Some(_) if delimiter == Some(b'\t') => true,
            Some(Flaw::TextAfterQuote { .. }) => {
                let widths: Vec<_> = with(Quoting::None).records(text).take(ROWS_JUDGED).map(|row| row.len()).collect();
                widths.iter().all(|width| *width == widths[0])
            }
            Some(Flaw::NeverClosed { .. }) => false,
        };
        with(if is_plain { Quoting::None } else { Quoting::Doubled })
    }

    pub fn records(self, text: &str) -> impl Iterator<Item = csv::StringRecord> {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(self.delimiter.unwrap_or(0)).has_headers(false).flexible(true);
        builder.quoting(self.quoting != Quoting::None).escape((self.quoting == Quoting::Backslash).then_some(b'\\'));
        builder.from_reader(text.as_bytes()).into_records().map_while(Result::ok)
    }

    /// The parser minds none of these, and would drop quotes or swallow rows.
    pub fn worst_flaw(self, text: &str, extent: Extent) -> Option<Flaw> {
        if self.quoting == Quoting::None {
            return None;
        }
        let bytes = text.as_bytes();
        let ends_value = |byte: u8| Some(byte) == self.delimiter || byte == b'\n' || byte == b'\r';
        let mut worst = None;
        let mut at = 0;
        while let Some(offset) = memchr::memchr(b'"', &bytes[at..]) {
            let opening = at + offset;
            if opening > 0 && !ends_value(bytes[opening - 1]) {
                worst = worst.or(Some(Flaw::QuoteInPlainValue));
                at = opening + 1;
                continue;
            }
            let Some(closing) = self.closing_quote(bytes, opening + 1) else {
                // The rest of a file that is cut may well close a short value.
                let is_open = extent == Extent::Whole || bytes.len() - opening > BYTES_JUDGED / 2;
                return if is_open { Some(Flaw::NeverClosed { at: opening }) } else { worst };
            };
            at = closing + 1;
            if bytes.get(at).is_some_and(|byte| !ends_value(*byte)) && worst <= Some(Flaw::QuoteInPlainValue) {
                worst = Some(Flaw::TextAfterQuote { at: opening });
            }
        }
        worst
    }

    fn closing_quote(self, bytes: &[u8], mut at: usize) -> Option<usize> {
        loop {
            match bytes.get(at..)? {
                [] => return None,
                [b'\\', ..] if self.quoting == Quoting::Backslash => at += 2,
                [b'"', b'"', ..] => at += 2,
                [b'"', ..] => return Some(at),
                _ => at += 1,
            }
        }
    }
}

pub struct Fit {
    pub delimiter: u8,
    /// Rows that split into the commonest number of fields, and all that were judged.
    pub even: usize,
    pub judged: usize,
    fields: usize,
}

pub fn best_fit(text: &str, extent: Extent) -> Option<Fit> {
    let three_lines: usize = text.split_inclusive('\n').take(3).map(str::len).sum();
    let start = &text[..text.floor_char_boundary(BYTES_JUDGED.max(three_lines))];
    let fits = DELIMITERS
        .iter()
        .filter_map(|&delimiter| fit(start, if start.len() == text.len() { extent } else { Extent::Start }, delimiter));
    // Of two that fit alike, the comma is the one more often found inside values.
    fits.max_by_key(|fit| (fit.even, fit.delimiter != b',', fit.fields))
}

/// A mark that splits some values but not the line above them is a decimal comma, or prose.
fn fit(text: &str, extent: Extent, delimiter: u8) -> Option<Fit> {
    let rows: Vec<_> = Dialect::new(text, extent, Some(delimiter)).records(text).take(ROWS_JUDGED).collect();
    let mut counts = HashMap::<usize, usize>::new();
    for row in rows.iter().filter(|row| row.len() > 1) {
        *counts.entry(row.len()).or_default() += 1;
    }
    let (fields, even) = counts.into_iter().max_by_key(|&(fields, rows)| (rows, fields))?;
    let first = rows.iter().position(|row| row.len() > 1)?;
    let last = rows.iter().rposition(|row| row.len() > 1)?;
    if first > 0 {
        let begins_with_values = rows[first].iter().all(|field| field.is_empty() || looks_like_a_value(field))
            || looks_like_a_value(&rows[first][0]);
        let has_gaps = rows[first..last].iter().any(|row| row.len() == 1);
        if begins_with_values || has_gaps || first == last {
            return None;
        }
    }
    let unsplit_later = rows[first..].iter().filter(|row| row.len() == 1).count();
    (unsplit_later <= even.min(rows.len() / 2)).then_some(Fit { delimiter, even, judged: rows.len(), fields })
}
