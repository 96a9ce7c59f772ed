//! A notebook's cells in their order, once for each way in which it is called.

use std::collections::HashSet;

use super::python::Interpreter;
use super::reference::{Mention, Reference};
use super::script::{Lines, Script};
use super::sql::{Dialect, Session};
use super::variables::Libraries;
use super::{Arguments, Borrowed, Facts, own};
use crate::analysis::Part;
use crate::analysis::kinds::Relation;
use crate::analysis::notebook::{Cell, Notebook};
use crate::analysis::syntax::json::{Document, Json};
use crate::analysis::syntax::python::{self, Origin};
use crate::analysis::template::Template;
use crate::item_kind::ItemKind;

enum Action {
    Python(python::Cell),
    /// With the line of the `%run` that brings it in.
    Borrow(python::Cell, usize),
    Sql(Dialect, Template, usize),
}

struct RunLine<'a> {
    name: &'a str,
    line: usize,
    has_parameters: bool,
}

fn is_code(cell: &Cell) -> bool {
    !matches!(&*cell.language, "markdown" | "json" | "html" | "shell")
}

fn run_lines(cell: &Cell) -> Vec<RunLine<'_>> {
    let mut found = Vec::new();
    if !is_code(cell) || !cell.source.contains("%run ") {
        return found;
    }
    for (text, line) in cell.source.lines().zip(cell.line..) {
        let Some(rest) = text.trim().strip_prefix("%run ") else { continue };
        let path = rest.split(" {").next().unwrap_or_default().trim().trim_matches(['"', '\'']);
        if !path.starts_with('-') {
            found.push(RunLine {
                name: path.rsplit('/').next().unwrap_or_default(),
                line,
                has_parameters: rest.contains('{'),
            });
        }
    }
    found
}

/// The notebooks that `%run` brings in.
pub fn run_names(notebook: &Notebook) -> impl Iterator<Item = &str> {
    notebook.cells.iter().flat_map(run_lines).map(|run| run.name)
}

pub fn read(facts: &mut Facts, part: &Part, notebook: &Notebook, borrowed: &Borrowed) {
    let mut script = Script::new(own(), &part.path);
    let actions = actions(&mut script, notebook, borrowed);
    let warehouse = notebook.dependencies["warehouse"]["default_warehouse"].as_str();
    let warehouse =
        warehouse.map(|id| Reference::from(Mention { id: Some(id.into()), ..Mention::of(ItemKind::SqlEndpoint) }));
    let blank = python::Cell::parse(&Cell::default(), Origin::Own);
    let uncalled = [Arguments::new()];
    for arguments in if borrowed.arguments.is_empty() { &uncalled[..] } else { &borrowed.arguments } {
        let lakehouse = default_lakehouse(&mut script, notebook, arguments, borrowed.libraries);
        let mut t_sql = Session::new(Dialect::TSql, warehouse.clone().unwrap_or(lakehouse.clone()));
        let mut python = Interpreter::new(&mut script, lakehouse, borrowed.libraries, &blank);
        python.pass(arguments);
        for action in &actions {
            match action {
                Action::Python(cell) => {
                    python.run(cell);
                    if cell.is_parameters {
                        python.pass(arguments);
                    }
                }
                Action::Borrow(cell, line) => python.borrow(cell, *line),
                Action::Sql(dialect, sql, line) => {
                    let session = if *dialect == Dialect::Spark { &mut python.spark } else { &mut t_sql };
                    session.run(python.script, sql, Lines::From(*line));
                }
            }
        }
        python.run_uncalled();
        facts.calls.append(&mut python.calls);
    }
    // A notebook only displays what a cell selects.
    script.results.clear();
    facts.add(script);
}

