//! A daemon that is killed again and again, each time later in its delivery.

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use super::changes::versions;
use super::link::{Link, Mode};
use super::reading::{Column, Shown};
use crate::support::library::Connection;
use crate::support::process::Process;
use crate::support::stores::duckdb_library;
use crate::support::{deuce_path, wait_until};

pub const ORDERS: [Column; 3] = [("id", Shown::Number), ("round", Shown::Number), ("note", Shown::Text)];
const NEW_ROWS: u32 = 40;
/// Each look starts a process.
const STATUS_INTERVAL: Duration = Duration::from_millis(80);
/// All by which a daemon changes a target.
const CALLS: &str = "sendto,write,pwrite64,fsync,fdatasync";

/// Transactions that each change two tables.
pub struct Workload {
    rounds: u32,
    changes: usize,
}

impl Workload {
    pub fn publish(link: &Link) -> Self {
        link.publish("orders", "id Integer, round Integer, note Memo", "id");
        link.publish("totals", "id Integer, round Integer, note Memo", "id");
        Self { rounds: 0, changes: 0 }
    }

    /// A replay must not bring back a deleted row, an earlier value or an earlier identity.
    pub fn add_round(&mut self, link: &Link) {
        let (round, source) = (self.rounds, Connection::open(&link.source));
        let first = round * 100;
        let rows: Vec<_> = (first..first + NEW_ROWS).map(|id| format!("({id}, {round}, 'order {id}')")).collect();
        source.begin();
        for statement in [
            format!("INSERT INTO orders VALUES {}", rows.join(", ")),
            format!("UPDATE orders SET round = {round} WHERE id % 10 = 1"),
            format!("UPDATE orders SET id = id + 50 WHERE id = {first} - 98"),
            format!("DELETE FROM orders WHERE id = {first} - 97"),
            format!("INSERT INTO totals VALUES ({round}, {round}, 'total')"),
        ] {
            self.changes += source.change(&statement) as usize;
        }
        source.commit();
        self.rounds += 1;
    }

    pub fn assert_delivered_once(&self, link: &Link) {
        link.assert_agrees("orders", &ORDERS);
        link.assert_agrees("totals", &ORDERS);
        if link.mode.writes_log() {
            assert_eq!(link.log().len(), self.changes);
        }
        if link.mode == Mode::History {
            let count = |table| versions(link, table, &ORDERS[..1], "note").join(",").split(',').count();
            // Each round but the first changes an identity, which makes two versions.
            assert_eq!(count("orders") + count("totals"), self.changes + self.rounds as usize - 1);
        }
    }
}

/// Whether the daemon was killed at its `call`th call of a kind, before it had delivered everything.
fn dies_at(link: &Link, call: u32) -> bool {
    let mut command = Command::new("strace");
    // With -D our child is the daemon itself, and so ends with its `Process`.
    command.args(["-Dfqq", "-o", "/dev/null", "-e", &format!("trace={CALLS}")]);
    command.args(["-e", &format!("inject={CALLS}:signal=KILL:when={call}")]);
    command.arg(deuce_path()).args(["serve", "--listen", "127.0.0.1:0", "--data"]).arg(link.source.parent().unwrap());
    let mut daemon =
        Process::start(command.arg("--replicate").arg(&link.source).env("DEUCE_DUCKDB_LIBRARY", duckdb_library()));
    wait_until("the daemon is dead or done", || {
        sleep(STATUS_INTERVAL);
        let (is_dead, status) = (daemon.status().is_some(), link.status());
        assert!(!matches!(status["state"].as_str(), Some("blocked" | "needs_resync")), "{status}");
        is_dead || status["pending"] == 0
    });
    let ending = daemon.status();
    assert!(ending.is_none_or(|status| status.code().is_none()), "{ending:?}: {}", daemon.errors());
    ending.is_some() && link.status()["pending"] != 0
}

pub fn a_killed_daemon_loses_and_doubles_nothing(link: &Link) {
    let mut workload = Workload::publish(link);
    link.start();
    workload.add_round(link);
    link.drain();
    // Each round lengthens the backlog, so no batch is sent twice with the same end.
    let mut is_killed_at = |call: u32| {
        workload.add_round(link);
        dies_at(link, call)
    };
    let first = 3 + link.mode as u32 / 2;
    let kills = (0..).map(|doublings| first << doublings).take_while(|&call| is_killed_at(call)).count();
    // Each thread counts its own calls, and DuckDB spreads them as it likes, so even `first` can come too late.
    assert!(kills > 0 || (1..first).rev().any(is_killed_at));
    link.drain();
    workload.assert_delivered_once(link);
    if link.mode == Mode::Mirror {
        let status = link.status();
        assert_eq!(status["inserts"], workload.rounds * (NEW_ROWS + 1), "{status}");
    }
}
