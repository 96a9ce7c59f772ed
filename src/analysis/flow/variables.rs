//! The values of a workspace's variable libraries.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::analysis::{Definition, Part};
use crate::item_kind::ItemKind;

#[derive(Default, Hash)]
struct Library {
    /// `None` for the default values.
    value_set: Option<String>,
    /// By their names in lower case. The parts of a reference are under `name.itemid` and the like.
    values: BTreeMap<String, String>,
}

/// By their names in lower case.
#[derive(Default, Hash)]
pub struct Libraries(BTreeMap<String, Library>);

fn json(part: &Part) -> Value {
    serde_json::from_str(part.text().unwrap_or_default()).unwrap_or_default()
}

impl Library {
    fn set_all(&mut self, variables: &Value) {
        for variable in variables.as_array().into_iter().flatten() {
            let name = variable["name"].as_str().unwrap_or_default().to_lowercase();
            match &variable["value"] {
                Value::Object(parts) => {
                    for (key, value) in parts {
                        self.set(format!("{name}.{}", key.to_lowercase()), value);
                    }
                }
                value => self.set(name, value),
            }
        }
    }

    fn set(&mut self, name: String, value: &Value) {
        self.values.insert(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    }
}

impl Libraries {
    pub fn of<'a>(items: impl Iterator<Item = &'a Definition>) -> Self {
        let mut libraries = BTreeMap::new();
        for item in items.filter(|item| item.kind == ItemKind::VariableLibrary) {
            let mut library = Library::default();
            library.set_all(&item.part("variables.json").map(json).unwrap_or_default()["variables"]);
            for set in item.parts.iter().filter(|part| part.path.starts_with("valueSets/")).map(json) {
                if item.active_value_set.is_some() && set["name"].as_str() == item.active_value_set.as_deref() {
                    library.set_all(&set["variableOverrides"]);
                    library.value_set.clone_from(&item.active_value_set);
                }
            }
            libraries.insert(item.name.to_lowercase(), library);
        }
        Self(libraries)
    }

    /// An empty value only holds a place, and so counts as unknown.
    pub fn value(&self, library: &str, variable: &str) -> Option<&str> {
        let value = self.0.get(&library.to_lowercase())?.values.get(&variable.to_lowercase())?;
        if value.trim().is_empty() || value == "null" { None } else { Some(value) }
    }

    /// The library and the variable in `$(/**/library/variable)`.
    pub fn split_path(path: &str) -> Option<(&str, &str)> {
        path.strip_prefix("$(/**/")?.strip_suffix(')')?.split_once('/')
    }

    /// Which of its values were taken, in words.
    pub fn provenance(&self, library: &str) -> String {
        match self.0.get(&library.to_lowercase()).and_then(|library| library.value_set.as_ref()) {
            Some(set) => format!("value set {set} of {library}"),
            None => format!("default values of {library}"),
        }
    }
}
