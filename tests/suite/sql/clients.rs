//! The grammar's errors and limits, and the shell.

use std::fs::{self, File};
use std::process::Output;
use std::thread;

use super::support::Database;
use crate::support::deuce;

const SMALL_STACK_BYTES: usize = 1 << 20;

#[test]
fn a_syntax_error_gives_its_code_and_place_and_never_the_text() {
    let database = Database::with_dictionary();
    for (sql, code, column) in [
        ("SELECT 'secret", 2113, 8),
        ("SELECT 'secret' +", 2113, 18),
        ("SELECT 'secret', FROM t", 2115, 18),
        ("SELECT secret FROM order", 2115, 20),
        ("SELECT 1secret", 2116, 8),
        ("SELECT TOP 101 PERCENT secret FROM t", 2116, 12),
        ("SELECT TOP 1 START AT 0 secret FROM t", 2116, 12),
        ("SELECT secret FROM t u v", 2117, 24),
        ("SELECT {d 'secret' FROM t", 2118, 20),
        ("SELECT a FROM t ORDER BY a UNION SELECT secret FROM t", 2115, 28),
        ("SELECT (SELECT secret INTO u FROM t)", 2115, 23),
        ("CREATE TABLE t (a Integer PRIMARY KEY, PRIMARY KEY (secret))", 2115, 40),
        ("CREATE VIEW v AS SELECT :secret", 2234, 25),
        ("IF secret THEN RETURN;", 2216, 23),
        ("WHILE secret DO END IF;", 2117, 21),
        ("LEAVE", 2219, 6),
        ("TRY RETURN; END TRY", 2219, 13),
        ("secret", 2115, 1),
        ("DEBUG BEGIN secret", 5042, 1),
    ] {
        let text = database.fails(&format!("CREATE TABLE never (a Integer); /* é\r\n*/\r{sql}"), code);
        assert!(text.contains(&format!("line 3, column {column}:")) && !text.contains("secret"), "{sql}\n{text}");
    }
    database.run("CREATE TABLE never (a Integer)");
}

#[test]
fn operators_bind_in_the_vendors_order() {
    let database = Database::of_free_tables();
    for (expression, expected) in [
        ("2 + 3 * 4 - 1", "13"),
        ("20 - 5 - 3", "12"),
        ("20 - (5 - 3)", "18"),
        ("(2 + 3) * 4 % 7", "6"),
        ("1 + 2 << 1 + 1", "12"),
        ("6 & 3 = 2", "true"),
        ("- -3 * ~0", "-3"),
        ("NOT 1 = 2 AND FALSE OR 2 BETWEEN 1 AND 3 AND 1 NOT IN (2)", "true"),
        ("((SELECT 1) + 1) * (((SELECT 3)))", "6"),
        ("(((SELECT 1) + 1))", "2"),
        ("2 IN ((SELECT 1) UNION (SELECT 2))", "true"),
        ("2 IN ((SELECT 1), (SELECT 2))", "true"),
        ("{fn LEFT(TRIM(LEADING 'x' FROM 'xxab'), POSITION('b' IN 'ab'))}", "ab"),
    ] {
        assert_eq!(database.row(&format!("SELECT {expression} FROM system.iota")), expected, "{expression}");
    }
}

#[test]
fn the_deepest_and_longest_statements_fit_a_small_stack() {
    let check = || {
        let database = Database::of_free_tables();
        for (start, open, middle, close) in [
            ("SELECT ", "(", "1", ")"),
            ("SELECT ", "ABS(", "1", ")"),
            ("SELECT ", "1 * (0 + ", "1", ")"),
            ("SELECT ", "- ", "1", ""),
            ("SELECT ", "", "1", " IS NULL"),
            ("SELECT ", "CASE WHEN TRUE THEN ", "1", " END"),
            ("SELECT ", "(SELECT ", "1", ")"),
            ("SELECT 1 WHERE ", "TRUE AND (FALSE OR ", "TRUE", ")"),
            ("SELECT 1 WHERE ", "EXISTS (SELECT 1 FROM system.iota WHERE ", "TRUE", ")"),
            ("SELECT 1 a FROM ", "(SELECT 1 a FROM ", "system.iota", ") t"),
            ("SELECT 1 FROM ", "(", "system.iota", ")"),
            ("", "(SELECT 1 UNION ", "SELECT 1", ")"),
            ("", "IF TRUE THEN ", "SELECT 1;", "END;"),
            ("", "TRY ", "SELECT 1;", "FINALLY END;"),
        ] {
            let nested = |depth: usize| format!("{start}{}{middle}{}", open.repeat(depth), close.repeat(depth));
            // The engine watches its own stack too, and in a build without optimisation refuses sooner than the parser.
            let codes = (1..100).map(|depth| database.try_rows(&nested(depth)).err().map(|it| it.native_code));
            let codes: Vec<_> = codes.take_while(|code| *code != Some(2114)).collect();
            assert!((12..=65).contains(&codes.len()), "{open}{close} is taken {} deep", codes.len());
            assert!(codes[..8].iter().all(Option::is_none), "{open}{close}: {codes:?}");
            assert!(codes.iter().flatten().all(|code| *code == 2013), "{open}{close}: {codes:?}");
            assert!(database.fails(&nested(20_000), 2114).contains("64 levels"));
        }
        let long = |start: &str, part: &str, end: &str| database.row(&format!("{start}{}{end}", part.repeat(10_000)));
        assert_eq!(long("SELECT 0", " + 2 - 1", ""), "10000");
        assert_eq!(long("SELECT 1 WHERE TRUE", " AND 1 < 2", ""), "1");
        assert_eq!(long("SELECT 1 WHERE", " 1 > 2 OR", " TRUE"), "1");
        assert_eq!(long("SELECT 1 WHERE 1 IN (", "2, ", "1)"), "1");
        assert_eq!(long("SELECT 1", " UNION SELECT 1", ""), "1");
        assert_eq!(long("IF FALSE THEN", " ELSEIF FALSE THEN", " ELSE SELECT 1; END"), "1");
        assert!(database.fails(&format!("SELECT 1 FROM t{}", ", t".repeat(64)), 2114).contains("64 tables"));
        assert!(database.fails(&";".repeat(2_000_001), 2114).contains("2000000 words"));
    };
    thread::Builder::new().stack_size(SMALL_STACK_BYTES).spawn(check).unwrap().join().unwrap();
}

