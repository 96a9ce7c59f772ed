//! Read-only access to Microsoft Fabric as the signed-in person. The product is the binary; this library
//! exists so that tests and fuzzers can reach the parsers, and its interface is not stable.

pub mod analysis;
mod auth;
pub mod cli;
mod config;
pub mod connection_string;
mod delta;
mod delta_side;
mod doctor;
pub mod error;
mod export;
mod fabric;
pub mod heap;
mod https;
pub mod item_kind;
pub mod kql;
pub mod mask;
mod matching;
mod mcp;
pub mod preview;
mod progress;
mod prompts;
pub mod reply;
mod runs;
mod services;
mod session;
mod setup;
mod shutdown;
mod source;
pub mod sql;
mod sql_hints;
mod survey;
mod sync;
pub mod table;
mod text;
mod tls;
mod tools;
