//! CREATE, ALTER and DROP, and the constraints that they define.

use super::{ADS_CDX, ADS_VFP, Database, UNCHANGED, items, shop};
use crate::support::library::{Cell, Connection};
use crate::support::{check, entries_of};

const PARTS: &str = "CREATE TABLE parts (
    id INTEGER CONSTRAINT key1 PRIMARY KEY,
    size INTEGER DEFAULT '5' CONSTRAINT MINIMUM '2' CONSTRAINT MAXIMUM '9' CONSTRAINT ERROR MESSAGE 'one digit',
    name CHAR(6) DEFAULT 'plain' CONSTRAINT NOT NULL,
    made DATE DEFAULT 'DATE()',
    who CHAR(9) DEFAULT 'USER()',
    note MEMO DEFAULT 'none')";

#[test]
fn every_type_gives_its_field() {
    let database = Database::of_free_tables();
    database.run(
        "CREATE TABLE t (a CHAR(3), [b, c] CICHAR(4), d NUMERIC(8,2), e DATE, f LOGICAL, g MEMO, h DOUBLE(3), i INTEGER,
         j BLOB, k SHORT, l TIME, m TIMESTAMP, n AUTOINC, o RAW(5), p LONGINT, q MONEY, r ROWVERSION, s MODTIME,
         t VARCHAR(6), u VARBINARY(7), v NCHAR(8), w NVARCHAR(9), x NMEMO, y GUID, z CURDOUBLE)",
    );
    assert_eq!(
        database.columns("SELECT * FROM t").join(", "),
        "a Char(3), b, c CIChar(4), d Numeric(8,2), e Date, f Logical, g Memo, h Double(3), i Integer, j Blob, k Short, \
         l Time, m TimeStamp, n AutoInc, o Raw(5), p LongInt, q Money, r RowVersion, s ModTime, t VarChar(6), \
         u VarBinary(7), v NChar(8), w NVarChar(9), x NMemo, y GUID, z CurDouble"
    );
}

#[test]
fn a_refused_table_leaves_no_file() {
    let database = shop();
    let files = entries_of(database.path.parent().unwrap());
    for (sql, code) in [
        ("CREATE TABLE items (id INTEGER)", 2010),
        ("CREATE TABLE t (id WHOLE)", 2135),
        ("CREATE TABLE t (name CHAR)", 2136),
        ("CREATE TABLE t (id INTEGER, ID INTEGER)", 5012),
        ("CREATE TABLE t (id INTEGER, PRIMARY KEY (absent))", 2121),
        ("CREATE TABLE t (note MEMO PRIMARY KEY)", 2205),
        ("CREATE TABLE t (name CHAR(3000) PRIMARY KEY, more CHAR(3000), id INTEGER DEFAULT 'many')", 5160),
        ("CREATE TABLE t (name CHAR(9) DEFAULT 'ABSENT()')", 5160),
        ("CREATE TABLE t (id INTEGER CONSTRAINT NOT NULL) AS FREE TABLE", 5160),
        ("CREATE TABLE t (id INTEGER) IGNORE TRANSACTIONS", 5042),
    ] {
        database.fails(sql, code);
    }
    assert!(database.try_rows("CREATE TABLE t (name CHAR(5000) PRIMARY KEY)").is_err());
    assert_eq!(entries_of(database.path.parent().unwrap()), files);
    database.run("CREATE TABLE t (id INTEGER); DROP TABLE t");
    assert_eq!(entries_of(database.path.parent().unwrap()), files);
    assert_eq!(items(&database), UNCHANGED);
}

#[test]
fn constraints_bind_statements() {
    let database = Database::with_dictionary();
    database.run(PARTS);
    database.run(
        "INSERT INTO parts (id) VALUES (1); INSERT INTO parts (id, size, name, note) VALUES (2, NULL, DEFAULT, NULL)",
    );
    let all = "SELECT id, size, name, made = CURDATE(), who = USER(), note FROM parts";
    assert_eq!(database.rows(all), ["1|5|plain|true|true|none", "2|NULL|plain|true|true|NULL"]);
    assert!(database.fails("UPDATE parts SET size = 1", 5148).contains("one digit"));
    database.fails("INSERT INTO parts (id, size) VALUES (3, 10)", 5149);
    database.fails("UPDATE parts SET name = NULL", 5147);
    database.fails("INSERT INTO parts (id) VALUES (1)", 7057);
    database.run("UPDATE parts SET size = 9; UPDATE parts SET size = DEFAULT WHERE id = 2");
    assert_eq!(database.rows("SELECT size FROM parts"), ["9", "5"]);
}

