//! The expressions of pipelines, as far as parameters, variables and loops decide them.

use serde_json::Value;

use super::Walk;
use crate::analysis::syntax::json::Json;
use crate::analysis::template::Template;

const DEEPEST: usize = 40;
const LONGEST_TEXT: usize = 1 << 20;

#[derive(Clone)]
pub enum Known {
    Json(Value),
    /// Text with holes in it.
    Partly(Template),
    Nothing,
}

impl Known {
    fn of_text(text: Template) -> Self {
        match text.literal() {
            Some(literal) => Self::Json(literal.into()),
            None if text.is_all_holes() || text.shown().len() > LONGEST_TEXT => Self::Nothing,
            None => Self::Partly(text),
        }
    }

    /// Its text, or else a hole that shows `code`.
    pub fn text(&self, code: &str) -> Template {
        match self {
            Self::Json(Value::String(text)) => text.into(),
            Self::Json(other) => other.to_string().into(),
            Self::Partly(text) => text.clone(),
            Self::Nothing => Template::hole(code),
        }
    }

    /// A caller passes a list or an object as its text.
    pub fn json(self) -> Option<Value> {
        match self {
            Self::Json(Value::String(text)) => serde_json::from_str(&text).ok(),
            Self::Json(value) => Some(value),
            _ => None,
        }
    }

    fn member(self, key: &Value) -> Self {
        let whole = self.json().unwrap_or_default();
        let found = match (key.as_str(), key.as_u64()) {
            (Some(name), _) => whole
                .as_object()
                .and_then(|all| all.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)),
            (_, Some(position)) => whole.get(position as usize),
            _ => None,
        };
        found.cloned().map_or(Self::Nothing, Self::Json)
    }
}

/// The part of an expression that is still to be read.
struct Rest<'e>(&'e str);

impl<'e> Rest<'e> {
    fn take(&mut self, symbol: &str) -> bool {
        let after = self.0.trim_start().strip_prefix(symbol);
        self.0 = after.unwrap_or(self.0);
        after.is_some()
    }

    fn word(&mut self) -> &'e str {
        let text = self.0.trim_start();
        let (word, after) =
            text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').unwrap_or(text.len()));
        self.0 = after;
        word
    }

    /// After its opening quote.
    fn string(&mut self) -> Option<String> {
        let mut text = String::new();
        loop {
            let (piece, after) = self.0.split_once('\'')?;
            text.push_str(piece);
            self.0 = after;
            let Some(after) = after.strip_prefix('\'') else { return Some(text) };
            text.push('\'');
            self.0 = after;
        }
    }
}

