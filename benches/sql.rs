//! The time and memory of large queries, and the time of a point query as its table grows.
//!
//!     cargo bench --bench sql [-- ORDERS]
//!
//! There is a customer for every ten orders. Each large query runs in a process of its own, whose peak is its alone.
#![allow(unsafe_code)]

#[path = "../tests/suite/support/mod.rs"]
pub mod support;

use std::env;
use std::path::Path;
use std::process::{self, Command};
use std::time::{Duration, Instant};

use support::exports::{EXPORTS, Handle};
use support::library::{Cell, Connection, c_text, call, get, last_error, numbered, yes};
use support::process::{Process, memory_mb_of};

const DEFAULT_ORDERS: u32 = 1_000_000;
const ORDERS_PER_CUSTOMER: u32 = 10;
const CITIES: u32 = 50;
const ROWS_PER_TRANSACTION: u32 = 10_000;
const MEMORY_LIMIT_MB: f64 = 256.0;
/// A point query on the large table may take this many times as long as one on the small.
const SLOWDOWN_LIMIT: f64 = 2.0;
const SMALL_TABLE_ROWS: u32 = 1000;
const POINT_QUERIES: u32 = 5000;
const QUERY_PATIENCE: Duration = Duration::from_mins(30);

const ORDER_FIELDS: &str = "id,Integer;customer,Integer;amount,Integer;note,Character,30";
const JOIN: &str = "FROM orders o JOIN customers c ON c.id = o.customer";

/// Orders are scattered over the customers, so that no join reads either table in its own order.
fn scattered(number: u32, count: u32) -> u32 {
    (u64::from(number) * 48_271 % u64::from(count)) as u32
}

fn amount(order: u32) -> u32 {
    order % 100
}

fn fill(connection: &Connection, name: &str, fields: &str, count: u32, row: impl Fn(u32) -> Vec<Cell>) {
    connection.create_table(name, fields, &[("id", "id", true)]);
    let table = connection.table(name);
    for first in (0..count).step_by(ROWS_PER_TRANSACTION as usize) {
        connection.begin();
        for id in (first..count).take(ROWS_PER_TRANSACTION as usize) {
            table.append(&row(id));
            table.write();
        }
        connection.commit();
    }
    call!(AdsCloseTable(table.handle));
}

fn create_tables(folder: &Path, orders: u32) {
    let (connection, customers) = (Connection::open(folder), orders.div_ceil(ORDERS_PER_CUSTOMER));
    let (number, text) = (|number: u32| Cell::Integer(number as i32), |text: String| Cell::Text(text.into()));
    fill(&connection, "customers", "id,Integer;name,Character,30;city,Character,20", customers, |id| {
        vec![number(id), text(format!("Customer {id}")), text(format!("City {}", id % CITIES))]
    });
    let order = |id| {
        let note = text(format!("Order {}", scattered(id, orders)));
        vec![number(id), number(scattered(id, customers)), number(amount(id)), note]
    };
    fill(&connection, "orders", ORDER_FIELDS, orders, order);
    fill(&connection, "few", ORDER_FIELDS, SMALL_TABLE_ROWS, order);
}

/// The rows of a cursor, and the sum of its first column.
fn read_and_close(cursor: Handle) -> (u64, i64) {
    let (mut rows, mut sum) = (0, 0);
    while !yes(get!(AdsAtEOF(cursor))) {
        let value: i32 = get!(AdsGetLong(cursor, numbered(0)));
        (rows, sum) = (rows + 1, sum + i64::from(value));
        call!(AdsSkip(cursor, 1));
    }
    call!(AdsCloseTable(cursor));
    (rows, sum)
}

fn run_as_child(folder: &Path, query: &str) {
    let connection = Connection::open(folder);
    let (statement, started) = (get!(AdsCreateSQLStatement(connection.0)), Instant::now());
    let (rows, sum) = read_and_close(get!(AdsExecuteSQLDirect(statement, c_text!(query))));
    println!("{rows} {sum} {} {}", started.elapsed().as_secs_f64(), memory_mb_of(process::id(), "VmHWM").unwrap());
}

