//! The source's end of a subscription. A [`Sender`] advances in steps, none of which waits for long.
//!
//! 1. It holds a claim on its subscription, so there is never a second one.
//! 2. It sends only what is durable, and only from a position that it has found in its own queue.
//! 3. Its record trails the target's, and never runs ahead of it.

mod ancestry;
mod drain;
mod feed;
mod link;
pub(super) mod route;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub(super) use ancestry::GAP;
pub use drain::process_queues;
use feed::Pause;
use link::{Link, Phase, Stop};
use serde_json::json;

use super::catalog::{Catalog, Subscription};
use super::ledger::{Applied, Fault, Head, Progress, State};
use super::stream::Culprit;
use super::{Connector, Reply, Site};
use crate::codes::DEUCE_REPLICATION_INCONSISTENT;
use crate::error::{Error, Result};
use crate::os::{Os, random_id};
use crate::storage::Settings;

/// The longest that a step waits.
const WAIT: Duration = Duration::from_millis(250);
/// While replies are owed, and new commits may come too.
const SHORT_WAIT: Duration = Duration::from_millis(10);
const BACKOFF: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(10));
const SAVE_INTERVAL: Duration = Duration::from_millis(200);
/// For a batch that only moves the position past rows of other subscriptions.
const EMPTY_BATCH_INTERVAL: Duration = Duration::from_secs(1);
/// While positions move, and while they stand still.
const PRUNE_INTERVALS: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Continue,
    /// The subscription was dropped.
    Gone,
}

pub struct Sender {
    site: Site,
    id: u64,
    /// A second claim, by which this dictionary knows itself as a target.
    token: u64,
    connector: Arc<dyn Connector>,
    link: Option<Link>,
    /// The record as it should be, and as it was last read or written.
    progress: Progress,
    saved: Progress,
    revision: Option<u64>,
    /// The LSN that someone is waiting to see confirmed.
    goal: Option<u64>,
    /// The catalog in force at the last failure. Another one may have removed its cause.
    failed_with: Option<Arc<Catalog>>,
    backoff: Duration,
    retry_at: Duration,
    saved_at: Duration,
    pruned: (u64, Duration),
}

impl Sender {
    /// `None` while another sender has the subscription.
    pub fn claim(
        os: Arc<dyn Os>,
        settings: Arc<Settings>,
        add: &Path,
        id: u64,
        connector: Arc<dyn Connector>,
    ) -> Result<Option<Self>> {
        let (token, now) = (random_id(&*os)?, os.elapsed());
        let site = Site::open(os, settings, add)?;
        let is_ours = site.store().try_claim(id)? && site.store().try_claim(token)?;
        Ok(is_ours.then(|| Self {
            site,
            id,
            token,
            connector,
            link: None,
            progress: Progress::default(),
            saved: Progress::default(),
            revision: None,
            goal: None,
            failed_with: None,
            backoff: BACKOFF.0,
            retry_at: now,
            saved_at: now,
            pruned: (0, now),
        }))
    }

    pub fn step(&mut self) -> Step {
        let signal = self.site.store().signal_count().unwrap_or_default();
        let (step, wait) = self.work().unwrap_or_else(|error| {
            // The dictionary itself is failing, so nothing can be recorded in it.
            self.stop("", Stop::Unreachable(error), None);
            (Step::Continue, WAIT)
        });
        if !wait.is_zero() && self.site.store().await_signal(signal, wait).is_err() {
            self.site.os().sleep(wait);
        }
        step
    }

    /// Also returns how long there is nothing to do, unless a commit comes.
    fn work(&mut self) -> Result<(Step, Duration)> {
        let head = self.site.head()?;
        // After the head, so that it has every article for which the head counts a row.
        let catalog = self.site.catalog()?;
        let Some(subscription) = catalog.subscriptions.iter().find(|own| own.id == self.id) else {
            (self.link, self.goal) = (None, None);
            return Ok((Step::Gone, Duration::ZERO));
        };
        if self.revision != Some(head.revision) {
            self.load(&head)?;
        }
        let mut wait = WAIT;
        if !subscription.enabled || subscription.paused || self.progress.state == State::NeedsResync {
            self.link = None;
            self.answer();
        } else {
            self.link.take_if(|link| !link.is_for(subscription));
            if self.failed_with.take_if(|old| !Arc::ptr_eq(old, &catalog)).is_some() {
                self.retry_at = Duration::ZERO;
            }
            wait = self.deliver(&head, &catalog, subscription).unwrap_or_else(|(stop, culprit)| {
                self.stop(&subscription.name, stop, culprit.map(|culprit| *culprit));
                self.failed_with = Some(catalog.clone());
                Duration::ZERO
            });
        }
        self.save_if_due()?;
        Ok((Step::Continue, if self.progress == self.saved { wait } else { wait.min(SAVE_INTERVAL / 4) }))
    }

