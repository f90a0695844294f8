//! Finding slots for new records, and keeping the free list.
//!
//! A slot is reserved by holding its record lock, and by nothing in the file. So a rollback, or the
//! death of the process, frees it without a write. A DBF has no free list: a slot that a later commit passes over gets
//! a placeholder, which stays if its record never comes.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::time::Duration;

use super::changes::ChangeLog;
use super::locks::{WHOLE_TABLE, record_range};
use super::overlay::Written;
use super::store::{Draft, Note, Pages, Store};
use super::table::Table;
use crate::codes::DEUCE_CANNOT_WRITE;
use crate::error::Result;
use crate::fail;
use crate::format::adt::{self, PREFIX_LENGTH};
use crate::format::{Counters, Sink, Source};

pub const RECORD_LIMIT: u32 = i32::MAX as u32;
/// Free slots that others hold, passed over before the table is grown instead.
const FREE_SLOT_TRIES: usize = 64;
const LARGEST_RESERVATION: u32 = 4096;
const APPENDER_WAIT_MS: u32 = 200;

/// What `SlotsHeld` says while a slot is being locked without the commit lock.
fn trying(number: u32) -> u64 {
    u64::from(number) << 1 | 1
}

/// The slots that the open transaction has reserved.
#[derive(Default)]
pub struct Reservations {
    spare: VecDeque<u32>,
    count: u32,
    /// The last taken from the free list, and the highest taken beyond the table's end.
    last_free: u32,
    highest: u32,
    /// The lowest and highest slot that `settle_slots` has yet to see.
    unsettled: Option<(u32, u32)>,
    /// The journal's end when `highest` was taken, if every commit was applied then.
    quiet_at: Option<u64>,
}

impl Table {
    /// Whether this connection has the slot for a record that is not committed.
    pub fn is_ours(&self, number: u32) -> bool {
        self.overlay.rows.contains_key(&number) || self.locks.holds.contains_key(&number)
    }

    /// The placeholder in a spare slot of a DBF may have been locked, or recalled and filled, since.
    pub fn spare_slot(&mut self) -> Option<u32> {
        loop {
            let number = self.reservations.spare.pop_front()?;
            if !self.is_ours(number) {
                return Some(number);
            }
        }
    }

    /// For a slot whose record was taken back. The next append gets it.
    pub fn return_slot(&mut self, number: u32) {
        self.reservations.spare.push_front(number);
    }

    /// For a returned slot that an open edit has again.
    pub fn withhold_slot(&mut self, number: u32) {
        self.reservations.spare.retain(|spare| *spare != number);
    }

    /// A transaction reserves as many again as it has had, so that many appends cost few locks.
    pub fn reserve_slot(&mut self, draft: &mut Draft, in_transaction: bool) -> Result<u32> {
        draft.update_note(self.unit, Note::SlotsHeld, |note| note | 1)?;
        let mut taken = if in_transaction { std::mem::take(&mut self.reservations) } else { Reservations::default() };
        let found = self.find_slots(draft, &mut taken, true);
        if in_transaction {
            taken.quiet_at = draft.quiet_position()?.filter(|_| found == Ok(taken.highest));
            self.reservations = taken;
        }
        let Reservations { spare, unsettled, .. } = &mut self.reservations;
        let widen = |span: Option<(u32, u32)>, number: &u32| {
            Some(span.map_or((*number, *number), |(low, high)| (low.min(*number), high.max(*number))))
        };
        *unsettled = spare.iter().chain(&found).fold(*unsettled, widen);
        found
    }

