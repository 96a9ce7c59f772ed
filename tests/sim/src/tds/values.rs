//! Writes types and values as the declared column type dictates.

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike};
use rusqlite::types::ValueRef;

use super::tokens::{long_text, short_text, utf16};
use crate::engine::{SqlType, text_of};

/// How `varchar` travels.
#[derive(Clone, Copy, PartialEq)]
pub enum TextStyle {
    Utf8,
    /// As nvarchar: a UTF-8 collation, and a client that did not ask for UTF-8.
    Utf16,
    Windows1252,
}

impl TextStyle {
    pub fn collation(self) -> [u8; 5] {
        match self {
            Self::Utf8 => [0x09, 0x04, 0x00, 0x26, 0x00],
            Self::Utf16 => [0x09, 0x04, 0x00, 0x22, 0x00],
            Self::Windows1252 => [0x09, 0x04, 0xd0, 0x00, 0x34],
        }
    }
}

const MAX: usize = 0xffff;

fn is_wide(kind: &SqlType, style: TextStyle) -> bool {
    kind.name.starts_with('n') || style == TextStyle::Utf16
}

/// The declared size in bytes on the wire, or `MAX`.
fn capacity(kind: &SqlType, style: TextStyle) -> usize {
    let unit = if kind.is_text() && is_wide(kind, style) { 2 } else { 1 };
    kind.size.map(|size| size * unit).filter(|bytes| *bytes <= 8000).unwrap_or(MAX)
}

fn fixed_width(kind: &SqlType) -> Option<(u8, usize)> {
    Some(match &*kind.name {
        "bit" => (0x68, 1),
        "tinyint" => (0x26, 1),
        "smallint" => (0x26, 2),
        "int" => (0x26, 4),
        "bigint" => (0x26, 8),
        "real" => (0x6d, 4),
        "float" => (0x6d, 8),
        "smallmoney" => (0x6e, 4),
        "money" => (0x6e, 8),
        "smalldatetime" => (0x6f, 4),
        "datetime" => (0x6f, 8),
        "uniqueidentifier" => (0x24, 16),
        _ => return None,
    })
}

fn decimal_width(precision: usize) -> usize {
    [9, 19, 28, 38].iter().position(|most| precision <= *most).unwrap() * 4 + 5
}

pub fn type_info(kind: &SqlType, style: TextStyle) -> Vec<u8> {
    if let Some((id, width)) = fixed_width(kind) {
        return vec![id, width as u8];
    }
    let size = (capacity(kind, style) as u16).to_le_bytes();
    let (unbounded, table_name) = (i32::MAX.to_le_bytes(), [&[1][..], &long_text("t")].concat());
    match &*kind.name {
        "decimal" | "numeric" => {
            vec![0x6a, decimal_width(kind.precision()) as u8, kind.precision() as u8, kind.scale as u8]
        }
        "date" => vec![0x28],
        "time" => vec![0x29, kind.digits() as u8],
        "datetime2" => vec![0x2a, kind.digits() as u8],
        "datetimeoffset" => vec![0x2b, kind.digits() as u8],
        "binary" => [&[0xad][..], &size].concat(),
        "varbinary" => [&[0xa5][..], &size].concat(),
        "xml" => vec![0xf1, 0],
        // To a driver that does not know the type, it is UTF-8 text, whatever the database's collation.
        "json" => [&[0xa7, 0xff, 0xff][..], &TextStyle::Utf8.collation()].concat(),
        "hierarchyid" => [
            &[0xf0, 0x7c, 3][..],
            &short_text("db"),
            &short_text("sys"),
            &short_text("hierarchyid"),
            &long_text("SqlHierarchyId"),
        ]
        .concat(),
        "sql_variant" => [&[0x62][..], &8009_u32.to_le_bytes()].concat(),
        "image" => [&[0x22][..], &unbounded, &table_name].concat(),
        "text" => [&[0x23][..], &unbounded, &style.collation(), &table_name].concat(),
        "ntext" => [&[0x63][..], &unbounded, &style.collation(), &table_name].concat(),
        name => {
            let id = 0xa7
                + if is_wide(kind, style) { 0x40 } else { 0 }
                + if name.contains("var") || size == [0xff; 2] { 0 } else { 8 };
            [&[id][..], &size, &style.collation()].concat()
        }
    }
}

/// `None` if the value does not fit the type.
pub fn write(out: &mut Vec<u8>, kind: &SqlType, value: ValueRef, style: TextStyle) -> Option<()> {
    let bytes = if value == ValueRef::Null { None } else { Some(payload(kind, value, style)?) };
    let length = bytes.as_ref().map(Vec::len);
    let bytes = bytes.unwrap_or_default();
    let variable = kind.is_text() || kind.name.ends_with("binary");
    match (&*kind.name, length) {
        ("sql_variant", _) => out.extend((bytes.len() as u32).to_le_bytes()),
        ("text" | "ntext" | "image", None) => out.push(0),
        ("text" | "ntext" | "image", Some(length)) => {
            out.extend([16].into_iter().chain([0; 24]).chain((length as u32).to_le_bytes()))
        }
        (name, _) if matches!(name, "xml" | "json" | "hierarchyid") || (variable && capacity(kind, style) == MAX) => {
            out.extend(length.map_or(u64::MAX, |length| length as u64).to_le_bytes());
            // An odd size, so that chunks end inside characters.
            for chunk in bytes.chunks(3001).chain(length.map(|_| &[][..])) {
                out.extend((chunk.len() as u32).to_le_bytes());
                out.extend(chunk);
            }
            return Some(());
        }
        _ if variable => out.extend((length.unwrap_or(MAX) as u16).to_le_bytes()),
        _ => out.push(bytes.len() as u8),
    }
    out.extend(bytes);
    Some(())
}

