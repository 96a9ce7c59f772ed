//! What a table's script declares.

use std::ops::Range;

use sqlparser::tokenizer::Token;

use super::tokens::{Dialect, Tokens};
use crate::analysis::SqlColumn;

const CONSTRAINTS: &str = "CONSTRAINT PRIMARY FOREIGN UNIQUE CHECK INDEX PERIOD";

#[derive(Default)]
pub struct TableScript {
    /// Each with what follows its type, such as a default or a mask.
    pub columns: Vec<(SqlColumn, String)>,
    /// Its constraints and other statements, without brackets, comments or layout.
    pub rest: Vec<String>,
}

pub fn declared_columns(sql: &str) -> Vec<SqlColumn> {
    table_script(sql).columns.into_iter().map(|(column, _)| column).collect()
}

pub fn table_script(sql: &str) -> TableScript {
    let tokens = Tokens::of(&sql.into(), Dialect::TSql);
    let mut script = TableScript::default();
    let mut statement = 0;
    let mut at = 0;
    while at <= tokens.count() {
        let table = created_table(&tokens, at);
        if table.is_none() && at < tokens.count() && !tokens.has(at, &Token::SemiColon) && !tokens.is(at, "GO") {
            at += 1;
            continue;
        }
        if statement < at {
            script.rest.push(spelt(&tokens, statement..at));
        }
        at = match table {
            Some((name, open)) => read_members(&tokens, &name, open, &mut script),
            None => at + 1,
        };
        statement = at;
    }
    if tokens.is_cut_short {
        script.rest.push(sql.to_owned());
    }
    script
}

/// The table's name, and the place of the parenthesis after it.
fn created_table(tokens: &Tokens, at: usize) -> Option<(String, usize)> {
    if !tokens.is(at, "CREATE") || !tokens.is(at + 1, "TABLE") {
        return None;
    }
    let (name, open) = tokens.name(at + 2)?;
    if !tokens.has(open, &Token::LParen) || name[0].starts_with("#") {
        return None;
    }
    Some((
        if let [.., schema, name] = &name[..] { format!("{schema}.{name}") } else { format!("dbo.{}", name[0]) },
        open,
    ))
}

/// Gives the place after the list.
fn read_members(tokens: &Tokens, table: &str, open: usize, script: &mut TableScript) -> usize {
    let members = tokens.inside(open).unwrap_or_default();
    for member in tokens.list(members.clone()) {
        match column(tokens, table, member.clone()) {
            Some(column) => script.columns.push(column),
            None => script.rest.push(spelt(tokens, member)),
        }
    }
    tokens.count().min(members.end + 1)
}

fn column(tokens: &Tokens, table: &str, place: Range<usize>) -> Option<(SqlColumn, String)> {
    if tokens.is(place.start, CONSTRAINTS) || place.len() < 2 {
        return None;
    }
    let name = tokens.word(place.start)?.to_string();
    let kind = tokens.word(place.start + 1)?.to_string();
    let after_type = tokens.past_parentheses(place.start + 2).min(place.end);
    let size: String = tokens.all[place.start + 2..after_type].iter().map(|token| token.token.to_string()).collect();
    let is_generated = tokens.is(place.start + 1, "AS") || place.clone().skip(1).any(|at| tokens.is(at, "IDENTITY"));
    let mut nullable = true;
    let mut options = Vec::new();
    let mut at = after_type;
    while at < place.end {
        let is_required = tokens.is(at, "NOT") && tokens.is(at + 1, "NULL");
        nullable &= !is_required && !tokens.is(at, "PRIMARY IDENTITY");
        let next = if is_required { at + 2 } else { tokens.past_parentheses(at).max(at + 1).min(place.end) };
        if !is_required && (!tokens.is(at, "NULL") || tokens.is(at - 1, "DEFAULT")) {
            options.push(spelt(tokens, at..next));
        }
        at = next;
    }
    let column =
        SqlColumn { table: table.to_owned(), name, declared: (kind + &size).to_lowercase(), nullable, is_generated };
    Some((column, options.join(" ")))
}

fn spelt(tokens: &Tokens, place: Range<usize>) -> String {
    let mut text = String::new();
    for token in tokens.all[place].iter().map(|token| &token.token) {
        let is_tight = matches!(token, Token::Period | Token::Comma | Token::RParen) || text.ends_with(['(', '.']);
        if !text.is_empty() && !is_tight {
            text.push(' ');
        }
        match token {
            Token::Word(word) => text.push_str(&word.value),
            other => text.push_str(&other.to_string()),
        }
    }
    text
}
