use schemars::JsonSchema;
use serde::Deserialize;

use super::listing::Listing;
use super::{Services, Tool};
use crate::error::Result;
use crate::reply::Reply;
use crate::row;
use crate::table::{Cell, Table};

/// Lists the workspaces that the signed-in user can see, and any local exports.
#[derive(Deserialize, JsonSchema)]
pub struct ListWorkspaces {
    #[serde(flatten)]
    listing: Listing,
}

impl Tool for ListWorkspaces {
    const NAME: &str = "fabric_list_workspaces";
    const TITLE: &str = "List workspaces";
    const COMMAND: Option<&str> = Some("workspaces");

    async fn run(self, services: &Services) -> Result<Reply> {
        let all = services.names.fresh_workspaces().await?;
        let mut shown: Vec<_> = all.iter().filter(|workspace| self.listing.keeps(&workspace.name)).collect();
        shown.sort_by_cached_key(|workspace| workspace.name.to_lowercase());
        let mut rows = Vec::new();
        for it in shown {
            rows.push(row![&it.name, it.id, it.kind.to_string(), it.capacity_id.is_some(), it.description.as_ref()]);
        }
        for folder in &services.settings.folders {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            if self.listing.keeps(&name) {
                rows.push(row![&*name, folder.display().to_string(), "Folder", Cell::Null, Cell::Null]);
            }
        }
        let table =
            Table::of(&["name", "id", "type", "on_capacity", "description"], rows).without_empty(&["description"]);
        Ok(self.listing.inventory::<Self>(services, Reply::default().table(table)))
    }
}
