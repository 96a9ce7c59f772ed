//! A report's fields, in both its formats. One walk finds them, wherever they stand.

use std::collections::HashMap;
use std::sync::Arc;

use super::reference::{Mention, Reference, Root};
use super::{Facts, Stated, Target, own};
use crate::analysis::Definition;
use crate::analysis::kinds::{Relation, Step};
use crate::analysis::syntax::json::{Document, Json};
use crate::analysis::template::Template;
use crate::item_kind::ItemKind;

/// In the legacy format these hold JSON inside a string.
const NESTED_JSON: &[&str] = &["config", "filters"];

/// Where a field was found. One in a filter or a bookmark is weaker evidence than one on an axis.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Role {
    Shown,
    Bookmark,
    Filter,
    Formatting,
    Sorting,
    #[strum(serialize = "report measure")]
    ReportMeasure,
}

struct Walk<'a> {
    facts: &'a mut Facts,
    model: Reference,
    from: Reference,
    part: Arc<str>,
    /// Inside a string, every line is the string's own.
    line: Option<usize>,
    /// The page and title.
    place: Option<Arc<str>>,
}

pub fn read(facts: &mut Facts, report: &Definition) {
    let model = bound_model(facts, report);
    let mut walk = Walk { facts, model, from: own(), part: "".into(), line: None, place: None };
    let mut pages = HashMap::new();
    let is_of_the_layout =
        |path: &str| path == "report.json" || (path.starts_with("definition/") && path.ends_with(".json"));
    let mut parts: Vec<_> = report.parts.iter().filter(|part| is_of_the_layout(&part.path)).collect();
    parts.sort_by_key(|part| part.file_name() != "page.json");
    for part in parts {
        let Some(document) = walk.facts.open(part) else { continue };
        walk.part = part.path.as_str().into();
        let root = document.root();
        let folder = part.path.split('/').nth(2).unwrap_or_default();
        let name = root.first(&["displayName", "name"]).text().unwrap_or_default();
        match part.file_name() {
            "page.json" => {
                pages.insert(folder, name.to_owned());
                walk.within(own().step(Step::Page, name), root, Role::Shown);
            }
            "visual.json" => walk.visual(root, pages.get(folder).map_or(folder, String::as_str), root),
            file if file.ends_with(".bookmark.json") => {
                walk.within(own().step(Step::Bookmark, name), root, Role::Bookmark)
            }
            _ => walk.within(own(), root, Role::Shown),
        }
        for section in root.at("sections").elements() {
            let page = section.at("displayName").text().unwrap_or_default();
            walk.within(own().step(Step::Page, page), section, Role::Shown);
            for container in section.at("visualContainers").elements() {
                match Document::parse(container.at("config").text().unwrap_or("{}")) {
                    Ok(config) => walk.visual(config.root(), page, container),
                    Err(why) => walk.facts.gap(&part.path, why),
                }
            }
        }
    }
}

fn bound_model(facts: &mut Facts, report: &Definition) -> Reference {
    let Some(part) = report.part("definition.pbir") else { return Mention::of(ItemKind::SemanticModel).into() };
    let Some(document) = facts.open(part) else { return Mention::of(ItemKind::SemanticModel).into() };
    let reference = document.root().at("datasetReference");
    let model = match reference.at("byPath.path").text() {
        Some(path) => Root::Folder(path.into()).into(),
        None => by_connection(reference.at("byConnection")),
    };
    let line =
        reference.first(&["byPath.path", "byConnection.connectionString", "byConnection.pbiModelDatabaseName"]).line();
    facts.link(&own(), Relation::BoundTo, model.clone(), &part.path.as_str().into(), line);
    model
}

fn by_connection(connection: Json) -> Reference {
    let pairs = crate::connection_string::pairs(connection.at("connectionString").text().unwrap_or_default());
    let get = |key: &str| pairs.iter().find(|(own, _)| own == key).map(|(_, value)| &**value);
    let workspace = get("data source").and_then(|url| url.split_once("/myorg/"));
    let mention = Mention {
        kind: ItemKind::SemanticModel,
        id: get("semanticmodelid").or(connection.at("pbiModelDatabaseName").text()).map(Template::from),
        name: get("initial catalog").map(Template::from),
        workspace: workspace.map(|(_, name)| percent_encoding::percent_decode_str(name).decode_utf8_lossy().into()),
    };
    mention.into()
}

