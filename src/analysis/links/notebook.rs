//! A notebook's links.

use std::collections::HashSet;

use super::node::{Certainty, Node, fill_holes, has_hole};
use super::python::{self, Effect, Origin, Target};
use super::resolver::{Mention, Resolver, SQL_KINDS};
use super::{Collector, sql};
use crate::analysis::Part;
use crate::analysis::json::Document;
use crate::analysis::links::{Relation, Step};
use crate::analysis::notebook::{Cell, Notebook};

const MOST_BORROWED: usize = 20;

pub fn collect(links: &mut Collector, notebook: &Notebook) {
    let lakehouse = default_lakehouse(links, notebook);
    let id = notebook.dependencies["warehouse"]["default_warehouse"].as_str();
    let warehouse = id.map(|id| links.resolver.item(Mention { kinds: SQL_KINDS, id: Some(id), ..Mention::default() }));
    let mut cells = Vec::new();
    let mut effects = Vec::new();
    let mut borrowed_from = HashSet::from([links.item.name.to_lowercase()]);
    let runs = |target, text: &str, line| Effect {
        relation: Relation::Runs,
        target,
        text: text.into(),
        detail: None,
        line,
        is_literal: true,
    };
    for cell in &notebook.cells {
        if matches!(&*cell.language, "markdown" | "json" | "html" | "shell") {
            continue;
        }
        effects.extend(run_lines(cell).map(|(name, line, _)| runs(Target::Notebook, name, line)));
        let mut lent = Vec::new();
        borrow(links.resolver, cell, &mut borrowed_from, &mut lent);
        cells.extend(lent.into_iter().map(|lent| python::Cell::parse(lent, Origin::Borrowed)));
        match &*cell.language {
            "python" => {
                let parsed = python::Cell::parse(cell, Origin::Own);
                if let Some(line) = parsed.syntax_error {
                    links.fault(&format!("line {line} is not valid Python"));
                }
                cells.push(parsed);
            }
            "sql" if !cell.source.starts_with("%%sql") => {
                links.t_sql(&cell.source, warehouse.as_ref().unwrap_or(&lakehouse), |offset| cell.line + offset)
            }
            "sparksql" | "sql" => effects.push(runs(Target::Sql, &with_variables_as_holes(&cell.source), cell.line)),
            other => links.fault(&format!("its {other} cell on line {} is not analysed", cell.line)),
        }
    }
    let outcome = python::run(&cells);
    effects.extend(outcome.effects);
    if outcome.is_too_deep {
        links.fault("some Python is nested more than 150 deep");
    }
    link_effects(links, &effects, &lakehouse);
}

/// The notebook that each `%run` names, its line, and whether it is given parameters.
fn run_lines(cell: &Cell) -> impl Iterator<Item = (&str, usize, bool)> {
    cell.source.lines().zip(cell.line..).filter_map(|(text, line)| {
        let rest = text.trim().strip_prefix("%run ")?;
        let name = rest.split(" {").next()?.trim().trim_matches(['"', '\'']);
        (!name.starts_with('-')).then_some((name.rsplit('/').next()?, line, rest.contains('{')))
    })
}

/// Gathers the Python that a cell's `%run` lines bring in, in the order in which it runs.
fn borrow<'a>(resolver: &Resolver<'a>, cell: &Cell, seen: &mut HashSet<String>, lent: &mut Vec<&'a Cell>) {
    for (name, _, has_parameters) in run_lines(cell) {
        let is_new = seen.len() <= MOST_BORROWED && seen.insert(name.to_lowercase());
        let parts = resolver.named(name, &["Notebook"]).filter(|_| is_new).into_iter().flat_map(|item| &item.parts);
        for theirs in parts.filter_map(Part::notebook).flat_map(|notebook| &notebook.cells) {
            if theirs.language == "python" && !(theirs.parameters && has_parameters) {
                borrow(resolver, theirs, seen, lent);
                lent.push(theirs);
            }
        }
    }
}

fn with_variables_as_holes(sql: &str) -> String {
    let mut pieces = sql.split("${");
    let head = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(head, |text, piece| match piece.split_once('}') {
        Some((name, rest)) => text + &super::hole(name) + rest,
        None => text + piece,
    })
}

