//! Parses a stretch of tokens, all of it or not at all.

use std::ops::Range;

use sqlparser::ast::{Query, SelectItem, Statement};
use sqlparser::dialect::{self, SparkSqlDialect};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::tokens::{Dialect, Tokens};

/// A tree is freed by recursion, and a long chain of operators is as deep as it is long.
const MOST_TOKENS: usize = 100_000;
const TABLE_HINTS: &str = "NOLOCK HOLDLOCK TABLOCK TABLOCKX UPDLOCK ROWLOCK READPAST SERIALIZABLE";

impl Tokens {
    pub fn query(&self, range: Range<usize>) -> Option<Box<Query>> {
        self.parse(range, |parser| parser.parse_query())
    }

    pub fn statement(&self, range: Range<usize>) -> Option<Statement> {
        self.parse(range, |parser| parser.parse_statement())
    }

    /// An expression, perhaps with an alias.
    pub fn select_item(&self, range: Range<usize>) -> Option<SelectItem> {
        self.parse(range, |parser| parser.parse_select_item())
    }

    fn parse<T>(&self, range: Range<usize>, rule: impl Fn(&mut Parser) -> Result<T, ParserError>) -> Option<T> {
        if range.len() > MOST_TOKENS {
            return None;
        }
        let attempt = |grammar: &dyn dialect::Dialect| {
            let mut parser = Parser::new(grammar).with_tokens_with_locations(self.simplified(range.clone()));
            let tree = rule(&mut parser).ok()?;
            if parser.peek_token_ref().token == Token::EOF { Some(tree) } else { None }
        };
        match attempt(self.dialect.grammar()) {
            // Each of sqlparser's two grammars for Spark has forms that the other lacks.
            None if self.dialect == Dialect::Spark => attempt(&SparkSqlDialect {}),
            tree => tree,
        }
    }

    /// Leaves out or rewrites the forms that the grammar lacks.
    fn simplified(&self, range: Range<usize>) -> Vec<TokenWithSpan> {
        let mut kept = Vec::with_capacity(range.len());
        let mut at = range.start;
        while at < range.end.min(self.count()) {
            let is_hint = self.has(at + 1, &Token::LParen)
                && (self.is(at, "OPTION")
                    || (self.is(at, "WITH") && self.is(at + 2, TABLE_HINTS))
                    || (self.is(at, "TOP") && self.follows(at, "UPDATE DELETE MERGE")));
            if is_hint {
                at = self.past_parentheses(at + 1);
            } else if matches!(self.get(at + 1), Some(Token::Plus | Token::Minus | Token::Mul | Token::Div))
                && self.has(at + 2, &Token::Eq)
            {
                // `a += b` is `a = a + b`.
                kept.extend([at, at + 2, at, at + 1].map(|at| self.all[at].clone()));
                at += 3;
            } else if self.is(at, "CROSS") && self.is(at + 1, "JOIN") && self.dialect == Dialect::Spark {
                // Spark lets it have a condition, as a plain JOIN has.
                at += 1;
            } else if self.is(at, "OPENROWSET") && self.is(at + 2, "BULK") {
                // Only its file is kept, without the options and the columns.
                let close = self.past_parentheses(at + 1) - 1;
                kept.extend([at, at + 1, at + 3, close].iter().filter_map(|&at| self.all.get(at)).cloned());
                at = if self.is(close + 1, "WITH") { self.past_parentheses(close + 2) } else { close + 1 };
            } else {
                kept.push(self.all[at].clone());
                at += 1;
            }
        }
        kept
    }
}
