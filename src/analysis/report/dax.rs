//! The DAX query that gives a visual's numbers, as the report was saved. What it cannot give exactly, it refuses.

use super::expression::{Aggregate, Comparison, Expression, Field, Literal, TimeUnit};
use super::{Page, Report, Visual, conditions};
use crate::analysis::model::dax_name;

/// The error is what stands in the way.
type Dax = Result<String, String>;

/// `None` for a visual that shows no number.
pub fn query(report: &Report, page: &Page, visual: &Visual) -> Option<Dax> {
    let is_a_number = |shown: &Expression| shown.is_a_value() || matches!(shown, Expression::Other(..));
    if visual.projections.iter().any(|it| is_a_number(&it.expression)) {
        Some(write(report, page, visual))
    } else {
        None
    }
}

fn write(report: &Report, page: &Page, visual: &Visual) -> Dax {
    if matches!(&*visual.kind, "decompositionTreeVisual" | "keyDriversVisual") {
        return Err("it runs several queries of its own".into());
    }
    if visual.has_field_parameter {
        return Err("a field parameter chooses its fields".into());
    }
    let mut columns = Vec::new();
    let mut values = Vec::new();
    for shown in visual.projections.iter().filter(|it| !it.is_folded).map(|it| &it.expression) {
        let list = if shown.is_a_value() { &mut values } else { &mut columns };
        if !list.contains(&shown) {
            list.push(shown);
        }
    }
    let mut arguments = columns.iter().map(|each| column(each)).collect::<Result<Vec<_>, _>>()?;
    let mut on_rows = Vec::new();
    let own = conditions(&report.filters).chain(conditions(&page.filters)).chain(conditions(&visual.filters));
    let applied: Vec<_> = own.chain(report.slicers_on(page, visual)).collect();
    for &condition in &applied {
        if matches!(condition, Expression::Top { .. }) {
            return Err("a Top N filter".into());
        } else if condition.parts().iter().any(|part| part.is_a_value()) {
            on_rows.push(condition);
        } else {
            arguments.push(filter_table(condition)?);
        }
    }
    // A chart with a legend, or a matrix, tests a measure at a level that the file does not state.
    if !on_rows.is_empty() && (columns.is_empty() || (columns.len() > 1 && visual.kind != "tableEx")) {
        return Err("a filter on a measure, at a level that is not stated".into());
    }
    for shown in &values {
        arguments.push(format!("{}, {}", quoted(&heading(shown)), scalar(shown)?));
    }
    let in_the_result = |value: &Expression| if value.is_a_value() { Ok(bracketed(value)) } else { scalar(value) };
    let mut tests = Vec::new();
    for condition in on_rows {
        for tested in condition.parts().into_iter().filter(|part| part.is_a_value()) {
            if !values.contains(&tested) {
                arguments.push(format!("{}, IGNORE({})", quoted(&heading(tested)), scalar(tested)?));
                values.push(tested);
            }
        }
        tests.push(test(condition, &in_the_result)?);
    }
    let mut table = format!("SUMMARIZECOLUMNS({})", arguments.join(", "));
    if !tests.is_empty() {
        table = format!("FILTER({table}, {})", tests.join(" && "));
    }
    let mut dax = String::new();
    if values.iter().any(|value| matches!(value, Expression::OwnMeasure(_))) {
        dax.push_str("DEFINE\n");
        for (field, expression) in &report.measures {
            dax.push_str(&format!("MEASURE {} = {expression}\n", name(field)));
        }
    }
    dax.push_str(&format!("EVALUATE {table}"));
    let mut order = Vec::new();
    for sort in visual.sort.iter().filter(|sort| values.contains(&&sort.by) || columns.contains(&&sort.by)) {
        let by = if sort.by.is_a_value() { bracketed(&sort.by) } else { column(&sort.by)? };
        order.push(if sort.is_descending { format!("{by} DESC") } else { by });
    }
    if !order.is_empty() && !columns.is_empty() {
        dax.push_str(&format!(" ORDER BY {}", order.join(", ")));
    }
    Ok(dax)
}

