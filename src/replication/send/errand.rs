//! An operator's work on one subscription, done in the operator's own process. A daemon lends it meanwhile.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::link::{Link, Phase, Stop};
use super::{Blocker, Observer, Report, Round, Sender, Skipped, WAIT, wish_for};
use crate::codes::{AE_CONCURRENT_PROBLEM, AE_NOT_FOUND, DEUCE_REPLICATION_FAILED, DEUCE_REPLICATION_INCONSISTENT};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::random_id;
use crate::replication::catalog::{Stored, Subscription};
use crate::replication::records::{Extras, Fault, INHERITED, Progress, State};
use crate::replication::stream::{Found, Question, Turn, malformed};
use crate::replication::{Connector, Reply, Request, Site, needs_program};
use crate::value::quoted_text;

const POLL_TIME: Duration = Duration::from_millis(20);
/// A daemon gives way within a step, which an unreachable target can make several seconds long.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Errand {
    sender: Sender,
    name: String,
}

impl Stop {
    fn into_error(self) -> Error {
        match self {
            Stop::Rejected(error, Some(at)) if at.identity.is_empty() => {
                error.within(format_args!("table \"{}\"", at.table))
            }
            Stop::Rejected(error, Some(at)) => error.within(format_args!("table \"{}\", {}", at.table, at.identity)),
            Stop::Unreachable(error) | Stop::Unreadable(error) | Stop::Rejected(error, None) => error,
            Stop::NeedsResync(cause) => Error::new(DEUCE_REPLICATION_INCONSISTENT, cause),
            Stop::Interrupted => Error::new(AE_CONCURRENT_PROBLEM, "the subscription was changed meanwhile; try again"),
        }
    }
}

impl Errand {
    /// Waits until the subscription's sender has let it go.
    pub fn begin(site: &mut Site, connector: &Arc<dyn Connector>, name: &str) -> Result<Self> {
        Self::begin_within(PATIENCE, site, connector, name)
    }

    pub fn begin_within(
        patience: Duration,
        site: &mut Site,
        connector: &Arc<dyn Connector>,
        name: &str,
    ) -> Result<Self> {
        let catalog = site.catalog()?;
        let subscription = catalog.require_subscription(name)?;
        if !connector.serves(subscription) {
            return Err(needs_program());
        }
        let id = subscription.id;
        let own = Site::open(site.os().clone(), site.store().settings().clone(), site.path())?;
        let deadline = own.os().elapsed() + patience;
        for claim in [wish_for(id), id] {
            while !own.store().try_claim(claim)? {
                if own.os().elapsed() >= deadline {
                    fail!(AE_CONCURRENT_PROBLEM, "another command is at work on subscription \"{name}\"");
                }
                own.os().sleep(POLL_TIME);
            }
        }
        let mut sender = Sender::new(own, id, connector.clone())?;
        sender.is_borrowed = true;
        let head = sender.site.head()?;
        sender.load(&head)?;
        Ok(Self { sender, name: name.to_owned() })
    }

    pub fn observed_by(mut self, observer: Observer) -> Self {
        self.sender.observe(observer);
        self
    }

    fn subscription(&mut self) -> Result<Subscription> {
        self.sender.site.catalog()?.require_subscription(&self.name).cloned()
    }

    /// Otherwise no table would be compared, and so none would differ.
    fn require_enabled_publication(&mut self) -> Result<()> {
        let name = self.subscription()?.publication;
        if !self.sender.site.catalog()?.require_publication(&name)?.enabled {
            fail!(DEUCE_REPLICATION_FAILED, "publication \"{name}\" is disabled");
        }
        Ok(())
    }

    fn in_round<T>(&mut self, work: impl FnOnce(&mut Sender, Round) -> Result<T, Stop>) -> Result<T, Stop> {
        let (head, catalog) = (self.sender.site.head()?, &self.sender.site.catalog()?);
        work(&mut self.sender, Round { head, catalog, subscription: catalog.require_subscription(&self.name)? })
    }

    /// Gives the target every row, and the tables and indexes that it lacks. Rows that only the target has stay,
    /// unless the subscription needed a resync, and so they are stale.
    pub fn snapshot(&mut self, deletes: bool) -> Result<Report> {
        let progress = &self.sender.progress;
        let unfinished = progress.seed.map(|seed| seed.extras).unwrap_or_default();
        let extras = if progress.state == State::NeedsResync { Extras::DeleteIfAlone } else { unfinished };
        self.seed(if deletes { Extras::Delete } else { extras })
    }

