//! An export lacks the id by which a model names a lakehouse or its SQL endpoint. The model's tables can give it away.

use std::collections::{HashMap, HashSet};

use uuid::Uuid;

use super::address::Address;
use super::items::Resolver;
use crate::analysis::graph::{Owner, OwnerKind};
use crate::analysis::kinds::{Certainty, Step};
use crate::item_kind::ItemKind;

struct Endpoint {
    tables: HashSet<String>,
    workspace: Option<Uuid>,
}

fn unknown_endpoint(address: &Address) -> Option<Uuid> {
    let is_of_a_lakehouse = matches!(address.owner.kind, OwnerKind::Item(ItemKind::SqlEndpoint | ItemKind::Lakehouse));
    if is_of_a_lakehouse && address.owner.name.starts_with("?") { address.owner.id } else { None }
}

fn table_name(address: &Address) -> Option<String> {
    match &address.steps[..] {
        [(Step::Table | Step::View, name)] => {
            Some(name.literal()?.to_lowercase().trim_start_matches("dbo.").to_owned())
        }
        _ => None,
    }
}

/// `addresses` are all that the folder's code reads, writes and declares. Only the ids in `of_models` are inferred, since
/// other code copies between tables of one name.
pub fn infer<'a>(resolver: &Resolver, of_models: &[Address], addresses: &mut [&mut Address<'a>]) {
    let mut endpoints = HashMap::<Uuid, Endpoint>::new();
    for address in of_models {
        if let Some(id) = unknown_endpoint(address) {
            let endpoint =
                endpoints.entry(id).or_insert(Endpoint { tables: HashSet::new(), workspace: address.host_workspace });
            endpoint.tables.extend(table_name(address));
        }
    }
    if endpoints.is_empty() {
        return;
    }
    let mut databases = HashMap::<Owner, (Address, HashSet<String>)>::new();
    for address in addresses.iter() {
        let is_named = matches!(&address.owner.kind, OwnerKind::Item(kind) if kind.is_database())
            && !address.owner.name.starts_with("?");
        if is_named && !address.owner.name.is_dynamic() {
            databases
                .entry(address.owner.clone())
                .or_insert(((**address).clone(), HashSet::new()))
                .1
                .extend(table_name(address));
        }
    }
    let chosen: HashMap<_, _> =
        endpoints.iter().filter_map(|(id, endpoint)| Some((*id, choose(resolver, endpoint, &databases)?))).collect();
    for address in addresses {
        if let Some(database) = unknown_endpoint(address).and_then(|id| chosen.get(&id)) {
            address.owner = database.owner.clone();
            address.definition = database.definition;
            address.certainty =
                if address.certainty == Certainty::Dynamic { Certainty::Dynamic } else { Certainty::Inferred };
        }
    }
}

/// The one database that has most of its tables. One shared name proves nothing, unless the workspace agrees too.
fn choose<'d, 'a>(
    resolver: &Resolver,
    endpoint: &Endpoint,
    databases: &'d HashMap<Owner, (Address<'a>, HashSet<String>)>,
) -> Option<&'d Address<'a>> {
    let mut ranked = Vec::new();
    for (database, tables) in databases.values() {
        let shared = endpoint.tables.intersection(tables).count();
        let is_in_its_workspace = endpoint
            .workspace
            .is_some_and(|own| resolver.stated_workspaces(database.owner.name.shown()).contains(&own));
        if shared * 2 > endpoint.tables.len() && (shared > 1 || is_in_its_workspace) {
            ranked.push(((shared, is_in_its_workspace), database));
        }
    }
    ranked.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
    match ranked[..] {
        [(best, _), (second, _), ..] if best == second => None,
        _ => Some(ranked.first()?.1),
    }
}