fn measure_large_queries(folder: &Path, orders: u32) {
    println!("{:<28} {:>9} {:>8} {:>8}", "query", "rows", "seconds", "peak MB");
    let total: f64 = (0..orders).map(|order| f64::from(amount(order))).sum();
    for (name, query) in [
        ("group", "SELECT SUM(amount), COUNT(*) FROM orders GROUP BY amount".to_owned()),
        ("join, group by city", format!("SELECT SUM(o.amount), c.city, COUNT(*) {JOIN} GROUP BY c.city")),
        ("join, group by customer", format!("SELECT SUM(o.amount), c.name, COUNT(*) {JOIN} GROUP BY c.name")),
        ("join, group by order", format!("SELECT SUM(o.amount), o.note, MAX(c.name) {JOIN} GROUP BY o.note")),
        ("join, sort", format!("SELECT o.amount, o.note, c.name {JOIN} ORDER BY c.name, o.note")),
        ("orders joined with orders", "SELECT b.amount FROM orders a JOIN orders b ON a.note = b.note".to_owned()),
    ] {
        let child = Process::start(Command::new(env::current_exe().unwrap()).arg("--child").arg(folder).arg(&query));
        let report = child.finish(QUERY_PATIENCE).unwrap();
        let figures: Vec<f64> = report.split_whitespace().map(|figure| figure.parse().unwrap()).collect();
        let [rows, sum, seconds, peak_mb] = figures[..] else { panic!("{report}") };
        println!("{name:<28} {rows:>9} {seconds:>8.2} {peak_mb:>8.1}");
        assert_eq!(sum, total, "{query} has the wrong rows");
        assert!(peak_mb < MEMORY_LIMIT_MB, "{query} took {peak_mb} MB");
    }
}

/// Asks in turn for `asked` different rows, scattered over the table.
fn point_query_us(connection: &Connection, table: &str, rows: u32, asked: u32) -> f64 {
    let statement = get!(AdsCreateSQLStatement(connection.0));
    let text: Vec<u16> = format!("SELECT amount, note FROM {table} WHERE id = ?\0").encode_utf16().collect();
    call!(AdsPrepareSQLW(statement, text.as_ptr()));
    let started = Instant::now();
    for id in (0..POINT_QUERIES).map(|number| scattered(number % asked, rows)) {
        call!(AdsSetLong(statement, numbered(0), id as i32));
        assert_eq!(read_and_close(get!(AdsExecuteSQL(statement))), (1, amount(id).into()), "order {id}");
    }
    started.elapsed().as_secs_f64() * 1e6 / f64::from(POINT_QUERIES)
}

/// Equally many rows are asked of both tables, so that only their size differs. The last column shows what is added
/// when no row is asked twice.
fn measure_point_queries(folder: &Path, orders: u32) {
    let [few, many] = [SMALL_TABLE_ROWS, orders].map(|rows| format!("{rows} rows"));
    println!("\n{:<28} {few:>14} {many:>14} {:>14}", "microseconds a point query", "no row twice");
    let connection = Connection::open(folder);
    for case in ["table closed in between", "table open in the program"] {
        let uncached = point_query_us(&connection, "orders", orders, POINT_QUERIES);
        let [small, large] = [("few", SMALL_TABLE_ROWS), ("orders", orders)]
            .map(|(table, rows)| point_query_us(&connection, table, rows, SMALL_TABLE_ROWS));
        println!("{case:<28} {small:>14.1} {large:>14.1} {uncached:>14.1}");
        assert!(large < small * SLOWDOWN_LIMIT, "a point query slows with the size of its table");
        ["few", "orders"].iter().for_each(|name| drop(connection.table(name)));
    }
}

fn main() {
    let arguments: Vec<_> = env::args().skip(1).collect();
    if let [flag, folder, query] = &arguments[..]
        && flag == "--child"
    {
        return run_as_child(Path::new(folder), query);
    }
    let orders = arguments.iter().find(|argument| !argument.starts_with('-'));
    let orders = orders.map_or(DEFAULT_ORDERS, |orders| orders.parse().expect("ORDERS is a number"));
    let folder = tempfile::tempdir().unwrap();
    create_tables(folder.path(), orders);
    measure_large_queries(folder.path(), orders);
    measure_point_queries(folder.path(), orders);
}
