//! Putting rows in the stream, each at the LSN at which it was read.

use super::job::{CHUNK_ROWS, Job};
use crate::error::Result;
use crate::replication::lineage::Lineage;
use crate::replication::send::feed::BATCH_BYTES;
use crate::replication::send::link::Stop;
use crate::replication::send::source::{SourceHasher, SourceTable, version_to_send};
use crate::replication::stream::Item;

impl Job<'_> {
    /// These go first, so that a row which must go is not in the way of a unique index.
    pub fn send_foreign(&mut self, ids: &[u64]) -> Result<(), Stop> {
        for ids in ids.chunks(CHUNK_ROWS) {
            let (head, mut items) = (self.head()?, Vec::new());
            self.catch_up(head)?;
            for &id in ids {
                if !self.has_moved(id)? {
                    Item::Probe { id, sum: 0 }.put(&mut items)?;
                }
            }
            self.send_batch(items)?;
        }
        Ok(())
    }

    /// Puts the records in the stream as they are now: whole when mending, and otherwise as probes.
    pub fn send_rows(
        &mut self,
        source: &mut SourceTable,
        plan: u16,
        hasher: &mut SourceHasher,
        numbers: impl Iterator<Item = u32>,
    ) -> Result<(), Stop> {
        let (mut numbers, mends) = (numbers.peekable(), self.mends.is_some());
        self.link.is_copying = mends;
        while numbers.peek().is_some() {
            let (mut items, mut probes, mut count) = (Vec::new(), Vec::new(), 0);
            let (site, keeper) = (&mut self.sender.site.database, &self.sender.site.keeper);
            let frozen = site.frozen(|database| {
                let head = keeper.files.read(&mut database.store, |_, head| Ok(head))?;
                let mut bytes = 0;
                while count < CHUNK_ROWS
                    && bytes < BATCH_BYTES
                    && let Some(number) = numbers.next()
                {
                    count += 1;
                    if !source.read(database, number)? {
                        continue;
                    }
                    bytes += source.size();
                    if !mends {
                        probes.push(source.hashes(hasher)?);
                        continue;
                    }
                    let stored =
                        source.key().map(|key| keeper.register.version_of(&mut database.store, key)).transpose()?;
                    let lineage = Lineage {
                        version: stored.map(|stored| version_to_send(stored, head.site)),
                        ..Lineage::default()
                    };
                    source.projection.put(source.item(plan, head.latest.lsn, lineage), &mut items)?;
                }
                Ok(head)
            });
            let head = frozen.map_err(Stop::Unreadable)?;
            self.check_terms()?;
            self.catch_up(head)?;
            for (id, sum) in probes {
                if !self.has_moved(id)? {
                    Item::Probe { id, sum }.put(&mut items)?;
                }
            }
            self.send_batch(items)?;
            self.stage.1 += count as u64;
        }
        self.link.is_copying = false;
        Ok(())
    }
}
