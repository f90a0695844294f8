//! Moving a cursor.

use super::database::{Cursor, Database, Edit, Parts};
use super::view::View;
use super::walk::Walk;
use super::{CursorId, Move, OrderId, Row, SeekKey, SeekMode};
use crate::codes::{AE_INVALID_INDEX_TYPE, AE_INVALID_KEY_LENGTH, AE_INVALID_RECORD_NUMBER};
use crate::error::Result;
use crate::expr::KeyRange;
use crate::fail;

impl Parts<'_> {
    #[inline]
    pub(super) fn prepare(&mut self, id: OrderId) -> Result<()> {
        self.table.refresh(self.store)?;
        let order = self.table.order(id)?;
        if !order.compiled.tag.walkable {
            fail!(AE_INVALID_INDEX_TYPE, "tag {} does not put records in an order", order.compiled.definition.tag);
        }
        if self.table.overlay.rows.is_empty() { Ok(()) } else { self.table.prepare_keys(id, self.log) }
    }

    /// Gives the row what the view left in the scratch record, or puts it beyond an end.
    #[inline]
    pub(super) fn arrive(&mut self, row: &mut Row, number: u32, (at_bof, at_eof): (bool, bool)) {
        if number == 0 {
            row.record.clone_from(&self.table.blank);
            (row.at_bof, row.at_eof) = (at_bof, at_eof);
        } else {
            std::mem::swap(&mut row.record, &mut self.scratch[0]);
            (row.at_bof, row.at_eof) = (false, false);
        }
        (row.number, row.found, row.is_new) = (number, false, false);
    }

    /// Takes `count` steps from a record, or from beyond the end behind it. `from` is `None` for the latter.
    fn skip(&mut self, id: Option<OrderId>, from: Option<&Row>, onward: bool, count: u32) -> Result<u32> {
        let Some(id) = id else {
            if let Some((id, is_ascending)) = self.selected_tag()? {
                let is_against = is_ascending == self.cursor.sight.is_descending(self.table.order(id)?);
                return self.skip(Some(id), from, onward != is_against, count);
            }
            self.cursor.walked = None;
            if self.cursor.sight.selection.as_ref().is_some_and(|selection| selection.is_sorted()) {
                return self.skip_sorted(from, onward, count);
            }
            if self.cursor.sight.aof.is_some() {
                self.table.refresh(self.store)?;
            }
            let start = from.map_or(if onward { 0 } else { u32::MAX }, |row| row.number);
            let steps = |view: &mut View, Cursor { sight, .. }: &mut Cursor, record: &mut Vec<u8>| {
                repeat(count, start, |number| view.step_in_file(sight, number, onward, record))
            };
            // A filter may pass over many records, which are sooner read by the page.
            let is_short = count == 1 && start <= self.cursor.slots.0 && !self.cursor.sight.has_conditions();
            return match is_short.then(|| self.peek(None, steps)).flatten() {
                Some(number @ 1..) => Ok(number),
                _ => self.view(steps),
            };
        };
        let forward = self.start(id, from, onward)?;
        if let Some(row) = from.filter(|_| !onward && self.table.layout.format.is_dbf())
            && self.is_stranded(id, row, forward)?
        {
            return Ok(0);
        }
        self.walk(id, forward, count, &[])
    }

    /// Whether a skip back from the cursor's origin gives BOF because it starts too far down, as in Clipper.
    fn is_stranded(&mut self, id: OrderId, row: &Row, forward: bool) -> Result<bool> {
        let is_below =
            |range: &KeyRange, key: &[u8]| if forward { range.starts_after(key) } else { range.ends_before(key) };
        if is_below(self.cursor.sight.range(id), &self.cursor.origin.key)
            && self.key_beside(id, forward)?.is_some_and(|key| is_below(self.cursor.sight.range(id), &key))
        {
            return Ok(true);
        }
        let compiled = &self.table.order(id)?.compiled;
        let is_left_out = match &compiled.rule {
            Ok(rule) if !forward && !compiled.definition.condition.is_empty() => {
                !rule.key(row.number, &row.record, &mut self.scratch[2])?
            }
            _ => false,
        };
        Ok(is_left_out && self.key_beside(id, true)?.is_none())
    }

    /// The key next to the cursor's origin in stored order, whatever the scope and the filters are.
    fn key_beside(&mut self, id: OrderId, forward: bool) -> Result<Option<Vec<u8>>> {
        self.view(|view, Cursor { origin, .. }, _| {
            let (mut walk, order) = (Walk::default(), view.table.order(id)?);
            walk.place.clone_from(origin);
            let exists = walk.step(view.pages, view.generation, order, &view.table.overlay, forward)?;
            Ok(exists.then_some(walk.place.key))
        })
    }

    /// As [`Parts::skip`], from one key to the next.
    fn skip_keys(&mut self, id: OrderId, from: Option<&Row>, onward: bool, count: u32) -> Result<u32> {
        let (forward, mut is_on_key) = (self.start(id, from, onward)?, from.is_some());
        repeat(count, 0, |_| {
            if std::mem::replace(&mut is_on_key, true) {
                self.cursor.origin.number = if forward { u32::MAX } else { 0 };
            }
            self.cursor.walk.on_place = None;
            let number = self.walk(id, forward, 1, &[])?;
            self.cursor.origin.clone_from(&self.cursor.walk.place);
            Ok(number)
        })
    }

    /// Sets the cursor's origin for a skip, and returns whether that goes forward in stored order.
    #[inline]
    fn start(&mut self, id: OrderId, from: Option<&Row>, onward: bool) -> Result<bool> {
        self.prepare(id)?;
        let order = self.table.order(id)?;
        let forward = onward != self.cursor.sight.is_descending(order);
        match from {
            Some(row) => self.start_at(id, row)?,
            None => {
                self.cursor.origin.set_beside(&[], order.compiled.tag.tree.key_length, forward);
                self.cursor.walk.on_place = None;
            }
        }
        self.cursor.walked = None;
        Ok(forward)
    }

    /// Puts the cursor's origin on the row's entry, or where that would be.
    #[inline]
    pub(super) fn start_at(&mut self, id: OrderId, row: &Row) -> Result<()> {
        let (key_length, cursor) = (self.table.order(id)?.compiled.tag.tree.key_length, &mut *self.cursor);
        let place = &cursor.walk.place;
        if cursor.walked == Some(id) && place.key.len() == key_length && place.number == row.number {
            cursor.origin.set(&place.key, row.number);
            return Ok(());
        }
        cursor.walked = None;
        self.locate(id, row)
    }

    /// Finds the place of a row that was not reached through this order.
    fn locate(&mut self, id: OrderId, row: &Row) -> Result<()> {
        self.cursor.walk.on_place = None;
        let compiled = &self.table.order(id)?.compiled;
        if let Ok(rule) = &compiled.rule {
            self.cursor.origin.number = row.number;
            return rule.maker.key_at(Some(row.number), &row.record, &mut self.cursor.origin.key);
        }
        let key_length = compiled.tag.tree.key_length;
        self.view(|view, Cursor { walk, origin, .. }, _| {
            walk.place.set_beside(&[], key_length, true);
            let order = view.table.order(id)?;
            while walk.step(view.pages, view.generation, order, &view.table.overlay, true)?
                && walk.place.number != row.number
            {}
            origin.clone_from(&walk.place);
            Ok(())
        })
    }

    /// Takes `count` steps from the cursor's origin, or from the scope's end if the origin is short of that.
    #[inline]
    pub(super) fn walk(&mut self, id: OrderId, forward: bool, count: u32, prefix: &[u8]) -> Result<u32> {
        let Cursor { sight, origin, walk, .. } = &mut *self.cursor;
        let range = sight.range(id);
        if if forward { range.starts_after(&origin.key) } else { range.ends_before(&origin.key) } {
            origin.set_at_end_of(range, origin.key.len(), forward);
            walk.on_place = None;
        }
        let steps = |view: &mut View, Cursor { walk, origin, sight, .. }: &mut Cursor, record: &mut Vec<u8>| {
            if walk.on_place != Some(view.generation) {
                walk.place.set(&origin.key, origin.number);
            }
            let order = view.table.order(id)?;
            repeat(count, 0, |_| view.step_in_order(sight, order, walk, forward, prefix, record))
        };
        let number = self.peek(Some(id), steps).map_or_else(|| self.view(steps), Ok)?;
        self.cursor.walked = (number != 0).then_some(id);
        Ok(number)
    }
}

