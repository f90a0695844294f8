//! Reading a record by its number, reading a memo, and counting records.

use super::database::Database;
use super::walk::Walk;
use super::{CursorId, OrderId, Row};
use crate::codes::{AE_INVALID_FIELD_TYPE, AE_NO_CURRENT_RECORD};
use crate::error::Result;
use crate::fail;

impl Database {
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
