//! The open files as one operation sees them.
//!
//! A reader sees the cache alone. A draft sees on top of it the commits that are journalled but not yet
//! applied, and on top of those its own writes.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::cache::{CachedFile, PAGE, pieces};
use super::journal::{BLOCK, Write};
use super::{FileId, Latch, UnitId};
use crate::codes::{AE_ALLOCATION_FAILED, DEUCE_CANNOT_READ, DEUCE_INTERNAL};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Packer, Sink, Source};
use crate::os::{DiskFile, Sharing};

/// The most that one commit may write to tables, memo files and indexes together.
pub const COMMIT_LIMIT_BYTES: u64 = if cfg!(target_pointer_width = "64") { 4 << 30 } else { 768 << 20 };
/// Adjacent pages are journalled, and later written, in runs of up to this size.
const RUN_BYTES: usize = 256 << 10;
const SPARE_PAGES: usize = 64;

struct DraftPage {
    bytes: [u8; PAGE],
    /// Empty for a page that only shows pending commits.
    written: Range<usize>,
    /// For each block that `written` touches, its CRC before the draft.
    old_crcs: [u32; PAGE / BLOCK],
}

type SparePages = Vec<Box<DraftPage>>;

/// A page as it was before the draft, and each range that was written to it.
struct Traced {
    original: Box<[u8; PAGE]>,
    ranges: Vec<Range<usize>>,
}

struct PendingWrite {
    offset: u64,
    bytes: Range<usize>,
}

pub struct OpenFile {
    pub cache: CachedFile,
    pub unit: UnitId,
    /// As the journal names it.
    pub name: String,
    drafted: FxHashMap<u64, Box<DraftPage>>,
    pending: Vec<PendingWrite>,
    /// The size before the draft's first write, and after its last.
    sizes: Option<(u64, u64)>,
    pub latch: Option<Latch>,
    /// Present if the bytes between two writes to a page must be left alone.
    traced: Option<FxHashMap<u64, Traced>>,
}

pub struct Pages {
    files: Vec<Option<OpenFile>>,
    /// Files with pending or drafted writes.
    overlaid: Vec<FileId>,
    pending_bytes: Vec<u8>,
    spare: SparePages,
    drafted_count: u64,
    /// At least the number of cached pages.
    cached_count: usize,
    budget_pages: usize,
    scratch: Vec<u8>,
    /// The latches that are held, and how further ones are taken.
    latched: Vec<(FileId, u64)>,
    latch_sharing: Sharing,
    /// Set when anything comes from the disk, where a writer may be at work.
    pub touched_disk: bool,
}

fn blocks(bytes: &Range<usize>) -> Range<usize> {
    bytes.start / BLOCK..bytes.end.div_ceil(BLOCK)
}

/// As much of a block of page `number` as lies in a file of `size` bytes.
fn block_within(page: &[u8; PAGE], number: u64, block: usize, size: u64) -> &[u8] {
    let length = size.saturating_sub(number * PAGE as u64 + (block * BLOCK) as u64).min(BLOCK as u64);
    &page[block * BLOCK..][..length as usize]
}

#[cold]
fn closed() -> Error {
    Error::new(DEUCE_INTERNAL, "a closed file was used")
}

impl Pages {
    pub fn new(budget_bytes: usize) -> Self {
        Self {
            files: Vec::new(),
            overlaid: Vec::new(),
            pending_bytes: Vec::new(),
            spare: Vec::new(),
            drafted_count: 0,
            cached_count: 0,
            budget_pages: (budget_bytes / PAGE).max(32),
            scratch: Vec::new(),
            latched: Vec::new(),
            latch_sharing: Sharing::Shared,
            touched_disk: false,
        }
    }

    pub fn add(&mut self, unit: UnitId, name: String, disk: DiskFile) -> FileId {
        let cache = CachedFile::new(disk);
        let (drafted, pending) = Default::default();
        let file = OpenFile { cache, unit, name, drafted, pending, sizes: None, latch: None, traced: None };
        FileId(super::insert_in_gap(&mut self.files, file))
    }

