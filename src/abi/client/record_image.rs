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
    /// Of the current record with its memos' contents, wherever the memo file keeps them.
    pub fn record_crc(&mut self) -> Result<u32> {
        let (layout, mut record, mut crc) = (self.table.layout.clone(), self.table.record()?.to_vec(), 0);
        for (position, field) in layout.fields.iter().enumerate().filter(|(_, field)| field.kind.is_memo()) {
            self.load_memo(position)?;
            let content = self.table.loaded_memo(position);
            crc = crc32c::crc32c_append(crc32c::crc32c_append(crc, &(content.len() as u32).to_le_bytes()), content);
            record[field.range()].fill(0);
        }
        Ok(crc32c::crc32c_append(crc, &record))
    }
}
