//! Links that one small JSON file states: shortcuts, agents' sources, eventstreams and the like.

use std::sync::Arc;

use super::reference::{Mention, Reference};
use super::script::{Mode, Script};
use super::{Facts, own};
use crate::analysis::Part;
use crate::analysis::kinds::{Relation, Step};
use crate::analysis::syntax::json::Json;
use crate::analysis::template::Template;
use crate::item_kind::ItemKind;

/// Where a shortcut to somewhere outside OneLake points.
pub fn external_target(target: &serde_json::Value) -> String {
    let mut members = target.as_object().into_iter().flatten();
    let (kind, place) =
        members.find(|(_, place)| place.is_object()).map_or(("", target), |(kind, place)| (kind, place));
    let pieces = ["location", "environmentDomain", "bucket", "subpath", "tableName"]
        .iter()
        .filter_map(|key| place[key].as_str());
    let pieces: Vec<_> = pieces.map(|piece| piece.trim_matches('/')).collect();
    format!("{} {}", target["type"].as_str().unwrap_or(kind), pieces.join("/")).trim().to_owned()
}

pub fn read(facts: &mut Facts, part: &Part) {
    let read: fn(&mut Facts, &Arc<str>, Json) = match part.file_name() {
        "shortcuts.metadata.json" => shortcuts,
        "datasource.json" => agent_source,
        "eventstream.json" => eventstream,
        "DatabaseProperties.json" | "SparkJobDefinitionV1.json" => bindings,
        _ => return,
    };
    if let Some(document) = facts.open(part) {
        read(facts, &part.path.as_str().into(), document.root());
    }
}

fn item(kind: ItemKind, holder: Json, id_key: &str) -> Reference {
    let text = |key| holder.at(key).text().map(Template::from);
    Mention { kind, id: text(id_key), name: text("displayName"), workspace: text("workspaceId") }.into()
}

fn shortcuts(facts: &mut Facts, part: &Arc<str>, all: Json) {
    for shortcut in all.elements() {
        let text = |path| shortcut.at(path).text().unwrap_or_default();
        let inside = shortcut.at("target.oneLake");
        let target = if !inside.exists() {
            Reference::outside(external_target(&shortcut.at("target").to_value()))
        } else if text("target.oneLake.itemId").parse() == Ok(uuid::Uuid::nil()) {
            own().path(&text("target.oneLake.path").into())
        } else {
            let kind = inside.at("artifactType").text().map_or(ItemKind::Lakehouse, ItemKind::from);
            item(kind, inside, "itemId").path(&text("target.oneLake.path").into())
        };
        let place = own().path(&format!("{}/{}", text("path"), text("name")).into());
        facts.add(Script::stand_in(
            place,
            Relation::ShortcutTo,
            target,
            part,
            shortcut.first(&["target.oneLake.path", "target"]).line(),
        ));
    }
}

impl Script {
    /// `place` has whatever columns `target` has.
    pub fn stand_in(place: Reference, relation: Relation, target: Reference, part: &str, line: usize) -> Self {
        let mut script = Self::new(place.clone(), part);
        let rows = script.read(target, line);
        script.reads[0].relation = relation;
        script.write(place, rows, Mode::Define, line);
        script
    }
}

fn agent_source(facts: &mut Facts, part: &Arc<str>, root: Json) {
    let source = item(ItemKind::Unknown, root, "artifactId");
    facts.link(&own(), Relation::Reads, source.clone(), part, root.at("artifactId").line());
    selected_tables(facts, part, root, &source, None);
}

fn children(parent: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    parent.first(&["elements", "children"]).elements()
}

fn is_selected(element: &Json) -> bool {
    element.at("is_selected").text() == Some("true")
}

/// A selected table can sit under a schema that is not selected.
fn selected_tables(facts: &mut Facts, part: &Arc<str>, parent: Json, source: &Reference, schema: Option<&str>) {
    for element in children(parent) {
        let kind = element.at("type").text().unwrap_or_default();
        let name = element.at("display_name");
        if !kind.ends_with(".table") && !kind.ends_with(".view") {
            selected_tables(facts, part, element, source, if kind.ends_with(".schema") { name.text() } else { schema });
            continue;
        }
        if !is_selected(&element) {
            continue;
        }
        let table_name = name.text().unwrap_or_default();
        let table = source.clone().table(schema.map(Template::from).as_ref(), &table_name.into());
        facts.link(&own(), Relation::Reads, table.clone(), part, name.line());
        for field in children(element).filter(is_selected).map(|field| field.at("display_name")) {
            let text = field.text().unwrap_or_default();
            if kind.starts_with("semantic_model") {
                facts.link(
                    &own(),
                    Relation::UsesField,
                    source.field(table_name, Step::Column, text),
                    part,
                    field.line(),
                );
            } else {
                facts.link(&own(), Relation::UsesColumn, table.clone().step(Step::Column, text), part, field.line());
            }
        }
    }
}

fn eventstream(facts: &mut Facts, part: &Arc<str>, root: Json) {
    for destination in root.at("destinations").elements().map(|each| each.at("properties")) {
        if !destination.at("itemId").exists() {
            continue;
        }
        let table = destination.first(&["deltaTable", "tableName"]);
        let mut target = item(ItemKind::Unknown, destination, "itemId");
        if let Some(name) = table.text().filter(|name| !name.is_empty()) {
            target = target.table(destination.at("schema").text().map(Template::from).as_ref(), &name.into());
        }
        facts.link(&own(), Relation::Writes, target, part, table.line().max(destination.line()));
    }
}

fn bindings(facts: &mut Facts, part: &Arc<str>, root: Json) {
    for (key, kind, relation) in [
        ("parentEventhouseItemId", ItemKind::Eventhouse, Relation::BoundTo),
        ("defaultLakehouseArtifactId", ItemKind::Lakehouse, Relation::DefaultLakehouse),
    ] {
        if root.at(key).text().is_some_and(|id| !id.is_empty()) {
            facts.link(&own(), relation, item(kind, root, key), part, root.at(key).line());
        }
    }
}
