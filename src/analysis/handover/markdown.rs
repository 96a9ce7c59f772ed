//! One page for a wiki. Nothing of the estate's text can become markup or a link, though a wiki may link an e-mail address.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::Handover;
use super::edges::{Edge, Passage};

/// On one line. Entities work in every wiki, where a backslash does not.
fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut before = ' ';
    for c in text.chars() {
        let begins_a_link = (c == '.' && before.eq_ignore_ascii_case(&'w')) || (c == '/' && before == ':');
        let begins_a_list = out.chars().all(|c| c.is_ascii_digit()) && matches!(c, '-' | '+' | '.' | ')' | '>');
        if c.is_control() {
            out.push(' ');
        } else if "\\`*[]<&|#~$!@{}".contains(c)
            || (c == '_' && !before.is_alphanumeric())
            || begins_a_link
            || begins_a_list
        {
            let _ = write!(out, "&#{};", u32::from(c));
        } else {
            out.push(c);
        }
        before = c;
    }
    out
}

fn fenced(code: &str) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{code}\n{fence}\n\n")
}

fn list<'a>(lines: impl IntoIterator<Item = &'a String>) -> String {
    lines.into_iter().map(|line| format!("- {}\n", escaped(line))).collect::<String>() + "\n"
}

struct Writer<'a> {
    handover: &'a Handover,
    children: Vec<Vec<usize>>,
    sources: Vec<BTreeSet<usize>>,
    users: Vec<BTreeSet<usize>>,
    out: String,
}

pub fn page(handover: &Handover) -> String {
    let count = handover.things.len();
    let mut writer = Writer {
        handover,
        children: vec![Vec::new(); count],
        sources: vec![BTreeSet::new(); count],
        users: vec![BTreeSet::new(); count],
        out: String::new(),
    };
    for (place, thing) in handover.things.iter().enumerate() {
        if let Some(parent) = thing.parent {
            writer.children[parent].push(place);
        }
    }
    for &Edge(from, to, _) in handover.edges.iter().filter(|Edge(.., passage)| *passage != Passage::Via) {
        writer.sources[to].insert(from);
        writer.users[from].insert(to);
    }
    writer.summary();
    writer.out.push_str("## Items\n\n");
    for place in (0..count).filter(|&place| handover.things[place].is_own) {
        writer.thing(place, 3);
    }
    writer.out
}

impl Writer<'_> {
    fn summary(&mut self) {
        let handover = self.handover;
        let out = &mut self.out;
        let counts: Vec<_> = handover.counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        let _ = write!(
            out,
            "# {}\n\nAs of {}: {}.\n\n",
            escaped(&handover.title),
            handover.date,
            escaped(&counts.join(", "))
        );
        for (title, lines) in &handover.sections {
            let _ = write!(out, "## {title}\n\n{}", list(lines));
        }
        if !handover.gaps.is_empty() {
            let _ = write!(out, "## Not read\n\n{}", list(&handover.gaps));
        }
        out.push_str("## Findings\n\n");
        for rule in &handover.rules {
            let _ = write!(
                out,
                "### {}: {} ({})\n\n| Object | Where | What |\n|---|---|---|\n",
                rule.severity, rule.name, rule.count
            );
            for finding in &rule.findings {
                let _ = writeln!(out, "| {} |", finding.each_ref().map(|cell| escaped(cell)).join(" | "));
            }
            out.push('\n');
        }
    }

    fn path(&self, place: usize) -> String {
        let thing = &self.handover.things[place];
        let own = thing.caption.as_ref().unwrap_or(&thing.name);
        thing.parent.map_or(own.clone(), |parent| format!("{} / {own}", self.path(parent)))
    }

    fn paths(&self, places: &BTreeSet<usize>) -> String {
        places.iter().map(|&place| self.path(place)).collect::<Vec<_>>().join(", ")
    }

    fn thing(&mut self, place: usize, level: usize) {
        let things = &self.handover.things;
        let thing = &things[place];
        let heading = format!("{} {}", thing.kind, thing.name);
        let _ = write!(self.out, "{} {}\n\n", "#".repeat(level), escaped(&heading));
        let mut facts: Vec<_> = thing.facts.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        for (words, places) in [("comes from", &self.sources[place]), ("goes to", &self.users[place])] {
            if !places.is_empty() {
                facts.push(format!("{words}: {}", self.paths(places)));
            }
        }
        if !facts.is_empty() {
            self.out.push_str(&list(&facts));
        }
        if let Some(code) = &thing.code {
            self.out.push_str(&fenced(code));
        }
        let is_a_row = |&child: &usize| things[child].code.is_none() && self.children[child].is_empty();
        let (rows, sections): (Vec<_>, Vec<_>) = self.children[place].clone().into_iter().partition(is_a_row);
        if !rows.is_empty() {
            self.out.push_str("| Kind | Name | Details | Comes from |\n|---|---|---|---|\n");
            for row in rows {
                let thing = &things[row];
                let details: Vec<_> = thing.facts.iter().map(|(name, value)| format!("{name}: {value}")).collect();
                let name = thing.caption.as_ref().unwrap_or(&thing.name);
                let cells =
                    [&thing.kind, name, &details.join("; "), &self.paths(&self.sources[row])].map(|cell| escaped(cell));
                let _ = writeln!(self.out, "| {} |", cells.join(" | "));
            }
            self.out.push('\n');
        }
        for child in sections {
            self.thing(child, (level + 1).min(6));
        }
    }
}