    pub fn remove(&mut self, id: FileId) {
        self.overlaid.retain(|other| *other != id);
        self.latched.retain(|(other, _)| *other != id);
        self.files[id.0] = None;
    }

    pub(super) fn write_exactly(&mut self, id: FileId) -> Result<()> {
        self.get(id)?.traced.get_or_insert_default();
        Ok(())
    }

    pub(super) fn latch_for_writing(&mut self) {
        self.latch_sharing = Sharing::Exclusive;
    }

    /// Waits for the file's latch, if it has one that concerns us.
    #[inline]
    pub(super) fn latch(&mut self, id: FileId) -> Result<()> {
        let Some(Latch { offset, binds_readers }) = self.get(id)?.latch else { return Ok(()) };
        let sharing = if self.disk(id)?.is_writable() { self.latch_sharing } else { Sharing::Shared };
        if (binds_readers || sharing == Sharing::Exclusive) && self.latched.iter().all(|(other, _)| *other != id) {
            self.disk(id)?.lock(offset, 1, sharing)?;
            self.latched.push((id, offset));
            self.get(id)?.cache.forget();
        }
        // Taken before any page, the size promises no more than the pages have, whatever others append.
        self.get(id)?.cache.size().map(drop)
    }

    pub(super) fn release_latches(&mut self) {
        self.latch_sharing = Sharing::Shared;
        while let Some((id, offset)) = self.latched.pop() {
            self.disk(id).into_iter().for_each(|disk| disk.unlock(offset, 1));
        }
    }

    #[inline]
    pub fn get(&mut self, id: FileId) -> Result<&mut OpenFile> {
        self.files.get_mut(id.0).and_then(Option::as_mut).ok_or_else(closed)
    }

    pub fn disk(&self, id: FileId) -> Result<&DiskFile> {
        self.files.get(id.0).and_then(Option::as_ref).map(|file| &file.cache.disk).ok_or_else(closed)
    }

    pub fn find(&self, name: &str) -> Option<FileId> {
        self.files.iter().position(|file| file.as_ref().is_some_and(|file| file.name == name)).map(FileId)
    }

