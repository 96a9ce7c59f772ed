//! M to frames. It follows steps, shared queries and functions from a connector's call to the query's result.

mod connectors;
mod dataflow;
mod evaluate;
mod tables;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use connectors::Access;
pub use dataflow::read_dataflow;

use super::frame::{self, ColumnUse, FrameId};
use super::reference::Reference;
use super::script::{Lines, Script};
use super::variables::Libraries;
use crate::analysis::syntax::m::{Expression, Parsed};
use crate::analysis::template::Template;

#[derive(Clone, Default)]
enum Value<'t> {
    Text(Template),
    List(Rc<[Value<'t>]>),
    Record(Rc<[(&'t str, Value<'t>)]>),
    Type(&'t [String]),
    Function(&'t [String], &'t Expression<'t>, ScopeId),
    /// One of the library's, or a constant such as `JoinKind.Inner`.
    Library(&'t str),
    /// One of these, depending on a branch.
    Access(Vec<Rc<Access>>),
    /// What a file or a web reply was parsed into. Any part of it counts as the whole.
    Document(FrameId),
    Table(FrameId),
    /// What `each` is given.
    Row(FrameId),
    /// Worked out from columns. It has a text too if it is joined to one.
    Cell(frame::Value, Option<Template>),
    #[default]
    Other,
}

#[derive(Clone, Copy)]
struct ScopeId(usize);

enum Binding<'t> {
    Waiting(&'t Expression<'t>),
    /// So that a step which refers to itself ends.
    Begun,
    Done(Value<'t>),
}

struct Scope<'t> {
    bindings: HashMap<&'t str, Binding<'t>>,
    outer: Option<ScopeId>,
    lines: Lines,
}

/// A dataflow's members, or a model's expressions and tables.
pub type Shared<'t> = HashMap<&'t str, &'t Parsed<'t>>;

pub struct Evaluator<'t> {
    pub script: &'t mut Script,
    shared: &'t Shared<'t>,
    /// Where the shared queries' lines count as being.
    shared_lines: Lines,
    known: HashMap<&'t str, Value<'t>>,
    /// The shared queries that the query at hand names itself, with their lines.
    pub named: Vec<(&'t str, usize)>,
    /// The other model that a composite model's table comes from.
    pub remote_model: Option<Reference>,
    libraries: Option<&'t Libraries>,
    scopes: Vec<Scope<'t>>,
    /// The bodies of the functions that have run.
    called: HashSet<*const Expression<'t>>,
    shared_depth: usize,
    depth: usize,
    /// Steps that are left. Past them, nothing more is followed.
    pub fuel: usize,
}

impl<'t> Evaluator<'t> {
    pub fn new(script: &'t mut Script, shared: &'t Shared<'t>, shared_lines: Lines, fuel: usize) -> Self {
        Self {
            script,
            shared,
            shared_lines,
            known: HashMap::new(),
            named: Vec::new(),
            remote_model: None,
            libraries: None,
            scopes: Vec::new(),
            called: HashSet::new(),
            shared_depth: 0,
            depth: 0,
            fuel,
        }
    }

    /// A model's partition.
    pub fn query(&mut self, query: &'t Parsed<'t>, lines: Lines) -> FrameId {
        let value = self.parsed(query, lines);
        self.table(&value, lines.line(0))
    }

    /// A partition that names its table, and leaves the way to the database to a shared expression.
    pub fn entity(&mut self, expression: &str, schema: Option<&str>, name: &str, line: usize) -> FrameId {
        let Some(Value::Access(accesses)) = self.shared_query(expression) else {
            return self.script.opaque(Vec::new(), "its source is not understood", line);
        };
        let mut reads = Vec::new();
        for access in accesses {
            let store = access.target();
            if store.stated_kind() == Some(&crate::item_kind::ItemKind::SemanticModel) {
                self.remote_model = Some(store.clone());
            }
            reads.push(self.script.read(store.table(schema.map(Template::from).as_ref(), &name.into()), line));
        }
        self.script.either(reads)
    }

    fn table(&mut self, value: &Value<'t>, line: usize) -> FrameId {
        match value {
            Value::Table(frame) | Value::Document(frame) | Value::Row(frame) => *frame,
            Value::Access(accesses) => {
                let reads = accesses.iter().map(|access| access.rows(self.script)).collect();
                self.script.either(reads)
            }
            other => {
                let used = self.cell([other], line).uses;
                self.script.opaque(used.iter().filter_map(|used| used.frame).collect(), "its rows are built in M", line)
            }
        }
    }

    /// All the columns that go into these.
    fn cell<'v>(&mut self, values: impl IntoIterator<Item = &'v Value<'t>>, line: usize) -> frame::Value
    where
        't: 'v,
    {
        let mut all = frame::Value::constant(line);
        for value in values {
            self.fuel = self.fuel.saturating_sub(1);
            let own = match value {
                _ if self.fuel == 0 => frame::Value::unknown(line),
                Value::Cell(cell, _) => cell.clone(),
                Value::List(values) => self.cell(values.iter().collect::<Vec<_>>(), line),
                Value::Record(fields) => self.cell(fields.iter().map(|(_, value)| value).collect::<Vec<_>>(), line),
                Value::Table(_) | Value::Document(_) | Value::Row(_) | Value::Access(_) => {
                    let whole = ColumnUse { frame: Some(self.table(value, line)), path: Vec::new() };
                    frame::Value { uses: vec![whole], ..frame::Value::default() }
                }
                _ => continue,
            };
            all.include(&own);
        }
        all
    }
}

impl Value<'_> {
    fn literal(&self) -> Option<&str> {
        if let Self::Text(text) = self { text.literal() } else { None }
    }

    /// Its text, or else a hole that shows `code`.
    fn text(&self, code: &str) -> Template {
        match self {
            Self::Text(text) | Self::Cell(_, Some(text)) => text.clone(),
            _ => Template::hole(code),
        }
    }

    /// A list's values, or else itself.
    fn each(&self) -> &[Self] {
        if let Self::List(values) = self { values } else { std::slice::from_ref(self) }
    }

    /// If it is one name, a list of them, or a table's type.
    fn names(&self) -> Option<Vec<frame::Name>> {
        match self {
            Self::Type(names) if !names.is_empty() => Some(names.iter().map(|name| name.as_str().into()).collect()),
            other => other.each().iter().map(|name| name.literal().map(frame::Name::from)).collect(),
        }
    }
}