fn payload(kind: &SqlType, value: ValueRef, style: TextStyle) -> Option<Vec<u8>> {
    let text = || text_of(value);
    let width = fixed_width(kind).map_or(0, |(_, width)| width);
    Some(match &*kind.name {
        "bit" | "tinyint" | "smallint" | "int" | "bigint" => {
            let number = value.as_i64().ok().or_else(|| text().split('.').next()?.parse().ok())?;
            let fits =
                if width == 1 { (0..=255).contains(&number) } else { matches!(number >> (8 * width - 1), 0 | -1) };
            fits.then(|| number.to_le_bytes()[..width].to_vec())?
        }
        "real" => text().parse::<f32>().ok()?.to_le_bytes().into(),
        "float" => text().parse::<f64>().ok()?.to_le_bytes().into(),
        "decimal" | "numeric" => {
            let units =
                units(value, kind.scale).filter(|units| units.unsigned_abs() < 10_u128.pow(kind.precision() as u32))?;
            [&[u8::from(units >= 0)][..], &units.unsigned_abs().to_le_bytes()[..decimal_width(kind.precision()) - 1]]
                .concat()
        }
        "smallmoney" => i32::try_from(units(value, 4)?).ok()?.to_le_bytes().into(),
        "money" => i64::try_from(units(value, 4)?).ok()?.rotate_left(32).to_le_bytes().into(),
        "uniqueidentifier" => text().parse::<uuid::Uuid>().ok()?.to_bytes_le().into(),
        "date" | "time" | "datetime2" | "datetimeoffset" | "datetime" | "smalldatetime" => temporal(kind, &text())?,
        "binary" | "varbinary" | "image" | "hierarchyid" => value.as_bytes().ok()?.to_vec(),
        "xml" | "ntext" => utf16(&text()),
        "json" => text().as_bytes().to_vec(),
        "sql_variant" => match value {
            ValueRef::Integer(number) => [&[0x7f, 0][..], &number.to_le_bytes()].concat(),
            ValueRef::Real(number) => [&[0x3e, 0][..], &number.to_le_bytes()].concat(),
            _ => [&[0xe7, 7][..], &style.collation(), &8000_u16.to_le_bytes(), &utf16(&text())].concat(),
        },
        _ => string(kind, &text(), style),
    })
}

/// A longer string is cut to the declared bytes without a word, as a lakehouse's endpoint does.
fn string(kind: &SqlType, text: &str, style: TextStyle) -> Vec<u8> {
    let padded = if matches!(&*kind.name, "char" | "nchar") {
        format!("{text:0$}", kind.size.unwrap_or(1))
    } else {
        text.to_owned()
    };
    let most = kind.size.unwrap_or(usize::MAX / 2);
    let (mut bytes, most) = match style {
        _ if kind.name.starts_with('n') => (utf16(&padded), 2 * most),
        TextStyle::Utf16 => (utf16(&padded[..padded.floor_char_boundary(most)]), 2 * most),
        TextStyle::Utf8 => (padded.into_bytes(), most),
        TextStyle::Windows1252 => (encoding_rs::WINDOWS_1252.encode(&padded).0.into_owned(), most),
    };
    bytes.truncate(most);
    bytes
}

fn units(value: ValueRef, scale: usize) -> Option<i128> {
    let text = if let ValueRef::Real(number) = value { format!("{number:.scale$}").into() } else { text_of(value) };
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    format!("{whole}{fraction:0<scale$.scale$}").parse().ok()
}

fn temporal(kind: &SqlType, text: &str) -> Option<Vec<u8>> {
    let (local, offset) = match text.len().checked_sub(6).filter(|at| *at > 10).and_then(|at| text.split_at_checked(at))
    {
        Some((local, offset)) if offset.starts_with(['+', '-']) => {
            (local, offset.parse::<chrono::FixedOffset>().ok()?.local_minus_utc() / 60)
        }
        _ => (text, 0),
    };
    let base = NaiveDate::from_ymd_opt(1900, 1, 1)?;
    let moment = (local.replace(' ', "T").parse::<NaiveDateTime>().ok())
        .or_else(|| Some(local.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN)))
        .or_else(|| Some(base.and_time(local.parse().ok()?)))?
        - TimeDelta::minutes(offset.into());
    let nanoseconds = u64::from(moment.num_seconds_from_midnight()) * 1_000_000_000 + u64::from(moment.nanosecond());
    let date = &(moment.num_days_from_ce() - 1).to_le_bytes()[..3];
    let time =
        &(nanoseconds / 10_u64.pow(9 - kind.digits() as u32)).to_le_bytes()[..[3, 3, 3, 4, 4, 5, 5, 5][kind.digits()]];
    let days = (moment.date() - base).num_days();
    Some(match &*kind.name {
        "date" => date.to_vec(),
        "time" => time.to_vec(),
        "datetime2" => [time, date].concat(),
        "datetimeoffset" => [time, date, &(offset as i16).to_le_bytes()].concat(),
        "datetime" => {
            [(days as i32).to_le_bytes(), (((nanoseconds * 3 + 5_000_000) / 10_000_000) as u32).to_le_bytes()].concat()
        }
        _ => [(days as u16).to_le_bytes(), ((nanoseconds / 60_000_000_000) as u16).to_le_bytes()].concat(),
    })
}
