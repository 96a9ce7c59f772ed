//! Hears what tiberius logs but does not hand over. Its version is pinned for this.
//!
//! - It holds the first error back until the stream ends, and drops the others. A read that stops at the row cap
//!   would miss them all.
//! - It drops warnings.
//! - It ignores a collation's UTF-8 flag, and does not show a column's collation.
//!
//! Being tiberius's only listener, this also keeps the rows that it traces out of every log.

use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Event, Metadata, Subscriber};

use crate::sync::lock;

const TOKEN_MODULE: &str = "tiberius::tds::stream::token";
/// An INFO token's event has nothing but its place to tell it from the others.
const INFO_LINE: u32 = 405;
/// Fabric sends this with every result.
const STATEMENT_IDS: &str = "Statement ID:";
const UTF8_FLAG: u32 = 1 << 26;
const MOST_MESSAGES: usize = 20;

#[derive(Default, Clone, PartialEq)]
pub struct Message {
    pub code: u32,
    pub text: String,
}

#[derive(Default)]
pub struct Heard {
    pub errors: Vec<Message>,
    pub warnings: Vec<Message>,
    /// Distinct messages past the most that are kept.
    pub has_more: bool,
    /// For each column of the latest result.
    utf8_columns: Vec<bool>,
}

#[derive(Default, Clone)]
pub struct Listener(Arc<Mutex<Heard>>);

impl Listener {
    pub fn dispatch(&self) -> Dispatch {
        Dispatch::new(self.clone())
    }

    pub fn take(&self) -> Heard {
        std::mem::take(&mut lock(&self.0))
    }

    pub fn utf8_columns(&self) -> Vec<bool> {
        lock(&self.0).utf8_columns.clone()
    }
}

impl Visit for Message {
    fn record_u64(&mut self, _: &Field, code: u64) {
        self.code = u32::try_from(code).unwrap_or_default();
    }

    fn record_debug(&mut self, _: &Field, value: &dyn Debug) {
        self.text = format!("{value:?}");
    }
}

/// From the debug form of a result's metadata.
fn utf8_columns(printed: &str) -> Vec<bool> {
    // A column's name is in quotes there, and could spell anything.
    let unescaped = printed.replace(r"\\", "").replace("\\\"", "");
    let without_names: String = unescaped.split('"').step_by(2).collect();
    let is_utf8 = |column: &str| {
        let flags = column.split_once("Collation { info: ").and_then(|(_, rest)| rest.split(',').next()?.parse().ok());
        flags.is_some_and(|flags: u32| flags & UTF8_FLAG != 0)
    };
    without_names.split("BaseMetaDataColumn {").skip(1).map(is_utf8).collect()
}

fn has_field(metadata: &Metadata<'_>, name: &str) -> bool {
    metadata.fields().field(name).is_some()
}

impl Subscriber for Listener {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == TOKEN_MODULE
            && (has_field(metadata, "code") || has_field(metadata, "meta") || metadata.line() == Some(INFO_LINE))
    }

    fn event(&self, event: &Event<'_>) {
        let mut message = Message::default();
        event.record(&mut message);
        let heard = &mut *lock(&self.0);
        if has_field(event.metadata(), "meta") {
            heard.utf8_columns = utf8_columns(&message.text);
            return;
        }
        let list = if has_field(event.metadata(), "code") { &mut heard.errors } else { &mut heard.warnings };
        if message.text.starts_with(STATEMENT_IDS) || list.contains(&message) {
            return;
        }
        if list.len() < MOST_MESSAGES {
            list.push(message);
        } else {
            heard.has_more = true;
        }
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
