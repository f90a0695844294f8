//! What an administrator does through the API, as `docs/api.md` describes it.

use std::fs;
use std::io::Write;

use ace::os::RealOs;
use ace::replication::{Errand, Site};
use serde_json::{Value, json};

use super::client::Client;
use super::sites::Sites;
use super::{BRANCH, NORTH, OFFICE};
use crate::support::process::run;
use crate::support::{PATIENCE, entries_of, root};

/// One member of each entry of each page.
fn pages(client: &Client, path: &str, cursor: &str, member: &str) -> Value {
    let (mut pages, mut query) = (Vec::<Value>::new(), String::new());
    loop {
        let page = client.get(&format!("{path}{query}")).expect(200);
        pages.push(page["entries"].as_array().unwrap().iter().map(|entry| entry[member].clone()).collect());
        match &page["next"] {
            Value::Null => return pages.into(),
            next => query = format!("&{cursor}={}", next.to_string().trim_matches('"')),
        }
    }
}

#[test]
fn a_replica_is_set_up_and_taken_down() {
    const NAME: &str = "<b>a/b \"c\" 50% é";
    const PATH: &str = "/api/publications/%3Cb%3Ea%2Fb%20%22c%22%2050%25%20%C3%A9";
    let sites = Sites::new();
    sites.sql(OFFICE, "CREATE TABLE notes (day Date, body Memo)");
    let daemon = sites.serve(&[]);
    let about = daemon.client.get("/api").expect(200);
    assert_eq!((&about["api"], &about["dictionaries"]), (&json!(1), &json!([OFFICE, BRANCH])));
    let office = daemon.administrator(OFFICE);
    assert_eq!(office.get("/api/tables").expect(200), json!({ "tables": [{ "name": "notes" }, { "name": "orders" }] }));
    let orders = office.get("/api/tables/ORDERS").expect(200);
    assert_eq!((&orders["identity"], &orders["columns"][2]["may_identify"]), (&json!(["id"]), &json!(false)));

    office.post("/api/publications", json!({ "name": NAME })).expect(201);
    let articles = &format!("{PATH}/articles");
    assert!(office.post(articles, json!({ "table": "notes" })).refusal(409).contains("name the columns"));
    office.post(articles, json!({ "table": "absent" })).refusal(404);
    office.post(articles, json!({ "table": "notes", "identity": ["day"] })).expect(201);
    office.post(articles, json!({ "table": "orders", "target_table": "copies", "filter": "id < 9" })).expect(201);
    let listed = &office.get("/api/publications").expect(200)["publications"][0];
    let article = json!({ "name": "orders", "table": "orders", "target_table": "copies", "identity": ["id"], "filter": "id < 9", "enabled": true });
    assert_eq!((&listed["name"], &listed["articles"][1]), (&json!(NAME), &article));

    let new = |target: &str| json!({ "name": "north", "publication": NAME, "target": target });
    assert!(office.post("/api/subscriptions", new("../branch/absent.add")).refusal(409).contains("absent.add"));
    office.get(NORTH).refusal(404);
    office.post("/api/test-connection", json!({ "target": "../branch/sales.add" })).expect(200);
    office.post("/api/subscriptions", new("../branch/sales.add")).expect(201);
    let twin = json!({ "name": "twin", "publication": NAME, "target": "../branch/./sales.add" });
    assert!(office.post("/api/subscriptions", twin).refusal(409).contains("north already sends"));
    assert_eq!(office.north_is("current")["verdict"], "current");
    assert!(sites.sql(BRANCH, "SELECT item FROM copies").contains("first"));
    office.post(&format!("{NORTH}/test"), json!({})).expect(200);
    let points = &office.get(&format!("{NORTH}/history")).expect(200)["points"];
    assert_eq!(points.as_array().unwrap().last().unwrap()["rows_applied"], 1);

    assert!(office.delete(PATH, json!({ "confirm": true })).refusal(409).contains("in use"));
    for path in [&format!("{articles}/notes"), NORTH, PATH] {
        office.delete(path, json!({})).refusal(428);
        office.delete(path, json!({ "confirm": "true" })).refusal(428);
        office.delete(path, json!({ "confirm": true })).expect(200);
        office.delete(path, json!({ "confirm": true })).refusal(404);
    }
    assert_eq!(office.get("/api/publications").expect(200)["publications"], json!([]));
}

