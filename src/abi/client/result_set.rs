//! The rows behind a cursor, held in memory in the layout of a table.

use crate::abi::types::AdsHandle;
use crate::codes::AE_INVALID_RECORD_LENGTH;
use crate::error::Result;
use crate::expr::Filter;
use crate::fail;
use crate::format::Layout;
use crate::format::adm::MemoRef;
use crate::storage::{Move, Row};
use crate::value::Value;

pub(super) struct ResultSet {
    pub statement: Option<AdsHandle>,
    pub filter: Option<Box<Filter>>,
    pub aof: Option<Box<Filter>>,
    records: Vec<Vec<u8>>,
    /// A reference's block is a position here, from 1.
    memos: Vec<Vec<u8>>,
}

impl ResultSet {
    pub fn new(statement: Option<AdsHandle>, layout: &Layout, rows: &[Vec<Value>]) -> Result<Self> {
        let mut result =
            Self { statement, filter: None, aof: None, records: Vec::with_capacity(rows.len()), memos: Vec::new() };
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

    pub fn shows(&self, number: u32, record: &[u8]) -> Result<bool> {
        self.filter
            .iter()
            .chain(&self.aof)
            .try_fold(true, |is_shown, filter| Ok(is_shown && filter.passes_at(Some(number), record)?))
    }

    pub fn numbers(&self, only_shown: bool) -> Result<Vec<u32>> {
        let wanted =
            |(number, record): (u32, &Vec<u8>)| Ok((!only_shown || self.shows(number, record)?).then_some(number));
        (1..).zip(&self.records).map(wanted).filter_map(Result::transpose).collect()
    }

    /// Among the first `limit` rows.
    pub fn count_shown(&self, limit: u32) -> Result<u32> {
        (1..=limit).zip(&self.records).map(|(number, record)| self.shows(number, record).map(u32::from)).sum()
    }

    /// The row that lies `steps` shown rows from `number`, or 0.
    fn step(&self, mut number: u32, steps: i32) -> Result<u32> {
        let mut left = steps.unsigned_abs();
        while left > 0 {
            number = number.saturating_add_signed(steps.signum());
            let Some(record) = self.record(number) else { return Ok(0) };
            left -= u32::from(self.shows(number, record)?);
        }
        Ok(number)
    }

    fn record(&self, number: u32) -> Option<&Vec<u8>> {
        self.records.get((number as usize).checked_sub(1)?)
    }

    pub fn go(&self, layout: &Layout, to: Move, row: &mut Row) -> Result<()> {
        let past = self.count() + 1;
        let current = if row.at_eof && !row.at_bof { past } else { row.number };
        let (number, ends) = match to {
            Move::Skip(0) | Move::SkipKeys(0) => return Ok(()),
            Move::Top => (self.step(0, 1)?, (true, true)),
            Move::Bottom => (self.step(past, -1)?, (true, true)),
            Move::Skip(steps) | Move::SkipKeys(steps) => (self.step(current, steps)?, (steps < 0, steps > 0)),
            Move::Record(number) => (number, (true, true)),
            Move::Bof => (0, (true, false)),
            Move::Eof => (0, (false, true)),
        };
        match self.record(number) {
            Some(record) => {
                (row.number, row.at_bof, row.at_eof) = (number, false, false);
                row.record.clone_from(record);
            }
            None => (row.number, (row.at_bof, row.at_eof), row.record) = (0, ends, layout.blank_record()),
        }
        row.found = false;
        Ok(())
    }
}
