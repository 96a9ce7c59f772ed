//! As much of a Python object as can end up in a name or a column.

use std::collections::HashMap;
use std::rc::Rc;

use super::columns::{Column, EachName};
use super::delta::{Delta, TableBuilder};
use super::frames::Grouped;
use super::spark_io::Options;
use crate::analysis::flow::frame::{FrameId, Name};
use crate::analysis::flow::reference::Reference;
use crate::analysis::flow::script::Script;
use crate::analysis::template::Template;

const MOST_ALTERNATIVES: usize = 8;
const LARGEST: usize = 200_000;
/// What a list or a dictionary counts for by itself, so that nesting is bounded too.
const CONTAINER_SIZE: usize = 50;

/// What is large is shared, so that reading a variable does not cost its size.
#[derive(Clone, Default, PartialEq)]
pub enum Object {
    /// One of these, depending on a branch. There is at least one.
    Text(Rc<[Template]>),
    None,
    Flag(bool),
    List(Rc<List>),
    Map(Rc<Map>),
    /// By its place among the notebook's functions and lambdas.
    Function(usize),
    /// Of one of the notebook's own classes.
    Instance,
    Globals,
    Library(Rc<str>),
    Spark,
    Frame(FrameId),
    Pandas(FrameId),
    Grouped(Rc<Grouped>),
    Column(Rc<Column>),
    /// A user-defined function of columns.
    Udf,
    /// `df.columns`, and one of them in a loop.
    Names(FrameId),
    EachName(Rc<EachName>),
    /// Anything else that is drawn from frames, files or the web.
    Data(Rc<Data>),
    Reader(Rc<Options>),
    Writer(Rc<Options>),
    /// One that is open for writing.
    File(Rc<[Reference]>),
    Delta(Rc<Delta>),
    TableBuilder(Rc<TableBuilder>),
    Connection(Reference),
    #[default]
    Unknown,
}

#[derive(PartialEq)]
pub struct Data {
    pub frames: Vec<FrameId>,
    /// Why its columns are not known.
    pub why: String,
}

#[derive(PartialEq)]
pub struct List {
    pub values: Vec<Object>,
    size: usize,
}

#[derive(PartialEq)]
pub struct Map {
    pub members: Vec<(Template, Object)>,
    places: HashMap<Template, usize>,
    size: usize,
}

impl Map {
    pub fn get(&self, key: &str) -> Option<&Object> {
        self.places.get(&key.into()).map(|&place| &self.members[place].1)
    }
}

impl Object {
    pub fn text(text: impl Into<Template>) -> Self {
        Self::Text([text.into()].into())
    }

    pub fn list(values: Vec<Self>) -> Self {
        let size = CONTAINER_SIZE + values.iter().map(Self::size).sum::<usize>();
        Self::List(Rc::new(List { values, size }))
    }

    pub fn map(all: Vec<(Template, Self)>) -> Self {
        let mut members: Vec<(Template, Self)> = Vec::new();
        let mut places = HashMap::<Template, usize>::new();
        for (key, value) in all {
            match places.get(&key) {
                Some(&place) => members[place].1 = value,
                None => {
                    places.insert(key.clone(), members.len());
                    members.push((key, value));
                }
            }
        }
        let size = CONTAINER_SIZE + members.iter().map(|(_, value)| value.size()).sum::<usize>();
        Self::Map(Rc::new(Map { members, places, size }))
    }

    /// `Unknown` if it is drawn from nothing.
    pub fn data(mut frames: Vec<FrameId>, why: &str) -> Self {
        frames.sort();
        frames.dedup();
        if frames.is_empty() { Self::Unknown } else { Self::Data(Rc::new(Data { frames, why: why.into() })) }
    }

