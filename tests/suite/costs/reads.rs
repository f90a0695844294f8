//! Seeks, scans and queries on shared tables.

use super::{Costs, build};
use crate::support::compiler::Compiler;

#[test]
fn reads_stay_within_their_costs() {
    let compiler = Compiler::with_our_header().and_support();
    let program = build(&compiler, "reads.c");

    let known = Costs::of(&program, "known_costs", &[]);
    assert_eq!((known.get("own").system_calls(), known.get("own").calls_of(&["getppid"])), (2.0, 2.0));
    assert_eq!(known.get("own").allocations, 1.0);
    assert!(known.get("library").allocations >= 1.0, "the library's allocations are not counted");

    // Names are looked up again each second, so the queries have room for that on a slow machine.
    for (case, locks_and_stat) in [("adt", 5.0), ("cdx", 7.0)] {
        let costs = Costs::of(&program, case, &[("DEUCE_FOREIGN_WRITERS", "no")]);
        costs.assert_at_most("scan", 0.0, 0.0);
        costs.assert_at_most("index_scan", 0.0, 0.0);
        costs.assert_at_most("seek", 0.0, 0.0);
        costs.assert_at_most("query_of_open_table", 2.0, 60.0);
        costs.assert_at_most("query_of_closed_table", locks_and_stat + 5.0, 70.0);
        costs.assert_at_most("group_by", 0.1, 0.3);
    }

    // A record is read alone, and not as the two pages that it lies in.
    Costs::of(&program, "larger_than_the_cache", &[("DEUCE_CACHE_MB", "1")]).assert_at_most("seek", 1.2, 0.3);

    // Beside other programs: a read of the record, and for an index its latch and a look at its counter.
    let exposed = Costs::of(&program, "cdx", &[]);
    exposed.assert_at_most("scan", 1.1, 0.1);
    exposed.assert_at_most("index_scan", 4.1, 0.1);
    exposed.assert_at_most("seek", 4.1, 0.1);
}
