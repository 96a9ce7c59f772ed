//! Remembers where TDS is closed, and lets a reply say that its SQL went over HTTPS.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::Address;
use crate::sync::lock;

/// Long enough for a conversation, and short enough to notice a VPN that has come up.
const REMEMBERED_FOR: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct ClosedPorts(Mutex<State>);

#[derive(Default)]
struct State {
    since: HashMap<String, Instant>,
    any_was_open: bool,
}

impl ClosedPorts {
    /// Until some host has answered, one that is closed speaks for all: the cause is nearly always the user's firewall.
    pub fn include(&self, address: &Address) -> bool {
        let mut state = lock(&self.0);
        state.since.retain(|_, since| since.elapsed() < REMEMBERED_FOR);
        state.since.contains_key(address.host()) || (!state.any_was_open && !state.since.is_empty())
    }

    pub fn note_closed(&self, address: &Address) {
        lock(&self.0).since.insert(address.host().to_owned(), Instant::now());
    }

    pub fn note_open(&self, address: &Address) {
        let mut state = lock(&self.0);
        state.since.remove(address.host());
        state.any_was_open = true;
    }
}

/// Some of a reply's SQL went over HTTPS.
#[derive(Clone, Default)]
pub struct OverHttps {
    /// What that server changes in the values that it prints.
    pub losses: Vec<&'static str>,
}

tokio::task_local! {
    static USED: RefCell<Option<OverHttps>>;
}

pub fn note(route: OverHttps) {
    let _ = USED.try_with(|used| used.replace(Some(route)));
}

/// Runs some work, and says whether any of its SQL went over HTTPS.
pub async fn watch<T>(work: impl Future<Output = T>) -> (T, Option<OverHttps>) {
    USED.scope(RefCell::default(), async { (work.await, USED.with(RefCell::take)) }).await
}
