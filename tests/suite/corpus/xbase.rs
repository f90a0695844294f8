//! DBF tables in record order: those that other programs wrote, and ours as another program reads them.

use std::fs;
use std::path::Path;
use std::process::Command;

use encoding_rs::Encoding;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::model::Model;
use super::{canonical, expectations, file_of, name_of};
use crate::support::library::{ADS_CDX, ADS_NTX, ADS_VFP, Cell, Connection, Table, without_padding};
use crate::support::{check, copy_files, entries_of, note_absent, process, root, shared};

/// Calls `test` with each DBF set and a copy of it.
pub(super) fn with_each_set(mut test: impl FnMut(&Path, &Path)) {
    let Some(shared) = shared() else { return };
    let mut sets = entries_of(&shared.join("corpus"));
    sets.retain(|set| ["dbf-", "vfp-"].iter().any(|prefix| name_of(set).starts_with(prefix)));
    assert!(sets.iter().flat_map(|set| expectations(set)).count() >= 25);
    for set in sets {
        let copy = TempDir::new().unwrap();
        copy_files(&set, copy.path());
        test(&set, copy.path());
    }
}

fn open<'c>(connection: &'c Connection, expected: &Value) -> Table<'c> {
    connection.table_of_type(file_of(expected), if expected["format"] == "vfp" { ADS_VFP } else { ADS_CDX })
}

fn assert_as_expected(table: &Table, expected: &Value) {
    let file = file_of(expected);
    let fields = expected["fields"].to_string().replace("\"General\"", "\"Binary\"");
    assert_eq!(Value::from_iter(table.fields.iter().map(canonical::field)).to_string(), fields, "{file}");
    assert_eq!(json!(table.count()), expected["record_count"], "{file}");
    assert!(table.backwards(table.handle).eq((1..=table.count()).rev()), "{file} backwards");
    // Text passes unconverted, so the table's own code page is the one to read it in.
    let encoding = Encoding::for_label(expected["encoding"].as_str().unwrap().as_bytes()).unwrap();
    let value = |kind, cell: &Cell| match (cell, canonical::value(kind, cell)) {
        (Cell::Text(text), Value::String(_)) => json!(encoding.decode_without_bom_handling(without_padding(text)).0),
        (_, value) => value,
    };
    let mut rows = expected["rows"].as_array().unwrap().iter();
    for record in table.forwards(table.handle) {
        let values = table.fields.iter().zip(table.row()).map(|(field, cell)| value(field.kind, &cell));
        let found = json!({ "recno": record, "deleted": table.is_deleted(), "values": Value::from_iter(values) });
        assert_eq!(Some(&found), rows.next(), "{file}");
    }
    assert_eq!(rows.next(), None, "{file}");
}

#[test]
fn every_dbf_reads_as_expected_and_stays_unchanged() {
    with_each_set(|set, copy| {
        let connection = Connection::open(copy);
        for expected in expectations(set) {
            assert_as_expected(&open(&connection, &expected), &expected);
        }
        drop(connection);
        for original in entries_of(set) {
            let unchanged = fs::read(&original).unwrap() == fs::read(copy.join(name_of(&original))).unwrap();
            assert!(unchanged, "reading changed {}", name_of(&original));
        }
    });
}

#[test]
fn every_dbf_takes_random_changes_and_agrees_with_a_model() {
    with_each_set(|set, copy| {
        let indexes = entries_of(copy).into_iter().filter(|file| name_of(file).to_lowercase().ends_with(".cdx"));
        indexes.for_each(|index| fs::remove_file(index).unwrap());
        check(copy);
        let small = expectations(set).into_iter().filter(|expected| expected["record_count"].as_u64() < Some(1000));
        for (seed, expected) in small.enumerate() {
            println!("{}, seed {seed}", file_of(&expected));
            let connection = Connection::open(copy);
            let table = open(&connection, &expected);
            let mut model = Model::of(&table, seed as u64);
            model.change_at_random(&connection, &table, 60);
            drop(connection);
            model.assert_matches(&open(&Connection::open(copy), &expected));
        }
        check(copy);
    });
}

/// `None` if `scripts/install-tools` has not installed it, which only a run that requires the corpus forbids.
fn dbfread(table: &Path) -> Option<Value> {
    let modules = root().join("target/python");
    if !modules.join("dbfread").is_dir() {
        note_absent("dbfread");
        return None;
    }
    let script = root().join("tests/suite/corpus/read_dbf.py");
    let output = process::run(Command::new("python3").arg(script).arg(table).env("PYTHONPATH", modules));
    Some(serde_json::from_str(&output).unwrap())
}

/// It knows nothing of NULL, VarChar or the vendor's own types.
#[test]
fn dbfread_reads_what_we_write() {
    const FIELDS: &str = "name,Character,30;wide,Character,300;amount,Numeric,9,2;born,Date;flag,Logical;note,Memo;";
    let foxpro = format!("{FIELDS}id,AutoInc;count,Integer;real,Double,2;picture,Image");
    for (table_type, fields) in [(ADS_NTX, FIELDS), (ADS_CDX, FIELDS), (ADS_VFP, &foxpro)] {
        let folder = TempDir::new().unwrap();
        let connection = Connection::open(folder.path());
        connection.create_table_of_type("items", table_type, fields, &[]);
        let table = connection.table_of_type("items", table_type);
        Model::of(&table, table_type.into()).change_at_random(&connection, &table, 120);
        let Some(found) = dbfread(&folder.path().join("items.dbf")) else { return };
        let rows = table.rows();
        let values = |row: &Vec<Cell>| {
            Value::from_iter(table.fields.iter().zip(row).map(|(field, cell)| canonical::value(field.kind, cell)))
        };
        assert!(rows.len() > 10 && table.count() as usize > rows.len());
        assert_eq!(found["names"], Value::from_iter(table.fields.iter().map(|field| &*field.name)));
        assert_eq!(found["deleted"], table.count() as usize - rows.len());
        assert_eq!(found["rows"], Value::from_iter(rows.values().map(values)), "table type {table_type}");
    }
}