    /// Learns what others did to the record.
    fn load(&mut self, head: &Head) -> Result<()> {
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

    /// Delivers all that is committed by now, with a fresh look at the target and no backoff.
    fn hurry(&mut self) -> Result<()> {
        (self.goal, self.retry_at) = (Some(self.site.head()?.latest.lsn), Duration::ZERO);
        if let Some(link) = self.link.as_mut().filter(|link| !matches!(link.phase, Phase::Greeting)) {
            link.phase = Phase::Idle;
        }
        Ok(())
    }

    fn answer(&mut self) {
        if self.goal.take().is_some() {
            (self.progress.answered, self.saved_at) = (self.progress.asked, Duration::ZERO);
            self.pruned.1 = Duration::ZERO;
        }
    }

    fn deliver(
        &mut self,
        head: &Head,
        catalog: &Arc<Catalog>,
        subscription: &Subscription,
    ) -> Result<Duration, (Stop, Option<Box<Culprit>>)> {
        let os = self.site.os().clone();
        let backoff_left = self.retry_at.saturating_sub(os.elapsed());
        if !backoff_left.is_zero() {
            return Ok(backoff_left.min(WAIT));
        }
        let mut link = match self.link.take() {
            Some(link) => link,
            None => Link::new(os, self.connector.connect(self.site.path(), subscription).map_err(plain)?, subscription),
        };
        let outcome = self.converse(&mut link, head, catalog, subscription);
        if !matches!(outcome, Err((Stop::Unreachable(_) | Stop::NeedsResync(_), _))) {
            if outcome.is_err() {
                link.phase = Phase::Idle;
            }
            self.link = Some(link);
        }
        outcome
    }

    fn converse(
        &mut self,
        link: &mut Link,
        head: &Head,
        catalog: &Arc<Catalog>,
        subscription: &Subscription,
    ) -> Result<Duration, (Stop, Option<Box<Culprit>>)> {
        let mut is_caught_up = false;
        match link.phase {
            Phase::Idle => self.greet(link, subscription).map_err(plain)?,
            Phase::Streaming(_) if link.has_room() => {
                is_caught_up = self.feed(link, head, catalog, subscription).map_err(plain)?
            }
            _ => {}
        }
        let can_send = matches!(link.phase, Phase::Streaming(_)) && link.has_room();
        let is_owed = link.unconfirmed > 0 || matches!(link.phase, Phase::Greeting);
        let must_wait = is_owed && (!can_send || (is_caught_up && self.goal.is_some()));
        let mut wait = if must_wait { WAIT } else { Duration::ZERO };
        while let Some(reply) = link.receive(std::mem::take(&mut wait)).map_err(plain)? {
            match (reply, &link.phase) {
                (
                    reply @ (Reply::Welcome(_) | Reply::Mirror | Reply::Original | Reply::Refused(_)),
                    Phase::Greeting,
                ) => {
                    return self.meet(link, reply, subscription).map(|()| Duration::ZERO).map_err(plain);
                }
                (Reply::Confirmed(applied), Phase::Streaming(_) | Phase::Ending(_)) => {
                    link.unconfirmed = link.unconfirmed.saturating_sub(1);
                    self.confirm(applied);
                    self.recover();
                }
                (Reply::Stopped { applied, fault, culprit }, Phase::Streaming(_) | Phase::Ending(_)) => {
                    self.confirm(applied);
                    return Err((Stop::Blocked(fault.to_error()), culprit.map(Box::new)));
                }
                _ => {}
            }
        }
        if link.unconfirmed == 0 && matches!(link.phase, Phase::Ending(_)) {
            if let Phase::Ending(stop) = std::mem::replace(&mut link.phase, Phase::Idle) {
                return Err((stop, None));
            }
        } else if is_caught_up && link.unconfirmed == 0 {
            self.recover();
        }
        let is_proved = matches!(link.phase, Phase::Streaming(_)) && self.progress.state == State::Active;
        if is_proved && self.goal.is_some_and(|goal| self.progress.confirmed.lsn >= goal) {
            self.answer();
            return Ok(Duration::ZERO);
        }
        Ok(match (is_caught_up && !must_wait, link.unconfirmed) {
            (false, _) => Duration::ZERO,
            (true, 0) => WAIT,
            (true, _) => SHORT_WAIT,
        })
    }

    /// Sends what there is to send, and returns whether that is all.
    fn feed(
        &mut self,
        link: &mut Link,
        head: &Head,
        catalog: &Arc<Catalog>,
        subscription: &Subscription,
    ) -> Result<bool> {
        let Phase::Streaming(feed) = &mut link.phase else { return Ok(false) };
        if feed.is_worn() && link.unconfirmed == 0 {
            link.phase = Phase::Idle;
            return Ok(false);
        }
        if head.is_unsynced {
            self.site.store().make_durable()?;
        }
        let pause = feed.read(head, catalog, subscription);
        let is_stuck = !matches!(pause, Ok(Pause::Full | Pause::End));
        let is_due = self.site.os().elapsed() - link.batch_at >= EMPTY_BATCH_INTERVAL;
        if pause != Ok(Pause::Full) || is_due {
            feed.flush(is_stuck || is_due || self.goal.is_some());
        }
        let requests: Vec<_> = std::iter::from_fn(|| feed.take_request()).collect();
        requests.into_iter().try_for_each(|request| link.send(request))?;
        link.phase = Phase::Ending(match pause {
            Ok(Pause::Gap) => Stop::NeedsResync(ancestry::GAP.to_owned()),
            Err(error) => Stop::Blocked(error),
            Ok(pause) => return Ok(pause == Pause::End),
        });
        Ok(false)
    }

    fn confirm(&mut self, applied: Applied) {
        self.progress.confirmed = applied.position.unwrap_or(self.progress.confirmed);
        self.progress.counts = applied.counts;
    }

    fn recover(&mut self) {
        (self.progress.state, self.progress.last_error, self.backoff) = (State::Active, None, BACKOFF.0);
    }

    fn stop(&mut self, name: &str, stop: Stop, culprit: Option<Culprit>) {
        let (event, state, error) = match stop {
            Stop::Unreachable(error) => ("repl_target_error", self.progress.state, error),
            Stop::Blocked(error) => ("repl_apply_error", State::Blocked, error),
            Stop::NeedsResync(cause) => {
                ("repl_needs_resync", State::NeedsResync, Error::new(DEUCE_REPLICATION_INCONSISTENT, cause))
            }
        };
        let mut details = json!({ "subscription": name, "code": error.code, "cause": error.message });
        let fault = Fault::of(&match culprit {
            Some(Culprit { lsn, table, identity }) => {
                let located = error.within(format_args!("LSN {lsn}, table \"{table}\", {identity}"));
                (details["lsn"], details["table"], details["identity"]) = (lsn.into(), table.into(), identity.into());
                located
            }
            None => error,
        });
        // A retry that fails alike adds nothing to the log.
        if self.progress.last_error.as_ref() != Some(&fault) {
            self.site.log().record(event, details);
        }
        (self.progress.state, self.progress.last_error) = (state, Some(fault));
        self.retry_at = self.site.os().elapsed() + self.backoff;
        self.backoff = (self.backoff * 3 / 2).min(BACKOFF.1);
        self.answer();
    }

    fn save_if_due(&mut self) -> Result<()> {
        let now = self.site.os().elapsed();
        let is_past = |since: Duration, interval| since.is_zero() || now - since >= interval;
        let is_news = self.progress.state != self.saved.state || self.progress.last_error != self.saved.last_error;
        if self.progress != self.saved && (is_news || is_past(self.saved_at, SAVE_INTERVAL)) {
            self.save()?;
        }
        let lsn = self.saved.confirmed.lsn;
        if is_past(self.pruned.1, if self.pruned.0 == lsn { PRUNE_INTERVALS.1 } else { PRUNE_INTERVALS.0 }) {
            self.pruned = (lsn, now.max(Duration::from_nanos(1)));
            if let Err(error) = self.site.prune() {
                self.site.log().record("repl_prune_failed", json!({ "cause": error.message }));
            }
        }
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        let (id, progress) = (self.id, &self.progress);
        self.site.edit_ledger(0, |am, head| match head.find::<Progress>(am, id)? {
            Some((slot, stored)) if stored.state == State::NeedsResync => {
                slot.write(am, id, &Progress { answered: progress.answered, ..stored })
            }
            Some((slot, stored)) => slot.write(am, id, &Progress { asked: stored.asked, ..progress.clone() }),
            None => Ok(()),
        })?;
        (self.saved, self.saved_at) = (self.progress.clone(), self.site.os().elapsed());
        Ok(())
    }
}

fn plain(stop: impl Into<Stop>) -> (Stop, Option<Box<Culprit>>) {
    (stop.into(), None)
}

impl Drop for Sender {
    fn drop(&mut self) {
        // The record may trail, so a failure here costs nothing.
        if self.revision.is_some() && self.progress != self.saved && !std::thread::panicking() {
            let _ = self.save();
        }
    }
}
