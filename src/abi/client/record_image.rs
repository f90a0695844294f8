//! Whole records as bytes, for hosts that decode them themselves.

use super::table::{OpenTable, Table};
use crate::codes::AE_INVALID_RECORD_LENGTH;
use crate::error::Result;
use crate::fail;

impl Table {
    /// A record with no value in it, for a buffer of `capacity` bytes. Only Visual FoxPro tells NULL from blank.
    pub fn blank_image(&self, capacity: usize, is_null: bool) -> Result<Vec<u8>> {
        if capacity < self.layout.record_length {
            fail!(AE_INVALID_RECORD_LENGTH, "a record has {} bytes, not {capacity}", self.layout.record_length);
        }
        let mut record = self.base_layout().blank_record();
        (0..self.layout.fields.len()).filter(|_| is_null).for_each(|it| self.layout.mark_null(&mut record, it, true));
        Ok(record)
    }
}

impl OpenTable<'_> {
    pub fn record_crc(&mut self) -> Result<u32> {
        let (layout, record) = (self.table.layout.clone(), self.table.record()?.to_vec());
        layout.record_crc(&record, &mut |field| self.load_memo(field).map(|_| self.table.loaded_memo(field).to_vec()))
    }
}