/// Stops early at a step that gives 0.
#[inline]
pub(super) fn repeat(count: u32, mut number: u32, mut step: impl FnMut(u32) -> Result<u32>) -> Result<u32> {
    for _ in 0..count {
        number = step(number)?;
        if number == 0 {
            break;
        }
    }
    Ok(number)
}

impl Database {
    /// A move starts with this.
    #[inline]
    pub(super) fn drop_edit(&mut self, id: CursorId, row: &mut Row) -> Result<()> {
        if self.parts(id)?.cursor.edit == Edit::None { Ok(()) } else { self.cancel(id, row) }
    }

    #[inline]
    pub fn go(&mut self, id: CursorId, order: Option<OrderId>, to: Move, row: &mut Row) -> Result<()> {
        if order.is_none() && to == Move::Skip(1) && self.step_in_cache(id, row).is_some() {
            return Ok(());
        }
        self.go_anywhere(id, order, to, row)
    }

    /// The commonest move: to the next slot, which is cached and holds a record that nothing hides.
    #[inline]
    fn step_in_cache(&mut self, id: CursorId, row: &mut Row) -> Option<()> {
        let cursor = self.cursors.get_mut(id.0 as usize)?.as_mut()?;
        let (table, (slots, generation)) = (self.tables.get(cursor.table)?.as_ref()?, cursor.slots);
        let is_plain = cursor.edit == Edit::None && !cursor.sight.has_conditions() && table.overlay.rows.is_empty();
        if !is_plain || !(1..slots).contains(&row.number) {
            return None;
        }
        let (offset, layout) = (table.header.slot_offset(row.number + 1), &*table.layout);
        let record = self.store.cache_at(table.unit, generation)?.cached(table.data, offset, layout.record_length)?;
        if layout.is_deleted(record) || layout.is_encrypted(record) || record.len() != row.record.len() {
            return None;
        }
        row.record.copy_from_slice(record);
        (row.number, row.at_bof, row.at_eof, row.found, row.is_new) = (row.number + 1, false, false, false, false);
        cursor.walked = None;
        Some(())
    }

