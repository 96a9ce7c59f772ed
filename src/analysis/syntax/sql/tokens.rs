//! SQL as tokens without space or comments, and the small questions that are asked of them.

use std::ops::Range;

use sqlparser::dialect::{self, DatabricksDialect, MsSqlDialect};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use crate::analysis::template::{Piece, Template};

/// The tokenizer takes only text, so each hole goes through it as this word with a number.
const PLACEHOLDER: &str = "zzhole";
/// What can follow FROM, UPDATE and their kin without being a table.
const NOT_NAMES: &str =
    "SELECT SET VALUES LATERAL WHERE WHEN ON STATISTICS AS WITH OUTPUT END DEFAULT INSERTED DELETED AT ASYNC";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Dialect {
    TSql,
    Spark,
}

impl Dialect {
    pub(super) fn grammar(self) -> &'static dyn dialect::Dialect {
        match self {
            Self::TSql => &MsSqlDialect {},
            Self::Spark => &DatabricksDialect {},
        }
    }
}

pub struct Tokens {
    pub dialect: Dialect,
    pub(super) all: Vec<TokenWithSpan>,
    /// Where the parenthesis that opens at each place closes.
    closers: Vec<usize>,
    /// The text goes on after a token that cannot be read.
    pub is_cut_short: bool,
    holes: Vec<String>,
}

impl Tokens {
    /// What comes before a token that cannot be read is still used.
    pub fn of(sql: &Template, dialect: Dialect) -> Self {
        let mut text = String::new();
        let mut holes = Vec::new();
        for piece in sql.pieces() {
            match piece {
                Piece::Text(known) => text.push_str(known),
                Piece::Hole(code) => {
                    text.push_str(&format!("{PLACEHOLDER}{}z", holes.len()));
                    holes.push(code.to_owned());
                }
            }
        }
        let mut all = Vec::with_capacity(text.len() / 3);
        let is_cut_short = Tokenizer::new(dialect.grammar(), &text).tokenize_with_location_into_buf(&mut all).is_err();
        all.retain(|token| !matches!(token.token, Token::Whitespace(_)));
        Self { dialect, closers: closers(&all), all, is_cut_short, holes }
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn get(&self, at: usize) -> Option<&Token> {
        self.all.get(at).map(|token| &token.token)
    }

    /// The lines before it.
    pub fn line(&self, at: usize) -> usize {
        self.all.get(at).map_or(0, |token| token.span.start.line.saturating_sub(1) as usize)
    }

    /// A word without quotes, which no dot makes part of a name.
    pub fn keyword(&self, at: usize) -> Option<&str> {
        match self.get(at)? {
            Token::Word(word) if word.quote_style.is_none() && !self.has(at.wrapping_sub(1), &Token::Period) => {
                Some(&word.value)
            }
            _ => None,
        }
    }

    /// `words` has spaces between them.
    pub fn is(&self, at: usize, words: &str) -> bool {
        self.keyword(at).is_some_and(|own| crate::text::is_among(own, words))
    }

    pub fn follows(&self, at: usize, words: &str) -> bool {
        self.is(at.wrapping_sub(1), words)
    }

    pub fn has(&self, at: usize, token: &Token) -> bool {
        self.get(at) == Some(token)
    }

    pub fn word(&self, at: usize) -> Option<Template> {
        let Token::Word(word) = self.get(at)? else { return None };
        Some(self.with_holes(&word.value))
    }

    pub fn string(&self, at: usize) -> Option<Template> {
        match self.get(at)? {
            Token::SingleQuotedString(text) | Token::NationalStringLiteral(text) | Token::DoubleQuotedString(text) => {
                Some(self.with_holes(text))
            }
            _ => None,
        }
    }

    /// A token's text as it was given.
    pub fn with_holes(&self, text: &str) -> Template {
        if self.holes.is_empty() {
            return text.into();
        }
        let mut pieces = text.split(PLACEHOLDER);
        let mut given = Template::from(pieces.next().unwrap_or_default());
        for piece in pieces {
            let (number, rest) = piece.split_once('z').unwrap_or(("", piece));
            match number.parse().ok().and_then(|number: usize| self.holes.get(number)) {
                Some(code) => given.push(&Template::hole(code).then(&rest.into())),
                None => given.push_str(&format!("{PLACEHOLDER}{piece}")),
            }
        }
        given
    }

    pub fn skip(&self, mut at: usize, words: &str) -> usize {
        while self.is(at, words) {
            at += 1;
        }
        at
    }

    /// A name with its dots, and where it ends.
    pub fn name(&self, mut at: usize) -> Option<(Vec<Template>, usize)> {
        if self.is(at, NOT_NAMES) && !self.has(at + 1, &Token::Period) {
            return None;
        }
        let mut parts = vec![self.word(at)?];
        at += 1;
        while self.has(at, &Token::Period) {
            let part = self.word(at + 1);
            at += 1 + usize::from(part.is_some());
            parts.push(part.unwrap_or_default());
        }
        Some((parts, at))
    }

    /// What is between the parenthesis at `at` and its partner.
    pub fn inside(&self, at: usize) -> Option<Range<usize>> {
        if self.has(at, &Token::LParen) { Some(at + 1..self.closers[at]) } else { None }
    }

    /// `at` itself, unless a parenthesis opens there.
    pub fn past_parentheses(&self, at: usize) -> usize {
        self.inside(at).map_or(at, |inside| inside.end + 1)
    }

    /// The places in `range` that no parenthesis within it encloses.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let places = std::iter::successors(Some(range.start), |&at| Some(self.past_parentheses(at).max(at + 1)));
        places.take_while(move |&at| at < range.end)
    }

    /// The stretches between its outermost commas.
    pub fn list(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let mut members = Vec::new();
        let mut start = range.start;
        for comma in self.outermost(range.clone()).filter(|&at| self.has(at, &Token::Comma)) {
            members.push(start..comma);
            start = comma + 1;
        }
        if start < range.end {
            members.push(start..range.end);
        }
        members
    }
}

fn closers(all: &[TokenWithSpan]) -> Vec<usize> {
    let mut closers = vec![all.len(); all.len()];
    let mut open = Vec::new();
    for (at, token) in all.iter().enumerate() {
        if token.token == Token::LParen {
            open.push(at);
        } else if token.token == Token::RParen
            && let Some(opener) = open.pop()
        {
            closers[opener] = at;
        }
    }
    closers
}
