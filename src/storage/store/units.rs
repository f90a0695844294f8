//! Opening the files of a unit, and reading them consistently while others write.

use std::time::Duration;

use super::control::{Control, Lock, Note, SLOT_COUNT, Slot, Word};
use super::rest::Rest;
use super::{FileId, Locked, Pages, Store, UnitId, insert_in_gap};
use crate::codes::{DEUCE_INTERNAL, DEUCE_RECOVERY_FAILED, DEUCE_TOO_MANY_TABLES};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::fingerprint;
use crate::os::{DiskFile, Sharing, Stat};

/// Reads that may be overtaken by a writer before the reader takes the lock.
const OPTIMISTIC_READS: usize = 3;
/// An in-place write takes microseconds, so a short spin usually outlasts it.
const SPINS: usize = 2000;
/// A commit that waits this long to be applied is taken to have lost its process.
const ORPHAN_TIME: Duration = Duration::from_millis(100);

pub(super) struct Unit {
    pub name: String,
    /// Absent in a read-only store.
    pub slot: Option<Slot>,
    /// The main file first.
    pub files: Vec<FileId>,
    /// The value of the unit's counter that the cache reflects.
    pub seen: Option<u64>,
    /// Moves whenever what this connection reads may have changed.
    pub generation: u64,
    pub rest: Rest,
}

pub(super) fn stamp_from(stat: Stat) -> u64 {
    stat.identity.rotate_left(43) ^ stat.size.rotate_left(29) ^ stat.modified_us as u64
}

pub(super) fn file_stamp(file: &DiskFile) -> Result<u64> {
    file.stat().map(stamp_from)
}

impl Locked<'_> {
    /// For the first opener of a unit that has been open before.
    fn renew_slot(&mut self, slot: Slot, main: &DiskFile) -> Result<()> {
        let control = self.control()?;
        if control.get(slot.note(Note::Shape))? != 0 {
            self.note_takeover();
        }
        if control.get(slot.closed())? != file_stamp(main)? {
            // Another program may have replaced the file, and the journal is about the old one.
            self.checkpoint()?;
        }
        self.clear_notes(slot)
    }
}

impl Store {
    pub(super) fn unit(&self, id: UnitId) -> Result<&Unit> {
        self.units
            .get(id.0)
            .and_then(Option::as_ref)
            .ok_or_else(|| Error::new(DEUCE_INTERNAL, "a closed table was used"))
    }

    pub fn open_unit(&mut self, main: DiskFile) -> Result<(UnitId, FileId)> {
        let name = self.name_of(main.path());
        let slot = if self.is_writable() { Some(self.take_slot(&name, &main)?) } else { None };
        let unit = Unit { name, slot, files: Vec::new(), seen: None, generation: 0, rest: Rest::default() };
        let unit = UnitId(insert_in_gap(&mut self.units, unit));
        Ok((unit, self.open_file(unit, main)?))
    }

    fn take_slot(&mut self, name: &str, main: &DiskFile) -> Result<Slot> {
        let name = fingerprint(name.as_bytes());
        let mut store = self.lock()?;
        store.settle()?;
        store.finish_bypasses(main)?;
        // A slot that has had a user changes only under its own lock, since a resting unit wakes without ours.
        let slot = match store.control()?.find_slot(name)? {
            Some((slot, false)) => store.name_slot(slot, name).map(|()| slot)?,
            Some((slot, true)) => {
                if store.control()?.try_lock(Lock::Slot(slot))? {
                    let renewed = store.renew_slot(slot, main);
                    store.control()?.unlock(Lock::Slot(slot));
                    renewed?;
                }
                slot
            }
            None => {
                // The journal must not name a unit that has no slot.
                store.checkpoint()?;
                store.rename_idle_slot(name)?
            }
        };
        store.control()?.lock(Lock::Slot(slot), Sharing::Shared)?;
        Ok(slot)
    }

