//! A difference in words: briefly for a list, and whole for one item.

use std::fmt::Write;
use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::{Change, Difference, Line};
use crate::text::shorten;

const HIDDEN_CHANGE: &str = "A hidden value differs.";
const BRIEF_LINES: usize = 14;
const BRIEF_WIDTH: usize = 200;
const CONTEXT_LINES: usize = 3;
/// Past this the diff is still right, and may be longer than it need be.
const DIFF_TIME: Duration = Duration::from_secs(1);

pub struct Brief {
    pub text: String,
    pub is_whole: bool,
}

fn texts(lines: &[Line]) -> Vec<&str> {
    lines.iter().map(|line| &*line.text).collect()
}

impl Difference {
    pub fn brief(&self) -> Brief {
        if self.change != Change::Changed {
            let all = [texts(&self.old), texts(&self.new)].concat().join("\n");
            return Brief { text: shorten(all.trim(), 160).into_owned(), is_whole: all.len() <= 160 };
        }
        let old = texts(&self.old);
        let new = texts(&self.new);
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_slices(&old, &new);
        let mut lines = Vec::new();
        let mut is_whole = true;
        for change in diff.ops() {
            let (tag, gone, come) = change.as_tag_tuple();
            if tag == similar::DiffTag::Equal {
                continue;
            }
            for (sign, own, other) in [('-', &old[gone.clone()], &new[come.clone()]), ('+', &new[come], &old[gone])] {
                for (index, line) in own.iter().enumerate().filter(|(_, line)| !line.is_empty()) {
                    is_whole &= line.len() <= BRIEF_WIDTH;
                    lines.push(format!("{sign} {}", around_the_change(line, other.get(index).copied())));
                }
            }
        }
        if lines.len() > BRIEF_LINES {
            let more = lines.split_off(BRIEF_LINES).len();
            lines.push(format!("… and {more} more lines"));
            is_whole = false;
        }
        if self.has_hidden_change || lines.is_empty() {
            lines.push(self.unseen_change().to_owned());
        }
        Brief { text: lines.join("\n"), is_whole }
    }

    /// Every changed line with those around it, each after its number on the old and on the new side.
    pub fn whole(&self) -> String {
        let old = texts(&self.old);
        let new = texts(&self.new);
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_slices(&old, &new);
        let number = |lines: &[Line], index: Option<usize>| {
            index.and_then(|index| lines[index].number).map(|number| number.to_string()).unwrap_or_default()
        };
        let mut out = String::new();
        for group in diff.grouped_ops(CONTEXT_LINES) {
            if !out.is_empty() {
                out.push_str("…\n");
            }
            for change in group.iter().flat_map(|each| diff.iter_changes(each)) {
                let sign = match change.tag() {
                    ChangeTag::Equal => ' ',
                    ChangeTag::Delete => '-',
                    ChangeTag::Insert => '+',
                };
                let numbers = [number(&self.old, change.old_index()), number(&self.new, change.new_index())];
                let _ = writeln!(out, "{:>4} {:>4} {sign} {}", numbers[0], numbers[1], change.value());
            }
        }
        if self.has_hidden_change || out.is_empty() {
            out.push_str(self.unseen_change());
        }
        out
    }

    fn unseen_change(&self) -> &'static str {
        if self.has_hidden_change { HIDDEN_CHANGE } else { "It differs in what is not shown." }
    }
}

/// A long line is shown from a little before where it parts from its counterpart. Its indent stays only if that is
/// the change.
fn around_the_change(line: &str, counterpart: Option<&str>) -> String {
    let is_reindented = counterpart.is_some_and(|other| other.trim() == line.trim());
    let line = if is_reindented { line } else { line.trim_start() };
    let other = counterpart.unwrap_or_default().trim_start();
    let common = line.bytes().zip(other.bytes()).take_while(|(own, other)| own == other).count();
    if line.len() <= BRIEF_WIDTH || common < BRIEF_WIDTH / 2 {
        return shorten(line, BRIEF_WIDTH).into_owned();
    }
    format!("…{}", shorten(&line[line.floor_char_boundary(common - BRIEF_WIDTH / 2)..], BRIEF_WIDTH))
}
