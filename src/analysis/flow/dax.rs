//! The objects of a model that DAX names.

use std::collections::{HashMap, HashSet};

use crate::analysis::kinds::{Certainty, Step};
use crate::analysis::model::{Model, Object, ObjectKind};
use crate::analysis::syntax::lexer::{Kind, Language, Token, code_tokens};
use crate::analysis::template::Template;
use crate::text::is_among;

/// They match or compare whole rows, so every column of a table inside them counts.
const TAKE_WHOLE_ROWS: &str =
    "UNION INTERSECT EXCEPT DISTINCT TREATAS NATURALINNERJOIN NATURALLEFTOUTERJOIN CONTAINSROW";
/// They give a table that has the columns of the one that they are given.
const PASS_ROWS_ON: &str = "FILTER CALCULATETABLE ADDCOLUMNS ALL ALLSELECTED ALLNOBLANKROW ALLEXCEPT VALUES TOPN SAMPLE CROSSJOIN \
    GENERATE GENERATEALL RELATEDTABLE KEEPFILTERS";
/// Of those, these give the columns of any argument, and the rest those of one.
const PASS_ANY_ON: &str = "CROSSJOIN GENERATE GENERATEALL TOPN SAMPLE";

/// What an expression's value is.
#[derive(Clone, Copy, PartialEq)]
pub enum Gives {
    Scalar,
    /// As that of a calculated table or a query, which has every column of a table that it passes on.
    Table,
}

pub struct Found {
    /// From the model down.
    pub steps: Vec<(Step, Template)>,
    pub certainty: Certainty,
    /// Lines before it.
    pub line: usize,
}

/// A model's objects by name, in lower case.
pub struct Fields<'a> {
    columns: HashMap<String, Vec<&'a Object>>,
    by_table: HashMap<(String, String), &'a Object>,
    by_name: HashMap<String, Vec<&'a Object>>,
}

pub fn steps(object: &Object) -> Vec<(Step, Template)> {
    let table = (Step::Table, Template::from(&object.table));
    let step = match object.kind {
        ObjectKind::Table | ObjectKind::Partition | ObjectKind::RefreshPolicy => return vec![table],
        ObjectKind::Role | ObjectKind::TablePermission => return vec![(Step::Role, (&object.name).into())],
        ObjectKind::Column => Step::Column,
        ObjectKind::Measure => Step::Measure,
        ObjectKind::Hierarchy => Step::Hierarchy,
        ObjectKind::CalculationItem => Step::CalculationItem,
        ObjectKind::Calendar => Step::Calendar,
        ObjectKind::Relationship => Step::Relationship,
        ObjectKind::Expression => Step::Expression,
        ObjectKind::Function => Step::Function,
        ObjectKind::Perspective => Step::Perspective,
    };
    let own = (step, Template::from(&object.name));
    if object.table.is_empty() { vec![own] } else { vec![table, own] }
}

/// Whether the columns of a table at the place at hand all matter.
struct Brackets<'t> {
    /// Of each open parenthesis: its function, and whether they matter in its first argument.
    open: Vec<(&'t str, bool)>,
    in_first_argument: Vec<bool>,
    gives: Gives,
}

impl<'t> Brackets<'t> {
    fn take(&mut self, token: &Token, before: Option<&Token<'t>>) {
        if token.is("(") {
            let function = before
                .filter(|it| it.kind == Kind::Word && !is_among(it.text, "RETURN EVALUATE"))
                .map_or("", |it| it.text);
            let passes = function.is_empty() || is_among(function, PASS_ROWS_ON);
            self.open.push((function, is_among(function, TAKE_WHOLE_ROWS) || (passes && self.whole_rows_matter())));
            self.in_first_argument.push(true);
        } else if token.is(")") {
            self.open.pop();
            self.in_first_argument.pop();
        } else if let (true, Some(first)) = (token.is(","), self.in_first_argument.last_mut()) {
            *first = false;
        }
    }

    fn whole_rows_matter(&self) -> bool {
        let Some(&(function, matter)) = self.open.last() else { return self.gives == Gives::Table };
        matter
            && (self.in_first_argument.last() == Some(&true)
                || is_among(function, TAKE_WHOLE_ROWS)
                || is_among(function, PASS_ANY_ON))
    }
}

