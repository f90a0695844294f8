//! Logins, and what each user may see and do.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;

use serde_json::json;

use super::sites::Sites;
use super::{BRANCH, NORTH, OFFICE};
use crate::support::process::run;
use crate::support::{PATIENCE, poll};

const USERS: &str = "EXECUTE PROCEDURE sp_ModifyDatabase('VERIFY_ACCESS_RIGHTS', 'TRUE');
                     EXECUTE PROCEDURE sp_CreateUser('ann', 'her secret', NULL)";

/// The calls on `north` that show or send its rows.
const WITH_ROWS: [(&str, &str); 9] = [
    ("GET", "/blocking"),
    ("GET", "/queue"),
    ("GET", "/skipped"),
    ("DELETE", "/skipped/1"),
    ("POST", "/skipped/1/replay"),
    ("POST", "/skip"),
    ("POST", "/verify"),
    ("POST", "/snapshot"),
    ("POST", "/repair"),
];

#[test]
fn a_login_is_checked_and_guesses_are_throttled() {
    let sites = Sites::new();
    sites.sql(OFFICE, &format!("{USERS}; EXECUTE PROCEDURE sp_ModifyDatabase('LOG_IN_REQUIRED', 'TRUE')"));
    let daemon = sites.serve(&[]);
    let stranger = &daemon.client;
    for path in ["/api/session", "/api/subscriptions", "/api/sites", "/api/errors", "/api/jobs"] {
        stranger.get(path).refusal(401);
    }
    let refusals = ["ann", "nobody", "adssys"].map(|user| stranger.try_login(OFFICE, user, "a guess").refusal(401));
    assert!(refusals.iter().all(|refusal| *refusal == refusals[0]));
    stranger.try_login(OFFICE, "", "").refusal(401);
    let ann = stranger.log_in(OFFICE, "ANN", "her secret");
    let session = ann.get("/api/session").expect(200);
    assert_eq!((&session["user"], &session["is_administrator"]), (&json!("ann"), &json!(false)));
    ann.post("/api/logout", json!({})).expect(200);
    ann.get("/api/session").refusal(401);

    let failures = (0..100).take_while(|_| stranger.try_login(OFFICE, "ann", "a guess").status == 401).count();
    assert!((9..100).contains(&failures), "{failures}");
    let first = daemon.administrator(OFFICE);
    assert_eq!(first.get("/api/errors").expect(200)["entries"][0]["event"], "login_failed");
    let log = fs::read_to_string(sites.path("office/sales.errors.log")).unwrap() + &daemon.process.errors();
    assert!(!log.contains("guess") && !log.contains("secret"), "{log}");

    let later: Vec<_> = (0..16).map(|_| daemon.administrator(OFFICE)).collect();
    assert_eq!([&first, &later[0]].map(|client| client.get("/api/session").status), [401, 200]);
}

#[test]
fn a_session_ends_when_its_login_would_fail() {
    let sites = Sites::new();
    sites.sql(OFFICE, USERS);
    let daemon = sites.serve(&[]);
    let changes = [
        "sp_DropUser('ann'); EXECUTE PROCEDURE sp_CreateUser('ann', 'her secret', NULL)",
        "sp_ModifyUserProperty('ann', 'USER_PASSWORD', 'her secret')",
        "sp_ModifyUserProperty('ann', 'LOGINS_DISABLED', 'TRUE')",
    ];
    for change in changes {
        let ann = daemon.client.log_in(OFFICE, "ann", "her secret");
        ann.get("/api/session").expect(200);
        sites.sql(OFFICE, &format!("EXECUTE PROCEDURE {change}"));
        ann.get("/api/session").refusal(401);
    }
    assert!(daemon.client.try_login(OFFICE, "ann", "her secret").refusal(401).contains("disabled"));
}

