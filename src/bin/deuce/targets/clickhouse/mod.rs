//! ClickHouse as a target. It has no transactions, so rows are only ever added, each with a version.
//!
//! 1. Of the rows that share a key, the one with the highest version counts. It may say that the key is deleted.
//! 2. A write is one block, which is stored whole or not at all. It holds a marker that says how far the table has come.
//! 3. The position is written after the rows that it covers.
//! 4. A subscription's statements run one at a time, also when a killed daemon has left one running.

mod block;
mod http;
mod tables;
mod types;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use ace::codes::DEUCE_BAD_ADDRESS;
use ace::error::Result;
use ace::fail;
use ace::os::Os;
use ace::replication::DatabaseLogin;
use ace::replication::catalog::DatabaseServer;
use ace::replication::sink::{Change, Column, Condition, Role, Row, Sink, StoredColumn, Table, Visitor, Write};
use ace::value::Value;

use super::fit::convert_back;
use block::{Block, DELETED, KEY, MARK, SUBKEY, Shape, VERSION, marker_key};
use http::Client;
use tables::ROWS;
use types::{Type, quote_name, quote_text};

const POSITIONS: &str = "deuce_positions";
/// The keys of one query, which lists them in hexadecimal.
const SOUGHT_LIMIT_BYTES: usize = 1 << 20;
/// Those that the server knows are set. A user's profile could otherwise confirm early, or answer in part or from a cache.
const QUERY_SETTINGS: [(&str, &str); 7] = [
    ("max_query_size", "4194304"),
    ("async_insert", "0"),
    ("use_query_cache", "0"),
    ("read_overflow_mode", "throw"),
    ("result_overflow_mode", "throw"),
    ("set_overflow_mode", "throw"),
    ("timeout_overflow_mode", "throw"),
];
/// An old server has none of these, and never syncs its rows.
const SYNC_SETTINGS: [&str; 3] = ["fsync_after_insert", "fsync_part_directory", "min_rows_to_fsync_after_merge"];

pub struct ClickHouse {
    client: Client,
    os: Arc<dyn Os>,
    database: String,
    /// Ends each CREATE TABLE.
    table_settings: String,
    subscription: u64,
    has_positions: bool,
    record: Option<String>,
    /// The highest that was written or seen.
    version: u64,
    marks: HashMap<String, u64>,
    /// Of the tables that this transaction has used.
    columns: HashMap<String, Vec<StoredColumn>>,
}

impl ClickHouse {
    pub fn connect(login: &DatabaseLogin, server: &DatabaseServer) -> Result<Self> {
        let mut client = Client::new(login, server);
        let known = |list: &str, names: &[&str]| -> Result<Vec<String>> {
            let names: Vec<_> = names.iter().map(|name| quote_text(name)).collect();
            let select = format!("SELECT name FROM system.{list} WHERE name IN ({})", names.join(", "));
            Ok(client.query(&select, [Type::TEXT])?.iter().map(|[name]| text(name)).collect())
        };
        if known("databases", &[&server.database])?.is_empty() {
            fail!(DEUCE_BAD_ADDRESS, "ClickHouse has no database {}; create it first", server.database);
        }
        let syncs: Vec<_> =
            known("merge_tree_settings", &SYNC_SETTINGS)?.iter().map(|it| format!("{it} = 1")).collect();
        let settings = known("settings", &QUERY_SETTINGS.map(|it| it.0))?;
        for (name, value) in QUERY_SETTINGS.iter().filter(|it| settings.iter().any(|name| name == it.0)) {
            client.set(name, value);
        }
        Ok(Self {
            client,
            os: login.os.clone(),
            database: server.database.clone(),
            table_settings: if syncs.is_empty() { String::new() } else { format!(" SETTINGS {}", syncs.join(", ")) },
            subscription: login.subscription.id,
            has_positions: false,
            record: None,
            version: 0,
            marks: HashMap::new(),
            columns: HashMap::new(),
        })
    }

    /// Versions follow the clock where they can, so that subscriptions that share a table overwrite each other in order.
    fn next_version(&mut self) -> u64 {
        self.version = (self.version + 1).max(self.os.now_us().max(0) as u64);
        self.version
    }

    /// By subscription. An empty record stands for one that was torn down.
    fn read_records(&mut self) -> Result<BTreeMap<String, String>> {
        let positions = self.path(POSITIONS, "");
        if !self.has_positions {
            self.client.run(format!(
                "CREATE TABLE IF NOT EXISTS {positions} (subscription String, record String, version UInt64) \
                 ENGINE = ReplacingMergeTree(version) ORDER BY subscription{}",
                self.table_settings
            ))?;
            self.has_positions = true;
        }
        let select = format!("SELECT subscription, record, version FROM {positions} FINAL");
        let rows = self.client.query(&select, [Type::TEXT, Type::TEXT, Type::NUMBER])?;
        self.version = rows.iter().map(|row| number(&row[2])).fold(self.version, u64::max);
        Ok(rows.iter().map(|row| (text(&row[0]), text(&row[1]))).filter(|it| !it.1.is_empty()).collect())
    }

