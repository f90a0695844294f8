//! The rows behind a cursor, held in memory in the layout of a table.

use crate::abi::types::AdsHandle;
use crate::codes::AE_INVALID_RECORD_LENGTH;
use crate::error::Result;
use crate::fail;
use crate::format::Layout;
use crate::format::adm::MemoRef;
use crate::storage::{Move, Row};
use crate::value::Value;

pub(super) struct ResultSet {
    pub statement: Option<AdsHandle>,
    records: Vec<Vec<u8>>,
    /// A reference's block is a position here, from 1.
    memos: Vec<Vec<u8>>,
}

impl ResultSet {
    pub fn new(statement: Option<AdsHandle>, layout: &Layout, rows: &[Vec<Value>]) -> Result<Self> {
        let mut result = Self { statement, records: Vec::with_capacity(rows.len()), memos: Vec::new() };
        for values in rows {
            if values.len() != layout.fields.len() {
                fail!(
                    AE_INVALID_RECORD_LENGTH,
                    "a row has {} values for {} columns",
                    values.len(),
                    layout.fields.len()
                );
            }
            let mut record = layout.blank_record();
            for (position, (field, value)) in layout.fields.iter().zip(values).enumerate() {
                if !field.kind.is_memo() {
                    layout.set(&mut record, position, value)?;
                    continue;
                }
                let content = layout.memo_bytes(position, value)?;
                let (block, length) = (result.memos.len() as u32 + 1, content.len() as u32);
                MemoRef { block, stored_length: length, length }.write(&mut record[field.range()]);
                result.memos.push(content);
            }
            result.records.push(record);
        }
        Ok(result)
    }

    pub fn count(&self) -> u32 {
        self.records.len() as u32
    }

    pub fn memo(&self, reference: MemoRef) -> &[u8] {
        let position = (reference.block as usize).checked_sub(1);
        position.and_then(|position| self.memos.get(position)).map_or(&[], Vec::as_slice)
    }

    pub fn go(&self, layout: &Layout, to: Move, row: &mut Row) {
        let count = i64::from(self.count());
        let current = if row.at_eof { count + 1 } else { row.number.into() };
        let target = match to {
            Move::Skip(0) => return,
            Move::Top => 1,
            Move::Bottom => count,
            Move::Skip(step) => current + i64::from(step),
            Move::Record(number) => number.into(),
            Move::Bof => 0,
            Move::Eof => count + 1,
        };
        let record = usize::try_from(target - 1).ok().and_then(|position| self.records.get(position));
        let is_unpositioned = record.is_none() && (count == 0 || matches!(to, Move::Record(_)));
        (row.at_bof, row.at_eof) = (is_unpositioned || target < 1, is_unpositioned || target > count);
        match record {
            Some(record) => {
                row.number = target as u32;
                row.record.clone_from(record);
            }
            None => (row.number, row.record) = (0, layout.blank_record()),
        }
    }
}
