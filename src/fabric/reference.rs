//! What someone gave in place of a workspace or item: a name, a GUID or a pasted portal URL.

use url::Url;
use uuid::Uuid;

#[derive(Debug, PartialEq)]
pub enum Reference<'a> {
    Name(&'a str),
    Id(Uuid),
    /// Only read for its ids. It is never fetched, so its host does not matter.
    Link {
        workspace: Option<Uuid>,
        item: Option<Uuid>,
    },
}

impl<'a> Reference<'a> {
    pub fn parse(text: &'a str) -> Self {
        let text = text.trim();
        match Uuid::parse_str(text) {
            Ok(id) => Self::Id(id),
            Err(_) => Self::link(text).unwrap_or(Self::Name(text)),
        }
    }

    pub fn workspace_id(&self) -> Option<Uuid> {
        match *self {
            Self::Id(id) => Some(id),
            Self::Link { workspace, .. } => workspace,
            Self::Name(_) => None,
        }
    }

    pub fn item_id(&self) -> Option<Uuid> {
        match *self {
            Self::Id(id) => Some(id),
            Self::Link { item, .. } => item,
            Self::Name(_) => None,
        }
    }

    /// `…/groups/<workspace>/<kind>/<item>/…`, where the workspace can be `me`. The OneLake catalog and the data hub
    /// say `details` for `groups`.
    fn link(text: &str) -> Option<Self> {
        let url = Url::parse(text).ok().filter(|url| url.scheme() == "https")?;
        let leads_to_ids = |segment: &&str| matches!(*segment, "groups" | "workspaces" | "details");
        let mut segments = url.path_segments()?.skip_while(|segment| !leads_to_ids(segment));
        let workspace = Uuid::parse_str(segments.nth(1)?).ok();
        Some(Self::Link { workspace, item: segments.find_map(|segment| Uuid::parse_str(segment).ok()) })
    }
}
