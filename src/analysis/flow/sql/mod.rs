//! SQL to frames, a statement at a time. One that does not parse is a gap, and only its tables are kept.

mod built;
mod changes;
mod expression;
mod query;
mod scan;
mod statement;

use std::collections::HashMap;
use std::ops::Range;

use super::frame::{FrameId, Name, Selected, Value};
use super::reference::{Reference, Root};
use super::script::{Lines, Script};
use super::{Facts, own};
use crate::analysis::Part;
use crate::analysis::kinds::{Certainty, Step};
pub use crate::analysis::syntax::sql::Dialect;
use crate::analysis::syntax::sql::{Tokens, statements};
use crate::analysis::template::Template;

/// The SQL in these folders of a database's export only declares what exists.
const DECLARATIONS: &[&str] = &["Tables/", "Security/"];
const CATALOG_SCHEMAS: &[&str] = &["sys", "information_schema", "queryinsights"];

/// A name that lasts only for the session.
#[derive(Clone)]
pub struct Temporary {
    pub frame: FrameId,
    /// The table that is changed by a write to this name, if it is a plain view of one.
    pub stored: Option<Reference>,
}

/// What one statement leaves for the next.
pub struct Session {
    dialect: Dialect,
    /// The database or lakehouse in which names are looked for.
    home: Reference,
    /// What Spark's USE puts before a bare name.
    prefix: Vec<Template>,
    temporary: HashMap<Name, Temporary>,
    /// What went into each variable.
    values: HashMap<Name, Value>,
    /// The text that each variable holds, and the line on which that begins.
    texts: HashMap<Name, (Template, usize)>,
    /// Of the text at hand.
    pub certainty: Certainty,
}

struct Reader<'a> {
    session: &'a mut Session,
    script: &'a mut Script,
    tokens: &'a Tokens,
    lines: Lines,
    /// Where the statement at hand begins.
    line: usize,
    /// The innermost come last.
    common_tables: Vec<(Name, Temporary)>,
    /// The view or function that is being defined, which a RETURN fills.
    defining: Option<Reference>,
    /// The table variable that such a function returns.
    returned_table: Option<Name>,
    /// How many times over its text was built by other SQL.
    nesting: usize,
}

impl Session {
    pub fn new(dialect: Dialect, home: Reference) -> Self {
        Self {
            dialect,
            home,
            prefix: Vec::new(),
            temporary: HashMap::new(),
            values: HashMap::new(),
            texts: HashMap::new(),
            certainty: Certainty::Literal,
        }
    }

    /// Gives the last statement's result.
    pub fn run(&mut self, script: &mut Script, sql: &Template, lines: Lines) -> Option<FrameId> {
        if sql.is_all_holes() {
            return Some(script.call(self.home.clone().step(Step::Sql, sql.trim()), lines.line(0)));
        }
        let tokens = Tokens::of(sql, self.dialect);
        let mut reader = Reader::new(self, script, &tokens, lines);
        reader.note_a_cut();
        reader.batch(&statements(&tokens))
    }

    /// An expression that a data frame is given as text.
    pub fn selected(&mut self, script: &mut Script, sql: &Template, line: usize) -> Vec<Selected> {
        let tokens = Tokens::of(sql, self.dialect);
        let mut selected = Vec::new();
        match tokens.select_item(0..tokens.count()) {
            Some(item) => Reader::new(self, script, &tokens, Lines::At(line)).select_item(&item, None, &mut selected),
            None => selected.push(Selected::Unknown { line }),
        }
        selected
    }

    pub fn set_temporary(&mut self, name: &str, temporary: Temporary) {
        self.temporary.insert(name.into(), temporary);
    }

    pub fn use_database(&mut self, name: Vec<Template>) {
        match self.dialect {
            Dialect::Spark => self.prefix = name,
            Dialect::TSql => {
                self.home = Root::Sibling { name: Template::join(&name, "."), home: self.home.clone() }.into()
            }
        }
    }

    fn temporary(&self, name: &[Template]) -> Option<&Temporary> {
        match name {
            [only] => self.temporary.get(&only.shown().into()),
            [schema, only] if schema.is("global_temp") => self.temporary.get(&only.shown().into()),
            _ => None,
        }
    }

