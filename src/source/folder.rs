//! Definitions from a git export or a PBIP folder.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use walkdir::WalkDir;

use crate::analysis::syntax::sql;
use crate::analysis::{Definition, Estate, Part};
use crate::error::{Error, Result};
use crate::item_kind::ItemKind;
use crate::matching::fold;

const MOST_FILES: usize = 200_000;
const LARGEST_FILE: u64 = 64 << 20;
const MOST_BYTES: u64 = 1 << 30;
const NOT_FOLLOWED: &str = "a symbolic link, which is not followed";
/// `.pbi` holds a model's cached data and the user's own settings.
const SKIPPED: &[&str] = &[".git", ".pbi", "node_modules", ".venv"];
/// A file that makes its folder an item, and the type that it implies. Older PBIP folders have no `.platform`.
const MARKERS: &[(&str, ItemKind)] = &[
    (".platform", ItemKind::Unknown),
    ("definition.pbism", ItemKind::SemanticModel),
    ("definition.pbidataset", ItemKind::SemanticModel),
    ("definition.pbir", ItemKind::Report),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Allowed,
    Anywhere,
}

pub fn by_name<'a>(wanted: &str, allowed: &'a [PathBuf]) -> Vec<&'a PathBuf> {
    let is_named =
        |folder: &&PathBuf| folder.file_name().is_some_and(|name| fold(&name.to_string_lossy()) == fold(wanted));
    allowed.iter().filter(is_named).collect()
}

/// The folder that `wanted` is the path of, or of whose project or model file it is.
pub fn by_path(wanted: &str, allowed: &[PathBuf], reach: Reach) -> Result<Option<PathBuf>> {
    let wanted = wanted.trim();
    let mut path = Path::new(wanted);
    if [".pbip", ".bim"].iter().any(|extension| wanted.to_lowercase().ends_with(extension)) {
        path = path.parent().filter(|parent| parent != &Path::new("")).unwrap_or(Path::new("."));
    }
    let is_a_path = path.has_root() || wanted.starts_with('.') || wanted.contains('\\');
    if reach == Reach::Anywhere {
        let is_folder = path.is_dir()
            && (is_a_path || wanted.contains('/') || list(path).is_ok_and(|listing| !listing.items.is_empty()));
        return if is_a_path && !is_folder {
            Err(Error::new(format!("There is no folder `{wanted}`.")))
        } else {
            Ok(is_folder.then(|| std::path::absolute(path).unwrap_or(path.into())))
        };
    }
    // By its spelling first: merely looking at a network path would send the user's credentials there.
    let is_within = |root: &PathBuf| {
        let spelt = path.starts_with(root) && !path.components().any(|step| step == Component::ParentDir);
        spelt
            && path.canonicalize().ok().zip(root.canonicalize().ok()).is_some_and(|(real, root)| real.starts_with(root))
    };
    if is_a_path && !allowed.iter().any(is_within) {
        return Err(Error::new(format!("`{wanted}` is not one of the folders in FABRIC_MCP_FOLDERS, nor inside one."))
            .hint("Only the user can add a folder."));
    }
    Ok(is_a_path.then(|| path.to_owned()))
}

#[derive(Default)]
pub struct Listing {
    root: PathBuf,
    /// Each item's folder, and the files in it with their sizes.
    items: BTreeMap<PathBuf, Vec<(PathBuf, u64)>>,
    files: Vec<(PathBuf, u64)>,
    links: Vec<PathBuf>,
    /// Changes when any file's name, size or time does.
    pub signature: u64,
}

/// Links are not followed, so nothing outside the folder is read.
pub fn list(root: &Path) -> Result<Listing> {
    let fail =
        |cause: &dyn std::fmt::Display| Error::new(format!("The folder {} cannot be read: {cause}", root.display()));
    let mut listing = Listing { root: root.to_owned(), ..Listing::default() };
    let mut bare_models = Vec::new();
    for entry in WalkDir::new(root)
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || !SKIPPED.iter().any(|name| entry.file_name() == *name))
    {
        let entry = entry.map_err(|error| fail(&error))?;
        if listing.files.len() > MOST_FILES {
            return Err(fail(&"it has more than 200,000 files"));
        }
        if entry.file_type().is_dir() && kind_in_name(entry.path()).is_some() {
            listing.items.insert(entry.path().to_owned(), Vec::new());
        }
        if entry.file_type().is_dir() || entry.depth() == 0 {
            continue;
        }
        let facts = entry.metadata().map_err(|error| fail(&error))?;
        let mut hasher = DefaultHasher::new();
        (entry.path().as_os_str(), facts.len(), facts.modified().ok()).hash(&mut hasher);
        listing.signature = listing.signature.wrapping_add(hasher.finish());
        if !entry.file_type().is_file() {
            listing.links.push(entry.into_path());
            continue;
        }
        let folder = entry.path().parent().unwrap_or(root);
        if MARKERS.iter().any(|(marker, _)| entry.file_name() == *marker) {
            listing.items.insert(folder.to_owned(), Vec::new());
        } else if is_a_bare_model(&entry.file_name().to_string_lossy()) {
            bare_models.push(folder.to_owned());
        }
        listing.files.push((entry.into_path(), facts.len()));
    }
    for folder in bare_models {
        if listing.owner(&folder).is_none() {
            listing.items.insert(folder, Vec::new());
        }
    }
    Ok(listing)
}