impl Walk<'_> {
    /// A literal, or a literal with holes where its expressions are not decided.
    pub(super) fn value(&mut self, json: Json) -> Option<Template> {
        let text = json.text().or(json.at("value").text()).or(json.at("value.value").text())?;
        if text.is_empty() {
            None
        } else {
            Some(self.known(text, 0).unwrap_or_else(|| self.interpolated(text, 0).into()).text(text))
        }
    }

    /// Of a text that is one expression, or has none.
    pub(super) fn known(&mut self, text: &str, depth: usize) -> Option<Known> {
        let Some(code) = text.trim_start().strip_prefix('@').filter(|code| !code.starts_with(['{', '@'])) else {
            return if text.contains("@{") { None } else { Some(Known::Json(text.into())) };
        };
        let known = self.expression(&mut Rest(code), depth).unwrap_or(Known::Nothing);
        self.has_constants |= !matches!(known, Known::Nothing);
        Some(known)
    }

    fn interpolated(&mut self, text: &str, depth: usize) -> Template {
        let mut filled = Template::default();
        let mut rest = text;
        while let Some((head, code)) = rest.split_once("@{") {
            filled.push_str(head);
            let mut after = Rest(code);
            let parsed = self.expression(&mut after, depth);
            let known = if after.take("}") { parsed } else { None };
            rest = if known.is_some() { after.0 } else { code.split_once('}').map_or("", |(_, tail)| tail) };
            self.has_constants |= matches!(known, Some(Known::Json(_)));
            filled.push(&known.unwrap_or(Known::Nothing).text(code[..code.len() - rest.len()].trim_end_matches('}')));
        }
        filled.then(&rest.into())
    }

    /// `None` if it does not parse.
    fn expression(&mut self, rest: &mut Rest, depth: usize) -> Option<Known> {
        self.fuel = self.fuel.saturating_sub(1);
        if depth > DEEPEST {
            return None;
        }
        let mut known = if rest.take("'") {
            Known::Json(rest.string()?.into())
        } else {
            let word = rest.word();
            if rest.take("(") {
                self.call(word, rest, depth)?
            } else {
                serde_json::from_str(word).map_or(Known::Nothing, Known::Json)
            }
        };
        loop {
            rest.take("?");
            if rest.take(".") {
                known = known.member(&rest.word().into());
            } else if rest.take("[") {
                let key = self.expression(rest, depth + 1)?;
                rest.take("]");
                known = if let Known::Json(key) = key { known.member(&key) } else { Known::Nothing };
            } else {
                return Some(known);
            }
        }
    }

    fn call(&mut self, function: &str, rest: &mut Rest, depth: usize) -> Option<Known> {
        let mut arguments = Vec::new();
        let mut texts = Vec::new();
        while !rest.take(")") {
            let before = rest.0;
            let argument = self.expression(rest, depth + 1)?;
            texts.push(argument.text(&before[..before.len() - rest.0.len()]));
            arguments.push(argument);
            if !rest.take(",") && !rest.0.trim_start().starts_with(')') {
                return None;
            }
        }
        Some(match (&*function.to_lowercase(), &texts[..]) {
            ("pipeline", []) => self.of_the_pipeline(rest),
            ("item", []) => self.item.clone(),
            ("variables", [name]) => self.variable(name.shown(), depth),
            ("concat", _) => Known::of_text(Template::join(&texts, "")),
            ("string", [text]) => Known::of_text(text.clone()),
            ("trim", [text]) => Known::of_text(text.trim()),
            ("tolower", [text]) => Known::of_text(text.map_text(str::to_lowercase)),
            ("toupper", [text]) => Known::of_text(text.map_text(str::to_uppercase)),
            ("replace", [text, from, to]) => match (from.literal(), to.literal()) {
                (Some(from), Some(to)) if !from.is_empty() && to.len() < 200 && text.shown().len() < LONGEST_TEXT => {
                    Known::of_text(text.map_text(|it| it.replace(from, to)))
                }
                _ => Known::Nothing,
            },
            ("split", [text, separator]) if !text.is_dynamic() && !separator.is_empty() => {
                Known::Json(text.shown().split(separator.shown()).collect::<Vec<_>>().into())
            }
            ("json" | "array", [_]) => arguments.remove(0).json().map_or(Known::Nothing, Known::Json),
            ("createarray", _) => {
                let values =
                    arguments.into_iter().map(|it| if let Known::Json(value) = it { Some(value) } else { None });
                values.collect::<Option<Vec<_>>>().map_or(Known::Nothing, |values| Known::Json(values.into()))
            }
            _ => Known::Nothing,
        })
    }

    /// What follows `pipeline()`.
    fn of_the_pipeline(&mut self, rest: &mut Rest) -> Known {
        rest.take("?");
        rest.take(".");
        let group = rest.word();
        if !matches!(group, "parameters" | "libraryVariables") || !rest.take(".") {
            return Known::Nothing;
        }
        let name = rest.word();
        if group == "libraryVariables" {
            return self.library_variable(name, rest);
        }
        match self.arguments.get(name) {
            Some(given) => Known::of_text(given.clone()),
            None => stated(self.properties.at("parameters").at(name).at("defaultValue")),
        }
    }

    /// An alias is free text, so it is looked up and never split.
    fn library_variable(&mut self, alias: &str, rest: &mut Rest) -> Known {
        let declared = self.properties.at("libraryVariables").at(alias);
        let library = declared.at("libraryName").text().unwrap_or_default();
        let mut name = declared.at("variableName").text().unwrap_or_default().to_owned();
        if rest.take(".") {
            name = format!("{name}.{}", rest.word());
        }
        let Some((libraries, value)) = self.libraries.and_then(|all| Some((all, all.value(library, &name)?))) else {
            return Known::Nothing;
        };
        let detail = self.script.detail.clone().unwrap_or_default();
        let provenance = libraries.provenance(library);
        if !detail.contains(&provenance) {
            self.script.detail = Some(format!("{detail}, {provenance}").into());
        }
        Known::Json(value.into())
    }

    /// One that is set in several places can hold any of their values.
    fn variable(&mut self, name: &str, depth: usize) -> Known {
        match self.assignments.get(name).map(Vec::as_slice) {
            None => stated(self.properties.at("variables").at(name).at("defaultValue")),
            Some(&[Some(text)]) if self.fuel > 0 => {
                self.known(text, depth + 4).unwrap_or_else(|| Known::of_text(self.interpolated(text, depth + 4)))
            }
            Some(_) => Known::Nothing,
        }
    }
}

impl From<Template> for Known {
    fn from(text: Template) -> Self {
        Self::Partly(text)
    }
}

/// An empty default only holds the place for a caller's value.
fn stated(default: Json) -> Known {
    match default.to_value() {
        Value::Null => Known::Nothing,
        Value::String(text) if text.trim().is_empty() || text.starts_with('@') => Known::Nothing,
        value => Known::Json(value),
    }
}
