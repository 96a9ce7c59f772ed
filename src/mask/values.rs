//! Whether a value looks like a secret, given how much its name says.

use super::names::{Telling, is_among, runs, words};
use super::{MASK, Reading};

/// What a flag, a schema or an empty setting holds.
const NOT_VALUES: &str = "y n yes no true false on off 0 1 none null nil nan n/a na undefined default required \
    optional string str text varchar nvarchar securestring int bool boolean bytes any redacted hidden masked todo unknown";
const COLUMN_ENDS: &str = "hash hashed salt encrypted enc col column field name";
const VARIABLE_WORDS: &str = "password pwd pw pass secret secrets key token value arg param string";
const SYMBOLS: &[char] = &['!', '@', '#', '$', '%', '^', '&', '*', '?', '+', '~'];

pub fn is_secret(value: &str, telling: Telling, reading: Reading) -> bool {
    let value = value.trim();
    if is_placeholder(value) || is_place(value) {
        return false;
    }
    match telling {
        Telling::Password => {
            let is_prose_or_setting = value.contains(' ') || (value.contains('_') && value == value.to_uppercase());
            let is_column = words(value).last().is_some_and(|last| is_among(last, COLUMN_ENDS));
            !((is_prose_or_setting || is_column) && names_a_secret(value))
        }
        Telling::Secret => !names_a_secret(value),
        Telling::Credential => is_guid(value) || is_random(value) || (is_password_like(value) && !is_colour(value)),
        Telling::Doubtful => {
            let is_hash = reading == Reading::Data && value.bytes().all(|byte| byte.is_ascii_hexdigit());
            is_random(value) && !is_hash
        }
    }
}

/// Whether the same text elsewhere must be the same secret.
pub fn is_distinctive(value: &str) -> bool {
    is_random(value) || (value.len() >= 8 && is_password_like(value) && !is_variable(value))
}

/// It says where a secret comes from, or that there is none.
pub fn is_placeholder(value: &str) -> bool {
    let is_between = |open: &str, close: &str| {
        let inside = value.strip_prefix(open).and_then(|rest| rest.strip_suffix(close));
        inside.is_some_and(|inside| {
            inside.contains(['(', '[', '{', ' '])
                || is_variable(inside.trim_end_matches("!r"))
                || !is_password_like(inside)
        })
    };
    let is_shell_variable = value.strip_prefix('$').is_some_and(|name| {
        name.chars().all(|c| c.is_ascii_alphanumeric() || "_:.".contains(c))
            && (is_variable(name) || !is_password_like(name))
    });
    let is_expression = value.starts_with('@') && value.contains('(') && value.contains(')');
    let is_filler = value.chars().all(|c| c == 'x' || c == 'X' || !c.is_alphanumeric());
    let asks_for_one = is_plain(value) && words(value).first().is_some_and(|first| first == "your");
    is_filler
        || value.starts_with(MASK)
        || is_among(value, NOT_VALUES)
        || [("{", "}"), ("<", ">"), ("[", "]"), ("%", "%"), ("#{", "}#"), ("__", "__")]
            .iter()
            .any(|(open, close)| is_between(open, close))
        || ["${", "@{", "$(", "{{", "%("].iter().any(|start| value.contains(start))
        || value == "%s"
        || is_shell_variable
        || is_expression
        || asks_for_one
}

/// A URL or a file. A secret inside a URL is found by its own name or shape.
fn is_place(value: &str) -> bool {
    let is_url = value.split_once("://").is_some_and(|(scheme, _)| scheme.chars().all(char::is_alphanumeric));
    let has_extension = value.rsplit_once('.').is_some_and(|(_, end)| {
        is_among(end, "csv tsv txt json parquet xlsx xml pem pfx key gz zip png jpg pdf py sql yml yaml")
    });
    is_url || has_extension || (value.starts_with(['/', '.']) && value.contains('/') && is_plain(value))
}

fn names_a_secret(value: &str) -> bool {
    is_plain(value) && words(value).iter().any(|word| is_among(word, "password pwd secret key token"))
}

/// Whether code would more likely hold this, unquoted, as a variable than as a value.
pub fn is_variable(value: &str) -> bool {
    let name = value.trim_start_matches(['@', '$', ':']);
    let is_identifier = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.')
        && !name.starts_with(|c: char| c.is_ascii_digit());
    if !is_identifier {
        return false;
    }
    // `MyPassword123` is a value, and `password2` a variable.
    let last_digits = name.len() - name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    let is_numbered = last_digits > 1 || (last_digits == 1 && name.starts_with(char::is_uppercase));
    let has_word = words(name).iter().any(|word| is_among(word, VARIABLE_WORDS));
    odd_runs(name) < 3 && ((has_word && !is_numbered) || name.contains(['_', '.']))
}

/// Words and numbers, such as `order_date_2024`, `Address1` or `ORD-2024-000123-EU`.
fn is_plain(value: &str) -> bool {
    !value.contains(SYMBOLS) && pieces(value).all(|piece| piece.len() < 6 || odd_runs(piece) < 2)
}

pub fn is_password_like(value: &str) -> bool {
    if value.len() < 6 || value.contains(char::is_whitespace) || !value.contains(char::is_alphabetic) {
        return false;
    }
    if value.contains(SYMBOLS) {
        return true;
    }
    let is_one_piece = value.chars().all(char::is_alphanumeric);
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let has_lower_case = value.contains(char::is_lowercase);
    if has_digit && (has_lower_case || value.len() >= 16) {
        is_one_piece || !is_plain(value)
    } else {
        is_one_piece && odd_runs(value) >= 4
    }
}

/// As a machine would make a key.
pub fn is_random(value: &str) -> bool {
    let is_key_character = |c: char| c.is_ascii_alphanumeric() || "/_.-:=".contains(c) || SYMBOLS.contains(&c);
    if value.len() < 16 || !value.chars().all(is_key_character) || is_guid(value) || value.starts_with("0x") {
        return false;
    }
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    let odd: usize = pieces(value).filter(|piece| piece.len() >= 6).map(odd_runs).sum();
    let is_long_mix = pieces(value).any(|piece| {
        let has_inner_digit =
            piece.as_bytes().windows(2).any(|two| two[0].is_ascii_digit() && !two[1].is_ascii_digit());
        piece.len() >= 20 && has_inner_digit && (odd > 0 || digits >= 6)
    });
    let is_padded = value.ends_with('=') && pieces(value).any(|piece| piece.len() >= 12);
    is_long_mix || is_padded || odd >= if digits > 0 { 3 } else { 6 }
}

/// What a report gives to `Pass` and `Fail`.
fn is_colour(value: &str) -> bool {
    value
        .strip_prefix('#')
        .is_some_and(|digits| digits.len() <= 8 && digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn is_guid(value: &str) -> bool {
    value.len() == 36 && uuid::Uuid::try_parse(value).is_ok()
}

pub fn pieces(value: &str) -> impl Iterator<Item = &str> {
    value.split(|c: char| !c.is_ascii_alphanumeric())
}

/// Counts the runs of letters that people seldom write: very short ones, and lower case straight after a digit.
fn odd_runs(value: &str) -> usize {
    let mut odd = 0;
    for piece in pieces(value) {
        let mut follows_digit = false;
        for run in runs(piece) {
            let is_number = run.starts_with(|c: char| c.is_ascii_digit());
            let is_lower_case = run.starts_with(|c: char| c.is_ascii_lowercase());
            if !is_number && (run.len() <= 2 || (follows_digit && is_lower_case)) {
                odd += 1;
            }
            follows_digit = is_number;
        }
    }
    odd
}
