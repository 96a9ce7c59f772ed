//! A Delta table's state, from its log.

mod checkpoint;
mod log;
mod schema;
mod snapshot;

pub use log::read;
pub use schema::{Columns, columns};
pub use snapshot::{Commit, Snapshot};