    #[inline]
    pub fn file(&mut self, id: FileId) -> FileView<'_> {
        FileView { pages: self, id }
    }

    fn overlay(&mut self, id: FileId) {
        if !self.overlaid.contains(&id) {
            self.overlaid.push(id);
        }
    }

    pub fn add_pending(&mut self, id: FileId, write: &Write) -> Result<()> {
        let start = self.pending_bytes.len();
        self.pending_bytes.put(write.bytes);
        self.get(id)?.pending.push(PendingWrite { offset: write.offset, bytes: start..start + write.bytes.len() });
        self.overlay(id);
        Ok(())
    }

    pub fn is_pending(&mut self, id: FileId, range: Range<u64>) -> Result<bool> {
        Ok(self.get(id)?.pending.iter().any(|write| write.offset < range.end && range.start < write.end()))
    }

    /// Drops all that is pending or drafted.
    pub fn end_draft(&mut self) {
        for id in self.overlaid.drain(..) {
            let Some(file) = &mut self.files[id.0] else { continue };
            let room = SPARE_PAGES - self.spare.len();
            self.spare.extend(file.drafted.drain().map(|(_, page)| page).take(room));
            file.drafted.shrink_to(SPARE_PAGES);
            file.pending.clear();
            file.traced.iter_mut().for_each(FxHashMap::clear);
            file.sizes = None;
        }
        self.pending_bytes.clear();
        self.drafted_count = 0;
        self.scratch.shrink_to(RUN_BYTES);
    }

    pub fn written_files(&self) -> Vec<FileId> {
        let is_written = |id: &FileId| self.files[id.0].as_ref().is_some_and(|file| file.sizes.is_some());
        self.overlaid.iter().copied().filter(is_written).collect()
    }

    pub fn drafted_bytes(&self) -> u64 {
        self.drafted_count * PAGE as u64
    }

    /// Takes the draft's writes to a file out of it.
    pub fn take_writes(&mut self, id: FileId) -> Result<Writes> {
        let file = self.get(id)?;
        let old_size = file.sizes.map_or(0, |(old_size, _)| old_size);
        let mut pages: Vec<_> = file.drafted.drain().filter(|(_, page)| !page.written.is_empty()).collect();
        if let Some(traced) = &mut file.traced {
            let split =
                |(number, page): (u64, Box<DraftPage>)| Some(traced.remove(&number)?.split(number, &page, old_size));
            pages = pages.into_iter().filter_map(split).flatten().collect();
        }
        pages.sort_unstable_by_key(|(number, page)| std::cmp::Reverse((*number, page.written.start)));
        let (spare, run) = (std::mem::take(&mut self.spare), std::mem::take(&mut self.scratch));
        Ok(Writes { pages, old_size, spare, run, guards: Vec::new() })
    }

    pub fn recycle(&mut self, writes: Writes) {
        (self.spare, self.scratch) = (writes.spare, writes.run);
    }

    fn ensure_cached(&mut self, id: FileId, number: u64) -> Result<()> {
        if self.get(id)?.cache.has(number) {
            return Ok(());
        }
        while self.cached_count >= self.budget_pages {
            let caches = self.files.iter_mut().flatten().map(|file| &mut file.cache);
            let kept: usize = caches.map(|cache| (cache.sweep(), cache.page_count()).1).sum();
            // Sweeping again empties the cache, which is better than sweeping at every miss.
            self.cached_count = if kept > self.budget_pages / 8 * 7 { self.budget_pages } else { kept };
        }
        self.touched_disk = true;
        self.latch(id)?;
        self.cached_count += self.get(id)?.cache.load(number)?;
        Ok(())
    }

    /// The size with pending commits, but without the draft.
    fn committed_size(&mut self, id: FileId) -> Result<u64> {
        self.touched_disk = true;
        self.latch(id)?;
        let file = self.get(id)?;
        Ok(file.pending.iter().map(PendingWrite::end).fold(file.cache.size()?, u64::max))
    }

    fn size(&mut self, id: FileId) -> Result<u64> {
        self.get(id)?.sizes.map_or_else(|| self.committed_size(id), |(_, size)| Ok(size))
    }

    fn draft_page(&mut self, id: FileId, number: u64) -> Result<&mut DraftPage> {
        if !self.get(id)?.drafted.contains_key(&number) {
            if self.drafted_bytes() >= COMMIT_LIMIT_BYTES {
                fail!(AE_ALLOCATION_FAILED, "one commit may write at most {} MB", COMMIT_LIMIT_BYTES >> 20);
            }
            let blank = || Box::new(DraftPage { bytes: [0; PAGE], written: 0..0, old_crcs: [0; PAGE / BLOCK] });
            let mut page = self.spare.pop().unwrap_or_else(blank);
            let is_stored = number * (PAGE as u64) < self.get(id)?.cache.size()?;
            if is_stored {
                self.ensure_cached(id, number)?;
            }
            let file = self.files[id.0].as_mut().ok_or_else(closed)?;
            page.bytes = file.cache.page(number).filter(|_| is_stored).map_or([0; PAGE], |stored| stored.bytes);
            page.written = 0..0;
            for write in file.pending.iter().filter(|write| write.touches(number)) {
                for (_, start, piece) in
                    pieces(write.offset, &self.pending_bytes[write.bytes.clone()]).filter(|piece| piece.0 == number)
                {
                    page.bytes[start..start + piece.len()].copy_from_slice(piece);
                }
            }
            file.drafted.insert(number, page);
            self.drafted_count += 1;
        }
        self.get(id)?.drafted.get_mut(&number).map(Box::as_mut).ok_or_else(closed)
    }

    /// As much of the page as the file has.
    #[inline]
    fn page(&mut self, id: FileId, number: u64) -> Result<&[u8]> {
        if !self.overlaid.is_empty() {
            let file = self.get(id)?;
            if file.drafted.contains_key(&number) || file.pending.iter().any(|write| write.touches(number)) {
                let length = self.size(id)?.saturating_sub(number * PAGE as u64).min(PAGE as u64);
                return Ok(&self.draft_page(id, number)?.bytes[..length as usize]);
            }
        }
        self.ensure_cached(id, number)?;
        let page = self.get(id)?.cache.page(number).ok_or_else(closed)?;
        Ok(&page.bytes[..page.length])
    }

    fn write(&mut self, id: FileId, offset: u64, bytes: &[u8]) -> Result<()> {
        let size = self.size(id)?;
        let old_size = self.get(id)?.sizes.map_or(size, |(old_size, _)| old_size);
        self.overlay(id);
        self.get(id)?.sizes = Some((old_size, size.max(offset + bytes.len() as u64)));
        for (number, start, piece) in pieces(offset, bytes) {
            let range = start..start + piece.len();
            if self.get(id)?.traced.is_some() {
                self.trace(id, number, range.clone())?;
            }
            let page = self.draft_page(id, number)?;
            let (known, written) = match page.written.clone() {
                old if old.is_empty() => (0..0, range.clone()),
                old => (blocks(&old), old.start.min(range.start)..old.end.max(range.end)),
            };
            if number * (PAGE as u64) < old_size {
                for block in blocks(&written).filter(|block| !known.contains(block)) {
                    page.old_crcs[block] = crc32c::crc32c(block_within(&page.bytes, number, block, old_size));
                }
            }
            page.written = written;
            page.bytes[range].copy_from_slice(piece);
        }
        Ok(())
    }

    /// Comes before the write.
    fn trace(&mut self, id: FileId, number: u64, range: Range<usize>) -> Result<()> {
        let original = self.draft_page(id, number)?.bytes;
        let traced = self.get(id)?.traced.get_or_insert_default().entry(number);
        let ranges = &mut traced.or_insert_with(|| Traced { original: original.into(), ranges: Vec::new() }).ranges;
        match ranges.last_mut().filter(|last| last.end == range.start) {
            Some(last) => last.end = range.end,
            None => {
                ranges.push(range);
                // It will be a page of its own.
                self.drafted_count += 1;
            }
        }
        Ok(())
    }
}

