//! Secrets that follow their name: in assignments, JSON, YAML, XML, connection strings, URLs and command lines.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::literal::{
    Literal, after, after_blanks, arguments, before, is_quote, last_word, line_before, literal_at, open_quote,
};
use super::names::{CUES, SHORT_CUES, Telling, is_among, telling};
use super::values::{is_password_like, is_random, is_secret, is_variable};
use super::{Reading, cue_finder, records};

const LONGEST_NAME: usize = 120;
/// Between a name and a value that is further off, there is room for another name.
const LONGEST_SIGN: usize = 5;
/// These take a setting's name and then its value.
const SETTERS: &str =
    "option set config conf setProperty put setdefault getenv putenv text add_header SetEnvironmentVariable";
const SCHEMES: &str = "bearer basic token apikey key ssws";

static CUE_FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| cue_finder(CUES.iter().chain(SHORT_CUES)));

pub fn find(text: &str, reading: Reading) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut done = 0;
    for cue in CUE_FINDER.find_iter(text) {
        let is_short = cue.pattern().as_usize() >= CUES.len();
        if cue.start() < done || (is_short && text[cue.end()..].starts_with(|c: char| c.is_ascii_lowercase())) {
            continue;
        }
        let place = name_around(text, cue.start());
        done = place.end;
        let Some(telling) = telling_of(text, &place) else { continue };
        let mut name = Name { text, place, telling, reading, found: &mut found, read_to: done };
        name.find_value();
        done = name.read_to;
    }
    found
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// In quotes or brackets, a name can have spaces.
fn name_around(text: &str, cue: usize) -> Range<usize> {
    let extent = |belongs: fn(char) -> bool| {
        before(text, cue).trim_end_matches(belongs).len() + cue - before(text, cue).len()..after(text, cue, belongs)
    };
    let spaced = extent(|c| is_name_character(c) || c == ' ');
    let marks = (text[..spaced.start].chars().next_back(), text[spaced.end..].chars().next());
    let is_enclosed = matches!(marks, (Some('"'), Some('"')) | (Some('\''), Some('\'')) | (Some('['), Some(']')));
    if is_enclosed && text[spaced.clone()].split(' ').count() <= 4 && !text[spaced.clone()].contains(" -") {
        spaced
    } else {
        extent(is_name_character)
    }
}

fn telling_of(text: &str, place: &Range<usize>) -> Option<Telling> {
    let name = &text[place.clone()];
    let head = &text[..place.start];
    if name.len() > LONGEST_NAME {
        return None;
    }
    if name.eq_ignore_ascii_case("SecureString") {
        return Some(Telling::Password);
    }
    if head.ends_with(['?', '&']) || head.ends_with("&amp;") {
        match name {
            "sig" => return Some(Telling::Credential),
            "code" => return Some(Telling::Doubtful),
            _ => {}
        }
    }
    let own = telling(name)?;
    // M picks a row by `{[Key = "…"]}`.
    if own == Telling::Doubtful && head.ends_with("{[") {
        return None;
    }
    // As in `API Key: …`.
    match before(text, place.start).strip_suffix(' ').map(last_word) {
        Some(owner) if own == Telling::Doubtful && !owner.is_empty() => telling(&format!("{owner} {name}")),
        _ => Some(own),
    }
}

/// What a bare value stands in.
#[derive(Clone, Copy, PartialEq)]
enum Setting {
    Url,
    ConnectionString,
    Other,
}

/// A telling name, and the search for its value.
pub struct Name<'a> {
    pub text: &'a str,
    pub place: Range<usize>,
    pub telling: Telling,
    reading: Reading,
    found: &'a mut Vec<Range<usize>>,
    /// Names before this point need no look of their own.
    read_to: usize,
}

