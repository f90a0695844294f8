//! The table that is replicated, and the rows that it must hold.

use std::path::Path;

use crate::support::check;
use crate::support::library::{Cell, Connection, Row};

pub const NAME: &str = "customers";
const FIELDS: &str = "ID,Integer;NAME,Character,30;CITY,Character,20;AMOUNT,Double,12,2;SINCE,Date;NOTE,Character,19;";
const INDEXES: [(&str, &str, bool); 2] = [("ID", "ID", true), ("NAME", "UPPER(NAME)", false)];

fn mix(number: u32) -> u64 {
    const MODULUS: u64 = 2_147_483_647;
    let number = u64::from(number);
    (number * 48_271 % MODULUS) * (number * 16_807 % MODULUS) % MODULUS
}

/// Names are scattered, so that one index grows at its end and the other everywhere.
pub fn row(id: u32) -> Row {
    let letter =
        |place: u32| char::from(if place == 0 { b'A' } else { b'a' } + (mix(id) / 26u64.pow(place) % 26) as u8);
    let name: String = (0..6).map(letter).collect();
    let hash = mix(id + 7);
    vec![
        Cell::Integer(id as i32),
        Cell::Text(format!("{name} {id:07}").into()),
        Cell::Text(format!("{:02} City", hash % 50).into()),
        Cell::Double((hash / 50 % 1_000_000) as f64 / 100.0),
        Cell::Date(2_451_545 + (hash % 9000) as i32),
        Cell::Text("account in order".into()),
    ]
}

/// In a new dictionary.
pub fn create(dictionary: &Path) {
    Connection::create_dictionary(dictionary).create_table(NAME, FIELDS, &INDEXES);
}

/// Fails unless the table has exactly the first `rows`, and indexes that agree with them.
pub fn verify(dictionary: &Path, rows: u32) {
    let connection = Connection::open(dictionary);
    let table = connection.table(NAME);
    let found = table.forwards(table.orders()[0].handle).map(|_| table.row());
    assert!(found.eq((1..=rows).map(row)), "the rows of {} are wrong", dictionary.display());
    check(dictionary);
}
