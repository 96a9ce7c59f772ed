//! DAX and M: their tokens, their layout, and what M queries read.

pub mod layout;
pub mod lexer;
pub mod m;
