//! Records that a client holds before its program asks for them.
//!
//! 1. A cursor's records are those that single skips from its current one would have reached, in one direction.
//! 2. Any other move of the cursor drops them, and so does a new filter or scope. A lock, a write or a statement
//!    drops those of every cursor, so that a connection always sees its own changes.
//! 3. The rows of a static cursor never change, and stay until it is closed.
//! 4. Unless somebody has chosen a count, a long and fast scan fetches ever more. What it holds beyond the usual count
//!    serves only while it is fresh, so a program that slows down sees others' changes as soon as it always did.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::codec::malformed;
use super::packed_rows::PackedRows;
use super::session::RemoteSession;
use crate::error::Result;
use crate::os::Os;
use crate::session::ResultId;
use crate::storage::{CursorId, Move, OrderId, Row};

/// Of a static cursor. Each further fetch in one direction takes four times as many.
const FIRST_ROW_COUNT: u16 = 64;
/// The vendor's, and it counts the record that was asked for.
const USUAL_COUNT: u16 = 10;
/// In records. A grid on the screen shows fewer.
const LONG_SCAN: u32 = 100;
const FRESH_TIME: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct ReadAhead {
    scans: FxHashMap<CursorId, Scan>,
    default_count: Option<u16>,
    counts: FxHashMap<CursorId, u16>,
    results: FxHashMap<ResultId, Rows>,
}

struct Scan {
    /// The order, and whether it goes forward.
    way: (Option<OrderId>, bool),
    /// The record that they follow.
    from: u32,
    rows: PackedRows,
    /// How many of them may be served without a look at the clock.
    credit: u32,
    asked_count: u16,
    /// The records fetched since the cursor last moved in another way.
    length: u32,
    arrived: Duration,
}

struct Rows {
    first: u32,
    records: Vec<Vec<u8>>,
    asked_count: u16,
}

impl ReadAhead {
    pub fn new(default_count: Option<u16>) -> Self {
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
}

impl Scan {
    /// Whether `count` more records are held, and are fresh enough.
    #[inline]
    fn can_serve(&mut self, count: u32, os: &dyn Os) -> bool {
        if count > self.credit && count <= self.rows.count() && os.elapsed() < self.arrived + FRESH_TIME {
            self.credit = count.max(USUAL_COUNT.into());
        }
        count <= self.credit.min(self.rows.count())
    }

    /// How many records to ask for, where nobody has said.
    fn next_count(&self, now: Duration) -> u16 {
        let is_fast = self.rows.count() == 0 && now < self.arrived + FRESH_TIME;
        if is_fast && self.length >= LONG_SCAN { self.asked_count.saturating_mul(4) } else { USUAL_COUNT }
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
        let (way, distance) = ((order, step > 0), step.unsigned_abs());
        let mut scan = self.ahead.scans.get_mut(&id).filter(|scan| (scan.way, scan.from) == (way, row.number));
        if let Some(scan) = &mut scan
            && scan.can_serve(distance, &*self.os)
        {
            if !(0..distance).all(|_| scan.rows.pop_into(row)) {
                self.ahead.drop_records(Some(id));
                return Err(malformed("a record has the wrong length"));
            }
            (scan.from, scan.credit) = (row.number, scan.credit - distance);
            return Ok(());
        }
        let (grown_count, length) = scan.map_or((USUAL_COUNT, 0), |it| (it.next_count(self.os.elapsed()), it.length));
        let chosen_count = self.ahead.counts.get(&id).copied().or(self.ahead.default_count);
        let asked_count = chosen_count.unwrap_or(grown_count);
        let rows = self.skip_ahead(id, order, step, asked_count.saturating_sub(1), row)?;
        let (credit, length) = (chosen_count.unwrap_or(USUAL_COUNT).into(), length.saturating_add(rows.count() + 1));
        let scan = Scan { way, from: row.number, rows, credit, asked_count, length, arrived: self.os.elapsed() };
        self.ahead.scans.insert(id, scan);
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
