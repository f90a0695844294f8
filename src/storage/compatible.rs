//! Sharing a free DBF with Clipper, FoxPro and Harbour programs, by taking the locks that they take.

use std::ops::Range;

use super::changes::ChangeLog;
use super::marker::format_of;
use super::numbering::last_taken;
use super::overlay::Written;
use super::store::{Draft, Latch, Store};
use super::table::Table;
use super::{Durability, Settings};
use crate::codes::{DEUCE_OPEN_MODE_CONFLICT, DEUCE_TOO_BIG_TO_SHARE};
use crate::error::Result;
use crate::fail;
use crate::format::{Counters, Header, TableFormat, dbf};
use crate::os::{DiskFile, Os, Sharing, paths};

const CLIPPER_HEADER: u64 = 1_000_000_000;
const CLIPPER_RECORDS: u64 = 1_000_000_000;
const INDEXED_FOX_HEADER: u64 = 0x7FFF_FFFE;
const INDEXED_FOX_RECORDS: u64 = 0x07FF_FFFF;
const PLAIN_FOX_HEADER: u64 = 0x4000_0000;
const PLAIN_FOX_BYTES: u64 = 0x3FFF_FFFD;
pub const MEMO_LATCH: Latch = Latch { offset: 0, binds_readers: true };

/// Which bytes of a DBF stand for its header and its records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    Clipper,
    /// FoxPro's, for a table that announces a structural index.
    IndexedFox,
    PlainFox {
        first_record: u64,
        record_length: u64,
    },
}

impl Scheme {
    fn of(header: &Header) -> Self {
        match &header.dbf {
            _ if header.layout.format == TableFormat::Ntx => Self::Clipper,
            Some(facts) if facts.announces_index => Self::IndexedFox,
            _ => {
                Self::PlainFox { first_record: header.first_record, record_length: header.layout.record_length as u64 }
            }
        }
    }

    fn header(self) -> u64 {
        match self {
            Self::Clipper => CLIPPER_HEADER,
            Self::IndexedFox => INDEXED_FOX_HEADER,
            Self::PlainFox { .. } => PLAIN_FOX_HEADER,
        }
    }

    /// The highest record number that has a byte.
    fn limit(self) -> u64 {
        match self {
            Self::Clipper => CLIPPER_RECORDS,
            Self::IndexedFox => INDEXED_FOX_RECORDS,
            Self::PlainFox { first_record, record_length } => (PLAIN_FOX_BYTES - first_record) / record_length + 1,
        }
    }

    /// The bytes of those of the records that have one. `None` if none has.
    pub fn bytes(self, records: &Range<u64>) -> Option<Range<u64>> {
        let (first, last) = (records.start.max(1), (records.end - 1).min(self.limit()));
        (first <= last).then(|| match self {
            Self::Clipper => CLIPPER_HEADER + first..CLIPPER_HEADER + last + 1,
            Self::IndexedFox => INDEXED_FOX_HEADER - last..INDEXED_FOX_HEADER - first + 1,
            Self::PlainFox { first_record, record_length } => {
                let byte = |number: u64| PLAIN_FOX_HEADER + first_record + (number - 1) * record_length;
                byte(first)..byte(last) + 1
            }
        })
    }

    pub fn check_reach(self, file: &DiskFile, number: u64) -> Result<()> {
        if number > self.limit() {
            fail!(
                DEUCE_TOO_BIG_TO_SHARE,
                "other programs have no lock for record {number} of {}; open it exclusively, or set foreign_writers = no",
                file.path().display()
            );
        }
        Ok(())
    }
}

/// A network file system would turn the lock of an opening into one on every byte.
pub fn shows_openings(os: &dyn Os, settings: &Settings, file: &DiskFile) -> bool {
    settings.foreign_writers && !os.is_on_network(paths::folder_of(file.path()))
}

