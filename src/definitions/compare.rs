//! Sets two items side by side. Ids, lineage tags, order and layout that differ without meaning are made the
//! same first.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::time::Duration;

use regex::{Captures, Regex};
use serde_json::Value;
use uuid::Uuid;

use super::code::lexer::{Language, lex};
use super::links::{Resolver, workspace_of_host};
use super::model::Object;
use super::{Definition, Part};
use crate::mask::Secrets;
use crate::text::shorten;

const HIDDEN_CHANGE: &str = "A hidden value differs.";
const DIFF_LINES: usize = 14;
const DIFF_TIME: Duration = Duration::from_secs(1);
const LAYOUT_KEYS: &[&str] =
    &["position", "layouts", "x", "y", "z", "width", "height", "tabOrder", "activeSectionIndex", "activePageName"];
const ID_KEYS: &[&str] =
    &["id", "objectId", "queryId", "queryGroupId", "lineageTag", "logicalId", "documentLocale", "$schema"];
const LAYOUT_FILES: &[&str] = &[".platform", "diagramLayout.json", "semanticModelDiagramLayout.json", "xmla.json"];

#[expect(clippy::expect_used, reason = "the pattern is a constant, and the tests compile it")]
static IDS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|\b[a-z2-7]{26}-[a-z2-7]{26}\b")
        .expect("a valid pattern")
});

pub struct Difference {
    pub change: &'static str,
    pub object: String,
    pub detail: String,
}

/// One thing in an item: the true text that is compared, and the masked text that is shown.
struct Fact {
    essence: String,
    shown: String,
    secrets: Secrets,
    /// What it goes with, so that a new table is one difference and not one for each column.
    owner: Option<String>,
}

type Facts = BTreeMap<String, Fact>;

fn fact(shown: String) -> Fact {
    Fact { essence: shown.split_whitespace().collect(), shown, secrets: Secrets::default(), owner: None }
}

pub fn compare(sides: [(&Resolver, &Definition); 2]) -> Vec<Difference> {
    let [one, other] = sides.map(|(_, item)| &item.kind);
    let kind =
        (one != other).then(|| Difference { change: "changed", object: "type".into(), detail: diff(one, other) });
    let both_live = sides.iter().all(|(resolver, _)| resolver.estate.id.is_some());
    let [old, new] = sides.map(|(resolver, item)| facts(resolver, item, both_live));
    let difference = |name: &String| {
        let lacks_owner =
            |fact: &Fact, other: &Facts| fact.owner.as_ref().is_some_and(|owner| !other.contains_key(owner));
        let (change, detail) = match (old.get(name), new.get(name)) {
            (Some(old), Some(new)) if old.essence != new.essence => ("changed", change(old, new)),
            (Some(gone), None) if !lacks_owner(gone, &new) => ("removed", shorten(&gone.shown, 160).into_owned()),
            (None, Some(added)) if !lacks_owner(added, &old) => ("added", shorten(&added.shown, 160).into_owned()),
            _ => return None,
        };
        Some(Difference { change, object: name.clone(), detail })
    };
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    kind.into_iter().chain(names.into_iter().filter_map(difference)).collect()
}

fn change(old: &Fact, new: &Fact) -> String {
    let shown = diff(&old.shown, &new.shown);
    if shown.is_empty() {
        HIDDEN_CHANGE.to_owned()
    } else if old.secrets.were_changed_to(&new.secrets) {
        format!("{shown}\n{HIDDEN_CHANGE}")
    } else {
        shown
    }
}

fn diff(old: &str, new: &str) -> String {
    let diff = similar::TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new);
    let changed: Vec<_> = diff.iter_all_changes().filter(|change| change.tag() != similar::ChangeTag::Equal).collect();
    let lines = changed
        .iter()
        .take(DIFF_LINES)
        .map(|change| format!("{} {}", change.tag(), shorten(change.value().trim(), 200)));
    let more =
        changed.len().checked_sub(DIFF_LINES).filter(|more| *more > 0).map(|more| format!("… and {more} more lines"));
    lines.chain(more).collect::<Vec<_>>().join("\n")
}

