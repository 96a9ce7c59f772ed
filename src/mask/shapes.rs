//! Secrets that need no name, because their shape gives them away.

use std::ops::Range;
use std::sync::LazyLock;

use leakguard::{Kind, Redactor};

use super::literal::{after, before, is_quote, last_word, line_before};
use super::values::{is_password_like, is_placeholder, is_random, pieces};

const SHORTEST_TOKEN: usize = 16;
/// Prefixes that leakguard lacks and that notebooks hold: Databricks, Hugging Face, GitLab, npm, PyPI, SendGrid.
const PREFIXES: &[&str] = &["dapi", "hf_", "glpat-", "npm_", "pypi-", "SG."];
/// Whoever has the rest of such a URL can post with it.
const WEBHOOKS: &[&str] = &["hooks.slack.com/services/", ".webhook.office.com/webhookb2/", "discord.com/api/webhooks/"];

static KNOWN_TOKENS: LazyLock<Redactor> = LazyLock::new(|| {
    Redactor::only(&[
        Kind::Jwt,
        Kind::AwsAccessKey,
        Kind::GitHubToken,
        Kind::SlackToken,
        Kind::StripeKey,
        Kind::GoogleApiKey,
        Kind::OpenAiKey,
    ])
});

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    for word in text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && !b"+/_.~-".contains(byte)) {
        if word.len() >= SHORTEST_TOKEN && !is_only_words(word) {
            found.extend(in_word(text, start..start + word.len()));
        }
        start += word.len() + 1;
    }
    if text.contains('@') {
        found.extend(text.match_indices("://").filter_map(|(at, mark)| password_in_url(text, at + mark.len())));
        found.extend(text.match_indices('@').filter_map(|(at, _)| oracle_password(text, at)));
    }
    if text.contains("PRIVATE KEY") {
        found.extend(private_keys(text));
    }
    found
}

/// As most paths, dotted names and GUIDs are. A token has a long stretch, or one that mixes letters and digits.
fn is_only_words(word: &[u8]) -> bool {
    let is_plain =
        |piece: &[u8]| piece.len() < 5 || (piece.len() < SHORTEST_TOKEN && !piece.iter().any(u8::is_ascii_digit));
    uuid::Uuid::try_parse_ascii(word).is_ok_and(|_| word.len() == 36)
        || word.split(|byte| !byte.is_ascii_alphanumeric()).all(is_plain)
}

fn in_word(text: &str, place: Range<usize>) -> Vec<Range<usize>> {
    let word = &text[place.clone()];
    let head = before(text, place.start);
    let padded = place.start..after(text, place.end, |c| c == '=');
    let is_token = head.strip_suffix(' ').is_some_and(|head| last_word(head).eq_ignore_ascii_case("bearer"))
        && (is_random(word) || is_password_like(word));
    // KQL puts a storage account's key after its URL.
    let follows_url = head.ends_with(';') && line_before(text, place.start).contains(".core.windows.net/");
    let is_last_in_string = text[padded.end..].starts_with(is_quote);
    if is_token || (follows_url && is_last_in_string && is_random(word)) || is_azure_key(&text[padded.clone()], head) {
        return vec![padded];
    }
    for hook in WEBHOOKS {
        if let Some(at) = word.find(hook).filter(|at| at + hook.len() < word.len()) {
            let end = after(text, place.end, |c| c.is_ascii_alphanumeric() || "@/_-".contains(c));
            return std::iter::once(place.start + at + hook.len()..end).collect();
        }
    }
    // `sk-learn-pipeline-for-sales` has a prefix too, but no long stretch.
    let has_stretch = |token: &str| pieces(token).any(|piece| piece.len() >= SHORTEST_TOKEN) || is_random(token);
    let mut found = Vec::new();
    for token in KNOWN_TOKENS.find(word) {
        if token.kind != Kind::OpenAiKey || has_stretch(token.text(word)) {
            found.push(place.start + token.start..place.start + token.end);
        }
    }
    let mut start = place.start;
    for segment in word.split('/') {
        let body = PREFIXES.iter().find_map(|prefix| segment.strip_prefix(prefix));
        let is_long_enough = body.is_some_and(|body| body.len() >= 20 && is_random(body));
        if is_long_enough || is_entra_secret(segment) {
            found.push(start..start + segment.len());
        }
        start += segment.len() + 1;
    }
    found
}

