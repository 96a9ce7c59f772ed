//! A part that is compared as a whole: a notebook, JSON, other text, or bytes.

use super::ids::name_ids;
use super::json::Flattener;
use super::{Fact, Facts, Formats, Side};
use crate::analysis::Part;
use crate::analysis::notebook::Notebook;
use crate::analysis::resolve::Resolver;
use crate::item_kind::ItemKind;

const LAYOUT_FILES: &[&str] = &["diagramLayout.json", "semanticModelDiagramLayout.json"];
/// What an editor or a run leaves in a notebook.
const NOTEBOOK_NOISE: &[&str] = &[
    "nteract",
    "jupyter",
    "collapsed",
    "advisor",
    "cellStatus",
    "sqlViewState",
    "ms_spell_check",
    "language_info",
    "kernelspec",
];
/// Items are paired by name and type, or by the user.
const PLATFORM_NOISE: &[&str] = &["config", "displayName", "type"];

pub fn add(facts: &mut Facts, side: Side, other: Side, part: &Part, formats: Formats) {
    let is_platform = part.path == ".platform";
    // Only an export has a project file. Its content, and a model's version file, follow from the format.
    let is_packaging = part.path.ends_with(".sqlproj") || part.path == ".gitignore" || is_platform;
    let is_one_sided = is_packaging && other.item.part(&part.path).is_none();
    let is_of_the_format = part.path == "definition.pbism" && formats == Formats::Different;
    if LAYOUT_FILES.contains(&part.file_name()) || is_one_sided || is_of_the_format {
        return;
    }
    let is_main_notebook =
        part.notebook().is_some() && side.item.kind == ItemKind::Notebook && !part.path.contains('/');
    let fact = facts.entry(if is_main_notebook { "notebook".into() } else { part.path.clone() }).or_default();
    if let Some(notebook) = part.notebook() {
        add_notebook(fact, side.resolver, notebook, formats);
    } else if let Some(text) = part.text() {
        let noise = if is_platform { PLATFORM_NOISE } else { &[] };
        let is_report = side.item.kind == ItemKind::Report;
        if !(Flattener { fact, resolver: side.resolver, is_report, noise }).add(text, 1) {
            add_lines(fact, &name_ids(side.resolver, text), 1);
        }
    } else {
        fact.mean(&format!("{:?}", part.checksum()));
        fact.show(None, format!("{} bytes, not shown: {}", part.size, part.withheld().unwrap_or_default()));
    }
}

/// Blank lines, blanks at a line's end, and the lines that exporting adds to SQL are shown, and not compared.
fn add_lines(fact: &mut Fact, text: &str, first_line: usize) {
    for (line, number) in text.lines().map(str::trim_end).zip(first_line..) {
        if !line.is_empty() && line != "GO" && !line.starts_with("-- Auto Generated") {
            fact.mean(line);
        }
        fact.show(Some(number), line);
    }
}

fn add_notebook(fact: &mut Fact, resolver: &Resolver, notebook: &Notebook, formats: Formats) {
    let mut flattener = Flattener { fact, resolver, is_report: false, noise: NOTEBOOK_NOISE };
    if formats == Formats::Same {
        for block in &notebook.metadata {
            if !flattener.add(&block.source, block.line) {
                add_lines(flattener.fact, &block.source, block.line);
            }
        }
    } else {
        flattener.add(&serde_json::json!({"dependencies": notebook.dependencies}).to_string(), 1);
    }
    for cell in &notebook.cells {
        let parameters = if cell.parameters { ", parameters" } else { "" };
        fact.add(None, format!("# cell ({}{parameters})", cell.language));
        add_lines(fact, &name_ids(resolver, &cell.source), cell.line);
    }
}
