//! What the catalog and the library do with the address of another database.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{Shop, assert_has};
use crate::support::process::{run, run_failing};
use crate::support::server::{Server, reserve_port};

fn subscribe(target: &str) -> String {
    format!("EXECUTE PROCEDURE sp_CreateSubscription('lake', 'stock', '{target}', 'loader', 'hunter2')")
}

#[test]
fn a_password_is_refused_in_an_address_and_sealed_beside_it() {
    let (shop, (_reservation, server)) = (Shop::new(), reserve_port());
    for (target, cause) in [
        (format!("postgresql://loader:hunter2@{server}/sales"), "give them separately"),
        (format!("postgresql://127.0.0.1:12/hunter2@{server}/sales"), "give them separately"),
        (format!("postgresql://{server}/sales?password=hunter2"), "separately"),
        (format!("clickhouse://{server}/sales?schema=hunter2"), "no schemas"),
        (format!("clickhouse://{server}"), "name of a database"),
        ("duckdb://orders.adt".to_owned(), ".duckdb or .db"),
        (format!("postgress://{server}/sales"), "tls://, postgresql://, duckdb:// or clickhouse://"),
        (format!("{server}/sales"), "postgresql:// or clickhouse:// before the host"),
        (format!("postgresql:/{server}/sales"), "start with postgresql://"),
        ("past.duckdb".to_owned(), "duckdb://"),
    ] {
        let refusal = shop.script_at(&shop.path, &subscribe(&target)).output().unwrap();
        let text = String::from_utf8_lossy(&refusal.stderr);
        assert!(text.contains(cause) && !text.contains("hunter2"), "{target}: {text}");
    }
    assert_eq!(shop.status()["subscriptions"], json!([]));
    shop.sql(&subscribe(&format!("PostgreSQL://{server}/sales?schema=ads")));
    let stored = String::from_utf8_lossy(&fs::read(shop.path.with_extension("am")).unwrap()).into_owned();
    assert!(stored.contains("schema=ads") && !stored.contains("hunter2"));

    // Nothing listens there, so neither can finish, and the subscription keeps its backlog.
    shop.insert(1..=1);
    assert_has(&run_failing(&mut shop.command("drain", &[])), "subscription \"lake\"");
    assert_has(&run_failing(&mut shop.command("teardown", &["lake"])), "sp_DropSubscription('lake')");
    assert_eq!(shop.status()["subscriptions"][0]["pending"], 1);
}

#[test]
fn a_remote_user_cannot_name_a_duckdb_file_outside_the_data_roots() {
    let shop = Shop::new();
    let (root, outside) = (shop.path.parent().unwrap(), shop.folder.path());
    std::os::unix::fs::symlink(outside, root.join("link")).unwrap();
    let server = Server::start(root);
    let remote = |script: &str| shop.script_at(Path::new(&server.target("shop.add")), script);
    for file in ["../lake.duckdb", "link/lake.duckdb", outside.join("lake.duckdb").to_str().unwrap()] {
        let trial = format!("EXECUTE PROCEDURE sp_TestReplicationConnection('duckdb://{file}')");
        for script in [subscribe(&format!("duckdb://{file}")), trial] {
            assert_has(&run_failing(&mut remote(&script)), "outside the server's data roots");
        }
    }
    assert!(!outside.join("lake.duckdb").exists());
    run(&mut remote(&subscribe("duckdb://lake.duckdb")));
    let change = "EXECUTE PROCEDURE sp_ModifySubscriptionProperty('lake', 'TARGET', 'duckdb://../lake.duckdb')";
    assert_has(&run_failing(&mut remote(change)), "outside the server's data roots");
}

#[test]
fn teardown_refuses_a_target_that_is_a_dictionary() {
    let shop = Shop::new();
    shop.sql(&subscribe("../branch/shop.add"));
    let refusal = run_failing(&mut shop.command("teardown", &["lake"]));
    assert_has(&refusal, "only a target in PostgreSQL");
    assert_has(&refusal, "sp_DropSubscription('lake')");
    assert_eq!(shop.status()["subscriptions"][0]["name"], "lake");
}
