//! Parsed definitions, held in memory under a cap.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::{Loaded, Wanted};
use crate::definitions::Estate;
use crate::error::Result;
use crate::sql::route;
use crate::sync::lock;

const HEAVIEST: usize = 512 << 20;

type Key = (String, Wanted);

struct Entry {
    loaded: Loaded,
    signature: u64,
    weight: usize,
}

#[derive(Default)]
pub struct Cache {
    entries: Mutex<HashMap<Key, Entry>>,
    /// Callers who want the same thing take turns, and all but the first then find it here.
    turns: Mutex<HashMap<Key, std::sync::Weak<tokio::sync::Mutex<()>>>>,
}

impl Cache {
    /// With no `ttl`, nothing held is used. `load` also says whether its result is worth keeping.
    pub async fn get(
        &self,
        key: Key,
        signature: u64,
        ttl: Option<Duration>,
        load: impl Future<Output = Result<(Estate, bool)>>,
    ) -> Result<Loaded> {
        let turn = {
            let mut turns = lock(&self.turns);
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn = turns.get(&key).and_then(std::sync::Weak::upgrade).unwrap_or_default();
            turns.insert(key.clone(), Arc::downgrade(&turn));
            turn
        };
        let _turn = turn.lock().await;
        {
            let mut entries = lock(&self.entries);
            let is_fresh = |entry: &Entry| {
                entry.signature == signature && ttl.is_some_and(|ttl| entry.loaded.read_at.elapsed() < ttl)
            };
            entries.retain(|(place, _), entry| *place != key.0 || is_fresh(entry));
            let whole = || entries.get(&(key.0.clone(), Wanted::Everything)).filter(|_| key.1 != Wanted::Schemas);
            if let Some(entry) = entries.get(&key).or_else(whole) {
                return Ok(entry.loaded.clone());
            }
        }
        let read_at = Instant::now();
        let (outcome, sql_route) = route::watch(load).await;
        let (estate, worth_keeping) = outcome?;
        let (weight, loaded) = (estate.weight(), Loaded { estate: Arc::new(estate), read_at, sql_route });
        if worth_keeping && weight <= HEAVIEST {
            let mut entries = lock(&self.entries);
            while entries.values().map(|entry| entry.weight).sum::<usize>() + weight > HEAVIEST
                && let Some(oldest) =
                    entries.iter().min_by_key(|(_, entry)| entry.loaded.read_at).map(|(key, _)| key.clone())
            {
                entries.remove(&oldest);
            }
            entries.insert(key, Entry { loaded: loaded.clone(), signature, weight });
        }
        Ok(loaded)
    }
}