    /// Sends the rows that differ. Rows that only the target has go, unless other sources feed it too.
    pub fn repair(&mut self, deletes: bool) -> Result<Report> {
        self.subscription()?.require_running()?;
        // A repair cuts the target off from its older backups, so none is made without need.
        if self.sender.progress.state == State::Active
            && let Ok(mut report) = self.verify()
            && report.remaining() == 0
            && !report.includes_backlog
        {
            self.in_round(|sender, round| Ok(sender.supersede_skipped(round, &mut report)?))
                .map_err(Stop::into_error)?;
            return Ok(report);
        }
        self.seed(if deletes { Extras::Delete } else { Extras::DeleteIfAlone })
    }

    fn seed(&mut self, extras: Extras) -> Result<Report> {
        self.subscription()?.require_running()?;
        self.require_enabled_publication()?;
        let sender = &mut self.sender;
        // From here on, any sender would carry it through.
        sender.ask_observer(0, 0)?;
        sender.progress.start_seeding(extras, random_id(&**sender.site.os())?);
        let (id, progress) = (sender.id, sender.progress.clone());
        sender.site.edit_ledger(0, |am, head| {
            let Some((slot, stored)) = head.find::<Progress>(am, id)? else { return Ok(()) };
            slot.write(am, id, &Progress { asked: stored.asked, ..progress.clone() })
        })?;
        (sender.saved, sender.report) = (progress, None);
        sender.drain().map_err(|error| match sender.progress.state {
            State::Seeding => error.within("it is unfinished, and goes on with the next delivery"),
            _ => error,
        })?;
        sender.report.take().ok_or_else(|| Stop::Interrupted.into_error())
    }

    /// Changes no row, but delivers the backlog first if it can.
    pub fn verify(&mut self) -> Result<Report> {
        self.require_enabled_publication()?;
        if self.sender.progress.seed.is_none()
            && self.sender.drain().is_ok()
            && let Some(mut link) = self.sender.link.take()
        {
            match self.in_round(|sender, round| sender.compare(&mut link, round)) {
                // A difference has stopped the stream itself.
                Err(Stop::Rejected(..) | Stop::NeedsResync(_)) => {}
                compared => return compared.map_err(Stop::into_error),
            }
        }
        self.sender.link = None;
        self.in_round(|sender, round| {
            let mut link = link_apart(sender, round)?;
            sender.compare(&mut link, round)
        })
        .map_err(Stop::into_error)
    }

    /// Puts aside the transaction at which the subscription is blocked. The rest is delivered as usual.
    pub fn skip(&mut self) -> Result<Skipped> {
        self.skip_at(None)
    }

    /// Likewise, but only if that transaction ends at `lsn`.
    pub fn skip_at(&mut self, lsn: Option<u64>) -> Result<Skipped> {
        self.subscription()?.require_running()?;
        // Only a fresh attempt shows where it stands, and that it is still stuck there.
        let Err(error) = self.sender.drain() else {
            fail!(DEUCE_REPLICATION_FAILED, "it is not blocked, so there is nothing to skip")
        };
        // An attempt that was cancelled shows nothing.
        self.sender.ask_observer(0, 0)?;
        if self.sender.progress.state != State::Blocked || self.sender.link.is_none() {
            return Err(error.within("skipping a transaction would not help"));
        }
        self.in_round(|sender, round| Ok(sender.skip_transaction(round, &Fault::of(&error), lsn)?))
            .map_err(Stop::into_error)
    }

    /// Delivers the backlog now.
    pub fn deliver(&mut self) -> Result<()> {
        self.subscription()?.require_running()?;
        let goal = self.sender.site.head()?.latest.lsn;
        self.sender.drain()?;
        // A pause or a drop ends the delivery with no error.
        if self.sender.progress.confirmed.lsn < goal { Err(Stop::Interrupted.into_error()) } else { Ok(()) }
    }

