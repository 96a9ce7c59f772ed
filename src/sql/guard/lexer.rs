//! Splits T-SQL as the engine does, and writes it out again with nothing left to disagree about: no comments,
//! only ASCII outside quotes, and a space after every number. Line numbers stay as they were.
//!
//! sqlparser's tokenizer cannot serve. It differs from the engine on lone carriage returns, on `1eDELETE` and on
//! backslashes, and each difference can hide a keyword.

use std::borrow::Cow;
use std::fmt::Write;

use super::Refusal;

const SYMBOLS: &str = "+-*/%=<>!&|^~(),.;:{}";
const PSEUDO_COLUMNS: &[&str] =
    &["$action", "$identity", "$rowguid", "$cuid", "$partition", "$node_id", "$edge_id", "$from_id", "$to_id"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A bare ASCII word: a keyword or a name.
    Word,
    /// Certainly a name: it is in brackets or double quotes, or not ASCII.
    Name,
    Variable,
    Number,
    Text,
    Symbol,
}

#[derive(Debug, Clone)]
pub struct Token<'a> {
    pub kind: Kind,
    /// Without its quotes and escapes.
    pub value: Cow<'a, str>,
    pub line: usize,
    pub starts_line: bool,
    /// Where it begins in the cleaned text.
    pub offset: usize,
}

impl Token<'_> {
    /// Whether it is this keyword or symbol.
    pub fn is(&self, spelling: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Symbol) && self.value.eq_ignore_ascii_case(spelling)
    }

    pub fn is_any(&self, spellings: &[&str]) -> bool {
        spellings.iter().any(|spelling| self.is(spelling))
    }

    pub fn could_be_name(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::Name)
    }

    /// Whether it is one of `names`, quoted or not.
    pub fn is_named(&self, names: &[&str]) -> bool {
        self.could_be_name() && names.iter().any(|name| self.value.trim_end().eq_ignore_ascii_case(name))
    }
}

pub struct Lexed<'a> {
    pub tokens: Vec<Token<'a>>,
    pub cleaned: String,
}

pub fn lex(sql: &str) -> Result<Lexed<'_>, Refusal> {
    let mut lexer =
        Lexer { rest: sql, line: 1, starts_line: true, out: Lexed { tokens: Vec::new(), cleaned: String::new() } };
    if let Some(at) = sql.find('\0') {
        lexer.line += sql[..at].matches('\n').count();
        return Err(lexer.refuse("a NUL character", "Remove it."));
    }
    while let Some(next) = lexer.rest.chars().next() {
        lexer.step(next)?;
    }
    Ok(lexer.out)
}

struct Lexer<'a> {
    rest: &'a str,
    line: usize,
    starts_line: bool,
    out: Lexed<'a>,
}

impl<'a> Lexer<'a> {
    fn step(&mut self, next: char) -> Result<(), Refusal> {
        let rest = self.rest;
        let digit_follows = rest[next.len_utf8()..].starts_with(|c: char| c.is_ascii_digit());
        match next {
            _ if is_space(next) => self.skip(next.len_utf8()),
            '-' if rest.starts_with("--") => self.skip(rest.find(['\r', '\n']).unwrap_or(rest.len())),
            '/' if rest.starts_with("/*") => self.block_comment()?,
            '\'' => self.quoted(1, '\'', Kind::Text)?,
            'N' | 'n' if rest[1..].starts_with('\'') => self.quoted(2, '\'', Kind::Text)?,
            '"' => self.quoted(1, '"', Kind::Name)?,
            '[' => self.quoted(1, ']', Kind::Name)?,
            '0' if rest[1..].starts_with(['x', 'X']) => self.hex(),
            '0'..='9' => self.number(0),
            '.' if digit_follows => self.number(0),
            '$' if !digit_follows && rest[1..].starts_with(is_name_part) => self.pseudo_column()?,
            '$' | '¢'..='¥' | '฿' | '\u{20a0}'..='\u{20b1}' => self.number(next.len_utf8()),
            '@' => self.variable(),
            _ if next == '_' || next == '#' || unicode_ident::is_xid_start(next) => self.word(),
            _ if SYMBOLS.contains(next) => self.push(Kind::Symbol, 1, rest[..1].into(), &rest[..1]),
            '`' => return Err(self.refuse("a backtick", "Remove any code fence, and put names in [brackets].")),
            _ => {
                let what = format!("the character `{next}` (U+{:04X})", u32::from(next));
                return Err(self.refuse(&what, "Put text in 'straight quotes' and names in [brackets]."));
            }
        }
        Ok(())
    }

    fn refuse(&self, what: &str, advice: &'static str) -> Refusal {
        Refusal { what: what.to_owned(), line: self.line, why: "is not T-SQL", advice }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.line += taken.matches('\n').count();
        taken
    }

    fn skip(&mut self, length: usize) {
        let skipped = self.take(length);
        self.starts_line |= skipped.contains(['\r', '\n']);
        if skipped.contains('\n') {
            self.out.cleaned.extend(skipped.matches('\n'));
        } else {
            self.out.cleaned.push(' ');
        }
    }

