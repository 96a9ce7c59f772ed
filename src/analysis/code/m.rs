//! What an M query reads. It follows `let` variables and shared members from a connector's call through the
//! `{[key = value]}` steps after it; everything else in the language is passed over.

use std::collections::{HashMap, HashSet};

use super::lexer::{Kind, Language, Token, code_tokens};
use crate::analysis::links::hole;

const DEEPEST: usize = 60;
const LONGEST_TEXT: usize = 1 << 20;
/// What follows the dot in a connector's name.
const CONNECTORS: &[&str] = &[
    "Contents",
    "Database",
    "Databases",
    "Warehouse",
    "DataLake",
    "Blobs",
    "Files",
    "Feed",
    "Tables",
    "DataSource",
    "Dataflows",
    "Catalogs",
    "Query",
    "SqlDatabase",
];

/// A connector's call, and how far the query navigates into it.
#[derive(Debug, Clone, PartialEq)]
pub struct Access {
    pub function: String,
    pub arguments: Vec<String>,
    pub keys: Vec<(String, String)>,
    /// Lines before its last step, if that step is in the query itself.
    pub line: Option<usize>,
}

impl Access {
    pub fn key(&self, name: &str) -> Option<&str> {
        self.keys.iter().rev().find(|(key, _)| key == name).map(|(_, value)| &**value)
    }

    /// Itself, as far as its first `steps` keys.
    fn way(&self, steps: usize) -> (&str, &[String], &[(String, String)]) {
        (&self.function, &self.arguments, &self.keys[..steps])
    }
}

pub struct Member<'a> {
    pub name: String,
    pub attributes: Vec<Token<'a>>,
    pub body: Vec<Token<'a>>,
}

/// A dataflow's members. The section's own attributes come as a member with no name.
pub fn section(source: &str) -> Vec<Member<'_>> {
    let member = |tokens: &[Token<'_>]| {
        let at = outside_brackets(tokens)
            .find(|&at| tokens[at].is("shared") || tokens[at].is("section"))
            .map_or(0, |at| at + 1);
        (tokens.get(at).filter(|_| at == 0 || tokens[at - 1].is("shared")).map(Token::value).unwrap_or_default(), at)
    };
    let tokens = code_tokens(source, Language::M);
    let members = tokens.split(|token| token.is(";")).filter(|tokens| !tokens.is_empty()).map(|tokens| {
        let (name, at) = member(tokens);
        Member { name, attributes: tokens[..at].to_vec(), body: tokens.get(at + 2..).unwrap_or_default().to_vec() }
    });
    members.collect()
}

fn depth_change(token: &Token) -> isize {
    isize::from(matches!(token.text, "(" | "[" | "{" | "let"))
        - isize::from(matches!(token.text, ")" | "]" | "}" | "in"))
}

fn outside_brackets(tokens: &[Token]) -> impl Iterator<Item = usize> {
    let depths = tokens.iter().scan(0, |depth, token| Some(std::mem::replace(depth, *depth + depth_change(token))));
    depths.enumerate().filter(|(_, depth)| *depth == 0).map(|(at, _)| at)
}

/// What is inside the bracket that `tokens` begins with, and what follows it.
fn bracketed<'t, 'a>(tokens: &'t [Token<'a>]) -> (&'t [Token<'a>], &'t [Token<'a>]) {
    let end = outside_brackets(tokens).nth(1).unwrap_or(tokens.len());
    (tokens.get(1..end.saturating_sub(1)).unwrap_or_default(), &tokens[end..])
}

fn split<'t, 'a>(tokens: &'t [Token<'a>], separator: &str) -> Vec<&'t [Token<'a>]> {
    let ends: Vec<_> = outside_brackets(tokens).filter(|&at| tokens[at].is(separator)).chain([tokens.len()]).collect();
    ends.iter().scan(0, |start, &end| Some(&tokens[std::mem::replace(start, end + 1)..end])).collect()
}

fn is_name(token: &Token) -> bool {
    matches!(token.kind, Kind::Word | Kind::QuotedName)
}

#[derive(Clone)]
enum Value {
    Text(String),
    Access(Access),
    Other,
}

/// The shared members of a dataflow, or the expressions and tables of a model.
pub struct Queries<'t, 'a> {
    members: HashMap<String, &'t [Token<'a>]>,
    /// What each gives, and everything that it reads on the way.
    known: HashMap<String, (Value, Vec<Access>)>,
    too_deep: bool,
}

