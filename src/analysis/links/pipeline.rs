//! The links of pipelines and copy jobs.

use super::node::{Certainty, Node, hole};
use super::resolver::Mention;
use super::{Collector, sql};
use crate::analysis::json::Json;
use crate::analysis::links::{Relation, Step};

/// An activity's type, what it runs, and where that item's id is.
const RUNNERS: &[(&str, &str, &str)] = &[
    ("TridentNotebook", "Notebook", "notebookId"),
    ("ExecutePipeline", "DataPipeline", "pipeline.referenceName"),
    ("InvokePipeline", "DataPipeline", "pipelineId"),
    ("RefreshDataflow", "Dataflow", "dataflowId"),
    ("InvokeCopyJob", "CopyJob", "copyJobId"),
    ("PBISemanticModelRefresh", "SemanticModel", "datasetId"),
    ("FabricSparkJobDefinition", "SparkJobDefinition", "sparkJobDefinitionId"),
];

/// A literal, or a literal with holes where its expressions are.
fn value(json: Json) -> Option<String> {
    let text = json.text().or(json.at("value").text()).filter(|text| !text.is_empty())?;
    if text.starts_with('@') && !text.starts_with("@{") {
        return Some(hole(text));
    }
    let mut pieces = text.split("@{");
    let head = pieces.next()?.to_owned();
    Some(pieces.fold(head, |text, piece| {
        piece.split_once('}').map_or(text.clone() + &hole(piece), |(inside, rest)| text + &hole(inside) + rest)
    }))
}

/// The connection of an activity, a dataset, or one side of a copy job, and that connection's properties.
fn service(owner: Json) -> (Json, Json) {
    let service = owner.first(&["linkedService", "connectionSettings"]);
    (service, if service.at("properties").exists() { service.at("properties") } else { service })
}

fn store(links: &Collector, owner: Json) -> Node {
    let (service, properties) = service(owner);
    let kinds: &[&str] = match properties.at("type").text().unwrap_or_default() {
        "Lakehouse" => &["Lakehouse"],
        "DataWarehouse" => &["Warehouse"],
        "FabricSqlDatabase" => &["SQLDatabase"],
        "KustoDatabase" => &["KQLDatabase"],
        _ => {
            let connection = owner.at("externalReferences.connection");
            return Node::outside(&format!(
                "connection {}",
                value(connection).or(value(properties.at("externalReferences.connection"))).unwrap_or("?".into())
            ));
        }
    };
    let [id, workspace] =
        ["typeProperties.artifactId", "typeProperties.workspaceId"].map(|path| value(properties.at(path)));
    // The name is sometimes a GUID with underscores.
    let name = service.at("name").text().filter(|name| name.replace('_', "-").parse::<uuid::Uuid>().is_err());
    links.resolver.item(Mention { kinds, id: id.as_deref(), name, workspace: workspace.as_deref() })
}

/// The two ends of a copy. An export gives its own item's logical id at both, so if one end kept that item's
/// real id, it is the item's twin in another workspace.
fn ends(links: &Collector, owners: [Json; 2]) -> [Node; 2] {
    let mut ends = owners.map(|owner| store(links, owner));
    if ends[0].key() == ends[1].key() && ends.iter().any(|end| end.certainty == Certainty::Literal) {
        for (end, owner) in ends.iter_mut().zip(owners).filter(|(end, _)| end.certainty == Certainty::IdMapping) {
            end.workspace = value(service(owner).1.at("typeProperties.workspaceId"))
                .filter(|id| id.parse().is_ok_and(|id: uuid::Uuid| !id.is_nil()));
        }
    }
    ends
}

/// The table or file that `dataset` names in `store`, and its line.
fn object(store: Node, dataset: Json) -> (Node, usize) {
    let own = if dataset.at("typeProperties").exists() { dataset.at("typeProperties") } else { dataset };
    if let Some(table) = value(own.at("table")) {
        return (store.table(value(own.at("schema")).as_deref(), &table), own.at("table").line());
    }
    let root = (store.kind == "Lakehouse").then(|| "Files".to_owned());
    let pieces =
        ["location.container", "location.fileSystem", "location.folderPath", "location.fileName", "relativeUrl"]
            .map(|path| value(own.at(path)));
    let path = root.into_iter().chain(pieces.into_iter().flatten()).collect::<Vec<_>>().join("/");
    (
        if own.at("location").exists() || path.len() > "Files".len() { store.path(&path) } else { store },
        own.first(&["location", "relativeUrl"]).line().max(dataset.line()),
    )
}

