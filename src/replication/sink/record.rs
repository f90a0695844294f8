//! What a sink keeps for a subscription, and the numbers that follow from it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Sink;
use crate::codes::{AE_CONCURRENT_PROBLEM, AE_DATABASE_REQUIRES_NEW_CLIENT, DEUCE_REPLICATION_INCONSISTENT};
use crate::error::{Error, Result};
use crate::fail;
use crate::replication::Position;
use crate::replication::records::{Applied, Tally};

const FORMAT: u32 = 1;
/// The versions that one row can get at one LSN before they run ahead of it.
const VERSIONS_PER_LSN: u64 = 1000;
/// Marks that start a millisecond later are above those of so many more changes.
const MARK_SHIFT: u32 = 21;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    /// The target's id. Another one tells the source that its target was replaced.
    pub site: u64,
    pub applied: Applied,
    /// Those that the subscription has used. A dictionary does not store them.
    #[serde(default)]
    pub(super) tables: BTreeSet<String>,
}

impl Record {
    pub fn new(site: u64, applied: Applied) -> Self {
        Self { format: FORMAT, site, applied, tables: BTreeSet::new() }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let damaged = |cause| Error::new(DEUCE_REPLICATION_INCONSISTENT, format!("its position is damaged: {cause}"));
        let json: serde_json::Value = serde_json::from_str(text).map_err(damaged)?;
        if json["format"].as_u64() > Some(FORMAT.into()) {
            fail!(AE_DATABASE_REQUIRES_NEW_CLIENT, "its position was written by a later release of Deuce");
        }
        serde_json::from_value(json).map_err(damaged)
    }

    pub fn to_text(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// Does `work` in a transaction that starts from this record, and takes the one that it leaves.
    pub(super) fn transact<T, E: From<Error>>(
        &mut self,
        sink: &mut dyn Sink,
        subscription: u64,
        work: impl FnOnce(&mut dyn Sink, &mut Applied) -> Result<T, E>,
    ) -> Result<T, E> {
        let (mut next, known) = (self.clone(), self.applied);
        let attempt = || -> Result<T, E> {
            let stored = sink.begin(subscription)?.as_deref().map(Self::parse).transpose()?;
            if stored.map(|stored| stored.applied) != Some(known) {
                return Err(
                    Error::new(AE_CONCURRENT_PROBLEM, "another connection is applying this subscription").into()
                );
            }
            let outcome = work(sink, &mut next.applied)?;
            sink.commit(&next.to_text())?;
            Ok(outcome)
        };
        let outcome = attempt();
        match outcome {
            Ok(_) => *self = next,
            // The first error is the one that tells.
            Err(_) => drop(sink.rollback()),
        }
        outcome
    }
}

/// Does `work` in a transaction that is not committed.
pub fn look<T>(sink: &mut dyn Sink, subscription: u64, work: impl FnOnce(&mut dyn Sink) -> Result<T>) -> Result<T> {
    let outcome = sink.begin(subscription).and_then(|_| work(sink));
    let ended = sink.rollback();
    outcome.and_then(|found| ended.map(|()| found))
}

/// Whether other sites have delivered to the target. It is called in a transaction.
pub fn has_other_sources(sink: &mut dyn Sink, source: u64) -> Result<bool> {
    let is_other = |text: &String| {
        Record::parse(text).map_or(true, |other| other.applied.source != source && other.applied.position.is_some())
    };
    Ok(sink.records()?.iter().any(is_other))
}

impl Tally {
    /// The lowest `_version` of a change.
    pub(super) fn version(&self, lsn: u64) -> i64 {
        self.lsn_offset.saturating_add(lsn).saturating_mul(VERSIONS_PER_LSN).min(i64::MAX as u64 / 2) as i64
    }

    pub(super) fn mark(&self, lsn: u64) -> u64 {
        self.mark_base.saturating_add(lsn)
    }

    /// Puts all later marks above those that any earlier history has left, even one whose record is gone.
    pub(super) fn renew_marks(&mut self, now_us: i64) {
        let by_clock = ((now_us.max(0) / 1000) as u64) << MARK_SHIFT;
        self.mark_base = by_clock.max(self.mark_base.saturating_add(1 << 40));
    }

    /// A snapshot goes on at another point than the stream reached, and after a restore that is an earlier one.
    pub(super) fn jump(&mut self, from: Position, to: Position, now_us: i64) {
        self.lsn_offset += (from.lsn + 1).saturating_sub(to.lsn);
        self.renew_marks(now_us);
    }
}