#[test]
fn constraints_bind_record_writes_and_replicated_rows() {
    let (head, branch) = (Database::with_dictionary(), Database::with_dictionary());
    head.run("CREATE TABLE parts (id INTEGER, size INTEGER)");
    branch.run(PARTS);
    let table = branch.table("parts");
    table.append(&[Cell::Integer(1)]);
    assert_eq!(table.cell(1), Cell::Integer(5));
    table.write();
    for (field, cell, code) in [(1, Cell::Integer(1), 5148), (1, Cell::Integer(10), 5149), (2, Cell::Null, 5147)] {
        table.set(field, &cell);
        table.write_fails(code);
    }
    head.replicate(&[("parts", "id")], branch.path.to_str().unwrap());
    head.run("INSERT INTO parts VALUES (2, 3); INSERT INTO parts VALUES (3, 77)");
    assert!(head.try_rows("EXECUTE PROCEDURE sp_ProcessReplicationQueues()").unwrap_err().text.contains("maximum"));
    assert_eq!(branch.rows("SELECT id, size, name, note FROM parts"), ["1|5|plain|none", "2|3|plain|none"]);
}

#[test]
fn alter_table_keeps_rows_and_tries_constraints_first() {
    let database = shop();
    database.run("INSERT INTO items VALUES (4, NULL, 10)");
    for (sql, code) in [
        ("ALTER TABLE items ADD extra DATE ALTER name name CHAR(9) CONSTRAINT NOT NULL", 5147),
        ("ALTER TABLE items ALTER stock stock SHORT CONSTRAINT MAXIMUM '25'", 5149),
        ("ALTER TABLE items ADD extra INTEGER CONSTRAINT NOT NULL", 5147),
        ("ALTER TABLE items ALTER name name CHAR(2)", 5152),
        ("ALTER TABLE items DROP absent", 2121),
        ("ALTER TABLE items ADD extra INTEGER CONSTRAINT other PRIMARY KEY", 5160),
        ("ALTER TABLE items DROP PRIMARY KEY ADD extra INTEGER CONSTRAINT other PRIMARY KEY", 7059),
        ("EXECUTE PROCEDURE sp_ModifyFieldProperty('items', 'name', 'FIELD_CAN_BE_NULL', 'False', NULL, NULL)", 5135),
    ] {
        database.fails(sql, code);
        assert_eq!(database.columns("SELECT * FROM items"), ["id Integer", "name Char(8)", "stock Integer"], "{sql}");
    }
    database.run(
        "ALTER TABLE items ADD COLUMN kind CHAR(3) DEFAULT 'new' CONSTRAINT NOT NULL POSITION 2 DROP COLUMN name
         ALTER COLUMN stock amount SHORT CONSTRAINT MINIMUM '0';
         ALTER TABLE items ALTER amount held INTEGER",
    );
    assert_eq!(items(&database), "1|new|10 2|new|20 3|new|30 4|new|10");
    database.fails("UPDATE items SET held = -1", 5148);
    database.run(
        "ALTER TABLE items ALTER held DROP MINIMUM ALTER kind DROP NOT NULL; UPDATE items SET held = -1, kind = NULL",
    );
    database.execute("sp_ModifyFieldProperty('items', 'held', 'FIELD_MAX_VALUE', '0', 'RETURN_ERROR', NULL)");
    database.fails("UPDATE items SET held = 1", 5149);
    database.fails("BEGIN TRAN; ALTER TABLE items DROP kind", 5063);
    database.run("ROLLBACK");
    check(&database.path);
}

#[test]
fn indexes_are_made_and_dropped() {
    let database = shop();
    database.run(
        "CREATE UNIQUE INDEX name ON items (name DESC); CREATE INDEX mixed ON items (name, stock DESC) IN FILE \"extra\";
         EXECUTE PROCEDURE sp_CreateIndex90('items', NULL, 'upper', 'UPPER(name)', 'stock > 10', 2, 512, NULL)",
    );
    database.fails("CREATE INDEX NAME ON items (stock)", 5076);
    database.fails("CREATE INDEX words ON items (name) CONTENT", 5042);
    database.fails("INSERT INTO items VALUES (4, 'nut', 1)", 7057);
    database.run("DROP INDEX items.name; DROP INDEX items.pk_items; INSERT INTO items VALUES (1, 'nut', 21)");
    database.fails("DROP INDEX items.name", 5016);
    database.fails("CREATE UNIQUE INDEX id ON items (id)", 7059);
    let table = database.table("items");
    let mut orders: Vec<Vec<u32>> = table.orders().iter().map(|order| table.forwards(order.handle).collect()).collect();
    orders.sort();
    assert_eq!(orders, [vec![1, 3, 4, 2], vec![3, 2, 4]]);
}

