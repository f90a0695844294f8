//! Taking and releasing record and table locks for cursors.

use std::collections::BTreeSet;

use super::database::{Database, Edit};
use super::locks::{Hold, WHOLE_TABLE, record_range};
use super::store::{Note, Store};
use super::table::Table;
use super::{CursorId, Row};
use crate::codes::{
    AE_INVALID_RECORD_NUMBER, AE_LOCK_FAILED, AE_RECORD_NOT_LOCKED, AE_TABLE_NOT_LOCKED, AE_TABLE_NOT_SHARED,
};
use crate::error::{Error, Result};
use crate::fail;

impl Table {
    pub fn locked_by_another(&self, what: std::fmt::Arguments) -> Error {
        Error::new(AE_LOCK_FAILED, format!("{what} of {} is locked by another user", self.path.display()))
    }

    /// Afterwards no commit but ours can change the record.
    pub fn acquire(&mut self, store: &mut Store, number: u32, hold: Hold) -> Result<()> {
        let earlier = self.locks.holds.get(&number).copied();
        let is_taken = |owner: Option<CursorId>| owner.is_some_and(|owner| owner != hold.cursor);
        if is_taken(earlier.map(|earlier| earlier.cursor)) || is_taken(self.locks.table_owner) {
            return Err(self.locked_by_another(format_args!("record {number}")));
        }
        if !self.locks.covers(number) {
            let cover =
                |table: &mut Self, store: &Store| table.locks.cover(store.disk(table.data)?, record_range(number));
            // An appender looks for locks by taking all of them for a moment, under the commit lock.
            let is_covered = cover(self, store)? || {
                let store = store.lock()?;
                self.outwait_appender(&store, number)?;
                cover(self, &store)?
            };
            if !is_covered {
                return Err(self.locked_by_another(format_args!("record {number}")));
            }
            if let Err(error) = store.settle_range(self.data, self.slot_range(number)) {
                self.locks.release(store.disk(self.data)?, number);
                return Err(error);
            }
        }
        let is_explicit = hold.is_explicit || earlier.is_some_and(|earlier| earlier.is_explicit);
        self.locks.holds.insert(number, Hold { is_explicit, ..hold });
        Ok(())
    }

    /// Locks a range of slots, after telling appenders that they must look for locks.
    fn cover_widely(&mut self, store: &mut Store, range: impl FnOnce(u32) -> std::ops::Range<u64>) -> Result<bool> {
        let mut store = store.lock()?;
        store.settle()?;
        store.update_note(self.unit, Note::SlotsHeld, |note| note | 1)?;
        let slots = store.read(self.unit, |pages, _| self.counters(pages))?.slots;
        self.locks.cover(store.disk(self.data)?, range(slots))
    }

    /// The system searches its locks one by one, so very many become one lock on all records, if no
    /// other connection is in the way.
    pub fn escalate(&mut self, store: &mut Store, threshold: usize) -> Result<()> {
        if self.locks.range_count() >= threshold.max(2 * self.locks.escalated_at) {
            self.cover_widely(store, |slots| 1..u64::from(slots) + 1)?;
            self.locks.escalated_at = self.locks.range_count();
        }
        Ok(())
    }
}

impl Database {
    /// Ends a hold. A transaction keeps the lock itself until it ends.
    pub(super) fn let_go(&mut self, table: usize, number: u32, even_if_explicit: bool) {
        let Some(table) = &mut self.tables[table] else { return };
        if table.locks.holds.get(&number).is_some_and(|hold| even_if_explicit || !hold.is_explicit) {
            table.locks.holds.remove(&number);
        }
        if let (false, Ok(disk)) = (self.in_transaction, self.store.disk(table.data)) {
            table.locks.release(disk, number);
        }
    }

