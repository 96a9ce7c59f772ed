//! The names in a text that could be views or functions. Only the database knows which are.

use std::collections::BTreeSet;

use super::lexer::{Kind, Token};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mention {
    pub database: Option<String>,
    pub name: String,
    /// It is qualified and has arguments, as a call of a user's function must.
    pub is_called: bool,
}

pub fn find(tokens: &[Token]) -> BTreeSet<Mention> {
    let mut found = BTreeSet::new();
    for (index, name) in tokens.iter().enumerate() {
        let next = tokens.get(index + 1);
        if !name.could_be_name() || next.is_some_and(|next| next.is(".")) {
            continue;
        }
        let database = match &tokens[..index] {
            [.., schema, dot] if dot.is(".") && is_system_schema(schema) => continue,
            [.., database, first, _, second] if first.is(".") && second.is(".") && database.could_be_name() => {
                Some(database)
            }
            [.., database, first, second] if first.is(".") && second.is(".") && database.could_be_name() => {
                Some(database)
            }
            // A method of an expression or a variable.
            [.., value, dot] if dot.is(".") && (value.is(")") || value.kind == Kind::Variable) => continue,
            [.., dot] if dot.is(".") => None,
            // A source with no schema follows one of these. So does many a column, which is merely not found.
            [.., before] if before.is_any(&["FROM", "JOIN", "APPLY", ",", "(", "OJ"]) => None,
            _ => continue,
        };
        found.insert(Mention {
            database: database.map(|token| token.value.to_string()),
            name: name.value.to_string(),
            is_called: tokens[index - 1].is(".") && next.is_some_and(|next| next.is("(")),
        });
    }
    if !tokens.iter().any(|token| token.is("FROM")) {
        found.retain(|mention| mention.is_called);
    }
    found
}

fn is_system_schema(token: &Token) -> bool {
    token.could_be_name() && matches!(&*token.value, "sys" | "INFORMATION_SCHEMA")
}
