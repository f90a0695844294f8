//! A snapshot and then a verification over TCP, while two writers commit without a break.
//!
//!     cargo bench --bench snapshot [-- ROWS]
//!
//! Before the verification one byte of one memo is changed at the target. A proxy counts the bytes on the wire.

#[path = "../tests/suite/support/mod.rs"]
pub mod support;

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::Value as Json;
use support::library::{Cell, Connection, Row};
use support::process::{memory_mb, memory_mb_of};
use support::server::Server;
use support::{check, deuce};

const DEFAULT_ROWS: u32 = 1_000_000;
const FIELDS: &str = "ID,Integer;NAME,Character,30;CITY,Character,40;AMOUNT,Double,12,2;NOTE,Memo;";
const INDEXES: [(&str, &str, bool); 2] = [("ID", "ID", true), ("NAME", "UPPER(NAME)", false)];
const NOTE: usize = 4;
const WRITERS: u32 = 2;
const WRITER_PAUSE: Duration = Duration::from_millis(4);

fn row(id: u32, revision: u32) -> Row {
    let scattered = id.wrapping_mul(2_654_435_761);
    let text = |text: String| Cell::Text(text.into());
    let note = text(format!("note {revision} on customer {id}, whose account is in order"));
    vec![
        Cell::Integer(id as i32),
        text(format!("{scattered:010} {id}")),
        text(format!("City {}", id % 50)),
        Cell::Double(revision.into()),
        note,
    ]
}

/// Forwards connections to `server`, and counts their bytes in both directions.
fn start_proxy(server: SocketAddr, bytes: Arc<AtomicU64>) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let ends = [client, TcpStream::connect(server).unwrap()];
            for (from, to) in [(0, 1), (1, 0)] {
                let (mut from, mut to, bytes) =
                    (ends[from].try_clone().unwrap(), ends[to].try_clone().unwrap(), bytes.clone());
                to.set_nodelay(true).unwrap();
                thread::spawn(move || {
                    let mut buffer = vec![0; 1 << 18];
                    while let Ok(count @ 1..) = from.read(&mut buffer)
                        && to.write_all(&buffer[..count]).is_ok()
                    {
                        bytes.fetch_add(count as u64, Relaxed);
                    }
                    let _ = to.shutdown(Shutdown::Both);
                });
            }
        }
    });
    address
}

/// Updates its own share of the rows, but never the first, and appends. Returns its commits and the longest.
fn write_until(is_done: &AtomicBool, head: &Path, writer: u32, rows: u32, next_id: &AtomicU64) -> (u32, Duration) {
    let connection = Connection::open(head);
    let (table, mut random) = (connection.table("customers"), fastrand::Rng::with_seed(writer.into()));
    let (mut count, mut longest) = (0, Duration::ZERO);
    while !is_done.load(Relaxed) {
        let started = Instant::now();
        count += 1;
        if count % 4 == 0 {
            table.append(&row(next_id.fetch_add(1, Relaxed) as u32, 0));
        } else {
            let id = random.u32(1..rows / WRITERS) * WRITERS + writer;
            table.go_to(id);
            (3..=NOTE).for_each(|field| table.set(field, &row(id, count)[field]));
        }
        table.write();
        longest = longest.max(started.elapsed());
        thread::sleep(WRITER_PAUSE);
    }
    (count, longest)
}

/// Runs a subcommand on the subscription. Returns its report on the one table, and its peak memory.
fn run(subcommand: &str, head: &Path) -> (Json, f64) {
    let name = support::status(head)["subscriptions"][0]["name"].as_str().unwrap().to_owned();
    let mut child = deuce().arg(subcommand).arg(head).args([&name, "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    let (id, mut output) = (child.id(), child.stdout.take().unwrap());
    let reader = thread::spawn(move || serde_json::from_reader::<_, Json>(&mut output).unwrap());
    let mut peak_mb = 0.0;
    while child.try_wait().unwrap().is_none() {
        peak_mb = memory_mb_of(id, "VmHWM").unwrap_or(peak_mb);
        thread::sleep(Duration::from_millis(5));
    }
    (reader.join().unwrap()["tables"][0].take(), peak_mb)
}

fn main() {
    let rows = env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let rows = rows.map_or(DEFAULT_ROWS, |rows| rows.parse().expect("ROWS is a number"));
    let folder = tempfile::tempdir().unwrap();
    let [head, branch] = ["head", "branch"].map(|site| folder.path().join(site).join("shop.add"));
    drop(Connection::create_dictionary(&branch));
    let source = Connection::create_dictionary(&head);
    source.create_table("customers", FIELDS, &INDEXES);
    let table = source.table("customers");
    for first in (1..=rows).step_by(20_000) {
        source.begin();
        for id in (first..=rows).take(20_000) {
            table.append(&row(id, 0));
            table.write();
        }
        source.commit();
    }
    let data_bytes: u64 = ["adt", "adm"]
        .iter()
        .map(|end| fs::metadata(head.with_file_name(format!("customers.{end}"))).unwrap().len())
        .sum();
    let (server, wire_bytes) = (Server::start(branch.parent().unwrap()), Arc::new(AtomicU64::new(0)));
    source.replicate(
        &[("customers", "ID")],
        &format!("tcp://{}/shop.add", start_proxy(server.address(), wire_bytes.clone())),
    );
    let next_id = AtomicU64::new(u64::from(rows) + 1);

    println!("{rows} rows, {:.0} MB of data", data_bytes as f64 / 1e6);
    println!("           seconds  source peak MB  target peak MB  on the wire  commits  longest commit ms");
    let measure = |subcommand: &str| {
        let is_done = AtomicBool::new(false);
        thread::scope(|scope| {
            let start = |writer| {
                scope.spawn({
                    let (is_done, head, next_id) = (&is_done, &head, &next_id);
                    move || write_until(is_done, head, writer, rows, next_id)
                })
            };
            let writers: Vec<_> = (0..WRITERS).map(start).collect();
            let (started, bytes_before) = (Instant::now(), wire_bytes.load(Relaxed));
            let (report, source_mb) = run(subcommand, &head);
            let (seconds, percent) = (
                started.elapsed().as_secs_f64(),
                (wire_bytes.load(Relaxed) - bytes_before) as f64 / data_bytes as f64 * 100.0,
            );
            is_done.store(true, Relaxed);
            let results: Vec<_> = writers.into_iter().map(|writer| writer.join().unwrap()).collect();
            let (commits, longest) =
                (results.iter().map(|own| own.0).sum::<u32>(), results.iter().map(|own| own.1).max().unwrap());
            let (target_mb, longest_ms) = (memory_mb(&server.process, "VmHWM"), longest.as_secs_f64() * 1e3);
            println!(
                "{subcommand:<10} {seconds:>7.2} {source_mb:>15.1} {target_mb:>15.1} {percent:>11.2}% {commits:>8} {longest_ms:>18.1}"
            );
            report
        })
    };
    assert_eq!(measure("snapshot")["remaining"], 0);
    source.execute("sp_ProcessReplicationQueues()");
    let target = Connection::open(&branch);
    let copy = target.table("customers");
    assert!(copy.sorted_rows() == table.sorted_rows(), "the target's rows are wrong");
    check(&branch);

    let first = copy.forwards(copy.handle).find(|_| copy.cell(0) == Cell::Integer(1));
    copy.go_to(first.unwrap());
    copy.set(NOTE, &row(1, 1)[NOTE]);
    copy.write();
    let found = measure("verify");
    assert_eq!((&found["remaining"], &found["differences"][0]["identity"]), (&1.into(), &"ID = 1".into()), "{found}");
}
