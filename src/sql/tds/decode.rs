//! Turns wire values into cells. A value is exact or it is an error; none is rounded.

use std::borrow::Cow;

use chrono::{Days, NaiveDate, NaiveDateTime, TimeDelta};
use tiberius::time::{DateTime2, Time};
use tiberius::{Column, ColumnData, ColumnType};

use crate::error::{Error, Result};
use crate::table::Cell;
use crate::text::{decimal, iso_date_time, iso_time};

/// tiberius reads `money` as a double, which holds four decimals exactly only below 2^39.
const LARGEST_EXACT_MONEY: f64 = 549_755_813_888.0;

pub fn type_name(kind: ColumnType) -> &'static str {
    use ColumnType::*;
    match kind {
        Null => "null",
        Bit | Bitn => "bit",
        Int1 => "tinyint",
        Int2 => "smallint",
        Int4 | Intn => "int",
        Int8 => "bigint",
        Float4 => "real",
        Float8 | Floatn => "float",
        Money | Money4 => "money",
        Decimaln | Numericn => "decimal",
        Datetime4 => "smalldatetime",
        Datetime | Datetimen => "datetime",
        Daten => "date",
        Timen => "time",
        Datetime2 => "datetime2",
        DatetimeOffsetn => "datetimeoffset",
        Guid => "uniqueidentifier",
        BigVarBin | Image => "varbinary",
        BigBinary => "binary",
        BigVarChar | Text => "varchar",
        BigChar => "char",
        NVarchar | NText => "nvarchar",
        NChar => "nchar",
        Xml => "xml",
        Udt => "udt",
        SSVariant => "sql_variant",
    }
}

/// `utf8` says that the column's collation is UTF-8.
pub fn cell(column: &Column, data: ColumnData<'static>, utf8: bool) -> Result<Cell> {
    let kind = column.column_type();
    let inexact = |why: &str| Error::new(format!("The column `{}` ({}) {why}.", column.name(), type_name(kind)));
    let dated = |text: Option<Option<String>>| {
        text.map(|text| text.ok_or_else(|| inexact("holds a date or time outside the calendar")))
            .transpose()
            .map(Cell::from)
    };
    Ok(match data {
        ColumnData::Bit(value) => value.into(),
        ColumnData::U8(value) => value.map(i64::from).into(),
        ColumnData::I16(value) => value.map(i64::from).into(),
        ColumnData::I32(value) => value.map(i64::from).into(),
        ColumnData::I64(value) => value.into(),
        ColumnData::F32(value) => {
            value.map_or(Cell::Null, |value| Cell::float(value.is_finite(), format!("{value:?}")))
        }
        ColumnData::F64(None) => Cell::Null,
        ColumnData::F64(Some(value)) => match kind {
            // In a variant, money cannot be told from a float.
            ColumnType::Money | ColumnType::Money4 | ColumnType::SSVariant if value.abs() >= LARGEST_EXACT_MONEY => {
                let hint =
                    format!("Select CAST({} AS decimal(38,4)) in its place.", crate::sql::quote::name(column.name()));
                return Err(inexact("holds an amount too large to read exactly").hint(hint));
            }
            ColumnType::Money | ColumnType::Money4 => format!("{value:.4}").into(),
            _ => Cell::float(value.is_finite(), format!("{value:?}")),
        },
        ColumnData::Numeric(value) => value.map(|value| decimal(value.value(), value.scale().into())).into(),
        ColumnData::String(value) if utf8 && matches!(kind, ColumnType::BigVarChar | ColumnType::BigChar) => {
            value.map(restore_utf8).into()
        }
        ColumnData::String(value) => value.map(Cow::into_owned).into(),
        ColumnData::Xml(value) => value.map(|xml| xml.into_owned().into_string()).into(),
        ColumnData::Guid(value) => value.into(),
        ColumnData::Binary(value) => value.map(|bytes| format!("0x{}", hex::encode_upper(bytes))).into(),
        ColumnData::Date(value) => dated(value.map(|date| Some(day(1, date.days().into())?.date().to_string())))?,
        ColumnData::Time(value) => {
            dated(value.map(|time| Some(iso_time((day(1, 0)? + since_midnight(time)?).time()))))?
        }
        ColumnData::DateTime2(value) => dated(value.map(|value| moment(value).map(iso_date_time)))?,
        ColumnData::DateTimeOffset(value) => dated(value.map(|value| {
            let minutes = i64::from(value.offset());
            let local = moment(value.datetime2())?.checked_add_signed(TimeDelta::minutes(minutes))?;
            let sign = if minutes < 0 { '-' } else { '+' };
            Some(format!("{}{sign}{:02}:{:02}", iso_date_time(local), minutes.abs() / 60, minutes.abs() % 60))
        }))?,
        // It counts in 300ths of a second, which the engine itself shows to the nearest millisecond.
        ColumnData::DateTime(value) => dated(value.map(|value| {
            let milliseconds = (i64::from(value.seconds_fragments()) * 10 + 1) / 3;
            day(1900, value.days().into())?.checked_add_signed(TimeDelta::milliseconds(milliseconds)).map(iso_date_time)
        }))?,
        ColumnData::SmallDateTime(value) => dated(value.map(|value| {
            Some(iso_date_time(day(1900, value.days().into())? + TimeDelta::minutes(value.seconds_fragments().into())))
        }))?,
    })
}

/// Midnight, `days` after the start of `year`.
fn day(year: i32, days: i64) -> Option<NaiveDateTime> {
    let start = NaiveDate::from_ymd_opt(year, 1, 1)?;
    let span = Days::new(days.unsigned_abs());
    if days < 0 { start.checked_sub_days(span) } else { start.checked_add_days(span) }?.and_hms_opt(0, 0, 0)
}

fn since_midnight(time: Time) -> Option<TimeDelta> {
    let unit = 10_i64.pow(9_u32.checked_sub(time.scale().into())?);
    Some(TimeDelta::nanoseconds(i64::try_from(time.increments()).ok()?.checked_mul(unit)?))
}

fn moment(value: DateTime2) -> Option<NaiveDateTime> {
    day(1, value.date().days().into())?.checked_add_signed(since_midnight(value.time())?)
}

/// tiberius ignores a collation's UTF-8 bit and reads Windows-1252. That loses nothing, so it can be undone.
fn restore_utf8(misread: Cow<'static, str>) -> String {
    if misread.is_ascii() {
        return misread.into_owned();
    }
    let (bytes, _, unmappable) = encoding_rs::WINDOWS_1252.encode(&misread);
    let cut_inside_a_character =
        |error: std::str::Utf8Error| error.error_len().is_none() && bytes.len() == crate::sql::LAKEHOUSE_STRING_BYTES;
    if !unmappable && std::str::from_utf8(&bytes).err().is_none_or(cut_inside_a_character) {
        return String::from_utf8_lossy(&bytes).into_owned();
    }
    misread.into_owned()
}
