//! Appending, changing and deleting one record.

use super::clock::now;
use super::database::{Database, Edit, Parts};
use super::locks::Hold;
use super::overlay::{UNPLACED, Written};
use super::overseer::Overseer;
use super::store::Store;
use super::table::Table;
use super::walk::Walk;
use super::{CursorId, MemoEdit, Row};
use crate::codes::{AE_INVALID_FIELD_TYPE, AE_INVALID_RECORD_LENGTH, AE_INVALID_RECORD_NUMBER, AE_NO_CURRENT_RECORD};
use crate::error::Result;
use crate::fail;
use crate::value::{FieldType, Value};

impl Table {
    /// Fills the automatic fields, and returns the AutoInc and RowVersion values.
    fn stamp(&mut self, store: &mut Store, record: &mut [u8]) -> Result<(u64, u64)> {
        let (mut auto_inc, mut row_version) = (0, 0);
        for index in 0..self.automatic_fields.len() {
            let field = self.automatic_fields[index];
            match self.layout.fields[field].kind {
                FieldType::AutoInc => auto_inc = self.number_record(store, record, field)?,
                FieldType::RowVersion => {
                    row_version = self.next_row_version(store)?;
                    self.layout.set(record, field, &Value::Integer(row_version as i64))?;
                }
                _ => self.layout.set(record, field, &now(&**store.os()))?,
            }
        }
        Ok((auto_inc, row_version))
    }
}

impl Parts<'_> {
    /// Refuses a record whose key cannot be made or is taken. `before` and `after` are the scratch records.
    fn check_keys(&mut self, number: u32) -> Result<()> {
        for index in 0..self.table.orders.len() {
            let (id, definition) = (self.table.orders[index].id, &self.table.orders[index].compiled.definition);
            if definition.unique && !definition.custom {
                self.table.prepare_keys(id, self.log)?;
            }
        }
        let (table, [before, after, old_key, key]) = (&*self.table, &mut *self.scratch);
        let walk: &mut Walk = &mut self.cursor.walk;
        for order in table.orders.iter().filter(|order| order.compiled.is_maintained()) {
            let rule = order.compiled.rule()?;
            if !rule.key(number, after, key)? || !order.compiled.definition.unique {
                continue;
            }
            if !before.is_empty() && rule.key(number, before, old_key)? && old_key == key {
                continue;
            }
            let is_taken = self.store.read(table.unit, |pages, generation| {
                walk.place.set(key, 0);
                walk.on_place = None;
                Ok(walk.step(pages, generation, order, &table.overlay, true)?
                    && walk.place.key == *key
                    && walk.place.number != number)
            })?;
            if is_taken {
                return Err(table.duplicate_key(order, after));
            }
        }
        Ok(())
    }

    /// Adds a write to the transaction. The scratch records hold its two images; an absent one is empty.
    fn record_write(&mut self, number: u32) -> Result<()> {
        let (table, [before, after, old_key, key]) = (&mut *self.table, &mut *self.scratch);
        let earlier = table.overlay.rows.get(&number).copied();
        let before_at = match earlier {
            Some(earlier) => earlier.image,
            None if before.is_empty() => None,
            None => Some(self.log.keep(before)?),
        };
        let after_at = if after.is_empty() { None } else { Some(self.log.keep(after)?) };
        for order in &table.orders {
            if table.overlay.keys(order.id).is_none() {
                continue;
            }
            let key_of =
                |record: &[u8], out| Ok(!record.is_empty() && order.compiled.rule()?.key(number, record, out)?);
            let had: Result<bool> = key_of(before, old_key);
            match (had, key_of(after, key)) {
                (Ok(had), Ok(has)) => {
                    table.overlay.move_key(order.id, number, had.then_some(old_key), has.then_some(key))
                }
                (Err(error), _) | (_, Err(error)) => {
                    table.overlay.forget_keys();
                    return Err(error);
                }
            }
        }
        let stored_crc =
            earlier.map_or_else(|| before_at.map(|_| crc32c::crc32c(before)), |earlier| earlier.stored_crc);
        table.overlay.superseded.extend(earlier.and_then(|earlier| Some((number, earlier.image?))));
        table.overlay.displaced.iter_mut().for_each(|displaced| displaced.push((number, earlier)));
        table.overlay.rows.insert(number, Written { image: after_at, stored_crc });
        table.overlay.count_change += i64::from(after_at.is_some()) - i64::from(before_at.is_some());
        self.log.record(self.cursor.table, number, before_at, after_at);
        Ok(())
    }

    /// Puts the locked record, as this connection sees it, in the first scratch record.
    fn read_before(&mut self, number: u32) -> Result<()> {
        let (table, log, before) = (&*self.table, &*self.log, &mut self.scratch[0]);
        let read = |pages: &mut _, _| table.read_record(pages, log, u32::MAX, number, before);
        if !self.store.read(table.unit, read)? {
            fail!(AE_INVALID_RECORD_NUMBER, "record {number} of {} is deleted", table.path.display());
        }
        Ok(())
    }

    /// Makes the second scratch record from the caller's, whose memo references are never trusted.
    fn compose(&mut self, record: &[u8], memos: &[MemoEdit]) -> Result<(u64, u64)> {
        let (table, [before, after, ..]) = (&mut *self.table, &mut *self.scratch);
        if record.len() != table.layout.record_length {
            fail!(
                AE_INVALID_RECORD_LENGTH,
                "the records of {} have {} bytes",
                table.path.display(),
                table.layout.record_length
            );
        }
        record.clone_into(after);
        let layout = &*table.layout;
        layout.set_deleted(after, layout.format.is_dbf() && layout.is_deleted(record));
        let base = if before.is_empty() { &table.blank } else { &*before };
        for &field in &table.memo_fields {
            let range = layout.fields[field].range();
            // Visual FoxPro leaves a reference behind a NULL.
            let is_revived = layout.is_marked_null(base, field) && !layout.is_marked_null(after, field);
            after[range.clone()].copy_from_slice(&if is_revived { &table.blank } else { base }[range]);
        }
        for memo in memos {
            if !table.memo_fields.contains(&memo.field) {
                fail!(AE_INVALID_FIELD_TYPE, "field {} of {} is not a memo", memo.field + 1, table.path.display());
            }
            self.log.keep_memo(layout, &memo.content, &mut after[layout.fields[memo.field].range()])?;
            if !memo.content.is_empty() {
                layout.mark_null(after, memo.field, false);
            }
        }
        table.stamp(self.store, after)
    }
}

