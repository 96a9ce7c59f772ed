//! The first rows of a Parquet file: its footer, and the first pages of each column.

use std::io::{Cursor, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use chrono::TimeDelta;
use futures_util::future::try_join_all;
use parquet::basic::Type as Physical;
use parquet::column::reader::ColumnReader;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, FileReader, Length, RowGroupReader, SerializedFileReader};
use tokio::runtime::Handle;

use super::parquet_values::{cell, moment};
use crate::error::{Error, Result};
use crate::fabric::onelake::{FileFacts, LakePath};
use crate::reply::Reply;
use crate::sync::lock;
use crate::table::{Cell, Origin, Table};

const FOOTER_GUESS: u64 = 256 << 10;
/// Writers keep a dictionary, and a page, near 1 MiB each.
const COLUMN_START: u64 = 2200 << 10;
const READ_AHEAD: u64 = 16 << 20;
const LONGEST_HEADER: u64 = 64 << 10;
const MOST_FETCHED: u64 = 128 << 20;
const MOST_UNPACKED: u64 = 256 << 20;

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("The Parquet file cannot be read: {cause}"))
}

#[derive(Default)]
struct Fetched {
    pieces: Vec<(u64, Bytes)>,
    total: u64,
    unpacked: u64,
}

/// The file as the parquet crate reads it, on a thread that may block.
#[derive(Clone)]
struct Remote {
    path: LakePath,
    facts: Arc<FileFacts>,
    runtime: Handle,
    fetched: Arc<Mutex<Fetched>>,
}

impl Remote {
    fn held(&self, range: &Range<u64>) -> Option<Bytes> {
        let fetched = lock(&self.fetched);
        let (start, bytes) = fetched
            .pieces
            .iter()
            .find(|(start, bytes)| *start <= range.start && range.end <= start + bytes.len() as u64)?;
        Some(bytes.slice((range.start - start) as usize..(range.end - start) as usize))
    }

    fn fetch(&self, ranges: Vec<Range<u64>>) -> Result<()> {
        let ranges: Vec<_> = ranges
            .into_iter()
            .map(|range| range.start.min(self.len())..range.end.min(self.len()))
            .filter(|range| self.held(range).is_none())
            .collect();
        let mut fetched = lock(&self.fetched);
        fetched.total += ranges.iter().map(|range| range.end - range.start).sum::<u64>();
        if fetched.total > MOST_FETCHED {
            return Err(Error::new("its first rows take more than 128 MiB"));
        }
        let pieces = self
            .runtime
            .block_on(try_join_all(ranges.iter().map(|range| self.path.read_range(&self.facts, range.clone()))))?;
        fetched.pieces.extend(ranges.iter().map(|range| range.start).zip(pieces));
        Ok(())
    }

    fn bytes(&self, start: u64, length: u64) -> parquet::errors::Result<Bytes> {
        let range = start..start.saturating_add(length).min(self.len());
        self.fetch(vec![range.clone()]).map_err(|error| ParquetError::General(error.message))?;
        self.held(&range)
            .filter(|_| start <= self.len())
            .ok_or_else(|| ParquetError::EOF("it points past its end".into()))
    }

    fn spend(&self, unpacked: u64) -> parquet::errors::Result<()> {
        let mut fetched = lock(&self.fetched);
        fetched.unpacked = fetched.unpacked.saturating_add(unpacked);
        if fetched.unpacked > MOST_UNPACKED {
            Err(ParquetError::General("unpacked, its first rows take more than 256 MiB".into()))
        } else {
            Ok(())
        }
    }
}

impl Length for Remote {
    fn len(&self) -> u64 {
        self.facts.size
    }
}

impl ChunkReader for Remote {
    type T = Cursor<Bytes>;

    /// The crate reads each page's header through this, and then allocates what the header claims.
    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        let bytes = self.bytes(start, LONGEST_HEADER)?;
        if let [0x15, _, 0x15, size @ ..] = &bytes[..] {
            let length = size.iter().take(5).position(|byte| byte & 0x80 == 0).map_or(0, |last| last + 1);
            self.spend(size[..length].iter().rev().fold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f)) / 2)?;
        }
        Ok(Cursor::new(bytes))
    }

    /// Of the codecs only gzip can unpack to more than its header claims, so it is tried first.
    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        let bytes = self.bytes(start, length as u64)?;
        if bytes.starts_with(&[0x1f, 0x8b]) {
            self.spend(
                std::io::copy(
                    &mut flate2::read::MultiGzDecoder::new(&bytes[..]).take(MOST_UNPACKED + 1),
                    &mut std::io::sink(),
                )
                .unwrap_or(0),
            )?;
        }
        Ok(bytes)
    }
}

pub async fn preview(path: &LakePath, facts: FileFacts, limit: usize) -> Result<Reply> {
    with_footer(path, facts, move |remote, file| read(remote, file, limit)).await
}

pub async fn row_count(path: &LakePath, facts: FileFacts) -> Result<u64> {
    with_footer(path, facts, |_, file| u64::try_from(file.metadata().file_metadata().num_rows()).map_err(unreadable))
        .await
}

