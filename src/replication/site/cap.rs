//! The cap on the queue that one subscription or named reader may hold back. Writers apply it as they fill a segment.

use serde_json::json;

use super::keeper::Keeper;
use crate::error::Result;
use crate::replication::changes::release_bookmarks;
use crate::replication::ledger::Head;
use crate::replication::queue::Segments;
use crate::replication::records::{Progress, State};
use crate::storage::Settings;
use crate::storage::store::Draft;

/// The log has a warning for each of these parts of the cap that a subscription passes, from the half on.
const WARNING_STEPS: u64 = 8;

/// Where each segment starts, and its size, in order.
pub struct Usage(Vec<(u64, u64)>);

impl Usage {
    pub fn of(segments: &Segments, head: &Head) -> Result<Self> {
        segments.sizes(head).map(Self)
    }

    /// The size of the segments that cannot be pruned because of this subscription.
    pub fn held_bytes(&self, head: &Head, progress: &Progress) -> u64 {
        if progress.state == State::NeedsResync { 0 } else { self.after(head, progress.confirmed.lsn) }
    }

    /// The size of the segments with changes after `lsn`.
    pub fn after(&self, head: &Head, lsn: u64) -> u64 {
        let ends = self.0.iter().skip(1).map(|(start, _)| *start).chain([head.tail.lsn]);
        self.0.iter().zip(ends).filter(|(_, end)| *end > lsn).map(|((_, size), _)| size).sum()
    }
}

fn holding(held_bytes: u64, cap_bytes: u64) -> String {
    format!("{:.1} MB of the queue, and queue_cap_mb is {}", held_bytes as f64 / f64::from(1 << 20), cap_bytes >> 20)
}

pub fn warning(held_bytes: u64, settings: &Settings) -> Option<String> {
    warn_that("it stops as needs_resync", held_bytes, settings)
}

pub fn reader_warning(held_bytes: u64, settings: &Settings) -> Option<String> {
    warn_that("the queue is not kept for it", held_bytes, settings)
}

fn warn_that(outcome: &str, held_bytes: u64, settings: &Settings) -> Option<String> {
    let cap = settings.queue_cap_bytes.filter(|cap| held_bytes >= cap / 2)?;
    Some(format!("it holds back {}; past that {outcome}", holding(held_bytes, cap)))
}

impl Keeper {
    /// Comes before a full segment is sealed, which then prunes what the stopped subscriptions held.
    pub(super) fn apply_cap(&mut self, draft: &mut Draft, mut head: Head) -> Result<()> {
        let Some(cap) = draft.settings().queue_cap_bytes else { return Ok(()) };
        // Pruning meets the same failure, and logs it.
        let Ok(usage) = Usage::of(&self.segments, &head) else { return Ok(()) };
        let (view, settings) = (self.files.view(draft)?, draft.settings().clone());
        let (am, mut events) = (&mut self.files.ledger(draft)?, Vec::new());
        for (slot, id, mut progress) in head.all::<Progress>(am)? {
            let name = view.catalog.subscriptions.iter().find(|own| own.id == id).map(|own| &own.name);
            let (held, step) = (usage.held_bytes(&head, &progress), cap.div_ceil(WARNING_STEPS));
            if held > cap {
                let cause = format!("it held back {}", holding(held, cap));
                progress.stop_for_resync(&cause);
                slot.write(am, id, &progress)?;
                head.revision += 1;
                head.write(am)?;
                events.push(("repl_needs_resync", json!({ "subscription": name, "cause": cause })));
            } else if let Some(cause) = warning(held, &settings)
                && held / step > held.saturating_sub(head.end) / step
            {
                events.push(("repl_queue_near_cap", json!({ "subscription": name, "cause": cause })));
            }
        }
        for name in release_bookmarks(am, &head, |own| usage.after(&head, own.position.lsn) > cap)? {
            events.push((
                "repl_reader_released",
                json!({ "reader": name, "cause": "it held back more than queue_cap_mb" }),
            ));
        }
        draft.commit_and_continue()?;
        events.into_iter().for_each(|(event, details)| draft.log().record(event, details));
        Ok(())
    }
}
