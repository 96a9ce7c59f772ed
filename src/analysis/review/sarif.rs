//! Findings as SARIF 2.1.0, which code hosts show on a pull request.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Finding, RULES, Severity};

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Broken => "error",
        Severity::Risky => "warning",
        Severity::Style => "note",
    }
}

/// `root` is the export's folder, as seen from where the review ran. `gaps` are what could not be read.
pub fn log(findings: &[&Finding], gaps: &[String], root: &str) -> Value {
    let rules: Vec<_> = RULES
        .iter()
        .map(|rule| json!({"id": rule.name, "defaultConfiguration": {"level": level(rule.severity)}}))
        .collect();
    let mut results = Vec::new();
    for finding in findings {
        let path = if root.is_empty() { finding.file.clone() } else { format!("{root}/{}", finding.file) };
        let file = json!({"uri": utf8_percent_encode(&path, IN_A_PATH).to_string()});
        results.push(json!({
            "ruleId": finding.rule.name,
            "level": level(finding.rule.severity),
            "message": {"text": format!("{}: {}", finding.object, finding.message)},
            "locations": [{"physicalLocation": {"artifactLocation": file, "region": {"startLine": finding.line}}}],
        }));
    }
    let unread: Vec<_> =
        gaps.iter().map(|gap| json!({"level": "warning", "message": {"text": format!("Not read: {gap}")}})).collect();
    let run = json!({
        "tool": {"driver": {"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
        "invocations": [{"executionSuccessful": gaps.is_empty(), "toolExecutionNotifications": unread}],
        "results": results,
    });
    json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
}
