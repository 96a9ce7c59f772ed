//! The objects that SQL reads, writes and runs.
//!
//! It goes by sqlparser's tokens and not by its trees. Procedures and Spark SQL are often beyond its grammar,
//! and a statement that does not parse must not take its links with it.

mod built;
mod columns;
mod tokens;

use std::collections::{HashMap, HashSet};

pub use columns::{declared_columns, table_script};
use sqlparser::tokenizer::Token;
use tokens::Tokens;

use super::node::hole;
use crate::analysis::links::Step;

const CLAUSE_ENDS: &[&str] = &[
    "WHERE",
    "GROUP",
    "ORDER",
    "HAVING",
    "UNION",
    "EXCEPT",
    "INTERSECT",
    "SELECT",
    "LIMIT",
    "SET",
    "LATERAL",
    "WINDOW",
    "QUALIFY",
    "INSERT",
    "UPDATE",
    "DELETE",
    "MERGE",
    "EXEC",
    "EXECUTE",
    "DECLARE",
    "OPTION",
    "FOR",
    "CREATE",
    "CLUSTER",
    "DISTRIBUTE",
    "SORT",
    "INTO",
    "THROW",
    "PRINT",
    "RETURN",
];

#[derive(Debug, PartialEq)]
pub enum Verb {
    Reads,
    Writes,
    Runs,
    /// It looks like a call of a function, and may be a method of a column.
    Calls,
    /// A view, procedure or function: the statement is its definition.
    Defines(Step),
    /// A name that lasts only for the session.
    Temporary,
}

#[derive(Debug, PartialEq)]
pub struct Use {
    pub verb: Verb,
    pub name: Vec<String>,
    /// Lines before it.
    pub line: usize,
    /// Whether it was found in SQL that the batch builds.
    pub is_built: bool,
}

#[derive(Default, Clone, Copy)]
struct Level {
    /// FROM also occurs in EXTRACT, TRIM, FETCH and `SHOW TABLES FROM`.
    in_query: bool,
    in_from: bool,
    in_merge: bool,
}

const TEMPORARY: &[&str] = &["TEMP", "TEMPORARY"];
const MODIFIERS: &[&str] =
    &["OR", "REPLACE", "ALTER", "GLOBAL", "TEMP", "TEMPORARY", "EXTERNAL", "MATERIALIZED", "LAKE"];

struct Scan<'a> {
    tokens: &'a Tokens,
    spark: bool,
    level: Level,
    outer: Vec<Level>,
    /// Where the last name was expected, and where it ended.
    named: std::ops::Range<usize>,
    found: Vec<Use>,
    common_tables: HashSet<String>,
    /// The latest write to each bare name, which a later FROM may show to be an alias.
    bare_writes: HashMap<String, usize>,
}

pub fn uses(sql: &str, spark: bool) -> Vec<Use> {
    scan(sql, spark, !spark)
}

/// For T-SQL whose database's functions are unknown, so that a call cannot be told from a column's method.
pub fn uses_without_calls(sql: &str) -> impl Iterator<Item = Use> {
    uses(sql, false).into_iter().filter(|each| each.verb != Verb::Calls)
}

fn scan(sql: &str, spark: bool, into_strings: bool) -> Vec<Use> {
    let tokens = &Tokens::of(sql, spark);
    let (level, outer, named, found, common_tables, bare_writes) = Default::default();
    let mut run = Scan { tokens, spark, level, outer, named, found, common_tables, bare_writes };
    let built = if into_strings { built::texts(tokens) } else { HashMap::new() };
    for (at, (_, line)) in tokens.all.iter().enumerate() {
        let inner = built.get(&at).into_iter().flat_map(|text| scan(text, false, false));
        run.found.extend(inner.map(|each| Use { line: line + each.line, is_built: true, ..each }));
        let renamed = [Verb::Reads, Verb::Writes].into_iter().zip(built::renamed(tokens, at).into_iter().flatten());
        run.found.extend(renamed.map(|(verb, name)| Use { verb, name, line: *line, is_built: true }));
        run.note_common_table(at);
        if let Some((verb, start)) = run.reading(at).or_else(|| run.other_verb(at)) {
            run.record(verb, start, *line);
        }
    }
    run.found.retain(|each| match &each.name[..] {
        [only] => !only.starts_with(['#', '@']) && !run.common_tables.contains(&only.to_lowercase()),
        [.., schema, _] => !["sys", "information_schema", "global_temp"].contains(&&*schema.to_lowercase()),
        [] => false,
    });
    run.found
}

