//! Committing a batch of nothing but inserts, without a search for each row.
//!
//! The commit sorts the new keys, and refuses a duplicate in any case. Where no row is changed or deleted, that one
//! check finds all that a check of each row would. But it names no culprit, so a batch that fails is done again.

use super::batch::{Setback, Stream, Work, read_item};
use super::resolve::Arbiter;
use super::table::TargetTable;
use crate::error::Result;
use crate::replication::Site;
use crate::replication::catalog::OnConflict;
use crate::replication::ledger::Position;
use crate::replication::lineage::Lineage;
use crate::replication::queue::Action;
use crate::replication::stream::{DifferenceKind, Item, LISTED_LIMIT, RowItem, malformed};
use crate::storage::Spool;

impl Stream {
    /// False if nothing was committed, and the batch must be applied with care.
    pub fn commit_in_haste(
        &mut self,
        site: &mut Site,
        spool: &Spool,
        reached: Position,
        arbiter: &mut dyn Arbiter,
    ) -> Result<bool, Box<Setback>> {
        if self.turn.is_some() || self.only_inserts(spool) != Ok(true) {
            return Ok(false);
        }
        site.database.defers_key_checks = true;
        let committed = self.commit_run(site, spool, 0..spool.size(), reached, arbiter);
        site.database.defers_key_checks = false;
        let Err(setback) = committed else { return Ok(true) };
        // A commit that failed late may still take effect, and then its own rows would pass for duplicates.
        match site.edit_ledger(0, |am, _| self.slot.read(am, self.hello.subscription)) {
            Ok(stored) if stored == Some(self.applied) => Ok(false),
            _ => Err(setback.error.into()),
        }
    }

    fn only_inserts(&self, spool: &Spool) -> Result<bool> {
        let (mut at, mut bytes) = (0, Vec::new());
        while at < spool.size() {
            let is_plain = match read_item(spool, &mut at, spool.size(), &mut bytes)? {
                Item::Commit(_) => true,
                Item::Row(RowItem { action: Action::Insert, plan, .. }) => {
                    let plan = self.plans.plan(plan)?;
                    !self.applied.is_seeding && !plan.insert_merge && plan.on_conflict != OnConflict::LatestWins
                }
                Item::Row(RowItem { action: Action::Open, plan, .. }) => {
                    self.inquiry.as_ref().is_some_and(|inquiry| inquiry.is_filling && inquiry.plan == plan)
                }
                _ => false,
            };
            if !is_plain {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl TargetTable {
    /// Takes a row of a snapshot to be missing.
    pub fn copy_in_haste(&mut self, work: &mut Work, item: &RowItem) -> Result<()> {
        let inquiry = work.inquiry.as_mut().ok_or_else(|| malformed("copy"))?;
        if inquiry.findings.listed.len() + work.findings.listed.len() < LISTED_LIMIT {
            self.columns.carry_identity(item.after, &mut self.sought)?;
            work.findings.add(inquiry.hasher.id(&self.sought), DifferenceKind::Missing, true, || self.sought_text());
        } else {
            work.findings.missing += 1;
        }
        self.insert(work, item, Lineage::default())
    }
}
