//! The values of literals, operators and methods.

use ruff_python_ast::visitor::walk_expr;
use ruff_python_ast::{
    Comprehension, Expr, ExprAttribute, ExprDict, ExprFString, ExprSubscript, FStringPart, InterpolatedStringElement,
    Operator, StringLiteral,
};

use super::calls::{Argument, Arguments};
use super::value::{Value, join};
use super::{Run, Target};
use crate::analysis::links::node::{has_hole, hole};

const LONGEST_REPLACEMENT: usize = 200;

/// An escaped line break becomes a space, so that lines are counted as the file has them.
fn unescaped(content: &str) -> String {
    if !content.contains('\\') {
        return content.to_owned();
    }
    content.replace("\\\n", "\n").replace("\\n", " ").replace("\\t", " ").replace("\\'", "'").replace("\\\"", "\"")
}

impl<'t> Run<'t> {
    pub(super) fn evaluate(&mut self, expression: &'t Expr) -> Value {
        self.descend(|run| run.value_of(expression)).bounded()
    }

    fn value_of(&mut self, expression: &'t Expr) -> Value {
        match expression {
            Expr::Name(name) => self.get(&name.id).cloned().unwrap_or_default(),
            Expr::StringLiteral(string) => Value::text(string.value.iter().map(|piece| self.content(piece)).collect()),
            Expr::FString(string) => self.formatted(string),
            Expr::Call(call) => self.call(call),
            Expr::List(list) => self.list(&list.elts),
            Expr::Tuple(tuple) => self.list(&tuple.elts),
            Expr::Set(set) => self.list(&set.elts),
            Expr::Dict(dictionary) => self.dictionary(dictionary),
            Expr::Subscript(element) => self.element(element).unwrap_or_default(),
            Expr::Attribute(attribute) => self.attribute(attribute),
            Expr::BinOp(operation) => self.operate(&operation.left, operation.op, &operation.right),
            Expr::If(choice) => {
                let one = self.evaluate(&choice.body);
                self.evaluate(&choice.test);
                one.or(self.evaluate(&choice.orelse), self.source(choice))
            }
            Expr::ListComp(list) => self.comprehend(&list.generators, &[&list.elt]),
            Expr::SetComp(set) => self.comprehend(&set.generators, &[&set.elt]),
            Expr::Generator(generator) => self.comprehend(&generator.generators, &[&generator.elt]),
            Expr::DictComp(dictionary) => {
                let body: Vec<&Expr> = dictionary.key.as_deref().into_iter().chain([&*dictionary.value]).collect();
                self.comprehend(&dictionary.generators, &body)
            }
            other => {
                walk_expr(self, other);
                Value::Unknown
            }
        }
    }

    fn content(&self, literal: &StringLiteral) -> String {
        unescaped(self.cell.text(literal.content_range()))
    }

    fn formatted(&mut self, string: &'t ExprFString) -> Value {
        let mut texts = vec![String::new()];
        for part in &string.value {
            let elements = match part {
                FStringPart::FString(formatted) => &formatted.elements,
                FStringPart::Literal(literal) => {
                    texts = join(&texts, &[self.content(literal)]);
                    continue;
                }
            };
            for element in elements {
                let more = match element {
                    InterpolatedStringElement::Literal(literal) => vec![unescaped(self.source(literal))],
                    InterpolatedStringElement::Interpolation(inner) => {
                        self.evaluate(&inner.expression).texts(self.source(&*inner.expression))
                    }
                };
                texts = join(&texts, &more);
            }
        }
        Value::Text(texts)
    }

    fn list(&mut self, elements: &'t [Expr]) -> Value {
        Value::list(elements.iter().map(|element| self.evaluate(element)).collect())
    }

    fn dictionary(&mut self, dictionary: &'t ExprDict) -> Value {
        let mut members = Vec::new();
        for item in &dictionary.items {
            let key = item.key.as_ref().map(|key| self.evaluate(key));
            let value = self.evaluate(&item.value);
            if let Some(Value::Text(mut keys)) = key {
                members.extend(keys.pop().map(|key| (key, value)));
            }
        }
        if members.len() == dictionary.items.len() { Value::map(members) } else { Value::Unknown }
    }

    fn element(&mut self, element: &'t ExprSubscript) -> Option<Value> {
        match (self.evaluate(&element.value), self.evaluate(&element.slice)) {
            (Value::List(list), _) => list.values.get(self.source(&*element.slice).parse::<usize>().ok()?).cloned(),
            (Value::Map(map), Value::Text(keys)) if keys.len() == 1 => map.get(&keys[0]).cloned(),
            _ => None,
        }
    }

    fn attribute(&mut self, attribute: &'t ExprAttribute) -> Value {
        let object = self.evaluate(&attribute.value);
        match attribute.attr.as_str() {
            "read" | "readStream" => Value::Reader,
            "write" | "writeStream" => Value::Writer,
            _ if matches!(object, Value::Reader | Value::Writer) => object,
            _ => self.get(self.source(attribute)).cloned().unwrap_or_default(),
        }
    }