/// A `%%configure` cell overrides the notebook's own setting.
fn default_lakehouse(links: &mut Collector, notebook: &Notebook) -> Node {
    let stated = &notebook.dependencies["lakehouse"];
    let [id, name, workspace] = ["default_lakehouse", "default_lakehouse_name", "default_lakehouse_workspace_id"]
        .map(|key| stated[key].as_str());
    let mut found =
        (links.resolver.item(Mention { kinds: &["Lakehouse"], id, name, workspace }), notebook.default_lakehouse_line);
    for cell in notebook.cells.iter().filter(|cell| cell.source.starts_with("%%configure")) {
        let Some(Ok(settings)) = cell.source.find('{').map(|start| Document::parse(&cell.source[start..])) else {
            continue;
        };
        let chosen = settings.root().at("defaultLakehouse");
        let [id, name, workspace] = ["id", "name", "workspaceId"].map(|key| {
            let value = chosen.at(key);
            value.text().map(str::to_owned).or(value.first(&["parameterName", "variableName"]).text().map(super::hole))
        });
        if chosen.exists() {
            found = (
                links.resolver.item(Mention {
                    kinds: &["Lakehouse"],
                    id: id.as_deref(),
                    name: name.as_deref(),
                    workspace: workspace.as_deref(),
                }),
                cell.line,
            );
        }
    }
    if found.0.name != "?" {
        links.add(Relation::DefaultLakehouse, found.0.clone(), found.1);
    }
    found.0
}

fn link_effects(links: &mut Collector, effects: &[Effect], home: &Node) {
    let resolver = links.resolver;
    let statements: Vec<_> = effects
        .iter()
        .map(|effect| if effect.target == Target::Sql { sql::uses(&effect.text, true) } else { Vec::new() })
        .collect();
    let views = effects.iter().filter(|effect| effect.target == Target::TemporaryView).map(|effect| &effect.text);
    let created =
        statements.iter().flatten().filter(|each| each.verb == sql::Verb::Temporary).map(|each| &each.name[0]);
    let temporary: HashSet<_> = views.chain(created).map(|name| name.to_lowercase()).collect();
    let table = |name: &[String]| {
        (name.len() > 1 || !temporary.contains(&name[0].to_lowercase())).then(|| resolver.spark_table(name, home))
    };
    for (effect, uses) in effects.iter().zip(&statements) {
        let certainty = if effect.is_literal { Certainty::Literal } else { Certainty::Constants };
        let named = |kinds| {
            resolver.item(Mention {
                kinds,
                name: Some(&effect.text),
                id: Some(&*effect.text).filter(|text| text.parse::<uuid::Uuid>().is_ok()),
                workspace: None,
            })
        };
        let node = match effect.target {
            Target::TemporaryView => None,
            Target::Table => table(&split_name(&effect.text)),
            Target::Path => Some(resolver.location(&effect.text, home)),
            Target::SqlTable => Some(resolver.sql_object(&split_name(&effect.text), Step::Table, home)),
            Target::Remote => Some(Node::outside("JDBC").table(None, &effect.text)),
            Target::Query => {
                let name = effect.detail.as_deref();
                let database = resolver.item(Mention { kinds: SQL_KINDS, id: name, name, workspace: None });
                links.t_sql(&effect.text, &database, |offset| effect.line + offset);
                None
            }
            Target::Notebook => Some(named(&["Notebook"])),
            Target::Model => Some(
                effect.detail.iter().fold(named(&["SemanticModel"]), |model, table| model.step(Step::Table, table)),
            ),
            Target::Sql if has_hole(&effect.text) && fill_holes(&effect.text, |_| String::new()).trim().is_empty() => {
                links.add(Relation::Runs, home.clone().step(Step::Sql, effect.text.trim()), effect.line);
                None
            }
            Target::Sql => {
                for each in uses.iter().filter(|each| matches!(each.verb, sql::Verb::Reads | sql::Verb::Writes)) {
                    let kind = if each.verb == sql::Verb::Reads { Relation::Reads } else { Relation::Writes };
                    if let Some(node) = table(&each.name) {
                        links.add(kind, node.at_best(certainty), effect.line + each.line);
                    }
                }
                None
            }
        };
        if let Some(node) = node {
            links.add(effect.relation, node.at_best(certainty), effect.line);
        }
    }
}

/// At the dots that are outside backticks.
fn split_name(name: &str) -> Vec<String> {
    let mut quoted = false;
    let at_a_dot = |c: char| {
        quoted ^= c == '`';
        c == '.' && !quoted
    };
    name.split(at_a_dot).map(|part| part.trim().trim_matches('`').to_owned()).collect()
}
