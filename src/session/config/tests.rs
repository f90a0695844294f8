use std::fs;
use std::path::Path;
use std::time::Duration;

use super::ini::{self, Entry};
use super::*;
use crate::error::Result;
use crate::os::RealOs;
use crate::storage::{Durability, QueueFailure, Settings};
use crate::value::CodePage;

fn entry(line: &str) -> Entry {
    ini::parse("test.ini", line.as_bytes(), CodePage::WESTERN).unwrap().remove(0)
}

fn settings(text: &str, variables: &[(&str, &str)]) -> Result<Settings> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("ADS.INI"), text).unwrap();
    let variables = variables.iter().map(|&(name, value)| (name.to_owned(), value.into())).collect();
    load_settings_in(
        &*RealOs::shared(),
        &Environment { program: Some(folder.path().join("app.exe")), variables, code_pages: None },
    )
}

fn daemon(folder: &Path, name: &str, text: &str) -> Result<DaemonConfig> {
    fs::write(folder.join(name), text).unwrap();
    let environment = Environment { program: Some(folder.join("app.exe")), ..Environment::default() };
    DaemonConfig::find(&*RealOs::shared(), &environment, CodePage::WESTERN)
}

#[test]
fn every_encoding_and_line_end_reads_alike() {
    for end in ["\n", "\r\n", "\r", "\r\r\n"] {
        let text = ["; note", " [ Shares ] ; note", "", "Büro = C:\\new\\€ ", "\x1a"].join(end);
        let marked = format!("\u{feff}{text}");
        let mut files = vec![encoding_rs::WINDOWS_1252.encode(&text).0.into_owned()];
        for text in [&text, &marked] {
            files.push(text.as_bytes().to_vec());
            files.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
            files.push(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        }
        for bytes in files {
            let entries = ini::parse("a.ini", &bytes, CodePage::WESTERN).unwrap();
            let [entry] = &entries[..] else { panic!("{} entries in {bytes:?}", entries.len()) };
            assert_eq!((&*entry.section, &*entry.key, entry.text().unwrap()), ("shares", "Büro", "C:\\new\\€"));
            assert_eq!(entry.error("x").message, "a.ini, line 4: x");
        }
    }
}

#[test]
fn values_lose_quotes_and_comments_and_passwords_do_not() {
    for (line, text, secret) in [
        ("a = full ; why", "full", "full ; why"),
        ("a = full # why", "full", "full # why"),
        ("a = D:\\Shop #2\\", "D:\\Shop #2\\", "D:\\Shop #2\\"),
        ("a = \" x ; y\\\" ; why", " x ; y\\", " x ; y\\"),
        ("a = 'x'y=;z", "'x'y=;z", "'x'y=;z"),
    ] {
        assert_eq!((entry(line).text().unwrap(), entry(line).secret().unwrap().as_str()), (text, secret));
    }
}

#[test]
fn lists_split_and_never_lose_an_item_to_a_comment() {
    let is_item = |item: &str| item.ends_with(".add");
    let line = entry("a = one.add;two.add; \"x, y;z.add\" , O'Neil.add, ; the shops");
    assert_eq!(line.list(is_item).unwrap(), ["one.add", "two.add", "x, y;z.add", "O'Neil.add"]);
    assert!(entry("a = one.add ; two.add").list(is_item).unwrap_err().message.contains("hide two.add"));
    assert!(entry("a = \"one.add").list(is_item).unwrap_err().message.contains("not closed"));
}

#[test]
fn random_lines_give_values_or_errors_that_name_the_line() {
    let pieces = ["a", "é", " ", "\u{a0}", ";", ",", "#", "\"", "'", "“", "”", "=", "\\"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let value: String = (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let line = entry(&format!("key={value}"));
        assert!(value.contains(line.text().unwrap()) && value.contains(line.secret().unwrap().as_str()));
        match line.list(|_| false) {
            Ok(items) => assert!(items.iter().all(|item| value.contains(item))),
            Err(error) => assert!(error.message.starts_with("test.ini, line 1")),
        }
    }
}

#[test]
fn every_setting_is_read_and_variables_win() {
    let text = "[Settings]\nADS_SERVER_TYPE=7\nstray words\nDURABILITY=Normal\non_queue_failure=fail\nshare_mode=on\n\
                foreign_writers=no\n\
                cache_mb=3\nsql_memory_kb=512\nansi_code_page=1251\noem_code_page=866\nretention_hours=2\nretention_mb=5\n\
                queue_segment_kb=64\ncheckpoint_kb=128\nerror_log_kb=4\nqueue_cap_mb=7\nqueue_key_file=k\n\
                [Databases]\ndurability=x:\\data;A";
    let expected = Settings {
        durability: Some(Durability::Full),
        on_queue_failure: QueueFailure::Fail,
        share_mode: Some(true),
        foreign_writers: false,
        cache_bytes: 3 * 1024 * 1024,
        sql_memory_bytes: 512 << 10,
        ansi: CodePage::from_number(1251).unwrap(),
        oem: CodePage::from_number(866).unwrap(),
        retention: Duration::from_secs(7200),
        retention_bytes: 5 * 1024 * 1024,
        queue_segment_bytes: 65536,
        checkpoint_bytes: 131072,
        error_log_bytes: 4096,
        queue_cap_bytes: Some(7 * 1024 * 1024),
        queue_keys: crate::storage::QueueKeys::Text("ab".to_owned().into()),
    };
    assert_eq!(
        settings(text, &[("DEUCE_DURABILITY", "full"), ("DEUCE_QUEUE_KEY", "ab"), ("DEUCE_CACHE_MB", "")]).unwrap(),
        expected
    );
}

#[test]
fn a_bad_setting_names_its_place_and_the_choices() {
    for (text, expected) in [
        ("[SETTINGS]\n\ndurability=fast", "INI, line 3: durability is \"fast\"; it must be one of full, normal, auto"),
        ("[SETTINGS]\ncache_mb=1,024", "line 2: cache_mb is \"1,024\"; it must be a whole number from 1 to"),
        ("[SETTINGS]\ndurability: full", "line 2: a setting is written as name = value"),
        ("[SETTINGS]\ndurability=full\ndurability=normal", "line 3: durability already has another value"),
        ("[SETTINGS]\ndurabilty=full", "line 2: durabilty is unknown; is it meant to be durability?"),
        ("[SETINGS]\ndurability=full", "line 2: durability belongs under the heading [SETTINGS]"),
        ("durability=full", "line 1: durability belongs under the heading [SETTINGS]"),
    ] {
        let error = settings(text, &[]).unwrap_err();
        assert!(error.code == 7002 && error.message.contains(expected), "{error}");
    }
    let error = settings("", &[("DEUCE_SHARE_MODE", "maybe")]).unwrap_err();
    assert!(error.message.contains("DEUCE_SHARE_MODE") && error.message.contains("yes, no, auto"), "{error}");
}

#[test]
#[cfg(unix)]
fn the_vendors_places_are_searched_in_order() {
    let root = tempfile::tempdir().unwrap();
    let variables = [("ADSPATH", "path"), ("HOME", "home")];
    let variables = variables.map(|(name, folder)| (name.to_owned(), root.path().join(folder).into())).into();
    let environment = Environment { program: Some(root.path().join("bin/app")), variables, code_pages: None };
    for (mb, file) in [(1, "home/.ads.ini"), (2, "path/ads.ini"), (3, "bin/ads.ini")] {
        let path = root.path().join(file);
        fs::create_dir(path.parent().unwrap()).unwrap();
        fs::write(path, format!("[SETTINGS]\ncache_mb={mb}")).unwrap();
        assert_eq!(load_settings_in(&*RealOs::shared(), &environment).unwrap().cache_bytes, mb << 20);
    }
}

#[test]
fn the_daemons_file_is_read_whole() {
    let folder = tempfile::tempdir().unwrap();
    let root = RealOs::shared().canonical(folder.path()).unwrap();
    let text = "[Replication]\ndictionaries=a.add;sub\\b.add\ndictionaries=c.add\ndaemon_host=Till.EXE\n\
                [passwords]\nbranch=one #;\nA.add\\Branch=two\n[shares]\nSales=sales\n\
                [server]\nlisten=[::1]:7\ndata=d\ncert=c.pem\nkey=k.pem\nallow-plaintext=yes\n\
                allow_anonymous_from=10.1.0.0/16\nmax_connections=5\nidle_timeout_seconds=20";
    let config = daemon(&root, "deuce.ini", text).unwrap();
    assert_eq!(config.dictionaries, ["a.add", "sub/b.add", "c.add"].map(|name| root.join(name)));
    assert!(config.is_hosted_by(Path::new("/opt/till")) && !config.is_hosted_by(Path::new("/till/other.exe")));
    let password = |file| config.passwords.find(&root.join(file), "BRANCH").unwrap().as_str();
    assert_eq!((password("a.add"), password("c.add")), ("two", "one #;"));
    assert!(!format!("{config:?}").contains("one #"));
    let expected = ServerConfig {
        listen: Some(ListenAddress { host: "::1".into(), port: 7 }),
        data_roots: vec![root.join("d")],
        shares: vec![("Sales".into(), root.join("sales"))],
        certificate: Some(root.join("c.pem")),
        key: Some(root.join("k.pem")),
        allow_plaintext: true,
        allow_anonymous_from: vec!["10.1.0.0/16".parse().unwrap()],
        max_connections: 5,
        idle_timeout: Duration::from_secs(20),
        ..ServerConfig::default()
    };
    assert_eq!(config.server, expected);
}

#[test]
fn unknown_keys_are_refused_only_in_our_own_file() {
    let folder = tempfile::tempdir().unwrap();
    let text = "[server]\nhttp_port=80\n[replication]\ndictionaries=a.add";
    assert_eq!(daemon(folder.path(), "openads.ini", text).unwrap().dictionaries.len(), 1);
    let error = daemon(folder.path(), "deuce.ini", text).unwrap_err();
    assert!(error.message.contains("line 2: http_port is unknown under [server]; [server] takes listen"), "{error}");
    let error = daemon(folder.path(), "deuce.ini", "[replication]\ndictionaries=\"a.add; b.add\"").unwrap_err();
    assert!(error.message.contains("several paths"), "{error}");
    let error = daemon(folder.path(), "deuce.ini", "[passwords]\nhunter2").unwrap_err();
    assert!(!error.message.contains("hunter2"), "{error}");
}

#[test]
fn addresses_and_networks_parse() {
    for (text, shown) in [("7", "127.0.0.1:7"), (":7", "127.0.0.1:7"), ("::", "[::]:6262"), ("host", "host:6262")] {
        assert_eq!(text.parse::<ListenAddress>().unwrap().to_string(), shown);
    }
    assert!(["", "host:70000", "tcp://host:1"].iter().all(|text| text.parse::<ListenAddress>().is_err()));
    let contains =
        |network: &str, address: &str| network.parse::<Network>().unwrap().contains(address.parse().unwrap());
    assert!(contains("10.1.0.0/16", "10.1.255.1") && contains("10.1.0.0/16", "::ffff:10.1.0.9"));
    assert!(contains("0.0.0.0/0", "200.0.0.1") && contains("fd00::/8", "fd12::1"));
    assert!(!contains("10.1.0.0/16", "10.0.0.1") && !contains("10.1.0.1", "10.1.0.2") && !contains("::/0", "10.0.0.1"));
    assert!("10.0.0.0/33".parse::<Network>().is_err());
}

#[test]
fn code_pages_are_the_systems_unless_set_and_an_unknown_one_is_refused() {
    let load = |pages, variables: &[(&str, &str)]| {
        let variables = variables.iter().map(|&(name, value)| (name.to_owned(), value.into())).collect();
        let environment = Environment { program: None, variables, code_pages: Some(pages) };
        load_settings_in(&*RealOs::shared(), &environment).map(|found| [found.ansi.number(), found.oem.number()])
    };
    assert_eq!(load([1254, 857], &[]), Ok([1254, 857]));
    assert_eq!(load([1251, 866], &[("DEUCE_OEM_CODE_PAGE", "855")]), Ok([1251, 855]));
    assert!(load([932, 932], &[]).unwrap_err().message.contains("set ansi_code_page"));
    assert_eq!(load([65001, 850], &[("DEUCE_ANSI_CODE_PAGE", "1252")]), Ok([1252, 850]));
}

fn client(text: &str) -> Result<ClientConfig> {
    ClientConfig::of(&ini::parse("ads.ini", text.as_bytes(), CodePage::WESTERN)?)
}

#[test]
fn drives_and_hosts_lead_where_the_file_says() {
    let config = client(
        "[Drives]\nq:=\\\\Files\\Data\\\nR = \"/srv/Shop #2\" ; why\ns:\\=\\\\other\\x\nT:=\njunk\n\
         [REPLACE_UNC_SERVER]\nfiles=/mnt/files\n[elsewhere]\nu:=/u",
    );
    let config = config.unwrap();
    assert_eq!(config.map("r:\\a\\b.adt").unwrap(), "/srv/Shop #2/a\\b.adt");
    assert_eq!(config.map("S:").unwrap(), "\\\\other\\x/");
    if cfg!(unix) {
        assert_eq!(config.map("Q:\\2020").unwrap(), "/mnt/files/Data/2020");
        assert_eq!(config.map("//FILES:6262/a").unwrap(), "/mnt/files/a");
    }
    for path in ["T:\\a", "U:\\a", "rr:\\a", "/files/a", "\\\\filesystem\\a", "r", ""] {
        assert_eq!(config.map(path), None, "{path}");
    }
    assert!(client("[drives]\nq:=/a\nQ=/b").unwrap_err().message.contains("line 3: Q already leads"));
}

#[test]
fn the_server_type_is_read_as_the_vendor_reads_it() {
    for (value, expected) in [("1", 1), ("\"7\"", 7), ("2;remote", 2), ("3 # both", 3), ("", 0), ("local", 0)] {
        assert_eq!(client(&format!("[settings]\nAds_Server_Type = {value}")).unwrap().server_types, expected);
    }
}
