//! Text to tokens and trees, with their lines. Nothing here knows what the code means.

pub mod json;
pub mod layout;
pub mod lexer;
pub mod m;
pub mod python;
pub mod sql;
