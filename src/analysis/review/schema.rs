//! One model, with the look-ups that rules need.

use std::collections::{HashMap, HashSet};

use crate::analysis::Definition;
use crate::analysis::flow::dax::{Fields, Gives, steps};
use crate::analysis::graph::{Graph, NodeId};
use crate::analysis::kinds::Certainty;
use crate::analysis::model::{Model, Object, ObjectKind, dax_name};
use crate::analysis::report::expression::Field;
use crate::analysis::syntax::lexer::{Kind, Language, Token, code_tokens};
use crate::text::is_among;

/// A table and a column, in lower case.
type Key = (String, String);

fn key(table: &str, column: &str) -> Key {
    (table.to_lowercase(), column.to_lowercase())
}

/// The expression itself gives a column this name, as `"n"` or as `"T[n]"`.
fn is_made_up(tokens: &[Token], name: &str) -> bool {
    let name = name.to_lowercase();
    let mut texts = tokens.iter().filter(|token| token.kind == Kind::Text).map(|token| token.value().to_lowercase());
    texts.any(|text| text == name || text.ends_with(&format!("[{name}]")))
}

pub struct Schema<'a> {
    pub item: &'a Definition,
    pub model: &'a Model,
    pub node: NodeId,
    pub is_at_home: bool,
    pub is_direct_lake: bool,
    pub fields: Fields<'a>,
    /// Of each object's own DAX, by the object's place in the model.
    tokens: Vec<Vec<Token<'a>>>,
    partitions: HashMap<&'a str, Vec<&'a Object>>,
    /// By their first column, and by their second.
    relationships: [HashMap<Key, Vec<&'a Object>>; 2],
    ordering: HashSet<Key>,
    activated: HashSet<[Key; 2]>,
    secured: HashSet<String>,
}