/// The first value in a column of text that is not null. No other column is fetched.
pub async fn first_text(path: &LakePath, facts: FileFacts, column: &'static str) -> Result<Option<String>> {
    with_footer(path, facts, move |remote, file| {
        let leaves = file.metadata().file_metadata().schema_descr().columns();
        let Some(leaf) = leaves.iter().position(|leaf| leaf.path().string() == column) else { return Ok(None) };
        for index in 0..file.num_row_groups() {
            let group = file.get_row_group(index).map_err(unreadable)?;
            let (start, length) = group.metadata().column(leaf).byte_range();
            remote.bytes(start, length.saturating_add(LONGEST_HEADER)).map_err(unreadable)?;
            let ColumnReader::ByteArrayColumnReader(mut reader) = group.get_column_reader(leaf).map_err(unreadable)?
            else {
                return Ok(None);
            };
            let mut values = Vec::new();
            while values.is_empty() {
                let read = reader.read_records(8192, Some(&mut Vec::new()), Some(&mut Vec::new()), &mut values);
                if read.map_err(unreadable)?.0 == 0 {
                    break;
                }
            }
            if let Some(value) = values.first() {
                return Ok(Some(value.as_utf8().map_err(unreadable)?.to_owned()));
            }
        }
        Ok(None)
    })
    .await
}

async fn with_footer<T: Send + 'static>(
    path: &LakePath,
    facts: FileFacts,
    work: impl FnOnce(&Remote, &SerializedFileReader<Remote>) -> Result<T> + Send + 'static,
) -> Result<T> {
    let remote =
        Remote { path: path.clone(), facts: Arc::new(facts), runtime: Handle::current(), fetched: Arc::default() };
    let open = move || {
        remote.bytes(remote.len().saturating_sub(FOOTER_GUESS), FOOTER_GUESS).map_err(unreadable)?;
        work(&remote, &SerializedFileReader::new(remote.clone()).map_err(unreadable)?)
    };
    tokio::task::spawn_blocking(open).await.map_err(|_| unreadable("it has a type that is not supported"))?
}

fn read(remote: &Remote, file: &SerializedFileReader<Remote>, limit: usize) -> Result<Reply> {
    let metadata = file.metadata().file_metadata();
    let (fields, mut rows) = (metadata.schema().get_fields(), Vec::<Vec<Cell>>::new());
    for index in (0..file.num_row_groups()).take(limit) {
        if rows.len() == limit {
            break;
        }
        let group = file.get_row_group(index).map_err(unreadable)?;
        let chunks: Vec<_> = group.metadata().columns().iter().map(|column| column.byte_range()).collect();
        let (first, total) = (
            chunks.iter().map(|(start, _)| *start).min().unwrap_or(0),
            chunks.iter().map(|(_, length)| length).sum::<u64>(),
        );
        let share = COLUMN_START.min(READ_AHEAD / chunks.len().max(1) as u64);
        let starts = chunks.iter().map(|(start, length)| *start..start + share.min(*length) + LONGEST_HEADER);
        remote
            .fetch(if total < COLUMN_START {
                std::iter::once(first..first + total + LONGEST_HEADER).collect()
            } else {
                starts.collect()
            })
            .map_err(unreadable)?;
        let before = rows.len();
        for row in group.get_row_iter(None).map_err(unreadable)?.with_batch_size(limit).take(limit - before) {
            rows.push(
                row.map_err(unreadable)?
                    .get_column_iter()
                    .zip(fields)
                    .map(|((_, value), kind)| cell(value, Some(kind)))
                    .collect(),
            );
        }
        restore_int96(&*group, &mut rows[before..]).map_err(unreadable)?;
    }
    let is_nested_int96 = |column: &parquet::schema::types::ColumnDescPtr| {
        column.physical_type() == Physical::INT96 && column.path().parts().len() > 1
    };
    let rounded = metadata
        .schema_descr()
        .columns()
        .iter()
        .any(is_nested_int96)
        .then(|| "Timestamps inside nested values show only milliseconds.".into());
    let names: Vec<_> = fields.iter().map(|field| field.name()).collect();
    let table =
        Table { capped: (rows.len() as i64) < metadata.num_rows(), origin: Origin::File, ..Table::of(&names, rows) };
    Ok(Reply::default().with("rows_in_file", metadata.num_rows()).notes(rounded).table(table))
}

/// The row reader rounds Spark's usual timestamps to milliseconds.
fn restore_int96(group: &dyn RowGroupReader, rows: &mut [Vec<Cell>]) -> parquet::errors::Result<()> {
    let schema = group.metadata().schema_descr();
    for leaf in (0..schema.num_columns()).filter(|&leaf| {
        schema.column(leaf).physical_type() == Physical::INT96 && schema.column(leaf).path().parts().len() == 1
    }) {
        let ColumnReader::Int96ColumnReader(mut reader) = group.get_column_reader(leaf)? else { continue };
        let (mut values, index) = (Vec::new(), schema.get_column_root_idx(leaf));
        reader.read_records(rows.len(), Some(&mut Vec::new()), Some(&mut Vec::new()), &mut values)?;
        for (cell, value) in rows.iter_mut().map(|row| &mut row[index]).filter(|cell| **cell != Cell::Null).zip(values)
        {
            let nanoseconds_of_day = i64::from(value.data()[1]) << 32 | i64::from(value.data()[0]);
            *cell = moment(
                TimeDelta::seconds(value.to_seconds()) + TimeDelta::nanoseconds(nanoseconds_of_day % 1_000_000_000),
                true,
            );
        }
    }
    Ok(())
}
