//! INSERT, UPDATE, DELETE, MERGE, SELECT INTO, temporary tables and transactions.

use std::thread;
use std::time::Duration;

use super::{ADS_CDX, Database, UNCHANGED, items, shop};
use crate::support::library::{Cell, Connection};
use crate::support::process::Process;
use crate::support::{PATIENCE, check, deuce, entries_of};

#[test]
fn insert_takes_lists_queries_and_parameters() {
    let database = shop();
    database
        .run("CREATE TABLE log (n AUTOINC, what VARCHAR(9), price NUMERIC(7,2), day DATE, note MEMO, v ROWVERSION)");
    assert_eq!(
        database.change("INSERT INTO log (what, price, day, note) VALUES ('a', 1.005, '2024-02-29', 'long')"),
        1
    );
    assert_eq!(database.change("INSERT INTO log DEFAULT VALUES"), 1);
    assert_eq!(database.change("INSERT INTO log (n, what) SELECT id + 10, TRIM(name) FROM items WHERE id < 3"), 2);
    let statement = database.statement();
    statement.prepare("INSERT INTO log (n, what, price) VALUES (DEFAULT, :what, :price)");
    for (what, price) in [("'); --", "2.5"), ("b", "3")] {
        statement.bind_text(0, what);
        statement.bind_text(1, price);
        statement.execute().unwrap();
    }
    assert_eq!(statement.query("SELECT LASTAUTOINC(STATEMENT) FROM system.iota").rows(), ["14"]);
    assert_eq!(
        database.rows("SELECT n, what, price, day, note, v FROM log"),
        [
            "1|a|1.01|2024-02-29|long|1",
            "2|NULL|NULL|NULL|NULL|2",
            "11|bolt|NULL|NULL|NULL|3",
            "12|nut|NULL|NULL|NULL|4",
            "13|'); --|2.50|NULL|NULL|5",
            "14|b|3.00|NULL|NULL|6"
        ]
    );
    assert_eq!(database.row("SELECT n FROM log WHERE ROWID = LASTROWID()"), "14");
    assert_eq!(database.change("INSERT INTO items SELECT id + 3, name, stock FROM items"), 3);
}

#[test]
fn a_failed_statement_changes_nothing() {
    let database = shop();
    let failures = [
        ("INSERT INTO items VALUES (4, 'a', 1), (5, 'b', 1), (4, 'c', 1)", 7057),
        ("INSERT INTO items VALUES (4, 'a', 1), (5, 'much too long', 1)", 2102),
        ("INSERT INTO items VALUES (4, 'a')", 2129),
        ("INSERT INTO items (id, absent) VALUES (4, 1)", 2121),
        ("INSERT INTO items (id, id) VALUES (4, 4)", 2133),
        ("UPDATE items SET stock = 100 / (3 - id)", 2153),
        ("UPDATE items SET id = 7 WHERE id > 1", 7057),
        ("UPDATE items SET stock = stock * 1e8", 5179),
        ("UPDATE items SET stock = a.id FROM items a, items b", 2206),
        ("UPDATE items SET other.stock = 1", 2121),
        ("UPDATE items WITH DELETE SET stock = 1", 5025),
        ("MERGE items ON id = 9 WHEN NOT MATCHED THEN INSERT VALUES (1, 'a', 1)", 7057),
    ];
    for (sql, code) in failures {
        database.fails(sql, code);
        assert_eq!(items(&database), UNCHANGED, "{sql}");
    }
    database.run("BEGIN TRANSACTION; UPDATE items SET stock = 11 WHERE id = 1; INSERT INTO items VALUES (8, 'cog', 1)");
    for (sql, code) in failures {
        database.fails(sql, code);
    }
    database.run("COMMIT");
    assert_eq!(items(&database), "1|bolt|11 2|nut|20 3|gear|30 8|cog|1");
    check(&database.path);
}