impl Traced {
    /// One page for each written range, as it is once that range and those before it are written.
    fn split(mut self, number: u64, page: &DraftPage, old_size: u64) -> Vec<(u64, Box<DraftPage>)> {
        self.ranges.sort_unstable_by_key(|range| range.start);
        self.ranges.dedup_by(|next, kept| {
            let is_joined = next.start <= kept.end;
            kept.end = if is_joined { kept.end.max(next.end) } else { kept.end };
            is_joined
        });
        let step = |written: Range<usize>| {
            let mut old_crcs = [0; PAGE / BLOCK];
            for block in blocks(&written) {
                old_crcs[block] = crc32c::crc32c(block_within(&self.original, number, block, old_size));
            }
            self.original[written.clone()].copy_from_slice(&page.bytes[written.clone()]);
            (number, Box::new(DraftPage { bytes: *self.original, written, old_crcs }))
        };
        self.ranges.into_iter().map(step).collect()
    }
}

/// A draft's writes to one file, in ascending order. Their pages are freed on the way.
pub struct Writes {
    /// The next one last.
    pages: Vec<(u64, Box<DraftPage>)>,
    old_size: u64,
    spare: SparePages,
    run: Vec<u8>,
    guards: Vec<u8>,
}

impl Writes {
    pub fn next_run(&mut self) -> Option<Write<'_>> {
        let start_of = |(number, page): &(u64, Box<DraftPage>)| number * PAGE as u64 + page.written.start as u64;
        let offset = start_of(self.pages.last()?);
        self.run.clear();
        self.guards.clear();
        while self.run.len() < RUN_BYTES
            && let Some((number, page)) = self.pages.pop_if(|next| start_of(next) == offset + self.run.len() as u64)
        {
            self.run.put(&page.bytes[page.written.clone()]);
            for block in blocks(&page.written) {
                let old = block_within(&page.bytes, number, block, self.old_size);
                if old.is_empty() {
                    break;
                }
                self.guards.put_u32(page.old_crcs[block]);
                self.guards.put_u32(crc32c::crc32c(old));
                if old.len() < BLOCK {
                    self.guards.put_u16(old.len() as u16);
                }
            }
            if self.spare.len() < SPARE_PAGES {
                self.spare.push(page);
            }
        }
        let inside = self.old_size.saturating_sub(offset).min(self.run.len() as u64) as usize;
        Some(Write { offset, inside, guards: &self.guards, bytes: &self.run })
    }
}

