//! The commit lock, and putting right what its last holder left half done.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use super::Store;
use super::control::{Lock, Word};
use super::journal::{ChunkReader, EXPOSED, Step, strike_out};
use crate::codes::DEUCE_INTERNAL;
use crate::error::Result;
use crate::fail;
use crate::os::{Access, DiskFile, Sharing};

#[derive(Clone, Copy)]
pub(super) enum Activity {
    None = 0,
    Journalling = 1,
    Applying = 2,
    ResettingJournal = 3,
}

/// What a commit that does not exist may have added to a file.
struct Growth {
    old_size: u64,
    /// A larger file holds another program's bytes too, and must not be cut.
    limit: u64,
}

/// The store, while this connection holds its commit lock.
pub struct Locked<'s>(Option<&'s mut Store>);

impl Store {
    pub fn lock(&mut self) -> Result<Locked<'_>> {
        if self.is_locked {
            fail!(DEUCE_INTERNAL, "the commit lock of {} was taken twice", self.folder.display());
        }
        self.control()?.lock(Lock::Commit, Sharing::Exclusive)?;
        self.is_locked = true;
        let mut store = Locked(Some(self));
        store.finish_interrupted()?;
        Ok(store)
    }

    /// For reading only. `None` if a writer must first finish applying a commit.
    pub(super) fn lock_shared(&mut self) -> Result<Option<Locked<'_>>> {
        let Some(control) = &self.control else { return Ok(None) };
        control.lock(Lock::Commit, Sharing::Shared)?;
        let activity = control.get(Word::ACTIVITY);
        self.is_locked = true;
        let store = Locked(Some(self));
        Ok((activity? != Activity::Applying as u64).then_some(store))
    }

    /// Takes the lock for a caller that needs more than the store while it holds it, and then calls `unlock`.
    pub(in crate::storage) fn hold(&mut self) -> Result<()> {
        self.lock().map(|mut locked| locked.0 = None)
    }

    pub(in crate::storage) fn unlock(&mut self) {
        self.pages.end_draft();
        self.leave_exposed();
        (self.is_locked, self.is_drafting) = (false, false);
        if let Some(control) = &self.control {
            control.unlock(Lock::Commit);
        }
    }

    pub(super) fn announce(&self, activity: Activity) -> Result<()> {
        self.control()?.set(Word::ACTIVITY, activity as u64)
    }
}

impl Locked<'_> {
    pub(super) fn finish_interrupted(&mut self) -> Result<()> {
        match self.control()?.get(Word::ACTIVITY)? {
            activity if activity == Activity::None as u64 => return Ok(()),
            activity if activity == Activity::Journalling as u64 => self.undo_unpublished()?,
            activity if activity == Activity::Applying as u64 => self.apply_next()?,
            _ => self.finish_reset()?,
        }
        self.announce(Activity::None)
    }

    /// Undoes a commit beyond `END`, which may have grown some files.
    fn undo_unpublished(&mut self) -> Result<()> {
        let (header, control, journal) = (self.header()?, self.control()?, self.journal()?);
        let end = control.get(Word::END)?;
        let mut grown: BTreeMap<(String, String), Growth> = BTreeMap::new();
        let mut reader = ChunkReader::open_ended(journal, header, end)?;
        while let Some(chunk) = reader.next(journal)? {
            let mut file = None;
            for step in chunk.steps() {
                match (step?, file) {
                    (Step::File { unit, name }, _) => file = unit.map(|unit| (unit, name)),
                    (Step::Write(write), Some((unit, name))) if write.inside < write.bytes.len() => {
                        let (offset, bytes) = (write.offset + write.inside as u64, &write.bytes[write.inside..]);
                        let first = Growth { old_size: offset, limit: u64::MAX };
                        let growth = grown.entry((unit.into(), name.into())).or_insert(first);
                        if chunk.flags & EXPOSED != 0 && growth.limit != 0 {
                            let mut found = vec![0; bytes.len()];
                            let file = DiskFile::open(&*self.os, &self.path_of(name), Access::Read)?;
                            let count = file.read_at(offset, &mut found)?;
                            growth.limit = if found[..count] == bytes[..count] { write.end() } else { 0 };
                        }
                    }
                    _ => {}
                }
            }
        }
        for ((unit, name), Growth { old_size: size, limit }) in grown {
            let file = DiskFile::open(&*self.os, &self.path_of(&name), Access::Write)?;
            // Readers may know the larger size, so to them this is a commit.
            let slot = control.slot_of(&unit)?;
            let count = |change: fn(u64) -> u64| {
                slot.map_or(Ok(()), |slot| control.set(slot.changes(), change(control.get(slot.changes())?)))
            };
            count(|version| version | 1)?;
            if (size + 1..=limit).contains(&file.size()?) {
                file.set_size(size)?;
            }
            // Else a power cut could bring the bytes back, and recovery would take them for another program's. An
            // earlier attempt may have cut them without a sync. A failure of the control file is simply tried again.
            let mut has_sync_failed = false;
            let synced = self.doubt_until(|| file.sync().inspect_err(|_| has_sync_failed = true));
            synced.or_else(|error| if has_sync_failed { control.set(Word::KEEP_JOURNAL, 1) } else { Err(error) })?;
            count(|odd| odd + 1)?;
        }
        // This sync covers earlier commits too. Whoever syncs for them must not rely on it.
        control.holding(Lock::Sync, || control.set(Word::REWRITE, 1).and_then(|()| strike_out(journal, &header, end)))
    }
}

const HELD: &str = "the store is only taken out by `release`, which consumes the guard";

impl<'s> Locked<'s> {
    pub(super) fn release(mut self) -> &'s mut Store {
        let store = self.0.take().expect(HELD);
        store.unlock();
        store
    }
}

impl Deref for Locked<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.0.as_deref().expect(HELD)
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut Store {
        self.0.as_deref_mut().expect(HELD)
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        if let Some(store) = self.0.take() {
            store.unlock();
        }
    }
}
