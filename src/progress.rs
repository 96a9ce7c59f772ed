//! What a call is waiting for. It travels with the task, so that services can report it without knowing
//! which front is listening.

use tokio::sync::watch;

tokio::task_local! {
    static STATUS: watch::Sender<String>;
}

pub fn report(status: impl Into<String>) {
    let status = crate::mask::mask(&status.into()).into_owned();
    tracing::debug!("{status}");
    let _ = STATUS.try_with(|sender| sender.send_replace(status));
}

pub fn observe<F: Future>(sender: watch::Sender<String>, work: F) -> impl Future<Output = F::Output> {
    STATUS.scope(sender, work)
}

/// Lets work on another task report to the present call.
pub fn inherit<F: Future>(work: F) -> impl Future<Output = F::Output> {
    observe(STATUS.try_with(Clone::clone).unwrap_or_default(), work)
}
