//! A Delta table's state, from its log.

mod checkpoint;
mod log;
mod schema;
mod snapshot;

pub use log::read;
pub use schema::columns;
pub use snapshot::{Columns, Commit, Snapshot};
