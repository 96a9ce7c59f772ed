//! A model's facts: from DAX and structure to what they name, and from tables to their sources.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::dax::{Fields, Gives, steps};
use super::frame::FrameId;
use super::m::{Evaluator, Shared};
use super::reference::{Reference, Root};
use super::script::{Lines, Load, Script};
use super::sql::{Dialect, Session};
use super::{Facts, own};
use crate::analysis::kinds::{Certainty, Relation, Step};
use crate::analysis::model::{Code, Model, Object, ObjectKind};
use crate::analysis::syntax::lexer::{Kind, Language, code_tokens};
use crate::analysis::syntax::m::{self, Parsed};

/// Each table follows its shared queries anew, so all of them together get this many steps.
const FUEL_A_BYTE: usize = 100;
const FUEL_A_TABLE: usize = 1000;

struct Reader<'a> {
    facts: &'a mut Facts,
    fields: Fields<'a>,
    own: Reference,
    /// The part that was named last. Objects come part by part, and share it.
    part: Arc<str>,
}

fn lines_of(code: &Code) -> Lines {
    if code.spans_lines { Lines::From(code.line) } else { Lines::At(code.line) }
}

pub fn read(facts: &mut Facts, model: &Model) {
    let mut reader = Reader { facts, fields: Fields::new(model), own: own(), part: "".into() };
    for object in &model.objects {
        reader.references(object);
    }
    reader.sources(model);
}

