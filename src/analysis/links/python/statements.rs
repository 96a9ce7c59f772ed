//! Assignments, branches, loops, and calls of the notebook's own functions.

use std::collections::{BTreeSet, HashMap};

use ruff_python_ast::visitor::{Visitor, walk_stmt};
use ruff_python_ast::{Expr, Pattern, Stmt, StmtIf};

use super::calls::Arguments;
use super::value::Value;
use super::{Function, Run};

const DEEPEST_CALLS: usize = 4;
const MOST_ROUNDS: usize = 200;

/// What has no meaning of its own here is walked through, so that the calls inside it are found.
impl<'t> Visitor<'t> for Run<'t> {
    fn visit_stmt(&mut self, statement: &'t Stmt) {
        self.descend(|run| run.execute(statement));
    }

    fn visit_expr(&mut self, expression: &'t Expr) {
        self.evaluate(expression);
    }

    fn visit_pattern(&mut self, _: &'t Pattern) {}
}

impl<'t> Run<'t> {
    fn execute(&mut self, statement: &'t Stmt) {
        match statement {
            Stmt::Assign(assign) => {
                let value = self.evaluate(&assign.value);
                for target in &assign.targets {
                    self.assign(target, value.clone());
                }
            }
            Stmt::AnnAssign(assign) => {
                let value = assign.value.as_ref().map(|value| self.evaluate(value)).unwrap_or_default();
                self.assign(&assign.target, value);
            }
            Stmt::AugAssign(assign) => {
                let value = self.operate(&assign.target, assign.op, &assign.value).bounded();
                self.assign(&assign.target, value);
            }
            Stmt::Return(given) => {
                let value = given.value.as_ref().map(|value| self.evaluate(value)).unwrap_or_default();
                self.returned = Some(match self.returned.take() {
                    Some(earlier) => earlier.or(value, self.source(given)),
                    None => value,
                });
            }
            Stmt::FunctionDef(definition) => {
                let function = Function { definition, cell: self.cell };
                self.by_name.insert(definition.name.as_str(), function);
                self.functions.push(function);
            }
            Stmt::For(each) => {
                self.repeat(&each.target, &each.iter, |run| run.visit_body(&each.body));
                self.visit_body(&each.orelse);
            }
            Stmt::If(branch) => self.branch(branch),
            other => walk_stmt(self, other),
        }
    }

    fn assign(&mut self, target: &'t Expr, value: Value) {
        let names = match target {
            Expr::Name(_) | Expr::Attribute(_) => return self.set(self.source(target), value),
            Expr::Subscript(element) => return self.set(self.source(&*element.value), Value::Unknown),
            Expr::Tuple(tuple) => &tuple.elts,
            Expr::List(list) => &list.elts,
            _ => return,
        };
        // After a star, positions count from the other end.
        let is_by_position = !names.iter().any(Expr::is_starred_expr);
        for (position, name) in names.iter().enumerate() {
            let own = match &value {
                Value::List(list) if is_by_position => list.values.get(position).cloned().unwrap_or_default(),
                _ => Value::Unknown,
            };
            self.descend(|run| run.assign(name, own));
        }
    }

    pub(super) fn repeat(&mut self, target: &'t Expr, over: &'t Expr, mut body: impl FnMut(&mut Self)) {
        let rounds = match self.evaluate(over) {
            Value::List(list) if (1..=MOST_ROUNDS).contains(&list.values.len()) => list.values.clone(),
            Value::Map(map) if !map.members.is_empty() => {
                map.members.iter().map(|(key, _)| Value::text(key.clone())).collect()
            }
            _ => vec![Value::Unknown],
        };
        for value in rounds {
            if self.fuel == 0 {
                self.assign(target, Value::Unknown);
                return body(self);
            }
            self.assign(target, value);
            body(self);
        }
    }

    /// Each arm starts from the same values, and afterwards a variable holds what any arm left in it.
    fn branch(&mut self, branch: &'t StmtIf) {
        self.evaluate(&branch.test);
        let mut outcomes = vec![self.try_arm(&branch.body)];
        for clause in &branch.elif_else_clauses {
            if let Some(test) = &clause.test {
                self.evaluate(test);
            }
            outcomes.push(self.try_arm(&clause.body));
        }
        if branch.elif_else_clauses.iter().all(|clause| clause.test.is_some()) {
            outcomes.push(HashMap::new());
        }
        let changed: BTreeSet<_> = outcomes.iter().flat_map(HashMap::keys).copied().collect();
        for name in changed {
            let values = outcomes.iter().filter_map(|left| left.get(name).or_else(|| self.get(name)).cloned());
            if let Some(value) = values.reduce(|one, other| one.or(other, name)) {
                self.set(name, value);
            }
        }
    }

    /// Runs `body`, undoes its assignments, and gives what they had left.
    fn try_arm(&mut self, body: &'t [Stmt]) -> HashMap<&'t str, Value> {
        let changes_before = self.changes.len();
        self.visit_body(body);
        let mut left = HashMap::new();
        for (name, old) in self.changes.split_off(changes_before).into_iter().rev() {
            let Some(scope) = self.scopes.last_mut() else { break };
            let new = match old {
                Some(old) => scope.insert(name, old),
                None => scope.remove(name),
            };
            left.entry(name).or_insert(new.unwrap_or_default());
        }
        left
    }

    /// With no `arguments`, the caller is unknown, and so a parameter's default does not count.
    pub(super) fn invoke(&mut self, function: Function<'t>, arguments: Option<&Arguments<'t>>) -> Value {
        if arguments.is_some() && (self.scopes.len() > DEEPEST_CALLS || self.fuel == 0) {
            return Value::Unknown;
        }
        self.called.insert(std::ptr::from_ref(function.definition));
        let caller = std::mem::replace(&mut self.cell, function.cell);
        let returned_to_caller = self.returned.take();
        let changes_before = self.changes.len();

        let parameters = &function.definition.parameters;
        let by_position = parameters.posonlyargs.len() + parameters.args.len();
        let mut scope = HashMap::new();
        for (position, parameter) in parameters.iter().enumerate() {
            let name = parameter.name().as_str();
            let mut value = Value::Unknown;
            if let Some(arguments) = arguments {
                let given = if position < by_position { arguments.get(name, position) } else { arguments.named(name) };
                if let Some(given) = given {
                    value = given.value.clone();
                } else if let Some(default) = parameter.default().filter(|_| !arguments.has_splat) {
                    value = self.evaluate(default);
                }
            }
            scope.insert(name, value);
        }
        self.scopes.push(scope);
        self.visit_body(&function.definition.body);
        self.scopes.pop();

        self.changes.truncate(changes_before);
        self.cell = caller;
        std::mem::replace(&mut self.returned, returned_to_caller).unwrap_or_default()
    }
}
