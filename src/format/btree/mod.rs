//! The B+ tree of an index tag.
//!
//! 1. Entries ascend strictly, by key bytes and then by record number.
//! 2. A branch holds the last entry under each child, and the pages of a level are linked both ways.
//! 3. The root keeps its page, and is the only page that may be empty.
//! 4. Pages are never merged. An emptied page joins a free list: the tag's in an ADI, the file's in a CDX.
//!
//! A change that fails may have written some of its pages, so the caller discards its writes.

mod branch;
mod entries;
mod leaf;
mod leaf_edit;
mod order;
mod page;
mod space;
mod update;
mod verify;
mod walk;

#[cfg(test)]
mod tests;

pub use entries::Entries;
pub use order::stripped_length;
pub(super) use order::{RECORD_LENGTH, partition_point, push_flat, split_flat};
pub(super) use page::damaged;
pub use walk::Walker;

use super::{Sink, Source};
use crate::codes::{AE_INVALID_INDEX_TYPE, AE_INVALID_KEY_LENGTH, DEUCE_CANNOT_WRITE};
use crate::error::Result;
use crate::fail;
use crate::format::integers::{put, u32_at};
use page::{Flaw, NO_PAGE};

/// The most levels that a tree has. Only keys so long that a branch holds two can come near it.
pub const LEVEL_LIMIT: usize = 64;

/// Of the header of a file or a tag.
pub(super) const HEADER_LENGTH: usize = 1024;

/// Where a tag's header names its root, and its first free page.
const ROOT_AT: usize = 0;
const FREE_LIST_AT: usize = 4;

/// What never changes about a tree. Its root and free list are read from the file at each call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tree {
    pub key_length: usize,
    pad: u8,
    page_size: usize,
    header_page: u32,
    kind: Kind,
    /// False for keys that a collation of another program has ordered. They can only be stepped through.
    is_in_byte_order: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    AdiTag,
    /// The tree of tag names has 32-bit record numbers in every leaf, and no free list.
    AdiDirectory,
    /// Any tree of a CDX or an IDX. Its pointers are byte offsets.
    Compact,
}

pub(super) const COMPACT_PAGE_SIZE: usize = 512;

/// The longest key of which a branch holds `count`.
pub(super) const fn longest_key(page_size: usize, count: usize) -> usize {
    (page_size - branch::ENTRIES_AT) / count - branch::ENTRY_OVERHEAD
}

impl Tree {
    pub(super) fn of_tag(page_size: usize, header_page: u32, key_length: usize, pad: u8) -> Self {
        Self { key_length, pad, page_size, header_page, kind: Kind::AdiTag, is_in_byte_order: true }
    }

    pub(super) fn of_directory(page_size: usize, key_length: usize, pad: u8) -> Self {
        Self { kind: Kind::AdiDirectory, ..Self::of_tag(page_size, 0, key_length, pad) }
    }

    pub(super) fn compact(header_offset: u32, key_length: usize, pad: u8) -> Self {
        Self { kind: Kind::Compact, ..Self::of_tag(COMPACT_PAGE_SIZE, header_offset, key_length, pad) }
    }

    pub(super) fn with_pad(self, pad: u8) -> Self {
        Self { pad, ..self }
    }

    pub(super) fn in_foreign_order(self) -> Self {
        Self { is_in_byte_order: false, ..self }
    }

    pub(super) fn header_page(&self) -> u32 {
        self.header_page
    }

    /// The bytes that one step of a page pointer stands for.
    #[inline]
    fn pointer_scale(&self) -> u64 {
        if self.kind == Kind::Compact { 1 } else { self.page_size as u64 }
    }

    #[inline]
    fn offset_of(&self, page: u32) -> u64 {
        u64::from(page) * self.pointer_scale()
    }

    /// The first page that starts at or after `offset`.
    pub(super) fn page_from(&self, source: &impl Source, offset: u64) -> Result<u32> {
        let start = offset.next_multiple_of(self.page_size as u64);
        match u32::try_from(start / self.pointer_scale()) {
            Ok(page) if page != NO_PAGE => Ok(page),
            _ => fail!(DEUCE_CANNOT_WRITE, "{} has as many pages as an index file can hold", source.name()),
        }
    }

    /// Shows `length` bytes from the start of a page to `look`, and turns its complaint into an error.
    #[inline]
    pub(super) fn with_bytes<T>(
        &self,
        source: &mut impl Source,
        page: u32,
        length: usize,
        look: impl FnOnce(&[u8]) -> Result<T, Flaw>,
    ) -> Result<T> {
        let offset = self.offset_of(page);
        if self.kind == Kind::Compact && !offset.is_multiple_of(COMPACT_PAGE_SIZE as u64) {
            return Err(damaged(source, page, "no page starts there"));
        }
        match source.bytes(offset, length).map(look) {
            Ok(Ok(found)) => Ok(found),
            Ok(Err(flaw)) => Err(damaged(source, page, flaw)),
            Err(error) => Err(match source.size() {
                Ok(size) if size < offset + length as u64 => damaged(source, page, "it lies past the end of the file"),
                _ => error,
            }),
        }
    }

    #[inline]
    fn with_page<T>(
        &self,
        source: &mut impl Source,
        page: u32,
        look: impl FnOnce(&[u8]) -> Result<T, Flaw>,
    ) -> Result<T> {
        self.with_bytes(source, page, self.page_size, look)
    }

    #[inline]
    fn root(&self, source: &mut impl Source) -> Result<u32> {
        if self.key_length == 0 {
            let (name, page) = (source.name(), self.header_page);
            fail!(AE_INVALID_INDEX_TYPE, "the tag at page {page} of {name} is not a tree of keys");
        }
        self.with_bytes(source, self.header_page, ROOT_AT + 4, |header| Ok(u32_at(header, ROOT_AT)))
    }

    fn first_free_page(&self, source: &mut impl Source) -> Result<u32> {
        if self.kind != Kind::AdiTag {
            return Ok(0);
        }
        self.with_bytes(source, self.header_page, FREE_LIST_AT + 4, |header| Ok(u32_at(header, FREE_LIST_AT)))
    }

    #[inline]
    fn check_key_length(&self, source: &impl Source, length: usize) -> Result<()> {
        if length != self.key_length {
            let (name, wanted) = (source.name(), self.key_length);
            fail!(AE_INVALID_KEY_LENGTH, "a key of {length} bytes does not suit a tag of {name} with keys of {wanted}");
        }
        Ok(())
    }

    /// Writes the header, which takes whole pages, and an empty root behind it.
    pub(super) fn plant(&self, sink: &mut impl Sink, mut header: Vec<u8>) -> Result<()> {
        let offset = self.offset_of(self.header_page);
        let root = self.page_from(sink, offset + HEADER_LENGTH as u64)?;
        put(&mut header, ROOT_AT, &root.to_le_bytes());
        header.resize(HEADER_LENGTH.next_multiple_of(self.page_size), 0);
        header.append(&mut self.empty_root());
        sink.write(offset, &header)
    }

    /// The root page of a tree without entries.
    fn empty_root(&self) -> Vec<u8> {
        let mut builder = leaf_edit::LeafBuilder::new(self);
        let page = builder.finish();
        page::write_place(page, page::Place::ROOT);
        page.to_vec()
    }
}
