//! SQL as tokens without space or comments, and the small questions that are asked of them.

use sqlparser::dialect::{DatabricksDialect, Dialect, MsSqlDialect};
use sqlparser::tokenizer::{Token, Tokenizer};

use crate::analysis::links::node::fill_holes;

const PLACEHOLDER: &str = "zzhole";
/// What can follow FROM, UPDATE and their kin without being a table.
const NOT_NAMES: &[&str] = &[
    "SELECT",
    "SET",
    "VALUES",
    "LATERAL",
    "WHERE",
    "WHEN",
    "ON",
    "STATISTICS",
    "AS",
    "WITH",
    "OUTPUT",
    "END",
    "DEFAULT",
    "INSERTED",
    "DELETED",
    "AT",
    "ASYNC",
];

pub struct Tokens {
    /// Each with the lines before it.
    pub all: Vec<(Token, usize)>,
    /// Where the parenthesis that opens at each place closes.
    pub closers: Vec<usize>,
    /// The text goes on after a token that cannot be read.
    pub is_cut_short: bool,
    holes: Vec<String>,
}

impl Tokens {
    /// What comes before a token that cannot be read is still used.
    pub fn of(sql: &str, spark: bool) -> Self {
        let mut holes = Vec::new();
        let sql = fill_holes(sql, |hole| {
            holes.push(hole.to_owned());
            format!("{PLACEHOLDER}{}z", holes.len() - 1)
        });
        let (mut tokens, dialect): (_, &dyn Dialect) =
            (Vec::new(), if spark { &DatabricksDialect {} } else { &MsSqlDialect {} });
        let is_cut_short = Tokenizer::new(dialect, &sql).tokenize_with_location_into_buf(&mut tokens).is_err();
        let code = tokens.into_iter().filter(|token| !matches!(token.token, Token::Whitespace(_)));
        let all: Vec<_> = code.map(|token| (token.token, token.span.start.line.saturating_sub(1) as usize)).collect();
        Self { closers: closers(&all), all, is_cut_short, holes }
    }

    pub fn is(&self, at: usize, words: &[&str]) -> bool {
        matches!(self.all.get(at), Some((Token::Word(word), _)) if word.quote_style.is_none() && words.iter().any(|it| it.eq_ignore_ascii_case(&word.value)))
    }

    pub fn has(&self, at: usize, token: &Token) -> bool {
        self.all.get(at).is_some_and(|(own, _)| own == token)
    }

    pub fn word(&self, at: usize) -> Option<String> {
        let (Token::Word(word), _) = self.all.get(at)? else { return None };
        self.with_holes(&word.value)
    }

    /// A token's text as it was given.
    pub fn with_holes(&self, text: &str) -> Option<String> {
        let mut pieces = text.split(PLACEHOLDER);
        let head = pieces.next()?.to_owned();
        pieces.try_fold(head, |name, piece| {
            piece
                .split_once('z')
                .and_then(|(index, rest)| Some(name + self.holes.get(index.parse::<usize>().ok()?)? + rest))
        })
    }

    pub fn skip(&self, mut at: usize, words: &[&str]) -> usize {
        while self.is(at, words) {
            at += 1;
        }
        at
    }

    /// A name with its dots, and where it ends.
    pub fn name(&self, mut at: usize) -> Option<(Vec<String>, usize)> {
        let mut parts = vec![self.word(at).filter(|_| !self.is(at, NOT_NAMES) || self.has(at + 1, &Token::Period))?];
        at += 1;
        while self.has(at, &Token::Period) {
            let part = self.word(at + 1);
            at += 1 + usize::from(part.is_some());
            parts.push(part.unwrap_or_default());
        }
        Some((parts, at))
    }

    /// `at` itself, unless a parenthesis opens there.
    pub fn past_parentheses(&self, at: usize) -> usize {
        if self.has(at, &Token::LParen) { self.closers[at] + 1 } else { at }
    }
}

fn closers(all: &[(Token, usize)]) -> Vec<usize> {
    let (mut closers, mut open) = (vec![all.len(); all.len()], Vec::new());
    for (at, (token, _)) in all.iter().enumerate() {
        match token {
            Token::LParen => open.push(at),
            Token::RParen => open.pop().into_iter().for_each(|opener| closers[opener] = at),
            _ => {}
        }
    }
    closers
}
