//! Reads Kusto's replies. A failure can hide in three places inside HTTP 200: in place of a row, in the table
//! of completion information, and in the last frame.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::{Error, Kind, Result};
use crate::table::{Cell, Sink, Table};
use crate::text::shorten;

/// Kusto's own limit on a result is 64 MB.
const LARGEST_PIECE: usize = 80 << 20;
const ROWS_DEPTH: usize = 3;

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Frame {
    frame_type: String,
    table_kind: String,
    table_name: String,
    table_fragment_type: String,
    columns: Vec<Column>,
    has_errors: bool,
    cancelled: bool,
    one_api_errors: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Column {
    column_name: String,
    column_type: Option<String>,
    data_type: Option<String>,
}

fn heading(columns: &[Column]) -> Table {
    let kind = |column: &Column| match (&column.column_type, column.data_type.as_deref().unwrap_or_default()) {
        (Some(kind), _) => kind.clone(),
        (None, "Int64") => "long".into(),
        (None, "Int32") => "int".into(),
        (None, other) => other.to_lowercase(),
    };
    Table {
        columns: columns.iter().map(|column| column.column_name.clone()).collect(),
        types: columns.iter().map(kind).collect(),
        ..Table::default()
    }
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("Kusto's reply cannot be read: {cause}"))
}

fn failed(said: &str) -> Error {
    Error::of(
        Kind::Rejected,
        format!("The query failed part of the way, so its rows are not a result: {}", shorten(said, 1500)),
    )
    .hint("If it is over a limit, summarize, filter or project fewer columns.")
}

fn reported(errors: &[Value]) -> Error {
    let error = errors
        .first()
        .map(crate::fabric::error_from_body)
        .unwrap_or_else(|| Error::new("it was cancelled, or no reason was given"));
    Error { code: error.code.clone(), ..failed(&format!("{} {}", error.code.unwrap_or_default(), error.message)) }
}

fn cells(row: &[u8], table: &Table) -> Result<Vec<Cell>> {
    if row.starts_with(b"{") {
        let said: Value = serde_json::from_slice(row).map_err(malformed)?;
        return Err(said["OneApiErrors"]
            .as_array()
            .map_or_else(|| failed(&said.to_string()), |errors| reported(errors)));
    }
    let values: Vec<&RawValue> = serde_json::from_slice(row).map_err(malformed)?;
    if values.len() != table.types.len() {
        return Err(malformed("a row does not match its columns"));
    }
    let typed = |(value, kind): (&RawValue, &String)| match (Cell::from_json(value), &**kind) {
        (Cell::Int(flag), "bool" | "sbyte") => Cell::Bool(flag != 0),
        (number @ (Cell::Int(_) | Cell::Json(_)), "decimal") => Cell::Text(number.text().into_owned()),
        (cell, _) => cell,
    };
    Ok(values.into_iter().zip(&table.types).map(typed).collect())
}

fn check_status(table: &Table, row: &[Cell]) -> Result<()> {
    let cell = |names: [&str; 2]| {
        table.columns.iter().position(|column| names.contains(&&**column)).map(|index| row[index].text())
    };
    let is_error =
        cell(["LevelName", "SeverityName"]).is_some_and(|level| matches!(&*level, "Error" | "Critical" | "Fatal"));
    if is_error { Err(failed(&cell(["Payload", "StatusDescription"]).unwrap_or_default())) } else { Ok(()) }
}

/// Takes a v2 reply in chunks of any size, so that an export need not hold it.
pub struct Reader<'a> {
    sink: &'a mut dyn Sink,
    /// The frame so far, without its rows.
    frame: Vec<u8>,
    row: Vec<u8>,
    depth: usize,
    in_rows: bool,
    in_string: bool,
    escaped: bool,
    table: Table,
    kind: String,
    /// Once the sink is full, the rest is still read, for the failures in it.
    sink_is_full: bool,
    completed: bool,
}

impl<'a> Reader<'a> {
    pub fn new(sink: &'a mut dyn Sink) -> Self {
        Self {
            sink,
            frame: Vec::new(),
            row: Vec::new(),
            depth: 0,
            in_rows: false,
            in_string: false,
            escaped: false,
            table: Table::default(),
            kind: String::new(),
            sink_is_full: false,
            completed: false,
        }
    }

    pub fn push(&mut self, chunk: &[u8]) -> Result<()> {
        for &byte in chunk {
            let quoted = self.in_string;
            self.in_string ^= byte == b'"' && !self.escaped;
            self.escaped = quoted && byte == b'\\' && !self.escaped;
            if !quoted && byte.is_ascii_whitespace() {
                continue;
            }
            let opens = !quoted && matches!(byte, b'[' | b'{');
            let closes = !quoted && matches!(byte, b']' | b'}');
            self.depth += usize::from(opens);
            match self.depth {
                depth if self.in_rows && depth > ROWS_DEPTH => self.row.push(byte),
                ROWS_DEPTH if self.in_rows && !closes => {}
                0 | 1 => {}
                _ => self.frame.push(byte),
            }
            match self.depth {
                ROWS_DEPTH if opens && self.frame.ends_with(b"\"Rows\":[") => self.begin_rows()?,
                ROWS_DEPTH if closes => self.in_rows = false,
                depth if closes && self.in_rows && depth == ROWS_DEPTH + 1 => self.end_row()?,
                2 if closes => self.end_frame()?,
                _ => {}
            }
            self.depth = self.depth.saturating_sub(usize::from(closes));
        }
        if self.frame.len() + self.row.len() > LARGEST_PIECE {
            Err(malformed("a row is larger than 80 MiB"))
        } else {
            Ok(())
        }
    }

