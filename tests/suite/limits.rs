//! The server's limits in `docs/limits.md`, met over real sockets. `abi-tests/limits.c` meets the library's.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use ace::dictionary::ClientProof;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::library::Connection;
use crate::support::server::Server;
use crate::support::{PATIENCE, wait_until};

const GREETING: u8 = 1;
const PROOF: u8 = 3;
const WELCOME: u8 = 4;
const REFUSAL: u8 = 5;
const REQUEST: u8 = 6;

/// `settings` are lines of `[server]`.
fn serve(settings: &str) -> (Server, TempDir) {
    let folder = TempDir::new().unwrap();
    drop(Connection::create_dictionary(&folder.path().join("shop.add")));
    let config = folder.path().join("deuce.ini");
    fs::write(&config, format!("[server]\n{settings}\n")).unwrap();
    (Server::start_with(folder.path(), |command| command.arg("--config").arg(config)), folder)
}

/// Written from `docs/protocol.md`.
struct Client(TcpStream);

impl Client {
    fn connect(server: &Server) -> Self {
        let stream = TcpStream::connect(server.address()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(stream)
    }

    fn announce(&mut self, kind: u8, length: usize) -> Vec<u8> {
        let start = [&[kind], &(length as u32).to_le_bytes()[..]].concat();
        self.0.write_all(&start).unwrap();
        start
    }

    fn send(&mut self, kind: u8, payload: &[u8]) {
        let crc = crc32c::crc32c_append(crc32c::crc32c(&self.announce(kind, payload.len())), payload);
        self.0.write_all(&[&crc.to_le_bytes(), payload].concat()).unwrap();
    }

    fn receive(&mut self) -> (u8, Vec<u8>) {
        let mut header = [0; 9];
        self.0.read_exact(&mut header).unwrap();
        let mut payload = vec![0; u32::from_le_bytes(header[1..5].try_into().unwrap()) as usize];
        self.0.read_exact(&mut payload).unwrap();
        (header[0], payload)
    }

    /// The code and text of a refusal are the error.
    fn expect(&mut self) -> Result<(u8, Vec<u8>), (u64, String)> {
        let (kind, payload) = self.receive();
        let json: Value = serde_json::from_slice(&payload).unwrap();
        if kind == REFUSAL {
            Err((json["code"].as_u64().unwrap(), json["message"].to_string()))
        } else {
            Ok((kind, payload))
        }
    }

    fn log_in(server: &Server, password: &str) -> Result<Self, (u64, String)> {
        let mut client = Self::connect(server);
        let greeting = json!({
            "version": 1, "stream": "replication", "dictionary": "shop.add", "user": "adssys", "nonce": "00".repeat(16),
        });
        let greeting = greeting.to_string().into_bytes();
        client.send(GREETING, &greeting);
        let (_, challenge) = client.expect()?;
        let transcript = [&(greeting.len() as u32).to_le_bytes(), &greeting[..], &challenge].concat();
        let challenge: Value = serde_json::from_slice(&challenge).unwrap();
        let salt = hex::decode(challenge["salt"].as_str().unwrap()).unwrap();
        let proof = ClientProof::new(password, &salt, challenge["iterations"].as_u64().unwrap() as u32, &transcript);
        client.send(PROOF, json!({ "proof": hex::encode(proof.unwrap().proof) }).to_string().as_bytes());
        assert_eq!(client.expect()?.0, WELCOME);
        Ok(client)
    }

    #[track_caller]
    fn assert_refused(&mut self, code: u64, cause: &str) {
        let refusal = self.expect().unwrap_err();
        assert!(refusal.0 == code && refusal.1.contains(cause), "{refusal:?}");
    }
}

#[test]
fn a_frame_over_the_limit_is_refused_before_its_payload_is_sent() {
    let (server, _folder) = serve("");
    let mut stranger = Client::connect(&server);
    stranger.announce(GREETING, (8 << 10) + 1);
    stranger.assert_refused(7139, "the limit is 8192");

    let mut client = Client::log_in(&server, "").unwrap();
    client.send(REQUEST, &vec![6; 4 << 20]);
    assert_eq!(client.expect().unwrap().1, b"\"alive\"");
    client.announce(REQUEST, (4 << 20) + 1);
    client.assert_refused(7139, "the limit is 4194304");
}

#[test]
fn a_full_server_says_so_until_a_client_leaves() {
    let (server, _folder) = serve("max_connections = 2");
    let mut clients = Vec::new();
    wait_until("two are logged in", || {
        clients.extend(Client::log_in(&server, ""));
        clients.len() == 2
    });
    Client::connect(&server).assert_refused(7033, "max_connections is 2");
    clients.pop();
    wait_until("there is room again", || Client::log_in(&server, "").is_ok());
}

#[test]
fn a_peer_that_never_logs_in_is_dropped() {
    let (server, _folder) = serve("login_timeout_seconds = 1");
    Client::connect(&server).assert_refused(6610, "the login took more than 1 s");
}

#[test]
fn a_peer_that_is_idle_or_stops_in_mid_frame_is_dropped() {
    let (server, _folder) = serve("idle_timeout_seconds = 1");
    let [idle, mut half_open] = [(); 2].map(|()| Client::log_in(&server, "").unwrap());
    let started = Instant::now();
    half_open.announce(REQUEST, 100);
    for mut client in [idle, half_open] {
        client.assert_refused(6610, "silent for 1 s");
        assert_eq!(client.0.read(&mut [0]).unwrap(), 0);
    }
    assert!((Duration::from_secs(1)..Duration::from_secs(30)).contains(&started.elapsed()));
}

#[test]
fn ten_failed_logins_lock_out_even_the_right_password() {
    let (server, _folder) = serve("");
    for _ in 0..10 {
        assert_eq!(Client::log_in(&server, "guess").err().unwrap().0, 7078);
    }
    let refusal = Client::log_in(&server, "").err().unwrap();
    assert!(refusal.0 == 7113 && refusal.1.contains("try again in 60 s"), "{refusal:?}");
}
