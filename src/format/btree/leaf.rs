//! Reading a leaf page without unpacking it.
//!
//! Packed entries grow from the front of the page and their texts from the back. A key is the first
//! `shared` bytes of the key before it, then its text, then pad bytes.

use std::cmp::Ordering;

use super::Tree;
use super::order::{RECORD_LENGTH, ascends_strictly, common_prefix, push_flat, stripped_length};
use super::page::{Flaw, Head, OUT_OF_ORDER};
use crate::format::integers::{array_at, u16_at};

pub const FREE_BYTES_AT: usize = 12;
pub const MASKS_AT: usize = 14;
pub const WIDTHS_AT: usize = 20;
pub const ENTRIES_AT: usize = 24;

const OVERLAP: Flaw = "its key texts run into its entries";

/// How the three numbers of an entry are packed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Widths {
    pub record_bits: u32,
    pub shared_bits: u32,
    pub padded_bits: u32,
    pub entry_bytes: usize,
}

#[inline]
pub fn mask(bits: u32) -> u64 {
    (1 << bits) - 1
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    pub record: u32,
    pub shared: usize,
    /// Of the key without its padding, so at least `shared`.
    pub length: usize,
}

impl Slot {
    #[inline]
    pub fn text_length(self) -> usize {
        self.length - self.shared
    }
}

/// An entry, with the place of its text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    pub index: usize,
    pub slot: Slot,
    pub text_start: usize,
}

impl Position {
    #[inline]
    pub fn text_end(self) -> usize {
        self.text_start + self.slot.text_length()
    }
}

/// Where a target belongs in a leaf.
pub struct Search {
    /// The last entry below the target, and how many leading bytes their keys have in common.
    pub below: Option<(Position, usize)>,
    /// The same for the first entry not below it. That count is at least the entry's `shared`.
    pub found: Option<(Position, usize)>,
    pub is_exact: bool,
}

/// The checked header of a leaf. Its methods take the page that it was read from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Leaf {
    pub head: Head,
    pub widths: Widths,
    pub key_length: usize,
    pub pad: u8,
}

impl Leaf {
    #[inline]
    pub fn read(tree: &Tree, page: &[u8], head: Head) -> Result<Self, Flaw> {
        if !head.is_leaf {
            return Err("it is a branch among leaves");
        }
        let mut leaf = Self { head, widths: Widths::default(), key_length: tree.key_length, pad: tree.pad };
        if head.count == 0 {
            return Ok(leaf);
        }
        let [record_bits, shared_bits, padded_bits, entry_bytes] = array_at(page, WIDTHS_AT).map(u32::from);
        if entry_bytes > 8
            || record_bits + shared_bits + padded_bits != 8 * entry_bytes
            || [record_bits, shared_bits, padded_bits].contains(&0)
            || shared_bits.max(padded_bits) > u16::BITS
        {
            return Err("its bit widths are impossible");
        }
        leaf.widths = Widths { record_bits, shared_bits, padded_bits, entry_bytes: entry_bytes as usize };
        if leaf.entries_end() > page.len() {
            return Err("it counts more entries than fit");
        }
        if leaf.slot(page, 0)?.shared != 0 {
            return Err("its first key continues another");
        }
        Ok(leaf)
    }

    #[inline]
    pub fn entry_offset(&self, index: usize) -> usize {
        ENTRIES_AT + index * self.widths.entry_bytes
    }

    #[inline]
    pub fn entries_end(&self) -> usize {
        self.entry_offset(self.head.count)
    }

    #[inline(always)]
    fn slot(&self, page: &[u8], index: usize) -> Result<Slot, Flaw> {
        let Widths { record_bits, shared_bits, entry_bytes, .. } = self.widths;
        // The eight bytes that end with the entry are always inside the page.
        let packed = u64::from_le_bytes(array_at(page, self.entry_offset(index + 1) - 8)) >> (64 - 8 * entry_bytes);
        let shared = (packed >> record_bits & mask(shared_bits)) as usize;
        let padded = (packed >> (record_bits + shared_bits)) as usize;
        if shared + padded > self.key_length {
            return Err("a key is longer than its tag allows");
        }
        Ok(Slot { record: (packed & mask(record_bits)) as u32, shared, length: self.key_length - padded })
    }

    #[inline(always)]
    fn position(&self, page: &[u8], index: usize, text_end: usize) -> Result<Position, Flaw> {
        let slot = self.slot(page, index)?;
        if self.entries_end() + slot.text_length() > text_end {
            return Err(OVERLAP);
        }
        Ok(Position { index, slot, text_start: text_end - slot.text_length() })
    }