    pub(super) fn drop_locks(&mut self, id: CursorId) -> Result<()> {
        let in_transaction = self.in_transaction;
        let parts = self.parts(id)?;
        let locks = &mut parts.table.locks;
        locks.holds.retain(|number, hold| {
            hold.is_explicit &= hold.cursor != id;
            hold.cursor != id || parts.cursor.edit.number() == Some(*number)
        });
        locks.table_owner.take_if(|owner| *owner == id);
        if !in_transaction {
            locks.sweep(parts.store.disk(parts.table.data)?);
        }
        Ok(())
    }

    pub fn lock_record(&mut self, id: CursorId, number: u32, row: &mut Row) -> Result<()> {
        if number == 0 && row.is_new {
            self.reserve(id, row)?;
        }
        let number = if number == 0 { row.number } else { number };
        let parts = self.parts(id)?;
        let table = parts.table;
        table.check_writable()?;
        let slots = parts.store.read(table.unit, |pages, _| table.counters(pages))?.slots;
        if !(1..=slots).contains(&number) && !table.is_ours(number) {
            fail!(AE_INVALID_RECORD_NUMBER, "{} has no record {number} to lock", table.path.display());
        }
        table.acquire(parts.store, number, Hold { cursor: id, is_explicit: true })?;
        if number == row.number && parts.cursor.edit == Edit::None {
            self.reread(id, row)?;
        }
        Ok(())
    }

    pub fn unlock_record(&mut self, id: CursorId, number: u32) -> Result<()> {
        let parts = self.parts(id)?;
        let (index, table) = (parts.cursor.table, parts.table);
        let is_covered = table.locks.covers(number);
        match table.locks.holds.get_mut(&number).filter(|hold| hold.cursor == id) {
            Some(hold) if parts.cursor.edit.number() == Some(number) => hold.is_explicit = false,
            Some(_) => self.let_go(index, number, true),
            None if is_covered => {}
            None => fail!(AE_RECORD_NOT_LOCKED, "record {number} of {} is not locked", table.path.display()),
        }
        Ok(())
    }

    pub fn lock_table(&mut self, id: CursorId) -> Result<()> {
        let parts = self.parts(id)?;
        let table = parts.table;
        if table.is_exclusive {
            fail!(AE_TABLE_NOT_SHARED, "{} is open exclusively, and needs no lock", table.path.display());
        }
        table.check_writable()?;
        let is_contested = table
            .locks
            .table_owner
            .into_iter()
            .chain(table.locks.holds.values().map(|hold| hold.cursor))
            .any(|owner| owner != id);
        if is_contested || !table.cover_widely(parts.store, |_| WHOLE_TABLE)? {
            return Err(table.locked_by_another(format_args!("part or all")));
        }
        table.locks.table_owner = Some(id);
        table.locks.holds.retain(|number, hold| {
            hold.is_explicit = false;
            parts.cursor.edit.number() == Some(*number)
        });
        Ok(())
    }

    pub fn unlock_table(&mut self, id: CursorId) -> Result<()> {
        let has_locks = self.is_table_locked(id)? || !self.locked_records(id)?.is_empty();
        let table = self.parts(id)?.table;
        if !has_locks && !table.is_exclusive {
            fail!(AE_TABLE_NOT_LOCKED, "{} has no locks to release", table.path.display());
        }
        self.drop_locks(id)
    }

    /// Whether another cursor of this connection has the record locked, so that waiting would not help.
    pub fn is_held_beside(&mut self, id: CursorId, number: u32) -> Result<bool> {
        let locks = &self.parts(id)?.table.locks;
        Ok(locks.holds.get(&number).map(|hold| hold.cursor).into_iter().chain(locks.table_owner).any(|own| own != id))
    }

    pub fn is_table_locked(&mut self, id: CursorId) -> Result<bool> {
        Ok(self.parts(id)?.table.locks.table_owner == Some(id))
    }

    pub fn locked_records(&mut self, id: CursorId) -> Result<Vec<u32>> {
        let table = self.parts(id)?.table;
        let held = table.locks.holds.iter().filter(|(_, hold)| hold.cursor == id).map(|(number, _)| *number);
        Ok(held.chain(table.overlay.rows.keys().copied()).collect::<BTreeSet<_>>().into_iter().collect())
    }
}
