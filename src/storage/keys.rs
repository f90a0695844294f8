//! The keys of an order, apart from any move.

use super::database::Database;
use super::walk::Walk;
use super::{CursorId, OrderId, Row, SeekKey};
use crate::error::Result;
use crate::expr::{GivenField, Reach};

impl Database {
    /// The key that the row has or would have, whether or not the order holds it.
    pub fn key_of(&mut self, id: CursorId, order: OrderId, row: &Row) -> Result<Vec<u8>> {
        let parts = self.parts(id)?;
        let (rule, mut key) = (parts.table.order(order)?.compiled.rule(), Vec::new());
        if rule.is_err() && parts.cursor.walked == Some(order) && parts.cursor.walk.place.number == row.number {
            return Ok(parts.cursor.walk.place.key.clone());
        }
        rule?.maker.key_at(Some(row.number), &row.record, &mut key).map(|()| key)
    }

    pub fn leading_key(
        &mut self,
        id: CursorId,
        order: OrderId,
        record: &[u8],
        given: &[GivenField],
        reach: Reach,
    ) -> Result<Vec<u8>> {
        self.parts(id)?.table.order(order)?.compiled.rule()?.maker.leading_key(record, given, reach)
    }

    /// Whether an entry has the whole key, whatever the cursor sees. A short key ends in zeros.
    pub fn has_key(&mut self, id: CursorId, order: OrderId, key: SeekKey) -> Result<bool> {
        let mut parts = self.parts(id)?;
        parts.prepare(order)?;
        let mut key = parts.key_prefix(order, key)?;
        key.resize(parts.table.order(order)?.compiled.tag.tree.key_length, 0);
        parts.view(|view, _, _| {
            let mut walk = Walk::default();
            walk.place.set(&key, 0);
            let is_on_entry =
                walk.step(view.pages, view.generation, view.table.order(order)?, &view.table.overlay, true)?;
            Ok(is_on_entry && walk.place.key == key)
        })
    }
}