impl<'a> Fields<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut fields = Self { columns: HashMap::new(), by_table: HashMap::new(), by_name: HashMap::new() };
        for object in &model.objects {
            if matches!(object.kind, ObjectKind::Column | ObjectKind::Measure) {
                fields.by_table.insert((object.table.to_lowercase(), object.name.to_lowercase()), object);
            }
            if object.kind == ObjectKind::Column {
                fields.columns.entry(object.table.to_lowercase()).or_default().push(object);
            }
            fields.by_name.entry(object.name.to_lowercase()).or_default().push(object);
        }
        fields
    }

    pub fn columns(&self, table: &str) -> &[&'a Object] {
        self.columns.get(&table.to_lowercase()).map_or(&[], Vec::as_slice)
    }

    pub fn named(&self, name: &str, kind: ObjectKind) -> impl Iterator<Item = &'a Object> {
        self.by_name.get(&name.to_lowercase()).into_iter().flatten().copied().filter(move |object| object.kind == kind)
    }

    pub fn in_table(&self, table: &str, name: &str) -> Option<&'a Object> {
        self.by_table.get(&(table.to_lowercase(), name.to_lowercase())).copied()
    }

    /// A measure is found by its name alone, since it can move between tables. So is one that a KPI is of.
    pub fn field(&self, table: &str, name: &str) -> Option<&'a Object> {
        let measure = |name: &str| self.named(name, ObjectKind::Measure).next();
        let of_a_kpi = || {
            let (own, part) = name.strip_prefix('_')?.rsplit_once(' ')?;
            if matches!(part, "Status" | "Goal" | "Trend") { measure(own) } else { None }
        };
        self.in_table(table, name).or_else(|| measure(name)).or_else(of_a_kpi)
    }

    /// `own_table` is where a bare column is looked for first.
    pub fn references(&self, dax: &str, own_table: &str, gives: Gives) -> Vec<Found> {
        let tokens = code_tokens(dax, Language::Dax);
        let lower = |token: &Token| token.value().to_lowercase();
        let variables: HashSet<_> = tokens
            .windows(2)
            .filter(|pair| pair[0].text.eq_ignore_ascii_case("VAR"))
            .map(|pair| lower(&pair[1]))
            .collect();
        let made_up: HashSet<_> = tokens.iter().filter(|token| token.kind == Kind::Text).map(lower).collect();
        let table = |token: &Token| match token.kind {
            Kind::QuotedName => self.named(&token.value(), ObjectKind::Table).next(),
            Kind::Word if !variables.contains(&lower(token)) => self.named(token.text, ObjectKind::Table).next(),
            _ => None,
        };
        let mentioned: HashSet<_> = tokens.iter().filter_map(table).map(|table| &table.name).collect();
        // A variable can take a table to where its rows are compared.
        let compares_rows =
            !variables.is_empty() && tokens.iter().any(|it| is_among(it.text, "UNION INTERSECT EXCEPT"));
        let mut brackets = Brackets {
            open: Vec::new(),
            in_first_argument: Vec::new(),
            gives: if compares_rows { Gives::Table } else { gives },
        };
        let mut found = Vec::new();
        for (at, token) in tokens.iter().enumerate() {
            let before = tokens[..at].last();
            let after = tokens.get(at + 1);
            brackets.take(token, before);
            let mut add =
                |object: &Object, certainty| found.push(Found { steps: steps(object), certainty, line: token.line });
            // `'Date'[Day].[Year]` names a level of an automatic hierarchy.
            if matches!(token.kind, Kind::Symbol | Kind::Text | Kind::Number)
                || before.is_some_and(|before| before.is("."))
            {
                continue;
            }
            let name = token.value();
            if token.kind == Kind::Bracketed {
                let Some(owner) = before.filter(|it| it.kind == Kind::QuotedName || table(it).is_some()) else {
                    let is_made_up = made_up.contains(&name.to_lowercase());
                    for (object, certainty) in self.bare(&name, own_table, &mentioned) {
                        match (is_made_up, object.kind, certainty) {
                            (false, ..) | (_, ObjectKind::Measure, _) => add(object, certainty),
                            _ => add(object, Certainty::Inferred),
                        }
                    }
                    continue;
                };
                match self.field(&owner.value(), &name) {
                    Some(object) => add(object, Certainty::Literal),
                    None => {
                        let steps = vec![(Step::Table, owner.value().into()), (Step::Column, name.into())];
                        found.push(Found { steps, certainty: Certainty::Unresolved, line: token.line });
                    }
                }
            } else if token.kind == Kind::Word && after.is_some_and(|after| after.is("(")) {
                if let Some(function) = self.named(&name, ObjectKind::Function).next() {
                    add(function, Certainty::Literal);
                }
            } else if after.is_none_or(|after| after.kind != Kind::Bracketed) {
                if let Some(table) = table(token) {
                    add(table, Certainty::Literal);
                    for column in if brackets.whole_rows_matter() { self.columns(&table.name) } else { &[] } {
                        add(column, Certainty::Inferred);
                    }
                } else if let Some(calendar) = self.named(&name, ObjectKind::Calendar).next() {
                    add(calendar, Certainty::Literal);
                }
            }
        }
        found
    }

    /// What `[name]` can be. Outside its own table, a column belongs to whatever is being iterated.
    fn bare(&self, name: &str, own_table: &str, mentioned: &HashSet<&String>) -> Vec<(&'a Object, Certainty)> {
        let own = self.field(own_table, name);
        let mut found = Vec::from_iter(own.map(|object| (object, Certainty::Literal)));
        if own.is_some_and(|object| object.kind == ObjectKind::Measure) {
            return found;
        }
        let others = || self.named(name, ObjectKind::Column).filter(|column| column.table != own_table);
        found.extend(
            others().filter(|column| mentioned.contains(&column.table)).map(|column| (column, Certainty::Inferred)),
        );
        // A function or a variable can stand for a table that is never named.
        if found.is_empty() {
            found.extend(others().map(|column| (column, Certainty::Inferred)));
        }
        found
    }
}
