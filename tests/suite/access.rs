//! Rights and a server's confinement, where two features meet.
#![allow(unsafe_code)]

use std::fs;
use std::path::Path;
use std::ptr::null;
use std::thread;
use std::time::{Duration, Instant};

use ace::os::RealOs;
use ace::replication::Site;
use tempfile::TempDir;

use crate::sql::support::Database;
use crate::support::exports::EXPORTS;
use crate::support::library::{ADS_ADT, ADS_CDX, Connection, c_text, call, get, last_error};
use crate::support::process::{Process, run_failing};
use crate::support::server::Server;
use crate::support::{PATIENCE, deuce, entries_of, wait_until};

const ADS_LOCAL_SERVER: u16 = 1;
const ADS_ANSI: u16 = 1;
const ADS_COMPOUND: u32 = 2;
const INDEX_EXISTS: u32 = 5076;
const ACCESS_REFUSED: u32 = 7013;
const WRONG_DICTIONARY: u32 = 7074;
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
fn a_client_cannot_read_or_change_a_backup_of_free_tables() {
    let (shop, server, folder) = served_shop("CREATE TABLE notes (id INTEGER) AS FREE TABLE");
    shop.execute("sp_BackupFreeTables('.', '*.adt', 'monday', NULL, NULL)");
    let (client, before) = (connect(&server, "shop.add"), entries_of(&folder.path().join("monday")));
    for statement in [
        r#"SELECT * FROM "monday/notes.adt""#,
        r#"DROP TABLE "monday/notes.adt""#,
        r#"CREATE TABLE "monday/more.adt" (id INTEGER)"#,
        r#"CREATE TABLE "monday/more.adt" (id INTEGER) AS FREE TABLE"#,
        "EXECUTE PROCEDURE sp_AddTableToDatabase('taken', 'monday/notes.adt', 3, 1, '', '')",
    ] {
        assert!(client.fails(statement, ACCESS_REFUSED).contains("restore it first"), "{statement}");
    }
    assert_eq!(delete_file(&client, "monday/notes.adt"), ACCESS_REFUSED);
    assert_eq!(entries_of(&folder.path().join("monday")), before);
    client.execute("sp_RestoreFreeTables('monday', 'again', NULL, NULL)");
    client.run(r#"SELECT * FROM "again/notes.adt""#);
}

#[test]
fn no_dictionary_takes_the_tables_of_an_interrupted_backup() {
    let (shop, server, folder) = served_shop("CREATE TABLE pay (amount INTEGER)");
    shop.create_table_of_type("parts", ADS_CDX, "id,Numeric,4,0", &[]);
    shop.execute("sp_BackupDatabase('monday', NULL)");
    let monday = folder.path().join("monday");
    fs::rename(monday.join("deuce-backup.json"), monday.join("deuce-incomplete")).unwrap();
    ["shop.add.backup", "parts.dbf.bound"].iter().for_each(|late| fs::remove_file(monday.join(late)).unwrap());
    let (local, client) =
        (Connection::create_dictionary(&folder.path().join("taker.add")), connect(&server, "taker.add"));
    for taker in [&local, &client] {
        for (file, kind) in [("pay.adt", ADS_ADT), ("parts.dbf", ADS_CDX)] {
            taker.fails(
                &format!("EXECUTE PROCEDURE sp_AddTableToDatabase('t', 'monday/{file}', {kind}, 1, '', '')"),
                WRONG_DICTIONARY,
            );
        }
        taker.fails(r#"CREATE DATABASE "monday/shop.add""#, WRONG_DICTIONARY);
    }
    assert_eq!(delete_file(&client, "monday/deuce-incomplete"), ACCESS_REFUSED);
}

#[test]
fn a_password_is_checked_without_the_commit_lock() {
    let shop = Database::with_dictionary();
    shop.run(VERIFY);
    let (clerk, add) = (log_in(&shop.path, "clerk"), shop.path.canonicalize().unwrap());
    let mut writer = Site::open(RealOs::shared(), Default::default(), &add).unwrap();
    thread::scope(|scope| {
        let _held = writer.tables().0.store.lock().unwrap();
        let guess = scope.spawn(|| clerk.fails("EXECUTE PROCEDURE sp_ChangeCurrentUserPassword('wrong', 'new')", 7078));
        wait_until("the old password is refused", || guess.is_finished());
    });
}

#[test]
fn a_newcomers_mistakes_are_named() {
    let (shop, server, folder) = served_shop("EXECUTE PROCEDURE sp_CreateUser('ann', 'secret', NULL)");
    for statement in ["SELECT * FROM ordres", "INSERT INTO ordres VALUES (1)", "DROP TABLE ordres"] {
        assert!(shop.fails(statement, 7041).contains(r#"the dictionary has no table named "ordres""#), "{statement}");
    }
    for address in [server.target("shop.add"), format!(r"\\{}\shop.add", server.address())] {
        for command in ["status", "check"] {
            let failure = Process::start(deuce().args([command, &address])).finish(PATIENCE).unwrap_err();
            assert!(failure.starts_with("exit status: 2") && failure.contains("the server's machine"), "{failure}");
        }
    }
    for path in [server.target("shop.add"), folder.path().join("shop.add").display().to_string()] {
        let mut sql = deuce();
        sql.args(["sql", &path, "--user", "ann", "-c", "SELECT 1 FROM system.iota"]).stdin(std::process::Stdio::null());
        assert!(run_failing(sql.env_remove("DEUCE_PASSWORD")).contains("no password was given"));
        assert!(!run_failing(sql.env("DEUCE_PASSWORD", "wrong")).contains("no password was given"));
    }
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
fn only_an_administrator_turns_a_subscription_to_a_server_that_can_learn_its_password() {
    let shop = Database::with_dictionary();
    shop.run(&format!("{VERIFY} CREATE TABLE pay (id INTEGER)"));
    shop.replicate(&[("pay", "id")], "north/north.add");
    shop.run("GRANT ALTER ON branch TO clerk; GRANT SELECT ON pay TO clerk");
    let clerk = log_in(&shop.path, "clerk");
    let turn =
        |target: &str| format!("EXECUTE PROCEDURE sp_ModifySubscriptionProperty('branch', 'TARGET', '{target}')");
    // Nothing is delivered, so no address is dialled.
    for target in ["clickhouse://127.0.0.1/shop", " PostgreSQL://127.0.0.1/shop?tls=true"] {
        assert!(clerk.try_rows(&turn(target)).unwrap_err().text.contains("can learn"), "{target}");
        shop.run(&turn(target));
    }
    clerk.run(&turn("south/south.add"));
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
