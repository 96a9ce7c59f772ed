//! T-SQL over HTTPS, for where port 1433 is closed. Every value comes as text, as the server prints it.

mod csv;
mod probe;

use std::sync::Arc;
use std::time::Duration;

use csv::Field;
pub use probe::Printing;
use tokio::sync::OnceCell;

use super::guard::{self, ReadOnlySql};
use super::purpose::Purpose;
use super::retry::Retries;
use super::route::{self, OverHttps};
use super::{Address, server_error};
use crate::error::{Error, Result};
use crate::fabric::hosted_sql::{Answer, HostedSql};
use crate::fabric::{Http, NO_ANSWER};
use crate::progress;
use crate::table::{Cell, Sink, Table};

/// The server stops here, and does not say so.
const MOST_ROWS: usize = 10_000;

pub struct Https {
    server: HostedSql,
    printing: OnceCell<Printing>,
    timeout: Duration,
}

#[derive(Default)]
struct Rows {
    columns: Vec<String>,
    rows: Vec<Vec<Field>>,
}

impl Https {
    pub fn new(http: Arc<Http>, timeout: Duration) -> Self {
        Self { server: HostedSql::new(http), printing: OnceCell::new(), timeout }
    }

    /// Measured on first use.
    pub async fn printing(&self, address: &Address) -> Result<&Printing> {
        let measure = || async {
            progress::report("Checking how SQL over HTTPS prints values");
            let found = self.fetch(address, &guard::check(&probe::query())?, Purpose::Question).await?;
            found.rows.first().and_then(|row| Printing::of(row)).ok_or_else(|| malformed("lacks the probe's values"))
        };
        self.printing.get_or_try_init(measure).await
    }

    /// Gives what the user should know of the values.
    pub async fn run(
        &self,
        address: &Address,
        statements: &[ReadOnlySql],
        sink: &mut dyn Sink,
        purpose: Purpose,
    ) -> Result<Vec<String>> {
        let losses = |printing: &Printing| OverHttps { losses: printing.losses.clone() };
        route::note(self.printing.get().map(losses).unwrap_or_default());
        if statements.iter().any(|statement| statement.results() > 1) {
            return Err(Error::new(
                "Not run: the batch has several results, and SQL over HTTPS returns only the last.",
            )
            .hint("Send one SELECT a call."));
        }
        let printing = self.printing(address).await?;
        route::note(losses(printing));
        progress::report(format!("Running the query on {} over HTTPS", address.database));
        let fetches = statements.iter().map(|statement| self.fetch(address, statement, purpose));
        let results = futures_util::future::try_join_all(fetches).await?;

        let mut notes = Vec::new();
        for (statement, result) in statements.iter().zip(results) {
            let has_result = statement.results() > 0 || !result.columns.is_empty();
            if has_result && !feed(result, printing, sink, &mut notes)? {
                break;
            }
        }
        notes.dedup();
        Ok(notes)
    }

    async fn fetch(&self, address: &Address, sql: &ReadOnlySql, purpose: Purpose) -> Result<Rows> {
        let item = address.item.ok_or_else(|| Error::new("SQL over HTTPS needs a workspace and an item."))?;
        let late = |error: Error| {
            if !error.has_code(NO_ANSWER) {
                return error;
            }
            let seconds = self.timeout.as_secs();
            Error::new(format!("There was no answer within {seconds} seconds. Over HTTPS a query cannot be stopped."))
                .hint(purpose.advice_when_slow())
        };
        let mut retries = Retries::under_a_quota();
        loop {
            match self.server.call(item, sql, self.timeout).await.map_err(late)? {
                Answer::Csv { text, rows } => return read(&text, rows),
                Answer::NoResult => return Ok(Rows::default()),
                Answer::SqlError(message) => {
                    let error = server_error::from_text(&message, address);
                    if !retries.pause_after(&error, address).await {
                        return Err(error);
                    }
                }
            }
        }
    }
}

fn malformed(why: &str) -> Error {
    Error::new(format!("The answer of Fabric's hosted SQL server {why}, so it is not shown.")).code("UnknownShape")
}

fn read(text: &str, stated_rows: Option<usize>) -> Result<Rows> {
    let mut rows = csv::parse(text).ok_or_else(|| malformed("is not valid CSV"))?;
    let header = if rows.is_empty() { Vec::new() } else { rows.remove(0) };
    // With one column and no line break at the end, a last row that is empty leaves no trace but in the count.
    if header.len() == 1 && stated_rows == Some(rows.len() + 1) && text.ends_with('\n') {
        rows.push(vec![Field::default()]);
    }
    if stated_rows.is_some_and(|stated| stated != rows.len()) || rows.iter().any(|row| row.len() != header.len()) {
        return Err(malformed("has other rows or cells than it states"));
    }
    Ok(Rows { columns: header.into_iter().map(|field| field.text).collect(), rows })
}

/// Says whether the sink took every row.
fn feed(result: Rows, printing: &Printing, sink: &mut dyn Sink, notes: &mut Vec<String>) -> Result<bool> {
    let Rows { columns, rows } = result;
    let capped = rows.len() >= MOST_ROWS;
    sink.begin(Table { types: vec!["text".into(); columns.len()], columns, capped, ..Table::default() })?;
    let mut has_doubtful_cell = false;
    let mut took_all = true;
    for row in rows {
        let has_null = row.iter().any(|field| printing.looks_null(field));
        let cell = |field: Field| match printing.null_lookalike {
            None if printing.looks_null(&field) => Cell::Null,
            _ => Cell::Text(field.text),
        };
        took_all = sink.row(row.into_iter().map(cell).collect())?;
        if !took_all {
            break;
        }
        has_doubtful_cell |= has_null;
    }
    if has_doubtful_cell && let Some(lookalike) = printing.null_lookalike {
        notes.push(format!("On this route NULL and {lookalike} look alike. IS NULL tells them apart."));
    }
    if capped && took_all {
        notes.push("SQL over HTTPS gives at most 10,000 rows, whatever max_rows is.".into());
    }
    Ok(took_all)
}
