//! The cursors that queries give: static ones, which the session keeps, and live ones, which are views of a table.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Session, TableInfo};
use crate::codes::{AE_INVALID_FIELDNUMBER, AE_INVALID_TABLE_HANDLE};
use crate::error::{Error, Result};
use crate::format::Layout;
use crate::format::adm::MemoRef;
use crate::sql::query::StaticResult;
use crate::storage::Spool;
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ResultId(pub u32);

#[derive(Clone, Debug)]
pub enum ResultCursor {
    Static(StaticCursor),
    Live(LiveCursor),
}

/// Rows that never change, read through [`Results`].
#[derive(Clone, Debug)]
pub struct StaticCursor {
    pub id: ResultId,
    pub layout: Arc<Layout>,
    pub count: u32,
}

/// An open table like any other, which shows only the query's rows. A move without an order follows the ORDER BY.
#[derive(Clone, Debug)]
pub struct LiveCursor {
    /// Its records, and the field positions in calls to the session, are those of the whole table.
    pub table: TableInfo,
    /// The query's columns, each at its offset in such a record.
    pub layout: Arc<Layout>,
    /// For each column, its position in the table.
    pub fields: Vec<usize>,
}

pub trait Results {
    /// Replaces `record` with a row, counted from 1.
    fn read_result(&mut self, id: ResultId, number: u32, record: &mut Vec<u8>) -> Result<()>;
    /// The stored bytes behind a reference in one of its records; none for NULL.
    fn read_result_memo(&mut self, id: ResultId, reference: MemoRef) -> Result<Vec<u8>>;
    fn close_result(&mut self, id: ResultId);
    /// Makes a cursor of rows that each have a value for every field.
    fn keep_rows(&mut self, layout: &Layout, rows: &[Vec<Value>]) -> Result<StaticCursor>;
}

#[derive(Default)]
pub(super) struct OpenResults {
    results: FxHashMap<ResultId, StaticResult>,
    last_id: u32,
}

impl OpenResults {
    fn get(&self, id: ResultId) -> Result<&StaticResult> {
        self.results.get(&id).ok_or_else(|| Error::new(AE_INVALID_TABLE_HANDLE, "the cursor is closed"))
    }
}

impl Session {
    /// Keeps the rows until [`Results::close_result`].
    pub fn keep_result(&mut self, result: StaticResult) -> StaticCursor {
        let open = &mut self.results;
        let id = loop {
            open.last_id = open.last_id.wrapping_add(1);
            if !open.results.contains_key(&ResultId(open.last_id)) {
                break ResultId(open.last_id);
            }
        };
        let cursor = StaticCursor { id, layout: result.layout().clone(), count: result.count() };
        open.results.insert(id, result);
        cursor
    }
}

impl Results for Session {
    fn read_result(&mut self, id: ResultId, number: u32, record: &mut Vec<u8>) -> Result<()> {
        self.results.get(id)?.read(number, record)
    }

    fn read_result_memo(&mut self, id: ResultId, reference: MemoRef) -> Result<Vec<u8>> {
        self.results.get(id)?.read_memo(reference)
    }

    fn close_result(&mut self, id: ResultId) {
        self.results.results.remove(&id);
    }

    fn keep_rows(&mut self, layout: &Layout, rows: &[Vec<Value>]) -> Result<StaticCursor> {
        if rows.iter().any(|row| row.len() != layout.fields.len()) {
            return Err(Error::new(AE_INVALID_FIELDNUMBER, "a row must have one value for each field"));
        }
        let spool = Spool::in_folder(self.os.clone(), self.folder().to_owned());
        let mut result = StaticResult::new(Arc::new(layout.clone()), spool);
        rows.iter().try_for_each(|row| result.push(row))?;
        Ok(self.keep_result(result))
    }
}