impl<'a> Schema<'a> {
    pub fn new(item: &'a Definition, model: &'a Model, node: NodeId, is_at_home: bool) -> Self {
        let tokens = |object: &'a Object| match &object.expression {
            Some(code) if object.is_dax() => code_tokens(&code.text, Language::Dax),
            _ => Vec::new(),
        };
        let mut schema = Self {
            item,
            model,
            node,
            is_at_home,
            is_direct_lake: model.objects.iter().any(|object| object.has("mode", "directLake")),
            fields: Fields::new(model),
            tokens: model.objects.iter().map(tokens).collect(),
            partitions: HashMap::new(),
            relationships: Default::default(),
            ordering: HashSet::new(),
            activated: HashSet::new(),
            secured: HashSet::new(),
        };
        for object in &model.objects {
            schema.index(object);
        }
        schema
    }

    fn index(&mut self, object: &'a Object) {
        let used = object.uses.iter().map(|(table, column, _)| key(table, column));
        match object.kind {
            ObjectKind::Partition => self.partitions.entry(&object.table).or_default().push(object),
            ObjectKind::Hierarchy => self.ordering.extend(used),
            ObjectKind::Column => self.ordering.extend(object.get("sortByColumn").map(|by| key(&object.table, by))),
            ObjectKind::TablePermission if object.expression.is_some() => {
                self.secured.insert(object.table.to_lowercase());
            }
            ObjectKind::Relationship => {
                for (by_column, end) in self.relationships.iter_mut().zip(used) {
                    by_column.entry(end).or_default().push(object);
                }
            }
            _ => {}
        }
        for ends in self.activated_in(object) {
            let mut ends = ends.map(|(table, column)| key(&table, &column));
            ends.sort();
            self.activated.insert(ends);
        }
    }

    /// `object` is one of the model's own.
    pub fn tokens(&self, object: &Object) -> &[Token<'a>] {
        self.model.objects.element_offset(object).map_or(&[], |place| &self.tokens[place])
    }

    pub fn calls(&self, object: &Object, function: &str) -> bool {
        self.tokens(object).windows(2).any(|pair| pair[0].text.eq_ignore_ascii_case(function) && pair[1].is("("))
    }

    pub fn node_of(&self, graph: &Graph, object: &Object) -> Option<NodeId> {
        steps(object).iter().try_fold(self.node, |node, (step, name)| graph.nodes.inside(node, *step, name.shown()))
    }

    pub fn column(&self, field: &Field) -> Option<&'a Object> {
        self.fields.in_table(&field.table, &field.name).filter(|object| object.kind == ObjectKind::Column)
    }

    pub fn table(&self, object: &Object) -> Option<&'a Object> {
        self.fields.named(&object.table, ObjectKind::Table).next()
    }

    pub fn partitions(&self, table: &str) -> impl Iterator<Item = &'a Object> {
        self.partitions.get(table).into_iter().flatten().copied()
    }

    /// By itself, or with its table.
    pub fn is_hidden(&self, object: &Object) -> bool {
        object.has("isHidden", "true") || self.table(object).is_some_and(|table| table.has("isHidden", "true"))
    }

    pub fn is_secured(&self, table: &str) -> bool {
        self.secured.contains(&table.to_lowercase())
    }

    /// It sorts another column, or is a hierarchy's level.
    pub fn gives_an_order(&self, column: &Object) -> bool {
        self.ordering.contains(&key(&column.table, &column.name))
    }

    /// Those that have `column` at their first or second end.
    pub fn relationships_at(&self, column: &Object, end: usize) -> impl Iterator<Item = &'a Object> {
        let found = self.relationships[end].get(&key(&column.table, &column.name));
        let all = if column.kind == ObjectKind::Column { found } else { None };
        all.into_iter().flatten().copied().filter(|relationship| !relationship.is_automatic_date())
    }

    pub fn ends(&self, relationship: &Object) -> Option<[&'a Object; 2]> {
        match &relationship.uses[..] {
            [from, to] if relationship.kind == ObjectKind::Relationship => {
                Some([self.fields.field(&from.0, &from.1)?, self.fields.field(&to.0, &to.1)?])
            }
            _ => None,
        }
    }

    /// The tables and columns of each USERELATIONSHIP.
    pub fn activated_in(&self, object: &Object) -> Vec<[(String, String); 2]> {
        let calls = self.tokens(object).windows(7).filter(|call| is_among(call[0].text, "USERELATIONSHIP"));
        calls.map(|call| [2, 5].map(|at| (call[at].value(), call[at + 1].value()))).collect()
    }

    pub fn is_activated(&self, relationship: &Object) -> bool {
        let Some(ends) = self.ends(relationship) else { return true };
        let mut ends = ends.map(|column| key(&column.table, &column.name));
        ends.sort();
        self.activated.contains(&ends)
    }

    /// Direct Lake on OneLake never can.
    pub fn can_fall_back(&self, partition: &Object) -> bool {
        let source = partition.get("expressionSource").unwrap_or_default();
        let mut queries = self.fields.named(source, ObjectKind::Expression).filter_map(|it| it.expression.as_ref());
        !self.model.is_direct_lake_only && !queries.any(|code| code.text.contains("AzureStorage.DataLake"))
    }

    /// The first name in `object` that the model certainly lacks.
    pub fn missing_name(&self, object: &Object) -> Option<String> {
        if !self.model.faults.is_empty() || self.item.unread.is_some() {
            return None;
        }
        for (table, column, _) in &object.uses {
            if self.fields.field(table, column).is_none() && self.lists_columns(table) {
                return Some(dax_name(table, column));
            }
        }
        let tokens = self.tokens(object);
        // A function's parameters can be tables, whose columns its caller names.
        if tokens.is_empty() || object.kind == ObjectKind::Function {
            return None;
        }
        let dax = &object.expression.as_ref()?.text;
        for found in self.fields.references(dax, &object.table, Gives::Scalar) {
            if let (Certainty::Unresolved, [(_, table), (_, column)]) = (found.certainty, &found.steps[..])
                && !table.is_empty()
                && !is_made_up(tokens, column.shown())
                && self.lists_columns(table.shown())
            {
                return Some(dax_name(table.shown(), column.shown()));
            }
        }
        self.missing_table(tokens).or_else(|| self.missing_bare_name(tokens))
    }

    /// Elsewhere a bare word can be one of DAX's many keywords.
    fn missing_table(&self, tokens: &[Token]) -> Option<String> {
        const TAKE_A_TABLE_FIRST: &str = "COUNTROWS FILTER ALL ALLEXCEPT ALLSELECTED REMOVEFILTERS VALUES DISTINCT ISEMPTY SUMX \
            AVERAGEX MINX MAXX COUNTX CALCULATETABLE RELATEDTABLE SUMMARIZE ADDCOLUMNS SELECTCOLUMNS";
        for call in tokens.windows(4) {
            let [function, open, table, after] = call else { continue };
            let is_alone = matches!(table.kind, Kind::Word | Kind::QuotedName) && (after.is(",") || after.is(")"));
            if !is_alone || !open.is("(") || !is_among(function.text, TAKE_A_TABLE_FIRST) {
                continue;
            }
            let name = table.value().to_lowercase();
            let is_a_variable =
                tokens.windows(2).any(|pair| is_among(pair[0].text, "VAR") && pair[1].value().to_lowercase() == name);
            let is_an_object = [ObjectKind::Table, ObjectKind::Calendar]
                .into_iter()
                .any(|kind| self.fields.named(&name, kind).next().is_some());
            if !is_a_variable && !is_an_object {
                return Some(format!("the table {}", table.text));
            }
        }
        None
    }

    /// A file that was written by hand can leave a calculated table's columns to the engine.
    fn lists_columns(&self, table: &str) -> bool {
        !self.fields.columns(table).is_empty() || !self.partitions(table).any(Object::is_dax)
    }

    fn missing_bare_name(&self, tokens: &[Token]) -> Option<String> {
        let makes_its_own_columns = |token: &Token| {
            token.kind == Kind::Word
                && (token.text.to_uppercase().starts_with("INFO")
                    || is_among(token.text, "COLUMNSTATISTICS LINEST LINESTX DETAILROWS")
                    || self.fields.named(token.text, ObjectKind::Function).next().is_some())
        };
        if tokens.iter().any(makes_its_own_columns) {
            return None;
        }

        for (at, token) in tokens.iter().enumerate().filter(|(_, token)| token.kind == Kind::Bracketed) {
            let name = token.value();
            // Constructors, GENERATESERIES and CALENDAR name their columns themselves.
            let is_built_in = is_among(name.trim_end_matches(|c: char| c.is_ascii_digit()), "Value Date");
            let is_qualified = at > 0 && (tokens[at - 1].is(".") || tokens[at - 1].kind == Kind::QuotedName);
            if !is_built_in
                && !is_qualified
                && self.fields.field("", &name).is_none()
                && self.fields.named(&name, ObjectKind::Column).next().is_none()
                && !is_made_up(tokens, &name)
                && (at == 0 || self.lists_columns(tokens[at - 1].text))
            {
                return Some(token.text.to_owned());
            }
        }
        None
    }
}