    fn write_record(&mut self, record: &str) -> Result<()> {
        let version = self.next_version();
        let values = format!("'{:016x}', {}, {version}", self.subscription, quote_text(record));
        // Unlike VALUES, a statement that is cut short here has lost its bracket and does not parse.
        self.client.run(format!("INSERT INTO {} SELECT * FROM (SELECT {values})", self.path(POSITIONS, "")))
    }

    fn read_mark(&mut self, table: &str) -> Result<u64> {
        let markers = self.markers(table)?;
        self.version = markers.iter().map(|marker| marker.version).fold(self.version, u64::max);
        let mark = markers.iter().find(|it| it.subscription == self.subscription).map_or(0, |it| it.mark);
        self.marks.insert(table.to_owned(), mark);
        Ok(mark)
    }

    /// `tests` is empty or starts with AND.
    fn select(&self, table: &Table, shape: &Shape, columns: &[usize], tests: &str, visit: Visitor) -> Result<()> {
        let stored = columns.iter().map(|&column| &shape.columns[column]);
        let (mut names, mut types): (Vec<_>, Vec<_>) = stored.map(|(name, kind)| (quote_name(name), *kind)).unzip();
        let is_as_planned = columns.iter().all(|&column| shape.columns[column].1 == Type::of(&table.columns[column]));
        // A row without columns would have no bytes.
        if columns.is_empty() {
            (names, types) = (vec![DELETED.to_owned()], vec![Type::FLAG]);
        }
        let select = format!("SELECT {} FROM {}{tests}", names.join(", "), self.live_rows(table));
        self.client.stream(&select, &types, &mut |mut row| {
            row.truncate(columns.len());
            visit(if is_as_planned { row } else { convert_back(table, columns, row) })
        })
    }

    fn live_rows(&self, table: &Table) -> String {
        format!("{} FINAL WHERE {DELETED} = 0", self.path(&table.name, ROWS))
    }
}

impl Sink for ClickHouse {
    fn ping(&mut self) -> Result<()> {
        self.client.run("SELECT 1")
    }

    fn begin(&mut self, subscription: u64) -> Result<Option<String>> {
        self.subscription = subscription;
        self.columns.clear();
        self.record = self.read_records()?.remove(&format!("{subscription:016x}"));
        Ok(self.record.clone())
    }

    fn records(&mut self) -> Result<Vec<String>> {
        Ok(self.read_records()?.into_values().collect())
    }

    fn commit(&mut self, record: &str) -> Result<()> {
        if self.record.take().as_deref() == Some(record) { Ok(()) } else { self.write_record(record) }
    }

    fn rollback(&mut self) -> Result<()> {
        (self.record, self.has_positions) = (None, false);
        Ok(())
    }

    fn describe(&mut self, table: &str) -> Result<Option<Vec<StoredColumn>>> {
        self.find_table(table)
    }

    fn type_name(&self, column: &Column) -> String {
        Type::of(column).name()
    }

    fn create(&mut self, table: &Table) -> Result<()> {
        self.marks.remove(&table.name);
        self.create_table(table)
    }

    fn alter(&mut self, table: &Table, changes: &[Change]) -> Result<()> {
        if changes.is_empty() { Ok(()) } else { self.alter_table(table, changes) }
    }

    fn prepare(&mut self, table: &Table) -> Result<()> {
        self.follow_identity(table)
    }

    fn fetch(&mut self, table: &Table, columns: &[usize], sought: &[Row], visit: Visitor) -> Result<()> {
        let shape = self.stored_shape(table)?;
        let beyond_key: Vec<_> = table.lookup.iter().filter(|column| !table.key.contains(column)).collect();
        let mut groups: BTreeMap<Vec<u8>, (&Row, Vec<Vec<u8>>)> = BTreeMap::new();
        for row in sought {
            let (mut key, mut rest) = (Vec::new(), Vec::new());
            shape.put_key(0, |column| pick(&table.lookup, row, column), &mut key)?;
            for &&column in &beyond_key {
                shape.columns[column].1.put_key(pick(&table.lookup, row, column), &mut rest)?;
            }
            groups.entry(rest).or_insert((row, Vec::new())).1.push(key);
        }
        for (row, mut keys) in groups.into_values() {
            let equal = |&&column: &&usize| Condition::Equal(column, pick(&table.lookup, row, column).clone());
            let tests = tests(&shape, &beyond_key.iter().map(equal).collect::<Vec<_>>())?;
            keys.sort_unstable();
            let longest = keys.iter().map(Vec::len).max().unwrap_or(0);
            for keys in keys.chunks((SOUGHT_LIMIT_BYTES / (2 * longest + 1)).max(1)) {
                // One long text parses far quicker than a list of literals.
                let list = keys.iter().map(hex::encode).collect::<Vec<_>>().join(",");
                let among = format!("SELECT unhex(arrayJoin(splitByChar(',', '{list}')))");
                self.select(table, &shape, columns, &format!(" AND {KEY} IN ({among}){tests}"), visit)?;
            }
        }
        Ok(())
    }

