//! `deuce backup` and `deuce restore`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::crashes::workload::{Variables, Writers, amounts_at, assert_same, expected_row, make_head, make_site};
use crate::support::compiler::Compiler;
use crate::support::library::Connection;
use crate::support::process::{run, run_failing};
use crate::support::{check, deuce, entries_of, status};

const DRAIN: &str = "sp_ProcessReplicationQueues()";

fn command(folder: &TempDir, arguments: &[&str]) -> Command {
    let mut command = deuce();
    command.current_dir(folder).args(arguments);
    command
}

fn site(folder: &TempDir, name: &str) -> PathBuf {
    folder.path().join(name).join("shop.add")
}

fn add_orders(connection: &Connection, ids: impl Iterator<Item = i32>) {
    let orders = connection.table("orders");
    connection.begin();
    for id in ids {
        orders.append(&expected_row(id, 490));
        orders.write();
    }
    connection.commit();
}

fn contents(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    entries_of(folder).into_iter().map(|file| (file.clone(), fs::read(file).unwrap())).collect()
}

/// A copy that is made a target gets exactly the commits after its LSN. So it ends equal to the source only if it
/// held exactly those before.
fn live_backups_are_consistent(mode: Variables) {
    const COPIES: [&str; 4] = ["branch", "north", "south", "west"];
    let (folder, compiler) = (TempDir::new().unwrap(), Compiler::with_our_header().and_support());
    let head = site(&folder, "head");
    let connection = make_head(&head, "../branch/shop.add");
    for copy in &COPIES[1..] {
        connection.execute(&format!("sp_CreateSubscription('{copy}', 'stock', '../{copy}/shop.add')"));
    }
    // A memo file of many pieces, so that commits fall between them.
    add_orders(&connection, 1..8000);
    let mut writers = Writers::start(&compiler, folder.path(), 3, 1, mode);
    let mut lsns = Vec::new();
    for copy in COPIES {
        let backup = format!("backups/{copy}");
        print!("{}", run(&mut command(&folder, &["backup", "head/shop.add", &backup])));
        writers.kill(0);
        writers.replace(0);
        run(&mut command(&folder, &["restore", &backup, copy]));
        check(&site(&folder, copy));
        lsns.push(status(&site(&folder, copy))["lsn"].as_u64().unwrap());
    }
    assert!(lsns[0] < lsns[3], "nothing was written meanwhile: {lsns:?}");
    drop(writers);
    connection.execute(DRAIN);
    let source = amounts_at(&connection);
    for copy in COPIES {
        assert_same(&amounts_at(&Connection::open(&site(&folder, copy))), &source, copy);
    }
}

#[test]
fn a_backup_under_writers_is_one_commit() {
    live_backups_are_consistent(&[("DEUCE_CHECKPOINT_KB", "4096")]);
}

#[test]
fn a_backup_is_one_commit_when_checkpoints_outrun_it() {
    live_backups_are_consistent(&[("DEUCE_CHECKPOINT_KB", "1")]);
}

#[test]
fn a_restored_source_says_so_and_delivers_its_backlog_with_its_password() {
    let folder = TempDir::new().unwrap();
    let (head, branch) = (site(&folder, "head"), site(&folder, "branch"));
    make_site(&branch).execute("sp_CreateUser('sender', 'secret', '')");
    let connection = make_head(&head, "../branch/shop.add");
    connection.execute("sp_ModifySubscriptionProperty('branch', 'USER', 'sender')");
    connection.execute("sp_ModifySubscriptionProperty('branch', 'PASSWORD', 'secret')");
    run(&mut command(&folder, &["backup", "head/shop.add", "backup"]));
    assert!(status(&head)["restored"].is_null());
    drop(connection);
    fs::rename(folder.path().join("head"), folder.path().join("old")).unwrap();

    run(&mut command(&folder, &["restore", "backup", "head"]));
    assert_eq!(status(&head)["restored"]["lsn"], 3);
    assert!(run(&mut command(&folder, &["status", "head/shop.add"])).starts_with("Restored at "));
    assert!(fs::read_to_string(head.with_extension("errors.log")).unwrap().contains("dictionary_restored"));
    assert_eq!(fs::metadata(head.with_extension("key")).unwrap().permissions().mode() & 0o77, 0);
    Connection::open(&head).execute(DRAIN);
    assert_eq!(Connection::open(&branch).table("accounts").count(), 3);

    run(&mut command(&folder, &["restore", "backup", "trial"]));
    assert_eq!(status(&site(&folder, "trial"))["subscriptions"][0]["state"], "needs_resync");
}

