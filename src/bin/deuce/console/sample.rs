//! What is known of a dictionary at one time.

use std::sync::Arc;

use ace::replication::catalog::Subscription;
use ace::replication::{Counts, Incoming, SubscriptionStatus};
use jiff::Timestamp;

use super::verdict::Reason;

#[derive(Default)]
pub struct Sample {
    /// `None` until the dictionary has been read.
    pub time: Option<Timestamp>,
    pub site: u64,
    pub lsn: u64,
    pub enqueue_failures: u64,
    pub queue_bytes: u64,
    pub conflicts: u64,
    pub subscriptions: Vec<Standing>,
    pub incoming: Vec<Incoming>,
}

pub struct Standing {
    pub subscription: Subscription,
    pub status: SubscriptionStatus,
    pub apply_errors: u64,
    /// Those that queue nothing, which is all if the publication is disabled.
    pub disabled_articles: usize,
    pub reason: Reason,
    /// What makes `/health` fail, if anything does.
    pub illness: Option<Reason>,
}

/// Why the last sample cannot be trusted.
#[derive(Clone)]
pub struct Problem {
    /// For strangers.
    pub reason: &'static str,
    pub text: String,
}

/// The last sample, as it counts now.
pub struct View {
    pub name: String,
    pub sample: Arc<Sample>,
    pub problem: Option<Problem>,
}

impl View {
    pub fn reason(&self, own: &Standing) -> Reason {
        if self.problem.is_some() { Reason::Unknown } else { own.reason }
    }
}

pub fn rows_applied(counts: Counts) -> u64 {
    counts.inserts.saturating_add(counts.updates).saturating_add(counts.deletes)
}