/// An id of the workspace or of an item in it becomes its name. Any other id may well matter, and stays.
fn name_ids(resolver: &Resolver, text: &str) -> String {
    let name = |found: &Captures| {
        let id = found[0].replace('_', "-").parse::<Uuid>().ok().or_else(|| workspace_of_host(&found[0]));
        match id.map(|id| (id, resolver.with_id(id))) {
            Some((_, Some(item))) => format!("<{}>", item.label()),
            Some((id, None)) if id.is_nil() || Some(id) == resolver.workspace_id() => "<workspace>".into(),
            _ => found[0].to_owned(),
        }
    };
    let own_name = format!("/myorg/{};", resolver.estate.name);
    IDS.replace_all(text, name).replace(&own_name, "/myorg/<workspace>;")
}

fn facts(resolver: &Resolver, item: &Definition, both_live: bool) -> Facts {
    let mut facts = Facts::new();
    let paths: BTreeSet<_> = item.parts.iter().map(|part| &part.path).collect();
    for own in item.columns.chunk_by(|a, b| a.table == b.table) {
        let view = Some(format!("{}.sql", own[0].table.replacen('.', "/Views/", 1))).filter(|it| paths.contains(it));
        // An export lists no columns for these, so beside it they would all seem new.
        if !both_live && (view.is_some() || matches!(&*item.kind, "Lakehouse" | "MirroredDatabase")) {
            continue;
        }
        let table = view.unwrap_or_else(|| format!("table {}", own[0].table));
        for column in own {
            let declared = format!("{}{}\n", column.declared, if column.nullable { "" } else { " not null" });
            facts.insert(
                format!("column {}.{}", column.table, column.name),
                Fact { owner: Some(table.clone()), ..fact(declared) },
            );
        }
        let listed: Vec<_> = own.iter().map(|column| format!("{} {}", column.name, column.declared)).collect();
        facts.insert(table, Fact { essence: String::new(), ..fact(listed.join(", ")) });
    }
    if let Some(model) = item.model() {
        let secrets = item.secrets();
        for object in model.objects.iter().filter(|object| !object.is_automatic_date()) {
            let name = match object.kind {
                "table" | "partition" => format!("{} '{}'", object.kind, object.table),
                _ if object.table.is_empty() => format!("{} {}", object.kind, object.name),
                _ => format!("{} {}", object.kind, super::model::dax_name(&object.table, &object.name)),
            };
            // Partitions' own names end in a GUID, so those of a table are taken together.
            let (new, known) =
                (model_fact(resolver, object, &secrets), facts.entry(name).or_insert_with(|| fact(String::new())));
            *known = Fact {
                essence: known.essence.clone() + &new.essence,
                shown: known.shown.clone() + &new.shown,
                secrets: Secrets::joined([&known.secrets, &new.secrets]),
                owner: new.owner,
            };
        }
        return facts;
    }
    for part in item.parts.iter().filter(|part| {
        !LAYOUT_FILES.contains(&part.file_name()) && !part.path.contains("/Tables/") && !part.path.ends_with(".sqlproj")
    }) {
        let is_report = item.kind == "Report";
        let (name, mut essence) = part_text(resolver, part, is_report);
        let shown =
            if part.secrets().is_empty() { essence.clone() } else { part_text(resolver, part.masked(), is_report).1 };
        essence.push_str(&part.checksum().to_string());
        facts.insert(name, Fact { essence, shown, secrets: Secrets::joined([part.secrets()]), owner: None });
    }
    facts
}

fn model_fact(resolver: &Resolver, object: &Object, secrets: &Secrets) -> Fact {
    let mut fact = unmasked_fact(resolver, object);
    if !secrets.is_empty() {
        let mut masked = object.clone();
        masked.mask(secrets);
        fact.secrets = Secrets::of([&*fact.shown]);
        fact.shown = unmasked_fact(resolver, &masked).shown;
    }
    fact
}

