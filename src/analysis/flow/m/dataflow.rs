//! A dataflow's queries and their destinations.

use std::collections::HashSet;

use super::{Evaluator, Shared, Value};
use crate::analysis::Part;
use crate::analysis::flow::frame::{self, FrameId, Selected};
use crate::analysis::flow::script::{Lines, Mode, Script};
use crate::analysis::flow::{Borrowed, Facts, own};
use crate::analysis::syntax::m::{Expression, Member, section};

const FUEL_A_BYTE: usize = 20;

/// Each is a record that names the member which navigates to the table.
fn destinations<'m, 't>(member: &'m Member<'t>) -> &'m [Expression<'t>] {
    member
        .attributes
        .as_ref()
        .and_then(|attributes| attributes.field("DataDestinations"))
        .map_or(&[], Expression::elements)
}

fn query_name<'e>(destination: &'e Expression) -> Option<&'e str> {
    destination.at(&["Definition", "QueryName"])?.text()
}

pub fn read_dataflow(facts: &mut Facts, part: &Part, borrowed: &Borrowed) {
    let Some(text) = facts.text(part) else { return };
    let section = section(text);
    let mut script = Script::new(own(), &part.path);
    if let Some(fault) = &section.fault {
        script.gap(fault.line + 1, fault.why);
    }
    let default = section.attributes.as_ref().and_then(|attributes| {
        attributes.at(&["DefaultOutputDestinationSettings", "DestinationDefinition", "QueryName"])?.text()
    });
    // A member that is named as a destination looks like a read, and is not one.
    let outlets: HashSet<_> =
        section.members.iter().flat_map(destinations).filter_map(query_name).chain(default).collect();
    let shared: Shared = section.members.iter().map(|member| (member.name.as_str(), &member.body)).collect();
    let mut evaluator = Evaluator::new(&mut script, &shared, Lines::From(1), FUEL_A_BYTE * text.len());
    evaluator.libraries = borrowed.libraries;
    let queries = section.members.iter().filter(|member| !outlets.contains(member.name.as_str()));
    let values: Vec<_> =
        queries.map(|member| (member, evaluator.shared_query(&member.name).unwrap_or_default())).collect();
    for (member, value) in values {
        evaluator.store(member, &value, default);
    }
    facts.add(script);
}

impl<'t> Evaluator<'t> {
    fn store(&mut self, member: &Member<'t>, value: &Value<'t>, default: Option<&str>) {
        let line = 1 + member.attributes.as_ref().or(member.body.as_ref().ok()).map_or(0, |first| first.line);
        let binding = member.attributes.as_ref().and_then(|attributes| attributes.field("BindToDefaultDestination"));
        let default = if binding.is_some_and(|flag| flag.code == "true") { default } else { None };
        self.script.detail = Some(format!("query {}", member.name).into());
        if matches!(value, Value::Function(_, body, _) if !self.called.contains(&std::ptr::from_ref(*body))) {
            let result = self.apply(value, Vec::new(), line);
            self.cell([&result], line);
        }
        let is_a_table = match value {
            Value::Access(accesses) => !accesses.iter().all(|access| access.is_passed.get()),
            other => matches!(other, Value::Table(_) | Value::Document(_)),
        };
        if !is_a_table && default.is_none() && destinations(member).is_empty() {
            return;
        }
        let rows = self.table(value, line);
        self.script.write(own().table(None, &member.name.as_str().into()), rows, Mode::Offer, line);
        if let Some(Value::Access(accesses)) = default.and_then(|name| self.shared_query(name)) {
            for mut store in accesses.iter().map(|access| access.target()) {
                let schema = store.steps.pop().map(|(_, schema)| schema);
                self.script.write(
                    store.table(schema.as_ref(), &member.name.as_str().into()),
                    rows,
                    Mode::Replace,
                    line,
                );
            }
        }
        for destination in destinations(member) {
            let name = query_name(destination).unwrap_or_default();
            let Some(Value::Access(accesses)) = self.shared_query(name) else {
                self.script.gap(line, format!("the destination of `{}` is not understood", member.name));
                continue;
            };
            let frame = self.mapped(rows, destination);
            self.script.detail = Some(format!("query {name}").into());
            let first_write = self.script.writes.len();
            for access in accesses {
                self.script.write(access.target(), frame, Mode::Replace, access.line);
            }
            if destination.at(&["Settings", "UpdateMethod", "Kind"]).and_then(Expression::text) != Some("Append") {
                self.script.mark_overwrites(first_write);
            }
        }
    }

    fn mapped(&mut self, rows: FrameId, destination: &Expression) -> FrameId {
        let Some(mappings) = destination.at(&["Settings", "ColumnSettings", "Mappings"]) else { return rows };
        let column = |mapping: &Expression| {
            let source = frame::Value::column(mapping.field("SourceColumnName")?.text()?.into(), mapping.line + 1);
            Some(Selected::Column(mapping.field("DestinationColumnName")?.text()?.into(), source))
        };
        self.script.select(rows, mappings.elements().iter().filter_map(column).collect())
    }
}