    pub fn finish(self) -> Result<()> {
        if self.completed { Ok(()) } else { Err(malformed("it ends before its last frame")) }
    }

    fn begin_rows(&mut self) -> Result<()> {
        self.in_rows = true;
        let frame: Frame = serde_json::from_slice(&[&self.frame[..], b"]}"].concat()).map_err(malformed)?;
        match &*frame.frame_type {
            "DataTable" => self.begin_table(frame),
            "TableFragment" if frame.table_fragment_type != "DataReplace" => Ok(()),
            _ => Err(malformed("its results are progressive").hint("Leave out `set results_progressive_enabled`.")),
        }
    }

    fn begin_table(&mut self, frame: Frame) -> Result<()> {
        self.table =
            Table { title: Some(frame.table_name).filter(|name| name != "PrimaryResult"), ..heading(&frame.columns) };
        self.kind = frame.table_kind;
        if self.kind == "PrimaryResult" && !self.sink_is_full { self.sink.begin(self.table.clone()) } else { Ok(()) }
    }

    fn end_row(&mut self) -> Result<()> {
        let row = cells(&self.row, &self.table)?;
        self.row.clear();
        match &*self.kind {
            "PrimaryResult" if !self.sink_is_full => self.sink_is_full = !self.sink.row(row)?,
            "QueryCompletionInformation" => check_status(&self.table, &row)?,
            _ => {}
        }
        Ok(())
    }

    fn end_frame(&mut self) -> Result<()> {
        let frame: Frame = serde_json::from_slice(&std::mem::take(&mut self.frame)).map_err(malformed)?;
        if frame.has_errors || frame.cancelled || !frame.one_api_errors.is_empty() {
            return Err(reported(&frame.one_api_errors));
        }
        self.completed = frame.frame_type == "DataSetCompletion";
        if frame.frame_type == "TableHeader" { self.begin_table(frame) } else { Ok(()) }
    }
}

/// A v1 reply, as commands give. With several tables, the last says what each of the others is.
pub fn read_command(body: &[u8], sink: &mut dyn Sink) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply<'a> {
        #[serde(borrow)]
        tables: Vec<Listed<'a>>,
        exceptions: Option<Vec<String>>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Listed<'a> {
        columns: Vec<Column>,
        #[serde(borrow)]
        rows: Vec<&'a RawValue>,
    }

    let reply: Reply = serde_json::from_slice(body).map_err(malformed)?;
    if let Some(said) = reply.exceptions.iter().flatten().next() {
        return Err(failed(said));
    }
    let decode = |listed: &Listed| {
        let table = heading(&listed.columns);
        Ok((listed.rows.iter().map(|row| cells(row.get().as_bytes(), &table)).collect::<Result<Vec<_>>>()?, table))
    };
    let mut tables = reply.tables.iter().map(decode).collect::<Result<Vec<_>>>()?;
    let has_index = tables.len() > 1;
    let index = tables
        .pop_if(|(_, last)| has_index && last.columns.starts_with(&["Ordinal".into(), "Kind".into()]))
        .map(|(rows, _)| rows);
    for (rows, table) in &tables {
        if index.is_some() && table.columns.iter().any(|column| column == "StatusDescription") {
            for row in rows {
                check_status(table, row)?;
            }
        }
    }
    let is_result =
        |at: usize| index.as_ref().is_none_or(|index| index.get(at).is_some_and(|row| row[1].text() == "QueryResult"));
    for (_, (rows, table)) in tables.into_iter().enumerate().filter(|(at, _)| is_result(*at)) {
        sink.begin(table)?;
        for row in rows {
            if !sink.row(row)? {
                return Ok(());
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Collector;

    #[test]
    fn chunks_can_end_anywhere_and_a_short_reply_is_an_error() {
        let reply = br#"[{"FrameType":"DataTable","TableKind":"PrimaryResult","Columns":[{"ColumnName":"Rows","ColumnType":"dynamic"}],
            "Rows": [ ["a \"]} \\"], [{"Rows": [1.50]}] ]}, {"FrameType":"DataSetCompletion"}]"#;
        for size in 1..reply.len() {
            let mut collector = Collector::new(9);
            let mut reader = Reader::new(&mut collector);
            reply.chunks(size).try_for_each(|chunk| reader.push(chunk)).and_then(|()| reader.finish()).unwrap();
            assert_eq!(
                collector.tables[0].rows,
                [[Cell::from("a \"]} \\")], [Cell::Json(r#"{"Rows":[1.50]}"#.into())]]
            );
            let mut reader = Reader::new(&mut collector);
            assert!(reader.push(&reply[..size - 1]).and_then(|()| reader.finish()).is_err());
        }
    }
}
