//! M as a tree. Precedence and types are left out, since nothing here works out a number.

use super::lexer::{Kind, Language, Token, lex};

const DEEPEST: usize = 200;
const OPERATORS: &[&str] = &["+", "-", "*", "/", "&", "=", "<>", "<", ">", "<=", ">=", "??", "..", "and", "or"];

#[derive(Debug)]
pub struct Expression<'a> {
    pub form: Form<'a>,
    /// Lines before it.
    pub line: usize,
    pub code: &'a str,
}

pub type Fields<'a> = Vec<(String, Expression<'a>)>;

#[derive(Debug)]
pub enum Form<'a> {
    Text(String),
    Number,
    Name(String),
    /// `[field]` with nothing before it, which is of the row at hand.
    OwnField(String),
    /// A type, with the names of its fields if it has any.
    Type(Vec<String>),
    List(Vec<Expression<'a>>),
    Record(Fields<'a>),
    Let(Fields<'a>, Box<Expression<'a>>),
    /// `each` has the one parameter `_`.
    Function(Vec<String>, Box<Expression<'a>>),
    /// The conditions of `if` and `else if`, and what each outcome gives. `try` has outcomes alone.
    Choice {
        conditions: Vec<Expression<'a>>,
        outcomes: Vec<Expression<'a>>,
    },
    /// Values joined by `&` alone.
    Concatenation(Vec<Expression<'a>>),
    Operation(Vec<Expression<'a>>),
    Chain(Box<Expression<'a>>, Vec<Suffix<'a>>),
}

#[derive(Debug)]
pub enum Suffix<'a> {
    Call(Vec<Expression<'a>>),
    Field(String),
    /// `[[a], [b]]`
    Projection(Vec<String>),
    /// `{key}`
    Element(Expression<'a>),
}

pub struct Member<'a> {
    pub name: String,
    pub attributes: Option<Expression<'a>>,
    pub body: Parsed<'a>,
}

#[derive(Default)]
pub struct Section<'a> {
    pub attributes: Option<Expression<'a>>,
    pub members: Vec<Member<'a>>,
    /// Why the text could not be read to its end.
    pub fault: Option<Fault>,
}

#[derive(Debug, Clone)]
pub struct Fault {
    pub line: usize,
    pub why: &'static str,
}

pub type Parsed<'a> = Result<Expression<'a>, Fault>;

impl<'a> Expression<'a> {
    /// The value of a record's field.
    pub fn field(&self, name: &str) -> Option<&Self> {
        let Form::Record(fields) = &self.form else { return None };
        fields.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    pub fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |record, name| record.field(name))
    }

    pub fn elements(&self) -> &[Self] {
        if let Form::List(elements) = &self.form { elements } else { &[] }
    }

    pub fn text(&self) -> Option<&str> {
        if let Form::Text(text) = &self.form { Some(text) } else { None }
    }
}

pub fn parse(source: &str) -> Parsed<'_> {
    let (tokens, fault) = code(source);
    match fault {
        Some(fault) => Err(fault),
        None => Parser::new(source, &tokens).whole(),
    }
}

/// A dataflow's document. A member that does not parse costs only itself.
pub fn section(source: &str) -> Section<'_> {
    let (tokens, fault) = code(source);
    let mut section = Section { fault, ..Section::default() };
    for tokens in tokens.split(|token| token.is(";")).filter(|tokens| !tokens.is_empty()) {
        let mut parser = Parser::new(source, tokens);
        let attributes = if parser.sees("[") { parser.primary().ok() } else { None };
        if parser.take("section") {
            section.attributes = attributes;
            continue;
        }
        parser.take("shared");
        let name = parser.name_before("=").unwrap_or_default();
        section.members.push(Member { name, attributes, body: parser.whole() });
    }
    section
}

