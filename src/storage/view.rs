//! One consistent look at a table, and the single steps that are taken in it.

use super::OrderId;
use super::aof::Shortlist;
use super::changes::ChangeLog;
use super::database::{Cursor, Parts};
use super::order::Order;
use super::sight::Sight;
use super::store::Pages;
use super::table::Table;
use super::walk::Walk;
use crate::codes::{AE_INVALID_RECORD_NUMBER, DEUCE_DAMAGED_INDEX};
use crate::error::Result;
use crate::fail;

pub(super) struct View<'a> {
    pub pages: &'a mut Pages,
    pub generation: u64,
    pub table: &'a Table,
    pub log: &'a ChangeLog,
    pub slots: u32,
    /// Other programs may write the table, so each look has a generation of its own.
    pub is_exposed: bool,
}

impl View<'_> {
    #[inline]
    pub fn read(&mut self, number: u32, record: &mut Vec<u8>) -> Result<bool> {
        self.table.read_record(self.pages, self.log, self.slots, number, record)
    }

    /// Has the processor fetch a record while the program is busy with the one before it.
    #[inline]
    fn foresee(&self, number: Option<u32>) {
        let Some(number @ 1..) = number else { return };
        let (offset, length) = (self.table.header.slot_offset(number), self.table.layout.record_length);
        self.pages.cached(self.table.data, offset, length).into_iter().for_each(crate::os::prefetch);
    }

    /// The slot next to `number` that can hold a record, or 0.
    #[inline]
    pub fn next_slot(&self, number: u32, forward: bool) -> u32 {
        let own = &self.table.overlay.rows;
        match (forward, self.slots) {
            (true, slots) if number < slots => number + 1,
            (true, _) => own.range(number.saturating_add(1)..).next().map_or(0, |(number, _)| *number),
            (false, slots) if number.saturating_sub(1) <= slots => number.saturating_sub(1),
            (false, slots) => own.range(slots + 1..number).next_back().map_or(slots, |(number, _)| *number),
        }
    }

    #[inline]
    fn shortlist<'s>(&mut self, sight: &'s mut Sight) -> Result<Shortlist<'s>> {
        if sight.selection.as_mut().map_or(Ok(false), |selection| selection.narrow(self))? {
            return Ok(sight.selection.as_ref().map_or(Shortlist::All, |selection| selection.shortlist()));
        }
        sight.active_aof().map_or(Ok(Shortlist::All), |aof| aof.shortlist(self))
    }

    /// The visible record next to `number` in the file, or 0.
    #[inline]
    pub fn step_in_file(
        &mut self,
        sight: &mut Sight,
        mut number: u32,
        forward: bool,
        record: &mut Vec<u8>,
    ) -> Result<u32> {
        loop {
            let listed = self.shortlist(sight)?.next_to(number, forward, &self.table.overlay);
            number = listed.unwrap_or_else(|| self.next_slot(number, forward));
            if number == 0 || self.read(number, record)? && sight.admits(number, record)? {
                return Ok(number);
            }
        }
    }

    /// The visible record of the next entry in stored order, or 0. Its key must start with `prefix`.
    #[inline]
    pub fn step_in_order(
        &mut self,
        sight: &mut Sight,
        order: &Order,
        walk: &mut Walk,
        forward: bool,
        prefix: &[u8],
        record: &mut Vec<u8>,
    ) -> Result<u32> {
        while walk.step(self.pages, self.generation, order, &self.table.overlay, forward)?
            && sight.range(order.id).contains(&walk.place.key)
            && (prefix.is_empty() || walk.place.key.starts_with(prefix))
        {
            let number = walk.place.number;
            if number > self.slots && self.table.layout.format.is_dbf() {
                // Another program may have appended it before the index was locked.
                if self.pages.is_peeking() {
                    fail!(AE_INVALID_RECORD_NUMBER, "record {number} is beyond those that a peek knows of");
                }
                self.pages.get(self.table.data)?.cache.forget();
                self.slots = self.table.counters(self.pages)?.slots;
            }
            if !self.shortlist(sight)?.has(number, &self.table.overlay) {
                continue;
            }
            if self.read(number, record)? {
                if prefix.is_empty() {
                    self.foresee(walk.next_record(forward));
                }
                if sight.admits(number, record)? {
                    return Ok(number);
                }
            } else if order.compiled.is_maintained() {
                let (tag, path) = (&order.compiled.definition.tag, order.path.display());
                fail!(DEUCE_DAMAGED_INDEX, "tag {tag} of {path} has a key for record {number}, which does not exist");
            }
        }
        Ok(0)
    }
}

impl Parts<'_> {
    #[inline]
    pub(super) fn view<T>(
        &mut self,
        mut work: impl FnMut(&mut View, &mut Cursor, &mut Vec<u8>) -> Result<T>,
    ) -> Result<T> {
        let (table, log, cursor, record) = (&*self.table, &*self.log, &mut *self.cursor, &mut self.scratch[0]);
        let is_exposed = self.store.is_exposed(table.unit);
        self.store.read(table.unit, |pages, generation| {
            if cursor.slots.1 != generation {
                cursor.slots = (table.counters(pages)?.slots, generation);
            }
            work(&mut View { pages, generation, table, log, slots: cursor.slots.0, is_exposed }, cursor, record)
        })
    }

    /// Like [`Parts::view`], for a move that reads only records and the order. It is given the slots that are known.
    /// `None` for a table or a cursor that needs a proper view, and after a failure, which that will report.
    #[inline]
    pub(super) fn peek(
        &mut self,
        order: Option<OrderId>,
        work: impl FnOnce(&mut View, &mut Cursor, &mut Vec<u8>) -> Result<u32>,
    ) -> Option<u32> {
        let (table, log, cursor, record) = (&*self.table, &*self.log, &mut *self.cursor, &mut self.scratch[0]);
        let is_plain = || cursor.sight.aof.is_none() && cursor.sight.selection.is_none() && cursor.slots.0 > 0;
        if !self.store.is_exposed(table.unit) || !is_plain() || !table.overlay.rows.is_empty() {
            return None;
        }
        let index = order.map(|id| table.order(id).map(|order| order.file)).transpose().ok()?;
        self.store.peek(table.unit, index, |pages, generation| {
            work(&mut View { pages, generation, table, log, slots: cursor.slots.0, is_exposed: true }, cursor, record)
        })
    }
}
