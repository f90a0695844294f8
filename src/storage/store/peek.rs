//! Moves through an exposed unit with no more system calls than the other programs make.
//!
//! 1. A *peek* does without the commit lock. The unit's counter tells whether one of our writers came between.
//! 2. It latches at most one file, so it cannot deadlock with a writer.
//! 3. It reads each record anew. Only an index's pages last from one peek to the next, while its stamp stands still.
//! 4. The size of the main file may include a commit that does not exist yet, so a peek never decides where a table ends.

use super::{FileId, Pages, Store, UnitId};
use crate::error::Result;

impl Store {
    /// Like [`Store::read`], for work that reads only records and `index`. `None` if that must do it instead.
    pub fn peek<T>(
        &mut self,
        id: UnitId,
        index: Option<FileId>,
        work: impl FnOnce(&mut Pages, u64) -> Result<T>,
    ) -> Option<T> {
        if self.is_locked || !self.control().is_ok_and(|control| control.is_mapped()) {
            return None;
        }
        self.adopt_orphans().ok()?;
        let version = self.version(id).ok().filter(|version| version % 2 == 0)?;
        let unit = self.units[id.0].as_mut()?;
        unit.seen = None;
        unit.generation += 1;
        self.pages.is_peeking = true;
        let latched = index.map_or(Ok(()), |index| self.pages.latch_keeping(index, version));
        let outcome = latched.and_then(|()| work(&mut self.pages, unit.generation));
        self.pages.is_peeking = false;
        self.pages.release_latches();
        outcome.ok().filter(|_| self.version(id) == Ok(version))
    }
}
