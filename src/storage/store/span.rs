//! Writing a commit's bytes in place with few calls: a call costs as much as copying a page.
//!
//! Two writes that lie close together are joined by the bytes between them. Those come from a cache that is known to
//! be current, so writing them changes nothing, whatever part of the write reaches the disk.

use super::cache::{CachedFile, PAGE};
use super::drafted::RUN_BYTES;
use crate::error::Result;

/// Which bytes between two writes may be written again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    None,
    WithinPage,
    /// No page is written that the commit did not change.
    NextPage,
}

/// Bytes on their way to one file.
#[derive(Default)]
pub struct Span {
    offset: u64,
    bytes: Vec<u8>,
}

impl Span {
    /// Drops what a failure has left.
    pub fn clear(&mut self) {
        self.bytes.clear();
    }

    pub fn add(&mut self, file: &CachedFile, reach: Reach, offset: u64, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        if !self.extend_to(file, reach, offset) {
            self.flush(file)?;
            self.offset = offset;
        }
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    pub fn flush(&mut self, file: &CachedFile) -> Result<()> {
        file.disk.write_at(self.offset, &self.bytes).map(|()| self.bytes.clear())
    }

    fn extend_to(&mut self, file: &CachedFile, reach: Reach, offset: u64) -> bool {
        let (length, page_bytes) = (self.bytes.len(), PAGE as u64);
        let mut end = self.offset + length as u64;
        let is_near = |end: u64| match reach {
            Reach::None => false,
            Reach::WithinPage => (end - 1) / page_bytes == offset / page_bytes,
            Reach::NextPage => offset - end < page_bytes,
        };
        if !(1..RUN_BYTES).contains(&length) || offset < end || !is_near(end) {
            return false;
        }
        while end < offset {
            let start = (end % page_bytes) as usize;
            let wanted = start..PAGE.min(start + (offset - end) as usize);
            let Some(page) = file.page(end / page_bytes).filter(|page| page.length >= wanted.end) else {
                self.bytes.truncate(length);
                return false;
            };
            end += wanted.len() as u64;
            self.bytes.extend_from_slice(&page.bytes[wanted]);
        }
        true
    }
}
