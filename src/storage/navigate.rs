//! Moving a cursor, and reading what is under it.

use super::aof::Shortlist;
use super::changes::ChangeLog;
use super::database::{Cursor, Database, Edit, Parts};
use super::order::Order;
use super::sight::Sight;
use super::store::Pages;
use super::table::Table;
use super::walk::Walk;
use super::{CursorId, Move, OrderId, Row, SeekKey, SeekMode};
use crate::codes::{
    AE_INVALID_FIELD_TYPE, AE_INVALID_INDEX_TYPE, AE_INVALID_KEY_LENGTH, AE_INVALID_RECORD_NUMBER,
    AE_NO_CURRENT_RECORD, DEUCE_DAMAGED_INDEX,
};
use crate::error::Result;
use crate::expr::KeyRange;
use crate::fail;

/// One consistent look at a table.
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
                self.pages.get(self.table.data)?.cache.forget();
                self.slots = self.table.counters(self.pages)?.slots;
            }
            if !self.shortlist(sight)?.has(number, &self.table.overlay) {
                continue;
            }
            if self.read(number, record)? {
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
            return self.view(|view, Cursor { sight, .. }, record| {
                repeat(count, start, |number| view.step_in_file(sight, number, onward, record))
            });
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
        let number = self.view(|view, Cursor { walk, origin, sight, .. }, record| {
            if walk.on_place != Some(view.generation) {
                walk.place.set(&origin.key, origin.number);
            }
            let order = view.table.order(id)?;
            repeat(count, 0, |_| view.step_in_order(sight, order, walk, forward, prefix, record))
        })?;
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

    pub fn go(&mut self, id: CursorId, order: Option<OrderId>, to: Move, row: &mut Row) -> Result<()> {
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

    /// Reads a record by its number, and returns whether it is live, or deleted and shown.
    pub fn fetch(&mut self, id: CursorId, number: u32, row: &mut Row) -> Result<bool> {
        self.parts(id)?.cursor.walked = None;
        (row.number, row.at_bof, row.at_eof, row.is_new) = (number, false, false, false);
        let exists = self.reread(id, row)?;
        self.parts(id)
            .map(|parts| exists && !(parts.cursor.sight.hides_deleted && parts.table.layout.is_deleted(&row.record)))
    }

    /// Reads the row again, and returns whether it is live. One that is not keeps its fields.
    pub(super) fn reread(&mut self, id: CursorId, row: &mut Row) -> Result<bool> {
        let mut parts = self.parts(id)?;
        let number = row.number;
        let is_live = number != 0 && parts.view(|view, _, record| view.read(number, record))?;
        if is_live {
            if row.record != parts.scratch[0] {
                parts.cursor.walked = None;
            }
            std::mem::swap(&mut row.record, &mut parts.scratch[0]);
        } else if number == 0 || row.record.len() != parts.table.blank.len() {
            row.record.clone_from(&parts.table.blank);
        } else {
            parts.table.layout.set_deleted(&mut row.record, true);
        }
        Ok(is_live)
    }

    /// Reads the record again with its memo, since the space of the one that the row names may have been reused.
    pub fn read_memo(&mut self, id: CursorId, field: usize, row: &Row) -> Result<Vec<u8>> {
        let mut parts = self.parts(id)?;
        if !parts.table.memo_fields.contains(&field) {
            fail!(AE_INVALID_FIELD_TYPE, "field {} of {} is not a memo", field + 1, parts.table.path.display());
        }
        if row.is_new {
            return Ok(Vec::new());
        }
        if row.number == 0 {
            fail!(AE_NO_CURRENT_RECORD, "{} has no current record", parts.table.path.display());
        }
        parts.view(|view, _, record| match view.read(row.number, record)? {
            true => view.table.memo_content(view.pages, view.log, record, field),
            false => Ok(Vec::new()),
        })
    }

    /// The highest record number in use, by a live record or a deleted one.
    pub fn last_number(&mut self, id: CursorId) -> Result<u32> {
        self.parts(id)?.view(|view, _, _| {
            Ok(view.table.overlay.rows.keys().next_back().map_or(view.slots, |own| view.slots.max(*own)))
        })
    }

    /// The deleted records of a DBF count.
    pub fn count(&mut self, id: CursorId, order: Option<OrderId>) -> Result<u32> {
        let mut parts = self.parts(id)?;
        if parts.cursor.sight.selection.is_some() {
            return parts.tally(order, super::Respect::Nothing, 0).map(|(count, _)| count);
        }
        if order.is_none() && parts.table.layout.format.is_dbf() {
            return self.last_number(id);
        }
        order.map_or(Ok(()), |order| parts.prepare(order))?;
        parts.view(|view, _, _| {
            let overlay = &view.table.overlay;
            let Some(order) = order.map(|id| view.table.order(id)).transpose()? else {
                let counters = view.table.counters(view.pages)?;
                return Ok(
                    (i64::from(counters.slots.saturating_sub(counters.free_count)) + overlay.count_change).max(0)
                        as u32,
                );
            };
            let tree = order.compiled.tag.tree;
            if overlay.rows.is_empty() {
                return tree.count(&mut view.pages.file(order.file));
            }
            let (mut walk, mut count) = (Walk::default(), 0);
            walk.place.set_beside(&[], tree.key_length, true);
            while walk.step(view.pages, view.generation, order, overlay, true)? {
                count += 1;
            }
            Ok(count)
        })
    }
}
