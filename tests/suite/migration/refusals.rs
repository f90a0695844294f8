//! Every surprise refuses an import, and leaves the folder as it was.

use std::fs::{self, File};

use ace::replication::migration::count_vendor_tables;

use super::writer::{Object, RECORD_BYTES, RECORDS_AT, encode, object, shop};
use super::{Shop, assert_has, assert_same_files, change};
use crate::support::library::{ADS_CDX, Connection};

#[track_caller]
fn assert_refused(shop: &Shop, cause: &str) {
    let before = shop.files();
    assert_has(&shop.fail("import --force"), &[cause]);
    assert_same_files(&shop.files(), &before);
}

#[test]
fn an_object_that_contradicts_the_layout_or_its_table() {
    type Edit = fn(Object) -> Object;
    let cases: [(u32, Edit, &str); 22] = [
        (1, |it| it.info(6), "unknown format version 6"),
        (1, |it| it.short(14, 2), "has 2 in slot 14"),
        (1, |it| it.long(12, 1), "has 4 bytes in slot 12, not 2"),
        (1, |it| Object { kind: "View", ..it }, "object 1 is not the database"),
        (42, |it| Object { kind: "Gadget", ..it }, "unknown type"),
        (42, |it| Object { id: 41, ..it }, "that another has"),
        (42, |it| Object { status: 0x84, ..it }, "its status is 0x84"),
        (11, |it| Object { parent: 33, ..it }, "object 33, which is no Table"),
        (11, |it| Object { name: "other".into(), ..it }, "the file has \"id\""),
        (11, |it| Object { status: 5, ..it }, "lists 1 columns, but the file has 2"),
        (10, |it| it.info(25), "does not belong to"),
        (10, |it| Object { info: [14, 1], ..it }, "it is encrypted"),
        (10, |it| Object { info: [14, 0x40], ..it }, "unknown options 0x40"),
        (10, |it| it.bytes(0, b"customers.adt"), "no valid text in slot 0"),
        (10, |it| it.text(0, r"D:\customers.adt"), "is absolute"),
        (10, |it| it.text(0, "orders.adt"), "is bound as object 20"),
        (20, |it| it.text(2, "id <>"), "validation"),
        (26, |it| Object { name: "GONE".into(), ..it }, "no tag \"GONE\""),
        (34, |it| it.long(1, 3), "timing 3"),
        (46, |it| it.text(1, "missing;"), "no column \"missing\""),
        (46, |it| it.info(20), "not named after its table"),
        (47, |it| it.long(6, 0x4000), "unknown options 0x4000"),
    ];
    for (id, edit, cause) in cases {
        assert_refused(&Shop::with(|objects| change(objects, id, edit)), cause);
    }
    let twin = object(60, 1, "View", "Customers").text(0, "SELECT 1 FROM orders");
    assert_refused(&Shop::with(|objects| objects.push(twin)), "already has a table");
}

#[test]
fn files_that_are_encrypted_damaged_or_missing() {
    let second = RECORDS_AT + RECORD_BYTES;
    let patches: [(&str, usize, &[u8], &str); 9] = [
        ("shop.add", 0x58, &[0x17], "it is encrypted. `deuce import --from-catalog`"),
        ("shop.add", 0x170, &[1], "it is encrypted"),
        ("shop.add", 0x24, &[0x0D], "525 bytes"),
        ("shop.add", 0x18, &[200], "count of 200 records"),
        ("shop.add", 600, b"Q", "\"Parent ID\" is not where"),
        ("shop.add", second + 223, &[0xF0, 0x01], "runs past the end"),
        ("shop.add", second + 515, &[0xFF, 0xFF, 0, 0, 9], "holds no value"),
        ("shop.am", 7, &[0], "block size"),
        ("customers.adt", 0x14, &[1], "is free"),
    ];
    for (file, at, bytes, cause) in patches {
        let shop = Shop::new();
        shop.patch(file, at, bytes);
        assert_refused(&shop, cause);
    }
    for (file, cause) in [("shop.am", "shop.am"), ("orders.adt", "orders.adt"), ("orders.adi", "is not beside it")] {
        let shop = Shop::new();
        fs::remove_file(shop.path(file)).unwrap();
        assert_refused(&shop, cause);
    }
}

#[test]
fn a_table_of_another_dictionary_and_a_dictionary_that_is_not_the_vendors() {
    let shop = Shop::new();
    fs::write(shop.path("shoe.add"), "").unwrap();
    shop.patch("customers.adt", 0x5C, br".\shoe.add");
    assert_refused(&shop, "belongs to the dictionary");

    fs::remove_file(shop.path("shop.add")).unwrap();
    shop.run("init");
    assert_has(&shop.fail("import"), &["never was the vendor's"]);
    assert_has(&shop.fail("leave"), &["never was the vendor's"]);
}

#[test]
fn files_that_are_in_use() {
    let shop = Shop::new();
    let original = fs::read(shop.path("shop.add")).unwrap();
    for file in ["shop.add", "customers.adt"] {
        let held = File::open(shop.path(file)).unwrap();
        held.lock_shared().unwrap();
        assert_has(&shop.fail("import"), &["7028", file]);
        // A child that another test is starting may still share the handle.
        held.unlock().unwrap();
    }
    let connection = Connection::open(&shop.path("old"));
    connection.table_of_type("notes", ADS_CDX);
    assert_has(&shop.fail("import"), &["7028", "notes.dbf"]);
    assert!(fs::read(shop.path("shop.add")).unwrap() == original && !shop.path("shop.imported").exists());
    drop(connection);
    shop.run("import");
}

#[test]
fn no_damage_makes_the_reader_panic() {
    let (original, mut random) = (encode(&shop()), fastrand::Rng::with_seed(1));
    assert_eq!(count_vendor_tables(&original.0, &original.1), Ok(4));
    let is_refused = |_: &u32| {
        let (mut add, mut am) = original.clone();
        for _ in 0..20 {
            let file = if random.u8(..8) == 0 { &mut am } else { &mut add };
            let at = random.usize(..file.len());
            file[at] = [0, 1, 0xFF, random.u8(..)][random.usize(..4)];
        }
        count_vendor_tables(&add, &am).is_err()
    };
    assert!((0..3000).filter(is_refused).count() > 1500);
}
