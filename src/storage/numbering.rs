//! Handing out AutoInc values, within the range that a site has to itself.
//!
//! 1. The counter in a table's header is above each of its values that lie in the range. Others do not move it.
//! 2. A counter that has passed the range came from elsewhere, and is set again from the records before it is used.
//! 3. The range does not change while any connection has the table open.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::database::{Database, Parts};
use super::rebuild::Description;
use super::store::{Draft, Note, Store};
use super::table::Table;
use super::{CursorId, Durability};
use crate::codes::{AE_INVALID_PROPERTY, AE_VALUE_OVERFLOW};
use crate::error::Result;
use crate::fail;
use crate::format::{Counters, Header, Layout, Source};
use crate::value::{FieldType, Value};

/// Both ends belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AutoIncRange {
    pub low: u32,
    pub high: u32,
}

impl Default for AutoIncRange {
    fn default() -> Self {
        Self::WHOLE
    }
}

impl Display for AutoIncRange {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}-{}", self.low, self.high)
    }
}

impl AutoIncRange {
    pub const WHOLE: Self = Self { low: 1, high: u32::MAX - 1 };

    /// From `low-high`. Empty text means all numbers.
    pub fn parse(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::WHOLE);
        }
        let ends = text.split_once('-').and_then(|(low, high)| low.trim().parse().ok().zip(high.trim().parse().ok()));
        match ends {
            Some((low @ 1.., high)) if low <= high && high <= Self::WHOLE.high => Ok(Self { low, high }),
            _ => fail!(AE_INVALID_PROPERTY, "AUTOINC_RANGE is 'low-high', within {}, or empty", Self::WHOLE),
        }
    }

    /// `value` if it counts for this range, and otherwise 0.
    pub(super) fn own(self, value: u64) -> u64 {
        if self == Self::WHOLE || (self.low.into()..=self.high.into()).contains(&value) { value } else { 0 }
    }

    pub(super) fn after(self, last: u64) -> u64 {
        last.saturating_add(1).max(self.low.into())
    }

    pub(super) fn check(self, value: u64, table: impl Display) -> Result<u64> {
        match value > self.high.into() {
            false => Ok(value),
            true if self == Self::WHOLE => {
                fail!(AE_VALUE_OVERFLOW, "the automatic numbers of {table} have reached {}", self.high)
            }
            true => fail!(AE_VALUE_OVERFLOW, "{table} has used up this site's AUTOINC_RANGE, {self}; set another"),
        }
    }

    /// The highest value of the range among the first `slots` records, or 0.
    pub(super) fn highest_in(self, file: &mut impl Source, header: &Header, slots: u32) -> Result<u64> {
        let Some(field) = auto_inc_field(&header.layout) else { return Ok(0) };
        (1..=slots).try_fold(0, |highest, number| {
            let record = file.bytes(header.slot_offset(number), header.layout.record_length)?;
            Ok(match header.layout.get(record, field) {
                Ok(Value::Integer(value)) if !header.layout.is_vacant(record) => self.own(value as u64).max(highest),
                _ => highest,
            })
        })
    }
}

pub fn auto_inc_field(layout: &Layout) -> Option<usize> {
    layout.fields.iter().position(|field| field.kind == FieldType::AutoInc)
}

/// From one AutoInc value to the next.
fn step_of(layout: &Layout) -> u64 {
    auto_inc_field(layout).map_or(1, |field| layout.fields[field].dbf.step.max(1).into())
}

/// What the header stores once `last` is taken.
pub(super) fn counter_after(layout: &Layout, last: u64) -> u32 {
    u32::try_from(last + step_of(layout)).unwrap_or(u32::MAX)
}

pub(super) fn last_taken(counters: &Counters) -> u64 {
    counters.next_auto_inc.saturating_sub(1).into()
}

impl Table {
    pub(super) fn counter_after(&self, last: u64) -> u32 {
        counter_after(&self.layout, last)
    }

