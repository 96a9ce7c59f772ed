//! Each workspace has its own ids for the same things.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use uuid::Uuid;

use crate::analysis::resolve::{Resolver, workspace_of_host};

#[expect(clippy::expect_used, reason = "the pattern is a constant, and the tests compile it")]
static IDS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|\b[a-z2-7]{26}-[a-z2-7]{26}\b")
        .expect("a valid pattern")
});

/// An id of the workspace or of an item in it becomes its name. Any other id may well matter, and stays.
pub fn name_ids<'a>(resolver: &Resolver, text: &'a str) -> Cow<'a, str> {
    let name = |found: &Captures| {
        let id = found[0].replace('_', "-").parse::<Uuid>().ok().or_else(|| workspace_of_host(&found[0]));
        match id.map(|id| (id, resolver.with_id(id))) {
            Some((_, Some(item))) => format!("<{}>", item.label()),
            Some((id, None)) if id.is_nil() || Some(id) == resolver.workspace_id() => "<workspace>".into(),
            _ => found[0].to_owned(),
        }
    };
    let named = IDS.replace_all(text, name);
    if !named.contains("/myorg/") {
        return named;
    }
    named.replace(&format!("/myorg/{};", resolver.estate.name), "/myorg/<workspace>;").into()
}
