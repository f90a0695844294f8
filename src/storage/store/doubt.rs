//! Syncs that may have failed unnoticed, or never happened, because their process died.
//!
//! After a failed sync the system may hold the pages as clean, and then a second sync proves nothing. So a word
//! is set before a sync and cleared after it, and whoever finds it set writes the bytes again before syncing.

use std::ops::Range;

use super::control::Word;
use super::journal::{BLOCK, CHUNK_BYTES, ChunkReader, Step};
use super::{Loss, Store};
use crate::error::Result;
use crate::os::{DiskFile, sync_folder_of};

/// In `Word::SYNCING`: what the journal's commits wrote is in doubt, and what a rebuild wrote.
pub const COMMITS: u64 = 1;
pub const REBUILD: u64 = 2;

/// Writes again what the file holds in the range.
pub fn rewrite(file: &DiskFile, range: Range<u64>) -> Result<()> {
    let mut bytes = Vec::new();
    for start in range.clone().step_by(CHUNK_BYTES) {
        bytes.resize((range.end - start).min(CHUNK_BYTES as u64) as usize, 0);
        let count = file.read_at(start, &mut bytes)?;
        file.write_at(start, &bytes[..count])?;
    }
    Ok(())
}

impl Store {
    /// Syncs, between checkpoints, a file that the journal may name. The caller holds the commit lock.
    pub fn sync_early(&self, file: &DiskFile) -> Result<()> {
        self.doubt_until(|| file.sync())
    }

    pub(super) fn doubt_until(&self, sync: impl FnOnce() -> Result<()>) -> Result<()> {
        let control = self.control()?;
        let doubt = control.get(Word::SYNCING)?;
        control.set(Word::SYNCING, doubt | COMMITS)?;
        sync()?;
        control.set(Word::SYNCING, doubt)
    }

    /// Writes again all that the commits wrote, to side files and to the units that are ours.
    pub(super) fn rewrite_commits(
        &self,
        mut reader: ChunkReader,
        is_ours: impl Fn(&str) -> bool,
    ) -> Result<Option<Loss>> {
        let mut loss = None;
        while let Some(chunk) = reader.next(self.journal()?)? {
            let mut named = None;
            for step in chunk.steps() {
                let write = match step? {
                    Step::File { unit, name } => {
                        named = unit.is_none_or(&is_ours).then(|| (unit, name, self.open_if_present(name)));
                        continue;
                    }
                    Step::Write(write) => write,
                    Step::Mark { .. } => continue,
                };
                let Some((unit, name, file)) = &named else { continue };
                let rewritten = match file {
                    Ok(file) => file.as_ref().map_or(Ok(()), |file| rewrite(file, write.offset..write.end())),
                    Err(error) => Err(error.clone()),
                };
                match (rewritten, unit) {
                    (Err(error), None) if loss.is_none() => loss = Some(self.report_side_failure(name, &error)),
                    (Err(error), Some(_)) => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(loss)
    }

    /// Runs work that creates a unit's files or changes its header, and syncs them itself. Others can see the
    /// outcome before that sync, and must not commit on top of it.
    pub fn bypass(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let control = self.control()?;
        control.update(Word::BYPASSES, |count| count.saturating_add(1))?;
        work()?;
        // A count that stays too high only costs syncs.
        let _ = control.update(Word::BYPASSES, |count| count.saturating_sub(1));
        Ok(())
    }

    /// Comes before a unit is opened, under the commit lock.
    pub(super) fn finish_bypasses(&self, main: &DiskFile) -> Result<()> {
        if self.control()?.get(Word::BYPASSES)? == 0 || !main.is_writable() {
            return Ok(());
        }
        rewrite(main, 0..BLOCK as u64)?;
        self.sync_early(main)?;
        sync_folder_of(&*self.os, main.path())
    }
}
