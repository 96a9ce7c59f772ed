//! Fields and conditions in words.

use std::fmt::{Display, Formatter, Result};

use super::Sort;
use super::expression::{Comparison, Expression, Field, Literal, TimeUnit};

const VALUES_NAMED: usize = 20;

fn listed<T: Display>(all: &[T]) -> String {
    all.iter().map(T::to_string).collect::<Vec<_>>().join(", ")
}

fn tuple(parts: &[Expression]) -> String {
    if parts.len() == 1 { listed(parts) } else { format!("({})", listed(parts)) }
}

fn values(rows: &[Vec<Expression>]) -> String {
    let named: Vec<_> = rows.iter().take(VALUES_NAMED).map(|row| tuple(row)).collect();
    match rows.len() {
        1 => named.concat(),
        count if count <= VALUES_NAMED => format!("one of {}", named.join(", ")),
        count => format!("one of {} and {} more", named.join(", "), count - VALUES_NAMED),
    }
}

impl Display for Field {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{}[{}]", self.table, self.name)
    }
}

impl Display for Sort {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{} {}", self.by, if self.is_descending { "descending" } else { "ascending" })
    }
}

impl Display for Literal {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Blank => f.write_str("blank"),
            Self::Text(text) => write!(f, "'{text}'"),
            Self::Number(digits) => f.write_str(digits),
            Self::Truth(truth) => write!(f, "{truth}"),
            Self::Moment(moment) => f.write_str(moment.to_string().trim_end_matches(" 00:00:00")),
        }
    }
}

impl Display for Expression {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Column(field) => write!(f, "{field}"),
            Self::Measure(field) | Self::OwnMeasure(field) => write!(f, "[{}]", field.name),
            Self::Level { hierarchy: field, level } | Self::DateLevel { column: field, level } => {
                write!(f, "{field}.[{level}]")
            }
            Self::Aggregate(function, of) => write!(f, "{function} of {of}"),
            Self::RowCount(table) => write!(f, "rows of {table}"),
            Self::Literal(literal) => write!(f, "{literal}"),
            Self::Now => f.write_str("now"),
            Self::Shifted(moment, amount, unit) => {
                let sign = if *amount < 0 { '-' } else { '+' };
                let count = amount.unsigned_abs();
                write!(f, "{moment} {sign} {count} {unit}{}", if count == 1 { "" } else { "s" })
            }
            Self::Span(moment, TimeUnit::Second) => write!(f, "{moment}"),
            Self::Span(moment, TimeUnit::Day) if **moment == Self::Now => f.write_str("today"),
            Self::Span(moment, unit) if **moment == Self::Now => write!(f, "this {unit}"),
            Self::Span(moment, unit) => write!(f, "the {unit} of ({moment})"),
            Self::Compare(left, comparison, right) => write!(f, "{left} {comparison} {right}"),
            Self::Between { value, low, high } => write!(f, "{value} is from {low} to {high}"),
            Self::In { fields, rows } => write!(f, "{} is {}", tuple(fields), values(rows)),
            Self::Top { fields, count, order } => {
                write!(f, "the first {count} of {} by {}", tuple(fields), listed(order))
            }
            Self::Contains(text, piece) => write!(f, "{text} contains {piece}"),
            Self::StartsWith(text, piece) => write!(f, "{text} starts with {piece}"),
            Self::Not(inner) => match &**inner {
                Self::In { fields, rows } => write!(f, "{} is not {}", tuple(fields), values(rows)),
                Self::Compare(left, Comparison::Equal, right) => write!(f, "{left} is not {right}"),
                other => write!(f, "not ({other})"),
            },
            Self::And(left, right) => write!(f, "{left} and {right}"),
            Self::Or(left, right) => write!(f, "({left} or {right})"),
            Self::Other(kind, fields) if fields.is_empty() => f.write_str(kind),
            Self::Other(kind, fields) => write!(f, "{kind} of {}", listed(fields)),
        }
    }
}
