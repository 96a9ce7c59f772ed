//! Runs a tool for either front.

mod audit;
mod continuation;
mod held;

use std::time::Instant;

pub use audit::open as open_audit_log;
pub use continuation::{Answer, Continuations};

use crate::error::{Error, Result};
use crate::reply::{Reply, Shown};
use crate::services::Services;
use crate::sql::route::{self, OverHttps};
use crate::tools::{Arguments, Spec};

/// `arguments` have passed the tool's signature.
pub async fn run(services: &Services, tool: &Spec, arguments: Arguments) -> Result<Shown> {
    let began = Instant::now();
    let audit = audit::AuditRecord::begin(services, tool.name, &arguments)?;
    let call = services.names.despite_stale_ids(|| (tool.run)(services, arguments.clone()));
    let outcome = match route::watch(call).await {
        (Ok(reply), Some(route)) => Ok(over_https(reply, &route)),
        (Err(error), Some(_)) => Err(Error { message: format!("{} (sql_route: https)", error.message), ..error }),
        (outcome, None) => outcome,
    };
    if let Some(record) = audit {
        record.end(outcome.as_ref().err())?;
    }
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

fn over_https(mut reply: Reply, route: &OverHttps) -> Reply {
    if !route.losses.is_empty() {
        reply = reply.note(format!("Values may not be exact: this route changes {}.", route.losses.join(", ")));
    }
    // Exports do not go this way.
    reply.past_cap.get_or_insert("For the rest, aggregate or filter, or raise max_rows to at most 10,000.");
    reply.with("sql_route", "https")
}
