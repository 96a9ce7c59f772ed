//! Lays out DAX and M. Only the space between tokens changes, and the separators if asked: the result is lexed
//! again, and thrown away unless its tokens are the same.

use super::lexer::{Kind, Language, Token, lex};

const DEEPEST: usize = 200;
const LONGEST: usize = 4 << 20;
const DAX_STATEMENTS: &[&str] = &["VAR", "RETURN", "DEFINE", "EVALUATE", "MEASURE", "ORDER"];
const DAX_OPERATOR_WORDS: &[&str] = &["IN", "RETURN", "EVALUATE", "BY"];
const M_KEYWORDS: &[&str] = &[
    "let",
    "in",
    "if",
    "then",
    "else",
    "each",
    "and",
    "or",
    "not",
    "try",
    "otherwise",
    "as",
    "is",
    "meta",
    "type",
    "table",
    "error",
    "shared",
    "catch",
];

#[derive(Clone)]
pub struct Style {
    pub width: usize,
    pub indent: String,
    pub space_after_function: bool,
    pub list_separator: char,
    pub decimal_separator: char,
}

enum Node<'a> {
    Token(Token<'a>),
    /// Brackets, or M's `let … in`.
    Group {
        open: Token<'a>,
        inside: Vec<Node<'a>>,
        close: Token<'a>,
        width: usize,
    },
}

impl<'a> Node<'a> {
    /// On one line, give or take a space. What can never share a line is wider than any.
    fn width(&self, language: Language) -> usize {
        match self {
            Self::Group { width, .. } => *width,
            Self::Token(token)
                if token.text.contains('\n') || is_line_comment(token) || is_statement(token, language) =>
            {
                LONGEST
            }
            Self::Token(token) => token.text.chars().count() + 1,
        }
    }

    fn token(&self) -> Option<&Token<'a>> {
        if let Self::Token(token) = self { Some(token) } else { None }
    }
}

fn is_line_comment(token: &Token) -> bool {
    token.kind == Kind::Comment && !token.text.starts_with("/*")
}

fn is_statement(token: &Token, language: Language) -> bool {
    language != Language::M && DAX_STATEMENTS.iter().any(|word| token.text.eq_ignore_ascii_case(word))
}

/// These words are legal names too, so they count only where a name and `=` follow.
fn defines(nodes: &[Node], index: usize) -> bool {
    let mut tokens = nodes[index..].iter().map_while(Node::token).filter(|token| token.kind != Kind::Comment);
    let is_keyword = nodes[index].token().is_some_and(|first| {
        ["FUNCTION", "TABLE", "COLUMN", "MPARAMETER"].iter().any(|word| first.text.eq_ignore_ascii_case(word))
    });
    let has_name = tokens.nth(1).is_some_and(|name| matches!(name.kind, Kind::Word | Kind::QuotedName));
    is_keyword && has_name && tokens.find(|token| token.kind != Kind::Bracketed).is_some_and(|token| token.is("="))
}

/// For DAX of unknown origin. `1,5` could be one number or two where the style asks for decimal commas.
pub fn dax_dialect(source: &str, style: &Style) -> Result<Language, String> {
    let (tokens, _) = lex(source, Language::DaxWithSemicolons);
    let has_decimal_comma = tokens.iter().any(|token| token.kind == Kind::Number && token.text.contains(','));
    match (tokens.iter().any(|token| token.is(";")), tokens.iter().any(|token| token.is(","))) {
        (true, true) => Err("it has both `,` and `;` between arguments".into()),
        (true, false) => Ok(Language::DaxWithSemicolons),
        (false, false) if has_decimal_comma && style.decimal_separator == ',' => {
            Err("a comma between digits could be a decimal or a list separator".into())
        }
        _ => Ok(Language::Dax),
    }
}

/// The error says why the code cannot be read.
pub fn format(source: &str, language: Language, style: &Style) -> Result<String, String> {
    if source.len() > LONGEST {
        return Err("it is longer than 4 MiB".into());
    }
    let (tokens, fault) = lex_for_layout(source, language);
    let mut printer = Printer {
        out: String::new(),
        line_start: 0,
        last: None,
        last_is_sign: false,
        pending_break: None,
        language,
        style,
    };
    printer.sequence(&fault.map_or_else(|| nest(&tokens, language), Err)?, 0, false);
    let written = if language == Language::M {
        language
    } else if style.list_separator == ';' {
        Language::DaxWithSemicolons
    } else {
        Language::Dax
    };
    let again = lex_for_layout(&printer.out, written).0;
    let same =
        again.len() == tokens.len() && again.iter().zip(&tokens).all(|(new, old)| new.text == printer.spelling(old));
    if same { Ok(printer.out) } else { Err("laying it out would change its tokens".into()) }
}

