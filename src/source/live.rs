//! Definitions from a live workspace: one bulk export if it can be had, else a call for each item.

use std::collections::HashMap;

use uuid::Uuid;

use super::Wanted;
use crate::definitions::{Definition, Estate, Part, SqlColumn};
use crate::error::{Error, Kind, Result};
use crate::fabric::{self, Item, Workspace, definition, sql_kinds};
use crate::sql::catalog;
use crate::tools::Services;

/// An SQL database's definition is binary.
fn has_text(item: &Item) -> bool {
    item.kind != "SQLDatabase" && !definition::NO_DEFINITION.contains(&&*item.kind)
}

/// Also says whether every gap is a lasting one, so that the result is worth keeping.
pub async fn load(services: &Services, workspace: &Workspace, items: &[Item], wanted: Wanted) -> (Estate, bool) {
    // KQL needs a token of its own, which only a search for columns is worth.
    let has_tables = |item: &Item| match &*item.kind {
        "KQLDatabase" => wanted == Wanted::Schemas,
        kind => kind != "SQLEndpoint" && sql_kinds().contains(&kind),
    };
    let is_wanted = |item: &&Item| match wanted {
        Wanted::Everything => true,
        Wanted::Schemas => item.kind == "SemanticModel" || has_tables(item),
        Wanted::Item(id) => item.id == id,
    };
    let with_text: Vec<_> = items
        .iter()
        .filter(is_wanted)
        .filter(|item| has_text(item) && (wanted != Wanted::Schemas || item.kind == "SemanticModel"))
        .collect();
    let with_sql: Vec<_> = items.iter().filter(is_wanted).filter(|item| has_tables(item)).collect();
    let databases =
        fabric::scan("catalogs", (0..with_sql.len()).collect(), |index| database(services, workspace, with_sql[index]));
    let (mut texts, databases) =
        tokio::join!(definitions(services, workspace, &with_text, wanted == Wanted::Everything), databases);
    let mut databases: HashMap<_, _> = with_sql.iter().map(|item| item.id).zip(databases).collect();

    let mut lasting = true;
    let definition = |item: &Item| {
        let mut definition =
            Definition { kind: item.kind.clone(), name: item.name.clone(), id: Some(item.id), ..Definition::default() };
        let text = texts.remove(&item.id).map(|parts| parts.map(|parts| (parts, Vec::new())));
        for outcome in text.into_iter().chain(databases.remove(&item.id)) {
            match outcome {
                Ok((parts, columns)) => {
                    definition.parts.extend(parts);
                    definition.columns.extend(columns);
                }
                Err(error) => {
                    lasting &= error.is_refusal();
                    definition.unread = Some(brief(&error));
                }
            }
        }
        definition
    };
    (Estate::new(workspace.name.clone(), Some(workspace.id), items.iter().map(definition).collect()), lasting)
}

fn brief(error: &Error) -> String {
    match (error.kind, error.code.as_deref()) {
        (Kind::Forbidden, Some("InsufficientPrivileges" | "Unauthorized")) => {
            "its definition needs write permission".into()
        }
        (_, Some("OperationNotSupportedForItem")) => {
            "Fabric gives no definition for it, as with an encrypting sensitivity label".into()
        }
        _ => crate::text::shorten(
            &crate::mask::mask(error.message.split(" (request id").next().unwrap_or_default()),
            160,
        )
        .into_owned(),
    }
}

/// The bulk export leaves out, without a word, what the caller may not read. Asking for each of those says why.
async fn definitions(
    services: &Services,
    workspace: &Workspace,
    items: &[&Item],
    in_bulk: bool,
) -> HashMap<Uuid, Result<Vec<Part>>> {
    let bulk = if in_bulk && items.len() > 1 {
        definition::fetch_all(&services.http, workspace.id).await.unwrap_or_default()
    } else {
        HashMap::new()
    };
    let mut found: HashMap<_, _> = bulk.into_iter().map(|(id, parts)| (id, Ok(parts))).collect();
    let missing: Vec<_> = items.iter().filter(|item| !found.contains_key(&item.id)).collect();
    let fetched = fabric::scan("definitions", (0..missing.len()).collect(), |index| {
        definition::fetch(&services.http, workspace.id, missing[index], None)
    })
    .await;
    found.extend(missing.iter().map(|item| item.id).zip(fetched));
    found
}

/// Views and procedures become parts, named as a git export names them.
async fn database(services: &Services, workspace: &Workspace, item: &Item) -> Result<(Vec<Part>, Vec<SqlColumn>)> {
    let item = services.names.typed_item(workspace, &item.id.to_string(), &[&item.kind], |_| {}).await?;
    let (columns, modules) = match &*item.kind {
        // Its functions are in its definition.
        "KQLDatabase" => (services.kusto(&item)?.schema().await?.columns, Vec::new()),
        _ => catalog::everything(&services.sql, &services.address(&item)?).await?,
    };
    let part = |module: catalog::Module| {
        let folder = match module.kind {
            "view" => "Views",
            "procedure" => "StoredProcedures",
            _ => "Functions",
        };
        let path = format!("{}/{folder}/{}.sql", module.object.schema, module.object.name);
        module.sql.map_or_else(
            || Part::withhold(path.clone(), "its SQL needs the VIEW DEFINITION permission"),
            |sql| Part::new(path.clone(), sql.as_bytes()),
        )
    };
    let column = |column: catalog::Column| SqlColumn {
        table: column.table.full(),
        name: column.name,
        declared: column.declared,
        nullable: column.nullable,
    };
    Ok((modules.into_iter().map(part).collect(), columns.into_iter().map(column).collect()))
}
