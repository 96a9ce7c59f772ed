//! Hides secrets in text that is about to be shown. Only a literal value goes, so code stays valid and keeps its
//! variables and its line numbers. Nothing that parses or compares may work from the result.

mod assigned;
mod calls;
mod cells;
mod escaped;
mod literal;
mod names;
mod records;
mod shapes;
mod values;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::{Deref, Range};

use aho_corasick::{AhoCorasick, MatchKind};
pub use cells::{Masking, mask_after_labels, mask_file_rows, mask_row};

pub const MASK: &str = "***";

/// Text whose secrets are hidden. Whatever is searched, filtered or cut must be this, and whole, beforehand.
#[derive(Debug, Clone, PartialEq)]
pub struct Masked<'a>(Cow<'a, str>);

impl Masked<'_> {
    /// The masked text, if anything was hidden.
    pub fn changed(self) -> Option<String> {
        match self.0 {
            Cow::Owned(text) => Some(text),
            Cow::Borrowed(_) => None,
        }
    }

    pub fn into_owned(self) -> String {
        self.0.into_owned()
    }
}

impl Deref for Masked<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Code,
    /// In rows of data, hexadecimal under a name such as `customer_key` is a hash.
    Data,
}

pub fn mask(text: &str) -> Masked<'_> {
    mask_as(text, Reading::Code)
}

fn mask_as(text: &str, reading: Reading) -> Masked<'_> {
    let mut found = find(text, reading);
    if !found.is_empty() {
        let known = Secrets::new(found.iter().map(|range| text[range.clone()].to_owned()).collect());
        found.extend(known.places(text));
    }
    hide(text, found)
}

/// The secrets of some texts. A value that is a secret in one place is one wherever else it turns up.
#[derive(Debug, Default)]
pub struct Secrets {
    values: BTreeSet<String>,
    /// Finds those that could not be anything else, as a plain word could.
    distinctive: Option<AhoCorasick>,
}

impl Secrets {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut values = BTreeSet::new();
        for text in texts {
            values.extend(find(text, Reading::Code).into_iter().map(|range| text[range].to_owned()));
        }
        Self::new(values)
    }

    pub fn joined<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::new(all.into_iter().flat_map(|secrets| secrets.values.clone()).collect())
    }

    fn new(values: BTreeSet<String>) -> Self {
        let distinctive: Vec<_> = values.iter().filter(|value| values::is_distinctive(value)).collect();
        let distinctive = if distinctive.is_empty() { None } else { AhoCorasick::new(distinctive).ok() };
        Self { values, distinctive }
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn mask<'a>(&self, text: &'a str) -> Masked<'a> {
        let mut found = find(text, Reading::Code);
        found.extend(self.places(text));
        hide(text, found)
    }

    /// Masks `code` that is kept apart from its `name`, as a model keeps a parameter.
    pub fn mask_value_of<'a>(&self, name: &str, code: &'a str) -> Masked<'a> {
        let head = format!("\"{name}\" = ");
        let mut found = self.places(code);
        for range in find(&format!("{head}{code}"), Reading::Code) {
            if range.start >= head.len() {
                found.push(range.start - head.len()..range.end - head.len());
            }
        }
        hide(code, found)
    }

    fn places(&self, text: &str) -> Vec<Range<usize>> {
        let Some(distinctive) = &self.distinctive else { return Vec::new() };
        distinctive.find_overlapping_iter(text).map(|found| found.range()).collect()
    }
}

/// Where the secrets are, in any order, and perhaps overlapping.
fn find(text: &str, reading: Reading) -> Vec<Range<usize>> {
    let mut found = find_plain(text, reading);
    found.extend(escaped::find(text, reading, 1));
    escaped::keep_json_whole(text, found)
}

fn find_plain(text: &str, reading: Reading) -> Vec<Range<usize>> {
    let mut found = assigned::find(text, reading);
    found.extend(calls::find(text));
    found.extend(shapes::find(text));
    found
}

/// Rules look only where one of their cues is, in any letter case.
#[expect(clippy::expect_used, reason = "cues are constants, and the tests build each finder")]
fn cue_finder(cues: impl IntoIterator<Item = impl AsRef<[u8]>>) -> AhoCorasick {
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest).build(cues).expect("valid cues")
}

fn hide(text: &str, mut secrets: Vec<Range<usize>>) -> Masked<'_> {
    if secrets.is_empty() {
        return Masked(text.into());
    }
    secrets.sort_by_key(|range| range.start);
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for secret in secrets {
        if secret.start >= done {
            masked.push_str(&text[done..secret.start]);
            masked.push_str(MASK);
            done = secret.start;
        }
        if secret.end > done {
            masked.extend(text[done..secret.end].matches('\n'));
            done = secret.end;
        }
    }
    masked.push_str(&text[done..]);
    Masked(masked.into())
}
