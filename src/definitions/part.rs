//! One file of a definition. Parsers read its true text, and whatever shows or searches it reads its masked twin.

use std::hash::{DefaultHasher, Hasher};
use std::sync::OnceLock;

use super::notebook::Notebook;
use crate::mask::Secrets;
use crate::text;

#[derive(Debug)]
pub struct Part {
    pub path: String,
    pub size: usize,
    content: Content,
    /// Found on first use, since most of a large model is never looked at.
    secrets: OnceLock<Secrets>,
    masked: OnceLock<Box<Part>>,
}

#[derive(Debug)]
enum Content {
    Text(String),
    /// Only the cells are kept: saved outputs can hold query results.
    Notebook(Notebook),
    Withheld {
        reason: String,
        checksum: u64,
    },
}

impl Part {
    pub fn new(path: String, bytes: &[u8]) -> Self {
        let file = path.rsplit('/').next().unwrap_or_default().to_lowercase();
        let withheld = |reason| {
            let mut hasher = DefaultHasher::new();
            hasher.write(bytes);
            Content::Withheld { reason, checksum: hasher.finish() }
        };
        let content = match text::decode(bytes) {
            None => withheld("binary, or not UTF-8".into()),
            Some(text) if file.ends_with(".ipynb") => match Notebook::from_ipynb(&text) {
                Ok(notebook) => Content::Notebook(notebook),
                Err(error) => withheld(format!("not a readable notebook: {error}")),
            },
            Some(text) if file.starts_with("notebook-content.") => Content::Notebook(Notebook::from_source(&text)),
            Some(text) => Content::Text(text.into_owned()),
        };
        Self::of(path, bytes.len(), content)
    }

    pub fn withhold(path: String, reason: &str) -> Self {
        Self::of(path, 0, Content::Withheld { reason: reason.into(), checksum: 0 })
    }

    fn of(path: String, size: usize, content: Content) -> Self {
        Self { path, size, content, secrets: OnceLock::new(), masked: OnceLock::new() }
    }

    pub fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| match &self.content {
            Content::Text(text) => Secrets::of([&**text]),
            Content::Notebook(notebook) => Secrets::of(notebook.cells.iter().map(|cell| &*cell.source)),
            Content::Withheld { .. } => Secrets::default(),
        })
    }

    /// The part with its secrets hidden. Its size is that of what is shown, since a secret's length is a clue.
    pub fn masked(&self) -> &Self {
        let secrets = self.secrets();
        if secrets.is_empty() {
            return self;
        }
        self.masked.get_or_init(|| {
            let content = match self.notebook() {
                Some(notebook) => Content::Notebook(notebook.masked(secrets)),
                None => Content::Text(secrets.mask(self.text().unwrap_or_default()).into_owned()),
            };
            let mut masked = Self::of(self.path.clone(), 0, content);
            masked.size = masked.readable().map_or(0, |text| text.len());
            Box::new(masked)
        })
    }

    /// Of a part that is not shown.
    pub fn checksum(&self) -> u64 {
        if let Content::Withheld { checksum, .. } = &self.content { *checksum } else { 0 }
    }

    /// Synonyms, themes, custom visuals and layout: megabytes that nobody wrote.
    pub fn is_generated(&self) -> bool {
        let folders = ["definition/cultures/", "StaticResources/", "CustomVisuals/", "Libraries/CustomLibraries/"];
        folders.iter().any(|folder| self.path.starts_with(folder))
            || self.path.ends_with("iagramLayout.json")
            || self.path == ".platform"
    }

    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn text(&self) -> Option<&str> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }

    pub fn notebook(&self) -> Option<&Notebook> {
        if let Content::Notebook(notebook) = &self.content { Some(notebook) } else { None }
    }

    /// Why there is no text, if there is none.
    pub fn withheld(&self) -> Option<&str> {
        if let Content::Withheld { reason, .. } = &self.content { Some(reason) } else { None }
    }

    /// As a person would read it.
    pub fn readable(&self) -> Option<String> {
        self.text().map(str::to_owned).or_else(|| self.notebook().map(Notebook::to_string))
    }
}
