//! A semantic model with every property, known to us or not, spelt the same for TMDL and for TMSL.

use super::ids::name_ids;
use super::{Fact, Facts, Formats, Line};
use crate::analysis::Part;
use crate::analysis::model::{self, Code, Format, Tree, dax_name, is_automatic_date_table};
use crate::analysis::resolve::Resolver;
use crate::analysis::syntax::json::Document;
use crate::analysis::syntax::lexer::{Language, lex};

/// These get a row of their own. Anything else is a line of the one that holds it.
const OBJECTS: &[&str] = &[
    "table",
    "column",
    "measure",
    "hierarchy",
    "partition",
    "calculationitem",
    "calendar",
    "relationship",
    "role",
    "tablepermission",
    "perspective",
    "expression",
    "function",
    "cultureinfo",
    "datasource",
];
const NOISE: &[&str] = &["lineagetag", "sourcelineagetag", "changedproperty"];
/// Power BI's own record of its editor's state.
const NOISE_ANNOTATIONS: &[&str] = &["PBI_", "__PBI_", "SummarizationSetBy"];
/// One format writes these out, and the other implies them.
const IMPLIED: &[&str] = &[
    "ordinal",
    "type",
    "kind",
    "compatibilitylevel",
    "compatibilitymode",
    "id",
    "language",
    "isnameinferred",
    "isdatatypeinferred",
    "impersonationmode",
];
/// TMSL's word, and TMDL's.
const SYNONYMS: &[(&str, &str)] = &[
    ("culture", "cultureinfo"),
    ("translatedcaption", "caption"),
    ("translateddescription", "description"),
    ("translateddisplayfolder", "displayfolder"),
    ("perspectivetable", "table"),
    ("perspectivecolumn", "column"),
    ("perspectivemeasure", "measure"),
    ("perspectivehierarchy", "hierarchy"),
];
/// They hold their parent's value, or its members.
const WRAPPERS: &[&str] = &["value", "content", "groupingcolumn"];
/// Separates the entries of a fact until they are sorted.
const ENTRY_END: char = '\u{1e}';

struct Walk<'a> {
    facts: &'a mut Facts,
    resolver: &'a Resolver<'a>,
    formats: Formats,
    format: Format,
}

/// Says whether the part could be parsed.
pub fn add(facts: &mut Facts, resolver: &Resolver, part: &Part, formats: Formats) -> bool {
    let Ok(trees) = model::parse(part) else { return false };
    let mut walk = Walk { facts, resolver, formats, format: Format::of(part) };
    for tree in &trees {
        walk.member(tree, "model", "");
    }
    true
}

/// The order of properties and of partitions means nothing.
pub fn finish(facts: &mut Facts) {
    for fact in facts.values_mut().filter(|fact| fact.essence.contains(ENTRY_END)) {
        let mut lines = fact.lines.split(|line| line.text.starts_with(ENTRY_END));
        let mut entries: Vec<_> =
            fact.essence.split(ENTRY_END).map(|it| (it, lines.next().unwrap_or_default())).collect();
        entries.sort_by_key(|(essence, _)| *essence);
        let sorted = Fact {
            essence: entries.iter().map(|(essence, _)| *essence).collect(),
            lines: entries.iter().flat_map(|(_, lines)| lines.to_vec()).collect(),
            owner: fact.owner.clone(),
        };
        *fact = sorted;
    }
}