impl Database {
    /// Starts a blank record. Unless the caller gives it an AutoInc value, it gets one when written.
    pub fn begin_record(&mut self, id: CursorId, row: &mut Row) -> Result<()> {
        if self.parts(id)?.cursor.edit != Edit::None {
            self.cancel(id, row)?;
        }
        let parts = self.parts(id)?;
        parts.check_writable()?;
        if parts.table.locks.table_owner.is_some_and(|owner| owner != id) {
            return Err(parts.table.locked_by_another(format_args!("all")));
        }
        parts.cursor.edit = Edit::Append { slot: None, previous: row.number };
        row.record.clone_from(&parts.table.blank);
        (row.number, row.at_bof, row.at_eof, row.found, row.is_new) = (0, false, false, false, true);
        Ok(())
    }

    pub fn append(&mut self, id: CursorId, row: &mut Row) -> Result<()> {
        self.begin_record(id, row)?;
        self.give_auto_inc(id, row)
    }

    /// For a new record, unless it has a value. After a failure its edit is dropped.
    pub fn give_auto_inc(&mut self, id: CursorId, row: &mut Row) -> Result<()> {
        let Parts { store, table, .. } = self.parts(id)?;
        let auto_inc =
            table.automatic_fields.iter().copied().find(|field| table.layout.fields[*field].kind == FieldType::AutoInc);
        let numbered = auto_inc.map_or(Ok(0), |field| table.number_record(store, &mut row.record, field));
        numbered.map(drop).inspect_err(|_| drop(self.cancel(id, row)))
    }

    /// A value for each field of a row, with its unwritten `memos`. Without `reads_memos`, all memos are NULL.
    pub fn values(&mut self, id: CursorId, row: &Row, memos: &[MemoEdit], reads_memos: bool) -> Result<Vec<Value>> {
        let layout = self.parts(id)?.table.layout.clone();
        let value = |field: usize| match memos.iter().rfind(|memo| memo.field == field) {
            _ if !layout.fields[field].kind.is_memo() => layout.get(&row.record, field),
            _ if !reads_memos => Ok(Value::Null),
            Some(memo) => layout.memo_value(field, &memo.content),
            None => layout.memo_value(field, &self.read_memo(id, field, row)?),
        };
        (0..layout.fields.len()).map(value).collect()
    }

