//! The memo file: values in runs of blocks, handed out by one of three generations of allocator.
//!
//! 1. A file keeps the generation it has, because the vendor frees values by that generation's rules.
//! 2. A free-list entry is validated before it is used. Doubtful space is leaked, which harms nothing.
//! 3. New space starts beyond both the header's `end` and the file's last byte.

mod check;
mod classes;
mod fragments;
mod reference;
mod slabs;
#[cfg(test)]
mod tests;

use std::ops::Range;

use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;
pub use reference::{COMPRESSED_REFERENCE_LENGTH, MemoRef};

use self::classes::Classes;
use super::integers::{array_at, put, u32_at};
use super::{Sink, Source};
use crate::codes::{
    AE_DATA_TOO_LONG, AE_INVALID_MEMO_BLOCK_SIZE, AE_UNRECOGNIZED_VERSION, DEUCE_DAMAGED_MEMO, DEUCE_MEMO_FILE_FULL,
};
use crate::error::Result;
use crate::fail;

/// Bytes in one value.
pub const MEMO_LIMIT: usize = 256 << 20;

const DEFAULT_BLOCK_SIZE: u32 = 256;
const LEAST_BLOCK_SIZE: u32 = 8;
/// For a new file; an existing one may have up to `BLOCK_SIZE_LIMIT`.
pub const NEW_BLOCK_SIZE_LIMIT: u32 = 1024;
const BLOCK_SIZE_LIMIT: u32 = 32_768;
const SHORT_HEADER_LENGTH: u32 = 1024;
const LONG_HEADER_LENGTH: u32 = 4096;
/// How far `end` may lie beyond twice the file's size. It allows for the constant that OpenADS writes.
const GAP_LIMIT_BYTES: u64 = 32 << 20;

const END_OFFSET: usize = 0x000;
const BLOCK_SIZE_OFFSET: usize = 0x006;
const GENERATION_OFFSET: usize = 0x00A;
const ALLOCATION_COUNT_OFFSET: u64 = 0x00D;
/// Where OpenADS keeps its own next free block.
const FOREIGN_END_OFFSET: u64 = 0x014;

/// Generations 0, 1 and 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Generation {
    Fragments,
    Classes,
    Slabs,
}

/// The bytes of an empty memo file of generation 0. A block size of 0 asks for the default.
pub fn create(block_size: u32) -> Result<Vec<u8>> {
    let block_size = if block_size == 0 { DEFAULT_BLOCK_SIZE } else { block_size };
    if !(LEAST_BLOCK_SIZE..=NEW_BLOCK_SIZE_LIMIT).contains(&block_size) {
        fail!(
            AE_INVALID_MEMO_BLOCK_SIZE,
            "a memo block has {LEAST_BLOCK_SIZE} to {NEW_BLOCK_SIZE_LIMIT} bytes, not {block_size}"
        );
    }
    let mut file = vec![0; SHORT_HEADER_LENGTH as usize];
    put(&mut file, END_OFFSET, &SHORT_HEADER_LENGTH.div_ceil(block_size).to_be_bytes());
    put(&mut file, BLOCK_SIZE_OFFSET, &(block_size as u16).to_be_bytes());
    Ok(file)
}

/// What never changes in a memo file. The rest is read from it at each call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoFile {
    pub block_size: u32,
    generation: Generation,
}

impl MemoFile {
    pub fn open(source: &mut impl Source) -> Result<Self> {
        let (name, size) = (source.name(), source.size()?);
        if size < SHORT_HEADER_LENGTH.into() {
            fail!(DEUCE_DAMAGED_MEMO, "{name} is damaged: it ends within its header");
        }
        let header = source.bytes(0, GENERATION_OFFSET + 1)?;
        let block_size = u16::from_be_bytes(array_at(header, BLOCK_SIZE_OFFSET)).into();
        if !(LEAST_BLOCK_SIZE..=BLOCK_SIZE_LIMIT).contains(&block_size) {
            fail!(DEUCE_DAMAGED_MEMO, "{name} is damaged: its block size is {block_size}");
        }
        let generation = match header[GENERATION_OFFSET] {
            0 => Generation::Fragments,
            1 => Generation::Classes,
            2 => Generation::Slabs,
            other => fail!(AE_UNRECOGNIZED_VERSION, "{name} is a memo file of the unknown generation {other}"),
        };
        let file = Self { block_size, generation };
        if size < file.header_length().into() {
            fail!(DEUCE_DAMAGED_MEMO, "{name} is damaged: it ends within its header");
        }
        Ok(file)
    }

