//! A backlog of rows that are small at the source, and large in the log.

use std::time::Duration;

use super::Pair;
use crate::support::process::Process;

const TRANSACTIONS: u32 = 300;
const ROWS_EACH: u32 = 128;

#[test]
fn a_history_takes_it_in_little_memory_and_in_whole_transactions() {
    let pair = Pair::with("HISTORY", |source| {
        source.run("CREATE TABLE items (id INTEGER); CREATE TABLE steps (step INTEGER); INSERT INTO steps VALUES (0)");
        for doubling in 0..ROWS_EACH.ilog2() {
            source.run(&format!("INSERT INTO steps SELECT step + {} FROM steps", 1 << doubling));
        }
    });
    let insert = |first: u32| pair.source.run(&format!("INSERT INTO items SELECT step + {first} FROM steps"));
    (0..TRANSACTIONS).for_each(|turn| insert(turn * ROWS_EACH + ROWS_EACH - 1));
    // Only its last row has an identity that is taken.
    insert(0);

    let mut drain = Process::start(&mut pair.command("drain"));
    let peak_mb = drain.peak_mb_until_end(Duration::from_secs(300));
    let failure = drain.finish(Duration::ZERO).unwrap_err();
    assert!(failure.contains("the insert finds a row with this identity"), "{failure}");
    let rows = TRANSACTIONS * ROWS_EACH;
    assert_eq!(pair.target.row("SELECT COUNT(*) FROM items_history"), rows.to_string());
    assert_eq!(pair.target.row("SELECT COUNT(*) FROM replication_log WHERE sequence = lsn"), rows.to_string());
    assert!((1.0..70.0).contains(&peak_mb), "{peak_mb} MB");
}
