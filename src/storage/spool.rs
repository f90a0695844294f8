//! Bytes that are appended and read back, in memory while they are few and in a temporary file beyond that.

use std::path::PathBuf;
use std::sync::Arc;

use super::store::Store;
use crate::codes::{AE_ALLOCATION_FAILED, DEUCE_INTERNAL};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::{Access, DiskFile, Os, random_id};

const MEMORY_BYTES: usize = 16 << 20;

pub struct Spool {
    os: Arc<dyn Os>,
    folder: PathBuf,
    spill: Option<DiskFile>,
    spilled: u64,
    memory: Vec<u8>,
    memory_limit_bytes: usize,
}

impl Spool {
    pub fn new(store: &Store) -> Self {
        Self::in_folder(store.os().clone(), store.folder().to_owned())
    }

    pub fn in_folder(os: Arc<dyn Os>, folder: PathBuf) -> Self {
        Self { os, folder, spill: None, spilled: 0, memory: Vec::new(), memory_limit_bytes: MEMORY_BYTES }
    }

    /// An empty one that spills to the same folder.
    pub fn another(&self) -> Self {
        Self::in_folder(self.os.clone(), self.folder.clone())
    }

    pub fn with_memory_limit(self, memory_limit_bytes: usize) -> Self {
        Self { memory_limit_bytes, ..self }
    }

    pub fn size(&self) -> u64 {
        self.spilled + self.memory.len() as u64
    }

    pub fn clear(&mut self) {
        self.memory.clear();
        self.memory.shrink_to(1 << 20);
        (self.spill, self.spilled) = (None, 0);
    }

    /// Returns where the bytes are kept.
    pub fn keep(&mut self, bytes: &[u8]) -> Result<u64> {
        let at = self.size();
        if self.memory.len() + bytes.len() <= self.memory_limit_bytes {
            self.memory.extend_from_slice(bytes);
            return Ok(at);
        }
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => {
                let path = self.folder.join(format!("deuce-{:016x}.spill", random_id(&*self.os)?));
                let file = DiskFile::open(&*self.os, &path, Access::CreatePrivate)?;
                // Without a name it goes with the handle, however the process ends.
                let _ = self.os.remove(&path);
                none.insert(file)
            }
        };
        spill.write_at(self.spilled, &self.memory)?;
        spill.write_at(at, bytes)?;
        self.spilled = at + bytes.len() as u64;
        self.memory.clear();
        Ok(at)
    }

    /// Replaces `out` with kept bytes.
    pub fn fetch(&self, at: u64, length: usize, out: &mut Vec<u8>) -> Result<()> {
        if at.saturating_add(length as u64) > self.size() {
            fail!(DEUCE_INTERNAL, "bytes were read that were never kept");
        }
        out.clear();
        make_room(out, length)?;
        let on_disk = self.spilled.saturating_sub(at).min(length as u64) as usize;
        if let (1.., Some(spill)) = (on_disk, &self.spill) {
            out.resize(on_disk, 0);
            spill.read_exact_at(at, out)?;
        }
        out.extend_from_slice(&self.memory[at.saturating_sub(self.spilled) as usize..][..length - on_disk]);
        Ok(())
    }
}

/// For sizes that users choose: running out of memory must be an error, and not the end of the host.
pub fn make_room(bytes: &mut Vec<u8>, more: usize) -> Result<()> {
    bytes
        .try_reserve(more)
        .map_err(|_| Error::new(AE_ALLOCATION_FAILED, format!("there is no memory for {more} more bytes")))
}
