//! Remembers where TDS is closed, and lets a reply say that its SQL went over HTTPS.

use std::cell::Cell;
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

tokio::task_local! {
    static USED_HTTPS: Cell<bool>;
}

pub(super) fn note_https() {
    let _ = USED_HTTPS.try_with(|used| used.set(true));
}

/// Runs a call, and says whether any of its SQL went over HTTPS.
pub async fn watch<T>(call: impl Future<Output = T>) -> (T, bool) {
    USED_HTTPS.scope(Cell::new(false), async { (call.await, USED_HTTPS.with(Cell::get)) }).await
}
