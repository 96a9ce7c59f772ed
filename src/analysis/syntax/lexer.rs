//! Tokens of DAX and M, which differ little at this level.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Language {
    Dax,
    /// DAX with semicolons between arguments and decimal commas.
    DaxWithSemicolons,
    M,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Word,
    /// `'Table'` in DAX, `#"name"` in M.
    QuotedName,
    /// DAX's `[Column]`, and M's `[field]`, whose name can hold spaces and symbols.
    Bracketed,
    Text,
    Number,
    Symbol,
    Comment,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// Lines before it.
    pub line: usize,
    /// Whether there is no space before it.
    pub joined: bool,
}

const LONG_SYMBOLS: &[&str] = &["...", "<=", ">=", "<>", "&&", "||", "==", "=>", "..", "??", ":="];

impl Token<'_> {
    pub fn is(&self, spelling: &str) -> bool {
        self.text == spelling
    }

    /// Without its quotes and escapes.
    pub fn value(&self) -> String {
        if !matches!(self.kind, Kind::QuotedName | Kind::Bracketed | Kind::Text) {
            return self.text.to_owned();
        }
        let text = self.text.trim_start_matches(|c: char| c == '#' || c.is_ascii_alphabetic());
        let closer = &text[text.len() - 1..];
        text[1..text.len() - 1].replace(&closer.repeat(2), closer)
    }
}

/// The tokens as far as they go, and why they stop short, if they do.
pub fn lex(source: &str, language: Language) -> (Vec<Token<'_>>, Option<String>) {
    let mut tokens = Vec::new();
    let mut rest = source;
    let mut line = 0;
    loop {
        let trimmed = rest.trim_start();
        let gap = &rest[..rest.len() - trimmed.len()];
        line += gap.matches('\n').count();
        let Some(first) = trimmed.chars().next() else { return (tokens, None) };
        let Some((kind, length)) = next(trimmed, first, language) else {
            return (tokens, Some(format!("a `{first}` on line {} is never closed", line + 1)));
        };
        let text;
        (text, rest) = trimmed.split_at(length);
        tokens.push(Token {
            kind,
            text: if kind == Kind::Comment { text.trim_end() } else { text },
            line,
            joined: gap.is_empty(),
        });
        line += text.matches('\n').count();
    }
}

/// Without comments.
pub fn code_tokens(source: &str, language: Language) -> Vec<Token<'_>> {
    lex(source, language).0.into_iter().filter(|token| token.kind != Kind::Comment).collect()
}

fn next(text: &str, first: char, language: Language) -> Option<(Kind, usize)> {
    let is_m = language == Language::M;
    let run = |from: usize, matches: &dyn Fn(char) -> bool| {
        text[from..].find(|c| !matches(c)).map_or(text.len(), |length| from + length)
    };
    let digit_at = |at: usize| text[at..].starts_with(|c: char| c.is_ascii_digit());
    Some(match first {
        '/' | '-' if text.starts_with("//") || (!is_m && text.starts_with("--")) => {
            (Kind::Comment, run(0, &|c| c != '\n' && c != '\r'))
        }
        '/' if text.starts_with("/*") => (Kind::Comment, text[2..].find("*/")? + 4),
        '"' => (Kind::Text, closed(text, 1, '"')?),
        'd' | 'D' if !is_m && text.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("dt\"")) => {
            (Kind::Text, closed(text, 3, '"')?)
        }
        '#' if is_m && text.starts_with("#\"") => (Kind::QuotedName, closed(text, 2, '"')?),
        '\'' if !is_m => (Kind::QuotedName, closed(text, 1, '\'')?),
        '[' if !is_m => (Kind::Bracketed, closed(text, 1, ']')?),
        '[' => match run(1, &|c| !"[]=\"\n,".contains(c)) {
            end if end > 1
                && text[end..].starts_with(']')
                && !text[..end].contains("/*")
                && !text[..end].contains("//") =>
            {
                (Kind::Bracketed, end + 1)
            }
            _ => (Kind::Symbol, 1),
        },
        _ if first.is_ascii_digit() || (first == '.' && digit_at(1)) => {
            let mut end = run(0, &|c| c.is_ascii_digit());
            let point = text[end..].starts_with('.') && !text[end..].starts_with("..");
            if point || (language == Language::DaxWithSemicolons && text[end..].starts_with(',') && digit_at(end + 1)) {
                end += 1;
            }
            end = run(end, &|c| c.is_alphanumeric() || c == '_');
            let signed_exponent = text[..end].ends_with(['e', 'E'])
                && text[end..].starts_with(['+', '-'])
                && digit_at(end + 1)
                && !text.starts_with("0x");
            (Kind::Number, if signed_exponent { run(end + 1, &|c| c.is_ascii_digit()) } else { end })
        }
        _ if first == '_' || first == '#' || first == '@' || unicode_ident::is_xid_start(first) => {
            let word = &text[..run(first.len_utf8(), &|c| c == '.' || unicode_ident::is_xid_continue(c))];
            (Kind::Word, word.split("..").next().unwrap_or(word).trim_end_matches('.').len())
        }
        _ => (
            Kind::Symbol,
            LONG_SYMBOLS
                .iter()
                .find(|symbol| text.starts_with(**symbol))
                .map_or(first.len_utf8(), |symbol| symbol.len()),
        ),
    })
}

/// Where the quoted token ends. A doubled `closer` is inside it.
fn closed(text: &str, mut at: usize, closer: char) -> Option<usize> {
    loop {
        at += text[at..].find(closer)? + 1;
        if !text[at..].starts_with(closer) {
            return Some(at);
        }
        at += 1;
    }
}
