//! Runs each case with a source and a target of its own.

use std::env;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::link::{Link, Mode};
use super::{changes, kills, lifecycle, values};
use crate::support::stores::{Database, Engine};

type Case = (&'static str, fn(&Link));

const CASES: [Case; 10] = [
    ("values", values::every_type_arrives_under_any_name),
    ("identities", changes::rows_are_followed_through_identity_changes_and_zap),
    ("schema", changes::columns_are_added_renamed_widened_and_dropped),
    ("kills", kills::a_killed_daemon_loses_and_doubles_nothing),
    ("verify", lifecycle::a_snapshot_is_verified_and_repaired),
    ("siblings", lifecycle::articles_that_share_a_table_spare_each_others_rows),
    ("dropped", lifecycle::a_table_that_was_dropped_blocks_until_a_snapshot),
    ("restore", lifecycle::a_restored_source_needs_a_resync),
    ("retention", lifecycle::only_the_past_expires),
    ("teardown", lifecycle::teardown_leaves_the_data_for_a_second_setup),
];

/// Without an engine, the target is a dictionary.
fn conform(engine: Option<Engine>, mode: Mode) {
    // It keeps the server running from one case to the next.
    let held = engine.map(Database::create);
    if matches!(held, Some(None)) {
        return;
    }
    let chosen = env::var("TARGET_CASE").ok();
    let cases: Vec<_> = CASES.iter().filter(|case| chosen.as_ref().is_none_or(|name| name == case.0)).collect();
    assert!(!cases.is_empty(), "there is no case {chosen:?}");
    let fails = |case: &&Case| {
        eprintln!("case {}", case.0);
        catch_unwind(AssertUnwindSafe(|| case.1(&Link::new(engine.and_then(Database::create), mode)))).is_err()
    };
    let failed: Vec<_> = cases.into_iter().filter(fails).map(|case| case.0).collect();
    assert!(failed.is_empty(), "these cases failed: {failed:?}");
}

macro_rules! every_mode {
    ($($target:ident: $engine:expr,)*) => {$(
        mod $target {
            use super::*;

            #[test]
            fn mirror() {
                conform($engine, Mode::Mirror);
            }

            #[test]
            fn coalesce() {
                conform($engine, Mode::Coalesce);
            }

            #[test]
            fn history() {
                conform($engine, Mode::History);
            }

            #[test]
            fn log_only() {
                conform($engine, Mode::LogOnly);
            }
        }
    )*};
}

every_mode! {
    deuce: None,
    postgres: Some(Engine::Postgres),
    duckdb: Some(Engine::DuckDb),
    old_clickhouse: Some(Engine::OldClickHouse),
    new_clickhouse: Some(Engine::NewClickHouse),
}
