//! What the session says of a user's rights on a field. The session alone enforces them.

use super::table::OpenTable;
use crate::abi::pointers::FieldName;
use crate::dictionary::Rights;
use crate::error::Result;
use crate::session::{Dictionaries, RightsCall};

impl OpenTable<'_> {
    pub fn field_rights(&mut self, name: FieldName) -> Result<u32> {
        let field = self.table.base_position(self.table.position(name)?) as u32;
        match self.table.stored().filter(|info| info.in_dictionary).map(|info| info.cursor.0) {
            Some(cursor) => self.session.dictionary_call(RightsCall::AskOfField { cursor, field }.into())?.number(),
            None => Ok(Rights::ON_COLUMNS.0),
        }
    }
}
