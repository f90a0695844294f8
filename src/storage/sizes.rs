//! What a table's files are made of.

use super::{CursorId, Database};
use crate::error::Result;
use crate::format::Source;

pub struct TableSizes {
    pub header_bytes: u64,
    pub record_bytes: u64,
    /// With the deleted ones.
    pub slots: u32,
    pub deleted: u32,
    /// These three are 0 without a memo file.
    pub memo_header_bytes: u32,
    pub memo_block_bytes: u32,
    pub memo_blocks: u64,
}

impl Database {
    /// It reads every record of a DBF, whose header does not count the deleted ones.
    pub fn sizes(&mut self, id: CursorId) -> Result<TableSizes> {
        self.parts(id)?.view(|view, _, record| {
            let (table, counters) = (view.table, view.table.counters(view.pages)?);
            let mut deleted = counters.free_count;
            for number in (1..=counters.slots).take_while(|_| table.layout.format.is_dbf()) {
                deleted += u32::from(view.read(number, record)? && table.layout.is_deleted(record));
            }
            let memo_bytes = table.memo.map_or(Ok(0), |(file, _)| view.pages.file(file).size())?;
            let memo_block_bytes = table.memo.map_or(0, |(_, memo)| memo.block_size());
            Ok(TableSizes {
                header_bytes: table.header.first_record,
                record_bytes: table.layout.record_length as u64,
                slots: counters.slots,
                deleted,
                memo_header_bytes: table.memo.map_or(0, |(_, memo)| memo.header_length()),
                memo_block_bytes,
                memo_blocks: memo_bytes.div_ceil(memo_block_bytes.max(1).into()),
            })
        })
    }
}
