//! The table as of each commit, rebuilt from its history.

use fastrand::Rng;

use super::{OPEN, Pair, workload};
use crate::support::status;

#[test]
fn a_history_gives_the_table_as_it_was_at_each_commit() {
    for seed in 0..3 {
        let (pair, random) = (Pair::new("HISTORY"), &mut Rng::with_seed(seed));
        let mut states = Vec::new();
        for _ in 0..70 {
            workload::commit(&pair.source, random);
            let lsn = pair.source.row("SELECT Last_LSN + Pending FROM system.replicationstatus");
            states.push((lsn.parse::<u64>().unwrap(), pair.source.rows("SELECT * FROM items ORDER BY id")));
            if random.u8(..12) == 0 {
                pair.source.execute("sp_ProcessReplicationQueues()");
            }
        }
        pair.run("verify");
        assert_eq!(status(&pair.path)["lsn"], states[states.len() - 1].0);
        for (lsn, rows) in states {
            let then = pair.target.rows(&format!(
                "SELECT id, name, price, note FROM items_history h WHERE [_is_deleted] = FALSE AND [_version] =
                 (SELECT MAX([_version]) FROM items_history WHERE id = h.id AND [_version] < {}) ORDER BY id",
                (lsn + 1) * 1000
            ));
            assert_eq!(then, rows, "seed {seed}, LSN {lsn}");
        }

        // Each version ends where the next begins, and only the last of an identity is open.
        let chain =
            pair.target.rows("SELECT id, [_version], [_valid_from], [_valid_to] FROM items_history ORDER BY 1, 2");
        let chain: Vec<Vec<_>> = chain.iter().map(|row| row.split('|').collect()).collect();
        for (index, version) in chain.iter().enumerate() {
            let next = chain.get(index + 1).filter(|next| next[0] == version[0]);
            assert_eq!(version[3], next.map_or("2100-01-01 00:00:00", |next| next[2]), "seed {seed}: {version:?}");
            assert!(next.is_none_or(|next| next[1] != version[1]), "seed {seed}: {version:?} ties");
        }
        let strays = format!(
            "SELECT COUNT(*) FROM items_history WHERE [_valid_from] NOT IN (SELECT commit_time FROM replication_log)
             OR [_is_deleted] IS NULL OR ([_valid_to] < [_valid_from] AND NOT {OPEN})"
        );
        assert_eq!(pair.target.row(&strays), "0", "seed {seed}");
        let logged = pair.target.row("SELECT COUNT(*), COUNT(DISTINCT lsn), MAX(sequence) FROM replication_log");
        assert_eq!(logged, format!("{0}|{0}|{0}", status(&pair.path)["lsn"]), "seed {seed}");
    }
}