/// Tells the other programs that a DBF is open, in the way that they look for.
pub fn announce_opening(os: &dyn Os, settings: &Settings, file: &DiskFile, exclusive: bool) -> Result<()> {
    if format_of(file)?.is_adt() || !shows_openings(os, settings, file) {
        return Ok(());
    }
    if !file.try_lock_opening(if exclusive && file.is_writable() { Sharing::Exclusive } else { Sharing::Shared })? {
        let how = if exclusive { "" } else { " exclusively" };
        fail!(DEUCE_OPEN_MODE_CONFLICT, "another program has {} open{how}", file.path().display());
    }
    Ok(())
}

impl Table {
    /// Whether other programs may have it open, now or once we share it.
    pub(super) fn is_compatible(&self, store: &Store) -> bool {
        self.layout.format.is_dbf() && self.header.binding.is_none() && store.settings().foreign_writers
    }

    /// Comes at the opening, and whenever the sharing or the announcement of an index has changed.
    pub(super) fn join_other_programs(&mut self, store: &mut Store) -> Result<()> {
        if !self.is_compatible(store) {
            return Ok(());
        }
        let scheme = self.locks.follow(store.disk(self.data)?, Scheme::of(&self.header), self.keeps_others_out)?;
        if self.keeps_others_out {
            return Ok(());
        }
        self.header.dbf.iter_mut().for_each(|facts| facts.counts_by_size = true);
        store.set_latch(self.data, Latch { offset: scheme.header(), binds_readers: false })?;
        self.memo.map_or(Ok(()), |(file, _)| store.set_latch(file, MEMO_LATCH))?;
        if !store.is_exposed(self.unit) {
            store.expose(self.unit)?;
        }
        self.latch_indexes(store)
    }

    /// Whether the header now announces a structural index that it did not, or the reverse.
    pub(super) fn notice_announcement(&mut self, store: &mut Store) -> Result<bool> {
        let Some(facts) = &mut self.header.dbf else { return Ok(false) };
        let announces = store.read(self.unit, |pages, _| dbf::announces_index(&mut pages.file(self.data)))?;
        Ok(std::mem::replace(&mut facts.announces_index, announces) != announces)
    }

    /// Another program appends where the file ends, whatever is locked, so a slot is reserved by filling it.
    /// The commit is no part of the open transaction.
    pub(super) fn append_placeholder(&mut self, store: &mut Store, log: &mut ChangeLog) -> Result<u32> {
        let row = Written { image: Some(log.keep(&self.layout.placeholder())?), stored_crc: None };
        let (own, mut claimed) = (std::mem::take(&mut self.overlay), None);
        let committed = self.commit_aside(store, |table, draft| {
            let number = *claimed.insert(table.slot_for_now(draft)?);
            table.overlay.rows.insert(number, row);
            table.draft_keys(draft, log)?;
            table.draft_rows(draft, log).map(|()| number)
        });
        self.overlay = own;
        if let (Err(_), Some(number)) = (&committed, claimed) {
            self.locks.release(store.disk(self.data)?, number);
        }
        committed
    }

    /// The other programs take their values from the header, so it must pass ours at once.
    pub(super) fn take_shared_auto_inc(&mut self, store: &mut Store) -> Result<u64> {
        self.commit_aside(store, |table, draft| {
            let file = &mut draft.pages(table.unit)?.file(table.data);
            let (counters, range) = (table.header.counters(file)?, table.auto_inc_range);
            let value = range.check(range.after(last_taken(&counters)), table.path.display())?;
            let next_auto_inc = table.counter_after(value);
            table.header.write_counters(file, &Counters { next_auto_inc, ..counters }).map(|()| value)
        })
    }

    /// A sync would add nothing, since the write that follows has its own.
    fn commit_aside<T>(
        &mut self,
        store: &mut Store,
        work: impl FnOnce(&mut Self, &mut Draft) -> Result<T>,
    ) -> Result<T> {
        let mut draft = store.draft()?;
        self.prepare_to_write(&mut draft, &[])?;
        let outcome = work(self, &mut draft)?;
        self.mark_dirty(&mut draft, false)?;
        draft.commit(Durability::Normal).map(|()| outcome)
    }
}