/// An app registration's secret has a digit and `Q~` after its first three characters.
fn is_entra_secret(word: &str) -> bool {
    let bytes = word.as_bytes();
    (37..=41).contains(&bytes.len()) && bytes[3].is_ascii_digit() && &bytes[4..6] == b"Q~"
}

/// A storage key is 64 bytes of base64. Newer keys of other services carry a signature.
fn is_azure_key(word: &str, head: &str) -> bool {
    let is_base64 = !word.contains(['_', '.', '~', '-']);
    // Power Query keeps a table that was typed in as base64, of any length.
    let is_typed_table = head.trim_end_matches(['"', '\\']).ends_with("FromText(");
    let is_storage_key = word.len() == 88 && word.ends_with("==") && is_base64 && !is_typed_table;
    let is_signed = word.len() <= 100 && ["JQQJ99", "AzFu", "AzSe", "+ASb", "+AEh"].iter().any(|it| word.contains(it));
    is_storage_key || (is_signed && word.len() >= 44 && is_random(word) && !is_typed_table)
}

/// `user:password@host`, where the password may hold an `@` of its own.
fn password_in_url(text: &str, at: usize) -> Option<Range<usize>> {
    let url = &text[at..after(text, at, |c| !c.is_whitespace() && !is_quote(c) && c != '\\')];
    let (user, rest) = url.split_once(':')?;
    let after_port = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_port = after_port.len() < rest.len() && after_port.starts_with(['/', '?', '#', ';', ',']);
    if is_port || user.contains(['/', '?', '#', ';', '[']) {
        return None;
    }
    let first = rest.find('@')?;
    let host_end = rest[first..].find(['/', '?', ';', ',']).map_or(rest.len(), |end| first + end);
    let password = &rest[..rest[..host_end].rfind('@')?];
    let start = at + user.len() + 1;
    (!is_placeholder(password) && !password.starts_with('{')).then_some(start..start + password.len())
}

/// `user/password@host`, which elsewhere is a path or a package.
fn oracle_password(text: &str, at: usize) -> Option<Range<usize>> {
    let line = line_before(text, at);
    let account = line.rsplit(|c: char| c.is_whitespace() || is_quote(c) || c == ':').next()?;
    let (user, password) = account.split_once('/')?;
    let line = line.to_ascii_lowercase();
    let is_oracle = ["oracle", "sqlplus", "sqlldr", "expdp", "impdp"].iter().any(|word| line.contains(word));
    let is_account = !user.is_empty() && last_word(user) == user && !password.contains('/');
    (is_oracle && is_account && !is_placeholder(password)).then_some(at - password.len()..at)
}

/// Each line of a PEM key's body on its own, so that the quotes and escapes between them stay.
fn private_keys(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut done = 0;
    for (at, mark) in text.match_indices("PRIVATE KEY-----") {
        if at < done || !line_before(text, at).trim_end_matches(|c: char| c != '-').ends_with("-----") {
            continue;
        }
        if !before(text, at).rsplit("-----").next().is_some_and(|title| title.starts_with("BEGIN")) {
            continue;
        }
        let mut start = at + mark.len();
        let end = text[start..].find("-----");
        done = end.map_or(text.len(), |length| start + length);
        let mut is_in_body = false;
        for piece in text.as_bytes()[start..done].split(|byte| !byte.is_ascii_alphanumeric() && !b"+/=".contains(byte))
        {
            // The letter of an escape such as `\n` is not part of the key.
            let escape = usize::from(!piece.is_empty() && text.as_bytes()[start - 1] == b'\\');
            let length = piece.len() - escape;
            if length >= 40 || (is_in_body && length >= 4) {
                found.push(start + escape..start + piece.len());
                is_in_body = length >= 40;
            } else if length >= 4 && found.is_empty() && end.is_none() {
                break;
            }
            start += piece.len() + 1;
        }
    }
    found
}