#[test]
fn a_failed_statement_leaves_an_open_edit_alone() {
    let database = shop();
    let table = database.table("items");
    table.go_to(2);
    table.set(2, &Cell::Integer(21));
    database.fails("UPDATE items SET stock = 0", 5035);
    database.fails("INSERT INTO items VALUES (4, 'a', 1), (1, 'b', 1)", 7057);
    database.run("UPDATE items SET stock = 31 WHERE id = 3");
    table.write();
    assert_eq!(items(&database), "1|bolt|10 2|nut|21 3|gear|31");
}

#[test]
fn a_statement_never_meets_its_own_changes() {
    let database = shop();
    database.run("CREATE INDEX stock ON items (stock)");
    assert_eq!(database.change("UPDATE items SET stock = stock + 15 WHERE stock > 0"), 3);
    assert_eq!(database.change("UPDATE items SET stock = (SELECT MAX(stock) FROM items) + id"), 3);
    assert_eq!(database.change("UPDATE items SET id = stock, stock = id"), 3);
    assert_eq!(items(&database), "46|bolt|1 47|nut|2 48|gear|3");
    assert_eq!(database.change("DELETE FROM items WHERE stock = (SELECT MIN(stock) FROM items)"), 1);
    assert_eq!(database.change("DELETE FROM items WHERE 1 = 0"), 0);
    assert_eq!(items(&database), "47|nut|2 48|gear|3");
}

#[test]
fn joins_and_merges_change_a_row_once() {
    let database = shop();
    database.run("CREATE TABLE more (id INTEGER, n INTEGER); INSERT INTO more VALUES (1, 5), (1, 5), (3, 7), (4, 9)");
    assert_eq!(database.change("UPDATE i SET i.stock = stock + n FROM items i JOIN more m ON m.id = i.id"), 2);
    assert_eq!(items(&database), "1|bolt|15 2|nut|20 3|gear|37");
    let merge = "MERGE items i USING more m ON i.id = m.id WHEN MATCHED THEN UPDATE SET stock = stock - m.n
                 WHEN NOT MATCHED THEN INSERT (id, stock) VALUES (m.id, m.n)";
    assert_eq!(database.change(merge), 3);
    let upsert = "MERGE items ON id = 5 WHEN MATCHED THEN UPDATE SET stock = stock + 1
                  WHEN NOT MATCHED THEN INSERT VALUES (5, 'pin', 1)";
    assert_eq!([database.change(upsert), database.change(upsert)], [1, 1]);
    assert_eq!(items(&database), format!("{UNCHANGED} 4|NULL|9 5|pin|2"));
}

#[test]
fn processes_lose_no_update() {
    let database = shop();
    let script = "DECLARE @n INTEGER; @n = 0;
                  WHILE @n < 40 DO UPDATE items SET stock = stock + 1 WHERE id = 1; @n = @n + 1; END";
    let start = |_| Process::start(deuce().arg("sql").arg(&database.path).args(["-c", script]));
    for process in [0; 3].map(start) {
        process.finish(PATIENCE).unwrap();
    }
    assert_eq!(database.row("SELECT stock FROM items WHERE id = 1"), "130");
}

#[test]
fn a_row_is_tested_again_once_it_is_locked() {
    let database = shop();
    database
        .run("BEGIN TRANSACTION; UPDATE items SET stock = 0 WHERE id = 1; UPDATE items SET stock = 25 WHERE id = 2");
    database.run("DELETE FROM items WHERE id = 3");
    let path = database.path.clone();
    let other =
        thread::spawn(move || Connection::open(&path).change("UPDATE items SET stock = stock - 5 WHERE stock >= 5"));
    thread::sleep(Duration::from_millis(300));
    database.run("COMMIT");
    assert_eq!(other.join().unwrap(), 1);
    assert_eq!(items(&database), "1|bolt|0 2|nut|20");
}

/// Runs `waiting` on another connection while `holding` has its rows locked, and gives the number that it changed.
fn change_behind(database: &Database, holding: &str, waiting: &'static str) -> u32 {
    database.run(&format!("BEGIN TRANSACTION; {holding}"));
    let path = database.path.clone();
    let other = thread::spawn(move || Connection::open(&path).change(waiting));
    thread::sleep(Duration::from_millis(300));
    database.run("COMMIT");
    other.join().unwrap()
}

