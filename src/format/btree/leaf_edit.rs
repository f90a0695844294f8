//! Writing a leaf page: one entry in place, or a whole page from entries in order.

use super::leaf::{ENTRIES_AT, FREE_BYTES_AT, Leaf, MASKS_AT, Position, Slot, WIDTHS_AT, Widths, mask};
use super::order::{common_prefix, split_flat, stripped_length};
use super::page::{COUNT_AT, Flaw, LEAF_FLAG, write_u16};
use super::{Kind, Tree};
use crate::format::integers::put;

pub const PRESENT: Flaw = "it already holds a key that is being added";
pub const MISSING: Flaw = "it lacks a key that is being removed";

const LEAST_RECORD_BITS: u32 = 12;

fn bits_in(number: u32) -> u32 {
    u32::BITS - number.leading_zeros()
}

impl Widths {
    /// The narrowest that the format allows for record numbers up to `largest_record`.
    #[inline]
    pub fn for_record(tree: &Tree, largest_record: u32) -> Self {
        let count_bits = bits_in(tree.key_length as u32);
        let needed_bits =
            if tree.kind == Kind::AdiDirectory { u32::BITS } else { bits_in(largest_record).max(LEAST_RECORD_BITS) };
        let entry_bytes = (needed_bits + 2 * count_bits).div_ceil(8);
        Self {
            record_bits: 8 * entry_bytes - 2 * count_bits,
            shared_bits: count_bits,
            padded_bits: count_bits,
            entry_bytes: entry_bytes as usize,
        }
    }

    fn can_hold(self, key_length: usize, record: u32) -> bool {
        bits_in(record) <= self.record_bits && bits_in(key_length as u32) <= self.shared_bits.min(self.padded_bits)
    }

    #[inline]
    fn write_slot(self, page: &mut [u8], index: usize, key_length: usize, slot: Slot) {
        let counts = slot.shared as u64 | ((key_length - slot.length) as u64) << self.shared_bits;
        let packed = u64::from(slot.record) | counts << self.record_bits;
        let entry = &mut page[ENTRIES_AT + index * self.entry_bytes..][..self.entry_bytes];
        entry.copy_from_slice(&packed.to_le_bytes()[..self.entry_bytes]);
    }

    fn write_header(self, page: &mut [u8]) {
        put(page, MASKS_AT, &(mask(self.record_bits) as u32).to_le_bytes());
        // Both counts have one width. A mask wider than a byte takes the place of the two.
        let [low, high, ..] = mask(self.shared_bits).to_le_bytes();
        put(page, MASKS_AT + 4, &[low, if high == 0 { low } else { high }]);
        let widths = [self.record_bits, self.shared_bits, self.padded_bits, self.entry_bytes as u32];
        put(page, WIDTHS_AT, &widths.map(|width| width as u8));
    }
}

pub enum Edit {
    /// Nothing was changed: the page must be built anew.
    Declined,
    Done {
        changed_last: bool,
        /// From here on the page is as it was.
        unchanged_from: usize,
    },
}

/// An entry to be written, with its whole key.
type Written<'key> = (Slot, &'key [u8]);

impl Leaf {
    /// `scratch` has the length of a key.
    pub fn insert(&mut self, page: &mut [u8], entry: &[u8], scratch: &mut [u8]) -> Result<Edit, Flaw> {
        let (key, record) = split_flat(entry);
        if !self.widths.can_hold(self.key_length, record) {
            return Ok(Edit::Declined);
        }
        let search = self.search(page, key, record)?;
        if search.is_exact {
            return Err(PRESENT);
        }
        let length = stripped_length(key, self.pad);
        let shared = search.below.map_or(0, |(below, common)| common.min(below.slot.length).min(length));
        let new = (Slot { record, shared, length }, key);
        let below = search.below.map(|(below, _)| below);
        let Some((next, common)) = search.found else { return self.splice(page, below, below, &[new]) };
        let slot = self.reshare(page, next, key, common.min(length), scratch);
        self.splice(page, below, Some(next), &[new, (slot, scratch)])
    }

    pub fn remove(&mut self, page: &mut [u8], entry: &[u8], scratch: &mut [u8]) -> Result<Edit, Flaw> {
        let (key, record) = split_flat(entry);
        let search = self.search(page, key, record)?;
        let (Some((removed, _)), true) = (search.found, search.is_exact) else { return Err(MISSING) };
        if self.head.count == 1 || !self.widths.can_hold(self.key_length, record) {
            return Ok(Edit::Declined);
        }
        let below = search.below.map(|(below, _)| below);
        let Some(next) = self.after(page, Some(removed))? else { return self.splice(page, below, Some(removed), &[]) };
        // Keys in order have in common the least of what each has with the one between them.
        let (_, common_with_next) = self.compare_key(page, next, key, stripped_length(key, self.pad));
        let shared = search.below.map_or(0, |(below, common)| common.min(below.slot.length).min(common_with_next));
        let slot = self.reshare(page, next, key, shared, scratch);
        self.splice(page, below, Some(next), &[(slot, scratch)])
    }

