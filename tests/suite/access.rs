//! Rights and a server's confinement, where two features meet.
#![allow(unsafe_code)]

use std::fs;
use std::path::Path;
use std::ptr::null;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::sql::support::Database;
use crate::support::exports::EXPORTS;
use crate::support::library::{ADS_ADT, Connection, c_text, call, get, last_error};
use crate::support::server::Server;

const ADS_LOCAL_SERVER: u16 = 1;
const ADS_ANSI: u16 = 1;
const ADS_COMPOUND: u32 = 2;
const INDEX_EXISTS: u32 = 5076;
const ACCESS_REFUSED: u32 = 7013;
const VERIFY: &str = "EXECUTE PROCEDURE sp_ModifyDatabase('VERIFY_ACCESS_RIGHTS', 'TRUE');
                      EXECUTE PROCEDURE sp_CreateUser('clerk', '', NULL);";

fn log_in(path: &Path, user: &str) -> Connection {
    Connection(get!(AdsConnect60(c_text!(path.display()), ADS_LOCAL_SERVER, c_text!(user), c_text!(""), 0)))
}

/// A server with `shop.add`, and a connection to that which does not go through it.
fn served_shop(script: &str) -> (Connection, Server, TempDir) {
    let folder = TempDir::new().unwrap();
    let shop = Connection::create_dictionary(&folder.path().join("shop.add"));
    shop.run(script);
    (shop, Server::start(folder.path()), folder)
}

fn connect(server: &Server, name: &str) -> Connection {
    Connection::open(Path::new(&server.target(name)))
}

fn delete_file(connection: &Connection, name: &str) -> u32 {
    unsafe { (EXPORTS.AdsDeleteFile)(connection.0, c_text!(name)) }
}

#[test]
fn a_client_cannot_strip_a_backup_of_its_protection() {
    let (shop, server, _folder) = served_shop(
        "CREATE TABLE pay (amount INTEGER);
         EXECUTE PROCEDURE sp_CreateLink('south', 'south.add', TRUE, FALSE, FALSE, 'reader', 'secret')",
    );
    shop.execute("sp_BackupDatabase('monday', NULL)");
    let stranger = connect(&server, "");
    for file in ["monday/deuce-backup.json", "monday/shop.key", "monday/shop.add.backup"] {
        assert_eq!(delete_file(&stranger, file), ACCESS_REFUSED, "{file}");
    }
    shop.execute("sp_RestoreDatabase('monday/shop.add', '', 'again/shop.add', NULL)");
}

#[test]
fn a_client_cannot_reach_the_files_of_another_dictionarys_table() {
    let (shop, server, folder) = served_shop(
        "CREATE TABLE pay (amount INTEGER);
         CREATE INDEX by_amount ON pay (amount);
         CREATE INDEX again ON pay (amount) IN FILE \"extra\";
         CREATE TABLE \"notes.dat\" (note MEMO);
         INSERT INTO notes VALUES ('kept')",
    );
    let contents = || ["pay.adi", "extra.adi", "notes.adm"].map(|file| fs::read(folder.path().join(file)).unwrap());
    let (before, stranger) = (contents(), connect(&server, ""));
    for file in ["extra.adi", "notes.adm"] {
        assert_eq!(delete_file(&stranger, file), ACCESS_REFUSED, "{file}");
    }
    // It would replace the memo file of `notes.dat`.
    stranger.fails("CREATE TABLE notes (note MEMO)", ACCESS_REFUSED);

    stranger.run("CREATE TABLE mine (amount INTEGER); CREATE DATABASE \"own.add\"");
    let table = stranger.table("mine");
    let opened = unsafe { (EXPORTS.AdsOpenIndex)(table.handle, c_text!("extra.adi"), &mut 0, &mut 1) };
    assert_eq!(opened, ACCESS_REFUSED);
    let create = |file: &str| unsafe {
        (EXPORTS.AdsCreateIndex61)(
            table.handle,
            c_text!(file),
            c_text!("again"),
            c_text!("amount"),
            null(),
            null(),
            ADS_COMPOUND,
            0,
            &mut 0,
        )
    };
    assert_eq!(["extra.adi", "spare.adi"].map(create), [ACCESS_REFUSED, 0]);
    drop(stranger);

    let own = connect(&server, "own.add");
    let add = |index: &str| unsafe {
        (EXPORTS.AdsDDAddTable)(own.0, c_text!("mine"), c_text!("mine.adt"), ADS_ADT, ADS_ANSI, c_text!(index), null())
    };
    assert_eq!(["pay.adi", "extra.adi", "spare.adi"].map(add), [INDEX_EXISTS, ACCESS_REFUSED, 0], "{}", last_error());
    assert_eq!((contents(), shop.row("SELECT note FROM notes")), (before, "kept".to_owned()));
    connect(&server, "shop.add").run("CREATE INDEX third ON pay (amount) IN FILE \"extra\"");
}

