//! Folds links into few enough cards for one screen: columns into their tables, and if need be tables into their items.

use std::collections::{HashMap, HashSet};

use super::layers::rows;
use crate::analysis::graph::{Graph, Level, Link, NodeId};
use crate::analysis::kinds::{Relation, Step};
use crate::item_kind::ItemKind;
use crate::mask::mask;

const MOST_TABLES: usize = 28;
const MOST_IN_A_ROW: usize = 6;
const MOST_LINES: usize = 4;

/// In a row that is too wide, the later ones are folded first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Interest {
    HoldsData,
    #[default]
    Usual,
    Unknown,
}

/// Its texts are masked.
#[derive(Clone, Default)]
pub struct Card {
    /// What holds the thing.
    pub above: String,
    pub name: String,
    /// What the links touch inside it.
    pub members: Vec<String>,
    pub is_code: bool,
    interest: Interest,
}

pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub word: String,
    pub goes_both_ways: bool,
}

#[derive(Default)]
pub struct Sketch {
    pub cards: Vec<Card>,
    pub arrows: Vec<Arrow>,
}

impl Card {
    pub fn lines(&self) -> Vec<String> {
        if self.members.len() <= MOST_LINES {
            return self.members.clone();
        }
        let shown = &self.members[..MOST_LINES - 1];
        shown.iter().cloned().chain([format!("and {} more", self.members.len() - shown.len())]).collect()
    }

    fn of(graph: &Graph, node: NodeId) -> Self {
        let nodes = &graph.nodes;
        let owner = mask(&nodes.label(nodes.owner_id(node))).into_owned();
        let own_name = mask(nodes[node].name.shown()).into_owned();
        let runs = matches!(
            nodes.item_kind(node),
            Some(ItemKind::Notebook | ItemKind::DataPipeline | ItemKind::Dataflow | ItemKind::CopyJob)
        );
        let (above, name) = match nodes.step(node) {
            Some(step) => (owner, format!("{step}:{own_name}")),
            None => (owner.strip_suffix(&own_name).unwrap_or_default().trim_end_matches(':').to_owned(), own_name),
        };
        let interest = if nodes.is_vague(node) || nodes[node].name.shown().starts_with('?') {
            Interest::Unknown
        } else if nodes.item_kind(node).is_some_and(ItemKind::holds_data) {
            Interest::HoldsData
        } else {
            Interest::Usual
        };
        Self {
            interest,
            above,
            name,
            members: Vec::new(),
            is_code: runs || matches!(nodes.step(node), Some(Step::Procedure | Step::Script)),
        }
    }
}

impl Sketch {
    pub fn of(graph: &Graph, links: &[Link]) -> Self {
        // A bare name would join columns that have nothing else in common, and a default moves no data.
        let is_drawn = |link: &&Link| !matches!(link.relation, Relation::SourceColumn | Relation::DefaultLakehouse);
        let links: Vec<_> = links.iter().filter(is_drawn).collect();
        let ends = links.iter().flat_map(|link| [link.from, link.to]);
        let tables: HashSet<_> = ends.map(|end| graph.nodes.same(graph.holder(end, Level::Table))).collect();
        let mut sketch =
            Self::at_level(graph, &links, if tables.len() <= MOST_TABLES { Level::Table } else { Level::Item });
        sketch.join_opposite_arrows();
        sketch.fold_wide_rows();
        sketch
    }