#[test]
fn a_condition_that_calls_a_function_is_tested_again_too() {
    let database = shop();
    database.run("CREATE FUNCTION ten() RETURNS INTEGER BEGIN RETURN 10; END");
    let holding = "UPDATE items SET stock = 0 WHERE id = 1";
    assert_eq!(change_behind(&database, holding, "DELETE FROM items WHERE stock = ten()"), 0);
    let holding = "UPDATE items SET stock = 100 WHERE id = 1";
    assert_eq!(change_behind(&database, holding, "UPDATE items SET stock = stock + ROWNUM()"), 3);
    assert_eq!(items(&database), "1|bolt|101 2|nut|22 3|gear|33");
}

#[test]
fn a_merge_inserts_when_its_row_goes_before_it_is_locked() {
    let merge = "MERGE items USING (SELECT 1 AS n FROM system.iota UNION SELECT 2 FROM system.iota) s ON id = s.n
                 WHEN MATCHED THEN UPDATE SET stock = stock + 1 WHEN NOT MATCHED THEN INSERT VALUES (s.n, 'new', 1)";
    for holding in ["DELETE FROM items WHERE id = 2", "UPDATE items SET id = 9 WHERE id = 2"] {
        let database = shop();
        assert_eq!(change_behind(&database, holding, merge), 2);
        assert_eq!(database.rows("SELECT * FROM items WHERE id < 3 ORDER BY id"), ["1|bolt|11", "2|new|1"]);
    }
}

#[test]
fn a_record_that_cannot_be_written_does_not_prevent_a_rollback() {
    let database = shop();
    let table = database.table("items");
    database.run("BEGIN TRANSACTION; SAVEPOINT s");
    for rollback in ["ROLLBACK TO SAVEPOINT s", "ROLLBACK TRANSACTION"] {
        database.run("UPDATE items SET stock = 0");
        table.append(&[Cell::Integer(1)]);
        database.run(rollback);
        assert_eq!(items(&database), UNCHANGED);
    }
}

#[test]
fn a_lock_that_lasts_fails_the_whole_statement() {
    let database = shop();
    let other = Connection::open(&database.path);
    other.run("BEGIN TRANSACTION; UPDATE items SET stock = 0 WHERE id = 3");
    assert!(database.fails("DELETE FROM items", 5035).contains("locked by another user"));
    other.run("ROLLBACK");
    assert_eq!(items(&database), UNCHANGED);
    assert_eq!(other.change("DELETE FROM items"), 3);
}

#[test]
fn statements_are_captured_whole() {
    let (head, branch) = (shop(), shop());
    head.replicate(&[("items", "id")], branch.path.to_str().unwrap());
    head.run(
        "INSERT INTO items VALUES (4, 'cog', 40); UPDATE items SET stock = stock + 1; DELETE FROM items WHERE id = 2",
    );
    head.fails("UPDATE items SET id = 9", 7057);
    assert_eq!(crate::support::status(&head.path)["subscriptions"][0]["pending"], 6);
    head.execute("sp_ProcessReplicationQueues()");
    assert_eq!(items(&branch), "1|bolt|11 3|gear|31 4|cog|41");
}

#[test]
fn transaction_statements_nest_and_keep_savepoints() {
    let database = shop();
    database.run("BEGIN TRAN; DELETE FROM items WHERE id = 1; SAVEPOINT s; DELETE FROM items; BEGIN TRAN");
    assert_eq!(database.row("SELECT ::conn.TransactionCount FROM system.iota"), "2");
    database.run("COMMIT; ROLLBACK TO SAVEPOINT s");
    assert_eq!(items(&database), "2|nut|20 3|gear|30");
    database.fails("DROP TABLE items", 5063);
    database.run("ROLLBACK WORK");
    database.fails("COMMIT", 5047);
    database.run("SET TRANSACTION AUTOCOMMIT_OFF; DELETE FROM items; ROLLBACK; DELETE FROM items; ROLLBACK");
    assert_eq!(items(&database), UNCHANGED);
}

