//! Records that a client holds before its program asks for them.
//!
//! 1. A cursor's records are those that single skips from its current one would have reached, in one direction.
//! 2. Any other move of the cursor drops them, and so does a new filter or scope. A lock, a write or a statement
//!    drops those of every cursor, so that a connection always sees its own changes.
//! 3. The rows of a static cursor never change, and stay until it is closed.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::codec::malformed;
use super::session::RemoteSession;
use crate::error::Result;
use crate::session::ResultId;
use crate::storage::{CursorId, Move, OrderId, Row};

/// Of a static cursor. Each further fetch in one direction takes four times as many.
const FIRST_ROW_COUNT: u16 = 64;

#[derive(Default)]
pub struct ReadAhead {
    scans: FxHashMap<CursorId, Scan>,
    default_count: u16,
    counts: FxHashMap<CursorId, u16>,
    results: FxHashMap<ResultId, Rows>,
}

struct Scan {
    order: Option<OrderId>,
    is_forward: bool,
    /// The record that they follow.
    from: u32,
    rows: VecDeque<Row>,
}

struct Rows {
    first: u32,
    records: Vec<Vec<u8>>,
    asked_count: u16,
}

impl ReadAhead {
    pub fn new(default_count: u16) -> Self {
        Self { default_count, ..Self::default() }
    }

    /// `None` for every cursor.
    pub fn drop_records(&mut self, cursor: Option<CursorId>) {
        match cursor {
            Some(cursor) => drop(self.scans.remove(&cursor)),
            None => self.scans.clear(),
        }
    }

    pub fn close(&mut self, cursor: CursorId) {
        self.counts.remove(&cursor);
    }

    pub fn close_result(&mut self, id: ResultId) {
        self.results.remove(&id);
    }

    fn skip(&mut self, cursor: CursorId, order: Option<OrderId>, step: i32, from: u32) -> Option<Row> {
        let scan = self.scans.get_mut(&cursor)?;
        let passed = step.unsigned_abs() as usize - 1;
        if (scan.order, scan.is_forward, scan.from) != (order, step > 0, from) || passed >= scan.rows.len() {
            return None;
        }
        scan.rows.drain(..passed);
        scan.rows.pop_front().inspect(|row| scan.from = row.number)
    }
}

impl RemoteSession {
    /// How many records a skip fetches. 0 and 1 turn reading ahead off.
    pub fn cache_records(&mut self, cursor: CursorId, count: u16) {
        self.ahead.drop_records(Some(cursor));
        self.ahead.counts.insert(cursor, count);
    }

    pub(super) fn go_cached(&mut self, id: CursorId, order: Option<OrderId>, to: Move, row: &mut Row) -> Result<()> {
        let step = match to {
            Move::Skip(step) if step != 0 => step,
            _ => return self.go(id, order, to, row),
        };
        if let Some(next) = self.ahead.skip(id, order, step, row.number) {
            *row = next;
            return Ok(());
        }
        let count = self.ahead.counts.get(&id).copied().unwrap_or(self.ahead.default_count).saturating_sub(1);
        let rows = self.skip_ahead(id, order, step, count, row)?;
        if rows.iter().any(|other| other.record.len() != row.record.len()) {
            return Err(malformed("a record has the wrong length"));
        }
        self.ahead.scans.insert(id, Scan { order, is_forward: step > 0, from: row.number, rows: rows.into() });
        Ok(())
    }

    pub(super) fn read_result_cached(&mut self, id: ResultId, number: u32, record: &mut Vec<u8>) -> Result<()> {
        let (mut step, mut count) = (1, FIRST_ROW_COUNT);
        if let Some(Rows { first, records, asked_count }) = self.ahead.results.get(&id) {
            let place = number.wrapping_sub(*first) as usize;
            if let Some(held) = records.get(place) {
                record.clone_from(held);
                return Ok(());
            }
            if place == records.len() || number == first.wrapping_sub(1) {
                (step, count) = (if number < *first { -1 } else { 1 }, asked_count.saturating_mul(4));
            }
        }
        let mut records = self.read_results(id, number, step, count)?;
        record.clone_from(records.first().ok_or_else(|| malformed("a row is missing"))?);
        let mut first = number;
        if step < 0 {
            records.reverse();
            first = number.wrapping_sub(records.len() as u32 - 1);
        }
        self.ahead.results.insert(id, Rows { first, records, asked_count: count });
        Ok(())
    }
}
