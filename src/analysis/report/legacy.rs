//! A report that is one `report.json`, with JSON inside its strings.

use super::expression::{Expression, Query};
use super::{Filter, Page, Place, Purpose, Report, Visual, filters, text};
use crate::analysis::Part;
use crate::analysis::syntax::json::{Document, Json};

/// The `type` of an interaction that does nothing.
const NO_FILTER: &str = "3";

pub fn read(report: &mut Report, part: &Part) {
    let Some(source) = part.text() else { return };
    let mut reader = Reader { part: &part.path, faults: Vec::new() };
    match Document::parse(source) {
        Ok(document) => reader.report(report, document.root()),
        Err(why) => reader.faults.push(format!("{}: {why}", part.path)),
    }
    report.faults = reader.faults;
}

struct Reader<'a> {
    part: &'a str,
    faults: Vec<String>,
}

impl Reader<'_> {
    fn open<'j>(&mut self, string: Json<'j>) -> Option<Document<'j>> {
        let fault = |why| self.faults.push(format!("{}:{}: {why}", self.part, string.line()));
        Document::parse(string.text()?).map_err(fault).ok()
    }

    fn filters(&mut self, owner: Json) -> Vec<Filter> {
        self.open(owner.at("filters")).map(|list| filters(list.root())).unwrap_or_default()
    }

    fn place(&self, json: Json) -> Place {
        Place { part: self.part.to_owned(), line: json.line() }
    }

    fn report(&mut self, report: &mut Report, root: Json) {
        report.filters = self.filters(root);
        if let Some(config) = self.open(root.at("config")) {
            for extension in config.root().at("modelExtensions").elements() {
                report.add_measures(extension);
            }
        }
        let mut sections: Vec<_> = root.at("sections").elements().collect();
        sections.sort_by_key(|section| section.at("ordinal").whole_number().unwrap_or(0));
        for section in sections {
            let mut page = self.page(section);
            let pod = root.at("pods").elements().find(|pod| pod.at("boundSection").text() == Some(&page.name));
            if pod.is_some_and(|pod| pod.at("type").text() == Some("1")) && page.purpose == Purpose::Page {
                page.purpose = Purpose::Drillthrough;
            }
            report.pages.push(page);
        }
    }

    fn page(&mut self, section: Json) -> Page {
        let mut page = Page {
            name: text(section.at("name")),
            title: text(section.at("displayName")),
            filters: self.filters(section),
            place: self.place(section.at("displayName")),
            ..Page::default()
        };
        if let Some(config) = self.open(section.at("config")) {
            let config = config.root();
            page.is_hidden = config.at("visibility").text() == Some("1");
            page.purpose = match config.at("type").text() {
                Some("1") => Purpose::Tooltip,
                Some("2") => Purpose::Drillthrough,
                _ => Purpose::Page,
            };
            for pair in config.at("relationships").elements().filter(|it| it.at("type").text() == Some(NO_FILTER)) {
                page.exemptions.push((text(pair.at("source")), text(pair.at("target"))));
            }
        }
        let mut containers: Vec<_> = section.at("visualContainers").elements().collect();
        containers.sort_by_cached_key(|container| ["y", "x"].map(|key| container.at(key).whole_number()));
        let mut hidden_groups = Vec::new();
        let mut groups = Vec::new();
        for container in containers {
            let Some(config) = self.open(container.at("config")) else { continue };
            let config = config.root();
            if config.at("singleVisualGroup.isHidden").text() == Some("true") {
                hidden_groups.push(text(config.at("name")));
            }
            if config.at("singleVisual").exists() {
                let visual = visual(config, self.place(container.at("config")));
                page.visuals.push(Visual { filters: self.filters(container), ..visual });
                groups.push(text(config.at("parentGroupName")));
            }
        }
        for (visual, group) in page.visuals.iter_mut().zip(groups) {
            visual.is_hidden |= hidden_groups.contains(&group);
        }
        page
    }
}

fn visual(config: Json, place: Place) -> Visual {
    let own = config.at("singleVisual");
    let mut visual = Visual::of(config.at("name"), own, own.at("vcObjects"), place);
    let prototype = own.at("prototypeQuery");
    let query = Query::of(prototype);
    // A `queryRef` only pairs the two. It keeps a field's old name after a rename.
    let selected = |projection: Json| {
        let wanted = projection.at("queryRef").text();
        match prototype.at("Select").elements().find(|select| select.at("Name").text() == wanted) {
            Some(select) => query.expression(select),
            None => Expression::Other(wanted.unwrap_or("unknown").to_owned(), Vec::new()),
        }
    };
    for (role, projections) in own.at("projections").members() {
        visual.add_role(role, projections, selected);
    }
    visual.sort = query.order(prototype);
    visual.is_hidden = own.at("display.mode").text() == Some("hidden");
    visual.shows_empty_items = own.at("showAllRoles").elements().next().is_some();
    visual.has_field_parameter = own.at("queryFieldParametersByRole").exists();
    visual
}