    /// The rows that the target has now under the identity of the change: the old one, and the new if it has two.
    pub fn rows_at_target(&mut self, blocker: &Blocker) -> Result<Found> {
        self.in_round(|sender, round| {
            let (mut link, mut all) = (link_apart(sender, round)?, Found::default());
            let plan = link.feed()?.number_of(&blocker.change.plan);
            link.send_ready(false)?;
            for image in blocker.change.sought.iter().cloned() {
                link.send(Request::Question(Question::Find { plan, image }))?;
                while link.answer.is_none() {
                    sender.ask_observer(0, 0)?;
                    sender.listen(&mut link, round, WAIT)?;
                }
                let Some(Reply::Found(found)) = link.answer.take() else { return Err(malformed("answer").into()) };
                all.columns = found.columns;
                all.rows.extend(found.rows);
            }
            Ok(all)
        })
        .map_err(Stop::into_error)
    }

    /// Puts aside the waiting transaction that has the row `lsn`, wherever in the backlog it is.
    pub fn remove(&mut self, lsn: u64) -> Result<Skipped> {
        self.subscription()?.require_paused()?;
        self.in_round(|sender, round| {
            // The source's record trails. If the target is away, the next greeting asks the same.
            let is_comparable = sender.progress.target_site != 0 && sender.progress.state != State::NeedsResync;
            let link = is_comparable.then(|| link_apart(sender, round).ok()).flatten();
            if link.and_then(|link| link.applied.position).is_some_and(|position| position.lsn >= lsn) {
                return Err(Error::new(AE_NOT_FOUND, format!("entry {lsn} has reached the target already")).into());
            }
            Ok(sender.remove_transaction(round, lsn)?)
        })
        .map_err(Stop::into_error)
    }

    /// Clears another database of what the subscription made there, and then drops it. Returns what was removed,
    /// and how many changes were still waiting.
    pub fn tear_down(mut self) -> Result<(Vec<String>, u64)> {
        let subscription = self.subscription()?;
        let Sender { site, connector, progress, .. } = &mut self.sender;
        let pending = site.subscription_backlog(&subscription.name)?;
        let removed = match progress.belongs_to_original() {
            true => Err(Error::new(DEUCE_REPLICATION_INCONSISTENT, INHERITED)),
            false => connector.tear_down(site.path(), &subscription),
        };
        let removed = removed.map_err(|error| {
            let call = format!("EXECUTE PROCEDURE sp_DropSubscription({})", quoted_text(&subscription.name));
            Error { message: format!("{error}; to drop it and leave the target as it is, {call}"), ..error }
        })?;
        site.change(|dictionary| {
            dictionary.remove(|object| subscription.is_stored_in(object));
            Ok(())
        })?;
        let details = json!({ "subscription": subscription.name, "pending": pending, "removed": removed });
        site.log().record("repl_subscription_dropped", details);
        Ok((removed, pending))
    }

    /// Applies a skipped transaction to the target as it is now, once, and then forgets it.
    pub fn replay(&mut self, lsn: u64) -> Result<()> {
        let path = self.sender.site.skipped_path(self.sender.id, lsn);
        let (skipped, mut pieces) = self.sender.site.open_skipped(self.sender.id, lsn)?;
        skipped.require_replayable()?;
        self.in_round(|sender, round| {
            let mut link = link_apart(sender, round)?;
            let is_passed = link.applied.position.is_some_and(|position| position.lsn >= lsn);
            if is_passed && sender.unsettled_removals()?.iter().any(|own| own.last == lsn) {
                let text = "it had reached the target before it was removed; the next delivery forgets it";
                return Err(Error::new(DEUCE_REPLICATION_FAILED, text).into());
            }
            if link.applied.replayed != lsn {
                link.send(Request::Turn(Turn::Replay(lsn)))?;
                while link.unconfirmed == 0 {
                    link.send(pieces.request()?)?;
                }
            }
            while link.unconfirmed > 0 {
                sender.listen(&mut link, round, WAIT)?;
            }
            Ok(())
        })
        .map_err(Stop::into_error)?;
        drop(pieces);
        self.sender.progress.replayed = lsn;
        self.sender.save()?;
        self.sender.site.log().record("repl_replayed", json!({ "subscription": self.name, "lsn": lsn }));
        self.sender.site.forget_skipped(&path)
    }
}

fn link_apart(sender: &mut Sender, round: Round) -> Result<Link, Stop> {
    let mut link = sender.connect(round.subscription)?;
    link.is_apart = true;
    loop {
        match link.phase {
            Phase::Idle => sender.greet(&mut link, round.subscription)?,
            Phase::Greeting => {
                sender.ask_observer(0, 0)?;
                sender.listen(&mut link, round, WAIT)?;
            }
            _ => return Ok(link),
        }
    }
}