    /// The value, uncompressed. NULL gives no bytes.
    pub fn read(&self, source: &mut impl Source, memo: MemoRef) -> Result<Vec<u8>> {
        if memo.is_null() {
            return Ok(Vec::new());
        }
        let MemoRef { block, stored_length, length } = memo;
        if !self.holds(memo, source.size()?) {
            let name = source.name();
            fail!(DEUCE_DAMAGED_MEMO, "{name} holds no value of {stored_length} bytes at block {block}");
        }
        refuse_oversized(source, length.max(stored_length) as usize)?;
        let stored = source.bytes(self.offset(block), stored_length as usize)?;
        if stored_length >= length {
            return Ok(stored.to_vec());
        }
        match decompress_to_vec_zlib_with_limit(stored, length as usize) {
            Ok(content) if content.len() == length as usize => Ok(content),
            _ => {
                let name = source.name();
                fail!(DEUCE_DAMAGED_MEMO, "{name} is damaged: block {block} does not decompress to {length} bytes")
            }
        }
    }

    /// Stores `content`, uncompressed, and frees or reuses `old`. Empty content gives NULL.
    pub fn store(&self, sink: &mut impl Sink, old: MemoRef, content: &[u8]) -> Result<MemoRef> {
        refuse_oversized(sink, content.len())?;
        let length = content.len() as u32;
        let blocks = self.blocks(length);
        // A reference that leads nowhere owns no space, but may be overwritten.
        let owns_space = !old.is_null() && self.holds(old, sink.size()?);
        let old_run = owns_space.then(|| (old.block, self.blocks(old.stored_length)));
        let block = match old_run {
            None if blocks == 0 => return Ok(MemoRef::default()),
            Some((block, old_blocks)) if old_blocks == blocks => block,
            _ => self.reallocate(sink, old_run, blocks)?,
        };
        if blocks > 0 {
            sink.write(self.offset(block), content)?;
        }
        Ok(MemoRef { block, stored_length: length, length })
    }

    /// For after a power cut, when the free lists may offer space that records still refer to.
    pub fn forget_free_space(&self, sink: &mut impl Sink) -> Result<()> {
        let mut space = Space::read(*self, sink)?;
        if !space.has_plausible_end() {
            space.end = space.covered;
        }
        fragments::forget(sink)?;
        if self.generation == Generation::Slabs {
            slabs::forget(sink, &space)?;
        }
        if self.generation != Generation::Fragments {
            // The last value owns its class's greatest size, which may reach beyond the file.
            let slack = Classes::read(sink)?.greatest_slack(space.covered.min(self.blocks(MEMO_LIMIT as u32)));
            space.end = space.end.max(space.covered.saturating_add(slack));
            classes::forget(sink)?;
        }
        space.write_end(sink)
    }

    /// Frees the old run, given as first block and count, then finds `blocks` blocks: at 0 if none.
    fn reallocate(&self, sink: &mut impl Sink, old_run: Option<(u32, u32)>, blocks: u32) -> Result<u32> {
        let mut space = Space::read(*self, sink)?;
        // The refusals come before the first write, so that they leave the old value alone.
        if blocks > 0 {
            space.require_room(sink, blocks)?;
        }
        let block = if self.generation == Generation::Fragments {
            fragments::reallocate(sink, &mut space, old_run, blocks)?
        } else {
            self.reallocate_by_size(sink, &mut space, old_run, blocks)?
        };
        space.write_end(sink)?;
        Ok(block)
    }

