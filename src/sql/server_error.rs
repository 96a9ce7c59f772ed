//! What the engine's errors mean, and which are worth another try.

use super::Address;
use crate::error::{Error, Kind};

const TRANSIENT: &[u32] = &[233, 4221, 6005, 10928, 10929, 24804, 40143, 40197, 40501, 40540, 49918, 49919, 49920];
/// A deadlock, and a snapshot that DDL has overtaken.
const MET_A_LOAD: &[u32] = &[1205, 3961];
const ASLEEP: &[u32] = &[40613, 42108, 42109];
const INVALID_COLUMN: u32 = 207;
const INVALID_OBJECT: u32 = 208;
const COLUMN_DENIED: u32 = 230;
const LOGIN_FAILED: u32 = 18456;
const CANNOT_OPEN_DATABASE: u32 = 4060;
const PERMISSION_DENIED: &[u32] = &[229, 230, 262, 297, 300, 916];

/// Over HTTPS an error comes without its number. These are the ones that callers act on.
const KNOWN_BY_TEXT: &[(&str, u32)] = &[
    ("Invalid column name", 207),
    ("Invalid object name", 208),
    ("permission was denied on the column", 230),
    ("permission was denied on the object", 229),
    ("Make sure that the name is entered correctly", 911),
    ("chosen as the deadlock victim", 1205),
    ("Snapshot isolation transaction failed", 3961),
    ("Reference to database and/or server name", 40515),
    ("is not currently available", 40613),
];

pub fn means_asleep(error: &Error) -> bool {
    ASLEEP.iter().any(|code| error.has_code(&code.to_string()))
}

pub fn from_text(message: &str, address: &Address) -> Error {
    // The server quotes names and values, which can say anything. A value can hold quotes of its own.
    let first = message.find(['\'', '"']);
    let last = message.rfind(['\'', '"']);
    let own_words = first.zip(last).map_or([message, ""], |(first, last)| [&message[..first], &message[last..]]);
    match KNOWN_BY_TEXT.iter().find(|(text, _)| own_words.iter().any(|words| words.contains(text))) {
        Some(&(_, code)) => from_number(code, message, None, address),
        None => Error::of(Kind::Rejected, format!("SQL error: {message}")),
    }
}

/// The engine gives the name only inside its message, in quotes. The name can hold quotes of its own.
fn subject(code: u32, message: &str) -> Option<String> {
    let (_, rest) = message.lines().next()?.split_once('\'')?;
    let (name, _) = match code {
        INVALID_COLUMN | INVALID_OBJECT => rest.rsplit_once('\'')?,
        COLUMN_DENIED => rest.split_once("' of the object")?,
        _ => return None,
    };
    Some(name.to_owned())
}

pub fn from_number(code: u32, message: &str, line: Option<u32>, address: &Address) -> Error {
    let login = matches!(code, LOGIN_FAILED | CANNOT_OPEN_DATABASE);
    let line = match line {
        Some(line) if !login => format!(" on line {line}"),
        _ => String::new(),
    };
    let error = |kind| Error {
        subject: subject(code, message),
        ..Error::of(kind, format!("SQL error {code}{line}: {message}")).code(code.to_string())
    };
    let lower = message.to_lowercase();
    match code {
        // One number stands for several causes, and only the text tells them apart.
        LOGIN_FAILED if lower.contains("system update") => {
            error(Kind::Transient).hint("Try again later, and check that the capacity is running.")
        }
        LOGIN_FAILED if lower.contains("system limit") => error(Kind::Forbidden)
            .hint("The workspace has too many SQL items (keep to 40), or the user too many groups."),
        LOGIN_FAILED if lower.contains("token is expired") => error(Kind::SignIn),
        LOGIN_FAILED if lower.contains("authentication failed") => error(Kind::SignIn).hint(
            "The server refused the token, and a new one too. Sign in again with az, then run: fabric-mcp doctor",
        ),
        _ if login => error(Kind::NotFound).hint(format!(
            "Fabric gives the same answer when the database `{}` does not exist as when the user may not read it.",
            address.database
        )),
        _ if ASLEEP.contains(&code) => {
            error(Kind::Transient).hint("It did not wake within two minutes. Check that the capacity is running.")
        }
        _ if MET_A_LOAD.contains(&code) => error(Kind::Transient)
            .hint("A running load is the likely cause, and it outlasted the retries. Try again later."),
        _ if TRANSIENT.contains(&code) => error(Kind::Transient).hint("It outlasted the retries. Try again later."),
        _ if PERMISSION_DENIED.contains(&code) => error(Kind::Forbidden),
        _ => error(Kind::Rejected),
    }
}
