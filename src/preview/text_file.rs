//! Reads on in a file of text until there are enough rows.

use std::io::Read;

use encoding_rs::{DecoderResult, Encoding, UTF_8};

use super::room::Extent;
use super::{FIRST_READ, Fetch, Format, Preview, Wanted, delimited, json};
use crate::analysis::Part;
use crate::error::{Error, Result};
use crate::mask::mask;

const LONGEST_READ: u64 = 32 << 20;
const TEXT_SHOWN: usize = 64 << 10;
const GIVE_ENCODING: &str = "If it is in a code page, give `encoding`, such as windows-1252.";

struct Text {
    text: String,
    ending: Ending,
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    EndOfFile,
    MoreToRead,
    /// The text is the whole lines before it.
    BadByte {
        line: usize,
    },
}

pub fn encoding_named(label: Option<&str>) -> Result<&'static Encoding> {
    let Some(label) = label else { return Ok(UTF_8) };
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::new(format!("There is no encoding `{}`.", crate::text::shorten(label, 100)))
            .hint("Usual ones are utf-8, utf-16le, windows-1252, windows-1250, windows-1251, shift_jis and gbk.")
    })
}

/// `bytes` is the start of the file.
pub fn read(mut bytes: Vec<u8>, wanted: &Wanted, fetch: &Fetch) -> Result<Preview> {
    let encoding = encoding_named(wanted.encoding.as_deref())?;
    let mut length = FIRST_READ;
    loop {
        let text = decode(&bytes, bytes.len() as u64 == wanted.size, length, encoding)?;
        let mut preview = parse(&text, wanted)?;
        let has_enough = preview.text.is_some() || preview.partial || preview.row_count() >= wanted.rows;
        match text.ending {
            Ending::BadByte { line } if preview.row_count() == 0 && preview.text.is_none() => {
                return Err(Error::new(format!("Line {line} is not {}.", encoding.name()))
                    .hint(format!("{GIVE_ENCODING} Of binary formats, Parquet, xlsx and gzip can be previewed.")));
            }
            Ending::BadByte { line } if preview.row_count() < wanted.rows => {
                let name = encoding.name();
                preview.leave_out(format!("Reading stopped at line {line}, which is not {name}. {GIVE_ENCODING}"));
                if let Some(table) = &mut preview.table {
                    table.capped = false;
                }
            }
            Ending::MoreToRead if !has_enough && length == LONGEST_READ => {
                preview.leave_out("A preview reads at most 32 MiB of text, whatever `limit` is.".into());
            }
            Ending::MoreToRead if !has_enough => {
                length = next_length(length, preview.row_count(), wanted.rows);
                let rest = bytes.len() as u64..length.min(wanted.size);
                bytes.extend(fetch(&[rest])?.concat());
                continue;
            }
            _ => {}
        }
        return Ok(preview);
    }
}

/// Half as much again as the rows so far suggest, so that one more round trip is usually the last.
fn next_length(length: u64, rows: usize, wanted: usize) -> u64 {
    let estimate = if rows == 0 { length * 16 } else { length * wanted as u64 / rows as u64 * 3 / 2 };
    estimate.max(2 * length).min(LONGEST_READ)
}

fn parse(Text { text, ending }: &Text, wanted: &Wanted) -> Result<Preview> {
    let extent = if *ending == Ending::EndOfFile { Extent::Whole } else { Extent::Start };
    match wanted.format() {
        Format::Delimited => delimited::read(text, extent, wanted.rows),
        Format::MaybeDelimited if delimited::is_table(text) => delimited::read(text, extent, wanted.rows),
        Format::Json => json::read(text, extent, wanted.rows),
        Format::JsonLines => json::read_lines(text, extent, wanted.rows),
        Format::Notebook if extent == Extent::Whole => {
            let part = Part::new("preview.ipynb".into(), text.as_bytes());
            let cells = part.masked().readable();
            let cells =
                cells.ok_or_else(|| Error::new(format!("The file is {}.", part.withheld().unwrap_or_default())));
            Ok(as_text(&cells?, *ending))
        }
        Format::Notebook => Ok(Preview::default()),
        _ if text.is_empty() && extent == Extent::Start => Ok(Preview::default()),
        _ => Ok(as_text(text, *ending)),
    }
}

fn as_text(text: &str, ending: Ending) -> Preview {
    let masked = mask(text);
    let shown = &masked[..masked.floor_char_boundary(TEXT_SHOWN)];
    let mut preview = Preview { text: Some(shown.to_owned()), ..Preview::default() };
    if ending == Ending::MoreToRead || shown.len() < masked.len() {
        preview.leave_out("This is the first 64 KiB.".into());
    }
    preview
}

/// A gzip file is unpacked to no more than `most` bytes. A byte order mark overrides `encoding`.
fn decode(bytes: &[u8], mut whole: bool, most: u64, encoding: &'static Encoding) -> Result<Text> {
    let mut unpacked = Vec::new();
    let bytes = if bytes.starts_with(&[0x1f, 0x8b]) {
        match flate2::read::MultiGzDecoder::new(bytes).take(most).read_to_end(&mut unpacked) {
            Err(error) if whole => return Err(Error::new(format!("The gzip data is broken: {error}"))),
            _ => whole &= (unpacked.len() as u64) < most,
        }
        &unpacked
    } else {
        bytes
    };
    let mut decoder = encoding.new_decoder();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, whole);
    let malformed = matches!(result, DecoderResult::Malformed(..)).then_some(text.len());
    let Some(bad) = text.find('\0').or(malformed) else {
        return Ok(Text { text, ending: if whole { Ending::EndOfFile } else { Ending::MoreToRead } });
    };
    text.truncate(text[..bad].rfind('\n').map_or(0, |end| end + 1));
    let line = text.matches('\n').count() + 1;
    Ok(Text { text, ending: Ending::BadByte { line } })
}
