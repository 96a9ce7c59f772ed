//! Shows the start of a file in OneLake, reading no more of it than that takes.

mod delimited;
mod grid;
mod json;
mod parquet_file;
pub mod parquet_values;
mod workbook;

use std::io::Read;

pub use delimited::read as read_delimited;
pub use json::read as read_json;
pub use parquet_file::{first_text as parquet_first_text, row_count as parquet_row_count};

use crate::error::{Error, Result};
use crate::fabric::onelake::{FileFacts, LakePath};
use crate::mask::mask;
use crate::reply::Reply;

const FIRST_READ: u64 = 256 << 10;
/// For a file whose first row is longer than the first read.
const LONGEST_READ: u64 = 8 << 20;
const TEXT_SHOWN: usize = 64 << 10;

/// `sheet` picks from a workbook.
pub async fn preview(path: &LakePath, facts: FileFacts, rows: usize, sheet: Option<&str>) -> Result<Reply> {
    let name = path.name().to_lowercase();
    let name = name.trim_end_matches(".gz");
    match name.rsplit_once('.').map_or("", |(_, extension)| extension) {
        _ if facts.size == 0 => Ok(Reply::default().note("The file is empty.")),
        "parquet" => parquet_file::preview(path, facts, rows).await,
        "xlsx" | "xlsm" => workbook::preview(path, &facts, rows, sheet).await,
        extension => {
            let mut reply = Reply::default();
            for length in [FIRST_READ, LONGEST_READ] {
                let (text, whole) =
                    text_of(&path.read_range(&facts, 0..length.min(facts.size)).await?, facts.size <= length, length)?;
                reply = match extension {
                    "csv" | "tsv" | "psv" | "tab" => delimited::read(&text, whole, rows)?,
                    "txt" | "dat" if delimited::is_table(&text) => delimited::read(&text, whole, rows)?,
                    "json" | "jsonl" | "ndjson" => json::read(&text, whole, rows)?,
                    "ipynb" if whole => {
                        return Ok(as_text(
                            &crate::definitions::Part::new(name.into(), text.as_bytes())
                                .masked()
                                .readable()
                                .unwrap_or_default(),
                            true,
                        ));
                    }
                    "ipynb" => continue,
                    _ => return Ok(as_text(&text, whole)),
                };
                if whole || reply.tables.iter().all(|table| !table.rows.is_empty()) {
                    break;
                }
            }
            Ok(if reply.tables.is_empty() && reply.texts.is_empty() {
                reply.note("Nothing in the first 8 MiB can be shown.")
            } else {
                reply
            })
        }
    }
}

fn as_text(text: &str, whole: bool) -> Reply {
    let masked = mask(text);
    let shown = &masked[..masked.floor_char_boundary(TEXT_SHOWN)];
    let partial = !whole || shown.len() < masked.len();
    Reply { partial, ..Reply::default().text("text", shown).notes(partial.then(|| "This is the first 64 KiB.".into())) }
}

/// Also says whether it is the whole text. A gzip file is unpacked to no more than `most` bytes.
fn text_of(bytes: &[u8], mut whole: bool, most: u64) -> Result<(String, bool)> {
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
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
    let (_, _, malformed) = decoder.decode_to_string(bytes, &mut text, whole);
    if malformed || text.contains('\0') {
        let line = text.split(['\0', '\u{fffd}']).next().unwrap_or_default().matches('\n').count() + 1;
        return Err(Error::new(format!("Line {line} is not UTF-8, nor UTF-16 with a byte order mark: the file is binary, or in a code page such as Windows-1252."))
            .hint("Save it as UTF-8 (in Excel, \"CSV UTF-8\"). Of binary formats, Parquet, xlsx and gzip can be previewed."));
    }
    Ok((text, whole))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_table_survives_any_ordinary_way_of_saving_it() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..600 {
            let (delimiter, width) = (rng.choice([b',', b';', b'\t', b'|']).unwrap(), rng.usize(2..6));
            let header: Vec<_> = (0..width).map(|index| format!("name {index}")).collect();
            let values = ["1,5", "a;b", "x", "2026-01-02", "say \"hi\"", "two\nlines", "007", "é"];
            let rows: Vec<Vec<String>> = (0..rng.usize(1..9))
                .map(|_| (0..width).map(|_| rng.choice(values).unwrap().to_owned()).collect())
                .collect();
            let preamble = rng.choice(["", "Sales report\n\n", "\n"]).unwrap();
            let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(preamble.as_bytes().to_vec());
            [&header].into_iter().chain(&rows).for_each(|row| writer.write_record(row).unwrap());
            let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
            let table = read_delimited(&text, true, 50).unwrap().tables.remove(0);
            assert_eq!(table.columns, header, "{text}");
            assert_eq!(
                table
                    .rows
                    .iter()
                    .map(|row| row.iter().map(|cell| cell.text().into_owned()).collect())
                    .collect::<Vec<Vec<_>>>(),
                rows,
                "{text}"
            );
        }
    }

    #[test]
    fn json_that_is_cut_anywhere_gives_only_whole_rows() {
        let text = r#"{"count": 3, "value": [{"a": 1.50, "b": "]"}, {"a": 12345}, {"b": {"c": [1]}}]}"#;
        let all = read_json(text, true, 50).unwrap().tables.remove(0).rows;
        for end in 0..text.len() {
            for table in read_json(&text[..end], false, 50).unwrap().tables {
                assert!(
                    table.capped && table.rows.iter().zip(&all).all(|(row, whole)| whole.starts_with(row)),
                    "{end}"
                );
            }
        }
    }
}
