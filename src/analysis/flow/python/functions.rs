//! The notebook's own functions, lambdas and classes.

use std::collections::HashMap;

use ruff_python_ast::{Expr, ExprLambda, Parameters, Stmt, StmtClassDef, StmtFunctionDef};

use super::calls::{Argument, Call};
use super::object::Object;
use super::{Interpreter, Variable};
use crate::analysis::syntax::python::{Cell, Origin};

const DEEPEST_CALLS: usize = 6;

#[derive(Clone, Copy)]
enum Body<'t> {
    Block(&'t [Stmt]),
    Lambda(&'t Expr),
}

#[derive(Clone, Copy)]
pub struct Function<'t> {
    parameters: Option<&'t Parameters>,
    body: Body<'t>,
    cell: &'t Cell,
    /// The scope in which it was defined.
    scope: usize,
    was_called: bool,
}

pub struct Invocation<'t> {
    /// Of the call, or 0 if the caller is unknown.
    pub line: usize,
    /// The parameters whose values stand in the call itself, or are left to their defaults.
    pub spelt_out: Vec<&'t str>,
    /// The parameters that were given a variable, each with that variable.
    pub shared: Vec<(&'t str, Variable<'t>)>,
    pub globals: Vec<&'t str>,
    pub enclosing_scope: usize,
    has_text_literal: bool,
    has_arguments: bool,
    returned: Option<Object>,
}

impl<'t> Interpreter<'t> {
    fn add_function(&mut self, parameters: Option<&'t Parameters>, body: Body<'t>) -> usize {
        self.functions.push(Function {
            parameters,
            body,
            cell: self.cell,
            scope: self.scopes.len() - 1,
            was_called: false,
        });
        self.functions.len() - 1
    }

    pub(super) fn define(&mut self, definition: &'t StmtFunctionDef) -> usize {
        self.add_function(Some(&definition.parameters), Body::Block(&definition.body))
    }

    pub(super) fn define_lambda(&mut self, lambda: &'t ExprLambda) -> Object {
        Object::Function(self.add_function(lambda.parameters.as_deref(), Body::Lambda(&lambda.body)))
    }

    pub(super) fn define_class(&mut self, class: &'t StmtClassDef) {
        self.classes.insert(class.name.as_str(), None);
        for statement in &class.body {
            let Stmt::FunctionDef(definition) = statement else {
                self.block(std::slice::from_ref(statement));
                continue;
            };
            let method = self.define(definition);
            self.methods.insert(definition.name.as_str(), method);
            if definition.name.as_str() == "__init__" {
                self.classes.insert(class.name.as_str(), Some(method));
            }
        }
    }

    /// What is never called here may be called by a notebook that runs this one.
    pub fn run_uncalled(&mut self) {
        for index in (0..self.functions.len()).rev() {
            let function = self.functions[index];
            if function.cell.origin == Origin::Own && !function.was_called {
                self.enter(index, None);
            }
        }
    }

    pub(super) fn give_back(&mut self, value: Object, code: &str) {
        let Some(call) = self.invocations.last_mut() else { return };
        call.returned = Some(match call.returned.take() {
            Some(earlier) => earlier.or(value, code, self.script),
            None => value,
        });
    }

    /// Where a name that came through parameters was given: in the nearest call with a text of its own.
    pub(super) fn line_of_the_call(&self) -> Option<usize> {
        let with_text = self.invocations.iter().rev().find(|call| call.has_text_literal);
        Some(with_text.or(self.invocations.iter().find(|call| call.has_arguments))?.line)
    }

    pub(super) fn invoke(&mut self, function: usize, call: &Call<'t>) -> Object {
        if self.scopes.len() > DEEPEST_CALLS || self.fuel == 0 {
            return Object::drawn_from(call.objects());
        }
        self.enter(function, Some(call))
    }

    /// Calls it as a library would, with `first` before the call's own arguments from `skipped` on.
    pub(super) fn call_back(&mut self, function: usize, first: Vec<Object>, call: &Call<'t>, skipped: usize) -> Object {
        let given = first.into_iter().map(|value| Argument { keyword: None, value, code: call.code });
        let arguments = given.chain(call.arguments.iter().skip(skipped).cloned()).collect();
        self.invoke(function, &Call { arguments, ..call.clone() })
    }

    /// With no `call`, the caller is unknown, and so a parameter's default does not count.
    fn enter(&mut self, index: usize, call: Option<&Call<'t>>) -> Object {
        self.functions[index].was_called = true;
        let function = self.functions[index];
        let caller = std::mem::replace(&mut self.cell, function.cell);
        let changes_before = self.changes.len();
        let arguments = call.map_or(&[][..], |call| &call.arguments);
        let mut invocation = Invocation {
            line: call.map_or(0, |call| call.line),
            spelt_out: Vec::new(),
            shared: Vec::new(),
            globals: Vec::new(),
            enclosing_scope: function.scope,
            has_text_literal: arguments.iter().any(|given| given.code.is_string_literal_expr()),
            has_arguments: !arguments.is_empty(),
            returned: None,
        };
        let scope =
            function.parameters.map(|parameters| self.bind(parameters, call, &mut invocation)).unwrap_or_default();
        self.scopes.push(scope);
        self.invocations.push(invocation);
        match function.body {
            Body::Block(statements) => self.block(statements),
            Body::Lambda(expression) => {
                let value = self.evaluate(expression);
                self.give_back(value, "");
            }
        }
        self.has_left = false;
        self.scopes.pop();
        self.cell = caller;
        let mut made = self.changes.split_off(changes_before);
        made.retain(|((scope, _), _)| *scope < self.scopes.len());
        self.changes.extend(made);
        self.invocations.pop().and_then(|call| call.returned).unwrap_or_default()
    }

    fn bind(
        &mut self,
        parameters: &'t Parameters,
        call: Option<&Call<'t>>,
        invocation: &mut Invocation<'t>,
    ) -> HashMap<&'t str, Object> {
        let mut scope: HashMap<_, _> = parameters.iter().map(|it| (it.name().as_str(), Object::Unknown)).collect();
        let Some(call) = call else { return scope };
        let by_position = parameters.posonlyargs.len() + parameters.args.len();
        for (position, parameter) in parameters.iter_non_variadic_params().enumerate() {
            let name = parameter.name().as_str();
            let given = if position < by_position { call.get(name, position) } else { call.named(name) };
            let (value, code) = match (given, parameter.default()) {
                (Some(given), _) => (given.value.clone(), given.code),
                (None, Some(default)) if !call.has_splat => (self.evaluate(default), default),
                _ => continue,
            };
            if code.is_literal_expr() || code.is_list_expr() || code.is_dict_expr() {
                invocation.spelt_out.push(name);
            }
            if let Some(given) = code.as_name_expr()
                && let Some(own) = self.scope_of(&given.id)
            {
                invocation.shared.push((name, (own, given.id.as_str())));
            }
            scope.insert(name, value);
        }
        if let Some(rest) = parameters.vararg.as_ref()
            && !call.has_splat
        {
            let values = call.positional().skip(by_position).map(|given| given.value.clone());
            scope.insert(rest.name.as_str(), Object::list(values.collect()));
        }
        scope
    }
}