    fn name_slot(&self, slot: Slot, name: u64) -> Result<()> {
        self.control()?.set(slot.marked(), 0)?;
        self.control()?.set(slot.name(), name)?;
        self.clear_notes(slot)
    }

    fn clear_notes(&self, slot: Slot) -> Result<()> {
        Note::ALL.into_iter().try_for_each(|note| self.control()?.set(slot.note(note), 0))
    }

    fn rename_idle_slot(&self, name: u64) -> Result<Slot> {
        for slot in Control::slots_for(name) {
            let is_ours = self.units.iter().flatten().any(|unit| unit.slot == Some(slot));
            if !is_ours && self.control()?.try_lock(Lock::Slot(slot))? {
                self.note_takeover();
                let named = self.name_slot(slot, name);
                self.control()?.unlock(Lock::Slot(slot));
                return named.map(|()| slot);
            }
        }
        fail!(
            DEUCE_TOO_MANY_TABLES,
            "too many tables are open in {}; {} always fit",
            self.folder.display(),
            SLOT_COUNT / 2
        )
    }

    pub fn open_file(&mut self, unit: UnitId, disk: DiskFile) -> Result<FileId> {
        self.unit(unit)?;
        let file = self.pages.add(unit, self.name_of(disk.path()), disk);
        self.units[unit.0].iter_mut().for_each(|unit| unit.files.push(file));
        if self.is_drafting {
            self.load_pending(Some(file)).inspect_err(|_| self.close_file(unit, file))?;
        }
        Ok(file)
    }

    pub fn close_file(&mut self, unit: UnitId, file: FileId) {
        self.units[unit.0].iter_mut().for_each(|unit| unit.files.retain(|other| *other != file));
        self.pages.remove(file);
    }

    pub fn close_unit(&mut self, id: UnitId) {
        let Some(unit) = self.units[id.0].take() else { return };
        self.exposed.retain(|other| *other != id);
        if let (Some(slot), Ok(control)) = (unit.slot, self.control()) {
            // Without the stamp, the next opener merely checkpoints.
            let _ =
                self.pages.disk(unit.files[0]).and_then(file_stamp).and_then(|stamp| control.set(slot.closed(), stamp));
            control.unlock(Lock::Slot(slot));
        }
        unit.files.into_iter().for_each(|file| self.pages.remove(file));
    }

    #[inline]
    pub fn note(&self, unit: UnitId, note: Note) -> Result<u64> {
        match self.unit(unit)?.slot {
            Some(slot) => self.control()?.get(slot.note(note)),
            None => self.version(unit),
        }
    }

    /// Changes a note atomically, and returns its new value.
    pub fn update_note(&self, unit: UnitId, note: Note, change: impl Fn(u64) -> u64) -> Result<u64> {
        let slot = self.unit(unit)?.slot.ok_or_else(|| self.read_only())?;
        self.control()?.update(slot.note(note), change)
    }

    /// Changes with every commit to the unit.
    #[inline]
    pub fn version(&self, unit: UnitId) -> Result<u64> {
        let unit = self.unit(unit)?;
        match (unit.slot, &self.control) {
            (Some(slot), Some(control)) => control.get(slot.changes()),
            (_, control) => {
                let applied = control.as_ref().map_or(Ok(0), |control| control.get(Word::APPLIED))?;
                Ok(file_stamp(self.pages.disk(unit.files[0])?)?.wrapping_add(applied) << 1)
            }
        }
    }

    /// Drops the unit's cached pages unless they are of this version, and returns its generation.
    #[inline]
    pub(super) fn adopt(&mut self, id: UnitId, version: Option<u64>) -> Result<u64> {
        let Some(unit) = &mut self.units[id.0] else { return self.unit(id).map(|_| 0) };
        if unit.seen != version || version.is_none() {
            unit.seen = version;
            unit.generation += 1;
            for file in &unit.files {
                self.pages.get(*file)?.cache.forget();
            }
            self.pages.latch(unit.files[0])?;
        }
        Ok(unit.generation)
    }

