//! `LATEST_WINS`: each identity holds whatever was written to it with the latest version, a row or its absence.
//!
//! So changes may arrive in any order and any number of times, and all sites end alike. A change of identity is two
//! such writes, each of which wins or loses by itself.

use super::batch::Work;
use super::resolve::{reworked, wrong_count};
use super::table::TargetTable;
use crate::error::Result;
use crate::replication::capture::Tombstone;
use crate::replication::lineage::{Lineage, Version};
use crate::replication::queue::Action;
use crate::replication::register::RowKey;
use crate::replication::stream::RowItem;

/// What the target holds for one identity.
#[derive(Clone, Copy)]
pub struct Held {
    pub key: RowKey,
    pub version: Version,
    pub count: u32,
}

impl TargetTable {
    /// The version is read first. If a write comes between the two, the commit finds that it has changed.
    pub fn held(&mut self, work: &mut Work, image: &[u8]) -> Result<Held> {
        self.columns.carry_identity(image, &mut self.sought)?;
        let (mut key, mut version) = Default::default();
        if let Some(key_of) = &self.key_of {
            key = key_of(&self.sought);
            version = work.delivery.versions.get(&work.site.keeper.register, &mut work.site.database.store, key)?;
        }
        Ok(Held { key, version, count: self.find_again(work, 2)? })
    }

    /// Whether the change wins for one identity. If so, and there is a row, that is locked.
    fn contend(
        &mut self,
        work: &mut Work,
        item: &RowItem,
        image: &[u8],
        version: Version,
        seen: Option<Version>,
    ) -> Result<(bool, Held)> {
        let mut held = self.held(work, image)?;
        match held.count {
            0 | 1 => {}
            _ if work.delivery.to.is_seeding => {
                held.count = self.thin_out(work, 1, Lineage { version: Some(held.version), ..Lineage::default() })?
            }
            count => return Err(wrong_count(item, count)),
        }
        let (wins, has_row) = (version > held.version, held.count == 1);
        if wins {
            work.delivery.versions.set(held.key, held.version, version);
            if has_row {
                self.lock(work)?;
            }
        }
        let is_foreseen =
            seen.map_or(!has_row, |seen| seen.is_like(held.version) && (!has_row || item.action != Action::Insert));
        if version < held.version || (wins && !is_foreseen) {
            self.log(work, "conflict", if wins { "source_is_later" } else { "target_is_later" }, Some(item), has_row)?;
        }
        Ok((wins, held))
    }

    pub fn apply_if_latest(&mut self, work: &mut Work, item: &RowItem, version: Version) -> Result<()> {
        let seen = Some(item.lineage.replaces);
        let lineage_as = |action| {
            if action == item.action { Lineage { is_tombstone: false, ..item.lineage } } else { reworked(item) }
        };
        let is_renamed = item.action == Action::Update && {
            self.columns.carry_identity(item.before, &mut self.sought)?;
            let old = self.sought.clone();
            self.columns.carry_identity(item.after, &mut self.sought)?;
            !self.finder.is_same(&old, &self.sought)
        };
        if item.action == Action::Delete || is_renamed {
            let new = is_renamed.then(|| self.held(work, item.after)).transpose()?;
            match (self.contend(work, item, item.before, version, seen)?, new) {
                ((false, _), _) => {}
                ((_, Held { count: 0, .. }), _) => {
                    let path = [item.path, &work.delivery.to.source.to_le_bytes()].concat();
                    self.send_tombstone(work, item.before, path, lineage_as(Action::Delete))?
                }
                // One update keeps the columns that only the target has.
                (_, Some(new)) if new.count == 0 && version > new.version => {
                    work.delivery.versions.set(new.key, new.version, version);
                    return self.overwrite(work, item, item.lineage);
                }
                _ => self.delete(work, item.path, lineage_as(Action::Delete))?,
            }
        }
        if item.action == Action::Delete {
            return Ok(());
        }
        match self.contend(work, item, item.after, version, seen.filter(|_| !is_renamed))? {
            (false, Held { count: 0, version: deleted, .. }) if deleted > version => {
                self.repeat_delete(work, item.after, deleted)
            }
            (false, _) => Ok(()),
            (_, Held { count: 0, .. }) => self.insert(work, item, lineage_as(Action::Insert)),
            _ => self.overwrite(work, item, if is_renamed { reworked(item) } else { lineage_as(Action::Update) }),
        }
    }

    /// A queue may have lost the delete that a row has just lost to, and then the row's writer would keep it.
    pub fn repeat_delete(&mut self, work: &mut Work, image: &[u8], version: Version) -> Result<()> {
        // Another site's delete counts as forwarded. That site hears of it too, since it may have been restored.
        let own = work.site.head()?.site;
        let path = if version.site == own { Vec::new() } else { own.to_le_bytes().to_vec() };
        self.send_tombstone(work, image, path, Lineage { version: Some(version), ..Lineage::default() })
    }

    fn send_tombstone(&mut self, work: &mut Work, image: &[u8], path: Vec<u8>, lineage: Lineage) -> Result<()> {
        let mut before = self.sought.clone();
        self.columns.carry_what_fits(image, &mut before);
        work.delivery.arrived.tombstones.push(Tombstone {
            table: work.site.database.path(self.cursor)?.to_owned(),
            layout: self.columns.target.clone(),
            before,
            path,
            lineage: Lineage { is_tombstone: true, ..lineage },
        });
        Ok(())
    }
}