impl Name<'_> {
    fn find_value(&mut self) {
        let text = self.text;
        let head = &text[..self.place.start];
        let tail = &text[self.place.end..];
        if head.ends_with('<') && tail.starts_with('>') {
            return self.element();
        }
        let mut at = self.place.end;
        if tail.starts_with(is_quote) {
            at += 1;
        }
        if text[at..].starts_with(']') {
            // `Users[Password]` is a column, and what it is compared with is seldom a password.
            if at == self.place.end && head.strip_suffix('[').is_some_and(|table| !last_word(table).is_empty()) {
                self.telling = self.telling.min(Telling::Credential);
            }
            at += 1;
        }
        if let Some(value) = after_assignment(text, at) {
            self.assigned(value);
        } else if tail.starts_with(is_quote) {
            self.second_of_pair(after_blanks(text, at));
            records::find_beside(self);
        } else if tail.starts_with(' ') {
            self.after_a_space(after_blanks(text, at));
        } else if tail.starts_with('{') {
            // The name goes on, as in `f"fs.azure.account.key.{account}.dfs.core.windows.net"`.
            let close = after(text, at, |c| !is_quote(c) && !c.is_whitespace());
            if text[close..].starts_with(is_quote) {
                self.second_of_pair(after_blanks(text, close + 1));
            }
        } else {
            records::find_beside(self);
        }
    }

    /// Takes the value at `at` if it is a secret, without a scheme such as `Bearer` before it.
    pub fn offer(&mut self, mut at: Range<usize>, telling: Telling) {
        if let Some((scheme, _)) = self.text[at.clone()].split_once(' ')
            && is_among(scheme, SCHEMES)
            && telling < Telling::Password
        {
            at.start += scheme.len() + 1;
        }
        if is_secret(&self.text[at.clone()], telling, self.reading) {
            if self.text[self.read_to.min(at.start)..at.start].len() <= LONGEST_SIGN {
                self.read_to = self.read_to.max(at.end);
            }
            self.found.push(at);
        }
    }

    /// `<password>…</password>`
    fn element(&mut self) {
        let mut start = self.place.end + 1;
        let mut end = after(self.text, start, |c| c != '<');
        if self.text[end..].starts_with("<![CDATA[") {
            start = end + "<![CDATA[".len();
            end = after(self.text, start, |c| c != ']');
        } else if !self.text[end..].starts_with(&format!("</{}", &self.text[self.place.clone()])) {
            return;
        }
        self.offer(start..end, self.telling);
    }

    /// `at` follows the `=` or `:`.
    fn assigned(&mut self, at: usize) {
        let text = self.text;
        let start = after(text, at, |c| c.is_whitespace() || c == '(');
        let opens_block = text[self.place.end..].starts_with(':') && text[at..start].contains('\n');
        if opens_block {
            return;
        }
        self.later_on_the_line(at);
        let start = after_let(text, start).unwrap_or(start);
        if let Some(literal) = self.own_of_several(at).or_else(|| literal_at(text, start)) {
            return self.quoted(literal);
        }
        let start = after_blanks(text, at);
        if text[start..].starts_with('{') && !text[..at].ends_with('=') || text[at..].starts_with(" {") {
            return records::find_inside(self, start + 1);
        }
        // YAML's `>-` and `|` put the value on the next line.
        let block = after(text, start, |c| ">|-+".contains(c));
        if block > start && text[block..].starts_with(['\r', '\n']) {
            let value = after(text, block, char::is_whitespace);
            return self.offer(value..bare_end(text, value, false), self.telling);
        }
        self.bare(start);
    }

    /// The other branch of a condition, a fall-back, or the members of a list.
    fn later_on_the_line(&mut self, value: usize) {
        let text = self.text;
        let name = text[self.place.clone()].to_ascii_lowercase();
        let is_list = text[after_blanks(text, value)..].starts_with(['[', '{', '(']) && name.ends_with('s');
        let line_end = after(text, value, |c| c != '\n');
        let mut at = value;
        let mut depth = 0;
        while let Some(c) = text[at.min(line_end)..line_end].chars().next() {
            let literal = if is_quote(c) { literal_at(text, at) } else { None };
            let Some(literal) = literal else {
                match c {
                    '(' | '[' | '{' => depth += 1,
                    ')' | ']' | '}' | ',' | ';' if depth == 0 => return,
                    ')' | ']' | '}' => depth -= 1,
                    _ => {}
                }
                at += c.len_utf8();
                continue;
            };
            let operator = last_word(text[value..at].trim_end());
            if depth == 0 && matches!(operator, "or" | "else") && !line_before(text, self.place.start).contains("if ") {
                self.offer(literal.content, self.telling);
            } else if is_list
                && is_strong(&text[literal.content.clone()])
                && after_assignment(text, literal.end).is_none()
            {
                self.offer(literal.content, Telling::Credential);
            }
            at = literal.end;
        }
    }

    /// `user, password = "admin", "…"`
    fn own_of_several(&self, at: usize) -> Option<Literal> {
        let others = line_before(self.text, self.place.start);
        if !others.contains(',') || !others.chars().all(|c| is_name_character(c) || c == ',' || c.is_whitespace()) {
            return None;
        }
        arguments(self.text, at).into_iter().nth(others.matches(',').count())?
    }

    fn quoted(&mut self, mut literal: Literal) {
        let text = self.text;
        let opening = literal.content.start - 1;
        let rest = &text[literal.content.start..];
        let is_inside = open_quote(text, opening).is_some_and(|quote| text[opening..].starts_with(quote))
            && !text[..opening].ends_with(is_quote);
        let is_name_in_string = text[..opening].trim_end_matches(' ').ends_with(['=', ':'])
            && !text[self.place.end..].starts_with(is_quote);
        if is_inside && is_name_in_string {
            let quote = &text[opening..=opening];
            if let Some(doubled) = rest.strip_prefix(quote) {
                // M and SQL double the quotes of a string that is inside another.
                let start = opening + 2;
                let length = doubled.find([quote.as_bytes()[0].into(), '\n']).unwrap_or(0);
                return self.offer(start..start + length, self.telling);
            }
            // The quote ends the name's own string, as in `"Password=" + password`.
            literal = Literal { content: opening..opening, end: opening + 1, is_template: false };
        } else if is_joined_on(rest) {
            return;
        }
        if !literal.is_template {
            self.offer(literal.content.clone(), self.telling);
        }
        // A secret can be added on, as in `"Bearer " & "…"`.
        let operator = after(text, literal.end, char::is_whitespace);
        if text[operator..].starts_with(['+', '&'])
            && let Some(next) = literal_at(text, after(text, operator + 1, char::is_whitespace))
            && !next.is_template
            && !text[next.content.clone()].starts_with([';', '&'])
        {
            self.offer(next.content, self.telling.min(Telling::Credential));
        }
    }

    /// A value without quotes of its own. In code that is a variable, and in a connection string it is the secret.
    pub fn bare(&mut self, start: usize) {
        let text = self.text;
        let sign = &text[self.place.end..start];
        let setting = self.setting(start);
        let mut end = bare_end(text, start, setting == Setting::ConnectionString);
        if end - start > LONGEST_NAME {
            self.read_to = end;
        }
        if setting == Setting::Url {
            end = start + text[start..end].find('&').unwrap_or(end - start);
        }
        let value = &text[start..end];
        // With its escapes undone, it gets another look.
        let is_before_escape = text[end..].starts_with('\\');
        if is_before_escape || is_call(value) {
            return;
        }
        if text[end..].starts_with(' ') && is_among(value, SCHEMES) {
            return self.offer(start..bare_end(text, end + 1, false), self.telling.min(Telling::Credential));
        }
        if let Some(inside) = value.strip_prefix('{') {
            if inside.ends_with('}') && is_secret(value, self.telling, self.reading) {
                self.offer(start + 1..end - 1, self.telling);
            }
            return;
        }
        if setting != Setting::Other {
            return self.offer(start..end, self.telling);
        }
        let value = value.trim_end_matches([',', ')', ']', '}', '.', '`']);
        let end = start + value.len();
        let is_argument = sign.trim() == "=" && text[end..].starts_with([',', ')']);
        if value.contains(['(', '[', '{']) || is_variable(value) || (is_argument && !is_strong(value)) {
            return;
        }
        let is_in_string = sign == "=" && (open_quote(text, start).is_some() || text[end..].starts_with(';'));
        if is_in_string || self.is_line_of_settings(sign, end) {
            self.offer(start..end, self.telling);
        } else {
            self.offer(start..end, self.telling.min(Telling::Credential));
        }
    }

    /// `value` is where the name's value begins.
    fn setting(&self, value: usize) -> Setting {
        let text = self.text;
        let head = line_before(text, self.place.start);
        let sign = &text[self.place.end..value];
        if sign == "=" && head.ends_with(['?', '&']) {
            return Setting::Url;
        }
        // A key can have two words, as `Client Secret` has.
        let lead = head.strip_suffix(' ').map_or(head, |head| head.trim_end_matches(char::is_alphabetic));
        let follows_pair = lead.trim_end().ends_with(';');
        let is_in_string = open_quote(text, value).is_some();
        let is_in_list = match sign {
            "=" => follows_pair || head.ends_with(is_quote) || (head.ends_with(',') && is_in_string),
            _ => sign.trim() == "=" && follows_pair && is_in_string,
        };
        if is_in_list { Setting::ConnectionString } else { Setting::Other }
    }

    /// Whether the name and its value are all of a line of YAML or of an environment file.
    fn is_line_of_settings(&self, sign: &str, value_end: usize) -> bool {
        let name = &self.text[self.place.clone()];
        let head = line_before(self.text, self.place.start).trim();
        let rest = &self.text[after_blanks(self.text, value_end)..];
        let is_alone = matches!(head, "" | "-" | "export" | "%env" | "set" | "SET")
            && (rest.is_empty() || rest.starts_with(['\r', '\n', '#']));
        is_alone && (sign.trim() == ":" || (sign == "=" && !name.contains(char::is_lowercase)))
    }

    /// `.option("password", "…")`. Outside a known setter, two strings are more often two columns.
    fn second_of_pair(&mut self, at: usize) {
        let text = self.text;
        if !text[at..].starts_with(',') {
            return;
        }
        let Some(value) = literal_at(text, after(text, at + 1, char::is_whitespace)) else { return };
        if value.is_template || after_assignment(text, value.end).is_some() {
            return;
        }
        let opening = before(text, self.place.start).trim_end_matches(|c| !is_quote(c));
        let call = opening.trim_end_matches(is_quote).trim_end_matches('f').trim_end().strip_suffix('(');
        let is_setter = call.is_some_and(|call| is_among(last_word(call), SETTERS) || call.ends_with("environ.get"));
        if is_setter || text[self.place.clone()].starts_with("--") {
            self.offer(value.content, self.telling);
        } else if call.is_none_or(|call| last_word(call).is_empty()) && is_strong(&text[value.content.clone()]) {
            self.offer(value.content, self.telling.min(Telling::Credential));
        }
    }

    /// `--password …`, Spark SQL's `password '…'`, and `the password is …`.
    fn after_a_space(&mut self, mut at: usize) {
        let text = self.text;
        let is_option = text[self.place.clone()].starts_with('-');
        let is_said = text[at..].starts_with("is ");
        if is_said {
            at += "is ".len();
        }
        if let Some(literal) = literal_at(text, at) {
            let is_listed = before(text, self.place.start).trim_end().ends_with(['(', ',']);
            if open_quote(text, at).is_none_or(|quote| !text[at..].starts_with(quote)) && !literal.is_template {
                let telling = if is_option || is_listed { self.telling } else { self.telling.min(Telling::Credential) };
                self.offer(literal.content, telling);
            }
            return;
        }
        let value = text[at..bare_end(text, at, false)].trim_end_matches(['.', ',', ')']);
        let is_prose = value.chars().all(char::is_lowercase)
            && !line_before(text, self.place.start).trim_start().starts_with(['!', '%', '$']);
        if is_option && !is_prose && !value.starts_with('-') {
            self.offer(at..at + value.len(), self.telling.min(Telling::Secret));
        } else if is_said && !is_variable(value) {
            self.offer(at..at + value.len(), self.telling.min(Telling::Credential));
        }
    }
}