    fn at_level(graph: &Graph, links: &[&Link], level: Level) -> Self {
        let nodes = &graph.nodes;
        let mut sketch = Self::default();
        let mut numbers = HashMap::new();
        let mut listed = HashSet::new();
        let mut joined = HashSet::new();
        let coded: HashSet<_> =
            links.iter().filter(|link| link.relation == Relation::Writes).map(|link| nodes.same(link.from)).collect();
        for link in links {
            let [from, to] = [link.from, link.to].map(|end| {
                let holder = nodes.same(graph.holder(end, level));
                let number = *numbers.entry(holder).or_insert(sketch.cards.len());
                if number == sketch.cards.len() {
                    sketch.cards.push(Card::of(graph, holder));
                }
                let member = nodes.same(if level == Level::Item { graph.holder(end, Level::Table) } else { end });
                if member != holder && listed.insert(member) {
                    // A visual's own name is only an id.
                    let caption = if nodes.step(member) == Some(Step::Visual) { link.detail.as_deref() } else { None };
                    let caption = caption
                        .and_then(|it| it.split_once("\", "))
                        .map(|(_, own)| own.split(", in ").next().unwrap_or(own));
                    sketch.cards[number].members.push(mask(caption.unwrap_or(nodes[member].name.shown())).into_owned());
                }
                number
            });
            let (from, to) = if link.relation.flows_forward() { (from, to) } else { (to, from) };
            // Where the code has a card, the data goes through that.
            if from != to && link.code.is_none_or(|code| !coded.contains(&code)) && joined.insert((from, to)) {
                let code = link.code.filter(|&code| nodes.parent(link.from) != Some(code));
                let word = code.map_or(link.relation.to_string(), |code| mask(nodes[code].name.shown()).into_owned());
                sketch.arrows.push(Arrow { from, to, word, goes_both_ways: false });
            }
        }
        sketch
    }

    /// Code that reads and writes one store stands above it, with one arrow for both.
    fn join_opposite_arrows(&mut self) {
        let words: HashMap<_, _> =
            self.arrows.iter().map(|arrow| ((arrow.from, arrow.to), arrow.word.clone())).collect();
        let rank = |number: usize| (!self.cards[number].is_code, number);
        self.arrows.retain_mut(|arrow| {
            let Some(back) = words.get(&(arrow.to, arrow.from)) else { return true };
            arrow.goes_both_ways = true;
            arrow.word = format!("{back}, {}", arrow.word);
            rank(arrow.from) < rank(arrow.to)
        });
    }

    /// In a row that is too wide, the stores and the best connected cards stay, and the rest are listed on one card.
    fn fold_wide_rows(&mut self) {
        let ends: Vec<_> = self.arrows.iter().map(|arrow| (arrow.from, arrow.to)).collect();
        let mut degrees = vec![0; self.cards.len()];
        for end in ends.iter().flat_map(|&(from, to)| [from, to]) {
            degrees[end] += 1;
        }
        let row_of = rows(self.cards.len(), &ends);
        let mut order: Vec<_> = (0..self.cards.len()).collect();
        order.sort_by_key(|&number| (row_of[number], self.cards[number].interest, std::cmp::Reverse(degrees[number])));
        let mut cards = Vec::new();
        let mut new_number = vec![0; self.cards.len()];
        for row in order.chunk_by(|&one, &other| row_of[one] == row_of[other]) {
            let (kept, folded) = row.split_at(if row.len() > MOST_IN_A_ROW { MOST_IN_A_ROW - 1 } else { row.len() });
            for &number in kept {
                new_number[number] = cards.len();
                cards.push(self.cards[number].clone());
            }
            if let Some(&first) = folded.first() {
                let are_alike = folded.iter().all(|&number| self.cards[number].above == self.cards[first].above);
                let above = if are_alike { self.cards[first].above.clone() } else { "Of several kinds".into() };
                for &number in folded {
                    new_number[number] = cards.len();
                }
                let members = folded.iter().map(|&number| self.cards[number].name.clone()).collect();
                cards.push(Card {
                    above,
                    name: format!("{} more", folded.len()),
                    members,
                    is_code: are_alike && self.cards[first].is_code,
                    interest: Interest::Usual,
                });
            }
        }
        self.cards = cards;
        let mut joined = HashSet::new();
        self.arrows.retain_mut(|arrow| {
            arrow.from = new_number[arrow.from];
            arrow.to = new_number[arrow.to];
            arrow.from != arrow.to && joined.insert((arrow.from, arrow.to))
        });
    }
}