    /// A DBF reserves no slot ahead, but its next one needs no look at the table while nobody has committed.
    /// The lock on the slot before it keeps `SlotsHeld` set, so other appenders lock theirs too.
    pub fn reserve_next_slot(&mut self, store: &Store) -> Result<Option<u32>> {
        let Reservations { quiet_at: quiet_at @ Some(_), highest, .. } = self.reservations else { return Ok(None) };
        let (number, disk) = (highest + 1, store.disk(self.data)?);
        if self.layout.format.is_adt() || !self.locks.covers(highest) || number >= RECORD_LIMIT || self.is_ours(number)
        {
            return Ok(None);
        }
        let swap =
            |old, new| store.update_note(self.unit, Note::SlotsHeld, |note| if note == old { new } else { note });
        let is_quiet = || store.quiet_position() == Ok(quiet_at);
        let is_taken = swap(1, trying(number))? == trying(number)
            && is_quiet()
            && (self.locks.covers(number) || {
                // A failure recurs on the longer way, which reports it.
                let is_taken = self.locks.cover(disk, record_range(number)) == Ok(true) && is_quiet();
                if !is_taken {
                    self.locks.release(disk, number);
                }
                is_taken
            });
        swap(trying(number), 1)?;
        self.reservations.highest += u32::from(is_taken);
        Ok(is_taken.then_some(number))
    }

