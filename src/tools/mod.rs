//! One file a tool: its arguments, its description, its logic.

mod compare;
mod context;
mod describe_model;
mod describe_table;
mod export;
mod files;
mod get_item_definition;
mod lineage;
mod list_items;
mod list_tables;
mod list_workspaces;
mod listing;
mod profile_table;
mod query;
mod query_agent;
mod query_dax;
mod query_kql;
mod query_raw;
mod runs;
mod search;
mod settings;
mod spec;
mod sql_catalog;
mod sql_endpoint;
mod sql_rows;
mod whoami;

use spec::Tool;
pub use spec::{Arguments, Parameter, Signature, Spec};

use crate::config::Settings;
use crate::error::{Error, Result};
use crate::matching::suggest;
use crate::services::{Front, Services};

/// The first `CORE` tools are the set called `core`.
const CORE: usize = 10;
pub const MORE: &str = "fabric_more";

pub static ALL: &[Spec] = &[
    Spec::of::<whoami::Whoami>(),
    Spec::of::<list_workspaces::ListWorkspaces>(),
    Spec::of::<list_items::ListItems>(),
    Spec::of::<list_tables::ListTables>(),
    Spec::of::<sql_endpoint::SqlEndpoint>(),
    Spec::of::<sql_catalog::SqlCatalog>(),
    Spec::of::<describe_table::DescribeTable>(),
    Spec::of::<query::Query>(),
    Spec::of::<query_raw::QueryRaw>(),
    Spec::of::<get_item_definition::GetItemDefinition>(),
    Spec::of::<query_dax::QueryDax>(),
    Spec::of::<query_kql::QueryKql>(),
    Spec::of::<query_agent::QueryAgent>(),
    Spec::of::<export::ExportRows>(),
    Spec::of::<files::Files>(),
    Spec::of::<profile_table::ProfileTable>(),
    Spec::of::<runs::Runs>(),
    Spec::of::<describe_model::DescribeModel>(),
    Spec::of::<search::Search>(),
    Spec::of::<lineage::Lineage>(),
    Spec::of::<compare::Compare>(),
    Spec::of::<settings::ShowSettings>(),
];

/// The tools that the settings offer. A setting that names an unknown tool is an error.
pub fn offered(settings: &Settings) -> Result<Vec<&'static Spec>> {
    let known = || ALL.iter().map(|spec| spec.name).chain([MORE]);
    let chosen = settings.tools.iter().map(String::as_str).filter(|name| !matches!(*name, "all" | "core"));
    let mut named =
        chosen.map(|name| ("tools", name)).chain(settings.paging.tools().map(|name| ("pagination_tools_json", name)));
    if let Some((setting, name)) = named.find(|(_, name)| !known().any(|known| known == *name)) {
        return Err(
            Error::new(format!("The setting `{setting}` names an unknown tool: `{name}`")).hint(suggest(name, known()))
        );
    }
    let wants = |name: &str| settings.tools.iter().any(|each| each == name);
    let offered = ALL
        .iter()
        .enumerate()
        .filter(|(index, spec)| wants("all") || wants(spec.name) || (wants("core") && *index < CORE));
    Ok(offered.map(|(_, spec)| spec).collect())
}