    pub fn reserve(&mut self, id: CursorId, row: &mut Row) -> Result<()> {
        let (in_transaction, threshold) = (self.in_transaction, self.escalation_threshold);
        let Parts { store, table, cursor, log, .. } = self.parts(id)?;
        if let Edit::Append { slot: slot @ None, .. } = &mut cursor.edit {
            let number = match table.spare_slot() {
                Some(number) => number,
                None if store.is_exposed(table.unit) => table.append_placeholder(store, log)?,
                None => {
                    table.escalate(store, threshold)?;
                    match table.reserve_next_slot(store)? {
                        Some(number) => number,
                        None => table.reserve_slot(&mut store.draft()?, in_transaction)?,
                    }
                }
            };
            table.locks.holds.insert(number, Hold { cursor: id, is_explicit: false });
            (*slot, row.number) = (Some(number), number);
        }
        table.settle_slots(store)
    }

    pub fn edit(&mut self, id: CursorId, row: &mut Row) -> Result<()> {
        let (in_transaction, threshold) = (self.in_transaction, self.escalation_threshold);
        let parts = self.parts(id)?;
        if parts.cursor.edit != Edit::None {
            return Ok(());
        }
        parts.check_writable()?;
        let (table, number) = (parts.table, row.number);
        if number == 0 {
            fail!(AE_NO_CURRENT_RECORD, "{} has no current record", table.path.display());
        }
        if in_transaction {
            table.escalate(parts.store, threshold)?;
        }
        table.acquire(parts.store, number, Hold { cursor: id, is_explicit: false })?;
        parts.cursor.edit = Edit::Update(number);
        let is_live = self.reread(id, row);
        if is_live != Ok(true) {
            self.abandon_edit(id)?;
            is_live?;
            fail!(AE_INVALID_RECORD_NUMBER, "record {number} of {} is deleted", self.path(id)?.display());
        }
        Ok(())
    }

    pub(super) fn abandon_edit(&mut self, id: CursorId) -> Result<Edit> {
        let cursor = self.parts(id)?.cursor;
        let (table, edit) = (cursor.table, std::mem::replace(&mut cursor.edit, Edit::None));
        if let Some(number) = edit.number() {
            self.let_go(table, number, matches!(edit, Edit::Append { .. }));
        }
        Ok(edit)
    }

    pub fn cancel(&mut self, id: CursorId, row: &mut Row) -> Result<()> {
        if let Edit::Append { previous, .. } = self.abandon_edit(id)? {
            (row.number, row.at_bof, row.at_eof) = (previous, previous == 0, previous == 0);
        }
        row.is_new = false;
        self.reread(id, row).map(drop)
    }

    /// After a failure the edit is still open, and nothing is stored.
    pub fn write(
        &mut self,
        id: CursorId,
        row: &mut Row,
        memos: &[MemoEdit],
        overseer: &mut dyn Overseer,
    ) -> Result<()> {
        self.with_integrity(id, row, overseer, &|database, row, overseer| {
            database.write_record(id, row, memos, overseer)
        })
    }

