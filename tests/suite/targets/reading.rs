//! Reading any target's tables as the same text.

use std::path::PathBuf;

use serde_json::Value;

use crate::support::deuce;
use crate::support::process::run;
use crate::support::stores::{Database, Engine, Rows};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shown {
    /// Also dates and GUIDs.
    Text,
    /// `true` or `false`.
    Logical,
    /// Without zeros at the end of its decimals.
    Number,
    Double,
    /// In hexadecimal.
    Bytes,
    /// Also timestamps. With three decimals.
    Time,
}

pub type Column<'a> = (&'a str, Shown);

pub enum Reader {
    Dictionary(PathBuf),
    Database(Database),
}

impl Reader {
    pub fn engine(&self) -> Option<Engine> {
        match self {
            Self::Dictionary(_) => None,
            Self::Database(database) => Some(database.engine),
        }
    }

    pub fn is_clickhouse(&self) -> bool {
        matches!(self.engine(), Some(Engine::OldClickHouse | Engine::NewClickHouse))
    }

    pub fn quote(&self, name: &str) -> String {
        match self {
            Self::Dictionary(_) => format!("[{name}]"),
            _ if self.is_clickhouse() => format!("`{}`", name.replace('\\', r"\\").replace('`', r"\`")),
            _ => format!("\"{}\"", name.replace('"', "\"\"")),
        }
    }

    /// A query's columns must be named `c0`, `c1` and so on.
    #[track_caller]
    pub fn query(&self, sql: &str) -> Rows {
        let path = match self {
            Self::Database(database) => return database.query(sql),
            Self::Dictionary(path) => path,
        };
        let printed = run(deuce().arg("sql").arg(path).args(["--format", "json", "-c", sql]));
        let rows: Vec<Value> =
            if sql.starts_with("SELECT") { serde_json::from_str(&printed).unwrap() } else { Vec::new() };
        rows.iter().map(|row| (0..).map_while(|at| row.get(format!("c{at}")).map(json_text)).collect()).collect()
    }

    #[track_caller]
    pub fn read(&self, table: &str, columns: &[Column]) -> Rows {
        let selected = columns.iter().enumerate().map(|(at, &(name, shown))| {
            let name = self.quote(name);
            let expression = match (self.engine(), shown) {
                (Some(Engine::Postgres), Shown::Bytes) => format!("encode({name}, 'hex')"),
                (Some(_), Shown::Bytes) => format!("hex({name})"),
                (Some(Engine::DuckDb), _) => format!("CAST({name} AS VARCHAR)"),
                // As JSON it would be read as a double.
                (None, Shown::Number) => format!("CAST({name} AS SQL_VARCHAR(40))"),
                _ => name,
            };
            format!("{expression} AS c{at}")
        });
        let rows =
            self.query(&format!("SELECT {} FROM {}", selected.collect::<Vec<_>>().join(", "), self.quote(table)));
        let cell = |(cell, column): (Option<String>, &Column)| cell.map(|text| canonical(column.1, text));
        rows.into_iter().map(|row| row.into_iter().zip(columns).map(cell).collect()).collect()
    }

    /// Tables, views and whatever else has a name, in order. An index counts as part of its table.
    pub fn names(&self) -> Vec<String> {
        let rows = self.query(match self.engine() {
            None => "SELECT Name AS c0 FROM system.tables",
            Some(Engine::Postgres) => {
                "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind <> 'i'
                 UNION SELECT proname FROM pg_proc WHERE pronamespace = 'public'::regnamespace"
            }
            Some(Engine::DuckDb) => "SELECT table_name FROM information_schema.tables",
            Some(_) => "SHOW TABLES",
        });
        let mut names: Vec<_> = rows.into_iter().flatten().flatten().collect();
        names.sort();
        names
    }
}

pub fn json_text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

pub fn canonical(shown: Shown, text: String) -> String {
    match (shown, &*text) {
        (Shown::Logical, "t" | "1") => "true".into(),
        (Shown::Logical, "f" | "0") => "false".into(),
        (Shown::Number, _) if text.contains('.') => text.trim_end_matches('0').trim_end_matches('.').into(),
        (Shown::Double, _) => format!("{:?}", text.parse::<f64>().unwrap()),
        (Shown::Bytes, _) => text.to_lowercase(),
        (Shown::Time, _) => {
            let (whole, decimals) = text.split_once('.').unwrap_or((&text, ""));
            format!("{whole}.{decimals:0<3}")
        }
        _ => text,
    }
}
