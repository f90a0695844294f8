//! Generations 1 and 2: size classes, each with a chain of free runs of its greatest size.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Space, read_u32, write_u32};
use crate::codes::DEUCE_DAMAGED_MEMO;
use crate::error::Result;
use crate::fail;
use crate::format::integers::u32_at;
use crate::format::{Sink, Source};

const TABLE_OFFSET: u64 = 0x400;
const CLASS_COUNT: usize = 128;
/// Of a table entry (least size, first run) and of the start of a free run (size, next run).
const ENTRY_LENGTH: usize = 8;

/// The most that a sound class reserves for a value. Real ones add about 15 percent.
pub(super) fn reserve_limit(blocks: u32) -> u32 {
    blocks.saturating_mul(2).saturating_add(128)
}

/// The least size of each class, as far as they rise.
pub(super) struct Classes(Vec<u32>);

#[derive(Clone, Copy)]
pub(super) struct Class {
    /// `None` for the last class, which has no greatest size, so that its runs cannot be reused.
    head_offset: Option<u64>,
    reserved: u32,
}

impl Classes {
    pub(super) fn read(source: &mut impl Source) -> Result<Self> {
        let table = source.bytes(TABLE_OFFSET, CLASS_COUNT * ENTRY_LENGTH)?;
        let mut sizes: Vec<_> = table.chunks(ENTRY_LENGTH).map(|entry| u32_at(entry, 0)).collect();
        let rising = 1 + sizes.windows(2).take_while(|pair| pair[0] < pair[1]).count();
        // Unused entries may follow, but a size that falls among real ones is damage.
        let is_sound = sizes[rising..].iter().all(|&size| size == 0 || size == sizes[rising - 1]);
        sizes.truncate(if is_sound && rising > 1 { rising } else { 0 });
        Ok(Self(sizes))
    }

    pub(super) fn require(&self, source: &impl Source, blocks: u32) -> Result<Class> {
        match self.find(blocks) {
            Some(class) => Ok(class),
            None => fail!(DEUCE_DAMAGED_MEMO, "{} is damaged: it has no size class for {blocks} blocks", source.name()),
        }
    }

    pub(super) fn free(&self, sink: &mut impl Sink, space: &Space, block: u32, blocks: u32) -> Result<()> {
        let Some(class @ Class { head_offset: Some(head_offset), reserved }) = self.find(blocks) else { return Ok(()) };
        let head = read_u32(sink, head_offset)?;
        if head == block || space.run(block, reserved).is_none() {
            return Ok(());
        }
        let next = if class.next_run(sink, space, head)?.is_some() { head } else { 0 };
        sink.write(space.file.offset(block), [reserved.to_le_bytes(), next.to_le_bytes()].as_flattened())?;
        write_u32(sink, head_offset, block)
    }

    /// The most by which a class can round up a value of at most `blocks`.
    pub(super) fn greatest_slack(&self, blocks: u32) -> u32 {
        let sizes = self.0.iter().take_while(|&&least| least <= blocks);
        sizes.filter_map(|&least| Some(self.find(least)?.reserved - least)).max().unwrap_or(0)
    }

    /// The runs that `allocate` would hand out.
    pub(super) fn free_runs(&self, source: &mut impl Source, space: &Space) -> Result<Vec<Range<u32>>> {
        let (mut runs, mut seen) = (Vec::new(), FxHashSet::default());
        for class in self.0.iter().filter_map(|&least| self.find(least)) {
            let Some(head_offset) = class.head_offset else { continue };
            let mut block = read_u32(source, head_offset)?;
            while let Some(next) = class.next_run(source, space, block)?
                && seen.insert(block)
            {
                runs.push(block..block + class.reserved);
                block = next;
            }
        }
        Ok(runs)
    }

    fn find(&self, blocks: u32) -> Option<Class> {
        let index = self.0.partition_point(|&least| least <= blocks).checked_sub(1)?;
        let class = match self.0.get(index + 1) {
            Some(next_least) => Class { head_offset: Some(head_offset(index)), reserved: next_least - 1 },
            None => Class { head_offset: None, reserved: blocks },
        };
        (class.reserved <= reserve_limit(blocks)).then_some(class)
    }
}

impl Class {
    pub(super) fn allocate(self, sink: &mut impl Sink, space: &mut Space) -> Result<u32> {
        if let Some(head_offset) = self.head_offset {
            let head = read_u32(sink, head_offset)?;
            if let Some(next) = self.next_run(sink, space, head)? {
                write_u32(sink, head_offset, next)?;
                // A short value would leave the size in place, and a chain that loops could then reach it again.
                write_u32(sink, space.file.offset(head), 0)?;
                return Ok(head);
            }
            if head != 0 {
                write_u32(sink, head_offset, 0)?;
            }
        }
        Ok(space.grow(self.reserved))
    }

    /// The link in the run at `block`, if that is a free run of this class.
    fn next_run(self, source: &mut impl Source, space: &Space, block: u32) -> Result<Option<u32>> {
        let offset = space.file.offset(block);
        if space.run(block, self.reserved).is_none() || offset + ENTRY_LENGTH as u64 > source.size()? {
            return Ok(None);
        }
        let start = source.bytes(offset, ENTRY_LENGTH)?;
        Ok(Some(u32_at(start, 4)).filter(|&next| u32_at(start, 0) == self.reserved && next != block))
    }
}

pub(super) fn forget(sink: &mut impl Sink) -> Result<()> {
    let mut table = sink.bytes(TABLE_OFFSET, CLASS_COUNT * ENTRY_LENGTH)?.to_vec();
    table.chunks_mut(ENTRY_LENGTH).for_each(|entry| entry[4..].fill(0));
    sink.write(TABLE_OFFSET, &table)
}

fn head_offset(index: usize) -> u64 {
    TABLE_OFFSET + (index * ENTRY_LENGTH + 4) as u64
}