#[test]
fn the_queue_of_a_paused_subscription_is_read_in_pages() {
    let sites = Sites::subscribed();
    let daemon = sites.serve(&[]);
    let office = daemon.administrator(OFFICE);
    office.post(&format!("{NORTH}/pause"), json!({})).expect(200);
    let long = "é".repeat(1001);
    sites.sql(
        OFFICE,
        &format!(
            "INSERT INTO orders VALUES (2, '<script>', '{long}'); UPDATE orders SET item = NULL WHERE id = 1;
             INSERT INTO orders (id) VALUES (3), (4); DELETE FROM orders WHERE id = 3"
        ),
    );
    let paused = office.until(NORTH, |own| own["pending"] == 5);
    assert_eq!((&paused["verdict"], &paused["reason"]), (&json!("stopped"), &json!("paused")));
    assert_eq!(paused["actions"], json!(["resume", "verify", "test", "drop"]));
    let queue = &format!("{NORTH}/queue");
    let operations = pages(&office, &format!("{queue}?limit=2"), "after", "operation");
    assert_eq!(operations, json!([["insert", "update"], ["insert", "insert"], ["delete"]]));
    let entries = &office.get(queue).expect(200)["entries"];
    assert_eq!(entries[0]["after"], json!({ "id": "2", "item": "<script>", "note": format!("{}…", &long[..2000]) }));
    assert_eq!((&entries[1]["before"]["item"], &entries[1]["after"]["item"]), (&json!("first"), &Value::Null));
    assert_eq!((&entries[4]["identity"], &entries[4]["after"]), (&json!({ "id": "3" }), &Value::Null));
    for query in ["limit=0", "limit=501", "after=x"] {
        office.get(&format!("{queue}?{query}")).refusal(400);
    }

    // Nothing that was shown keeps the table open.
    office.get("/api/tables/orders").expect(200);
    sites.sql(OFFICE, "EXECUTE PROCEDURE sp_PackTable('orders')");
    assert!(office.job("retry", json!({}))["error"]["message"].as_str().unwrap().contains("paused"));
    office.post(&format!("{NORTH}/resume"), json!({})).expect(200);
    office.result("retry", json!({}));
    assert_eq!(office.get(queue).expect(200), json!({ "entries": [], "next": null }));
}

#[test]
fn differences_are_found_and_repaired_and_the_target_logs_what_it_lost() {
    let sites = Sites::subscribed();
    sites.sql(BRANCH, "UPDATE orders SET item = 'drifted'; INSERT INTO orders (id) VALUES (7)");
    let daemon = sites.serve(&[]);
    let office = daemon.administrator(OFFICE);
    let verified = &office.result("verify", json!({}))["tables"][0];
    assert_eq!((&verified["different"], &verified["extra"], &verified["remaining"]), (&json!(1), &json!(1), &json!(2)));
    for work in ["repair", "snapshot"] {
        office.post(&format!("{NORTH}/{work}"), json!({})).refusal(428);
        office.post(&format!("{NORTH}/{work}"), json!({ "confirm": true, "delte": true })).refusal(400);
    }
    assert_eq!(office.result("snapshot", json!({ "confirm": true }))["tables"][0]["remaining"], 1);
    let repair = office.job("repair", json!({ "confirm": true }));
    assert_eq!((&repair["result"]["tables"][0]["remaining"], repair["progress"].is_object()), (&json!(0), true));
    sites.run(&["verify", OFFICE, "north"]);
    let jobs = office.get("/api/jobs").expect(200);
    let kinds: Vec<_> = jobs["jobs"].as_array().unwrap().iter().map(|job| &job["kind"]).collect();
    assert_eq!(kinds, ["repair", "snapshot", "verify"]);

    let branch = daemon.administrator(BRANCH);
    assert_eq!(branch.get("/api/jobs").expect(200)["jobs"], json!([]));
    branch.get(&format!("/api/jobs/{}", repair["id"])).refusal(404);
    let lost = pages(&branch, "/api/conflicts?limit=1", "before", "target");
    assert_eq!((&lost[0][0]["id"], &lost[1][0]["item"]), (&json!("7"), &json!("drifted")));
    branch.until("/api/subscriptions", |all| all["conflicts"] == 2);
}

#[test]
fn a_repair_that_is_cancelled_before_it_begins_changes_nothing() {
    let sites = Sites::subscribed();
    sites.sql(BRANCH, "UPDATE orders SET item = 'drifted'");
    let daemon = sites.serve(&[]);
    let office = daemon.administrator(OFFICE);
    // The job waits for this command, and so cannot end before it is cancelled.
    let (os, settings) = (RealOs::shared(), std::sync::Arc::new(ace::storage::Settings::default()));
    let mut site = Site::open(os.clone(), settings.clone(), &sites.path(OFFICE).canonicalize().unwrap()).unwrap();
    let command = Errand::begin_within(PATIENCE, &mut site, &ace::net::connector(os, settings), "north").unwrap();
    let job = office.post(&format!("{NORTH}/repair"), json!({ "confirm": true })).expect(202);
    assert_eq!((&job["state"], &job["can_cancel"]), (&json!("running"), &json!(true)));
    assert!(office.post(&format!("{NORTH}/verify"), json!({})).refusal(409).contains("(repair) is at work"));
    office.post(&format!("/api/jobs/{}/cancel", job["id"]), json!({})).expect(200);
    drop(command);
    assert_eq!(office.end_of(&job)["state"], "cancelled");
    assert_eq!(office.result("verify", json!({}))["tables"][0]["different"], 1);
}

