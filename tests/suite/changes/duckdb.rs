//! The program's commands on a DuckDB file, which only one process can have open.

use serde_json::json;

use super::{Shop, assert_has};
use crate::support::library::Connection;
use crate::support::process::{Process, run, run_failing};
use crate::support::stores::{Database, Engine, duckdb_library};
use crate::support::{PATIENCE, deuce, wait_until};

fn subscribed() -> Option<(Shop, Database)> {
    let lake = Database::create(Engine::DuckDb)?;
    let shop = Shop::with(&[("DEUCE_DUCKDB_LIBRARY", duckdb_library().to_str().unwrap())]);
    shop.insert(1..=3);
    shop.call(&format!("sp_CreateSubscription('lake', 'stock', '{}')", lake.address()));
    Some((shop, lake))
}

fn start_daemon(shop: &Shop) -> Process {
    let daemon = Process::start(deuce().envs(shop.variables.clone()).args(["serve", "--replicate"]).arg(&shop.path));
    await_daemon(shop);
    daemon
}

fn await_daemon(shop: &Shop) {
    let has_all = || shop.status()["subscriptions"].as_array().unwrap().iter().all(|own| own["has_sender"] == true);
    wait_until("the daemon has every subscription", has_all);
}

fn column(lake: &Database, query: &str) -> Vec<String> {
    lake.query(query).into_iter().flatten().flatten().collect()
}

#[test]
fn commands_and_the_library_work_beside_a_daemon_and_teardown_keeps_the_rows() {
    let Some((shop, lake)) = subscribed() else { return };
    let daemon = start_daemon(&shop);
    shop.insert(4..=4);
    // The library has no driver, so it asks the daemon, which then has the file open.
    Connection::open(&shop.path).execute("sp_ProcessReplicationQueues()");
    assert_eq!(shop.status()["subscriptions"][0]["pending"], 0);
    assert_has(&run_failing(&mut shop.command("verify", &["lake"])), "3 rows differ");
    await_daemon(&shop);
    shop.insert(5..=5);
    run(&mut shop.command("drain", &[]));
    run(&mut shop.command("snapshot", &["lake"]));
    run(&mut shop.command("verify", &["lake"]));
    await_daemon(&shop);
    assert_has(&run(&mut shop.command("teardown", &["lake"])), "dropped lake");
    drop(daemon);
    assert_eq!(shop.status()["subscriptions"], json!([]));
    assert_eq!(column(&lake, "SELECT table_name FROM duckdb_tables()"), ["orders"]);
    assert_eq!(column(&lake, "SELECT id FROM orders ORDER BY id"), ["1", "2", "3", "4", "5"]);
}

#[test]
fn a_command_waits_or_says_what_to_do_when_a_daemon_has_the_file_for_another_subscription() {
    let Some((shop, lake)) = subscribed() else { return };
    shop.call("sp_CreatePublication('empty')");
    shop.call(&format!("sp_CreateSubscription('other', 'empty', '{}')", lake.address()));
    let _daemon = start_daemon(&shop);
    shop.insert(4..=4);
    run(&mut shop.command("drain", &[]));
    // On a busy machine the daemon may keep the file for longer.
    match Process::start(&mut shop.command("teardown", &["other"])).finish(PATIENCE) {
        Ok(output) => assert_has(&output, "dropped other"),
        Err(failure) => assert_has(&failure, "pause its other subscriptions"),
    }
}

#[test]
fn deletes_alone_reach_a_table_that_the_user_loads() {
    let Some((shop, lake)) = subscribed() else { return };
    shop.set_article("EVENTS", "DELETE_ONLY");
    shop.sql("DELETE FROM orders WHERE id < 3");
    assert_has(&run_failing(&mut shop.command("drain", &[])), "DELETE_ONLY does not fill one");
    lake.query("CREATE TABLE orders AS FROM (VALUES (1, 10), (3, 30), (9, 90)) AS own (id, amount)");
    run(&mut shop.command("drain", &[]));
    assert_eq!(column(&lake, "SELECT amount FROM orders ORDER BY id"), ["30", "90"]);
    run(&mut shop.command("verify", &["lake", "--repair"]));
    assert_eq!(column(&lake, "SELECT amount FROM orders"), ["30"]);
}
