//! An index changes how a query runs, and never its rows.
#![allow(unsafe_code)]

use std::ptr::null;

use fastrand::Rng;

use super::super::support::{Database, Statement};
use super::cursors::assert_shows;
use crate::support::exports::EXPORTS;
use crate::support::library::{ADS_ADT, ADS_CDX, ADS_VFP, c_text, call, get, last_error};

const ADS_UNIQUE: u32 = 1;
const ADS_COMPOUND: u32 = 2;
const ADS_CUSTOM: u32 = 4;
const ADS_DESCENDING: u32 = 8;

/// A column's name, its type, values that it holds, and further values that are only sought.
type Column = (&'static str, &'static str, &'static str, &'static str);
/// A tag's key, its condition and its options.
type Tag = (&'static str, &'static str, u32);

const TEXTS: &str = "'';'a';'A';'ab';'Ab';'a b';'abcd';'b';'é';'É';'aé';'€';'a'+CHAR(9)";
const OTHER_TEXTS: &str = "'abcde';'a  ';'ж';'AB';'AÉ';'abcd'+CHAR(1)";
const DATES: &str = "{d '1999-12-31'};{d '2000-01-01'};{d '2024-02-29'}";
const OTHER_DATES: &str = "'2000-01-01';{ts '2000-01-01 12:00:00'};{d '1900-01-01'}";
const OTHER_NUMBERS: &str = "0.5;-0.5;0.105;1e0;1e-1;1e300;-1e300;99999999999;-99999999999";

const COMMON: [Column; 6] = [
    ("t", "Character,4", TEXTS, OTHER_TEXTS),
    ("u", "Character,4", TEXTS, OTHER_TEXTS),
    ("n", "Numeric,7,2", "-2;-0.1;0;0.1;0.11;1;3.33", OTHER_NUMBERS),
    ("i", "Integer", "-2;-1;0;1;2", OTHER_NUMBERS),
    ("d", "Date", DATES, OTHER_DATES),
    ("l", "Logical", "TRUE;FALSE", "1"),
];
const OF_ADT: [Column; 6] = [
    ("c", "CICharacter,4", TEXTS, OTHER_TEXTS),
    ("v", "VarCharFox,4", TEXTS, OTHER_TEXTS),
    ("m", "Money", "-1;0;0.1;2.5", OTHER_NUMBERS),
    ("f", "Double", "-1;0;0.1;2.5", OTHER_NUMBERS),
    ("b", "LongInt", "-1;0;9007199254740992;9007199254740993", "9007199254740992e0;0.5"),
    ("s", "TimeStamp", "{ts '2000-01-01 00:00:00'};{ts '2000-01-01 12:00:00'}", OTHER_DATES),
];

/// These must never serve a query. They come first, so that they would.
const PARTIAL: [Tag; 2] = [("i", "i > 0", 0), ("t", "l", 0)];

struct Twins {
    database: Database,
    table_type: u16,
    columns: Vec<Column>,
    random: Rng,
}

fn pick<'t>(random: &mut Rng, lists: &[&'t str]) -> &'t str {
    let choices: Vec<_> = lists.iter().flat_map(|list| list.split(';')).collect();
    choices[random.usize(..choices.len())]
}

impl Twins {
    /// The tables `plain` and `tagged` have the same rows, and only the second has indexes.
    fn new(table_type: u16, columns: Vec<Column>, tags: &[Tag]) -> Self {
        let database = Database::of_free_tables();
        let nullable = if table_type == ADS_VFP { ",null" } else { "" };
        let fields = columns.iter().map(|(name, kind, ..)| format!("{name},{kind}{nullable};"));
        let fields = "id,Integer;".to_owned() + &fields.collect::<String>();
        ["plain", "tagged"].iter().for_each(|name| database.create_table_of_type(name, table_type, &fields, &[]));
        let table = get!(AdsOpenTable(database.0, c_text!("tagged"), null(), table_type, 0, 0, 0, 0));
        for (number, (key, condition, options)) in PARTIAL.iter().chain(tags).enumerate() {
            let (tag, options) = (format!("tag{number}"), ADS_COMPOUND | options);
            call!(AdsCreateIndex61(
                table,
                null(),
                c_text!(tag),
                c_text!(key),
                c_text!(condition),
                null(),
                options,
                0,
                &mut 0
            ));
        }
        call!(AdsCloseTable(table));
        Self { database, table_type, columns, random: Rng::with_seed(table_type.into()) }
    }

