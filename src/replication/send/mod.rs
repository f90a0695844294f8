//! The source's end of a subscription. A [`Sender`] advances in steps. None waits for long, apart from the one that
//! makes a snapshot, which asks its observer as it goes.
//!
//! 1. It holds a claim on its subscription, so there is never a second one.
//! 2. It sends only what is durable, and only from a position that it has found in its own queue.
//! 3. Its record trails the target's, and never runs ahead of it.

mod ancestry;
mod compare;
mod drain;
mod errand;
mod feed;
mod joiner;
mod link;
mod pace;
mod preview;
mod projection;
mod record;
mod removal;
mod skipped;
mod source;
mod streaming;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub(super) use ancestry::GAP;
pub use compare::{Activity, Observer, Report, TableReport};
pub use drain::{process_queues, retry};
pub use errand::Errand;
use link::{Link, Phase, Stop};
use pace::Pace;
pub use preview::{Blocker, QueuedChange};
use serde_json::json;
pub use skipped::Skipped;

use super::catalog::{Catalog, Subscription};
use super::ledger::Head;
use super::records::{Fault, Progress, State};
use super::stream::Culprit;
use super::{Connector, Site};
use crate::codes::{
    DEUCE_DUPLICATE_KEY, DEUCE_REPLICATION_FAILED, DEUCE_REPLICATION_INCONSISTENT, DEUCE_WRONG_ROW_COUNT,
};
use crate::error::{Error, Result};
use crate::os::{Os, random_id};
use crate::storage::Settings;

/// The longest that a step waits.
const WAIT: Duration = Duration::from_millis(250);
const BACKOFF: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(10));
/// What the option to ignore failures covers: faults of one row, which waiting does not mend.
const IGNORABLE: [u32; 2] = [DEUCE_WRONG_ROW_COUNT, DEUCE_DUPLICATE_KEY];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Continue,
    /// The subscription was dropped, its dictionary was replaced, or an operator's command wants it for a while.
    Gone,
}

pub struct Sender {
    site: Site,
    id: u64,
    /// A second claim, by which this dictionary knows itself as a target.
    token: u64,
    /// It belongs to an [`Errand`], and so gives way to none.
    is_borrowed: bool,
    /// It has done so for a duplicate key, which is tried once.
    has_dropped_backlog: bool,
    connector: Arc<dyn Connector>,
    observer: Observer,
    link: Option<Link>,
    pace: Pace,
    /// The record as it should be, and as it was last read or written.
    progress: Progress,
    saved: Progress,
    revision: Option<u64>,
    /// The LSN that someone is waiting to see confirmed.
    goal: Option<u64>,
    /// What the last snapshot or repair did.
    report: Option<Report>,
    /// The catalog in force at the last failure. Another one may have removed its cause.
    failed_with: Option<Arc<Catalog>>,
    backoff: Duration,
    retry_at: Duration,
    /// `None` makes each of these due at once.
    saved_at: Option<Duration>,
    pruned: Option<(u64, Duration)>,
    checked_at: Option<Duration>,
}

/// What one step goes by.
#[derive(Clone, Copy)]
struct Round<'a> {
    head: Head,
    catalog: &'a Arc<Catalog>,
    subscription: &'a Subscription,
}

/// The claim of one who is waiting for a subscription's own.
fn wish_for(id: u64) -> u64 {
    !id
}

/// The claim of a daemon that serves a subscription, which it keeps while it lends that to a command.
pub(super) fn charge_of(id: u64) -> u64 {
    id ^ 0x5555_5555_5555_5555
}

impl Site {
    /// Lets `status` know that a daemon serves the subscription, until this site closes. False if another has done so.
    pub fn take_charge(&self, id: u64) -> Result<bool> {
        self.store().try_claim(charge_of(id))
    }

    /// Whether a sender has the subscription, or an operator's command is waiting for it.
    pub fn is_taken(&self, id: u64) -> Result<bool> {
        Ok(self.store().is_claimed(wish_for(id))? || self.store().is_claimed(id)?)
    }
}

impl Sender {
    /// `None` while another sender has the subscription, or an operator's command is waiting for it.
    pub fn claim(
        os: Arc<dyn Os>,
        settings: Arc<Settings>,
        add: &Path,
        id: u64,
        connector: Arc<dyn Connector>,
    ) -> Result<Option<Self>> {
        let site = Site::open(os, settings, add)?;
        let is_ours = !site.store().is_claimed(wish_for(id))? && site.store().try_claim(id)?;
        is_ours.then(|| Self::new(site, id, connector)).transpose()
    }

