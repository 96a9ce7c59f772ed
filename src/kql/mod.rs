//! KQL: the check on what may be sent, and the reading of what comes back.

mod call_outs;
pub mod frames;
mod guard;

pub use guard::{ReadOnlyKql, check, quote};
