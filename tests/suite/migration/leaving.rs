//! The way back.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::{Shop, assert_has, assert_same_files, change, files_in};
use crate::support::deuce;
use crate::support::library::Connection;
use crate::support::process::run;

/// Without the log, which stays for the operator.
fn without_log(shop: &Shop) -> super::Files {
    shop.files().into_iter().filter(|(name, _)| name != Path::new("shop.errors.log")).collect()
}

#[test]
fn undoing_an_import_gives_back_every_byte() {
    let shop = Shop::new();
    let before = shop.files();
    for undo in ["import --undo", "leave"] {
        shop.run("import");
        assert_has(&shop.run(undo), &["is the vendor's dictionary again", "has not changed"]);
        assert_same_files(&without_log(&shop), &before);
    }
    assert_has(&shop.run("leave"), &["is the vendor's dictionary already"]);
    assert_same_files(&without_log(&shop), &before);
}

#[test]
fn originals_that_were_copied_back_by_hand_still_get_their_bindings() {
    for files in [&["shop.add"][..], &["shop.add", "shop.am"]] {
        let shop = Shop::new();
        let before = shop.files();
        shop.run("import");
        files.iter().for_each(|file| fs::write(shop.path(file), &before[Path::new(file)]).unwrap());
        shop.run("leave");
        assert_same_files(&without_log(&shop), &before);
    }
}

#[test]
fn rows_stay_and_schema_changes_are_listed() {
    let shop = Shop::with(|objects| objects.retain(|object| object.id != 36));
    let before = shop.files();
    shop.run("import");
    shop.run("password");
    shop.sql(
        "INSERT INTO orders VALUES (5, 1, 50); CREATE TABLE fresh (id INTEGER); INSERT INTO fresh VALUES (8); \
         ALTER TABLE orders ADD COLUMN due DATE; CREATE INDEX by_name ON customers (name); \
         DROP VIEW buyers; DROP TABLE notes; GRANT SELECT ON orders TO anna",
    );
    let changes = [
        "added table \"fresh\"",
        "added column \"due\" of table \"orders\"",
        "added index \"BY_NAME\" of table \"customers\"",
        "removed view \"buyers\"",
        "removed table \"notes\"",
        "added rights of \"anna\" on table \"orders\"",
        "notes.dbf, which is gone",
    ];
    assert_has(&shop.run("leave --dry-run"), &changes);
    assert_eq!(shop.sql("SELECT id FROM fresh"), "8");
    let report = shop.run("leave");
    assert_has(&report, &changes);
    assert!(!report.contains("north") && !report.contains("\"amount\""), "{report}");
    assert_has(&fs::read_to_string(shop.path("shop.left-1/changes.txt")).unwrap(), &changes);

    let after = shop.files();
    for (file, range) in [("orders.adt", 0x5C..0x164), ("orders.adt", 0x14..0x18), ("customers.adt", 0..400)] {
        assert_eq!(after[Path::new(file)][range.clone()], before[Path::new(file)][range], "{file}");
    }
    for file in ["shop.add", "shop.am"].map(Path::new) {
        assert!(after[file] == before[file]);
    }
    assert_eq!(Connection::open(&shop.path("")).table("fresh").count(), 1);
    assert_eq!(after[Path::new("orders.adt")][0x18], 1);
}

#[test]
fn it_waits_for_others_to_leave_and_for_delivery() {
    let shop = Shop::imported();
    shop.sql("UPDATE customers SET name = 'Bea'; EXECUTE PROCEDURE sp_ModifyDatabase('ADMIN_PASSWORD', '')");
    let connection = Connection::open(&shop.path("shop.add"));
    assert_has(&shop.fail("leave --force"), &["7028", "others are connected"]);
    assert_eq!(connection.table("customers").count(), 1);
    drop(connection);
    assert_has(&shop.fail("leave"), &["5195", "\"north\" has 1 changes"]);
    assert_has(&shop.run("leave --force"), &["\"north\" has 1 changes", "shop.left-1"]);
    let kept = files_in(&shop.path("shop.left-1"));
    assert_eq!(
        Vec::from_iter(kept.keys()),
        ["changes.txt", "shop.add.left", "shop.am.left", "shop.replq"].map(Path::new)
    );

    // A second import starts a history of its own.
    shop.run("import");
    shop.run("password");
    assert_eq!(shop.sql("SELECT name FROM customers"), "\"Bea\"");
    assert_eq!(crate::support::status(&shop.path("shop.add"))["subscriptions"][0]["pending"], 0);
}

