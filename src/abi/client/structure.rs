//! Zap, pack, reindex and restructure, and what they change of the state kept for the host.

use super::connection::{Connection, Kind};
use super::table::{Source, TableOptions};
use crate::abi::types::AdsHandle;
use crate::codes::{AE_INVALID_TABLE_HANDLE, AE_NOT_IMPLEMENTED, AE_TABLE_NOT_EXCLUSIVE};
use crate::error::Result;
use crate::fail;
use crate::format::FieldLists;
use crate::session::Tables;
use crate::storage::{Move, Rework};

impl Connection {
    /// Leaves the table on its first record. Its indexes keep their handles.
    pub fn rework(&mut self, table: AdsHandle, work: &Rework) -> Result<()> {
        let mut open = self.table(table, Kind::Table)?;
        open.write()?;
        let (Source::Stored(info), None) = (&mut open.table.source, &open.table.query) else {
            fail!(AE_INVALID_TABLE_HANDLE, "the handle is a cursor's, and only a table can be rewritten");
        };
        info.memo_block_size = open.session.rework(info.cursor, work)?;
        open.renew_aof()?;
        open.go(None, Move::Top)?;
        self.indexes(table)?.into_iter().for_each(|(handle, info)| self.describe_index(handle, info));
        Ok(())
    }

    /// Leaves the table on its first record.
    pub fn recall_all(&mut self, table: AdsHandle) -> Result<()> {
        let mut open = self.table(table, Kind::Table)?;
        if open.table.layout.format.is_adt() {
            fail!(AE_NOT_IMPLEMENTED, "the deleted records of an ADT cannot be recalled");
        }
        if open.table.own_file().is_none_or(|info| !info.options.exclusive) {
            fail!(AE_TABLE_NOT_EXCLUSIVE, "{} is not open exclusively", open.table.description());
        }
        open.write()?;
        for number in 1..=open.session.last_number(open.table.cursor()?)? {
            open.go(None, Move::Record(number))?;
            if open.is_deleted()? {
                open.recall()?;
                open.write().inspect_err(|_| drop(open.cancel()))?;
            }
        }
        open.go(None, Move::Top)
    }

    pub fn restructure(&mut self, name: &str, options: &TableOptions, lists: &FieldLists, block: u32) -> Result<()> {
        self.session.restructure(&self.table_name(name)?, options.checked()?, lists, block)
    }
}
