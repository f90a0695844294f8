//! Whether a subscription is current, and if not, why and what to do.

use std::time::Duration;

use ace::replication::SubscriptionStatus;
use serde::Serialize;

/// Under constant writes something always waits, and a sender takes a moment to start or to take over.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Current,
    CatchingUp,
    Seeding,
    Lagging,
    Blocked,
    NeedsResync,
    Gap,
    Failing,
    NoSender,
    Paused,
    Disabled,
    Unknown,
}

/// In place of any other advice.
pub const ADVICE_FOR_COPY: &str = "This dictionary is a copy, so drop the subscription here. Repair the target only if \
                                   the original is out of use for good, since that takes the target from it.";

/// What a subscription's own status does not tell.
pub struct Circumstances {
    /// Its publication is enabled, and has an enabled article.
    pub is_published: bool,
    pub senderless: Duration,
    pub max_lag: Duration,
}

impl Circumstances {
    /// Also returns what makes it unhealthy. An outage or a pause does not, until a change has waited too long.
    pub fn judge(&self, own: &SubscriptionStatus) -> (Reason, Option<Reason>) {
        let is_late = own.lag_seconds > self.max_lag.as_secs_f64();
        let reason = match own.state {
            "needs_resync" => Reason::NeedsResync,
            "disabled" => Reason::Disabled,
            _ if own.has_gap => Reason::Gap,
            "paused" => Reason::Paused,
            "blocked" => Reason::Blocked,
            _ if self.senderless > GRACE => Reason::NoSender,
            _ if own.last_error.is_some() => Reason::Failing,
            _ if !self.is_published => Reason::Disabled,
            "seeding" => Reason::Seeding,
            _ if is_late => Reason::Lagging,
            "provisioned" => Reason::CatchingUp,
            _ if own.lag_seconds > GRACE.as_secs_f64() => Reason::CatchingUp,
            _ => Reason::Current,
        };
        let illness = match reason {
            Reason::Blocked | Reason::NeedsResync | Reason::Gap => Some(reason),
            // The rows that a snapshot has yet to copy are in no queue, so they never show as lag.
            _ if own.is_seeding && reason != Reason::Seeding => Some(reason),
            _ => is_late.then_some(Reason::Lagging),
        };
        (reason, illness)
    }
}

impl Reason {
    pub fn verdict(self) -> &'static str {
        match self {
            Self::Current => "current",
            Self::CatchingUp | Self::Seeding | Self::Lagging => "behind",
            _ => "stopped",
        }
    }

    /// Why, and what to do. Neither quotes a row.
    pub fn words(self) -> (&'static str, Option<&'static str>) {
        let (why, advice) = match self {
            Self::Current => ("Changes reach the target as they are made.", ""),
            Self::CatchingUp => ("The target is catching up.", ""),
            Self::Seeding => ("A snapshot or repair is giving the target its rows.", ""),
            Self::Lagging => (
                "A change has waited for longer than the limit.",
                "See whether the backlog shrinks. If it does not, look at the target and the network.",
            ),
            Self::Blocked => (
                "A transaction cannot be delivered, and all later ones wait behind it.",
                "Remove the cause and retry, or skip the transaction, which is then kept.",
            ),
            Self::NeedsResync => (
                "The queue can no longer bring the target up to date, so nothing is sent.",
                "Repair the target, or make a snapshot. But if this dictionary was copied or restored from one that is \
                 still in use, drop the subscription instead: a repair would take the target from that one.",
            ),
            Self::Gap => (
                "Changes were lost before they reached the target, and delivery cannot pass their place.",
                "Look in the error log for the cause. Then repair the target, resuming first if it is paused.",
            ),
            Self::Failing => (
                "The last attempt to deliver failed. It is tried again every few seconds.",
                "Read the error, and test the connection.",
            ),
            Self::NoSender => ("No daemon is delivering it.", "Give the dictionary to `deuce serve --replicate`."),
            Self::Paused => ("It is paused, and its changes wait in the queue.", "Resume it."),
            Self::Disabled => (
                "It is disabled, or its publication is, or that has no enabled article.",
                "Set the property ENABLED in SQL, and then verify.",
            ),
            Self::Unknown => (
                "Its dictionary cannot be read just now, so these figures are old.",
                "Look at the dictionary's disk, and at the daemon's log.",
            ),
        };
        (why, Some(advice).filter(|advice| !advice.is_empty()))
    }
}
