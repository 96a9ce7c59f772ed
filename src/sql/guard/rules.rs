//! Refuses every token that could begin a statement other than a query.
//!
//! Semicolons are optional in T-SQL, so statements cannot be told apart without a full grammar. They need not
//! be: each begins with a word from a closed set, and most of those are reserved, so never a bare name.

use super::lexer::{Kind, Token};
use super::{Refusal, storage};

pub const DEEPEST_NESTING: usize = 256;

const LONGEST_OPERAND: usize = 200;

const OPENERS: &[&str] = &["SELECT", "WITH", "(", "DECLARE", "SET", ";"];
const RESERVED: &[&str] = &[
    "ADD",
    "ALTER",
    "BACKUP",
    "BEGIN",
    "BREAK",
    "CHECKPOINT",
    "CLOSE",
    "COMMIT",
    "CONTINUE",
    "CREATE",
    "CURSOR",
    "DATABASE",
    "DBCC",
    "DEALLOCATE",
    "DELETE",
    "DENY",
    "DROP",
    "EXEC",
    "EXECUTE",
    "GOTO",
    "GRANT",
    "IF",
    "INSERT",
    "INTO",
    "KILL",
    "LINENO",
    "OPEN",
    "OPENDATASOURCE",
    "OPENQUERY",
    "PRINT",
    "RAISERROR",
    "READTEXT",
    "RECONFIGURE",
    "RESTORE",
    "RETURN",
    "REVERT",
    "REVOKE",
    "ROLLBACK",
    "SAVE",
    "SETUSER",
    "SHUTDOWN",
    "TRIGGER",
    "TRUNCATE",
    "UPDATE",
    "UPDATETEXT",
    "WAITFOR",
    "WHILE",
    "WRITETEXT",
];
/// These begin statements too, yet are legal names.
const UNRESERVED: &[&str] =
    &["COPY", "DISABLE", "ENABLE", "GET", "MOVE", "RECEIVE", "RENAME", "SEND", "THROW", "DUMP", "LOAD"];
/// No statement can end with one of these, so what follows does not begin one.
const BEFORE_A_NAME: &[&str] = &[
    ".", ",", "(", "=", "<", ">", "+", "-", "/", "%", "&", "|", "^", "~", "AS", "SELECT", "DISTINCT", "FROM", "JOIN",
    "WHERE", "AND", "OR", "NOT", "BY", "HAVING", "CASE", "WHEN", "THEN", "ELSE", "LIKE", "BETWEEN", "WITH",
];
/// No statement has one of these as its second token.
const AFTER_A_NAME: &[&str] = &[
    ",",
    ")",
    ";",
    "=",
    "<",
    ">",
    "!",
    "/",
    "AS",
    "FROM",
    "WHERE",
    "JOIN",
    "INNER",
    "CROSS",
    "OUTER",
    "FULL",
    "GROUP",
    "ORDER",
    "HAVING",
    "UNION",
    "EXCEPT",
    "INTERSECT",
    "IS",
    "IN",
    "LIKE",
    "BETWEEN",
    "AND",
    "OR",
    "THEN",
    "ELSE",
];
const LOCK_HINTS: &[&str] = &["UPDLOCK", "XLOCK", "TABLOCKX", "TABLOCK", "HOLDLOCK", "SERIALIZABLE", "REPEATABLEREAD"];
const ODBC_ESCAPES: &[&str] = &["FN", "D", "T", "TS", "GUID", "OJ", "ESCAPE"];

const NOT_A_READ: &str = "can begin or belong to a statement that is not a read";
const BRACKET_IT: &str = "If it is a column or table, put it in [brackets]; if it is a value, in 'quotes'.";

#[derive(PartialEq)]
enum Open {
    Parenthesis,
    Hints,
    Case,
}

/// A token with its neighbours.
#[derive(Clone, Copy)]
pub struct Place<'t, 'a> {
    pub tokens: &'t [Token<'a>],
    pub index: usize,
}

