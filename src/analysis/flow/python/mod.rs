//! What Python code reads, writes and runs. It steps through the statements as the interpreter would, but keeps only
//! strings, data frames, columns, and lists and dictionaries of them. Whatever else goes into a name leaves a hole.

mod calls;
mod columns;
mod delta;
mod expressions;
mod frames;
mod functions;
mod libraries;
mod object;
mod pandas;
mod spark_io;
mod statements;
mod strings;

use std::collections::{HashMap, HashSet};

use functions::{Function, Invocation};
use object::Object;
use ruff_text_size::Ranged;

use super::frame::FrameId;
use super::reference::Reference;
use super::script::Script;
use super::sql::Session;
use super::variables::Libraries;
use super::{Arguments, Call};
use crate::analysis::syntax::python::{Cell, Origin};
use crate::analysis::template::Template;

const DEEPEST: usize = 150;
/// Steps for each byte of source. Past them, loops run once and calls are not followed.
const FUEL_A_BYTE: usize = 10;
const LEAST_FUEL: usize = 10_000;

/// A variable, with the place of its scope.
type Variable<'t> = (usize, &'t str);

pub struct Interpreter<'t> {
    pub script: &'t mut Script,
    pub spark: Session,
    /// The notebooks that it runs.
    pub calls: Vec<Call>,
    lakehouse: Reference,
    libraries: Option<&'t Libraries>,
    cell: &'t Cell,
    /// The line of the `%run` that brought in the cell at hand.
    borrowed_at: usize,
    /// The notebook's, and then one for each call under way.
    scopes: Vec<HashMap<&'t str, Object>>,
    invocations: Vec<Invocation<'t>>,
    /// The value that each assignment replaced, so that a branch can be undone.
    changes: Vec<(Variable<'t>, Option<Object>)>,
    functions: Vec<Function<'t>>,
    /// Of every class, since an instance does not remember its own.
    methods: HashMap<&'t str, usize>,
    classes: HashMap<&'t str, Option<usize>>,
    /// The names under which Spark's functions were imported, with their own. `*` stands for all.
    spark_functions: HashMap<&'t str, &'t str>,
    /// The names under which their module was.
    spark_modules: HashSet<&'t str>,
    /// What Fabric's own library was imported as, each with its full name.
    imports: HashMap<&'t str, String>,
    /// The variables of the loops under way whose rounds are all spelt out.
    counters: Vec<&'t str>,
    /// What this cell has read from the web or a plain file. Rows that Python builds may come from any of it.
    loose_reads: Vec<FrameId>,
    /// A `return`, `raise` or `continue` has ended the block at hand.
    has_left: bool,
    depth: usize,
    fuel: usize,
}

impl<'t> Interpreter<'t> {
    pub fn new(
        script: &'t mut Script,
        lakehouse: Reference,
        libraries: Option<&'t Libraries>,
        blank: &'t Cell,
    ) -> Self {
        Self {
            script,
            spark: Session::new(super::sql::Dialect::Spark, lakehouse.clone()),
            calls: Vec::new(),
            lakehouse,
            libraries,
            cell: blank,
            borrowed_at: 0,
            scopes: vec![HashMap::new()],
            invocations: Vec::new(),
            changes: Vec::new(),
            functions: Vec::new(),
            methods: HashMap::new(),
            classes: HashMap::new(),
            spark_functions: HashMap::new(),
            spark_modules: HashSet::from(["F", "f", "sf", "functions", "pyspark.sql.functions"]),
            imports: HashMap::new(),
            counters: Vec::new(),
            loose_reads: Vec::new(),
            has_left: false,
            depth: 0,
            fuel: LEAST_FUEL,
        }
    }

    pub fn pass(&mut self, arguments: &'t Arguments) {
        for (name, value) in arguments {
            self.set(name, Object::text(value.clone()));
        }
    }

