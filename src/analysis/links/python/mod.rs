//! What Python code reads, writes and runs. It steps through the statements as the interpreter would, but
//! keeps only strings, and lists and dictionaries of them. Whatever else goes into a name leaves a hole.

mod calls;
mod values;

use std::collections::{HashMap, HashSet};

use tree_sitter::{Node, Parser, Tree};

use super::node::hole;
use crate::analysis::notebook;

const DEEPEST: usize = 150;
const DEEPEST_CALLS: usize = 4;
const MOST_ALTERNATIVES: usize = 8;
const MOST_ROUNDS: usize = 200;
const LARGEST_VALUE: usize = 200_000;
/// Steps for each byte of source. Past them, loops run once and calls are not followed.
const FUEL_A_BYTE: usize = 10;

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
    pub kind: &'static str,
    pub target: Target,
    pub text: String,
    /// For a model, its table; for a query, its item.
    pub detail: Option<String>,
    pub line: usize,
    pub is_literal: bool,
}

#[derive(Clone, PartialEq)]
enum Value {
    /// One of these, depending on a branch.
    Text(Vec<String>),
    List(Vec<Value>),
    Map(Vec<(String, Value)>),
    Reader,
    Writer,
    /// A Delta table or a SQL connection, with the names that it may have been opened by.
    Handle(Target, Vec<String>),
    Unknown,
}

impl Value {
    fn size(&self) -> usize {
        1 + match self {
            Self::Text(texts) | Self::Handle(_, texts) => texts.iter().map(String::len).sum(),
            Self::List(values) => 50 + values.iter().map(Self::size).sum::<usize>(),
            Self::Map(members) => 50 + members.iter().map(|(_, value)| value.size()).sum::<usize>(),
            _ => 0,
        }
    }

    fn or(self, other: Self, name: &str) -> Self {
        match (self, other) {
            (one, other) if one == other => one,
            (Self::Text(mut texts), Self::Text(others)) => {
                others.into_iter().for_each(|text| texts.extend((!texts.contains(&text)).then_some(text)));
                if texts.len() > MOST_ALTERNATIVES { Self::Unknown } else { Self::Text(texts) }
            }
            (Self::Text(texts), _) | (_, Self::Text(texts)) => Self::Text(texts).or(Self::Text(vec![hole(name)]), name),
            (Self::Unknown, kept) | (kept, Self::Unknown) if !matches!(kept, Self::List(_) | Self::Map(_)) => kept,
            _ => Self::Unknown,
        }
    }
}

pub struct Cell {
    source: String,
    line: usize,
    parameters: bool,
    /// It is another notebook's, brought in by `%run`. It lends its names, and its own effects are not ours.
    borrowed: bool,
    tree: Tree,
}

impl Cell {
    /// Magics and shell lines are not Python, so they are blanked.
    pub fn parse(parser: &mut Parser, cell: &notebook::Cell, borrowed: bool) -> Option<Self> {
        let is_magic = |line: &str| {
            line.trim_start()
                .strip_prefix(['%', '!'])
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_alphabetic() || c == '%'))
        };
        let source =
            cell.source.lines().map(|line| if is_magic(line) { "" } else { line }).collect::<Vec<_>>().join("\n");
        Some(Self {
            tree: parser.parse(&source, None)?,
            source,
            line: cell.line,
            parameters: cell.parameters,
            borrowed,
        })
    }
}

pub fn parser() -> Option<Parser> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).ok().map(|()| parser)
}

