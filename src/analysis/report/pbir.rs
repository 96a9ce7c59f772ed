//! A report that is a folder of files, with one for each page and visual.

use std::collections::BTreeMap;

use super::expression::Query;
use super::{Page, Place, Purpose, Report, Sort, Visual, filters, text};
use crate::analysis::Definition;
use crate::analysis::syntax::json::{Document, Json};

pub fn read(report: &mut Report, item: &Definition) {
    let mut pages = BTreeMap::<&str, Page>::new();
    let mut visuals = Vec::new();
    let mut order = Vec::new();
    for part in item.parts.iter().filter(|part| part.path.starts_with("definition/")) {
        let is_needed = ["report.json", "reportExtensions.json", "pages.json", "page.json", "visual.json"];
        let Some(source) = part.text().filter(|_| is_needed.contains(&part.file_name())) else { continue };
        let document = match Document::parse(source) {
            Ok(document) => document,
            Err(why) => {
                report.faults.push(format!("{}: {why}", part.path));
                continue;
            }
        };
        let root = document.root();
        let folder = part.path.split('/').nth(2).unwrap_or_default();
        let place = Place { part: part.path.clone(), line: root.at("name").line() };
        match part.file_name() {
            "report.json" => report.filters = filters(root.at("filterConfig.filters")),
            "reportExtensions.json" => report.add_measures(root),
            "pages.json" => order = root.at("pageOrder").elements().map(text).collect(),
            "page.json" => drop(pages.insert(folder, page(root, place))),
            _ => visuals.push((folder, Member::of(root, place))),
        }
    }
    let hidden_groups: Vec<_> =
        visuals.iter().filter(|(_, it)| it.visual.is_hidden).map(|(_, it)| it.visual.name.clone()).collect();
    visuals.sort_by_key(|(_, member)| member.position);
    for (folder, mut member) in visuals.into_iter().filter(|(_, member)| !member.visual.kind.is_empty()) {
        member.visual.is_hidden |= hidden_groups.contains(&member.group);
        let unnamed = || Page { name: folder.into(), title: folder.into(), ..Page::default() };
        pages.entry(folder).or_insert_with(unnamed).visuals.push(member.visual);
    }
    report.pages = pages.into_values().collect();
    report.pages.sort_by_key(|page| order.iter().position(|name| *name == page.name).unwrap_or(usize::MAX));
}

fn page(root: Json, place: Place) -> Page {
    let exemptions = root.at("visualInteractions").elements().filter(|it| it.at("type").text() == Some("NoFilter"));
    Page {
        name: text(root.at("name")),
        title: text(root.first(&["displayName", "name"])),
        is_hidden: root.at("visibility").text() == Some("HiddenInViewMode"),
        purpose: match root.first(&["type", "pageBinding.type"]).text() {
            Some("Tooltip") => Purpose::Tooltip,
            Some("Drillthrough") => Purpose::Drillthrough,
            _ => Purpose::Page,
        },
        filters: filters(root.at("filterConfig.filters")),
        visuals: Vec::new(),
        exemptions: exemptions.map(|it| (text(it.at("source")), text(it.at("target")))).collect(),
        place,
    }
}

/// A visual, or a group of them, which has no type.
struct Member {
    visual: Visual,
    group: String,
    /// From the top, and then from the left.
    position: [i64; 2],
}

impl Member {
    fn of(root: Json, place: Place) -> Self {
        let own = root.at("visual");
        let mut visual = Visual::of(root.at("name"), own, own.at("visualContainerObjects"), place);
        let query = Query::default();
        for (role, state) in own.at("query.queryState").members() {
            visual.add_role(role, state.at("projections"), |projection| query.expression(projection.at("field")));
            visual.shows_empty_items |= state.at("showAll").text() == Some("true");
            visual.has_field_parameter |= state.at("fieldParameters").exists();
        }
        for sort in own.at("query.sortDefinition.sort").elements() {
            let is_descending = sort.at("direction").text() == Some("Descending");
            visual.sort.push(Sort { by: query.expression(sort.at("field")), is_descending });
        }
        visual.filters = filters(root.at("filterConfig.filters"));
        visual.is_hidden = root.at("isHidden").text() == Some("true");
        let position = ["position.y", "position.x"].map(|key| root.at(key).whole_number().unwrap_or(0));
        Self { visual, group: text(root.at("parentGroupName")), position }
    }
}