    pub(super) fn write_record(
        &mut self,
        id: CursorId,
        row: &mut Row,
        memos: &[MemoEdit],
        overseer: &mut dyn Overseer,
    ) -> Result<()> {
        let (in_transaction, defers_key_checks) = (self.in_transaction, self.defers_key_checks);
        if in_transaction {
            self.reserve(id, row)?;
        }
        let mut parts = self.parts(id)?;
        let edit = parts.cursor.edit;
        if edit == Edit::None {
            return Ok(());
        }
        parts.cursor.walked = None;
        let number = edit.number().unwrap_or(UNPLACED);
        let mut stage = || {
            parts.begin_write(edit, id)?;
            let (auto_inc, row_version) = parts.compose(&row.record, memos)?;
            parts.cursor.sight.check_write(number, &parts.scratch[1])?;
            let (table, after) = (&*parts.table, &parts.scratch[1]);
            if !table.layout.is_deleted(after) {
                overseer.check_record(parts.store, &table.path, &table.layout, after)?;
            }
            if in_transaction && !defers_key_checks {
                parts.check_keys(number)?;
            }
            parts.record_write(number)?;
            let overlay = &mut parts.table.overlay;
            overlay.last_auto_inc = overlay.last_auto_inc.max(auto_inc);
            overlay.last_row_version = overlay.last_row_version.max(row_version);
            Ok(())
        };
        let staged = stage();
        let number = self.finish_write(id, number, staged, overseer)?;
        std::mem::swap(&mut row.record, &mut self.scratch[1]);
        (row.number, row.is_new) = (number, false);
        let cursor = self.parts(id)?.cursor;
        cursor.edit = Edit::None;
        cursor.sight.note_write(number);
        let table = cursor.table;
        self.let_go(table, number, false);
        if !memos.is_empty() && !in_transaction {
            // Only for the memo references. The write stands even if this read fails.
            let _ = self.reread(id, row);
        }
        Ok(())
    }

    pub fn delete(&mut self, id: CursorId, row: &mut Row, overseer: &mut dyn Overseer) -> Result<()> {
        if matches!(self.parts(id)?.cursor.edit, Edit::Append { .. }) {
            return self.cancel(id, row);
        }
        self.abandon_edit(id)?;
        self.edit(id, row)?;
        if self.parts(id)?.table.layout.format.is_dbf() {
            return self.mark_deleted(id, row, overseer);
        }
        let (table, number) = (self.parts(id)?.cursor.table, row.number);
        let finished = self.with_integrity(id, row, overseer, &|database, row, it| database.free_record(id, row, it));
        self.abandon_edit(id)?;
        finished?;
        // The vendor releases even an explicit lock, since the slot is free for reuse.
        self.let_go(table, number, true);
        self.parts(id).map(|parts| parts.table.layout.set_deleted(&mut row.record, true))
    }

    /// Deletes the record of an ADT that is being edited. The edit stays open.
    pub(super) fn free_record(&mut self, id: CursorId, row: &Row, overseer: &mut dyn Overseer) -> Result<()> {
        let (mut parts, number) = (self.parts(id)?, row.number);
        parts.scratch[1].clear();
        let staged = parts.begin_write(Edit::Update(number), id).and_then(|()| parts.record_write(number));
        self.finish_write(id, number, staged, overseer).map(drop)
    }

    /// In a DBF the mark is part of the record, and any edit can set or clear it.
    fn mark_deleted(&mut self, id: CursorId, row: &mut Row, overseer: &mut dyn Overseer) -> Result<()> {
        self.parts(id)?.table.layout.set_deleted(&mut row.record, true);
        // The first error may say that the write can still take effect, so no later one may replace it.
        self.write(id, row, &[], overseer).inspect_err(|_| drop(self.cancel(id, row)))
    }

    /// Outside a transaction, commits the staged write. Returns its record number.
    fn finish_write(
        &mut self,
        id: CursorId,
        number: u32,
        staged: Result<()>,
        overseer: &mut dyn Overseer,
    ) -> Result<u32> {
        if self.in_transaction {
            return staged.map(|()| number);
        }
        let committed = staged.and_then(|()| self.commit_one_write(overseer));
        self.log.clear();
        let Parts { store, table, .. } = self.parts(id)?;
        let placed = std::mem::take(&mut table.overlay).rows.into_keys().next_back().unwrap_or(number);
        if committed.is_err() && number == UNPLACED {
            table.locks.release(store.disk(table.data)?, placed);
        }
        committed.map(|()| placed)
    }
}

impl Parts<'_> {
    fn begin_write(&mut self, edit: Edit, id: CursorId) -> Result<()> {
        self.table.refresh(self.store)?;
        self.check_writable()?;
        self.log.check_room()?;
        self.scratch[0].clear();
        match edit.number() {
            Some(number) if !self.table.locks.covers(number) => {
                Err(self.table.locked_by_another(format_args!("record {number}")))
            }
            None if self.table.locks.table_owner.is_some_and(|owner| owner != id) => {
                Err(self.table.locked_by_another(format_args!("all")))
            }
            Some(number) if edit == Edit::Update(number) => self.read_before(number),
            _ => Ok(()),
        }
    }
}