    /// The entry after `position`, or the first one.
    #[inline(always)]
    pub fn after(&self, page: &[u8], position: Option<Position>) -> Result<Option<Position>, Flaw> {
        let (index, text_end) = position.map_or((0, page.len()), |at| (at.index + 1, at.text_start));
        if index >= self.head.count {
            return Ok(None);
        }
        self.position(page, index, text_end).map(Some)
    }

    #[inline(always)]
    pub fn before(&self, page: &[u8], position: Position) -> Result<Option<Position>, Flaw> {
        let Some(index) = position.index.checked_sub(1) else { return Ok(None) };
        Ok(Some(Position { index, slot: self.slot(page, index)?, text_start: position.text_end() }))
    }

    /// Runs on from `position`, or from the start, to the last entry.
    #[inline]
    pub fn last(&self, page: &[u8], mut position: Option<Position>) -> Result<Option<Position>, Flaw> {
        while let Some(next) = self.after(page, position)? {
            position = Some(next);
        }
        Ok(position)
    }

    /// Checks the header's count of free bytes against the last entry, and returns it.
    pub fn free_bytes(&self, page: &[u8], last: Position) -> Result<usize, Flaw> {
        let free_bytes = last.text_start - self.entries_end();
        if free_bytes != usize::from(u16_at(page, FREE_BYTES_AT)) {
            return Err("its count of free bytes is wrong");
        }
        Ok(free_bytes)
    }

    /// Completes a key whose shared bytes are in place.
    #[inline]
    pub fn finish_key(&self, page: &[u8], position: Position, key: &mut [u8]) {
        let Slot { shared, length, .. } = position.slot;
        key[shared..length].copy_from_slice(&page[position.text_start..position.text_end()]);
        key[length..].fill(self.pad);
    }

    /// Completes a key whose first `known` bytes are in place, from the entries that it continues.
    #[inline]
    pub fn recover_key(&self, page: &[u8], mut position: Position, known: usize, key: &mut [u8]) -> Result<(), Flaw> {
        let mut missing_end = key.len();
        loop {
            let Slot { shared, length, .. } = position.slot;
            if shared < missing_end {
                let start = shared.max(known);
                let pad_start = length.min(missing_end).max(start);
                if start < pad_start {
                    let text = &page[position.text_start + start - shared..];
                    key[start..pad_start].copy_from_slice(&text[..pad_start - start]);
                }
                key[pad_start..missing_end].fill(self.pad);
                missing_end = start;
            }
            if missing_end <= known {
                return Ok(());
            }
            let Some(earlier) = self.before(page, position)? else { return Ok(()) };
            position = earlier;
        }
    }

    /// Compares a key with a target that has its shared bytes, and counts the leading bytes in common.
    #[inline(always)]
    pub fn compare_key(&self, page: &[u8], at: Position, target: &[u8], target_length: usize) -> (Ordering, usize) {
        let Slot { shared, length, .. } = at.slot;
        let text = &page[at.text_start..at.text_end()];
        let common = shared + common_prefix(text, &target[shared..length]);
        if common < length {
            return (text[common - shared].cmp(&target[common]), common);
        }
        match (length..target_length).find(|&index| target[index] != self.pad) {
            Some(index) => (self.pad.cmp(&target[index]), index),
            None => (Ordering::Equal, self.key_length),
        }
    }

    #[inline]
    pub fn search(&self, page: &[u8], key: &[u8], record: u32) -> Result<Search, Flaw> {
        let stripped = stripped_length(key, self.pad);
        let (mut below, mut matched) = (None, 0);
        while let Some(position) = self.after(page, below)? {
            // A key that shares the byte at which its predecessor fell below the target is below it too.
            if position.slot.shared <= matched {
                let (order, common) = self.compare_key(page, position, key, stripped);
                let order = order.then(position.slot.record.cmp(&record));
                if order.is_ge() {
                    let below = below.map(|below| (below, matched));
                    return Ok(Search { below, found: Some((position, common)), is_exact: order.is_eq() });
                }
                matched = common;
            }
            below = Some(position);
        }
        Ok(Search { below: below.map(|below| (below, matched)), found: None, is_exact: false })
    }

    /// Replaces `flat` with all entries in flat form, and checks everything about them.
    pub fn unpack(&self, page: &[u8], flat: &mut Vec<u8>) -> Result<(), Flaw> {
        flat.clear();
        let mut key = vec![0; self.key_length];
        let mut last = None;
        while let Some(position) = self.after(page, last)? {
            self.finish_key(page, position, &mut key);
            push_flat(flat, &key, position.slot.record);
            last = Some(position);
        }
        if let Some(last) = last {
            self.free_bytes(page, last)?;
        }
        if ascends_strictly(flat, self.key_length + RECORD_LENGTH) { Ok(()) } else { Err(OUT_OF_ORDER) }
    }
}
