//! What the console refuses before it asks who is calling.

use std::fs;
use std::io::Read;
use std::net::TcpStream;

use serde_json::json;

use super::client::Client;
use super::sites::Sites;
use super::{BRANCH, OFFICE};
use crate::support::PATIENCE;
use crate::support::certificates::write_certificates;
use crate::support::process::{run, run_failing};

#[test]
fn other_hosts_and_other_sites_are_refused() {
    let sites = Sites::new();
    let daemon = sites.serve(&[]);
    let office = daemon.administrator(OFFICE);
    let own = format!("http://{}", office.address);
    let cases: [(&[(&str, &str)], u16); 13] = [
        (&[("Host", "LocalHost:9")], 200),
        (&[("Host", "[::1]")], 200),
        (&[("Origin", &own), ("Sec-Fetch-Site", "same-origin")], 200),
        (&[("Host", "other.invalid")], 421),
        (&[("Host", "localhost.other.invalid")], 421),
        (&[("Host", "other.invalid@localhost")], 421),
        (&[("Host", "")], 421),
        (&[("Host", "localhost"), ("Host", "other.invalid")], 421),
        (&[("Origin", "http://other.invalid")], 403),
        (&[("Origin", "http://127.0.0.1:1")], 403),
        (&[("Origin", "null")], 403),
        (&[("Sec-Fetch-Site", "cross-site")], 403),
        (&[("Sec-Fetch-Site", "same-site")], 403),
    ];
    for (headers, status) in cases {
        for path in ["/", "/metrics", "/api/subscriptions"] {
            let reply = office.send("GET", path, headers, "");
            assert_eq!(reply.status, status, "{path} with {headers:?}");
            for guard in ["default-src 'none'", "frame-ancestors 'none'", "nosniff", "no-store"] {
                assert!(reply.head.contains(guard), "{}", reply.head);
            }
            assert!(!reply.head.contains("access-control") && !reply.head.contains("unsafe"), "{}", reply.head);
        }
    }
    let link = [("Sec-Fetch-Site", "cross-site"), ("Sec-Fetch-Dest", "document")];
    assert_eq!(
        [office.send("GET", "/", &link, ""), office.send("GET", "/api", &link, "")].map(|it| it.status),
        [200, 403]
    );
    office.send("POST", "/api/publications", &[("Origin", "http://other.invalid")], r#"{"name": "p"}"#).refusal(403);
    assert_eq!(office.get("/api/publications").expect(200)["publications"], json!([]));
}

#[test]
fn malformed_requests_get_their_cause() {
    let sites = Sites::new();
    let daemon = sites.serve(&[]);
    let office = daemon.administrator(OFFICE);
    let post = |headers, body: &str| office.send("POST", "/api/publications", headers, body);
    post(&[("Content-Type", "text/plain")], r#"{"name": "p"}"#).refusal(415);
    post(&[], &format!(r#"{{"name": "p"{}}}"#, " ".repeat(65_536 - 12))).refusal(413);
    post(&[], &format!(r#"{{"name": "p"{}}}"#, " ".repeat(65_536 - 13))).expect(201);
    for (body, cause) in [("{", "not JSON"), ("[]", "object"), ("", "`name`"), (r#"{"name": "q", "x": 1}"#, "`x`")] {
        assert!(post(&[], body).refusal(400).contains(cause), "{body}");
    }
    post(&[], &"[".repeat(50_000)).refusal(400);
    assert_eq!(office.send("GET", "/", &[("X-Long", &"x".repeat(33_000))], "").status, 431);
    office.get("/api/subscriptions/%FF").refusal(400);
    office.get("/api/absent").refusal(404);
    office.get("/../Cargo.toml").refusal(404);
    office.get("/api/login").refusal(405);
    office.send("PUT", "/api/subscriptions", &[], "").refusal(405);
    for body in [r#""hunter2""#, r#"{"dictionary": "a.add", "password": ["hunter2"]}"#, r#"{"password": hunter2}"#] {
        assert!(!office.send("POST", "/api/login", &[], body).refusal(400).contains("hunter2"));
    }
}

#[test]
fn a_silent_connection_keeps_nobody_out_and_is_closed() {
    let sites = Sites::new();
    let daemon = sites.serve(&[]);
    let mut silent = TcpStream::connect(daemon.client.address).unwrap();
    daemon.client.get("/api").expect(200);
    silent.set_read_timeout(Some(PATIENCE)).unwrap();
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
}

#[test]
fn off_loopback_it_needs_tls_and_a_password() {
    let sites = Sites::new();
    let open = ["--replicate", OFFICE, "--console", "0.0.0.0:0"];
    assert!(run_failing(sites.deuce(&["serve", "--allow-plaintext"]).args(open)).contains("needs TLS"));
    write_certificates(&sites.path(""));
    let daemon = sites.serve_only(&[&open[..], &["--cert", "server.pem", "--key", "server.key"]].concat());
    assert!(daemon.process.output().contains("console on https://0.0.0.0:"));
    assert!(daemon.client.get("/health").refusal(400).contains("https://"));
    let secure = Client { authority: Some(sites.path("ca.pem")), ..daemon.client.clone() };
    secure.until("/health", |health| health["healthy"] == true);
    for user in ["adssys", ""] {
        assert!(secure.try_login("sales.add", user, "").refusal(401).contains("needs a user and a password"));
    }
    secure.try_login("sales.add", "adssys", "any").refusal(401);
    run(sites.deuce(&["password", OFFICE, "--replace"]).env("DEUCE_PASSWORD", "a secret"));
    let office = secure.log_in("sales.add", "adssys", "a secret");

    // Nor can its user have the daemon log in anywhere without one.
    sites.run(&["init", "office/second.add"]);
    let refusal = office.post("/api/test-connection", json!({ "target": "second.add" })).refusal(409);
    assert!(refusal.contains("only with a user and a password"), "{refusal}");
}

#[test]
fn it_answers_under_the_names_of_its_certificate_and_those_given() {
    let sites = Sites::new();
    write_certificates(&sites.path(""));
    let daemon = sites.serve(&["--cert", "misnamed.pem", "--key", "misnamed.key", "--console-host", "proxy.invalid"]);
    let status_for = |host| daemon.client.send("GET", "/", &[("Host", host)], "").status;
    assert_eq!(["elsewhere.invalid", "proxy.invalid:443", "other.invalid"].map(status_for), [200, 200, 421]);
    // Behind a proxy, callers are not local.
    daemon.client.try_login(OFFICE, "adssys", "").refusal(401);
    assert_eq!(daemon.client.get("/api").expect(200)["dictionaries"], json!([OFFICE]));
}

#[test]
fn a_request_that_shows_a_proxy_is_not_local() {
    let sites = Sites::new();
    write_certificates(&sites.path(""));
    let daemon = sites.serve(&["--cert", "misnamed.pem", "--key", "misnamed.key"]);
    let office = daemon.administrator(OFFICE);
    let login = json!({ "dictionary": OFFICE, "user": "adssys" }).to_string();
    let trial = json!({ "target": "../branch/sales.add" }).to_string();
    for sign in [("X-Forwarded-For", "127.0.0.1"), ("Via", "1.1 proxy"), ("Host", "elsewhere.invalid")] {
        assert!(office.send("POST", "/api/login", &[sign], &login).refusal(401).contains("a user and a password"));
        assert!(office.send("POST", "/api/test-connection", &[sign], &trial).refusal(409).contains("a password"));
        assert_eq!(office.send("GET", "/api", &[sign], "").expect(200)["dictionaries"], json!([OFFICE]));
    }
}

#[test]
fn no_name_leads_out_of_the_data_roots() {
    let sites = Sites::subscribed();
    let daemon = sites.serve_only(&["--data", "office", "--listen", "127.0.0.1:0", "--console", "127.0.0.1:0"]);
    let outside = sites.path(BRANCH).display().to_string();
    for name in ["../branch/sales.add", &outside, "orders.adt"] {
        assert!(daemon.client.try_login(name, "adssys", "").refusal(401).contains("serves no dictionary"));
    }
    let office = daemon.administrator("SALES.ADD");
    for target in ["../branch/sales.add", &outside, "duckdb://../branch/new.duckdb"] {
        let new = json!({ "name": "south", "publication": "tables", "target": target });
        for (path, body) in [("/api/test-connection", json!({ "target": target })), ("/api/subscriptions", new)] {
            let refusal = office.post(path, body).refusal(409);
            assert!(refusal.contains("outside the server's data roots"), "{refusal}");
        }
    }
    assert!(!fs::exists(sites.path("branch/new.duckdb")).unwrap());
    // What the operator has set up is the daemon's to reach.
    assert_eq!(office.result("verify", json!({}))["tables"][0]["rows"], 1);
}
