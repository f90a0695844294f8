//! The calls that start, show and cancel jobs.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ace::dictionary::{Rights, Securable, kind};
use ace::error::{Error, Result};
use ace::replication::catalog::Subscription;
use ace::replication::{Errand, Report};
use hyper::StatusCode;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::backlog::named_skipped;
use super::call::{Call, require_revision, revision_of};
use super::jobs::Job;
use super::reply::{Answer, Failure, error_json};

/// A transaction is replayed in one step.
const REPLAY: &str = "replay";

fn start(
    call: &mut Call,
    kind: &'static str,
    own: Subscription,
    work: impl FnOnce(&mut Errand) -> Result<Json> + Send + 'static,
) -> Answer {
    call.input.require_no_more()?;
    // The target is a stored one, which the daemon reaches anyway.
    let connector = call.shared.daemon.connector(call.site.os().clone());
    let (watch, name, revision) = (call.session.watch.clone(), own.name.clone(), revision_of(&own));
    let job = call.shared.jobs.start(call, kind, own, move |observer| {
        let mut site = watch.open()?;
        let errand = Errand::begin(&mut site, &connector, &name)?;
        // It may have waited long for that.
        require_revision(site.catalog()?.require_subscription(&name)?, &revision)?;
        work(&mut errand.observed_by(observer))
    })?;
    Ok(describe(call, &job, true))
}

/// To write to the target of a copy's subscription is to write to its original's.
fn take_leave_to_write(call: &mut Call, own: &Subscription) -> Answer<()> {
    if call.input.body.remove("take_over") == Some(true.into()) || !call.site.has_inherited(&own.name)? {
        return Ok(());
    }
    let text = "this dictionary is a copy, and the target is its original's, so this needs \"take_over\": true";
    Err(Failure::new(StatusCode::PRECONDITION_REQUIRED, text))
}

pub fn retry(call: &mut Call) -> Answer {
    let own = call.subscription(Rights::ALTER)?;
    start(call, "retry", own, |errand| errand.deliver().map(|()| json!({})))
}

pub fn skip(call: &mut Call) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Skip {
        lsn: u64,
    }
    let own = call.subscription_with_rows()?;
    call.input.take_confirmation("leaves a transaction out at the target")?;
    let Skip { lsn } = call.input.parse()?;
    start(call, "skip", own, move |errand| errand.skip_at(Some(lsn)).map(|skipped| json!(skipped)))
}

pub fn replay(call: &mut Call) -> Answer {
    let own = call.subscription_with_rows()?;
    let skipped = named_skipped(call, &own)?;
    skipped.require_replayable().map_err(|error| Failure::of(StatusCode::CONFLICT, error))?;
    take_leave_to_write(call, &own)?;
    start(call, REPLAY, own, move |errand| errand.replay(skipped.lsn).map(|()| json!({})))
}

pub fn verify(call: &mut Call) -> Answer {
    let own = call.subscription_with_rows()?;
    start(call, "verify", own, |errand| errand.verify().map(|report| json!(report)))
}

pub fn snapshot(call: &mut Call) -> Answer {
    mend(call, "snapshot", Errand::snapshot)
}

pub fn repair(call: &mut Call) -> Answer {
    mend(call, "repair", Errand::repair)
}

fn mend(call: &mut Call, kind: &'static str, work: fn(&mut Errand, bool) -> Result<Report>) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Mend {
        #[serde(default)]
        delete: bool,
    }
    let own = call.subscription_with_rows()?;
    call.input.take_confirmation("may overwrite and delete rows at the target")?;
    take_leave_to_write(call, &own)?;
    let Mend { delete } = call.input.parse()?;
    start(call, kind, own, move |errand| work(errand, delete).map(|report| json!(report)))
}

/// Both a result and an error may quote rows, of the tables that were published then or since.
fn describe(call: &mut Call, job: &Job, has_result: bool) -> Json {
    let name = &job.subscription.name;
    let may_read_rows = call.editor().require_subscribed_rows(name).and_then(|()| call.require_rows_of(&job.tables));
    let (end, is_cancelled) = (job.end.lock(), job.is_cancelled.load(Ordering::Relaxed));
    let (state, result, error) = match end.as_ref().map(|(_, outcome)| outcome) {
        None => ("running", None, None),
        Some(Ok(result)) => ("done", Some(result).filter(|_| has_result && may_read_rows.is_ok()), None),
        Some(Err(_)) if is_cancelled => ("cancelled", None, None),
        Some(Err(error)) if may_read_rows.is_ok() => ("failed", None, Some(error.clone())),
        Some(Err(error)) => {
            ("failed", None, Some(Error::new(error.code, "the cause is shown only to users who may read its rows")))
        }
    };
    json!({
        "id": job.id,
        "kind": job.kind,
        "subscription": name,
        "user": job.user,
        "state": state,
        "can_cancel": end.is_none() && !is_cancelled && job.kind != REPLAY,
        "started_at": job.started.to_string(),
        "finished_at": end.as_ref().map(|(time, _)| time.to_string()),
        "progress": *job.progress.lock(),
        "error": error.as_ref().map(error_json),
        "result": result,
    })
}

fn shown(call: &Call) -> Vec<Arc<Job>> {
    call.shared.jobs.of(call.site.path()).into_iter().filter(|job| call.may_inspect(job.subscription.id)).collect()
}

fn named(call: &Call) -> Answer<Arc<Job>> {
    let id = call.input.number()?;
    let job = shown(call).into_iter().find(|job| job.id == id);
    job.ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, format!("there is no job {id}")))
}

pub fn list(call: &mut Call) -> Answer {
    Ok(json!({ "jobs": shown(call).iter().map(|job| describe(call, job, false)).collect::<Vec<_>>() }))
}

pub fn one(call: &mut Call) -> Answer {
    named(call).map(|job| describe(call, &job, true))
}

pub fn cancel(call: &mut Call) -> Answer {
    let job = named(call)?;
    call.authority.require(Securable::Object(kind::SUBSCRIPTION, &job.subscription.name), Rights::ALTER)?;
    call.input.require_no_more()?;
    if job.kind == REPLAY {
        return Err(Failure::new(StatusCode::CONFLICT, "a replay is one step, and cannot be cancelled"));
    }
    job.cancel();
    Ok(describe(call, &job, true))
}
