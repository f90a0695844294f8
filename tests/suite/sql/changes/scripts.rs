//! Variables, control flow, cursors, exceptions, procedures and functions.
#![allow(unsafe_code)]

use std::thread;

use super::{Database, items, shop};
use crate::support::exports::EXPORTS;
use crate::support::library::{Connection, call, last_error};
use crate::support::{copy_files, shared};

#[test]
fn variables_keep_to_their_types() {
    let database = Database::of_free_tables();
    let script = "DECLARE @fixed CHAR(4), @short VARCHAR(3), @long STRING, @price NUMERIC(6,2), @day DATE, @unset INTEGER;
                  @fixed = 'ab'; SET @short = 'abcdef'; @long = @fixed + @short + '.'; @price = 0.333; @day = '2024-02-28';
                  SELECT @long, @price, @day + 1, @unset FROM system.iota";
    assert_eq!(database.row(script), "ab  abc.|0.33|2024-02-29|NULL");
    for (script, code) in [
        ("DECLARE n SHORT; n = 40000", 2227),
        ("DECLARE n INTEGER; n = '1'", 2225),
        ("n = 1", 2218),
        ("DECLARE n INTEGER, N DATE", 2217),
        ("DECLARE n AUTOINC", 2217),
        ("IF 1 THEN RETURN; END", 2219),
        ("RETURN 1", 2230),
    ] {
        database.fails(script, code);
    }
}

#[test]
fn loops_and_branches() {
    let script = "DECLARE @n INTEGER, @seen STRING; @n = 0; @seen = '';
        WHILE TRUE DO
            @n = @n + 1;
            IF @n = 2 THEN CONTINUE; ELSEIF @n > 4 THEN LEAVE; ELSEIF NULL THEN @seen = '?';
            ELSE @seen = @seen + CAST(@n AS SQL_VARCHAR); END IF;
        END WHILE;
        SELECT @seen FROM system.iota; RETURN; SELECT 'too far' FROM system.iota";
    assert_eq!(Database::of_free_tables().row(script), "134");
}

#[test]
fn a_cursor_has_its_rows_from_its_opening() {
    let database = shop();
    database.run(
        "DECLARE @least INTEGER, c CURSOR AS SELECT id, stock FROM items WHERE stock >= @least;
         @least = 20; OPEN c;
         WHILE FETCH c DO INSERT INTO items VALUES (c.id + 10, 'copy', c.stock); END;
         CLOSE c; OPEN c AS SELECT COUNT(*) AS n FROM items; FETCH c; UPDATE items SET stock = c.n WHERE id = 1",
    );
    assert_eq!(items(&database), "1|bolt|5 2|nut|20 3|gear|30 12|copy|20 13|copy|30");
    for (script, code) in [
        ("FETCH c", 2220),
        ("OPEN c; OPEN c", 2221),
        ("OPEN c; FETCH c; @n = c.absent", 2222),
        ("OPEN c; @n = c.id", 2223),
        ("OPEN other", 2218),
    ] {
        database.fails(&format!("DECLARE @n INTEGER, c CURSOR AS SELECT * FROM items; {script}"), code);
    }
}

#[test]
fn exceptions_find_their_catch_and_finally_always_runs() {
    let database = shop();
    let script = "DECLARE @log STRING; @log = '';
        TRY
            TRY RAISE empty_shelf(42, 'no bolts'); CATCH other @log = 'wrong'; FINALLY @log = @log + 'a'; END TRY;
        CATCH empty_shelf
            @log = @log + __errclass + CAST(__errcode AS SQL_VARCHAR) + __errtext;
        END TRY;
        TRY INSERT INTO items VALUES (4, 'a', 1), (1, 'b', 1);
        CATCH ADS_SCRIPT_EXCEPTION @log = @log + CAST(__errcode AS SQL_VARCHAR); END;
        WHILE TRUE DO TRY LEAVE; FINALLY @log = @log + 'z'; END; END;
        SELECT @log, COUNT(*) FROM items";
    assert_eq!(database.row(script), "aempty_shelf42no bolts7057z|3");
    let again = "TRY RAISE late(7, 'sorry'); CATCH ALL RAISE; FINALLY DELETE FROM items WHERE id > 1; END";
    assert!(database.fails(again, 2224).contains("{[late] 7 : sorry}"));
    assert_eq!(items(&database), "1|bolt|10");
    assert!(database.fails("IF TRUE THEN\n  INSERT INTO items VALUES (1, 'b', 1);\nEND", 7057).contains("line 2"));
}