fn is_call(value: &str) -> bool {
    let function = value.split_once('(').map(|(function, _)| function);
    value.contains(')')
        && function.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphabetic() || "_.".contains(c)))
}

/// No column is named like this.
pub fn is_strong(value: &str) -> bool {
    let has_inner_digit =
        value.as_bytes().windows(2).any(|two| two[0].is_ascii_digit() && two[1].is_ascii_alphabetic());
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let has_symbol = value.contains(['!', '@', '#', '$', '%', '^', '&', '*']);
    is_random(value)
        || (is_password_like(value) && !is_variable(value) && (has_inner_digit || (has_digit && has_symbol)))
}

/// Where the value begins, if an assignment follows `at`, perhaps after a declared type.
pub fn after_assignment(text: &str, at: usize) -> Option<usize> {
    let at = after_blanks(text, at);
    let is_in_type = |c: char| c.is_ascii_alphanumeric() || " _.|[]()".contains(c);
    let typed = if text[at..].starts_with(':') { at + 1 } else { at };
    let sign = after(text, typed, is_in_type);
    let declared = text[typed..sign].trim().trim_start_matches("AS ").trim_start_matches("as ");
    let kind = declared.split(['(', '[', ' ']).next().unwrap_or_default();
    let is_type = is_among(kind, "str string text optional final secretstr bytes varchar nvarchar char nchar sysname");
    if is_type && text[sign..].starts_with('=') {
        return Some(sign + 1);
    }
    let sign = ["==", ":=", "=>", "->", "<-", "!=", "=", ":"].into_iter().find(|sign| text[at..].starts_with(sign))?;
    Some(at + sign.len())
}

