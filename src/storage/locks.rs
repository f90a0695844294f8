//! One connection's record locks on one table.
//!
//! Record *n* is one byte of the table's file, far beyond its data. Byte 0 is held only as part of a
//! table lock. No system lets a handle lock a byte twice, so a wide lock is made of the gaps between
//! the ranges that are held already. With each range go the bytes that other programs lock for it, if there are any.

use std::collections::BTreeMap;
use std::ops::Range;

use super::CursorId;
use super::compatible::Scheme;
use super::table::OPEN_LOCK;
use crate::codes::DEUCE_OPEN_MODE_CONFLICT;
use crate::error::Result;
use crate::fail;
use crate::os::{DiskFile, Sharing};

const FIRST_LOCK: u64 = OPEN_LOCK + 2;
pub const WHOLE_TABLE: Range<u64> = 0..1 << 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Hold {
    pub cursor: CursorId,
    /// Asked for by the program, and so not released by a write or a move.
    pub is_explicit: bool,
}

pub struct Locks {
    /// From start to end, exactly as each was locked.
    ranges: BTreeMap<u64, u64>,
    /// The records that must stay locked. A transaction keeps the ranges of others until it ends.
    pub holds: BTreeMap<u32, Hold>,
    pub table_owner: Option<CursorId>,
    /// How many ranges there were at the last attempt to lock all records.
    pub escalated_at: usize,
    scheme: Option<Scheme>,
}

pub fn record_range(number: u32) -> Range<u64> {
    u64::from(number)..u64::from(number) + 1
}

