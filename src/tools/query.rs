use schemars::JsonSchema;
use serde::Deserialize;

use super::services::Located;
use super::{Services, Tool, sql_hints};
use crate::error::Result;
use crate::reply::Reply;
use crate::sql::guard::{self, ReadOnlySql};
use crate::sql::{Address, CutWatch, Purpose};
use crate::table::{Collector, Table};

/// Runs read-only T-SQL on an item. Several SELECTs give several results. Reach other items of the workspace as
/// `item.schema.table`. Names are case-sensitive (INFORMATION_SCHEMA, sys), and an error offers near ones, so try a query
/// before you list tables. Use TOP, not LIMIT; COUNT_BIG, not sys.partitions; brackets on reserved names. No temporary
/// tables, procedures, IF, SET options, recursive CTEs or FOR XML. A lakehouse's SQL can lag its Delta tables by minutes,
/// and cuts strings at 8,000 bytes. Aggregate rather than page.
#[derive(Deserialize, JsonSchema)]
pub struct Query {
    /// Name, GUID or portal URL
    workspace: String,
    /// Lakehouse, warehouse, SQL or mirrored database, or snapshot: name, GUID or URL
    item: String,
    /// SELECT or WITH; DECLARE and SET of variables may come first
    sql: String,
    /// Rows to read at most (default 2000)
    max_rows: Option<usize>,
}

impl Tool for Query {
    const NAME: &str = "fabric_query";
    const TITLE: &str = "Run T-SQL";
    const COMMAND: Option<&str> = Some("query");

    async fn run(self, services: &Services) -> Result<Reply> {
        let (sql, cap) = (guard::check(&self.sql)?, services.row_cap(self.max_rows)?);
        let located = services.locate_database(&self.workspace, &self.item, false).await?;
        answer(services, &services.address(&located.item)?, Some(&located), sql, cap, located.reply()).await
    }
}

pub async fn answer(
    services: &Services,
    address: &Address,
    located: Option<&Located>,
    sql: ReadOnlySql,
    cap: usize,
    reply: Reply,
) -> Result<Reply> {
    let mut collector = Collector::new(cap);
    let mut watch = CutWatch::new(&mut collector, address);
    let statements = [sql];
    let notes = match services.sql.stream(address, &statements, &mut watch, Purpose::Question).await {
        Ok(notes) => notes,
        Err(error) => return Err(sql_hints::explain(services, address, located, &statements[0], error).await),
    };
    let reply = reply
        .notes(notes)
        .notes(watch.note())
        .notes(collector.tables.is_empty().then(|| "The batch ran and returned no result.".into()));
    Ok(Reply { tables: collector.tables.into_iter().map(Table::queried).collect(), ..reply })
}
