//! Triggers, fired by statements and by record writes. `abi-tests/sql_triggers.c` has those of replication.

use super::{ADS_CDX, Database, UNCHANGED, items, shop};
use crate::support::check;
use crate::support::library::{Cell, Connection};

fn logging_shop() -> Database {
    let database = shop();
    database.run("CREATE TABLE log (n AUTOINC, what VARCHAR(40))");
    database
}

fn log(connection: &Connection) -> Vec<String> {
    let rows = connection.rows("SELECT what FROM log ORDER BY n");
    connection.run("DELETE FROM log");
    rows
}

fn text(text: &str) -> Cell {
    Cell::Text(text.into())
}

#[test]
fn they_fire_in_order_for_each_row_of_any_writer() {
    let database = logging_shop();
    let other = Connection::open(&database.path);
    let table = other.table("items");
    database.run(
        "CREATE TRIGGER late ON items AFTER UPDATE BEGIN
             INSERT INTO log (what) SELECT TRIM(o.name) + '>' + TRIM(n.name) FROM __old o, __new n; END PRIORITY 2;
         CREATE TRIGGER early ON items AFTER UPDATE BEGIN INSERT INTO log (what) VALUES (::stmt.TrigName); END PRIORITY 1;
         CREATE TRIGGER ahead ON items BEFORE UPDATE BEGIN
             INSERT INTO log (what) SELECT TRIM(name) FROM items WHERE id = __new.id; END;
         CREATE TRIGGER gone ON items AFTER DELETE BEGIN INSERT INTO log (what) VALUES ('-' + TRIM(__old.name)); END;
         CREATE TRIGGER come ON items AFTER INSERT BEGIN INSERT INTO log (what) VALUES ('+' + TRIM(__new.name)); END",
    );
    assert_eq!(database.change("UPDATE items SET name = UPPER(name) WHERE id < 3"), 2);
    assert_eq!(log(&database), ["bolt", "early", "bolt>BOLT", "nut", "early", "nut>NUT"]);
    table.go_to(3);
    table.set(1, &text("cog"));
    table.write();
    table.delete();
    table.append(&[Cell::Integer(4), text("pin")]);
    table.write();
    assert_eq!(log(&database), ["gear", "early", "gear>cog", "-cog", "+pin"]);
    database.run("DROP TRIGGER items.come; ALTER TRIGGER gone ON items AFTER DELETE BEGIN DELETE FROM items; END");
    table.delete();
    assert_eq!((items(&database), log(&database)), (String::new(), vec![]));
    check(&database.path);
}

#[test]
fn a_failed_trigger_takes_its_row_back() {
    let database = logging_shop();
    database.run(
        "CREATE TRIGGER guard ON items AFTER UPDATE BEGIN
             INSERT INTO log (what) VALUES ('seen');
             IF __new.stock < 0 THEN INSERT INTO __error VALUES (4711, 'overdrawn'); END;
             IF __new.stock = 0 THEN INSERT INTO __error (message) VALUES ('empty'); END;
             IF __new.stock = 1 THEN RAISE last_one(1, 'keep it'); END;
             IF __new.stock = 2 THEN COMMIT; END;
             IF __new.stock = 3 THEN DROP TABLE log; END;
         END",
    );
    assert!(database.fails("UPDATE items SET stock = 29 - stock", 4711).contains("overdrawn"));
    for (stock, cause) in ["empty", "keep it", "7130", "7130"].into_iter().enumerate() {
        assert!(database.fails(&format!("UPDATE items SET stock = {stock}"), 5177).contains(cause));
    }
    let caught = "TRY UPDATE items SET stock = 1; CATCH last_one SELECT __errtext FROM system.iota; END";
    assert_eq!(database.row(caught), "keep it");
    let table = database.table("items");
    table.set(2, &Cell::Integer(-1));
    table.write_fails(4711);
    assert_eq!((items(&database), log(&database)), (UNCHANGED.to_owned(), vec![]));
    database.run("BEGIN TRAN; UPDATE items SET stock = 9 WHERE id = 1");
    table.set(2, &Cell::Integer(-1));
    table.write_fails(4711);
    database.run("COMMIT");
    assert_eq!((items(&database), log(&database)), ("1|bolt|9 2|nut|20 3|gear|30".to_owned(), vec!["seen".to_owned()]));
}

