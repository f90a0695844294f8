//! One INSERT of versioned rows.
//!
//! It is a block of the format Native, which the server takes whole or not at all. Of RowBinary, an old server keeps
//! what came before a connection broke.

use ace::error::Result;
use ace::replication::sink::Table;
use ace::value::Value;

use super::types::{Type, put_length, put_string, quote_name};

/// The columns that we add. The first two sort the table, and the third tells which row of a key is the newest.
pub const KEY: &str = "_deuce_key";
pub const SUBKEY: &str = "_deuce_subkey";
pub const VERSION: &str = "_deuce_version";
pub const DELETED: &str = "_deuce_deleted";
pub const MARK: &str = "_deuce_mark";
pub const OWN_COLUMNS: [(&str, &str); 5] =
    [(KEY, "String"), (SUBKEY, "String"), (VERSION, "UInt64"), (DELETED, "UInt8"), (MARK, "UInt64")];
/// Starts the key of a marker: a deleted row that holds a subscription's mark. No other key starts so.
pub const MARKER: u8 = 0xFF;

/// A table's columns without ours.
pub struct Shape {
    pub columns: Vec<(String, Type)>,
    /// The columns of the key that rows are sought by, and the others.
    pub keys: [Vec<usize>; 2],
}

impl Shape {
    pub fn of(table: &Table) -> Self {
        let columns = table.columns.iter().map(|column| (column.name.clone(), Type::of(column))).collect();
        let (sought, others) = table.key.iter().partition(|column| table.lookup.contains(column));
        Self { columns, keys: [sought, others] }
    }

    /// The version of this layout, and the columns of which the keys are made. It is the comment of `KEY`.
    pub fn signature(&self) -> String {
        let names = |key: &Vec<usize>| key.iter().map(|&column| &self.columns[column].0).collect::<Vec<_>>();
        serde_json::json!({ "fmt": 1, "key": names(&self.keys[0]), "subkey": names(&self.keys[1]) }).to_string()
    }

    pub fn put_key<'v>(&self, part: usize, value_of: impl Fn(usize) -> &'v Value, out: &mut Vec<u8>) -> Result<()> {
        self.keys[part].iter().try_for_each(|&column| self.columns[column].1.put_key(value_of(column), out))
    }
}

#[derive(Clone, Default)]
struct Cells {
    nulls: Vec<u8>,
    values: Vec<u8>,
}

pub struct Block<'a> {
    shape: &'a Shape,
    rows: usize,
    cells: Vec<Cells>,
    /// In the order of `OWN_COLUMNS`.
    own: [Vec<u8>; 5],
    key: Vec<u8>,
}

impl<'a> Block<'a> {
    pub fn new(shape: &'a Shape) -> Self {
        let cells = vec![Cells::default(); shape.columns.len()];
        Self { shape, rows: 0, cells, own: Default::default(), key: Vec::new() }
    }

    pub fn size(&self) -> usize {
        let cells = self.cells.iter().map(|cells| cells.nulls.len() + cells.values.len());
        cells.chain(self.own.iter().map(Vec::len)).sum()
    }

    pub fn add_row<'v>(&mut self, value_of: impl Fn(usize) -> &'v Value, version: u64, is_deleted: bool) -> Result<()> {
        self.add_cells(&value_of)?;
        for part in 0..2 {
            self.key.clear();
            self.shape.put_key(part, &value_of, &mut self.key)?;
            put_string(&self.key, &mut self.own[part]);
        }
        self.end_row(version, is_deleted, 0);
        Ok(())
    }

    pub fn add_marker(&mut self, subscription: u64, version: u64, mark: u64) -> Result<()> {
        self.add_cells(|_| &Value::Null)?;
        put_string(&marker_key(subscription), &mut self.own[0]);
        put_string(&[], &mut self.own[1]);
        self.end_row(version, true, mark);
        Ok(())
    }

    fn add_cells<'v>(&mut self, value_of: impl Fn(usize) -> &'v Value) -> Result<()> {
        for (column, ((name, kind), cells)) in self.shape.columns.iter().zip(&mut self.cells).enumerate() {
            let value = value_of(column);
            cells.nulls.extend(kind.is_nullable.then_some(u8::from(matches!(value, Value::Null))));
            kind.put(value, &mut cells.values).map_err(|error| error.within(format_args!("column {name}")))?;
        }
        Ok(())
    }

    fn end_row(&mut self, version: u64, is_deleted: bool, mark: u64) {
        self.own[2].extend(version.to_le_bytes());
        self.own[3].push(is_deleted.into());
        self.own[4].extend(mark.to_le_bytes());
        self.rows += 1;
    }

    /// The statement with its data. `table` is quoted.
    pub fn into_insert(self, table: &str) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.size() + 4096);
        let theirs = self.shape.columns.iter().map(|(name, kind)| (name.as_str(), kind.name()));
        let columns: Vec<_> = theirs.chain(OWN_COLUMNS.map(|(name, kind)| (name, kind.to_owned()))).collect();
        let names: Vec<_> = columns.iter().map(|(name, _)| quote_name(name)).collect();
        out.extend(format!("INSERT INTO {table} ({}) FORMAT Native\n", names.join(", ")).bytes());
        put_length(columns.len(), &mut out);
        put_length(self.rows, &mut out);
        let own = self.own.map(|values| Cells { nulls: Vec::new(), values });
        for ((name, kind), cells) in columns.iter().zip(self.cells.into_iter().chain(own)) {
            put_string(name.as_bytes(), &mut out);
            put_string(kind.as_bytes(), &mut out);
            out.extend_from_slice(&cells.nulls);
            out.extend_from_slice(&cells.values);
        }
        out
    }
}

pub fn marker_key(subscription: u64) -> Vec<u8> {
    [&[MARKER][..], &subscription.to_be_bytes()].concat()
}
