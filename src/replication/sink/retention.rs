//! Removing closed versions and log rows that have outlived `HISTORY_RETENTION`.

use std::ops::Range;
use std::time::Duration;

use super::tables::{OPEN_END_US, Shape, VALID_TO, missing_columns};
use super::{Condition, Planner, Sink};
use crate::error::{Error, Result};
use crate::replication::catalog::Mode;
use crate::replication::stream::Hello;
use crate::value::Value;

/// What has expired is removed ten times in a retention period, but within these bounds.
const TRIM_INTERVALS: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(3600));

impl Planner {
    pub(super) fn trim_if_due(&mut self, sink: &mut dyn Sink) -> Result<()> {
        let interval =
            Duration::from_secs(self.hello.history_retention_s / 10).clamp(TRIM_INTERVALS.0, TRIM_INTERVALS.1);
        if self.os.elapsed() - self.trimmed_at < interval {
            return Ok(());
        }
        self.trimmed_at = self.os.elapsed();
        self.trim(sink, 0..self.lanes.len())
    }

    /// Removes what has outlived the retention period from some plans' histories, and from the log if they are the first.
    pub(super) fn trim(&mut self, sink: &mut dyn Sink, lanes: Range<usize>) -> Result<()> {
        let Hello { mode, history_retention_s, subscription, .. } = self.hello;
        if history_retention_s == 0 || !mode.writes_log() {
            return Ok(());
        }
        let age_us = i64::try_from(history_retention_s).unwrap_or(i64::MAX).saturating_mul(1_000_000);
        let before = Value::timestamp_at(self.os.now_us().saturating_sub(age_us).clamp(0, OPEN_END_US));
        let (trims_log, mut shapes) = (self.has_log && lanes.start == 0, Vec::<Shape>::new());
        for lane in self.lanes[lanes].iter().filter(|_| mode == Mode::History) {
            let Some(stored) = sink.describe(&lane.table_name(mode))? else { continue };
            let shape = lane.shape_in(mode, Some(&stored))?;
            if missing_columns(&shape.table, &stored).next().is_none()
                && shapes.iter().all(|own| own.table.name != shape.table.name)
            {
                sink.prepare(&shape.table)?;
                shapes.push(shape);
            }
        }
        if shapes.is_empty() && !trims_log {
            return Ok(());
        }
        // Recorded first, for a sink whose purge lasts without a commit.
        if trims_log && !self.record.applied.tally.is_trimmed {
            self.record.transact(sink, subscription, |_, applied| {
                applied.tally.is_trimmed = true;
                Ok::<_, Error>(())
            })?;
        }
        let trimmed = self.record.transact(sink, subscription, |sink, _| {
            let expired = |shape: &Shape| [Condition::Below(shape.own(VALID_TO), before.clone())];
            shapes.iter().try_for_each(|shape| sink.purge(&shape.table, &expired(shape)))?;
            if trims_log { self.log.purge(sink, before.clone()) } else { Ok(()) }
        });
        trimmed.map_err(|error: Error| error.within("HISTORY_RETENTION"))
    }
}
