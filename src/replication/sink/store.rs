//! What a target must be able to store. It decides nothing: checks, netting, versions and JSON are the planner's.
//!
//! 1. Rows are read and written only between `begin` and `commit` or `rollback`, and reads see the writes before them.
//! 2. Tables are described, created and altered only outside of that.
//! 3. A sink without transactions makes each `write` whole or absent, and keeps its mark. A table then always stands at
//!    some point of the stream, `last_mark` tells which, and the planner goes on from there however batches are cut.

use crate::error::Result;
use crate::value::{CodePage, Field, Value};

/// A value for each of some columns. Any may be `Value::Null`; the others are as their [`ColumnType`] says.
pub type Row = Vec<Value>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    /// `Value::Logical`.
    Logical,
    /// These three are `Value::Integer`, signed, of 16, 32 and 64 bits.
    SmallInt,
    Integer,
    BigInt,
    /// `Value::Double`, which may be infinite or not a number.
    Double,
    /// `Value::Decimal`, with at most `scale` decimals. The precision is at most 38.
    Decimal {
        precision: u8,
        scale: u8,
    },
    /// `Value::Text`, of any length. It may hold NUL.
    Text,
    /// `Value::Text` that is JSON. It is never read back.
    Json,
    /// `Value::Bytes`, of any length.
    Bytes,
    /// `Value::Date`, from Julian day 1 (4714 BC) to the end of 9999.
    Date,
    /// `Value::Time`, in milliseconds below 24 hours.
    Time,
    /// `Value::Timestamp`, without a zone, in the ranges of those two.
    Timestamp,
    /// `Value::Guid`.
    Guid,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    pub kind: ColumnType,
    /// It is never NULL. No column of the source is so, not even one of the identity.
    pub is_required: bool,
    /// The source's field, for a target that has the same types.
    pub field: Option<Field>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A row for each of the source's.
    Current,
    History,
    Log,
}

/// The columns of a stored table that the planner uses. It may have others, which inserts leave NULL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    pub name: String,
    pub role: Role,
    pub columns: Vec<Column>,
    /// The columns that tell rows apart, and that no update changes. They compare exactly, and NULL equals NULL.
    pub key: Vec<usize>,
    /// The columns by which `fetch` finds rows. In a history they are the identity and `_valid_to`, where the key is
    /// the identity and `_version`. Elsewhere they are the key.
    pub lookup: Vec<usize>,
    /// That of the source's 8-bit fields, for a target that has the same types.
    pub code_page: CodePage,
}

/// A column as the target has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredColumn {
    pub name: String,
    /// As [`Sink::type_name`] spells it.
    pub type_name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Rows that are there get NULL.
    Add(Column),
    Drop(String),
    Rename {
        from: String,
        to: String,
    },
    /// Converts the values of the column of this name.
    Retype(Column),
}

/// Changes to one table. No key is in it twice, so their order is free.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Write {
    /// Whole rows whose keys are absent. Only a sink without transactions may have them already, and replaces them.
    pub inserts: Vec<Row>,
    /// Whole rows whose keys are present.
    pub updates: Vec<Row>,
    /// The values of the key's columns, in its order. They are present.
    pub deletes: Vec<Row>,
    /// For [`Sink::last_mark`]. Marks may repeat, so they are no versions of rows.
    pub mark: u64,
}

/// A test of the column at an index of [`Table::columns`]. Its value is never NULL.
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Equal(usize, Value),
    Below(usize, Value),
}

/// Takes rows as they are read, so that no table has to fit in memory. Its error ends the read, and the transaction.
pub type Visitor<'a> = &'a mut dyn FnMut(Row) -> Result<()>;

pub trait Sink: Send {
    /// Fails if the target cannot be reached. After another error, it tells an outage from a refusal.
    fn ping(&mut self) -> Result<()>;
    /// There is nothing to do just now, and no transaction is open.
    fn idle(&mut self) {}

    /// Starts a transaction, and returns what the subscription last committed. Until it ends, another `begin` for this
    /// subscription waits or fails, if the target has locks. The first one creates the place for such records.
    fn begin(&mut self, subscription: u64) -> Result<Option<String>>;
    /// The records of all subscriptions, within a transaction. They tell whether other sources feed the target.
    fn records(&mut self) -> Result<Vec<String>>;
    /// Stores the record, which is a line of JSON, with all that was written. They are durable when it returns.
    fn commit(&mut self, record: &str) -> Result<()>;
    /// Also called after any error, when no transaction may be open.
    fn rollback(&mut self) -> Result<()>;

    /// `None` if there is no such table. Columns that the sink added for itself are left out.
    fn describe(&mut self, table: &str) -> Result<Option<Vec<StoredColumn>>>;
    /// The type that `create` would give the column, as `describe` reports it.
    fn type_name(&self, column: &Column) -> String;
    /// With the indexes that `key` and `lookup` need. `describe` has just found no such table.
    fn create(&mut self, table: &Table) -> Result<()>;
    /// `table` is as it will be after all the changes, which are made in their order.
    fn alter(&mut self, table: &Table, changes: &[Change]) -> Result<()>;
    /// Comes before the first transaction that uses the table. One that a user made may lack an index.
    fn prepare(&mut self, _table: &Table) -> Result<()> {
        Ok(())
    }
    /// Whether the target sends what is written to the table on to other sites.
    fn passes_on(&mut self, _table: &Table) -> Result<bool> {
        Ok(false)
    }

    /// Shows `columns` of each row that has one of `sought` in the columns of `lookup`, in any order. None is sought twice.
    fn fetch(&mut self, table: &Table, columns: &[usize], sought: &[Row], visit: Visitor) -> Result<()>;
    /// Shows `columns` of each row that meets all conditions, in any order.
    fn scan(&mut self, table: &Table, columns: &[usize], conditions: &[Condition], visit: Visitor) -> Result<()>;
    /// It is never empty. It has at most 200,000 rows, and some 16 to 48 MB unless a single row is larger.
    fn write(&mut self, table: &Table, write: &Write) -> Result<()>;
    /// Removes the rows that meet all conditions: those that have outlived the retention period. It may take effect later.
    fn purge(&mut self, table: &Table, conditions: &[Condition]) -> Result<()>;

    /// False if writes last without a commit. Such a sink must implement `last_mark`.
    fn has_transactions(&self) -> bool {
        true
    }

    /// The highest mark among the transaction's subscription's writes to the table, deletes included. 0 if there are none.
    fn last_mark(&mut self, _table: &Table) -> Result<u64> {
        Ok(0)
    }

    /// Removes the subscription's record, and with the last record all else that the sink made for itself. Tables with
    /// rows, history or the log stay. It is called outside a transaction, and twice is as good as once.
    fn teardown(&mut self, subscription: u64) -> Result<()>;
}
