//! The ends of a link.

use uuid::Uuid;

use crate::analysis::links::Step;
use crate::mask::{Secrets, mask};

const HOLE_START: char = '\u{e000}';
const HOLE_END: char = '\u{e001}';
/// The kind of a node that is not in Fabric.
pub const OUTSIDE: &str = "External";

/// Stands in a text for a piece that is known only at run time.
pub fn hole(expression: &str) -> String {
    // It is cut below, and a secret that was cut would no longer be found.
    let plain: String = mask(expression)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .filter(|&c| c != HOLE_START && c != HOLE_END)
        .collect();
    // Splitting a name or a path must not split a hole, so its own marks are swapped until it is shown.
    format!(
        "{HOLE_START}{}{HOLE_END}",
        crate::text::shorten(&plain, 80).replace('.', "\u{e002}").replace('/', "\u{e003}").replace('@', "\u{e004}")
    )
}

pub fn has_hole(text: &str) -> bool {
    text.contains(HOLE_START)
}

/// The text with each hole replaced by what `fill` makes of it.
pub fn fill_holes(text: &str, mut fill: impl FnMut(&str) -> String) -> String {
    let mut pieces = text.split(HOLE_START);
    let head = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(head, |filled, piece| {
        let (inside, rest) = piece.split_once(HOLE_END).unwrap_or((piece, ""));
        filled + &fill(&format!("{HOLE_START}{inside}{HOLE_END}")) + rest
    })
}

/// Holes are masked when they are made.
fn masked(text: &str, secrets: &Secrets) -> String {
    let mut pieces = text.split(HOLE_START);
    let mut masked = secrets.mask(pieces.next().unwrap_or_default()).into_owned();
    for piece in pieces {
        let (inside, rest) = piece.split_once(HOLE_END).unwrap_or((piece, ""));
        masked.push_str(&format!("{HOLE_START}{inside}{HOLE_END}{}", &*secrets.mask(rest)));
    }
    masked
}

fn shown(text: &str) -> String {
    text.replace(HOLE_START, "{")
        .replace(HOLE_END, "}")
        .replace('\u{e002}', ".")
        .replace('\u{e003}', "/")
        .replace('\u{e004}', "@")
}

/// How a link's far end was found, from the surest way to the least sure.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    #[default]
    Literal,
    Constants,
    IdMapping,
    NameMatch,
    Inferred,
    Unresolved,
    Dynamic,
}

impl Certainty {
    pub fn word(self) -> &'static str {
        ["literal", "constants", "id_mapping", "name_match", "inferred", "unresolved", "dynamic"][self as usize]
    }
}

#[derive(Debug, Clone, Default)]
pub struct Node {
    /// The id or name of another workspace, where the definition gives one.
    pub workspace: Option<String>,
    /// Empty for a bare name.
    pub kind: String,
    /// Begins with `?` if nothing but an id is known.
    pub name: String,
    pub id: Option<Uuid>,
    /// From the item down, such as a table and then its column.
    pub steps: Vec<(Step, String)>,
    pub certainty: Certainty,
}

impl Node {
    pub fn outside(name: &str) -> Self {
        // A URL's query is no part of what it names. A password before it can hold a `?` too.
        let name = masked(name, &Secrets::default()).split('?').next().unwrap_or_default().to_owned();
        Self {
            kind: OUTSIDE.into(),
            certainty: if has_hole(&name) { Certainty::Dynamic } else { Certainty::Literal },
            name,
            ..Self::default()
        }
    }

    /// Stands for the other workspace that a label begins with, if it does.
    pub fn in_workspace_of_label(label: &str) -> Option<Self> {
        let (place, _) = label.trim().strip_prefix("Workspace:")?.split_once(':')?;
        Some(Self { workspace: Some(place.rsplit_once('/')?.0.to_owned()), ..Self::default() })
    }

    pub fn step(mut self, kind: Step, name: &str) -> Self {
        self.steps.push((kind, name.to_owned()));
        self.at_best(if has_hole(name) { Certainty::Dynamic } else { Certainty::Literal })
    }

    pub fn table(self, schema: Option<&str>, name: &str) -> Self {
        self.step(
            Step::Table,
            &schema.filter(|schema| !schema.is_empty()).map_or(name.to_owned(), |schema| format!("{schema}.{name}")),
        )
    }

    /// `Tables/[schema/]name` or `Files/…`.
    pub fn path(self, path: &str) -> Self {
        let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
        let named: Vec<_> =
            segments.iter().copied().take_while(|segment| *segment != "_delta_log" && !segment.contains('=')).collect();
        match named[..] {
            [] | ["Tables"] => self,
            ["Tables", name] => self.table(None, name),
            ["Tables", schema, name, ..] => self.table(Some(schema), name),
            _ => self.step(Step::Path, &segments.join("/")),
        }
    }

    /// A name can be built from constants, and one of them can be a secret.
    pub fn mask(&mut self, secrets: &Secrets) {
        self.name = masked(&self.name, secrets);
        for (_, name) in &mut self.steps {
            *name = masked(name, secrets);
        }
    }

    pub fn at_best(mut self, certainty: Certainty) -> Self {
        self.certainty = self.certainty.max(certainty);
        self
    }

    /// Whether some filling of its holes could make it `other`, or the table that `other` is in.
    pub fn could_be(&self, other: &Self) -> bool {
        let fits = |pattern: &str, name: &str| {
            let (pattern, name) = (fill_holes(pattern, |_| "\0".into()).to_lowercase(), name.to_lowercase());
            pattern.split(['\0', '.']).all(|piece| piece == "dbo" || name.contains(piece))
                && (pattern.contains('\0') || pattern.trim_start_matches("dbo.") == name.trim_start_matches("dbo."))
        };
        let same_item = self.kind == other.kind && (self.name == "?" || fits(&self.name, &other.name));
        same_item
            && self.steps.first().zip(other.steps.first()).is_none_or(|((kind, own), (_, theirs))| {
                *kind == Step::Sql || (*kind != Step::Path && fits(own, theirs))
            })
    }

    pub fn label(&self) -> String {
        let item = if self.kind.is_empty() { self.name.clone() } else { format!("{}:{}", self.kind, self.name) };
        let place = self.workspace.as_ref().map(|workspace| format!("Workspace:{workspace}/")).unwrap_or_default();
        shown(&self.steps.iter().fold(place + &item, |label, (kind, name)| format!("{label}/{kind}:{name}")))
    }

    /// The same for every spelling of one thing, from the item down. Each prefix is the key of what contains it.
    pub fn key(&self) -> Vec<String> {
        // Where an export lacks the lakehouse, models name its endpoint and notebooks name the lakehouse itself.
        let kind = if self.kind == "SQLEndpoint" { "Lakehouse" } else { &self.kind };
        let item = format!("{}/{kind}:{}", self.workspace.as_deref().unwrap_or_default(), self.name).to_lowercase();
        let mut key = vec![item];
        for (kind, name) in &self.steps {
            let name = name.to_lowercase();
            match *kind {
                Step::Table | Step::View | Step::Procedure | Step::Function if self.kind != "SemanticModel" => {
                    key.push(format!("table:{}", name.trim_start_matches("dbo.")))
                }
                Step::Path => key.extend(name.split('/').map(|segment| format!("path:{segment}"))),
                _ => key.push(format!("{kind}:{name}")),
            }
        }
        key
    }
}