struct Scope {
    variables: HashMap<String, Value>,
    read: Vec<Access>,
    depth: usize,
}

impl<'t, 'a> Queries<'t, 'a> {
    pub fn new(members: impl IntoIterator<Item = (String, &'t [Token<'a>])>) -> Self {
        Self { members: members.into_iter().collect(), known: HashMap::new(), too_deep: false }
    }

    /// Why what has been read so far may be incomplete.
    pub fn fault(&self) -> Option<&'static str> {
        self.too_deep.then_some("some M is nested more than 60 deep")
    }

    /// The furthest point of each way that the query goes.
    pub fn reads(&mut self, query: &[Token<'a>]) -> Vec<Access> {
        self.evaluate(query, 0).1
    }

    fn evaluate(&mut self, query: &[Token<'a>], depth: usize) -> (Value, Vec<Access>) {
        let mut scope = Scope { variables: HashMap::new(), read: Vec::new(), depth };
        let value = self.expression(query, &mut scope);
        let mut passed: HashSet<_> =
            scope.read.iter().flat_map(|access| (0..access.keys.len()).map(|steps| access.way(steps))).collect();
        (value, scope.read.iter().filter(|access| passed.insert(access.way(access.keys.len()))).cloned().collect())
    }

    fn look_up(&mut self, name: &str, scope: &mut Scope) -> Value {
        if let Some(value) = scope.variables.get(name) {
            return value.clone();
        }
        let Some(&body) = self.members.get(name) else { return Value::Other };
        if !self.known.contains_key(name) {
            // So that a member which refers to itself ends here.
            self.known.insert(name.to_owned(), (Value::Other, Vec::new()));
            let outcome = self.evaluate(body, scope.depth + 1);
            self.known.insert(name.to_owned(), outcome);
        }
        let (value, read) = &self.known[name];
        scope.read.extend(read.iter().map(|access| Access { line: None, ..access.clone() }));
        value.clone()
    }

    fn expression(&mut self, tokens: &[Token<'a>], scope: &mut Scope) -> Value {
        if scope.depth > DEEPEST {
            self.too_deep = true;
            return Value::Other;
        }
        scope.depth += 1;
        let (mut rest, mut values) = (tokens, Vec::new());
        let mut is_plain = true;
        while let Some(first) = rest.first() {
            match first.text {
                "meta" => break,
                "&" => rest = &rest[1..],
                "let" => {
                    let steps;
                    (steps, rest) = bracketed(rest);
                    for step in split(steps, ",").into_iter().filter(|step| step.len() > 2) {
                        let value = self.expression(&step[2..], scope);
                        scope.variables.insert(step[0].value(), value);
                    }
                }
                _ => {
                    is_plain &= first.kind != Kind::Symbol || first.is("(");
                    let (value, after) = self.term(rest, scope);
                    values.push((value, first));
                    rest = after;
                }
            }
        }
        scope.depth -= 1;
        let joined = is_plain
            && values.len() == split(tokens, "&").len()
            && values.iter().any(|(value, _)| matches!(value, Value::Text(_)));
        let piece = |(value, first): &(Value, &Token)| {
            if let Value::Text(text) = value { text.clone() } else { hole(&first.value()) }
        };
        match &values[..] {
            [(only, _)] => only.clone(),
            _ if joined => Some(values.iter().map(piece).collect::<String>())
                .filter(|text| text.len() < LONGEST_TEXT)
                .map_or(Value::Other, Value::Text),
            _ => Value::Other,
        }
    }

    /// One value with the calls and steps that follow it.
    fn term<'r>(&mut self, tokens: &'r [Token<'a>], scope: &mut Scope) -> (Value, &'r [Token<'a>]) {
        let (first, mut rest) = (&tokens[0], &tokens[1..]);
        let mut value = match first.kind {
            Kind::Text => Value::Text(
                first
                    .value()
                    .replace("#(lf)", "\n")
                    .replace("#(cr)", "")
                    .replace("#(cr,lf)", "\n")
                    .replace("#(tab)", "\t"),
            ),
            // The name of a record's field, not a use of a variable.
            _ if is_name(first) && rest.first().is_some_and(|next| next.is("=")) => Value::Other,
            _ if is_name(first) && rest.first().is_some_and(|next| next.is("(")) => {
                let inside;
                (inside, rest) = bracketed(rest);
                self.look_up(&first.value(), scope);
                self.call(first, inside, scope)
            }
            _ if is_name(first) => self.look_up(&first.value(), scope),
            _ if depth_change(first) > 0 => {
                let inside;
                (inside, rest) = bracketed(tokens);
                let mut values: Vec<_> =
                    split(inside, ",").into_iter().map(|each| self.expression(each, scope)).collect();
                values.pop().filter(|_| first.is("(")).unwrap_or(Value::Other)
            }
            _ => Value::Other,
        };
        while let (Value::Access(access), Some(next)) = (&mut value, rest.first()) {
            if next.is("{") {
                let inside;
                (inside, rest) = bracketed(rest);
                access.keys.extend(self.fields(inside, scope));
                self.too_deep |= access.keys.len() > DEEPEST;
                access.keys.truncate(DEEPEST);
                access.line = Some(next.line);
                scope.read.push(access.clone());
            } else if next.kind == Kind::Bracketed || next.is("?") {
                rest = &rest[1..];
            } else {
                break;
            }
        }
        (value, rest)
    }

    fn text(&mut self, tokens: &[Token<'a>], scope: &mut Scope) -> String {
        match self.expression(tokens, scope) {
            Value::Text(text) => text,
            _ => hole(&tokens.iter().take(8).map(|token| token.text).collect::<String>()),
        }
    }

    fn fields(&mut self, record: &[Token<'a>], scope: &mut Scope) -> Vec<(String, String)> {
        let fields = if record.first().is_some_and(|first| first.is("[")) {
            split(bracketed(record).0, ",")
        } else {
            Vec::new()
        };
        fields
            .into_iter()
            .filter(|field| field.len() > 2)
            .map(|field| (field[0].value(), self.text(&field[2..], scope)))
            .collect()
    }

    fn call(&mut self, function: &Token, inside: &[Token<'a>], scope: &mut Scope) -> Value {
        let (arguments, line) = (split(inside, ","), Some(function.line));
        let is_connector = function
            .text
            .split_once('.')
            .is_some_and(|(library, name)| CONNECTORS.contains(&name) && !matches!(library, "Table" | "Value"));
        let access = if is_connector {
            let (records, plain): (Vec<_>, Vec<_>) = arguments
                .into_iter()
                .filter(|each| !each.is_empty() && !each[0].is("null"))
                .partition(|each| each[0].is("["));
            let keys = records
                .into_iter()
                .flat_map(|record| self.fields(record, scope))
                .filter(|(key, _)| key == "Query" || key == "RelativePath")
                .collect();
            Access {
                function: function.text.to_owned(),
                arguments: plain.into_iter().map(|each| self.text(each, scope)).collect(),
                keys,
                line,
            }
        } else {
            let values: Vec<_> = arguments.into_iter().map(|each| self.expression(each, scope)).collect();
            let [Value::Access(source), query, ..] = &values[..] else { return Value::Other };
            if !function.is("Value.NativeQuery") {
                return Value::Other;
            }
            let query = if let Value::Text(text) = query { text.clone() } else { hole("query") };
            Access { keys: [source.keys.clone(), vec![("Query".into(), query)]].concat(), line, ..source.clone() }
        };
        scope.read.push(access.clone());
        Value::Access(access)
    }
}

/// The name that a query's output column had in its source, or `None` if the query makes the column itself.
pub fn source_name(query: &[Token], output: &str) -> Option<String> {
    let mut name = output.to_owned();
    for (at, function) in query.iter().enumerate().rev().filter(|(_, token)| token.text.starts_with("Table.")) {
        let arguments = split(bracketed(&query[at + 1..]).0, ",");
        let texts: Vec<_> = arguments
            .get(1)
            .into_iter()
            .flat_map(|second| second.iter())
            .filter(|token| token.kind == Kind::Text)
            .map(Token::value)
            .collect();
        match function.text {
            "Table.AddColumn" | "Table.AddIndexColumn" if texts.first() == Some(&name) => return None,
            "Table.RenameColumns" => {
                name = texts.chunks_exact(2).find(|pair| pair[1] == name).map_or(name.clone(), |pair| pair[0].clone())
            }
            _ => {}
        }
    }
    Some(name)
}
