//! A branch page: for each child, its last entry in flat form and then its big-endian page.

use super::Tree;
use super::order::{RECORD_LENGTH, compare_entries, partition_point, split_flat};
use super::page::{Flaw, Head};
use crate::format::integers::array_at;

pub const ENTRIES_AT: usize = 12;
pub const POINTER_LENGTH: usize = 4;
pub const ENTRY_OVERHEAD: usize = RECORD_LENGTH + POINTER_LENGTH;

/// Has at least one child.
pub struct Branch<'page> {
    pub entries: &'page [u8],
    pub count: usize,
    stride: usize,
}

impl<'page> Branch<'page> {
    #[inline]
    pub fn read(tree: &Tree, page: &'page [u8], head: Head) -> Result<Self, Flaw> {
        let stride = tree.key_length + ENTRY_OVERHEAD;
        match page.get(ENTRIES_AT..ENTRIES_AT + head.count * stride) {
            Some(entries) => Ok(Self { entries, count: head.count, stride }),
            None => Err("it counts more children than fit"),
        }
    }

    /// The last entry under a child, in flat form.
    #[inline]
    pub fn bound(&self, index: usize) -> &'page [u8] {
        &self.entries[index * self.stride..][..self.stride - POINTER_LENGTH]
    }

    #[inline]
    pub fn child(&self, index: usize) -> u32 {
        u32::from_be_bytes(array_at(self.entries, (index + 1) * self.stride - POINTER_LENGTH))
    }

    /// The first child whose bound is not below `target`, else the last.
    #[inline]
    pub fn find(&self, target: (&[u8], u32)) -> usize {
        partition_point(self.count - 1, |index| compare_entries(split_flat(self.bound(index)), target).is_lt())
    }
}

pub fn push_child(entries: &mut Vec<u8>, bound: &[u8], page: u32) {
    entries.extend_from_slice(bound);
    entries.extend_from_slice(&page.to_be_bytes());
}
