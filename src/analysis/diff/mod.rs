//! Sets two items side by side. Everything counts but the noise that each kind's file names.

mod ids;
mod json;
mod model;
mod parts;
mod render;
mod tables;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ids::name_ids;

use super::resolve::Resolver;
use super::{Definition, Part};

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Change {
    Added,
    Removed,
    Changed,
    /// One side could not be read.
    Unknown,
}

pub struct Difference {
    pub change: Change,
    pub object: String,
    /// Both are masked.
    old: Vec<Line>,
    new: Vec<Line>,
    has_hidden_change: bool,
}

#[derive(Clone)]
struct Line {
    /// In its file.
    number: Option<usize>,
    text: String,
}

/// One thing in an item.
#[derive(Default)]
struct Fact {
    /// What is compared: all of its meaning, and none of its layout.
    essence: String,
    lines: Vec<Line>,
    /// What it goes with, so that a new table is one difference and not one for each column.
    owner: Option<String>,
}

impl Fact {
    fn show(&mut self, number: Option<usize>, text: impl Into<String>) {
        self.lines.push(Line { number, text: text.into() });
    }

    fn mean(&mut self, meaning: &str) {
        self.essence.push_str(meaning);
        self.essence.push('\n');
    }

    fn add(&mut self, number: Option<usize>, text: String) {
        self.mean(&text);
        self.show(number, text);
    }
}

type Facts = BTreeMap<String, Fact>;

#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub resolver: &'a Resolver<'a>,
    pub item: &'a Definition,
}

/// Two formats, or a workspace and an export, do not state all the same things.
#[derive(Clone, Copy, PartialEq)]
enum Formats {
    Same,
    Different,
}

pub fn compare(old: Side, new: Side) -> Vec<Difference> {
    let mut differences = Vec::new();
    let formats = if format_of(old.item) == format_of(new.item) { Formats::Same } else { Formats::Different };
    let unread: BTreeMap<_, _> =
        [old, new].iter().flat_map(|side| side.item.parts.iter().filter_map(lacking)).collect();
    for (path, reason) in &unread {
        differences.push(Difference::unknown(path, reason));
    }
    let skipped = skipped_paths(old, new, unread.keys().copied().collect());
    let facts_of = |side: Side, other: Side, view: fn(&Part) -> &Part| {
        let parts: Vec<_> = side.item.parts.iter().filter(|part| !skipped.contains(&*part.path)).map(view).collect();
        facts(side, other, &parts, formats)
    };
    let true_facts = [facts_of(old, new, |part| part), facts_of(new, old, |part| part)];
    let mut masked_facts = None;
    let names: BTreeSet<_> = true_facts.iter().flat_map(Facts::keys).collect();
    for name in names.into_iter().filter(|name| !unread.contains_key(name.as_str())) {
        let lacks_owner = |fact: &Fact, other: &Facts| fact.owner.as_ref().is_some_and(|it| !other.contains_key(it));
        let pair = [true_facts[0].get(name), true_facts[1].get(name)];
        let change = match pair {
            [Some(old), Some(new)] if old.essence != new.essence => Change::Changed,
            [Some(gone), None] if !lacks_owner(gone, &true_facts[1]) => Change::Removed,
            [None, Some(added)] if !lacks_owner(added, &true_facts[0]) => Change::Added,
            _ => continue,
        };
        let masked =
            masked_facts.get_or_insert_with(|| [facts_of(old, new, Part::masked), facts_of(new, old, Part::masked)]);
        let [old, new] = [0, 1].map(|side| masked[side].get(name).map(|fact| fact.lines.clone()).unwrap_or_default());
        let has_hidden_change = match pair {
            [Some(true_old), Some(true_new)] => hides_a_change([&true_old.lines, &true_new.lines], [&old, &new]),
            _ => false,
        };
        differences.push(Difference { change, object: name.clone(), old, new, has_hidden_change });
    }
    differences
}

impl Difference {
    pub fn unknown(object: &str, reason: &str) -> Self {
        let new = vec![Line { number: None, text: reason.to_owned() }];
        Self { change: Change::Unknown, object: object.to_owned(), old: Vec::new(), new, has_hidden_change: false }
    }
}

/// The path of a part whose bytes never arrived, and why.
fn lacking(part: &Part) -> Option<(&str, &str)> {
    Some((&part.path, part.withheld().filter(|_| part.checksum().is_none())?))
}

fn format_of(item: &Definition) -> (bool, bool) {
    let has = |extension: &str| item.parts.iter().any(|part| part.path.to_lowercase().ends_with(extension));
    (has(".bim"), has(".ipynb"))
}

/// Parts that need no parsing, since they are equal. Those of a model, or of a table, count only together.
fn skipped_paths<'a>(old: Side<'a>, new: Side<'a>, mut skipped: BTreeSet<&'a str>) -> BTreeSet<&'a str> {
    let theirs: HashMap<_, _> = new.item.parts.iter().map(|part| (&*part.path, part)).collect();
    let mut equal = Vec::new();
    for part in &old.item.parts {
        if let Some((own, other)) = part.text().zip(theirs.get(&*part.path).and_then(|other| other.text()))
            && name_ids(old.resolver, own) == name_ids(new.resolver, other)
        {
            equal.push(part);
        }
    }
    let model_parts = |item: &Definition| item.parts.iter().filter(|part| part.is_of_a_model()).count();
    let equal_model_parts = equal.iter().filter(|part| part.is_of_a_model()).count();
    let is_same_model = [old, new].iter().all(|side| model_parts(side.item) == equal_model_parts);
    equal.retain(|part| !part.is_table_script() && (is_same_model || !part.is_of_a_model()));
    skipped.extend(equal.into_iter().map(|part| &*part.path));
    skipped
}

fn facts(side: Side, other: Side, parts: &[&Part], formats: Formats) -> Facts {
    let mut facts = Facts::new();
    facts.entry("type".into()).or_default().add(None, side.item.kind.to_string());
    tables::add(&mut facts, side, other, parts);
    for part in parts {
        let is_modelled = part.is_of_a_model() && model::add(&mut facts, side.resolver, part, formats);
        if !is_modelled && !part.is_table_script() {
            parts::add(&mut facts, side, other, part, formats);
        }
    }
    model::finish(&mut facts);
    facts
}

/// Whether a line reads the same on both sides only because it is masked.
fn hides_a_change(true_lines: [&Vec<Line>; 2], masked_lines: [&Vec<Line>; 2]) -> bool {
    let behind_masks = |side: usize| {
        let mut behind = HashMap::<&str, BTreeSet<&str>>::new();
        for (own, shown) in true_lines[side].iter().zip(masked_lines[side]) {
            if own.text != shown.text {
                behind.entry(&shown.text).or_default().insert(&own.text);
            }
        }
        behind
    };
    let theirs = behind_masks(1);
    behind_masks(0).iter().any(|(shown, own)| theirs.get(shown).is_some_and(|other| other != own))
}
