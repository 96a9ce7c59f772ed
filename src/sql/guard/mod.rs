//! The read-only guard. Queries run with the user's own rights, often an admin's, so this is all that stands
//! between a model and a write. Only `check` makes a `ReadOnlySql`, and the SQL client runs nothing else.

pub mod lexer;
mod mentions;
mod results;
mod rules;
mod storage;

use std::collections::BTreeSet;

use sqlparser::ast::Statement;
use sqlparser::dialect::MsSqlDialect;
use sqlparser::parser::Parser;

use crate::error::Error;
use lexer::Lexed;
pub use mentions::Mention;

const LONGEST_SQL: usize = 1 << 20;
/// sqlparser backtracks, and frees its tree by recursion, so its opinion is asked only within these bounds.
const SECOND_OPINION_TOKENS: usize = 4000;
const SECOND_OPINION_DEPTH: usize = 16;

#[derive(Debug)]
pub struct Refusal {
    what: String,
    line: usize,
    why: &'static str,
    advice: &'static str,
}

impl From<Refusal> for Error {
    fn from(Refusal { what, line, why, advice }: Refusal) -> Self {
        Self::new(format!("Refused, and nothing was sent: this server only reads. On line {line}, {what} {why}."))
            .hint(advice)
    }
}

/// Cleaned text that holds only queries. The server gets this, never the original.
#[derive(Debug)]
pub struct ReadOnlySql {
    text: String,
    mentions: BTreeSet<Mention>,
    results: usize,
}

impl ReadOnlySql {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn mentions(&self) -> &BTreeSet<Mention> {
        &self.mentions
    }

    /// How many result sets it gives, at most.
    pub fn results(&self) -> usize {
        self.results
    }

    /// One batch of them all. Cleaned texts leave nothing open, so none can change how the next is read.
    pub fn join(parts: &[Self]) -> Self {
        Self {
            text: parts.iter().map(Self::text).collect::<Vec<_>>().join(";\n"),
            mentions: parts.iter().flat_map(|part| part.mentions.iter().cloned()).collect(),
            results: parts.iter().map(Self::results).sum(),
        }
    }
}

pub fn check(sql: &str) -> Result<ReadOnlySql, Refusal> {
    let whole = |why, advice| Refusal { what: "the text".into(), line: 1, why, advice };
    if sql.len() > LONGEST_SQL {
        return Err(whole("is longer than 1 MiB", "Shorten it."));
    }
    let Lexed { mut tokens, mut cleaned } = lexer::lex(sql)?;
    while let Some(go) = tokens.pop_if(|last| last.is("GO") && last.starts_line) {
        cleaned.truncate(go.offset);
    }
    if tokens.iter().all(|token| token.is(";")) {
        return Err(whole("holds no query", "Give a SELECT."));
    }
    rules::check(&tokens)?;
    if tokens.len() <= SECOND_OPINION_TOKENS && parses_as_other_than_queries(&cleaned) {
        return Err(whole(
            "parses as something other than queries",
            "Separate statements with semicolons, and bracket odd names.",
        ));
    }
    Ok(ReadOnlySql { mentions: mentions::find(&tokens), results: results::count(&tokens), text: cleaned })
}

/// A tenth of honest T-SQL is beyond sqlparser. There the rules stand alone.
fn parses_as_other_than_queries(cleaned: &str) -> bool {
    let parser = Parser::new(&MsSqlDialect {}).with_recursion_limit(SECOND_OPINION_DEPTH).try_with_sql(cleaned);
    let statements = parser.and_then(|mut parser| parser.parse_statements()).unwrap_or_default();
    statements.iter().any(|each| !matches!(each, Statement::Query(_) | Statement::Declare { .. } | Statement::Set(_)))
}

/// Of a view's or function's own SQL. `None` if it cannot be read.
pub fn mentions_in(definition: &str) -> Option<BTreeSet<Mention>> {
    lexer::lex(definition).ok().map(|lexed| mentions::find(&lexed.tokens))
}