/// The name of an M record's field can have blanks, keywords and digits, so all of it becomes one token.
fn lex_for_layout(source: &str, language: Language) -> (Vec<Token<'_>>, Option<String>) {
    let (tokens, fault) = lex(source, language);
    if language != Language::M {
        return (tokens, fault);
    }
    let offset = |token: &Token| token.text.as_ptr().addr() - source.as_ptr().addr();
    let mut merged = Vec::<Token>::new();
    let mut open = Vec::new();
    let mut rest = &tokens[..];
    while let Some(&first) = rest.first() {
        let begins_field = open.last() == Some(&"[")
            && merged.iter().rfind(|last| last.kind != Kind::Comment).is_some_and(|last| last.is("[") || last.is(","));
        let is_in_name = |token: &&Token| matches!(token.kind, Kind::Word | Kind::Number) && token.line == first.line;
        let length = if begins_field { rest.iter().take_while(is_in_name).count() } else { 0 };
        let is_name = rest[length..]
            .iter()
            .find(|next| next.kind != Kind::Comment)
            .is_some_and(|next| matches!(next.text, "=" | "," | "]"));
        if length > 1 && is_name {
            let last = &rest[length - 1];
            merged.push(Token {
                kind: Kind::Word,
                text: &source[offset(&first)..offset(last) + last.text.len()],
                ..first
            });
            rest = &rest[length..];
            continue;
        }
        match first.text {
            "(" | "{" | "[" => open.push(first.text),
            ")" | "}" | "]" => drop(open.pop()),
            _ => {}
        }
        merged.push(first);
        rest = &rest[1..];
    }
    (merged, fault)
}

fn nest<'a>(tokens: &[Token<'a>], language: Language) -> Result<Vec<Node<'a>>, String> {
    let mut open = Vec::<(Token, Vec<Node>)>::new();
    let mut nodes = Vec::new();
    for (index, &token) in tokens.iter().enumerate() {
        // In M a record's field can be called anything.
        let is_keyword = language == Language::M && !tokens.get(index + 1).is_some_and(|next| next.is("="));
        let closes = |(opener, _): &mut (Token, Vec<Node>)| {
            matches!((opener.text, token.text), ("(", ")") | ("{", "}") | ("[", "]"))
                || (is_keyword && opener.is("let") && token.is("in"))
        };
        if matches!(token.text, "(" | "{" | "[") || (is_keyword && token.is("let")) {
            open.push((token, std::mem::take(&mut nodes)));
        } else if let Some((opener, outer)) = open.pop_if(closes) {
            let inside = std::mem::replace(&mut nodes, outer);
            let width = if opener.is("let") {
                LONGEST
            } else {
                inside.iter().fold(2, |sum, node| LONGEST.min(sum + node.width(language)))
            };
            nodes.push(Node::Group { open: opener, inside, close: token, width });
        } else if matches!(token.text, ")" | "}" | "]") {
            return Err(format!("the `{}` on line {} closes nothing", token.text, token.line + 1));
        } else {
            nodes.push(Node::Token(token));
        }
        if open.len() > DEEPEST {
            return Err("it is nested more than 200 deep".into());
        }
    }
    open.pop().map_or(Ok(nodes), |(opener, _)| {
        Err(format!("the `{}` on line {} is never closed", opener.text, opener.line + 1))
    })
}

struct Printer<'a> {
    out: String,
    line_start: usize,
    last: Option<Token<'a>>,
    last_is_sign: bool,
    /// The depth of the line that the next token begins.
    pending_break: Option<usize>,
    language: Language,
    style: &'a Style,
}

impl<'a> Printer<'a> {
    fn spelling(&self, token: &Token) -> String {
        match token.kind {
            _ if self.language == Language::M => token.text.to_owned(),
            Kind::Symbol if matches!(token.text, "," | ";") => self.style.list_separator.into(),
            Kind::Number if token.text.starts_with('.') || token.text.ends_with('.') => token.text.to_owned(),
            Kind::Number => token.text.replace(['.', ','], &self.style.decimal_separator.to_string()),
            _ => token.text.to_owned(),
        }
    }