    /// The site has the claim.
    fn new(site: Site, id: u64, connector: Arc<dyn Connector>) -> Result<Self> {
        let token = random_id(&**site.os())?;
        site.store().try_claim(token)?;
        Ok(Self {
            site,
            id,
            token,
            is_borrowed: false,
            has_dropped_backlog: false,
            connector,
            observer: Box::new(|_| true),
            link: None,
            pace: Pace::default(),
            progress: Progress::default(),
            saved: Progress::default(),
            revision: None,
            goal: None,
            report: None,
            failed_with: None,
            backoff: BACKOFF.0,
            retry_at: Duration::ZERO,
            saved_at: None,
            pruned: None,
            checked_at: None,
        })
    }

    pub fn observe(&mut self, observer: Observer) {
        self.observer = observer;
    }

    /// Why it is not delivering, as `deuce status` says.
    pub fn last_error(&self) -> Option<Error> {
        self.progress.last_error.as_ref().map(Fault::to_error)
    }

    pub fn step(&mut self) -> Step {
        let signal = self.site.store().signal_count().unwrap_or_default();
        let (step, wait) = self.work().unwrap_or_else(|error| {
            // The dictionary itself is failing, so nothing can be recorded in it.
            self.stop("", Stop::Unreachable(error));
            (Step::Continue, WAIT)
        });
        if !wait.is_zero() {
            self.await_commit(signal, wait);
        }
        step
    }

    fn await_commit(&mut self, signal: u64, wait: Duration) {
        let (os, store) = (self.site.os(), self.site.store());
        let pause = self.pace.pause(os.elapsed());
        if !pause.is_zero() {
            os.sleep(pause);
        }
        // In share mode each wait is short, and a look at the signal costs less than a step.
        let deadline = os.elapsed() + wait;
        while let Some(left) = deadline.checked_sub(os.elapsed()).filter(|left| !left.is_zero()) {
            match store.await_signal(signal, left).and_then(|()| store.signal_count()) {
                Ok(count) if count == signal => {}
                Ok(_) => return self.pace.count_wake_up(os.elapsed()),
                Err(_) => return os.sleep(left),
            }
        }
    }

    fn must_give_way(&mut self) -> Result<bool> {
        let now = self.site.os().elapsed();
        if self.checked_at.is_some_and(|then| now - then < WAIT) {
            return Ok(false);
        }
        let is_wanted = !self.is_borrowed && self.goal.is_none() && self.site.store().is_claimed(wish_for(self.id))?;
        let must = is_wanted || self.site.check_in_place().is_err();
        self.checked_at = (!must).then_some(now);
        Ok(must)
    }

    /// Also returns how long there is nothing to do, unless a commit comes.
    fn work(&mut self) -> Result<(Step, Duration)> {
        let head = self.site.head()?;
        // After the head, so that it has every article for which the head counts a row.
        let catalog = &self.site.catalog()?;
        let must_give_way = self.must_give_way()?;
        let subscription = catalog.subscriptions.iter().find(|own| own.id == self.id && !must_give_way);
        let Some(subscription) = subscription.filter(|own| self.connector.serves(own)) else {
            (self.link, self.goal) = (None, None);
            return Ok((Step::Gone, Duration::ZERO));
        };
        if self.revision != Some(head.revision) {
            self.load(&head)?;
        }
        let (round, mut wait) = (Round { head, catalog, subscription }, WAIT);
        if !subscription.enabled || subscription.paused || self.progress.state == State::NeedsResync {
            self.link = None;
            self.pass_muted_rows(round)?;
            self.answer();
        } else {
            self.link.take_if(|link| !link.is_for(subscription));
            if self.failed_with.take_if(|old| !Arc::ptr_eq(old, catalog)).is_some() {
                self.retry_at = Duration::ZERO;
            }
            wait = self.deliver(round).unwrap_or_else(|stop| {
                self.handle(round, stop);
                Duration::ZERO
            });
        }
        self.save_if_due()?;
        Ok((Step::Continue, if self.progress == self.saved { wait } else { wait.min(WAIT / 5) }))
    }

    /// Delivers all that is committed by now, with a fresh look at the target and no backoff.
    fn hurry(&mut self) -> Result<()> {
        (self.goal, self.retry_at) = (Some(self.site.head()?.latest.lsn), Duration::ZERO);
        if let Some(link) = self.link.as_mut().filter(|link| !matches!(link.phase, Phase::Greeting)) {
            link.phase = Phase::Idle;
        }
        Ok(())
    }

