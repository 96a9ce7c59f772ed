//! Parquet, exact and typed.
//!
//! The schema comes first in the writing, but the wire tells neither a decimal's scale nor whether a time uses
//! its seventh digit. So rows go to a spool while each column rules out the types that cannot hold its values,
//! and the file is written afterwards.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;
use std::sync::Arc;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::{Meaning, Writer, unwritable};
use crate::error::Result;
use crate::table::{Cell, Table};
use crate::text::significant_digits;

const GROUP_BYTES: usize = 16 << 20;
const NULL: u32 = u32::MAX;
const DECIMAL_DIGITS: usize = 38;

type Fallible<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Bool,
    Int64,
    Double,
    Decimal,
    Date,
    Time { nanos: bool },
    Moment { nanos: bool, utc: bool },
    Binary,
}

struct Column {
    name: String,
    /// Best first. When none is left, the column is text.
    candidates: Vec<Encoding>,
    typed: bool,
    whole_digits: usize,
    scale: usize,
}

impl Column {
    fn new(name: String, meaning: Meaning) -> Self {
        let moments =
            [false, true].into_iter().flat_map(|nanos| [false, true].map(|utc| Encoding::Moment { nanos, utc }));
        let candidates = match meaning {
            Meaning::Bool => vec![Encoding::Bool],
            Meaning::Integer => vec![Encoding::Int64],
            Meaning::Float => vec![Encoding::Double, Encoding::Decimal],
            Meaning::Decimal => vec![Encoding::Decimal],
            Meaning::Date => vec![Encoding::Date],
            Meaning::Time => vec![Encoding::Time { nanos: false }, Encoding::Time { nanos: true }],
            Meaning::Moment => moments.collect(),
            Meaning::Binary => vec![Encoding::Binary],
            Meaning::Text => Vec::new(),
        };
        Self { name, candidates, typed: meaning != Meaning::Text, whole_digits: 0, scale: 0 }
    }

    fn admit(&mut self, text: &str) {
        if self.candidates.contains(&Encoding::Decimal) {
            let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
            self.whole_digits = self.whole_digits.max(whole.trim_start_matches(['-', '0']).len());
            self.scale = self.scale.max(fraction.len());
        }
        let scale = self.scale;
        let fits = self.whole_digits + self.scale <= DECIMAL_DIGITS;
        self.candidates.retain(|&encoding| match encoding {
            Encoding::Bool | Encoding::Binary => true,
            Encoding::Double => is_a_double(text),
            Encoding::Decimal => fits && units(text, scale).is_some(),
            other => integer(other, text).is_some(),
        });
    }

    fn field(&self) -> Fallible<Arc<Type>> {
        let unit = |nanos| if nanos { TimeUnit::NANOS } else { TimeUnit::MICROS };
        let (physical, logical) = match self.candidates.first() {
            Some(Encoding::Bool) => (Physical::BOOLEAN, None),
            Some(Encoding::Int64) => (Physical::INT64, None),
            Some(Encoding::Double) => (Physical::DOUBLE, None),
            Some(Encoding::Decimal) => {
                (Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::decimal(self.scale.try_into()?, 38)))
            }
            Some(Encoding::Date) => (Physical::INT32, Some(LogicalType::Date)),
            Some(&Encoding::Time { nanos }) => (Physical::INT64, Some(LogicalType::time(false, unit(nanos)))),
            Some(&Encoding::Moment { nanos, utc }) => (Physical::INT64, Some(LogicalType::timestamp(utc, unit(nanos)))),
            Some(Encoding::Binary) => (Physical::BYTE_ARRAY, None),
            None => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        let mut field = Type::primitive_type_builder(&self.name, physical)
            .with_repetition(Repetition::OPTIONAL)
            .with_logical_type(logical);
        if physical == Physical::FIXED_LEN_BYTE_ARRAY {
            field = field.with_length(16).with_precision(38).with_scale(self.scale.try_into()?);
        }
        Ok(Arc::new(field.build()?))
    }

    fn write(&self, writer: &mut ColumnWriter, cells: &[Option<&str>]) -> Fallible<()> {
        fn all<T>(cells: &[Option<&str>], convert: impl Fn(&str) -> Option<T>) -> Fallible<Vec<T>> {
            Ok(cells
                .iter()
                .flatten()
                .map(|text| convert(text))
                .collect::<Option<_>>()
                .ok_or("a value does not fit its column")?)
        }
        let (levels, encoding): (Vec<i16>, _) =
            (cells.iter().map(|cell| cell.is_some().into()).collect(), self.candidates.first().copied());
        let levels = Some(&levels[..]);
        let bytes = |text: &str| {
            Some(ByteArray::from(if encoding.is_some() { hex::decode(text.get(2..)?).ok()? } else { text.into() }))
        };
        match writer {
            ColumnWriter::BoolColumnWriter(writer) => {
                writer.write_batch(&all(cells, |text| text.parse().ok())?, levels, None)
            }
            ColumnWriter::Int32ColumnWriter(writer) => {
                writer.write_batch(&all(cells, |text| integer(encoding?, text)?.try_into().ok())?, levels, None)
            }
            ColumnWriter::Int64ColumnWriter(writer) => {
                writer.write_batch(&all(cells, |text| integer(encoding?, text))?, levels, None)
            }
            ColumnWriter::DoubleColumnWriter(writer) => {
                writer.write_batch(&all(cells, |text| text.parse().ok())?, levels, None)
            }
            ColumnWriter::ByteArrayColumnWriter(writer) => writer.write_batch(&all(cells, bytes)?, levels, None),
            ColumnWriter::FixedLenByteArrayColumnWriter(writer) => writer.write_batch(
                &all(cells, |text| Some(units(text, self.scale)?.to_be_bytes().to_vec().into()))?,
                levels,
                None,
            ),
            _ => return Err("an unexpected column type".into()),
        }?;
        Ok(())
    }
}

