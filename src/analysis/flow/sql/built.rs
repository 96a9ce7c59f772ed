//! The SQL and the names that a batch builds in strings.

use sqlparser::tokenizer::Token;

use super::Reader;
use crate::analysis::flow::frame::Name;
use crate::analysis::syntax::sql::{Dialect, Tokens};
use crate::analysis::template::Template;

const LONGEST_TEXT: usize = 1 << 20;

impl Reader<'_> {
    /// Strings and other terms joined by `+`, and where they end.
    pub(super) fn concatenation(&self, mut at: usize) -> (Template, usize) {
        let tokens = self.tokens;
        let mut text = Template::default();
        loop {
            if let Some(piece) = tokens.string(at) {
                text.push(&piece);
            } else if tokens.is(at, "CHAR NCHAR") {
                text.push_str("\n");
            } else if tokens.is(at, "CONCAT") {
                for piece in tokens.list(tokens.inside(at + 1).unwrap_or_default()) {
                    text.push(&tokens.string(piece.start).unwrap_or_else(|| self.term(piece.start)));
                }
            } else if tokens.word(at).is_some() {
                text.push(&self.term(at));
            } else {
                return (text, at);
            }
            at = tokens.past_parentheses(at + 1);
            if text.shown().len() > LONGEST_TEXT {
                return (Template::hole("long text"), at);
            }
            if !tokens.has(at, &Token::Plus) {
                return (text, at);
            }
            at += 1;
        }
    }

    /// A variable, or a call, which is shown by its first argument.
    fn term(&self, at: usize) -> Template {
        let is_call = self.tokens.has(at + 1, &Token::LParen);
        let word = self.tokens.word(if is_call { at + 2 } else { at }).unwrap_or_default();
        match self.session.texts.get(&Name::from(word.shown())) {
            Some((text, _)) if !is_call && !text.is_all_holes() => text.clone(),
            Some((text, _)) if self.tokens.is(at, "QUOTENAME") && !text.is_dynamic() => format!("[{text}]").into(),
            _ => Template::hole(word.shown()),
        }
    }

    /// The old and the new name, if `sp_rename` at `at` renames a table or view.
    pub(super) fn renamed(&self, mut at: usize) -> Option<(Vec<Template>, Vec<Template>)> {
        let tokens = self.tokens;
        let mut arguments: [Template; 3] = Default::default();
        for position in 0..arguments.len() {
            let named = ["@objname", "@newname", "@objtype"].iter().position(|name| tokens.is(at + 1, name));
            let (position, start) = match named {
                Some(named) if tokens.has(at + 2, &Token::Eq) => (named, at + 3),
                _ => (position, at + 1),
            };
            (arguments[position], at) = self.concatenation(start);
            if !tokens.has(at, &Token::Comma) {
                break;
            }
        }
        let [old, new, kind] = arguments;
        if !kind.is_empty() && !kind.is("OBJECT") {
            return None;
        }
        let (old, _) = Tokens::of(&old, Dialect::TSql).name(0)?;
        let moved = [&old[..old.len() - 1], &[new]].concat();
        Some((old, moved))
    }
}
