//! The row writes of the open transaction, in the order of execution.

use std::path::Path;
use std::sync::Arc;

use super::overlay::UNPLACED;
use super::spool::Spool;
use super::store::{Draft, Pages, Store};
use super::table::Table;
use crate::codes::{AE_ALLOCATION_FAILED, AE_DATA_TOO_LONG, DEUCE_INTERNAL};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Layout;
use crate::format::adm::{MEMO_LIMIT, MemoRef};
use crate::format::dbf::memo::{BLOCK_LIMIT, reference_to};

pub const TRANSACTION_ROW_LIMIT: usize = if cfg!(target_pointer_width = "64") { 20_000_000 } else { 3_000_000 };
/// In the last byte of an ADT's memo reference, which is zero on disk, it says that the content is in the log.
/// A DBF's says so by a block number that no file has.
const LOGGED_MEMO: u8 = 0xFE;
const MEMO_FLAG_BYTE: usize = 8;
const NO_IMAGE: u64 = u64::MAX;

#[repr(Rust, packed(4))]
struct Entry {
    table: u32,
    number: u32,
    note: u32,
    before: u64,
    after: u64,
}

pub struct ChangeLog {
    entries: Vec<Entry>,
    /// Where the content of each logged memo starts, and its length.
    memos: Vec<(u64, u32)>,
    /// Record images and memos.
    spool: Spool,
    /// Attached to each further entry, for the overseer.
    pub note: u32,
}

impl ChangeLog {
    pub fn new(store: &Store) -> Self {
        Self { entries: Vec::new(), memos: Vec::new(), spool: Spool::new(store), note: 0 }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.entries.shrink_to(1 << 14);
        self.memos = Vec::new();
        self.spool.clear();
        self.note = 0;
    }

    /// The images of the dropped entries stay in the spool until it is cleared.
    pub fn truncate(&mut self, length: usize) {
        self.entries.truncate(length);
    }

    pub fn check_room(&self) -> Result<()> {
        if self.entries.len() >= TRANSACTION_ROW_LIMIT {
            fail!(AE_ALLOCATION_FAILED, "a transaction may write at most {TRANSACTION_ROW_LIMIT} rows");
        }
        Ok(())
    }

    pub fn record(&mut self, table: usize, number: u32, before: Option<u64>, after: Option<u64>) {
        let (before, after) = (before.unwrap_or(NO_IMAGE), after.unwrap_or(NO_IMAGE));
        self.entries.push(Entry { table: table as u32, number, note: self.note, before, after });
    }

    /// Returns where the bytes are kept.
    pub fn keep(&mut self, bytes: &[u8]) -> Result<u64> {
        self.spool.keep(bytes)
    }

    pub fn fetch(&self, at: u64, length: usize, out: &mut Vec<u8>) -> Result<()> {
        self.spool.fetch(at, length, out)
    }

    /// Keeps a memo's content, and makes the field refer to it.
    pub fn keep_memo(&mut self, layout: &Layout, content: &[u8], field: &mut [u8]) -> Result<()> {
        if content.len() > MEMO_LIMIT {
            fail!(AE_DATA_TOO_LONG, "a memo of {} bytes is over the limit of {MEMO_LIMIT}", content.len());
        }
        layout.put_memo_ref(MemoRef::default(), field);
        if content.is_empty() {
            return Ok(());
        }
        let (at, length) = (self.keep(content)?, content.len() as u32);
        self.memos.push((at, length));
        let block = self.memos.len() as u32;
        if layout.format.is_dbf() {
            layout.put_memo_ref(reference_to(BLOCK_LIMIT + block), field);
        } else {
            MemoRef { block, stored_length: length, length }.write(field);
            field[MEMO_FLAG_BYTE] = LOGGED_MEMO;
        }
        Ok(())
    }

    /// The content of a memo field, if the transaction wrote it.
    pub fn logged_memo(&self, layout: &Layout, field: &[u8]) -> Result<Option<Vec<u8>>> {
        let block = layout.memo_ref(field).block;
        let number = match layout.format.is_dbf() {
            true => block.checked_sub(BLOCK_LIMIT),
            false => (field[MEMO_FLAG_BYTE] == LOGGED_MEMO).then_some(block),
        };
        let logged = number.and_then(|number| self.memos.get((number as usize).checked_sub(1)?));
        let Some(&(at, length)) = logged else { return Ok(None) };
        let mut content = Vec::new();
        self.fetch(at, length as usize, &mut content).map(|()| Some(content))
    }
}

impl Table {
    /// The content of a memo field of `record`, whether committed or logged.
    pub fn memo_content(&self, pages: &mut Pages, log: &ChangeLog, record: &[u8], field: usize) -> Result<Vec<u8>> {
        let bytes = &record[self.layout.fields[field].range()];
        match (log.logged_memo(&self.layout, bytes)?, self.memo) {
            (Some(content), _) => Ok(content),
            (None, Some((file, memo))) if !self.layout.is_null(record, field) => {
                memo.read(&mut pages.file(file), self.layout.memo_ref(bytes))
            }
            _ => Ok(Vec::new()),
        }
    }
}

/// One row write. An insert has no image before, and a delete none after. A deleted record of a DBF counts as
/// none, so a recall is an insert, and a write to such a record has no image at all.
#[derive(Default)]
pub struct Change {
    /// Tells the transaction's tables apart.
    pub table: usize,
    pub number: u32,
    pub note: u32,
    pub before: Vec<u8>,
    pub after: Vec<u8>,
}

/// A transaction that is being committed, as the overseer sees it.
pub struct Changes<'a> {
    pub(super) log: &'a ChangeLog,
    pub(super) tables: &'a [Option<Table>],
    /// False for a single auto-commit write.
    pub is_explicit: bool,
}

impl Changes<'_> {
    pub fn count(&self) -> usize {
        self.log.len()
    }

    pub fn tables(&self) -> impl Iterator<Item = (usize, &Path, &Arc<Layout>)> {
        let written = self.tables.iter().enumerate().filter_map(|(index, table)| Some((index, table.as_ref()?)));
        written
            .filter(|(_, table)| !table.overlay.rows.is_empty())
            .map(|(index, table)| (index, &*table.path, &table.layout))
    }

    fn table(&self, index: usize) -> Result<&Table> {
        self.tables[index].as_ref().ok_or_else(|| Error::new(DEUCE_INTERNAL, "a table closed inside its transaction"))
    }

    pub fn table_of(&self, index: usize) -> usize {
        self.log.entries[index].table as usize
    }

    /// Leaves an absent image empty.
    pub fn read(&self, index: usize, change: &mut Change) -> Result<()> {
        let entry = &self.log.entries[index];
        (change.table, change.number, change.note) = (entry.table as usize, entry.number, entry.note);
        let Table { layout, overlay, .. } = self.table(change.table)?;
        if change.number == UNPLACED {
            // It is the commit's only row, and has its slot by now.
            change.number = overlay.rows.keys().next().copied().unwrap_or(UNPLACED);
        }
        for (at, image) in [(entry.before, &mut change.before), (entry.after, &mut change.after)] {
            image.clear();
            if at != NO_IMAGE {
                self.log.fetch(at, layout.record_length, image)?;
                if layout.is_deleted(image) {
                    image.clear();
                }
            }
        }
        Ok(())
    }

    /// The content of a memo field in either image of a change.
    pub fn memo(&self, draft: &mut Draft, table: usize, image: &[u8], field: usize) -> Result<Vec<u8>> {
        let table = self.table(table)?;
        table.memo_content(draft.pages(table.unit)?, self.log, image, field)
    }
}