    fn reallocate_by_size(
        &self,
        sink: &mut impl Sink,
        space: &mut Space,
        old_run: Option<(u32, u32)>,
        blocks: u32,
    ) -> Result<u32> {
        let is_chunk = |blocks| self.generation == Generation::Slabs && blocks <= slabs::CHUNK_LIMIT;
        let classes = Classes::read(sink)?;
        let class = if blocks == 0 || is_chunk(blocks) { None } else { Some(classes.require(sink, blocks)?) };
        // OpenADS follows no generation's rules, so freeing what it may have written would free its neighbours.
        let foreign_end = read_u32(sink, FOREIGN_END_OFFSET)?;
        match old_run.filter(|&(block, _)| block >= foreign_end) {
            Some((block, old_blocks)) if is_chunk(old_blocks) => slabs::free(sink, space, block, old_blocks)?,
            Some((block, old_blocks)) => classes.free(sink, space, block, old_blocks)?,
            None => {}
        }
        if blocks == 0 {
            return Ok(0);
        }
        if self.generation == Generation::Slabs
            && let Some(count) = sink.bytes(ALLOCATION_COUNT_OFFSET, 1)?[0].checked_add(1)
        {
            sink.write(ALLOCATION_COUNT_OFFSET, &[count])?;
        }
        match class {
            Some(class) => class.allocate(sink, space),
            None => slabs::allocate(sink, space, blocks),
        }
    }

    pub fn header_length(&self) -> u32 {
        if self.generation == Generation::Fragments { SHORT_HEADER_LENGTH } else { LONG_HEADER_LENGTH }
    }

    fn blocks(&self, length: u32) -> u32 {
        length.div_ceil(self.block_size)
    }

    fn offset(&self, block: u32) -> u64 {
        u64::from(block) * u64::from(self.block_size)
    }

    /// Whether the value lies between the header and the end of a file of `size` bytes.
    fn holds(&self, memo: MemoRef, size: u64) -> bool {
        let offset = self.offset(memo.block);
        offset >= self.header_length().into() && offset + u64::from(memo.stored_length) <= size
    }
}

/// The file's extent in blocks, for the length of one call.
struct Space {
    file: MemoFile,
    size: u64,
    /// The first block after the file's last byte.
    covered: u32,
    /// The first block never allocated; at least `covered`.
    end: u32,
    stored_end: u32,
}

impl Space {
    fn read(file: MemoFile, source: &mut impl Source) -> Result<Self> {
        let size = source.size()?;
        let covered = u32::try_from(size.div_ceil(file.block_size.into())).unwrap_or(u32::MAX);
        let stored_end = u32::from_be_bytes(array_at(source.bytes(END_OFFSET as u64, 4)?, 0));
        Ok(Self { file, size, covered, end: stored_end.max(covered), stored_end })
    }

    fn has_plausible_end(&self) -> bool {
        self.file.offset(self.end) <= self.size.saturating_mul(2).saturating_add(GAP_LIMIT_BYTES)
    }

    /// After this, no allocator's rounding can make `end` overflow.
    fn require_room(&self, source: &impl Source, blocks: u32) -> Result<()> {
        if !self.has_plausible_end() {
            let (name, end, covered) = (source.name(), self.end, self.covered);
            fail!(DEUCE_DAMAGED_MEMO, "{name} is damaged: its header counts {end} blocks, and it has {covered}");
        }
        if self.end.checked_add(classes::reserve_limit(blocks) + slabs::GROWTH_LIMIT).is_none() {
            fail!(DEUCE_MEMO_FILE_FULL, "{} is full: it has no block numbers left", source.name());
        }
        Ok(())
    }

    /// The run's blocks, if it starts in the file after the header, and was allocated whole.
    fn run(&self, block: u32, blocks: u32) -> Option<Range<u32>> {
        let end = block.checked_add(blocks)?;
        let first = self.file.blocks(self.file.header_length());
        (blocks > 0 && (first..self.covered).contains(&block) && end <= self.end).then_some(block..end)
    }

    /// Takes new blocks, and gives the first.
    fn grow(&mut self, blocks: u32) -> u32 {
        self.end += blocks;
        self.end - blocks
    }

    fn write_end(&self, sink: &mut impl Sink) -> Result<()> {
        if self.end == self.stored_end {
            return Ok(());
        }
        sink.write(END_OFFSET as u64, &self.end.to_be_bytes())
    }
}

fn refuse_oversized(source: &impl Source, length: usize) -> Result<()> {
    if length > MEMO_LIMIT {
        fail!(AE_DATA_TOO_LONG, "{}: a value of {length} bytes is over the limit of {MEMO_LIMIT}", source.name());
    }
    Ok(())
}

fn read_u32(source: &mut impl Source, offset: u64) -> Result<u32> {
    Ok(u32_at(source.bytes(offset, 4)?, 0))
}

fn write_u32(sink: &mut impl Sink, offset: u64, number: u32) -> Result<()> {
    sink.write(offset, &number.to_le_bytes())
}
