//! Having a store to oneself.

use super::Store;
use super::control::Lock;
use crate::codes::DEUCE_OPEN_MODE_CONFLICT;
use crate::error::Result;
use crate::fail;
use crate::os::Sharing;
use crate::os::paths::with_suffix;

impl Store {
    /// Fails if another connection is attached. Otherwise those who come wait until [`Store::open_gate`], which must
    /// be called before the store is dropped.
    pub fn close_gate(&self) -> Result<()> {
        let control = self.control()?;
        control.lock(Lock::Gate, Sharing::Exclusive)?;
        control.unlock(Lock::Presence);
        let is_alone = control.is_free(Lock::Presence);
        if control.lock(Lock::Presence, Sharing::Shared).and(is_alone).inspect_err(|_| self.open_gate())? {
            return Ok(());
        }
        self.open_gate();
        let add = with_suffix(&self.stem, ".add");
        fail!(DEUCE_OPEN_MODE_CONFLICT, "others are connected to {}; close every program and daemon", add.display());
    }

    pub fn open_gate(&self) {
        self.control().into_iter().for_each(|control| control.unlock(Lock::Gate));
    }
}