#[test]
fn logs_are_read_back_across_their_files_and_past_lines_that_are_torn_or_huge() {
    let sites = Sites::new();
    let line = |number: u32, filling: usize| {
        format!("{}\n", json!({ "table": "orders", "lsn": number, "x": "x".repeat(filling) }))
    };
    let log = sites.path("office/sales.conflicts.log");
    fs::write(sites.path("office/sales.conflicts.log.900"), line(1, 0)).unwrap();
    fs::write(sites.path("office/sales.conflicts.log.1000"), line(2, 70_000) + "{\"torn\n" + &line(3, 0)).unwrap();
    fs::write(&log, line(4, 0) + &line(0, 1 << 20) + &line(5, 200_000)).unwrap();
    let daemon = sites.serve(&[]);
    let office = daemon.administrator(OFFICE);
    assert_eq!(pages(&office, "/api/conflicts?limit=2", "before", "lsn"), json!([[5, null], [4, 3], [2, 1]]));
    let first = office.get("/api/conflicts?limit=2").expect(200);
    assert_eq!(first["entries"][1], json!({ "omitted_bytes": line(0, 1 << 20).len() }));
    office.until("/api/subscriptions", |all| all["conflicts"] == 3);

    // Neither a cursor nor the count is upset by a rotation.
    fs::File::options().append(true).open(&log).unwrap().write_all(line(6, 0).as_bytes()).unwrap();
    fs::rename(&log, sites.path("office/sales.conflicts.log.1100")).unwrap();
    fs::write(&log, line(7, 0)).unwrap();
    let next = format!("/api/conflicts?before={}", first["next"].as_str().unwrap());
    assert_eq!(office.get(&next).expect(200)["entries"][0]["lsn"], 4);
    office.until("/api/subscriptions", |all| all["conflicts"] == 5);
}

#[test]
fn a_target_shows_who_feeds_it() {
    let sites = Sites::subscribed();
    let alone = sites.serve_only(&["--data", "branch", "--listen", "127.0.0.1:0", "--console", "127.0.0.1:0"]);
    let picture = alone.administrator("sales.add").until("/api/sites", |all| all["links"][0].is_object());
    let (source, link) = (&picture["sites"][1], &picture["links"][0]);
    assert_eq!((&source["kind"], &link["from"], &link["to"]), (&json!("source"), &source["id"], &json!("self")));
    assert_eq!((&link["verdict"], &link["rows_applied"]), (&Value::Null, &json!(1)));
    drop(alone);

    let both = sites.serve(&[]);
    let picture = both.administrator(BRANCH).until("/api/sites", |all| all["links"][0]["verdict"] == "current");
    assert_eq!((&picture["sites"][1]["name"], &picture["links"][0]["subscription"]), (&json!(OFFICE), &json!("north")));

    // A site that is both a target and a source is drawn once.
    sites.run(&["publish", BRANCH]);
    sites.run(&["subscribe", BRANCH, "../office/sales.add", "--name", "back", "--no-snapshot"]);
    let picture = both.administrator(OFFICE).until("/api/sites", |all| all["links"][1]["subscription"] == "back");
    assert_eq!(picture["sites"].as_array().unwrap().len(), 2);
    assert_eq!(picture["links"][0]["to"], picture["links"][1]["from"]);
}

#[test]
fn every_file_of_the_pages_is_served_and_the_daemon_stops_cleanly() {
    let sites = Sites::new();
    let config = format!("[replication]\ndictionaries = {OFFICE}, {BRANCH}\n[console]\nlisten = 127.0.0.1:0\n");
    fs::write(sites.path("own.ini"), config).unwrap();
    let daemon = sites.serve_only(&["--config", "own.ini"]);
    assert_eq!(daemon.client.get("/api").expect(200)["dictionaries"], json!([OFFICE, BRANCH]));
    for file in entries_of(&root().join("console/site")) {
        let reply = daemon.client.get(&format!("/{}", file.file_name().unwrap().display()));
        assert!(reply.body == fs::read_to_string(&file).unwrap(), "{} is not in PAGES", file.display());
    }
    assert!(daemon.client.get("/").head.contains("content-type: text/html"));
    run(std::process::Command::new("sh").arg("-c").arg(format!("kill {}", daemon.process.id())));
    let output = daemon.process.finish(PATIENCE).unwrap();
    assert!(output.ends_with(&format!("console on http://{}\nstopped\n", daemon.client.address)), "{output}");
}
