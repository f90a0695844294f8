//! The blocking change beside the target's row, at each kind of target, and skipping it.

use serde_json::{Value, json};

use super::client::Client;
use super::sites::Sites;
use super::{BRANCH, NORTH, OFFICE};
use crate::support::process::run;
use crate::support::server::Server;
use crate::support::stores::{Database, Engine, PASSWORD, USER};

#[track_caller]
fn skip(client: &Client, blocking: &Value) -> Value {
    client.result("skip", json!({ "lsn": blocking["lsn"], "confirm": true }))
}

#[test]
fn a_skip_takes_the_transaction_that_was_shown_and_no_other() {
    let sites = Sites::subscribed();
    sites.sql(BRANCH, "INSERT INTO orders VALUES (3, 'theirs', 'kept here'), (6, 'theirs too', NULL)");
    sites.sql(
        OFFICE,
        "BEGIN TRANSACTION; INSERT INTO orders VALUES (2, 'a', NULL), (3, 'ours', 'sent'), (4, 'b', NULL); COMMIT;
         INSERT INTO orders VALUES (6, 'ours too', NULL); INSERT INTO orders VALUES (7, 'last', NULL)",
    );
    let daemon = sites.serve(&[]);
    let office = daemon.administrator(OFFICE);
    assert!(office.north_is("blocked")["actions"].as_array().unwrap().contains(&json!("skip")));
    let first = office.blocking();
    assert_eq!((&first["lsn"], &first["change"]["lsn"], &first["row_count"]), (&json!(3), &json!(2), &json!(3)));
    assert_eq!(first["change"]["after"], json!({ "id": "3", "item": "ours", "note": "sent" }));
    assert_eq!(first["target"]["rows"], json!([{ "id": "3", "item": "theirs", "note": "kept here" }]));
    assert_eq!(office.job("retry", json!({}))["error"]["code"], first["error"]["code"]);
    assert_eq!(office.get("/api/errors").expect(200)["entries"][0]["identity"], "id = 3");

    office.post(&format!("{NORTH}/skip"), json!({ "lsn": 3 })).refusal(428);
    office.post(&format!("{NORTH}/skip"), json!({ "confirm": true })).refusal(400);
    assert_eq!(skip(&office, &first)["lsn"], 3);
    let again = office.job("skip", json!({ "lsn": 3, "confirm": true }));
    assert!(again["error"]["message"].as_str().unwrap().contains("nothing was skipped"), "{again}");
    let skipped = &format!("{NORTH}/skipped");
    assert_eq!(office.get(skipped).expect(200)["entries"].as_array().unwrap().len(), 1);
    assert_eq!(skip(&office, &office.blocking())["lsn"], 4);
    office.until(NORTH, |own| own["pending"] == 0 && own["skipped"] == 2 && own["verdict"] == "current");
    assert_eq!(office.get(&format!("{NORTH}/blocking")).expect(200), json!({ "blocking": null }));
    assert_eq!(office.get(&format!("{skipped}?limit=1")).expect(200)["next"], 3);

    assert_eq!(office.job("skipped/3/replay", json!({}))["state"], "failed");
    sites.sql(BRANCH, "DELETE FROM orders WHERE id = 3");
    office.result("skipped/3/replay", json!({}));
    office.post(&format!("{skipped}/3/replay"), json!({})).refusal(404);
    office.delete(&format!("{skipped}/4"), json!({})).refusal(428);
    office.delete(&format!("{skipped}/4"), json!({ "confirm": true })).expect(200);
    assert_eq!(office.get(skipped).expect(200)["entries"], json!([]));
    let differences = &office.result("verify", json!({}))["tables"][0]["differences"];
    assert_eq!(differences, &json!([{ "kind": "different", "identity": "id = 6", "is_repaired": false }]));
}