    fn fits(&self, width: usize) -> bool {
        let used = self.pending_break.map_or(self.out.len() - self.line_start, |depth| depth * self.style.indent.len());
        used + width <= self.style.width
    }

    /// `listed` puts each element of a list on a line of its own.
    fn sequence(&mut self, nodes: &[Node<'a>], depth: usize, listed: bool) {
        let ends_element = |node: &Node| node.token().is_some_and(|token| matches!(token.text, "," | ";"));
        for element in nodes.split_inclusive(ends_element) {
            let long = !self.fits(element.iter().fold(0, |sum, node| LONGEST.min(sum + node.width(self.language))));
            self.element(element, depth, long);
            if listed || (self.language == Language::M && self.last.is_some_and(|last| last.is(";"))) {
                self.pending_break = Some(depth);
            }
        }
    }

    fn element(&mut self, nodes: &[Node<'a>], depth: usize, long: bool) {
        let mut level = depth;
        let mut defining = false;
        for (index, node) in nodes.iter().enumerate() {
            match node {
                Node::Token(token) if is_statement(token, self.language) || (defining && defines(nodes, index)) => {
                    let is = |word| token.text.eq_ignore_ascii_case(word);
                    defining &= !is("EVALUATE");
                    level = depth + usize::from(defining);
                    self.pending_break = Some(level);
                    self.write(*token, level);
                    defining |= is("DEFINE");
                    let opens_block = is("RETURN") || is("EVALUATE");
                    level += usize::from(opens_block);
                    self.pending_break = opens_block.then_some(level);
                }
                Node::Token(token) => {
                    let continues = matches!(token.text, "&&" | "||")
                        || (self.language == Language::M && matches!(token.text, "then" | "else" | "otherwise"));
                    let overflows = token.kind == Kind::Symbol
                        && matches!(token.text, "+" | "&")
                        && !self.fits(
                            nodes.get(index + 1).map_or(0, |next| next.width(self.language).min(self.style.width / 2)),
                        );
                    if index > 0 && ((long && continues) || overflows) {
                        level = depth + 1;
                        self.pending_break = Some(level);
                    }
                    self.write(*token, level);
                }
                Node::Group { open, inside, close, width } => {
                    let is_let = open.is("let");
                    if is_let && index > 0 {
                        level += 1;
                        self.pending_break = Some(level);
                    }
                    let broken = !inside.is_empty() && !self.fits(*width);
                    self.write(*open, level);
                    self.pending_break = broken.then_some(level + 1);
                    self.sequence(inside, level + 1, broken);
                    self.pending_break = broken.then_some(level).or(self.pending_break);
                    self.write(*close, level);
                    level += usize::from(is_let);
                    self.pending_break = is_let.then_some(level);
                }
            }
        }
    }

    fn write(&mut self, token: Token<'a>, level: usize) {
        match self.pending_break.take().filter(|_| !self.out.is_empty()) {
            Some(depth) => {
                self.out.push('\n');
                self.line_start = self.out.len();
                self.out.push_str(&self.style.indent.repeat(depth));
            }
            None if self.last.is_some_and(|last| self.is_spaced(&last, &token)) => self.out.push(' '),
            None => {}
        }
        self.out.push_str(&self.spelling(&token));
        self.last_is_sign = matches!(token.text, "-" | "+") && self.last.is_none_or(|last| !self.ends_a_value(&last));
        self.last = Some(token);
        self.pending_break = is_line_comment(&token).then_some(level);
    }

    fn ends_a_value(&self, token: &Token) -> bool {
        match token.kind {
            Kind::Symbol => matches!(token.text, ")" | "}" | "]" | "?"),
            Kind::Word if self.language == Language::M => !M_KEYWORDS.contains(&token.text),
            Kind::Word => !DAX_OPERATOR_WORDS.iter().any(|word| token.text.eq_ignore_ascii_case(word)),
            kind => kind != Kind::Comment,
        }
    }

    fn is_spaced(&self, last: &Token, next: &Token) -> bool {
        let is_m = self.language == Language::M;
        let after_value = self.ends_a_value(last);
        match (last.text, next.text) {
            _ if next.kind == Kind::Comment || last.kind == Kind::Comment => true,
            ("(" | "{" | "[" | "." | "..", _) | (_, ")" | "}" | "]" | "," | ";" | "?" | "." | "..") => false,
            _ if self.last_is_sign => matches!(next.text, "-" | "+"),
            (_, "(") if after_value => self.style.space_after_function,
            (_, "{" | "[") if after_value && is_m => false,
            // In DAX a space can decide whether `[X]` belongs to the word before it.
            _ if next.kind == Kind::Bracketed && after_value => !is_m && !next.joined,
            _ => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn style(width: usize, separators: [char; 2]) -> Style {
        Style {
            width,
            indent: "    ".into(),
            space_after_function: false,
            list_separator: separators[0],
            decimal_separator: separators[1],
        }
    }

    #[test]
    fn code_is_laid_out() {
        let dax = "var n=-1.5 return calculate([Sales],filter(all('Big Table'),'Big Table'[x]>n&&T[y] in {1,2}))";
        let expected = "var n = -1,5\nreturn\n    calculate(\n        [Sales];\n        filter(\n            all('Big Table');\n            'Big Table'[x] > n && T[y] in {1; 2}\n        )\n    )";
        assert_eq!(format(dax, Language::Dax, &style(60, [';', ','])).unwrap(), expected);
        let query = format("DEFINE MEASURE T[m]=1 EVALUATE {[m]}", Language::Dax, &style(60, [',', '.']));
        assert_eq!(query.unwrap(), "DEFINE\n    MEASURE T[m] = 1\nEVALUATE\n    {[m]}");
        assert_eq!(format("Margin %:=[a]/2", Language::Dax, &style(60, [',', '.'])).unwrap(), "Margin % := [a] / 2");
        let m = "let a=S{[Id=\"x\"]}[Data],// why\n#\"b c\"=T.Select(a,each [Net Price]>-1) in #\"b c\"";
        let expected = "let\n    a = S{[Id = \"x\"]}[Data],\n    // why\n    #\"b c\" = T.Select(a, each [Net Price] > -1)\nin\n    #\"b c\"";
        assert_eq!(format(m, Language::M, &style(80, [',', '.'])).unwrap(), expected);
    }

    #[test]
    fn a_fields_name_is_kept_and_each_definition_has_its_line() {
        let m = |source| format(source, Language::M, &style(80, [',', '.'])).unwrap();
        assert_eq!(
            m("let r=[Unit  Price=2] in r[Unit  Price]"),
            "let\n    r = [Unit  Price = 2]\nin\n    r[Unit  Price]"
        );
        assert_eq!(m("[Flats let out=2,1st  in line=3]"), "[Flats let out = 2, 1st  in line = 3]");
        assert_eq!(
            m("type table [Unit  Price=text,optional  a  b]"),
            "type table [Unit  Price = text, optional  a  b]"
        );
        let dax = "DEFINE FUNCTION Net.Price=(p:NUMERIC)=>p*0.8 FUNCTION Net.Tax=(p)=>p*0.2 TABLE T={1} COLUMN T[c]=1 EVALUATE T";
        let formatted = format(dax, Language::Dax, &style(80, [',', '.'])).unwrap();
        let starts: Vec<_> = formatted.lines().map(|line| line.split_whitespace().next().unwrap()).collect();
        assert_eq!(starts, ["DEFINE", "FUNCTION", "FUNCTION", "TABLE", "COLUMN", "EVALUATE", "T"]);
    }

    #[test]
    fn whatever_is_formatted_stays_so() {
        let pieces = [
            "(", ")", "{", "}", "[a]", "[", "]", ",", "-", "1", "2.5", "x", " ", "\"s\"", "// c\n", "/* c */", " let ",
            " in ", " VAR ", "=", "&&", "'t'", "..", " else ",
        ];
        let mut rng = fastrand::Rng::with_seed(11);
        let mut formatted = 0;
        for _ in 0..30_000 {
            let source: String = (0..rng.usize(1..14)).map(|_| rng.choice(pieces).unwrap()).collect();
            let language = rng.choice([Language::Dax, Language::M]).unwrap();
            let style = style(rng.usize(4..40), [',', '.']);
            if let Ok(once) = format(&source, language, &style) {
                formatted += 1;
                assert_eq!(format(&once, language, &style).as_ref(), Ok(&once), "{source:?}");
            }
        }
        assert!(formatted > 3000);
        assert!(format(&"(".repeat(100_000), Language::Dax, &style(80, [',', '.'])).is_err());
    }
}
