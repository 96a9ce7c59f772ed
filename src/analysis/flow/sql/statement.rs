//! What each kind of statement does. Its heading is read from tokens, and its query or change from a tree.

use std::ops::Range;

use sqlparser::tokenizer::Token;

use super::{Dialect, Reader, Temporary, is_local};
use crate::analysis::flow::frame::{ColumnUse, Frame, FrameId, Matching, Name, Selected, Value};
use crate::analysis::flow::script::{Lines, Mode};
use crate::analysis::kinds::{Certainty, Relation, Step};
use crate::analysis::syntax::sql::{Tokens, statements};
use crate::analysis::template::Template;

const MODIFIERS: &str = "OR REPLACE ALTER GLOBAL TEMP TEMPORARY EXTERNAL MATERIALIZED LAKE";
const NOT_COLUMNS: &str = "CONSTRAINT PRIMARY FOREIGN UNIQUE CHECK INDEX PERIOD";
const FIRST_WORDS: &str = "ALTER BEGIN BREAK BULK CHECKPOINT CLOSE COMMIT CONTINUE COPY CREATE DBCC DEALLOCATE DECLARE \
    DELETE DENY DESCRIBE DROP ELSE END EXEC EXECUTE FETCH GO GOTO GRANT IF INSERT KILL MERGE OPEN OPTIMIZE PRINT RAISERROR \
    RETURN REVOKE ROLLBACK SELECT SET SHOW THROW TRUNCATE UPDATE USE VACUUM WAITFOR WHILE WITH CALL";
const DEEPEST_BUILT: usize = 3;
/// The one column of a scalar function.
pub const RESULT: &str = "result";

pub struct Defined {
    pub step: Step,
    pub name: Vec<Template>,
    end: usize,
}

/// The view, procedure or function whose definition begins at `at`.
pub fn defined_at(tokens: &Tokens, at: usize) -> Option<Defined> {
    if !tokens.is(at, "CREATE ALTER") {
        return None;
    }
    let what = tokens.skip(at + 1, MODIFIERS);
    let steps = [("VIEW", Step::View), ("PROC PROCEDURE TRIGGER", Step::Procedure), ("FUNCTION", Step::Function)];
    let (_, step) = steps.into_iter().find(|(words, _)| tokens.is(what, words))?;
    let (name, end) = tokens.name(tokens.skip(what + 1, "IF NOT EXISTS"))?;
    Some(Defined { step, name, end })
}

