//! Whether a file holds what the journal's commits could have left in it, and what it is to hold.
//!
//! A commit grows a file when it is journalled, and writes the older bytes when it is applied. So a block holds
//! the state after some commit, then what later commits added to its end, and then nothing or zeros.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::journal::{BLOCK, Guard, Write};
use crate::error::Result;
use crate::os::DiskFile;

pub struct FileHistory {
    disk: DiskFile,
    size: u64,
    blocks: BTreeMap<u64, Block>,
    /// It lacks bytes that it had before these commits.
    pub is_short: bool,
}

struct Block {
    /// What was found, with the writes so far laid over it.
    bytes: Box<[u8; BLOCK]>,
    /// How much of it the file has after those writes.
    length: usize,
    /// The first length that it has had from which on only zeros were found.
    zeros_from: Option<usize>,
    /// The writes so far explain all that was found, or all but zeros from a size that the file once had.
    is_whole: bool,
    is_cut: bool,
}

impl Block {
    fn is_known(&self) -> bool {
        self.is_whole || self.is_cut
    }

    /// `found` is as much of the block as the disk has. `piece` goes at `offset` in it.
    fn add(&mut self, found: &[u8], guard: Guard, offset: usize, piece: &[u8]) {
        let (old_length, end) = (guard.length, offset + piece.len());
        let present = |range: std::ops::Range<usize>| range.start.min(found.len())..range.end.min(found.len());
        if let Some(old) = found.get(..old_length).filter(|old| crc32c::crc32c(old) == guard.before) {
            // Another program may have replaced what the earlier writes put here.
            self.bytes[..old_length].copy_from_slice(old);
            self.is_whole = true;
        }
        self.bytes[offset..end].copy_from_slice(piece);
        self.length = old_length.max(end);

        let (grown, all) = (present(old_length..self.length), present(0..self.length));
        self.is_cut = self.is_known() && found[grown.clone()].iter().all(|byte| *byte == 0);
        self.is_whole &= found[grown.clone()] == self.bytes[grown];
        if self.zeros_from.is_none() && found[present(old_length..BLOCK)].iter().all(|byte| *byte == 0) {
            self.zeros_from = Some(old_length);
        }
        if crc32c::crc32c(&self.bytes[..old_length]) == guard.after {
            self.is_whole |= found[all.clone()] == self.bytes[all];
            // One power cut can keep a block and lose the file's new size, and a second do the opposite.
            let kept = self.zeros_from.map(|length| present(0..length));
            self.is_cut |= kept.is_some_and(|kept| found[kept.clone()] == self.bytes[kept]);
        }
    }
}

impl FileHistory {
    pub fn new(disk: DiskFile) -> Result<Self> {
        Ok(Self { size: disk.size()?, disk, blocks: BTreeMap::new(), is_short: false })
    }

    pub fn add(&mut self, write: &Write) -> Result<()> {
        let first = write.offset / BLOCK as u64 * BLOCK as u64;
        let mut span = vec![0; (write.end().next_multiple_of(BLOCK as u64) - first) as usize];
        let count = self.disk.read_at(first, &mut span)?;
        let mut found_blocks = span[..count].chunks(BLOCK);
        for (start, guard) in (first..write.end()).step_by(BLOCK).zip(write.guards()) {
            let found = found_blocks.next().unwrap_or_default();
            let continues = start.checked_sub(BLOCK as u64).is_some_and(|before| self.blocks.contains_key(&before));
            let block = match self.blocks.entry(start) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    self.is_short |= found.len() < guard.length || (self.size < start && !continues);
                    let mut bytes = Box::new([0; BLOCK]);
                    bytes[..found.len()].copy_from_slice(found);
                    entry.insert(Block { bytes, length: 0, zeros_from: None, is_whole: false, is_cut: false })
                }
            };
            let (from, to) = (write.offset.max(start), write.end().min(start + BLOCK as u64));
            let piece = &write.bytes[(from - write.offset) as usize..(to - write.offset) as usize];
            block.add(found, guard, (from - start) as usize, piece);
        }
        Ok(())
    }

    pub fn has_unknown(&self) -> bool {
        self.blocks.values().any(|block| !block.is_known())
    }

    /// Each block is written once, so that a crash here leaves it in a state that is still known.
    /// An unknown block only gets what it lacks at the end of the file.
    pub fn replay(&self) -> Result<()> {
        for (start, block) in &self.blocks {
            let kept = if block.is_known() { 0 } else { self.size.saturating_sub(*start).min(block.length as u64) };
            self.disk.write_at(start + kept, &block.bytes[kept as usize..block.length])?;
        }
        Ok(())
    }
}
