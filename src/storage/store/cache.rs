//! One connection's cached pages of its open files, as the applied commits left them.

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::os::DiskFile;

pub const PAGE: usize = 4096;
/// Pages read at once when a file is being read in order.
const READ_AHEAD_PAGES: usize = 16;

pub struct Page {
    /// Zero beyond `length`.
    pub bytes: [u8; PAGE],
    pub length: usize,
    used: bool,
}

pub struct CachedFile {
    pub disk: DiskFile,
    pages: FxHashMap<u64, Box<Page>>,
    size: Option<u64>,
    /// The page after those last read, and for how many reads in a row that was the one wanted.
    run: (u64, u32),
}

impl CachedFile {
    pub fn new(disk: DiskFile) -> Self {
        Self { disk, pages: FxHashMap::default(), size: None, run: (0, 0) }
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
    pub fn page(&mut self, number: u64) -> Option<&Page> {
        let page = self.pages.get_mut(&number)?;
        page.used = true;
        Some(page)
    }

    /// Reads a page that is not cached, and returns how many pages the cache gained.
    pub fn load(&mut self, number: u64) -> Result<usize> {
        let streak = if self.run.0 == number { self.run.1.saturating_add(1) } else { 0 };
        let before = self.pages.len();
        let mut count = 1;
        if streak < 3 {
            let mut page = Box::new(Page { bytes: [0; PAGE], length: 0, used: false });
            page.length = self.disk.read_at(number * PAGE as u64, &mut page.bytes)?;
            self.pages.insert(number, page);
        } else {
            let mut bytes = vec![0; READ_AHEAD_PAGES * PAGE];
            let length = self.disk.read_at(number * PAGE as u64, &mut bytes)?;
            count = length.div_ceil(PAGE).max(1);
            for (index, bytes) in bytes.as_chunks().0.iter().take(count).enumerate() {
                let page = Page { bytes: *bytes, length: (length - index * PAGE).min(PAGE), used: false };
                self.pages.insert(number + index as u64, Box::new(page));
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
        self.size = None;
    }

    /// Drops the pages that were not used since the last sweep.
    pub fn sweep(&mut self) {
        self.pages.retain(|_, page| std::mem::take(&mut page.used));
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
