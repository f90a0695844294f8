//! Replication over TCP on loopback, from one `deuce serve` to another.
//!
//!     cargo bench --bench replication [-- [ROWS] [NAME...]]
//!
//! It prints `name value unit` lines, for all names or for those that start with a NAME, and fails unless each replica
//! comes to hold exactly the source's rows. The targets sync every commit.

#[path = "../../tests/suite/support/mod.rs"]
pub mod support;

mod delay;
mod sites;
mod table;
mod writer;

use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

use sites::{Sites, durable};
use support::library::{Connection, Table};
use support::process::Process;
use support::{PATIENCE, deuce};
use writer::{Work, Writer, now_us};

const DEFAULT_ROWS: u32 = 200_000;
const LOOK_INTERVAL: Duration = Duration::from_millis(2);
const WRITER_TIME: Duration = Duration::from_secs(2);
const LAG_ROWS: u32 = 1000;
const IDLE_TIME: Duration = Duration::from_secs(2);

/// The names of its figures, their unit, and what gives them for a number of rows.
type Measure = (&'static [&'static str], &'static str, fn(u32) -> Vec<f64>);

const MEASURES: [Measure; 10] = [
    (&["writer_unpublished_commit_on"], "tx/s", |_| vec![commit_rate(&Sites::new(1)).1]),
    (&["writer_queued_commit_on"], "tx/s", |_| vec![published_commit_rate(false)]),
    (&["writer_published_commit_on"], "tx/s", |_| vec![published_commit_rate(true)]),
    (&["initial_copy"], "rows/s", |rows| vec![initial_copy(rows)]),
    (&["lag_median", "lag_p99"], "ms", |_| lag()),
    (&["drain_1_row_tx"], "rows/s", |rows| vec![drain(rows, 1, None)]),
    (&["drain_100_row_tx"], "rows/s", |rows| vec![drain(rows, 100, None)]),
    (&["drain_delayed_50ms"], "rows/s", |rows| vec![drain(rows, 100, Some(Duration::from_millis(50)))]),
    (&["fan_out_50"], "rows/s", |rows| vec![fan_out(rows.div_ceil(20), 50)]),
    (&["idle_cpu"], "%", |_| vec![idle_cpu()]),
];

/// Returns how many rows the table had when it was first seen with `rows` or more, and when that was.
fn await_rows(table: &Table, rows: u32, pause: Duration) -> (u32, Instant) {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let (count, now) = (table.count(), Instant::now());
        if count >= rows {
            return (count, now);
        }
        assert!(now < deadline, "the target has only {count} of {rows} rows");
        thread::sleep(pause);
    }
}

/// The number of commits, and their rate.
fn commit_rate(sites: &Sites) -> (u32, f64) {
    let printed = Writer::start(&sites.head, Work::Rush(WRITER_TIME)).finish();
    (printed[0] as u32, printed[0] as f64 * 1e6 / printed[1] as f64)
}

fn published_commit_rate(is_delivered: bool) -> f64 {
    let sites = Sites::new(1);
    sites.publish();
    let daemon = is_delivered.then(|| sites.start_daemon()).inspect(|_| sites.await_delivery());
    let (rows, rate) = commit_rate(&sites);
    let _daemon = daemon.unwrap_or_else(|| sites.start_daemon());
    sites.await_delivery();
    sites.verify(rows);
    rate
}

/// From the start of the command until the target, which has the empty table and its indexes, shows the last row.
fn initial_copy(rows: u32) -> f64 {
    let sites = Sites::new(1);
    sites.fill(rows, 50_000);
    sites.publish();
    let reader = Connection::open(&sites.branches[0]);
    let (table, started) = (reader.table(table::NAME), Instant::now());
    let snapshot = Process::start(durable(deuce().arg("snapshot").arg(&sites.head).arg("branch0")));
    let (_, ended) = await_rows(&table, rows, LOOK_INTERVAL);
    snapshot.finish(PATIENCE).unwrap();
    sites.verify(rows);
    f64::from(rows) / (ended - started).as_secs_f64()
}

