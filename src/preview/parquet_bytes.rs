//! A remote Parquet file as the parquet crate reads it, and the two facts that Delta wants from one.

use std::io::Cursor;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::future::try_join_all;
use parquet::column::reader::ColumnReader;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use tokio::runtime::Handle;

use super::Fetch;
use crate::error::{Error, Result};
use crate::fabric::onelake::{FileFacts, LakePath};
use crate::sync::lock;

const FOOTER_GUESS: u64 = 256 << 10;
pub const LONGEST_HEADER: u64 = 64 << 10;
const MOST_FETCHED: u64 = 128 << 20;

pub fn unreadable(cause: impl std::fmt::Display) -> Error {
    // The crate lists every byte of a value that is not UTF-8.
    let cause = cause.to_string();
    Error::new(format!("The Parquet file cannot be read: {}", cause.split(" Bytes: [").next().unwrap_or_default()))
}

pub fn footer(size: u64) -> Range<u64> {
    size.saturating_sub(FOOTER_GUESS)..size
}

#[derive(Default)]
struct Fetched {
    pieces: Vec<(u64, Bytes)>,
    total: u64,
}

/// Reading it blocks.
#[derive(Clone)]
pub struct Remote {
    size: u64,
    fetch: Fetch,
    fetched: Arc<Mutex<Fetched>>,
}

impl Remote {
    pub fn open(size: u64, fetch: &Fetch) -> Result<(Self, SerializedFileReader<Self>)> {
        let remote = Self { size, fetch: fetch.clone(), fetched: Arc::default() };
        remote.prefetch([footer(size)])?;
        let file = SerializedFileReader::new(remote.clone()).map_err(unreadable)?;
        Ok((remote, file))
    }

    fn held(&self, range: &Range<u64>) -> Option<Bytes> {
        let fetched = lock(&self.fetched);
        let (start, bytes) = fetched
            .pieces
            .iter()
            .find(|(start, bytes)| *start <= range.start && range.end <= start + bytes.len() as u64)?;
        Some(bytes.slice((range.start - start) as usize..(range.end - start) as usize))
    }

    pub fn prefetch(&self, ranges: impl IntoIterator<Item = Range<u64>>) -> Result<()> {
        let ranges: Vec<_> = ranges
            .into_iter()
            .map(|range| range.start.min(self.size)..range.end.min(self.size))
            .filter(|range| self.held(range).is_none())
            .collect();
        if ranges.is_empty() {
            return Ok(());
        }
        let mut fetched = lock(&self.fetched);
        fetched.total += ranges.iter().map(|range| range.end - range.start).sum::<u64>();
        if fetched.total > MOST_FETCHED {
            return Err(Error::new("its first rows take more than 128 MiB"));
        }
        let pieces = (self.fetch)(&ranges)?;
        fetched.pieces.extend(ranges.iter().map(|range| range.start).zip(pieces));
        Ok(())
    }

    fn bytes(&self, start: u64, length: u64) -> parquet::errors::Result<Bytes> {
        if start > self.size {
            return Err(ParquetError::EOF("it points past its end".into()));
        }
        let range = start..start.saturating_add(length).min(self.size);
        self.prefetch([range.clone()]).map_err(|error| ParquetError::General(error.message))?;
        Ok(self.held(&range).unwrap_or_default())
    }
}

impl Length for Remote {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for Remote {
    type T = Cursor<Bytes>;

    /// The crate reads only pages' headers through this.
    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        self.bytes(start, LONGEST_HEADER).map(Cursor::new)
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        self.bytes(start, length as u64)
    }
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
    let size = facts.size;
    let path = path.clone();
    let runtime = Handle::current();
    let fetch: Fetch = Arc::new(move |ranges: &[Range<u64>]| {
        runtime.block_on(try_join_all(ranges.iter().map(|range| path.read_range(&facts, range.clone()))))
    });
    let open = move || {
        let (remote, file) = Remote::open(size, &fetch)?;
        work(&remote, &file)
    };
    tokio::task::spawn_blocking(open).await.map_err(|_| unreadable("it has a type that is not supported"))?
}
