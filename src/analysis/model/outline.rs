//! What is needed to write correct DAX against a model, grouped by table.

use std::collections::HashMap;
use std::fmt::Write;

use super::Object;
use super::ObjectKind;

/// From the fullest to the barest. Each leaves out what the one before it does.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    Everything,
    NoDescriptions,
    NoHiddenObjects,
    NoFormulas,
}

pub fn outline(objects: &[Object], detail: Detail) -> String {
    let is_hidden = |object: &Object| object.get("isHidden").is_some();
    let mut by_table = HashMap::<&str, Vec<&Object>>::new();
    for object in objects.iter().filter(|object| detail < Detail::NoHiddenObjects || !is_hidden(object)) {
        by_table.entry(&object.table).or_default().push(object);
    }
    let remark = |object: &Object| {
        let said = object
            .get("description")
            .filter(|_| detail == Detail::Everything)
            .map(|text| format!(" /* {} */", text.replace('\n', " ")));
        format!("{}{}", if is_hidden(object) { " (hidden)" } else { "" }, said.unwrap_or_default())
    };
    let formula = |object: &Object| {
        let code = if detail < Detail::NoFormulas { object.expression.as_ref() } else { None };
        code.map(|code| format!(" = {}", code.text.trim().replace('\n', "\n    "))).unwrap_or_default()
    };
    let field = |object: &Object| format!("[{}]", object.name.replace(']', "]]"));
    let mut out = String::new();
    for table in objects.iter().filter(|object| object.kind == ObjectKind::Table) {
        let own = |kind: ObjectKind| {
            by_table.get(&*table.name).into_iter().flatten().copied().filter(move |object| object.kind == kind)
        };
        // A hidden table hides its columns, but its measures stay in use.
        let is_left_out = detail >= Detail::NoHiddenObjects && is_hidden(table);
        if is_left_out && own(ObjectKind::Measure).next().is_none() {
            continue;
        }
        let mode = own(ObjectKind::Partition)
            .find_map(|partition| partition.get("mode"))
            .map(|mode| format!(" {mode}"))
            .unwrap_or_default();
        let _ = writeln!(out, "table '{}'{mode}{}", table.name.replace('\'', "''"), remark(table));
        let column =
            |it: &Object| format!("{} {}{}", field(it), it.get("dataType").unwrap_or("calculated"), remark(it));
        let columns: Vec<_> = own(ObjectKind::Column).filter(|_| !is_left_out).map(column).collect();
        out.extend((!columns.is_empty()).then(|| format!("  columns {}\n", columns.join(", "))));
        out.extend(
            own(ObjectKind::Measure).map(|it| format!("  measure {}{}{}\n", field(it), remark(it), formula(it))),
        );
        out.extend(
            own(ObjectKind::CalculationItem)
                .map(|it| format!("  calculation item \"{}\"{}{}\n", it.name, remark(it), formula(it))),
        );
        out.extend(
            own(ObjectKind::TablePermission).map(|it| format!("  role \"{}\" filters it{}\n", it.name, formula(it))),
        );
    }
    for object in objects {
        let _ = match object.kind {
            ObjectKind::Function => writeln!(out, "function {}{}{}", object.name, remark(object), formula(object)),
            ObjectKind::Relationship => {
                let from = object.get("fromCardinality").unwrap_or("many");
                let to = object.get("toCardinality").unwrap_or("one");
                let flags = [object.get("crossFilteringBehavior"), object.get("isActive").map(|_| "inactive")];
                writeln!(
                    out,
                    "relationship {} {from}-to-{to}{}",
                    object.name,
                    flags.iter().flatten().map(|flag| format!(", {flag}")).collect::<String>()
                )
            }
            _ => Ok(()),
        };
    }
    out
}