    fn comprehend(&mut self, clauses: &'t [Comprehension], body: &[&'t Expr]) -> Value {
        let Some((clause, inner)) = clauses.split_first() else {
            for expression in body {
                self.evaluate(expression);
            }
            return Value::Unknown;
        };
        self.repeat(&clause.target, &clause.iter, |run| {
            for condition in &clause.ifs {
                run.evaluate(condition);
            }
            run.descend(|run| run.comprehend(inner, body));
        });
        Value::Unknown
    }

    pub(super) fn operate(&mut self, left: &'t Expr, operator: Operator, right: &'t Expr) -> Value {
        match (self.evaluate(left), operator, self.evaluate(right)) {
            (Value::List(one), Operator::Add, Value::List(other)) => {
                Value::list([&one.values[..], &other.values].concat())
            }
            (one @ Value::Text(_), Operator::Add, other) | (one, Operator::Add, other @ Value::Text(_)) => {
                Value::Text(join(&one.texts(self.source(left)), &other.texts(self.source(right))))
            }
            (Value::Text(templates), Operator::Mod, given) => {
                let values = if let Value::List(list) = given { list.values.clone() } else { vec![given] };
                let all = values.into_iter().map(|value| Argument { keyword: None, value, code: right }).collect();
                let template = templates[0].replace("%s", "{}").replace("%d", "{}");
                self.fill(&template, &Arguments { all, has_splat: false })
            }
            _ => Value::Unknown,
        }
    }

    fn fill(&self, template: &str, arguments: &Arguments<'t>) -> Value {
        let mut pieces = template.split('{');
        let mut texts = vec![pieces.next().unwrap_or_default().to_owned()];
        for (position, piece) in pieces.enumerate() {
            let (name, rest) = piece.split_once('}').unwrap_or((piece, ""));
            let is_by_position = name.len() < 2;
            let mut given = arguments.named(name);
            if given.is_none() && is_by_position {
                given = arguments.all.get(name.parse().unwrap_or(position));
            }
            let filled = given.map_or_else(|| vec![hole(name)], |given| self.texts(given));
            texts = join(&join(&texts, &filled), &[rest.to_owned()]);
        }
        Value::Text(texts)
    }

    pub(super) fn texts(&self, argument: &Argument) -> Vec<String> {
        argument.value.texts(self.source(argument.code))
    }

    /// `owner` is the code before the method's dot.
    pub(super) fn result_of(
        &mut self,
        receiver: Value,
        owner: &'t str,
        method: &str,
        arguments: &Arguments<'t>,
    ) -> Value {
        let texts = |index: usize| arguments.all.get(index).map(|given| self.texts(given)).unwrap_or_default();
        match (receiver, method) {
            (_, "forName") => Value::Handle(Target::Table, texts(1)),
            (_, "forPath") => Value::Handle(Target::Path, texts(1)),
            (_, "connect_to_artifact") => Value::Handle(Target::Query, texts(0)),
            (_, "DeltaTable") => Value::Handle(Target::Path, texts(0)),
            (kept @ Value::Handle(..), "alias" | "cursor") | (kept @ Value::Writer, _) => kept,
            (Value::Reader, "format" | "option" | "options" | "schema") => Value::Reader,
            (Value::Text(all), "format") if all.len() == 1 => self.fill(&all[0], arguments),
            (Value::Text(all), "lower") => changed(&all, str::to_lowercase),
            (Value::Text(all), "upper") => changed(&all, str::to_uppercase),
            (Value::Text(all), "strip") if arguments.all.is_empty() => {
                Value::Text(all.iter().map(|text| text.trim().to_owned()).collect())
            }
            (Value::Text(all), "replace") => match (&texts(0)[..], &texts(1)[..]) {
                ([from], [to]) if !from.is_empty() && !has_hole(from) && to.len() < LONGEST_REPLACEMENT => {
                    Value::Text(all.iter().map(|text| text.replace(from, to)).collect())
                }
                _ => Value::Unknown,
            },
            (Value::Map(map), "items") => {
                let pair = |(key, value): &(String, Value)| Value::list(vec![Value::text(key.clone()), value.clone()]);
                Value::list(map.members.iter().map(pair).collect())
            }
            (Value::List(_) | Value::Map(_), "append" | "extend" | "insert" | "update" | "pop" | "remove") => {
                self.set(owner, Value::Unknown);
                Value::Unknown
            }
            (_, "join") if owner.ends_with("path") && !arguments.all.is_empty() => {
                let mut path = texts(0);
                for index in 1..arguments.all.len() {
                    path = join(&join(&path, &["/".into()]), &texts(index));
                }
                Value::Text(path)
            }
            _ => Value::Unknown,
        }
    }
}

/// A hole shows code, whose letter case must stay.
fn changed(texts: &[String], change: fn(&str) -> String) -> Value {
    Value::Text(texts.iter().map(|text| if has_hole(text) { text.clone() } else { change(text) }).collect())
}
