use std::fs;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use super::gate::Gate;
use super::roots::Roots;
use super::throttle::Throttle;
use crate::error::Result;
use crate::net::context::Context;
use crate::os::RealOs;
use crate::session::config::ServerConfig;

fn address(text: &str) -> IpAddr {
    text.parse().unwrap()
}

/// No socket is opened: the gate is only told where one is bound.
fn gate(bound: &str, config: ServerConfig) -> Result<Arc<Gate>> {
    let (os, report) = (RealOs::shared(), Arc::new(|_: &str, _: &str| {}));
    let context =
        Context { os, settings: Arc::default(), report, stop: Default::default(), arrivals: Default::default() };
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
