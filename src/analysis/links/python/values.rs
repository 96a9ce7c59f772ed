//! The values of string literals, operators and methods.

use tree_sitter::Node;

use super::{Arguments, MOST_ALTERNATIVES, Run, Target, Value, children};
use crate::analysis::links::node::{has_hole, hole};

impl<'t> Run<'t> {
    fn join(heads: &[String], tails: &[String]) -> Vec<String> {
        let all: Vec<_> = heads.iter().flat_map(|head| tails.iter().map(move |tail| format!("{head}{tail}"))).collect();
        if all.len() > MOST_ALTERNATIVES {
            heads.iter().map(|head| format!("{head}{}", hole("…"))).collect()
        } else {
            all
        }
    }

    pub(super) fn string(&mut self, node: Node<'t>) -> Value {
        let mut texts = vec![String::new()];
        for piece in children(node) {
            let more = match piece.kind() {
                // An escaped line break becomes a space, so that lines are counted as the file has them.
                "string_content" => vec![
                    self.source(piece)
                        .replace("\\\n", "\n")
                        .replace("\\n", " ")
                        .replace("\\t", " ")
                        .replace("\\'", "'")
                        .replace("\\\"", "\""),
                ],
                "interpolation" | "string" => {
                    let inner = piece.child_by_field_name("expression").unwrap_or(piece);
                    let value = self.evaluate(inner);
                    self.texts(&value, inner)
                }
                _ => continue,
            };
            texts = Self::join(&texts, &more);
        }
        Value::Text(texts)
    }

    pub(super) fn operate(&mut self, node: Node<'t>) -> Value {
        let [Some(left), Some(operator), Some(right)] =
            ["left", "operator", "right"].map(|name| node.child_by_field_name(name))
        else {
            return Value::Unknown;
        };
        match (self.evaluate(left), self.source(operator).trim_end_matches('='), self.evaluate(right)) {
            (Value::List(one), "+", Value::List(other)) => Value::List([one, other].concat()),
            (one @ Value::Text(_), "+", other) | (one, "+", other @ Value::Text(_)) => {
                Value::Text(Self::join(&self.texts(&one, left), &self.texts(&other, right)))
            }
            (Value::Text(templates), "%", given) => {
                let given = if let Value::List(values) = given { values } else { vec![given] };
                self.fill(
                    &templates[0].replace("%s", "{}").replace("%d", "{}"),
                    &given.into_iter().map(|value| (None, value, right)).collect(),
                )
            }
            _ => Value::Unknown,
        }
    }

    fn fill(&self, template: &str, arguments: &Arguments<'t>) -> Value {
        let mut pieces = template.split('{');
        let mut texts = vec![pieces.next().unwrap_or_default().to_owned()];
        for (position, piece) in pieces.enumerate() {
            let (name, rest) = piece.split_once('}').unwrap_or((piece, ""));
            let given = arguments
                .iter()
                .find(|(keyword, ..)| *keyword == Some(name))
                .or(arguments.get(name.parse().unwrap_or(position)).filter(|_| name.len() < 2));
            texts = Self::join(
                &Self::join(&texts, &given.map_or(vec![hole(name)], |(_, value, node)| self.texts(value, *node))),
                &[rest.to_owned()],
            );
        }
        Value::Text(texts)
    }

    pub(super) fn result_of(
        &mut self,
        receiver: Value,
        owner: &'t str,
        method: &str,
        arguments: &Arguments<'t>,
    ) -> Value {
        let texts =
            |index: usize| arguments.get(index).map(|(_, value, node)| self.texts(value, *node)).unwrap_or_default();
        let each = |all: &[String], change: &dyn Fn(&str) -> String| {
            Value::Text(all.iter().map(|text| change(text)).collect())
        };
        match (receiver, method) {
            (_, "forName") => Value::Handle(Target::Table, texts(1)),
            (_, "forPath") => Value::Handle(Target::Path, texts(1)),
            (_, "connect_to_artifact") => Value::Handle(Target::Query, texts(0)),
            (_, "DeltaTable") => Value::Handle(Target::Path, texts(0)),
            (kept @ Value::Handle(..), "alias" | "cursor") | (kept @ Value::Writer, _) => kept,
            (Value::Reader, "format" | "option" | "options" | "schema") => Value::Reader,
            (Value::Text(all), "format") if all.len() == 1 => self.fill(&all[0], arguments),
            (Value::Text(all), "lower") => {
                each(&all, &|text| if has_hole(text) { text.to_owned() } else { text.to_lowercase() })
            }
            (Value::Text(all), "upper") => {
                each(&all, &|text| if has_hole(text) { text.to_owned() } else { text.to_uppercase() })
            }
            (Value::Text(all), "strip") if arguments.is_empty() => each(&all, &|text| text.trim().to_owned()),
            (Value::Text(all), "replace") => match (&texts(0)[..], &texts(1)[..]) {
                ([from], [to]) if !from.is_empty() && !has_hole(from) && to.len() < 200 => {
                    each(&all, &|text| text.replace(from, to))
                }
                _ => Value::Unknown,
            },
            (Value::Map(members), "items") => Value::List(
                members.into_iter().map(|(key, value)| Value::List(vec![Value::Text(vec![key]), value])).collect(),
            ),
            (Value::List(_) | Value::Map(_), "append" | "extend" | "insert" | "update" | "pop" | "remove") => {
                self.set(owner, Value::Unknown);
                Value::Unknown
            }
            (_, "join") if owner.ends_with("path") && !arguments.is_empty() => Value::Text(
                (1..arguments.len())
                    .fold(texts(0), |path, index| Self::join(&Self::join(&path, &["/".into()]), &texts(index))),
            ),
            _ => Value::Unknown,
        }
    }
}
