//! Streams one result to a file. The file gets its name only once it is whole.

mod csv;
mod destination;
mod parquet;
mod xlsx;

use std::fs::File;
use std::io::Seek;

pub use destination::Destination;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::progress;
use crate::table::{Cell, Sink, Table};
use crate::text::grouped;

const FIRST_ROWS: usize = 5;
const REPORT_EVERY: usize = 100_000;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Csv,
    Parquet,
    Xlsx,
}

impl Format {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Parquet => "parquet",
            Self::Xlsx => "xlsx",
        }
    }

    pub fn of_file(name: &str) -> Option<Self> {
        let extension = name.rsplit_once('.')?.1;
        [Self::Csv, Self::Parquet, Self::Xlsx]
            .into_iter()
            .find(|format| format.extension().eq_ignore_ascii_case(extension))
    }
}

/// What a column's cells mean, whichever engine named its type.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Bool,
    Integer,
    Float,
    Decimal,
    Date,
    Time,
    Moment,
    Binary,
    Text,
}

impl Meaning {
    fn of(table: &Table) -> Vec<Self> {
        let one = |kind: &String| match &**kind {
            "bit" | "bool" => Self::Bool,
            "tinyint" | "smallint" | "int" | "bigint" | "long" => Self::Integer,
            "real" | "float" | "number" => Self::Float,
            "decimal" | "money" => Self::Decimal,
            "date" => Self::Date,
            "time" => Self::Time,
            "datetime" | "datetime2" | "smalldatetime" => Self::Moment,
            "binary" | "varbinary" => Self::Binary,
            _ => Self::Text,
        };
        table.types.iter().map(one).collect()
    }
}

trait Writer: Send {
    fn row(&mut self, row: &[Cell]) -> Result<()>;

    /// Gives what the user should know about the file.
    fn finish(self: Box<Self>) -> Result<Vec<String>>;
}

fn unwritable(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("The export cannot be written, and no file was made: {cause}"))
}

pub struct Export {
    destination: Destination,
    format: Format,
    writer: Option<Box<dyn Writer>>,
    first: Table,
    rows: usize,
}

pub struct Exported {
    /// `None` for standard output.
    pub path: Option<std::path::PathBuf>,
    pub first: Table,
    pub rows: usize,
    pub notes: Vec<String>,
}

impl Export {
    pub fn new(destination: Destination, format: Format) -> Self {
        Self { destination, format, writer: None, first: Table::default(), rows: 0 }
    }

    fn emptied_file(&self) -> std::io::Result<File> {
        let mut file = self.destination.file().try_clone()?;
        file.set_len(0)?;
        file.rewind()?;
        Ok(file)
    }

    pub async fn finish(self) -> Result<Exported> {
        let writer = self.writer.ok_or_else(|| Error::new("The query gave no result to export."))?;
        progress::report("Finishing the file");
        let notes = tokio::task::spawn_blocking(move || writer.finish()).await.map_err(unwritable)??;
        Ok(Exported { path: self.destination.keep().await?, first: self.first, rows: self.rows, notes })
    }
}

impl Sink for Export {
    fn begin(&mut self, columns: Table) -> Result<()> {
        if self.writer.is_some() {
            return Err(Error::new("The query gives several results, and a file holds one. No file was made.")
                .hint("Export them one at a time."));
        }
        let file = self.emptied_file().map_err(unwritable)?;
        self.writer = Some(match self.format {
            Format::Csv => Box::new(csv::Csv::new(file, &columns, !self.destination.is_standard_output())?),
            Format::Parquet => Box::new(parquet::Parquet::new(file, &columns, self.destination.folder())?),
            Format::Xlsx => Box::new(xlsx::Xlsx::new(file, &columns, self.destination.folder())?),
        });
        self.first = columns;
        Ok(())
    }

    fn row(&mut self, row: Vec<Cell>) -> Result<bool> {
        if let Some(writer) = &mut self.writer {
            writer.row(&row)?;
        }
        self.rows += 1;
        if self.rows <= FIRST_ROWS {
            self.first.rows.push(row);
        } else if self.rows.is_multiple_of(REPORT_EVERY) {
            progress::report(format!("Exported {} rows", grouped(self.rows)));
        }
        Ok(true)
    }

    fn restart(&mut self) -> bool {
        (self.writer, self.rows) = (None, 0);
        true
    }
}
