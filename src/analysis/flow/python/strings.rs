//! Formatting, and the methods of strings.

use ruff_python_ast::{Expr, ExprFString, FStringPart, InterpolatedStringElement};

use super::Interpreter;
use super::calls::Call;
use super::columns::EachName;
use super::object::{Object, join};
use crate::analysis::flow::frame::Respelling;
use crate::analysis::template::Template;

const LONGEST_REPLACEMENT: usize = 200;

impl<'t> Interpreter<'t> {
    pub(super) fn formatted(&mut self, string: &'t ExprFString) -> Object {
        let mut pieces = Vec::new();
        for part in &string.value {
            let elements = match part {
                FStringPart::FString(formatted) => &formatted.elements,
                FStringPart::Literal(literal) => {
                    pieces.push((Object::text(&*literal.value), ""));
                    continue;
                }
            };
            for element in elements {
                pieces.push(match element {
                    InterpolatedStringElement::Literal(literal) => (Object::text(&*literal.value), ""),
                    InterpolatedStringElement::Interpolation(inner) => {
                        (self.evaluate(&inner.expression), self.source(&*inner.expression))
                    }
                });
            }
        }
        if let Some(at) = pieces.iter().position(|(piece, _)| matches!(piece, Object::EachName(_)))
            && let Object::EachName(each) = &pieces[at].0
        {
            let known =
                |pieces: &[(Object, &str)]| pieces.iter().map(|(piece, _)| piece.literal()).collect::<Option<String>>();
            let around = known(&pieces[..at]).zip(known(&pieces[at + 1..]));
            if let Some((prefix, suffix)) =
                around.filter(|(prefix, suffix)| !prefix.contains(' ') && !suffix.contains(' '))
            {
                return each.between(prefix.trim_matches('`'), Some(suffix.trim_matches('`')));
            }
        }
        let mut texts = vec![Template::default()];
        for (piece, code) in pieces {
            match (&mut texts[..], &piece.texts(code)[..]) {
                ([only], [more]) => only.push(more),
                (_, more) => texts = join(&texts, more),
            }
        }
        Object::Text(texts.into())
    }

    /// `template % given`. A number's format can pad it, so only `%s` gives a known text.
    pub(super) fn percent_format(&self, template: &Template, given: &Object, code: &Expr) -> Object {
        let mut values = given.each().iter();
        let mut pieces = template.split("%").into_iter();
        let mut texts = vec![pieces.next().unwrap_or_default()];
        while let Some(piece) = pieces.next() {
            let Some(end) = piece.shown().find(|c: char| c.is_ascii_alphabetic()) else {
                texts = join(&texts, &[Template::from("%").then(&pieces.next().unwrap_or_default())]);
                continue;
            };
            let format = &piece.shown()[..=end];
            let value = match values.next() {
                Some(value) if format == "s" => value,
                _ => &Object::Unknown,
            };
            texts = join(&join(&texts, &value.texts(self.source(code))), &[piece.without_prefix(format)]);
        }
        Object::Text(texts.into())
    }

    fn format(&self, template: &Template, call: &Call<'t>) -> Object {
        let mut pieces = template.split("{").into_iter();
        let mut texts = vec![pieces.next().unwrap_or_default()];
        for (position, piece) in pieces.enumerate() {
            let (name, rest) = piece.split_once("}").unwrap_or((piece, Template::default()));
            let name = name.shown();
            let given = match name.parse() {
                Ok(number) => call.get("", number),
                Err(_) if name.is_empty() => call.get("", position),
                Err(_) => call.named(name),
            };
            let filled = given.map_or_else(|| vec![Template::hole(name)], |given| self.texts(given));
            texts = join(&join(&texts, &filled), &[rest]);
        }
        Object::Text(texts.into())
    }

    pub(super) fn string_method(&mut self, call: &Call<'t>) -> Option<Object> {
        let respelling = match (call.method, call.value(0).literal(), call.value(1).literal()) {
            ("lower", ..) => Some(Respelling::Lower),
            ("upper", ..) => Some(Respelling::Upper),
            ("strip", ..) if call.arguments.is_empty() => Some(Respelling::Trim),
            ("replace", Some(from), Some(to)) if !from.is_empty() && to.len() < LONGEST_REPLACEMENT => {
                Some(Respelling::Replace(from.into(), to.into()))
            }
            _ => None,
        };
        let all = match &call.receiver {
            Object::Text(all) => all,
            Object::EachName(each) => return Some(each.respelt(respelling?).into()),
            // pandas changes all the names at once.
            Object::Names(frame) => return Some(Object::list(vec![EachName::of(*frame).respelt(respelling?).into()])),
            Object::List(list) => {
                let [Object::EachName(each)] = &list.values[..] else { return None };
                return Some(Object::list(vec![each.respelt(respelling?).into()]));
            }
            _ => return None,
        };
        let changed = |change: &dyn Fn(&Template) -> Template| Object::Text(all.iter().map(change).collect());
        Some(match (call.method, respelling, &all[..]) {
            (_, Some(Respelling::Trim), _) => changed(&Template::trim),
            (_, Some(respelling), _) => changed(&|text| text.map_text(|known| respelling.apply(known))),
            ("rstrip", _, [only]) => {
                let marks = call.value(0).literal()?;
                let trimmed = only.shown().trim_end_matches(|c| marks.contains(c));
                only.rsplit_once(&only.shown()[trimmed.len()..])
                    .map_or(call.receiver.clone(), |(head, _)| Object::text(head))
            }
            ("format", _, [only]) => self.format(only, call),
            ("split", _, [only]) => {
                let separator = call.value(0).literal().filter(|it| !it.is_empty() && call.arguments.len() == 1)?;
                Object::list(only.literal()?.split(separator).map(Object::text).collect())
            }
            ("join", _, [separator]) => {
                let Object::List(list) = call.value(0) else { return None };
                let code = self.source(call.arguments[0].code);
                let parts: Vec<_> = list.values.iter().map(|part| part.texts(code).swap_remove(0)).collect();
                if parts.is_empty() {
                    return None;
                }
                Object::text(Template::join(&parts, separator.literal()?))
            }
            _ => return None,
        })
    }
}