impl Walk<'_> {
    /// `config` names the visual, and `whole` holds its fields.
    fn visual(&mut self, config: Json, page: &str, whole: Json) {
        let titles = config.first(&["visual.visualContainerObjects.title", "singleVisual.vcObjects.title"]);
        let title = titles.elements().find_map(|title| title.at("properties.text.expr.Literal.Value").text());
        let title =
            title.map(|title| format!(" \"{}\"", title.trim_matches('\'').replace("''", "'"))).unwrap_or_default();
        let kind = config.first(&["visual.visualType", "singleVisual.visualType"]).text().unwrap_or("visual");
        // A label leaves the page out, as a visual's name is enough to find it.
        self.from = own().step(Step::Page, page).step(Step::Visual, config.at("name").text().unwrap_or("?"));
        self.place = Some(format!("page \"{page}\", {kind}{title}").into());
        self.walk(whole, &[], Role::Shown);
    }

    fn within(&mut self, from: Reference, json: Json, role: Role) {
        self.from = from;
        self.place = None;
        self.walk(json, &[], role);
    }

    fn walk(&mut self, json: Json, aliases: &[(&str, &str)], role: Role) {
        let own: Vec<_> = json
            .at("From")
            .elements()
            .filter_map(|from| from.at("Name").text().zip(from.at("Entity").text()))
            .collect();
        let aliases = if own.is_empty() { aliases } else { &[&own[..], aliases].concat() };
        for element in json.elements() {
            self.walk(element, aliases, role);
        }
        for (key, value) in json.members() {
            let role = match key {
                "sections" | "visualContainers" if self.line.is_none() => continue,
                _ if role == Role::Bookmark => role,
                "bookmarks" => Role::Bookmark,
                "filters" | "filterConfig" => Role::Filter,
                "objects" | "vcObjects" | "visualContainerObjects" => Role::Formatting,
                "sortDefinition" | "OrderBy" => Role::Sorting,
                _ => role,
            };
            match (key, value.text()) {
                (_, Some(text)) if self.line.is_none() && NESTED_JSON.contains(&key) => {
                    self.line = Some(value.line());
                    match Document::parse(text) {
                        Ok(inner) => self.walk(inner.root(), &[], role),
                        Err(why) => self.facts.gap(&self.part, why),
                    }
                    self.line = None;
                }
                // A measure that the report defines for itself.
                ("expression", Some(dax)) if json.at("dataType").exists() => {
                    self.add(Target::Dax { model: self.model.clone(), text: dax.into() }, value, Role::ReportMeasure);
                }
                ("Column" | "Measure" | "Hierarchy" | "PropertyVariationSource", None) => {
                    self.field(key, value, aliases, role);
                    self.walk(value, aliases, role);
                }
                (_, None) => self.walk(value, aliases, role),
                _ => {}
            }
        }
    }

    /// Never by `queryRef` or `Name`, which keep the old name after a rename.
    fn field(&mut self, key: &str, field: Json, aliases: &[(&str, &str)], role: Role) {
        let source = field.at("Expression.SourceRef");
        let name = field.first(&["Property", "Hierarchy"]);
        let aliased =
            || aliases.iter().find(|(alias, _)| source.at("Source").text() == Some(alias)).map(|(_, table)| *table);
        let (Some(table), Some(text)) = (source.at("Entity").text().or_else(aliased), name.text()) else { return };
        // It is one of the report's own measures.
        if source.at("Schema").exists() {
            return;
        }
        let step = match key {
            "Measure" => Step::Measure,
            "Hierarchy" => Step::Hierarchy,
            _ => Step::Column,
        };
        self.add(Target::One(self.model.field(table, step, text)), name, role);
    }

    fn add(&mut self, to: Target, at: Json, role: Role) {
        let detail = match (&self.place, role) {
            (place, Role::Shown) => place.clone(),
            (Some(place), _) => Some(format!("{place}, in {role}").into()),
            (None, _) => Some(role.to_string().into()),
        };
        let line = self.line.unwrap_or(at.line());
        self.facts.links.push(Stated {
            from: self.from.clone(),
            relation: Relation::UsesField,
            to,
            part: self.part.clone(),
            line,
            detail,
        });
    }
}
