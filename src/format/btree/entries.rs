//! A list of keys with their record numbers, in one allocation.

use super::order::{RECORD_LENGTH, common_prefix, compare, push_flat, split_flat};

/// Sorting works on 128-bit numbers: this many bytes of an entry, and then its index.
const WINDOW_BYTES: usize = 12;

#[derive(Clone, Debug, Default)]
pub struct Entries {
    key_length: usize,
    flat: Vec<u8>,
    /// The length of a key that did not suit the list. A tree refuses such a list.
    misfit_length: Option<usize>,
}

impl Entries {
    pub fn new(key_length: usize) -> Self {
        Self { key_length, flat: Vec::new(), misfit_length: None }
    }

    #[inline]
    pub fn push(&mut self, key: &[u8], record: u32) {
        if key.len() == self.key_length {
            push_flat(&mut self.flat, key, record);
        } else {
            self.misfit_length = Some(key.len());
        }
    }

    pub fn len(&self) -> usize {
        self.flat.len() / self.stride()
    }

    pub fn is_empty(&self) -> bool {
        self.flat.is_empty()
    }

    /// `index` is below `len()`.
    #[inline]
    pub fn get(&self, index: usize) -> (&[u8], u32) {
        split_flat(self.entry(index))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&[u8], u32)> + ExactSizeIterator {
        self.flat.chunks_exact(self.stride()).map(split_flat)
    }

    /// In a sorted list, the first entry that has the key of the one before it.
    pub fn first_duplicate(&self) -> Option<usize> {
        (1..self.len()).find(|&index| compare(self.get(index - 1).0, self.get(index).0).is_eq())
    }

    /// In a sorted list, keeps the first entry of each key.
    pub fn drop_duplicates(&mut self) {
        let (stride, mut kept) = (self.stride(), self.len().min(1));
        for index in 1..self.len() {
            if self.get(kept - 1).0 != self.get(index).0 {
                self.flat.copy_within(index * stride..(index + 1) * stride, kept * stride);
                kept += 1;
            }
        }
        self.flat.truncate(kept * stride);
    }

    /// By key, and then by record number.
    pub fn sort(&mut self) {
        let stride = self.stride();
        if self.flat.chunks_exact(stride).is_sorted_by(|left, right| compare(left, right).is_le()) {
            return;
        }
        if stride <= size_of::<u128>() {
            let mut numbers: Vec<u128> = self.flat.chunks_exact(stride).map(leading_number).collect();
            numbers.sort_unstable();
            for (entry, number) in self.flat.chunks_exact_mut(stride).zip(numbers) {
                entry.copy_from_slice(&number.to_be_bytes()[..stride]);
            }
            return;
        }
        let mut sorted = Vec::with_capacity(self.flat.len());
        for number in self.sorted_indexes() {
            sorted.extend_from_slice(self.numbered(number));
        }
        self.flat = sorted;
    }

    /// Sorts by one window of bytes, and then each group that ties by the next.
    fn sorted_indexes(&self) -> Vec<u128> {
        let stride = self.stride();
        let mut numbers: Vec<u128> = (0..self.len() as u128).collect();
        let mut groups = vec![(0..numbers.len(), 0)];
        while let Some((range, mut offset)) = groups.pop() {
            let mut start = range.start;
            let group = &mut numbers[range];
            // Bytes that the whole group has in common would waste the window.
            let mut common = &self.numbered(group[0])[offset..];
            for &number in &group[1..] {
                common = &common[..common_prefix(common, &self.numbered(number)[offset..])];
                if common.is_empty() {
                    break;
                }
            }
            offset += common.len();
            let end = stride.min(offset + WINDOW_BYTES);
            for number in &mut *group {
                *number = leading_number(&self.numbered(*number)[offset..end]) | u128::from(*number as u32);
            }
            group.sort_unstable();
            for tie in group.chunk_by(|left, right| left >> u32::BITS == right >> u32::BITS) {
                if tie.len() > 1 && end < stride {
                    groups.push((start..start + tie.len(), end));
                }
                start += tie.len();
            }
        }
        numbers
    }

    #[inline]
    fn stride(&self) -> usize {
        self.key_length + RECORD_LENGTH
    }

    #[inline]
    fn entry(&self, index: usize) -> &[u8] {
        &self.flat[index * self.stride()..][..self.stride()]
    }

    /// The entry whose index ends a sorting number. A tag has no more entries than 32 bits can count.
    #[inline]
    fn numbered(&self, number: u128) -> &[u8] {
        self.entry(number as u32 as usize)
    }

    pub(in crate::format) fn flat(&self) -> &[u8] {
        &self.flat
    }

    /// The length of the keys, and of one that did not suit the others.
    pub(in crate::format) fn key_lengths(&self) -> [usize; 2] {
        [self.key_length, self.misfit_length.unwrap_or(self.key_length)]
    }
}

#[inline]
fn leading_number(bytes: &[u8]) -> u128 {
    let mut number = [0; size_of::<u128>()];
    number[..bytes.len()].copy_from_slice(bytes);
    u128::from_be_bytes(number)
}
