//! What a guard over a cursor must know, and cannot take from its caller. Nothing here moves the cursor.

use super::database::{Database, Edit};
use super::{CursorId, OrderId};
use crate::error::Result;
use crate::expr::fields_in;

impl Database {
    pub fn open_edit(&mut self, id: CursorId) -> Result<Edit> {
        Ok(self.parts(id)?.cursor.edit)
    }

    /// As this connection sees it. `None` if there is no such record.
    pub fn stored_record(&mut self, id: CursorId, number: u32) -> Result<Option<Vec<u8>>> {
        self.parts(id)?.view(|view, _, record| Ok(view.read(number, record)?.then(|| record.clone())))
    }

    /// Whether a record is among the rows of a live cursor.
    pub fn is_selected(&mut self, id: CursorId, number: u32, record: &[u8]) -> Result<bool> {
        let selection = self.parts(id)?.cursor.sight.selection.as_mut();
        selection.map_or(Ok(true), |selection| selection.rules.selector.admits(number, record))
    }

    /// Those that a filter for this cursor names.
    pub fn fields_of_filter(&mut self, id: CursorId, text: &str) -> Result<Vec<usize>> {
        Ok(fields_in(text, self.parts(id)?.filter_layout())?.0)
    }

    /// Those that its key and its condition name. An expression that Deuce cannot read counts as naming all.
    pub fn fields_of_order(&mut self, id: CursorId, order: OrderId) -> Result<Vec<usize>> {
        let table = &*self.parts(id)?.table;
        let definition = &table.order(order)?.compiled.definition;
        Ok(match [&definition.expression, &definition.condition].map(|text| fields_in(text, &table.layout)) {
            [Ok((key, true)), Ok((condition, true))] => [key, condition].concat(),
            _ => (0..table.layout.fields.len()).collect(),
        })
    }
}
