//! The fallback for a statement that does not parse: its tables, from its tokens alone.

use std::ops::Range;

use sqlparser::tokenizer::Token;

use super::Reader;
use crate::analysis::flow::frame::{FrameId, Name};
use crate::analysis::template::Template;

const CLAUSE_ENDS: &str = "WHERE GROUP ORDER HAVING UNION EXCEPT INTERSECT SELECT LIMIT SET LATERAL WINDOW QUALIFY OPTION FOR \
    CLUSTER DISTRIBUTE SORT INTO WHEN VALUES";

/// Of one depth of parentheses.
#[derive(Default, Clone, Copy)]
struct Clause {
    /// FROM also occurs in EXTRACT and TRIM.
    in_query: bool,
    in_from: bool,
}

impl Reader<'_> {
    pub(super) fn scan(&mut self, range: Range<usize>) -> FrameId {
        let line = self.line_of(range.start);
        let has_holes = range.clone().any(|at| self.tokens.word(at).is_some_and(|word| word.is_dynamic()));
        let why = if has_holes { "its SQL is built at run time" } else { "its SQL is not understood" };
        self.script.gap(line, format!("{why}, so only its tables are traced"));
        let mut inputs = Vec::new();
        for (name, at) in self.tables_in(range) {
            inputs.push(self.table(&name, self.line_of(at)).frame);
        }
        self.script.opaque(inputs, why, line)
    }

    /// Each with its place.
    pub(super) fn tables_in(&self, range: Range<usize>) -> Vec<(Vec<Template>, usize)> {
        let tokens = self.tokens;
        let mut clause = Clause::default();
        let mut outer = Vec::new();
        let mut found = Vec::new();
        let mut own_names = Vec::new();
        let mut expected_at = None;
        for at in range {
            let after_name = tokens.past_parentheses(at + 1);
            if tokens.is(after_name, "AS") && tokens.has(after_name + 1, &Token::LParen) {
                own_names.extend(tokens.word(at).map(|name| Name::from(name.shown())));
            }
            // Joins can stand in parentheses wherever a table can.
            let opens_joins = tokens.has(at, &Token::LParen) && expected_at == Some(at);
            if tokens.has(at, &Token::LParen) {
                outer.push(clause);
                clause = Clause { in_query: opens_joins, in_from: opens_joins };
            } else if tokens.has(at, &Token::RParen) {
                clause = outer.pop().unwrap_or_default();
            }
            clause.in_query |= tokens.is(at, "SELECT UPDATE DELETE MERGE");
            let is_from =
                tokens.is(at, "FROM") && clause.in_query && !tokens.follows(at, "DISTINCT SYSTEM_TIME DELETE");
            clause.in_from = is_from || (clause.in_from && !tokens.is(at, CLAUSE_ENDS));
            let is_joined = clause.in_query && (tokens.is(at, "JOIN") || (tokens.is(at, "USING") && !clause.in_from));
            if is_from || opens_joins || is_joined || (clause.in_from && tokens.has(at, &Token::Comma)) {
                expected_at = Some(at + 1);
                if let Some((name, end)) = tokens.name(at + 1) {
                    let is_function =
                        name.len() == 1 && tokens.has(end, &Token::LParen) && !tokens.is(end + 1, "NOLOCK");
                    if !is_function {
                        found.push((name, at + 1));
                    }
                }
            }
        }
        found.retain(|(name, _)| name.len() > 1 || !own_names.contains(&name[0].shown().into()));
        found
    }
}
