//! Draws links, as Mermaid for a chat and as SVG for a browser. Arrows follow the data.

mod layers;

use std::collections::HashMap;
use std::fmt::Write;

use layers::{BOX_HEIGHT, BOX_WIDTH, Layout};

use super::links::Link;
use crate::analysis::links::{Relation, Step};
use crate::mask::mask;
use crate::text::shorten;

/// Its labels are masked.
#[derive(Debug, Clone, Default)]
pub struct Picture {
    labels: Vec<String>,
    /// A visual's page and title, by its box. Its own name is only an id.
    captions: HashMap<usize, String>,
    arrows: Vec<(usize, usize, String)>,
}

impl Picture {
    pub fn of(links: &[&Link]) -> Self {
        let mut picture = Self::default();
        let mut numbers = HashMap::new();
        let mut columns = Vec::new();
        // `source_column` leads to a bare name, which would join columns that have nothing else in common.
        for link in links.iter().filter(|link| link.relation != Relation::SourceColumn) {
            let [from, to] = [&link.from, &link.to].map(|node| {
                *numbers.entry(node.label()).or_insert_with_key(|label| {
                    if matches!(node.steps.last(), Some((Step::Column, _))) {
                        columns.push((picture.labels.len(), node));
                    }
                    picture.labels.push(mask(label).into_owned());
                    picture.labels.len() - 1
                })
            });
            if matches!(link.from.steps.last(), Some((Step::Visual, _))) && !link.detail.is_empty() {
                picture.captions.insert(from, mask(&link.detail).into_owned());
            }
            let word = link.relation.to_string();
            picture.arrows.push(if link.relation.flows_forward() { (from, to, word) } else { (to, from, word) });
        }
        // A column is fed by whatever writes its table.
        for (number, column) in columns {
            let mut table = column.clone();
            table.steps.pop();
            if let Some(&table) = numbers.get(&table.label()) {
                picture.arrows.push((table, number, "has".into()));
            }
        }
        picture
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    /// What holds the thing, and the thing itself.
    fn lines(&self, number: usize) -> (&str, &str) {
        let label = &*self.labels[number];
        let split = label.rfind(':').and_then(|colon| label[..colon].rfind('/'));
        let (above, name) =
            split.map_or(label.split_once(':').unwrap_or(("", label)), |at| (&label[..at], &label[at + 1..]));
        (above, self.captions.get(&number).map_or(name, String::as_str))
    }

    pub fn mermaid(&self) -> String {
        let plain = |c: char| c.is_alphanumeric() || " _.:/-,".contains(c);
        let inert = |text: &str| -> String {
            text.chars().map(|c| if plain(c) { c.into() } else { format!("#{};", u32::from(c)) }).collect()
        };
        let boxes = (0..self.labels.len()).map(|number| {
            let (above, name) = self.lines(number);
            format!("  n{number}[\"{}<br>{}\"]\n", inert(above), inert(name))
        });
        let arrows = self.arrows.iter().map(|(from, to, kind)| format!("  n{from} -->|{kind}| n{to}\n"));
        ["flowchart TD\n".to_owned()].into_iter().chain(boxes).chain(arrows).collect()
    }

    /// Self-contained, so that showing it sends no name anywhere.
    pub fn svg(&self) -> String {
        let ends: Vec<_> = self.arrows.iter().map(|&(from, to, _)| (from, to)).collect();
        let Layout { width, height, boxes, routes } = Layout::new(self.labels.len(), &ends);
        let mut out = format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11">
<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto"><path d="M0 0L8 4L0 8z" fill="#667"/></marker>
<rect width="100%" height="100%" fill="#fff"/>
"##
        );
        for (route, (.., kind)) in routes.iter().zip(&self.arrows) {
            let hop = |pair: &[(usize, usize)]| {
                let ((x1, y1), (x2, y2)) = (pair[0], pair[1]);
                let middle = (y1 + BOX_HEIGHT + y2) / 2;
                format!("V{}C{x1} {middle} {x2} {middle} {x2} {y2}", y1 + BOX_HEIGHT)
            };
            let (path, (x, y)) = (route.windows(2).map(hop).collect::<String>(), route[0]);
            let (left, top) = ((x + route[1].0) / 2, (y + BOX_HEIGHT + route[1].1) / 2 + 3);
            let _ = writeln!(
                out,
                r##"<path d="M{x} {y}{path}" fill="none" stroke="#667" marker-end="url(#tip)"/><text x="{left}" y="{top}" text-anchor="middle" fill="#556" stroke="#fff" stroke-width="5" paint-order="stroke">{kind}</text>"##
            );
        }
        let escape = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace(char::is_control, " ");
        for (number, (x, y)) in boxes.into_iter().enumerate() {
            let (above, name) = self.lines(number);
            let [whole, above, name] = [&*self.labels[number], &shorten(above, 52), &shorten(name, 46)].map(escape);
            let (left, upper, lower) = (x - BOX_WIDTH / 2, y + 17, y + 34);
            let _ = writeln!(
                out,
                r##"<g text-anchor="middle"><title>{whole}</title><rect x="{left}" y="{y}" width="{BOX_WIDTH}" height="{BOX_HEIGHT}" rx="6" fill="#eef5f3" stroke="#3a7d6e"/><text x="{x}" y="{upper}" fill="#556" font-size="10">{above}</text><text x="{x}" y="{lower}" font-weight="bold">{name}</text></g>"##
            );
        }
        out + "</svg>\n"
    }
}
