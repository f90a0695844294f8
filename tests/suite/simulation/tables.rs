//! The tables of every simulated site. All that a row holds follows from its version, so a wrong byte shows.

use std::fmt;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use ace::codes::AE_INVALID_RECORD_NUMBER;
use ace::error::{Error, Result};
use ace::format::TableFormat;
use ace::net::connector;
use ace::os::Os;
use ace::session::{NewTable, Session, TableInfo, Tables};
use ace::storage::{MemoEdit, Move, OpenOptions, OrderDefinition, OrderId, Row, SeekKey, SeekMode, Settings};
use ace::value::Value;

use super::world::require;

/// The last is not published.
pub const TABLES: [&str; 3] = ["items", "orders", "local"];
pub const PUBLISHED: &[&str] = TABLES.split_at(2).0;
pub const IDS: usize = 16;
pub const KEY_COUNT: usize = TABLES.len() * IDS;
/// With records of 88 bytes, a torn one never has its status from one write and its id from another.
const SOURCE_FIELDS: &str = "id,Integer;stamp,Integer;noted,Integer;name,Character,62;note,Memo";
const TARGET_FIELDS: &str = "note,Memo;name,Character,70;noted,Integer;stamp,Integer;id,Integer";

/// A table and an id in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key(pub usize);

impl Key {
    pub fn new(table: usize, id: usize) -> Self {
        Self(table * IDS + id - 1)
    }

    pub fn table(self) -> usize {
        self.0 / IDS
    }

    pub fn id(self) -> i64 {
        (self.0 % IDS + 1) as i64
    }

    pub fn is_published(self) -> bool {
        self.table() < PUBLISHED.len()
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}#{}", TABLES[self.table()], self.id())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Version {
    /// Of the write that made it. 0 for no row.
    pub stamp: u16,
    /// Stands for the memo: its length times 256, plus what varies its bytes.
    pub noted: u32,
}

pub const ABSENT: Version = Version { stamp: 0, noted: 0 };

impl Version {
    pub fn with_memo(stamp: u16, length: usize) -> Self {
        Self { stamp, noted: (length as u32) << 8 | u32::from(stamp as u8) }
    }

    fn name(self) -> Value {
        let mut random = fastrand::Rng::with_seed(self.stamp.into());
        let length = random.usize(..=62);
        if length == 0 { Value::Null } else { Value::Text((0..length).map(|_| random.lowercase()).collect()) }
    }

    fn memo(self) -> Vec<u8> {
        let (mut random, mut bytes) = (fastrand::Rng::with_seed(self.noted.into()), vec![0; self.noted as usize >> 8]);
        random.fill(&mut bytes);
        bytes.iter_mut().for_each(|byte| *byte = b'0' + *byte % 64);
        bytes
    }
}

impl fmt::Debug for Version {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if *self == ABSENT { out.write_str("none") } else { write!(out, "v{}+{}", self.stamp, self.noted >> 8) }
    }
}

#[derive(Clone, Copy)]
pub struct Rows([Version; KEY_COUNT]);

impl Rows {
    /// Each with its version here, and in `other`.
    pub fn differences(&self, other: &Self, counts: impl Fn(Key) -> bool) -> Vec<(Key, Version, Version)> {
        let keys = (0..KEY_COUNT).map(Key).filter(|key| self[*key] != other[*key] && counts(*key));
        keys.map(|key| (key, self[key], other[key])).collect()
    }
}

impl Default for Rows {
    fn default() -> Self {
        Self([ABSENT; KEY_COUNT])
    }
}

impl Index<Key> for Rows {
    type Output = Version;

    fn index(&self, key: Key) -> &Version {
        &self.0[key.0]
    }
}

impl IndexMut<Key> for Rows {
    fn index_mut(&mut self, key: Key) -> &mut Version {
        &mut self.0[key.0]
    }
}

/// A source has all the tables. A target has the published ones in another layout, and one of them has no index.
pub fn create_site(os: Arc<dyn Os>, add: &str, is_source: bool, format: TableFormat) -> Result<Session> {
    let settings = Arc::new(Settings::default());
    let mut session = Session::create_dictionary(os.clone(), settings.clone(), connector(os, settings), add, "")?;
    for &name in if is_source { &TABLES } else { PUBLISHED } {
        let fields = if is_source { SOURCE_FIELDS } else { TARGET_FIELDS }.into();
        let cursor =
            session.create_table(&NewTable { file: name.into(), fields, format, ..NewTable::default() })?.cursor;
        for field in ["id", "name"].into_iter().filter(|_| is_source || name == TABLES[0]) {
            let unique = field == "id" && matches!(format, TableFormat::Adt | TableFormat::Vfp);
            let (tag, expression) = (field.to_uppercase(), field.into());
            let condition = if unique && format.is_dbf() { "!DELETED()" } else { "" }.into();
            let file = if format == TableFormat::Ntx { format!("{name}_{field}") } else { String::new() };
            let definition = OrderDefinition { tag, expression, condition, unique, ..Default::default() };
            session.create_order(cursor, &file, &definition, 0)?;
        }
        session.close_table(cursor)?;
    }
    Ok(session)
}

/// An open table, and its current record.
pub struct Table {
    pub info: TableInfo,
    pub row: Row,
    pub orders: Vec<OrderId>,
    /// Whether an index refuses a second row of one id.
    pub is_unique: bool,
    number: usize,
    /// The places of id, stamp, noted, name and note.
    fields: [usize; 5],
}