#[test]
fn execute_immediate_has_its_own_variables() {
    let database = shop();
    assert_eq!(database.row("DECLARE @t STRING; @t = 'items'; EXECUTE IMMEDIATE 'SELECT COUNT(*) FROM ' + @t"), "3");
    assert_eq!(database.change("EXECUTE IMMEDIATE 'DELETE FROM items WHERE id < 3'"), 2);
    database.fails("DECLARE @n INTEGER; EXECUTE IMMEDIATE '@n = 1'", 2218);
}

#[test]
fn procedures_take_input_and_give_output() {
    let database = shop();
    database.run(
        "CREATE PROCEDURE restock(least INTEGER, label CHAR(3), name CHAR(12) OUTPUT, added NUMERIC(6,1) OUTPUT) BEGIN
             INSERT INTO __output SELECT _label + name, i.least - stock FROM items, __input i WHERE stock < _least;
             UPDATE __output SET added = added / 2; DELETE FROM __output WHERE added < 1;
             UPDATE items SET stock = _least WHERE stock < _least;
         END;
         CREATE PROCEDURE listing(few LOGICAL, CURSOR VARYING OUTPUT) BEGIN
             IF _few THEN SELECT TOP 1 id FROM items; ELSE SELECT name, stock FROM items; END;
         END",
    );
    let other = Connection::open(&database.path);
    assert_eq!(other.rows("EXECUTE PROCEDURE restock(21, 'x')"), ["x  bolt|5.5"]);
    assert_eq!(other.row("SELECT SUM(added) FROM (EXECUTE PROCEDURE restock(25, 'x')) r"), "4.0");
    let script =
        "DECLARE c CURSOR AS EXECUTE PROCEDURE restock(27, 'y'); OPEN c; FETCH c; SELECT c.name FROM system.iota";
    assert_eq!(other.row(script), "y  bolt");
    assert_eq!(other.rows("EXECUTE PROCEDURE listing(FALSE)"), ["bolt|27", "nut|27", "gear|30"]);
    other.fails("SELECT * FROM (EXECUTE PROCEDURE listing(TRUE)) l", 2235);
    other.fails("EXECUTE PROCEDURE restock(1)", 2239);
    other.fails("EXECUTE PROCEDURE restock(1, 'long')", 2208);
    database.fails("CREATE PROCEDURE listing() BEGIN RETURN; END", 5132);
    database.fails("CREATE PROCEDURE outside() FUNCTION f IN LIBRARY \"f.aep\"; EXECUTE PROCEDURE outside()", 5042);
    database.run("ALTER PROCEDURE listing(n INTEGER OUTPUT) BEGIN INSERT INTO __output VALUES (1); END");
    assert_eq!(other.row("EXECUTE PROCEDURE listing()"), "1");
    database.run("DROP PROCEDURE listing");
    other.fails("EXECUTE PROCEDURE listing()", 5132);
}

#[test]
fn a_failed_statement_takes_back_what_its_functions_and_output_got() {
    let database = shop();
    database.run(
        "CREATE FUNCTION taken() RETURNS INTEGER BEGIN DELETE FROM items WHERE id = 3; RETURN 1; END;
         CREATE PROCEDURE tries(n INTEGER OUTPUT) BEGIN
             INSERT INTO __output VALUES (1), (2);
             TRY INSERT INTO __output VALUES (3), (1e20); CATCH ALL END;
             TRY UPDATE __output SET n = n * 2e9; CATCH ALL END;
         END",
    );
    database.fails("INSERT INTO items (id) VALUES (taken())", 7057);
    assert_eq!(items(&database), super::UNCHANGED);
    assert_eq!(database.rows("EXECUTE PROCEDURE tries()"), ["1", "2"]);
}

