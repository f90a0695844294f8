//! The life of an edit, from the first change to the write, and the locks around it.

use std::sync::atomic::Ordering;

use super::preferences::SHOWS_DELETED;
use super::table::OpenTable;
use crate::codes::{AE_INVALID_RECORD_LENGTH, AE_INVALID_RECORD_NUMBER, AE_NO_PENDING_UPDATE, AE_PENDING_UPDATE};
use crate::error::Result;
use crate::fail;
use crate::session::{Statements, Tables};
use crate::storage::Move;
use crate::value::{FieldType, Value};

impl OpenTable<'_> {
    pub fn append(&mut self) -> Result<()> {
        self.table.require_editable()?;
        self.leave_record()?;
        let table = &mut *self.table;
        self.session.append(table.cursor()?, &mut table.row)?;
        table.is_editing = true;
        if let Some(position) = table.base_layout().fields.iter().position(|field| field.kind == FieldType::AutoInc)
            && let Value::Integer(number) = table.base_layout().get(&table.row.record, position)?
        {
            table.last_auto_inc = number as u32;
        }
        Ok(())
    }

    /// Makes a change to the current record, locking it and reading it again before the first. If that
    /// first one fails, nothing is left pending or locked.
    pub(super) fn change<T>(&mut self, make: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.table.is_editing {
            return make(self);
        }
        self.table.require_editable()?;
        let cursor = self.table.cursor()?;
        self.table.record()?;
        self.table.cached_memo = None;
        self.session.edit(cursor, &mut self.table.row)?;
        self.table.is_editing = true;
        make(self).inspect_err(|_| drop(self.cancel()))
    }

    /// Takes every field of a record image but those that the table keeps itself: memos and AutoInc.
    pub fn set_record(&mut self, image: &[u8]) -> Result<()> {
        let layout = self.table.layout.clone();
        if image.len() != layout.record_length {
            fail!(AE_INVALID_RECORD_LENGTH, "a record has {} bytes, not {}", layout.record_length, image.len());
        }
        let fields = layout.fields.iter().enumerate();
        let taken: Vec<_> = fields.filter(|(_, it)| !it.kind.is_memo() && it.kind != FieldType::AutoInc).collect();
        taken.iter().try_for_each(|&(position, _)| layout.get(image, position).map(drop))?;
        self.change(|open| {
            for (_, field) in taken {
                field.copy_from(field, image, &mut open.table.row.record);
            }
            if layout.format.is_dbf() {
                layout.set_deleted(&mut open.table.row.record, layout.is_deleted(image));
            }
            Ok(())
        })
    }

    /// A trigger must do the same for a record write as for a statement.
    fn set_trigger_options(&mut self) {
        let dates = self.dates.current(self.options);
        self.session.set_trigger_options(dates.format.picture(), dates.epoch, SHOWS_DELETED.load(Ordering::Relaxed));
    }

    /// Stores a pending edit, if there is one. After a failure it is still pending.
    #[inline]
    pub fn write(&mut self) -> Result<()> {
        if self.table.is_editing {
            self.set_trigger_options();
            let table = &mut *self.table;
            self.session.write(table.cursor()?, &mut table.row, &table.pending_memos)?;
            table.end_edit();
        }
        Ok(())
    }

    pub fn cancel(&mut self) -> Result<()> {
        if !self.table.is_editing {
            fail!(AE_NO_PENDING_UPDATE, "{} has no pending change", self.table.description());
        }
        self.table.end_edit();
        self.table.move_count += u64::from(self.table.row.is_new);
        self.session.cancel(self.table.cursor()?, &mut self.table.row)
    }

    pub fn refresh(&mut self) -> Result<()> {
        if self.table.is_editing {
            fail!(AE_PENDING_UPDATE, "{} has a pending change: write or cancel it first", self.table.description());
        }
        self.go(None, Move::Skip(0))
    }

    /// After a rollback. A record that it took away leaves the table unpositioned.
    pub(super) fn forget_and_read_again(&mut self) -> Result<()> {
        let (layout, row) = (self.table.layout.clone(), &self.table.row);
        let (was_new, was_vacant, number) = (row.is_new, layout.is_vacant(&row.record), row.number);
        self.table.end_edit();
        let again = if layout.format.is_dbf() && number != 0 { Move::Record(number) } else { Move::Skip(0) };
        self.go(None, if was_new { Move::Record(0) } else { again })?;
        if !was_vacant && layout.is_vacant(&self.table.row.record) { self.go(None, Move::Record(0)) } else { Ok(()) }
    }

    /// In a DBF the mark is an edit like any other.
    fn set_deleted(&mut self, is_deleted: bool) -> Result<()> {
        self.change(|open| {
            open.table.layout.set_deleted(&mut open.table.row.record, is_deleted);
            Ok(())
        })
    }

    pub fn recall(&mut self) -> Result<()> {
        match self.is_deleted()? {
            _ if self.table.layout.format.is_dbf() => self.set_deleted(false),
            true => fail!(AE_INVALID_RECORD_NUMBER, "the deleted record of an ADT cannot be recalled"),
            false => Ok(()),
        }
    }

    /// In an ADT a pending edit is dropped, also when the record cannot be deleted.
    pub fn delete(&mut self) -> Result<()> {
        if self.table.layout.format.is_dbf() {
            return self.set_deleted(true);
        }
        self.table.require_editable()?;
        let cursor = self.table.cursor()?;
        self.table.record()?;
        self.table.end_edit();
        self.set_trigger_options();
        let deleted = self.session.delete(cursor, &mut self.table.row);
        deleted.inspect_err(|_| drop(self.session.cancel(cursor, &mut self.table.row)))
    }

    pub fn is_deleted(&self) -> Result<bool> {
        Ok(self.table.layout.is_deleted(self.table.record()?))
    }

    pub fn flush(&mut self) -> Result<()> {
        self.write()?;
        self.session.flush(self.table.cursor()?)
    }

    /// In the lock calls, 0 means the current record.
    fn number_or_current(&mut self, number: u32) -> Result<u32> {
        if number != 0 {
            return Ok(number);
        }
        self.table.record()?;
        self.record_number()
    }

    pub fn lock_record(&mut self, number: u32) -> Result<()> {
        let (cursor, number) = (self.table.cursor()?, self.number_or_current(number)?);
        self.table.cached_memo = None;
        self.session.lock_record(cursor, number, &mut self.table.row)
    }

    pub fn unlock_record(&mut self, number: u32) -> Result<()> {
        let (cursor, number) = (self.table.cursor()?, self.number_or_current(number)?);
        if number == self.table.row.number && self.table.is_editing {
            self.write()?;
            // The write ends an implicit lock, and then there is nothing more to release.
            if !self.locked_records()?.contains(&number) {
                return Ok(());
            }
        }
        self.session.unlock_record(cursor, number)
    }

    pub fn is_record_locked(&mut self, number: u32) -> Result<bool> {
        let number = self.number_or_current(number)?;
        Ok(self.locked_records()?.contains(&number))
    }

    pub fn locked_records(&mut self) -> Result<Vec<u32>> {
        self.table.stored().map_or(Ok(Vec::new()), |info| self.session.locked_records(info.cursor))
    }

    pub fn lock_table(&mut self) -> Result<()> {
        self.write()?;
        self.session.lock_table(self.table.cursor()?)
    }

    pub fn unlock_table(&mut self) -> Result<()> {
        let was_editing = self.table.is_editing;
        self.write()?;
        if was_editing && !self.is_table_locked()? && self.locked_records()?.is_empty() {
            return Ok(());
        }
        self.session.unlock_table(self.table.cursor()?)
    }

    pub fn is_table_locked(&mut self) -> Result<bool> {
        self.table.stored().map_or(Ok(false), |info| self.session.is_table_locked(info.cursor))
    }
}
