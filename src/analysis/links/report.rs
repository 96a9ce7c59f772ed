//! A report's links, in both its formats. One walk finds the fields, wherever they stand.

use std::collections::HashMap;

use super::Collector;
use super::model::{Fields, node};
use super::node::{Certainty, Node};
use super::resolver::{Mention, node_of};
use crate::analysis::Definition;
use crate::analysis::json::{Document, Json};
use crate::analysis::links::{Relation, Step};
use crate::analysis::model::ObjectKind;

/// In the legacy format these hold JSON inside a string.
const NESTED_JSON: &[&str] = &["config", "filters"];

struct Walk<'w, 'c, 'a> {
    links: &'w mut Collector<'c, 'a>,
    model: Node,
    fields: Option<Fields<'a>>,
    /// Inside a string, every line is the string's own.
    line: Option<usize>,
    /// The page and title.
    place: String,
}

pub fn collect(links: &mut Collector, report: &Definition) {
    let (own, model) = (links.from.clone(), bound_model(links, report));
    let fields = links
        .resolver
        .definition(&model)
        .and_then(Definition::model)
        .filter(|model| !model.objects.is_empty())
        .map(Fields::new);
    let mut walk = Walk { links, model, fields, line: None, place: String::new() };
    let mut pages = HashMap::new();
    let mut parts: Vec<_> = report
        .parts
        .iter()
        .filter(|part| {
            part.path == "report.json" || (part.path.starts_with("definition/") && part.path.ends_with(".json"))
        })
        .collect();
    parts.sort_by_key(|part| part.file_name() != "page.json");
    for part in parts {
        let Some(document) = walk.links.open(part) else { continue };
        let (root, page) = (document.root(), part.path.split('/').nth(2).unwrap_or_default());
        let name = root.at("name").text().unwrap_or_default();
        match part.file_name() {
            "page.json" => walk.page(
                &own,
                root,
                pages.entry(page).or_insert(root.at("displayName").text().unwrap_or(name).to_owned()),
            ),
            "visual.json" => walk.visual(&own, root, pages.get(page).map_or(page, String::as_str), root),
            file if file.ends_with(".bookmark.json") => walk.within(
                own.clone().step(Step::Bookmark, root.at("displayName").text().unwrap_or(name)),
                "",
                root,
                "bookmark",
            ),
            _ => walk.within(own.clone(), "", root, ""),
        }
        for section in root.at("sections").elements() {
            let page = section.at("displayName").text().unwrap_or_default();
            walk.page(&own, section, page);
            for container in section.at("visualContainers").elements() {
                match Document::parse(container.at("config").text().unwrap_or("{}")) {
                    Ok(config) => walk.visual(&own, config.root(), page, container),
                    Err(fault) => walk.links.fault(&fault),
                }
            }
        }
    }
}

fn bound_model(links: &mut Collector, report: &Definition) -> Node {
    let unknown = Mention { kinds: &["SemanticModel"], ..Mention::default() };
    let Some(document) = report.part("definition.pbir").and_then(|part| links.open(part)) else {
        return links.resolver.item(unknown);
    };
    let reference = document.root().at("datasetReference");
    let (path, connection) = (reference.at("byPath.path"), reference.at("byConnection"));
    let model = if let Some(path) = path.text() {
        let mut folder: Vec<_> = report.folder.split('/').collect();
        for step in path.split(['/', '\\']) {
            match step {
                ".." => folder.truncate(folder.len().saturating_sub(1)),
                _ => folder.push(step),
            }
        }
        let name = folder.last().map(|own| own.rsplit_once('.').map_or(*own, |(name, _)| name));
        let found = links.resolver.estate.items.iter().find(|item| item.folder.eq_ignore_ascii_case(&folder.join("/")));
        found.map_or_else(|| links.resolver.item(Mention { name, ..unknown }), |item| node_of(item))
    } else {
        let pairs = crate::connection_string::pairs(connection.at("connectionString").text().unwrap_or_default());
        let get = |key: &str| pairs.iter().find(|(own, _)| own == key).map(|(_, value)| &**value);
        let workspace = get("data source")
            .and_then(|url| url.split_once("/myorg/"))
            .map(|(_, name)| percent_encoding::percent_decode_str(name).decode_utf8_lossy());
        let id = get("semanticmodelid").or(connection.at("pbiModelDatabaseName").text());
        links.resolver.item(Mention { id, name: get("initial catalog"), workspace: workspace.as_deref(), ..unknown })
    };
    links.add(
        Relation::BoundTo,
        model.clone(),
        reference.first(&["byPath.path", "byConnection.connectionString", "byConnection.pbiModelDatabaseName"]).line(),
    );
    model
}

