//! Lets through queries and a lone `.show`. The service's read-only options are the second lock.

use super::call_outs;
use crate::error::{Error, Result};

const LONGEST: usize = 1 << 20;
/// How commands begin. Any other word after a value and a dot is a field, even on a new line.
const VERBS: &str = "add alter append apply attach cancel check clear create define delete detach disable drop dup \
    enable execute export ingest load merge move purge rebuild rename replace run save set show undo update";

pub struct ReadOnlyKql(String);

impl ReadOnlyKql {
    pub fn text(&self) -> &str {
        &self.0
    }

    pub fn is_command(&self) -> bool {
        self.0.starts_with('.')
    }
}

/// A name, whatever it holds.
pub fn quote(name: &str) -> String {
    format!("['{}']", name.replace('\\', r"\\").replace('\'', r"\'").replace('\n', r"\n").replace('\r', r"\r"))
}

pub fn check(kql: &str) -> Result<ReadOnlyKql> {
    let refuse = |why: &str| Error::new(format!("Refused, and nothing was sent: this server only reads. {why}"));
    if kql.len() > LONGEST {
        return Err(refuse("The text is longer than 1 MiB."));
    }
    let kql = kql.trim_start_matches('\u{feff}');
    let Separated { cleaned, code, strings } = separate(kql).ok_or_else(|| refuse("A string is not closed."))?;
    let code = bare(&code);
    let is_show = code.strip_prefix(".show").is_some_and(|rest| rest.starts_with(char::is_whitespace));
    let rest = if is_show { &code[1..] } else { code };
    if let Some((at, _)) = rest.match_indices('.').find(|(at, _)| begins_command(rest, *at, is_show)) {
        let command = crate::text::shorten(rest[at..].split_whitespace().next().unwrap_or_default(), 60);
        return Err(
            refuse(&format!("`{command}` is a command.")).hint("Of the commands only `.show` runs, and only alone.")
        );
    }
    if code.is_empty() || code.starts_with('#') {
        return Err(refuse("The text does not begin with a query."));
    }
    if is_show && (code.contains(';') || code.contains("<|")) {
        return Err(refuse("`.show` cannot be chained with `;` or `<|`.")
            .hint("Send it alone. A pipe into query operators is fine."));
    }
    if let Some(why) = call_outs::find(code, &strings) {
        return Err(
            refuse(&why).hint("Read OneLake files with fabric_files, and other databases with their own tools.")
        );
    }
    Ok(ReadOnlyKql(if is_show { bare(&cleaned).to_owned() } else { cleaned }))
}

/// `dot` is the place of a dot in `code`.
fn begins_command(code: &str, dot: usize, is_in_show: bool) -> bool {
    let after = &code[dot + 1..];
    if code[..dot].ends_with('.') || after.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return false;
    }
    let before = code[..dot].trim_end_matches(|c: char| c.is_whitespace() || !c.is_ascii());
    let gap = &code[before.len()..dot];
    if before.is_empty() || before.ends_with([';', '|', '(', '{']) || (is_in_show && !gap.is_empty()) {
        return true;
    }
    let word = after.trim_start().split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default();
    let is_field = !word.is_empty()
        && !VERBS.split_ascii_whitespace().any(|verb| verb.eq_ignore_ascii_case(word))
        && before.ends_with(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | ']' | ')'));
    gap.contains(['\n', '\r']) && !is_field
}

fn bare(text: &str) -> &str {
    text.trim_start().trim_end_matches(|c: char| c == ';' || c.is_whitespace())
}

struct Separated<'a> {
    /// The text without its comments.
    cleaned: String,
    /// The same with its strings emptied too.
    code: String,
    strings: Vec<&'a str>,
}

