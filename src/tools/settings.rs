use schemars::JsonSchema;
use serde::Deserialize;

use super::{Front, Services, Tool};
use crate::config::KEYS;
use crate::error::{Error, Result};
use crate::mask::mask;
use crate::matching::{fold, suggest};
use crate::reply::Reply;
use crate::row;
use crate::table::Table;

/// Lists the settings in force and where each came from. With `value` it changes a paging, cache or formatting setting until the
/// server ends; no other can be changed.
#[derive(Deserialize, JsonSchema)]
pub struct ShowSettings {
    /// A setting, or a piece of its name
    name: Option<String>,
    /// The new value; `default` undoes a change
    value: Option<String>,
}

impl Tool for ShowSettings {
    const NAME: &str = "fabric_settings";
    const TITLE: &str = "Settings";
    const COMMAND: Option<&str> = Some("settings");
    const POSITIONAL: &[&str] = &["name"];

    async fn run(self, services: &Services) -> Result<Reply> {
        let wanted = self.name.as_deref().map(fold).unwrap_or_default().replace('-', "_");
        let wanted = wanted.trim_start_matches("fabric_mcp_");
        let unknown = || {
            Error::new(format!("There is no setting `{wanted}`."))
                .hint(suggest(wanted, KEYS.iter().map(|key| key.name)))
        };
        if let Some(value) = &self.value {
            if wanted.is_empty() {
                return Err(Error::new("`value` needs `name`."));
            }
            let key = KEYS.iter().find(|key| key.name == wanted).ok_or_else(unknown)?;
            if services.front == Front::CommandLine {
                return Err(Error::new(
                    "A change lasts only as long as a running server, so here it would do nothing.",
                )
                .hint(format!("Use --{}, {} or the settings file.", key.flag(), key.variable())));
            }
            let value = Some(value.trim()).filter(|value| *value != "default");
            services.tune(key, value, |settings| super::offered(settings).map(drop))?;
        }
        let settings = services.tuned();
        let rows: Vec<_> = KEYS
            .iter()
            .filter(|key| if self.value.is_some() { key.name == wanted } else { key.name.contains(wanted) })
            .map(|key| {
                let (value, source) = settings.sources.get(key.name);
                row![key.name, mask(value).into_owned(), source.to_string(), key.is_tunable()]
            })
            .collect();
        if rows.is_empty() {
            return Err(unknown());
        }
        Ok(Reply::default().table(Table::of(&["name", "value", "from", "changeable"], rows)))
    }
}
