//! Generation 2: small values lie in slabs, aligned areas that each hold chunks of one size.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Space, read_u32, write_u32};
use crate::error::Result;
use crate::format::integers::{array_at, put, u32_at};
use crate::format::{Sink, Source};

/// Blocks in the largest chunk.
pub(super) const CHUNK_LIMIT: u32 = 32;
/// The most blocks by which a new slab advances `end`.
pub(super) const GROWTH_LIMIT: u32 = 2 * SLAB_BLOCKS;

const TABLE_OFFSET: u64 = 0x800;
const SLAB_BLOCKS: u32 = 128;
const SLAB_HEADER_LENGTH: usize = 24;
const SLAB_MARK: u8 = 0xFB;

struct Slab {
    block: u32,
    header_blocks: u32,
    chunk_blocks: u32,
    next: u32,
    /// A bit for each chunk.
    in_use: u128,
}

impl Slab {
    fn empty(space: &Space, block: u32, chunk_blocks: u32) -> Self {
        Self { block, header_blocks: space.file.blocks(SLAB_HEADER_LENGTH as u32), chunk_blocks, next: 0, in_use: 0 }
    }

    /// `None` unless a slab with chunks of this size is there, and agrees with itself.
    fn read(source: &mut impl Source, space: &Space, block: u32, chunk_blocks: u32) -> Result<Option<Self>> {
        let offset = space.file.offset(block);
        let is_placed = block.is_multiple_of(SLAB_BLOCKS) && space.run(block, SLAB_BLOCKS).is_some();
        if !is_placed || offset + SLAB_HEADER_LENGTH as u64 > space.size {
            return Ok(None);
        }
        let header = source.bytes(offset, SLAB_HEADER_LENGTH)?;
        let (next, in_use) = (u32_at(header, 4), u128::from_le_bytes(array_at(header, 8)));
        let slab = Self { next, in_use, ..Self::empty(space, block, chunk_blocks) };
        Ok(Some(slab).filter(|slab| slab.header() == header && in_use & !slab.all_chunks() == 0))
    }

    fn header(&self) -> [u8; SLAB_HEADER_LENGTH] {
        let mut header = [0; SLAB_HEADER_LENGTH];
        let counts = [self.chunk_count(), self.in_use.count_ones(), self.chunk_blocks];
        header[0] = SLAB_MARK;
        put(&mut header, 1, &counts.map(|count| count as u8));
        put(&mut header, 4, &self.next.to_le_bytes());
        put(&mut header, 8, &self.in_use.to_le_bytes());
        header
    }

    fn write(&self, sink: &mut impl Sink, space: &Space) -> Result<()> {
        sink.write(space.file.offset(self.block), &self.header())
    }

    fn chunk_count(&self) -> u32 {
        (SLAB_BLOCKS - self.header_blocks) / self.chunk_blocks
    }

    fn all_chunks(&self) -> u128 {
        (1 << self.chunk_count()) - 1
    }

    fn is_full(&self) -> bool {
        self.in_use == self.all_chunks()
    }

    fn chunk_block(&self, chunk: u32) -> u32 {
        self.block + self.header_blocks + chunk * self.chunk_blocks
    }
}

pub(super) fn allocate(sink: &mut impl Sink, space: &mut Space, chunk_blocks: u32) -> Result<u32> {
    let head = read_u32(sink, head_offset(chunk_blocks))?;
    let mut slab = match Slab::read(sink, space, head, chunk_blocks)? {
        Some(slab) if !slab.is_full() => slab,
        _ => {
            let block = space.end.next_multiple_of(SLAB_BLOCKS);
            // The vendor leaves one block unused after a slab.
            space.end = block + SLAB_BLOCKS + 1;
            sink.write(space.file.offset(block + SLAB_BLOCKS) - 1, &[0])?;
            Slab::empty(space, block, chunk_blocks)
        }
    };
    let chunk = slab.in_use.trailing_ones();
    slab.in_use |= 1 << chunk;
    let new_head = if slab.is_full() { std::mem::take(&mut slab.next) } else { slab.block };
    if new_head != head {
        write_u32(sink, head_offset(chunk_blocks), new_head)?;
    }
    slab.write(sink, space)?;
    Ok(slab.chunk_block(chunk))
}

pub(super) fn free(sink: &mut impl Sink, space: &Space, block: u32, chunk_blocks: u32) -> Result<()> {
    let Some(mut slab) = Slab::read(sink, space, block - block % SLAB_BLOCKS, chunk_blocks)? else { return Ok(()) };
    let Some(chunk) = (0..slab.chunk_count()).find(|&chunk| slab.chunk_block(chunk) == block) else { return Ok(()) };
    if slab.is_full() {
        let head = read_u32(sink, head_offset(chunk_blocks))?;
        slab.next = if head == slab.block { 0 } else { head };
        write_u32(sink, head_offset(chunk_blocks), slab.block)?;
    }
    slab.in_use &= !(1 << chunk);
    slab.write(sink, space)
}

/// Marks each listed slab as full. One that has room but is not listed needs nothing: only freeing
/// a chunk of a full slab lists it again.
pub(super) fn forget(sink: &mut impl Sink, space: &Space) -> Result<()> {
    for slab in listed(sink, space)? {
        Slab { next: 0, in_use: slab.all_chunks(), ..slab }.write(sink, space)?;
    }
    (1..=CHUNK_LIMIT).try_for_each(|chunk_blocks| write_u32(sink, head_offset(chunk_blocks), 0))
}

/// The blocks that `allocate` would write: the headers and free chunks of the listed slabs.
pub(super) fn free_runs(source: &mut impl Source, space: &Space) -> Result<Vec<Range<u32>>> {
    let mut runs = Vec::new();
    for slab in listed(source, space)? {
        runs.push(slab.block..slab.chunk_block(0));
        let free_chunks = (0..slab.chunk_count()).filter(|chunk| slab.in_use & (1 << chunk) == 0);
        runs.extend(free_chunks.map(|chunk| slab.chunk_block(chunk)..slab.chunk_block(chunk + 1)));
    }
    Ok(runs)
}

fn listed(source: &mut impl Source, space: &Space) -> Result<Vec<Slab>> {
    let (mut slabs, mut seen) = (Vec::new(), FxHashSet::default());
    for chunk_blocks in 1..=CHUNK_LIMIT {
        let mut block = read_u32(source, head_offset(chunk_blocks))?;
        while let Some(slab) = Slab::read(source, space, block, chunk_blocks)?
            && seen.insert(block)
        {
            block = slab.next;
            slabs.push(slab);
        }
    }
    Ok(slabs)
}

/// Each entry of the table is a chunk size, then the first slab with room.
fn head_offset(chunk_blocks: u32) -> u64 {
    TABLE_OFFSET + u64::from(chunk_blocks - 1) * 8 + 4
}
