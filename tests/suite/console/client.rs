//! HTTP by hand, so that a test chooses every header.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;

use ace::os::RealOs;
use ace::replication::catalog::Trust;
use serde_json::{Value, json};

use crate::support::{PATIENCE, poll};

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

impl Reply {
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn refusal(self, status: u16) -> String {
        self.expect(status)["error"]["message"].as_str().unwrap().to_owned()
    }
}

#[derive(Clone)]
pub struct Client {
    pub address: SocketAddr,
    /// With it the client speaks TLS, and trusts this file.
    pub authority: Option<PathBuf>,
    pub token: String,
}

fn exchange(mut stream: impl Read + Write, request: &str) -> Reply {
    let mut bytes = Vec::new();
    // A server that refuses early does not read the rest, and the connection is then reset after its answer.
    let outcome = (stream.write_all(request.as_bytes()), stream.read_to_end(&mut bytes));
    let text = String::from_utf8(bytes).unwrap();
    let (head, body) = text.split_once("\r\n\r\n").unwrap_or_else(|| panic!("no answer: {outcome:?}"));
    Reply { status: head[9..12].parse().unwrap(), head: head.to_lowercase(), body: body.to_owned() }
}

impl Client {
    /// `headers` replace the usual ones of their names.
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let usual = [
            ("Host", &*self.address.to_string()),
            ("Connection", "close"),
            ("Content-Type", "application/json"),
            ("Content-Length", &body.len().to_string()),
            ("Authorization", &format!("Bearer {}", self.token)),
        ];
        let all = usual.iter().filter(|(name, _)| headers.iter().all(|(own, _)| own != name)).chain(headers);
        let lines: String = all.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let request = format!("{method} {path} HTTP/1.1\r\n{lines}\r\n{body}");
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let Some(authority) = &self.authority else { return exchange(stream, &request) };
        let trust = Trust::CaFile(authority.display().to_string());
        match ace::net::tls_client(&RealOs::shared(), "/".as_ref(), "127.0.0.1", &trust).unwrap() {
            rustls::Connection::Client(tls) => exchange(rustls::StreamOwned::new(tls, stream), &request),
            rustls::Connection::Server(_) => unreachable!(),
        }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, &[], "")
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, &[], &body.to_string())
    }

    pub fn delete(&self, path: &str, body: Value) -> Reply {
        self.send("DELETE", path, &[], &body.to_string())
    }

    pub fn try_login(&self, dictionary: &str, user: &str, password: &str) -> Reply {
        self.post("/api/login", json!({ "dictionary": dictionary, "user": user, "password": password }))
    }

    #[track_caller]
    pub fn log_in(&self, dictionary: &str, user: &str, password: &str) -> Self {
        let session = self.try_login(dictionary, user, password).expect(200);
        Self { token: session["token"].as_str().unwrap().to_owned(), ..self.clone() }
    }

    /// The first answer of which `holds` is true, whatever its status.
    #[track_caller]
    pub fn until(&self, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let mut last = Value::Null;
        let found = poll(PATIENCE, || {
            last = serde_json::from_str(&self.get(path).body).unwrap();
            holds(&last).then_some(())
        });
        assert!(found.is_some(), "{path} stays {last}");
        last
    }

    /// The subscription `north`, once it has this reason for its verdict.
    #[track_caller]
    pub fn north_is(&self, reason: &str) -> Value {
        self.until(super::NORTH, |own| own["reason"] == reason)
    }

    /// What blocks `north`, once its target has shown its rows.
    #[track_caller]
    pub fn blocking(&self) -> Value {
        let is_whole = |own: &Value| own["blocking"].is_object() && own["blocking"]["target"]["unavailable"].is_null();
        self.until(&format!("{}/blocking", super::NORTH), is_whole)["blocking"].take()
    }

    /// Starts a job on `north`, and returns it when it has ended.
    #[track_caller]
    pub fn job(&self, work: &str, body: Value) -> Value {
        self.end_of(&self.post(&format!("{}/{work}", super::NORTH), body).expect(202))
    }

    #[track_caller]
    pub fn end_of(&self, job: &Value) -> Value {
        self.until(&format!("/api/jobs/{}", job["id"]), |job| job["state"] != "running")
    }

    /// The result of a job that must succeed.
    #[track_caller]
    pub fn result(&self, work: &str, body: Value) -> Value {
        let mut job = self.job(work, body);
        assert_eq!(job["state"], "done", "{job}");
        job["result"].take()
    }
}