fn procedure(links: &mut Collector, name: Json, store: &Node) {
    let parts = value(name)
        .and_then(|name| sql::uses(&format!("EXEC {name}"), false).into_iter().next())
        .map(|each| each.name)
        .unwrap_or_default();
    links.add(Relation::Runs, links.resolver.sql_object(&parts, Step::Procedure, store), name.line());
}

fn script(links: &mut Collector, text: Json, store: &Node) {
    match value(text) {
        Some(sql) if super::node::fill_holes(&sql, |_| String::new()).trim().is_empty() => {
            links.add(Relation::Runs, store.clone().step(Step::Sql, sql.trim()), text.line())
        }
        Some(sql) => links.t_sql(&sql, store, |_| text.line()),
        None => {}
    }
}

/// A query or a procedure on `source` overrides the dataset's table.
fn read(links: &mut Collector, source: Json, dataset: Json, store: Node) {
    let (query, called) = (source.first(&["sqlReaderQuery", "query"]), source.at("sqlReaderStoredProcedureName"));
    let settings = source.at("storeSettings");
    if called.exists() {
        procedure(links, called, &store);
    } else if query.exists() && store.kind != "KQLDatabase" {
        script(links, query, &store);
    } else if let [folder, Some(file)] = ["wildcardFolderPath", "wildcardFileName"].map(|key| value(settings.at(key))) {
        let root = if store.kind == "Lakehouse" {
            Some("Files".into())
        } else {
            value(dataset.at("typeProperties.location.container"))
        };
        let path: Vec<_> = [root, folder, Some(file)].into_iter().flatten().collect();
        links.add(Relation::Reads, store.path(&path.join("/")), settings.at("wildcardFileName").line());
    } else {
        let (node, line) = object(store, dataset);
        links.add(Relation::Reads, node, line);
    }
}

fn write(links: &mut Collector, dataset: Json, store: Node) {
    let (node, line) = object(store, dataset);
    links.add(Relation::Writes, node, line);
}

pub fn collect(links: &mut Collector, activities: Json, inactive: bool) {
    for activity in activities.elements() {
        let (kind, own) = (activity.at("type").text().unwrap_or_default(), activity.at("typeProperties"));
        let inactive = inactive || activity.at("state").text() == Some("Inactive");
        links.detail = format!(
            "activity {}{}",
            activity.at("name").text().unwrap_or_default(),
            if inactive { " (inactive)" } else { "" }
        );
        let [dataset, source, sink] =
            ["datasetSettings", "source.datasetSettings", "sink.datasetSettings"].map(|path| own.at(path));
        match (kind, RUNNERS.iter().find(|(activity, ..)| *activity == kind)) {
            (_, Some((_, kind, path))) if own.at(path).exists() => {
                let (id, workspace) = (value(own.at(path)), value(own.first(&["workspaceId", "groupId"])));
                links.add(
                    Relation::Runs,
                    links.resolver.item(Mention {
                        kinds: &[kind],
                        id: id.as_deref(),
                        name: None,
                        workspace: workspace.as_deref(),
                    }),
                    own.at(path).line(),
                );
            }
            (_, Some(_)) => links.add(
                Relation::Runs,
                Node::outside(&value(own.at("pipelineName")).unwrap_or("?".into())).at_best(Certainty::Unresolved),
                own.line(),
            ),
            ("SqlServerStoredProcedure", _) => procedure(links, own.at("storedProcedureName"), &store(links, activity)),
            ("Script", _) => {
                own.at("scripts").elements().for_each(|each| script(links, each.at("text"), &store(links, activity)))
            }
            ("Lookup" | "GetMetadata", _) => read(links, own.at("source"), dataset, store(links, dataset)),
            ("Delete", _) => write(links, dataset, store(links, dataset)),
            ("Copy", _) => {
                let [from, to] = ends(links, [source, sink]);
                read(links, own.at("source"), source, from);
                write(links, sink, to.clone());
                script(links, own.at("sink.preCopyScript"), &to);
            }
            _ => {}
        }
        let cases = own.at("cases").elements().map(|case| case.at("activities"));
        for inner in ["activities", "ifTrueActivities", "ifFalseActivities", "defaultActivities"]
            .map(|key| own.at(key))
            .into_iter()
            .chain(cases)
        {
            collect(links, inner, inactive);
        }
    }
}

pub fn collect_copy_job(links: &mut Collector, job: Json) {
    let [from, to] = ends(links, [job.at("properties.source"), job.at("properties.destination")]);
    for activity in job.at("activities").elements().map(|activity| activity.at("properties")) {
        read(links, activity.at("source"), activity.at("source.datasetSettings"), from.clone());
        write(links, activity.at("destination.datasetSettings"), to.clone());
    }
}
