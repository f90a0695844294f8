//! The pages that a draft has written, and the journal's writes that they become.

use std::ops::Range;

use super::cache::PAGE;
use super::journal::{BLOCK, Write};
use crate::format::Packer;

/// Adjacent bytes are journalled, and later written, in runs of up to this size.
pub const RUN_BYTES: usize = 256 << 10;
/// Enough for a transaction of a few hundred scattered rows to allocate none.
pub const SPARE_PAGES: usize = 256;
const BLOCKS: usize = PAGE / BLOCK;

/// What a draft has done to one block.
#[derive(Clone, Copy, Default)]
struct Touch {
    /// From the first byte written to the last, as places in the page.
    start: u16,
    end: u16,
    /// Of the block before the draft.
    old_crc: u32,
}

pub struct DraftPage {
    pub bytes: [u8; PAGE],
    touches: [Touch; BLOCKS],
    /// A bit for each block that was written. A page with none only shows pending commits.
    written: u8,
}

pub type SparePages = Vec<Box<DraftPage>>;

impl DraftPage {
    pub fn of(bytes: &[u8; PAGE], spare: &mut SparePages) -> Box<Self> {
        let Some(mut page) = spare.pop() else {
            return Box::new(Self { bytes: *bytes, touches: Default::default(), written: 0 });
        };
        page.bytes.copy_from_slice(bytes);
        page.written = 0;
        page
    }

    pub fn is_written(&self) -> bool {
        self.written != 0
    }

    /// As much of a block as lies among the first `stored` bytes of the page.
    fn block(&self, block: usize, stored: usize) -> &[u8] {
        &self.bytes[stored.min(block * BLOCK)..stored.min((block + 1) * BLOCK)]
    }

    /// The file had `stored` bytes of the page before the draft.
    pub fn write(&mut self, start: usize, piece: &[u8], stored: usize) {
        let end = start + piece.len();
        for block in start / BLOCK..end.div_ceil(BLOCK) {
            let (start, end) = (start.max(block * BLOCK) as u16, end.min((block + 1) * BLOCK) as u16);
            self.touches[block] = match self.touches[block] {
                old if self.written & 1 << block != 0 => {
                    Touch { start: start.min(old.start), end: end.max(old.end), ..old }
                }
                _ => Touch { start, end, old_crc: crc32c::crc32c(self.block(block, stored)) },
            };
            self.written |= 1 << block;
        }
        self.bytes[start..end].copy_from_slice(piece);
    }

    /// The first block that was written, and its written bytes.
    fn first_written(&self) -> (usize, Range<usize>) {
        let block = self.written.trailing_zeros() as usize % BLOCKS;
        (block, self.touches[block].start.into()..self.touches[block].end.into())
    }
}

/// How much of page `number` lies in a file of `size` bytes.
pub fn stored_bytes(number: u64, size: u64) -> usize {
    size.saturating_sub(number * PAGE as u64).min(PAGE as u64) as usize
}

/// A page as it was before the draft, and each range that was written to it.
pub struct Traced {
    pub original: Box<[u8; PAGE]>,
    pub ranges: Vec<Range<usize>>,
}

impl Traced {
    /// One page for each written range, as it is once that range and those before it are written.
    pub fn split(mut self, page: &DraftPage, stored: usize, spare: &mut SparePages) -> Vec<Box<DraftPage>> {
        self.ranges.sort_unstable_by_key(|range| range.start);
        self.ranges.dedup_by(|next, kept| {
            let is_joined = next.start <= kept.end;
            kept.end = if is_joined { kept.end.max(next.end) } else { kept.end };
            is_joined
        });
        let step = |written: Range<usize>| {
            let mut step = DraftPage::of(&self.original, spare);
            step.write(written.start, &page.bytes[written.clone()], stored);
            self.original[written.clone()].copy_from_slice(&page.bytes[written]);
            step
        };
        self.ranges.into_iter().map(step).collect()
    }
}

/// A draft's writes to one file, in ascending order. Their pages are freed on the way.
#[derive(Default)]
pub struct Writes {
    /// The next one last. Each has a block that was written.
    pages: Vec<(u64, Box<DraftPage>)>,
    old_size: u64,
    run: Vec<u8>,
    guards: Vec<u8>,
}

impl Writes {
    /// Starts on a file that had `old_size` bytes before the draft.
    pub fn begin(&mut self, pages: impl Iterator<Item = (u64, Box<DraftPage>)>, old_size: u64) {
        self.pages.clear();
        self.pages.extend(pages.filter(|(_, page)| page.is_written()));
        self.pages.sort_unstable_by_key(|(number, page)| std::cmp::Reverse((*number, page.first_written().1.start)));
        self.old_size = old_size;
    }

    pub fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    pub fn clear(&mut self) {
        self.pages.clear();
        self.pages.shrink_to(SPARE_PAGES);
    }

    pub fn next_run(&mut self, spare: &mut SparePages) -> Option<Write<'_>> {
        let offset =
            self.pages.last().map(|(number, page)| number * PAGE as u64 + page.first_written().1.start as u64)?;
        self.run.clear();
        self.guards.clear();
        while self.run.len() < RUN_BYTES
            && let Some((number, page)) = self.pages.last_mut()
            && let (block, written) = page.first_written()
            && *number * PAGE as u64 + written.start as u64 == offset + self.run.len() as u64
        {
            self.run.put(&page.bytes[written]);
            let old = page.block(block, stored_bytes(*number, self.old_size));
            if !old.is_empty() {
                self.guards.put_u32(page.touches[block].old_crc);
                self.guards.put_u32(crc32c::crc32c(old));
            }
            if (1..BLOCK).contains(&old.len()) {
                self.guards.put_u16(old.len() as u16);
            }
            page.written &= !(1 << block);
            let finished = self.pages.pop_if(|(_, page)| !page.is_written());
            spare.extend(finished.filter(|_| spare.len() < SPARE_PAGES).map(|(_, page)| page));
        }
        let inside = self.old_size.saturating_sub(offset).min(self.run.len() as u64) as usize;
        Some(Write { offset, inside, guards: &self.guards, bytes: &self.run })
    }
}
