//! Building a commit, and taking it through the journal.

use std::ops::{Deref, DerefMut};
use std::path::Path;

use super::control::{Lock, Word};
use super::journal::{BARRIER, CHUNK_BYTES, ChunkReader, EXPOSED, Header, LAST, PROMISED, Step, Write};
use super::lock::Activity;
use super::{FileId, Locked, Pages, Store, UnitId};
use crate::error::{Error, Result};
use crate::storage::Durability;

/// More than this is never left pending for others to read: it is applied under the lock.
const PENDING_LIMIT_BYTES: u64 = 2 * CHUNK_BYTES as u64;
/// The most that [`Draft::vouch_for`] takes. More is cheaper to sync where it is.
pub const SIDE_LIMIT_BYTES: usize = CHUNK_BYTES;
/// The journal grows ahead of need in steps between these, so that a sync has no size to record.
const GROWTH_BYTES: (u64, u64) = (32 << 10, 2 << 20);

/// What recovery needs to rebuild a unit that was written without a sync.
pub struct Mark {
    pub captured: bool,
    pub description: Vec<u8>,
}

/// A commit being built. It sees all earlier commits, applied or not. Dropping it changes nothing.
pub struct Draft<'s> {
    store: Locked<'s>,
    /// Each with the value that the unit's control word takes once the mark is synced.
    marks: Vec<(UnitId, Mark, u64)>,
    side: Option<(String, u64, Vec<u8>)>,
    is_barrier: bool,
    /// Other programs may write its files next.
    is_shared: bool,
}

impl Store {
    pub fn draft(&mut self) -> Result<Draft<'_>> {
        let mut draft =
            Draft { store: self.lock()?, marks: Vec::new(), side: None, is_barrier: false, is_shared: false };
        draft.is_drafting = true;
        draft.pages.latch_for_writing();
        if !draft.load_pending(None)? {
            draft.settle()?;
        }
        Ok(draft)
    }

    /// Shows the draft the commits that are not yet applied. False if they must be applied instead.
    pub(super) fn load_pending(&mut self, only: Option<FileId>) -> Result<bool> {
        let control = self.control()?;
        let (applied, end) = (control.get(Word::APPLIED)?, control.get(Word::END)?);
        if applied == end {
            return Ok(true);
        }
        if end - applied > PENDING_LIMIT_BYTES {
            return Ok(false);
        }
        let mut reader = ChunkReader::new(self.header()?, applied, end);
        while let Some(chunk) = reader.next(self.journal()?)? {
            if chunk.flags & BARRIER != 0 {
                return Ok(false);
            }
            let mut file = None;
            for step in chunk.steps() {
                match (step?, file) {
                    (Step::File { name, .. }, _) => {
                        file = self.pages.find(name).filter(|file| only.is_none_or(|only| only == *file))
                    }
                    (Step::Write(write), Some(file)) => self.pages.add_pending(file, &write)?,
                    _ => {}
                }
            }
        }
        Ok(true)
    }

    fn reserve_journal(&mut self, size: u64) -> Result<()> {
        if size > self.journal_size {
            self.journal_size = self.journal()?.size()?;
        }
        if size > self.journal_size && size <= self.settings.checkpoint_bytes {
            let zeros = vec![0; size.clamp(GROWTH_BYTES.0, GROWTH_BYTES.1) as usize];
            // Only an optimisation: on a nearly full disk the commit itself may still fit.
            if self.journal()?.write_at(size, &zeros).is_ok() {
                self.journal_size = size + zeros.len() as u64;
            }
        }
        Ok(())
    }

    /// Takes back our commit after its sync failed, which is possible while it is the last.
    fn withdraw(&mut self, start: u64, end: u64) -> Result<bool> {
        self.lock()?.withdraw_locked(start, end)
    }
}

impl Locked<'_> {
    fn withdraw_locked(&mut self, start: u64, end: u64) -> Result<bool> {
        let control = self.control()?;
        let is_last = control.holding(Lock::Sync, || {
            let is_last = control.get(Word::END)? == end && control.get(Word::DURABLE)? <= start;
            if is_last {
                self.announce(Activity::Journalling)?;
                control.set(Word::END, start)?;
            }
            Ok(is_last)
        })?;
        self.finish_interrupted()?;
        Ok(is_last)
    }
}

