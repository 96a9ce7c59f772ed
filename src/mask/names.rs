//! What a name says about its value.

/// From the name that says least to the one that says most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Telling {
    /// `key` and `token` name columns as often as secrets, so the value must look random.
    Doubtful,
    /// The value is a secret unless it is made of plain words and numbers.
    Credential,
    /// The value is a secret unless it names one, as a vault's entry does.
    Secret,
    Password,
}

/// These count only at the end of a word: `path`, `design` and `author` are everywhere.
pub const SHORT_CUES: &[&str] = &["pw", "cred", "auth", "sas", "sig", "pat"];
/// Every telling name holds one of these, or a short one.
pub const CUES: &[&str] = &[
    "pass",
    "pwd",
    "secret",
    "key",
    "token",
    "creds",
    "credential",
    "authorization",
    "signature",
    "appid",
    "cookie",
    "code=",
    "securestring",
    "kennwort",
    "wachtwoord",
    "senha",
    "contrasena",
    "losenord",
];

const PASSWORDS: &str =
    "password passwd pwd passphrase passcode passwort passord kennwort wachtwoord senha contrasena losenord";
/// Before `pass` or `pw`, these make it a password.
const ACCOUNTS: &str = "db database sql mysql mssql pg postgres ora oracle jdbc odbc ftp sftp ssh smtp mail email \
    user admin root login proxy svc service app api auth ldap sap sf redis mongo cert keystore";
const OTHER_PASSES: &str = "season boarding qc qa first second third last day gate bus ski test single multi by";
const KEY_OWNERS: &str = "api access secret private subscription sas functions encryption signing master app \
    application auth";
const TOKEN_OWNERS: &str = "api access auth bearer refresh sas github git pat bot secret security personal";
/// Before `key` or `token`, these make it something that identifies a row, a page or a file.
const IDENTIFIED: &str = "hash row partition foreign sort surrogate business natural lineage cache idempotency \
    public object blob s3 file date customer order product item record join merge unique dim continuation page next \
    sync delta";
/// A name that ends in one of these says something about a secret, and does not hold it.
const ABOUT: &str = "name names id ids type kind url uri endpoint path file scope vault length count date time \
    expiry expires policy column columns col field label prompt hint version flag regex pattern status address \
    format method mode provider ref reference env var header description message thumbprint";
/// These may follow a telling word and take nothing from it.
const STAGES: &str = "prod prd production dev test tst uat qa stage staging value val string str text plain new old";
const QUESTIONS: &str = "is has have use uses show need needs require requires reset forgot min max no num";

pub fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|each| each.eq_ignore_ascii_case(word))
}

pub fn telling(name: &str) -> Option<Telling> {
    let words = words(name);
    let last = words.last()?;
    if is_among(last, ABOUT) && !name.to_ascii_lowercase().ends_with("appid") {
        return None;
    }
    let is_question = words.iter().any(|word| is_among(word, QUESTIONS));
    let mut best = None;
    for (index, word) in words.iter().enumerate() {
        let before = if index > 0 { &*words[index - 1] } else { "" };
        let Some(mut own) = of_word(before, word) else { continue };
        if is_question || !words[index + 1..].iter().all(|later| is_among(later, STAGES)) {
            own = if matches!(&**word, "pass" | "pw") { Telling::Doubtful } else { own.min(Telling::Credential) };
        }
        best = best.max(Some(own));
    }
    best
}

fn of_word(before: &str, word: &str) -> Option<Telling> {
    if PASSWORDS.split(' ').any(|stem| word.ends_with(stem)) {
        return Some(Telling::Password);
    }
    if word.ends_with("secret") {
        return Some(Telling::Secret);
    }
    if word.starts_with("password") || word == "authorization" || word == "cookie" {
        return Some(Telling::Credential);
    }
    // In `apikey`, the owner is part of the word.
    let owner_of = |stem: &str| word.strip_suffix(stem).map(|glued| if glued.is_empty() { before } else { glued });
    if let Some(owner) = owner_of("pass").or(owner_of("pw")) {
        if is_among(owner, ACCOUNTS) {
            return Some(Telling::Password);
        }
        let is_own_word = matches!(word, "pass" | "pw");
        return (is_own_word && !is_among(owner, OTHER_PASSES)).then_some(Telling::Credential);
    }
    if matches!(word, "keys" | "tokens") && is_among(before, KEY_OWNERS) {
        return Some(Telling::Credential);
    }
    for (stem, owners) in [("key", KEY_OWNERS), ("token", TOKEN_OWNERS)] {
        match owner_of(stem) {
            Some(owner) if is_among(owner, owners) => return Some(Telling::Credential),
            Some(owner) if is_among(owner, IDENTIFIED) => return None,
            Some(_) => return Some(Telling::Doubtful),
            None => {}
        }
    }
    let is_doubtful = is_among(word, "credential credentials cred creds auth sas sig signature pat appid secrets");
    is_doubtful.then_some(Telling::Doubtful)
}

/// In lower case, split wherever `snake_case`, `camelCase` or `ACRONYMCase` would.
pub fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for piece in name.split(|c: char| !c.is_ascii_alphanumeric()) {
        if piece.eq_ignore_ascii_case("s3") {
            words.push("s3".to_owned());
            continue;
        }
        let letters = runs(piece).filter(|run| !run.starts_with(|c: char| c.is_ascii_digit()));
        words.extend(letters.map(str::to_ascii_lowercase));
    }
    words
}

/// The words and numbers in ASCII letters and digits.
pub fn runs(piece: &str) -> impl Iterator<Item = &str> {
    let bytes = piece.as_bytes();
    let begins_run = move |at: usize| {
        let before = bytes[at - 1];
        let here = bytes[at];
        let follows_acronym = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        before.is_ascii_digit() != here.is_ascii_digit()
            || (here.is_ascii_uppercase() && (before.is_ascii_lowercase() || follows_acronym))
    };
    let mut start = 0;
    std::iter::from_fn(move || {
        if start == bytes.len() {
            return None;
        }
        let end = (start + 1..bytes.len()).find(|&at| begins_run(at)).unwrap_or(bytes.len());
        let run = &piece[start..end];
        start = end;
        Some(run)
    })
}
