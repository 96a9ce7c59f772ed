//! A call with its arguments, and which part of the interpreter knows it.

use ruff_python_ast::{Expr, ExprCall};

use super::Interpreter;
use super::columns::{Column, EachName};
use super::object::{Object, join};
use crate::analysis::flow::frame::Matching;
use crate::analysis::flow::reference::Reference;
use crate::analysis::flow::script::Lines;
use crate::analysis::kinds::Certainty;
use crate::analysis::syntax::python::Origin;
use crate::analysis::template::Template;

#[derive(Clone)]
pub struct Argument<'t> {
    pub keyword: Option<String>,
    pub value: Object,
    pub code: &'t Expr,
}

#[derive(Clone)]
pub struct Call<'t> {
    pub receiver: Object,
    /// The code before the method's dot. Empty for a plain function.
    pub owner: &'t str,
    pub method: &'t str,
    /// Those by position come first.
    pub arguments: Vec<Argument<'t>>,
    /// `*more` or `**more` gives further ones, which are not known.
    pub has_splat: bool,
    pub code: &'t Expr,
    pub line: usize,
}

impl<'t> Call<'t> {
    pub fn named(&self, keyword: &str) -> Option<&Argument<'t>> {
        self.arguments.iter().find(|given| given.keyword.as_deref() == Some(keyword))
    }

    pub fn get(&self, keyword: &str, position: usize) -> Option<&Argument<'t>> {
        self.named(keyword).or(self.arguments.get(position).filter(|given| given.keyword.is_none()))
    }

    pub fn value_of(&self, keyword: &str, position: usize) -> &Object {
        self.get(keyword, position).map_or(&Object::None, |given| &given.value)
    }

    /// By its place, whether or not it is named.
    pub fn value(&self, position: usize) -> &Object {
        self.arguments.get(position).map_or(&Object::None, |given| &given.value)
    }

    pub fn positional(&self) -> impl Iterator<Item = &Argument<'t>> {
        self.arguments.iter().filter(|given| given.keyword.is_none())
    }

    /// The arguments by position, with each list spread out.
    pub fn spread(&self) -> Vec<Object> {
        self.positional().flat_map(|given| given.value.each()).cloned().collect()
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        [&self.receiver].into_iter().chain(self.arguments.iter().map(|given| &given.value))
    }

    /// `methods` has spaces between them.
    pub fn is(&self, methods: &str) -> bool {
        crate::text::is_among(self.method, methods)
    }
}

/// One thing that an argument can name, and the line that shows it.
pub struct Named {
    pub name: Template,
    pub certainty: Certainty,
    pub line: usize,
}

impl Named {
    pub fn reference(&self, make: impl FnOnce(&Template) -> Reference) -> Reference {
        make(&self.name).at_best(self.certainty)
    }
}

impl<'t> Interpreter<'t> {
    pub(super) fn call(&mut self, code: &'t Expr, tree: &'t ExprCall) -> Object {
        let mut call = Call {
            receiver: Object::Unknown,
            owner: "",
            method: "",
            arguments: Vec::new(),
            has_splat: false,
            code,
            line: self.line(tree),
        };
        let mut callee = Object::Unknown;
        match &*tree.func {
            Expr::Attribute(method) => {
                call.receiver = self.evaluate(&method.value);
                call.owner = self.source(&*method.value);
                call.method = method.attr.as_str();
                call.line = self.line(&method.attr);
            }
            Expr::Name(name) => {
                call.method = name.id.as_str();
                callee = self.get(call.method).cloned().unwrap_or_default();
            }
            other => callee = self.evaluate(other),
        }
        self.take_arguments(tree, &mut call);
        match callee {
            Object::Function(function) => self.invoke(function, &call),
            Object::Udf => self.of_all_columns(&call),
            _ => self.known_call(&call).unwrap_or_else(|| self.unknown_call(&call)),
        }
    }

