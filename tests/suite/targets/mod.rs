//! One conformance suite for every kind of target in every mode, and what is peculiar to each kind.
//!
//!     [TARGET_CASE=schema] cargo test --test suite targets::conformance::postgres::history

mod changes;
mod clickhouse;
mod commands;
mod conformance;
mod duckdb;
mod kills;
mod lifecycle;
mod link;
mod postgres;
mod reading;
mod relational;
mod shop;
mod values;
