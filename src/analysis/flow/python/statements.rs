//! Assignments, branches and loops.

use std::collections::{BTreeSet, HashMap};

use ruff_python_ast::visitor::{Visitor, walk_stmt};
use ruff_python_ast::{CmpOp, Expr, Pattern, Stmt, StmtIf, StmtImportFrom, StmtTry, UnaryOp};

use ruff_text_size::Ranged;

use super::columns::EachName;
use super::object::Object;
use super::{Interpreter, Variable};

const MOST_ROUNDS: usize = 300;

/// What an arm left in each variable that it set. `None` if it never comes to its end.
type Outcome<'t> = Option<HashMap<Variable<'t>, Object>>;

/// What has no meaning of its own here is walked through, so that the calls inside it are found.
impl<'t> Visitor<'t> for Interpreter<'t> {
    fn visit_stmt(&mut self, statement: &'t Stmt) {
        self.descend(statement, |run| run.execute(statement));
    }

    fn visit_expr(&mut self, expression: &'t Expr) {
        self.evaluate(expression);
    }

    fn visit_pattern(&mut self, _: &'t Pattern) {}
}

impl<'t> Interpreter<'t> {
    pub(super) fn block(&mut self, statements: &'t [Stmt]) {
        for statement in statements {
            if self.has_left {
                return;
            }
            self.visit_stmt(statement);
        }
    }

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
                let value = given.value.as_ref().map_or(Object::None, |value| self.evaluate(value));
                self.give_back(value, self.source(given));
                self.has_left = true;
            }
            Stmt::Raise(_) | Stmt::Continue(_) => self.has_left = true,
            Stmt::FunctionDef(definition) => {
                let is_udf = definition.decorator_list.iter().any(|decorator| self.source(decorator).contains("udf"));
                let function = self.define(definition);
                self.set(definition.name.as_str(), if is_udf { Object::Udf } else { Object::Function(function) });
            }
            Stmt::ClassDef(class) => self.define_class(class),
            Stmt::Global(names) => {
                if let Some(call) = self.invocations.last_mut() {
                    call.globals.extend(names.names.iter().map(|name| name.as_str()));
                }
            }
            Stmt::Import(import) => {
                for module in import.names.iter().filter(|it| it.name.contains("utils") || it.name.starts_with("sempy"))
                {
                    self.imports.extend(module.asname.as_ref().map(|alias| (alias.as_str(), module.name.to_string())));
                }
                let modules = import.names.iter().filter(|module| module.name.ends_with("sql.functions"));
                self.spark_modules.extend(modules.filter_map(|module| Some(module.asname.as_ref()?.as_str())));
            }
            Stmt::ImportFrom(import) => self.import_from(import),
            Stmt::For(each) => {
                self.repeat(&each.target, &each.iter, |run| run.round(&each.body));
                self.round(&each.orelse);
            }
            Stmt::While(each) => {
                self.evaluate(&each.test);
                self.round(&each.body);
            }
            Stmt::With(with) => {
                for item in &with.items {
                    let value = self.evaluate(&item.context_expr);
                    if let Some(target) = &item.optional_vars {
                        self.assign(target, value);
                    }
                }
                self.block(&with.body);
            }
            Stmt::If(branch) => self.branch(branch),
            Stmt::Try(attempt) => self.attempt(attempt),
            Stmt::Match(choice) => {
                self.evaluate(&choice.subject);
                let outcomes = choice.cases.iter().map(|case| self.try_arm(&[&case.body])).collect();
                self.merge(outcomes);
                self.has_left = false;
            }
            other => walk_stmt(self, other),
        }
    }

    /// A body that may never run, so leaving it ends nothing else.
    fn round(&mut self, body: &'t [Stmt]) {
        self.block(body);
        self.has_left = false;
    }

    fn import_from(&mut self, import: &'t StmtImportFrom) {
        let module = import.module.as_ref().map_or("", |module| module.as_str());
        for imported in &import.names {
            let alias = imported.asname.as_ref().unwrap_or(&imported.name).as_str();
            if module.ends_with("sql.functions") {
                self.spark_functions.insert(alias, imported.name.as_str());
            } else if module == "pyspark.sql" && imported.name.as_str() == "functions" {
                self.spark_modules.insert(alias);
            } else if module.contains("utils") || module.starts_with("sempy") {
                self.imports.insert(alias, format!("{module}.{}", imported.name));
            }
        }
    }

    fn assign(&mut self, target: &'t Expr, value: Object) {
        let names = match target {
            Expr::Attribute(attribute) if attribute.attr.as_str() == "columns" => {
                let owner = self.source(&*attribute.value);
                if let Some(&Object::Pandas(frame)) = self.get(owner) {
                    let renamed = self.relabel(frame, value.each(), self.line(target));
                    self.change_in_place(owner, Object::Pandas(renamed));
                }
                return;
            }
            Expr::Name(_) | Expr::Attribute(_) => return self.set(self.source(target), value),
            Expr::Subscript(element) => return self.assign_element(element, value),
            Expr::Tuple(tuple) => &tuple.elts,
            Expr::List(list) => &list.elts,
            _ => return,
        };
        // After a star, positions count from the other end.
        let is_by_position = !names.iter().any(Expr::is_starred_expr);
        for (position, name) in names.iter().enumerate() {
            let own = match &value {
                Object::List(list) if is_by_position => list.values.get(position).cloned().unwrap_or_default(),
                other => Object::drawn_from([other]),
            };
            self.descend(name, |run| run.assign(name, own));
        }
    }

    /// Says whether each round was one of the real ones.
    pub(super) fn repeat(&mut self, target: &'t Expr, over: &'t Expr, mut body: impl FnMut(&mut Self)) -> bool {
        let (rounds, is_exact) = match self.evaluate(over) {
            Object::List(list) if (1..=MOST_ROUNDS).contains(&list.values.len()) => (list.values.clone(), true),
            Object::Map(map) if !map.members.is_empty() => {
                (map.members.iter().map(|(key, _)| Object::text(key.clone())).collect(), true)
            }
            Object::Names(frame) => (vec![EachName::of(frame).into()], true),
            other => (vec![Object::drawn_from([&other])], false),
        };
        let counters = self.counters.len();
        if is_exact {
            self.counters.extend(
                target
                    .as_tuple_expr()
                    .map_or(std::slice::from_ref(target), |names| &names.elts)
                    .iter()
                    .map(|name| self.cell.text(name.range())),
            );
        }
        let mut is_exact = is_exact;
        for value in rounds {
            if self.fuel == 0 {
                self.assign(target, Object::Unknown);
                body(self);
                is_exact = false;
                break;
            }
            self.assign(target, value);
            body(self);
        }
        self.counters.truncate(counters);
        is_exact
    }

    /// Only a test of what a call or a loop spelt out is decided. Anything else may differ from run to run.
    fn decided(&mut self, test: &'t Expr) -> Option<bool> {
        let spelt_out = |run: &Self, expression: &Expr| {
            let name = expression.as_name_expr()?.id.as_str();
            if run.counters.contains(&name) || run.invocations.last()?.spelt_out.contains(&name) {
                run.get(name).cloned()
            } else {
                None
            }
        };
        match test {
            Expr::UnaryOp(not) if not.op == UnaryOp::Not => {
                self.descend(test, |run| run.decided(&not.operand)).map(|truth| !truth)
            }
            Expr::Compare(compare) if compare.ops.len() == 1 => {
                let given = spelt_out(self, &compare.left)?;
                let other = &compare.comparators[0];
                let is_equal = match other {
                    Expr::NoneLiteral(_) if given != Object::Unknown => given == Object::None,
                    Expr::List(_) | Expr::Tuple(_) | Expr::Set(_) => {
                        let all: Vec<_> = self
                            .evaluate(other)
                            .each()
                            .iter()
                            .map(|it| it.literal().map(str::to_owned))
                            .collect::<Option<_>>()?;
                        all.contains(&given.literal()?.to_owned())
                    }
                    Expr::StringLiteral(text) => given.literal()? == text.value.to_str(),
                    _ => return None,
                };
                match compare.ops[0] {
                    CmpOp::Eq | CmpOp::Is => Some(is_equal),
                    CmpOp::NotEq | CmpOp::IsNot => Some(!is_equal),
                    CmpOp::In if !other.is_string_literal_expr() => Some(is_equal),
                    CmpOp::NotIn if !other.is_string_literal_expr() => Some(!is_equal),
                    _ => None,
                }
            }
            _ => match spelt_out(self, test)? {
                Object::None => Some(false),
                Object::Flag(flag) => Some(flag),
                Object::List(list) => Some(!list.values.is_empty()),
                Object::Map(map) => Some(!map.members.is_empty()),
                text => Some(!text.literal()?.is_empty()),
            },
        }
    }

    /// Each arm starts from the same values, and afterwards a variable holds what any arm left in it.
    fn branch(&mut self, branch: &'t StmtIf) {
        let later = branch.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body));
        let mut outcomes = Vec::new();
        for (test, body) in [(Some(&*branch.test), &branch.body)].into_iter().chain(later) {
            let mut is_taken = Some(true);
            if let Some(test) = test {
                self.evaluate(test);
                is_taken = self.decided(test);
            }
            if is_taken != Some(false) {
                outcomes.push(self.try_arm(&[body]));
            }
            if is_taken == Some(true) {
                return self.merge(outcomes);
            }
        }
        outcomes.push(Some(HashMap::new()));
        self.merge(outcomes);
    }

    fn attempt(&mut self, attempt: &'t StmtTry) {
        let mut outcomes = vec![self.try_arm(&[&attempt.body, &attempt.orelse])];
        for handler in attempt.handlers.iter().filter_map(|handler| handler.as_except_handler()) {
            outcomes.push(self.try_arm(&[&handler.body]));
        }
        self.merge(outcomes);
        let has_left = std::mem::take(&mut self.has_left);
        self.block(&attempt.finalbody);
        self.has_left |= has_left;
    }

    /// Runs the blocks, undoes their assignments, and gives what they had left.
    fn try_arm(&mut self, blocks: &[&'t [Stmt]]) -> Outcome<'t> {
        let changes_before = self.changes.len();
        for block in blocks {
            self.block(block);
        }
        let mut left = HashMap::new();
        for ((scope, name), old) in self.changes.split_off(changes_before).into_iter().rev() {
            let new = match old {
                Some(old) => self.scopes[scope].insert(name, old),
                None => self.scopes[scope].remove(name),
            };
            left.entry((scope, name)).or_insert(new.unwrap_or_default());
        }
        if std::mem::take(&mut self.has_left) { None } else { Some(left) }
    }

    fn merge(&mut self, outcomes: Vec<Outcome<'t>>) {
        let outcomes: Vec<_> = outcomes.into_iter().flatten().collect();
        self.has_left = outcomes.is_empty();
        let changed: BTreeSet<_> = outcomes.iter().flat_map(HashMap::keys).copied().collect();
        for (scope, name) in changed {
            let before = self.scopes[scope].get(name).cloned();
            let values = outcomes.iter().filter_map(|left| left.get(&(scope, name)).cloned().or(before.clone()));
            if let Some(value) = values.reduce(|one, other| one.or(other, name, self.script)) {
                self.set_variable((scope, name), value);
            }
        }
    }
}