fn code(source: &str) -> (Vec<Token<'_>>, Option<Fault>) {
    let (mut tokens, fault) = lex(source, Language::M);
    let line = tokens.last().map_or(0, |token| token.line);
    tokens.retain(|token| token.kind != Kind::Comment);
    (tokens, fault.map(|_| Fault { line, why: "a quote or comment is never closed" }))
}

fn unescaped(token: &Token) -> String {
    let text = token.value();
    if !text.contains("#(") {
        return text;
    }
    text.replace("#(cr,lf)", "\n")
        .replace("#(lf)", "\n")
        .replace("#(cr)", "")
        .replace("#(tab)", "\t")
        .replace("#(#)", "#")
}

/// The name in `[name]`, which may have blanks around it.
fn field_name(token: &Token) -> String {
    token.value().trim().to_owned()
}

struct Parser<'t, 'a> {
    source: &'a str,
    tokens: &'t [Token<'a>],
    at: usize,
    depth: usize,
}

impl<'t, 'a> Parser<'t, 'a> {
    fn new(source: &'a str, tokens: &'t [Token<'a>]) -> Self {
        Self { source, tokens, at: 0, depth: 0 }
    }

    fn whole(&mut self) -> Parsed<'a> {
        let expression = self.expression()?;
        if self.at < self.tokens.len() { Err(self.fault()) } else { Ok(expression) }
    }

    fn fault(&self) -> Fault {
        let line = self.peek().or(self.tokens.last()).map_or(0, |token| token.line);
        Fault { line, why: if self.depth > DEEPEST { "its M is nested too deep" } else { "its M is not understood" } }
    }

    fn peek(&self) -> Option<&'t Token<'a>> {
        self.tokens.get(self.at)
    }

    fn sees(&self, spelling: &str) -> bool {
        self.peek().is_some_and(|token| token.is(spelling))
    }

    fn take(&mut self, spelling: &str) -> bool {
        let is_there = self.sees(spelling);
        self.at += usize::from(is_there);
        is_there
    }

    fn expect(&mut self, spelling: &str) -> Result<(), Fault> {
        if self.take(spelling) { Ok(()) } else { Err(self.fault()) }
    }