    /// Hurries, and steps until that is done or has failed.
    fn drain(&mut self) -> Result<()> {
        self.hurry()?;
        let start = self.progress.confirmed.lsn;
        while let Some(goal) = self.goal {
            let [done, total] = [self.progress.confirmed.lsn.min(goal), goal].map(|lsn| lsn.saturating_sub(start));
            self.ask_observer(done, total).inspect_err(|_| self.goal = None)?;
            if self.step() == Step::Gone {
                break;
            }
        }
        self.last_error().map_or(Ok(()), Err)
    }

    fn ask_observer(&mut self, done: u64, total: u64) -> Result<()> {
        let goes_on = (self.observer)(&Activity { table: "", stage: "delivering", done, total });
        if goes_on { Ok(()) } else { Err(Error::new(DEUCE_REPLICATION_FAILED, "the work was cancelled")) }
    }

    fn answer(&mut self) {
        if self.goal.take().is_some() {
            (self.progress.answered, self.saved_at, self.pruned) = (self.progress.asked, None, None);
        }
    }

    fn connect(&mut self, subscription: &Subscription) -> Result<Link> {
        Ok(Link::new(self.site.os().clone(), self.connector.connect(self.site.path(), subscription)?, subscription))
    }

    fn deliver(&mut self, round: Round) -> Result<Duration, Stop> {
        let backoff_left = self.retry_at.saturating_sub(self.site.os().elapsed());
        if !backoff_left.is_zero() {
            return Ok(backoff_left.min(WAIT));
        }
        let mut link = self.link.take().map_or_else(|| self.connect(round.subscription), Ok)?;
        let outcome = self.converse(&mut link, round);
        if !matches!(outcome, Err(Stop::Unreachable(_) | Stop::NeedsResync(_))) {
            if outcome.is_err() {
                link.phase = Phase::Idle;
            }
            self.link = Some(link);
        }
        outcome
    }

    /// Goes on at once where the user has chosen a way past the stop.
    fn handle(&mut self, round: Round, stop: Stop) {
        let name = &round.subscription.name;
        let is_ignored = |error: &Error| round.subscription.ignores_failures() && IGNORABLE.contains(&error.code);
        match stop {
            Stop::Interrupted => {}
            Stop::Rejected(error, Some(culprit)) if self.progress.seed.is_none() && is_ignored(&error) => {
                let fault = self.log(name, "repl_apply_error", error, Some(*culprit));
                if let Err(error) = self.skip_transaction(round, &fault, None) {
                    self.stop(
                        name,
                        Stop::Unreadable(error.within("a failed transaction cannot be kept, so it is not skipped")),
                    );
                }
            }
            stop => {
                self.stop(name, stop);
                self.failed_with = Some(round.catalog.clone());
            }
        }
    }

    fn log(&self, name: &str, event: &str, error: Error, culprit: Option<Culprit>) -> Fault {
        let mut details = json!({ "subscription": name, "code": error.code, "cause": error.message });
        let fault = Fault::of(&match culprit {
            Some(Culprit { lsn, table, identity, row }) => {
                let comma = if identity.is_empty() { "" } else { ", " };
                let located = error.within(format_args!("LSN {lsn}, table \"{table}\"{comma}{identity}"));
                (details["lsn"], details["table"], details["identity"]) = (lsn.into(), table.into(), identity.into());
                row.into_iter().for_each(|row| details["row"] = row);
                located
            }
            None => error,
        });
        // A retry that fails alike adds nothing to the log.
        if self.progress.last_error.as_ref() != Some(&fault) {
            self.site.log().record(event, details);
        }
        fault
    }

    fn stop(&mut self, name: &str, stop: Stop) {
        let blocked = if self.progress.seed.is_some() { State::Seeding } else { State::Blocked };
        let (event, state, error, culprit) = match stop {
            Stop::Interrupted => return,
            Stop::Unreachable(error) => ("repl_target_error", self.progress.state, error, None),
            Stop::Unreadable(error) => ("repl_apply_error", blocked, error, None),
            Stop::Rejected(error, culprit) => ("repl_apply_error", blocked, error, culprit.map(|culprit| *culprit)),
            Stop::NeedsResync(cause) => {
                self.progress.seed = None;
                ("repl_needs_resync", State::NeedsResync, Error::new(DEUCE_REPLICATION_INCONSISTENT, cause), None)
            }
        };
        (self.progress.last_error, self.progress.state) = (Some(self.log(name, event, error, culprit)), state);
        self.retry_at = self.site.os().elapsed() + self.backoff;
        self.backoff = (self.backoff * 3 / 2).min(BACKOFF.1);
        self.answer();
    }
}
