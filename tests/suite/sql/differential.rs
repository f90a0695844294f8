//! Generated queries give the same rows here as in SQLite, on tables with and without indexes.
//!
//! A query's seed also fixes its tables. `DEUCE_SQL_SEED=N` runs one query, and `DEUCE_SQL_SEED=N..M` a range.
//! `DEUCE_SQL_SCALE=5` makes the tables five times as long, which with `DEUCE_SQL_MEMORY_KB=16` spills to disk.

mod generator;

use std::env;
use std::ops::Range;

use fastrand::Rng;
use generator::{Query, TABLES, TEXTS, date, quarter};
use rusqlite::types::ValueRef;

use super::support::Database;
use crate::support::library::{ADS_ADT, ADS_CDX, ADS_VFP};

const QUERY_COUNT: u64 = 10_000;
const QUERIES_PER_ROUND: u64 = 250;
const SHOWN_FAULTS: usize = 5;
const NULL_PERCENT: u32 = 18;

type Row = Vec<String>;

/// Of each ten rounds, eight are on ADT.
fn table_type(round: u64) -> u16 {
    match round % 10 {
        4 => ADS_CDX,
        9 => ADS_VFP,
        _ => ADS_ADT,
    }
}

fn definition(table_type: u16) -> &'static str {
    match table_type {
        ADS_ADT => {
            "id Integer, n Integer, s Short, f Double(2), m Numeric(8,2), c Char(4), v VarChar(6), d Date, b Logical, \
             k CIChar(4)"
        }
        ADS_VFP => {
            "id Integer, n Integer NULL, s Integer NULL, f Double(2) NULL, m Numeric(8,2) NULL, c Char(4) NULL, \
             v VarChar(6) NULL, d Date NULL, b Logical NULL, k Char(4) NULL"
        }
        _ => {
            "id Integer, n Integer, s Integer, f Double(2), m Numeric(8,2), c Char(4), v Char(6), d Date, b Logical, \
             k Char(4)"
        }
    }
}

/// The literals of a row. A CDX table has no NULL, and gets no zero, blank or FALSE, which `IS NULL` finds there.
fn row_values(random: &mut Rng, id: usize, table_type: u16) -> String {
    let whole = |random: &mut Rng| random.i32(-2..6).to_string();
    let text = |random: &mut Rng| format!("'{}'", TEXTS[random.usize(..TEXTS.len())]);
    let day = |random: &mut Rng| format!("'{}'", date(random));
    let truth = |random: &mut Rng| random.bool().to_string();
    let makers: [fn(&mut Rng) -> String; 9] = [whole, whole, quarter, quarter, text, text, day, truth, text];
    let values = makers.map(|make| match table_type {
        ADS_CDX => std::iter::repeat_with(|| make(random)).find(|it| !["0", "0.00", "''"].contains(&&**it)).unwrap(),
        _ if random.u32(..100) < NULL_PERCENT => "NULL".to_owned(),
        _ => make(random),
    });
    format!("({id}, {})", values.join(", "))
}

struct Round {
    table_type: u16,
    sqlite: rusqlite::Connection,
    /// Without indexes, and with them.
    databases: [Database; 2],
    script: String,
}

impl Round {
    fn new(round: u64) -> Self {
        let (mut random, table_type) = (Rng::with_seed(round), table_type(round));
        let (mut creation, mut rows, mut indexes) = (String::new(), String::new(), String::new());
        let sqlite = rusqlite::Connection::open_in_memory().unwrap();
        sqlite.execute_batch("PRAGMA case_sensitive_like = ON").unwrap();
        let scale = env::var("DEUCE_SQL_SCALE").map_or(1, |factor| factor.parse().unwrap());
        for table in TABLES {
            let columns = "id INT, n INT, s INT, f REAL, m REAL, c TEXT, v TEXT, d TEXT, b INT, k TEXT COLLATE NOCASE";
            sqlite.execute_batch(&format!("CREATE TABLE {table} ({columns})")).unwrap();
            creation += &format!("CREATE TABLE {table} ({});\n", definition(table_type));
            let mut ids = Vec::from_iter(1..=scale * [0, 1, 4, 5, 6, 6, 7, 7, 8, 9][random.usize(..10)]);
            random.shuffle(&mut ids);
            for id in ids {
                rows += &format!("INSERT INTO {table} VALUES {};\n", row_values(&mut random, id, table_type));
            }
            indexes += &format!("CREATE UNIQUE INDEX by_id ON {table} (id);\n");
            let keys =
                ["n", "s DESC", "f", "m", "c", "v", "d", "b", "k", "c DESC", "c, v", "n, s", "d, c", "s, n DESC"];
            // The key of a DBF is one expression, which joins only texts as they are.
            let keys = keys
                .into_iter()
                .filter(|key| table_type == ADS_ADT || !key.contains(',') || (table_type, *key) == (ADS_CDX, "c, v"));
            for (number, key) in keys.enumerate().filter(|_| random.u32(..4) > 0) {
                indexes += &format!("CREATE INDEX by_{number} ON {table} ({key});\n");
            }
        }
        sqlite.execute_batch(&rows).unwrap();
        let scripts = ["", &indexes].map(|indexes| format!("{creation}{rows}{indexes}"));
        let databases = scripts.each_ref().map(|script| {
            let database = Database::of_free_tables();
            let statement = database.statement();
            statement.set_table_type(table_type);
            statement.execute_direct(script).unwrap_or_else(|failure| panic!("{script}{}", failure.text));
            drop(statement);
            database
        });
        let [_, script] = scripts;
        Self { table_type, sqlite, databases, script }
    }