#[test]
fn instead_of_replaces_the_write_and_silences_after() {
    let database = logging_shop();
    database.run(
        "CREATE TRIGGER shout ON items INSTEAD OF INSERT BEGIN
             UPDATE __new SET name = UPPER(name); INSERT INTO items SELECT * FROM __new; END;
         CREATE TRIGGER silent ON items AFTER INSERT BEGIN INSERT INTO log (what) VALUES ('after'); END;
         CREATE TRIGGER keep ON items INSTEAD OF DELETE BEGIN UPDATE items SET stock = 0 WHERE id = __old.id; END;
         CREATE TRIGGER half ON items INSTEAD OF UPDATE BEGIN UPDATE items SET stock = __new.stock / 2 WHERE id = __old.id; END",
    );
    database.fails("CREATE TRIGGER rival ON items BEFORE INSERT BEGIN RETURN; END", 5181);
    database.run("INSERT INTO items VALUES (4, 'cog', 4); DELETE FROM items WHERE id = 1");
    let table = database.table("items");
    table.append(&[Cell::Integer(5), text("pin"), Cell::Integer(5)]);
    table.write();
    assert_eq!(table.cell(1), text("PIN"));
    table.set(2, &Cell::Integer(50));
    table.write();
    assert_eq!(table.cell(2), Cell::Integer(25));
    table.go_to(2);
    table.delete();
    assert!(!table.is_deleted());
    assert_eq!(items(&database), "1|bolt|0 2|nut|0 3|gear|30 4|COG|4 5|PIN|25");
    assert_eq!(log(&database), [""; 0]);
    check(&database.path);
}

#[test]
fn only_before_is_kept_from_its_own_row() {
    let database = shop();
    let body = "BEGIN UPDATE items SET name = 'seen' WHERE id = __new.id; END";
    database.run(&format!("CREATE TRIGGER mark ON items AFTER UPDATE {body}; UPDATE items SET stock = 1 WHERE id = 1"));
    database.run(&format!("ALTER TRIGGER mark ON items BEFORE UPDATE {body}"));
    assert!(database.fails("UPDATE items SET stock = 2", 5177).contains("5035"));
    assert_eq!(items(&database), "1|seen|1 2|nut|20 3|gear|30");
}

#[test]
fn the_images_have_memos_and_numbers() {
    let database = logging_shop();
    database.run(
        "CREATE TABLE notes (id AUTOINC, note MEMO, other MEMO);
         CREATE TRIGGER early ON notes BEFORE INSERT BEGIN INSERT INTO log (what) VALUES (CAST(__new.id AS SQL_VARCHAR)); END;
         CREATE TRIGGER change ON notes AFTER UPDATE BEGIN
             INSERT INTO log (what) VALUES (__old.note + __new.note + __new.other); END;
         CREATE TRIGGER bare ON notes AFTER DELETE BEGIN INSERT INTO log (what) VALUES (__old.note); END NO MEMOS;
         INSERT INTO log (what) VALUES ('first')",
    );
    let script = "INSERT INTO notes (note, other) VALUES ('a', 'c'); SELECT LASTAUTOINC(STATEMENT) FROM system.iota";
    assert_eq!(database.row(script), "1");
    database.run("UPDATE notes SET note = 'b'; DELETE FROM notes");
    assert_eq!(log(&database), ["first", "1", "abc", "NULL"]);
}

#[test]
fn the_mark_of_a_dbf_is_a_delete() {
    let database = logging_shop();
    let statement = database.statement();
    statement.set_table_type(ADS_CDX);
    let script = "CREATE TABLE old (name CHAR(3)); INSERT INTO old VALUES ('a'), ('b');
                  CREATE TRIGGER gone ON old AFTER DELETE BEGIN INSERT INTO log (what) VALUES (TRIM(__old.name)); END;
                  DELETE FROM old WHERE name = 'b'";
    statement.execute_direct(script).unwrap();
    database.table_of_type("old", ADS_CDX).delete();
    assert_eq!(log(&database), ["b", "a"]);
}

#[test]
fn they_can_be_turned_off() {
    let database = logging_shop();
    let other = Connection::open(&database.path);
    database.run("CREATE TRIGGER seen ON items AFTER UPDATE BEGIN INSERT INTO log (what) VALUES ('seen'); END");
    let fires = |connection: &Connection| {
        connection.run("UPDATE items SET stock = 1 WHERE id = 1");
        !log(connection).is_empty()
    };
    for (arguments, fires_for_others) in [
        ("NULL, NULL, FALSE", true),
        ("NULL, NULL, TRUE", false),
        ("'items', NULL, FALSE", false),
        ("'seen', 'items', FALSE", false),
    ] {
        database.execute(&format!("sp_DisableTriggers({arguments}, 0)"));
        assert_eq!([fires(&database), fires(&other)], [false, fires_for_others], "{arguments}");
        database.execute(&format!("sp_EnableTriggers({arguments}, 0)"));
        assert!(fires(&database) && fires(&other), "{arguments}");
    }
}
