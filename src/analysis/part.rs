//! One file of a definition. Parsers read its true text, and whatever shows or searches it reads its masked twin.

use std::hash::{DefaultHasher, Hasher};
use std::sync::OnceLock;

use super::notebook::{Notebook, Passage};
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

const MEDIA: &[&str] =
    &["png", "jpg", "jpeg", "gif", "bmp", "ico", "webp", "tif", "tiff", "ttf", "otf", "woff", "woff2"];

#[derive(Debug)]
enum Content {
    Text(String),
    /// Only the cells are kept: saved outputs can hold query results.
    Notebook(Notebook),
    Withheld {
        reason: String,
        /// `None` if its bytes never arrived.
        checksum: Option<u64>,
    },
}

impl Part {
    pub fn new(path: String, bytes: &[u8]) -> Self {
        let file = path.rsplit('/').next().unwrap_or_default().to_lowercase();
        let withheld = |reason| {
            let mut hasher = DefaultHasher::new();
            hasher.write(bytes);
            Content::Withheld { reason, checksum: Some(hasher.finish()) }
        };
        let mut text = text::decode(bytes);
        // Old Macs end a line with a carriage return alone.
        if let Some(text) = text.as_mut().filter(|text| !text.contains('\n') && text.contains('\r')) {
            *text = text.replace('\r', "\n").into();
        }
        let content = match text {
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
        Self::of(path, 0, Content::Withheld { reason: reason.into(), checksum: None })
    }

    fn of(path: String, size: usize, content: Content) -> Self {
        Self { path, size, content, secrets: OnceLock::new(), masked: OnceLock::new() }
    }

    pub fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| match &self.content {
            Content::Text(text) => Secrets::of([&**text]),
            Content::Notebook(notebook) => Secrets::of(notebook.passages().map(|passage| passage.text)),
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
    pub fn checksum(&self) -> Option<u64> {
        if let Content::Withheld { checksum, .. } = &self.content { *checksum } else { None }
    }

    fn extension(&self) -> String {
        self.file_name().rsplit_once('.').map_or("", |(_, extension)| extension).to_lowercase()
    }

    /// A picture or a font, in which no text is missed.
    pub fn is_media(&self) -> bool {
        MEDIA.contains(&&*self.extension())
    }

    /// A saved TMDL script is only something that could be applied to the model.
    pub fn is_of_a_model(&self) -> bool {
        matches!(&*self.extension(), "tmdl" | "bim") && !self.path.starts_with("TMDLScripts/")
    }

    pub fn is_table_script(&self) -> bool {
        self.path.contains("Tables/") && self.extension() == "sql"
    }

    /// All of its text, in the file's order.
    pub fn passages(&self) -> Vec<Passage<'_>> {
        let mut passages: Vec<_> = match &self.content {
            Content::Text(text) => vec![Passage { line: 1, text }],
            Content::Notebook(notebook) => notebook.passages().collect(),
            Content::Withheld { .. } => Vec::new(),
        };
        passages.sort_by_key(|passage| passage.line);
        passages
    }

    /// Synonyms, themes, custom visuals and layout: megabytes that nobody wrote.
    pub fn is_generated(&self) -> bool {
        let folders = ["definition/cultures/", "StaticResources/", "CustomVisuals/"];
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
