//! Taking a waiting transaction out of one subscription. The queue is shared and never changes, so the subscription
//! lists the LSNs that it does without.
//!
//! 1. The transaction is kept on the disk before the dictionary lists it.
//! 2. Whoever removes it holds the subscription, so each later stream begins with a greeting and knows the list.
//! 3. That greeting shows whether an earlier stream had delivered it after all.

use serde_json::json;

use super::{Round, Sender, Skipped};
use crate::codes::{AE_ALLOCATION_FAILED, AE_NOT_FOUND, DEUCE_REPLICATION_FAILED};
use crate::error::Result;
use crate::fail;
use crate::os::remove_if_present;
use crate::replication::Position;
use crate::replication::backlog::Backlog;
use crate::replication::catalog::{Catalog, Removed, Stored, Subscription};
use crate::replication::records::State;

/// Removed transactions that the target has not passed yet. Those that it has stay listed while there is room, for
/// a target that is restored.
const REMOVED_LIMIT: usize = 1000;

impl Sender {
    pub(super) fn remove_transaction(&mut self, round: Round, lsn: u64) -> Result<Skipped> {
        let (name, settled, confirmed) = (&round.subscription.name, self.progress.settled, self.progress.confirmed.lsn);
        let mut removed = round.subscription.removed.clone();
        let serial = removed.iter().map(|own| own.serial).fold(settled, u64::max) + 1;
        if removed.len() >= REMOVED_LIMIT {
            let Some(spent) = removed.iter().position(|own| own.last <= confirmed && own.serial <= settled) else {
                fail!(AE_ALLOCATION_FAILED, "{REMOVED_LIMIT} removed transactions may wait at once; deliver first");
            };
            removed.remove(spent);
        }
        let backlog = Backlog::new(&self.site, round.head, round.catalog, round.subscription, &self.progress);
        let (start, last) = backlog.find(lsn, |entry, _, _, _| Ok((entry.start, entry.end_lsn)))?;
        let (skipped, end) = self.keep_transaction(round, start, format!("a user removed entry {lsn}"))?;
        if end.lsn != last {
            remove_if_present(&**self.site.os(), &self.ready_path(end.lsn))?;
            fail!(AE_NOT_FOUND, "nothing of the transaction of entry {lsn} would be sent");
        }
        let new = Removed { serial, first: start.lsn + 1, last };
        removed.insert(removed.partition_point(|own| own.last < last), new);
        self.site.change(|dictionary| {
            let catalog = Catalog::read(dictionary)?;
            let Some(now) = catalog.subscriptions.iter().find(|own| own.id == self.id) else {
                fail!(DEUCE_REPLICATION_FAILED, "subscription \"{name}\" was dropped meanwhile");
            };
            Subscription { removed, ..now.clone() }.store(dictionary);
            Ok(())
        })?;
        self.site.log().record("repl_skipped", json!(skipped));
        self.finish_skip()?;

        let failed_lsn = self.progress.last_error.as_ref().and_then(|fault| fault.lsn());
        if self.progress.state == State::Blocked && failed_lsn.is_some_and(|lsn| (new.first..=last).contains(&lsn)) {
            (self.progress.state, self.progress.last_error) = (State::Active, None);
            self.save()?;
        }
        Ok(skipped)
    }

    /// Those made since the last greeting.
    pub(super) fn unsettled_removals(&mut self) -> Result<Vec<Removed>> {
        let catalog = self.site.catalog()?;
        let all = catalog.subscriptions.iter().filter(|own| own.id == self.id).flat_map(|own| &own.removed);
        Ok(all.filter(|own| own.serial > self.progress.settled).copied().collect())
    }

    /// `reached` is the target's position, if that is proved. What lies before it must never be replayed.
    pub(super) fn settle_removals(&mut self, name: &str, reached: Option<Position>) -> Result<()> {
        let mut settled = self.progress.settled;
        for Removed { serial, last, .. } in self.unsettled_removals()? {
            let path = self.site.skipped_path(self.id, last);
            if reached.is_some_and(|position| position.lsn >= last) && self.site.os().stat(&path).is_ok() {
                self.site.log().record("repl_removed_too_late", json!({ "subscription": name, "lsn": last }));
                self.site.forget_skipped(&path)?;
            }
            settled = settled.max(serial);
        }
        self.progress.settled = settled;
        Ok(())
    }
}
