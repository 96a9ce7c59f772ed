//! Text of which some pieces are known only at run time.

use std::fmt;
use std::ops::Range;

use crate::mask::mask;
use crate::text::shorten;

const LONGEST_HOLE: usize = 80;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Piece<'a> {
    Text(&'a str),
    /// The code that fills it.
    Hole(&'a str),
}

/// Searching and splitting look only at the known text, so they never cut a hole.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Template {
    /// With each hole as its code in braces.
    shown: String,
    holes: Vec<Range<usize>>,
}

impl Template {
    pub fn hole(code: &str) -> Self {
        // It is cut below, and a secret that was cut would no longer be found.
        let on_one_line = mask(code).split_whitespace().collect::<Vec<_>>().join(" ");
        let mut template = Self::default();
        template.push_piece(Piece::Hole(&shorten(&on_one_line, LONGEST_HOLE)));
        template
    }

    pub fn join<'a>(parts: impl IntoIterator<Item = &'a Self>, separator: &str) -> Self {
        let mut joined = Self::default();
        for (index, part) in parts.into_iter().enumerate() {
            if index > 0 {
                joined.push_str(separator);
            }
            joined.push(part);
        }
        joined
    }

    pub fn shown(&self) -> &str {
        &self.shown
    }

    /// Its text, if all of that is known.
    pub fn literal(&self) -> Option<&str> {
        if self.is_dynamic() { None } else { Some(&self.shown) }
    }

    pub fn is_dynamic(&self) -> bool {
        !self.holes.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.shown.is_empty()
    }

    /// Nothing of it is known but blanks.
    pub fn is_all_holes(&self) -> bool {
        self.is_dynamic() && self.known().all(|range| self.shown[range].trim().is_empty())
    }

    /// Without regard to letter case.
    pub fn is(&self, text: &str) -> bool {
        self.shown.eq_ignore_ascii_case(text)
    }

    pub fn pieces(&self) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        for (index, range) in self.known().enumerate() {
            if !range.is_empty() {
                pieces.push(Piece::Text(&self.shown[range]));
            }
            if let Some(hole) = self.holes.get(index) {
                pieces.push(Piece::Hole(&self.shown[hole.start + 1..hole.end - 1]));
            }
        }
        pieces
    }

    /// The stretches before, between and after the holes.
    fn known(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = [0].into_iter().chain(self.holes.iter().map(|hole| hole.end));
        let ends = self.holes.iter().map(|hole| hole.start).chain([self.shown.len()]);
        starts.zip(ends).map(|(start, end)| start..end)
    }

    pub fn push_str(&mut self, text: &str) {
        self.shown.push_str(text);
    }

    fn push_piece(&mut self, piece: Piece) {
        match piece {
            Piece::Text(text) => self.push_str(text),
            Piece::Hole(code) => {
                let start = self.shown.len();
                self.shown.extend(["{", code, "}"]);
                self.holes.push(start..self.shown.len());
            }
        }
    }

    pub fn push(&mut self, other: &Self) {
        let offset = self.shown.len();
        self.shown.push_str(&other.shown);
        self.holes.extend(other.holes.iter().map(|hole| hole.start + offset..hole.end + offset));
    }

    pub fn then(mut self, other: &Self) -> Self {
        self.push(other);
        self
    }

    /// Changes the known text, and leaves the holes.
    pub fn map_text(&self, change: impl Fn(&str) -> String) -> Self {
        let mut changed = Self::default();
        for piece in self.pieces() {
            match piece {
                Piece::Text(text) => changed.push_str(&change(text)),
                hole => changed.push_piece(hole),
            }
        }
        changed
    }

    fn places<'a>(&'a self, text: &'a str) -> impl Iterator<Item = usize> {
        self.known()
            .flat_map(move |range| self.shown[range.clone()].match_indices(text).map(move |(at, _)| range.start + at))
    }

    pub fn find(&self, text: &str) -> Option<usize> {
        self.places(text).next()
    }

    pub fn contains(&self, text: &str) -> bool {
        self.find(text).is_some()
    }

    pub fn starts_with(&self, text: &str) -> bool {
        self.find(text) == Some(0)
    }

    /// Neither end may be inside a hole.
    fn slice(&self, range: Range<usize>) -> Self {
        let first = self.holes.partition_point(|hole| hole.start < range.start);
        let inside = self.holes[first..].iter().take_while(|hole| hole.end <= range.end);
        Self {
            holes: inside.map(|hole| hole.start - range.start..hole.end - range.start).collect(),
            shown: self.shown[range].to_owned(),
        }
    }

    fn around(&self, at: usize, separator: &str) -> (Self, Self) {
        (self.slice(0..at), self.slice(at + separator.len()..self.shown.len()))
    }

    pub fn split_once(&self, separator: &str) -> Option<(Self, Self)> {
        Some(self.around(self.find(separator)?, separator))
    }

    pub fn rsplit_once(&self, separator: &str) -> Option<(Self, Self)> {
        Some(self.around(self.places(separator).last()?, separator))
    }

    pub fn split(&self, separator: &str) -> Vec<Self> {
        let mut parts = Vec::new();
        let mut start = 0;
        for at in self.places(separator) {
            parts.push(self.slice(start..at));
            start = at + separator.len();
        }
        parts.push(self.slice(start..self.shown.len()));
        parts
    }

    /// Itself, if it does not begin so.
    pub fn without_prefix(&self, prefix: &str) -> Self {
        let start = if self.starts_with(prefix) { prefix.len() } else { 0 };
        self.slice(start..self.shown.len())
    }

    pub fn trim_matches(&self, is_trimmed: impl Fn(char) -> bool) -> Self {
        let mut start = self.shown.len() - self.shown.trim_start_matches(&is_trimmed).len();
        let mut end = self.shown.trim_end_matches(&is_trimmed).len().max(start);
        if let (Some(first), Some(last)) = (self.holes.first(), self.holes.last()) {
            start = start.min(first.start);
            end = end.max(last.end);
        }
        self.slice(start..end)
    }

    pub fn trim(&self) -> Self {
        self.trim_matches(char::is_whitespace)
    }

    /// In lower case, with a `*` for each hole.
    pub fn pattern(&self) -> String {
        let mut pattern = String::new();
        for piece in self.pieces() {
            match piece {
                Piece::Text(text) => pattern.push_str(&text.to_lowercase()),
                Piece::Hole(_) => pattern.push('*'),
            }
        }
        pattern
    }
}

