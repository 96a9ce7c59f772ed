//! The one mechanism that continues a call which outgrows its size or its time.
//!
//! Each call runs as a job. A caller waits for it a while, and then gets either a page or a cursor. Repeating a
//! running call joins it, and a job that nobody waits for or comes back to is cancelled.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use serde_json::json;
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, sleep_until};

use super::held::Held;
use crate::error::{Error, Result};
use crate::progress;
use crate::reply::Paged;
use crate::services::Services;
use crate::sync::lock;
use crate::tools::{Arguments, Spec};

const UNCOLLECTED_LIFE: Duration = Duration::from_secs(5 * 60);
const SWEEP_EVERY: Duration = Duration::from_secs(20);
const MOST_JOBS: usize = 256;
/// Quick calls need no progress, and slow ones a sign of life.
const FIRST_PROGRESS: Duration = Duration::from_millis(500);
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

/// The text blocks of a reply.
pub type Answer = Result<Vec<String>>;

struct Job {
    /// The tool and its arguments, until it ends.
    call: Option<String>,
    answer: Shared<BoxFuture<'static, Answer>>,
    status: watch::Receiver<String>,
    abort: AbortHandle,
    waiters: usize,
    /// When its cursor was last handed out, if ever.
    promised: Option<Instant>,
}

#[derive(Default)]
struct State {
    jobs: HashMap<String, Job>,
    held: Held,
}

pub struct Continuations {
    services: Arc<Services>,
    state: Mutex<State>,
}

impl Continuations {
    pub fn new(services: Arc<Services>) -> Arc<Self> {
        let continuations = Arc::new(Self { services, state: Mutex::default() });
        tokio::spawn(continuations.clone().sweep());
        continuations
    }

    pub fn reply_bytes(&self) -> usize {
        self.services.settings.max_reply_bytes
    }

    /// Dropping the future cancels the call, unless someone else waits for it too.
    pub async fn call(self: &Arc<Self>, tool: &'static Spec, arguments: Arguments, report: impl Fn(String)) -> Answer {
        let call = format!("{}{}", tool.name, json!(arguments));
        let waiter = {
            let mut state = lock(&self.state);
            let running = state.jobs.iter().find(|(_, job)| job.call.as_ref() == Some(&call)).map(|(id, _)| id.clone());
            if running.is_none() && state.jobs.values().filter(|job| job.call.is_some()).count() >= MOST_JOBS {
                return Err(Error::new(format!("{MOST_JOBS} calls are already running.")).hint("Wait for some to end."));
            }
            let id = running.unwrap_or_else(|| uuid::Uuid::new_v4().simple().to_string()[..8].to_owned());
            let job = state.jobs.entry(id.clone()).or_insert_with(|| self.start(id.clone(), call, tool, arguments));
            Waiter::new(self, id, job)
        };
        waiter.wait(report).await
    }

    pub async fn more(self: &Arc<Self>, cursor: &str, report: impl Fn(String)) -> Answer {
        let cursor = cursor.trim();
        let waiter = {
            let mut state = lock(&self.state);
            if let Some(blocks) = state.held.page(cursor) {
                return Ok(blocks);
            }
            let job = state.jobs.get_mut(cursor).ok_or_else(|| {
                Error::new("That cursor is unknown: it has expired, its call was cancelled, or it is another server's.")
                    .hint("Run the call again.")
            })?;
            let mut waiter = Waiter::new(self, cursor.to_owned(), job);
            waiter.holds_cursor = true;
            waiter
        };
        waiter.wait(report).await
    }

    /// Cancels every job, and waits until the servers have heard of it.
    pub async fn close(&self) {
        let jobs: Vec<_> = lock(&self.state).jobs.drain().map(|(_, job)| job).collect();
        for job in jobs {
            job.abort.abort();
            let _ = job.answer.await;
        }
        self.services.close().await;
    }

    fn start(self: &Arc<Self>, id: String, call: String, tool: &'static Spec, arguments: Arguments) -> Job {
        let (sender, status) = watch::channel("Working".to_owned());
        let this = self.clone();
        let task = tokio::spawn(progress::observe(sender, async move {
            let outcome = super::run(&this.services, tool, arguments).await;
            let outcome = outcome.map(|reply| Paged::new(reply, this.services.settings.max_reply_bytes));
            let mut state = lock(&this.state);
            if let Some(job) = state.jobs.get_mut(&id) {
                job.call = None;
            }
            outcome.map(|result| state.held.begin(&id, result))
        }));
        let abort = task.abort_handle();
        let answer =
            task.map(|joined| joined.unwrap_or_else(|error| Err(Error::new(format!("Internal fault: {error}")))));
        Job { call: Some(call), answer: answer.boxed().shared(), status, abort, waiters: 0, promised: None }
    }

    async fn sweep(self: Arc<Self>) {
        loop {
            sleep(SWEEP_EVERY).await;
            let mut state = lock(&self.state);
            state.held.expire();
            state.jobs.retain(|_, job| {
                let life = if job.call.is_some() { UNCOLLECTED_LIFE } else { super::held::LIFE };
                let wanted = job.waiters > 0 || job.promised.is_some_and(|at| at.elapsed() < life);
                if !wanted {
                    job.abort.abort();
                }
                wanted
            });
        }
    }
}

struct Waiter<'a> {
    continuations: &'a Continuations,
    id: String,
    answer: Shared<BoxFuture<'static, Answer>>,
    status: watch::Receiver<String>,
    /// If this waiter leaves while the job runs, nobody will come back for it.
    holds_cursor: bool,
}

impl<'a> Waiter<'a> {
    fn new(continuations: &'a Continuations, id: String, job: &mut Job) -> Self {
        job.waiters += 1;
        Self { continuations, id, answer: job.answer.clone(), status: job.status.clone(), holds_cursor: false }
    }

    async fn wait(mut self, report: impl Fn(String)) -> Answer {
        let settings = &self.continuations.services.settings;
        let began = Instant::now();
        let mut ticks = tokio::time::interval_at(began + FIRST_PROGRESS, PROGRESS_EVERY);
        loop {
            tokio::select! {
                biased;
                answer = &mut self.answer => return answer,
                () = sleep_until(began + settings.max_reply_time) => break,
                _ = ticks.tick() => report(self.status.borrow().clone()),
            }
        }
        if let Some(job) = lock(&self.continuations.state).jobs.get_mut(&self.id) {
            job.promised = Some(Instant::now());
        }
        self.holds_cursor = false;
        let note = format!(
            "{}. Call fabric_more with the cursor to go on waiting; nothing runs twice.",
            self.status.borrow().trim_end_matches('.')
        );
        Ok(vec![json!({"instance": settings.instance, "status": "running", "truncated": true, "cursor": self.id, "note": note}).to_string()])
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.continuations.state);
        let Some(job) = state.jobs.get_mut(&self.id) else { return };
        job.waiters -= 1;
        if job.waiters == 0 && (job.promised.is_none() || (self.holds_cursor && job.call.is_some())) {
            job.abort.abort();
            state.jobs.remove(&self.id);
        }
    }
}