#[test]
fn a_source_restored_to_before_its_target_stops() {
    let folder = TempDir::new().unwrap();
    drop(make_site(&site(&folder, "branch")));
    let connection = make_head(&site(&folder, "head"), "../branch/shop.add");
    run(&mut command(&folder, &["backup", "head/shop.add", "backup"]));
    add_orders(&connection, 1..3);
    connection.execute(DRAIN);
    drop(connection);
    fs::remove_dir_all(folder.path().join("head")).unwrap();

    run(&mut command(&folder, &["restore", "backup", "again"]));
    add_orders(&Connection::open(&site(&folder, "again")), 10..20);
    run_failing(&mut command(
        &folder,
        &["sql", "again/shop.add", "--user", "adssys", "-c", &format!("EXECUTE PROCEDURE {DRAIN}")],
    ));
    assert_eq!(status(&site(&folder, "again"))["subscriptions"][0]["state"], "needs_resync");
    assert_eq!(Connection::open(&site(&folder, "branch")).table("orders").count(), 2);
}

#[test]
fn a_restored_target_keeps_its_register_and_catches_up() {
    let folder = TempDir::new().unwrap();
    let branch = site(&folder, "branch");
    drop(make_site(&branch));
    let connection = make_head(&site(&folder, "head"), "../branch/shop.add");
    connection.execute(DRAIN);
    run(&mut command(&folder, &["backup", "branch/shop.add", "backup"]));
    add_orders(&connection, 1..3);
    connection.execute(DRAIN);
    fs::remove_dir_all(folder.path().join("branch")).unwrap();

    run(&mut command(&folder, &["restore", "backup", "branch"]));
    connection.execute(DRAIN);
    assert_same(&amounts_at(&Connection::open(&branch)), &amounts_at(&connection), "the target differs");
    assert!(!fs::read_to_string(branch.with_extension("errors.log")).unwrap().contains("repl_register_reset"));
}

#[test]
fn tables_outside_the_folder_keep_their_place() {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("data")).unwrap();
    Connection::open(&folder.path().join("data")).create_table(
        "orders",
        "id,Integer;amount,Integer;name,Character,16;note,Memo",
        &[],
    );
    let connection = Connection::create_dictionary(&site(&folder, "head"));
    connection.add_table("orders", &folder.path().join("data/orders.adt"));
    add_orders(&connection, 0..2);
    run(&mut command(&folder, &["backup", "head/shop.add", "backup"]));
    add_orders(&connection, 2..5);
    run(&mut command(&folder, &["restore", "backup", "again"]));
    assert_eq!(Connection::open(&site(&folder, "again/head")).table("orders").count(), 2);
}

#[test]
fn nothing_is_overwritten_and_no_damaged_backup_is_restored() {
    let folder = TempDir::new().unwrap();
    drop(make_head(&site(&folder, "head"), "../branch/shop.add"));
    run(&mut command(&folder, &["backup", "head/shop.add", "backup"]));
    for (arguments, taken) in
        [(["backup", "head/shop.add", "backup"], "backup"), (["restore", "backup", "head"], "head")]
    {
        let before = contents(&folder.path().join(taken));
        assert!(run_failing(&mut command(&folder, &arguments)).contains("is not empty"));
        assert!(contents(&folder.path().join(taken)) == before);
    }
    assert!(run_failing(&mut command(&folder, &["restore", "head", "first"])).contains("no complete backup"));

    let table = folder.path().join("backup/accounts.adt");
    let mut bytes = fs::read(&table).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&table, bytes).unwrap();
    assert!(run_failing(&mut command(&folder, &["restore", "backup", "second"])).contains("accounts.adt has changed"));
    assert!(!site(&folder, "second").exists());

    let manifest = folder.path().join("backup/deuce-backup.json");
    fs::write(&manifest, fs::read_to_string(&manifest).unwrap().replace("accounts.adi", "../head/accounts.adi"))
        .unwrap();
    assert!(run_failing(&mut command(&folder, &["restore", "backup", "third"])).contains("has no place inside"));
}

#[test]
fn a_backup_has_the_conflict_log_and_refuses_a_table_that_is_not_whole() {
    let folder = TempDir::new().unwrap();
    let file = |name: &str| folder.path().join(name);
    drop(make_site(&site(&folder, "head")));
    fs::write(file("head/shop.conflicts.log.1"), "{}\n").unwrap();
    run(&mut command(&folder, &["backup", "head/shop.add", "first"]));
    assert_eq!(fs::read(file("first/shop.conflicts.log.1")).unwrap(), b"{}\n");
    fs::remove_file(file("head/lines.adm")).unwrap();
    assert!(
        run_failing(&mut command(&folder, &["backup", "head/shop.add", "second"])).contains("lines.adm is missing")
    );
    fs::write(file("head/lines.adt"), [3; 1000]).unwrap();
    assert!(run_failing(&mut command(&folder, &["backup", "head/shop.add", "third"])).contains("lines.adt"));
}
