//! Runs a tool for either front.

mod audit;
mod continuation;
mod held;

use std::time::Instant;

pub use audit::open as open_audit_log;
pub use continuation::{Answer, Continuations};

use crate::error::{Error, Result};
use crate::reply::Shown;
use crate::sql::route;
use crate::tools::{Arguments, Services, Spec};

/// `arguments` have passed the tool's signature.
pub async fn run(services: &Services, tool: &Spec, arguments: Arguments) -> Result<Shown> {
    let (began, audit) = (Instant::now(), audit::Entry::begin(services, tool.name, &arguments)?);
    let call = services.names.despite_stale_ids(|| (tool.run)(services, arguments.clone()));
    let outcome = match route::watch(call).await {
        (Ok(reply), true) => Ok(reply.with("sql_route", "https")),
        (Err(error), true) => Err(Error { message: format!("{} (sql_route: https)", error.message), ..error }),
        (outcome, false) => outcome,
    };
    audit.into_iter().try_for_each(|entry| entry.end(outcome.as_ref().err()))?;
    tracing::info!(
        "{} {} after {} ms",
        tool.name,
        if outcome.is_ok() { "answered" } else { "failed" },
        began.elapsed().as_millis()
    );
    outcome.map(|mut reply| {
        reply.context.shift_insert(0, "instance".into(), services.settings.instance.clone().into());
        Shown::new(reply)
    })
}