    fn expected(&self, sql: &str) -> Vec<Row> {
        let mut statement = self.sqlite.prepare(sql).unwrap_or_else(|error| panic!("{sql}\n{error}"));
        let count = statement.column_count();
        let cell = |value: ValueRef| match value {
            ValueRef::Null => "NULL".to_owned(),
            ValueRef::Integer(number) => number.to_string(),
            ValueRef::Real(number) => plain(&number.to_string()),
            _ => value.as_str().unwrap().to_owned(),
        };
        let rows = statement.query_map([], |row| Ok((0..count).map(|at| cell(row.get_ref_unwrap(at))).collect()));
        rows.unwrap().map(Result::unwrap).collect()
    }

    fn found(&self, database: &Database, sql: &str) -> Result<Vec<Row>, String> {
        let statement = database.statement();
        statement.set_table_type(self.table_type);
        let cursor = statement.execute_direct(sql).map_err(|failure| failure.text)?.ok_or("no cursor")?;
        Ok(cursor.rows().iter().map(|row| row.split('|').map(plain).collect()).collect())
    }
}

/// A number without its trailing zeros or the sign of zero.
fn plain(cell: &str) -> String {
    cell.parse::<f64>().map_or_else(|_| cell.to_owned(), |number| (number + 0.0).to_string())
}

/// The sorted columns in the order in which they came, and all rows in any order.
fn essence(rows: &[Row], query: &Query) -> (Vec<Row>, Vec<Row>) {
    let keys = rows.iter().map(|row| query.order.iter().map(|&column| row[column].clone()).collect()).collect();
    let mut rows = rows.to_vec();
    rows.sort();
    (keys, rows)
}

fn seeds() -> Range<u64> {
    let Ok(text) = env::var("DEUCE_SQL_SEED") else { return 0..QUERY_COUNT };
    match text.split_once("..") {
        Some((start, end)) => start.parse().unwrap()..end.parse().unwrap(),
        None => text.parse().map(|seed| seed..seed + 1).unwrap(),
    }
}

#[test]
fn generated_queries_agree_with_sqlite() {
    let seeds = Vec::from_iter(seeds());
    let (mut faults, mut with_rows) = (Vec::new(), 0);
    for seeds in seeds.chunk_by(|one, other| one / QUERIES_PER_ROUND == other / QUERIES_PER_ROUND) {
        let round = Round::new(seeds[0] / QUERIES_PER_ROUND);
        if seeds.len() == 1 {
            println!("{}", round.script);
        }
        for &seed in seeds {
            let query = generator::query(seed, round.table_type == ADS_ADT);
            let expected = round.expected(&query.sqlite);
            with_rows += usize::from(!expected.is_empty());
            for (database, indexes) in round.databases.iter().zip(["without", "with"]) {
                let found = round.found(database, &query.advantage);
                if !found.as_ref().is_ok_and(|rows| essence(rows, &query) == essence(&expected, &query)) {
                    let (sql, table_type) = (&query.advantage, round.table_type);
                    faults.push(format!(
                        "DEUCE_SQL_SEED={seed}, table type {table_type}, {indexes} indexes\n{sql}\n\
                         SQLite: {expected:?}\nDeuce:  {found:?}\n"
                    ));
                    break;
                }
            }
        }
    }
    faults.sort_by_key(String::len);
    let shortest = faults[..faults.len().min(SHOWN_FAULTS)].join("\n");
    assert!(faults.is_empty(), "{} of {} queries differ. The shortest:\n\n{shortest}", faults.len(), seeds.len());
    assert!(seeds.len() < 1_000 || with_rows > seeds.len() / 2, "only {with_rows} queries gave any row");
}
