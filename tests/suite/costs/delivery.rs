//! Draining a backlog of inserts, and a snapshot into an empty table.

use super::{Costs, build};
use crate::support::compiler::Compiler;

#[test]
fn a_delivered_row_stays_within_its_costs() {
    let compiler = Compiler::with_our_header().and_support();
    let program = build(&compiler, "delivery.c");
    for (case, system_calls, allocations) in [("drain", 0.2, 1.2), ("snapshot", 0.3, 2.3)] {
        let costs = Costs::of(&program, case, &[]);
        costs.assert_at_most("row", system_calls, allocations);
        // The 16 batches are joined into 5 commits, which saves 11.
        let syncs = costs.get("row").calls_of(&["fdatasync"]) * 8000.0;
        assert!(syncs <= 23.0, "{case} made {syncs} syncs");
    }
}
