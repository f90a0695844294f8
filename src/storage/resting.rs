//! Tables that a statement has closed and the next may want again. `store/rest.rs` has the rules.

use std::path::Path;

use super::CursorId;
use super::database::Database;
use super::store::{FileId, Store, insert_in_gap};
use super::table::{OPEN_LOCK, Table};
use crate::error::Result;
use crate::os::Sharing;

/// Beyond this many, the one that has rested longest is closed.
const RESTING_LIMIT: usize = 8;

impl Table {
    /// Whether opening it again would give the same, and all its locks are ones that it can take back.
    fn can_rest(&self, store: &Store) -> bool {
        self.may_rest
            && store.lets_units_rest()
            && !self.keeps_others_out
            && self.locks.is_empty()
            && (self.layout.format.is_adt() || !store.settings().foreign_writers)
            && self.indexes.iter().all(|index| index.is_permanent)
            && self.check_writable().is_ok()
    }

    /// Those on which each opener holds a lock.
    fn claimed_files(&self) -> impl Iterator<Item = FileId> {
        let indexes = self.indexes.iter().filter(|_| self.layout.format.is_dbf());
        [self.data].into_iter().chain(indexes.map(|index| index.file))
    }

    fn wake(&self, store: &mut Store) -> Result<bool> {
        if !store.may_wake(self.unit)? {
            return Ok(false);
        }
        for file in self.claimed_files() {
            if !store.disk(file)?.try_lock(OPEN_LOCK, 1, Sharing::Shared)? {
                return Ok(false);
            }
        }
        Ok(store.wake(self.unit)? && self.knows_shape(store)?)
    }
}

impl Database {
    /// Has the cursor's table rest once it is closed, if it can.
    pub fn expect_again(&mut self, id: CursorId) -> Result<()> {
        self.parts(id).map(|parts| parts.table.may_rest = true)
    }

    /// For a table that nothing uses any more.
    pub(super) fn put_away(&mut self, mut table: Table) {
        if !table.can_rest(&self.store) || self.store.rest(table.unit).is_err() {
            return self.store.close_unit(table.unit);
        }
        table.claimed_files().flat_map(|file| self.store.disk(file)).for_each(|disk| disk.unlock(OPEN_LOCK, 1));
        table.bonds = None;
        if self.resting.len() == RESTING_LIMIT {
            self.store.close_unit(self.resting.remove(0).unit);
        }
        self.resting.push(table);
    }

    /// Comes before the file is opened anew.
    pub(super) fn end_rest(&mut self, path: &Path) {
        self.take_resting(path).into_iter().for_each(|table| self.store.close_unit(table.unit));
    }

    fn take_resting(&mut self, path: &Path) -> Option<Table> {
        let place = self.resting.iter().position(|table| table.path.as_os_str() == path.as_os_str())?;
        Some(self.resting.remove(place))
    }

    /// Whether the table is open, or was resting and is open now. If so, the caller opens a cursor on it.
    pub fn wake(&mut self, path: &Path) -> bool {
        if self.is_open(path) {
            return true;
        }
        let Some(table) = self.take_resting(path) else { return false };
        // An opening that follows reports any failure.
        let is_awake = table.wake(&mut self.store) == Ok(true);
        if is_awake {
            insert_in_gap(&mut self.tables, table);
        } else {
            self.store.close_unit(table.unit);
        }
        is_awake
    }
}
