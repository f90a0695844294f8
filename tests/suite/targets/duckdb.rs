//! DuckDB's library, and its file.

use std::fs;

use super::shop::{Shop, value};
use crate::support::process::{Process, run, run_failing};
use crate::support::stores::{Database, Engine};
use crate::support::{deuce, library_path, wait_until};

const PARTS: &str = "CREATE TABLE parts (id Integer PRIMARY KEY); INSERT INTO parts VALUES (1)";

#[test]
fn a_library_that_is_absent_or_another_is_named() {
    let shop = Shop::published(PARTS);
    for (library, cause) in [(shop.0.path().join("absent.so"), "absent.so"), (library_path(), "is not DuckDB")] {
        let failure = run_failing(shop.subscribe("duckdb://shop.duckdb").env("DEUCE_DUCKDB_LIBRARY", library));
        assert!(failure.contains(cause) && failure.contains("set DEUCE_DUCKDB_LIBRARY"), "{failure}");
    }
    shop.sql(
        "EXECUTE PROCEDURE sp_CreatePublication('empty');
         EXECUTE PROCEDURE sp_CreateSubscription('past', 'empty', 'duckdb://past.duckdb')",
    );
    let mut serve = deuce();
    serve.current_dir(&shop.0).args(["serve", "--replicate", "shop.add"]);
    let daemon = Process::start(serve.env("DEUCE_DUCKDB_LIBRARY", shop.0.path().join("absent.so")));
    wait_until("the daemon names the cause", || daemon.errors().contains("\"past\": cannot load DuckDB's library"));
}

#[test]
fn another_kind_of_file_is_refused_and_left_alone() {
    let Some(_database) = Database::create(Engine::DuckDb) else { return };
    let shop = Shop::published(PARTS);
    let path = shop.0.path().join("other.db");
    rusqlite::Connection::open(&path).unwrap().execute("CREATE TABLE own (id)", []).unwrap();
    let before = fs::read(&path).unwrap();
    assert!(run_failing(&mut shop.subscribe("duckdb://other.db")).contains("other.db"));
    assert!(fs::read(&path).unwrap() == before);
}

#[test]
fn a_daemon_lets_go_of_a_file_that_two_subscriptions_share() {
    let Some(database) = Database::create(Engine::DuckDb) else { return };
    let shop = Shop::published(PARTS);
    run(&mut shop.subscribe(&database.address()));
    run(shop.subscribe(&database.address()).args(["--name", "past", "--mode", "history"]));
    let daemon = shop.daemon();
    for id in 2..4 {
        shop.sql(&format!("INSERT INTO parts VALUES ({id})"));
        let query = format!("SELECT 1 FROM parts JOIN parts_history USING (id) WHERE id = {id}");
        wait_until("the file is free, with the row", || database.try_query(&query).is_ok_and(|rows| rows.len() == 1));
    }
    drop(daemon);
    run(&mut shop.deuce("drain", &[]));
    shop.sql("INSERT INTO parts VALUES (4), (5)");
    assert!(run(&mut shop.deuce("teardown", &["past"])).contains("gave up 2 undelivered changes"));
    assert_eq!(value(&database, "SELECT count(*) FROM deuce_positions"), "1");
    shop.deliver_and_verify();
}
