//! A measure or a column needs, at any depth, something that is gone.

use crate::analysis::kinds::Step;
use crate::analysis::review::{Check, Findings, Rule, Scope, Severity};

pub const RULE: Rule =
    Rule { name: "needs_broken", severity: Severity::Broken, microsoft_ids: &[], check: Check::Estate(check) };

fn check(scope: &Scope, found: &mut Findings) {
    let nodes = &scope.graph.nodes;
    for (&node, damage) in &scope.damage {
        if let Some(evidence) = &damage.through
            && matches!(nodes.step(node), Some(Step::Measure | Step::Column))
        {
            found.add_at(
                scope,
                node,
                evidence,
                format!("It needs {}, which is broken. Mend that.", nodes.label(damage.cause)),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_model;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let model = "table T\n\tmeasure A = [gone]\n\tmeasure B = [A]\n\tmeasure C = [B]\n\tmeasure D = 1";
        assert_eq!(in_model(&super::RULE, model), ["B", "C"]);
    }
}