    fn statement(&self) -> Statement<'_> {
        let statement = self.database.statement();
        statement.set_table_type(self.table_type);
        statement
    }

    fn change_both(&self, script: &str) {
        for table in ["plain", "tagged"] {
            self.statement().execute_direct(&script.replace('$', table)).unwrap();
        }
    }

    fn add_rows(&mut self, ids: std::ops::Range<u32>) {
        let mut script = String::new();
        for id in ids {
            let values = self.columns.iter().map(|column| pick(&mut self.random, &[column.2, "NULL"]));
            script += &format!("INSERT INTO $ VALUES ({id}, {});", values.collect::<Vec<_>>().join(", "));
        }
        self.change_both(&(script + "DELETE FROM $ WHERE id % 7 = 0"));
    }

    fn column(&mut self) -> Column {
        self.columns[self.random.usize(..self.columns.len())]
    }

    fn condition(&mut self) -> String {
        let (name, kind, held, others) = self.column();
        let [one, other] = [(); 2].map(|()| pick(&mut self.random, &[held, held, others, "NULL"]));
        let is_text = kind.contains("Char");
        match self.random.u8(..12) {
            0 => format!("{name} IS NULL"),
            1 => format!("{name} BETWEEN {one} AND {other}"),
            2 => format!("{name} IN ({one}, {other})"),
            3 if is_text => format!("{name} LIKE {one} + '%'"),
            4 if is_text => format!("{}({name}) = {one}", pick(&mut self.random, &["UPPER;LOWER"])),
            5 if is_text => {
                format!("{name} = {one} COLLATE {}", pick(&mut self.random, &["ads_default_ci;ads_default_cs"]))
            }
            6 => format!("{one} {} {name}", pick(&mut self.random, &["<;<=;>;>="])),
            _ => format!("{name} {} {one}", pick(&mut self.random, &["=;=;=;<;>="])),
        }
    }

    /// Returns whether an index served it.
    fn compare_one(&mut self) -> bool {
        let filter = match self.random.u8(..6) {
            0 => "TRUE".to_owned(),
            1 | 2 => self.condition(),
            3 => format!("{} OR {}", self.condition(), self.condition()),
            _ => format!("{} AND {}", self.condition(), self.condition()),
        };
        let keys = [(); 2].map(|()| (self.column().0, pick(&mut self.random, &["ASC;ASC;DESC"])));
        let keys = &keys[..self.random.usize(..=2)];
        let order: Vec<_> = keys.iter().map(|(name, direction)| format!("{name} {direction}")).collect();
        let order = if keys.is_empty() { String::new() } else { format!("ORDER BY {}", order.join(", ")) };
        let query = |hint, table| format!("SELECT {hint} * FROM {table} WHERE {filter} {order}");
        let (statement, what) = (self.statement(), query("", "tagged"));
        let expected = statement.query(&query("{static}", "plain")).rows();
        // Rows with equal keys may come in any order.
        let outline = |rows: &[String]| {
            let key_of = |row: &String| {
                let cells = keys.iter().map(|(name, _)| {
                    let cell =
                        row.split('|').nth(1 + self.columns.iter().position(|it| it.0 == *name).unwrap()).unwrap();
                    if *name == "c" { cell.to_ascii_lowercase() } else { cell.to_owned() }
                });
                if keys.is_empty() { vec![row.clone()] } else { cells.collect() }
            };
            (
                rows.iter().map(key_of).collect::<Vec<_>>(),
                rows.iter().cloned().collect::<std::collections::BTreeSet<_>>(),
            )
        };
        assert_eq!(outline(&statement.query(&query("{static}", "tagged")).rows()), outline(&expected), "static {what}");
        let cursor = statement.query(&what);
        let rows = cursor.rows();
        // A live cursor on a DBF shows a blank as NULL, so its rows are known by their ids.
        let id_of = |row: &String| row.split('|').next().map(str::to_owned);
        let as_static = |row| expected.iter().find(|other| id_of(other) == id_of(row)).unwrap_or(row).clone();
        assert_eq!(outline(&rows.iter().map(as_static).collect::<Vec<_>>()), outline(&expected), "{what}");
        assert_shows(&cursor, &rows, &what);
        self.statement().query(&format!("SHOW PLAN FOR {what}")).rows().concat().contains("Index:")
    }

    fn compare(mut self) {
        self.add_rows(1..30);
        let mut served = (0..70).filter(|_| self.compare_one()).count();
        self.database.begin();
        self.add_rows(30..40);
        self.change_both("UPDATE $ SET i = -i, t = u WHERE id % 3 = 0");
        served += (0..30).filter(|_| self.compare_one()).count();
        assert!(served > 50, "indexes served only {served} of 100 queries");
        let count = self.statement().query("SELECT COUNT(*) FROM tagged").row();
        assert_eq!(count, self.statement().query("SELECT COUNT(id) FROM tagged").row());
        for (name, ..) in &self.columns {
            let count = |table| {
                let query = format!("SELECT COUNT(*), SUM(b.id) FROM plain a JOIN {table} b ON a.{name} = b.{name}");
                self.statement().query(&query).rows()
            };
            assert_eq!(count("tagged"), count("plain"), "a join on {name}");
            for total in ["MIN", "MAX"].into_iter().filter(|_| *name != "l") {
                let end = |table| self.statement().query(&format!("SELECT {total}({name}) FROM {table}")).row();
                assert_eq!(end("tagged"), end("plain"), "{total}({name})");
            }
        }
    }
}