#[test]
fn a_primary_key_needs_a_table_that_can_enforce_it() {
    let database = Database::of_free_tables();
    let (statement, create) = (database.statement(), "CREATE TABLE t (id INTEGER PRIMARY KEY, name CHAR(3) NULL)");
    statement.set_table_type(ADS_CDX);
    assert_eq!(statement.execute_direct(create).err().unwrap().native_code, 2215);
    statement.set_table_type(ADS_VFP);
    statement.execute_direct(&format!("{create}; INSERT INTO t VALUES (1, NULL), (2, '')")).unwrap();
    assert_eq!(statement.execute_direct("UPDATE t SET id = 1").err().unwrap().native_code, 7057);
    assert_eq!(statement.query("SELECT * FROM t").rows(), ["1|NULL", "2|"]);
}

#[test]
fn views_and_tables_come_and_go_for_every_connection() {
    let database = shop();
    let other = Connection::open(&database.path);
    database.run("CREATE VIEW plenty AS SELECT name FROM items WHERE stock > 25");
    assert_eq!(other.row("SELECT * FROM plenty"), "gear");
    database.fails("CREATE VIEW items AS SELECT 1 FROM system.iota", 5132);
    database.fails("CREATE VIEW wrong AS SELECT absent FROM items", 2121);
    database.fails("CREATE TABLE plenty (id INTEGER)", 2010);
    database.run("DROP VIEW plenty; CREATE VIEW plenty AS SELECT id FROM items WHERE stock < 15");
    assert_eq!(other.row("SELECT * FROM plenty"), "1");
    database.run("DROP VIEW plenty; SELECT * FROM items; DROP TABLE items FROM DATABASE NO_DELETE");
    let folder = Connection::open(database.path.parent().unwrap());
    assert_eq!(folder.rows("SELECT * FROM items").join(" "), UNCHANGED);
    assert!(folder.try_rows("DROP TABLE [test.add]").is_err() && database.path.exists());
    folder.fails("CREATE VIEW v AS SELECT * FROM items", 5125);
    folder.run("CREATE DATABASE second");
    Connection::open(&database.path.with_file_name("second.add")).run("CREATE TABLE t (id INTEGER) IN DATABASE");
}

#[test]
fn a_column_that_a_rule_needs_stays() {
    let database = Database::with_dictionary();
    database.run("CREATE TABLE spans (low INTEGER DEFAULT '1', high INTEGER DEFAULT 'low + 1')");
    for change in ["DROP COLUMN low", "ALTER COLUMN low least INTEGER"] {
        assert!(database.fails(&format!("ALTER TABLE spans {change}"), 5152).contains("high"));
    }
    assert_eq!(database.row("INSERT INTO spans DEFAULT VALUES; SELECT * FROM spans"), "1|2");
    database.run("ALTER TABLE spans ALTER COLUMN high DROP DEFAULT; ALTER TABLE spans DROP COLUMN low");
}

#[test]
fn unicode_columns_can_be_indexed() {
    let database = Database::with_dictionary();
    database.run(
        "CREATE TABLE words (word NCHAR(4) PRIMARY KEY, n INTEGER); CREATE INDEX pair ON words (n, word);
         EXECUTE PROCEDURE sp_CreateIndex90('words', NULL, 'again', 'word', NULL, 2, 0, NULL);
         INSERT INTO words VALUES ('b', 1), ('a', 1), ('A', 1)",
    );
    database.fails("INSERT INTO words VALUES ('b', 2)", 7057);
    assert_eq!(database.rows("SELECT word FROM words WHERE n = 1 AND word = 'a'"), ["a"]);
    check(&database.path);
}

#[test]
fn the_procedure_gives_an_index_its_collation() {
    let database = Database::with_dictionary();
    let create = |name| format!("EXECUTE PROCEDURE sp_CreateIndex90('words', NULL, 'w', 'word', NULL, 2, 0, '{name}')");
    database.run("CREATE TABLE words (word CHAR(4)); INSERT INTO words VALUES ('Z'), ('b'), ('a')");
    assert!(database.try_rows(&create("no such")).is_err());
    database.run(&create("de_DE"));
    let table = database.table("words");
    assert_eq!(table.forwards(table.orders()[0].handle).collect::<Vec<_>>(), [3, 2, 1]);
}