impl Reader<'_> {
    fn of(&self, object: &Object) -> Reference {
        Reference { steps: steps(object), ..self.own.clone() }
    }

    fn part(&mut self, object: &Object) -> Arc<str> {
        if *self.part != object.part {
            self.part = object.part.as_str().into();
        }
        self.part.clone()
    }

    fn references(&mut self, object: &Object) {
        let from = self.of(object);
        let part = self.part(object);
        let own_dax = if object.is_dax() { object.expression.as_slice() } else { &[] };
        let own_dax = own_dax
            .iter()
            .map(|code| (code, if object.kind == ObjectKind::Partition { Gives::Table } else { Gives::Scalar }));
        let further = object
            .further_dax
            .iter()
            .map(|(name, code)| (code, if name.contains("detailrows") { Gives::Table } else { Gives::Scalar }));
        for (code, gives) in own_dax.chain(further) {
            for found in self.fields.references(&code.text, &object.table, gives) {
                let to = Reference { root: self.own.root.clone(), steps: found.steps, certainty: found.certainty };
                self.facts.link(&from, Relation::References, to, &part, code.line_of(found.line));
            }
        }
        for (table, column, line) in &object.uses {
            let to = match self.fields.field(table, column) {
                Some(used) => self.of(used),
                None => {
                    self.own.clone().step(Step::Table, table).step(Step::Column, column).at_best(Certainty::Unresolved)
                }
            };
            self.facts.link(&from, Relation::References, to, &part, *line);
        }
        let Some(source) = object.get("sourceColumn") else { return };
        self.facts.link(
            &from,
            Relation::SourceColumn,
            Root::Bare(source.into()).into(),
            &part,
            object.source_column_line,
        );
        // A calculated table's column can keep the name of the one that it copies.
        if source.ends_with(']') && !source.starts_with('[') {
            for found in self
                .fields
                .references(source, "", Gives::Scalar)
                .into_iter()
                .filter(|it| it.certainty == Certainty::Literal)
            {
                let to = Reference { steps: found.steps, ..self.own.clone() };
                self.facts.link(&from, Relation::References, to, &part, object.source_column_line);
            }
        }
    }

    fn sources(&mut self, model: &Model) {
        let parsed: Vec<_> = model
            .objects
            .iter()
            .map(|object| if object.is_m() { Some(m::parse(&object.expression.as_ref()?.text)) } else { None })
            .collect();
        let mut shared = Shared::new();
        let mut tables = HashSet::new();
        let mut partitions = BTreeMap::<&str, Vec<(&Object, Option<&Parsed>)>>::new();
        let mut fuel = 0;
        for (object, query) in model.objects.iter().zip(&parsed) {
            if object.fills_its_table() {
                partitions.entry(&object.table).or_default().push((object, query.as_ref()));
                tables.insert(object.table.as_str());
                fuel += FUEL_A_TABLE;
            }
            if let (Some(query), Some(code)) = (query, &object.expression) {
                shared.entry(if object.fills_its_table() { &object.table } else { &object.name }).or_insert(query);
                fuel += FUEL_A_BYTE * code.text.len();
            }
        }
        let mut remote_model = None;
        for (table, partitions) in partitions {
            let (first, _) = *partitions.iter().find(|(_, query)| query.is_some()).unwrap_or(&partitions[0]);
            let mut script = Script::new(self.of(first), &first.part);
            let mut evaluator = Evaluator::new(&mut script, &shared, Lines::At(first.line), fuel);
            let frames: Vec<_> =
                partitions.iter().filter_map(|(partition, query)| rows(&mut evaluator, partition, *query)).collect();
            fuel = evaluator.fuel;
            remote_model = evaluator.remote_model.take().or(remote_model);
            let mut others = std::mem::take(&mut evaluator.named);
            others.retain(|(name, _)| tables.contains(name));
            let others: Vec<_> =
                others.into_iter().map(|(name, line)| (self.own.clone().step(Step::Table, name), line)).collect();
            for (other, line) in others {
                script.link(Relation::SourcedFrom, other, line);
            }
            if !frames.is_empty() {
                script.loads = Some((script.either(frames), self.loads(table)));
                self.facts.add(script);
            }
        }
        if let Some(remote) = remote_model {
            self.external_measures(model, &shared, &remote);
        }
    }

    fn loads(&mut self, table: &str) -> Vec<Load> {
        let mut loads = Vec::new();
        for column in self.fields.columns(table).to_vec() {
            if column.expression.is_none() {
                let source = column.get("sourceColumn").unwrap_or(&column.name).into();
                loads.push(Load {
                    column: column.name.clone(),
                    source,
                    part: self.part(column),
                    line: column.source_column_line,
                });
            }
        }
        loads
    }

    /// `EXTERNALMEASURE("Units", INTEGER, "DirectQuery to AS - Core")` stands for a measure of the model below.
    fn external_measures(&mut self, model: &Model, shared: &Shared, usual: &Reference) {
        for measure in model.of_kind(ObjectKind::Measure) {
            let Some(code) =
                measure.expression.as_ref().filter(|code| code.text.trim_start().starts_with("EXTERNALMEASURE"))
            else {
                continue;
            };
            let texts: Vec<_> = code_tokens(&code.text, Language::Dax)
                .iter()
                .filter(|it| it.kind == Kind::Text)
                .map(|it| it.value())
                .collect();
            let [name, expression] = &texts[..] else { continue };
            let mut scratch = Script::new(own(), "");
            let mut evaluator = Evaluator::new(&mut scratch, shared, Lines::At(0), FUEL_A_TABLE);
            evaluator.entity(expression, None, "", 0);
            let to = evaluator.remote_model.as_ref().unwrap_or(usual).field(&measure.table, Step::Measure, name);
            let part = self.part(measure);
            self.facts.link(&self.of(measure), Relation::SourcedFrom, to, &part, code.line);
        }
    }
}

fn rows<'t>(evaluator: &mut Evaluator<'t>, partition: &Object, query: Option<&'t Parsed<'t>>) -> Option<FrameId> {
    if let Some(name) = partition.get("entityName") {
        let expression = partition.get("expressionSource").unwrap_or_default();
        return Some(evaluator.entity(expression, partition.get("schemaName"), name, partition.line));
    }
    let code = partition.expression.as_ref()?;
    if let Some(query) = query {
        return Some(evaluator.query(query, lines_of(code)));
    }
    if partition.get("sourceType") != Some("query") {
        return None;
    }
    let result = Session::new(Dialect::TSql, Reference::outside("data source")).run(
        evaluator.script,
        &code.text.as_str().into(),
        lines_of(code),
    );
    evaluator.script.results.clear();
    result
}