    /// No other connection gets the value, even if this one rolls back.
    fn next_auto_inc(&mut self, store: &mut Store) -> Result<u64> {
        if store.is_exposed(self.unit) {
            let value = self.take_shared_auto_inc(store)?;
            return store.update_note(self.unit, Note::AutoInc, |last| last.max(value)).map(|_| value);
        }
        let range = self.auto_inc_range;
        let mut stored = last_taken(&store.read(self.unit, |pages, _| self.counters(pages))?);
        if stored > range.high.into() {
            let mut draft = store.draft()?;
            stored = self.seat_counter(&mut draft, range)?;
            draft.commit(Durability::Full)?;
        }
        let skipped = step_of(&self.layout) - 1;
        let next = |last: u64| range.after(if last == 0 { stored } else { stored.max(last + skipped) });
        let value = store.update_note(self.unit, Note::AutoInc, next)?;
        range.check(value, self.path.display())
    }

    /// Keeps an AutoInc value that the record has, and otherwise gives it the next. Returns what the counter must pass.
    pub(super) fn number_record(&mut self, store: &mut Store, record: &mut [u8], field: usize) -> Result<u64> {
        if let Value::Integer(given @ 1..) = self.layout.get(record, field)? {
            let own = self.auto_inc_range.own(given as u64);
            return store.update_note(self.unit, Note::AutoInc, |last| last.max(own)).map(|_| own);
        }
        let value = self.next_auto_inc(store)?;
        self.layout.set(record, field, &Value::Integer(value as i64)).map(|()| value)
    }

    /// No other connection gets the value, even if this one rolls back.
    pub(super) fn next_row_version(&self, store: &mut Store) -> Result<u64> {
        let stored = store.read(self.unit, |pages, _| self.counters(pages))?.last_row_version;
        let value = store.update_note(self.unit, Note::RowVersion, |last| last.max(stored).saturating_add(1))?;
        if value > i64::MAX as u64 {
            fail!(AE_VALUE_OVERFLOW, "the automatic numbers of {} have reached {}", self.path.display(), i64::MAX);
        }
        Ok(value)
    }

    /// Returns the last value of the range that is taken.
    fn seat_counter(&self, draft: &mut Draft, range: AutoIncRange) -> Result<u64> {
        let file = &mut draft.pages(self.unit)?.file(self.data);
        let counters = self.header.counters(file)?;
        let last = range.highest_in(file, &self.header, counters.slots)?.max(range.own(last_taken(&counters)));
        let next_auto_inc = u32::try_from(last + 1).unwrap_or(u32::MAX);
        self.header.write_counters(file, &Counters { next_auto_inc, ..counters }).map(|()| last)
    }
}

impl Database {
    pub fn next_auto_inc(&mut self, id: CursorId) -> Result<u32> {
        let Parts { store, table, .. } = self.parts(id)?;
        Ok(store.read(table.unit, |pages, _| table.counters(pages))?.next_auto_inc)
    }

    /// Comes before the first write through the cursor.
    pub fn number_within(&mut self, id: CursorId, range: AutoIncRange) -> Result<()> {
        let parts = self.parts(id)?;
        if parts.table.auto_inc_range != range {
            parts.table.auto_inc_range = range;
            parts.table.mark_kind = Description::of(parts.table, parts.store).kind();
        }
        Ok(())
    }

    /// Makes the counters of tables that are open exclusively fit `range`, in one commit with what `also` drafts.
    pub fn seat_counters(
        &mut self,
        ids: &[CursorId],
        range: AutoIncRange,
        also: impl FnOnce(&mut Draft) -> Result<()>,
    ) -> Result<()> {
        let places = ids.iter().map(|id| self.parts(*id).and_then(|it| it.check_writable().map(|()| it.cursor.table)));
        let places = places.collect::<Result<Vec<_>>>()?;
        let mut draft = self.store.draft()?;
        // A dirty mark names the range under which it was made.
        draft.checkpoint()?;
        for table in places.into_iter().filter_map(|place| self.tables[place].as_ref()) {
            table.seat_counter(&mut draft, range)?;
        }
        also(&mut draft)?;
        draft.commit(Durability::Full)
    }
}
