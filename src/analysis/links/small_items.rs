//! Links that one small JSON file states: shortcuts, agents' sources, eventstreams and the like.

use super::Collector;
use super::node::Node;
use super::resolver::Mention;
use crate::analysis::Part;
use crate::analysis::json::Json;
use crate::analysis::links::Relation;

const FILES: &[&str] = &[
    "shortcuts.metadata.json",
    "datasource.json",
    "eventstream.json",
    "DatabaseProperties.json",
    "SparkJobDefinitionV1.json",
];

/// Where a shortcut to somewhere outside OneLake points.
pub fn external_target(target: &serde_json::Value) -> String {
    let (kind, place) = target
        .as_object()
        .into_iter()
        .flatten()
        .find(|(_, place)| place.is_object())
        .map_or(("", target), |(kind, place)| (kind, place));
    let pieces = ["location", "environmentDomain", "bucket", "subpath", "tableName"]
        .iter()
        .filter_map(|key| place[key].as_str());
    let pieces: Vec<_> = pieces.map(|piece| piece.trim_matches('/')).collect();
    format!("{} {}", target["type"].as_str().unwrap_or(kind), pieces.join("/")).trim().to_owned()
}

pub fn collect(links: &mut Collector, part: &Part) {
    let Some(document) = FILES.contains(&part.file_name()).then(|| links.open(part)).flatten() else { return };
    let (root, resolver, own) = (document.root(), links.resolver, links.from.clone());
    let item = |kinds: &[&str], holder: Json, key: &str| {
        resolver.item(Mention {
            kinds,
            id: holder.at(key).text(),
            name: holder.at("displayName").text(),
            workspace: holder.at("workspaceId").text(),
        })
    };
    match part.file_name() {
        "shortcuts.metadata.json" => {
            let plain: serde_json::Value = serde_json::from_str(part.text().unwrap_or_default()).unwrap_or_default();
            for (index, shortcut) in root.elements().enumerate() {
                let (inside, text) =
                    (shortcut.at("target.oneLake"), |json: Json<'_>| json.text().unwrap_or_default().to_owned());
                links.from = own.clone().path(&format!("{}/{}", text(shortcut.at("path")), text(shortcut.at("name"))));
                let target = match inside.exists() {
                    true => item(&[inside.at("artifactType").text().unwrap_or("Lakehouse")], inside, "itemId")
                        .path(&text(inside.at("path"))),
                    false => Node::outside(&external_target(&plain[index]["target"])),
                };
                links.add(Relation::ShortcutTo, target, shortcut.first(&["target.oneLake.path", "target"]).line());
            }
        }
        "datasource.json" => {
            let source = item(&[], root, "artifactId");
            links.add(Relation::Reads, source.clone(), root.at("artifactId").line());
            selected_tables(links, root, &source, None);
        }
        "eventstream.json" => {
            for destination in root
                .at("destinations")
                .elements()
                .map(|each| each.at("properties"))
                .filter(|each| each.at("itemId").exists())
            {
                let (table, store) =
                    (destination.first(&["deltaTable", "tableName"]), item(&[], destination, "itemId"));
                let target = table
                    .text()
                    .filter(|name| !name.is_empty())
                    .into_iter()
                    .fold(store, |store, name| store.table(destination.at("schema").text(), name));
                links.add(Relation::Writes, target, table.line().max(destination.line()));
            }
        }
        _ => {
            for (key, kind, link) in [
                ("parentEventhouseItemId", "Eventhouse", Relation::BoundTo),
                ("defaultLakehouseArtifactId", "Lakehouse", Relation::DefaultLakehouse),
            ] {
                if root.at(key).text().is_some_and(|id| !id.is_empty()) {
                    links.add(link, item(&[kind], root, key), root.at(key).line());
                }
            }
        }
    }
    links.from = own;
}

/// A selected table can sit under a schema that is not selected.
fn selected_tables(links: &mut Collector, parent: Json, source: &Node, schema: Option<&str>) {
    for element in parent.first(&["elements", "children"]).elements() {
        let (kind, name) = (element.at("type").text().unwrap_or_default(), element.at("display_name"));
        if kind.ends_with(".table") || kind.ends_with(".view") {
            let chosen = name.text().filter(|_| element.at("is_selected").text() == Some("true"));
            chosen
                .into_iter()
                .for_each(|table| links.add(Relation::Reads, source.clone().table(schema, table), name.line()));
        } else {
            selected_tables(links, element, source, if kind.ends_with(".schema") { name.text() } else { schema });
        }
    }
}
