//! Adds the next step to a failed query's error.

use std::time::Duration;

use tokio::time::timeout;

use crate::delta_side;
use crate::error::Error;
use crate::item_kind::ItemKind;
use crate::services::{Located, Services};
use crate::sql::guard::ReadOnlySql;
use crate::sql::{Address, unknown_name};

/// During a load the catalog views can block, and a typo's error must not wait for them.
const TIME_FOR_HINTS: Duration = Duration::from_secs(3);
const OTHER_DATABASE_REFUSED: &str = "40515";

pub async fn explain(
    services: &Services,
    address: &Address,
    located: Option<&Located>,
    query: &ReadOnlySql,
    error: Error,
) -> Error {
    let of_item = async {
        if error.has_code(OTHER_DATABASE_REFUSED) {
            return analytics_endpoint(services, located?).await;
        }
        delta_side::reason(services, located?, query, &error).await
    };
    let near_names = unknown_name::hint(&services.sql, address, query, &error);
    let (of_item, near_names) = tokio::join!(timeout(TIME_FOR_HINTS, of_item), timeout(TIME_FOR_HINTS, near_names));
    let hint = of_item.ok().flatten().or(near_names.ok().flatten());
    Error { hint: hint.or(error.hint), ..error }
}

async fn analytics_endpoint(services: &Services, located: &Located) -> Option<String> {
    let items = services.names.collection(located.workspace.id, "items").await.ok()?;
    let endpoint = items.iter().find(|item| item.kind == ItemKind::SqlEndpoint && item.name == located.item.name)?;
    Some(format!(
        "An SQL database cannot read other items, but its analytics endpoint can. Give `item` as {}.",
        endpoint.id
    ))
}