/// Gives `input` on standard input. The history is kept beside the data.
fn deuce_sql(database: &Database, options: &[&str], input: &str) -> (Option<i32>, String, String) {
    let file = database.path.join("input");
    fs::write(&file, input).unwrap();
    let mut command = deuce();
    command.arg("sql").arg(&database.path).args(options).env("DEUCE_HISTORY", database.path.join("history"));
    let Output { status, stdout, stderr } = command.stdin(File::open(file).unwrap()).output().unwrap();
    (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

#[test]
fn each_format_keeps_text_as_text() {
    let database = Database::of_free_tables();
    database.run(
        "CREATE TABLE t (id Integer, code Char(3), note NMemo, day Date);
         INSERT INTO t VALUES (1, '007', 'a \"b\",\n東', '2024-02-29'), (2, NULL, NULL, NULL)",
    );
    let printed = |format| deuce_sql(&database, &["--format", format], "SELECT * FROM t").1;
    let table = "id  code  note       day\n--  ----  ---------  ----------\n1   007   a \"b\",\\n東  2024-02-29\n";
    assert_eq!(printed("table"), format!("{table}2   NULL  NULL       NULL\n"));
    let json = serde_json::json!([
        {"id": 1, "code": "007", "note": "a \"b\",\n東", "day": "2024-02-29"},
        {"id": 2, "code": null, "note": null, "day": null},
    ]);
    assert_eq!(serde_json::from_str::<serde_json::Value>(&printed("json")).unwrap(), json);
    let csv = printed("csv");
    let records: Vec<_> = csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(records, [vec!["1", "007", "a \"b\",\n東", "2024-02-29"], vec!["2", "", "", ""]]);
    assert!(csv.contains("1,\"007\""), "{csv}");
}

#[test]
fn a_script_is_parted_at_go_and_stops_at_its_first_error() {
    let database = Database::of_free_tables();
    let script = "CREATE TABLE t (go VarChar(9))\r\nGO\r\nINSERT INTO t VALUES ('\nGO\n')\r\n go \r\nDELETE t\r\nGO\r\n\
                  DROP TABLE t";
    let (status, _, errors) = deuce_sql(&database, &[], script);
    assert!(status == Some(1) && errors.contains("GO on line 6") && errors.contains("line 2, column 8"), "{errors}");
    let (status, _, errors) = deuce_sql(&database, &[], "BEGIN TRANSACTION; DELETE FROM t");
    assert!(status == Some(1) && errors.contains("rolled back"), "{errors}");
    assert_eq!(database.rows("SELECT go FROM t"), ["\nGO\n"]);
}

#[test]
fn the_shell_takes_several_lines_outlives_errors_and_keeps_a_history() {
    let database = Database::of_free_tables();
    let typed = "CREATE TABLE t (a Integer,\n b VarChar(9));\nINSERT INTO t VALUES (1, 'x;\ny'), (2, 'password');\n\
                 SELECT nothing FROM t;\nIF 1 = = 2 THEN RETURN;\nDELETE FROM t;\nEND;\nGO\n.format csv\n\
                 DECLARE n Integer;\nn = 2;\nSELECT a FROM t WHERE a < n;\nGO\n.quit\nDROP TABLE t;\n";
    let (status, output, errors) = deuce_sql(&database, &["--interactive"], typed);
    assert_eq!(status, Some(0), "{errors}");
    assert_eq!(output.replace("sql> ", "").replace("...> ", ""), "2 rows changed\n\"a\"\n1\n");
    assert!(errors.lines().count() == 2 && errors.contains("2121") && errors.contains("2115"), "{errors}");
    assert_eq!(database.rows("SELECT b FROM t"), ["x;\ny", "password"]);
    let history = fs::read_to_string(database.path.join("history")).unwrap();
    assert!(history.contains("CREATE TABLE t (a Integer,\\n b") && !history.contains("password"), "{history}");
}