impl<'t, 'a> Place<'t, 'a> {
    pub fn at(self, offset: isize) -> Option<&'t Token<'a>> {
        self.tokens.get(self.index.checked_add_signed(offset)?)
    }

    pub fn has(self, offset: isize, spellings: &[&str]) -> bool {
        self.at(offset).is_some_and(|token| token.is_any(spellings))
    }

    fn has_kind(self, offset: isize, kind: Kind) -> bool {
        self.at(offset).is_some_and(|token| token.kind == kind)
    }

    pub fn refuse(self, why: &'static str, advice: &'static str) -> Result<(), Refusal> {
        let token = &self.tokens[self.index];
        Err(Refusal { what: format!("`{}`", crate::text::shorten(&token.value, 100)), line: token.line, why, advice })
    }

    fn require(self, allowed: bool, advice: &'static str) -> Result<(), Refusal> {
        if allowed { Ok(()) } else { self.refuse(NOT_A_READ, advice) }
    }
}

pub fn check(tokens: &[Token]) -> Result<(), Refusal> {
    let mut open = Vec::new();
    let first = tokens.iter().take_while(|token| token.is("(") || token.is(";")).count();
    for (index, token) in tokens.iter().enumerate() {
        let place = Place { tokens, index };
        if token.kind == Kind::Word {
            check_word(place, &token.value.to_ascii_uppercase(), &mut open)?;
        }
        if (index == first || place.has(-1, &[";"])) && !token.is_any(OPENERS) {
            let advice = "Begin with SELECT, WITH, DECLARE or SET. Procedures cannot be run.";
            return place.refuse("does not begin a query", advice);
        }
        match token.kind {
            Kind::Symbol => check_symbol(place, &mut open)?,
            Kind::Word | Kind::Name => check_name(place, token, &open)?,
            _ => {}
        }
        if open.len() > DEEPEST_NESTING {
            return place.refuse("is nested more than 256 deep", "Flatten the query, for instance with CTEs.");
        }
    }
    Ok(())
}

fn check_word(place: Place, word: &str, open: &mut Vec<Open>) -> Result<(), Refusal> {
    match word {
        "INTO" => place.require(false, "To see the rows, leave INTO out; for an interim result, use a CTE."),
        "IF" => place.require(false, "For a condition inside a query, use CASE or IIF."),
        "EXEC" | "EXECUTE" => place.require(false, "Procedures cannot be run. Their text is in sys.sql_modules."),
        _ if RESERVED.contains(&word) => place.require(false, BRACKET_IT),
        _ if UNRESERVED.contains(&word) => place.require(is_a_name(place, word), BRACKET_IT),
        "GO" if place.tokens[place.index].starts_line => {
            place.refuse("separates batches", "Send one batch, with semicolons. If it is a name, write [go].")
        }
        "CASE" => {
            open.push(Open::Case);
            Ok(())
        }
        "END" => place.require(open.pop() == Some(Open::Case), BRACKET_IT),
        "MERGE" => place.require(place.has(1, &["JOIN", "UNION"]), BRACKET_IT),
        "USE" => place.require(
            open.iter().any(|each| *each != Open::Case) && place.has(1, &["HINT", "PLAN", "MODEL"]),
            "To read another database of the workspace, write database.schema.table.",
        ),
        "FETCH" => place.require(is_paging(place), "To page, write ORDER BY … OFFSET n ROWS FETCH NEXT m ROWS ONLY."),
        "BULK" => place.require(place.has(-1, &["("]) && place.has(-2, &["OPENROWSET"]), BRACKET_IT),
        "OPENROWSET" => storage::check_openrowset(place),
        "DECLARE" => place.require(place.has_kind(1, Kind::Variable), "Only scalar @variables can be declared."),
        "TABLE" => place.require(
            !(place.has_kind(-1, Kind::Variable) || (place.has(-1, &["AS"]) && place.has_kind(-2, Kind::Variable))),
            "Only scalar @variables can be declared. Use a CTE or a VALUES list.",
        ),
        "SET" => place.require(
            place.has_kind(1, Kind::Variable) || (place.has(1, &["NOCOUNT"]) && place.has(2, &["ON"])),
            "Only @variables can be set. Leave session options out.",
        ),
        _ => Ok(()),
    }
}

