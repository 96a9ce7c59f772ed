//! T-SQL and Spark SQL. Whole procedures are often beyond sqlparser's grammar, so the text is first split into
//! statements, and each is parsed alone.

mod statements;
mod table_script;
mod tokens;
mod trees;

pub use statements::statements;
pub use table_script::{declared_columns, table_script};
pub use tokens::{Dialect, Tokens};
