//! JSON and JSON Lines as a table, from as much of the file as has been read.

use serde_json::value::RawValue;

use crate::error::{Error, Result};
use crate::reply::Reply;
use crate::table::{Members, Origin, Table};

/// Reads values one at a time, since the text may end anywhere.
struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

enum Stop {
    End,
    Broken(String),
}

impl<'a> Cursor<'a> {
    fn peek(&mut self) -> Option<char> {
        self.at = self.text.len() - self.text[self.at..].trim_start().len();
        self.text[self.at..].chars().next()
    }

    fn take(&mut self, mark: char) -> bool {
        let found = self.peek() == Some(mark);
        self.at += usize::from(found);
        found
    }

    fn broken(&self, what: &str, lines_on: usize) -> Stop {
        Stop::Broken(format!("{what} on line {}", self.text[..self.at].matches('\n').count() + lines_on))
    }

    fn expect(&mut self, mark: char) -> Result<(), Stop> {
        match self.peek() {
            None => Err(Stop::End),
            _ if self.take(mark) => Ok(()),
            _ => Err(self.broken(&format!("expected `{mark}`"), 1)),
        }
    }

    fn ends_at(&self, error: &serde_json::Error) -> bool {
        let rest = &self.text[self.at..];
        rest.ends_with(['.', '-', '+', 'e', 'E'])
            && rest.lines().nth(error.line()).is_none()
            && error.column() >= rest.lines().next_back().map_or(0, str::len)
    }

    fn value(&mut self) -> Result<&'a RawValue, Stop> {
        let mut values = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter::<&RawValue>();
        match values.next() {
            Some(Ok(value)) => {
                self.at += values.byte_offset();
                Ok(value)
            }
            // The parser calls a number that is cut after its point or sign invalid, not unfinished.
            Some(Err(error)) if !error.is_eof() && !self.ends_at(&error) => {
                Err(self.broken(error.to_string().split(" at line").next().unwrap_or_default(), error.line()))
            }
            _ => Err(Stop::End),
        }
    }

    /// A number at the very end may be cut, so an element counts only once something follows it.
    fn array(&mut self, rows: &mut Vec<&'a RawValue>, most: usize) -> Result<(), Stop> {
        self.expect('[')?;
        while !self.take(']') {
            if !rows.is_empty() {
                self.expect(',')?;
            }
            let row = self.value()?;
            self.peek().filter(|_| rows.len() < most).ok_or(Stop::End)?;
            rows.push(row);
        }
        Ok(())
    }

    /// An API's reply keeps its rows in one member: `{"value": [{…}, …]}`.
    fn wrapped(&mut self, found: &mut Found<'a>, most: usize) -> Result<(), Stop> {
        self.expect('{')?;
        while !self.take('}') {
            self.take(',');
            let name = self.value()?.get();
            self.expect(':')?;
            if found.member.is_none()
                && self.peek() == Some('[')
                && self.text[self.at + 1..].trim_start().starts_with('{')
            {
                found.member = Some(name);
                self.array(&mut found.rows, most)?;
            } else {
                found.others.push(name);
                self.value()?;
            }
        }
        Ok(())
    }

    fn lines(&mut self, rows: &mut Vec<&'a RawValue>, most: usize, whole: bool) -> Result<(), Stop> {
        while self.peek().is_some() {
            let row = self.value()?;
            if rows.len() == most || (!whole && self.peek().is_none()) {
                return Err(Stop::End);
            }
            rows.push(row);
        }
        Ok(())
    }
}

#[derive(Default)]
struct Found<'a> {
    rows: Vec<&'a RawValue>,
    member: Option<&'a str>,
    others: Vec<&'a str>,
}

/// `whole` says that `text` is all of the file.
pub fn read(text: &str, whole: bool, limit: usize) -> Result<Reply> {
    let (mut cursor, mut found, most) = (Cursor { text, at: 0 }, Found::default(), limit + 1);
    let mut probe = Cursor { text, at: 0 };
    let outcome = match cursor.peek() {
        _ if probe.value().is_ok() && probe.peek().is_some() => cursor.lines(&mut found.rows, most, whole),
        Some('[') => cursor.array(&mut found.rows, most),
        Some('{') => cursor.wrapped(&mut found, most),
        _ => cursor.lines(&mut found.rows, most, whole),
    };
    let capped = !whole || found.rows.len() > limit;
    match outcome {
        Err(Stop::Broken(why)) => {
            return Err(Error::new(format!("The file is not JSON: {why}."))
                .hint("The usual causes are NaN or Infinity, a comment, a trailing comma and a code fence."));
        }
        Err(Stop::End) if !capped => return Err(Error::new("The file is not JSON: it ends in the middle of a value.")),
        _ => {}
    }
    if found.rows.is_empty()
        && whole
        && let Ok(only) = (Cursor { text, at: 0 }).value()
        && only.get().starts_with('{')
    {
        found.rows.push(only);
    }
    let members = found
        .rows
        .iter()
        .take(limit)
        .map(|row| serde_json::from_str(row.get()).unwrap_or_else(|_| Members(vec![("value".into(), &**row)])));
    let table = Table { capped, origin: Origin::File, ..Table::of_objects(&members.collect::<Vec<_>>()) };
    let others = if found.others.is_empty() {
        String::new()
    } else {
        format!(" Not shown: {}.", crate::text::shorten(&found.others.join(", "), 300))
    };
    Ok(Reply::default()
        .notes(found.member.map(|member| format!("The rows are the member {member}.{others}")))
        .table(table))
}
