//! Adds near names to the engine's "invalid name" errors. Fabric's default collation is case-sensitive, and
//! a wrong letter case is the commonest slip.

use std::collections::BTreeSet;

use super::guard::{ReadOnlySql, lexer};
use super::{Address, Sql, catalog};
use crate::error::{Error, Result};
use crate::matching::{fold, near, suggest};

const INVALID_COLUMN: &str = "207";
const INVALID_OBJECT: &str = "208";
const MOST_NAMES: usize = 300;
const CASE_MATTERS: &str = "Names are case-sensitive here.";

#[derive(Debug, PartialEq)]
pub enum Unknown<'a> {
    Table(&'a str),
    Column(&'a str),
}

impl<'a> Unknown<'a> {
    pub fn of(error: &'a Error) -> Option<Self> {
        let name = error.subject.as_deref()?;
        match error.code.as_deref()? {
            INVALID_OBJECT => Some(Self::Table(name)),
            INVALID_COLUMN => Some(Self::Column(name)),
            _ => None,
        }
    }
}

/// Every word of the query that could name a table.
pub fn names_in(query: &ReadOnlySql) -> BTreeSet<String> {
    let tokens = lexer::lex(query.text()).map(|lexed| lexed.tokens).unwrap_or_default();
    let names = tokens.windows(2).filter(|pair| pair[0].is_any(&["FROM", "JOIN", ".", ","]) && pair[1].could_be_name());
    names.map(|pair| pair[1].value.to_string()).take(MOST_NAMES).collect()
}

pub async fn hint(sql: &Sql, address: &Address, query: &ReadOnlySql, error: &Error) -> Option<String> {
    match Unknown::of(error)? {
        Unknown::Table(name) => table_hint(sql, address, name).await.ok(),
        Unknown::Column(name) => column_hint(sql, address, query, name).await.ok(),
    }
}

async fn table_hint(sql: &Sql, address: &Address, wanted: &str) -> Result<String> {
    let mut names: Vec<_> = catalog::objects(sql, address).await?.iter().map(|object| object.table.full()).collect();
    names.extend(
        ["TABLES", "COLUMNS", "VIEWS"]
            .map(|view| format!("INFORMATION_SCHEMA.{view}"))
            .into_iter()
            .filter(|view| fold(view) == fold(wanted)),
    );
    let hint = suggest(wanted, names.iter().map(String::as_str));
    let differs_in_case =
        |name: &String| name != wanted && [fold(wanted), format!("dbo.{}", fold(wanted))].contains(&fold(name));
    Ok(if names.iter().any(differs_in_case) { format!("{hint} {CASE_MATTERS}") } else { hint })
}

async fn column_hint(sql: &Sql, address: &Address, query: &ReadOnlySql, wanted: &str) -> Result<String> {
    let tables = names_in(query);
    let advice = "Text goes in 'single quotes'. fabric_describe_table lists the columns.";
    if tables.is_empty() {
        return Ok(advice.into());
    }
    let (columns, _) = catalog::describe(sql, address, &tables.iter().map(String::as_str).collect()).await?;
    let located = |name: &str| {
        let owners: Vec<_> =
            columns.iter().filter(|column| column.name == name).map(|column| column.table.full()).collect();
        format!("`{name}` (in {})", owners.join(", "))
    };
    let near = near(wanted, columns.iter().map(|column| &*column.name));
    let case = if near.iter().any(|name| *name != wanted && fold(name) == fold(wanted)) { CASE_MATTERS } else { "" };
    Ok(match near.len() {
        0 => advice.into(),
        _ => format!("Near matches: {}. {case}", near.into_iter().map(located).collect::<Vec<_>>().join(", "))
            .trim_end()
            .into(),
    })
}