/// Power Query wraps a value as `let Source = "…" in Source`.
fn after_let(text: &str, at: usize) -> Option<usize> {
    text[at..].strip_prefix("let")?.chars().next().filter(|c| c.is_whitespace())?;
    let sign = after(text, at, |c| c.is_alphanumeric() || c.is_whitespace());
    text[sign..].starts_with('=').then(|| after(text, sign + 1, char::is_whitespace))
}

/// Whether a literal's content is really the code between two strings, as in `password='" + password + "'`.
fn is_joined_on(content: &str) -> bool {
    let rest = content.trim_start_matches('\\').strip_prefix(is_quote).unwrap_or(content);
    rest.starts_with(" +") || rest.starts_with(" &") || (rest.len() < content.len() && rest.starts_with(['+', '&']))
}

/// A connection string's value can hold spaces, and in braces anything.
fn bare_end(text: &str, start: usize, may_have_spaces: bool) -> usize {
    let rest = &text[start..];
    if rest.starts_with('{') {
        let mut end = after(text, start, |c| c != '}' && c != '\n');
        while text[end..].starts_with("}}") && !rest.starts_with("{{") {
            end = after(text, end + 2, |c| c != '}' && c != '\n');
        }
        return after(text, end, |c| c == '}');
    }
    for (offset, c) in rest.char_indices() {
        let next = &rest[offset + c.len_utf8()..];
        let ends = match c {
            ';' | '"' | '\n' | '\r' => true,
            '\'' => next.chars().next().is_none_or(|next| next.is_whitespace() || ")]},;+.\"\\".contains(next)),
            '\\' => next.is_empty() || next.starts_with(['"', '\'', '\\', 'n', 'r', 't', 'u']),
            '<' => next.starts_with('/'),
            _ if c.is_whitespace() && !may_have_spaces => true,
            ' ' | ',' | '&' => {
                let name_end = after(next, 0, is_name_character);
                name_end > 0 && (next[name_end..].starts_with('=') || (c == ',' && next[name_end..].starts_with(':')))
            }
            _ => false,
        };
        if ends {
            return start + rest[..offset].trim_end().len();
        }
    }
    start + rest.trim_end().len()
}