    pub fn stored(&self, name: &[Template], step: Step) -> Reference {
        let reference = match self.dialect {
            Dialect::Spark if name.len() == 1 => self.home.spark_table([&self.prefix[..], name].concat()),
            Dialect::Spark => self.home.spark_table(name.to_vec()),
            Dialect::TSql => self.home.sql_object(name.to_vec(), step),
        };
        reference.at_best(self.certainty)
    }

    /// Reads a table or a temporary view.
    pub fn table(&self, script: &mut Script, name: &[Template], line: usize) -> Temporary {
        if let Some(temporary) = self.temporary(name) {
            return temporary.clone();
        }
        let is_of_the_catalog = matches!(name, [.., schema, _] if CATALOG_SCHEMAS.iter().any(|it| schema.is(it)));
        if is_of_the_catalog || is_local(name) {
            let why =
                if is_of_the_catalog { "it comes from a system view" } else { "its temporary table is made elsewhere" };
            return Temporary { frame: script.opaque(Vec::new(), why, line), stored: None };
        }
        let stored = self.stored(name, Step::Table);
        Temporary { frame: script.read(stored.clone(), line), stored: Some(stored) }
    }
}

/// A temporary table or a table variable.
fn is_local(name: &[Template]) -> bool {
    name.last().is_none_or(|last| last.shown().starts_with(['#', '@']))
}

impl<'a> Reader<'a> {
    fn new(session: &'a mut Session, script: &'a mut Script, tokens: &'a Tokens, lines: Lines) -> Self {
        Self {
            session,
            script,
            tokens,
            lines,
            line: lines.line(0),
            common_tables: Vec::new(),
            defining: None,
            returned_table: None,
            nesting: 0,
        }
    }

    fn line_of(&self, at: usize) -> usize {
        self.lines.line(self.tokens.line(at))
    }

    fn note_a_cut(&mut self) {
        if self.tokens.is_cut_short {
            let line = self.line_of(self.tokens.count().saturating_sub(1));
            self.script.gap(line, "a quote or comment in its SQL is never closed");
        }
    }

    fn batch(&mut self, statements: &[Range<usize>]) -> Option<FrameId> {
        let mut result = None;
        for (index, range) in statements.iter().enumerate() {
            self.line = self.line_of(range.start);
            self.common_tables.clear();
            let is_first = index == 0 || self.tokens.is(statements[index - 1].start, "GO");
            let own = if is_first && self.is_a_bare_call(range) {
                self.execute(range.start)
            } else {
                self.statement(range.clone())
            };
            if let Some(frame) = own
                && self.session.dialect == Dialect::TSql
            {
                self.script.results.push((frame, self.line));
            }
            result = own.or(result);
        }
        result
    }
}

/// A file of a warehouse or SQL database. Each view, procedure and function in it is a script of its own.
pub fn read_database_file(facts: &mut Facts, part: &Part) {
    let Some(text) = facts.text(part) else { return };
    let tokens = Tokens::of(&text.into(), Dialect::TSql);
    let all = statements(&tokens);
    let mut batches: Vec<&[Range<usize>]> = Vec::new();
    for batch in all.split(|statement| tokens.is(statement.start, "GO")) {
        batches.extend(batch.chunk_by(|_, next| statement::defined_at(&tokens, next.start).is_none()));
    }
    // Temporary tables outlive a GO, so what defines nothing is one script.
    let mut loose = Script::new(own().step(Step::Script, part.file_name()), &part.path);
    let mut loose_session = Session::new(Dialect::TSql, own());
    Reader::new(&mut loose_session, &mut loose, &tokens, Lines::From(1)).note_a_cut();
    for batch in batches {
        if let Some(defined) = statement::defined_at(&tokens, batch[0].start) {
            let mut script = Script::new(own().sql_object(defined.name, defined.step), &part.path);
            let mut session = Session::new(Dialect::TSql, own());
            Reader::new(&mut session, &mut script, &tokens, Lines::From(1)).batch(batch);
            facts.add(script);
        } else if !DECLARATIONS.iter().any(|folder| part.path.contains(folder)) {
            Reader::new(&mut loose_session, &mut loose, &tokens, Lines::From(1)).batch(batch);
        }
    }
    if !loose.frames.is_empty() || !loose.gaps.is_empty() {
        facts.add(loose);
    }
}
