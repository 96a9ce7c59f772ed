//! A GUID stands in a notebook's code, where a deployment does not rebind it. One in a parameters cell can be passed in.

use crate::analysis::review::{Check, Findings, Rule, Scope, Severity};
use uuid::Uuid;

pub const RULE: Rule =
    Rule { name: "hard_coded_guid", severity: Severity::Risky, microsoft_ids: &[], check: Check::Estate(check) };

fn check(scope: &Scope, found: &mut Findings) {
    let has_a_guid = |line: &str| {
        let mut words = line.split(|c: char| !c.is_ascii_hexdigit() && c != '-');
        words.any(|word| word.len() == 36 && Uuid::try_parse(word).is_ok_and(|id| !id.is_nil()))
    };
    for item in &scope.home.items {
        for part in &item.parts {
            let cells = part.notebook().iter().flat_map(|notebook| &notebook.cells).collect::<Vec<_>>();
            let mut lines = Vec::new();
            for cell in cells.iter().filter(|cell| cell.language != "markdown" && !cell.parameters) {
                for (text, line) in cell.source.lines().zip(cell.line..) {
                    let code = text.split(" #").next().unwrap_or_default().trim_start();
                    if !code.starts_with('#') && !code.starts_with("--") && has_a_guid(code) {
                        lines.push(line);
                    }
                }
            }
            if let Some(&first) = lines.first() {
                let message = format!(
                    "A GUID stands in {} of its lines, and stays the same in every stage. Use a parameter or a variable library.",
                    lines.len()
                );
                found.add(item, item.label(), &part.path, first, message);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::review::examples::in_files;

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        let files = [
            ("A.Notebook/notebook-content.py", "path = 'abfss://4b1c5f1e-7d32-4f0e-9d44-0a6c1f7e2b55@onelake'"),
            ("B.Notebook/notebook-content.py", "x = 1 # 4b1c5f1e-7d32-4f0e-9d44-0a6c1f7e2b55"),
        ];
        assert_eq!(in_files(&super::RULE, &files), ["A"]);
    }
}
