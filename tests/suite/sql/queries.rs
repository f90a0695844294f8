//! Queries: their rows, their columns and their faults.

mod cursors;
mod indexes;
mod limits;

use super::support::Database;

const NO_ROWS: [&str; 0] = [];

/// A town without people, a person without a town, and one whose town is unknown.
const TOWNS: &str = "
    CREATE TABLE town (id INTEGER, name CHAR(10));
    INSERT INTO town VALUES (1, 'Bern'); INSERT INTO town VALUES (2, 'Oslo'); INSERT INTO town VALUES (3, 'Rome');
    CREATE TABLE person (id AUTOINC, name CHAR(8), town INTEGER, pay NUMERIC(8,2), born DATE, note MEMO);
    INSERT INTO person (name, town, pay, born, note) VALUES ('Ann', 2, 10.50, '1980-01-31', 'first');
    INSERT INTO person (name, town, pay, born) VALUES ('Bob', 1, 20, '1990-06-15');
    INSERT INTO person (name, town, pay) VALUES ('Cy', 2, 20);
    INSERT INTO person (name, born, note) VALUES ('Di', '1970-12-01', 'fourth');
    INSERT INTO person (name, town, pay) VALUES ('Ed', 9, 5)";

fn towns() -> Database {
    let database = Database::with_dictionary();
    database.run(TOWNS);
    database
}

/// Each case is a query, and its rows with a space between them.
#[track_caller]
fn assert_rows(database: &Database, cases: &[(&str, &str)]) {
    for (query, rows) in cases {
        assert_eq!(database.rows(query).join(" "), *rows, "{query}");
    }
}

#[test]
fn joins_of_every_kind() {
    let pairs = |from: &str| format!("SELECT p.name, t.name FROM {from} ORDER BY 1, 2");
    let both = "Ann|Oslo Bob|Bern Cy|Oslo";
    assert_rows(
        &towns(),
        &[
            (&pairs("person p, town t WHERE p.town = t.id"), both),
            (&pairs("town t INNER JOIN person p ON p.town = t.id"), both),
            (&pairs("person p LEFT JOIN town t ON p.town = t.id"), &format!("{both} Di|NULL Ed|NULL")),
            (&pairs("person p RIGHT OUTER JOIN town t ON p.town = t.id"), &format!("NULL|Rome {both}")),
            (&pairs("person p FULL JOIN town t ON p.town = t.id"), &format!("NULL|Rome {both} Di|NULL Ed|NULL")),
            (&pairs("town t LEFT JOIN person p ON p.town = t.id AND p.pay > 15"), "NULL|Rome Bob|Bern Cy|Oslo"),
            (&pairs("town t LEFT JOIN person p ON p.town = t.id WHERE p.pay > 15"), "Bob|Bern Cy|Oslo"),
            (&pairs("town t LEFT JOIN person p ON p.town = t.id WHERE p.id IS NULL"), "NULL|Rome"),
            (&pairs("town t LEFT JOIN person p ON t.id = 1 AND p.id = 5"), "NULL|Oslo NULL|Rome Ed|Bern"),
            (&pairs("person p JOIN town t ON p.town < t.id WHERE p.id < 3"), "Ann|Rome Bob|Oslo Bob|Rome"),
            (
                "SELECT t.id, one FROM town t LEFT JOIN (SELECT town, 1 AS one FROM person) p ON p.town = t.id",
                "1|1 2|1 2|1 3|NULL",
            ),
        ],
    );
}

#[test]
fn unknown_is_neither_true_nor_false() {
    let names = |condition: &str| format!("SELECT name FROM person WHERE {condition}");
    assert_rows(
        &towns(),
        &[
            (&names("NOT town = 2"), "Bob Ed"),
            (&names("town = 2 OR pay IS NULL"), "Ann Cy Di"),
            (&names("NOT (town = 1 AND born > '1985-01-01')"), "Ann Cy Di Ed"),
            (&names("town NOT IN (1, NULL)"), ""),
            (&names("town NOT IN (1, 3, 4, 5, 6, 7, 8, 9, 10, 11)"), "Ann Cy"),
            (&names("pay NOT BETWEEN 6 AND 19"), "Bob Cy Ed"),
            (&names("id NOT IN (SELECT town FROM person)"), ""),
            (&names("pay > ALL (SELECT id FROM town WHERE id > 7)"), "Ann Bob Cy Di Ed"),
            (&names("town >= ALL (SELECT id FROM town)"), "Ed"),
            (&names("town < ANY (SELECT id FROM town WHERE id < 3)"), "Bob"),
            ("SELECT CASE town WHEN 1 THEN 'one' WHEN 2 THEN 'two' END FROM person", "two one two NULL NULL"),
            ("SELECT IIF(id = 1, 0, 6 / (id - 1)) FROM town", "0 6 3"),
        ],
    );
}

