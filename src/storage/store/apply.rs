//! Syncing the journal, and writing its commits in place.

use std::ops::Range;

use super::control::{Slot, Word};
use super::journal::{Chunk, ChunkReader, EXPOSED, Header, LAST, Step};
use super::lock::Activity;
use super::span::Reach;
use super::{FileId, Locked, Store, UnitId};
use crate::codes::DEUCE_NO_SUCH_FILE;
use crate::error::Result;
use crate::os::{Access, DiskFile};

/// Where the writes of a chunk go.
enum Destination {
    Open(FileId, Reach),
    Closed(DiskFile),
    Nowhere,
}

/// A unit whose counter is odd.
pub(super) struct Entered {
    slot: Slot,
    odd: u64,
    /// Set if our cache of it was current, and so is being kept current.
    cached: Option<UnitId>,
}

impl Store {
    /// Makes every commit so far survive a power cut.
    pub fn make_durable(&self) -> Result<()> {
        self.sync_to(self.control()?.get(Word::END)?)
    }

    /// Whoever gets the lock syncs for all who wait.
    pub(super) fn sync_to(&self, position: u64) -> Result<()> {
        let control = self.control()?;
        control.holding_sync_until(position, || {
            let durable = control.get(Word::DURABLE)?;
            if durable >= position {
                return Ok(());
            }
            let is_journalling = control.get(Word::ACTIVITY)? == Activity::Journalling as u64;
            let end = control.get(Word::END)?;
            #[cfg(debug_assertions)]
            if self.os.omits(crate::os::Safeguard::JournalSync) {
                return control.set(Word::DURABLE, end);
            }
            let is_in_doubt = control.get(Word::REWRITE)? != 0;
            if is_in_doubt {
                self.rewrite_journal_of(&self.header()?, durable..end)?;
            }
            control.set(Word::REWRITE, 1)?;
            self.journal()?.sync()?;
            // The sync that failed may also have lost part of a commit that is still being written.
            control.set(Word::REWRITE, u64::from(is_in_doubt && is_journalling))?;
            control.set(Word::DURABLE, end)
        })
    }

    /// After a failed sync the system may hold the pages as clean, and a second sync would skip them.
    pub(super) fn rewrite_journal_of(&self, header: &Header, positions: Range<u64>) -> Result<()> {
        super::rewrite(self.journal()?, header.offset(positions.start)..header.offset(positions.end))
    }

    /// The journal's end, if every commit is applied. It stays the same until the next commit exists.
    /// In share mode it is `None`, since only a lock makes the words current.
    pub fn quiet_position(&self) -> Result<Option<u64>> {
        let control = self.control()?;
        if !control.is_mapped() {
            return Ok(None);
        }
        let applied = control.get(Word::APPLIED)?;
        Ok((control.get(Word::END)? == applied).then_some(applied))
    }

    /// Call after locking a record: the last holder may have died with a commit to it still unapplied.
    pub fn settle_range(&mut self, file: FileId, range: Range<u64>) -> Result<()> {
        let control = self.control()?;
        if control.get(Word::APPLIED)? < control.get(Word::END)? {
            let mut draft = self.draft()?;
            if draft.pages.is_pending(file, range)? {
                draft.settle()?;
            }
        }
        Ok(())
    }
}

