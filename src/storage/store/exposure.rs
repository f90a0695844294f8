//! Units that other programs read and write too, knowing nothing of the journal or the counters.
//!
//! 1. Nothing of an *exposed* unit is cached beyond one holding of the commit lock, and it is read only under that lock.
//!    `peek.rs` has the one exception.
//! 2. A file's *latch* is the byte that the other programs lock. It is taken when the file is first touched, shared
//!    for reading and exclusively for a draft, and released with the commit lock. A draft takes the main file's first.
//! 3. A commit to such a unit is applied before the lock is released. In the main file it writes no byte that was not
//!    drafted, since the records in between are not ours.
//! 4. If its process dies, the latches are lost. So it is finished or undone only where the files are as it left them.

use std::collections::BTreeMap;

use serde_json::json;

use super::history::FileHistory;
use super::journal::{ChunkReader, LAST, Step};
use super::{FileId, Store, UnitId};
use crate::error::Result;

#[derive(Clone, Copy)]
pub struct Latch {
    pub offset: u64,
    /// Readers take it too.
    pub binds_readers: bool,
}

impl Store {
    pub fn expose(&mut self, unit: UnitId) -> Result<()> {
        let main = self.unit(unit)?.files[0];
        self.pages.write_exactly(main)?;
        if !self.is_exposed(unit) {
            self.exposed.push(unit);
        }
        self.forget_cache(unit)
    }

    #[inline]
    pub fn is_exposed(&self, unit: UnitId) -> bool {
        self.exposed.contains(&unit)
    }

    /// For a file of an exposed unit, before it is read.
    pub fn set_latch(&mut self, file: FileId, latch: Latch) -> Result<()> {
        self.pages.get(file).map(|file| file.latch = Some(latch))
    }

    /// From here on, the others may write.
    pub(super) fn leave_exposed(&mut self) {
        self.pages.release_latches();
        self.own_commit = None;
        for unit in &self.exposed {
            self.units[unit.0].iter_mut().for_each(|unit| unit.seen = None);
        }
    }

    /// The units of the commit at `start` that another program has written since it was journalled.
    pub(super) fn overtaken_units(&self, start: u64, limit: u64) -> Result<Vec<String>> {
        let mut files: BTreeMap<(String, String), Option<FileHistory>> = BTreeMap::new();
        let mut reader = ChunkReader::new(self.header()?, start, limit);
        while let Some(chunk) = reader.next(self.journal()?)? {
            let mut file = None;
            for step in chunk.steps() {
                match step? {
                    Step::File { unit: Some(unit), name } => {
                        let key = (unit.to_owned(), name.to_owned());
                        if !files.contains_key(&key) {
                            files.insert(key.clone(), self.open_if_present(name)?.map(FileHistory::new).transpose()?);
                        }
                        file = files.get_mut(&key).and_then(Option::as_mut);
                    }
                    Step::Write(write) => file.as_mut().map_or(Ok(()), |file| file.add(&write))?,
                    _ => file = None,
                }
            }
            if chunk.flags & LAST != 0 {
                break;
            }
        }
        files.retain(|_, file| file.as_ref().is_some_and(|file| file.is_short || file.has_unknown()));
        let mut units: Vec<_> = files.into_keys().map(|(unit, _)| unit).collect();
        units.dedup();
        for unit in &units {
            let cause = "another program changed it after a writer died, so it is left as it is; run deuce check";
            self.log.record("recovery_skipped_file", json!({ "file": unit, "cause": cause }));
        }
        Ok(units)
    }
}
