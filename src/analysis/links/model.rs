//! A model's links: from DAX to what it names, and from tables to their sources.

use std::collections::{HashMap, HashSet};

use super::node::{Certainty, Node};
use super::{Collector, mashup, sql};
use crate::analysis::code::lexer::{Kind, Language, Token, code_tokens};
use crate::analysis::code::m::{self, Queries};
use crate::analysis::links::{Relation, Step};
use crate::analysis::model::ObjectKind;
use crate::analysis::model::{Model, Object};

/// A model's objects by name, in lower case.
pub struct Fields<'a> {
    by_table: HashMap<(String, String), &'a Object>,
    by_name: HashMap<String, Vec<&'a Object>>,
}

pub fn node(model: &Node, object: &Object) -> Node {
    let model = model.clone();
    let step = match object.kind {
        ObjectKind::Table | ObjectKind::Partition => return model.step(Step::Table, &object.table),
        ObjectKind::Role | ObjectKind::TablePermission => return model.step(Step::Role, &object.name),
        ObjectKind::Column => Step::Column,
        ObjectKind::Measure => Step::Measure,
        ObjectKind::Hierarchy => Step::Hierarchy,
        ObjectKind::CalculationItem => Step::CalculationItem,
        ObjectKind::Relationship => Step::Relationship,
        ObjectKind::Expression => Step::Expression,
        ObjectKind::Function => Step::Function,
        ObjectKind::Perspective => Step::Perspective,
    };
    let holder = if object.table.is_empty() { model } else { model.step(Step::Table, &object.table) };
    holder.step(step, &object.name)
}

impl<'a> Fields<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut fields = Self { by_table: HashMap::new(), by_name: HashMap::new() };
        for object in model.objects.iter().filter(|object| {
            matches!(
                object.kind,
                ObjectKind::Table
                    | ObjectKind::Column
                    | ObjectKind::Measure
                    | ObjectKind::Hierarchy
                    | ObjectKind::Function
            )
        }) {
            if matches!(object.kind, ObjectKind::Column | ObjectKind::Measure) {
                fields.by_table.insert((object.table.to_lowercase(), object.name.to_lowercase()), object);
            }
            fields.by_name.entry(object.name.to_lowercase()).or_default().push(object);
        }
        fields
    }

    pub fn named(&self, name: &str, kind: ObjectKind) -> impl Iterator<Item = &'a Object> {
        self.by_name.get(&name.to_lowercase()).into_iter().flatten().copied().filter(move |object| object.kind == kind)
    }

    /// A measure is found by its name alone, since it can move between tables.
    pub fn field(&self, table: &str, name: &str) -> Option<&'a Object> {
        self.by_table
            .get(&(table.to_lowercase(), name.to_lowercase()))
            .copied()
            .or_else(|| self.named(name, ObjectKind::Measure).next())
    }

    /// What DAX refers to, each with the lines before it. `own_table` is where a bare column is looked for first.
    pub fn references(&self, model: &Node, dax: &str, own_table: &str) -> Vec<(Node, usize)> {
        let tokens = code_tokens(dax, Language::Dax);
        let lower = |token: &Token| token.value().to_lowercase();
        let variables: HashSet<_> = tokens
            .windows(2)
            .filter(|pair| pair[0].text.eq_ignore_ascii_case("VAR"))
            .map(|pair| lower(&pair[1]))
            .collect();
        let made_up: HashSet<_> = tokens.iter().filter(|token| token.kind == Kind::Text).map(lower).collect();
        let table = |token: &Token| match token.kind {
            Kind::QuotedName => self.named(&token.value(), ObjectKind::Table).next(),
            Kind::Word if !variables.contains(&lower(token)) => self.named(token.text, ObjectKind::Table).next(),
            _ => None,
        };
        let mentioned: HashSet<_> = tokens.iter().filter_map(table).map(|table| &table.name).collect();
        let mut found = Vec::new();
        for (at, token) in tokens.iter().enumerate() {
            let (before, after) = (tokens[..at].last(), tokens.get(at + 1));
            let qualifier = before.filter(|before| {
                before.kind == Kind::QuotedName
                    || (before.kind == Kind::Word && token.joined && !variables.contains(&lower(before)))
                    || table(before).is_some()
            });
            let name = token.value();
            let target = match (token.kind, qualifier) {
                // `'Date'[Day].[Year]` names a level of an automatic hierarchy.
                (Kind::Bracketed, _) if before.is_some_and(|before| before.is(".")) => None,
                (Kind::Bracketed, Some(owner)) if owner.kind == Kind::QuotedName || table(owner).is_some() => {
                    Some(match self.field(&owner.value(), &name) {
                        Some(object) => node(model, object),
                        None => model
                            .clone()
                            .step(Step::Table, &owner.value())
                            .step(Step::Column, &name)
                            .at_best(Certainty::Unresolved),
                    })
                }
                (Kind::Bracketed, _) => match (self.field(own_table, &name), made_up.contains(&name.to_lowercase())) {
                    (Some(object), false) => Some(node(model, object)),
                    (Some(object), true) => Some(node(model, object).at_best(if object.kind == ObjectKind::Measure {
                        Certainty::Literal
                    } else {
                        Certainty::Inferred
                    })),
                    (None, is_made_up) => {
                        let iterated = self
                            .named(&name, ObjectKind::Column)
                            .filter(|column| mentioned.contains(&column.table) && !is_made_up);
                        found.extend(
                            iterated.map(|column| (node(model, column).at_best(Certainty::Inferred), token.line)),
                        );
                        None
                    }
                },
                (Kind::Word, _) if after.is_some_and(|after| after.is("(")) => {
                    self.named(&name, ObjectKind::Function).next().map(|function| node(model, function))
                }
                _ if after.is_some_and(|after| after.kind == Kind::Bracketed) => None,
                _ => table(token).map(|table| node(model, table)),
            };
            found.extend(target.map(|target| (target, token.line)));
        }
        found
    }
}

