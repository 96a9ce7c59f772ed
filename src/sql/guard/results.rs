//! Counts the results that a batch gives, for a route that returns only the last.

use super::lexer::{Kind, Token};

const SET_OPERATORS: &[&str] = &["UNION", "ALL", "EXCEPT", "INTERSECT"];
/// After one of these, a query in parentheses belongs to the statement that is under way.
const TAKE_A_SUBQUERY: &[&str] = &[
    "SELECT", "DISTINCT", "TOP", "PERCENT", "TIES", "FROM", "JOIN", "APPLY", "AS", "ON", "WHERE", "HAVING", "BY",
    "AND", "OR", "NOT", "IN", "EXISTS", "ANY", "SOME", "BETWEEN", "LIKE", "CASE", "WHEN", "THEN", "ELSE", "OFFSET",
    "NEXT", "FIRST",
];

/// Semicolons are optional, so a result is told by how it begins. Where that is unclear, it counts.
pub fn count(tokens: &[Token]) -> usize {
    let mut results = 0;
    let mut depth = 0_usize;
    for (index, token) in tokens.iter().enumerate() {
        let before = &tokens[..index];
        let after = &tokens[index + 1..];
        let follows_operator = before.last().is_some_and(|last| last.is_any(SET_OPERATORS));
        if depth == 0 && !follows_operator {
            let is_query = token.is("SELECT") && !assigns_a_variable(after);
            results += usize::from(is_query || (token.is("(") && opens_a_statement(before, after)));
        }
        if token.is("(") {
            depth += 1;
        } else if token.is(")") {
            depth = depth.saturating_sub(1);
        }
    }
    results
}

fn assigns_a_variable(after_select: &[Token]) -> bool {
    let list = match after_select {
        [top, open, _, close, list @ ..] if top.is("TOP") && open.is("(") && close.is(")") => list,
        [top, _, list @ ..] if top.is("TOP") => list,
        list => list,
    };
    matches!(list, [variable, equals, ..] if variable.kind == Kind::Variable && equals.is("="))
}

fn opens_a_statement(before: &[Token], inside: &[Token]) -> bool {
    if !inside.iter().find(|token| !token.is("(")).is_some_and(|first| first.is("SELECT")) {
        return false;
    }
    let Some(last) = before.last() else { return true };
    if before_top(before).is_some() {
        return false;
    }
    match last.kind {
        Kind::Symbol => last.is_any(&[";", ")"]) || (last.is("*") && ends_a_select_list(before)),
        // `COALESCE((SELECT …), 0)` is a call: an argument that is a query needs parentheses of its own.
        Kind::Word | Kind::Name if inside[0].is("(") => {
            is_only_a_query(inside) && !last.is_any(TAKE_A_SUBQUERY) && !begins_an_operand(&before[..before.len() - 1])
        }
        _ => !last.is_any(TAKE_A_SUBQUERY),
    }
}

/// What comes before a `TOP n` or `TOP (n)` that `tokens` end with.
fn before_top<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    match tokens {
        [before @ .., top, open, _, close] if top.is("TOP") && open.is("(") && close.is(")") => Some(before),
        [before @ .., top, count] if top.is("TOP") && count.kind == Kind::Number => Some(before),
        _ => None,
    }
}

/// Whether a word after `tokens` would begin a value, as a function's name does, and not be a table or an alias.
/// A bare column there, with a statement in double parentheses straight after it, is a call to the server too.
fn begins_an_operand(tokens: &[Token]) -> bool {
    let Some(last) = tokens.last() else { return false };
    let takes_a_value = last.is_any(TAKE_A_SUBQUERY) && !last.is_any(&["FROM", "JOIN", "AS"]);
    takes_a_value || before_top(tokens).is_some() || (last.kind == Kind::Symbol && !last.is_any(&[")", ";", "."]))
}

fn ends_a_select_list(before: &[Token]) -> bool {
    matches!(before, [.., start, _] if start.is_any(&["SELECT", ",", "."]))
}

/// Whether the parentheses that `inside` is in hold no comma of their own, as a list of arguments would.
fn is_only_a_query(inside: &[Token]) -> bool {
    let mut depth = 0;
    for token in inside {
        if token.is("(") {
            depth += 1;
        } else if token.is(")") && depth == 0 {
            break;
        } else if token.is(")") {
            depth -= 1;
        } else if depth == 0 && token.is_any(&[",", "AS"]) {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::super::check;

    const ONE: &[&str] = &[
        "SELECT 1",
        "SELECT a FROM t UNION ALL SELECT b FROM u EXCEPT (SELECT c FROM v)",
        "SELECT (SELECT 1), 2 * (SELECT 3) FROM (SELECT 1 AS x) AS s WHERE x IN (SELECT 1) AND NOT EXISTS (SELECT 1)",
        "SELECT COALESCE((SELECT MAX(a) FROM t), 0), CAST((SELECT 1) AS int) FROM t",
        "(SELECT 1) UNION (SELECT 2)",
        "SELECT ABS((SELECT MIN(a) FROM t)) FROM t WHERE YEAR((SELECT MAX(d) FROM t)) = 1",
        "SELECT TOP 2 (SELECT COUNT(*) FROM t) AS n, a FROM t",
        "SELECT TOP (2) (SELECT 1), a FROM t WHERE 2026 = YEAR((SELECT GETDATE()))",
        "SELECT @v, 'SELECT' AS [SELECT] FROM t",
        "((SELECT a FROM t))",
    ];
    const NONE: &[&str] = &["DECLARE @v int = (SELECT 1)", "SELECT @v = MAX(a) FROM t", "SELECT TOP 1 @v = a FROM t"];

    #[test]
    fn every_result_is_counted_with_or_without_semicolons() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let mut batch = rng.choice(["", "WITH c(a) AS (SELECT 1) SELECT a FROM c\n"]).unwrap().to_owned();
            let mut expected = usize::from(!batch.is_empty());
            for _ in 0..rng.usize(1..4) {
                let gives_a_result = rng.bool();
                expected += usize::from(gives_a_result);
                batch += rng.choice(if gives_a_result { ONE } else { NONE }).unwrap();
                batch += rng.choice([";", "\n", " "]).unwrap();
            }
            assert_eq!(check(&batch).unwrap().results(), expected, "{batch}");
        }
    }
}
