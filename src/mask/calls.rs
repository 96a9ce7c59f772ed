//! Secrets that only their position gives away: arguments of calls and of commands.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::assigned::is_strong;
use super::literal::{after, after_blanks, arguments, before, is_quote, last_word, literal_at};
use super::names::Telling;
use super::values::is_secret;
use super::{Reading, cue_finder};

/// How a function's name ends, in lower case, and which of its arguments is the secret.
const POSITIONS: &[(&str, usize)] = &[
    ("login", 1),
    ("basicauth", 1),
    ("digestauth", 1),
    ("ntlmauth", 1),
    ("networkcredential", 1),
    ("usercredential", 1),
    ("clientcredential", 1),
    ("plaincredentials", 1),
    ("azurekeycredential", 0),
    ("sascredential", 0),
    ("namedkeycredential", 1),
    ("sharedkeycredential", 1),
    ("clientsecretcredential", 2),
    ("usernamepasswordcredential", 2),
    ("application_key_authentication", 2),
    ("user_password_authentication", 2),
    ("getconnection", 2),
    ("bypassphrase", 0),
    ("aes_encrypt", 1),
    ("aes_decrypt", 1),
    ("secretstr", 0),
    ("setpassword", 0),
    ("set_password", 0),
    ("fernet", 0),
    ("tobinary", 0),
    ("b64encode", 0),
];
/// In a call whose name has one of these, any argument that looks like a secret is taken for one.
const SIGNING_IN: &[&str] = &["credential", "auth", "login", "connect", "client", "ftp"];
/// A command, and what comes before its secret.
const COMMANDS: &[(&str, &[&str])] = &[
    ("az login", &[" -p "]),
    ("auth login", &[" -p "]),
    ("docker login", &[" -p "]),
    ("sshpass", &[" -p "]),
    ("sqlcmd", &[" -P "]),
    ("bcp ", &[" -P "]),
    ("mysql ", &[" -p"]),
    ("redis-cli", &[" -a "]),
    ("ConvertTo-SecureString", &[" "]),
    ("IDENTIFIED BY", &[" "]),
    ("curl ", &[" -u ", " --user "]),
];

static CUE_FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let commands = COMMANDS.iter().map(|(command, _)| command);
    cue_finder(commands.chain(POSITIONS.iter().map(|(function, _)| function)).chain(SIGNING_IN))
});

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for cue in CUE_FINDER.find_iter(text) {
        if let Some((_, options)) = COMMANDS.get(cue.pattern().as_usize()) {
            found.extend(options.iter().filter_map(|option| in_command(text, cue.range(), option)));
            continue;
        }
        let name_end = after(text, cue.end(), |c| c.is_ascii_alphanumeric() || c == '_');
        let bracket = after(text, name_end, |c| c == ' ' || c == '=');
        if text[bracket..].starts_with('(') {
            found.extend(in_call(text, bracket));
        }
    }
    found
}

fn in_call(text: &str, bracket: usize) -> Vec<Range<usize>> {
    let head = before(text, bracket);
    // `auth=("user", "…")` is a pair of the same kind as `BasicAuth("user", "…")`.
    let is_auth_pair = head.trim_end().strip_suffix('=').is_some_and(|name| last_word(name.trim_end()) == "auth");
    let function = if is_auth_pair { "basicauth".to_owned() } else { last_word(head.trim_end()).to_ascii_lowercase() };
    let position = POSITIONS.iter().find(|(end, _)| function.ends_with(end)).map(|(_, position)| *position);
    if position.is_none() && !SIGNING_IN.iter().any(|word| function.contains(word)) {
        return Vec::new();
    }
    let mut found = Vec::new();
    for (index, argument) in arguments(text, bracket + 1).into_iter().enumerate() {
        let Some(literal) = argument.filter(|literal| !literal.is_template) else { continue };
        let value = &text[literal.content.clone()];
        // Basic authentication encodes `user:password`.
        if function.ends_with("tobinary") || function.ends_with("b64encode") {
            let password = value.split_once(':').map(|(_, password)| password).filter(|password| is_strong(password));
            found.extend(password.map(|password| literal.content.end - password.len()..literal.content.end));
            break;
        }
        let is_taken = match position {
            Some(position) => index == position && is_secret(value, Telling::Secret, Reading::Code),
            // Hosts, accounts and connection strings have these marks, and have rules of their own.
            None => {
                let is_address = value.contains([';', ':'])
                    || value.contains('/') && value.contains('@')
                    || value.matches('.').count() > 1;
                !is_address && is_strong(value) && is_secret(value, Telling::Credential, Reading::Code)
            }
        };
        if is_taken {
            found.push(literal.content);
        }
    }
    found
}

fn in_command(text: &str, command: Range<usize>, option: &str) -> Option<Range<usize>> {
    let from = command.end - usize::from(text[command.clone()].ends_with(' '));
    let mut line_end = after(text, from, |c| c != '\n');
    while text[..line_end].trim_end_matches('\r').ends_with('\\') && text[line_end..].starts_with('\n') {
        line_end = after(text, line_end + 1, |c| c != '\n');
    }
    let mut start = from + text[from..line_end].find(option)? + option.len();
    if option.ends_with(' ') {
        start = after_blanks(text, start);
    }
    let mut value = match literal_at(text, start) {
        Some(literal) => literal.content,
        None => start..after(text, start, |c| !c.is_whitespace() && !is_quote(c) && c != '\\' && c != ';'),
    };
    if text[command].starts_with("curl") {
        value.start += text[value.clone()].find(':')? + 1;
    }
    // With no option before it, the next word may be prose.
    let telling =
        if option == " " && !text[start..].starts_with(is_quote) { Telling::Credential } else { Telling::Secret };
    let secret = &text[value.clone()];
    (!secret.starts_with('-') && is_secret(secret, telling, Reading::Code)).then_some(value)
}