#[test]
fn a_disabled_user_cannot_replicate_through_a_server() {
    let table = "CREATE TABLE pay (id INTEGER);";
    let (shop, server, _folder) = served_shop(&format!("{table} EXECUTE PROCEDURE sp_CreateUser('sender', '', NULL)"));
    let source = Database::with_dictionary();
    source.run(table);
    source.replicate(&[("pay", "id")], &server.target("shop.add"));
    source.execute("sp_ModifySubscriptionProperty('branch', 'USER', 'sender')");
    source.run("INSERT INTO pay VALUES (1)");
    shop.execute("sp_ModifyUserProperty('sender', 'LOGINS_DISABLED', 'TRUE')");
    let failure = source.try_rows("EXECUTE PROCEDURE sp_ProcessReplicationQueues()").unwrap_err();
    assert!(failure.text.contains("are disabled"), "{}", failure.text);
    shop.execute("sp_ModifyUserProperty('sender', 'LOGINS_DISABLED', 'FALSE')");
    source.execute("sp_ProcessReplicationQueues()");
    assert_eq!(shop.row("SELECT id FROM pay"), "1");
}

#[test]
fn a_client_gets_no_quick_answer_to_a_wrong_password() {
    let (shop, server, _folder) = served_shop("CREATE DATABASE \"other.add\"");
    shop.execute("sp_BackupDatabase('monday', NULL)");
    let client = connect(&server, "shop.add");
    for call in [
        "sp_TestReplicationConnection('other.add', 'adssys', 'wrong')",
        "sp_RestoreDatabase('monday/shop.add', 'wrong', 'again/shop.add', NULL)",
    ] {
        let started = Instant::now();
        client.fails(&format!("EXECUTE PROCEDURE {call}"), 7078);
        assert!(started.elapsed() >= Duration::from_secs(1), "{call}");
    }
}

#[test]
fn code_gets_nothing_from_the_login_of_whoever_runs_it() {
    let shop = Database::with_dictionary();
    shop.run(&format!(
        "{VERIFY} GRANT CREATE PROCEDURE TO clerk;
         CREATE DATABASE \"other.add\";
         EXECUTE PROCEDURE sp_CreateLink('shared', 'other.add', TRUE, FALSE, TRUE, NULL, NULL);
         GRANT ACCESS ON shared TO clerk"
    ));
    Connection::open(&shop.path.with_file_name("other.add")).run("CREATE TABLE pay (amount INTEGER)");
    let (clerk, admin) = (log_in(&shop.path, "clerk"), Connection::open(&shop.path));
    admin.execute("sp_CreateLink('mine', 'other.add', FALSE, FALSE, FALSE, 'adssys', '')");
    for (name, body, code) in [
        ("by_path", "INSERT INTO __output SELECT amount FROM \"other.add\".pay", 5054),
        ("by_own_link", "INSERT INTO __output SELECT amount FROM mine.pay", 5054),
        ("by_shared_link", "INSERT INTO __output SELECT amount FROM shared.pay", 5054),
        ("by_backup", "EXECUTE PROCEDURE sp_BackupDatabase('copy', NULL)", 5161),
    ] {
        let create = |name: &str| format!("CREATE PROCEDURE {name} (amount INTEGER OUTPUT) BEGIN {body}; END");
        clerk.run(&create(name));
        admin.fails(&format!("EXECUTE PROCEDURE {name}()"), code);
        admin.run(&create(&format!("{name}_too")));
        admin.execute(&format!("{name}_too()"));
    }
}

#[test]
fn only_administrators_touch_administrators() {
    let shop = Database::with_dictionary();
    shop.run(&format!(
        "{VERIFY} EXECUTE PROCEDURE sp_CreateUser('boss', '', NULL);
         EXECUTE PROCEDURE sp_AddUserToGroup('boss', 'DB:Admin');
         GRANT ALTER ON boss TO clerk"
    ));
    let clerk = log_in(&shop.path, "clerk");
    assert_eq!(unsafe { (EXPORTS.AdsDDRenameObject)(clerk.0, c_text!("boss"), c_text!("gone"), 8, 0) }, 5161);
    let boss = log_in(&shop.path, "boss");
    boss.run("CREATE PROCEDURE reset () BEGIN EXECUTE PROCEDURE sp_ModifyDatabase('ADMIN_PASSWORD', 'new'); END");
    boss.fails("EXECUTE PROCEDURE reset()", 5176);
    Connection::open(&shop.path).execute("reset()");
}

#[test]
fn the_error_of_a_subscription_shows_no_row_to_a_user_who_may_not_read_it() {
    let (shop, table) = (Database::with_dictionary(), "CREATE TABLE pay (id INTEGER); INSERT INTO pay VALUES (987654)");
    Connection::create_dictionary(&shop.path.with_file_name("north").join("north.add")).run(table);
    shop.run(&format!("{VERIFY} CREATE TABLE pay (id INTEGER)"));
    shop.replicate(&[("pay", "id")], "north/north.add");
    shop.run("INSERT INTO pay VALUES (987654); GRANT ALTER ON branch TO clerk");
    let clerk = log_in(&shop.path, "clerk");
    for is_shown in [false, true] {
        let failure = clerk.try_rows("EXECUTE PROCEDURE sp_ProcessReplicationQueues()").unwrap_err().text;
        let status = clerk.row("SELECT State, Last_Error FROM system.replicationstatus");
        assert!(status.starts_with("blocked|"), "{status}");
        assert_eq!([&failure, &status].map(|text| text.contains("987654")), [is_shown; 2], "{failure}\n{status}");
        shop.run("GRANT SELECT ON pay TO clerk");
    }
}