    fn take_arguments(&mut self, tree: &'t ExprCall, call: &mut Call<'t>) {
        for code in &tree.arguments.args {
            let values = match self.evaluate(code) {
                Object::List(list) if code.is_starred_expr() => list.values.clone(),
                Object::Names(frame) if code.is_starred_expr() => vec![EachName::of(frame).into()],
                value => {
                    call.has_splat |= code.is_starred_expr();
                    vec![value]
                }
            };
            call.arguments.extend(values.into_iter().map(|value| Argument { keyword: None, value, code }));
        }
        for given in &tree.arguments.keywords {
            let code = &given.value;
            match (&given.arg, self.evaluate(code)) {
                (Some(keyword), value) => {
                    call.arguments.push(Argument { keyword: Some(keyword.to_string()), value, code })
                }
                (None, Object::Map(map)) => {
                    let named = |(key, value): &(Template, Object)| Argument {
                        keyword: Some(key.to_string()),
                        value: value.clone(),
                        code,
                    };
                    call.arguments.extend(map.members.iter().map(named));
                }
                (None, _) => call.has_splat = true,
            }
        }
    }

    fn known_call(&mut self, call: &Call<'t>) -> Option<Object> {
        match &call.receiver {
            Object::Frame(frame) => Some(self.frame_method(*frame, call)),
            Object::Pandas(frame) => Some(self.pandas_method(*frame, call)),
            Object::Grouped(grouped) => Some(self.grouped_method(grouped, call)),
            Object::Column(column) => Some(self.column_method(column, call)),
            Object::Reader(options) => Some(self.reader_method(options, call)),
            Object::Writer(options) => Some(self.writer_method(options, call)),
            Object::Delta(table) => Some(self.delta_method(table, call)),
            Object::TableBuilder(builder) => Some(self.builder_method(builder, call)),
            _ => self
                .own_method(call)
                .or_else(|| self.string_method(call))
                .or_else(|| self.library_call(call))
                .or_else(|| self.session_method(call))
                .or_else(|| self.open_delta(call))
                .or_else(|| self.container_method(call))
                .or_else(|| self.pandas_function(call))
                .or_else(|| self.column_function(call))
                .or_else(|| self.built_in(call))
                .or_else(|| self.method_of_an_unknown_frame(call)),
        }
    }

    fn own_method(&mut self, call: &Call<'t>) -> Option<Object> {
        if call.owner.is_empty() {
            if let Some(initialiser) = *self.classes.get(call.method)? {
                self.call_back(initialiser, vec![Object::Instance], call, 0);
            }
            return Some(Object::Instance);
        }
        let method = *self.methods.get(call.method)?;
        if self.classes.contains_key(call.owner) {
            return Some(self.invoke(method, call));
        }
        let is_own = call.receiver == Object::Instance || call.owner == "self";
        is_own.then(|| self.call_back(method, vec![Object::Instance], call, 0))
    }

    fn built_in(&mut self, call: &Call<'t>) -> Option<Object> {
        let first = call.value(0);
        Some(match (call.owner, call.method, first) {
            ("", "print" | "display" | "len" | "isinstance" | "type", _) => Object::Unknown,
            ("", "globals", _) => Object::Globals,
            ("", "str" | "Path", Object::Text(_)) | (_, "dedent", _) => first.clone(),
            (
                "",
                "list" | "tuple" | "sorted" | "set" | "dict" | "tqdm",
                Object::List(_) | Object::Names(_) | Object::Map(_),
            ) => first.clone(),
            ("", "enumerate", Object::List(list)) => Object::list(
                list.values.iter().map(|value| Object::list(vec![Object::Unknown, value.clone()])).collect(),
            ),
            ("", "zip", Object::List(list)) => {
                let row = |at| {
                    call.positional().map(|given| given.value.each().get(at).cloned().unwrap_or_default()).collect()
                };
                Object::list((0..list.values.len()).map(|at| Object::list(row(at))).collect())
            }
            ("json", "loads", Object::Text(_)) => from_json(&serde_json::from_str(first.literal()?).ok()?),
            // A schema counts as the list of its names.
            (_, "StructField" | "StructType", _) => first.clone(),
            (_, "udf" | "pandas_udf", _) => Object::Udf,
            (_, "reduce", _) => self.reduce(call)?,
            (_, "submit", Object::Function(function)) => self.call_back(*function, Vec::new(), call, 1),
            (_, "map", Object::Function(function)) => {
                let Object::List(list) = call.value(1) else { return None };
                let results = list.values.iter().map(|value| self.call_back(*function, vec![value.clone()], call, 2));
                Object::list(results.collect())
            }
            (owner, "join", _) if owner.ends_with("path") && !call.arguments.is_empty() => {
                let mut path = self.texts(&call.arguments[0]);
                for segment in &call.arguments[1..] {
                    path = join(&join(&path, &["/".into()]), &self.texts(segment));
                }
                Object::Text(path.into())
            }
            _ => return None,
        })
    }