impl Scan<'_> {
    fn is_keyword(&self, at: usize, words: &[&str]) -> bool {
        self.tokens.is(at, words) && !self.tokens.has(at.wrapping_sub(1), &Token::Period)
    }

    fn follows(&self, at: usize, words: &[&str]) -> bool {
        self.tokens.is(at.wrapping_sub(1), words)
    }

    fn note_common_table(&mut self, at: usize) {
        let (tokens, after) = (self.tokens, self.tokens.past_parentheses(at + 1));
        let is_listed = self.follows(at, &["WITH", "RECURSIVE"]) || tokens.has(at.wrapping_sub(1), &Token::Comma);
        if is_listed && tokens.is(after, &["AS"]) && tokens.has(after + 1, &Token::LParen) {
            self.common_tables.extend(tokens.word(at).map(|name| name.to_lowercase()));
        }
    }

    /// Keeps track of the clause, and gives the place of a table that is read.
    fn reading(&mut self, at: usize) -> Option<(Verb, usize)> {
        let token = &self.tokens.all[at].0;
        // Joins can stand in parentheses wherever a table can.
        let opens_joins = *token == Token::LParen && self.level.in_from && at == self.named.start;
        let mut level = match token {
            Token::LParen => {
                self.outer.push(self.level);
                Level { in_query: opens_joins, in_from: opens_joins, in_merge: false }
            }
            Token::RParen => self.outer.pop().unwrap_or_default(),
            Token::SemiColon => Level::default(),
            _ => self.level,
        };
        let is = |words: &[&str]| self.is_keyword(at, words);
        level.in_query = (level.in_query || is(&["SELECT", "UPDATE", "DELETE"])) && !is(&["FETCH", "SHOW", "REVOKE"]);
        level.in_merge = (level.in_merge || is(&["MERGE"])) && !self.follows(at, &["USING"]);
        let is_from = is(&["FROM"])
            && level.in_query
            && at + 1 != self.named.start
            && !self.follows(at, &["DISTINCT", "SYSTEM_TIME"]);
        let begins_subquery = is(&["VALUES", "WITH"]) && at == self.named.start;
        level.in_from = is_from || (level.in_from && !is(CLAUSE_ENDS) && !begins_subquery);
        let reads = is_from
            || opens_joins
            || (is(&["JOIN"]) && level.in_query)
            || (is(&["USING"]) && level.in_merge)
            || is(&["CLONE"])
            || (*token == Token::Comma && level.in_from);
        self.level = level;
        reads.then(|| (Verb::Reads, self.tokens.skip(at + 1, &["OF"])))
    }

    fn other_verb(&self, at: usize) -> Option<(Verb, usize)> {
        let (tokens, is) = (self.tokens, |words: &[&str]| self.is_keyword(at, words));
        Some(match () {
            () if is(&["INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE"])
                && !self.follows(at, &["THEN", "ON", "GRANT", "DENY", "AFTER"])
                && !tokens.is(at + 1, &["JOIN", "UNION"]) =>
            {
                let after = if tokens.is(at + 1, &["TOP"]) { tokens.past_parentheses(at + 2) } else { at + 1 };
                (Verb::Writes, tokens.skip(after, &["PERCENT", "INTO", "OVERWRITE", "TABLE", "FROM"]))
            }
            () if is(&["INTO"]) && at >= self.named.start && (self.level.in_query || self.follows(at, &["COPY"])) => {
                (Verb::Writes, at + 1)
            }
            () if is(&["EXEC", "EXECUTE"]) && !self.spark && !self.follows(at, &["GRANT"]) => {
                (Verb::Runs, if tokens.has(at + 2, &Token::Eq) { at + 3 } else { at + 1 })
            }
            () if is(&["CREATE", "ALTER", "DROP"]) && at >= self.named.start => {
                let what = tokens.skip(at + 1, MODIFIERS);
                let verb = match () {
                    () if self.follows(what, TEMPORARY) => Verb::Temporary,
                    () if tokens.is(what, &["TABLE"]) => Verb::Writes,
                    () if is(&["DROP"]) => return None,
                    () if tokens.is(what, &["VIEW"]) && self.spark => Verb::Writes,
                    () if tokens.is(what, &["VIEW"]) => Verb::Defines(Step::View),
                    () if tokens.is(what, &["PROC", "PROCEDURE"]) => Verb::Defines(Step::Procedure),
                    () if tokens.is(what, &["FUNCTION"]) => Verb::Defines(Step::Function),
                    () => return None,
                };
                (verb, tokens.skip(what + 1, &["IF", "NOT", "EXISTS"]))
            }
            () if at >= self.named.end
                && !self.spark
                && tokens.has(at + 1, &Token::Period)
                && tokens.has(at + 3, &Token::LParen)
                && !tokens.has(at.wrapping_sub(1), &Token::Period) =>
            {
                (Verb::Calls, at)
            }
            () => return None,
        })
    }

    fn record(&mut self, verb: Verb, start: usize, line: usize) {
        let (tokens, named) = (self.tokens, self.tokens.name(start));
        self.named = start..named.as_ref().map_or(start, |(_, end)| *end);
        let is_made_up = |name: &[String]| {
            name[0].starts_with('@') || name.last().is_some_and(|last| last.eq_ignore_ascii_case("sp_executesql"))
        };
        if verb == Verb::Runs && !tokens.is(start, &["AS"]) && named.as_ref().is_none_or(|(name, _)| is_made_up(name)) {
            return self.found.push(Use { verb, name: vec![hole("dynamic SQL")], line, is_built: false });
        }
        let Some((name, end)) = named else { return };
        let has_arguments = verb == Verb::Reads && tokens.has(end, &Token::LParen) && !tokens.is(end + 1, &["NOLOCK"]);
        if has_arguments && name.len() == 1 {
            return;
        }
        // `UPDATE t SET … FROM orders AS t` writes `orders`.
        if verb == Verb::Writes && name.len() == 1 && !self.spark && !self.follows(start, &["INTO", "TABLE"]) {
            self.bare_writes.insert(name[0].to_lowercase(), self.found.len());
        } else if let Some(alias) = tokens.word(tokens.skip(end, &["AS"])).filter(|_| verb == Verb::Reads)
            && let Some(write) = self.bare_writes.remove(&alias.to_lowercase())
        {
            self.found[write].name.clone_from(&name);
        }
        self.found.push(Use { verb, name, line: tokens.all[start].1, is_built: false });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(sql: &str, spark: bool) -> String {
        uses(sql, spark)
            .iter()
            .map(|each| format!("{:?} {}", each.verb, each.name.join(".")))
            .collect::<Vec<_>>()
            .join(", ")
            .replace(&hole("dynamic SQL"), "{dynamic SQL}")
    }

    #[test]
    fn it_finds_tables_and_nothing_that_only_looks_like_one() {
        for (sql, spark, expected) in [
            (
                "WITH c (n) AS (SELECT 1 FROM a), d AS (SELECT 'FROM x' FROM c) SELECT TRIM('y' FROM z) FROM d, [b b] JOIN s.e ON 1 IS DISTINCT FROM f -- FROM g",
                false,
                "Reads a, Reads b b, Reads s.e",
            ),
            (
                "UPDATE t SET a = 1, b = 2 FROM dbo.orders AS t; DELETE FROM x; SELECT * INTO #y FROM OPENJSON(@j); EXEC @r = p",
                false,
                "Writes dbo.orders, Reads dbo.orders, Writes x, Runs p",
            ),
            (
                "MERGE INTO a t USING b s ON 1 = 1 WHEN MATCHED THEN UPDATE SET x = 1 WHEN NOT MATCHED THEN INSERT (x) VALUES (1)",
                true,
                "Writes a, Reads b",
            ),
            (
                "CREATE TABLE IF NOT EXISTS `l h`.t USING delta AS SELECT * FROM u LATERAL VIEW explode(v) w AS k, m; SHOW TABLES FROM db",
                true,
                "Writes l h.t, Reads u",
            ),
            (
                "CREATE OR REPLACE TEMP VIEW v AS SELECT * FROM t JOIN u USING (id)",
                true,
                "Temporary v, Reads t, Reads u",
            ),
            (
                "SELECT * FROM ((a JOIN b ON 1 = 1) JOIN (VALUES (1), (x)) v(n) ON 1 = 1) CROSS APPLY s.g(a.x)",
                false,
                "Reads a, Reads b, Calls s.g",
            ),
            (
                "UPDATE TOP (1) t SET x = 1 FROM a t; UPDATE t SET x = 1 FROM b t; DELETE TOP (5) FROM c; DROP TABLE IF EXISTS d",
                false,
                "Writes a, Reads a, Writes b, Reads b, Writes c, Writes d",
            ),
            (
                "DECLARE @s nvarchar(max) = N'INSERT INTO g.f SELECT * '; SET @s += 'FROM s.a'; SET @m = 'Update failed'; EXEC (@s)",
                false,
                "Writes g.f, Reads s.a, Runs {dynamic SQL}",
            ),
            (
                "EXEC sp_rename '[g].next', 'f'; EXEC sys.sp_rename @newname = N'b', @objname = N'a'; EXEC sys.sp_rename 'g.f.x', 'y', 'COLUMN'",
                false,
                "Runs sp_rename, Reads g.next, Writes g.f, Reads a, Writes b",
            ),
            (
                "CREATE OR ALTER PROC p AS SELECT 1; ALTER VIEW v AS SELECT 1",
                false,
                "Defines(Procedure) p, Defines(View) v",
            ),
        ] {
            assert_eq!(found(sql, spark), expected);
        }
    }
}
