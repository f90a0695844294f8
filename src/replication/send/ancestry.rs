//! The greeting: proving that the target's position lies in this site's history.
//!
//! | The target has | It starts at |
//! | --- | --- |
//! | a position | that position, if the queue holds it |
//! | none, and is a copy of this site | where it was copied, or where the subscription was made if that is later |
//! | none, and is the site that answered before | where it began: it was restored to before its first row |
//! | none, at a new address | the last confirmed position |
//! | none, and is another site at the old address | nowhere: it was replaced |
//!
//! The rows of a snapshot, repair or replay are in no queue, so a target that lacks the last of those starts nowhere either.

use super::Sender;
use super::feed::Feed;
use super::link::{Link, Phase, Stop};
use super::projection::Projection;
use crate::codes::{AE_NOT_IMPLEMENTED, DEUCE_REPLICATION_FAILED};
use crate::dictionary::same_name;
use crate::error::Result;
use crate::fail;
use crate::format::fingerprint;
use crate::replication::Reply;
use crate::replication::catalog::{Mode, Subscription};
use crate::replication::ledger::{Head, Position};
use crate::replication::queue::Reader;
use crate::replication::records::{Applied, Progress, State};
use crate::replication::stream::{Hello, Welcome, malformed};

pub const GAP: &str =
    "changes are missing from the queue, because it failed, was deleted or lost writes in a power cut";

fn address_of(subscription: &Subscription) -> u64 {
    fingerprint(subscription.target_uri.as_bytes())
}

impl Sender {
    pub(super) fn greet(&mut self, link: &mut Link, subscription: &Subscription) -> Result<()> {
        let (head, all) = self.site.read_ledger(|am, head| Ok((head, head.all::<Progress>(am)?)))?;
        let others =
            all.into_iter().map(|(.., other)| other).filter(|other| other.target_address != address_of(subscription));
        let other_targets =
            others.map(|other| other.target_site).filter(|site| ![0, self.progress.target_site].contains(site));
        let hello = Hello {
            subscription: self.id,
            name: subscription.name.clone(),
            site: head.site,
            is_moved: head.is_moved,
            other_targets: other_targets.collect(),
            claim: self.token,
            clock: head.clock,
            mode: subscription.mode,
            history_retention_s: subscription.history_retention_s,
        };
        link.greet(hello)
    }

    pub(super) fn meet(&mut self, link: &mut Link, reply: Reply, subscription: &Subscription) -> Result<(), Stop> {
        let head = self.site.head()?;
        match reply {
            Reply::Welcome(welcome) => {
                self.check_mode(&welcome, subscription, link.is_apart)?;
                let mut feed = match link.is_apart {
                    true => Feed::new(None, Position::default(), welcome.site),
                    false => self.resume(&head, &welcome, subscription)?,
                };
                feed.take_requests().into_iter().try_for_each(|plan| link.send(plan))?;
                (link.phase, link.applied) = (Phase::Streaming(Box::new(feed)), welcome.applied);
                Ok(())
            }
            Reply::Original => {
                link.phase = Phase::Idle;
                Ok(self.site.take_new_id(head.site, self.id)?)
            }
            Reply::Mirror => {
                Err(Stop::NeedsResync("the target is this dictionary itself, which may be a copy of the source".into()))
            }
            _ => Err(malformed("greeting").into()),
        }
    }

    /// The backlog stays, so that a snapshot can deliver it in the new mode.
    fn check_mode(&self, welcome: &Welcome, subscription: &Subscription, is_apart: bool) -> Result<()> {
        let (mode, earlier) = (subscription.mode, welcome.applied.mode);
        if welcome.mode != mode {
            fail!(AE_NOT_IMPLEMENTED, "the target runs a release of Deuce that does not know MODE {}", mode.name());
        }
        if mode.needs_snapshot_after(earlier)
            && welcome.applied.has_begun()
            && self.progress.seed.is_none()
            && !is_apart
        {
            let (mode, earlier) = (mode.name(), earlier.name());
            fail!(
                DEUCE_REPLICATION_FAILED,
                "the tables of {mode} lack what was delivered in {earlier}; make a snapshot, or set MODE back"
            );
        }
        Ok(())
    }

