//! Queries that are too large for memory, too deep for the stack or too slow for their timeout.
#![allow(unsafe_code)]

use std::thread;

use super::super::support::Database;
use crate::support::exports::EXPORTS;
use crate::support::library::{call, last_error};
use crate::support::{deuce, process};

const STACK_BYTES: usize = 1 << 20;

fn digits() -> Database {
    let database = Database::with_dictionary();
    database.run(
        "CREATE TABLE digit (d INTEGER); INSERT INTO digit VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
    );
    database
}

#[test]
fn rows_are_the_same_when_they_spill_to_disk() {
    let database = digits();
    database.run(
        "CREATE TABLE many (id INTEGER, part INTEGER, label CHAR(150));
         INSERT INTO many SELECT n, n * 37 % 601, CAST(n * 7 % 1000 AS SQL_CHAR) + REPEAT('x', 130)
         FROM (SELECT a.d * 1000 + b.d * 100 + c.d * 10 + e.d AS n FROM digit a, digit b, digit c, digit e WHERE a.d < 2) x",
    );
    for (query, count) in [
        ("SELECT id, label FROM many ORDER BY label DESC", 2000),
        ("SELECT TOP 3 START AT 100 id FROM many ORDER BY part, label", 3),
        ("SELECT part, COUNT(*), SUM(id), COUNT(DISTINCT id % 2), MAX(label) FROM many GROUP BY part", 601),
        ("SELECT label FROM many UNION SELECT label FROM many", 1000),
        ("SELECT a.id, b.id FROM many a FULL JOIN many b ON a.part = b.id + 1", 3400),
        ("SELECT id FROM many WHERE id NOT IN (SELECT part FROM many)", 1399),
        ("SELECT id FROM many ORDER BY part", 2000),
    ] {
        let [ample, scarce] = ["65536", "16"].map(|memory_kb| {
            let arguments = ["--user", "adssys", "--format", "csv", "-c", query];
            let mut command = deuce();
            command.env("DEUCE_SQL_MEMORY_KB", memory_kb).env("DEUCE_PASSWORD", "");
            process::run(command.arg("sql").arg(&database.path).args(arguments))
        });
        assert_eq!(ample.lines().count() - 1, count, "{query}");
        // The rows of a full join that have no partner come in the order of the hash.
        let [ample, scarce] = [&ample, &scarce].map(|text| {
            let mut lines: Vec<_> = text.lines().collect();
            lines.sort_by_key(|line| query.contains("FULL").then_some(*line));
            lines
        });
        assert!(ample == scarce, "{query}");
    }
}

#[test]
fn the_deepest_queries_run_or_are_refused_on_a_small_stack() {
    let work = || {
        let database = digits();
        let joins = |kind: &str, count: u32| -> String {
            (1..count).map(|n| format!(" {kind} JOIN digit t{n} ON t{n}.d = t{}.d", n - 1)).collect()
        };
        assert_eq!(database.row(&format!("SELECT COUNT(*) FROM digit t0{}", joins("LEFT", 40))), "10");
        let nested = (0..9).fold("1".to_owned(), |inner, _| format!("(SELECT MAX(d) + {inner} FROM digit)"));
        assert_eq!(database.row(&format!("SELECT {nested} FROM system.iota")), "82");
        let calls = (0..55).fold("d".to_owned(), |inner, _| format!("ABS({inner})"));
        assert_eq!(database.row(&format!("SELECT SUM({calls}) FROM digit")), "45");
        assert_eq!(database.rows(&vec!["SELECT d FROM digit"; 500].join(" UNION ")).len(), 10);

        let runs_or_is_refused = |sql: &str| match database.try_rows(sql) {
            Err(failure) => assert_eq!(failure.native_code, 2013, "{}", failure.text),
            Ok(rows) => assert!(rows.is_empty() || rows == ["10"], "{rows:?}"),
        };
        for kind in ["LEFT", "RIGHT", "FULL"] {
            runs_or_is_refused(&format!("SELECT COUNT(*) FROM digit t0{}", joins(kind, 64)));
        }
        let chain = joins("LEFT", 40);
        let exists = (0..8).fold("TRUE".to_owned(), |inner, _| {
            format!("EXISTS (SELECT 1 FROM digit t0{chain} WHERE t39.d IS NULL OR {inner})")
        });
        let text = database.fails(&format!("SELECT COUNT(*) FROM digit WHERE {exists}"), 2013);
        assert!(text.contains("stack"), "{text}");
    };
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_query_stops_at_its_timeout_and_lets_go_of_its_tables() {
    let database = digits();
    let statement = database.statement();
    call!(AdsSetSQLTimeout(statement.handle, 1));
    let tables: Vec<_> = (0..12).map(|number| format!("digit t{number}")).collect();
    let failure = statement.execute_direct(&format!("SELECT COUNT(*) FROM {}", tables.join(", "))).err().unwrap();
    assert_eq!(failure.native_code, 7209, "{}", failure.text);
    database.run("DROP TABLE digit");
}