impl PendingWrite {
    fn end(&self) -> u64 {
        self.offset + self.bytes.len() as u64
    }

    fn touches(&self, number: u64) -> bool {
        (self.offset / PAGE as u64..self.end().div_ceil(PAGE as u64)).contains(&number)
    }
}

/// One file, for the formats. Writes go to the draft, and are lost without one.
pub struct FileView<'a> {
    pages: &'a mut Pages,
    id: FileId,
}

#[cold]
fn ends_early(disk: Result<&DiskFile>, end: u64) -> Error {
    disk.map_or_else(
        |error| error,
        |disk| Error::new(DEUCE_CANNOT_READ, format!("{} ends before byte {end}", disk.path().display())),
    )
}

impl FileView<'_> {
    fn gather(&mut self, offset: u64, length: usize, into: &mut Vec<u8>) -> Result<()> {
        into.clear();
        while into.len() < length {
            let at = offset + into.len() as u64;
            let (start, wanted) = ((at % PAGE as u64) as usize, length - into.len());
            match self.pages.page(self.id, at / PAGE as u64)?.get(start..PAGE.min(start.saturating_add(wanted))) {
                Some(piece) => into.put(piece),
                None => return Err(ends_early(self.pages.disk(self.id), offset.saturating_add(length as u64))),
            }
        }
        Ok(())
    }
}

impl Source for FileView<'_> {
    fn name(&self) -> String {
        self.pages.disk(self.id).map(|disk| disk.path().display().to_string()).unwrap_or_default()
    }

    fn size(&mut self) -> Result<u64> {
        self.pages.size(self.id)
    }

    #[inline]
    fn bytes(&mut self, offset: u64, length: usize) -> Result<&[u8]> {
        let (number, start) = (offset / PAGE as u64, (offset % PAGE as u64) as usize);
        if offset >= 1 << 60 {
            return Err(ends_early(self.pages.disk(self.id), offset));
        }
        if length <= PAGE - start && self.pages.page(self.id, number)?.len() >= start + length {
            return Ok(&self.pages.page(self.id, number)?[start..start + length]);
        }
        let mut scratch = std::mem::take(&mut self.pages.scratch);
        if scratch.capacity() > RUN_BYTES && length < RUN_BYTES {
            scratch = Vec::new();
        }
        let gathered = self.gather(offset, length, &mut scratch);
        self.pages.scratch = scratch;
        gathered.map(|()| &self.pages.scratch[..])
    }
}

impl Sink for FileView<'_> {
    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        let mut size = self.size()?;
        while size < offset {
            let gap = (offset - size).min(PAGE as u64);
            self.pages.write(self.id, size, &[0; PAGE][..gap as usize])?;
            size += gap;
        }
        self.pages.write(self.id, offset, bytes)
    }
}