#[test]
fn subqueries_see_the_rows_around_them() {
    let database = towns();
    assert_rows(
        &database,
        &[
            ("SELECT name, (SELECT COUNT(*) FROM person WHERE town = t.id) FROM town t", "Bern|1 Oslo|2 Rome|0"),
            ("SELECT name FROM town t WHERE NOT EXISTS (SELECT * FROM person p WHERE p.town = t.id)", "Rome"),
            ("SELECT name FROM person p WHERE pay = (SELECT MAX(pay) FROM person WHERE town = p.town)", "Bob Cy Ed"),
            ("SELECT name FROM town t WHERE 3 IN (SELECT id FROM person WHERE town = t.id)", "Oslo"),
            (
                "SELECT (SELECT COUNT(*) FROM town a, (SELECT DISTINCT town FROM person WHERE town <= t.id) b \
                 WHERE a.id = b.town) FROM town t",
                "1 2 2",
            ),
            (
                "SELECT town, (SELECT name FROM town WHERE id = p.town) FROM person p GROUP BY town",
                "NULL|NULL 1|Bern 2|Oslo 9|NULL",
            ),
        ],
    );
    database.fails("SELECT (SELECT id FROM town) FROM system.iota", 2167);
}

#[test]
fn groups_unions_and_limits() {
    assert_rows(
        &towns(),
        &[
            (
                "SELECT COUNT(*), COUNT(pay), COUNT(DISTINCT pay), SUM(pay), MIN(born) FROM person",
                "5|4|3|55.50|1970-12-01",
            ),
            ("SELECT COUNT(*), MAX(id) FROM town WHERE id > 3", "0|NULL"),
            ("SELECT COUNT(*) FROM town WHERE id > 3 GROUP BY id", ""),
            ("SELECT town, COUNT(*) AS heads FROM person GROUP BY 1 HAVING heads > 1", "2|2"),
            ("SELECT p.id % 2 AS odd, SUM(id) FROM person p GROUP BY id % 2 ORDER BY SUM(id) DESC", "1|9 0|6"),
            ("SELECT IFNULL(town, 1) AS town, COUNT(*) FROM person GROUP BY town", "1|2 2|2 9|1"),
            ("SELECT GROUP_CONCAT(TRIM(name) ORDER BY id DESC SEPARATOR '+') FROM person WHERE town = 2", "Cy+Ann"),
            ("SELECT (id % 2) * 3 FROM person p GROUP BY p.id % 2", "0 3"),
            ("SELECT DISTINCT pay FROM person", "NULL 5.00 10.50 20.00"),
            ("SELECT id FROM town UNION SELECT town FROM person ORDER BY id DESC", "9 3 2 1 NULL"),
            ("SELECT 1 FROM town UNION SELECT 1 FROM town UNION ALL SELECT 1.5 FROM system.iota", "1.0 1.5"),
            ("SELECT name FROM person ORDER BY pay DESC, born", "Cy Bob Ann Ed Di"),
            ("SELECT TOP 2 START AT 2 name FROM person ORDER BY name DESC", "Di Cy"),
            ("SELECT TOP 50 PERCENT name FROM person", "Ann Bob Cy"),
            ("SELECT TOP 0 name FROM person", ""),
            ("SELECT ROWNUM(), name FROM person WHERE town = 2", "1|Ann 2|Cy"),
            ("SELECT place FROM (SELECT ROWNUM() AS place, town FROM person) p WHERE town = 2", "1 3"),
            ("SELECT name FROM person WHERE ROWNUM() > 1", ""),
            ("SELECT * FROM system.iota", "NULL"),
        ],
    );
}

#[test]
fn result_columns_have_the_vendors_names_and_types() {
    let database = towns();
    let all = ["id AutoInc", "name Char(8)", "town Integer", "pay Numeric(8,2)", "born Date", "note Memo"];
    assert_eq!(database.columns("SELECT * FROM person"), all);
    assert_eq!(database.columns("SELECT {static} * FROM person"), all);
    assert_eq!(
        database
            .columns("SELECT t.name, p.name, p.id, 1, 'ab', p.ROWID FROM town t LEFT JOIN person p ON p.town = t.id"),
        ["name Char(10)", "name_1 Char(8)", "id Integer", "EXPR Integer", "EXPR_1 Char(2)", "ROWID Char(18)"]
    );
    assert_eq!(database.columns("SELECT name FROM person UNION SELECT name FROM town"), ["name Char(10)"]);
}