#[test]
fn functions_work_in_any_expression() {
    let database = shop();
    database.run(
        "CREATE PACKAGE math;
         CREATE FUNCTION math.factorial(n INTEGER) RETURNS INTEGER BEGIN
             IF n < 2 THEN RETURN 1; END; RETURN n * math.factorial(n - 1);
         END;
         CREATE FUNCTION label(@id INTEGER) RETURNS STRING BEGIN RETURN (SELECT TRIM(name) FROM items WHERE id = @id); END",
    );
    assert_eq!(database.rows("SELECT label(4 - id) FROM items WHERE math.factorial(id) > 1"), ["nut", "bolt"]);
    let statement = database.statement();
    statement.prepare("SELECT label(1) FROM system.iota");
    assert_eq!(statement.execute().unwrap().unwrap().rows(), ["bolt"]);
    database.run("ALTER FUNCTION label(@id INTEGER) RETURNS DATE BEGIN RETURN '2020-01-01'; END");
    assert_eq!(statement.execute().unwrap().unwrap().rows(), ["2020-01-01"]);
    database.run("ALTER FUNCTION label tag() RETURNS INTEGER BEGIN RETURN 4; END; DROP PACKAGE math");
    assert_eq!(database.row("SELECT tag() FROM system.iota"), "4");
    database.fails("SELECT tag(1) FROM system.iota", 2159);
    database.fails("SELECT label(1) FROM system.iota", 2158);
    database.fails("CREATE FUNCTION math.f() RETURNS INTEGER BEGIN RETURN 1; END", 5132);
}

#[test]
fn endless_recursion_is_refused_on_a_small_stack() {
    let work = || {
        let database = shop();
        let blocks = |statement: &str| format!("{}{statement};{}", "IF TRUE THEN ".repeat(50), " END;".repeat(50));
        let nested = format!("{}deep(n){}", "(SELECT ".repeat(12), " FROM items WHERE id = 1)".repeat(12));
        database.run(&format!(
            "CREATE PROCEDURE again() BEGIN {} END;
             CREATE FUNCTION plain(n INTEGER) RETURNS INTEGER BEGIN IF n = 0 THEN RETURN 0; END; RETURN plain(n - 1) + 1; END;
             CREATE FUNCTION deep(n INTEGER) RETURNS INTEGER BEGIN RETURN {nested}; END;
             CREATE TRIGGER more ON items BEFORE INSERT BEGIN INSERT INTO items (id) SELECT id + 1 FROM __new; END",
            blocks("EXECUTE PROCEDURE again()")
        ));
        assert_eq!(database.row("SELECT plain(10) FROM system.iota"), "10");
        database.fails("EXECUTE PROCEDURE again()", 7093);
        database.fails("SELECT plain(100) FROM system.iota", 7093);
        database.fails("SELECT deep(1) FROM system.iota", 7093);
        assert!(database.fails("INSERT INTO items (id) VALUES (9)", 5177).contains("7093"));
    };
    thread::Builder::new().stack_size(1 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn no_catch_outlasts_a_timeout() {
    let database = Database::of_free_tables();
    let statement = database.statement();
    call!(AdsSetSQLTimeout(statement.handle, 1));
    let endless = "WHILE TRUE DO TRY WHILE TRUE DO CONTINUE; END; CATCH ALL CONTINUE; END; END";
    assert_eq!(statement.execute_direct(endless).err().unwrap().native_code, 7209);
}

#[test]
fn the_routines_of_an_openads_dictionary_run() {
    let (Some(shared), folder) = (shared(), tempfile::tempdir().unwrap()) else { return };
    let site = folder.path().join("site");
    copy_files(&shared.join("corpus/openads-dictionary"), &site);
    Connection::open(&site).run("CREATE TABLE leases (id INTEGER); INSERT INTO leases VALUES (4), (5)");
    let connection = Connection::open(&site.join("shop.add"));
    assert_eq!(connection.row("EXECUTE PROCEDURE count_leases()"), "2");
    assert_eq!(connection.rows("SELECT twice(id) FROM all_leases"), ["8", "10"]);
}
