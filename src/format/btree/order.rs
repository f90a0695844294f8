//! Comparing keys. A *flat* entry is a key and then its big-endian record number, so it orders as bytes.

use std::cmp::Ordering;

use crate::format::integers::array_at;

pub const RECORD_LENGTH: usize = 4;

#[inline]
pub fn split_flat(entry: &[u8]) -> (&[u8], u32) {
    let key_length = entry.len() - RECORD_LENGTH;
    (&entry[..key_length], u32::from_be_bytes(array_at(entry, key_length)))
}

#[inline]
pub fn push_flat(out: &mut Vec<u8>, key: &[u8], record: u32) {
    out.extend_from_slice(key);
    out.extend_from_slice(&record.to_be_bytes());
}

/// Orders slices of one length. Keys are short, so this beats a call to `memcmp`.
#[inline]
pub fn compare(left: &[u8], right: &[u8]) -> Ordering {
    let ((left_words, left_rest), (right_words, right_rest)) = (left.as_chunks::<8>(), right.as_chunks::<8>());
    for (left, right) in left_words.iter().zip(right_words) {
        if left != right {
            return u64::from_be_bytes(*left).cmp(&u64::from_be_bytes(*right));
        }
    }
    left_rest.iter().cmp(right_rest)
}

#[inline]
pub fn compare_entries(left: (&[u8], u32), right: (&[u8], u32)) -> Ordering {
    compare(left.0, right.0).then(left.1.cmp(&right.1))
}

#[inline]
pub fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    let mut length = 0;
    for (left, right) in left.as_chunks::<8>().0.iter().zip(right.as_chunks::<8>().0) {
        let difference = u64::from_le_bytes(*left) ^ u64::from_le_bytes(*right);
        if difference != 0 {
            return length + difference.trailing_zeros() as usize / 8;
        }
        length += 8;
    }
    length + left[length..].iter().zip(&right[length..]).take_while(|(left, right)| left == right).count()
}

/// The length of a key without its trailing pad bytes.
#[inline]
pub fn stripped_length(key: &[u8], pad: u8) -> usize {
    let (start, words) = key.as_rchunks::<8>();
    for (index, word) in words.iter().enumerate().rev() {
        let difference = u64::from_le_bytes(*word) ^ u64::from_le_bytes([pad; 8]);
        if difference != 0 {
            return start.len() + 8 * (index + 1) - difference.leading_zeros() as usize / 8;
        }
    }
    start.iter().rposition(|&byte| byte != pad).map_or(0, |last| last + 1)
}

/// The first index below `count` that is not `is_before`, or `count`.
#[inline]
pub fn partition_point(count: usize, is_before: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low + (high - low) / 2;
        if is_before(middle) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

pub fn ascends_strictly(flat: &[u8], stride: usize) -> bool {
    flat.chunks_exact(stride).is_sorted_by(|left, right| compare(left, right).is_lt())
}
