//! `deuce check --repair`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::crashes::workload::{amounts_at, assert_same, expected_row, make_head, make_site};
use crate::support::library::Connection;
use crate::support::process::{run, run_failing};
use crate::support::{deuce, entries_of, status};

/// In the header of an ADT file.
const SLOTS_AT: usize = 0x18;
const FREE_HEAD_AT: usize = 0x28;
const RECORD_LENGTH_AT: usize = 0x24;
/// In a record of the orders.
const ID_AT: usize = 5;
const NOTE_AT: usize = 29;

fn repair(path: &Path) -> Command {
    let mut command = deuce();
    command.args(["check", "--repair"]).arg(path);
    command
}

/// Returns the damaged content.
fn damage(file: &Path, edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = fs::read(file).unwrap();
    edit(&mut bytes);
    fs::write(file, &bytes).unwrap();
    bytes
}

fn last_record(table: &mut [u8]) -> &mut [u8] {
    record_from_end(table, 0)
}

fn record_from_end(table: &mut [u8], place: usize) -> &mut [u8] {
    let length = table[RECORD_LENGTH_AT].into();
    table.rchunks_mut(length).nth(place).unwrap()
}

/// Two sites that agree. Returns the source, and the index of its orders from before there were any.
fn pair(folder: &TempDir) -> (PathBuf, Vec<u8>) {
    let head = folder.path().join("head/shop.add");
    drop(make_site(&folder.path().join("branch/shop.add")));
    let connection = make_head(&head, "../branch/shop.add");
    let (stale, orders) = (fs::read(head.with_file_name("orders.adi")).unwrap(), connection.table("orders"));
    for id in 1..=5 {
        orders.append(&expected_row(id, 490));
        orders.write();
    }
    orders.go_to(2);
    orders.delete();
    connection.execute("sp_ProcessReplicationQueues()");
    (head, stale)
}

#[test]
fn an_index_and_a_free_list_are_rebuilt_after_a_copy_and_replication_goes_on() {
    let folder = TempDir::new().unwrap();
    let (head, stale) = pair(&folder);
    let file = |name| head.with_file_name(name);
    fs::write(file("orders.adi"), &stale).unwrap();
    let damaged = damage(&file("orders.adt"), |table| table[FREE_HEAD_AT] = 3);

    fs::set_permissions(file("orders.adi"), fs::Permissions::from_mode(0o660)).unwrap();

    let user = Connection::open(&head);
    user.table("orders");
    assert!(run_failing(&mut repair(&head)).contains("not repaired"));
    assert!(fs::read(file("orders.adt")).unwrap() == damaged);
    drop(user);

    let output = run(&mut repair(&head));
    assert!(output.contains("orders.adi was rebuilt") && output.contains("free list"), "{output}");
    assert!(fs::read(file("orders.adt.before-repair-1")).unwrap() == damaged);
    assert!(fs::read(file("orders.adi.before-repair-1")).unwrap() == stale);
    assert_eq!(fs::metadata(file("orders.adi")).unwrap().permissions().mode() & 0o777, 0o660);
    let files = entries_of(head.parent().unwrap());
    assert!(run(&mut repair(&head)).starts_with("No faults"));
    assert_eq!(entries_of(head.parent().unwrap()), files);

    let connection = Connection::open(&head);
    let orders = connection.table("orders");
    orders.append(&expected_row(6, 1));
    orders.write();
    assert_eq!(orders.record_number(), 2);
    connection.execute("sp_ProcessReplicationQueues()");
    let target = amounts_at(&Connection::open(&folder.path().join("branch/shop.add")));
    assert_same(&target, &amounts_at(&connection), "the target differs");
}

#[test]
fn a_repair_that_gives_up_published_data_stops_the_subscription() {
    type Edit = fn(&mut Vec<u8>);
    let damages: [(&str, Edit); 7] = [
        // The deleted record comes back; the last takes another id, and then the memo of the one before it.
        ("orders.adt", |table| record_from_end(table, 3)[0] &= !1),
        ("orders.adt", |table| last_record(table)[ID_AT] = 77),
        ("orders.adt", |table| {
            let memo = record_from_end(table, 1)[NOTE_AT..].to_vec();
            last_record(table)[NOTE_AT..].copy_from_slice(&memo);
        }),
        ("orders.adt", |table| last_record(table).fill(0)),
        ("orders.adt", |table| last_record(table)[0] |= 1),
        ("orders.adt", |table| table.truncate(table.len() - 1)),
        ("orders.adm", |memos| memos.truncate(2048)),
    ];
    for (file, edit) in damages {
        let folder = TempDir::new().unwrap();
        let (head, _) = pair(&folder);
        damage(&head.with_file_name(file), edit);
        let output = run(&mut repair(&head));
        assert!(output.contains("may be lost"), "{output}");
        assert_eq!(status(&head)["subscriptions"][0]["state"], "needs_resync", "{output}");
        assert!(fs::read_to_string(head.with_extension("errors.log")).unwrap().contains("repl_gap"));
    }
}

#[test]
fn each_repair_of_a_free_table_keeps_its_own_copy() {
    let folder = TempDir::new().unwrap();
    let file = |name: &str| folder.path().join(name);
    Connection::open(folder.path()).create_table("items", "id,Integer", &[("id", "id", true)]);
    let stale = fs::read(file("items.adi")).unwrap();
    for round in 1..=2 {
        let connection = Connection::open(folder.path());
        let items = connection.table("items");
        items.append(&expected_row(round, 1)[..1]);
        items.write();
        drop(connection);
        fs::write(file("items.adi"), &stale).unwrap();
        let before = fs::read(file("items.adt")).unwrap();
        run(&mut repair(folder.path()));
        assert!(fs::read(file(&format!("items.adt.before-repair-{round}"))).unwrap() == before);
    }
    fs::write(file("items.adi"), "no index").unwrap();
    assert!(run_failing(&mut repair(&file("items.adt"))).contains("not repaired"));
}

#[test]
fn records_beyond_the_count_come_back_and_a_repaired_target_stops_its_source() {
    let folder = TempDir::new().unwrap();
    let ((head, _), branch) = (pair(&folder), folder.path().join("branch/shop.add"));
    damage(&branch.with_file_name("orders.adt"), |table| table[SLOTS_AT] = 1);
    run(&mut repair(&branch));
    assert_same(&amounts_at(&Connection::open(&branch)), &amounts_at(&Connection::open(&head)), "the target differs");
    run_failing(deuce().arg("sql").arg(&head).args([
        "--user",
        "adssys",
        "-c",
        "EXECUTE PROCEDURE sp_ProcessReplicationQueues()",
    ]));
    assert_eq!(status(&head)["subscriptions"][0]["state"], "needs_resync");
}
