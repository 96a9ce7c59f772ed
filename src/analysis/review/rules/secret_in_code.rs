//! A password, key or token stands in a definition. The finding gives its place, and never its value.

use crate::analysis::review::{Check, Findings, Rule, Scope, Severity};

pub const RULE: Rule =
    Rule { name: "secret_in_code", severity: Severity::Risky, microsoft_ids: &[], check: Check::Estate(check) };

fn check(scope: &Scope, found: &mut Findings) {
    for item in &scope.home.items {
        for part in item.parts.iter().filter(|part| !part.is_generated() && !part.secrets().is_empty()) {
            for (own, masked) in part.passages().iter().zip(part.masked().passages()) {
                let lines = own.text.lines().zip(masked.text.lines());
                for ((text, shown), line) in lines.zip(own.line..) {
                    if text != shown {
                        let message = "It holds what looks like a secret. Revoke that, and fetch it from a key vault or a connection.";
                        found.add(item, item.label(), &part.path, line, message.into());
                    }
                }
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
            ("A.Notebook/notebook-content.py", "client_secret = 'hunter2-Xk29fj'"),
            ("B.Notebook/notebook-content.py", "client_secret = vault.get('name')"),
        ];
        assert_eq!(in_files(&super::RULE, &files), ["A"]);
    }
}
