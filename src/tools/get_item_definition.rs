use schemars::JsonSchema;
use serde::Deserialize;

use super::{Services, Tool};
use crate::definitions::Part;
use crate::error::{Error, Result};
use crate::fabric::definition;
use crate::matching::{fold, suggest};
use crate::reply::Reply;
use crate::row;
use crate::source::Place;
use crate::table::Table;

/// Gives an item's source as text: a notebook's cells, a pipeline's JSON, a model's TMDL and so on, with secrets
/// masked. A large definition gives its list of parts; `part` then picks from it.
#[derive(Deserialize, JsonSchema)]
pub struct GetItemDefinition {
    /// Name, GUID, portal URL, or a local export's folder
    workspace: String,
    /// Name, GUID or URL
    item: String,
    /// Needed only when items of several types share the name
    item_type: Option<String>,
    /// Fabric's format, such as ipynb, TMDL or TMSL
    fmt: Option<String>,
    /// A part's path, or a piece of it such as a table's name; `*` for all
    part: Option<String>,
}

impl Tool for GetItemDefinition {
    const NAME: &str = "fabric_get_item_definition";
    const TITLE: &str = "Read item definition";
    const COMMAND: Option<&str> = Some("definition");

    async fn run(self, services: &Services) -> Result<Reply> {
        let (kinds, budget) = (self.item_type.as_deref(), services.settings.max_reply_bytes);
        let place = Place::find(services, &self.workspace).await?;
        let Place::Live(workspace) = place else {
            let (loaded, index) = place.load_item(services, &self.item, kinds.as_slice(), false).await?;
            let item = &loaded.estate.items[index];
            let reply = loaded
                .reply()
                .with("item", &*item.name)
                .with("type", &*item.kind)
                .notes(item.unread.iter().map(|why| format!("Not read: {why}.")));
            return show(
                reply.notes(self.fmt.map(|_| "A folder has only the format that it was saved in.".into())),
                &item.parts,
                self.part.as_deref(),
                budget,
            );
        };
        let item = services.names.item(&workspace, &self.item, kinds.as_slice()).await?;
        let parts = definition::fetch(&services.http, workspace.id, &item, self.fmt.as_deref()).await?;
        show(
            Reply::default().with("workspace", workspace.name).with("item", item.name).with("type", item.kind),
            &parts,
            self.part.as_deref(),
            budget,
        )
    }
}

fn show(reply: Reply, parts: &[Part], wanted: Option<&str>, budget: usize) -> Result<Reply> {
    let chosen = wanted.map_or(Ok(parts.iter().collect()), |wanted| pick(parts, wanted))?;
    let chosen: Vec<_> = chosen.into_iter().map(Part::masked).collect();
    let rows = chosen.iter().map(|part| row![&part.path, part.size, part.withheld()]);
    let default_lakehouse = parts.iter().find_map(|part| part.notebook()?.default_lakehouse());
    let reply = reply
        .with("default_lakehouse", default_lakehouse)
        .table(Table::of(&["part", "bytes", "not_shown"], rows).without_empty(&["not_shown"]));

    let mut texts: Vec<_> = chosen.iter().filter_map(|part| Some((*part, part.readable()?))).collect();
    texts.sort_by_key(|(part, _)| part.file_name() == ".platform");
    let size: usize = texts.iter().map(|(part, text)| 2 * part.path.len() + text.len()).sum();
    // One long file, such as a notebook, leaves nothing to choose between, so it is paged.
    let long_parts = texts.iter().filter(|(_, text)| text.len() > budget / 12).count();
    if wanted.is_none() && size > budget && (long_parts > 1 || texts.len() > 4) {
        return Ok(reply
            .note("The definition is too large for one reply, so this is its list of parts. Call again with `part`."));
    }
    Ok(texts.into_iter().fold(reply, |reply, (part, text)| reply.text(&part.path, text)))
}

/// By the closest reading that finds anything: the path, the file's name, a piece of the path.
fn pick<'a>(parts: &'a [Part], wanted: &str) -> Result<Vec<&'a Part>> {
    let folded = fold(wanted).replace('\\', "/");
    let readings: [&dyn Fn(&Part) -> bool; 3] = [
        &|part| folded == "*" || fold(&part.path) == folded,
        &|part| {
            [part.file_name(), part.file_name().rsplit_once('.').map_or("", |(stem, _)| stem)]
                .map(fold)
                .contains(&folded)
        },
        &|part| fold(&part.path).contains(&folded),
    ];
    let found = readings
        .iter()
        .map(|matches| parts.iter().filter(|part| matches(part)).collect::<Vec<_>>())
        .find(|found| !found.is_empty());
    found.ok_or_else(|| {
        let stems = parts.iter().map(|part| {
            part.path.rsplit_once('.').map_or(&*part.path, |(stem, _)| stem.rsplit('/').next().unwrap_or(stem))
        });
        Error::new(format!("The definition has no part `{wanted}`."))
            .hint(suggest(wanted, stems.filter(|stem| !stem.is_empty())))
    })
}
