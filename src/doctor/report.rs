//! Prints each check as it ends, without the names of people, customers or data.

use regex::{Captures, Regex};

use crate::error::{Error, Result};
use crate::mask::mask;

const PRIVATE: &str = concat!(
    r"(?i-u)(?<command>--tenant [0-9a-f-]{36})",
    r"|(?<guid>\b[0-9a-f]{4})[0-9a-f]{4}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b",
    r#"|(?<user>(?u:[^ \t\n`"(:,@]+@[^ \t\n`"(),@]*[^ \t\n`"(),@.]))"#,
    r"|(?<pinned>tenant `?)[\w-]+(?:\.[\w-]+)+",
    r"|(?<host>[\w-]{20,})(?<domain>\.(?:z\w\w\.)?(?:datawarehouse|database)\.)",
);

pub struct Report<'a> {
    say: &'a dyn Fn(&str),
    private: Regex,
    /// Names that only this run knows to be private, and what stands for them.
    hidden: Vec<(String, &'static str)>,
    first_failure: Option<(String, Error)>,
}

impl<'a> Report<'a> {
    pub fn new(say: &'a dyn Fn(&str)) -> Result<Self> {
        let private = Regex::new(PRIVATE).map_err(|error| Error::new(error.to_string()))?;
        let hidden =
            std::env::home_dir().map(|home| (home.display().to_string(), "~")).filter(|(home, _)| home.len() > 3);
        Ok(Self { say, private, hidden: hidden.into_iter().collect(), first_failure: None })
    }

    /// Hides a name wherever it stands in our backticks or in a server's quotes.
    pub fn hide(&mut self, name: &str) {
        self.hidden.extend(['`', '\'', '"'].map(|quote| (format!("{quote}{name}{quote}"), "<name>")));
    }

    /// An entry is usually named after a customer. Its first and last letters are enough to tell which it is.
    pub fn abbreviate(name: &str) -> String {
        let own = name.strip_prefix("fabric").unwrap_or(name);
        let letters: Vec<_> = own.chars().collect();
        match letters[..] {
            [first, second, _, .., last] => format!("{}{first}{second}…{last}", &name[..name.len() - own.len()]),
            _ => name.to_owned(),
        }
    }

    pub fn pass(&self, check: &str, detail: &str) {
        self.line(&format!("ok    {check}: {detail}"));
    }

    pub fn warn(&self, check: &str, detail: &str) {
        self.line(&format!("warn  {check}: {detail}"));
    }

    pub fn skip(&self, check: &str, why: &str) {
        self.line(&format!("skip  {check}: {why}"));
    }

    pub fn fail(&mut self, check: &str, error: Error) {
        self.line(&format!("FAIL  {check}: {}", error.message));
        self.first_failure.get_or_insert((check.to_owned(), error));
    }

    pub fn check<T>(&mut self, check: &str, outcome: Result<T>, detail: impl FnOnce(&T) -> String) -> Option<T> {
        outcome.inspect(|value| self.pass(check, &detail(value))).map_err(|error| self.fail(check, error)).ok()
    }

    /// Says whether all was well.
    pub fn finish(self) -> bool {
        match &self.first_failure {
            Some((check, error)) => self.line(&format!("\nFix this first ({check}):\n{error}")),
            None => self.line("\nEverything that was checked works."),
        }
        self.first_failure.is_none()
    }

    /// A tenant's id stays inside an `az login` command, which would be no fix without it.
    pub fn line(&self, text: &str) {
        let text = self.hidden.iter().fold(mask(text).into_owned(), |text, (name, mark)| text.replace(name, mark));
        let redact = |found: &Captures| match (found.name("command"), found.name("guid"), found.name("domain")) {
            (Some(command), ..) => command.as_str().to_owned(),
            (_, Some(start), _) => format!("{}…", start.as_str()),
            (.., Some(domain)) => format!("<server>{}", domain.as_str()),
            _ => found.name("pinned").map_or("<user>".into(), |start| format!("{}<domain>", start.as_str())),
        };
        (self.say)(&self.private.replace_all(&text, redact));
    }
}