fn unmasked_fact(resolver: &Resolver, object: &Object) -> Fact {
    let properties: String =
        object.properties.iter().map(|(name, value)| format!("{name}: {}\n", value.trim())).collect();
    let (mut shown, mut essence) = (properties.clone(), properties);
    for (name, code) in object
        .expression
        .iter()
        .map(|code| ("", code))
        .chain(object.further_dax.iter().map(|(name, code)| (*name, code)))
    {
        let text = name_ids(resolver, code.text.trim());
        let (tokens, fault) = lex(&text, if object.is_m() { Language::M } else { Language::Dax });
        essence.extend(
            [name]
                .into_iter()
                .chain(tokens.iter().map(|token| token.text))
                .chain(fault.map(|_| &*text))
                .map(|token| format!("{} ", token.replace('\r', ""))),
        );
        shown += &format!("{name}{}{text}\n", if name.is_empty() { "" } else { " = " });
    }
    Fact {
        essence,
        shown,
        secrets: Secrets::default(),
        owner: (!object.table.is_empty() && object.kind != "table").then(|| format!("table '{}'", object.table)),
    }
}

/// A part's name for comparing, and its text with one meaning a line.
fn part_text(resolver: &Resolver, part: &Part, is_report: bool) -> (String, String) {
    let text = name_ids(resolver, &part.readable().unwrap_or_else(|| format!("{} bytes, not shown", part.size)));
    if let Some(notebook) = part.notebook() {
        let stated = &notebook.dependencies["lakehouse"];
        let lakehouse = stated["default_lakehouse"]
            .as_str()
            .and_then(|id| resolver.with_id(id.parse().ok()?))
            .map(|item| &*item.name)
            .or(notebook.default_lakehouse());
        return (
            "notebook".into(),
            format!("default lakehouse: {}\n{}", lakehouse.unwrap_or("none"), plain_lines(&text)),
        );
    }
    let json = serde_json::from_str(&text).ok().filter(|json: &Value| json.is_object() || json.is_array());
    (part.path.clone(), json.map_or_else(|| plain_lines(&text), |json| format!("{:#}\n", canonical(json, is_report))))
}

/// Without blank lines, cells' numbers and places, or the lines that exporting adds to SQL.
fn plain_lines(text: &str) -> String {
    let lines = text
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty() && *line != "GO" && !line.starts_with("-- Auto Generated"));
    lines
        .map(|line| {
            line.strip_prefix("# cell ")
                .and_then(|rest| rest.trim_start_matches(char::is_numeric).split_once(" from line "))
                .map_or(format!("{line}\n"), |(language, _)| format!("# cell{language}\n"))
        })
        .collect()
}

fn canonical(json: Value, is_report: bool) -> Value {
    match json {
        Value::Object(members) => {
            let is_noise = |key: &str, value: &Value| {
                let is_own_id = ID_KEYS.contains(&key)
                    && (key.starts_with('$')
                        || value.is_number()
                        || value.as_str().is_some_and(|id| Uuid::parse_str(id).is_ok()));
                is_own_id || value.is_null() || (is_report && LAYOUT_KEYS.contains(&key))
            };
            let sorted: BTreeMap<_, _> = members.into_iter().filter(|(key, value)| !is_noise(key, value)).collect();
            let unordered = |key: &str| {
                key.to_lowercase().ends_with("activities")
                    || matches!(key, "dependsOn" | "visualContainers" | "variables" | "cases")
            };
            let member = |(key, value): (String, Value)| {
                let mut value = canonical(value, is_report);
                value.as_array_mut().filter(|_| unordered(&key)).into_iter().for_each(|all| {
                    all.sort_by_cached_key(|each| {
                        (each["name"].to_string(), each["config"]["name"].to_string(), each.to_string())
                    })
                });
                (key, value)
            };
            Value::Object(sorted.into_iter().map(member).collect())
        }
        Value::Array(all) => {
            let mut all: Vec<_> = all.into_iter().map(|each| canonical(each, is_report)).collect();
            if all.iter().all(|each| each.get("target").is_some()) {
                all.sort_by_cached_key(Value::to_string);
            }
            all.into()
        }
        Value::String(text) if is_report && text.starts_with(['{', '[']) => {
            serde_json::from_str(&text).map_or(text.into(), |inner| canonical(inner, is_report))
        }
        other => other,
    }
}
