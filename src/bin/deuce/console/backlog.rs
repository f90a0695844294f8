//! A subscription's undelivered changes: the one that blocks it, those that wait, and those that were skipped.

use std::time::{Duration, Instant};

use ace::codes::{AE_NOT_FOUND, DEUCE_REPLY_TIMED_OUT};
use ace::error::Error;
use ace::replication::catalog::Subscription;
use ace::replication::{Blocker, Errand, Found, Skipped};
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::call::Call;
use super::reply::{Answer, Failure, error_json};

/// For a command that has the subscription, and again for the target. The change is then shown without the target's row.
const TARGET_PATIENCE: Duration = Duration::from_secs(20);

pub fn blocking(call: &mut Call) -> Answer {
    let own = call.subscription_with_rows()?;
    let Some(blocker) = call.site.blocker(&own.name)? else { return Ok(json!({ "blocking": null })) };
    let (found, unavailable) = match rows_at_target(call, &own, &blocker) {
        Ok(found) => (found, None),
        Err(why) => (Found::default(), Some(why)),
    };
    Ok(json!({ "blocking": {
        "lsn": blocker.lsn,
        "time": blocker.change.time,
        "row_count": blocker.row_count,
        "error": error_json(&blocker.error),
        "change": blocker.change,
        "target": { "columns": found.columns, "rows": found.rows, "unavailable": unavailable },
    }}))
}

/// It borrows the subscription for a moment, since a target takes one stream of it at a time.
fn rows_at_target(call: &mut Call, own: &Subscription, blocker: &Blocker) -> Result<Found, String> {
    if !blocker.change.is_about_a_row() {
        return Err("the change is about the whole table".into());
    }
    if call.shared.jobs.is_at_work_on(call.site.path(), own.id) {
        return Err("a job is at work on the subscription".into());
    }
    let connector = call.shared.daemon.connector(call.site.os().clone());
    let found = Errand::begin_within(TARGET_PATIENCE, &mut call.site, &connector, &own.name).and_then(|errand| {
        let deadline = Instant::now() + TARGET_PATIENCE;
        let found = errand.observed_by(Box::new(move |_| Instant::now() < deadline)).rows_at_target(blocker);
        let silence = || Error::new(DEUCE_REPLY_TIMED_OUT, format!("no answer in {} s", TARGET_PATIENCE.as_secs()));
        found.map_err(|error| if Instant::now() < deadline { error } else { silence() })
    });
    found.map_err(|error| format!("the target cannot show its row: error {}: {error}", error.code))
}

/// `entries` has one more than the page, if there is a next one.
fn page<T: Serialize>(mut entries: Vec<T>, size: usize, lsn_of: fn(&T) -> u64) -> Json {
    let next = (entries.len() > size).then(|| lsn_of(&entries[size - 1]));
    entries.truncate(size);
    json!({ "entries": entries, "next": next })
}

pub fn queue(call: &mut Call) -> Answer {
    let own = call.subscription_with_rows()?;
    let (size, after) = (call.input.page_size()?, call.input.parameter("after")?.unwrap_or(0));
    Ok(page(call.site.queued_changes(&own.name, after, size + 1)?, size, |change| change.lsn))
}

pub fn skipped(call: &mut Call) -> Answer {
    let own = call.subscription_with_rows()?;
    let (size, after) = (call.input.page_size()?, call.input.parameter("after")?.unwrap_or(0));
    let mut all = call.site.skipped(&own.name)?;
    all.retain(|skipped| skipped.lsn > after);
    for hidden in all.iter_mut().filter(|skipped| call.require_rows_of(&skipped.tables).is_err()) {
        hidden.cause = "the cause is shown only to users who may read the tables that were published then".into();
    }
    Ok(page(all, size, |skipped| skipped.lsn))
}

/// The transaction that ends at the LSN in the path, if it is kept, and the user may read its rows.
pub fn named_skipped(call: &mut Call, own: &Subscription) -> Answer<Skipped> {
    let lsn = call.input.number()?;
    let absent = || Failure::missing(Error::new(AE_NOT_FOUND, format!("no skipped transaction ends at LSN {lsn}")));
    let kept = call.site.skipped(&own.name)?.into_iter().find(|skipped| skipped.lsn == lsn).ok_or_else(absent)?;
    call.require_rows_of(&kept.tables)?;
    Ok(kept)
}

pub fn discard(call: &mut Call) -> Answer {
    let own = call.subscription_with_rows()?;
    let lsn = named_skipped(call, &own)?.lsn;
    call.input.take_confirmation("gives the transaction up for good")?;
    call.input.require_no_more()?;
    call.site.discard_skipped(&own.name, lsn)?;
    Ok(call.changed())
}