impl Locked<'_> {
    /// Applies every commit. Anything drafted is dropped.
    pub fn settle(&mut self) -> Result<()> {
        let control = self.control()?;
        let end = control.get(Word::END)?;
        if control.get(Word::APPLIED)? < end {
            self.pages.end_draft();
            self.sync_to(end)?;
            self.apply_to(end)?;
        }
        Ok(())
    }

    /// Applies again the commit that was being applied.
    pub(super) fn apply_next(&mut self) -> Result<()> {
        let control = self.control()?;
        let (applied, end) = (control.get(Word::APPLIED)?, control.get(Word::END)?);
        self.apply_commits(applied + 1, end)
    }

    pub(super) fn apply_to(&mut self, position: u64) -> Result<()> {
        self.apply_commits(position, position)
    }

    /// Applies whole commits, none beyond `limit`, until `wanted` is reached.
    fn apply_commits(&mut self, wanted: u64, limit: u64) -> Result<()> {
        let mut commit_start = Some(self.control()?.get(Word::APPLIED)?);
        let mut reader = ChunkReader::new(self.header()?, commit_start.unwrap_or_default(), limit);
        let (mut entered, mut overtaken) = (Vec::new(), Vec::new());
        while let Some(chunk) = reader.next(self.journal()?)? {
            if let Some(start) = commit_start {
                let is_orphan = chunk.flags & EXPOSED != 0 && self.own_commit != Some(start);
                overtaken = if is_orphan { self.overtaken_units(start, limit)? } else { Vec::new() };
            }
            self.apply_chunk(&chunk, &mut entered, &overtaken)?;
            commit_start = (chunk.flags & LAST != 0).then_some(chunk.end);
            if chunk.flags & LAST != 0 && chunk.end >= wanted {
                break;
            }
        }
        Ok(())
    }

    /// Writes nothing to the units that are `spared`.
    pub(super) fn apply_chunk(&mut self, chunk: &Chunk, entered: &mut Vec<Entered>, spared: &[String]) -> Result<()> {
        self.announce(Activity::Applying)?;
        self.tally.continue_at(chunk.start());
        self.span.clear();
        let mut destination = Destination::Nowhere;
        for step in chunk.steps() {
            match (step?, &destination) {
                (step @ Step::File { unit, name }, _) => {
                    self.leave_file(&destination)?;
                    self.tally.written.add(step);
                    let file = unit.map(|unit| self.enter(unit, name, chunk.flags, entered)).transpose()?;
                    let is_spared = spared.iter().any(|it| Some(&**it) == unit);
                    destination = file.filter(|_| !is_spared).unwrap_or(Destination::Nowhere);
                }
                (Step::Write(write), &Destination::Open(file, reach)) => {
                    let store: &mut Store = self;
                    let cache = &mut store.pages.get(file)?.cache;
                    cache.patch(write.offset, write.bytes);
                    store.span.add(cache, reach, write.offset, &write.bytes[..write.inside])?;
                }
                (Step::Write(write), Destination::Closed(disk)) => {
                    disk.write_at(write.offset, &write.bytes[..write.inside])?
                }
                _ => {}
            }
        }
        self.leave_file(&destination)?;
        self.tally.positions.end = chunk.end;
        if chunk.flags & LAST != 0 {
            for Entered { slot, odd, cached } in entered.drain(..) {
                self.control()?.set(slot.changes(), odd + 1)?;
                if let Some(unit) = cached.and_then(|unit| self.units[unit.0].as_mut()) {
                    unit.seen = Some(odd + 1);
                    unit.generation += 1;
                }
            }
            // In this order, so that whoever finds the flag set never applies a commit that is not synced.
            self.announce(Activity::None)?;
            self.control()?.set(Word::APPLIED, chunk.end)?;
        }
        Ok(())
    }

    fn leave_file(&mut self, destination: &Destination) -> Result<()> {
        let (Destination::Open(file, _), store) = (destination, &mut **self) else { return Ok(()) };
        store.span.flush(&store.pages.get(*file)?.cache)
    }

    fn enter(
        &mut self,
        unit_name: &str,
        file_name: &str,
        flags: u32,
        entered: &mut Vec<Entered>,
    ) -> Result<Destination> {
        let own =
            self.units.iter().position(|unit| unit.as_ref().is_some_and(|unit| unit.name == unit_name)).map(UnitId);
        let slot = match own {
            Some(unit) => self.unit(unit)?.slot,
            None => self.control()?.slot_of(unit_name)?,
        };
        if let Some(slot) = slot.filter(|slot| entered.iter().all(|other| other.slot != *slot)) {
            let version = self.control()?.get(slot.changes())?;
            self.control()?.set(slot.changes(), version | 1)?;
            let was_current =
                |unit: &UnitId| self.units[unit.0].as_mut().and_then(|unit| unit.seen.take()) == Some(version);
            let cached = own.filter(was_current);
            entered.push(Entered { slot, odd: version | 1, cached });
        }
        if let Some(file) = self.pages.find(file_name)
            && self.pages.disk(file)?.is_writable()
        {
            let unit = self.pages.get(file)?.unit;
            let reach = match entered.iter().any(|it| it.cached == Some(unit)) {
                false => Reach::None,
                true if flags & EXPOSED != 0 || self.is_exposed(unit) => self.pages.exposed_reach(file)?,
                true => Reach::NextPage,
            };
            return Ok(Destination::Open(file, reach));
        }
        if self.pages.find(file_name).is_some() {
            entered.iter_mut().for_each(|unit| unit.cached = None);
        }
        match DiskFile::open(&*self.os, &self.path_of(file_name), Access::Write) {
            // Another program removed it after its writer died, and that must not stop the other tables.
            Err(error) if error.code == DEUCE_NO_SUCH_FILE => Ok(Destination::Nowhere),
            opened => opened.map(Destination::Closed),
        }
    }
}
