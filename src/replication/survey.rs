//! Hashes of rows, sorted by the hash of their identity, so that two sites can compare them bucket by bucket.
//!
//! Both hash a row as the target's table would hold it. A bucket is the rows whose identity hashes share their
//! leading bits; it has four children.

use std::sync::Arc;

use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128_with_seed};

use super::columns::Columns;
use super::stream::{Reply, WORD_LIMIT, malformed};
use crate::codes::AE_ALLOCATION_FAILED;
use crate::error::{Error, Result};
use crate::format::{Layout, Packer};
use crate::value::{FieldType, Value};

/// A larger table is compared in several passes, each over a share of the identities.
pub const PASS_ROWS: u32 = 1_500_000;
/// Shares are uneven, and a table may grow during the scan.
const ENTRY_LIMIT: usize = 3 * PASS_ROWS as usize;
pub const CHILD_BITS: u32 = 2;
pub const DEPTH_LIMIT: u32 = 32;
/// A digest holds the number of rows below the sum of their hashes.
const COUNT_BITS: u32 = 24;

fn put_value(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.put_u8(0),
        Value::Bytes(bytes) => {
            out.put_u8(1);
            out.put_long_bytes(bytes);
        }
        Value::Integer(number) => {
            out.put_u8(2);
            out.put_u64(*number as u64);
        }
        Value::Decimal(number) => put_value(&Value::Text(number.normalize().to_string()), out),
        other => {
            out.put_u8(3);
            out.put_long_bytes(other.to_text().unwrap_or_else(|| other.to_string().into()).as_bytes());
        }
    }
}

/// Equal values give equal bytes, however a program padded or spelled them.
pub fn put_column(layout: &Layout, record: &[u8], column: usize, out: &mut Vec<u8>) {
    match layout.fields[column].kind {
        _ if layout.is_null(record, column) => out.put_u8(0),
        FieldType::Numeric | FieldType::Logical if let Ok(value) = layout.get(record, column) => put_value(&value, out),
        _ => {
            out.put_u8(1);
            out.put_long_bytes(layout.stored_text(record, column));
        }
    }
}

/// By values, so that it outlasts the widening of a column.
pub fn identity_hash(layout: &Layout, record: &[u8], columns: &[usize], seed: u64) -> u128 {
    let mut bytes = Vec::with_capacity(64);
    for &column in columns {
        match layout.get(record, column) {
            Ok(value) => put_value(&value, &mut bytes),
            Err(_) => put_column(layout, record, column, &mut bytes),
        }
    }
    xxh3_128_with_seed(&bytes, seed)
}

/// Hashes records of the target's layout, over the columns that are replicated.
pub struct RowHasher {
    layout: Arc<Layout>,
    identity: Vec<usize>,
    columns: Vec<usize>,
    /// New for each comparison, so that no collision lasts.
    seed: u64,
    bytes: Vec<u8>,
}

impl RowHasher {
    pub fn new(columns: &Columns, seed: u64) -> Self {
        let identity = columns.identity.iter().map(|column| column.to).collect();
        Self { layout: columns.target.clone(), identity, columns: columns.targets().collect(), seed, bytes: Vec::new() }
    }

    fn hash(&self) -> u64 {
        xxh3_64_with_seed(&self.bytes, self.seed).max(1)
    }

    pub fn id(&mut self, record: &[u8]) -> u64 {
        self.bytes.clear();
        self.identity.iter().for_each(|column| put_column(&self.layout, record, *column, &mut self.bytes));
        self.hash()
    }