impl Walk<'_, '_, '_> {
    fn page(&mut self, report: &Node, page: Json, name: &str) {
        self.within(report.clone().step(Step::Page, name), "", page, "");
    }

    /// `config` names the visual, and `whole` holds its fields.
    fn visual(&mut self, report: &Node, config: Json, page: &str, whole: Json) {
        let titles = config.first(&["visual.visualContainerObjects.title", "singleVisual.vcObjects.title"]);
        let title = titles.elements().find_map(|title| title.at("properties.text.expr.Literal.Value").text());
        let title =
            title.map(|title| format!(" \"{}\"", title.trim_matches('\'').replace("''", "'"))).unwrap_or_default();
        let place = format!(
            "page \"{page}\", {}{title}",
            config.first(&["visual.visualType", "singleVisual.visualType"]).text().unwrap_or("visual")
        );
        self.within(report.clone().step(Step::Visual, config.at("name").text().unwrap_or("?")), &place, whole, "");
    }

    fn within(&mut self, from: Node, place: &str, json: Json, role: &'static str) {
        (self.links.from, self.place) = (from, place.to_owned());
        self.walk(json, &[], role);
    }

    /// `role` says where a field was found: one in a filter or a bookmark is weaker evidence than one on an axis.
    fn walk(&mut self, json: Json, aliases: &[(&str, &str)], role: &'static str) {
        let own: Vec<_> = json
            .at("From")
            .elements()
            .filter_map(|from| from.at("Name").text().zip(from.at("Entity").text()))
            .collect();
        let aliases = if own.is_empty() { aliases } else { &[&own[..], aliases].concat() };
        json.elements().for_each(|element| self.walk(element, aliases, role));
        for (key, value) in json.members() {
            let role = match key {
                "sections" | "visualContainers" if self.line.is_none() => continue,
                _ if role == "bookmark" => role,
                "bookmarks" => "bookmark",
                "filters" | "filterConfig" => "filter",
                "objects" | "vcObjects" | "visualContainerObjects" => "formatting",
                "sortDefinition" | "OrderBy" => "sorting",
                _ => role,
            };
            match (key, value.text()) {
                (_, Some(text)) if self.line.is_none() && NESTED_JSON.contains(&key) => {
                    self.line = Some(value.line());
                    Document::parse(text).iter().for_each(|inner| self.walk(inner.root(), &[], role));
                    self.line = None;
                }
                // A measure that the report defines for itself.
                ("expression", Some(dax)) if json.at("dataType").exists() => {
                    let found =
                        self.fields.as_ref().map(|fields| fields.references(&self.model, dax, "")).unwrap_or_default();
                    found.into_iter().for_each(|(target, _)| self.add(target, value, "report measure"));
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
    fn field(&mut self, key: &str, field: Json, aliases: &[(&str, &str)], role: &str) {
        let (source, name) = (field.at("Expression.SourceRef"), field.first(&["Property", "Hierarchy"]));
        let aliased =
            || aliases.iter().find(|(alias, _)| source.at("Source").text() == Some(alias)).map(|(_, table)| *table);
        let Some((table, text)) =
            source.at("Entity").text().or_else(aliased).zip(name.text()).filter(|_| !source.at("Schema").exists())
        else {
            return;
        };
        let kind = match key {
            "Measure" => Step::Measure,
            "Hierarchy" => Step::Hierarchy,
            _ => Step::Column,
        };
        let stated = self.model.clone().step(Step::Table, table).step(kind, text);
        let target = self.fields.as_ref().map(|fields| match kind {
            Step::Hierarchy => {
                fields.named(text, ObjectKind::Hierarchy).find(|object| object.table.eq_ignore_ascii_case(table))
            }
            _ => fields.field(table, text),
        });
        let target = match target {
            Some(Some(object)) => node(&self.model, object),
            Some(None) => stated.at_best(Certainty::Unresolved),
            None => stated,
        };
        self.add(target, name, role);
    }

    fn add(&mut self, target: Node, at: Json, role: &str) {
        self.links.detail =
            [&*self.place, role].iter().filter(|piece| !piece.is_empty()).copied().collect::<Vec<_>>().join(", in ");
        self.links.add(Relation::UsesField, target, self.line.unwrap_or(at.line()));
    }
}