/// Says what became of a commit that failed after it was journalled.
fn verdict(error: Error, withdrawn: Result<bool>) -> Error {
    match withdrawn {
        Ok(true) => error,
        _ => Error { message: format!("{error}; the commit is in the journal and may still take effect"), ..error },
    }
}

impl Draft<'_> {
    /// The unit's files, to read and write.
    pub fn pages(&mut self, unit: UnitId) -> Result<&mut Pages> {
        let version = self.version(unit)?;
        self.adopt(unit, Some(version))?;
        Ok(&mut self.store.pages)
    }

    /// Has the commit applied before any later one is built, for changes that others cache in decoded form.
    pub fn make_barrier(&mut self) {
        self.is_barrier = true;
    }

    /// Has a synced commit end with a checkpoint. A replay could not tell its lost write from one that another
    /// program took back, nor put it in a block that such a program changed.
    pub fn expect_other_writers(&mut self) {
        self.is_shared = true;
    }

    /// Lets a commit with normal durability write this unit. `kind` differs when the mark would.
    pub fn mark(&mut self, unit: UnitId, kind: u64, mark: impl FnOnce(&Store) -> Mark) -> Result<()> {
        let slot = self.unit(unit)?.slot.ok_or_else(|| self.read_only())?;
        let wanted = self.control()?.get(Word::SALT)? ^ kind;
        if self.control()?.get(slot.marked())? != wanted {
            let mark = mark(self);
            self.marks.push((unit, mark, wanted));
        }
        Ok(())
    }

    /// Has the journal keep bytes that the caller has already written to a file outside any unit.
    pub fn vouch_for(&mut self, path: &Path, offset: u64, bytes: &[u8]) {
        self.side = Some((self.name_of(path), offset, bytes.to_vec()));
    }

    /// Commits, and keeps the lock for a further draft.
    pub fn commit_and_continue(&mut self) -> Result<()> {
        if let Some((start, end)) = self.journal_commit(PROMISED)? {
            self.finish_locked(start, end)?;
        }
        Ok(())
    }

    /// With normal durability, every unit that was written must have been passed to [`Draft::mark`].
    pub fn commit(mut self, durability: Durability) -> Result<()> {
        let is_large = self.store.pages.drafted_bytes() > PENDING_LIMIT_BYTES;
        let is_alone = self.control()?.get(Word::APPLIED)? == self.control()?.get(Word::END)?;
        let needs_sync = durability == Durability::Full || !self.marks.is_empty() || !is_alone;
        let flags = if durability == Durability::Full { PROMISED } else { 0 };
        let Some((start, end)) = self.journal_commit(flags)? else { return Ok(()) };
        let Self { mut store, marks, is_barrier, is_shared, .. } = self;
        if is_shared && durability == Durability::Full {
            return store.finish_locked(start, end).map(|()| store.checkpoint_from(0));
        }
        if !needs_sync {
            store.apply_own(start, end)?;
        } else if is_large || is_barrier || !marks.is_empty() {
            store.finish_locked(start, end)?;
            for (unit, _, wanted) in marks {
                // Without the word, the next commit merely marks the unit again.
                let _ = store.unit(unit)?.slot.map(|slot| store.control()?.set(slot.marked(), wanted));
            }
        } else {
            let unlocked = store.release();
            if let Err(error) = unlocked.sync_to(end) {
                return Err(verdict(error, unlocked.withdraw(start, end)));
            }
            if unlocked.control().and_then(|control| control.get(Word::APPLIED)).is_ok_and(|applied| applied >= end) {
                return Ok(());
            }
            store = unlocked.lock().map_err(|error| verdict(error, Ok(false)))?;
            store.apply_own(start, end)?;
        }
        store.checkpoint_if_due();
        Ok(())
    }

    /// Returns the commit's positions, or `None` if nothing was written.
    fn journal_commit(&mut self, flags: u32) -> Result<Option<(u64, u64)>> {
        let files = self.store.pages.written_files();
        if files.is_empty() {
            return Ok(None);
        }
        let start = self.control()?.get(Word::END)?;
        self.announce(Activity::Journalling)?;
        let store: &mut Store = &mut self.store;
        let is_exposed =
            files.iter().any(|file| store.pages.get(*file).is_ok_and(|it| store.exposed.contains(&it.unit)));
        store.own_commit = Some(start);
        self.is_barrier |= is_exposed;
        let flags = flags | if self.is_barrier { BARRIER } else { 0 } | if is_exposed { EXPOSED } else { 0 };
        let published =
            self.write_chunks(&files, start, flags).and_then(|end| self.control()?.set(Word::END, end).map(|()| end));
        self.store.pages.end_draft();
        match published {
            Ok(end) => {
                // If this fails, the next holder finds nothing beyond the end to undo.
                let _ = self.announce(Activity::None);
                Ok(Some((start, end)))
            }
            Err(error) => Err(verdict(error, self.store.finish_interrupted().map(|()| true))),
        }
    }

    fn write_chunks(&mut self, files: &[FileId], start: u64, flags: u32) -> Result<u64> {
        let (header, durable) = (self.header()?, self.control()?.get(Word::DURABLE)?);
        let store: &mut Store = &mut self.store;
        let mut output = Output { header, durable, flags, position: start };
        store.builder.begin_commit();
        for (unit, mark, _) in &self.marks {
            let name = store.unit(*unit)?.name.clone();
            store.builder.push(Step::Mark { unit: &name, captured: mark.captured, description: &mark.description });
        }
        if let Some((name, offset, bytes)) = self.side.take() {
            store.builder.push(Step::File { unit: None, name: &name });
            store.builder.push(Step::Write(Write { offset, inside: bytes.len(), guards: &[], bytes: &bytes }));
        }
        for &file in files {
            let open = store.pages.get(file)?;
            let (unit, name) = (open.unit, open.name.clone());
            let unit = store.unit(unit)?.name.clone();
            let step = Step::File { unit: Some(&unit), name: &name };
            store.builder.push(step);
            store.pages.take_writes(file)?;
            while store.pages.has_writes() {
                if store.builder.is_full() {
                    output.flush(store, 0)?;
                    store.builder.begin_chunk();
                    store.builder.push(step);
                }
                store.pages.next_write().into_iter().for_each(|write| store.builder.push(Step::Write(write)));
            }
        }
        output.flush(store, LAST)?;
        Ok(output.position)
    }
}

