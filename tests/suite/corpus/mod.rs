//! Tables that the vendor's engine wrote, read, changed and replicated through the library's exports.

mod canonical;
mod model;
mod xbase;
mod xbase_indexes;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use self::model::Model;
use crate::support::library::{Cell, Connection, Kind, Table};
use crate::support::server::Server;
use crate::support::{check, copy_files, entries_of, shared, status};

fn name_of(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

/// The expected content of each table of a set.
fn expectations(set: &Path) -> Vec<Value> {
    let files = entries_of(set).into_iter().filter(|path| name_of(path).ends_with(".expected.json"));
    files.map(|path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap()).collect()
}

fn file_of(expected: &Value) -> &str {
    expected["table"].as_str().unwrap()
}

/// Calls `test` with each ADT set and a copy of it.
fn with_each_set(mut test: impl FnMut(&Path, &Path)) {
    let Some(shared) = shared() else { return };
    let sets: Vec<PathBuf> =
        entries_of(&shared.join("corpus")).into_iter().filter(|set| name_of(set).starts_with("adt-")).collect();
    assert!(sets.iter().flat_map(|set| expectations(set)).count() >= 21);
    for set in sets {
        let copy = TempDir::new().unwrap();
        copy_files(&set, copy.path());
        test(&set, copy.path());
    }
}

fn assert_as_expected(table: &Table, expected: &Value) {
    let file = file_of(expected);
    assert_eq!(Value::from_iter(table.fields.iter().map(canonical::field)), expected["fields"], "{file}");

    let live: Vec<_> = expected["rows"].as_array().unwrap().iter().filter(|row| row["deleted"] == false).collect();
    let records: Vec<_> = table.forwards(table.handle).collect();
    assert_eq!(json!(records), Value::from_iter(live.iter().map(|row| row["recno"].clone())), "{file}");
    assert!(table.backwards(table.handle).eq(records.into_iter().rev()), "{file} backwards");
    assert_eq!(table.count() as usize, live.len(), "{file}");
    for ((record, row), expected) in table.rows().into_iter().zip(live) {
        let values = table.fields.iter().zip(&row).map(|(field, cell)| canonical::value(field.kind, cell));
        assert_eq!(Value::from_iter(values), expected["values"], "{file}, record {record}");
    }

    let orders = table.orders();
    assert_eq!(orders.len(), expected["orders"].as_object().unwrap().len(), "{file}");
    for order in orders {
        let records: Vec<_> = table.forwards(order.handle).collect();
        let expected = &expected["orders"][&order.name];
        let found = json!({
            "file": expected["file"], "expression": order.expression, "condition": order.condition,
            "key_length": order.key_length, "unique": order.unique, "descending": order.descending, "recnos": records,
        });
        assert_eq!(&found, expected, "{file}, order {}", order.name);
        assert!(table.backwards(order.handle).eq(records.into_iter().rev()), "{file}, order {} backwards", order.name);
    }
}

#[test]
fn every_table_reads_as_expected_and_stays_unchanged() {
    with_each_set(|set, copy| {
        let connection = Connection::open(copy);
        for expected in expectations(set) {
            assert_as_expected(&connection.table(file_of(&expected)), &expected);
        }
        drop(connection);
        check(copy);
        for original in entries_of(set) {
            let unchanged = fs::read(&original).unwrap() == fs::read(copy.join(name_of(&original))).unwrap();
            assert!(unchanged, "reading changed {}", name_of(&original));
        }
    });
}

#[test]
fn every_table_takes_random_changes_and_agrees_with_a_model() {
    with_each_set(|set, copy| {
        for (seed, expected) in expectations(set).iter().enumerate() {
            let file = file_of(expected);
            println!("{file}, seed {seed}");
            let connection = Connection::open(copy);
            let table = connection.table(file);
            let mut model = Model::of(&table, seed as u64);
            for _ in 0..4 {
                model.assert_matches(&table);
                model.change_at_random(&connection, &table, 250);
            }
            drop(connection);
            model.assert_matches(&Connection::open(copy).table(file));
            check(&copy.join(file));
        }
    });
}

/// The fields of a unique index, or else all that an identity may have.
fn identity_of(table: &Table) -> String {
    let unique = table.orders().into_iter().find(|order| order.unique);
    unique.map(|order| order.expression).unwrap_or_else(|| {
        let fields = table.fields.iter().filter(|field| !matches!(field.kind, Kind::Memo | Kind::Binary | Kind::Image));
        fields.map(|field| field.name.as_str()).collect::<Vec<_>>().join(";")
    })
}

#[test]
fn the_vendor_samples_replicate_with_memos_and_images() {
    let Some(shared) = shared() else { return };
    let set = shared.join("corpus/adt-vendor-samples");
    let expectations = expectations(&set);
    let names: Vec<_> = expectations.iter().map(|expected| file_of(expected).trim_end_matches(".adt")).collect();
    let folder = TempDir::new().unwrap();
    let dictionary = |site: &str| folder.path().join(site).join("shop.add");
    let [head, branch] = ["head", "branch"].map(|site| {
        copy_files(&set, &folder.path().join(site));
        let connection = Connection::create_dictionary(&dictionary(site));
        names
            .iter()
            .for_each(|name| connection.add_table(name, &dictionary(site).with_file_name(format!("{name}.adt"))));
        connection
    });
    let server = Server::start(&folder.path().join("branch"));
    let tables: Vec<_> = names.iter().map(|name| head.table(name)).collect();
    let articles: Vec<_> = names.iter().zip(tables.iter().map(identity_of)).collect();
    head.replicate(&articles, &server.target("shop.add"));
    let deliver = || {
        head.execute("sp_ProcessReplicationQueues()");
        for (name, table) in names.iter().zip(&tables) {
            assert!(branch.table(name).sorted_rows() == table.sorted_rows(), "{name} differs at the branch");
        }
    };

    // Deleting each row and appending it again makes the vendor's own memos and images travel.
    let mut originals = Vec::new();
    for (table, expected) in tables.iter().zip(&expectations) {
        assert_as_expected(table, expected);
        let rows = table.rows();
        for &record in rows.keys() {
            table.go_to(record);
            table.delete();
        }
        originals.push(rows);
    }
    deliver();
    for (table, rows) in tables.iter().zip(&originals) {
        for row in rows.values() {
            table.append(row);
            table.write();
        }
    }
    deliver();
    let images = |rows: Vec<&Vec<Cell>>| {
        rows.into_iter().flatten().filter(|cell| matches!(cell, Cell::Bytes(_))).cloned().collect::<Vec<_>>()
    };
    let sent = images(originals.iter().flat_map(|rows| rows.values()).collect());
    let arrived =
        images(names.iter().flat_map(|name| branch.table(name).sorted_rows()).collect::<Vec<_>>().iter().collect());
    assert!(sent.len() > 30 && sent.len() == arrived.len() && sent.iter().all(|image| arrived.contains(image)));

    for (seed, (table, (_, identity))) in tables.iter().zip(&articles).enumerate() {
        Model::of(table, seed as u64).keeping_distinct(identity).change_at_random(&head, table, 150);
    }
    deliver();
    assert_eq!(status(&dictionary("head"))["subscriptions"][0]["pending"], 0);
    check(&dictionary("head"));
    check(&dictionary("branch"));
}
