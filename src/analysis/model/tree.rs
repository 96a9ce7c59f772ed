//! A model's objects as TMDL nests them. TMSL is read into the same shape, and neither loses anything.

use crate::analysis::syntax::json::Json;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Code {
    pub text: String,
    pub line: usize,
    /// Whether its lines are the file's too, as they are not inside one JSON string.
    pub spans_lines: bool,
}

impl Code {
    pub fn line_of(&self, lines_before: usize) -> usize {
        self.line + if self.spans_lines { lines_before } else { 0 }
    }
}

/// An object or a property.
#[derive(Debug, Default)]
pub struct Tree {
    /// In lower case.
    pub keyword: String,
    /// The keyword as it was written.
    pub spelling: String,
    pub name: String,
    /// What follows `=` or `:`.
    pub value: Option<Code>,
    pub line: usize,
    pub children: Vec<Tree>,
    /// TMDL's `ref table T` with nothing under it, which only sets an order.
    pub is_reference: bool,
}

impl Tree {
    pub fn new(keyword: &str, line: usize) -> Self {
        Self { keyword: keyword.to_lowercase(), spelling: keyword.to_owned(), line, ..Self::default() }
    }

    pub fn child(&self, keyword: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.keyword == keyword)
    }

    pub fn from_tmsl(keyword: &str, json: Json) -> Self {
        let mut tree = Self { value: code(json), ..Self::new(keyword, json.line()) };
        if tree.value.is_none() {
            tree.children.extend(json.elements().map(|element| Self::from_tmsl("element", element)));
        }
        for (key, value) in json.members() {
            if (matches!(key, "name" | "memberName") || (key == "folder" && tree.keyword == "querygroup"))
                && let Some(name) = value.text()
            {
                name.clone_into(&mut tree.name);
                tree.line = value.line();
            } else if matches!(key, "expression" | "filterExpression")
                && let Some(code) = code(value)
            {
                tree.value = Some(code);
            } else if value.elements().any(|element| element.members().next().is_some()) {
                tree.children.extend(value.elements().map(|element| Self::from_tmsl(&singular(key), element)));
            } else {
                tree.children.push(Self::from_tmsl(key, value));
            }
        }
        tree
    }
}

fn singular(plural: &str) -> String {
    match plural.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None => plural.trim_end_matches('s').to_owned(),
    }
}

/// A string, or an array of lines.
fn code(json: Json) -> Option<Code> {
    let Some(first) = json.elements().next() else {
        return json.text().map(|text| Code { text: text.to_owned(), line: json.line(), spans_lines: false });
    };
    let lines: Vec<_> = json.elements().map(Json::text).collect::<Option<_>>()?;
    Some(Code {
        text: lines.join("\n"),
        line: first.line(),
        spans_lines: json.elements().last()?.line() > first.line(),
    })
}
