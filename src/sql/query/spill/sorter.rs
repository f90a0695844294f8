//! A stable sort of entries by their keys, which merges sorted runs from the disk when memory is short.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;

use super::{Allowance, Reader, Tape, Workspace};
use crate::error::Result;
use crate::storage::make_room;

/// So many runs of one size are merged into one, which bounds the buffers of the last merge.
const RUN_LIMIT: usize = 64;
/// Rows beyond a limit are dropped once they are more than it, and than this.
const SURPLUS_ROWS: usize = 1024;
/// An entry's place, and its share of the space that sorting or hashing needs.
const ENTRY_OVERHEAD_BYTES: usize = 2 * size_of::<Place>();

#[derive(Clone, Copy)]
struct Place {
    start: usize,
    key_end: usize,
    end: usize,
}

/// Entries in memory.
#[derive(Default)]
pub struct Batch {
    bytes: Vec<u8>,
    places: Vec<Place>,
}

impl Batch {
    pub fn count(&self) -> usize {
        self.places.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<(&[u8], &[u8])> {
        self.places.get(index).map(|it| (&self.bytes[it.start..it.key_end], &self.bytes[it.key_end..it.end]))
    }

    fn entries(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        (0..).map_while(|index| self.get(index))
    }

    fn push(&mut self, key: &[u8], payload: &[u8]) -> Result<()> {
        let start = self.bytes.len();
        make_room(&mut self.bytes, key.len() + payload.len())?;
        self.bytes.extend_from_slice(key);
        self.bytes.extend_from_slice(payload);
        self.places.push(Place { start, key_end: start + key.len(), end: self.bytes.len() });
        Ok(())
    }

    fn sort(&mut self, limit: usize) {
        let bytes = &self.bytes;
        self.places.sort_by(|one, other| bytes[one.start..one.key_end].cmp(&bytes[other.start..other.key_end]));
        self.places.truncate(limit);
    }
}

struct Run {
    part: Range<u64>,
    /// How often its entries were merged.
    level: u32,
}

pub struct Sorter {
    allowance: Allowance,
    batch: Batch,
    limit: usize,
    tape: Tape,
    /// Oldest first.
    runs: Vec<Run>,
}

impl Sorter {
    /// With a limit, it may drop the entries beyond so many.
    pub fn new(workspace: Arc<Workspace>, limit: Option<usize>) -> Self {
        let (tape, limit) = (Tape::new(workspace.spill_file()), limit.unwrap_or(usize::MAX));
        Self { allowance: Allowance::new(workspace), batch: Batch::default(), limit, tape, runs: Vec::new() }
    }

    pub fn push(&mut self, key: &[u8], payload: &[u8]) -> Result<()> {
        if self.batch.count().saturating_sub(self.limit) > self.limit.max(SURPLUS_ROWS) {
            self.drop_surplus()?;
        }
        let size_bytes = key.len() + payload.len() + ENTRY_OVERHEAD_BYTES;
        if !self.allowance.grow(size_bytes) {
            self.spill()?;
            self.allowance.grow(size_bytes);
        }
        self.batch.push(key, payload)
    }

    fn drop_surplus(&mut self) -> Result<()> {
        self.batch.sort(self.limit);
        let old = std::mem::take(&mut self.batch);
        old.entries().try_for_each(|(key, payload)| self.batch.push(key, payload))?;
        self.allowance.release();
        self.allowance.grow(self.batch.bytes.len() + self.batch.count() * ENTRY_OVERHEAD_BYTES);
        Ok(())
    }

    fn spill(&mut self) -> Result<()> {
        self.batch.sort(self.limit);
        let start = self.tape.size();
        std::mem::take(&mut self.batch).entries().try_for_each(|(key, payload)| self.tape.push(key, payload))?;
        self.allowance.release();
        self.runs.push(Run { part: start..self.tape.size(), level: 0 });
        while let Some(first) = self.runs.len().checked_sub(RUN_LIMIT)
            && let level = self.runs[first].level
            && self.runs.last().is_some_and(|last| last.level == level)
        {
            let (start, mut merge) = (self.tape.size(), Merge::new(&self.runs.split_off(first), &self.tape)?);
            while let Some((key, payload)) = merge.current() {
                self.tape.push(key, payload)?;
                merge.advance(&self.tape)?;
            }
            self.runs.push(Run { part: start..self.tape.size(), level: level + 1 });
        }
        Ok(())
    }

    /// The entries in the order of their coming, if all are in memory.
    pub(super) fn take_unspilled(&mut self) -> Option<(Batch, Allowance)> {
        let fresh = Allowance::new(self.allowance.workspace.clone());
        self.runs.is_empty().then(|| (std::mem::take(&mut self.batch), std::mem::replace(&mut self.allowance, fresh)))
    }

    pub(super) fn workspace(&self) -> &Workspace {
        &self.allowance.workspace
    }

    pub fn finish(mut self) -> Result<Sorted> {
        let merge = match self.runs.is_empty() {
            true => None,
            false => Some(self.spill().and_then(|()| Merge::new(&self.runs, &self.tape))?),
        };
        self.batch.sort(self.limit);
        Ok(Sorted { sorter: self, index: 0, merge })
    }
}

/// It starts on the first entry.
pub struct Sorted {
    sorter: Sorter,
    index: usize,
    merge: Option<Merge>,
}

impl Sorted {
    /// The key and the payload, or `None` past the end.
    pub fn current(&self) -> Option<(&[u8], &[u8])> {
        self.merge.as_ref().map_or_else(|| self.sorter.batch.get(self.index), Merge::current)
    }

    pub fn advance(&mut self) -> Result<()> {
        self.index += 1;
        self.merge.as_mut().map_or(Ok(()), |merge| merge.advance(&self.sorter.tape))
    }
}

struct Merge {
    readers: Vec<Reader>,
    /// The key and the number of each reader that is on an entry. Among equal keys the older run wins.
    heads: BinaryHeap<Reverse<(Vec<u8>, usize)>>,
}

impl Merge {
    fn new(runs: &[Run], tape: &Tape) -> Result<Self> {
        let mut readers: Vec<_> = runs.iter().map(|run| Reader::new(run.part.clone())).collect();
        let mut heads = BinaryHeap::new();
        for (index, reader) in readers.iter_mut().enumerate() {
            heads.extend(reader.advance(tape)?.then(|| Reverse((reader.key().to_vec(), index))));
        }
        Ok(Self { readers, heads })
    }

    fn current(&self) -> Option<(&[u8], &[u8])> {
        self.heads.peek().map(|Reverse((key, index))| (&key[..], self.readers[*index].payload()))
    }

    fn advance(&mut self, tape: &Tape) -> Result<()> {
        if let Some(Reverse((mut key, index))) = self.heads.pop()
            && self.readers[index].advance(tape)?
        {
            self.readers[index].key().clone_into(&mut key);
            self.heads.push(Reverse((key, index)));
        }
        Ok(())
    }
}
