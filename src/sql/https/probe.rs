//! Measures how the hosted server prints values, which nobody has published. Any form will do that keeps every digit
//! and character.

use super::csv::Field;
use crate::sql::quote;
use crate::text::significant_digits;

const DECIMAL: &str = "1234567890123456789012345678.0123456789";
const BIG_INTEGER: &str = "-9007199254740993";
const FLOAT: f64 = 0.300_000_000_000_000_04;
const BROKEN_LINE: &str = " a,\r\n\"b\" ";
const SCRIPTS: &str = "Zoë שלום 東京 😀";
const TEN_BYTES: &str = "0123456789";
const REPEATS: usize = 10_240;

pub struct Printing {
    /// The kinds of value that do not come through whole.
    pub losses: Vec<&'static str>,
    null: Field,
    /// The text that is printed exactly as NULL is, if there is one.
    pub null_lookalike: Option<&'static str>,
}

pub fn query() -> String {
    let columns = [
        format!("CAST('{DECIMAL}' AS decimal(38,10)) AS wide_decimal"),
        format!("CAST('{BIG_INTEGER}' AS bigint) AS big_integer"),
        format!("CAST('{FLOAT}' AS float) AS long_float"),
        "CAST('2026-12-31T23:58:57.123456' AS datetime2(6)) AS precise_time".into(),
        "CAST(0x00FF10FE80 AS varbinary(5)) AS bytes".into(),
        "CAST(NULL AS varchar(10)) AS null_text".into(),
        "'' AS empty_text".into(),
        "'NULL' AS the_word".into(),
        format!("{} AS broken_line", quote::text(BROKEN_LINE)),
        format!("{} AS scripts", quote::text(SCRIPTS)),
        format!("REPLICATE(CAST('{TEN_BYTES}' AS varchar(max)), {REPEATS}) AS long_text"),
    ];
    format!("SELECT {}", columns.join(", "))
}

impl Printing {
    /// `None` unless `row` has a field for each of the query's columns.
    pub fn of(row: &[Field]) -> Option<Self> {
        let [decimal, integer, float, time, bytes, null, empty, word, line, scripts, long] = row else { return None };
        let has_digits = |field: &Field, number: &str| {
            significant_digits(&field.text) == significant_digits(number) && field.text.parse::<f64>() == number.parse()
        };
        let is_hex = bytes.text.to_uppercase().replace('-', "").trim_start_matches("0X") == "00FF10FE80";
        let checks = [
            ("wide decimals", has_digits(decimal, DECIMAL)),
            ("big integers", integer.text == BIG_INTEGER),
            ("floats", float.text.parse() == Ok(FLOAT)),
            ("precise times", ["2026", "31", ":58:57.123456"].iter().all(|piece| time.text.contains(piece))),
            ("binary values", is_hex || bytes.text == "AP8Q/oA="),
            ("empty strings", empty.text.is_empty()),
            ("line breaks, quotes or outer blanks", line.text == BROKEN_LINE),
            ("non-ASCII text", scripts.text == SCRIPTS),
            ("long text", long.text == TEN_BYTES.repeat(REPEATS)),
        ];
        let null_lookalike = if null == empty {
            Some("the empty string")
        } else if null == word {
            Some("the text 'NULL'")
        } else {
            None
        };
        let losses = checks.into_iter().filter(|(_, whole)| !whole).map(|(what, _)| what).collect();
        Some(Self { losses, null: null.clone(), null_lookalike })
    }

    pub fn looks_null(&self, field: &Field) -> bool {
        *field == self.null
    }
}
