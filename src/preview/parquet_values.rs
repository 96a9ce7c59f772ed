//! Parquet's values as exact cells.

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::record::Field;
use parquet::schema::types::Type;
use serde_json::Value;

use super::room::text_cell;
use crate::table::Cell;
use crate::text::{decimal, iso_date_time, iso_time};

pub fn moment(since_epoch: TimeDelta, utc: bool) -> Cell {
    DateTime::UNIX_EPOCH
        .checked_add_signed(since_epoch)
        .map(|moment| iso_date_time(moment.naive_utc()) + if utc { "Z" } else { "" })
        .into()
}

/// `kind` is the field's place in the schema, which alone tells a count of nanoseconds from a plain number.
pub fn cell(field: &Field, kind: Option<&Type>) -> Cell {
    let logical = kind.and_then(|kind| kind.get_basic_info().logical_type_ref());
    let utc = !matches!(logical, Some(LogicalType::Timestamp(stamp)) if !stamp.is_adjusted_to_u_t_c);
    let time = |since_midnight| Cell::from(iso_time(NaiveTime::MIN + since_midnight));
    match (field, logical) {
        (Field::Long(count), Some(LogicalType::Timestamp(stamp))) if stamp.unit == TimeUnit::NANOS => {
            moment(TimeDelta::nanoseconds(*count), utc)
        }
        (Field::Long(count), Some(LogicalType::Time(_))) => time(TimeDelta::nanoseconds(*count)),
        (Field::TimestampMicros(count), _) => moment(TimeDelta::microseconds(*count), utc),
        (Field::TimestampMillis(count), _) => {
            TimeDelta::try_milliseconds(*count).map_or(Cell::Null, |since| moment(since, utc))
        }
        (Field::TimeMicros(count), _) => time(TimeDelta::microseconds(*count)),
        (Field::TimeMillis(count), _) => time(TimeDelta::milliseconds((*count).into())),
        (Field::Date(days), _) => NaiveDate::from_epoch_days(*days).map(|date| date.to_string()).into(),
        (Field::Float16(number), _) => Cell::float(number.is_finite(), format!("{:?}", number.to_f32())),
        (Field::Float(number), _) => Cell::float(number.is_finite(), format!("{number:?}")),
        (Field::Double(number), _) => Cell::float(number.is_finite(), format!("{number:?}")),
        (Field::ULong(number), _) => i64::try_from(*number).map_or_else(|_| number.to_string().into(), Cell::Int),
        (Field::Decimal(number), _) if number.data().len() <= 16 => {
            let sign = if number.data().first().is_some_and(|byte| *byte >= 0x80) { -1 } else { 0 };
            decimal(
                number.data().iter().fold(sign, |units: i128, &byte| units << 8 | i128::from(byte)),
                number.scale().unsigned_abs() as usize,
            )
            .into()
        }
        (Field::Bytes(bytes), Some(LogicalType::Uuid)) => uuid::Uuid::from_slice(bytes.data()).ok().into(),
        (Field::Bytes(bytes), _) => format!("0x{}", hex::encode_upper(bytes.data())).into(),
        (Field::Group(_) | Field::ListInternal(_) | Field::MapInternal(_), _) => {
            Cell::Json(json(field, kind).to_string())
        }
        (Field::Str(text), _) => text_cell(text),
        (other, _) => Cell::from(&other.to_json_value()),
    }
}

pub fn json(field: &Field, kind: Option<&Type>) -> Value {
    match field {
        Field::Group(row) => {
            let members = row.get_column_iter().enumerate();
            members.map(|(index, (name, value))| (name.clone(), json(value, child(kind, index)))).collect()
        }
        Field::ListInternal(list) => list.elements().iter().map(|value| json(value, element(kind))).collect(),
        Field::MapInternal(map) => {
            let entry = child(kind, 0);
            let member = |(key, value): &(Field, Field)| {
                (cell(key, child(entry, 0)).text().into_owned(), json(value, child(entry, 1)))
            };
            map.entries().iter().map(member).collect()
        }
        Field::Str(text) => text.as_str().into(),
        plain => {
            let mut text = String::new();
            cell(plain, kind).write_json(&mut text);
            serde_json::from_str(&text).unwrap_or_default()
        }
    }
}

fn child(kind: Option<&Type>, index: usize) -> Option<&Type> {
    let group = kind.filter(|kind| kind.is_group())?;
    group.get_fields().get(index).map(|field| &**field)
}

/// A list wraps its element in a repeated group. Older writers repeat the element itself.
fn element(list: Option<&Type>) -> Option<&Type> {
    if list?.get_basic_info().converted_type() != ConvertedType::LIST {
        return list;
    }
    let repeated = child(list, 0)?;
    let is_wrapper = repeated.is_group()
        && repeated.get_fields().len() == 1
        && repeated.name() != "array"
        && !repeated.name().ends_with("_tuple");
    if is_wrapper { child(Some(repeated), 0) } else { Some(repeated) }
}
