//! Two items each replace all of one table's rows, so the one that runs last wins.

use crate::analysis::graph::{Link, NodeId};
use crate::analysis::kinds::Step;
use crate::analysis::review::{Check, Findings, Rule, Scope, Severity};
use crate::text::quoted_list;
use std::collections::BTreeMap;

pub const RULE: Rule =
    Rule { name: "two_overwriters", severity: Severity::Risky, microsoft_ids: &[], check: Check::Estate(check) };

fn check(scope: &Scope, found: &mut Findings) {
    let nodes = &scope.graph.nodes;
    let mut writers = BTreeMap::<NodeId, Vec<&Link>>::new();
    for link in scope.graph.links.iter().filter(|link| link.overwrites && nodes.step(link.to) == Some(Step::Table)) {
        // Tables of an unknown lakehouse, or with a name made at run time, need not be the same.
        if nodes.ancestry(link.to).all(|node| !nodes[node].name.is_dynamic() && nodes[node].name.shown() != "?") {
            writers.entry(nodes.same(link.to)).or_default().push(link);
        }
    }
    for (table, links) in writers.into_iter().filter(|(_, links)| links.len() > 1) {
        let names = quoted_list(links.iter().map(|link| nodes.label(link.from)));
        if let Some(own) = links.iter().find_map(|link| Some((scope.item_at_home(link.from)?, link))) {
            let (item, link) = own;
            found.add_evident(
                item,
                nodes.label(table),
                &link.evidence,
                format!("{names} each overwrite it. Keep one, or have the others append."),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_files;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let files = [
            ("L.Lakehouse/x.json", "{}"),
            (
                "A.Notebook/notebook-content.py",
                "for t in ['L.t', 'L.u', 'L.v']:\n  df.write.mode('overwrite').saveAsTable(t)",
            ),
            (
                "B.Notebook/notebook-content.py",
                "spark.sql('INSERT OVERWRITE L.t SELECT 1')\ndf.write.mode('append').saveAsTable('L.u')",
            ),
            (
                "C.Notebook/notebook-content.py",
                "df.write.mode('overwrite').option('replaceWhere', 'a = 1').saveAsTable('L.v')",
            ),
        ];
        assert_eq!(in_files(&super::RULE, &files), ["t"]);
    }
}
