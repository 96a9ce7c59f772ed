//! What Python code reads, writes and runs. It steps through the statements as the interpreter would, but
//! keeps only strings, and lists and dictionaries of them. Whatever else goes into a name leaves a hole.

mod calls;
mod cell;
mod expressions;
mod statements;
mod value;

use std::collections::{HashMap, HashSet};

pub use cell::{Cell, Origin};
use ruff_python_ast::StmtFunctionDef;
use ruff_python_ast::visitor::Visitor;
use ruff_text_size::Ranged;
use value::Value;

use super::Relation;
use super::node::hole;

const DEEPEST: usize = 150;
/// Steps for each byte of source. Past them, loops run once and calls are not followed.
const FUEL_A_BYTE: usize = 10;
const LEAST_FUEL: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Target {
    Table,
    Path,
    Sql,
    Notebook,
    TemporaryView,
    Model,
    /// `item.schema.table`, through the warehouse connector.
    SqlTable,
    /// A table behind a JDBC connection.
    Remote,
    /// T-SQL for the item in `detail`.
    Query,
}

#[derive(Debug)]
pub struct Effect {
    /// SQL is run, and its own text says what that reads and writes.
    pub relation: Relation,
    pub target: Target,
    pub text: String,
    /// For a model, its table; for a query, its item.
    pub detail: Option<String>,
    pub line: usize,
    pub is_literal: bool,
}

#[derive(Default)]
pub struct Outcome {
    pub effects: Vec<Effect>,
    /// Some code was nested too deep to follow.
    pub is_too_deep: bool,
}

#[derive(Clone, Copy)]
struct Function<'t> {
    definition: &'t StmtFunctionDef,
    cell: &'t Cell,
}

struct Run<'t> {
    cell: &'t Cell,
    /// The notebook's, and then one for each call under way.
    scopes: Vec<HashMap<&'t str, Value>>,
    /// The value that each assignment replaced, so that a branch can be undone.
    changes: Vec<(&'t str, Option<Value>)>,
    functions: Vec<Function<'t>>,
    by_name: HashMap<&'t str, Function<'t>>,
    called: HashSet<*const StmtFunctionDef>,
    returned: Option<Value>,
    outcome: Outcome,
    depth: usize,
    fuel: usize,
}

pub fn run(cells: &[Cell]) -> Outcome {
    let Some(first) = cells.first() else { return Outcome::default() };
    let mut run = Run {
        cell: first,
        scopes: vec![HashMap::new()],
        changes: Vec::new(),
        functions: Vec::new(),
        by_name: HashMap::new(),
        called: HashSet::new(),
        returned: None,
        outcome: Outcome::default(),
        depth: 0,
        fuel: FUEL_A_BYTE * cells.iter().map(Cell::size).sum::<usize>() + LEAST_FUEL,
    };
    for cell in cells {
        run.run_cell(cell);
    }
    // What is never called here may be called by a notebook that runs this one.
    for function in run.functions.clone().into_iter().rev() {
        if function.cell.origin == Origin::Own && !run.called.contains(&std::ptr::from_ref(function.definition)) {
            run.invoke(function, None);
        }
    }
    run.outcome
}

impl<'t> Run<'t> {
    fn run_cell(&mut self, cell: &'t Cell) {
        self.cell = cell;
        self.outcome.is_too_deep |= cell.is_too_deep;
        let effects_before = self.outcome.effects.len();
        self.visit_body(&cell.body);
        if cell.origin == Origin::Borrowed {
            let made = self.outcome.effects.split_off(effects_before);
            self.outcome.effects.extend(made.into_iter().filter(|effect| effect.target == Target::TemporaryView));
        }
        if cell.is_parameters {
            // An empty default only holds the place for the caller's value.
            for (name, value) in &mut self.scopes[0] {
                if matches!(value, Value::Text(texts) if texts.iter().all(String::is_empty)) {
                    *value = Value::text(hole(name));
                }
            }
        }
    }

    fn source(&self, node: &impl Ranged) -> &'t str {
        self.cell.text(node.range())
    }

    /// Takes one step down the tree, unless that would be too deep.
    fn descend<T: Default>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth > DEEPEST {
            self.outcome.is_too_deep = true;
            return T::default();
        }
        self.depth += 1;
        self.fuel = self.fuel.saturating_sub(1);
        let outcome = step(self);
        self.depth -= 1;
        outcome
    }

    fn set(&mut self, name: &'t str, value: Value) {
        let old = self.scopes.last_mut().and_then(|scope| scope.insert(name, value));
        self.changes.push((name, old));
    }

    fn get(&self, name: &str) -> Option<&Value> {
        self.scopes.last().and_then(|own| own.get(name)).or(self.scopes[0].get(name))
    }
}
