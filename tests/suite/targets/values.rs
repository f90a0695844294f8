//! Every type of field, at the ends of its range.

use super::link::{Link, Mode, assert_same_rows};
use super::reading::{Column, Shown};
use crate::support::stores::Rows;

const TABLE: &str = "Größe été";
/// A dictionary would have to name a file after it.
const DATABASE_TABLE: &str = "Größe \"d'été\" `1`\\ 表;--";
const ODD_COLUMN: &str = "naïve \"a\" 'b' `c` \\d.e?";
const LARGE_BYTES: usize = 1_200_000;
const AWKWARD: &str = "it's \"q\"\t\\N\\\r\n€;--";
const UNICODE: &str = "Ωμέγα 表 😀";

/// A field, how it is shown, and its two values. NULL is a third.
#[rustfmt::skip]
const FIELDS: [(&str, &str, Shown, [&str; 2]); 21] = [
    ("select", "Logical", Shown::Logical, ["false", "true"]),
    ("short", "Short", Shown::Number, ["-32767", "32767"]),
    ("whole", "Integer", Shown::Number, ["-2147483647", "2147483647"]),
    ("Wide", "LongInt", Shown::Number, ["-9223372036854775807", "9223372036854775807"]),
    ("small", "Numeric(6,2)", Shown::Number, ["-0.01", "99.99"]),
    ("exact", "Numeric(29,8)", Shown::Number, ["-1234567890123456789.00000001", "9999999999999999999.99999999"]),
    ("cash", "Money", Shown::Number, ["-922337203685477.5807", "922337203685477.5807"]),
    ("real", "Double", Shown::Double, ["-1e-300", "1.5e308"]),
    ("price", "CurDouble", Shown::Double, ["0.1", "0.30000000000000004"]),
    ("day", "Date", Shown::Text, ["0001-01-01", "9999-12-31"]),
    ("hour", "Time", Shown::Time, ["00:00:00.000", "23:59:59.999"]),
    ("moment", "TimeStamp", Shown::Time, ["0001-01-01 00:00:00.001", "9999-12-31 23:59:59.999"]),
    (ODD_COLUMN, "Char(30)", Shown::Text, ["", AWKWARD]),
    ("caseless", "CIChar(10)", Shown::Text, [" MiXed", "NULL"]),
    ("varying", "VarChar(30)", Shown::Text, ["\\N", "spaces end it  "]),
    ("fixed_wide", "NChar(20)", Shown::Text, ["a", UNICODE]),
    ("varying_wide", "NVarChar(20)", Shown::Text, ["b", UNICODE]),
    ("memo_wide", "NMemo", Shown::Text, [AWKWARD, UNICODE]),
    ("raw", "Raw(4)", Shown::Bytes, ["00000001", "ff5c0a27"]),
    ("bytes", "VarBinary(8)", Shown::Bytes, ["00", "c32800"]),
    ("guid", "GUID", Shown::Text, ["00112233-4455-6677-8899-aabbccddeeff", "ffffffff-0000-4000-8000-000000000001"]),
];

fn literal(kind: &str, shown: Shown, value: &str) -> String {
    match shown {
        Shown::Bytes => format!("x'{value}'"),
        Shown::Text | Shown::Time => format!("'{}'", value.replace('\'', "''")),
        Shown::Double => format!("CAST('{value}' AS SQL_DOUBLE)"),
        _ if kind == "Logical" => value.to_uppercase(),
        _ => value.to_owned(),
    }
}

pub fn every_type_arrives_under_any_name(link: &Link) {
    let table = if link.engine().is_some() { DATABASE_TABLE } else { TABLE };
    let definitions = FIELDS.map(|(name, kind, ..)| format!("[{name}] {kind}")).join(", ");
    let rest = "note Memo, large Blob, version RowVersion, changed ModTime";
    link.publish_as("kinds", table, &format!("id AutoInc, {definitions}, {rest}"), "id");
    link.start();
    let names = FIELDS.map(|field| format!("[{}]", field.0)).join(", ");
    for row in 0..2 {
        let values = FIELDS.map(|(_, kind, shown, values)| literal(kind, shown, values[row])).join(", ");
        link.write(&format!("INSERT INTO kinds ({names}) VALUES ({values})"));
    }
    link.write("INSERT INTO kinds (note) VALUES (NULL)");
    let mut random = fastrand::Rng::with_seed(1);
    let large: Vec<u8> = (0..LARGE_BYTES).map(|_| random.u8(..)).collect();
    let (large, note) = (hex::encode(large), AWKWARD.repeat(5000));
    let (large_literal, note_literal) = (literal("", Shown::Bytes, &large), literal("", Shown::Text, &note));
    link.write(&format!("UPDATE kinds SET large = {large_literal}, note = {note_literal} WHERE id = 2"));
    link.drain();
    // An update that leaves the memos alone must not lose them.
    link.write("UPDATE kinds SET short = 1 WHERE id = 2; UPDATE kinds SET short = 32767 WHERE id = 2");
    link.drain();

    let row = |id: usize, memos: [Option<String>; 2]| {
        let values = FIELDS.map(|field| field.3.get(id - 1).map(|value| value.to_string()));
        [Some(id.to_string())].into_iter().chain(values).chain(memos).collect()
    };
    let expected: Rows = vec![row(1, [None, None]), row(2, [Some(note), Some(large)]), row(3, [None, None])];
    let fields = FIELDS.map(|field| (field.0, field.2));
    let columns: Vec<Column> =
        [&[("id", Shown::Number)], &fields[..], &[("note", Shown::Text), ("large", Shown::Bytes)]].concat();
    assert_same_rows(&link.state(table, &columns), &expected);
    if link.mode == Mode::LogOnly {
        assert!(link.target.names().iter().all(|name| !name.starts_with(table)));
    }
    link.verify();
}
