//! Entries that are found by their key: hashed while they fit in memory, and otherwise sorted on the disk.

use xxhash_rust::xxh3::xxh3_64;

use super::sorter::Batch;
use super::{Allowance, Reader, Sorter, Tape};
use crate::error::Result;

/// A search on the disk reads about so much.
const BLOCK_BYTES: usize = 4096;
/// The keys that stay in memory take at most this part of the entries' size.
const MARK_SHARE: usize = 256;
const NO_ENTRY: u32 = u32::MAX;

pub struct KeyedRows(Storage);

enum Storage {
    Memory {
        batch: Batch,
        /// The first entry of each chain. Their number is a power of two.
        buckets: Vec<u32>,
        /// For each entry, the next of its chain.
        links: Vec<u32>,
        _allowance: Allowance,
    },
    Disk {
        tape: Tape,
        /// The keys of some entries, and where those start.
        marks: Vec<(Box<[u8]>, u64)>,
    },
}

/// Is given a number that stands for the entry, and its payload. It answers whether to go on.
type Visit<'v> = &'v mut dyn FnMut(u64, &[u8]) -> Result<bool>;

fn bucket_of(key: &[u8], buckets: &[u32]) -> usize {
    xxh3_64(key) as usize & (buckets.len() - 1)
}

impl KeyedRows {
    pub fn new(mut entries: Sorter) -> Result<Self> {
        if let Some((batch, _allowance)) = entries.take_unspilled() {
            let mut buckets = vec![NO_ENTRY; batch.count().next_power_of_two()];
            let mut links = vec![NO_ENTRY; batch.count()];
            for (index, link) in links.iter_mut().enumerate().rev() {
                let bucket = bucket_of(batch.get(index).unwrap_or_default().0, &buckets);
                *link = std::mem::replace(&mut buckets[bucket], index as u32);
            }
            return Ok(Self(Storage::Memory { batch, buckets, links, _allowance }));
        }
        let (mut tape, mut marks, mut next_mark) = (Tape::new(entries.workspace().spill_file()), Vec::new(), 0);
        let mut sorted = entries.finish()?;
        while let Some((key, payload)) = sorted.current() {
            if tape.size() >= next_mark {
                marks.push((key.into(), tape.size()));
                next_mark = tape.size() + key.len().saturating_mul(MARK_SHARE).max(BLOCK_BYTES) as u64;
            }
            tape.push(key, payload)?;
            sorted.advance()?;
        }
        Ok(Self(Storage::Disk { tape, marks }))
    }

    /// Visits the entries with this key in the order of their coming. False if `visit` stopped it.
    pub fn find(&self, key: &[u8], visit: Visit) -> Result<bool> {
        match &self.0 {
            Storage::Memory { batch, buckets, links, .. } => {
                let mut index = buckets[bucket_of(key, buckets)];
                while let Some((own, payload)) = batch.get(index as usize) {
                    if own == key && !visit(index.into(), payload)? {
                        return Ok(false);
                    }
                    index = links[index as usize];
                }
            }
            Storage::Disk { tape, marks } => {
                let before = marks.partition_point(|(own, _)| **own < *key).saturating_sub(1);
                let start = marks.get(before).map_or(0, |(_, start)| *start);
                let mut reader = Reader::new(start..tape.size()).reading_ahead(2 * BLOCK_BYTES);
                while reader.advance(tape)? && reader.key() <= key {
                    if reader.key() == key && !visit(reader.position(), reader.payload())? {
                        return Ok(false);
                    }
                }
            }
        }
        Ok(true)
    }

    /// Like [`KeyedRows::find`], for all entries.
    pub fn visit_all(&self, visit: Visit) -> Result<bool> {
        let mut goes_on = true;
        match &self.0 {
            Storage::Memory { batch, .. } => {
                let mut index = 0;
                while goes_on && let Some((_, payload)) = batch.get(index) {
                    goes_on = visit(index as u64, payload)?;
                    index += 1;
                }
            }
            Storage::Disk { tape, .. } => {
                let mut reader = Reader::new(0..tape.size());
                while goes_on && reader.advance(tape)? {
                    goes_on = visit(reader.position(), reader.payload())?;
                }
            }
        }
        Ok(goes_on)
    }
}