/// Whether one text could fit both patterns, in which a `*` stands for any text.
pub fn patterns_meet(one: &str, other: &str) -> bool {
    let ends = |pattern| Some((str::split_once(pattern, '*')?.0, str::rsplit_once(pattern, '*')?.1));
    match (ends(one), ends(other)) {
        (None, None) => one == other,
        (None, Some(_)) => patterns_meet(other, one),
        (Some((head, tail)), Some((other_head, other_tail))) => {
            (head.starts_with(other_head) || other_head.starts_with(head))
                && (tail.ends_with(other_tail) || other_tail.ends_with(tail))
        }
        (Some((head, tail)), None) => {
            let Some(mut rest) = other.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail)) else {
                return false;
            };
            for piece in one[head.len()..one.len() - tail.len()].split('*') {
                let Some((_, after)) = rest.split_once(piece) else { return false };
                rest = after;
            }
            true
        }
    }
}

impl<T: Into<String>> From<T> for Template {
    fn from(text: T) -> Self {
        Self { shown: text.into(), holes: Vec::new() }
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hole_is_never_split_and_braces_in_text_are_no_hole() {
        let name = Template::from("a.{b}_").then(&Template::hole("x.y")).then(&".c".into());
        let parts = name.split(".");
        assert_eq!(parts[1].pieces(), [Piece::Text("{b}_"), Piece::Hole("x.y")]);
        assert_eq!(parts.iter().map(Template::literal).collect::<Vec<_>>(), [Some("a"), None, Some("c")]);
        assert_eq!(Template::join(&parts, "."), name);
    }

    #[test]
    fn patterns_meet_where_one_text_fits_both() {
        assert!(patterns_meet("*.parquet", "day_*") && patterns_meet("a_b_c.csv", "a*b*.csv"));
        assert!(
            !patterns_meet("*.parquet", "*.csv") && !patterns_meet("ab*ba", "aba") && !patterns_meet("a*x*c", "abc")
        );
    }
}