    /// What is left of `objects` after something that is not followed.
    pub fn drawn_from<'a>(objects: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut frames = Vec::new();
        for object in objects {
            object.gather_frames(&mut frames);
        }
        Self::data(frames, "its rows are built in Python")
    }

    pub fn gather_frames(&self, frames: &mut Vec<FrameId>) {
        match self {
            Self::Frame(frame) | Self::Pandas(frame) => frames.push(*frame),
            Self::Grouped(grouped) => frames.push(grouped.input),
            Self::Data(data) => frames.extend(&data.frames),
            Self::List(list) => {
                for value in &list.values {
                    value.gather_frames(frames);
                }
            }
            Self::Map(map) => {
                for (_, value) in &map.members {
                    value.gather_frames(frames);
                }
            }
            _ => {}
        }
    }

    fn size(&self) -> usize {
        1 + match self {
            Self::Text(texts) => texts.iter().map(|text| text.shown().len()).sum(),
            Self::List(list) => list.size,
            Self::Map(map) => map.size,
            _ => 0,
        }
    }

    pub fn bounded(self) -> Self {
        if self.size() > LARGEST { Self::Unknown } else { self }
    }

    /// Its texts, or else a hole that shows `code`.
    pub fn texts(&self, code: &str) -> Vec<Template> {
        if let Self::Text(texts) = self { texts.to_vec() } else { vec![Template::hole(code)] }
    }

    /// Its text, if it has only one and all of that is known.
    pub fn literal(&self) -> Option<&str> {
        match self {
            Self::Text(texts) if texts.len() == 1 => texts[0].literal(),
            _ => None,
        }
    }

    /// A list's values, or else itself.
    pub fn each(&self) -> &[Self] {
        if let Self::List(list) = self { &list.values } else { std::slice::from_ref(self) }
    }

    /// If it is one name or a list of them.
    pub fn names(&self) -> Option<Vec<Name>> {
        self.each().iter().map(|name| name.literal().map(Name::from)).collect()
    }

    /// The value after a branch that gives either. `name` is what a hole shows.
    pub fn or(self, other: Self, name: &str, script: &mut Script) -> Self {
        match (self, other) {
            (one, other) if one == other => one,
            (Self::None, kept) | (kept, Self::None) => kept,
            (Self::Text(texts), Self::Text(others)) => {
                let mut texts = texts.to_vec();
                for text in others.iter() {
                    if !texts.contains(text) {
                        texts.push(text.clone());
                    }
                }
                if texts.len() > MOST_ALTERNATIVES { Self::Unknown } else { Self::Text(texts.into()) }
            }
            (Self::Text(texts), _) | (_, Self::Text(texts)) => {
                Self::Text(texts).or(Self::text(Template::hole(name)), name, script)
            }
            (Self::Frame(one), Self::Frame(other)) => Self::Frame(script.either(vec![one, other])),
            (Self::Pandas(one), Self::Pandas(other)) => Self::Pandas(script.either(vec![one, other])),
            (Self::Frame(one), Self::Data(data)) | (Self::Data(data), Self::Frame(one)) => {
                let other = script.opaque(data.frames.clone(), &data.why, 0);
                Self::Frame(script.either(vec![one, other]))
            }
            (Self::Column(one), Self::Column(other)) => one.or(&other).into(),
            (Self::List(one), Self::List(other)) if other.values.starts_with(&one.values) => Self::List(other),
            (Self::List(one), Self::List(other)) if one.values.starts_with(&other.values) => Self::List(one),
            (Self::Map(one), Self::Map(other)) if other.members.starts_with(&one.members) => Self::Map(other),
            (Self::Map(one), Self::Map(other)) if one.members.starts_with(&other.members) => Self::Map(one),
            (kept @ (Self::Writer(_) | Self::Reader(_) | Self::Delta(_)), _) => kept,
            (Self::Unknown, kept) | (kept, Self::Unknown)
                if !matches!(kept, Self::List(_) | Self::Map(_) | Self::Flag(_)) =>
            {
                kept
            }
            (one, other) => Self::drawn_from([&one, &other]),
        }
    }
}

/// Each head before each tail.
pub fn join(heads: &[Template], tails: &[Template]) -> Vec<Template> {
    if heads.len() * tails.len() > MOST_ALTERNATIVES {
        return heads.iter().map(|head| head.clone().then(&Template::hole("…"))).collect();
    }
    heads.iter().flat_map(|head| tails.iter().map(|tail| head.clone().then(tail))).collect()
}
