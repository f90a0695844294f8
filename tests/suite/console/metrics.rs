//! `/metrics` and `/health`, which need no login.

use std::fs;

use serde_json::json;

use super::client::Client;
use super::sites::Sites;
use super::{BRANCH, NORTH, OFFICE};
use crate::support::{root, wait_until};

const OF_OFFICE: &str = r#"dictionary="office/sales.add""#;
const OF_NORTH: &str = r#"dictionary="office/sales.add",subscription="north""#;

fn metric(client: &Client, name: &str, labels: &str) -> Option<f64> {
    let start = format!("deuce_{name}{{{labels}}} ");
    client.get("/metrics").body.lines().find_map(|line| line.strip_prefix(&start)?.parse().ok())
}

/// Waits until `/health` gives this reason alone, or none.
#[track_caller]
fn await_health(client: &Client, reason: Option<&str>) {
    let is_given = |health: &serde_json::Value| health["problems"][0]["reason"].as_str() == reason;
    let health = client.until("/health", |health| is_given(health) && health["problems"][1].is_null());
    assert_eq!(health["healthy"], reason.is_none());
    assert_eq!(client.get("/health").status, if reason.is_some() { 503 } else { 200 });
}

#[test]
fn a_blocked_subscription_fails_the_check_and_shows_no_row() {
    let sites = Sites::subscribed();
    let daemon = sites.serve(&[]);
    let client = &daemon.client;
    await_health(client, None);
    assert_eq!(metric(client, "repl_healthy", OF_NORTH), Some(1.0));
    sites.clash();
    await_health(client, Some("blocked"));
    let problem = json!({ "dictionary": OFFICE, "subscription": "north", "reason": "blocked" });
    assert_eq!(
        client.get("/health").expect(503),
        json!({ "healthy": false, "subscriptions": 1, "problems": [problem] })
    );
    let expected = [
        ("repl_healthy", OF_NORTH, 0.0),
        ("repl_backlog_rows", OF_NORTH, 1.0),
        ("repl_apply_errors_total", OF_NORTH, 1.0),
        ("repl_state", &format!(r#"{OF_NORTH},state="blocked""#), 1.0),
        ("repl_state", &format!(r#"{OF_NORTH},state="active""#), 0.0),
        ("repl_rows_applied_total", &format!(r#"{OF_NORTH},operation="insert""#), 1.0),
        ("repl_enqueue_failures_total", OF_OFFICE, 0.0),
    ];
    for (name, labels, value) in expected {
        assert_eq!(metric(client, name, labels), Some(value), "{name}");
    }
    wait_until("the lag shows", || metric(client, "repl_lag_seconds", OF_NORTH) > Some(0.0));
    let queue_bytes = fs::metadata(sites.path("office/sales.replq")).unwrap().len() as f64;
    assert!(metric(client, "repl_queue_bytes", OF_OFFICE).is_some_and(|bytes| bytes > 0.0 && bytes <= queue_bytes));
    let page = client.get("/metrics").body;
    assert!(!["ours", "theirs", "id = 2", "orders"].iter().any(|text| page.contains(text)), "{page}");

    // The rules and the manual name only metrics that exist, and the manual names all.
    let names_in = |text: &str| -> Vec<String> {
        let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.filter(|word| word.starts_with("deuce_")).map(str::to_owned).collect()
    };
    let [rules, manual] = ["packaging/deuce-alerts.yml", "docs/monitoring.md"]
        .map(|file| names_in(&fs::read_to_string(root().join(file)).unwrap()));
    let served = names_in(&page);
    assert_eq!(rules.iter().chain(&manual).find(|name| !served.contains(name)), None);
    assert_eq!(served.iter().find(|name| !manual.contains(name)), None);

    sites.sql(BRANCH, "DELETE FROM orders WHERE id = 2");
    sites.run(&["retry", OFFICE, "north"]);
    await_health(client, None);
}

#[test]
fn a_pause_is_healthy_until_a_change_has_waited_too_long() {
    let sites = Sites::new();
    sites.run(&["publish", OFFICE]);
    let name = r#"a "b" \n"#;
    sites.run(&["subscribe", OFFICE, "../branch/sales.add", "--name", name, "--no-verify"]);
    sites.run(&["pause", OFFICE, name]);
    let daemon = sites.serve(&["--max-lag", "1"]);
    await_health(&daemon.client, None);
    sites.sql(OFFICE, "INSERT INTO orders (id) VALUES (2)");
    await_health(&daemon.client, Some("lagging"));
    let labels = format!(r#"{OF_OFFICE},subscription="a \"b\" \\n""#);
    assert_eq!(metric(&daemon.client, "repl_backlog_rows", &labels), Some(1.0));
}

#[test]
fn a_gap_fails_the_check_even_behind_a_pause_until_a_repair() {
    let sites = Sites::subscribed();
    sites.run(&["pause", OFFICE, "north"]);
    sites.sql(OFFICE, "INSERT INTO orders (id) VALUES (2)");
    let queue = sites.path("office/sales.replq");
    fs::remove_file(&queue).unwrap();
    fs::create_dir(&queue).unwrap();
    sites.sql(OFFICE, "INSERT INTO orders (id) VALUES (3)");
    fs::remove_dir(&queue).unwrap();
    let daemon = sites.serve(&[]);
    await_health(&daemon.client, Some("gap"));
    assert!(metric(&daemon.client, "repl_enqueue_failures_total", OF_OFFICE) >= Some(1.0));
    sites.run(&["resume", OFFICE, "north"]);
    await_health(&daemon.client, Some("needs_resync"));
    let office = daemon.administrator(OFFICE);
    assert_eq!(office.result("repair", json!({ "confirm": true }))["tables"][0]["missing"], 2);
    await_health(&daemon.client, None);
}

#[test]
fn a_snapshot_that_cannot_reach_its_target_fails_the_check() {
    let sites = Sites::new();
    sites.run(&["publish", OFFICE]);
    sites.sql(OFFICE, "EXECUTE PROCEDURE sp_CreateSubscription('north', 'tables', '../absent.add?snapshot=true')");
    let daemon = sites.serve(&[]);
    await_health(&daemon.client, Some("failing"));
    assert_eq!(daemon.administrator(OFFICE).north_is("failing")["verdict"], "stopped");
    // The rows that it has yet to copy never show as lag.
    sites.run(&["pause", OFFICE, "north"]);
    await_health(&daemon.client, Some("paused"));
}

#[test]
fn articles_that_queue_nothing_are_shown() {
    let sites = Sites::new();
    sites.sql(OFFICE, "CREATE TABLE notes (id Integer PRIMARY KEY)");
    sites.run(&["publish", OFFICE]);
    sites.run(&["subscribe", OFFICE, "../branch/sales.add", "--name", "north", "--no-verify"]);
    let daemon = sites.serve(&[]);
    let office = daemon.administrator(OFFICE);
    let disable = |article| {
        sites
            .sql(OFFICE, &format!("EXECUTE PROCEDURE sp_ModifyArticleProperty('tables', '{article}', 'ENABLED', 'no')"))
    };
    disable("notes");
    office.until(NORTH, |own| own["warning"].as_str().is_some_and(|text| text.contains("disabled article")));
    assert_eq!(metric(&office, "repl_disabled_articles", OF_NORTH), Some(1.0));
    disable("orders");
    office.north_is("disabled");
}

#[test]
fn a_source_that_vanishes_is_not_forgotten_as_a_mere_target_is() {
    let sites = Sites::subscribed();
    let daemon = sites.serve_only(&["--data", ".", "--listen", "127.0.0.1:0", "--console", "127.0.0.1:0"]);
    daemon.administrator(OFFICE).north_is("current");
    daemon.administrator(BRANCH);
    fs::rename(sites.path("office"), sites.path("away")).unwrap();
    fs::rename(sites.path("branch"), sites.path("gone")).unwrap();
    wait_until("the branch is forgotten", || !daemon.client.get("/metrics").body.contains(BRANCH));
    await_health(&daemon.client, Some("unreadable"));
}

#[test]
fn a_dictionary_that_cannot_be_read_is_not_healthy() {
    let sites = Sites::subscribed();
    let daemon = sites.serve(&[]);
    await_health(&daemon.client, None);
    fs::rename(sites.path("office"), sites.path("away")).unwrap();
    await_health(&daemon.client, Some("unreadable"));
    assert_eq!(metric(&daemon.client, "dictionary_up", OF_OFFICE), Some(0.0));
    assert_eq!(metric(&daemon.client, "repl_healthy", OF_NORTH), Some(0.0));
    fs::rename(sites.path("away"), sites.path("office")).unwrap();
    await_health(&daemon.client, None);
}