fn is_paging(place: Place) -> bool {
    let counts_rows = |at| place.has(at, &["FIRST", "NEXT"]) && !place.has(at + 1, &["FROM"]);
    if place.has(1, &["APPROX", "APPROXIMATE"]) {
        counts_rows(2)
    } else {
        place.has(-1, &["ROW", "ROWS"]) && counts_rows(1)
    }
}

fn is_a_name(place: Place, word: &str) -> bool {
    let after_on = place.has(-1, &["ON"]) && !place.has(-2, &["NOCOUNT"]);
    // RECEIVE goes on with a select list, and SEND with ON CONVERSATION.
    let before_more =
        word != "RECEIVE" && place.has(1, &[".", "ON", "LEFT", "RIGHT"]) && !place.has(2, &["CONVERSATION"]);
    let before_operator = !matches!(word, "RECEIVE" | "THROW") && place.has(1, &["+", "-", "*"]);
    place.at(1).is_none()
        || before_operator
        || place.has(-1, BEFORE_A_NAME)
        || place.has(1, AFTER_A_NAME)
        || after_on
        || before_more
        || follows_multiplication(place)
}

/// The star of a select list can end a statement, and one that multiplies cannot.
fn follows_multiplication(place: Place) -> bool {
    let [before @ .., operand, star] = &place.tokens[..place.index] else { return false };
    if !star.is("*") || operand.is_any(&["SELECT", "DISTINCT", "ALL", "PERCENT", "TIES", ",", ".", "("]) {
        return false;
    }
    let mut start = before.len();
    let mut depth = usize::from(operand.is(")"));
    while depth > 0 && start > 0 && before.len() - start < LONGEST_OPERAND {
        start -= 1;
        depth = depth + usize::from(before[start].is(")")) - usize::from(before[start].is("("));
    }
    depth == 0 && !before[..start].last().is_some_and(|word| word.is("TOP"))
}

fn check_symbol(place: Place, open: &mut Vec<Open>) -> Result<(), Refusal> {
    match &*place.tokens[place.index].value {
        "(" => open.push(if place.has(-1, &["WITH"]) { Open::Hints } else { Open::Parenthesis }),
        ")" => while open.pop() == Some(Open::Case) {},
        ";" => open.clear(),
        ":" if open.is_empty() && !place.has(-1, &[":"]) && !place.has(1, &[":"]) => {
            return place.refuse("makes a label", "Remove the label. Parameters are @variables that you DECLARE.");
        }
        "{" if !place.has(1, ODBC_ESCAPES) && !place.has_kind(1, Kind::Number) => {
            return place.refuse("opens an ODBC escape that can call a procedure", "Write plain T-SQL.");
        }
        _ => {}
    }
    Ok(())
}

/// Effects that a SELECT can have, whether or not the word is quoted.
fn check_name(place: Place, token: &Token, open: &[Open]) -> Result<(), Refusal> {
    if token.is_named(LOCK_HINTS) && (token.kind == Kind::Word || open.last() == Some(&Open::Hints)) {
        return place
            .refuse("takes a lock that blocks others", "Leave the hint out. If it is a name, put it in [brackets].");
    }
    if token.is_named(&["NEXT"]) && place.at(1).is_some_and(|next| next.is_named(&["VALUE"])) && place.has(2, &["FOR"])
    {
        return place.refuse("VALUE FOR advances a sequence", "Read current_value from sys.sequences.");
    }
    storage::check_file_function(place, token)
}