impl Table {
    pub fn open(session: &mut Session, number: usize) -> Result<Self> {
        let info = session.open_table(TABLES[number], OpenOptions::default())?;
        let orders = session.orders(info.cursor)?;
        let is_unique = orders.first().is_some_and(|order| order.definition.unique);
        let orders = orders.iter().map(|order| order.id).collect();
        let fields = ["id", "stamp", "noted", "name", "note"].map(|name| info.layout.find(name).unwrap());
        Ok(Self { info, row: Row::default(), orders, is_unique, number, fields })
    }

    pub fn seek(&mut self, session: &mut Session, key: Key) -> Result<Version> {
        let id = [Value::Integer(key.id())];
        session.seek(self.info.cursor, self.orders[0], SeekKey::Values(&id), SeekMode::Hard, &mut self.row)?;
        require!(!self.row.found || self.key() == Some(key), "S2: a seek for {key:?} found {:?}", self.key());
        Ok(if self.row.found { self.version() } else { ABSENT })
    }

    /// A DBF lets a record be edited that another writer has just deleted.
    pub fn edit(&mut self, session: &mut Session) -> Result<()> {
        session.edit(self.info.cursor, &mut self.row)?;
        match self.info.layout.is_deleted(&self.row.record) {
            true => Err(Error::new(AE_INVALID_RECORD_NUMBER, "the record is deleted")),
            false => Ok(()),
        }
    }

    fn integer(&self, field: usize) -> Option<i64> {
        match self.info.layout.get(&self.row.record, self.fields[field]) {
            Ok(Value::Integer(value)) => Some(value),
            _ => None,
        }
    }

    /// A DBF has blanks for NULL, and hands them on to its targets.
    fn name(&self) -> Result<Value> {
        let name = self.info.layout.get(&self.row.record, self.fields[3])?;
        Ok(if name == Value::Text(String::new()) { Value::Null } else { name })
    }

    /// `None` for an id that nobody writes.
    pub fn key(&self) -> Option<Key> {
        self.integer(0).filter(|id| (1..=IDS as i64).contains(id)).map(|id| Key::new(self.number, id as usize))
    }

    pub fn version(&self) -> Version {
        let version = self.stated_version();
        let name = self.name();
        require!(
            version.stamp != 0 && name == Ok(version.name()),
            "S2: {:?} is torn: {version:?}, {name:?}",
            self.key()
        );
        version
    }

    /// As [`Table::version`], for a row whose columns two sites may have written. Such a mix equals no version.
    pub fn mixed_version(&self, session: &mut Session) -> Result<Version> {
        let version = self.stated_version();
        let is_whole = self.name() == Ok(version.name())
            && session.read_memo(self.info.cursor, self.fields[4], &self.row)? == version.memo();
        Ok(if is_whole { version } else { Version { noted: u32::MAX, ..version } })
    }

    fn stated_version(&self) -> Version {
        Version { stamp: self.integer(1).unwrap_or(0) as u16, noted: self.integer(2).unwrap_or(0) as u32 }
    }

    /// Nobody else may be able to change the record.
    pub fn require_memo(&self, session: &mut Session, version: Version) -> Result<()> {
        let memo = session.read_memo(self.info.cursor, self.fields[4], &self.row)?;
        require!(
            memo == version.memo(),
            "S2, R3: {:?} has a wrong memo of {} bytes in {version:?}",
            self.key(),
            memo.len()
        );
        Ok(())
    }

    /// Edits the current record, and returns what to pass with it when it is written.
    pub fn fill(&mut self, key: Key, before: Version, after: Version) -> Result<Vec<MemoEdit>> {
        let [id, stamp, noted] = [key.id(), after.stamp.into(), after.noted.into()].map(Value::Integer);
        for (field, value) in self.fields.into_iter().zip([id, stamp, noted, after.name()]) {
            self.info.layout.set(&mut self.row.record, field, &value)?;
        }
        let memo = (after.noted != before.noted).then(|| MemoEdit { field: self.fields[4], content: after.memo() });
        Ok(memo.into_iter().collect())
    }

    /// Calls `visit` on each record.
    pub fn scan(
        &mut self,
        session: &mut Session,
        order: Option<OrderId>,
        mut visit: impl FnMut(&mut Self, &mut Session) -> Result<()>,
    ) -> Result<()> {
        session.go(self.info.cursor, order, Move::Top, &mut self.row)?;
        while self.row.number != 0 {
            visit(self, session)?;
            session.go(self.info.cursor, order, Move::Skip(1), &mut self.row)?;
        }
        Ok(())
    }
}

/// Reads the first `table_count` tables of a site that nobody is writing, apart from the doubtful rows.
pub fn read_rows(session: &mut Session, table_count: usize, doubtful: &[bool; KEY_COUNT]) -> Result<Rows> {
    let mut rows = Rows::default();
    for number in 0..table_count {
        let may_be_torn = doubtful[number * IDS..][..IDS].contains(&true);
        Table::open(session, number)?.scan(session, None, |table, session| {
            require!(table.key().is_some() || may_be_torn, "S2: {} has a row that nobody wrote", TABLES[number]);
            let Some(key) = table.key().filter(|key| !doubtful[key.0]) else { return Ok(()) };
            require!(rows[key] == ABSENT, "S2, R4: {key:?} is there twice");
            rows[key] = table.version();
            table.require_memo(session, rows[key])
        })?;
    }
    Ok(rows)
}
