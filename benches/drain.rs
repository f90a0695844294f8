//! How fast a backlog drains over TCP, from one `deuce serve` to another.
//!
//!     cargo bench --bench drain [-- ROWS]
//!
//! The clock runs from the start of the source's daemon until the target shows the last row. `DEUCE_DURABILITY=normal`
//! shortens the untimed writing of the backlog; the daemons always run at full durability.

#[path = "../tests/suite/support/mod.rs"]
pub mod support;

use std::env;
use std::process::Command;
use std::time::Instant;

use support::library::{Cell, Connection, Row};
use support::process::memory_mb;
use support::server::Server;
use support::{check, status, wait_until};

const DEFAULT_ROWS: u32 = 200_000;
const FIELDS: &str = "ID,Integer;NAME,Character,30;CITY,Character,20;AMOUNT,Double,12,2;SINCE,Date;NOTE,Character,19;";
const INDEXES: [(&str, &str, bool); 2] = [("ID", "ID", false), ("NAME", "UPPER(NAME)", false)];

fn mix(number: u32) -> u64 {
    const MODULUS: u64 = 2_147_483_647;
    let number = u64::from(number);
    (number * 48_271 % MODULUS) * (number * 16_807 % MODULUS) % MODULUS
}

/// Names are scattered, so that one index grows at its end and the other everywhere.
fn row(id: u32) -> Row {
    let letter =
        |place: u32| char::from(if place == 0 { b'A' } else { b'a' } + (mix(id) / 26u64.pow(place) % 26) as u8);
    let name: String = (0..6).map(letter).collect();
    let hash = mix(id + 7);
    vec![
        Cell::Integer(id as i32),
        Cell::Text(format!("{name} {id:07}").into()),
        Cell::Text(format!("{:02} City", hash % 50).into()),
        Cell::Double((hash / 50 % 1_000_000) as f64 / 100.0),
        Cell::Date(2_451_545 + (hash % 9000) as i32),
        Cell::Text("account in order".into()),
    ]
}

fn write_backlog(connection: &Connection, rows: u32, rows_each: u32) {
    let table = connection.table("customers");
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
}

fn durable(command: &mut Command) -> &mut Command {
    command.env_remove("DEUCE_DURABILITY")
}

fn measure(rows: u32, rows_each: u32) {
    let folder = tempfile::tempdir().unwrap();
    let [head, branch] = ["head", "branch"].map(|site| folder.path().join(site).join("shop.add"));
    for dictionary in [&head, &branch] {
        Connection::create_dictionary(dictionary).create_table("customers", FIELDS, &INDEXES);
    }
    let target = Server::start_with(branch.parent().unwrap(), durable);
    let writer = Connection::open(&head);
    writer.replicate(&[("customers", "ID")], &target.target("shop.add"));
    write_backlog(&writer, rows, rows_each);
    drop(writer);

    let reader = Connection::open(&branch);
    let table = reader.table("customers");
    let started = Instant::now();
    let source = Server::start_with(head.parent().unwrap(), |command| durable(command).arg("--replicate").arg(&head));
    wait_until("the target has every row", || table.count() >= rows);
    let seconds = started.elapsed().as_secs_f64();

    wait_until("the source has heard so", || status(&head)["subscriptions"][0]["pending"] == 0);
    let (source_mb, target_mb) = (memory_mb(&source.process, "VmHWM"), memory_mb(&target.process, "VmHWM"));
    assert!(table.sorted_rows().into_iter().eq((1..=rows).map(row)), "the target's rows are wrong");
    check(&branch);
    let rate = f64::from(rows) / seconds;
    println!("{rows_each:>18} {rows:>9} {seconds:>8.2} {rate:>14.0} {source_mb:>15.1} {target_mb:>15.1}");
}

fn main() {
    let rows = env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let rows = rows.map_or(DEFAULT_ROWS, |rows| rows.parse().expect("ROWS is a number"));
    println!("rows a transaction      rows  seconds  rows a second  source peak MB  target peak MB");
    for rows_each in [1, 100] {
        measure(rows, rows_each);
    }
}