impl Locks {
    /// An exclusive opener has every record without asking the system.
    pub fn new(is_exclusive: bool) -> Self {
        let ranges = if is_exclusive { BTreeMap::from([(0, u64::MAX)]) } else { BTreeMap::new() };
        Self { ranges, holds: BTreeMap::new(), table_owner: None, escalated_at: 0, scheme: None }
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// Takes other programs' locks too from now on, and returns the scheme in force: it cannot change under a lock.
    pub fn follow(&mut self, file: &DiskFile, scheme: Scheme, is_exclusive: bool) -> Result<Scheme> {
        if let Some(kept) = self.scheme.filter(|_| !self.ranges.is_empty()) {
            return Ok(kept);
        }
        // On Windows nothing else keeps them from writing.
        if is_exclusive && file.is_writable() && !try_lock_bytes(file, scheme.bytes(&WHOLE_TABLE))? {
            fail!(DEUCE_OPEN_MODE_CONFLICT, "another program has locks on {}", file.path().display());
        }
        Ok(*self.scheme.insert(scheme))
    }

    fn try_lock(&self, file: &DiskFile, range: &Range<u64>) -> Result<bool> {
        if let Some(scheme) = self.scheme.filter(|_| range.end == range.start + 1) {
            scheme.check_reach(file, range.start)?;
        }
        if !try_lock_bytes(file, Some(own_bytes(range)))? {
            return Ok(false);
        }
        let taken = try_lock_bytes(file, self.scheme.and_then(|scheme| scheme.bytes(range)));
        if taken != Ok(true) {
            unlock(file, None, range);
        }
        taken
    }

    /// Takes the locks that an exclusive opener held without asking. Nobody else may have the table open yet.
    pub fn ask_the_system(&mut self, file: &DiskFile) -> Result<()> {
        self.ranges.clear();
        unlock_bytes(file, self.scheme.and_then(|scheme| scheme.bytes(&WHOLE_TABLE)));
        let records = self.holds.keys().copied().map(record_range);
        let wanted: Vec<_> = records.chain(self.table_owner.map(|_| WHOLE_TABLE)).collect();
        wanted.into_iter().try_for_each(|range| self.cover(file, range).map(drop))
    }

    pub fn range_count(&self) -> usize {
        self.ranges.len()
    }

    pub fn covers(&self, number: u32) -> bool {
        self.ranges.range(..=u64::from(number)).next_back().is_some_and(|(_, end)| *end > u64::from(number))
    }

    fn gaps(&self, wanted: Range<u64>) -> Vec<Range<u64>> {
        let before = self.ranges.range(..wanted.start).next_back();
        let (mut gaps, mut next) = (Vec::new(), wanted.start);
        for (&start, &end) in before.into_iter().chain(self.ranges.range(wanted.clone())) {
            gaps.push(next..start);
            next = next.max(end);
        }
        gaps.push(next..wanted.end);
        gaps.retain(|gap| !gap.is_empty());
        gaps
    }

    /// Locks all of `wanted` or nothing more than before.
    pub fn cover(&mut self, file: &DiskFile, wanted: Range<u64>) -> Result<bool> {
        let gaps = self.gaps(wanted);
        for (done, gap) in gaps.iter().enumerate() {
            let taken = self.try_lock(file, gap);
            if taken != Ok(true) {
                gaps[..done].iter().for_each(|gap| unlock(file, self.scheme, gap));
                return taken;
            }
        }
        self.ranges.extend(gaps.into_iter().map(|gap| (gap.start, gap.end)));
        Ok(true)
    }

    /// Whether no other connection holds any of `wanted`.
    pub fn is_free(&self, file: &DiskFile, wanted: Range<u64>) -> Result<bool> {
        for gap in self.gaps(wanted) {
            if !self.try_lock(file, &gap)? {
                return Ok(false);
            }
            unlock(file, self.scheme, &gap);
        }
        Ok(true)
    }

    /// Gives up one record, outside a transaction.
    pub fn release(&mut self, file: &DiskFile, number: u32) {
        let range = record_range(number);
        if self.table_owner.is_none()
            && !self.holds.contains_key(&number)
            && self.ranges.get(&range.start) == Some(&range.end)
        {
            self.ranges.remove(&range.start);
            unlock(file, self.scheme, &range);
        }
    }

    /// Gives up all that is not held.
    pub fn sweep(&mut self, file: &DiskFile) {
        self.escalated_at = 0;
        if self.table_owner.is_some() {
            return;
        }
        let (mut uncovered, mut dropped) = (Vec::new(), Vec::<Range<u64>>::new());
        self.ranges.retain(|&start, &mut end| {
            let held = self
                .holds
                .range(start as u32..)
                .map(|(number, _)| *number)
                .take_while(|number| u64::from(*number) < end);
            if end == u64::MAX || (end == start + 1 && held.clone().next().is_some()) {
                return true;
            }
            match dropped.last_mut().filter(|last| last.end == start && file.joins_locks()) {
                Some(last) => last.end = end,
                None => dropped.push(start..end),
            }
            uncovered.extend(held);
            false
        });
        dropped.iter().for_each(|range| unlock(file, self.scheme, range));
        // Windows cannot narrow a lock, so another may win the record here. A write would then be refused.
        for number in uncovered {
            if self.cover(file, record_range(number)) != Ok(true) {
                self.holds.remove(&number);
            }
        }
    }
}

fn own_bytes(range: &Range<u64>) -> Range<u64> {
    FIRST_LOCK + range.start..FIRST_LOCK + range.end
}

fn try_lock_bytes(file: &DiskFile, bytes: Option<Range<u64>>) -> Result<bool> {
    bytes.map_or(Ok(true), |bytes| file.try_lock(bytes.start, bytes.end - bytes.start, Sharing::Exclusive))
}

fn unlock_bytes(file: &DiskFile, bytes: Option<Range<u64>>) {
    bytes.into_iter().for_each(|bytes| file.unlock(bytes.start, bytes.end - bytes.start));
}

fn unlock(file: &DiskFile, scheme: Option<Scheme>, range: &Range<u64>) {
    unlock_bytes(file, scheme.and_then(|scheme| scheme.bytes(range)));
    unlock_bytes(file, Some(own_bytes(range)));
}
