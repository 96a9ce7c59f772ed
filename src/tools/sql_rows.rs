//! The reply to T-SQL, however its database was named.

use crate::error::Result;
use crate::reply::Reply;
use crate::services::{Located, Services};
use crate::sql::guard::ReadOnlySql;
use crate::sql::{Address, CutWatch, Purpose};
use crate::sql_hints;
use crate::table::{Collector, Table};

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
