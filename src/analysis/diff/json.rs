//! JSON as one line for each value, with the way to it. Null and an empty list are the same as nothing.

use super::Fact;
use super::ids::name_ids;
use crate::analysis::resolve::Resolver;
use crate::analysis::syntax::json::{Document, Json};

/// Made up anew by each save or deployment.
const NOISE: &[&str] = &["$schema", "objectId", "logicalId", "lineageTag", "queryId", "queryGroupId"];
/// Where things are on a report's page, and which page was open.
const REPORT_NOISE: &[&str] = &["position", "layouts", "activeSectionIndex", "activePageName"];
const CONTAINER_NOISE: &[&str] = &["id", "x", "y", "z", "width", "height", "tabOrder"];
const DEEPEST_STRINGS: usize = 3;

pub struct Flattener<'a> {
    pub fact: &'a mut Fact,
    pub resolver: &'a Resolver<'a>,
    pub is_report: bool,
    /// Keys to leave out, besides the usual.
    pub noise: &'a [&'a str],
}

/// Where a value is.
#[derive(Clone, Default)]
struct Place {
    /// Without the numbers of a list's elements, which an insertion would shift.
    path: String,
    lines_before: usize,
    /// Inside a string, every line is the string's own.
    line: Option<usize>,
    strings: usize,
}

impl Flattener<'_> {
    /// Says whether `text` is a JSON object or list. It begins on `first_line` of its file.
    pub fn add(&mut self, text: &str, first_line: usize) -> bool {
        self.add_at(text, &Place { lines_before: first_line - 1, ..Place::default() })
    }

    fn add_at(&mut self, text: &str, place: &Place) -> bool {
        // The lenient parser would pass over comments.
        let is_json =
            text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        let Some(document) = is_json.then(|| Document::parse(text).ok()).flatten() else { return false };
        self.walk(document.root(), place);
        true
    }

    fn walk(&mut self, json: Json, place: &Place) {
        if let Some(text) = json.text() {
            return self.value(json, text, place);
        }
        let mut members: Vec<_> = json.members().filter(|(key, value)| !self.is_noise(key, *value, place)).collect();
        members.sort_by_key(|(key, _)| *key);
        for (key, value) in members {
            let path = if place.path.is_empty() { key.to_owned() } else { format!("{}.{key}", place.path) };
            self.walk(value, &Place { path, ..place.clone() });
        }
        let mut elements = Vec::new();
        for element in json.elements() {
            let name = element.first(&["name", "displayName"]).text().unwrap_or_default();
            let mut fact = Fact::default();
            let path = format!("{}[{}]", place.path, name_ids(self.resolver, name));
            Flattener { fact: &mut fact, ..*self }.walk(element, &Place { path, ..place.clone() });
            elements.push((name, fact));
        }
        if is_unordered(&place.path, json) {
            elements.sort_by(|a, b| (a.0, &a.1.essence).cmp(&(b.0, &b.1.essence)));
        }
        for (_, element) in elements {
            self.fact.mean(&format!("{}]", element.essence));
            self.fact.lines.extend(element.lines);
        }
    }

    fn value(&mut self, json: Json, text: &str, place: &Place) {
        let number = place.line.unwrap_or(place.lines_before + json.line());
        let inside = Place { line: Some(number), strings: place.strings + 1, ..place.clone() };
        if self.is_report && place.strings < DEEPEST_STRINGS && self.add_at(text, &inside) {
            return;
        }
        let text = name_ids(self.resolver, text);
        let quote = if json.is_string() { "\"" } else { "" };
        self.fact.mean(&format!("{}:{quote}{}", place.path, text.replace("\r\n", "\n")));
        if !text.contains('\n') {
            return self.fact.show(Some(number), format!("{}: {quote}{text}{quote}", place.path));
        }
        self.fact.show(Some(number), format!("{}:", place.path));
        for line in text.lines() {
            self.fact.show(Some(number), format!("  {line}"));
        }
    }

    fn is_noise(&self, key: &str, value: Json, place: &Place) -> bool {
        let list = place.path.rsplit_once('[').filter(|_| place.path.ends_with(']')).map(|(list, _)| list);
        let is_on_a_container = list.is_some_and(|list| list.ends_with("visualContainers"));
        // A legacy report numbers its pages and itself.
        let is_own_number = key == "id" && !value.is_string() && place.strings == 0;
        let is_layout = REPORT_NOISE.contains(&key) && value.text().is_none_or(|_| key.starts_with("active"));
        NOISE.contains(&key)
            || self.noise.contains(&key)
            || (self.is_report && (is_layout || is_own_number || (is_on_a_container && CONTAINER_NOISE.contains(&key))))
    }
}

/// Lists whose order means nothing, shortcuts among them.
fn is_unordered(path: &str, list: Json) -> bool {
    let key = path.rsplit('.').next().unwrap_or(path);
    key.to_lowercase().ends_with("activities")
        || matches!(key, "dependsOn" | "visualContainers" | "variables" | "cases")
        || (path.is_empty() && list.elements().all(|element| element.at("target").exists()))
}
