//! The expressions in which a report states its fields and conditions.

use super::Sort;
use crate::analysis::syntax::json::Json;

#[derive(Debug, Clone, PartialEq)]
pub struct Field {
    pub table: String,
    pub name: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Literal {
    Blank,
    Text(String),
    Number(String),
    Truth(bool),
    Moment(chrono::NaiveDateTime),
}

/// This and the next two are in the order of the numbers that stand for them.
#[derive(Debug, Clone, Copy, PartialEq, strum::FromRepr, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Aggregate {
    Sum,
    Average,
    #[strum(serialize = "distinct count")]
    DistinctCount,
    Minimum,
    Maximum,
    Count,
    Median,
    #[strum(serialize = "standard deviation")]
    StandardDeviation,
    Variance,
}

#[derive(Debug, Clone, Copy, PartialEq, strum::FromRepr, strum::Display)]
pub enum Comparison {
    #[strum(serialize = "is")]
    Equal,
    #[strum(serialize = ">")]
    Greater,
    #[strum(serialize = ">=")]
    GreaterOrEqual,
    #[strum(serialize = "<")]
    Less,
    #[strum(serialize = "<=")]
    LessOrEqual,
}

#[derive(Debug, Clone, Copy, PartialEq, strum::FromRepr, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum TimeUnit {
    Day,
    Week,
    Month,
    Year,
    Decade,
    Second,
    Minute,
    Hour,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Expression {
    Column(Field),
    Measure(Field),
    /// One that the report defines.
    OwnMeasure(Field),
    Level {
        hierarchy: Field,
        level: String,
    },
    /// Of a column's automatic date hierarchy.
    DateLevel {
        column: Field,
        level: String,
    },
    Aggregate(Aggregate, Box<Self>),
    /// Of the table of this name.
    RowCount(String),
    Literal(Literal),
    Now,
    Shifted(Box<Self>, i64, TimeUnit),
    /// The day, month or other span that a moment is in.
    Span(Box<Self>, TimeUnit),
    Compare(Box<Self>, Comparison, Box<Self>),
    Between {
        value: Box<Self>,
        low: Box<Self>,
        high: Box<Self>,
    },
    In {
        fields: Vec<Self>,
        rows: Vec<Vec<Self>>,
    },
    Top {
        fields: Vec<Self>,
        count: i64,
        order: Vec<Sort>,
    },
    Contains(Box<Self>, Box<Self>),
    StartsWith(Box<Self>, Box<Self>),
    Not(Box<Self>),
    And(Box<Self>, Box<Self>),
    Or(Box<Self>, Box<Self>),
    /// Its type as the file spells it, and the fields inside it.
    Other(String, Vec<Self>),
}

impl Expression {
    /// Itself and every expression inside it.
    pub fn parts(&self) -> Vec<&Self> {
        let mut all = vec![self];
        let mut next = 0;
        while let Some(&part) = all.get(next) {
            next += 1;
            match part {
                Self::Aggregate(_, inner) | Self::Shifted(inner, ..) | Self::Span(inner, _) | Self::Not(inner) => {
                    all.push(inner);
                }
                Self::Compare(left, _, right)
                | Self::Contains(left, right)
                | Self::StartsWith(left, right)
                | Self::And(left, right)
                | Self::Or(left, right) => all.extend([&**left, right]),
                Self::Between { value, low, high } => all.extend([&**value, low, high]),
                Self::In { fields, .. } | Self::Other(_, fields) => all.extend(fields),
                Self::Top { fields, order, .. } => all.extend(fields.iter().chain(order.iter().map(|sort| &sort.by))),
                _ => {}
            }
        }
        all
    }

    /// It is worked out for each row of a visual, and does not make the rows.
    pub fn is_a_value(&self) -> bool {
        matches!(self, Self::Measure(_) | Self::OwnMeasure(_) | Self::Aggregate(..) | Self::RowCount(_))
    }
}

/// What the aliases of a query stand for.
#[derive(Default)]
pub struct Query<'a> {
    sources: Vec<Json<'a>>,
}

impl<'a> Query<'a> {
    pub fn of(query: Json<'a>) -> Self {
        Self { sources: query.at("From").elements().collect() }
    }

    pub fn conditions(filter: Json<'a>) -> Vec<Expression> {
        let query = Self::of(filter);
        filter.at("Where").elements().map(|each| query.expression(each.at("Condition"))).collect()
    }

    pub fn order(&self, query: Json) -> Vec<Sort> {
        let sort = |by: Json| Sort {
            by: self.expression(by.at("Expression")),
            is_descending: by.at("Direction").text() == Some("2"),
        };
        query.at("OrderBy").elements().map(sort).collect()
    }

    pub fn expression(&self, json: Json) -> Expression {
        // Beside its one object, an expression can have names and annotations.
        let is_the_type = |(key, value): &(&str, Json)| *key != "Annotations" && value.text().is_none();
        let Some((kind, own)) = json.members().find(is_the_type) else {
            return Expression::Other("unknown".into(), Vec::new());
        };
        self.known(kind, own).unwrap_or_else(|| {
            let mut fields = Vec::new();
            self.fields_inside(own, &mut fields);
            Expression::Other(kind.to_owned(), fields)
        })
    }

