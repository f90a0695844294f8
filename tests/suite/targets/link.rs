//! A source, and the target that its subscription `out` feeds.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::reading::{Column, Reader, Shown, canonical, json_text};
use crate::support::library::Connection;
use crate::support::process::run;
use crate::support::status;
use crate::support::stores::{Database, Engine, PASSWORD, Rows, USER, deuce_with_drivers};

pub const OPEN: &str = "2100-01-01 00:00:00.000";
pub const LOG: &str = "replication_log";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Mirror,
    Coalesce,
    History,
    LogOnly,
}

impl Mode {
    pub fn writes_log(self) -> bool {
        matches!(self, Self::History | Self::LogOnly)
    }
}

pub struct LogRow {
    pub table: String,
    pub operation: String,
    pub identity: Value,
    pub before: Value,
    pub after: Value,
}

pub struct Link {
    pub mode: Mode,
    pub source: PathBuf,
    pub target: Reader,
    pub folder: TempDir,
}

impl Link {
    /// Without a database, the target is a dictionary.
    pub fn new(database: Option<Database>, mode: Mode) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [source, branch] = ["head", "branch"].map(|site| folder.path().join(site).join("shop.add"));
        Connection::create_dictionary(&source).execute("sp_CreatePublication('stock')");
        let target = database.map(Reader::Database).unwrap_or_else(|| {
            drop(Connection::create_dictionary(&branch));
            Reader::Dictionary(branch)
        });
        Self { mode, source, target, folder }
    }

    pub fn engine(&self) -> Option<Engine> {
        self.target.engine()
    }

    /// A script at the source.
    #[track_caller]
    pub fn write(&self, sql: &str) {
        Connection::open(&self.source).run(sql);
    }

    pub fn publish(&self, table: &str, columns: &str, identity: &str) {
        self.publish_as(table, table, columns, identity);
    }

    pub fn publish_as(&self, table: &str, at_target: &str, columns: &str, identity: &str) {
        let [at_target, identity] = [at_target, identity].map(|name| name.replace('\'', "''"));
        self.write(&format!(
            "CREATE TABLE {table} ({columns});
             EXECUTE PROCEDURE sp_CreateArticle('stock', '{table}', '{table}', '{at_target}', '{identity}')"
        ));
    }

    pub fn subscribe(&self) {
        let (address, user, password) = match &self.target {
            Reader::Database(database) => (database.address(), USER, PASSWORD),
            Reader::Dictionary(path) => (path.display().to_string(), "adssys", ""),
        };
        self.write(&format!(
            "EXECUTE PROCEDURE sp_CreateSubscription('out', 'stock', '{address}', '{user}', '{password}')"
        ));
        self.set("MODE", ["MIRROR", "COALESCE", "HISTORY", "LOG_ONLY"][self.mode as usize]);
        self.set("REPLICATE_SCHEMA", "true");
    }

    /// For tables that are still empty. A dictionary gets its plain tables only from a snapshot.
    pub fn start(&self) {
        self.subscribe();
        if self.engine().is_none() && !self.mode.writes_log() {
            run(&mut self.deuce("snapshot"));
        }
    }

    pub fn set(&self, property: &str, value: &str) {
        self.write(&format!("EXECUTE PROCEDURE sp_ModifySubscriptionProperty('out', '{property}', '{value}')"));
    }

    /// A command of the program for the subscription.
    pub fn deuce(&self, subcommand: &str) -> Command {
        let mut command = deuce_with_drivers();
        command.arg(subcommand).arg(&self.source).arg("out");
        command
    }

    #[track_caller]
    pub fn drain(&self) {
        run(&mut self.deuce("drain"));
    }

    pub fn status(&self) -> Value {
        status(&self.source)["subscriptions"][0].clone()
    }

    /// What the target says that the table now holds, in order of text. A log is replayed for it.
    pub fn state(&self, table: &str, columns: &[Column]) -> Rows {
        let mut rows = match self.mode {
            Mode::Mirror | Mode::Coalesce => self.target.read(table, columns),
            Mode::History => {
                let asked = [&[("_valid_to", Shown::Time), ("_is_deleted", Shown::Logical)], columns].concat();
                let all = self.target.read(&format!("{table}_history"), &asked).into_iter();
                let live = all.filter(|row| row[0].as_deref() == Some(OPEN) && row[1].as_deref() == Some("false"));
                live.map(|row| row[2..].to_vec()).collect()
            }
            Mode::LogOnly => {
                let cell = |row: &Value, (name, shown): &Column| json_text(&row[name]).map(|it| canonical(*shown, it));
                self.replay(table).iter().map(|row| columns.iter().map(|it| cell(row, it)).collect()).collect()
            }
        };
        rows.sort();
        rows
    }

    fn replay(&self, table: &str) -> Vec<Value> {
        let mut rows = BTreeMap::new();
        for change in self.log().into_iter().filter(|change| change.table == table) {
            let identity_of = |row: &Value| {
                let names = change.identity.as_object().unwrap().keys();
                names.map(|name| row[name].to_string()).collect::<Vec<_>>()
            };
            if matches!(&*change.operation, "U" | "D") {
                assert!(rows.remove(&identity_of(&change.before)).is_some(), "the log never had {}", change.identity);
            }
            match &*change.operation {
                "I" | "U" => drop(rows.insert(identity_of(&change.after), change.after)),
                "Z" => rows.clear(),
                _ => {}
            }
        }
        rows.into_values().collect()
    }

    /// In its order.
    pub fn log(&self) -> Vec<LogRow> {
        let texts = ["table_name", "operation", "identity", "before", "after"].map(|name| (name, Shown::Text));
        let mut rows = self.target.read(LOG, &[&texts[..], &[("sequence", Shown::Number)]].concat());
        rows.sort_by_key(|row| row[5].as_ref().unwrap().parse::<u64>().unwrap());
        let json = |text: Option<String>| text.map_or(Value::Null, |text| serde_json::from_str(&text).unwrap());
        let log_row = |row: Vec<_>| {
            let [table, operation, identity, before, after, _] = <[Option<String>; 6]>::try_from(row).unwrap();
            let [identity, before, after] = [identity, before, after].map(json);
            LogRow { table: table.unwrap(), operation: operation.unwrap(), identity, before, after }
        };
        rows.into_iter().map(log_row).collect()
    }

    /// The log's operations, as in `IUD`.
    pub fn logged(&self) -> String {
        self.log().into_iter().map(|row| row.operation).collect()
    }

    /// Fails unless the target has the source's rows, of which there are some.
    #[track_caller]
    pub fn assert_agrees(&self, table: &str, columns: &[Column]) {
        let mut expected = Reader::Dictionary(self.source.clone()).read(table, columns);
        expected.sort();
        assert!(!expected.is_empty());
        assert_same_rows(&self.state(table, columns), &expected);
    }

    /// Fails if `deuce verify` finds a difference.
    #[track_caller]
    pub fn verify(&self) {
        run(&mut self.deuce("verify"));
    }
}

/// Shows only the first difference, since a value may have megabytes.
#[track_caller]
pub fn assert_same_rows(found: &Rows, expected: &Rows) {
    let brief = |cell: &Option<String>| format!("{:.100}", format!("{cell:?}"));
    for (row, (found, expected)) in found.iter().zip(expected).enumerate() {
        if let Some(at) = (0..expected.len()).find(|&at| found[at] != expected[at]) {
            panic!("row {row}, column {at}: found {}, expected {}", brief(&found[at]), brief(&expected[at]));
        }
    }
    assert_eq!(found.len(), expected.len(), "the number of rows");
}

/// Each row as its values with `|` between, and NULL as `-`.
pub fn lines(rows: Rows) -> Vec<String> {
    rows.iter().map(|row| row.iter().map(|cell| cell.as_deref().unwrap_or("-")).collect::<Vec<_>>().join("|")).collect()
}
