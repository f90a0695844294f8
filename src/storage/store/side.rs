//! Side files: those outside any unit, such as the queue. Their failures stop no commit, and leave a mark.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::Store;
use super::journal::{ChunkReader, Header, Step, Write};
use crate::codes::DEUCE_CANNOT_WRITE;
use crate::error::{Error, Result};
use crate::fail;
use crate::os::{Access, DiskFile, random_id};

/// Only a side file's failure changes this half of a token, so a later loss cannot hide one that nobody has seen.
const SIDE_HALF: u64 = u32::MAX as u64;

/// Why captured writes may be missing from the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    /// A power cut took some, or recovery left a file alone.
    Writes,
    /// A side file could not be written or synced.
    SideFile,
}

impl Loss {
    /// The graver cause among those that changed a [`Store::loss`] from `seen` to `token`.
    pub fn since(seen: u64, token: u64) -> Self {
        if [0, seen & SIDE_HALF].contains(&(token & SIDE_HALF)) { Self::Writes } else { Self::SideFile }
    }

    fn token_after(self, old: u64, random: u64) -> u64 {
        let fresh = random | (SIDE_HALF + 1) | 1;
        if self == Self::SideFile { fresh } else { (fresh & !SIDE_HALF) | (old & SIDE_HALF) }
    }
}

impl Store {
    /// The header of an empty journal that starts at `end`.
    pub(super) fn next_header(&self, header: &Header, end: u64, loss: Option<Loss>) -> Result<Header> {
        let token = |loss: Loss| random_id(&*self.os).map(|random| loss.token_after(header.loss, random));
        Ok(Header { salt: random_id(&*self.os)?, base: end, loss: loss.map_or(Ok(header.loss), token)? })
    }

    /// For reading, if not for writing: such a file may well hold all that it should, and some systems sync it.
    fn open_side_file(&self, name: &str) -> Result<Option<DiskFile>> {
        self.open_if_present(name)
            .or_else(|error| DiskFile::open(&*self.os, &self.path_of(name), Access::Read).map(Some).or(Err(error)))
    }

    pub(super) fn report_side_failure(&self, name: &str, error: &Error) -> Loss {
        let details = json!({ "file": self.path_of(name), "code": error.code, "cause": error.message });
        self.log.record("repl_enqueue_failure", details);
        Loss::SideFile
    }

    pub(super) fn sync_side_files(&self, names: &BTreeSet<String>) -> Option<Loss> {
        let sync = |name| self.open_side_file(name)?.map_or(Ok(()), |file| file.sync());
        names.iter().filter_map(|name| Some(self.report_side_failure(name, &sync(name).err()?))).max()
    }

    /// Only a failure of the journal is an error.
    pub(super) fn replay_side_files(&self, mut reader: ChunkReader) -> Result<Option<Loss>> {
        let mut files: BTreeMap<String, Result<Option<DiskFile>>> = BTreeMap::new();
        while let Some(chunk) = reader.next(self.journal()?)? {
            let mut file = None;
            for step in chunk.steps() {
                match step? {
                    Step::File { unit: None, name } => {
                        file = Some(files.entry(name.to_owned()).or_insert_with(|| self.open_side_file(name)))
                    }
                    Step::Write(write) => {
                        if let Some(file) = &mut file
                            && let Ok(Some(disk)) = file
                            && let Err(error) = restore(disk, &write)
                        {
                            **file = Err(error);
                        }
                    }
                    _ => file = None,
                }
            }
        }
        Ok(files.iter().filter_map(|(name, file)| Some(self.report_side_failure(name, file.as_ref().err()?))).max())
    }
}

fn restore(disk: &DiskFile, write: &Write) -> Result<()> {
    // A write beyond the end would leave a hole in a file that is not the one it was made for.
    if write.offset > disk.size()? {
        return Ok(());
    }
    if disk.is_writable() {
        return disk.write_at(write.offset, write.bytes);
    }
    let mut found = vec![0; write.bytes.len()];
    if disk.read_at(write.offset, &mut found)? < found.len() || found != write.bytes {
        fail!(DEUCE_CANNOT_WRITE, "{} lacks commits, and may not be written", disk.path().display());
    }
    Ok(())
}