    fn reduce(&mut self, call: &Call<'t>) -> Option<Object> {
        let Object::List(list) = call.value(1) else { return None };
        let mut values = call.arguments.get(2).map(|start| &start.value).into_iter().chain(&list.values).cloned();
        let mut so_far = values.next()?;
        let function = self.source(call.arguments[0].code);
        for value in values {
            so_far = match (call.value(0), so_far, value) {
                (Object::Function(function), one, other) => self.call_back(*function, vec![one, other], call, 3),
                (_, Object::Frame(one), Object::Frame(other)) if function.contains(".union") => {
                    let matching = if function.ends_with("ByName") { Matching::ByName } else { Matching::ByPosition };
                    Object::Frame(self.script.union(vec![one, other], matching))
                }
                (_, one, other) => Column::computed([&one, &other], self.source(call.code), call.line)?,
            };
        }
        Some(so_far)
    }

    fn unknown_call(&mut self, call: &Call<'t>) -> Object {
        if let Some(column) = Column::computed(call.objects(), self.source(call.code), call.line) {
            return column;
        }
        // A client library is given the address that it reads.
        if !call.owner.is_empty()
            && call.receiver == Object::Unknown
            && let Some(reply) = self.fetch(call)
        {
            return reply;
        }
        if !call.objects().any(|object| matches!(object, Object::Frame(_) | Object::Pandas(_))) {
            return Object::drawn_from(call.objects());
        }
        let mut frames = Vec::new();
        for object in call.objects() {
            object.gather_frames(&mut frames);
        }
        // The function may name any column, whether or not its result is used.
        let unknown = self.script.not_understood(frames, call.method, call.line);
        Object::data(vec![unknown], &format!("`{}` is not followed", call.method))
    }

    pub(super) fn texts(&self, argument: &Argument) -> Vec<Template> {
        argument.value.texts(self.source(argument.code))
    }

    fn is_spelt_out(&self, argument: &Argument) -> bool {
        self.cell.origin == Origin::Own
            && match argument.code {
                Expr::StringLiteral(_) => true,
                Expr::FString(string) => string.value.elements().all(|element| element.is_literal()),
                _ => false,
            }
    }

    /// An argument can be a list of names.
    pub(super) fn named_by(&self, argument: Option<&Argument>, call: &Call) -> Vec<Named> {
        let Some(argument) = argument else { return Vec::new() };
        let (certainty, line) = match self.is_spelt_out(argument) {
            true => (Certainty::Literal, call.line),
            false => (Certainty::Constants, self.line_of_the_call().unwrap_or(call.line)),
        };
        let code = self.source(argument.code);
        let mut names: Vec<_> = argument.value.each().iter().flat_map(|value| value.texts(code)).collect();
        if names.is_empty() {
            names.push(Template::hole(code));
        }
        names.into_iter().map(|name| Named { name, certainty, line }).collect()
    }

    /// Only SQL that is written on the spot, with no escaped line break, has the file's own lines.
    pub(super) fn lines_of(&self, sql: &Named, argument: &Argument) -> Lines {
        let is_on_the_spot =
            self.cell.origin == Origin::Own && matches!(argument.code, Expr::StringLiteral(_) | Expr::FString(_));
        let is_from_a_caller = sql.certainty != Certainty::Literal && self.line_of_the_call().is_some();
        let breaks = |text: &str| text.matches('\n').count();
        if is_on_the_spot && !is_from_a_caller && breaks(sql.name.shown()) == breaks(self.source(argument.code)) {
            Lines::From(self.line(argument.code))
        } else {
            Lines::At(sql.line)
        }
    }
}

fn from_json(value: &serde_json::Value) -> Object {
    match value {
        serde_json::Value::String(text) => Object::text(text),
        serde_json::Value::Array(values) => Object::list(values.iter().map(from_json).collect()),
        serde_json::Value::Object(members) => {
            Object::map(members.iter().map(|(key, value)| (key.into(), from_json(value))).collect())
        }
        _ => Object::Unknown,
    }
}