fn name(field: &Field) -> String {
    dax_name(&field.table, &field.name)
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

/// A value's name in the result. It is not a measure's own, which would hide the column from the filter around it.
fn heading(value: &Expression) -> String {
    match value {
        Expression::Measure(field) | Expression::OwnMeasure(field) => format!("@{}", field.name),
        other => format!("@{}", other.to_string().replace('[', ".").replace(']', "")),
    }
}

fn bracketed(value: &Expression) -> String {
    format!("[{}]", heading(value).replace(']', "]]"))
}

fn obstacle(expression: &Expression) -> String {
    match expression {
        Expression::Level { .. } | Expression::DateLevel { .. } => "a level of a hierarchy".into(),
        Expression::Other(kind, _) => format!("its {kind}"),
        other => format!("a condition with {other}"),
    }
}

fn column(expression: &Expression) -> Dax {
    match expression {
        Expression::Column(field) => Ok(name(field)),
        other => Err(obstacle(other)),
    }
}

fn scalar(expression: &Expression) -> Dax {
    Ok(match expression {
        Expression::Column(field) => name(field),
        Expression::Measure(field) | Expression::OwnMeasure(field) => format!("[{}]", field.name.replace(']', "]]")),
        Expression::Aggregate(function, of) => {
            let function = match function {
                Aggregate::Sum => "SUM",
                Aggregate::Average => "AVERAGE",
                Aggregate::DistinctCount => "DISTINCTCOUNT",
                Aggregate::Minimum => "MIN",
                Aggregate::Maximum => "MAX",
                Aggregate::Count => "COUNTA",
                Aggregate::Median => "MEDIAN",
                Aggregate::StandardDeviation => "STDEV.P",
                Aggregate::Variance => "VAR.P",
            };
            format!("{function}({})", column(of)?)
        }
        Expression::RowCount(table) => format!("COUNTROWS('{}')", table.replace('\'', "''")),
        Expression::Literal(Literal::Blank) => "BLANK()".into(),
        Expression::Literal(Literal::Text(text)) => quoted(text),
        Expression::Literal(Literal::Number(digits)) => digits.clone(),
        Expression::Literal(Literal::Truth(truth)) => if *truth { "TRUE()" } else { "FALSE()" }.into(),
        Expression::Literal(Literal::Moment(moment)) => format!("dt\"{}\"", moment.format("%FT%T%.f")),
        other => return Err(obstacle(other)),
    })
}

/// The day of a moment. The service counts days in UTC.
fn day(moment: &Expression) -> Dax {
    match moment {
        Expression::Now => Ok("UTCTODAY()".into()),
        Expression::Literal(Literal::Moment(moment)) => Ok(format!("dt\"{}\"", moment.date())),
        Expression::Shifted(from, amount, TimeUnit::Day) => Ok(format!("{} + {amount}", day(from)?)),
        Expression::Shifted(from, amount, TimeUnit::Week) => Ok(format!("{} + 7 * {amount}", day(from)?)),
        Expression::Shifted(from, amount, TimeUnit::Month) => Ok(format!("EDATE({}, {amount})", day(from)?)),
        Expression::Shifted(from, amount, TimeUnit::Year) => Ok(format!("EDATE({}, 12 * {amount})", day(from)?)),
        other => Err(obstacle(other)),
    }
}

/// `after` is the first moment that is not in the span.
fn against_a_span(value: &str, comparison: Comparison, start: &str, after: &str) -> String {
    match comparison {
        Comparison::Equal => format!("({value} >= {start} && {value} < {after})"),
        Comparison::Greater => format!("{value} >= {after}"),
        Comparison::LessOrEqual => format!("{value} < {after}"),
        Comparison::GreaterOrEqual | Comparison::Less => format!("{value} {comparison} {start}"),
    }
}

fn compare(value: &str, comparison: Comparison, bound: &Expression) -> Dax {
    match (bound, comparison) {
        (Expression::Span(moment, unit @ (TimeUnit::Day | TimeUnit::Month | TimeUnit::Year)), _) => {
            let day = day(moment)?;
            let (start, after) = match unit {
                TimeUnit::Day => (day.clone(), format!("{day} + 1")),
                TimeUnit::Month => (format!("EOMONTH({day}, -1) + 1"), format!("EOMONTH({day}, 0) + 1")),
                _ => (format!("DATE(YEAR({day}), 1, 1)"), format!("DATE(YEAR({day}) + 1, 1, 1)")),
            };
            Ok(against_a_span(value, comparison, &start, &after))
        }
        (Expression::Span(moment, TimeUnit::Second), _) => {
            let start = scalar(moment)?;
            Ok(against_a_span(value, comparison, &start, &format!("{start} + TIME(0, 0, 1)")))
        }
        // A single `=` would take a blank for 0.
        (_, Comparison::Equal) => Ok(format!("{value} == {}", scalar(bound)?)),
        _ => Ok(format!("{value} {comparison} {}", scalar(bound)?)),
    }
}

fn table_of(rows: &[Vec<Expression>]) -> Dax {
    let mut written = Vec::new();
    for row in rows {
        let cells = row.iter().map(scalar).collect::<Result<Vec<_>, _>>()?.join(", ");
        written.push(if row.len() == 1 { cells } else { format!("({cells})") });
    }
    if written.is_empty() { Err("a filter with no values".into()) } else { Ok(format!("{{{}}}", written.join(", "))) }
}

/// `operand` writes what is tested.
fn test(condition: &Expression, operand: &dyn Fn(&Expression) -> Dax) -> Dax {
    Ok(match condition {
        Expression::Compare(left, comparison, right) => compare(&operand(left)?, *comparison, right)?,
        Expression::Between { value, low, high } => {
            let value = operand(value)?;
            let from = compare(&value, Comparison::GreaterOrEqual, low)?;
            format!("({from} && {})", compare(&value, Comparison::LessOrEqual, high)?)
        }
        Expression::In { fields, rows } if fields.len() == 1 => {
            format!("{} IN {}", operand(&fields[0])?, table_of(rows)?)
        }
        Expression::Contains(text, piece) => format!("SEARCH({}, {}, 1, 0) >= 1", scalar(piece)?, operand(text)?),
        Expression::StartsWith(text, piece) => format!("SEARCH({}, {}, 1, 0) = 1", scalar(piece)?, operand(text)?),
        Expression::Not(inner) => format!("NOT({})", test(inner, operand)?),
        Expression::And(left, right) => format!("({} && {})", test(left, operand)?, test(right, operand)?),
        Expression::Or(left, right) => format!("({} || {})", test(left, operand)?, test(right, operand)?),
        other => return Err(obstacle(other)),
    })
}

fn filter_table(condition: &Expression) -> Dax {
    if let Expression::In { fields, rows } = condition {
        let columns = fields.iter().map(column).collect::<Result<Vec<_>, _>>()?;
        return Ok(format!("TREATAS({}, {})", table_of(rows)?, columns.join(", ")));
    }
    let test = test(condition, &scalar)?;
    let mut columns: Vec<_> = condition.parts().into_iter().filter_map(|part| column(part).ok()).collect();
    columns.dedup();
    match &columns[..] {
        [only] => Ok(format!("FILTER(KEEPFILTERS(VALUES({only})), {test})")),
        _ => Err("a condition on several columns".into()),
    }
}