    fn fields_inside(&self, json: Json, found: &mut Vec<Expression>) {
        let inner = Query::of(json);
        let query = if inner.sources.is_empty() { self } else { &inner };
        for element in json.elements() {
            query.fields_inside(element, found);
        }
        for (key, value) in json.members() {
            let is_a_field = matches!(key, "Column" | "Measure" | "HierarchyLevel");
            match if is_a_field { query.known(key, value) } else { None } {
                Some(field) => found.push(field),
                None => query.fields_inside(value, found),
            }
        }
    }

    fn source<'j>(&self, reference: Json<'j>) -> Json<'j>
    where
        'a: 'j,
    {
        let alias = reference.at("Source").text();
        let found = self.sources.iter().find(|source| alias.is_some() && source.at("Name").text() == alias);
        found.copied().unwrap_or(reference)
    }

    fn field(&self, own: Json, key: &str) -> Option<Field> {
        let table = self.source(own.at("Expression.SourceRef")).at("Entity").text()?;
        Some(Field { table: table.to_owned(), name: own.at(key).text()?.to_owned() })
    }

    fn known(&self, kind: &str, own: Json) -> Option<Expression> {
        let inner = |key: &str| Box::new(self.expression(own.at(key)));
        let number = |key: &str| usize::try_from(own.at(key).whole_number()?).ok();
        let list = |json: Json| json.elements().map(|each| self.expression(each)).collect::<Vec<_>>();
        Some(match kind {
            "Column" => Expression::Column(self.field(own, "Property")?),
            "Measure" if self.source(own.at("Expression.SourceRef")).at("Schema").exists() => {
                Expression::OwnMeasure(self.field(own, "Property")?)
            }
            "Measure" => Expression::Measure(self.field(own, "Property")?),
            "HierarchyLevel" => {
                let level = own.at("Level").text()?.to_owned();
                let hierarchy = own.at("Expression.Hierarchy");
                match self.field(hierarchy.at("Expression.PropertyVariationSource"), "Property") {
                    Some(column) => Expression::DateLevel { column, level },
                    None => Expression::Level { hierarchy: self.field(hierarchy, "Hierarchy")?, level },
                }
            }
            "Aggregation" if own.at("Expression.SourceRef").exists() && number("Function") == Some(2) => {
                Expression::RowCount(self.source(own.at("Expression.SourceRef")).at("Entity").text()?.to_owned())
            }
            "Aggregation" => Expression::Aggregate(Aggregate::from_repr(number("Function")?)?, inner("Expression")),
            "Literal" => Expression::Literal(literal(own.at("Value").text()?)?),
            "Now" => Expression::Now,
            "DateAdd" => Expression::Shifted(
                inner("Expression"),
                own.at("Amount").whole_number()?,
                TimeUnit::from_repr(number("TimeUnit")?)?,
            ),
            "DateSpan" => Expression::Span(inner("Expression"), TimeUnit::from_repr(number("TimeUnit")?)?),
            "Comparison" => {
                Expression::Compare(inner("Left"), Comparison::from_repr(number("ComparisonKind")?)?, inner("Right"))
            }
            "Between" => {
                Expression::Between { value: inner("Expression"), low: inner("LowerBound"), high: inner("UpperBound") }
            }
            "In" if own.at("Table").exists() => {
                let subquery = self.source(own.at("Table.SourceRef")).at("Expression.Subquery.Query");
                let count = subquery.at("Top").whole_number()?;
                Expression::Top {
                    fields: list(own.at("Expressions")),
                    count,
                    order: Query::of(subquery).order(subquery),
                }
            }
            "In" => Expression::In {
                fields: list(own.at("Expressions")),
                rows: own.at("Values").elements().map(list).collect(),
            },
            "Contains" => Expression::Contains(inner("Left"), inner("Right")),
            "StartsWith" => Expression::StartsWith(inner("Left"), inner("Right")),
            "Not" => Expression::Not(inner("Expression")),
            "And" => Expression::And(inner("Left"), inner("Right")),
            "Or" => Expression::Or(inner("Left"), inner("Right")),
            _ => return None,
        })
    }
}

/// As in `'O''Neil'`, `12L`, `1.5D` and `datetime'2024-01-31T00:00:00'`.
fn literal(spelling: &str) -> Option<Literal> {
    if let Some(text) = spelling.strip_prefix('\'') {
        return Some(Literal::Text(text.strip_suffix('\'')?.replace("''", "'")));
    }
    if let Some(moment) = spelling.strip_prefix("datetime'") {
        return moment.strip_suffix('\'')?.parse().ok().map(Literal::Moment);
    }
    match spelling {
        "null" => Some(Literal::Blank),
        "true" | "false" => Some(Literal::Truth(spelling == "true")),
        _ => {
            let digits = spelling.trim_end_matches(['L', 'D', 'M']);
            if digits.parse::<f64>().ok()?.is_finite() { Some(Literal::Number(digits.to_owned())) } else { None }
        }
    }
}
