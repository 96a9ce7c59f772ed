//! What code does to columns, in one form for SQL, data frames, M and copies. A frame says how a table is made
//! from earlier ones. Which columns that gives is worked out later, once it is known what the stored tables hold.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A column's name or a table's alias. Letter case does not count.
#[derive(Debug, Clone, Default, Eq)]
pub struct Name {
    text: Arc<str>,
    /// Of its text in lower case. Names are compared far more often than they are made.
    checksum: u32,
}

impl Name {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    fn folded(text: &str) -> impl Iterator<Item = char> {
        text.chars().flat_map(char::to_lowercase)
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        let checksum = Self::folded(text).fold(0_u32, |sum, c| sum.wrapping_mul(31).wrapping_add(c.into()));
        Self { text: text.into(), checksum }
    }
}

impl PartialEq for Name {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.checksum == other.checksum
            && (self.text == other.text || Self::folded(&self.text).eq(Self::folded(&other.text)))
    }
}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.checksum);
    }
}

/// Its place in its script. A frame refers only to those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameId(pub usize);

#[derive(Debug, Clone, PartialEq)]
pub struct ColumnUse {
    /// `None` is the input of the frame that this stands in.
    pub frame: Option<FrameId>,
    /// A name, perhaps after an alias or before a struct's fields. Empty for every column.
    pub path: Vec<Name>,
}

/// An expression, as the columns that go into it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Value {
    pub uses: Vec<ColumnUse>,
    /// `None` if it is only a column's name, or has no text to show.
    pub code: Option<Arc<str>>,
    pub line: usize,
    /// It may use more columns than these.
    pub has_unknown: bool,
}

impl Value {
    pub fn column(name: Name, line: usize) -> Self {
        Self::of_columns([name], line)
    }

    pub fn of_columns(names: impl IntoIterator<Item = Name>, line: usize) -> Self {
        let uses = names.into_iter().map(|name| ColumnUse { frame: None, path: vec![name] });
        Self { uses: uses.collect(), line, ..Self::default() }
    }

    pub fn constant(line: usize) -> Self {
        Self { line, ..Self::default() }
    }

    pub fn unknown(line: usize) -> Self {
        Self { line, has_unknown: true, ..Self::default() }
    }

    pub fn with_code(mut self, code: &str) -> Self {
        self.code = Some(code.into());
        self
    }

    pub fn include(&mut self, other: &Self) {
        // Without this, `x = x + x` in a loop would double it in each round.
        const MOST_USES: usize = 4096;
        self.has_unknown |= other.has_unknown;
        for used in &other.uses {
            if self.uses.len() >= MOST_USES {
                self.has_unknown = true;
                return;
            }
            if !self.uses.contains(used) {
                self.uses.push(used.clone());
            }
        }
    }

    /// So that it can stand in a frame with another input.
    pub fn bound_to(mut self, frame: FrameId) -> Self {
        for used in &mut self.uses {
            used.frame.get_or_insert(frame);
        }
        self
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Selected {
    /// Of `frame`, or else of the input.
    Star { frame: Option<FrameId>, alias: Option<Name> },
    /// An expression that is given no name has an empty one.
    Column(Name, Value),
    /// Columns that are chosen at run time.
    Unknown { line: usize },
}

/// Whether a selected column can name one that is selected before it, as in Spark SQL.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Siblings {
    Hidden,
    Visible,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Matching {
    ByPosition,
    ByName,
    /// By name, where an input need not have every column. So are the outcomes of a branch.
    ByNameIfThere,
}

/// A change to every column's name.
#[derive(Debug, Clone, PartialEq)]
pub enum Respelling {
    Lower,
    Upper,
    Trim,
    Replace(String, String),
    Prefix(String),
    Suffix(String),
}

impl Respelling {
    pub fn apply(&self, name: &str) -> String {
        match self {
            Self::Lower => name.to_lowercase(),
            Self::Upper => name.to_uppercase(),
            Self::Trim => name.trim().to_owned(),
            Self::Replace(from, to) => name.replace(from, to),
            Self::Prefix(prefix) => format!("{prefix}{name}"),
            Self::Suffix(suffix) => format!("{name}{suffix}"),
        }
    }

    /// The name that it had before, if only one can have given `name`.
    pub fn undo<'a>(&self, name: &'a str) -> Option<&'a str> {
        match self {
            Self::Lower | Self::Upper | Self::Trim => Some(name),
            Self::Replace(_, to) if name.contains(to) => None,
            Self::Replace(..) => Some(name),
            Self::Prefix(prefix) => name.strip_prefix(prefix),
            Self::Suffix(suffix) => name.strip_suffix(suffix),
        }
    }
}

