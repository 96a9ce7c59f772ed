//! JSON that knows its lines, for evidence. Reading what is not there gives nothing, rather than an error.

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;

pub struct Document<'a> {
    root: Option<Value<'a>>,
    line_breaks: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct Json<'a> {
    value: Option<&'a Value<'a>>,
    line_breaks: &'a [usize],
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())
            .map_err(|error| error.to_string())?;
        Ok(Self { root: parsed.value, line_breaks: text.match_indices('\n').map(|(at, _)| at).collect() })
    }

    pub fn root(&self) -> Json<'_> {
        Json { value: self.root.as_ref(), line_breaks: &self.line_breaks }
    }
}

impl<'a> Json<'a> {
    /// `path` is keys with dots between them.
    pub fn at(self, path: &str) -> Self {
        let value = path
            .split('.')
            .try_fold(self, |inside, key| inside.members().find(|(name, _)| *name == key).map(|(_, value)| value));
        value.unwrap_or(Self { value: None, ..self })
    }

    /// The first of `paths` that is there.
    pub fn first(self, paths: &[&str]) -> Self {
        paths.iter().map(|path| self.at(path)).find(|found| found.exists()).unwrap_or(Self { value: None, ..self })
    }

    pub fn exists(self) -> bool {
        !matches!(self.value, None | Some(Value::NullKeyword(_)))
    }

    pub fn is_string(self) -> bool {
        matches!(self.value, Some(Value::StringLit(_)))
    }

    pub fn members(self) -> impl Iterator<Item = (&'a str, Self)> {
        let members = if let Some(Value::Object(object)) = self.value { &object.properties[..] } else { &[] };
        members.iter().map(move |member| (member.name.as_str(), Self { value: Some(&member.value), ..self }))
    }

    pub fn elements(self) -> impl Iterator<Item = Self> {
        let elements = if let Some(Value::Array(array)) = self.value { &array.elements[..] } else { &[] };
        elements.iter().map(move |element| Self { value: Some(element), ..self })
    }

    /// A string, or the spelling of a number or truth value.
    pub fn text(self) -> Option<&'a str> {
        match self.value? {
            Value::StringLit(text) => Some(&text.value),
            Value::NumberLit(number) => Some(number.value),
            Value::BooleanLit(flag) => Some(if flag.value { "true" } else { "false" }),
            _ => None,
        }
    }

    /// Without any fraction.
    pub fn whole_number(self) -> Option<i64> {
        self.text()?.split('.').next()?.parse().ok()
    }

    pub fn to_value(self) -> serde_json::Value {
        self.value.cloned().map(Into::into).unwrap_or_default()
    }

    pub fn line(self) -> usize {
        1 + self.value.map_or(0, |value| self.line_breaks.partition_point(|&at| at < value.start()))
    }
}
