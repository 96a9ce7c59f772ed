//! As much of a Python value as can end up in a name.

use std::collections::HashMap;
use std::rc::Rc;

use super::Target;
use crate::analysis::links::node::hole;

const MOST_ALTERNATIVES: usize = 8;
const LARGEST: usize = 200_000;
/// What a list or a dictionary counts for by itself, so that nesting is bounded too.
const CONTAINER_SIZE: usize = 50;

/// Lists and dictionaries are shared, so that reading a variable does not cost its size.
#[derive(Clone, Default, PartialEq)]
pub enum Value {
    /// One of these, depending on a branch. There is at least one.
    Text(Vec<String>),
    List(Rc<List>),
    Map(Rc<Map>),
    Reader,
    Writer,
    /// A Delta table or a SQL connection, with the names that it may have been opened by.
    Handle(Target, Vec<String>),
    #[default]
    Unknown,
}

#[derive(PartialEq)]
pub struct List {
    pub values: Vec<Value>,
    size: usize,
}

#[derive(PartialEq)]
pub struct Map {
    pub members: Vec<(String, Value)>,
    places: HashMap<String, usize>,
    size: usize,
}

impl Map {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.places.get(key).map(|&place| &self.members[place].1)
    }
}

impl Value {
    pub fn text(text: String) -> Self {
        Self::Text(vec![text])
    }

    pub fn list(values: Vec<Self>) -> Self {
        let size = CONTAINER_SIZE + values.iter().map(Self::size).sum::<usize>();
        Self::List(Rc::new(List { values, size }))
    }

    pub fn map(members: Vec<(String, Self)>) -> Self {
        let size = CONTAINER_SIZE + members.iter().map(|(_, value)| value.size()).sum::<usize>();
        let places = members.iter().enumerate().map(|(place, (key, _))| (key.clone(), place)).collect();
        Self::Map(Rc::new(Map { members, places, size }))
    }

    fn size(&self) -> usize {
        1 + match self {
            Self::Text(texts) | Self::Handle(_, texts) => texts.iter().map(String::len).sum(),
            Self::List(list) => list.size,
            Self::Map(map) => map.size,
            _ => 0,
        }
    }

    pub fn bounded(self) -> Self {
        if self.size() > LARGEST { Self::Unknown } else { self }
    }

    /// Its texts, or else a hole that shows `code`.
    pub fn texts(&self, code: &str) -> Vec<String> {
        if let Self::Text(texts) = self { texts.clone() } else { vec![hole(code)] }
    }

    /// The value after a branch that gives either. `name` is what a hole shows.
    pub fn or(self, other: Self, name: &str) -> Self {
        match (self, other) {
            (one, other) if one == other => one,
            (Self::Text(mut texts), Self::Text(others)) => {
                for text in others {
                    if !texts.contains(&text) {
                        texts.push(text);
                    }
                }
                if texts.len() > MOST_ALTERNATIVES { Self::Unknown } else { Self::Text(texts) }
            }
            (Self::Text(texts), _) | (_, Self::Text(texts)) => Self::Text(texts).or(Self::text(hole(name)), name),
            (Self::Unknown, kept) | (kept, Self::Unknown) if !matches!(kept, Self::List(_) | Self::Map(_)) => kept,
            _ => Self::Unknown,
        }
    }
}

/// Each head before each tail.
pub fn join(heads: &[String], tails: &[String]) -> Vec<String> {
    if heads.len() * tails.len() > MOST_ALTERNATIVES {
        return heads.iter().map(|head| format!("{head}{}", hole("…"))).collect();
    }
    heads.iter().flat_map(|head| tails.iter().map(move |tail| format!("{head}{tail}"))).collect()
}
