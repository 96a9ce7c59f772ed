//! Reads TMDL, in which indentation is the structure. Properties that it does not know are kept.

use super::tree::{Code, Tree};

const DEEPEST: usize = 32;
const FENCE: &str = "```";
/// Their expression's lines are two levels in, because their properties take the first.
const WITH_PROPERTIES: &[&str] = &[
    "measure",
    "column",
    "calculationitem",
    "expression",
    "tablepermission",
    "function",
    "partition",
    "linguisticmetadata",
    "calendarcolumngroup",
];

fn indent_of(line: &str) -> usize {
    line.chars()
        .map_while(|c| [(' ', 1), ('\t', 4)].iter().find(|(space, _)| *space == c).map(|(_, width)| width))
        .sum()
}

fn outdent(line: &str, margin: usize) -> &str {
    let mut rest = line;
    let mut width = 0;
    while let Some(after) = rest.strip_prefix([' ', '\t']) {
        width += indent_of(&rest[..1]);
        if width > margin {
            break;
        }
        rest = after;
    }
    rest
}

/// Splits a name, quoted or not, from what follows it. An unquoted one ends at one of `ends`.
pub fn name<'a>(text: &'a str, ends: &[char]) -> (String, &'a str) {
    let Some(mut rest) = text.strip_prefix('\'') else {
        let (name, rest) = text.split_at(text.find(ends).unwrap_or(text.len()));
        return (name.trim().to_owned(), rest);
    };
    let mut name = String::new();
    loop {
        let (piece, after) = rest.split_once('\'').unwrap_or((rest, ""));
        name.push_str(piece);
        let Some(more) = after.strip_prefix('\'') else { return (name, after.trim_start()) };
        name.push('\'');
        rest = more;
    }
}

pub fn parse(text: &str) -> Result<Vec<Tree>, String> {
    let lines: Vec<&str> = text.lines().collect();
    let step = lines
        .iter()
        .filter(|line| !line.trim().is_empty())
        .map(|line| indent_of(line))
        .filter(|indent| *indent > 0)
        // A file's only indented lines can be an expression's, two levels in.
        .fold(4, usize::min);
    let mut roots = Vec::new();
    let mut open = Vec::<(usize, Tree)>::new();
    let mut description = Vec::new();
    let mut next = 0;
    let mut close_to = |open: &mut Vec<(usize, Tree)>, indent: usize| {
        while let Some((_, mut done)) = open.pop_if(|(own, _)| *own >= indent) {
            done.is_reference &= done.children.is_empty();
            open.last_mut().map_or(&mut roots, |(_, parent)| &mut parent.children).push(done);
        }
    };
    while let Some(raw) = lines.get(next) {
        next += 1;
        let line = raw.trim();
        let indent = indent_of(raw);
        if let Some(said) = raw.trim_start().strip_prefix("///") {
            description.push(said.strip_prefix(' ').unwrap_or(said));
            continue;
        }
        if line.is_empty() {
            continue;
        }
        let is_reference = line.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("ref "));
        let line = if is_reference { line[4..].trim_start() } else { line };
        let (keyword, rest) = line.split_at(line.find([' ', '\t', ':', '=']).unwrap_or(line.len()));
        let mut tree = Tree { is_reference, ..Tree::new(keyword, next) };
        let one_line = |text: String| Some(Code { text, line: tree.line, spans_lines: true });
        if let Some(value) = rest.trim_start().strip_prefix(':').map(str::trim) {
            let quoted = value.strip_prefix('"').and_then(|inner| inner.strip_suffix('"'));
            tree.value = one_line(quoted.map_or(value.to_owned(), |inner| inner.replace("\"\"", "\"")));
        } else {
            let after;
            (tree.name, after) = name(rest.trim_start(), &['=']);
            if let Some(first) = after.strip_prefix('=').map(str::trim) {
                let least = indent + if WITH_PROPERTIES.contains(&&*tree.keyword) { step } else { 0 };
                tree.value = Some(expression(first, &lines, &mut next, least)?);
            }
        }
        if !description.is_empty() {
            let line = tree.line.saturating_sub(description.len());
            let value = Some(Code { text: std::mem::take(&mut description).join("\n"), line, spans_lines: true });
            tree.children.push(Tree { value, ..Tree::new("description", line) });
        }
        close_to(&mut open, indent);
        if open.len() == DEEPEST {
            return Err(format!("line {next} is nested more than 32 deep"));
        }
        open.push((indent, tree));
    }
    close_to(&mut open, 0);
    Ok(roots)
}

/// `first` is what follows `=` on its own line. Further lines belong to it while indented more than `least`.
fn expression(first: &str, lines: &[&str], next: &mut usize, least: usize) -> Result<Code, String> {
    let own_line = *next;
    let below = &lines[*next..];
    let (body, margin) = if first == FENCE {
        let end = below
            .iter()
            .position(|line| line.trim() == FENCE)
            .ok_or_else(|| format!("the ``` on line {own_line} is never closed"))?;
        *next += end + 1;
        (&below[..end], indent_of(below[end]))
    } else {
        let inside = below.iter().take_while(|line| line.trim().is_empty() || indent_of(line) > least).count();
        let body =
            &below[..below[..inside].iter().rposition(|line| !line.trim().is_empty()).map_or(0, |last| last + 1)];
        *next += body.len();
        (body, body.iter().filter(|line| !line.trim().is_empty()).map(|line| indent_of(line)).min().unwrap_or(0))
    };
    let inline = Some(first).filter(|first| !first.is_empty() && *first != FENCE);
    let text = inline.into_iter().chain(body.iter().map(|line| outdent(line, margin))).collect::<Vec<_>>().join("\n");
    Ok(Code { text, line: own_line + usize::from(inline.is_none()), spans_lines: true })
}