    fn push(&mut self, kind: Kind, length: usize, value: Cow<'a, str>, written: &str) {
        // Brackets that we add must not fuse with a neighbour's, nor a number with what precedes it.
        let cleaned = &mut self.out.cleaned;
        let fuses = match kind {
            Kind::Number => cleaned.ends_with(is_name_part),
            _ => {
                self.out.tokens.last().is_some_and(|last| last.kind == Kind::Number)
                    && !written.starts_with([',', ')', ';'])
            }
        };
        let adjoins_number =
            kind == Kind::Number && self.out.tokens.last().is_some_and(|last| last.kind == Kind::Number);
        if (fuses || adjoins_number) && !cleaned.ends_with([' ', '\n']) {
            cleaned.push(' ');
        }
        let starts_line = std::mem::take(&mut self.starts_line);
        self.out.tokens.push(Token { kind, value, line: self.line, starts_line, offset: cleaned.len() });
        cleaned.push_str(written);
        self.take(length);
    }

    fn block_comment(&mut self) -> Result<(), Refusal> {
        let bytes = self.rest.as_bytes();
        let mut depth = 1;
        let mut at = 2;
        while depth > 0 {
            match bytes.get(at..at + 2) {
                Some(b"/*") => (depth, at) = (depth + 1, at + 2),
                Some(b"*/") => (depth, at) = (depth - 1, at + 2),
                Some(_) => at += 1,
                None => {
                    return Err(
                        self.refuse("an unclosed `/*`", "Close it. Comments nest, so each `/*` needs its `*/`.")
                    );
                }
            }
        }
        self.skip(at);
        Ok(())
    }

    fn quoted(&mut self, opening: usize, closer: char, kind: Kind) -> Result<(), Refusal> {
        let rest = self.rest;
        let mut end = opening;
        loop {
            let Some(found) = rest[end..].find(closer) else {
                let what = format!("an unclosed `{}`", &rest[opening - 1..opening]);
                return Err(
                    self.refuse(&what, "Close it. Inside, double the closing mark; a backslash escapes nothing.")
                );
            };
            end += found + 1;
            if !rest[end..].starts_with(closer) {
                break;
            }
            end += 1;
        }
        let inner = &rest[opening..end - 1];
        let doubled = || inner.replace(&format!("{closer}{closer}"), &closer.to_string()).into();
        self.push(kind, end, if inner.contains(closer) { doubled() } else { inner.into() }, &rest[..end]);
        Ok(())
    }

    /// A backslash at the end of a line continues a binary literal.
    fn hex(&mut self) {
        let rest = self.rest;
        let mut end = 2;
        loop {
            end = run(rest, end, |c| c.is_ascii_hexdigit());
            match ["\\\n", "\\\r\n"].iter().find(|continuation| rest[end..].starts_with(**continuation)) {
                Some(continuation) => end += continuation.len(),
                None => break,
            }
        }
        let digits = rest[..end].replace(['\\', '\r', '\n'], "");
        let written = digits.clone() + &"\n".repeat(rest[..end].matches('\n').count());
        self.push(Kind::Number, end, digits.into(), &written);
    }

    /// The engine takes `1e` and `1e-` for whole numbers. Money, after its `currency` sign, has no exponent.
    fn number(&mut self, currency: usize) {
        let rest = self.rest;
        let digits = |from| run(rest, from, |c| c.is_ascii_digit());
        let signed = currency > 0 && rest[currency..].starts_with(['+', '-']) && digits(currency + 1) > currency + 1;
        let mut end = digits(currency + usize::from(signed));
        if rest[end..].starts_with('.') {
            end = digits(end + 1);
        }
        if currency == 0 && rest[end..].starts_with(['e', 'E']) {
            end = digits(end + 1 + usize::from(rest[end + 1..].starts_with(['+', '-'])));
        }
        let written = if currency > 0 { format!("${}", &rest[currency..end]) } else { rest[..end].to_owned() };
        self.push(Kind::Number, end, rest[..end].into(), &written);
    }

    fn name_ahead(&self) -> &'a str {
        &self.rest[..run(self.rest, 0, is_name_part)]
    }

    /// After `$` the engine may see money and then a keyword, so only the known names pass.
    fn pseudo_column(&mut self) -> Result<(), Refusal> {
        let word = self.name_ahead();
        if !PSEUDO_COLUMNS.iter().any(|known| word.eq_ignore_ascii_case(known)) {
            return Err(self.refuse(&format!("`{word}`"), "If it is a name, put it in [brackets]."));
        }
        self.push(Kind::Word, word.len(), word.into(), word);
        Ok(())
    }

    /// A variable cannot be bracketed, so its other letters are spelt in ASCII.
    fn variable(&mut self) {
        let name = self.name_ahead();
        let mut written = String::new();
        for c in name.chars() {
            let _ = if c.is_ascii() { written.write_char(c) } else { write!(written, "_u{:04x}", u32::from(c)) };
        }
        self.push(Kind::Variable, name.len(), name.into(), &written);
    }

    fn word(&mut self) {
        let word = self.name_ahead();
        if word.is_ascii() {
            self.push(Kind::Word, word.len(), word.into(), word);
        } else {
            self.push(Kind::Name, word.len(), word.into(), &format!("[{word}]"));
        }
    }
}

/// Where the run of matching characters that begins at `from` ends.
fn run(text: &str, from: usize, matches: impl Fn(char) -> bool) -> usize {
    text[from..].find(|c| !matches(c)).map_or(text.len(), |length| from + length)
}

fn is_space(c: char) -> bool {
    c.is_whitespace() || c.is_control() || matches!(c, '\u{200b}' | '\u{feff}')
}

fn is_name_part(c: char) -> bool {
    matches!(c, '@' | '#' | '$') || unicode_ident::is_xid_continue(c)
}
