//! One turn of a stream: sending what the queue has, and hearing what the target says.

use std::time::Duration;

use super::ancestry::GAP;
use super::feed::Pause;
use super::link::{Link, Phase, Stop};
use super::{BACKOFF, Round, Sender, WAIT};
use crate::codes::DEUCE_DUPLICATE_KEY;
use crate::error::Result;
use crate::replication::Reply;
use crate::replication::records::{Applied, Extras, State};

/// While replies are owed, and new commits may come too.
const SHORT_WAIT: Duration = Duration::from_millis(10);
/// For a batch that only moves the position past rows of other subscriptions.
const EMPTY_BATCH_INTERVAL: Duration = Duration::from_secs(1);

impl Sender {
    /// Returns how long there is nothing to do, unless a commit comes.
    pub(super) fn converse(&mut self, link: &mut Link, round: Round) -> Result<Duration, Stop> {
        let mut is_caught_up = false;
        match link.phase {
            Phase::Idle => self.greet(link, round.subscription)?,
            Phase::Streaming(_) if self.progress.seed.is_some() => {
                return self.seed(link, round).map(|()| Duration::ZERO);
            }
            Phase::Streaming(_) if link.has_room() => is_caught_up = self.feed(link, round, self.goal.is_some())?,
            _ => {}
        }
        let can_send = matches!(link.phase, Phase::Streaming(_)) && link.has_room();
        let must_wait = link.is_owed() && (!can_send || (is_caught_up && self.goal.is_some()));
        self.listen(link, round, if must_wait { WAIT } else { Duration::ZERO })?;
        if is_caught_up && link.unconfirmed == 0 {
            self.recover();
            self.progress.state = State::Active;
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

    /// Sends what there is to send as far as the round's head, and returns whether that is all.
    pub(super) fn feed(&mut self, link: &mut Link, round: Round, is_eager: bool) -> Result<bool, Stop> {
        let is_due = self.site.os().elapsed() - link.batch_at >= EMPTY_BATCH_INTERVAL;
        let (is_settled, feed) = (link.unconfirmed == 0, link.feed()?);
        if feed.is_worn() && is_settled {
            return Err(Stop::Interrupted);
        }
        if round.head.is_unsynced {
            self.site.store().make_durable()?;
        }
        let pause = feed.read(&round.head, round.catalog, round.subscription);
        if pause != Ok(Pause::Full) || is_due {
            feed.flush(is_due || is_eager || !matches!(pause, Ok(Pause::Full | Pause::End)));
        }
        link.send_ready(pause == Ok(Pause::Full))?;
        let stop = match pause {
            Ok(Pause::Gap) => Stop::NeedsResync(GAP.to_owned()),
            Err(error) => Stop::Unreadable(error),
            Ok(pause) => return Ok(pause == Pause::End),
        };
        link.phase = Phase::Ending(self.unless_seeding(stop));
        Ok(false)
    }

    /// A repair does without a backlog that it cannot read.
    pub(super) fn unless_seeding(&mut self, stop: Stop) -> Stop {
        match &mut self.progress.seed {
            Some(seed)
                if seed.extras != Extras::Keep && (!seed.drops_backlog || matches!(stop, Stop::NeedsResync(_))) =>
            {
                seed.drops_backlog = true;
                Stop::Interrupted
            }
            _ => stop,
        }
    }

    /// Takes the replies that have come, after waiting for the first.
    pub(super) fn listen(&mut self, link: &mut Link, round: Round, mut wait: Duration) -> Result<(), Stop> {
        while let Some(reply) = link.receive(std::mem::take(&mut wait))? {
            match (reply, &link.phase) {
                (Reply::Refused(fault), _) => return Err(fault.to_error().within("the target refused").into()),
                (reply @ (Reply::Welcome(_) | Reply::Mirror | Reply::Original), Phase::Greeting) => {
                    return self.meet(link, reply, round.subscription);
                }
                (_, Phase::Idle | Phase::Greeting) | (Reply::Alive, _) => {}
                (Reply::Confirmed(applied), _) => {
                    link.unconfirmed = link.unconfirmed.saturating_sub(1);
                    if self.confirm(link, applied) && self.progress.seed.is_none() {
                        self.recover();
                    }
                }
                (Reply::Stopped { applied, fault, culprit }, _) => {
                    self.confirm(link, applied);
                    // A stale row may hold a unique key that the backlog needs, and only the comparison removes it.
                    if fault.to_error().code == DEUCE_DUPLICATE_KEY
                        && self.progress.seed.is_some()
                        && !self.has_dropped_backlog
                    {
                        self.has_dropped_backlog = true;
                        return Err(self.unless_seeding(Stop::Rejected(fault.to_error(), culprit.map(Box::new))));
                    }
                    return Err(Stop::Rejected(fault.to_error(), culprit.map(Box::new)));
                }
                (answer, _) => (link.answer, link.is_asking) = (Some(answer), false),
            }
        }
        match std::mem::replace(&mut link.phase, Phase::Idle) {
            Phase::Ending(stop) if link.unconfirmed == 0 => return Err(stop),
            phase => link.phase = phase,
        }
        Ok(())
    }

    /// Returns whether the position has moved on.
    fn confirm(&mut self, link: &mut Link, applied: Applied) -> bool {
        link.applied = applied;
        let progress = &mut self.progress;
        let position = applied.position.filter(|position| !link.is_apart && position.lsn > progress.confirmed.lsn);
        if !link.is_apart {
            (progress.confirmed, progress.counts) = (position.unwrap_or(progress.confirmed), applied.counts);
        }
        position.is_some()
    }

    fn recover(&mut self) {
        (self.progress.last_error, self.backoff) = (None, BACKOFF.0);
        if self.progress.state == State::Blocked {
            self.progress.state = State::Active;
        }
    }
}