impl Reader<'_> {
    /// Gives its result, if it has one.
    pub(super) fn statement(&mut self, range: Range<usize>) -> Option<FrameId> {
        let tokens = self.tokens;
        let range = self.take_common_tables(range.clone())..range.end;
        let start = range.start;
        match &*tokens.keyword(start).unwrap_or_default().to_ascii_uppercase() {
            "SELECT" | "VALUES" | "FROM" | "TABLE" => return self.bare_query(range),
            "" if tokens.has(start, &Token::LParen) => return self.bare_query(range),
            "EXEC" | "EXECUTE" | "CALL" => return self.execute(start + 1),
            "INSERT" => self.insert(range),
            "UPDATE" if tokens.is(start + 1, "STATISTICS") => {}
            "UPDATE" | "DELETE" | "MERGE" => self.change(range),
            "CREATE" | "ALTER" | "REPLACE" | "CACHE" => self.create(range),
            "DROP" | "TRUNCATE" if tokens.is(start + 1, "TABLE") => {
                let first_write = self.script.writes.len();
                self.empty(tokens.skip(start + 2, "IF EXISTS")..range.end);
                if tokens.is(start, "TRUNCATE") {
                    self.script.mark_overwrites(first_write);
                }
            }
            "COPY" | "BULK" => self.copy_into(range),
            "USE" => {
                if let Some((name, _)) = tokens.name(tokens.skip(start + 1, "DATABASE SCHEMA")) {
                    self.session.use_database(name);
                }
            }
            "DECLARE" | "SET" => self.assign(start + 1..range.end),
            "RETURN" => self.give_back(start + 1..range.end),
            "GO" => self.defining = None,
            _ => {
                self.subqueries(range);
            }
        }
        None
    }

    /// T-SQL lets a batch's first statement be a procedure's name alone.
    pub(super) fn is_a_bare_call(&self, range: &Range<usize>) -> bool {
        let Some((name, end)) = self.tokens.name(range.start) else { return false };
        let has_only_arguments = end == range.end || self.tokens.keyword(end).is_none_or(|word| word.starts_with('@'));
        self.session.dialect == Dialect::TSql
            && !self.tokens.is(range.start, FIRST_WORDS)
            && !name.iter().any(Template::is_dynamic)
            && has_only_arguments
            && !self.tokens.has(end, &Token::Colon)
    }

    /// Gives the place after them. Each is parsed alone, so one that fails costs only its own columns.
    fn take_common_tables(&mut self, range: Range<usize>) -> usize {
        let tokens = self.tokens;
        if !tokens.is(range.start, "WITH") {
            return range.start;
        }
        let mut at = tokens.skip(range.start + 1, "RECURSIVE");
        loop {
            let open = tokens.skip(tokens.past_parentheses(at + 1), "AS");
            let (Some(name), Some(body)) = (tokens.word(at), tokens.inside(open)) else { return at };
            let labels = self.names_in(at + 1);
            match tokens.query(body.clone()) {
                Some(query) => self.common_table(name.shown().into(), labels, &query, None),
                None => {
                    let frame = self.scan(body.clone());
                    self.common_tables.push((name.shown().into(), Temporary { frame, stored: None }));
                }
            }
            if !tokens.has(body.end + 1, &Token::Comma) {
                return body.end + 1;
            }
            at = body.end + 2;
        }
    }

    fn rows_of(&mut self, range: Range<usize>) -> FrameId {
        let range = self.take_common_tables(range.clone())..range.end;
        match self.tokens.query(range.clone()) {
            Some(query) => self.query(&query, None),
            None => self.scan(range),
        }
    }

    /// One with INTO, or that sets variables, has no result.
    fn bare_query(&mut self, range: Range<usize>) -> Option<FrameId> {
        let tokens = self.tokens;
        let into = tokens.outermost(range.clone()).find(|&at| tokens.is(at, "INTO"));
        if tokens.keyword(range.start + 1).is_some_and(|word| word.starts_with('@')) {
            self.keep_text(range.start + 1, range.start + 2);
        }
        let frame = self.rows_of(range);
        let Some((name, _)) = into.and_then(|into| tokens.name(into + 1)) else { return Some(frame) };
        self.put(&name, frame, Mode::Replace, self.line_of(into?));
        None
    }

    /// The first word of each member of the list in parentheses at `at`. An IDENTITY comes last, as no INSERT fills it.
    fn names_in(&self, at: usize) -> Vec<Name> {
        let mut members = self.tokens.list(self.tokens.inside(at).unwrap_or_default());
        members.sort_by_key(|member| member.clone().skip(1).any(|at| self.tokens.is(at, "IDENTITY")));
        let columns = members.into_iter().filter(|member| !self.tokens.is(member.start, NOT_COLUMNS));
        columns.filter_map(|member| self.tokens.word(member.start)).map(|name| self.column_name(&name)).collect()
    }

    fn opens_a_query(&self, mut at: usize) -> bool {
        while self.tokens.has(at, &Token::LParen) {
            at += 1;
        }
        // WITH also begins hints and options.
        let after_name = self.tokens.past_parentheses(self.tokens.skip(at + 1, "RECURSIVE") + 1);
        let has_common_table = self.tokens.is(after_name, "AS") && self.tokens.has(after_name + 1, &Token::LParen);
        self.tokens.is(at, "SELECT VALUES")
            || (self.tokens.is(at, "WITH") && has_common_table && !self.tokens.is(at + 1, "SCHEMABINDING"))
    }

    /// Writes to a table, or to a name of the session.
    pub(super) fn put(&mut self, name: &[Template], frame: FrameId, mode: Mode, line: usize) {
        let known = self.common_table_named(name).or(self.session.temporary(name)).cloned();
        let last = name.last().map_or("", Template::shown);
        match known {
            Some(Temporary { stored: Some(stored), .. }) if mode != Mode::Replace => {
                self.script.write(stored.at_best(Certainty::Constants), frame, mode, line)
            }
            Some(Temporary { frame: before, stored: None }) if mode != Mode::Replace => {
                let frame = match mode {
                    Mode::Rows => self.script.limited_by(before, frame, line),
                    Mode::ByPosition => self.script.union(vec![before, frame], Matching::ByPosition),
                    _ => self.script.either(vec![before, frame]),
                };
                self.session.set_temporary(last, Temporary { frame, stored: None });
            }
            _ if is_local(name) => self.session.set_temporary(last, Temporary { frame, stored: None }),
            _ => self.script.write(self.session.stored(name, Step::Table), frame, mode, line),
        }
    }

    fn insert(&mut self, range: Range<usize>) {
        let tokens = self.tokens;
        let after_top =
            if tokens.is(range.start + 1, "TOP") { tokens.past_parentheses(range.start + 2) } else { range.start + 1 };
        let named_at = tokens.skip(after_top, "PERCENT INTO OVERWRITE TABLE");
        let Some((name, mut at)) = tokens.name(named_at) else {
            self.scan(range);
            return;
        };
        let mut mode = Mode::ByPosition;
        let mut labels = Vec::new();
        while at < range.end && !self.opens_a_query(at) && !tokens.is(at, "EXEC EXECUTE TABLE FROM") {
            if tokens.is(at, "WITH PARTITION INTO") {
                at = tokens.past_parentheses(at + 1);
            } else if tokens.has(at, &Token::LParen) && labels.is_empty() {
                labels = self.names_in(at);
                at = tokens.past_parentheses(at);
            } else {
                if tokens.is(at, "NAME") && tokens.follows(at, "BY") {
                    mode = Mode::ByName;
                }
                at = tokens.past_parentheses(at).max(at + 1);
            }
        }
        let mut frame = self.inserted_rows(at..range.end);
        if !labels.is_empty() {
            frame = self.script.add(Frame::Label { input: frame, names: labels, line: self.line });
            mode = Mode::ByName;
        }
        let first_write = self.script.writes.len();
        self.put(&name, frame, mode, self.line_of(named_at));
        if tokens.is(after_top, "OVERWRITE") && !(named_at..at).any(|word| tokens.is(word, "PARTITION")) {
            self.script.mark_overwrites(first_write);
        }
    }

    fn inserted_rows(&mut self, range: Range<usize>) -> FrameId {
        let tokens = self.tokens;
        let takes_from_a_table =
            |at| tokens.is(at, "SELECT") || tokens.keyword(at).is_some_and(|word| word.starts_with('@'));
        if tokens.is(range.start, "EXEC EXECUTE") {
            self.execute(range.start + 1).unwrap_or_else(|| self.script.nothing())
        } else if range.is_empty() {
            self.script.nothing()
        } else if tokens.is(range.start, "VALUES") && !range.clone().any(takes_from_a_table) {
            // Seed scripts have megabytes of these, and parsing them would show nothing.
            let width = tokens.list(tokens.inside(range.start + 1).unwrap_or_default()).len();
            self.script.add(Frame::Literal(vec![Name::default(); width]))
        } else {
            self.rows_of(range)
        }
    }

    fn create(&mut self, range: Range<usize>) {
        let tokens = self.tokens;
        let what = tokens.skip(range.start + 1, MODIFIERS);
        let is_temporary = tokens.follows(what, "TEMP TEMPORARY") || tokens.is(range.start, "CACHE");
        if let Some(defined) = defined_at(tokens, range.start).filter(|it| it.step != Step::View) {
            return self.begin_module(defined, range.end);
        }
        let named_at = tokens.skip(what + 1, "IF NOT EXISTS");
        if !tokens.is(what, "TABLE VIEW") {
            return;
        }
        let Some((name, end)) = tokens.name(named_at) else { return };
        let line = self.line_of(named_at);
        if tokens.is(range.start, "ALTER") && tokens.is(what, "TABLE") {
            return self.alter_table(&name, end, line);
        }
        let Some(frame) = self.contents(end..range.end, line) else { return };
        if is_temporary {
            let stored = self.script.table_under(frame);
            self.session.set_temporary(name.last().map_or("", Template::shown), Temporary { frame, stored });
        } else if tokens.is(what, "VIEW") && self.session.dialect == Dialect::TSql {
            let view = self.session.stored(&name, Step::View);
            let mode = if view == self.script.code { Mode::Define } else { Mode::Replace };
            self.script.write(view, frame, mode, line);
        } else {
            let first_write = self.script.writes.len();
            self.put(&name, frame, Mode::Replace, line);
            if (range.start..what).any(|word| tokens.is(word, "REPLACE")) {
                self.script.mark_overwrites(first_write);
            }
        }
    }

    /// What follows the name in CREATE TABLE or VIEW.
    fn contents(&mut self, range: Range<usize>, line: usize) -> Option<FrameId> {
        let tokens = self.tokens;
        let labels = if self.opens_a_query(range.start) { Vec::new() } else { self.names_in(range.start) };
        for at in tokens.outermost(range.clone()) {
            if tokens.is(at, "CLONE LIKE") {
                let (source, _) = tokens.name(tokens.skip(at + 1, "OF"))?;
                let line = self.line_of(at);
                return Some(self.session.table(self.script, &source, line).frame);
            }
            if self.opens_a_query(at) {
                let checked = tokens.is(range.end - 1, "OPTION") && tokens.is(range.end - 2, "CHECK");
                let input = self.rows_of(at..if checked { range.end - 3 } else { range.end });
                return Some(if labels.is_empty() {
                    input
                } else {
                    self.script.add(Frame::Label { input, names: labels, line })
                });
            }
        }
        let location =
            tokens.outermost(range.clone()).find(|&at| tokens.is(at, "LOCATION")).and_then(|at| tokens.string(at + 1));
        Some(match location {
            Some(location) if labels.is_empty() => self.script.read(self.session.home.location(location), line),
            _ if labels.is_empty() && tokens.is(range.start, "AS") => self.scan(range),
            _ if labels.is_empty() => self.script.opaque(Vec::new(), "its columns are not stated", line),
            _ => self.script.add(Frame::Literal(labels)),
        })
    }

    fn alter_table(&mut self, name: &[Template], at: usize, line: usize) {
        let tokens = self.tokens;
        if tokens.is(at, "RENAME")
            && tokens.is(at + 1, "TO")
            && let Some((new, _)) = tokens.name(at + 2)
        {
            let frame = self.session.table(self.script, name, line).frame;
            return self.put(&new, frame, Mode::Replace, line);
        }
        let first = tokens.skip(at + 1, "COLUMN COLUMNS IF NOT EXISTS");
        let mut added = Vec::new();
        if tokens.is(at, "ADD") && !tokens.is(first, NOT_COLUMNS) {
            added = self.names_in(first);
            added.extend(tokens.word(first).map(|word| self.column_name(&word)));
        }
        let frame = self.script.add(Frame::Literal(added));
        self.put(name, frame, Mode::ByName, line);
    }

    fn begin_module(&mut self, defined: Defined, end: usize) {
        let module = self.session.stored(&defined.name, defined.step);
        if module != self.script.code {
            self.script.link(Relation::Writes, module.clone(), self.line);
        }
        self.defining = (defined.step == Step::Function).then_some(module);
        let returns = self.tokens.outermost(defined.end..end).find(|&at| self.tokens.is(at, "RETURNS"));
        if let Some(returns) = returns.filter(|returns| self.tokens.is(returns + 2, "TABLE")) {
            self.assign(returns + 1..self.tokens.past_parentheses(returns + 3));
            self.returned_table = self.tokens.keyword(returns + 1).map(Name::from);
        }
    }

    fn give_back(&mut self, range: Range<usize>) {
        let Some(function) = self.defining.clone() else {
            self.subqueries(range);
            return;
        };
        let mut inner = range.clone();
        if let Some(inside) = self.tokens.inside(range.start).filter(|inside| inside.end + 1 == range.end) {
            inner = inside;
        }
        let returns_a_table = (0..range.start)
            .rev()
            .find(|&at| self.tokens.is(at, "RETURNS"))
            .is_some_and(|at| self.tokens.is(at + 1, "TABLE"));
        let frame = if let Some(table) = self.returned_table.as_ref().and_then(|name| self.session.temporary.get(name))
        {
            table.frame
        } else if returns_a_table {
            self.rows_of(inner)
        } else {
            let value = self.value_in(range);
            let nothing = self.script.nothing();
            self.script.select(nothing, vec![Selected::Column(RESULT.into(), value)])
        };
        self.script.write(function, frame, Mode::Define, self.line);
    }

    fn empty(&mut self, names: Range<usize>) {
        for member in self.tokens.list(names) {
            let Some((name, _)) = self.tokens.name(member.start) else { continue };
            if let Some(frame) = self.session.temporary(&name).filter(|it| it.stored.is_none()).map(|it| it.frame) {
                let frame = self.script.add(Frame::Emptied(frame));
                self.session.set_temporary(name[name.len() - 1].shown(), Temporary { frame, stored: None });
            } else if !is_local(&name) {
                let nothing = self.script.nothing();
                self.put(&name, nothing, Mode::Rows, self.line_of(member.start));
            }
        }
    }

    fn copy_into(&mut self, range: Range<usize>) {
        let tokens = self.tokens;
        let Some((name, end)) = tokens.name(range.start + 2) else { return };
        let from = tokens.outermost(end..range.end).find(|&at| tokens.is(at, "FROM"));
        let file = from.and_then(|at| tokens.string(at + 1)).unwrap_or_else(|| Template::hole("file"));
        let read = self.script.read(self.session.home.location(file), self.line);
        // Only Parquet has names of its own to go by.
        let is_parquet = range
            .clone()
            .any(|at| tokens.string(at).is_some_and(|text| text.is("PARQUET")) || tokens.is(at, "PARQUET"));
        let mut frame = if is_parquet {
            read
        } else {
            self.script.opaque(vec![read], "the file's columns go by position", self.line)
        };
        if tokens.has(end, &Token::LParen) {
            frame = self.script.keep(frame, self.names_in(end), self.line);
        }
        self.put(&name, frame, Mode::ByName, self.line);
    }

    /// The list after DECLARE or SET.
    fn assign(&mut self, range: Range<usize>) {
        let tokens = self.tokens;
        for member in tokens.list(range) {
            let Some(variable) = tokens.keyword(member.start).filter(|word| word.starts_with('@')) else { continue };
            let typed = tokens.skip(member.start + 1, "AS");
            if tokens.is(typed, "TABLE") {
                let frame = self.script.add(Frame::Literal(self.names_in(typed + 1)));
                self.session.set_temporary(variable, Temporary { frame, stored: None });
            } else if let Some(equals) = tokens.outermost(member.clone()).find(|&at| tokens.has(at, &Token::Eq)) {
                self.keep_text(member.start, equals);
                let value = self.value_in(equals + 1..member.end);
                self.session.values.entry(variable.into()).or_default().include(&value);
            }
        }
    }

    fn keep_text(&mut self, variable: usize, equals: usize) {
        let name = Name::from(self.tokens.keyword(variable).unwrap_or_default());
        let (mut text, _) = self.concatenation(equals + 1);
        let mut line = self.line_of(equals + 1);
        let adds = self.tokens.has(equals - 1, &Token::Plus);
        if let Some((before, begun)) = self.session.texts.get(&name) {
            if adds || self.tokens.is(equals + 1, name.as_str()) {
                line = *begun;
            }
            if adds {
                text = before.clone().then(&text);
            }
        }
        self.session.texts.insert(name, (text, line));
    }

    /// Of an expression that stands outside any query.
    fn value_in(&mut self, range: Range<usize>) -> Value {
        let mut value = self.subqueries(range.clone());
        for at in range {
            if let Some(earlier) = self.tokens.keyword(at).and_then(|word| self.session.values.get(&word.into())) {
                value.include(earlier);
            }
        }
        value
    }

    /// Those in a condition or an assignment.
    fn subqueries(&mut self, range: Range<usize>) -> Value {
        let mut value = Value::constant(self.line);
        let mut at = range.start;
        while at < range.end {
            match self.tokens.inside(at) {
                Some(inside) if self.tokens.is(inside.start, "SELECT") => {
                    at = inside.end;
                    value.uses.push(ColumnUse { frame: Some(self.rows_of(inside)), path: Vec::new() });
                }
                _ => at += 1,
            }
        }
        value
    }

    /// `at` is just after EXEC.
    pub(super) fn execute(&mut self, mut at: usize) -> Option<FrameId> {
        let tokens = self.tokens;
        if tokens.has(at + 1, &Token::Eq) {
            at += 2;
        }
        if tokens.has(at, &Token::LParen) {
            return self.execute_text(at + 1);
        }
        let (name, end) = tokens.name(at)?;
        let last = name.last()?;
        if last.is("sp_executesql") {
            return self.execute_text(if tokens.has(end + 1, &Token::Eq) { end + 2 } else { end });
        }
        if last.is("sp_rename") {
            let (old, new) = self.renamed(end - 1)?;
            let old = self.script.read(self.session.stored(&old, Step::Table).at_best(Certainty::Constants), self.line);
            let new = self.session.stored(&new, Step::Table).at_best(Certainty::Constants);
            self.script.write(new, old, Mode::Replace, self.line);
            return None;
        }
        if name.len() > 1 && name[0].is("sys") {
            return None;
        }
        let name = if is_local(&name) { vec![Template::hole("dynamic SQL")] } else { name };
        Some(self.script.call(self.session.stored(&name, Step::Procedure), self.line_of(at)))
    }

    fn execute_text(&mut self, at: usize) -> Option<FrameId> {
        let (text, _) = self.concatenation(at);
        let begun = self.tokens.keyword(at).and_then(|word| self.session.texts.get(&word.into()));
        let first_line = begun.map_or(self.line_of(at), |(_, line)| *line);
        let mut result = None;
        if self.nesting < DEEPEST_BUILT && !text.is_all_holes() {
            let tokens = Tokens::of(&text, Dialect::TSql);
            let lines = if matches!(self.lines, Lines::From(_)) { Lines::From(first_line) } else { self.lines };
            let certainty = std::mem::replace(&mut self.session.certainty, Certainty::Constants);
            let gaps = self.script.gaps.len();
            let mut inner =
                Reader { nesting: self.nesting + 1, ..Reader::new(self.session, self.script, &tokens, lines) };
            result = inner.batch(&statements(&tokens));
            self.session.certainty = certainty;
            if !text.is_dynamic() {
                return result;
            }
            // The link below says that there is more to it.
            self.script.gaps.truncate(gaps);
        }
        let unknown = self.session.stored(&[Template::hole("dynamic SQL")], Step::Procedure);
        let called = self.script.call(unknown, self.line);
        result.or(Some(called))
    }
}