    pub fn run(&mut self, cell: &'t Cell) {
        self.cell = cell;
        self.loose_reads.clear();
        self.fuel += FUEL_A_BYTE * cell.size();
        self.block(&cell.body);
        self.has_left = false;
        self.changes.clear();
        if cell.is_parameters {
            // An empty default only holds the place for the caller's value.
            for (name, value) in &mut self.scopes[0] {
                if *value == Object::None || value.literal() == Some("") {
                    *value = Object::text(Template::hole(name));
                }
            }
        }
    }

    /// Another notebook's cell lends its names. What it writes and runs is that notebook's doing.
    pub fn borrow(&mut self, cell: &'t Cell, run_at: usize) {
        let script = &self.script;
        let [reads, writes, others, dax, gaps, calls] = [
            script.reads.len(),
            script.writes.len(),
            script.others.len(),
            script.dax.len(),
            script.gaps.len(),
            self.calls.len(),
        ];
        self.borrowed_at = run_at;
        self.run(cell);
        for read in &mut self.script.reads[reads..] {
            read.is_borrowed = true;
        }
        self.script.writes.truncate(writes);
        self.script.others.truncate(others);
        self.script.dax.truncate(dax);
        self.script.gaps.truncate(gaps);
        self.calls.truncate(calls);
    }

    fn source(&self, node: &impl Ranged) -> &'t str {
        self.cell.text(node.range())
    }

    /// In this notebook's file. For borrowed code that is the line which led to it.
    fn line(&self, node: &impl Ranged) -> usize {
        match self.cell.origin {
            Origin::Own => self.cell.line(node),
            Origin::Borrowed => self.invocations.last().map_or(self.borrowed_at, |call| call.line),
        }
    }

    /// Takes one step down the tree, unless that would be too deep.
    fn descend<T: Default>(&mut self, node: &impl Ranged, step: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth > DEEPEST {
            if self.script.gaps.last().is_none_or(|(_, why)| !why.contains("nested")) {
                self.script.gap(self.line(node), format!("its Python is nested more than {DEEPEST} deep"));
            }
            return T::default();
        }
        self.depth += 1;
        self.fuel = self.fuel.saturating_sub(1);
        let outcome = step(self);
        self.depth -= 1;
        outcome
    }

    fn set(&mut self, name: &'t str, value: Object) {
        let mut scope = self.scopes.len() - 1;
        if let Some(call) = self.invocations.last_mut() {
            call.spelt_out.retain(|parameter| *parameter != name);
            call.shared.retain(|(parameter, _)| *parameter != name);
            if call.globals.contains(&name) || name.starts_with("self.") {
                scope = 0;
            }
        }
        self.set_variable((scope, name), value);
    }

    fn set_variable(&mut self, (scope, name): Variable<'t>, value: Object) {
        let old = self.scopes[scope].insert(name, value);
        self.changes.push(((scope, name), old));
    }

    /// Where the variable is, so that a change in place reaches it.
    fn scope_of(&self, name: &str) -> Option<usize> {
        let enclosing = self.invocations.last().map_or(0, |call| call.enclosing_scope);
        [self.scopes.len() - 1, enclosing, 0]
            .into_iter()
            .find(|&scope| self.scopes.get(scope).is_some_and(|it| it.contains_key(name)))
    }

    fn get(&self, name: &str) -> Option<&Object> {
        self.scopes[self.scope_of(name)?].get(name)
    }

    fn change_in_place(&mut self, name: &'t str, value: Object) {
        let value = value.bounded();
        let mut variable = self.scope_of(name).map(|scope| (scope, name));
        // A parameter is the caller's own object, until it is assigned.
        while let Some((scope, name)) = variable {
            self.set_variable((scope, name), value.clone());
            let call = scope.checked_sub(1).map(|place| &self.invocations[place]);
            variable = call
                .and_then(|call| call.shared.iter().find(|(parameter, _)| *parameter == name))
                .map(|(_, callers)| *callers);
        }
    }
}
