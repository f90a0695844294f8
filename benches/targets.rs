//! How fast each kind of target takes a backlog in each mode, and in how much memory.
//!
//!     cargo bench --bench targets [-- ROWS [TARGET|MODE]...]
//!
//! One backlog inserts the rows, and a second updates each of them in a scattered order, 100 to a transaction. The clock
//! runs for the whole of `deuce drain`. The memory is that process's peak, so it includes DuckDB but no server.
//! `DEUCE_DURABILITY=normal` shortens the untimed writing; the deliveries always run at full durability.

#[path = "../tests/suite/targets/reading.rs"]
pub mod reading;
#[path = "../tests/suite/support/mod.rs"]
pub mod support;

use std::env;
use std::path::Path;
use std::time::{Duration, Instant};

use reading::Reader;
use support::deuce;
use support::library::Connection;
use support::process::{Process, run};
use support::stores::{Database, Engine, PASSWORD, USER, deuce_with_drivers};

const DEFAULT_ROWS: u64 = 500_000;
const ROWS_EACH: u64 = 100;
const TIME_LIMIT: Duration = Duration::from_secs(3600);
const MODES: [&str; 4] = ["mirror", "coalesce", "history", "log_only"];
const TARGETS: [(&str, Option<Engine>); 5] = [
    ("deuce", None),
    ("postgres", Some(Engine::Postgres)),
    ("duckdb", Some(Engine::DuckDb)),
    ("old_clickhouse", Some(Engine::OldClickHouse)),
    ("new_clickhouse", Some(Engine::NewClickHouse)),
];
const SCHEMA: &str = "
    CREATE TABLE customers (id Integer, name Char(30), city Char(20), amount Double, since Date, note Char(19));
    CREATE INDEX id ON customers (id);
    CREATE TABLE steps (step Integer);
    EXECUTE PROCEDURE sp_CreatePublication('stock');
    EXECUTE PROCEDURE sp_CreateArticle('stock', 'customers', 'customers', 'id')";

struct Subscription {
    name: String,
    mode: &'static str,
    target: Reader,
}

fn sql(source: &Path, script: &str) {
    Process::start(deuce().arg("sql").arg(source).args(["-c", script])).finish(TIME_LIMIT).unwrap();
}

fn subscribe(source: &Path, (kind, engine): (&str, Option<Engine>), mode: &'static str) -> Option<Subscription> {
    let name = format!("{kind}_{mode}");
    let (address, user, password, target) = match engine {
        Some(engine) => Database::create(engine).map(|it| (it.address(), USER, PASSWORD, Reader::Database(it)))?,
        None => {
            let path = source.with_file_name(&name).join("shop.add");
            drop(Connection::create_dictionary(&path));
            (path.display().to_string(), "adssys", "", Reader::Dictionary(path))
        }
    };
    let connection = Connection::open(source);
    connection.execute(&format!("sp_CreateSubscription('{name}', 'stock', '{address}', '{user}', '{password}')"));
    connection.execute(&format!("sp_ModifySubscriptionProperty('{name}', 'MODE', '{mode}')"));
    drop(connection);
    run(deuce_with_drivers().arg("snapshot").arg(source).arg(&name));
    Some(Subscription { name, mode, target })
}

/// Runs a statement for each `@turn` from 0.
fn repeat(source: &Path, turns: u64, statement: &str) {
    sql(
        source,
        &format!(
            "DECLARE @turn INTEGER; @turn = 0; WHILE @turn < {turns} DO {statement}; @turn = @turn + 1; END WHILE"
        ),
    );
}

/// `changes` have been made in all.
fn measure(source: &Path, subscription: &Subscription, backlog: &str, rows: u64, changes: u64) {
    let Subscription { name, mode, target } = subscription;
    let started = Instant::now();
    let mut drain =
        Process::start(deuce_with_drivers().env_remove("DEUCE_DURABILITY").arg("drain").arg(source).arg(name));
    let peak_mb = drain.peak_mb_until_end(TIME_LIMIT);
    let seconds = started.elapsed().as_secs_f64();
    drain.finish(Duration::ZERO).unwrap();

    let (counted, expected) = match *mode {
        "history" => ("customers_history", changes),
        "log_only" => ("replication_log", changes),
        _ if changes > rows => ("customers WHERE amount < 0", rows),
        _ => ("customers", rows),
    };
    let count = target.query(&format!("SELECT count(*) AS c0 FROM {counted}"));
    assert_eq!(count, [[Some(expected.to_string())]], "{name} has the wrong rows");
    println!("{name:<24} {backlog:<8} {rows:>9} {seconds:>8.2} {:>14.0} {peak_mb:>8.1}", rows as f64 / seconds);
}

/// Those that the arguments name, or all if they name none.
fn chosen<T: Copy>(all: &[T], name: impl Fn(&T) -> &str) -> Vec<T> {
    let named: Vec<_> = all.iter().copied().filter(|it| env::args().any(|argument| argument == name(it))).collect();
    if named.is_empty() { all.to_vec() } else { named }
}

fn main() {
    let rows = env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let turns = rows.map_or(DEFAULT_ROWS, |rows| rows.parse().expect("ROWS is a number")).div_ceil(ROWS_EACH);
    let (rows, folder) = (turns * ROWS_EACH, tempfile::tempdir().unwrap());
    let source = &folder.path().join("shop.add");
    drop(Connection::create_dictionary(source));
    sql(source, SCHEMA);
    repeat(source, ROWS_EACH, "INSERT INTO steps VALUES (@turn)");
    let modes = chosen(&MODES, |mode| mode);
    let pairs = chosen(&TARGETS, |target| target.0)
        .into_iter()
        .flat_map(|target| modes.iter().map(move |mode| (target, *mode)));
    let subscriptions: Vec<_> = pairs.filter_map(|(target, mode)| subscribe(source, target, mode)).collect();

    println!("target and mode          backlog       rows  seconds  rows a second  peak MB");
    let insert = format!(
        "INSERT INTO customers SELECT id, 'Name ' + CAST(id % 9973 * 7919 AS SQL_VARCHAR), CAST(id % 50 AS SQL_VARCHAR) + ' City',
         id / 100.0, DATE'2000-01-01' + id % 9000, 'account in order' FROM (SELECT @turn * {ROWS_EACH} + step + 1 AS id FROM steps) s"
    );
    repeat(source, turns, &insert);
    subscriptions.iter().for_each(|subscription| measure(source, subscription, "inserts", rows, rows));
    let ids: Vec<_> = (0..ROWS_EACH).map(|step| format!("id = @turn + {}", step * turns + 1)).collect();
    repeat(source, turns, &format!("UPDATE customers SET amount = -amount WHERE {}", ids.join(" OR ")));
    subscriptions.iter().for_each(|subscription| measure(source, subscription, "updates", rows, 2 * rows));
}
