//! The process that writes at the source: this program again, since the library reads its durability only once.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{env, thread};

use serde::{Deserialize, Serialize};

use crate::support::PATIENCE;
use crate::support::library::Connection;
use crate::support::process::Process;
use crate::table::{self, row};

const VARIABLE: &str = "BENCH_WRITER";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Work {
    /// Is not timed, and so is not synced.
    Fill { rows: u32, rows_each: u32 },
    /// Commits single rows without a break. Prints their number, and the microseconds that they took.
    Rush(Duration),
    /// Commits single rows at random times, as pgbench's `--rate` does. Prints the time just before each commit.
    Trickle { rows: u32, rows_a_second: f64 },
}

pub struct Writer(Process);

impl Writer {
    pub fn start(dictionary: &Path, work: Work) -> Self {
        let mut command = Command::new(env::current_exe().unwrap());
        command.env(VARIABLE, serde_json::to_string(&(dictionary, work)).unwrap());
        command.env("DEUCE_DURABILITY", if matches!(work, Work::Fill { .. }) { "normal" } else { "full" });
        Self(Process::start(&mut command))
    }

    /// The numbers that it printed.
    pub fn finish(self) -> Vec<u64> {
        self.0.finish(PATIENCE * 5).unwrap().lines().map(|line| line.parse().unwrap()).collect()
    }
}

pub fn now_us() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_micros() as u64
}

/// False unless this process was started as a writer.
pub fn run_if_asked() -> bool {
    let Ok(task) = env::var(VARIABLE) else { return false };
    let (dictionary, work): (String, Work) = serde_json::from_str(&task).unwrap();
    let connection = Connection::open(dictionary.as_ref());
    let numbers = match work {
        Work::Fill { rows, rows_each } => fill(&connection, rows, rows_each),
        Work::Rush(time) => rush(&connection, time),
        Work::Trickle { rows, rows_a_second } => trickle(&connection, rows, rows_a_second),
    };
    numbers.iter().for_each(|number| println!("{number}"));
    true
}

fn fill(connection: &Connection, rows: u32, rows_each: u32) -> Vec<u64> {
    let table = connection.table(table::NAME);
    for first in (1..=rows).step_by(rows_each as usize) {
        if rows_each > 1 {
            connection.begin();
        }
        for id in (first..=rows).take(rows_each as usize) {
            table.append(&row(id));
            table.write();
        }
        if rows_each > 1 {
            connection.commit();
        }
    }
    Vec::new()
}

fn rush(connection: &Connection, time: Duration) -> Vec<u64> {
    let (table, started, mut count) = (connection.table(table::NAME), Instant::now(), 0);
    while started.elapsed() < time {
        count += 1;
        table.append(&row(count));
        table.write();
    }
    vec![count.into(), started.elapsed().as_micros() as u64]
}

fn trickle(connection: &Connection, rows: u32, rows_a_second: f64) -> Vec<u64> {
    let (table, mut due, mut random) = (connection.table(table::NAME), Instant::now(), fastrand::Rng::with_seed(1));
    let commit = |id| {
        due += Duration::from_secs_f64(-(1.0 - random.f64()).ln() / rows_a_second);
        thread::sleep(due.saturating_duration_since(Instant::now()));
        table.append(&row(id));
        let at_us = now_us();
        table.write();
        at_us
    };
    (1..=rows).map(commit).collect()
}
