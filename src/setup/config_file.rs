//! Changes one entry of a client's config, and nothing else in it.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::{Map, Value};

use super::clients::{Client, Location};
use super::entry::Entry;
use crate::error::{Error, Result};
use crate::mask::mask;
use crate::text;

const LARGEST_FILE: u64 = 64 << 20;

pub struct ConfigFile {
    pub client: Client,
    pub path: PathBuf,
    /// As it was on disk, if it was there.
    found: Option<Vec<u8>>,
    before: String,
    after: String,
}

impl ConfigFile {
    /// An MSIX install with no file yet starts from the classic one, whose entries would otherwise vanish.
    pub fn read(location: &Location) -> Result<Self> {
        let found = read_if_present(&location.path)?;
        let (source, bytes) = match (&found, &location.unread) {
            (None, Some(classic)) => (classic, read_if_present(classic)?),
            _ => (&location.path, found.clone()),
        };
        let before = text::decode(&bytes.unwrap_or_default()).map(String::from);
        let before = before.ok_or_else(|| unreadable(source, &"it is not UTF-8; save it as UTF-8"))?;
        parse(location.client, &before).map_err(|cause| unreadable(source, &cause))?;
        Ok(Self { client: location.client, path: location.path.clone(), found, after: before.clone(), before })
    }

    pub fn entries(&self) -> Map<String, Value> {
        let root = parse(self.client, &self.after).unwrap_or_default();
        root[self.client.servers_key()].as_object().cloned().unwrap_or_default()
    }

    /// Claude Desktop rejects a byte order mark, and has been seen to drop every server after one.
    pub fn has_byte_order_mark(&self) -> bool {
        self.found.as_deref().and_then(encoding_rs::Encoding::for_bom).is_some()
    }

    pub fn is_changed(&self) -> bool {
        self.before != self.after || self.has_byte_order_mark()
    }

    /// `None` removes the entry.
    pub fn set(&mut self, name: &str, entry: Option<&Value>) -> Result<()> {
        let (key, fail) = (self.client.servers_key(), |cause: &dyn std::fmt::Display| unreadable(&self.path, cause));
        let mut expected = parse(self.client, &self.after).map_err(|cause| fail(&cause))?;
        let root = CstRootNode::parse(&self.after, &LENIENT).map_err(|error| fail(&error))?;
        let servers = root.object_value_or_set().object_value_or_set(key);
        if expected[key].is_null() {
            expected[key] = Map::new().into();
        }
        match (entry, expected[key].as_object_mut()) {
            (_, None) => return Err(fail(&format!("`{key}` is not an object"))),
            (Some(entry), Some(all)) => {
                assign(&servers, name, entry);
                all.insert(name.to_owned(), entry.clone());
            }
            (None, Some(all)) => {
                if let Some(member) = servers.get(name) {
                    member.remove();
                }
                all.shift_remove(name);
            }
        }
        let after = root.to_string();
        if parse(self.client, &after).ok() != Some(expected) {
            return Err(fail(&format!("`{key}`, `{name}` or a key of that entry occurs twice")));
        }
        self.after = after;
        Ok(())
    }

    /// The entries that change, and nothing else of the file. What another server's entry held is not shown.
    pub fn diff(&self) -> String {
        let before = parse(self.client, &self.before).unwrap_or_default();
        let before = before[self.client.servers_key()].as_object().cloned().unwrap_or_default();
        let after = self.entries();
        let mut lines = String::new();
        for name in before.keys().chain(after.keys().filter(|name| !before.contains_key(*name))) {
            let old = before.get(name);
            let new = after.get(name);
            if old == new {
                continue;
            }
            let print =
                |entry: Option<&Value>| entry.map(|entry| format!("\"{name}\": {entry:#}\n")).unwrap_or_default();
            let old = match old {
                Some(json) if !Entry::read(json).is_ours() => format!("\"{name}\": (as it was)\n"),
                own => print(own),
            };
            let old = mask(&old).into_owned();
            let new = mask(&print(new)).into_owned();
            for change in similar::TextDiff::from_lines(&old, &new).iter_all_changes() {
                lines += &format!("{}{change}", change.tag());
            }
        }
        if lines.is_empty() { "Only the byte order mark goes.".into() } else { lines }
    }

    /// Gives the backup's path, if there was a file to keep.
    pub fn save(&self) -> Result<Option<PathBuf>> {
        if read_if_present(&self.path)? != self.found {
            return Err(Error::new(format!("{} changed meanwhile, and was left alone.", self.path.display()))
                .hint("Run this again."));
        }
        self.replace().map_err(|error| {
            Error::new(format!("{} cannot be written, and is as it was: {error}", self.path.display()))
        })
    }

    fn replace(&self) -> std::io::Result<Option<PathBuf>> {
        // A link, as into a folder of dotfiles, must stay a link.
        let target = if self.path.is_symlink() { self.path.canonicalize()? } else { self.path.clone() };
        let folder = target.parent().ok_or(ErrorKind::InvalidInput)?;
        std::fs::create_dir_all(folder)?;
        let mut new = tempfile::NamedTempFile::new_in(folder)?;
        new.write_all(self.after.as_bytes())?;
        new.as_file().sync_all()?;
        let mut backup = None;
        if self.found.is_some() {
            let permissions = target.metadata()?.permissions();
            if permissions.readonly() {
                return Err(std::io::Error::other("it is read-only"));
            }
            new.as_file().set_permissions(permissions)?;
            let copy = target.with_added_extension(chrono::Utc::now().format("%Y%m%dT%H%M%S%.3fZ.bak").to_string());
            std::fs::copy(&target, &copy)?;
            backup = Some(copy);
        }
        new.persist(&target)?;
        Ok(backup)
    }
}

/// Comments and trailing commas, as VS Code allows, and nothing else.
const LENIENT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// As the client itself would read it. An empty file is an empty object.
fn parse(client: Client, text: &str) -> Result<Value, String> {
    let root = if client.allows_comments() || text.trim().is_empty() {
        CstRootNode::parse(text, &LENIENT)
            .map_err(|error| error.to_string())?
            .to_serde_value()
            .unwrap_or(Map::new().into())
    } else {
        serde_json::from_str(text).map_err(|error| error.to_string())?
    };
    if root.is_object() { Ok(root) } else { Err("it is not a JSON object".into()) }
}

/// Goes member by member, so that comments inside an entry outlive its update.
fn assign(object: &CstObject, name: &str, value: &Value) {
    match (object.get(name), object.object_value(name), value) {
        (None, ..) => drop(object.append(name, input(value))),
        (_, Some(inner), Value::Object(members)) => {
            let present = inner.to_serde_value().and_then(|old| old.as_object().cloned()).unwrap_or_default();
            present
                .keys()
                .filter(|key| !members.contains_key(*key))
                .filter_map(|key| inner.get(key))
                .for_each(|gone| gone.remove());
            members
                .iter()
                .filter(|(key, value)| present.get(*key) != Some(value))
                .for_each(|(key, value)| assign(&inner, key, value));
        }
        (Some(member), ..) => member.set_value(input(value)),
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(values) => CstInputValue::Array(values.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}

fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    if path.metadata().is_ok_and(|file| file.len() > LARGEST_FILE) {
        return Err(unreadable(path, &"it is larger than 64 MiB"));
    }
    match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(|error| unreadable(path, &error)),
    }
}

fn unreadable(path: &Path, cause: &dyn std::fmt::Display) -> Error {
    Error::new(format!("{} cannot be used, and was left alone: {cause}", path.display()))
        .hint("Correct the file, then run this again.")
}