/// A folder such as `Load.Notebook` is an item even if its `.platform` was left out, as hidden files often are.
fn kind_in_name(folder: &Path) -> Option<ItemKind> {
    let kind = ItemKind::from(folder.extension()?.to_str()?);
    if matches!(kind, ItemKind::Other(_) | ItemKind::Unknown) { None } else { Some(kind) }
}

/// Tabular Editor and pbi-tools save a model with nothing around it.
fn is_a_bare_model(file_name: &str) -> bool {
    file_name.eq_ignore_ascii_case("model.tmdl") || file_name.to_lowercase().ends_with(".bim")
}

impl Listing {
    /// An item can lie inside another, as a KQL database does in its eventhouse.
    fn owner(&self, path: &Path) -> Option<PathBuf> {
        path.ancestors().find(|folder| self.items.contains_key(*folder)).map(Path::to_owned)
    }

    pub fn read(mut self) -> Result<Estate> {
        for (file, size) in std::mem::take(&mut self.files) {
            if let Some(files) = self.owner(&file).and_then(|owner| self.items.get_mut(&owner)) {
                files.push((file, size));
            }
        }
        let root = &self.root;
        if self.items.is_empty()
            || self.items.values().flatten().map(|(_, size)| size.min(&LARGEST_FILE)).sum::<u64>() > MOST_BYTES
        {
            let why =
                if self.items.is_empty() { "holds no Fabric item" } else { "holds more than 1 GiB of definitions" };
            return Err(Error::new(format!("The folder {} {why}.", root.display()))
                .hint("Name the folder of one workspace's git export, or of a PBIP project."));
        }
        let folders: Vec<_> = self.items.iter().collect();
        let mut items = crate::sync::in_parallel(&folders, |(folder, files)| read_item(root, folder, files));
        let mut skipped = Vec::new();
        for link in &self.links {
            let owner = self.owner(link).and_then(|owner| folders.binary_search_by_key(&&owner, |(it, _)| it).ok());
            match owner {
                Some(index) => items[index].parts.push(Part::withhold(relative(link, folders[index].0), NOT_FOLLOWED)),
                None => skipped.push(format!("{} ({NOT_FOLLOWED})", relative(link, root))),
            }
        }
        let mut counts = HashMap::<String, usize>::new();
        for item in &items {
            *counts.entry(item.label().to_lowercase()).or_default() += 1;
        }
        for item in &mut items {
            item.has_namesake = counts[&item.label().to_lowercase()] > 1;
        }
        let mut estate = Estate::new(root.display().to_string(), None, items.into_iter().map(Arc::new).collect());
        estate.skipped = skipped;
        Ok(estate)
    }
}

fn relative(path: &Path, to: &Path) -> String {
    path.strip_prefix(to).unwrap_or(path).to_string_lossy().replace('\\', "/")
}

fn read_item(root: &Path, folder: &Path, files: &[(PathBuf, u64)]) -> Definition {
    let mut item = Definition { folder: relative(folder, root), ..Definition::default() };
    for (file, size) in files {
        let bytes = if *size > LARGEST_FILE {
            Err(std::io::Error::other("it is larger than 64 MiB"))
        } else {
            std::fs::read(file)
        };
        match bytes {
            Ok(bytes) => item.parts.push(Part::new(relative(file, folder), &bytes)),
            Err(error) => item.parts.push(Part::withhold(relative(file, folder), &error.to_string())),
        }
    }
    item.parts.sort_by(|a, b| a.path.cmp(&b.path));
    let json = |name| -> Option<Value> { serde_json::from_str(item.part(name)?.text()?).ok() };
    // The first version of git integration had two files where there is now one.
    let platform = json(".platform").unwrap_or_else(
        || serde_json::json!({"metadata": json("item.metadata.json"), "config": json("item.config.json")}),
    );
    let own = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_bare = MARKERS.iter().all(|(marker, _)| item.part(marker).is_none());
    let (name, suffix) = match own.rsplit_once('.') {
        Some((name, suffix)) if kind_in_name(folder).is_some() => (name, suffix.into()),
        _ if is_bare => (&*own, ItemKind::SemanticModel),
        Some((name, suffix)) => (name, suffix.into()),
        None => (&*own, ItemKind::Unknown),
    };
    let implied = MARKERS[1..].iter().find(|(marker, _)| item.part(marker).is_some()).map(|(_, kind)| kind.clone());
    item.kind = implied.or(platform["metadata"]["type"].as_str().map(ItemKind::from)).unwrap_or(suffix);
    item.name = platform["metadata"]["displayName"].as_str().unwrap_or(name).to_owned();
    item.logical_id =
        platform["config"]["logicalId"].as_str().and_then(|id| id.parse().ok()).filter(|id: &uuid::Uuid| !id.is_nil());
    let scripts = item.parts.iter().filter(|part| item.kind.is_database() && part.is_table_script());
    item.columns = scripts.filter_map(Part::text).flat_map(sql::declared_columns).collect();
    item
}
