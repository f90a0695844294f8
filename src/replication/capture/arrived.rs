//! What an applier tells capture about its transaction, so that later sites know where each change has been.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use crate::format::Layout;
use crate::replication::lineage::{Lineage, Origin};
use crate::storage::Change;

/// Where the changes that an applier makes come from, starting with one of them.
pub struct Provenance {
    first_change: usize,
    pub path: Arc<[u8]>,
    pub lineage: Lineage,
}

impl Provenance {
    /// Consecutive changes have consecutive origins, so that one entry serves a whole batch.
    pub fn lineage_at(&self, change: usize) -> Lineage {
        let step = change.saturating_sub(self.first_change) as u64;
        Lineage { origin: self.lineage.origin.map(|first| Origin { lsn: first.lsn + step, ..first }), ..self.lineage }
    }
}

/// A delete that won under `LATEST_WINS` and found no row. Later sites may have the row, so it is passed on.
pub struct Tombstone {
    pub table: PathBuf,
    pub layout: Arc<Layout>,
    pub before: Vec<u8>,
    pub path: Vec<u8>,
    pub lineage: Lineage,
}

/// A zap is passed on in place of its deletes, so that a site which hears of it by two paths knows it for one.
pub struct ArrivedZap {
    pub table: PathBuf,
    pub layout: Arc<Layout>,
    pub deletes: Range<usize>,
    /// In this table's column names.
    pub filter: String,
    pub path: Vec<u8>,
    pub origin: Option<Origin>,
}

#[derive(Default)]
pub struct Arrived {
    sources: Vec<Provenance>,
    pub tombstones: Vec<Tombstone>,
    /// In the order of their changes.
    pub zaps: Vec<ArrivedZap>,
}

impl Arrived {
    /// Whether there is something to queue besides the rows that were written.
    pub fn has_entries(&self) -> bool {
        !self.tombstones.is_empty() || !self.zaps.is_empty()
    }

    /// Comes before each change. Returns the note for it.
    pub fn note(&mut self, change: usize, passed: &[u8], source: u64, lineage: Lineage) -> u32 {
        let source = source.to_le_bytes();
        let last = self.sources.last().filter(|last| last.path.split_last_chunk() == Some((passed, &source)));
        if last.is_none_or(|last| last.lineage_at(change) != lineage) {
            let path = last.map_or_else(|| [passed, &source].concat().into(), |last| last.path.clone());
            self.sources.push(Provenance { first_change: change, path, lineage });
        }
        self.sources.len() as u32
    }

    pub(super) fn of(&self, change: &Change) -> Option<&Provenance> {
        self.sources.get((change.note as usize).checked_sub(1)?)
    }
}