    /// Unpacks into `key` an entry that continues `source`, and gives it a new count of shared bytes.
    fn reshare(&self, page: &[u8], position: Position, source: &[u8], shared: usize, key: &mut [u8]) -> Slot {
        key.copy_from_slice(source);
        self.finish_key(page, position, key);
        Slot { shared: shared.min(position.slot.length), ..position.slot }
    }

    /// Puts `new` in the place of the entries after `kept`, up to and including `replaced`.
    fn splice(
        &mut self,
        page: &mut [u8],
        kept: Option<Position>,
        replaced: Option<Position>,
        new: &[Written],
    ) -> Result<Edit, Flaw> {
        let (Some(replaced), Some(last)) = (replaced, self.last(page, replaced)?) else { return Ok(Edit::Declined) };
        let (start, mut text_end) = kept.map_or((0, page.len()), |kept| (kept.index + 1, kept.text_start));
        let (end, old_entries_end, unchanged_from) = (replaced.index + 1, self.entries_end(), text_end);
        let old_bytes = (end - start) * self.widths.entry_bytes + text_end - replaced.text_start;
        let new_text_bytes: usize = new.iter().map(|(slot, _)| slot.text_length()).sum();
        let new_bytes = new.len() * self.widths.entry_bytes + new_text_bytes;
        let Some(free_bytes) = (self.free_bytes(page, last)? + old_bytes).checked_sub(new_bytes) else {
            return Ok(Edit::Declined);
        };
        self.head.count = self.head.count + new.len() - (end - start);

        // Whichever part shrinks moves first, as the other may grow into its room.
        let later_entries = (self.entry_offset(end)..old_entries_end, self.entry_offset(start + new.len()));
        let later_texts = (last.text_start..replaced.text_start, self.entries_end() + free_bytes);
        let entries_shrink = self.entries_end() < old_entries_end;
        for (from, to) in if entries_shrink { [later_entries, later_texts] } else { [later_texts, later_entries] } {
            page.copy_within(from, to);
        }
        for (index, (slot, key)) in (start..).zip(new) {
            self.widths.write_slot(page, index, self.key_length, *slot);
            page[text_end - slot.text_length()..text_end].copy_from_slice(&key[slot.shared..slot.length]);
            text_end -= slot.text_length();
        }
        page[self.entries_end()..][..free_bytes].fill(0);
        write_u16(page, COUNT_AT, self.head.count);
        write_u16(page, FREE_BYTES_AT, free_bytes);
        // With a later entry to recode, the last one stays what it was.
        let changed_last = new.is_empty() || end == start;
        Ok(Edit::Done { changed_last, unchanged_from })
    }
}

/// Works out what each key shares with the one before it.
#[derive(Default)]
pub struct Compressor<'keys> {
    previous: &'keys [u8],
}

impl<'keys> Compressor<'keys> {
    #[inline]
    pub fn slot(&mut self, entry: &'keys [u8], pad: u8) -> Slot {
        let (key, record) = split_flat(entry);
        let stripped = &key[..stripped_length(key, pad)];
        let shared = common_prefix(self.previous, stripped);
        self.previous = stripped;
        Slot { record, shared, length: stripped.len() }
    }
}

/// Fills one page after another. An empty page takes any entry.
pub struct LeafBuilder {
    tree: Tree,
    page: Vec<u8>,
    slots: Vec<Slot>,
    text_start: usize,
    widths: Widths,
}

impl LeafBuilder {
    pub fn new(tree: &Tree) -> Self {
        let (page, widths) = (vec![0; tree.page_size], Widths::for_record(tree, 0));
        Self { tree: *tree, page, slots: Vec::new(), text_start: tree.page_size, widths }
    }

    /// False if the page is full.
    #[inline]
    pub fn push(&mut self, slot: Slot, key: &[u8]) -> bool {
        let is_wider = bits_in(slot.record) > self.widths.record_bits;
        let widths = if is_wider { Widths::for_record(&self.tree, slot.record) } else { self.widths };
        if ENTRIES_AT + (self.slots.len() + 1) * widths.entry_bytes + slot.text_length() > self.text_start {
            return false;
        }
        self.widths = widths;
        self.text_start -= slot.text_length();
        self.page[self.text_start..][..slot.text_length()].copy_from_slice(&key[slot.shared..slot.length]);
        self.slots.push(slot);
        true
    }

    /// Returns the page, complete but for its place, and starts the next.
    pub fn finish(&mut self) -> &mut [u8] {
        let page = &mut self.page[..];
        page[..self.text_start].fill(0);
        page[0] = LEAF_FLAG;
        write_u16(page, COUNT_AT, self.slots.len());
        write_u16(page, FREE_BYTES_AT, self.text_start - ENTRIES_AT - self.slots.len() * self.widths.entry_bytes);
        self.widths.write_header(page);
        for (index, slot) in self.slots.drain(..).enumerate() {
            self.widths.write_slot(page, index, self.tree.key_length, slot);
        }
        self.text_start = page.len();
        self.widths = Widths::for_record(&self.tree, 0);
        page
    }
}
