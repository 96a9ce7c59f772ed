//! Shows the start of a file, reading no more of it than that takes. The readers run in a process of their own.

mod delimited;
mod dialect;
mod grid;
mod json;
mod parquet_bytes;
mod parquet_file;
pub mod parquet_values;
mod room;
mod text_file;
mod workbook;
pub mod worker;

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
pub use delimited::read as read_delimited;
pub use json::read as read_json;
pub use parquet_bytes::{first_text as parquet_first_text, row_count as parquet_row_count};
pub use room::Extent;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
pub use text_file::encoding_named;

use crate::error::Result;
use crate::table::{Origin, Table};

const FIRST_READ: u64 = 256 << 10;

#[derive(Serialize, Deserialize)]
pub struct Wanted {
    pub name: String,
    pub size: u64,
    pub rows: usize,
    /// Of a workbook.
    pub sheet: Option<String>,
    /// Of text that has no byte order mark. By default UTF-8.
    pub encoding: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Parquet,
    Workbook,
    Delimited,
    /// A table if its lines split evenly, and otherwise text.
    MaybeDelimited,
    Json,
    JsonLines,
    Notebook,
    Text,
}

impl Wanted {
    fn format(&self) -> Format {
        let name = self.name.to_lowercase();
        match name.trim_end_matches(".gz").rsplit_once('.').map_or("", |(_, extension)| extension) {
            "parquet" => Format::Parquet,
            "xlsx" | "xlsm" => Format::Workbook,
            "csv" | "tsv" | "psv" | "tab" => Format::Delimited,
            "txt" | "dat" => Format::MaybeDelimited,
            "json" => Format::Json,
            "jsonl" | "ndjson" => Format::JsonLines,
            "ipynb" => Format::Notebook,
            _ => Format::Text,
        }
    }

    /// What its reader will ask for first.
    fn first_range(&self) -> Range<u64> {
        match self.format() {
            Format::Parquet => parquet_bytes::footer(self.size),
            Format::Workbook if self.size <= workbook::LARGEST_FILE => 0..self.size,
            Format::Workbook => 0..0,
            _ => 0..self.size.min(FIRST_READ),
        }
    }
}

/// Gives ranges of the file, in one round trip.
type Fetch = Arc<dyn Fn(&[Range<u64>]) -> Result<Vec<Bytes>> + Send + Sync>;

/// Unmasked, like every service's result.
#[derive(Default, Serialize, Deserialize)]
pub struct Preview {
    /// How it was read, such as the delimiter or the sheet.
    pub facts: Map<String, Value>,
    pub notes: Vec<String>,
    pub table: Option<Table>,
    pub text: Option<String>,
    /// It leaves out more than further rows. A note says what.
    pub partial: bool,
}

impl Preview {
    fn of(table: Table) -> Self {
        Self { table: Some(Table { origin: Origin::File, ..table }), ..Self::default() }
    }

    fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.facts.insert(key.to_owned(), value.into());
        self
    }

    fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    fn leave_out(&mut self, note: String) {
        self.partial = true;
        self.notes.push(note);
    }

    fn row_count(&self) -> usize {
        self.table.as_ref().map_or(0, |table| table.rows.len())
    }
}

fn read(wanted: &Wanted, fetch: &Fetch) -> Result<Preview> {
    let first = || fetch(&[wanted.first_range()]).map(|mut pieces| pieces.pop().unwrap_or_default());
    match wanted.format() {
        _ if wanted.size == 0 => Ok(Preview::default().note("The file is empty.")),
        Format::Parquet => parquet_file::read(wanted, fetch),
        Format::Workbook => workbook::read(first()?, wanted),
        _ => {
            let start = first()?;
            // pandas and Spark name Parquet files in many ways.
            if start.starts_with(b"PAR1\x15") {
                return parquet_file::read(wanted, fetch);
            }
            text_file::read(start.into(), wanted, fetch)
        }
    }
}
