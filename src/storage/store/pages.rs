//! The open files as one operation sees them.
//!
//! A reader sees the cache alone. A draft sees on top of it the commits that are journalled but not yet
//! applied, and on top of those its own writes.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::cache::{CachedFile, PAGE, pieces};
use super::drafted::{DraftPage, RUN_BYTES, SPARE_PAGES, SparePages, Traced, Writes, stored_bytes};
use super::journal::Write;
use super::span::Reach;
use super::{FileId, Latch, UnitId};
use crate::codes::{AE_ALLOCATION_FAILED, DEUCE_CANNOT_READ, DEUCE_INTERNAL};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::index::Stamp;
use crate::format::{Packer, Sink, Source};
use crate::os::{DiskFile, Sharing};

/// The most that one commit may write to tables, memo files and indexes together.
pub const COMMIT_LIMIT_BYTES: u64 = if cfg!(target_pointer_width = "64") { 4 << 30 } else { 768 << 20 };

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
    writes: Writes,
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
    /// Records are read around the cache.
    pub(super) is_peeking: bool,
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
            writes: Writes::default(),
            drafted_count: 0,
            cached_count: 0,
            budget_pages: (budget_bytes / PAGE).max(32),
            scratch: Vec::new(),
            latched: Vec::new(),
            latch_sharing: Sharing::Shared,
            touched_disk: false,
            is_peeking: false,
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

    /// Takes the latch of an index for reading, and keeps its pages unless it has changed since the last such call.
    pub(super) fn latch_keeping(&mut self, id: FileId, version: u64) -> Result<()> {
        if let Some(Latch { offset, .. }) = self.get(id)?.latch {
            self.disk(id)?.lock(offset, 1, Sharing::Shared)?;
            self.latched.push((id, offset));
        }
        let (cache, mut stamp) = (&mut self.get(id)?.cache, Stamp::default());
        cache.disk.read_exact_at(0, &mut stamp)?;
        if cache.stamp != Some((stamp, version)) {
            cache.forget();
            cache.stamp = Some((stamp, version));
        }
        Ok(())
    }

    pub fn is_peeking(&self) -> bool {
        self.is_peeking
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
        self.writes.clear();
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

    /// Takes the draft's writes to a file out of it, for [`Pages::next_write`].
    pub fn take_writes(&mut self, id: FileId) -> Result<()> {
        let file = self.files[id.0].as_mut().ok_or_else(closed)?;
        let old_size = file.sizes.map_or(0, |(old_size, _)| old_size);
        let Some(traced) = &mut file.traced else {
            self.writes.begin(file.drafted.drain(), old_size);
            return Ok(());
        };
        let split = |(number, page): (u64, Box<DraftPage>)| {
            let steps = traced.remove(&number)?.split(&page, stored_bytes(number, old_size), &mut self.spare);
            Some(steps.into_iter().map(move |step| (number, step)))
        };
        self.writes.begin(file.drafted.drain().filter_map(split).flatten(), old_size);
        Ok(())
    }

    pub fn has_writes(&self) -> bool {
        !self.writes.is_empty()
    }

    pub fn next_write(&mut self) -> Option<Write<'_>> {
        self.writes.next_run(&mut self.spare)
    }

    /// For a file that other programs may write. Its latch makes its cache current, but only its own records are ours.
    pub(super) fn exposed_reach(&mut self, id: FileId) -> Result<Reach> {
        let is_latched = self.latch_sharing == Sharing::Exclusive && self.latched.iter().any(|(other, _)| *other == id);
        Ok(if is_latched && self.get(id)?.traced.is_none() { Reach::WithinPage } else { Reach::None })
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
            let is_stored = number * (PAGE as u64) < self.get(id)?.cache.size()?;
            if is_stored {
                self.ensure_cached(id, number)?;
            }
            let file = self.files[id.0].as_mut().ok_or_else(closed)?;
            let stored = file.cache.page(number).filter(|_| is_stored).map_or(&[0; PAGE], |stored| &*stored.bytes);
            let mut page = DraftPage::of(stored, &mut self.spare);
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

    /// `None` unless one cached page holds them all, and no draft lies over it.
    #[inline]
    pub fn cached(&self, id: FileId, offset: u64, length: usize) -> Option<&[u8]> {
        self.files.get(id.0)?.as_ref().filter(|_| self.overlaid.is_empty())?.cache.bytes(offset, length)
    }

    /// Replaces the content of `record`.
    #[inline]
    pub fn copy_record(&mut self, id: FileId, offset: u64, length: usize, record: &mut Vec<u8>) -> Result<()> {
        match self.cached(id, offset, length).filter(|_| !self.is_peeking) {
            Some(bytes) => bytes.clone_into(record),
            None => return self.fetch_record(id, offset, length, record),
        }
        Ok(())
    }

    #[inline(never)]
    fn fetch_record(&mut self, id: FileId, offset: u64, length: usize, record: &mut Vec<u8>) -> Result<()> {
        let (number, budget_bytes) = (offset / PAGE as u64, self.budget_pages as u64 * PAGE as u64);
        let is_missing = self.overlaid.is_empty() && !self.get(id)?.cache.has(number);
        self.touched_disk |= is_missing;
        if self.is_peeking
            || is_missing && self.get(id)?.latch.is_none() && self.get(id)?.cache.spares_page(number, budget_bytes)?
        {
            record.resize(length, 0);
            return self.disk(id)?.read_exact_at(offset, record);
        }
        self.file(id).gather(offset, length, record)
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
            if self.get(id)?.traced.is_some() {
                self.trace(id, number, start..start + piece.len())?;
            }
            self.draft_page(id, number)?.write(start, piece, stored_bytes(number, old_size));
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
        if self.pages.cached(self.id, offset, length).is_none() {
            return self.fetch(offset, length);
        }
        self.pages.cached(self.id, offset, length).ok_or_else(closed)
    }
}

impl FileView<'_> {
    #[inline(never)]
    fn fetch(&mut self, offset: u64, length: usize) -> Result<&[u8]> {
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