#[test]
fn temporary_tables_are_private_and_leave_nothing() {
    let database = shop();
    let files = entries_of(database.path.parent().unwrap());
    assert_eq!(database.rows("SELECT name, stock * 2 AS twice INTO #t FROM items WHERE id > 1"), ["nut|40", "gear|60"]);
    database.fails("CREATE TABLE #T (id INTEGER)", 2010);
    Connection::open(&database.path).fails("SELECT * FROM #t", 7112);
    database.run("CREATE UNIQUE INDEX name ON #t (name); ALTER TABLE #t ADD note MEMO");
    database.run("BEGIN TRAN; DELETE FROM #t; DELETE FROM items; ROLLBACK");
    database.run("BEGIN TRAN; UPDATE #t SET twice = 1; UPDATE items SET stock = 1; COMMIT");
    database.fails("INSERT INTO #t (name) VALUES ('cog'), ('nut')", 7057);
    database.run("UPDATE #t SET note = REPEAT('x', 1500000)");
    assert_eq!(database.rows("SELECT name, twice, LENGTH(note) FROM #t"), ["nut|1|1500000", "gear|1|1500000"]);
    assert_eq!(entries_of(database.path.parent().unwrap()), files);
    database.run(
        "BEGIN TRAN; DELETE FROM #t; DROP TABLE #t; CREATE TABLE #t (id INTEGER); INSERT INTO #t VALUES (7); COMMIT",
    );
    assert_eq!(database.table("#t").sorted_rows(), [[Cell::Integer(7)]]);
    database.create_table("#made", "id,Integer", &[("id", "id", true)]);
    database.fails("INSERT INTO #made VALUES (1), (1)", 7057);
}

#[test]
fn select_into_makes_a_free_table_or_none() {
    let database = shop();
    database.run("SELECT * INTO copy FROM items");
    database.fails("SELECT * INTO copy FROM items", 2010);
    database.fails("SELECT 1 / (id - 3) AS n INTO broken FROM items", 2153);
    let folder = Connection::open(database.path.parent().unwrap());
    assert_eq!(folder.rows("SELECT * FROM copy.adt").join(" "), UNCHANGED);
    folder.fails("SELECT * FROM broken", 7041);
    database
        .run("CREATE FUNCTION rival() RETURNS INTEGER BEGIN SELECT 42 AS n INTO late FROM system.iota; RETURN 0; END");
    database.fails("SELECT rival() AS n INTO late FROM system.iota", 2010);
    assert_eq!(folder.row("SELECT * FROM late"), "42");
}

#[test]
fn the_records_of_a_dbf_are_marked_and_recalled() {
    let database = Database::of_free_tables();
    let statement = database.statement();
    statement.set_table_type(ADS_CDX);
    let script = "CREATE TABLE parts (id NUMERIC(2,0), name CHAR(5), made DATE); CREATE INDEX both ON parts (name, id, made);
                  INSERT INTO parts (id, name) VALUES (99, 'a'), (-9, 'b'); INSERT INTO parts WITH DELETE (id) VALUES (3);
                  DELETE FROM parts WHERE id = 99; UPDATE parts WITH DELETE SET name = 'c' WHERE id = -9;
                  UPDATE parts WITH RECALL SET name = 'd' WHERE id = 3";
    statement.execute_direct(script).unwrap();
    assert_eq!(
        statement.query("SELECT id, name, DELETED() FROM parts").rows(),
        ["99|a|true", "-9|c|true", "3|d|false"]
    );
    assert!(statement.execute_direct("INSERT INTO parts (id) VALUES (-10)").is_err());
    let renamed = statement.execute_direct("SELECT id AS total_amount INTO #t FROM parts");
    assert_eq!(renamed.err().unwrap().native_code, 5012);
    assert!(database.fails("SELECT * FROM parts", 7041).contains("table type"));
    check(&database.path);
}