#[test]
fn a_repair_ends_the_warning_and_the_replay_of_what_was_skipped() {
    let sites = Sites::subscribed();
    sites.clash();
    sites.run(&["skip", OFFICE, "north"]);
    let daemon = sites.serve(&[]);
    let office = daemon.administrator(OFFICE);
    office.until(NORTH, |own| own["skipped"] == 1 && own["superseded"] == 0);
    office.result("repair", json!({ "confirm": true }));
    office.until(NORTH, |own| own["skipped"] == 0 && own["superseded"] == 1);
    assert_eq!(office.get(&format!("{NORTH}/skipped")).expect(200)["entries"][0]["is_superseded"], true);
    assert!(office.post(&format!("{NORTH}/skipped/1/replay"), json!({})).refusal(409).contains("superseded"));
    let metrics = daemon.client.get("/metrics").body;
    for (name, value) in [("deuce_repl_skipped_transactions", " 0"), ("deuce_repl_superseded_transactions", " 1")] {
        assert!(metrics.lines().any(|line| line.starts_with(name) && line.ends_with(value)), "{metrics}");
    }
}

#[test]
fn a_server_shows_several_rows_or_none_and_only_the_replicated_columns() {
    let sites = Sites::new();
    sites.sql(
        BRANCH,
        "CREATE TABLE orders (own Char(9), note Memo, item Char(40), id Integer);
         INSERT INTO orders VALUES ('private', NULL, 'one', 1), ('private', NULL, 'two', 1)",
    );
    let mut branch = Server::start(&sites.path("branch"));
    sites.run(&["publish", OFFICE]);
    sites.run(&["subscribe", OFFICE, &branch.target("sales.add"), "--name", "north", "--no-snapshot"]);
    sites.sql(OFFICE, "UPDATE orders SET item = 'changed'");
    let daemon = sites.serve_only(&["--replicate", OFFICE, "--console", "127.0.0.1:0"]);
    let office = daemon.administrator("sales.add");
    let rows = json!([{ "id": "1", "item": "one", "note": null }, { "id": "1", "item": "two", "note": null }]);
    assert_eq!(
        office.blocking()["target"],
        json!({ "columns": ["id", "item", "note"], "rows": rows, "unavailable": null })
    );
    sites.sql(BRANCH, "DELETE FROM orders");
    assert_eq!(office.blocking()["target"]["rows"], json!([]));

    // The change is still shown when the target cannot be asked.
    branch.process.kill();
    let blocking = &office.get(&format!("{NORTH}/blocking")).expect(200)["blocking"];
    assert!(
        blocking["target"]["unavailable"].is_string() && blocking["change"]["after"]["item"] == "changed",
        "{blocking}"
    );
}

#[test]
fn a_history_shows_its_open_version() {
    let sites = Sites::new();
    sites.run(&["publish", OFFICE]);
    sites.run(&["subscribe", OFFICE, "../branch/sales.add", "--name", "north", "--mode", "history", "--no-verify"]);
    sites.sql(OFFICE, "UPDATE orders SET item = 'second'");
    sites.run(&["drain", OFFICE]);
    sites.sql(BRANCH, "UPDATE orders_history SET id = 2");
    sites.sql(OFFICE, "INSERT INTO orders VALUES (2, 'ours', NULL)");
    let daemon = sites.serve(&[]);
    let rows = &daemon.administrator(OFFICE).blocking()["target"]["rows"];
    assert_eq!((&rows[0]["item"], &rows[0]["_operation"], &rows[1]), (&json!("second"), &json!("U"), &Value::Null));
}

fn another_database_shows_its_row(engine: Engine) {
    let Some(database) = Database::create(engine) else { return };
    let sites = Sites::new();
    sites.run(&["publish", OFFICE]);
    let subscribe = ["subscribe", OFFICE, &database.address(), "--name", "north", "--user", USER, "--no-verify"];
    run(sites.deuce(&subscribe).env("DEUCE_PASSWORD", PASSWORD));
    database.query("INSERT INTO orders (id, item) VALUES (3, 'theirs')");
    let inserts = (2..5).map(|id| format!("INSERT INTO orders VALUES ({id}, 'ours', NULL);"));
    sites.sql(OFFICE, &inserts.collect::<String>());
    let daemon = sites.serve(&[]);
    let office = daemon.administrator(OFFICE);
    let blocking = office.blocking();
    assert_eq!(blocking["target"]["rows"], json!([{ "id": "3", "item": "theirs", "note": null }]));
    assert_eq!(skip(&office, &blocking)["lsn"], 2);
    assert_eq!(office.result("verify", json!({}))["tables"][0]["remaining"], 1);
}

#[test]
fn postgresql_shows_its_row() {
    another_database_shows_its_row(Engine::Postgres);
}

#[test]
fn duckdb_shows_its_row() {
    another_database_shows_its_row(Engine::DuckDb);
}
