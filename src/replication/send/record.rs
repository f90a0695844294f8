//! Keeping a sender's record in the ledger, and the queue pruned behind it.

use std::time::Duration;

use super::{Round, Sender};
use crate::codes::DEUCE_REPLICATION_INCONSISTENT;
use crate::error::{Error, Result};
use crate::replication::Site;
use crate::replication::catalog::Rules;
use crate::replication::ledger::Head;
use crate::replication::queue::{Next, Reader};
use crate::replication::records::{Leap, Progress, State};
use crate::replication::routing::articles_for;

const SAVE_INTERVAL: Duration = Duration::from_millis(200);
/// While positions move, and while they stand still.
const PRUNE_INTERVALS: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));

impl Sender {
    /// Learns what others did to the record.
    pub(super) fn load(&mut self, head: &Head) -> Result<()> {
        let id = self.id;
        let find =
            |site: &mut Site| site.read_ledger(|am, head| Ok(head.find::<Progress>(am, id)?.map(|(_, own)| own)));
        if find(&mut self.site)?.is_none() {
            self.site.change(|_| Ok(()))?;
        }
        let stored = find(&mut self.site)?
            .ok_or_else(|| Error::new(DEUCE_REPLICATION_INCONSISTENT, "the subscription was dropped"))?;
        let is_first = self.revision.replace(head.revision).is_none();
        let is_asked = stored.asked > self.saved.asked.max(stored.answered);
        if is_first || stored.state == State::NeedsResync {
            self.progress = stored.clone();
        }
        self.progress.asked = stored.asked;
        self.saved = stored;
        if is_asked {
            self.hurry()?;
        }
        Ok(())
    }

    /// A subscription that is disabled under the vendor's rules gets none of the new rows, so it need not keep them.
    pub(super) fn pass_muted_rows(&mut self, Round { head, catalog, subscription }: Round) -> Result<()> {
        let Progress { confirmed, target_site, leap, state, .. } = self.progress;
        let is_muted = !subscription.enabled && subscription.rules == Rules::Vendor && state != State::NeedsResync;
        let is_due = self.goal.is_some() || self.is_prune_due();
        if !is_muted || !is_due || confirmed.lsn >= head.segment.lsn {
            return Ok(());
        }
        let Some(mut reader) = Reader::at(self.site.segments(), &head, confirmed)? else { return Ok(()) };
        loop {
            match reader.next(&head)? {
                Next::Row(row, shape)
                    if articles_for(catalog, subscription, target_site, &row, shape).next().is_some() =>
                {
                    break;
                }
                Next::End | Next::Gap => break,
                _ => {}
            }
        }
        if reader.position() != confirmed {
            let from = leap.filter(|leap| leap.to == confirmed).map_or(confirmed, |leap| leap.from);
            (self.progress.leap, self.progress.confirmed) =
                (Some(Leap { from, to: reader.position() }), reader.position());
            self.saved_at = None;
        }
        Ok(())
    }

    fn is_prune_due(&self) -> bool {
        let interval = |lsn| if lsn == self.saved.confirmed.lsn { PRUNE_INTERVALS.1 } else { PRUNE_INTERVALS.0 };
        self.pruned.is_none_or(|(lsn, then)| self.site.os().elapsed() - then >= interval(lsn))
    }

    pub(super) fn save_if_due(&mut self) -> Result<()> {
        let now = self.site.os().elapsed();
        let is_news = self.progress.state != self.saved.state || self.progress.last_error != self.saved.last_error;
        if self.progress != self.saved && (is_news || self.saved_at.is_none_or(|then| now - then >= SAVE_INTERVAL)) {
            self.save()?;
        }
        if self.is_prune_due() {
            self.pruned = Some((self.saved.confirmed.lsn, now));
            self.site.prune_or_log();
        }
        Ok(())
    }

    /// Only a snapshot or repair takes a subscription out of `needs_resync`, whoever put it there.
    pub(super) fn save(&mut self) -> Result<()> {
        let (id, progress) = (self.id, &self.progress);
        self.site.edit_ledger(0, |am, head| match head.find::<Progress>(am, id)? {
            Some((slot, stored)) if stored.state == State::NeedsResync => {
                slot.write(am, id, &Progress { answered: progress.answered, ..stored })
            }
            Some((slot, stored)) => slot.write(am, id, &Progress { asked: stored.asked, ..progress.clone() }),
            None => Ok(()),
        })?;
        (self.saved, self.saved_at) = (self.progress.clone(), Some(self.site.os().elapsed()));
        Ok(())
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        // The record may trail, so a failure here costs nothing.
        let is_unsaved = self.revision.is_some() && self.progress != self.saved;
        if is_unsaved && !std::thread::panicking() && self.site.check_in_place().is_ok() {
            let _ = self.save();
        }
        // Before the claim goes, since the next sender may need a file that the link holds.
        self.link = None;
    }
}
