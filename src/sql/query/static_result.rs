//! The rows behind a static cursor, as records of an ADT.

use std::sync::Arc;

use super::codes::RESULT_TOO_LARGE;
use crate::codes::{AE_INVALID_RECORD_LENGTH, AE_INVALID_RECORD_NUMBER};
use crate::error::Result;
use crate::fail;
use crate::format::Layout;
use crate::format::adm::MemoRef;
use crate::storage::Spool;
use crate::value::Value;

/// A reference counts in these, from 1, so that 32 bits reach 64 GB.
const MEMO_BLOCK_BYTES: u64 = 16;
const ROW_LIMIT: u32 = i32::MAX as u32;

pub struct StaticResult {
    layout: Arc<Layout>,
    records: Spool,
    memos: Spool,
    count: u32,
    blank: Vec<u8>,
    record: Vec<u8>,
}

impl StaticResult {
    /// `spool` is empty.
    pub fn new(layout: Arc<Layout>, spool: Spool) -> Self {
        let (blank, memos) = (layout.blank_record(), spool.another());
        Self { layout, records: spool, memos, count: 0, blank, record: Vec::new() }
    }

    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    /// Takes a value for each field. Numbers are rounded to their fields' decimals.
    pub fn push(&mut self, values: &[Value]) -> Result<()> {
        let layout = &*self.layout;
        if values.len() != layout.fields.len() {
            fail!(AE_INVALID_RECORD_LENGTH, "a row has {} values for {} columns", values.len(), layout.fields.len());
        }
        if self.count == ROW_LIMIT {
            fail!(RESULT_TOO_LARGE, "a cursor holds at most {ROW_LIMIT} rows");
        }
        self.record.clone_from(&self.blank);
        for (position, (field, value)) in layout.fields.iter().zip(values).enumerate() {
            match value {
                Value::Null => {}
                _ if field.kind.is_memo() => keep_memo(&mut self.memos, &layout.memo_bytes(position, value)?)?
                    .write(&mut self.record[field.range()]),
                _ => layout.set_rounded(&mut self.record, position, value)?,
            }
        }
        self.records.keep(&self.record)?;
        self.count += 1;
        Ok(())
    }

    /// Rows count from 1.
    pub fn read(&self, number: u32, record: &mut Vec<u8>) -> Result<()> {
        if !(1..=self.count).contains(&number) {
            fail!(AE_INVALID_RECORD_NUMBER, "the cursor has no row {number}");
        }
        let length = self.layout.record_length;
        self.records.fetch(u64::from(number - 1) * length as u64, length, record)
    }

    pub fn read_memo(&self, reference: MemoRef) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        if !reference.is_null() {
            let offset = u64::from(reference.block - 1) * MEMO_BLOCK_BYTES;
            self.memos.fetch(offset, reference.stored_length as usize, &mut content)?;
        }
        Ok(content)
    }

    /// A row, counted from 1, with its memos.
    pub fn values(&self, number: u32) -> Result<Vec<Value>> {
        let (layout, mut record) = (&*self.layout, Vec::new());
        self.read(number, &mut record)?;
        let values = layout.fields.iter().enumerate().map(|(position, field)| match field.kind.is_memo() {
            true => layout.memo_value(position, &self.read_memo(MemoRef::read(&record[field.range()]))?),
            false => layout.get(&record, position),
        });
        values.collect()
    }
}

fn keep_memo(memos: &mut Spool, content: &[u8]) -> Result<MemoRef> {
    let (Ok(block), Ok(length)) = (u32::try_from(memos.size() / MEMO_BLOCK_BYTES + 1), u32::try_from(content.len()))
    else {
        fail!(RESULT_TOO_LARGE, "a cursor holds at most 64 GB of memos, and 4 GB in one");
    };
    memos.keep(content)?;
    let padding = memos.size().next_multiple_of(MEMO_BLOCK_BYTES) - memos.size();
    memos.keep(&[0; MEMO_BLOCK_BYTES as usize][..padding as usize])?;
    Ok(MemoRef { block, stored_length: length, length })
}
