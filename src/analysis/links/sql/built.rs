//! The SQL and the names that a batch builds in strings.

use std::collections::HashMap;

use sqlparser::tokenizer::Token;

use super::tokens::Tokens;
use crate::analysis::links::node::hole;

/// Each text, with holes for what is known only at run time, by the place of the token that it begins at.
pub fn texts(tokens: &Tokens) -> HashMap<usize, String> {
    let variable = |at| tokens.word(at).filter(|name| name.starts_with('@')).map(|name| name.to_lowercase());
    let (mut texts, mut executed) = (HashMap::<usize, String>::new(), HashMap::<String, Option<usize>>::new());
    let mut read_to = 0;
    for at in 0..tokens.all.len() {
        let start = match () {
            () if at < read_to => continue,
            () if tokens.is(at, &["EXEC", "EXECUTE"]) && tokens.has(at + 1, &Token::LParen) => at + 2,
            () if tokens.is(at, &["sp_executesql"]) && tokens.has(at + 2, &Token::Eq) => at + 3,
            () if tokens.is(at, &["sp_executesql"]) => at + 1,
            () => continue,
        };
        let text;
        (text, read_to) = concatenation(tokens, start);
        executed.extend((start..read_to).filter_map(variable).map(|name| (name, None)));
        texts.insert(start, text);
    }
    read_to = 0;
    for at in 0..tokens.all.len() {
        let Some(begun) = variable(at).filter(|_| at >= read_to).and_then(|name| executed.get_mut(&name)) else {
            continue;
        };
        let adds = tokens.has(at + 1, &Token::Plus);
        let typed = tokens.skip(at + 1 + usize::from(adds), &["AS", "NVARCHAR", "VARCHAR"]);
        let equals = tokens.past_parentheses(typed);
        if tokens.has(equals, &Token::Eq) {
            let goes_on = variable(equals + 1) == variable(at) && tokens.has(equals + 2, &Token::Plus);
            let start = equals + if goes_on { 3 } else { 1 };
            let text;
            (text, read_to) = concatenation(tokens, start);
            *begun = begun.filter(|_| adds || goes_on).or(Some(start));
            texts.entry(begun.unwrap_or(start)).or_default().push_str(&text);
        }
    }
    texts
}

/// The old and the new name, if `sp_rename` at `at` renames a table or view.
pub fn renamed(tokens: &Tokens, mut at: usize) -> Option<[Vec<String>; 2]> {
    if !tokens.is(at, &["sp_rename"]) {
        return None;
    }
    let mut arguments: [String; 3] = Default::default();
    for position in 0..arguments.len() {
        let named = ["@objname", "@newname", "@objtype"].iter().position(|name| tokens.is(at + 1, &[name]));
        let named = named.filter(|_| tokens.has(at + 2, &Token::Eq));
        let start = at + if named.is_some() { 3 } else { 1 };
        (arguments[named.unwrap_or(position)], at) = concatenation(tokens, start);
        if !tokens.has(at, &Token::Comma) {
            break;
        }
    }
    let [old, new, kind] = arguments;
    let (old, _) = Tokens::of(&old, false).name(0)?;
    let moved = [&old[..old.len() - 1], &[new]].concat();
    (kind.is_empty() || kind.eq_ignore_ascii_case("OBJECT")).then_some([old, moved])
}

/// Strings and other terms joined by `+`, and where they end.
fn concatenation(tokens: &Tokens, mut at: usize) -> (String, usize) {
    let mut text = String::new();
    loop {
        let call = tokens.has(at + 1, &Token::LParen);
        match tokens.all.get(at) {
            Some((Token::SingleQuotedString(piece) | Token::NationalStringLiteral(piece), _)) => {
                text += &tokens.with_holes(piece).unwrap_or_default()
            }
            Some((Token::Word(_), _)) if tokens.is(at, &["CHAR", "NCHAR"]) => text.push(' '),
            Some((Token::Word(_), _)) => text += &hole(&tokens.word(at + 2 * usize::from(call)).unwrap_or_default()),
            _ => return (text, at),
        }
        at = tokens.past_parentheses(at + 1);
        if !tokens.has(at, &Token::Plus) {
            return (text, at);
        }
        at += 1;
    }
}
