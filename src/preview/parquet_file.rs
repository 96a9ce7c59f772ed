//! The first rows of a Parquet file: its footer, and the first pages of each column.

use std::ops::Range;
use std::sync::Arc;

use chrono::TimeDelta;
use parquet::basic::Type as Physical;
use parquet::bloom_filter::Sbbf;
use parquet::column::page::PageReader;
use parquet::column::reader::ColumnReader;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{FileReader, RowGroupReader};
use parquet::record::reader::{RowIter, TreeBuilder};
use parquet::schema::types::{SchemaDescriptor, Type};

use super::parquet_bytes::{LONGEST_HEADER, Remote, unreadable};
use super::parquet_values::{cell, moment};
use super::room::{MOST_COLUMNS, Room, bounded};
use super::{Fetch, Preview, Wanted};
use crate::error::Result;
use crate::table::{Cell, Table};

/// Writers keep a dictionary, and a page, near 1 MiB each.
const COLUMN_START: u64 = 2200 << 10;
const READ_AHEAD: u64 = 16 << 20;
const LARGEST_BATCH: usize = 256;

pub fn read(wanted: &Wanted, fetch: &Fetch) -> Result<Preview> {
    let (remote, file) = Remote::open(wanted.size, fetch)?;
    let metadata = file.metadata().file_metadata();
    let mut rows = Vec::new();
    let mut room = Room::default();
    for index in (0..file.num_row_groups()).filter(|&index| file.metadata().row_group(index).num_rows() > 0) {
        if rows.len() == wanted.rows || room.is_full() {
            break;
        }
        let group = file.get_row_group(index).map_err(unreadable)?;
        remote.prefetch(first_pages(group.metadata())).map_err(|error| unreadable(error.message))?;
        rows.extend(first_rows(&*group, wanted.rows - rows.len(), &mut room).map_err(unreadable)?);
    }
    let names: Vec<_> = metadata.schema().get_fields().iter().take(MOST_COLUMNS).map(|field| field.name()).collect();
    let table = Table { capped: (rows.len() as i64) < metadata.num_rows(), ..Table::of(&names, rows) };
    let mut preview = Preview::of(table).with("rows_in_file", metadata.num_rows());
    room.name_what_is_left_out(&mut preview);
    let leaves = metadata.schema_descr().columns();
    if leaves.iter().any(|leaf| leaf.physical_type() == Physical::INT96 && leaf.path().parts().len() > 1) {
        preview = preview.note("Timestamps inside nested values show only milliseconds.");
    }
    Ok(preview)
}

/// Columns that lie close together are one range, and so one request.
fn first_pages(group: &RowGroupMetaData) -> Vec<Range<u64>> {
    let share = COLUMN_START.min(READ_AHEAD / group.num_columns().max(1) as u64);
    let mut ranges = Vec::<Range<u64>>::new();
    for (start, length) in group.columns().iter().map(|column| column.byte_range()) {
        let end = start + share.min(length) + LONGEST_HEADER;
        match ranges.last_mut() {
            Some(last) if last.contains(&start) && end - last.start <= COLUMN_START => last.end = last.end.max(end),
            _ => ranges.push(start..end),
        }
    }
    ranges
}

fn first_rows(group: &dyn RowGroupReader, most: usize, room: &mut Room) -> parquet::errors::Result<Vec<Vec<Cell>>> {
    let fields = group.metadata().schema_descr().root_schema().get_fields();
    let builder = TreeBuilder::new().with_batch_size(most.min(LARGEST_BATCH));
    let mut columns = Vec::new();
    let mut first_leaf = 0;
    for field in fields.iter().take(MOST_COLUMNS) {
        let alone = OneField::new(group, field, first_leaf)?;
        first_leaf += alone.num_columns();
        columns.push(builder.as_iter(alone.metadata.schema_descr_ptr(), &alone)?);
    }
    let mut rows = Vec::new();
    while rows.len() < most && (rows.len() as i64) < group.metadata().num_rows() && !room.is_full() {
        let mut row = Vec::new();
        for (column, field) in columns.iter_mut().zip(fields) {
            let value = column.next().transpose()?.and_then(|record| record.into_columns().pop());
            row.push(value.map_or(Cell::Null, |(_, value)| bounded(cell(&value, Some(field)))));
        }
        room.add(&row, fields.len());
        rows.push(row);
    }
    restore_int96(group, &mut rows)?;
    Ok(rows)
}

/// A row group as if it had one of its fields alone. The crate finds columns by name, and two can share one.
struct OneField<'a> {
    group: &'a dyn RowGroupReader,
    metadata: RowGroupMetaData,
    first_leaf: usize,
}

impl<'a> OneField<'a> {
    fn new(group: &'a dyn RowGroupReader, field: &Arc<Type>, first_leaf: usize) -> parquet::errors::Result<Self> {
        let root = Type::group_type_builder("row").with_fields(vec![field.clone()]).build()?;
        let schema = Arc::new(SchemaDescriptor::new(Arc::new(root)));
        let leaves = group.metadata().columns()[first_leaf..][..schema.num_columns()].to_vec();
        let metadata = RowGroupMetaData::builder(schema).set_num_rows(group.metadata().num_rows());
        Ok(Self { group, metadata: metadata.set_column_metadata(leaves).build()?, first_leaf })
    }
}

impl RowGroupReader for OneField<'_> {
    fn metadata(&self) -> &RowGroupMetaData {
        &self.metadata
    }

    fn num_columns(&self) -> usize {
        self.metadata.num_columns()
    }

    fn get_column_page_reader(&self, leaf: usize) -> parquet::errors::Result<Box<dyn PageReader>> {
        self.group.get_column_page_reader(self.first_leaf + leaf)
    }

    fn get_column_bloom_filter(&self, _: usize) -> Option<&Sbbf> {
        None
    }

    fn get_row_iter(&self, projection: Option<Type>) -> parquet::errors::Result<RowIter<'_>> {
        RowIter::from_row_group(projection, self)
    }
}

/// The row reader rounds Spark's usual timestamps to milliseconds.
fn restore_int96(group: &dyn RowGroupReader, rows: &mut [Vec<Cell>]) -> parquet::errors::Result<()> {
    let schema = group.metadata().schema_descr();
    for leaf in (0..schema.num_columns()).filter(|&leaf| {
        let column = schema.column(leaf);
        let is_shown = schema.get_column_root_idx(leaf) < MOST_COLUMNS;
        is_shown
            && column.physical_type() == Physical::INT96
            && column.path().parts().len() == 1
            && column.max_rep_level() == 0
    }) {
        let ColumnReader::Int96ColumnReader(mut reader) = group.get_column_reader(leaf)? else { continue };
        let mut values = Vec::new();
        let index = schema.get_column_root_idx(leaf);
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