/// From just before each commit until a reader that spins at the target sees its row.
fn lag() -> Vec<f64> {
    let sites = Sites::new(1);
    sites.publish();
    let _daemon = sites.start_daemon();
    sites.await_delivery();
    let reader = Connection::open(&sites.branches[0]);
    let table = reader.table(table::NAME);
    let writer = Writer::start(&sites.head, Work::Trickle { rows: LAG_ROWS, rows_a_second: 100.0 });
    let seen_us: Vec<_> = (1..=LAG_ROWS).map(|rows| (await_rows(&table, rows, Duration::ZERO), now_us()).1).collect();
    let mut lags_us: Vec<_> = seen_us.iter().zip(writer.finish()).map(|(seen, written)| seen - written).collect();
    lags_us.sort_unstable();
    sites.verify(LAG_ROWS);
    [50, 99].map(|percent| lags_us[(lags_us.len() * percent).div_ceil(100) - 1] as f64 / 1e3).into()
}

/// From the first arrival, and without its rows, so that the daemon's start is left out.
fn drain(rows: u32, rows_each: u32, round_trip: Option<Duration>) -> f64 {
    let sites = Sites::new(1);
    let server = sites.server.address();
    sites.publish_through(round_trip.map_or(server, |time| delay::start_proxy(server, time)));
    sites.fill(rows, rows_each);
    let reader = Connection::open(&sites.branches[0]);
    let (table, started) = (reader.table(table::NAME), Instant::now());
    let _daemon = sites.start_daemon();
    let first = await_rows(&table, 1, LOOK_INTERVAL);
    // Unless that arrival brought most of them.
    let (early_rows, started) = if first.0 <= rows / 2 { first } else { (0, started) };
    let (_, ended) = await_rows(&table, rows, LOOK_INTERVAL);
    sites.await_delivery();
    sites.verify(rows);
    f64::from(rows - early_rows) / (ended - started).as_secs_f64()
}

/// The rows of all targets together, from the daemon's start.
fn fan_out(rows: u32, branch_count: u32) -> f64 {
    let sites = Sites::new(branch_count as usize);
    sites.publish();
    sites.fill(rows, 100);
    let readers: Vec<_> = sites.branches.iter().map(|branch| Connection::open(branch)).collect();
    let tables: Vec<_> = readers.iter().map(|reader| reader.table(table::NAME)).collect();
    let (started, _daemon) = (Instant::now(), sites.start_daemon());
    let ended = tables.iter().map(|table| await_rows(table, rows, LOOK_INTERVAL).1).max().unwrap();
    sites.await_delivery();
    sites.verify(rows);
    f64::from(rows) * f64::from(branch_count) / (ended - started).as_secs_f64()
}

fn cpu_time(process: &Process) -> Duration {
    let threads = fs::read_dir(format!("/proc/{}/task", process.id())).unwrap();
    let accounts = threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
    accounts.map(|line| Duration::from_nanos(line.split(' ').next().unwrap().parse().unwrap())).sum()
}

/// Of one core, for the busier of two daemons that are connected and have nothing to deliver.
fn idle_cpu() -> f64 {
    let sites = Sites::new(1);
    sites.publish();
    sites.fill(100, 1);
    let daemon = sites.start_daemon();
    sites.await_delivery();
    sites.verify(100);
    thread::sleep(IDLE_TIME / 2);
    let daemons = [&daemon, &sites.server.process];
    let (before, started) = (daemons.map(cpu_time), Instant::now());
    thread::sleep(IDLE_TIME);
    let used = daemons.iter().zip(before).map(|(daemon, before)| cpu_time(daemon).saturating_sub(before)).max();
    used.unwrap().div_duration_f64(started.elapsed()) * 100.0
}

fn main() {
    if writer::run_if_asked() {
        return;
    }
    let mut wanted: Vec<_> = env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let rows = wanted.first().and_then(|first| first.parse().ok()).inspect(|_| drop(wanted.remove(0)));
    let all_names = || MEASURES.iter().flat_map(|(names, ..)| names.iter().copied());
    if rows == Some(0) || wanted.iter().any(|start| !all_names().any(|name| name.starts_with(start))) {
        eprintln!("usage: replication [ROWS] [NAME...]\nnames: {}", all_names().collect::<Vec<_>>().join(" "));
        process::exit(2);
    }
    let is_wanted = |name: &&str| wanted.is_empty() || wanted.iter().any(|start| name.starts_with(start));
    for (names, unit, measure) in MEASURES.into_iter().filter(|(names, ..)| names.iter().any(is_wanted)) {
        let decimals = if unit.ends_with("/s") { 0 } else { 3 };
        for (name, value) in names.iter().zip(measure(rows.unwrap_or(DEFAULT_ROWS))) {
            println!("{name} {value:.decimals$} {unit}");
        }
    }
}