struct Output {
    header: Header,
    durable: u64,
    flags: u32,
    position: u64,
}

impl Output {
    /// Writes the chunk, and then grows the files, so that a full disk fails the commit before it exists.
    fn flush(&mut self, store: &mut Store, flags: u32) -> Result<()> {
        store.builder.seal(self.header.salt, self.position, self.durable, self.flags | flags);
        let offset = self.header.offset(self.position);
        let length = store.builder.bytes().len() as u64;
        store.reserve_journal(offset + length)?;
        store.journal()?.write_at(offset, store.builder.bytes())?;
        self.position += length;
        let mut file = None;
        for step in store.builder.chunk().steps() {
            match (step?, file) {
                (Step::File { name, .. }, _) => file = store.pages.find(name),
                (Step::Write(write), Some(file)) if write.inside < write.bytes.len() => {
                    store
                        .pages
                        .disk(file)?
                        .write_at(write.offset + write.inside as u64, &write.bytes[write.inside..])?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Locked<'_> {
    fn finish_locked(&mut self, start: u64, end: u64) -> Result<()> {
        if let Err(error) = self.sync_to(end) {
            return Err(verdict(error, self.withdraw_locked(start, end)));
        }
        self.apply_own(start, end)
    }

    /// Applies our commit and those before it, and later ones that are synced, which spares their writers the lock.
    fn apply_own(&mut self, start: u64, end: u64) -> Result<()> {
        let mut apply = || {
            let control = self.control()?;
            let (applied, durable) = (control.get(Word::APPLIED)?, control.get(Word::DURABLE)?);
            if applied == start && durable <= end && self.builder.bytes().len() as u64 == end - start {
                let builder = std::mem::take(&mut self.builder);
                let result = self.apply_chunk(&builder.chunk(), &mut Vec::new(), &[]);
                self.builder = builder;
                return result;
            }
            self.apply_to(end.max(durable))
        };
        apply().map_err(|error| verdict(error, Ok(false)))
    }
}

impl<'s> Deref for Draft<'s> {
    type Target = Locked<'s>;

    fn deref(&self) -> &Locked<'s> {
        &self.store
    }
}

impl<'s> DerefMut for Draft<'s> {
    fn deref_mut(&mut self) -> &mut Locked<'s> {
        &mut self.store
    }
}
