use std::fs;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use super::gate::Gate;
use super::login::{Entry, Login};
use super::roots::Roots;
use super::throttle::Throttle;
use crate::dictionary::ClientProof;
use crate::error::Result;
use crate::net::context::Context;
use crate::net::frame::Kind;
use crate::net::messages::{Challenge, Message, Proof, transcript};
use crate::os::RealOs;
use crate::session::Session;
use crate::session::config::ServerConfig;

fn address(text: &str) -> IpAddr {
    text.parse().unwrap()
}

/// No socket is opened: the gate is only told where one is bound.
fn gate(bound: &str, config: ServerConfig) -> Result<Arc<Gate>> {
    let (os, report) = (RealOs::shared(), Arc::new(|_: &str, _: &str| {}));
    let context = Context {
        served: Default::default(),
        os,
        settings: Arc::default(),
        report,
        stop: Default::default(),
        drivers: None,
        arrivals: Default::default(),
    };
    let config = ServerConfig { data_roots: vec![std::env::temp_dir()], ..config };
    Gate::new(context.into(), config, (address(bound), 6262).into(), Default::default(), None).map(Arc::new)
}

#[test]
fn failures_lock_out_an_account_then_an_address_for_a_minute() {
    let (mut throttle, now) = (Throttle::default(), Duration::from_secs(5));
    let (guesser, same_site, other) = (address("fd00::1"), address("fd00::2"), address("fd00:1::1"));
    for _ in 0..10 {
        throttle.check(now, guesser, Some([1; 16])).unwrap();
        throttle.record(now, guesser, Some([1; 16]));
    }
    assert_eq!(throttle.check(now, same_site, Some([1; 16])).unwrap_err().code, 7113);
    throttle.check(now, guesser, Some([2; 16])).unwrap();
    (0..90).for_each(|_| throttle.record(now, guesser, None));
    assert!(throttle.check(Duration::from_secs(64), guesser, None).is_err());
    throttle.check(now, other, Some([1; 16])).unwrap();
    throttle.check(Duration::from_secs(65), guesser, Some([1; 16])).unwrap();
}

#[test]
fn off_loopback_plaintext_and_anonymous_logins_must_be_asked_for() {
    assert!(gate("::1", ServerConfig::default()).unwrap().allows_anonymous(address("::1")));
    let error = gate("0.0.0.0", ServerConfig::default()).err().unwrap();
    assert!(error.message.contains("--allow-plaintext"), "{error}");
    let allow_anonymous_from = vec!["10.1.0.0/16".parse().unwrap()];
    let open =
        gate("0.0.0.0", ServerConfig { allow_plaintext: true, allow_anonymous_from, ..Default::default() }).unwrap();
    let allowed = ["10.1.2.3", "10.2.0.1", "127.0.0.1"].map(|peer| open.allows_anonymous(address(peer)));
    assert_eq!(allowed, [true, false, false]);
}

#[test]
fn one_address_cannot_fill_the_server_with_unfinished_logins() {
    let gate = gate("127.0.0.1", ServerConfig::default()).unwrap();
    let mut pending: Vec<_> = (0..32).map(|_| gate.admit(address("10.0.0.1"), 0).unwrap()).collect();
    assert_eq!(gate.admit(address("10.0.0.1"), 0).err().unwrap().code, 7033);
    assert!(gate.admit(address("10.0.0.2"), 0).is_ok());
    pending.pop();
    assert!(gate.admit(address("10.0.0.1"), 0).is_ok());
}

#[test]
fn names_stay_within_their_root() {
    let (os, folder) = (RealOs::shared(), tempfile::tempdir().unwrap());
    let top = os.canonical(folder.path()).unwrap();
    for file in ["data/Shop/a.add", "data/b.adt", "data2/secret.add", "shared/c.add"] {
        fs::create_dir_all(top.join(file).parent().unwrap()).unwrap();
        fs::write(top.join(file), "").unwrap();
    }
    #[cfg(unix)]
    for (link, to) in [("data/out", "data2"), ("data/link.add", "data2/secret.add"), ("data/table.add", "data/b.adt")] {
        std::os::unix::fs::symlink(top.join(to), top.join(link)).unwrap();
    }
    let shares = vec![("Sales".to_owned(), top.join("shared"))];
    let roots =
        Roots::new(&*os, &ServerConfig { data_roots: vec![top.join("data")], shares, ..Default::default() }).unwrap();
    assert_eq!(roots.find(&*os, "\\SHOP\\A.ADD").unwrap(), top.join("data/Shop/a.add"));
    assert_eq!(roots.find(&*os, "sales/c.add").unwrap(), top.join("shared/c.add"));
    let absolute = top.join("data2/secret.add");
    let outside =
        ["../data2/secret.add", "sales/../data2/secret.add", "OUT/secret.add", "link.add", absolute.to_str().unwrap()];
    for name in outside.into_iter().chain(["", "c.add", "b.adt", "table.add", "Shop", "C:a.add", "a\0.add"]) {
        assert_eq!(roots.find(&*os, name).unwrap_err().code, 7077, "{name}");
    }
}