    #[inline(never)]
    fn go_anywhere(&mut self, id: CursorId, order: Option<OrderId>, to: Move, row: &mut Row) -> Result<()> {
        self.drop_edit(id, row)?;
        let mut parts = self.parts(id)?;
        let (number, ends) = match to {
            Move::Skip(0) | Move::SkipKeys(0) => return self.reread(id, row).map(drop),
            Move::Top | Move::Bottom => (parts.skip(order, None, to == Move::Top, 1)?, (true, true)),
            Move::Skip(count) | Move::SkipKeys(count) => {
                let (onward, count, from) = (count > 0, count.unsigned_abs(), (row.number != 0).then_some(&*row));
                // A cursor that is at both ends counts as being before the first record.
                let number = match order {
                    _ if from.is_none() && onward != row.at_bof => 0,
                    Some(order) if matches!(to, Move::SkipKeys(_)) => parts.skip_keys(order, from, onward, count)?,
                    _ => parts.skip(order, from, onward, count)?,
                };
                (number, (!onward, onward))
            }
            Move::Record(number) => {
                parts.cursor.walked = None;
                match parts.view(|view, _, record| Ok((view.read(number, record)?, view.slots)))? {
                    (true, _) => (number, (false, false)),
                    (false, slots) if number == 0 || number > slots => (0, (true, true)),
                    _ => {
                        fail!(AE_INVALID_RECORD_NUMBER, "record {number} of {} is deleted", parts.table.path.display())
                    }
                }
            }
            Move::Bof => (0, (true, false)),
            Move::Eof => (0, (false, true)),
        };
        parts.arrive(row, number, ends);
        Ok(())
    }

    pub fn seek(&mut self, id: CursorId, order: OrderId, key: SeekKey, mode: SeekMode, row: &mut Row) -> Result<()> {
        self.drop_edit(id, row)?;
        let mut parts = self.parts(id)?;
        parts.prepare(order)?;
        let compiled = &parts.table.order(order)?.compiled;
        let (key_length, prefix) = (compiled.tag.tree.key_length, &mut parts.scratch[2]);
        match key {
            SeekKey::Values(values) => compiled.rule()?.maker.seek_prefix(values, prefix)?,
            SeekKey::Raw(bytes) => bytes.clone_into(prefix),
        }
        if prefix.len() > key_length {
            fail!(AE_INVALID_KEY_LENGTH, "the keys of tag {} have only {key_length} bytes", compiled.definition.tag);
        }
        let forward = (mode == SeekMode::Last) == parts.cursor.sight.is_descending(parts.table.order(order)?);
        parts.cursor.origin.set_beside(prefix, key_length, forward != (mode == SeekMode::After));
        (parts.cursor.walked, parts.cursor.walk.on_place) = (None, None);
        let prefix = std::mem::take(prefix);
        let walked =
            parts.walk(order, forward, 1, if matches!(mode, SeekMode::Hard | SeekMode::Last) { &prefix } else { &[] });
        parts.scratch[2] = prefix;
        let number = walked?;
        let found =
            number != 0 && (mode == SeekMode::After || parts.cursor.walk.place.key.starts_with(&parts.scratch[2]));
        parts.arrive(row, if found || mode == SeekMode::Soft { number } else { 0 }, (false, true));
        row.found = found;
        Ok(())
    }
}
