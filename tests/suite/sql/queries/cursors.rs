//! Scrolling static cursors, and editing live ones.
#![allow(unsafe_code)]

use super::super::support::Cursor;
use super::towns;
use crate::support::exports::EXPORTS;
use crate::support::library::{Connection, c_text, call, get, last_error, yes};

const ADS_CONSTRAIN: u16 = 1;
const ADS_IGNOREFILTERS: u16 = 2;
const LEAVES_CONSTRAINED_CURSOR: u32 = 7065;

fn backwards(cursor: &Cursor) -> Vec<String> {
    let mut rows = Vec::new();
    call!(AdsGotoBottom(cursor.handle));
    while !yes(get!(AdsAtBOF(cursor.handle))) {
        rows.insert(0, cursor.row());
        call!(AdsSkip(cursor.handle, -1));
    }
    rows
}

/// In both directions, and by its count.
#[track_caller]
pub fn assert_shows(cursor: &Cursor, rows: &[impl AsRef<str>], what: &str) {
    let rows: Vec<_> = rows.iter().map(AsRef::as_ref).collect();
    assert_eq!(cursor.rows(), rows, "{what}");
    assert_eq!(backwards(cursor), rows, "backwards: {what}");
    let count: u32 = get!(AdsGetRecordCount(cursor.handle, ADS_IGNOREFILTERS));
    assert_eq!(count as usize, rows.len(), "the count: {what}");
}

fn set_text(cursor: &Cursor, field: &str, text: &str) {
    call!(AdsSetString(cursor.handle, c_text!(field), text.as_ptr(), text.len() as u32));
}

#[test]
fn a_cursor_is_live_where_the_manual_says_so() {
    let database = towns();
    for (rest, is_live) in [
        ("* FROM person", true),
        ("note, name AS who FROM person p WHERE UPPER(p.name) = 'ANN' OR born < CURDATE() ORDER BY pay DESC", true),
        ("* FROM person ORDER BY UPPER(name)", true),
        ("{static} * FROM person", false),
        ("DISTINCT name FROM person", false),
        ("TOP 1 name FROM person", false),
        ("UPPER(name) FROM person", false),
        ("name FROM person WHERE name LIKE 'A%'", false),
        ("name FROM person WHERE note IS NULL", false),
        ("name FROM person WHERE COS(town) < 0", false),
        ("name FROM person WHERE town IN (SELECT id FROM town)", false),
        ("name FROM person GROUP BY name", false),
        ("p.name FROM person p, town", false),
    ] {
        assert_eq!(database.statement().query(&format!("SELECT {rest}")).is_live(), is_live, "{rest}");
    }
}

#[test]
fn a_static_cursor_keeps_its_rows_and_holds_no_table() {
    let database = towns();
    let statement = database.statement();
    let cursor = statement.query("SELECT {static} name, note FROM person WHERE born IS NOT NULL");
    database.run("DROP TABLE person");
    assert_shows(&cursor, &["Ann|first", "Bob|NULL", "Di|fourth"], "after the table is gone");
}

#[test]
fn edits_through_a_live_cursor_reach_the_table_and_move_the_row() {
    for index in [
        "CREATE INDEX other ON person (born)",
        "CREATE INDEX own ON person (name)",
        "CREATE INDEX sought ON person (town)",
    ] {
        let database = towns();
        database.run(index);
        let statement = database.statement();
        let cursor = statement.query("SELECT note, name AS who, town FROM person WHERE town < 5 ORDER BY name DESC");
        assert_shows(&cursor, &["NULL|Cy|2", "NULL|Bob|1", "first|Ann|2"], index);

        call!(AdsGotoTop(cursor.handle));
        set_text(&cursor, "who", "Abe");
        set_text(&cursor, "note", "renamed");
        call!(AdsSkip(cursor.handle, -1));
        assert_eq!(cursor.row(), "first|Ann|2", "{index}");
        call!(AdsAppendRecord(cursor.handle));
        set_text(&cursor, "who", "Bea");
        call!(AdsSetLong(cursor.handle, c_text!("town"), 3));
        call!(AdsGotoRecord(cursor.handle, 2));
        call!(AdsSkip(cursor.handle, 1));
        assert_eq!(cursor.row(), "NULL|Bea|3", "{index}");
        call!(AdsSkip(cursor.handle, 1));
        call!(AdsDeleteRecord(cursor.handle));
        Connection::open(&database.path).run("UPDATE person SET town = 10 - town WHERE name IN ('Bob', 'Ed')");

        assert_shows(&cursor, &["NULL|Ed|1", "NULL|Bea|3", "renamed|Abe|2"], index);
        assert_eq!(database.row("SELECT * FROM person WHERE id = 3"), "3|Abe|2|20.00|NULL|renamed");
    }
}

#[test]
fn a_constrained_cursor_refuses_a_row_that_would_leave_it() {
    let database = towns();
    let statement = database.statement();
    call!(AdsStmtConstrainUpdates(statement.handle, ADS_CONSTRAIN));
    let cursor = statement.query("SELECT name, town FROM person WHERE town = 2");
    call!(AdsSetLong(cursor.handle, c_text!("town"), 1));
    assert_eq!(unsafe { (EXPORTS.AdsWriteRecord)(cursor.handle) }, LEAVES_CONSTRAINED_CURSOR);
    call!(AdsCancelUpdate(cursor.handle));
    set_text(&cursor, "name", "Amy");
    assert_shows(&cursor, &["Amy|2", "Cy|2"], "after a refused write and one that is allowed");
}

#[test]
fn a_programs_filter_narrows_a_live_cursor_and_knows_its_aliases() {
    let database = towns();
    let statement = database.statement();
    let cursor = statement.query("SELECT name, id AS town FROM person WHERE pay > 6 ORDER BY 0 - id");
    call!(AdsSetFilter(cursor.handle, c_text!("town >= 2")));
    assert_eq!((cursor.rows(), backwards(&cursor)), (vec!["Cy|3".into(), "Bob|2".into()], cursor.rows()));
    let count: u32 = get!(AdsGetRecordCount(cursor.handle, ADS_IGNOREFILTERS));
    assert_eq!(count, 3);
}
