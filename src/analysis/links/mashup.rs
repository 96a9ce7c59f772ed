//! Links from M: a dataflow's, and a model partition's.

use super::node::{Node, has_hole};
use super::resolver::{Mention, Resolver};
use super::{Collector, sql};
use crate::analysis::code::lexer::{Kind, Token};
use crate::analysis::code::m::{Access, Queries, section};
use crate::analysis::links::{Relation, Step};

/// What an access ends at. With SQL in it, that can be several tables.
pub fn targets(resolver: &Resolver, access: &Access) -> Vec<Node> {
    let argument = |index: usize| access.arguments.get(index).map(String::as_str);
    let values = |key: &'static str| access.keys.iter().filter(move |(own, _)| own == key).map(|(_, value)| &**value);
    let item = |kinds, id, name| {
        resolver.item(Mention {
            kinds,
            id: access.key(id),
            name: access.key(name),
            workspace: access.key("workspaceId").or(access.key("workspaceName")),
        })
    };
    let (store, names): (_, Vec<_>) = match &*access.function {
        "Lakehouse.Contents" => {
            let (lakehouse, steps) = (
                item(&["Lakehouse"], "lakehouseId", "lakehouseName"),
                values("Id").chain(values("Name")).collect::<Vec<_>>(),
            );
            if steps.first() == Some(&"Files") {
                return vec![lakehouse.path(&steps.join("/"))];
            }
            (lakehouse, steps)
        }
        "Fabric.Warehouse" => (item(&["Warehouse"], "warehouseId", "warehouseName"), Vec::new()),
        "Fabric.SqlDatabase" => (item(&["SQLDatabase"], "sqlId", "sqlName"), Vec::new()),
        "Sql.Database" | "Sql.Databases" => {
            let mut names = values("Name");
            (
                resolver.database(argument(0).unwrap_or("?"), argument(1).or_else(|| names.next()).unwrap_or("?")),
                names.collect(),
            )
        }
        "PowerPlatform.Dataflows" | "PowerBI.Dataflows" => {
            (item(&["Dataflow"], "dataflowId", "dataflowName"), values("entity").collect())
        }
        "AzureDataExplorer.Contents" | "Kusto.Contents"
            if argument(0).is_some_and(|host| host.contains(".fabric.")) =>
        {
            let name = argument(1).or_else(|| values("Name").next());
            let database = resolver.item(Mention { kinds: &["KQLDatabase"], id: name, name, workspace: None });
            let table = argument(2).or(access.key("Name").filter(|last| Some(*last) != name));
            let first_word = table.and_then(|query| query.split(['|', '(', ' ', '\n']).find(|word| !word.is_empty()));
            return vec![
                first_word.into_iter().filter(|word| *word != "let").fold(database, |it, word| it.table(None, word)),
            ];
        }
        "AzureStorage.DataLake" => {
            return vec![resolver.location(
                &argument(0).into_iter().chain(values("Name")).collect::<Vec<_>>().join("/"),
                &Node::outside("?"),
            )];
        }
        function => {
            let place: Vec<_> = access
                .arguments
                .iter()
                .take(2)
                .map(String::as_str)
                .chain(values("RelativePath"))
                .chain(values("Name"))
                .collect();
            let outside = Node::outside(&format!("{function} {}", place.join("/")));
            return vec![
                access.key("Item").into_iter().fold(outside, |node, table| node.table(access.key("Schema"), table)),
            ];
        }
    };
    if let Some(query) = access.key("Query") {
        let read: Vec<_> = sql::uses_without_calls(query)
            .map(|each| {
                resolver.sql_object(
                    &each.name,
                    if each.verb == sql::Verb::Runs { Step::Procedure } else { Step::Table },
                    &store,
                )
            })
            .collect();
        return if read.is_empty() && has_hole(query) { vec![store.step(Step::Sql, query)] } else { read };
    }
    vec![match (access.key("Item"), &names[..]) {
        (Some(table), _) | (None, &[table]) if access.key("ItemKind") != Some("Schema") => {
            store.table(access.key("Schema"), table)
        }
        (_, [schema, table]) => store.table(Some(schema), table),
        (_, [schema]) => store.step(Step::Schema, schema),
        _ => store,
    }]
}

/// The texts that follow `key =` among attributes.
fn attribute(tokens: &[Token], key: &str) -> Vec<String> {
    tokens
        .windows(3)
        .filter(|three| three[0].is(key) && (three[2].kind == Kind::Text || three[2].is("true")))
        .map(|three| three[2].value())
        .collect()
}

/// A member that is named as a destination looks like a read, and is not one.
pub fn collect_dataflow(links: &mut Collector, source: &str) {
    let members = section(source);
    let mut queries = Queries::new(members.iter().map(|member| (member.name.clone(), &member.body[..])));
    let destinations: Vec<_> = members.iter().flat_map(|member| attribute(&member.attributes, "QueryName")).collect();
    let default = members
        .iter()
        .find(|member| member.name.is_empty())
        .and_then(|own| attribute(&own.attributes, "QueryName").pop());
    let default = members.iter().find(|member| Some(&member.name) == default.as_ref());
    for member in members
        .iter()
        .filter(|member| !member.name.is_empty() && default.is_none_or(|default| default.name != member.name))
    {
        let kind = if destinations.contains(&member.name) { Relation::Writes } else { Relation::Reads };
        links.detail = format!("query {}", member.name);
        for (access, line) in queries.reads(&member.body).iter().filter_map(|access| Some((access, access.line?))) {
            targets(links.resolver, access).into_iter().for_each(|node| links.add(kind, node, line + 1));
        }
        let bound = default.filter(|_| !attribute(&member.attributes, "BindToDefaultDestination").is_empty());
        for mut store in bound
            .map(|default| queries.reads(&default.body))
            .iter()
            .flatten()
            .flat_map(|access| targets(links.resolver, access))
        {
            let schema = store.steps.pop().map(|(_, schema)| schema);
            links.add(Relation::Writes, store.table(schema.as_deref(), &member.name), member.attributes[0].line + 1);
        }
    }
    queries.fault().into_iter().for_each(|fault| links.fault(fault));
}