fn separate(mut rest: &str) -> Option<Separated<'_>> {
    let mut cleaned = String::new();
    let mut code = String::new();
    let mut strings = Vec::new();
    while let Some(next) = rest.chars().next() {
        let length = if rest.starts_with("//") {
            rest = &rest[rest.find(['\r', '\n', '\u{2028}', '\u{2029}']).unwrap_or(rest.len())..];
            continue;
        } else if rest.starts_with("```") || rest.starts_with("~~~") {
            rest[3..].find(&rest[..3])? + 6
        } else if next == '\'' || next == '"' {
            string_length(rest, next, code.ends_with('@') || code.ends_with("@''") && cleaned.ends_with(next))?
        } else {
            code.push(next);
            cleaned.push(next);
            rest = &rest[next.len_utf8()..];
            continue;
        };
        if !code.ends_with("@''") {
            code.push_str("''");
            strings.push(&rest[..length]);
        } else if let Some(joined) = strings.last_mut() {
            // It is more than its first piece.
            *joined = "";
        }
        cleaned.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    Some(Separated { cleaned, code, strings })
}

/// In a verbatim string a backslash is only a backslash. No such string spans lines.
fn string_length(text: &str, quote: char, verbatim: bool) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (_, '\r' | '\n') => return None,
            (_, '\\') if !verbatim => drop(characters.next().filter(|(_, c)| !matches!(c, '\r' | '\n'))?),
            (at, c) if c == quote => return Some(at + 1),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_loses_whatever_closes_it() {
        assert_eq!(check(" .show tables ; ;\n").unwrap().text(), ".show tables");
    }

    #[test]
    fn reads_pass_and_commands_do_not() {
        for read in [
            "// note\nT | take 1",
            "let n = 1;\nT | where x == '.drop table T' and y > .5 | project d.field, d['a'].b",
            "T | where t between (ago(1d) .. now()) | where p == @'C:\\'",
            "print ```\n.drop table T\n```",
            "// first\n.show tables | where TableName has ';';",
            ".show table ['a|b'] cslschema",
            "T | extend city = payload\n    .address\n    .city, d.evaluate, d.externaldata",
            "T | evaluate hint.distribution = single bag_unpack(d) | evaluate pivot (a)",
            "print 'a' | union cluster('https://trd-a.z1.kusto.fabric.microsoft.com').database('d').T",
        ] {
            assert!(check(read).is_ok(), "{read}");
        }
        for other in [
            ".drop table T",
            "\u{feff} // .show\r.set-or-append T <| print 1",
            ".showx",
            ".show tables; .drop table T",
            ".show tables\n\n.drop table T",
            ".show tables | .drop table T",
            ".show extents <| T",
            "T | take 1; .drop table T",
            "print @'\\'; .drop table T //'",
            "print @'a''\\'; .drop table T //'",
            "#connect cluster('x')",
            "externaldata (a: string) ['https://store.example/a']",
            "print 'unclosed",
            "T\n.drop table T",
            "T\n. set-or-append T <| T",
            "T | evaluate http_request_post('https://store.example')",
            "evaluate // pivot(\n sql_request('Server=x', 'DELETE t')",
            "T | evaluate hint.remote=local cosmosdb_sql_request('a', 'b')",
            "T | evaluate ['http_request']('a')",
            "T | evaluate python(typeof(*), 'x')",
            "T | evaluate a_plugin_of_next_year()",
            "inline_external_table(a: string) kind=storage dataformat=csv ('https://store.example')",
            "print 'a.kusto.fabric.microsoft.com' | union cluster('store.example').database('d').T",
            "cluster('a.kusto.fabric.microsoft.com' '.store.example').database('d').T",
            "cluster(@'a.kusto.fabric.microsoft.com''.store.example').database('d').T",
            "cluster('store.example/.kusto.fabric.microsoft.com').database('d').T",
        ] {
            assert!(check(other).is_err(), "{other}");
        }
    }

    #[test]
    fn a_quoted_name_is_only_ever_a_name() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let name: String = (0..rng.usize(..8))
                .map(|_| rng.choice(["'", "\\", "]", "|", ";", "\n", ".drop ", "//", "```", "@"]).unwrap())
                .collect();
            assert_eq!(separate(&quote(&name)).unwrap().code, "['']", "{name:?}");
        }
    }
}
