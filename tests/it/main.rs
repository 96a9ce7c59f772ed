//! Black-box tests of the real binary against the stand-in tenant.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agent;
mod audit;
mod browser;
mod command_line;
mod compare;
mod connections;
mod continuation;
mod corpora;
mod corpora_of_definitions;
mod definitions;
mod doctor;
mod endings;
mod endurance;
mod engines;
mod export;
mod files;
mod formatting;
mod guard;
mod identity;
mod limits;
mod lineage;
mod listings;
mod models;
mod profile;
mod protocol;
mod queries;
mod read_only;
mod rest;
mod runs;
mod search;
mod settings;
mod setup;
mod sources;
mod sql_over_https;
mod support;