/// Also says whether some code was nested too deep to follow.
pub fn effects(cells: &[Cell]) -> (Vec<Effect>, bool) {
    let Some(cell) = cells.first() else { return (Vec::new(), false) };
    let fuel = FUEL_A_BYTE * cells.iter().map(|cell| cell.source.len()).sum::<usize>() + 10_000;
    let (scopes, functions, called, effects) = (vec![HashMap::new()], Vec::new(), HashSet::new(), Vec::new());
    let mut run = Run {
        cell,
        scopes,
        functions,
        by_name: HashMap::new(),
        called,
        effects,
        changes: Vec::new(),
        returned: None,
        depth: 0,
        fuel,
        too_deep: false,
    };
    for cell in cells {
        run.cell = cell;
        let mark = run.effects.len();
        run.evaluate(cell.tree.root_node());
        let made = run.effects.split_off(mark).into_iter();
        run.effects.extend(made.filter(|effect| !cell.borrowed || effect.target == Target::TemporaryView));
        // An empty default only holds the place for the caller's value.
        for (name, value) in run.scopes[0].iter_mut().filter(|_| cell.parameters) {
            if matches!(value, Value::Text(texts) if texts.concat().is_empty()) {
                *value = Value::Text(vec![hole(name)]);
            }
        }
    }
    // What is never called here may be called by a notebook that runs this one.
    for index in (0..run.functions.len()).rev() {
        let (definition, cell) = run.functions[index];
        if !cell.borrowed && !run.called.contains(&definition.id()) {
            run.invoke(index, Vec::new(), false);
        }
    }
    (run.effects, run.too_deep)
}

/// Its keyword, its value and its code.
type Argument<'t> = (Option<&'t str>, Value, Node<'t>);
type Arguments<'t> = Vec<Argument<'t>>;

