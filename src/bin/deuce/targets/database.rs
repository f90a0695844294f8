//! What differs between databases that have transactions and standard SQL.

use std::borrow::Cow;

use ace::error::Result;
use ace::replication::sink::{Column, ColumnType, Row, StoredColumn, Table, Visitor};
use ace::value::Value;

/// Rows that a statement takes from us, as the relation `given` with the columns `c0`, `c1` and so on. Values reach
/// the database only so, or through `insert`, and never as SQL.
#[derive(Default)]
pub struct Given<'a> {
    pub kinds: Vec<ColumnType>,
    pub rows: Vec<&'a Row>,
}

impl Given<'_> {
    pub fn column_names(&self) -> impl Iterator<Item = String> {
        (0..self.kinds.len()).map(|index| format!("c{index}"))
    }
}

pub trait Database: Send {
    fn ping(&mut self) -> Result<()>;
    fn idle(&mut self) {}

    /// Of two transactions with one `lock`, the second waits, or fails by its commit at the latest.
    fn begin(&mut self, lock: u64) -> Result<()>;
    /// The transaction is durable when it returns.
    fn commit(&mut self) -> Result<()>;
    /// Does nothing if no transaction is open.
    fn rollback(&mut self) -> Result<()>;
    /// Until the transaction ends, no other that has used the table commits.
    fn exclude_others(&mut self, table: &str) -> Result<()>;

    /// The quoted name of the schema that holds our tables.
    fn schema(&self) -> String;
    fn has_schema(&mut self) -> Result<bool>;
    fn stored_name<'n>(&self, name: &'n str) -> Cow<'n, str> {
        name.into()
    }
    fn type_name(&self, kind: ColumnType) -> String;
    fn describe(&mut self, table: &str) -> Result<Option<Vec<StoredColumn>>>;
    /// The table's columns have just been made or changed.
    fn note_columns(&mut self, table: &Table) -> Result<()>;
    /// Those that its key and its lookup lack. Only a new table is sure to take a unique one.
    fn make_indexes(&mut self, _table: &Table, _is_new: bool) -> Result<()> {
        Ok(())
    }
    /// Comes before each use of a table's rows.
    fn make_room_for(&mut self, _table: &Table) -> Result<()> {
        Ok(())
    }

    /// `Given` as an item of FROM.
    fn relation(&self, given: &Given) -> String;
    /// An expression as `read` needs it among the columns of a query.
    fn readable(&self, expression: String, _kind: ColumnType) -> String {
        expression
    }
    /// Returns the number of rows that the statement changed.
    fn run(&mut self, statement: &str, given: &Given) -> Result<u64>;
    fn read(&mut self, query: &str, given: &Given, kinds: &[ColumnType], visit: Visitor) -> Result<()>;
    fn insert(&mut self, table: &str, columns: &[Column], rows: &[Row]) -> Result<()>;
    /// Whether its rows are better deleted and inserted than updated.
    fn replaces_rows(&mut self, _table: &Table) -> Result<bool> {
        Ok(false)
    }
    /// While this is set, a statement may take as long as a whole table needs.
    fn allow_long_work(&mut self, _is_allowed: bool) {}

    fn column(&self, name: &str) -> String {
        quote(&self.stored_name(name))
    }

    fn table(&self, name: &str) -> String {
        format!("{}.{}", self.schema(), self.column(name))
    }

    fn execute(&mut self, statement: &str) -> Result<()> {
        self.run(statement, &Given::default()).map(drop)
    }

    /// For small queries whose columns are text, as are those of their one given row. `{given}` stands for that.
    fn texts(&mut self, query: &str, arguments: &[&str], width: usize) -> Result<Vec<Vec<String>>> {
        let row = arguments.iter().map(|&text| Value::Text(text.into())).collect();
        let given = Given { kinds: vec![ColumnType::Text; arguments.len()], rows: vec![&row] };
        let (query, mut found) = (query.replacen("{given}", &self.relation(&given), 1), Vec::new());
        self.read(&query, &given, &vec![ColumnType::Text; width], &mut |row| {
            found.push(row.iter().map(|value| value.to_text().unwrap_or_default().into_owned()).collect());
            Ok(())
        })?;
        Ok(found)
    }
}

pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// A value from its usual text. One that a user has put beyond our range stays text, and so equals none of the source's.
pub fn from_text(kind: ColumnType, text: &str) -> Value {
    let whole = || Value::Text(text.into());
    let value = match kind {
        ColumnType::Text | ColumnType::Json | ColumnType::Bytes => None,
        ColumnType::Logical => whole().to_logical().ok().map(Value::Logical),
        ColumnType::SmallInt | ColumnType::Integer | ColumnType::BigInt => text.parse().ok().map(Value::Integer),
        ColumnType::Double => text.parse().ok().map(Value::Double),
        ColumnType::Decimal { .. } => whole().to_decimal().ok().map(Value::Decimal),
        ColumnType::Date => whole().to_date().ok().map(Value::Date),
        ColumnType::Time => whole().to_time().ok().map(Value::Time),
        ColumnType::Timestamp => whole().to_timestamp().ok().map(|(day, ms)| Value::Timestamp { day, ms }),
        ColumnType::Guid => whole().to_guid().ok().map(Value::Guid),
    };
    value.unwrap_or_else(whole)
}