pub fn collect(links: &mut Collector, model: &Model) {
    let (own, fields) = (links.from.clone(), Fields::new(model));
    for object in &model.objects {
        (links.from, links.part) = (node(&own, object), object.part.clone());
        for code in
            object.expression.iter().filter(|_| object.is_dax()).chain(object.further_dax.iter().map(|(_, code)| code))
        {
            for (target, offset) in fields.references(&own, &code.text, &object.table) {
                links.add(Relation::References, target, code.line_of(offset));
            }
        }
        for (table, column, line) in &object.uses {
            let missing =
                || own.clone().step(Step::Table, table).step(Step::Column, column).at_best(Certainty::Unresolved);
            links.add(
                Relation::References,
                fields.field(table, column).map_or_else(missing, |used| node(&own, used)),
                *line,
            );
        }
        if let Some(source) = object.get("sourceColumn") {
            links.add(
                Relation::SourceColumn,
                Node { name: source.into(), ..Node::default() },
                object.source_column_line,
            );
        }
    }
    collect_sources(links, model, &own);
}

fn collect_sources(links: &mut Collector, model: &Model, own: &Node) {
    let in_m = model
        .objects
        .iter()
        .filter(|object| object.is_m())
        .filter_map(|object| Some((object, code_tokens(&object.expression.as_ref()?.text, Language::M))));
    let in_m: Vec<_> = in_m.collect();
    let mut queries = Queries::new(in_m.iter().map(|(it, tokens)| {
        (if it.kind == ObjectKind::Partition { &it.table } else { &it.name }.clone(), &tokens[..])
    }));
    let own_queries: HashMap<_, _> = in_m.iter().map(|(it, tokens)| (std::ptr::from_ref(*it), &tokens[..])).collect();
    let expressions: HashMap<_, _> = in_m
        .iter()
        .filter(|(it, _)| it.kind == ObjectKind::Expression)
        .map(|(it, tokens)| (&*it.name, &tokens[..]))
        .collect();
    let mut columns = HashMap::<&str, Vec<&Object>>::new();
    model.of_kind(ObjectKind::Column).for_each(|column| columns.entry(&column.table).or_default().push(column));
    for partition in model.of_kind(ObjectKind::Partition) {
        let shared = || expressions.get(partition.get("expressionSource")?).copied();
        let query = own_queries.get(&std::ptr::from_ref(partition)).copied().or_else(shared).unwrap_or_default();
        let mut sources = Vec::new();
        for access in queries.reads(query) {
            let line = partition
                .expression
                .as_ref()
                .zip(access.line)
                .map_or(partition.line, |(code, offset)| code.line_of(offset));
            let entity = |store: Node| {
                partition
                    .get("entityName")
                    .into_iter()
                    .fold(store, |store, name| store.table(partition.get("schemaName"), name))
            };
            sources.extend(mashup::targets(links.resolver, &access).into_iter().map(|store| (entity(store), line)));
        }
        for code in partition.expression.iter().filter(|_| partition.get("sourceType") == Some("query")) {
            let table = |each: sql::Use| {
                (
                    links.resolver.sql_object(&each.name, Step::Table, &Node::outside("data source")),
                    code.line_of(each.line),
                )
            };
            sources.extend(sql::uses_without_calls(&code.text).map(table));
        }
        (links.from, links.part) = (node(own, partition), partition.part.clone());
        sources.iter().for_each(|(source, line)| links.add(Relation::SourcedFrom, source.clone(), *line));

        // In Direct Lake a column is its source's. After M or SQL that is a guess, and none is made between tables.
        let [(source, _)] = &sources[..] else { continue };
        let is_direct = partition.get("entityName").is_some();
        for column in columns
            .get(&*partition.table)
            .into_iter()
            .flatten()
            .filter(|_| source.steps.last().is_some_and(|(kind, _)| *kind == Step::Table))
        {
            let Some(name) =
                column.get("sourceColumn").and_then(|name| m::source_name(if is_direct { &[] } else { query }, name))
            else {
                continue;
            };
            (links.from, links.part) = (node(own, column), column.part.clone());
            links.add(
                Relation::SourcedFrom,
                source.clone().step(Step::Column, &name).at_best(if is_direct {
                    Certainty::Literal
                } else {
                    Certainty::Inferred
                }),
                column.source_column_line,
            );
        }
    }
    queries.fault().into_iter().for_each(|fault| links.fault(fault));
}