struct Run<'t> {
    cell: &'t Cell,
    scopes: Vec<HashMap<&'t str, Value>>,
    /// The value that each assignment replaced, so that a branch can be undone.
    changes: Vec<(&'t str, Option<Value>)>,
    functions: Vec<(Node<'t>, &'t Cell)>,
    by_name: HashMap<&'t str, usize>,
    called: HashSet<usize>,
    returned: Option<Value>,
    effects: Vec<Effect>,
    depth: usize,
    fuel: usize,
    too_deep: bool,
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

impl<'t> Run<'t> {
    fn source(&self, node: Node) -> &'t str {
        self.cell.source.get(node.byte_range()).unwrap_or_default()
    }

    fn field(&mut self, node: Node<'t>, name: &str) -> Value {
        node.child_by_field_name(name).map_or(Value::Unknown, |child| self.evaluate(child))
    }

    fn texts(&self, value: &Value, node: Node) -> Vec<String> {
        if let Value::Text(texts) = value { texts.clone() } else { vec![hole(self.source(node))] }
    }

    fn assign(&mut self, target: Node<'t>, value: Value) {
        match (target.kind(), value) {
            ("identifier" | "attribute", value) => self.set(self.source(target), value),
            ("subscript", _) => target
                .child_by_field_name("value")
                .into_iter()
                .for_each(|whole| self.set(self.source(whole), Value::Unknown)),
            (_, value) => {
                let mut values = if let Value::List(values) = value { values } else { Vec::new() }.into_iter();
                for part in children(target).into_iter().filter(|part| part.kind() == "identifier") {
                    self.set(self.source(part), values.next().unwrap_or(Value::Unknown));
                }
            }
        }
    }

    fn set(&mut self, name: &'t str, value: Value) {
        let old = self.scopes.last_mut().and_then(|scope| scope.insert(name, value));
        self.changes.push((name, old));
    }

    fn get(&self, name: &str) -> Option<Value> {
        self.scopes.last().and_then(|own| own.get(name)).or(self.scopes[0].get(name)).cloned()
    }

    fn evaluate(&mut self, node: Node<'t>) -> Value {
        self.too_deep |= self.depth > DEEPEST;
        if self.depth > DEEPEST {
            return Value::Unknown;
        }
        (self.depth, self.fuel) = (self.depth + 1, self.fuel.saturating_sub(1));
        let value = self.step(node);
        self.depth -= 1;
        if value.size() > LARGEST_VALUE { Value::Unknown } else { value }
    }

    fn step(&mut self, node: Node<'t>) -> Value {
        match node.kind() {
            "identifier" => return self.get(self.source(node)).unwrap_or(Value::Unknown),
            "string" | "concatenated_string" => return self.string(node),
            "call" => return self.call(node),
            "parenthesized_expression" => {
                return children(node).first().map_or(Value::Unknown, |inner| self.evaluate(*inner));
            }
            "list" | "tuple" | "expression_list" | "set" => {
                return Value::List(children(node).into_iter().map(|child| self.evaluate(child)).collect());
            }
            "dictionary" => {
                let member = |pair| match (self.field(pair, "key"), self.field(pair, "value")) {
                    (Value::Text(mut key), value) => Some((key.pop()?, value)),
                    _ => None,
                };
                return children(node)
                    .into_iter()
                    .map(member)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .collect::<Option<_>>()
                    .map_or(Value::Unknown, Value::Map);
            }
            "subscript" => return self.subscript(node).unwrap_or(Value::Unknown),
            "attribute" => {
                let object = self.field(node, "object");
                return match node.child_by_field_name("attribute").map_or("", |name| self.source(name)) {
                    "read" | "readStream" => Value::Reader,
                    "write" | "writeStream" => Value::Writer,
                    _ if matches!(object, Value::Reader | Value::Writer) => object,
                    _ => self.get(self.source(node)).unwrap_or(Value::Unknown),
                };
            }
            "binary_operator" => return self.operate(node),
            "conditional_expression" => {
                let values: Vec<_> = children(node).into_iter().map(|child| self.evaluate(child)).collect();
                return values
                    .into_iter()
                    .step_by(2)
                    .reduce(|one, other| one.or(other, self.source(node)))
                    .unwrap_or(Value::Unknown);
            }
            "assignment" | "augmented_assignment" => {
                let value = if node.kind() == "assignment" { self.field(node, "right") } else { self.operate(node) };
                node.child_by_field_name("left").into_iter().for_each(|target| self.assign(target, value.clone()));
                return value;
            }
            "return_statement" => {
                let value = children(node).first().map_or(Value::Unknown, |inner| self.evaluate(*inner));
                self.returned =
                    Some(self.returned.take().map_or(value.clone(), |earlier| earlier.or(value, self.source(node))));
            }
            "function_definition" => {
                let name = node.child_by_field_name("name").map_or("", |name| self.source(name));
                self.by_name.insert(name, self.functions.len());
                self.functions.push((node, self.cell));
            }
            "for_statement" => self.repeat(node, node),
            "list_comprehension" | "generator_expression" | "dictionary_comprehension" => {
                children(node)
                    .into_iter()
                    .filter(|clause| clause.kind() == "for_in_clause")
                    .take(1)
                    .for_each(|clause| self.repeat(clause, node));
            }
            "if_statement" => self.branch(node),
            _ => children(node).into_iter().for_each(|child| drop(self.evaluate(child))),
        }
        Value::Unknown
    }

    /// A variable is looked into where it is, since a copy would cost its whole size for each look.
    fn subscript(&mut self, node: Node<'t>) -> Option<Value> {
        let whole = node.child_by_field_name("value")?;
        let computed = if whole.kind() == "identifier" { None } else { Some(self.evaluate(whole)) };
        let key = self.field(node, "subscript");
        let name = self.source(whole);
        let variable = || self.scopes.last().and_then(|own| own.get(name)).or(self.scopes[0].get(name));
        match (computed.as_ref().or_else(variable)?, key) {
            (Value::List(values), _) => {
                values.get(self.source(node.child_by_field_name("subscript")?).parse::<usize>().ok()?).cloned()
            }
            (Value::Map(members), Value::Text(key)) if key.len() == 1 => {
                members.iter().find(|(name, _)| *name == key[0]).map(|(_, value)| value.clone())
            }
            _ => None,
        }
    }

    fn repeat(&mut self, header: Node<'t>, owner: Node<'t>) {
        let rounds = match self.field(header, "right") {
            Value::List(values) if !values.is_empty() && values.len() <= MOST_ROUNDS => values,
            Value::Map(members) if !members.is_empty() => {
                members.into_iter().map(|(key, _)| Value::Text(vec![key])).collect()
            }
            _ => vec![Value::Unknown],
        };
        for value in rounds {
            let exhausted = self.fuel == 0;
            header
                .child_by_field_name("left")
                .into_iter()
                .for_each(|target| self.assign(target, if exhausted { Value::Unknown } else { value.clone() }));
            self.field(owner, "body");
            if exhausted {
                break;
            }
        }
    }

    /// Each arm starts from the same values, and afterwards a variable holds what any arm left in it.
    fn branch(&mut self, node: Node<'t>) {
        self.field(node, "condition");
        let mut arms: Vec<_> = children(node).into_iter().skip(1).map(Some).collect();
        arms.extend((!arms.iter().flatten().any(|arm| arm.kind() == "else_clause")).then_some(None));
        let mut outcomes = Vec::new();
        for arm in arms {
            let mark = self.changes.len();
            arm.map(|arm| self.evaluate(arm));
            let mut left = HashMap::new();
            for (name, old) in self.changes.split_off(mark).into_iter().rev() {
                let Some(scope) = self.scopes.last_mut() else { break };
                let new = if let Some(old) = old { scope.insert(name, old) } else { scope.remove(name) };
                left.entry(name).or_insert(new);
            }
            outcomes.push(left);
        }
        for name in outcomes.iter().flat_map(HashMap::keys).copied().collect::<std::collections::BTreeSet<_>>() {
            let values = outcomes.iter().filter_map(|left| left.get(name).cloned().unwrap_or_else(|| self.get(name)));
            values.reduce(|one, other| one.or(other, name)).into_iter().for_each(|value| self.set(name, value));
        }
    }

    fn call(&mut self, node: Node<'t>) -> Value {
        let Some(function) = node.child_by_field_name("function") else { return Value::Unknown };
        let (object, name) =
            (function.child_by_field_name("object"), function.child_by_field_name("attribute").unwrap_or(function));
        let receiver = object.map_or(Value::Unknown, |object| self.evaluate(object));
        let (owner, method) = (object.map_or("", |object| self.source(object)), self.source(name));
        let given = node
            .child_by_field_name("arguments")
            .map(|list| if list.kind() == "argument_list" { children(list) } else { vec![list] });
        let argument = |each: Node<'t>| {
            let value = each.child_by_field_name("value").filter(|_| each.kind() == "keyword_argument");
            (
                value.and(each.child_by_field_name("name")).map(|name| self.source(name)),
                self.evaluate(value.unwrap_or(each)),
                value.unwrap_or(each),
            )
        };
        let arguments: Arguments = given.unwrap_or_default().into_iter().map(argument).collect();
        if let Some(index) = self.by_name.get(method).copied().filter(|_| object.is_none()) {
            let (mark, is_borrowed) = (self.effects.len(), self.functions[index].1.borrowed);
            let value = self.invoke(index, arguments, true);
            // The function's lines are in another file, so the call is the evidence.
            for effect in self.effects[mark..].iter_mut().filter(|_| is_borrowed) {
                effect.line = self.cell.line + name.start_position().row;
                (effect.text, effect.is_literal) = (effect.text.replace('\n', "\r"), false);
            }
            return value;
        }
        self.record_call(&receiver, owner, name, &arguments);
        self.result_of(receiver, owner, method, &arguments)
    }

    /// A parameter's default counts only in a real call.
    fn invoke(&mut self, index: usize, arguments: Arguments<'t>, is_called: bool) -> Value {
        let (definition, cell) = self.functions[index];
        if is_called && (self.scopes.len() > DEEPEST_CALLS || self.fuel == 0) {
            return Value::Unknown;
        }
        self.called.insert(definition.id());
        let (caller, returned, changes) =
            (std::mem::replace(&mut self.cell, cell), self.returned.take(), self.changes.len());
        let has_splat = arguments.iter().any(|(.., node)| node.kind().ends_with("splat"));
        let mut scope = HashMap::new();
        for (position, parameter) in
            definition.child_by_field_name("parameters").map(children).unwrap_or_default().into_iter().enumerate()
        {
            let name = self.source(parameter.named_child(0).unwrap_or(parameter));
            let given = arguments
                .iter()
                .find(|(keyword, ..)| *keyword == Some(name))
                .or(arguments.get(position).filter(|(keyword, ..)| keyword.is_none()));
            let value = given
                .map(|(_, value, _)| value.clone())
                .or_else(|| (is_called && !has_splat).then(|| self.field(parameter, "value")));
            scope.insert(name, value.unwrap_or(Value::Unknown));
        }
        self.scopes.push(scope);
        self.field(definition, "body");
        self.scopes.pop();
        self.changes.truncate(changes);
        self.cell = caller;
        std::mem::replace(&mut self.returned, returned).unwrap_or(Value::Unknown)
    }
}