impl Walk<'_> {
    /// `tree` is directly inside the object `holder`, which is in or is `table`.
    fn member(&mut self, tree: &Tree, holder: &str, table: &str) {
        let keyword = keyword(tree);
        if matches!(keyword, "database" | "model" | "createorreplace") || (keyword == "calculationgroup") {
            if keyword == "calculationgroup" {
                self.entry(holder, Fact { essence: "calculationGroup\n".into(), ..Fact::default() });
            }
            for child in &tree.children {
                self.member(child, holder, table);
            }
            return;
        }
        let takes_objects = holder == "model" || holder.starts_with("table ") || holder.starts_with("role ");
        if tree.is_reference {
            return;
        }
        if !takes_objects || !OBJECTS.contains(&keyword) || tree.name.is_empty() && keyword != "relationship" {
            let mut entry = Fact::default();
            self.property(tree, "", &mut entry);
            return self.entry(holder, entry);
        }
        let table = if keyword == "table" { &tree.name } else { table };
        let ends = if keyword == "relationship" { model::relationship_ends(tree, self.format) } else { Vec::new() };
        if is_automatic_date_table(table) || ends.iter().any(|(table, ..)| is_automatic_date_table(table)) {
            return;
        }
        let name = match keyword {
            // A partition's own name ends in a GUID, so those of a table are taken together.
            "table" | "partition" => format!("{keyword} '{table}'"),
            "relationship" => {
                let ends: Vec<_> = ends.iter().map(|(table, column, _)| dax_name(table, column)).collect();
                format!("relationship {}", ends.join(" -> "))
            }
            "tablepermission" => format!("tablePermission {}", dax_name(&tree.name, &holder["role ".len()..])),
            "calculationitem" => format!("calculationItem {}", dax_name(table, &tree.name)),
            "cultureinfo" => format!("culture {}", tree.name),
            _ if table.is_empty() => format!("{keyword} {}", tree.name),
            _ => format!("{keyword} {}", dax_name(table, &tree.name)),
        };
        self.facts.entry(name.clone()).or_default().owner = (holder != "model").then(|| holder.to_owned());
        if keyword == "partition" {
            return self.partition(tree, &name);
        }
        // After a data source's `=` comes its type.
        let is_implied = keyword == "datasource" && self.formats == Formats::Different;
        if !is_implied && let Some(code) = &tree.value {
            let mut entry = Fact::default();
            self.code(code, "", if keyword == "expression" { Language::M } else { Language::Dax }, &mut entry);
            self.entry(&name, entry);
        }
        let mut levels = Fact::default();
        for child in &tree.children {
            let is_end = ["fromtable", "fromcolumn", "totable", "tocolumn"].contains(&&*child.keyword);
            if child.keyword == "level" {
                self.property(child, "", &mut levels);
            } else if !(keyword == "relationship" && is_end) {
                self.member(child, &name, table);
            }
        }
        self.entry(&name, levels);
    }

    fn partition(&mut self, tree: &Tree, name: &str) {
        let source = tree.child("source");
        let kind = tree.value.as_ref().or_else(|| source?.child("type")?.value.as_ref());
        let kind = kind.map_or("query".into(), |kind| kind.text.to_lowercase());
        if kind == "calculationgroup" && self.formats == Formats::Different {
            self.facts.remove(name);
            return;
        }
        let mut entry = Fact::default();
        entry.add(Some(tree.line), format!("sourceType: {kind}"));
        let of_source = source.iter().flat_map(|source| &source.children).filter(|child| child.keyword != "type");
        let own = tree.children.iter().filter(|child| child.keyword != "source");
        for child in sorted(own.chain(of_source)) {
            self.property(child, "", &mut entry);
        }
        if let Some(code) = source.and_then(|source| source.value.as_ref()) {
            self.code(code, "", if kind == "calculated" { Language::Dax } else { Language::M }, &mut entry);
        }
        self.entry(name, entry);
    }

    fn entry(&mut self, object: &str, entry: Fact) {
        if entry.essence.is_empty() {
            return;
        }
        let fact = self.facts.entry(object.to_owned()).or_default();
        fact.essence.push_str(&entry.essence);
        fact.essence.push(ENTRY_END);
        fact.lines.extend(entry.lines);
        fact.lines.push(Line { number: None, text: ENTRY_END.into() });
    }

    /// `above` is the way to it from its object.
    fn property(&self, tree: &Tree, above: &str, entry: &mut Fact) {
        let keyword = keyword(tree);
        if self.is_noise(tree, keyword) {
            return;
        }
        let word = if keyword == tree.keyword { &tree.spelling } else { keyword };
        let path = if WRAPPERS.contains(&keyword) && !above.is_empty() {
            above.to_owned()
        } else {
            let name = if keyword == "model" { "" } else { &tree.name };
            format!("{above}{}{}", if above.is_empty() { "" } else { "." }, format!("{word} {name}").trim_end())
        };
        let holds_json = matches!(keyword, "extendedproperty" | "linguisticmetadata") && self.format == Format::Tmdl;
        let json = match &tree.value {
            Some(code) if holds_json => Document::parse(&code.text).ok(),
            _ => None,
        };
        let json = json.as_ref().map(Document::root).filter(|root| root.members().next().is_some());
        let inside = json.map(|root| Tree::from_tmsl("value", root));
        let before = entry.essence.len();
        if let Some(code) = tree.value.as_ref()
            && inside.is_none()
        {
            self.value(keyword, code, &path, entry);
        }
        for child in sorted(tree.children.iter().chain(&inside)) {
            self.property(child, &path, entry);
        }
        if tree.value.is_none() && entry.essence.len() == before {
            // A flag that TMDL only names is true.
            let is_flag = self.format == Format::Tmdl && tree.name.is_empty() && tree.children.is_empty();
            if is_flag {
                self.value(keyword, &Code { text: "true".into(), line: tree.line, spans_lines: true }, &path, entry);
            } else if !tree.name.is_empty() {
                entry.mean(&path.to_lowercase());
                entry.show(Some(tree.line), path);
            }
        }
    }

    fn is_noise(&self, tree: &Tree, keyword: &str) -> bool {
        let to_automatic_dates = |child: &Tree| {
            let texts = [child].into_iter().chain(&child.children).filter_map(|it| it.value.as_ref());
            child.keyword == "defaulthierarchy" && texts.into_iter().any(|it| is_automatic_date_table(&it.text))
        };
        NOISE.contains(&keyword)
            || (keyword == "annotation" && NOISE_ANNOTATIONS.iter().any(|start| tree.name.starts_with(start)))
            || (keyword == "variation" && tree.children.iter().any(to_automatic_dates))
            || (self.formats == Formats::Different && IMPLIED.contains(&keyword))
    }

    fn value(&self, keyword: &str, code: &Code, path: &str, entry: &mut Fact) {
        if let Some(language) = language_of(keyword) {
            return self.code(code, path, language, entry);
        }
        let is_name = self.format == Format::Tmdl && code.text.starts_with('\'') && model::names_an_object(keyword);
        let mut text = if is_name { model::unquoted(&code.text) } else { code.text.trim().to_owned() };
        if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") {
            text.make_ascii_lowercase();
        }
        if model::is_default(keyword, &text) {
            return;
        }
        let text = name_ids(self.resolver, &text);
        let (words, name) = path.split_once(' ').unwrap_or((path, ""));
        entry.mean(&format!("{} {}:{}", words.to_lowercase(), name.to_lowercase(), text.replace('\r', "")));
        for (offset, line) in text.lines().enumerate() {
            entry.show(
                Some(code.line_of(offset)),
                if offset == 0 { format!("{path}: {line}") } else { line.to_owned() },
            );
        }
    }

    /// By its tokens, so that layout is no difference.
    fn code(&self, code: &Code, path: &str, language: Language, entry: &mut Fact) {
        let text = name_ids(self.resolver, &code.text);
        let (tokens, fault) = lex(&text, language);
        if tokens.is_empty() && fault.is_none() {
            return;
        }
        let tokens: Vec<_> = tokens.iter().map(|token| token.text).chain(fault.map(|_| &*text)).collect();
        entry.mean(&format!("{}={}", path.to_lowercase(), tokens.join(" ").replace('\r', "")));
        if !path.is_empty() {
            entry.show(None, format!("{path} ="));
        }
        for (offset, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
            entry.show(Some(code.line_of(offset)), line.trim_end());
        }
    }
}

fn keyword(tree: &Tree) -> &str {
    // The model's own `culture` is a property, and has no name.
    let synonym =
        SYNONYMS.iter().find(|(word, _)| *word == tree.keyword && (*word != "culture" || !tree.name.is_empty()));
    synonym.map_or(&tree.keyword, |(_, same)| same)
}

fn sorted<'a>(trees: impl Iterator<Item = &'a Tree>) -> Vec<&'a Tree> {
    let mut trees: Vec<_> = trees.collect();
    // A wrapper's content stands where its parent's value would.
    trees.sort_by_key(|tree| (!WRAPPERS.contains(&&*tree.keyword), keyword(tree), &tree.name));
    trees
}

fn language_of(keyword: &str) -> Option<Language> {
    if matches!(keyword, "sourceexpression" | "pollingexpression") {
        Some(Language::M)
    } else if keyword.ends_with("expression") || keyword.ends_with("definition") {
        Some(Language::Dax)
    } else {
        None
    }
}
