//! A unit that *rests* is closed as far as anybody can tell, but keeps its handles and its cache for a quick return.
//!
//! 1. It holds no lock, and no commit finds its files by their names.
//! 2. Whatever may leave those handles or their headers out of date counts as a *takeover*, before its lock is released.
//! 3. A unit wakes only if, with its locks back, there has been no takeover and its path leads to an unchanged file.

use super::control::{Control, Lock, Slot, Word};
use super::units::{file_stamp, stamp_from};
use super::{Store, UnitId};
use crate::error::Result;
use crate::os::Sharing;

/// What a unit keeps from one rest to the next.
#[derive(Default)]
pub(super) struct Rest {
    /// Set while it rests.
    slot: Option<Slot>,
    /// Those of its files, and then its own.
    names: Vec<String>,
    takeover_count: u64,
    /// A value of its counter, and the stamp that the main file had then.
    stamp: Option<(u64, u64)>,
}

impl Store {
    /// On Windows an open handle is in the way of other programs, with or without a lock.
    pub fn lets_units_rest(&self) -> bool {
        cfg!(unix) && self.control().is_ok_and(Control::counts_takeovers)
    }

    /// Call while holding the lock that keeps others out of a file.
    pub fn note_takeover(&self) {
        if let Some(control) = self.control().ok().filter(|control| control.is_mapped()) {
            // A mapped word can always be changed.
            let _ = control.update(Word::TAKEOVERS, |count| count.wrapping_add(1));
        }
    }

    /// The caller releases its locks on the files afterwards. After a failure the unit is still open.
    pub fn rest(&mut self, id: UnitId) -> Result<()> {
        let (unit, control, version) = (self.unit(id)?, self.control()?, self.version(id)?);
        let slot = unit.slot.ok_or_else(|| self.read_only())?;
        let stamp = match unit.rest.stamp {
            Some((stamped, stamp)) if stamped == version => stamp,
            _ => file_stamp(self.pages.disk(unit.files[0])?)?,
        };
        let takeover_count = control.get(Word::TAKEOVERS)?;
        control.set(slot.closed(), stamp)?;
        control.unlock(Lock::Slot(slot));
        let Some(unit) = &mut self.units[id.0] else { return Ok(()) };
        let rest = &mut unit.rest;
        (rest.slot, rest.takeover_count, rest.stamp) = (unit.slot.take(), takeover_count, Some((version, stamp)));
        for file in &unit.files {
            rest.names.push(self.pages.get(*file).map(|file| std::mem::take(&mut file.name)).unwrap_or_default());
        }
        rest.names.push(std::mem::take(&mut unit.name));
        Ok(())
    }

    /// Whether it is worth locking the files of a resting unit. An opening would first apply the commits that wait.
    pub fn may_wake(&self, id: UnitId) -> Result<bool> {
        let control = self.control()?;
        Ok(control.get(Word::TAKEOVERS)? == self.unit(id)?.rest.takeover_count
            && control.get(Word::APPLIED)? == control.get(Word::END)?)
    }

    /// The caller has its locks on the files again. Unless this answers true, the unit can only be closed.
    pub fn wake(&mut self, id: UnitId) -> Result<bool> {
        let (unit, control) = (self.unit(id)?, self.control()?);
        let (Some(slot), Some((_, stamp))) = (unit.rest.slot, unit.rest.stamp) else { return Ok(false) };
        if self.os.stat(self.pages.disk(unit.files[0])?.path()).ok().map(stamp_from) != Some(stamp) {
            return Ok(false);
        }
        control.lock(Lock::Slot(slot), Sharing::Shared)?;
        if self.may_wake(id) != Ok(true) {
            control.unlock(Lock::Slot(slot));
            return Ok(false);
        }
        let Some(unit) = &mut self.units[id.0] else { return Ok(false) };
        (unit.slot, unit.name) = (unit.rest.slot.take(), unit.rest.names.pop().unwrap_or_default());
        for (file, name) in unit.files.iter().zip(unit.rest.names.drain(..)) {
            self.pages.get(*file)?.name = name;
        }
        Ok(true)
    }
}
