//! KQL databases: queries, and what they hold.

use std::time::Duration;

use serde_json::{Value, json};

use super::http::Http;
use super::model::Item;
use super::request::{NonGet, Request};
use crate::config::{KustoHost, Settings};
use crate::error::{Error, Kind, Result};
use crate::kql::{self, ReadOnlyKql, frames};
use crate::progress;
use crate::sql::catalog::{Column, Module, Object, Schema};
use crate::sql::table_name::TableName;
use crate::table::{Collector, Sink};

const LONGEST_QUERY: Duration = Duration::from_secs(3600);
/// So that the service's own timeout, which says more, comes before ours.
const GRACE: Duration = Duration::from_secs(15);

pub struct Kusto<'a> {
    http: &'a Http,
    host: KustoHost,
    database: &'a str,
    timeout: Duration,
}

impl<'a> Kusto<'a> {
    pub fn new(http: &'a Http, settings: &Settings, item: &'a Item) -> Result<Self> {
        let uri = item.properties["queryServiceUri"].as_str().filter(|uri| !uri.is_empty());
        let uri = uri.ok_or_else(|| {
            Error::of(Kind::NotFound, format!("The KQL database `{}` has no query address yet.", item.name))
        })?;
        Ok(Self {
            http,
            host: settings.hosts.check_kusto(uri)?,
            database: &item.name,
            timeout: settings.sql_timeout.min(LONGEST_QUERY),
        })
    }

    /// With no `cap`, the service's own limits on rows and bytes are lifted.
    pub async fn query(&self, query: &ReadOnlyKql, cap: Option<usize>, sink: &mut dyn Sink) -> Result<()> {
        let (mut options, seconds) = match cap {
            Some(cap) => (
                json!({"query_take_max_records": cap + 1, "truncationmaxrecords": (cap + 2).max(500_000)}),
                self.timeout.as_secs(),
            ),
            None => (json!({"notruncation": true}), LONGEST_QUERY.as_secs()),
        };
        options["servertimeout"] = format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60).into();
        let request = Request::of(NonGet::Kql { host: &self.host, database: self.database, query, options })
            .with_timeout(self.timeout + GRACE);
        progress::report(format!("Running the query on {}", self.database));
        if query.is_command() {
            return frames::read_command(&self.http.send(&request).await?.body, sink);
        }
        let mut incoming = self.http.stream(&request).await?;
        let mut reader = frames::Reader::new(sink);
        while let Some(chunk) = incoming.chunk().await? {
            reader.push(&chunk)?;
        }
        reader.finish()
    }

    pub async fn schema(&self) -> Result<Schema> {
        let mut collector = Collector::new(1);
        self.query(
            &kql::check(&format!(".show database {} schema as json", kql::quote(self.database)))?,
            Some(1),
            &mut collector,
        )
        .await?;
        let cell = collector.tables.first().and_then(|table| table.rows.first()?.first());
        let all: Value =
            serde_json::from_str(&cell.map(|cell| cell.text()).unwrap_or_default()).map_err(super::http::unreadable)?;
        let database =
            all["Databases"].as_object().and_then(|databases| databases.values().next()).unwrap_or(&Value::Null);
        let mut schema = Schema::default();
        for (group, kind) in [
            ("Tables", "table"),
            ("ExternalTables", "external table"),
            ("MaterializedViews", "materialized view"),
            ("Functions", "function"),
        ] {
            for (name, entity) in database[group].as_object().into_iter().flatten() {
                let table = TableName { schema: String::new(), name: name.clone() };
                let listed = entity["OrderedColumns"]
                    .as_array()
                    .or(entity["OutputColumns"].as_array())
                    .map_or(&[][..], Vec::as_slice);
                let text = |value: &Value| value.as_str().map(str::to_owned);
                schema.columns.extend(listed.iter().map(|column| Column {
                    table: table.clone(),
                    name: text(&column["Name"]).unwrap_or_default(),
                    declared: text(&column["CslType"]).or(text(&column["Type"])).unwrap_or_default(),
                    nullable: column["Type"] != "System.String",
                }));
                schema.modules.extend(text(&entity["Body"]).or(text(&entity["Query"])).map(|body| Module {
                    object: table.clone(),
                    kind,
                    sql: Some(body),
                }));
                schema.objects.push(Object { table, kind, columns: listed.len() });
            }
        }
        Ok(schema)
    }
}