#[test]
fn a_row_id_finds_its_row_and_no_other_tables() {
    let database = towns();
    let row_id = database.row("SELECT ROWID FROM town WHERE id = 2");
    assert_eq!((row_id.len(), &row_id[12..]), (18, "AAAAAC"));
    assert_eq!(database.rows(&format!("SELECT name FROM town WHERE ROWID = '{row_id}'")), ["Oslo"]);
    assert_eq!(database.rows(&format!("SELECT name FROM person WHERE ROWID = '{row_id}'")), NO_ROWS);
    assert_eq!(database.rows("SELECT name FROM person WHERE RECNO() = 4"), ["Di"]);
    database.fails("SELECT name FROM town WHERE ROWID = 'short'", 2014);
}

#[test]
fn a_view_is_a_table_and_is_live_if_its_query_is() {
    let database = towns();
    database.run(
        "CREATE VIEW paid AS SELECT name AS who, town AS place FROM person WHERE pay > 10;
         CREATE VIEW heads AS SELECT place, COUNT(*) AS n FROM paid GROUP BY place",
    );
    assert_eq!(
        database.rows("SELECT t.name, n FROM town t LEFT JOIN heads ON place = t.id"),
        ["Bern|1", "Oslo|2", "Rome|NULL"]
    );
    let statement = database.statement();
    let cursor = statement.query("SELECT who FROM paid WHERE place = 2 ORDER BY who DESC");
    assert_eq!((cursor.is_live(), cursor.rows().join(" ")), (true, "Cy Ann".into()));
    assert!(!database.statement().query("SELECT * FROM heads").is_live());
    database.fails("SELECT pay FROM paid", 2121);
}

#[test]
fn a_prepared_query_follows_its_parameters_and_its_table() {
    let database = towns();
    let statement = database.statement();
    statement.prepare("SELECT * FROM town WHERE id = ?");
    let rows = || statement.execute().unwrap().unwrap().rows();
    statement.bind_integer(0, 1);
    assert_eq!(rows(), ["1|Bern"]);
    statement.bind_text(0, "3");
    assert_eq!(rows(), ["3|Rome"]);
    statement.bind_null(0);
    assert_eq!(rows(), NO_ROWS);
    statement.bind_integer(0, 2);
    let other = crate::support::library::Connection::open(&database.path);
    for (change, row) in [
        ("CREATE INDEX sought ON town (id)", "2|Oslo"),
        ("DROP INDEX town.sought; CREATE INDEX sought ON town (name)", "2|Oslo"),
        ("EXECUTE PROCEDURE sp_PackTable('town')", "2|Oslo"),
        ("ALTER TABLE town ADD COLUMN size INTEGER POSITION 1", "NULL|2|Oslo"),
    ] {
        other.run(change);
        assert_eq!([rows(), rows()].concat(), [row, row], "after {change}");
    }
}

#[test]
fn a_faulty_query_is_refused_with_the_vendors_code_and_its_place() {
    let database = towns();
    let text = database.fails("SELECT id,\n  nome FROM town", 2121);
    assert!(text.contains("line 2, column 3") && text.contains("nome"), "{text}");
    for (query, code) in [
        ("SELECT name FROM town, person", 2137),
        ("SELECT * FROM town a, person a", 2132),
        ("SELECT x.* FROM town", 2122),
        ("SELECT id FROM town ORDER BY 2", 2126),
        ("SELECT name, COUNT(*) FROM town", 2196),
        ("SELECT * FROM town GROUP BY id", 2150),
        ("SELECT id FROM town WHERE COUNT(*) > 1", 2149),
        ("SELECT MAX(COUNT(*)) FROM town", 2212),
        ("SELECT id FROM town WHERE id IN (SELECT * FROM town)", 2166),
        ("SELECT id FROM town UNION SELECT * FROM town", 2189),
        ("SELECT id FROM town UNION SELECT born FROM person", 2190),
        ("SELECT id FROM town UNION SELECT id FROM town ORDER BY name", 2195),
        ("SELECT id FROM town WHERE name", 2124),
        ("SELECT id FROM town WHERE name = 1", 2124),
        ("SELECT nothing(id) FROM town", 2158),
        ("DECLARE id INTEGER; SELECT id FROM town", 2229),
        ("SELECT * FROM person WHERE 1 / (id - 1) = 0", 2153),
    ] {
        database.fails(query, code);
    }
    database.run("EXECUTE PROCEDURE sp_PackTable('town'); EXECUTE PROCEDURE sp_PackTable('person')");
}