/// Whether some double prints as these digits, to however many places they have.
fn is_a_double(text: &str) -> bool {
    let digits = significant_digits(text);
    text.parse::<f64>().is_ok_and(|number| {
        !number.is_finite()
            || digits.len() <= 15
            || [format!("{number:e}"), format!("{number:.0$e}", digits.len().min(17) - 1)]
                .iter()
                .any(|it| significant_digits(it) == digits)
    })
}

fn units(text: &str, scale: usize) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    format!("{whole}{fraction:0<scale$}").parse().ok()
}

fn integer(encoding: Encoding, text: &str) -> Option<i64> {
    match encoding {
        Encoding::Date => Some(text.parse::<NaiveDate>().ok()?.to_epoch_days().into()),
        Encoding::Time { nanos } => {
            let count = (text.parse::<NaiveTime>().ok()? - NaiveTime::MIN).num_nanoseconds()?;
            if nanos { Some(count) } else { (count % 1000 == 0).then_some(count / 1000) }
        }
        Encoding::Moment { nanos, utc } => {
            let moment = if utc { text.strip_suffix('Z')? } else { text }.parse::<NaiveDateTime>().ok()?.and_utc();
            if nanos {
                moment.timestamp_nanos_opt()
            } else {
                (moment.nanosecond() % 1000 == 0).then(|| moment.timestamp_micros())
            }
        }
        _ => text.parse().ok(),
    }
}

pub struct Parquet {
    file: File,
    /// Each cell as its length, or `NULL`, and its text.
    spool: BufWriter<File>,
    columns: Vec<Column>,
    rows: usize,
}

impl Parquet {
    pub fn new(file: File, table: &Table, folder: &Path) -> Result<Self> {
        // SQL allows columns with no name, or the same one. Parquet's readers do not.
        let mut taken = HashSet::new();
        let column = |((name, meaning), number): ((&String, Meaning), usize)| {
            let mut name = if name.is_empty() { format!("column{number}") } else { name.clone() };
            while !taken.insert(name.to_lowercase()) {
                name += &format!("_{number}");
            }
            Column::new(name, meaning)
        };
        let columns: Vec<_> = table.columns.iter().zip(Meaning::of(table)).zip(1..).map(column).collect();
        if columns.is_empty() {
            return Err(unwritable("the result is empty, and its columns are unknown"));
        }
        Ok(Self {
            file,
            spool: BufWriter::with_capacity(256 << 10, tempfile::tempfile_in(folder).map_err(unwritable)?),
            columns,
            rows: 0,
        })
    }

    fn write_file(self) -> Fallible<()> {
        let mut spool = BufReader::with_capacity(256 << 10, self.spool.into_inner()?);
        spool.rewind()?;
        let schema = Type::group_type_builder("schema")
            .with_fields(self.columns.iter().map(Column::field).collect::<Fallible<_>>()?)
            .build()?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let mut file = SerializedFileWriter::new(self.file, Arc::new(schema), Arc::new(properties))?;
        let mut left = self.rows;
        let mut bytes = Vec::new();
        let mut spans = Vec::new();
        while left > 0 {
            bytes.clear();
            spans.clear();
            while left > 0 && bytes.len() + 24 * spans.len() < GROUP_BYTES {
                for _ in &self.columns {
                    let mut length = [0; 4];
                    let start = bytes.len();
                    spool.read_exact(&mut length)?;
                    let length = Some(u32::from_le_bytes(length)).filter(|&length| length != NULL);
                    bytes.resize(start + length.unwrap_or(0) as usize, 0);
                    spool.read_exact(&mut bytes[start..])?;
                    spans.push(length.map(|_| start..bytes.len()));
                }
                left -= 1;
            }
            let text = str::from_utf8(&bytes)?;
            let mut group = file.next_row_group()?;
            for (index, column) in self.columns.iter().enumerate() {
                let cells: Vec<_> = spans
                    .iter()
                    .skip(index)
                    .step_by(self.columns.len())
                    .map(|span| span.clone().map(|span| &text[span]))
                    .collect();
                let mut writer = group.next_column()?.ok_or("a column is missing")?;
                column.write(writer.untyped(), &cells)?;
                writer.close()?;
            }
            group.close()?;
        }
        Ok(file.close().map(drop)?)
    }
}

impl Writer for Parquet {
    fn row(&mut self, row: &[Cell]) -> Result<()> {
        self.rows += 1;
        for (cell, column) in row.iter().zip(&mut self.columns) {
            let text = cell.text();
            let length = if *cell == Cell::Null { NULL } else { u32::try_from(text.len()).map_err(unwritable)? };
            if length != NULL {
                column.admit(&text);
            }
            self.spool
                .write_all(&length.to_le_bytes())
                .and_then(|()| self.spool.write_all(text.as_bytes()))
                .map_err(unwritable)?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Vec<String>> {
        let untyped = self.columns.iter().filter(|column| column.typed && column.candidates.is_empty());
        let notes = untyped
            .map(|column| format!("`{}` is text, because no Parquet type holds all its values exactly.", column.name))
            .collect();
        self.write_file().map(|()| notes).map_err(unwritable)
    }
}