#[test]
fn the_indexes_of_an_adt_give_the_rows_of_a_scan() {
    let plain = ["t;i", "UPPER(u)", "n;d", "i", "l;t", "c", "v", "m", "f", "b;i", "s", "u+t"].map(|key| (key, "", 0));
    let tags = [&[("d", "", ADS_CUSTOM), ("d", "", ADS_DESCENDING)], &plain[..]].concat();
    Twins::new(ADS_ADT, [COMMON, OF_ADT].concat(), &tags).compare();
}

#[test]
fn the_indexes_of_a_dbf_give_the_rows_of_a_scan() {
    let tags = [
        ("n", "", ADS_UNIQUE),
        ("t+u", "", 0),
        ("LOWER(u)", "", 0),
        ("n", "", 0),
        ("d", "", ADS_DESCENDING),
        ("i", "", 0),
        ("l", "", 0),
    ];
    Twins::new(ADS_CDX, COMMON.into(), &tags).compare();
    Twins::new(ADS_VFP, COMMON.into(), &[&tags[1..], &[("t", "", 0)]].concat()).compare();
}

#[test]
fn show_plan_tells_which_index_serves() {
    let database = super::towns();
    database.run("CREATE UNIQUE INDEX own ON town (id); CREATE INDEX place ON person (town, name)");
    let plan = |query: &str| {
        let rows = database.rows(&format!("SHOW PLAN FOR {query}"));
        let step = |row: &String| [1, 5, 6, 8].map(|column| row.split('|').nth(column).unwrap()).join("|");
        rows[1..].iter().map(step).collect::<Vec<_>>()
    };
    assert_eq!(
        plan("SELECT * FROM (SELECT id, UPPER(name) AS loud FROM town) t WHERE id = 1 AND loud > 'A'"),
        ["1|EVALUATE|conditions: 1|NULL", "2|INDEX SCAN|Index: OWN (id equal)|NULL"]
    );
    assert_eq!(plan("SELECT MAX(id) FROM town")[3], "4|INDEX SCAN|Index: OWN (all keys), in order|NULL");
    assert_eq!(plan("SELECT * FROM town WHERE id = 1"), ["1|INDEX SCAN|Index: OWN (id equal)|NULL"]);
    assert_eq!(
        plan("SELECT * FROM person WHERE town = 2 ORDER BY name DESC"),
        ["1|INDEX SCAN|Index: PLACE (town equal), in order|NULL"]
    );
    assert_eq!(
        plan("SELECT * FROM town WHERE name > 'a' ORDER BY name"),
        ["1|SORT|keys: 1|NULL", "2|TABLE SCAN|NULL|NOT OPTIMIZED"]
    );
    assert_eq!(
        plan("SELECT COUNT(*) FROM person p LEFT JOIN town t ON t.id = p.town"),
        [
            "1|GROUP BY|COUNT|NULL",
            "2|LEFT OUTER JOIN|by index, and by hash once the lookups are many|NULL",
            "3|TABLE SCAN|NULL|NULL",
            "3|INDEX SCAN|Index: OWN (id equal)|NULL"
        ]
    );
}