    /// For after its files were written around the journal.
    pub fn forget_cache(&mut self, unit: UnitId) -> Result<()> {
        self.adopt(unit, None).map(drop)
    }

    /// Runs `work` on the unit as some commit left it. It may run more than once, and only its last
    /// result counts. Its second argument is equal between two calls only if the content is.
    #[inline]
    pub fn read<T>(&mut self, unit: UnitId, mut work: impl FnMut(&mut Pages, u64) -> Result<T>) -> Result<T> {
        if !self.is_locked && self.control.as_ref().is_some_and(Control::is_mapped) && !self.is_exposed(unit) {
            self.adopt_orphans()?;
            for _ in 0..OPTIMISTIC_READS {
                let Some(version) = self.steady_version(unit)? else { break };
                let generation = self.adopt(unit, Some(version))?;
                self.pages.touched_disk = false;
                let result = work(&mut self.pages, generation);
                if !self.pages.touched_disk || self.version(unit)? == version {
                    return result;
                }
            }
        }
        self.read_locked(unit, work)
    }

    /// The cache, if [`Store::read`] would show it as it is, and in this generation.
    #[inline]
    pub fn cache_at(&self, id: UnitId, generation: u64) -> Option<&Pages> {
        let unit = self.units.get(id.0)?.as_ref().filter(|unit| unit.generation == generation && !self.is_locked)?;
        let [applied, end, version] =
            self.control.as_ref()?.mapped([Word::APPLIED, Word::END, unit.slot?.changes()])?;
        (applied >= end && unit.seen == Some(version)).then_some(&self.pages)
    }

    #[inline]
    fn steady_version(&self, unit: UnitId) -> Result<Option<u64>> {
        for _ in 0..SPINS {
            let version = self.version(unit)?;
            if version % 2 == 0 {
                return Ok(Some(version));
            }
            std::hint::spin_loop();
        }
        Ok(None)
    }

    /// Like [`Store::read`], but keeps writers out, so `work` runs once.
    #[inline(never)]
    pub fn read_locked<T>(&mut self, unit: UnitId, work: impl FnOnce(&mut Pages, u64) -> Result<T>) -> Result<T> {
        let run = |store: &mut Self| {
            let generation = store.adopt(unit, Some(store.version(unit)?))?;
            work(&mut store.pages, generation)
        };
        if self.is_locked {
            return run(self);
        }
        if self.control.is_none() {
            let outcome = run(self);
            self.leave_exposed();
            return outcome;
        }
        if self.is_writable() && (!self.control()?.is_mapped() || self.is_exposed(unit)) {
            self.adopt_orphans()?;
        }
        if let Some(mut store) = self.lock_shared()? {
            return run(&mut store);
        }
        if !self.is_writable() {
            return Err(self.needs_a_writer());
        }
        run(&mut *self.lock()?)
    }

    pub(super) fn needs_a_writer(&self) -> Error {
        let folder = self.folder.display();
        Error::new(
            DEUCE_RECOVERY_FAILED,
            format!("{folder} needs recovery; open it once as a user who may write to it"),
        )
    }

    /// Applies commits whose process died after journalling them.
    #[inline]
    pub(super) fn adopt_orphans(&mut self) -> Result<()> {
        let control = self.control()?;
        let applied = control.get(Word::APPLIED)?;
        if applied >= control.get(Word::END)? {
            return Ok(());
        }
        let now = self.os.elapsed();
        match self.waiting_since {
            Some((position, since)) if position == applied => {
                if now - since >= ORPHAN_TIME {
                    self.waiting_since = None;
                    // What is applied is still consistent, so a disk that cannot sync need not stop reads.
                    let _ = self.lock()?.settle();
                }
            }
            _ => self.waiting_since = Some((applied, now)),
        }
        Ok(())
    }
}