    /// Never 0. `memo` gives the content of a memo column, none for NULL.
    pub fn sum(&mut self, record: &[u8], mut memo: impl FnMut(usize) -> Result<Vec<u8>>) -> Result<u64> {
        self.bytes.clear();
        for &column in &self.columns {
            if self.layout.fields[column].kind.is_memo() {
                self.bytes.put_u64(xxh3_64_with_seed(&memo(column)?, self.seed));
            } else {
                put_column(&self.layout, record, column, &mut self.bytes);
            }
        }
        Ok(self.hash())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub id: u64,
    pub sum: u64,
    pub number: u32,
    /// Other rows have the same identity, and `sum` covers them all.
    pub is_doubled: bool,
}

/// One pass over a table.
#[derive(Default)]
pub struct Survey(Vec<Entry>);

/// Which identities a pass takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Pass {
    pub index: u32,
    pub count: u32,
}

impl Pass {
    pub fn takes(self, id: u64) -> bool {
        (id as u32).checked_rem(self.count) == Some(self.index)
    }
}

pub fn count_in(digest: u64) -> usize {
    (digest & ((1 << COUNT_BITS) - 1)) as usize
}

impl Survey {
    pub fn add(&mut self, id: u64, sum: u64, number: u32) -> Result<()> {
        if self.0.len() >= ENTRY_LIMIT || self.0.try_reserve(1).is_err() {
            return Err(Error::new(
                AE_ALLOCATION_FAILED,
                "there are too many rows to compare; do most share one identity?",
            ));
        }
        self.0.push(Entry { id, sum, number, is_doubled: false });
        Ok(())
    }

    pub fn finish(&mut self) {
        self.0.sort_unstable_by_key(|entry| entry.id);
        self.0.dedup_by(|later, kept| {
            let is_same = later.id == kept.id;
            if is_same {
                (kept.sum, kept.is_doubled) = (kept.sum.wrapping_add(later.sum).max(1), true);
            }
            is_same
        });
    }

    pub fn entries(&self) -> &[Entry] {
        &self.0
    }

    pub fn find(&self, id: u64) -> Option<Entry> {
        self.0.binary_search_by_key(&id, |entry| entry.id).ok().map(|index| self.0[index])
    }

    /// The rows whose identity hashes start with the `depth` bits of `prefix`.
    pub fn bucket(&self, depth: u32, prefix: u32) -> &[Entry] {
        let leading = |entry: &Entry| entry.id.checked_shr(u64::BITS - depth).unwrap_or(0);
        let rest = &self.0[self.0.partition_point(|entry| leading(entry) < u64::from(prefix))..];
        &rest[..rest.partition_point(|entry| leading(entry) == u64::from(prefix))]
    }

    pub fn digest(&self, depth: u32, prefix: u32) -> u64 {
        let bucket = self.bucket(depth, prefix);
        bucket.iter().fold(0, |sum: u64, entry| sum.wrapping_add(entry.sum)) << COUNT_BITS | bucket.len() as u64
    }

    /// Answers with the digests of each bucket's children.
    pub fn digests(&self, depth: u32, prefixes: Vec<u32>) -> Result<Reply> {
        if depth > DEPTH_LIMIT - CHILD_BITS || prefixes.len() > WORD_LIMIT >> CHILD_BITS {
            return Err(malformed("question"));
        }
        let digests = prefixes.into_iter().flat_map(children).map(|child| self.digest(depth + CHILD_BITS, child));
        Ok(Reply::Words(digests.collect()))
    }

    /// Answers with the two hashes of each row in the buckets.
    pub fn rows(&self, buckets: Vec<(u32, u32)>) -> Result<Reply> {
        let entries = buckets.into_iter().flat_map(|(depth, prefix)| self.bucket(depth.min(DEPTH_LIMIT), prefix));
        let words: Vec<_> = entries.flat_map(|entry| [entry.id, entry.sum]).take(WORD_LIMIT + 1).collect();
        if words.len() > WORD_LIMIT { Err(malformed("question")) } else { Ok(Reply::Words(words)) }
    }
}

pub fn children(prefix: u32) -> impl Iterator<Item = u32> {
    (0..1 << CHILD_BITS).map(move |child| prefix << CHILD_BITS | child)
}