#[test]
fn each_right_opens_what_it_should_from_the_next_call() {
    let sites = Sites::subscribed();
    sites.clash();
    sites.sql(OFFICE, USERS);
    let daemon = sites.serve(&[]);
    let (office, ann) = (daemon.administrator(OFFICE), daemon.client.log_in(OFFICE, "ann", "her secret"));
    office.north_is("blocked");
    let verification = format!("/api/jobs/{}", office.job("verify", json!({}))["id"]);
    let refuses = |calls: &[(&str, &str)]| {
        for (method, rest) in calls {
            ann.send(method, &format!("{NORTH}{rest}"), &[], r#"{"confirm": true}"#).refusal(403);
        }
    };

    for list in ["subscriptions", "publications", "tables", "jobs"] {
        assert_eq!(ann.get(&format!("/api/{list}")).expect(200)[list], json!([]));
    }
    let hidden = [&ann, &office].map(|user| user.get("/api/subscriptions").expect(200)["hidden_subscriptions"].take());
    assert_eq!(hidden, [1, 0]);
    assert_eq!(ann.get("/api/sites").expect(200)["links"], json!([]));
    for path in [NORTH, &format!("{NORTH}/history"), &verification] {
        ann.get(path).refusal(404);
    }
    refuses(&WITH_ROWS);
    refuses(&[("POST", "/pause"), ("POST", "/resume"), ("POST", "/retry"), ("POST", "/test"), ("DELETE", "")]);
    ann.post("/api/publications", json!({ "name": "own" })).refusal(403);
    ann.post("/api/publications/tables/articles", json!({ "table": "orders", "name": "again" })).refusal(403);
    ann.delete("/api/publications/tables/articles/orders", json!({ "confirm": true })).refusal(403);
    ann.delete("/api/publications/tables", json!({ "confirm": true })).refusal(403);
    ann.post("/api/test-connection", json!({ "target": "../branch/sales.add" })).refusal(403);

    // She may steer it, but one column is closed to her.
    sites.sql(
        OFFICE,
        "GRANT ALTER ON north TO ann; GRANT CREATE SUBSCRIPTION TO ann;
         GRANT SELECT ON orders TO ann; REVOKE SELECT (note) ON orders FROM ann",
    );
    refuses(&WITH_ROWS);
    ann.get("/api/tables/orders").refusal(403);
    let new = json!({ "name": "south", "publication": "tables", "target": "../branch/sales.add", "mode": "LOG_ONLY", "snapshot": false });
    ann.post("/api/subscriptions", new.clone()).refusal(403);
    let north = ann.north_is("blocked");
    assert_eq!(north["actions"], json!(["pause", "retry", "test"]));
    let shown =
        [north, ann.job("retry", json!({})), ann.get(&verification).expect(200), ann.get("/api/jobs").expect(200)];
    assert!(shown.iter().all(|answer| !answer.to_string().contains("id = 2")), "{shown:?}");

    sites.sql(OFFICE, "GRANT SELECT ON orders TO ann");
    assert!([NORTH, &verification].iter().all(|path| ann.get(path).body.contains("id = 2")));
    assert_eq!(ann.blocking()["change"]["after"]["note"], "sent");
    ann.post("/api/subscriptions", new).expect(201);
    ann.delete("/api/subscriptions/south", json!({ "confirm": true })).expect(200);
    refuses(&[("DELETE", "")]);
    ann.get("/api/errors").refusal(403);
}

#[test]
fn what_was_kept_of_a_table_stays_closed_when_its_article_is_dropped() {
    let sites = Sites::subscribed();
    sites.clash();
    sites.run(&["skip", OFFICE, "north"]);
    sites.sql(OFFICE, &format!("{USERS}; GRANT ALTER ON north TO ann"));
    let daemon = sites.serve(&[]);
    let (office, ann) = (daemon.administrator(OFFICE), daemon.client.log_in(OFFICE, "ann", "her secret"));
    let verification = format!("/api/jobs/{}", office.job("verify", json!({}))["id"]);
    office.delete("/api/publications/tables/articles/orders", json!({ "confirm": true })).expect(200);
    for path in [verification, format!("{NORTH}/skipped")] {
        let quotes_row = [&office, &ann].map(|user| user.get(&path).expect(200).to_string().contains("id = 2"));
        assert_eq!(quotes_row, [true, false], "{path}");
    }
    ann.post(&format!("{NORTH}/skipped/1/replay"), json!({})).refusal(403);
    ann.delete(&format!("{NORTH}/skipped/1"), json!({ "confirm": true })).refusal(403);
}

#[test]
fn a_configured_password_is_sent_only_where_an_administrator_says() {
    let sites = Sites::new();
    sites.run(&["publish", OFFICE]);
    sites.sql(OFFICE, &format!("{USERS}; GRANT CREATE SUBSCRIPTION TO ann; GRANT SELECT ON orders TO ann"));
    let servers = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [hers, ours] = servers.each_ref().map(|server| format!("clickhouse://{}/shop", server.local_addr().unwrap()));
    let create = format!("EXECUTE PROCEDURE sp_CreateSubscription('north', 'tables', '{hers}', 'loader', 'hers')");
    run(sites.deuce(&["sql", OFFICE, "--user", "ann", "-c", &create]).env("DEUCE_PASSWORD", "her secret"));
    fs::write(sites.path("own.ini"), "[passwords]\nnorth = kept\n").unwrap();
    let _daemon = sites.serve(&["--config", "own.ini"]);
    let login_at = |server: TcpListener| {
        server.set_nonblocking(true).unwrap();
        let login = poll(PATIENCE, || {
            let mut lines = BufReader::new(server.accept().ok()?.0).lines().map_while(Result::ok);
            lines.find_map(|line| Some(line.split_once("Basic ")?.1.to_owned()))
        });
        login.unwrap()
    };
    let [her_server, our_server] = servers;
    assert_eq!(login_at(her_server), "bG9hZGVyOmhlcnM=", "loader:hers");
    sites.sql(OFFICE, &format!("EXECUTE PROCEDURE sp_ModifySubscriptionProperty('north', 'TARGET', '{ours}')"));
    assert_eq!(login_at(our_server), "bG9hZGVyOmtlcHQ=", "loader:kept");
}

#[test]
fn a_target_shows_rows_only_to_those_whom_it_lets_read_them() {
    let sites = Sites::subscribed();
    sites.clash();
    sites.sql(BRANCH, &format!("{USERS}; GRANT INSERT, UPDATE, SELECT (id) ON orders TO ann"));
    sites.sql(
        OFFICE,
        "EXECUTE PROCEDURE sp_ModifySubscriptionProperty('north', 'PASSWORD', 'her secret');
         EXECUTE PROCEDURE sp_ModifySubscriptionProperty('north', 'USER', 'ann')",
    );
    let daemon = sites.serve(&[]);
    let office = daemon.administrator(OFFICE);
    let lacks_right = |text: &str| text.contains("lacks the right");
    let shown = office.until(&format!("{NORTH}/blocking"), |own| {
        own["blocking"]["target"]["unavailable"].as_str().is_some_and(lacks_right)
    });
    let shown = shown.to_string() + &office.get("/api/subscriptions").body + &office.get("/api/sites").body;
    assert!(!shown.contains("theirs") && !shown.contains("secret"), "{shown}");

    sites.sql(BRANCH, "GRANT SELECT ON orders TO ann; EXECUTE PROCEDURE sp_CreateUser('bob', 'his', NULL)");
    office.result("skip", json!({ "lsn": office.blocking()["lsn"], "confirm": true }));
    office.result("repair", json!({ "confirm": true }));
    let conflicts_for = |user, password| daemon.client.log_in(BRANCH, user, password).get("/api/conflicts").expect(200);
    assert_eq!(conflicts_for("ann", "her secret")["entries"][0]["target"]["item"], "theirs");
    assert_eq!(conflicts_for("bob", "his")["entries"], json!([]));
}