#[test]
fn off_loopback_a_folder_is_open_only_to_the_networks_that_are_named() {
    let allow_anonymous_from = vec!["10.1.0.0/16".parse().unwrap()];
    let gate =
        gate("0.0.0.0", ServerConfig { allow_plaintext: true, allow_anonymous_from, ..Default::default() }).unwrap();
    let greeting = serde_json::json!({
        "version": 1, "stream": "session/1", "dictionary": "", "user": "adssys", "nonce": "00".repeat(16),
    });
    let greeting = serde_json::from_value(greeting).unwrap();
    let enter = |peer| super::login::enter_folder(&gate, (address(peer), 1).into(), &greeting).err().map(|it| it.code);
    assert_eq!(["10.1.2.3", "10.2.0.1"].map(enter), [None, Some(7078)]);
}

fn log_in(gate: &Gate, peer: &str, dictionary: &str) -> Session {
    let greeting = serde_json::json!({
        "version": 1, "stream": "session/1", "dictionary": dictionary, "user": "adssys", "nonce": "00".repeat(16),
    });
    let greeting = serde_json::from_value(greeting).unwrap();
    let (login, payload) = Login::begin(gate, (address(peer), 1).into(), greeting, b"").unwrap();
    let Challenge { salt, iterations, .. } = Challenge::decode(Kind::Challenge, &payload).unwrap();
    let proof = ClientProof::new("secret", &salt, iterations, &transcript(b"", &payload)).unwrap().proof;
    match login.finish(gate, Kind::Proof, &Proof { proof }.encode()).unwrap().0 {
        Entry::Session(admitted) => admitted.session,
        Entry::Replication(_) => panic!("it is no session"),
    }
}

#[test]
fn a_client_gets_no_blank_login_from_inside_that_the_door_would_refuse() {
    let (folder, os) = (tempfile::tempdir().unwrap(), RealOs::shared());
    let create = |name: &str| {
        let (connector, path) = (crate::net::connector(os.clone(), Arc::default()), folder.path().join(name));
        Session::create_dictionary(os.clone(), Arc::default(), connector, path.to_str().unwrap(), "").unwrap()
    };
    let call = |session: &mut Session, call: &str| session.execute(&format!("EXECUTE PROCEDURE {call}"), &[]).map(drop);
    let (mut own, mut open) = (create("own.add"), create("open.add"));
    for setup in [
        "sp_ModifyDatabase('ADMIN_PASSWORD', 'secret')",
        "sp_CreatePublication('stock')",
        "sp_CreateSubscription('anonymous', 'stock', 'north.add')",
        "sp_CreateSubscription('named', 'stock', 'north.add', 'adssys', 'key')",
    ] {
        call(&mut own, setup).unwrap();
    }
    call(&mut open, "sp_BackupDatabase('monday', NULL)").unwrap();
    let blank = [
        "sp_CreateSubscription('a', 'stock', 'open.add')",
        "sp_CreateSubscription('b', 'stock', 'open.add', 'adssys', '')",
        "sp_CreateSubscription('c', 'stock', 'open.add', '', 'key')",
        "sp_CreateSubscription('d', 'stock', 'tcp://localhost/open.add', 'adssys', '')",
        "sp_ModifySubscriptionProperty('anonymous', 'TARGET', 'open.add')",
        "sp_ModifySubscriptionProperty('anonymous', 'USER', 'adssys')",
        "sp_ModifySubscriptionProperty('named', 'USER', '')",
        "sp_ModifySubscriptionProperty('named', 'PASSWORD', '')",
        "sp_TestReplicationConnection('open.add', 'adssys', '')",
        "sp_CreateLink('other', 'open.add', FALSE, FALSE, FALSE, 'adssys', '')",
        "sp_RestoreDatabase('monday/open.add', '', 'again/open.add', NULL)",
    ];
    let dictionary = format!("{}/own.add", folder.path().file_name().unwrap().display());
    let config = || ServerConfig { allow_plaintext: true, ..Default::default() };
    for peer in ["10.1.2.3", "127.0.0.1"] {
        let mut client = log_in(&gate("0.0.0.0", config()).unwrap(), peer, &dictionary);
        for statement in blank {
            let refusal = call(&mut client, statement).unwrap_err().message;
            assert!(refusal.contains("only with a user and a password"), "{statement}: {refusal}");
        }
        call(&mut client, "sp_ModifySubscriptionProperty('named', 'TARGET', 'open.add')").unwrap();
        call(&mut client, "sp_ModifySubscriptionProperty('anonymous', 'PAUSED', 'true')").unwrap();
    }
    let mut client = log_in(&gate("127.0.0.1", config()).unwrap(), "127.0.0.1", &dictionary);
    blank.iter().for_each(|statement| call(&mut client, statement).unwrap());
}