    /// The source of the tokens from `start` up to here.
    fn code_since(&self, start: usize) -> &'a str {
        let offset = |text: &str| text.as_ptr().addr() - self.source.as_ptr().addr();
        match &self.tokens[start..self.at] {
            [] => "",
            [only] => only.text,
            [first, .., last] => &self.source[offset(first.text)..offset(last.text) + last.text.len()],
        }
    }

    fn since(&self, start: usize, form: Form<'a>) -> Expression<'a> {
        Expression { form, line: self.tokens.get(start).map_or(0, |token| token.line), code: self.code_since(start) }
    }

    /// A field's name can be several words.
    fn name_before(&mut self, end: &str) -> Result<String, Fault> {
        let start = self.at;
        while self.peek().is_some_and(|token| !token.is(end) && !token.is(",")) {
            self.at += 1;
        }
        let name = match &self.tokens[start..self.at] {
            [only] => unescaped(only),
            _ => self.code_since(start).to_owned(),
        };
        self.expect(end)?;
        Ok(name)
    }

    fn expression(&mut self) -> Parsed<'a> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(self.fault());
        }
        let start = self.at;
        let mut operands = vec![self.operand()?];
        let mut is_concatenation = true;
        loop {
            if self.take("meta") {
                self.operand()?;
            } else if self.take("as") || self.take("is") {
                self.type_fields();
            } else if OPERATORS.iter().any(|operator| self.sees(operator)) {
                is_concatenation &= self.sees("&");
                self.at += 1;
                operands.push(self.operand()?);
            } else {
                break;
            }
        }
        self.depth -= 1;
        if operands.len() == 1 {
            return Ok(operands.remove(0));
        }
        Ok(self.since(start, if is_concatenation { Form::Concatenation(operands) } else { Form::Operation(operands) }))
    }

    fn operand(&mut self) -> Parsed<'a> {
        let start = self.at;
        while self.take("-") || self.take("+") || self.take("not") || self.take("error") {}
        let has_operator = self.at > start;
        let form = if self.take("let") {
            let steps = self.fields("in")?;
            Form::Let(steps, Box::new(self.expression()?))
        } else if self.take("each") {
            Form::Function(vec!["_".into()], Box::new(self.expression()?))
        } else if let Some(parameters) = self.parameters() {
            Form::Function(parameters, Box::new(self.expression()?))
        } else if self.sees("if") {
            self.choice()?
        } else if self.take("try") {
            let mut outcomes = vec![self.expression()?];
            if self.take("otherwise") || self.take("catch") {
                outcomes.push(self.expression()?);
            }
            Form::Choice { conditions: Vec::new(), outcomes }
        } else if self.take("type") {
            Form::Type(self.type_fields())
        } else if has_operator {
            Form::Operation(vec![self.chain()?])
        } else {
            return self.chain();
        };
        Ok(self.since(start, form))
    }

    fn choice(&mut self) -> Result<Form<'a>, Fault> {
        let mut conditions = Vec::new();
        let mut outcomes = Vec::new();
        while self.take("if") {
            conditions.push(self.expression()?);
            self.expect("then")?;
            outcomes.push(self.expression()?);
            self.expect("else")?;
        }
        outcomes.push(self.expression()?);
        Ok(Form::Choice { conditions, outcomes })
    }

    /// Takes `(a, optional b as text) as table =>`, if that is what comes.
    fn parameters(&mut self) -> Option<Vec<String>> {
        let start = self.at;
        let mut names = Vec::new();
        if self.take("(") {
            while let Some(token) = self.peek().filter(|token| matches!(token.kind, Kind::Word | Kind::QuotedName)) {
                self.at += 1;
                if token.is("as") {
                    self.type_fields();
                } else if !token.is("optional") {
                    names.push(token.value());
                }
                self.take(",");
            }
            if self.take(")") {
                if self.take("as") {
                    self.type_fields();
                }
                if self.take("=>") {
                    return Some(names);
                }
            }
        }
        self.at = start;
        None
    }

    /// Passes over a type, and gives the names of its fields.
    fn type_fields(&mut self) -> Vec<String> {
        self.take("nullable");
        let is_function = self.sees("function");
        if self.peek().is_some_and(|token| token.kind == Kind::Word) {
            self.at += 1;
        }
        let mut names = Vec::new();
        if let Some(only) = self.peek().filter(|token| token.kind == Kind::Bracketed) {
            self.at += 1;
            names.push(field_name(only));
        } else if self.sees("[") || self.sees("{") || self.sees("(") {
            let mut depth = 0;
            let mut name_start = Some(self.at + 1);
            while let Some(token) = self.peek() {
                if depth == 1
                    && matches!(token.text, "=" | "," | "]")
                    && let Some(start) = name_start.take()
                {
                    names.push(if self.at == start + 1 {
                        self.tokens[start].value()
                    } else {
                        self.code_since(start).into()
                    });
                }
                self.at += 1;
                match token.text {
                    "[" | "{" | "(" => depth += 1,
                    "]" | "}" | ")" => depth -= 1,
                    "," if depth == 1 => name_start = Some(self.at),
                    _ => {}
                }
                if depth == 0 {
                    break;
                }
            }
        }
        if is_function && self.take("as") {
            self.take("nullable");
            self.at = self.tokens.len().min(self.at + 1);
        }
        names
    }

    fn fields(&mut self, end: &str) -> Result<Fields<'a>, Fault> {
        let mut fields = Vec::new();
        while !self.take(end) {
            let name = self.name_before("=")?;
            fields.push((name, self.expression()?));
            if !self.sees(end) {
                self.expect(",")?;
            }
        }
        Ok(fields)
    }

    fn list(&mut self, end: &str) -> Result<Vec<Expression<'a>>, Fault> {
        let mut elements = Vec::new();
        while !self.take(end) {
            elements.push(self.expression()?);
            if !self.sees(end) {
                self.expect(",")?;
            }
        }
        Ok(elements)
    }

    /// Takes `[name]` or `[#"name"]`, if that is what comes.
    fn field(&mut self) -> Option<String> {
        match &self.tokens[self.at..] {
            [token, ..] if token.kind == Kind::Bracketed => {
                self.at += 1;
                Some(field_name(token))
            }
            [open, name, close, ..] if open.is("[") && name.kind == Kind::QuotedName && close.is("]") => {
                self.at += 3;
                Some(unescaped(name))
            }
            _ => None,
        }
    }

    fn primary(&mut self) -> Parsed<'a> {
        let start = self.at;
        if let Some(name) = self.field() {
            return Ok(self.since(start, Form::OwnField(name)));
        }
        let token = self.peek().ok_or_else(|| self.fault())?;
        self.at += 1;
        let form = match token.kind {
            Kind::Text => Form::Text(unescaped(token)),
            Kind::Number => Form::Number,
            // `@#"name"` comes as two tokens.
            Kind::Word if token.is("@") && self.peek().is_some_and(|next| next.kind == Kind::QuotedName) => {
                return self.primary();
            }
            Kind::Word => Form::Name(token.text.trim_start_matches('@').to_owned()),
            Kind::QuotedName => Form::Name(unescaped(token)),
            _ if token.is("{") => Form::List(self.list("}")?),
            _ if token.is("[") => Form::Record(self.fields("]")?),
            _ if token.is("(") => {
                let inside = self.expression()?;
                self.expect(")")?;
                return Ok(inside);
            }
            _ => return Err(self.fault()),
        };
        Ok(self.since(start, form))
    }

    fn chain(&mut self) -> Parsed<'a> {
        let start = self.at;
        let first = self.primary()?;
        let mut suffixes = Vec::new();
        loop {
            if let Some(name) = self.field() {
                suffixes.push(Suffix::Field(name));
            } else if self.take("(") {
                suffixes.push(Suffix::Call(self.list(")")?));
            } else if self.take("{") {
                suffixes.push(Suffix::Element(self.expression()?));
                self.expect("}")?;
            } else if self.take("[") {
                let mut names = Vec::new();
                while let Some(name) = self.field() {
                    names.push(name);
                    self.take(",");
                }
                self.expect("]")?;
                suffixes.push(Suffix::Projection(names));
            } else if !self.take("?") {
                break;
            }
        }
        Ok(if suffixes.is_empty() { first } else { self.since(start, Form::Chain(Box::new(first), suffixes)) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUERY: &str = r#"let #"a b" = (x as nullable text, optional y) as table => try F(x){[K = 1, Two Words = "é"]}?[Data] otherwise null,
        t = #table(type table [a = text, #"b c" = {number}], {1..3}) meta [m = true] in if not t[[a], [#"b c"]] is null then each -[a] & @t else error "no""#;

    #[test]
    fn the_language_parses_and_any_cut_or_shuffle_of_it_ends() {
        let Form::Let(steps, _) = parse(QUERY).unwrap().form else { panic!() };
        assert!(format!("{:?}", steps[1].1).contains(r#"Type(["a", "b c"])"#));
        let mut words: Vec<_> = QUERY.split(' ').collect();
        let mut random = fastrand::Rng::with_seed(2);
        let mut refused = 0;
        for _ in 0..2000 {
            let one = random.usize(..words.len());
            let other = random.usize(..words.len());
            words.swap(one, other);
            refused += usize::from(parse(&words[..one].join(" ")).is_err());
        }
        assert!(refused > 1000);
        assert_eq!(parse(&"(".repeat(5000)).unwrap_err().why, "its M is nested too deep");
    }
}
