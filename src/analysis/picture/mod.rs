//! Draws links, as Mermaid for a chat and as SVG for a browser. Arrows follow the data.

mod layers;
mod sketch;

use std::fmt::Write;
use std::sync::Arc;

pub use layers::rows;
use layers::{BOX_WIDTH, Layout};
use sketch::Sketch;

use super::graph::{Graph, Link};
use crate::text::shorten;

const HEAD_HEIGHT: usize = 40;
const LINE_HEIGHT: usize = 14;
/// With more arrows, their words would hide each other.
const MOST_LABELLED: usize = 24;

/// Nothing is laid out until it is drawn.
#[derive(Clone)]
pub struct Picture {
    pub graph: Arc<Graph>,
    /// `None` for every link.
    pub links: Option<Vec<Link>>,
}

impl std::fmt::Debug for Picture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Picture")
    }
}

impl Picture {
    fn sketch(&self) -> Sketch {
        Sketch::of(&self.graph, self.links.as_ref().unwrap_or(&self.graph.links))
    }

    pub fn mermaid(&self) -> String {
        let sketch = self.sketch();
        let is_plain = |c: char| c.is_alphanumeric() || " _.:/-,".contains(c);
        let inert = |text: &str| -> String {
            text.chars().map(|c| if is_plain(c) { c.into() } else { format!("#{};", u32::from(c)) }).collect()
        };
        let mut out = "flowchart TD\n".to_owned();
        for (number, card) in sketch.cards.iter().enumerate() {
            let lines: Vec<_> = [card.above.clone(), card.name.clone()]
                .into_iter()
                .chain(card.lines())
                .map(|line| inert(&line))
                .collect();
            let _ = writeln!(out, "  n{number}[\"{}\"]", lines.join("<br>"));
        }
        for arrow in &sketch.arrows {
            let line = if arrow.goes_both_ways { "<-->" } else { "-->" };
            let _ = writeln!(out, "  n{} {line}|{}| n{}", arrow.from, inert(&arrow.word), arrow.to);
        }
        out
    }

    /// Self-contained, so that showing it sends no name anywhere. `None` if there is nothing to draw.
    pub fn svg(&self) -> Option<String> {
        let sketch = self.sketch();
        if sketch.cards.is_empty() {
            return None;
        }
        let height_of = |lines: usize| HEAD_HEIGHT + if lines == 0 { 0 } else { 6 + lines * LINE_HEIGHT };
        let heights: Vec<_> = sketch.cards.iter().map(|card| height_of(card.lines().len())).collect();
        let ends: Vec<_> = sketch.arrows.iter().map(|arrow| (arrow.from, arrow.to)).collect();
        let layout = Layout::new(&heights, &ends);
        let width = layout.width;
        let height = layout.height;
        let mut out = format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11">
<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto-start-reverse"><path d="M0 0L8 4L0 8z" fill="#667"/></marker>
<rect width="100%" height="100%" fill="#fff"/>
"##
        );
        let mut words = String::new();
        for (route, arrow) in layout.routes.iter().zip(&sketch.arrows) {
            let leads_down = layout.boxes[arrow.from].top < layout.boxes[arrow.to].top;
            let upper = if leads_down { arrow.from } else { arrow.to };
            let tips = if arrow.goes_both_ways {
                r#"marker-start="url(#tip)" marker-end="url(#tip)""#
            } else if leads_down {
                r#"marker-end="url(#tip)""#
            } else {
                r#"marker-start="url(#tip)""#
            };
            let mut path = format!("M{} {}", route[0].x, route[0].top + heights[upper]);
            for pair in route.windows(2) {
                let middle = (pair[0].bottom + pair[1].top) / 2;
                let from = pair[0];
                let to = pair[1];
                let _ = write!(path, "V{}C{} {middle} {} {middle} {} {}", from.bottom, from.x, to.x, to.x, to.top);
            }
            let word = escape(&shorten(&arrow.word, 40));
            let _ =
                writeln!(out, r##"<path d="{path}" fill="none" stroke="#889" {tips}><title>{word}</title></path>"##);
            if sketch.arrows.len() <= MOST_LABELLED {
                let x = (route[0].x + route[1].x) / 2;
                let y = (route[0].bottom + route[1].top) / 2 + 3;
                let _ = writeln!(
                    words,
                    r##"<text x="{x}" y="{y}" text-anchor="middle" fill="#556" stroke="#fff" stroke-width="5" paint-order="stroke">{word}</text>"##
                );
            }
        }
        out.push_str(&words);
        for ((card, place), height) in sketch.cards.iter().zip(&layout.boxes).zip(heights) {
            let x = place.x;
            let y = place.top;
            let (fill, stroke) = if card.is_code { ("#f7f1e6", "#a67c2e") } else { ("#eef5f3", "#3a7d6e") };
            let _ = write!(
                out,
                r##"<g text-anchor="middle"><title>{}</title><rect x="{}" y="{y}" width="{BOX_WIDTH}" height="{height}" rx="6" fill="{fill}" stroke="{stroke}"/><text x="{x}" y="{}" fill="#556" font-size="10">{}</text><text x="{x}" y="{}" font-weight="bold">{}</text>"##,
                escape(
                    &[&card.above, &card.name].into_iter().chain(&card.members).cloned().collect::<Vec<_>>().join(", ")
                ),
                x - BOX_WIDTH / 2,
                y + 15,
                escape(&shorten(&card.above, 40)),
                y + 31,
                escape(&shorten(&card.name, 30)),
            );
            for (index, line) in card.lines().iter().enumerate() {
                let _ = write!(
                    out,
                    r#"<text x="{x}" y="{}">{}</text>"#,
                    y + HEAD_HEIGHT + 10 + index * LINE_HEIGHT,
                    escape(&shorten(line, 35))
                );
            }
            out.push_str("</g>\n");
        }
        Some(out + "</svg>\n")
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace(char::is_control, " ")
}
