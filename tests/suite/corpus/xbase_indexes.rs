//! CDX and NTX files: those that other programs wrote, and ours as another program reads them.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::model::Model;
use super::xbase::with_each_set;
use super::{expectations, file_of};
use crate::support::library::{ADS_CDX, ADS_NTX, Cell, Connection, Table};
use crate::support::{check, copy_files, note_skip, process, root, shared};

fn orders_of(expected: &Value) -> &serde_json::Map<String, Value> {
    expected["orders"].as_object().unwrap()
}

fn open_with_indexes<'c>(connection: &'c Connection, expected: &Value) -> Table<'c> {
    let files = orders_of(expected).values().map(|order| order["file"].as_str().unwrap());
    let files: Vec<_> = files.filter(|file| file.ends_with(".ntx")).collect();
    let table = connection.table_of_type(file_of(expected), if files.is_empty() { ADS_CDX } else { ADS_NTX });
    files.iter().for_each(|file| table.open_index(file));
    table
}

#[test]
fn every_index_of_a_dbf_gives_its_order_and_has_the_keys_that_we_make() {
    let mut count = 0;
    with_each_set(|set, copy| {
        let connection = Connection::open(copy);
        for expected in expectations(set) {
            let table = open_with_indexes(&connection, &expected);
            assert_eq!(table.orders().len(), orders_of(&expected).len());
            for order in table.orders() {
                let (expected, records) =
                    (&expected["orders"][&order.name], Vec::from_iter(table.forwards(order.handle)));
                let found = json!([order.expression, order.key_length, order.descending, records]);
                let wanted = ["expression", "key_length", "descending", "recnos"].map(|key| &expected[key]);
                assert_eq!(found, json!(wanted), "{}, order {}", expected["file"], order.name);
                assert!(table.backwards(order.handle).eq(records.into_iter().rev()), "{} backwards", order.name);
                count += 1;
            }
        }
        check(copy);
    });
    assert!(count == 0 || count >= 46, "{count}");
}

/// Gives some records the values that others have in these fields.
fn shuffle(table: &Table, fields: &[usize], count: u32) {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..count {
        table.go_to(random.u32(1..=table.count()));
        let row = table.row();
        table.go_to(random.u32(1..=table.count()));
        fields.iter().for_each(|field| table.set(*field, &row[*field]));
        table.write();
    }
}

fn position(table: &Table, name: &str) -> usize {
    table.fields.iter().position(|field| field.name.eq_ignore_ascii_case(name)).unwrap()
}

#[test]
fn the_indexes_of_other_programs_are_maintained() {
    let Some(shared) = shared() else { return };
    let copy = TempDir::new().unwrap();
    ["vfp-northwind", "dbf-ntx"].iter().for_each(|set| copy_files(&shared.join("corpus").join(set), copy.path()));
    let connection = Connection::open(copy.path());
    for (name, fields) in
        [("orders", ["customerid", "shippeddat", "shipvia"]), ("customers", ["city", "region", "companynam"])]
    {
        let table = connection.table_of_type(name, ADS_CDX);
        shuffle(&table, &fields.map(|field| position(&table, field)), 400);
    }
    check(copy.path());

    let table = connection.table_of_type("TEST10K.DBF", ADS_NTX);
    ["10kDate", "10kSalary"].iter().for_each(|file| table.open_index(file));
    let fields = ["hiredate", "salary"].map(|field| position(&table, field));
    shuffle(&table, &fields, 400);
    let keys = |index: usize| -> Vec<_> {
        table.forwards(table.orders()[index].handle).map(|_| table.cell(fields[index])).collect()
    };
    assert!(keys(0).len() == 10_000 && keys(0).is_sorted());
    assert!(keys(1).len() == 10_000 && keys(1).iter().rev().is_sorted());
}

/// False if `scripts/install-tools` has not installed it, which only a run that requires the corpus forbids.
fn has_perl_reader() -> bool {
    let is_present = Command::new("perl").args(["-MXBase::Index", "-e1"]).output().is_ok_and(|it| it.status.success());
    if !is_present {
        assert!(std::env::var_os("DEUCE_REQUIRE_SHARED").is_none(), "libdbd-xbase-perl is required and absent");
        note_skip("libdbd-xbase-perl is absent");
    }
    is_present
}

#[test]
fn perl_reads_the_indexes_that_we_write() {
    if !has_perl_reader() {
        return;
    }
    for table_type in [ADS_CDX, ADS_NTX] {
        let folder = TempDir::new().unwrap();
        let connection = Connection::open(folder.path());
        connection.create_table_of_type("items", table_type, "name,Character,60;amount,Numeric,9,2", &[]);
        let table = connection.table_of_type("items", table_type);
        let mut model = Model::of(&table, table_type.into());
        let indexes = [("NAME", "C"), ("AMOUNT", "N")];
        let file = |tag: &str| if table_type == ADS_NTX { format!("{tag}.ntx") } else { "items.cdx".to_owned() };
        // Some pages come from building the index, and some from maintaining it.
        model.change_at_random(&connection, &table, 300);
        indexes.iter().for_each(|(tag, _)| table.create_index(&file(tag), tag, tag));
        model.change_at_random(&connection, &table, 600);
        for (field, (tag, kind)) in indexes.into_iter().enumerate() {
            let path = folder.path().join(file(tag));
            assert!(fs::metadata(&path).unwrap().len() > 4096);
            let script = root().join("tests/suite/corpus/read_index.pl");
            let output = process::run(Command::new("perl").arg(script).arg(path).args([kind, tag]));
            let ours = table.forwards(table.orders()[field].handle).map(|record| (record, table.cell(field)));
            assert_eq!(output.lines().count(), table.count() as usize);
            for (line, (record, cell)) in output.lines().zip(ours) {
                let (found_record, key) = line.split_once(' ').unwrap();
                assert_eq!(found_record, record.to_string(), "{tag} of type {table_type}");
                match cell {
                    Cell::Text(text) => assert_eq!(key, String::from_utf8_lossy(&text)),
                    Cell::Numeric(number) => assert_eq!(key.parse::<f64>(), number.to_string().parse()),
                    _ => assert!(["", "0"].contains(&key), "{key} for a blank"),
                }
            }
        }
    }
}
