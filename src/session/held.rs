//! Results that have further pages, held under a memory cap until they expire.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::reply::{Paged, Position};

pub const LIFE: Duration = Duration::from_secs(15 * 60);
const MAX_HELD_BYTES: usize = 256 << 20;
const MOST: usize = 100;

struct HeldResult {
    result: Paged,
    /// Where each page handed out so far begins, so that a cursor can be used twice.
    starts: Vec<Position>,
    used: Instant,
}

#[derive(Default)]
pub struct Held {
    entries: HashMap<String, HeldResult>,
}

impl Held {
    /// The first page. The result stays only if it has a second.
    pub fn begin(&mut self, id: &str, result: Paged) -> Vec<String> {
        let page = result.page(Position::default(), &format!("{id}-1"));
        if page.next.is_some() {
            let starts = [Position::default()].into_iter().chain(page.next).collect();
            self.make_room(result.weight);
            self.entries.insert(id.to_owned(), HeldResult { result, starts, used: Instant::now() });
        }
        page.blocks
    }

    pub fn page(&mut self, cursor: &str) -> Option<Vec<String>> {
        let (id, number) = cursor.split_once('-').unwrap_or((cursor, "0"));
        let entry = self.entries.get_mut(id)?;
        let number = number.parse::<usize>().ok()?;
        let page = entry.result.page(*entry.starts.get(number)?, &format!("{id}-{}", number + 1));
        if number + 1 == entry.starts.len() {
            entry.starts.extend(page.next);
        }
        entry.used = Instant::now();
        Some(page.blocks)
    }

    pub fn expire(&mut self) {
        self.entries.retain(|_, entry| entry.used.elapsed() < LIFE);
    }

    fn make_room(&mut self, weight: usize) {
        while self.entries.len() >= MOST
            || self.entries.values().map(|entry| entry.result.weight).sum::<usize>() + weight > MAX_HELD_BYTES
        {
            let Some((oldest, _)) = self.entries.iter().min_by_key(|(_, entry)| entry.used) else { return };
            self.entries.remove(&oldest.clone());
        }
    }
}
