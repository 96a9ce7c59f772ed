//! Runs a tool for either front.

mod audit;
mod continuation;
mod held;

use std::time::Instant;

pub use audit::open as open_audit_log;
pub use continuation::{Answer, Continuations};

use crate::error::Result;
use crate::reply::Reply;
use crate::tools::{Arguments, Services, Spec};

/// `arguments` have passed the tool's signature.
pub async fn run(services: &Services, tool: &Spec, arguments: Arguments) -> Result<Reply> {
    let (began, audit) = (Instant::now(), audit::Entry::begin(services, tool.name, &arguments)?);
    let outcome = services.names.despite_stale_ids(|| (tool.run)(services, arguments.clone())).await;
    audit.into_iter().try_for_each(|entry| entry.end(outcome.as_ref().err()))?;
    tracing::info!(
        "{} {} after {} ms",
        tool.name,
        if outcome.is_ok() { "answered" } else { "failed" },
        began.elapsed().as_millis()
    );
    outcome.map(|mut reply| {
        reply.context.shift_insert(0, "instance".into(), services.settings.instance.clone().into());
        reply
    })
}
