//! One connection's cached pages of its open files, as the applied commits left them.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::format::index::Stamp;
use crate::os::DiskFile;

pub const PAGE: usize = 4096;
/// Pages read at once when a file is being read in order.
const READ_AHEAD_PAGES: usize = 16;
/// Of the scattered reads in a file that dwarfs the cache, one in this many is cached, so that hot pages still get in.
const ADMISSION_STRIDE: u32 = 32;

pub struct Page {
    /// Zero beyond `length`.
    pub bytes: Box<[u8; PAGE]>,
    pub length: usize,
    used: Cell<bool>,
}

impl Page {
    fn new(bytes: Box<[u8; PAGE]>, length: usize) -> Self {
        Self { bytes, length, used: Cell::new(false) }
    }
}

pub struct CachedFile {
    pub disk: DiskFile,
    pages: FxHashMap<u64, Page>,
    size: Option<u64>,
    /// The page after those last read, and for how many reads in a row that was the one wanted.
    run: (u64, u32),
    /// The page of the last record that was not cached, and the number of scattered ones so far.
    last_miss: (u64, u32),
    /// Of an index that others may write: its stamp and its unit's counter, when all the pages were read.
    pub stamp: Option<(Stamp, u64)>,
}

impl CachedFile {
    pub fn new(disk: DiskFile) -> Self {
        Self { disk, pages: FxHashMap::default(), size: None, run: (0, 0), last_miss: (0, 0), stamp: None }
    }

    pub fn page_count(&self) -> usize {
        self.pages.len()
    }

    pub fn size(&mut self) -> Result<u64> {
        let size = self.size.map_or_else(|| self.disk.size(), Ok)?;
        Ok(*self.size.insert(size))
    }

    pub fn has(&self, number: u64) -> bool {
        self.pages.contains_key(&number)
    }

    #[inline]
    pub fn page(&self, number: u64) -> Option<&Page> {
        self.pages.get(&number).inspect(|page| page.used.set(true))
    }

    /// `None` unless one cached page holds them all.
    #[inline]
    pub fn bytes(&self, offset: u64, length: usize) -> Option<&[u8]> {
        let page = self.page(offset / PAGE as u64)?;
        page.bytes.get(..page.length)?.get((offset % PAGE as u64) as usize..)?.get(..length)
    }

    /// Whether a record on a page that is not cached is better read alone.
    pub fn spares_page(&mut self, number: u64, budget_bytes: u64) -> Result<bool> {
        let is_near = std::mem::replace(&mut self.last_miss.0, number).abs_diff(number) <= READ_AHEAD_PAGES as u64;
        if is_near || self.size()? <= 2 * budget_bytes {
            return Ok(false);
        }
        self.last_miss.1 = self.last_miss.1.wrapping_add(1);
        Ok(!self.last_miss.1.is_multiple_of(ADMISSION_STRIDE))
    }

    /// Reads a page that is not cached, and returns how many pages the cache gained.
    pub fn load(&mut self, number: u64) -> Result<usize> {
        let streak = if self.run.0 == number { self.run.1.saturating_add(1) } else { 0 };
        let before = self.pages.len();
        let mut count = 1;
        if streak < 3 {
            let mut bytes = Box::new([0; PAGE]);
            let length = self.disk.read_at(number * PAGE as u64, &mut *bytes)?;
            self.pages.insert(number, Page::new(bytes, length));
        } else {
            let mut bytes = vec![0; READ_AHEAD_PAGES * PAGE];
            let length = self.disk.read_at(number * PAGE as u64, &mut bytes)?;
            count = length.div_ceil(PAGE).max(1);
            for (index, bytes) in bytes.as_chunks().0.iter().take(count).enumerate() {
                let page = Page::new(Box::new(*bytes), (length - index * PAGE).min(PAGE));
                self.pages.insert(number + index as u64, page);
            }
        }
        self.run = (number + count as u64, streak);
        Ok(self.pages.len() - before)
    }

    /// Brings the cache in line with a write to the file.
    pub fn patch(&mut self, offset: u64, bytes: &[u8]) {
        for (number, start, piece) in pieces(offset, bytes) {
            if let Some(page) = self.pages.get_mut(&number) {
                page.bytes[start..start + piece.len()].copy_from_slice(piece);
                page.length = page.length.max(start + piece.len());
            }
        }
        self.size = self.size.map(|size| size.max(offset + bytes.len() as u64));
    }

    pub fn forget(&mut self) {
        // Clearing a large map costs its capacity, and other writers can make this happen at each read.
        if self.pages.capacity() > 256 {
            self.pages = FxHashMap::default();
        } else {
            self.pages.clear();
        }
        (self.size, self.stamp) = (None, None);
    }

    /// Drops the pages that were not used since the last sweep.
    pub fn sweep(&mut self) {
        self.pages.retain(|_, page| page.used.take());
    }
}

/// Cuts a write at page boundaries: each page's number, the offset in it, and its share of the bytes.
pub fn pieces(mut offset: u64, mut bytes: &[u8]) -> impl Iterator<Item = (u64, usize, &[u8])> {
    std::iter::from_fn(move || {
        let (number, start) = (offset / PAGE as u64, (offset % PAGE as u64) as usize);
        let piece = bytes.split_off(..bytes.len().min(PAGE - start)).filter(|piece| !piece.is_empty())?;
        offset += piece.len() as u64;
        Some((number, start, piece))
    })
}