fn actions(script: &mut Script, notebook: &Notebook, borrowed: &Borrowed) -> Vec<Action> {
    let mut actions = Vec::new();
    let mut seen = HashSet::new();
    for cell in notebook.cells.iter().filter(|cell| is_code(cell)) {
        for run in run_lines(cell) {
            script.link(Relation::Runs, Mention::by_name_or_id(ItemKind::Notebook, &run.name.into()).into(), run.line);
            borrow(&run, run.line, borrowed, &mut seen, &mut actions);
        }
        // The magic that names a cell's language is no part of its code.
        let after_magic = match cell.source.strip_prefix("%%") {
            Some(rest) => rest.find('\n').map_or("", |end| &rest[end..]),
            None => &cell.source,
        };
        match &*cell.language {
            "python" => {
                let parsed = python::Cell::parse(cell, Origin::Own);
                if let Some(line) = parsed.syntax_error {
                    script.gap(line, "it is not valid Python");
                }
                if parsed.is_too_deep {
                    script.gap(cell.line, "its Python is nested too deep");
                }
                actions.push(Action::Python(parsed));
            }
            "sql" if !cell.source.starts_with("%%sql") => {
                actions.push(Action::Sql(Dialect::TSql, after_magic.into(), cell.line))
            }
            "sparksql" | "sql" => {
                let sql = cell.source.strip_prefix("%%sql").unwrap_or(after_magic);
                actions.push(Action::Sql(Dialect::Spark, with_variables_as_holes(sql), cell.line));
            }
            other => script.gap(cell.line, format!("its {other} cell is not analysed")),
        }
    }
    actions
}

/// Adds the Python that a `%run` brings in, in the order in which it runs.
fn borrow(run: &RunLine, line: usize, borrowed: &Borrowed, seen: &mut HashSet<String>, actions: &mut Vec<Action>) {
    let name = run.name.to_lowercase();
    let Some(cells) = borrowed.notebooks.get(&name) else { return };
    if !seen.insert(name) {
        return;
    }
    for cell in cells.iter().filter(|cell| cell.language == "python" && !(cell.parameters && run.has_parameters)) {
        for inner in run_lines(cell) {
            borrow(&inner, line, borrowed, seen, actions);
        }
        actions.push(Action::Borrow(python::Cell::parse(cell, Origin::Borrowed), line));
    }
}

fn with_variables_as_holes(sql: &str) -> Template {
    let mut pieces = sql.split("${");
    let mut text = Template::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.split_once('}') {
            Some((name, rest)) => text.push(&Template::hole(name).then(&rest.into())),
            None => text.push_str(piece),
        }
    }
    text
}

/// A `%%configure` cell overrides the notebook's own setting.
fn default_lakehouse(
    script: &mut Script,
    notebook: &Notebook,
    arguments: &Arguments,
    libraries: Option<&Libraries>,
) -> Reference {
    let stated = |key: &str| notebook.dependencies["lakehouse"][key].as_str().map(Template::from);
    let mut lakehouse = Mention {
        kind: ItemKind::Lakehouse,
        id: stated("default_lakehouse"),
        name: stated("default_lakehouse_name"),
        workspace: stated("default_lakehouse_workspace_id"),
    };
    let mut line = notebook.default_lakehouse_line;
    for cell in notebook.cells.iter().filter(|cell| cell.source.starts_with("%%configure")) {
        let Some(Ok(settings)) = cell.source.find('{').map(|start| Document::parse(&cell.source[start..])) else {
            continue;
        };
        let chosen = settings.root().at("defaultLakehouse");
        if chosen.exists() {
            let setting = |key| configured(chosen.at(key), arguments, libraries);
            lakehouse = Mention {
                kind: ItemKind::Lakehouse,
                id: setting("id"),
                name: setting("name"),
                workspace: setting("workspaceId"),
            };
            line = cell.line;
        }
    }
    let is_named = [&lakehouse.id, &lakehouse.name].into_iter().flatten().any(|text| !text.is_empty());
    let lakehouse = Reference::from(lakehouse);
    if is_named {
        script.link(Relation::DefaultLakehouse, lakehouse.clone(), line);
    }
    lakehouse
}

fn configured(setting: Json, arguments: &Arguments, libraries: Option<&Libraries>) -> Option<Template> {
    if let Some(name) = setting.at("parameterName").text() {
        return Some(arguments.get(name).cloned().unwrap_or_else(|| Template::hole(name)));
    }
    if let Some(path) = setting.at("variableName").text() {
        let value = Libraries::split_path(path).and_then(|(library, name)| libraries?.value(library, name));
        return Some(value.map_or_else(|| Template::hole(path), Template::from));
    }
    setting.text().map(Template::from)
}