#[test]
fn it_waits_for_a_table_that_has_moved() {
    let shop = Shop::new();
    let before = shop.files();
    shop.run("import");
    shop.run("password");
    shop.sql("EXECUTE PROCEDURE sp_RenameDDObject('orders', 'sales', 1, 0)");
    assert_has(&shop.run("leave --dry-run"), &["orders.adt, but table \"sales\" is now in"]);
    assert_has(&shop.fail("leave"), &["sales.adt; rename or move it back"]);
    shop.sql("EXECUTE PROCEDURE sp_RenameDDObject('sales', 'orders', 1, 0)");
    shop.run("leave");
    let mut after = without_log(&shop);
    after.retain(|name, _| !name.starts_with("shop.left-1"));
    assert_same_files(&after, &before);
}

#[test]
fn counters_pass_the_rows_of_other_sites() {
    let shop = Shop::imported();
    shop.sql(
        "CREATE TABLE bills (id AUTOINC, amount INTEGER); EXECUTE PROCEDURE sp_ModifyDatabase('AUTOINC_RANGE', '1-9'); \
         INSERT INTO bills (amount) VALUES (1); INSERT INTO bills VALUES (10, 2)",
    );
    shop.run("leave");
    let script = "INSERT INTO bills (amount) VALUES (3); SELECT id FROM bills";
    let ids = run(deuce().current_dir(shop.path("")).args(["sql", ".", "--format", "csv", "-c", script]));
    assert_eq!(Vec::from_iter(ids.lines().skip(1)), ["1", "10", "11"]);
}

#[test]
fn copies_have_the_permissions_of_their_originals() {
    let shop = Shop::new();
    let copies = [
        ("shop.add", "shop.add.before-import", 0o600),
        ("shop.add", "shop.imported", 0o600),
        ("shop.am", "shop.am.before-import", 0o640),
        ("orders.adt", "sales.adt", 0o660),
        ("orders.adi", "sales.adi", 0o666),
    ];
    for (original, _, mode) in copies {
        fs::set_permissions(shop.path(original), fs::Permissions::from_mode(mode)).unwrap();
    }
    shop.run("import");
    shop.run("password");
    shop.sql("EXECUTE PROCEDURE sp_RenameDDObject('orders', 'sales', 1, 0)");
    for (_, copy, mode) in copies {
        assert_eq!(fs::metadata(shop.path(copy)).unwrap().permissions().mode() & 0o777, mode, "{copy}");
    }
}

#[test]
fn a_changed_original_is_not_put_back() {
    let shop = Shop::imported();
    shop.patch("shop.am.before-import", 1030, b"?");
    assert_has(&shop.fail("leave"), &["shop.am.before-import has changed"]);
    assert_eq!(shop.sql("SELECT name FROM customers"), "\"Ada\"");
}

#[test]
fn a_restored_backup_can_leave_too() {
    let shop = Shop::with(|objects| change(objects, 1, |database| database.comment("Backed up")));
    let original = fs::read(shop.path("shop.am")).unwrap();
    shop.run("import");
    shop.run("backup ../backup");
    run(deuce().current_dir(shop.path("..")).args(["restore", "backup", "copy"]));
    run(deuce().current_dir(shop.path("..")).args(["leave", "copy/shop.add"]));
    assert!(fs::read(shop.path("../copy/shop.am")).unwrap() == original);
}
