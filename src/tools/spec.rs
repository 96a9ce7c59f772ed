//! A tool as the fronts see it. Its argument struct yields the schema, and the schema yields the subcommand.

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::Services;
use crate::error::{Error, Result};
use crate::reply::Reply;
use crate::text::{quoted_list, shorten};

pub type Arguments = Map<String, Value>;

/// Models carry an argument's name over from one tool to the next. The first is accepted for any of the others.
const ALIASES: &[(&str, &[&str])] =
    &[("item", &["lakehouse", "model", "database", "report"]), ("query", &["sql", "dax", "kql"])];

/// The struct's doc comment is the tool's description, and its fields are the arguments.
pub trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    const TITLE: &'static str;
    const COMMAND: Option<&'static str>;
    const READ_ONLY: bool = true;
    /// Optional arguments that the subcommand takes by position, as it does the required ones.
    const POSITIONAL: &'static [&'static str] = &[];

    fn run(self, services: &Services) -> impl Future<Output = Result<Reply>> + Send;
}

pub struct Spec {
    pub name: &'static str,
    pub title: &'static str,
    pub command: Option<&'static str>,
    pub read_only: bool,
    pub positional: &'static [&'static str],
    pub signature: fn() -> Signature,
    pub run: fn(&Services, Arguments) -> BoxFuture<'_, Result<Reply>>,
}

impl Spec {
    pub const fn of<T: Tool>() -> Self {
        Self {
            name: T::NAME,
            title: T::TITLE,
            command: T::COMMAND,
            read_only: T::READ_ONLY,
            positional: T::POSITIONAL,
            signature: Signature::of::<T>,
            run: |services, arguments| {
                Box::pin(async move {
                    let tool: T = serde_json::from_value(arguments.into())
                        .map_err(|error| Error::new(format!("Bad arguments: {error}")))?;
                    tool.run(services).await
                })
            },
        }
    }
}

pub struct Parameter {
    pub name: String,
    pub description: String,
    /// `string`, `integer` or `boolean`.
    pub kind: String,
    pub choices: Vec<String>,
    pub required: bool,
}

pub struct Signature {
    pub description: String,
    pub parameters: Vec<Parameter>,
}

impl Signature {
    pub fn of<T: JsonSchema>() -> Self {
        let settings = schemars::generate::SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<T>().to_value();
        let describe = |of: &Value| of["description"].as_str().unwrap_or_default().replace('\n', " ");
        let strings = |of: &Value| -> Vec<String> {
            of.as_array().into_iter().flatten().filter_map(|it| it.as_str().map(str::to_owned)).collect()
        };
        let parameter = |(name, property): (&String, &Value)| Parameter {
            name: name.clone(),
            description: describe(property),
            kind: property["type"].as_str().or(property["type"][0].as_str()).unwrap_or("string").to_owned(),
            choices: strings(&property["enum"]),
            required: strings(&schema["required"]).contains(name),
        };
        let parameters = schema["properties"].as_object().into_iter().flatten().map(parameter).collect();
        Self { description: describe(&schema), parameters }
    }

    /// Flat and scalar. Clients variously reject `$ref`, type arrays and made-up formats.
    pub fn schema(&self) -> Map<String, Value> {
        let property = |parameter: &Parameter| {
            let mut property = json!({"type": parameter.kind, "description": parameter.description});
            if !parameter.choices.is_empty() {
                property["enum"] = json!(parameter.choices);
            }
            (parameter.name.clone(), property)
        };
        let required: Vec<_> = self.parameters.iter().filter(|it| it.required).map(|it| it.name.clone()).collect();
        let mut schema = Map::new();
        schema.insert("type".into(), "object".into());
        schema.insert("properties".into(), Value::Object(self.parameters.iter().map(property).collect()));
        schema.extend((!required.is_empty()).then(|| ("required".into(), required.into())));
        schema
    }

    /// The arguments in their declared order and types. Models send `"5"` for 5, and null or `""` for "none".
    pub fn accept(&self, mut given: Arguments) -> Result<Arguments> {
        let takes = |name: &str| self.parameters.iter().any(|it| it.name == name);
        for (alias, names) in ALIASES.iter().filter(|(alias, _)| !takes(alias)) {
            if let Some(name) = names.iter().find(|name| takes(name) && !given.contains_key(**name))
                && let Some(value) = given.remove(*alias)
            {
                given.insert((*name).to_owned(), value);
            }
        }
        let names = || format!("The arguments are: {}.", quoted_list(self.parameters.iter().map(|it| &it.name)));
        if let Some(unknown) = given.keys().find(|name| !self.parameters.iter().any(|it| it.name == **name)) {
            let hint = if self.parameters.is_empty() { "It takes none.".into() } else { names() };
            return Err(Error::new(format!("There is no argument `{}`.", shorten(unknown, 100))).hint(hint));
        }
        let mut accepted = Arguments::new();
        for parameter in &self.parameters {
            match given
                .remove(&parameter.name)
                .filter(|value| !value.is_null() && value.as_str().is_none_or(|it| !it.trim().is_empty()))
            {
                Some(value) => drop(accepted.insert(parameter.name.clone(), parameter.coerce(value)?)),
                None if parameter.required => {
                    return Err(
                        Error::new(format!("The argument `{}` is missing or empty.", parameter.name)).hint(names())
                    );
                }
                None => {}
            }
        }
        Ok(accepted)
    }
}

impl Parameter {
    fn coerce(&self, value: Value) -> Result<Value> {
        let scalar = !(value.is_array() || value.is_object());
        let text = if let Value::String(text) = value { text } else { value.to_string() };
        let (coerced, expected) = match &*self.kind {
            "integer" => (
                text.trim().trim_end_matches(".0").parse::<u32>().ok().map(Value::from),
                "a whole number from 0 to 4,294,967,295".into(),
            ),
            "boolean" => (text.trim().to_lowercase().parse::<bool>().ok().map(Value::from), "true or false".into()),
            _ if self.choices.is_empty() => (scalar.then(|| Value::from(&*text)), "a string".into()),
            _ => {
                let choice = self.choices.iter().find(|choice| choice.eq_ignore_ascii_case(text.trim()));
                (choice.map(|choice| Value::from(&**choice)), format!("one of {}", quoted_list(&self.choices)))
            }
        };
        coerced.ok_or_else(|| {
            Error::new(format!("The argument `{}` must be {expected}: `{}`", self.name, shorten(&text, 100)))
        })
    }
}