    /// An appender that a commit overtook has the lock of that commit's record for a moment, unless it died.
    pub fn outwait_appender(&self, store: &Store, number: u32) -> Result<()> {
        for _ in 0..APPENDER_WAIT_MS {
            if store.note(self.unit, Note::SlotsHeld)? != trying(number) {
                break;
            }
            store.os().sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    /// Call after reserving. Until the commit that freed a slot is applied, reads find the old record there, and
    /// a new one would hide it without showing the rest of that commit.
    pub fn settle_slots(&mut self, store: &mut Store) -> Result<()> {
        if let Some((low, high)) = self.reservations.unsettled {
            store.settle_range(self.data, self.slot_range(low).start..self.slot_range(high).end)?;
            self.reservations.unsettled = None;
        }
        Ok(())
    }

    /// A slot for a record that this same draft stores.
    pub fn slot_for_now(&mut self, draft: &mut Draft) -> Result<u32> {
        if draft.is_exposed(self.unit) {
            let last = self.counters(draft.pages(self.unit)?)?.slots;
            let is_claimed = last < RECORD_LIMIT && self.locks.cover(draft.disk(self.data)?, record_range(last + 1))?;
            return if is_claimed { Ok(last + 1) } else { Err(self.locked_by_another(format_args!("the end"))) };
        }
        let mut may_be_held = draft.note(self.unit, Note::SlotsHeld)? != 0;
        let holds_none = self.locks.range_count() == 0 && self.locks.holds.is_empty();
        if may_be_held && holds_none && self.locks.is_free(draft.disk(self.data)?, WHOLE_TABLE)? {
            may_be_held = draft.update_note(self.unit, Note::SlotsHeld, |_| 0)? != 0;
        }
        self.find_slots(draft, &mut Reservations::default(), may_be_held)
    }

    /// Returns one slot, and puts any others among the spare ones.
    fn find_slots(&mut self, draft: &mut Draft, taken: &mut Reservations, must_lock: bool) -> Result<u32> {
        let counters = self.counters(draft.pages(self.unit)?)?;
        // Each slot that a DBF passes over becomes a record.
        let is_thrifty = self.layout.format.is_dbf();
        let wanted = if is_thrifty { 1 } else { taken.count.clamp(1, LARGEST_RESERVATION) };
        let claim = |table: &mut Self, draft: &Draft, numbers: Range<u32>| -> Result<bool> {
            let range = numbers.start.into()..numbers.end.into();
            Ok(!numbers.clone().any(|number| table.is_ours(number))
                && (!must_lock || table.locks.cover(draft.disk(table.data)?, range)?))
        };
        let mut next = match taken.last_free {
            0 => counters.free_head,
            last => self.free_link(draft.pages(self.unit)?, &counters, last)?.unwrap_or(0),
        };
        let mut tries = 0;
        while tries < FREE_SLOT_TRIES
            && (taken.spare.len() as u32) < wanted
            && let Some(link) = self.free_link(draft.pages(self.unit)?, &counters, next)?
        {
            if !taken.spare.contains(&next) && claim(self, draft, next..next + 1)? {
                taken.spare.push_back(next);
                taken.last_free = next;
            } else {
                tries += 1;
            }
            next = link;
        }
        let (mut start, mut attempt) = (counters.slots.max(taken.highest).saturating_add(1), 0);
        while taken.spare.is_empty() {
            if start > RECORD_LIMIT - wanted {
                fail!(
                    DEUCE_CANNOT_WRITE,
                    "{} is full: a table has at most {RECORD_LIMIT} records",
                    self.path.display()
                );
            }
            let count = if attempt == 0 { wanted } else { 1 };
            if claim(self, draft, start..start + count)? {
                taken.spare.extend(start..start + count);
                taken.highest = start + count - 1;
            } else if attempt == 0 && !self.locks.is_free(draft.disk(self.data)?, record_range(0))? {
                return Err(self.locked_by_another(format_args!("all")));
            } else if count == 1 {
                // Others' reservations can be long, and the slots that are passed over join the free list.
                start = start.saturating_add(1 + attempt / 16 * (start - counters.slots) / 4);
            }
            attempt = (attempt + 1).min(if is_thrifty { 1 } else { 16 });
        }
        taken.count = taken.count.saturating_add(taken.spare.len() as u32);
        Ok(taken.spare.pop_front().unwrap_or_default())
    }

    /// Gives a placeholder to each slot of a DBF that the transaction's new records pass over.
    pub fn fill_gaps(&mut self, pages: &mut Pages, log: &mut ChangeLog) -> Result<()> {
        let (Some((&last, _)), true) = (self.overlay.rows.last_key_value(), self.layout.format.is_dbf()) else {
            return Ok(());
        };
        let mut image = None;
        for number in self.counters(pages)?.slots.saturating_add(1)..last {
            if !self.overlay.rows.contains_key(&number) {
                image = Some(image.map_or_else(|| log.keep(&self.layout.placeholder()), Ok)?);
                self.overlay.rows.insert(number, Written { image, stored_crc: None });
            }
        }
        Ok(())
    }

    /// What follows `number` on the free list, or `None` if it is not a free slot.
    fn free_link(&self, pages: &mut Pages, counters: &Counters, number: u32) -> Result<Option<u32>> {
        if !(1..=counters.slots).contains(&number) {
            return Ok(None);
        }
        let mut file = pages.file(self.data);
        let prefix = file.bytes(self.header.slot_offset(number), PREFIX_LENGTH)?;
        Ok(adt::is_deleted(prefix).then(|| adt::free_link(prefix)))
    }

    fn set_link(&self, pages: &mut Pages, counters: &mut Counters, number: u32, next: u32) -> Result<()> {
        if number == 0 {
            counters.free_head = next;
            return Ok(());
        }
        let mut prefix = [0; PREFIX_LENGTH];
        adt::mark_deleted(&mut prefix, next);
        pages.file(self.data).write(self.header.slot_offset(number), &prefix)
    }

    /// Takes slots off the free list. A list that leads to a live record is cut there, as the vendor does.
    pub fn unlink(&self, pages: &mut Pages, counters: &mut Counters, mut numbers: BTreeSet<u32>) -> Result<()> {
        let (mut kept, mut kept_count, mut next) = (0, 0, counters.free_head);
        let is_broken = next != 0 && self.free_link(pages, counters, next)?.is_none();
        while is_broken || !numbers.is_empty() {
            let link = self.free_link(pages, counters, next)?.filter(|_| kept_count < counters.slots);
            let Some(link) = link else {
                counters.free_count = kept_count;
                return self.set_link(pages, counters, kept, 0);
            };
            if numbers.remove(&next) {
                self.set_link(pages, counters, kept, link)?;
                counters.free_count = counters.free_count.saturating_sub(1);
            } else {
                (kept, kept_count) = (next, kept_count + 1);
            }
            next = link;
        }
        Ok(())
    }

    /// Stores `record` as deleted, at the head of the free list.
    pub fn free_slot(&self, pages: &mut Pages, counters: &mut Counters, number: u32, record: &mut [u8]) -> Result<()> {
        adt::mark_deleted(record, counters.free_head);
        counters.free_head = number;
        counters.free_count = counters.free_count.saturating_add(1);
        pages.file(self.data).write(self.header.slot_offset(number), record)
    }
}