    /// Where the target stands.
    fn position_of(&mut self, welcome: &Welcome, subscription: &Subscription) -> Result<Position, Stop> {
        let Progress { created, start, confirmed, target_site, target_address, epoch, seed, .. } = self.progress;
        let catalog = self.site.catalog()?;
        // A copy of this site has every row up to its fork, in the tables of the same names.
        let keeps_names =
            catalog.articles_of(&subscription.publication).all(|own| same_name(&own.source_table, &own.target_table));
        let stop = |cause: &str| Err(Stop::NeedsResync(cause.to_owned()));
        // A replay that was cut short has left its file, and is completed by the next.
        let Applied { replayed, is_seeding, .. } = welcome.applied;
        let has_replays = replayed == self.progress.replayed
            || self.site.os().stat(&self.site.kept_file(self.id, replayed).0).is_ok();
        let is_as_seeded = seed.is_some() || (welcome.applied.epoch == epoch && !is_seeding && has_replays);
        let position = match (welcome.applied.position, welcome.fork.filter(|_| keeps_names)) {
            (None, Some(fork)) if fork.lsn > created.lsn => fork,
            (None, None) if target_site != welcome.site && target_address == address_of(subscription) => {
                return stop("the target was replaced by one that has never had this subscription");
            }
            _ if !is_as_seeded => {
                return stop(
                    "the target and the source disagree on the last snapshot, repair or replay; one was restored or replaced",
                );
            }
            (Some(position), _) => return Ok(position),
            (None, Some(_)) => created,
            (None, None) if target_site == welcome.site => start,
            (None, None) => confirmed,
        };
        (self.progress.start, self.progress.epoch, self.progress.replayed) =
            (position, welcome.applied.epoch, replayed);
        Ok(position)
    }

    fn resume(&mut self, head: &Head, welcome: &Welcome, subscription: &Subscription) -> Result<Feed, Stop> {
        self.finish_skip()?;
        // A user's leave to rewind the target holds for one repair, and not again for a restored copy of its record.
        let is_spent = self.progress.seed.is_some_and(|seed| seed.is_spent(&welcome.applied));
        let (position, reader) = if !is_spent && self.progress.seed.is_some_and(|seed| seed.drops_backlog) {
            let head = self.site.seal_queue().map_err(Stop::Unreadable)?;
            (head.latest, self.prove(&head, head.latest)?)
        } else {
            let proved = self.position_of(welcome, subscription).and_then(|position| {
                // The changes of a half-written batch are passed over by their LSNs, which a restore gives out again.
                if let Some(written_to) = welcome.applied.tally.written_to {
                    self.prove(head, written_to)?;
                }
                let leap = self.progress.leap.filter(|leap| leap.from == position);
                Ok((position, self.prove(head, leap.map_or(position, |leap| leap.to))?))
            });
            proved.map_err(|stop| {
                if is_spent || matches!(stop, Stop::Unreachable(_)) { stop } else { self.unless_seeding(stop) }
            })?
        };
        self.settle_removals(&subscription.name, welcome.applied.position.filter(|own| *own == position))?;
        let progress = &mut self.progress;
        (progress.confirmed, progress.counts) = (reader.position(), welcome.applied.counts);
        (progress.target_site, progress.target_address) = (welcome.site, address_of(subscription));
        match progress.state {
            State::Blocked | State::Seeding => {}
            State::Seeded => progress.last_error = None,
            _ => (progress.state, progress.last_error) = (State::Active, None),
        }
        // Before any row travels: a rewound position must hold pruning back, and the start must not be forgotten.
        if self.progress != self.saved {
            self.save()?;
        }
        if head.is_moved {
            self.site.edit_ledger(0, |_, head| Ok(std::mem::take(&mut head.is_moved)))?;
        }
        let mut feed = Feed::new(Some(reader), position, welcome.site);
        // The target trims the histories that it has plans for, also those that no change comes to.
        if subscription.mode == Mode::History && subscription.history_retention_s > 0 {
            for article in self.site.catalog()?.articles_of(&subscription.publication) {
                if let Ok((layout, _)) = self.site.describe_table(&article.source_table) {
                    feed.number_of(&Projection::new(&layout, article, subscription).plan);
                }
            }
        }
        Ok(feed)
    }

    fn prove(&mut self, head: &Head, position: Position) -> Result<Reader, Stop> {
        if let Some(reader) = Reader::at(self.site.segments(), head, position).map_err(Stop::Unreadable)? {
            return Ok(reader);
        }
        let (lsn, confirmed) = (position.lsn, self.progress.confirmed);
        Err(Stop::NeedsResync(if position == confirmed {
            GAP.to_owned()
        } else if lsn < confirmed.lsn {
            format!("the target is back at LSN {lsn}, to which the queue no longer reaches; it may have been restored")
        } else {
            format!(
                "the target is at LSN {lsn} of a history that this queue does not hold; the source was restored or cloned, or lost its queue"
            )
        }))
    }
}
