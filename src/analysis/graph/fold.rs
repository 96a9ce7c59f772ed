//! Folds links to the tables or items that hold their ends.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Graph, Link, NodeId};
use crate::analysis::kinds::{Relation, Step};

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Item,
    Table,
    Column,
}

impl Graph {
    /// A report's tables are its pages, and what a model keeps outside its tables is the model's.
    pub fn holder(&self, node: NodeId, level: Level) -> NodeId {
        let nodes = &self.nodes;
        match (level, nodes.step(node)) {
            (Level::Item, _)
            | (Level::Table, Some(Step::Relationship | Step::Perspective | Step::Expression | Step::Bookmark)) => {
                nodes.owner_id(node)
            }
            (
                Level::Table,
                Some(
                    Step::Column
                    | Step::Measure
                    | Step::Hierarchy
                    | Step::CalculationItem
                    | Step::Calendar
                    | Step::Visual,
                ),
            ) => nodes[node].parent.unwrap_or(node),
            _ => node,
        }
    }

    /// The first link of each pair stands for the rest, with the worst of their effects.
    pub fn fold(&self, links: Vec<Link>, level: Level) -> Vec<Link> {
        if level == Level::Column {
            return links;
        }
        let nodes = &self.nodes;
        let mut folded: Vec<(Link, usize)> = Vec::new();
        let mut places = HashMap::new();
        for mut link in links.into_iter().filter(|link| link.relation != Relation::SourceColumn) {
            let is_whole = (link.from, link.to) == (self.holder(link.from, level), self.holder(link.to, level));
            link.from = self.holder(link.from, level);
            link.to = self.holder(link.to, level);
            if link.relation == Relation::UsesColumn {
                link.relation = Relation::Reads;
            }
            // A link to what contains it would only say that the model has a relationship.
            if nodes.ancestry(link.to).any(|it| it == nodes.same(link.from)) {
                continue;
            }
            if !is_whole {
                link.detail = None;
            }
            let place =
                *places.entry((nodes.same(link.from), link.relation, nodes.same(link.to))).or_insert(folded.len());
            match folded.get_mut(place) {
                Some((first, count)) => {
                    first.effect = first.effect.into_iter().chain(link.effect).min();
                    *count += 1;
                }
                None => folded.push((link, 1)),
            }
        }
        let counted = |(link, count): (Link, usize)| match count {
            1 => link,
            _ => Link { detail: Some(format!("{count} links").into()), ..link },
        };
        folded.into_iter().map(counted).collect()
    }
}