#[derive(Debug, Clone)]
pub enum Frame {
    /// By its place among the script's reads.
    Read(usize),
    /// Rows that the code spells out.
    Literal(Vec<Name>),
    Select {
        input: FrameId,
        columns: Vec<Selected>,
        siblings: Siblings,
    },
    /// Adds a column, or replaces the one of that name.
    Set {
        input: FrameId,
        name: Name,
        value: Value,
    },
    /// All at once, so two can swap.
    Rename {
        input: FrameId,
        pairs: Vec<(Name, Name)>,
        line: usize,
    },
    /// New names for the columns, in their order.
    Label {
        input: FrameId,
        names: Vec<Name>,
        line: usize,
    },
    Respell {
        input: FrameId,
        respellings: Vec<Respelling>,
        line: usize,
    },
    Drop {
        input: FrameId,
        columns: Vec<ColumnUse>,
    },
    /// The same columns, with no rows.
    Emptied(FrameId),
    /// Which columns are left is decided at run time.
    SomeOf {
        input: FrameId,
        line: usize,
    },
    /// Names columns without taking their values, as a filter, a sort or a join's condition does.
    Filter {
        input: FrameId,
        value: Value,
    },
    Alias {
        input: FrameId,
        alias: Name,
    },
    /// `keys` are on both sides, and are kept once.
    Join {
        left: FrameId,
        right: FrameId,
        keys: Vec<Name>,
        line: usize,
    },
    Union {
        inputs: Vec<FrameId>,
        matching: Matching,
    },
    /// A subquery's tables, with those of the query around it behind them.
    Within {
        inner: FrameId,
        outer: FrameId,
    },
    /// Adds a column whose cells are tables, as M's merge does.
    Nest {
        input: FrameId,
        name: Name,
        nested: FrameId,
    },
    /// Replaces a column of tables or records with some of their fields, each under a new name.
    Expand {
        input: FrameId,
        column: Name,
        fields: Vec<(Name, Name)>,
        line: usize,
    },
    /// What is not understood. Any column of its inputs may go into any of its own.
    Opaque {
        inputs: Vec<FrameId>,
        why: Arc<str>,
        line: usize,
    },
}

impl Frame {
    /// Every frame that it is made from, or takes a column from.
    pub fn for_each_input(&self, mut visit: impl FnMut(FrameId)) {
        let mut uses: Vec<&ColumnUse> = Vec::new();
        match self {
            Self::Read(_) | Self::Literal(_) => {}
            Self::Select { input, columns, .. } => {
                visit(*input);
                for selected in columns {
                    match selected {
                        Selected::Star { frame: Some(frame), .. } => visit(*frame),
                        Selected::Column(_, value) => uses.extend(&value.uses),
                        Selected::Star { .. } | Selected::Unknown { .. } => {}
                    }
                }
            }
            Self::Set { input, value, .. } | Self::Filter { input, value } => {
                visit(*input);
                uses.extend(&value.uses);
            }
            Self::Drop { input, columns } => {
                visit(*input);
                uses.extend(columns);
            }
            Self::Rename { input, .. }
            | Self::Label { input, .. }
            | Self::Respell { input, .. }
            | Self::Emptied(input)
            | Self::SomeOf { input, .. }
            | Self::Alias { input, .. }
            | Self::Expand { input, .. } => visit(*input),
            Self::Join { left: first, right: second, .. }
            | Self::Within { inner: first, outer: second }
            | Self::Nest { input: first, nested: second, .. } => {
                visit(*first);
                visit(*second);
            }
            Self::Union { inputs, .. } | Self::Opaque { inputs, .. } => {
                for input in inputs {
                    visit(*input);
                }
            }
        }
        for frame in uses.iter().filter_map(|used| used.frame) {
            visit(frame);
        }
    }
}
