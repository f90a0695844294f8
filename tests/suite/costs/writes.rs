//! Appends and updates on a shared table with two tags.

use super::{Costs, build};
use crate::support::compiler::Compiler;

const SYNCS: &[&str] = &["fdatasync", "fsync"];

#[test]
fn writes_stay_within_their_costs() {
    let compiler = Compiler::with_our_header().and_support();
    let program = build(&compiler, "writes.c");
    let unsynced = [("DEUCE_DURABILITY", "normal"), ("DEUCE_FOREIGN_WRITERS", "no")];

    // A DBF also has an end mark and a counter in its index to write, and locks each new slot alone.
    for (case, more_writes, slot_locks) in [("adt", 0.0, 0.0), ("cdx", 2.0, 1.0)] {
        let costs = Costs::of(&program, case, &unsynced);
        costs.assert_at_most("append", 8.5 + more_writes, 32.0);
        costs.assert_at_most("update", 8.5 + more_writes, 32.0);
        costs.assert_at_most("large_transaction", 0.1 + slot_locks, 4.0);
        assert_eq!(costs.get("checkpoint").calls_of(&["pread64"]), 0.0, "the journal was read again");
    }

    let exposed = Costs::of(&program, "cdx", &unsynced[..1]);
    exposed.assert_at_most("append", 31.0, 50.0);
    exposed.assert_at_most("update", 41.0, 50.0);

    let synced = Costs::of(&program, "published", &[("DEUCE_DURABILITY", "full")]);
    for (name, system_calls) in [("before", 13.5), ("after", 18.5)] {
        synced.assert_at_most(name, system_calls, 42.0);
        assert_eq!(synced.get(name).calls_of(SYNCS), 1.0);
    }
}
