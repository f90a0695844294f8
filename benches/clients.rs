//! Many clients at work on one server: no update may be lost, and each may cost the server under 2 MB.
//!
//!     cargo bench --bench clients [-- CLIENTS [ROUNDS]]
//!
//! Each client is a thread with its own connection. It reads the whole of a table that is larger than its cache, and
//! then raises a few shared counters: under a record lock, in a transaction that also appends a row, and by SQL.
#![allow(unsafe_code)]

#[path = "../tests/suite/support/mod.rs"]
pub mod support;

use std::path::Path;
use std::sync::Barrier;
use std::time::{Duration, Instant};
use std::{env, thread};

use support::check;
use support::exports::EXPORTS;
use support::library::{Cell, Connection, Table, c_text, call, get, last_error};
use support::process::memory_mb;
use support::server::Server;

const DEFAULT_CLIENTS: usize = 200;
const DEFAULT_ROUNDS: usize = 30;
const COUNTERS: usize = 20;
/// Of 200 bytes each.
const CUSTOMERS: usize = 20_000;
const LIMIT_MB: f64 = 2.0;
const AE_LOCK_FAILED: u32 = 5035;

fn make_shop(add: &Path) {
    let local = Connection::create_dictionary(add);
    local.create_table("counters", "ID,Integer;TOTAL,Integer", &[("ID", "ID", true)]);
    local.create_table("entries", "COUNTER,Integer", &[("COUNTER", "COUNTER", false)]);
    local.create_table("customers", "ID,Integer;NAME,Character,191", &[("ID", "ID", true)]);
    let (counters, customers) = (local.table("counters"), local.table("customers"));
    local.begin();
    (1..=COUNTERS).for_each(|id| counters.append(&[Cell::Integer(id as i32), Cell::Integer(0)]));
    (1..=CUSTOMERS).for_each(|id| customers.append(&[Cell::Integer(id as i32), Cell::Text("somebody".into())]));
    local.commit();
}

/// Tries until the record is not another's.
fn when_free(mut attempt: impl FnMut() -> u32) {
    while attempt() != 0 {
        assert!(last_error().contains(&AE_LOCK_FAILED.to_string()), "{}", last_error());
        thread::sleep(Duration::from_millis(fastrand::u64(1..20)));
    }
}

fn total(counters: &Table) -> usize {
    let Cell::Integer(total) = counters.cell(1) else { panic!("a counter is NULL") };
    total as usize
}

fn raise(counters: &Table, id: u32) {
    counters.go_to(id);
    when_free(|| unsafe { (EXPORTS.AdsLockRecord)(counters.handle, id) });
    counters.set(1, &Cell::Integer(total(counters) as i32 + 1));
    counters.write();
    call!(AdsUnlockRecord(counters.handle, id));
}

fn work(connection: &Connection, client: usize, rounds: usize, stages: &Barrier) {
    let [counters, entries, customers] = ["counters", "entries", "customers"].map(|name| connection.table(name));
    let statement = get!(AdsCreateSQLStatement(connection.0));
    call!(AdsCacheRecords(customers.handle, 300));
    assert_eq!(customers.forwards(customers.orders()[0].handle).count(), CUSTOMERS);
    stages.wait();
    for round in 0..rounds {
        let id = (client + round) % COUNTERS + 1;
        match round % 3 {
            0 => raise(&counters, id as u32),
            1 => {
                connection.begin();
                raise(&counters, id as u32);
                entries.append(&[Cell::Integer(id as i32)]);
                connection.commit();
            }
            _ => {
                let update = format!("UPDATE counters SET total = total + 1 WHERE id = {id}");
                when_free(|| unsafe { (EXPORTS.AdsExecuteSQLDirect)(statement, c_text!(update), &mut 0) });
            }
        }
    }
}

fn main() {
    let mut numbers = env::args().filter_map(|argument| argument.parse().ok());
    let (clients, rounds) = (numbers.next().unwrap_or(DEFAULT_CLIENTS), numbers.next().unwrap_or(DEFAULT_ROUNDS));
    let folder = tempfile::tempdir().unwrap();
    let add = folder.path().join("shop.add");
    make_shop(&add);
    let server = Server::start_with(folder.path(), |serve| serve.args(["--max-connections", "10000"]));
    let idle_mb = memory_mb(&server.process, "VmRSS");

    let connections: Vec<_> = (0..clients).map(|_| Connection::open(Path::new(&server.target("shop.add")))).collect();
    let (stages, started) = (&Barrier::new(clients + 1), Instant::now());
    let scanned = thread::scope(|scope| {
        for (client, connection) in connections.iter().enumerate() {
            scope.spawn(move || work(connection, client, rounds, stages));
        }
        stages.wait();
        started.elapsed()
    });
    let updated = started.elapsed() - scanned;
    let each_mb = (memory_mb(&server.process, "VmHWM") - idle_mb) / clients as f64;

    let local = Connection::open(&add);
    let counters = local.table("counters");
    let sum: usize = counters.forwards(counters.handle).map(|_| total(&counters)).sum();
    println!("{clients} clients");
    println!("scans:   {:.0} records/s", (clients * CUSTOMERS) as f64 / scanned.as_secs_f64());
    println!("updates: {:.0}/s, {sum} of {} counted", sum as f64 / updated.as_secs_f64(), clients * rounds);
    println!("server:  {each_mb:.2} MB for each client at its peak, above {idle_mb:.1} MB when idle");
    assert_eq!(sum, clients * rounds, "updates were lost");
    assert_eq!(local.table("entries").count() as usize, clients * ((rounds + 1) / 3));
    assert!(each_mb < LIMIT_MB);
    check(&add);
}