    fn scan(&mut self, table: &Table, columns: &[usize], conditions: &[Condition], visit: Visitor) -> Result<()> {
        let shape = self.stored_shape(table)?;
        self.select(table, &shape, columns, &tests(&shape, conditions)?, visit)
    }

    fn write(&mut self, table: &Table, write: &Write) -> Result<()> {
        let known = self.marks.remove(&table.name);
        let mark = known.map_or_else(|| self.read_mark(&table.name), Ok)?.max(write.mark);
        let (shape, version) = (self.stored_shape(table)?, self.next_version());
        let mut block = Block::new(&shape);
        for row in write.inserts.iter().chain(&write.updates) {
            block.add_row(|column| &row[column], version, false)?;
        }
        for key in &write.deletes {
            block.add_row(|column| pick(&table.key, key, column), version, true)?;
        }
        block.add_marker(self.subscription, version, mark)?;
        self.client.run(block.into_insert(&self.path(&table.name, ROWS)))?;
        self.marks.insert(table.name.clone(), mark);
        Ok(())
    }

    fn purge(&mut self, table: &Table, conditions: &[Condition]) -> Result<()> {
        let (rows, tests) = (self.path(&table.name, ROWS), tests(&self.stored_shape(table)?, conditions)?);
        if table.role != Role::Log {
            // Removing a closed version outright would uncover the open one that it replaced.
            self.read_mark(&table.name)?;
            let values = format!("{KEY}, {SUBKEY}, toUInt64({}), toUInt8(1)", self.next_version());
            let select = format!("SELECT {values} FROM {}{tests}", self.live_rows(table));
            self.client.run(format!("INSERT INTO {rows} ({KEY}, {SUBKEY}, {VERSION}, {DELETED}) {select}"))
        } else if self.count(&format!("{rows} WHERE {DELETED} = 0{tests}"))? > 0 {
            self.client.run(format!("ALTER TABLE {rows} DELETE WHERE {DELETED} = 0{tests}"))
        } else {
            Ok(())
        }
    }

    fn has_transactions(&self) -> bool {
        false
    }

    fn last_mark(&mut self, table: &Table) -> Result<u64> {
        self.read_mark(&table.name)
    }

    fn teardown(&mut self, subscription: u64) -> Result<()> {
        self.subscription = subscription;
        let database = quote_text(&self.database);
        let select = format!("SELECT table FROM system.columns WHERE database = {database} AND name = '{MARK}'");
        for [name] in self.client.query(&select, [Type::TEXT])? {
            let name = text(&name);
            let Some(table) = name.strip_suffix(ROWS) else { continue };
            self.find_table(table)?;
            if self.read_mark(table)? != 0 {
                let key = hex::encode(marker_key(subscription));
                let values = format!("unhex('{key}'), toUInt64({}), toUInt8(1)", self.next_version());
                let rows = self.path(table, ROWS);
                self.client.run(format!("INSERT INTO {rows} ({KEY}, {VERSION}, {DELETED}) SELECT {values}"))?;
            }
        }
        self.marks.clear();
        if self.begin(subscription)?.is_some() {
            self.write_record("")?;
        }
        if self.read_records()?.is_empty() {
            self.drop_table(POSITIONS, "")?;
        }
        self.rollback()
    }
}

/// A column's value in a row that has only `columns`. The others are NULL.
fn pick<'a>(columns: &[usize], row: &'a Row, column: usize) -> &'a Value {
    columns.iter().position(|&it| it == column).map_or(&Value::Null, |place| &row[place])
}

fn tests(shape: &Shape, conditions: &[Condition]) -> Result<String> {
    let test = |condition: &Condition| {
        let ((name, kind), operator, value) = match condition {
            Condition::Equal(column, value) => (&shape.columns[*column], '=', value),
            Condition::Below(column, value) => (&shape.columns[*column], '<', value),
        };
        match value {
            Value::Null => Ok(format!(" AND isNull({})", quote_name(name))),
            _ => Ok(format!(" AND {} {operator} {}", quote_name(name), kind.literal(value)?)),
        }
    };
    conditions.iter().map(test).collect()
}

fn text(value: &Value) -> String {
    value.to_text().unwrap_or_default().into_owned()
}

fn number(value: &Value) -> u64 {
    if let Value::Integer(number) = value { *number as u64 } else { 0 }
}
