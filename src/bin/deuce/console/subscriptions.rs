//! Showing, creating, testing, pausing and dropping subscriptions.

use ace::dictionary::{Rights, Securable, kind, missing};
use ace::replication::Site;
use ace::replication::catalog::{Editor, Mode, NewSubscription, Subscription};
use hyper::StatusCode;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::call::{Call, revision_of};
use super::reply::{Answer, Failure};
use super::sample::{Standing, View};
use super::sampler::{HISTORY_INTERVAL, Point};
use super::verdict::ADVICE_FOR_COPY;
use crate::subscribe::with_snapshot;
use crate::twins::{twin_of, twin_refusal};

pub fn list(call: &mut Call) -> Answer {
    let view = call.session.watch.view();
    let shown: Vec<_> = view.sample.subscriptions.iter().filter(|own| call.may_inspect(own.subscription.id)).collect();
    let is_hidden =
        |own: &&Standing| !call.authority.may_inspect(Securable::Object(kind::SUBSCRIPTION, &own.status.name));
    Ok(json!({
        "dictionary": view.name,
        "sampled_at": view.sample.time.map(|time| time.to_string()),
        "problem": view.problem.as_ref().map(|problem| &problem.text),
        "lsn": view.sample.lsn,
        "repl_enqueue_failures": view.sample.enqueue_failures,
        "queue_bytes": view.sample.queue_bytes,
        "conflicts": view.sample.conflicts,
        "hidden_subscriptions": view.sample.subscriptions.iter().filter(is_hidden).count(),
        "subscriptions": shown.into_iter().map(|own| describe(call, &view, own)).collect::<Vec<_>>(),
    }))
}

/// The id of the one that the path names. One that the user may not inspect looks absent.
fn inspected(call: &Call) -> Answer<u64> {
    let name = &call.input.names[0];
    let id = call.catalog.subscription(name).map(|own| own.id).filter(|id| call.may_inspect(*id));
    id.ok_or_else(|| Failure::missing(missing(kind::SUBSCRIPTION, name)))
}

pub fn one(call: &mut Call) -> Answer {
    let (id, watch) = (inspected(call)?, call.session.watch.clone());
    if watch.history(id).is_empty() {
        watch.refresh();
    }
    let view = watch.view();
    let own = view.sample.subscriptions.iter().find(|own| own.subscription.id == id);
    Ok(describe(call, &view, own.ok_or_else(|| Failure::busy("the subscription has not been read yet; try again"))?))
}

fn describe(call: &mut Call, view: &View, own: &Standing) -> Json {
    let (Standing { subscription, status, .. }, reason) = (own, view.reason(own));
    let stand_in = call.editor().error_stand_in(&subscription.name);
    let permits = |rights| call.authority.permits(Securable::Object(kind::SUBSCRIPTION, &subscription.name), rights);
    let (may_steer, is_running) = (permits(Rights::ALTER), subscription.require_running().is_ok());
    let may_read_rows = may_steer && stand_in.is_none();
    let actions = [
        ("pause", may_steer && !subscription.paused),
        ("resume", may_steer && subscription.paused),
        ("retry", may_steer && is_running && status.state != "needs_resync"),
        ("skip", may_read_rows && status.state == "blocked"),
        ("snapshot", may_read_rows && is_running),
        ("verify", may_read_rows),
        ("repair", may_read_rows && is_running),
        ("test", may_steer),
        ("drop", permits(Rights::DROP)),
    ];
    let (why, advice) = reason.words();
    let more = [
        ("publication", json!(subscription.publication)),
        ("target", json!(subscription.target_uri)),
        ("user", json!(subscription.user)),
        ("on_conflict", json!(subscription.on_conflict)),
        ("last_error", json!(status.last_error.as_deref().map(|error| stand_in.unwrap_or(error)))),
        ("verdict", json!(reason.verdict())),
        ("reason", json!(reason)),
        ("why", json!(why)),
        ("advice", json!(if status.belongs_to_original { Some(ADVICE_FOR_COPY) } else { advice })),
        ("is_copy", json!(status.belongs_to_original)),
        ("revision", json!(revision_of(subscription))),
        ("actions", actions.iter().filter(|(_, is_open)| *is_open).map(|(action, _)| *action).collect()),
        ("may_read_rows", json!(may_read_rows)),
    ];
    let mut described = json!(status);
    more.into_iter().for_each(|(key, value)| described[key] = value);
    described
}

pub fn history(call: &mut Call) -> Answer {
    let point_json = |Point { time, pending, lag_seconds, rows_applied, reason }| {
        let (time, verdict) = (time.to_string(), reason.verdict());
        json!({ "time": time, "pending": pending, "lag_seconds": lag_seconds, "rows_applied": rows_applied, "verdict": verdict })
    };
    let points: Vec<_> = call.session.watch.history(inspected(call)?).into_iter().map(point_json).collect();
    Ok(json!({ "interval_seconds": HISTORY_INTERVAL.as_secs(), "points": points }))
}

pub fn set_paused(call: &mut Call, is_paused: bool) -> Answer {
    let own = call.subscription(Rights::ALTER)?;
    call.input.require_no_more()?;
    call.site.set_paused(&own.name, is_paused)?;
    Ok(call.changed())
}

pub fn remove(call: &mut Call) -> Answer {
    let own = call.subscription(Rights::DROP)?;
    call.input.take_confirmation("gives up the subscription's backlog and its skipped transactions")?;
    call.input.require_no_more()?;
    call.editor().drop_subscription(&own.name)?;
    Ok(call.changed())
}

/// What a target refuses is no lack of the caller's rights.
fn target_failure(error: ace::error::Error) -> Failure {
    Failure::of(StatusCode::CONFLICT, error)
}

pub fn test_stored(call: &mut Call) -> Answer {
    let own = call.subscription(Rights::ALTER)?;
    call.input.require_no_more()?;
    let connector = call.shared.daemon.connector(call.site.os().clone());
    connector.connect(call.site.path(), &own).map(|_| json!({})).map_err(target_failure)
}

/// Whoever names a new target is held to what a client of the server may reach. Returns the dictionary as such a one has it.
fn try_target(call: &Call, target: &str, user: &str, password: &str) -> Answer<Site> {
    let (shared, add) = (&call.shared, call.site.path());
    let os = shared.daemon.confine(add, !call.input.is_local)?;
    let trial = Subscription::trial(&*os, target.trim().to_owned(), user.trim(), password)?;
    shared.daemon.connector(os.clone()).connect(add, &trial).map_err(target_failure)?;
    Ok(Site::open(os, shared.engine.settings.clone(), add)?)
}

pub fn test_new(call: &mut Call) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Trial {
        target: String,
        #[serde(default)]
        user: String,
    }
    call.authority.require(Securable::New(kind::SUBSCRIPTION), Rights::CREATE)?;
    let (password, Trial { target, user }) = (call.input.take_password()?, call.input.parse()?);
    try_target(call, &target, &user, &password).map(|_| json!({}))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct New {
    name: String,
    publication: String,
    target: String,
    #[serde(default)]
    user: String,
    mode: Option<String>,
    snapshot: Option<bool>,
}

pub fn create(call: &mut Call) -> Answer {
    call.authority.require(Securable::New(kind::SUBSCRIPTION), Rights::CREATE)?;
    let (password, new): (_, New) = (call.input.take_password()?, call.input.parse()?);
    let (New { name, publication, user, .. }, target) = (&new, new.target.trim());
    let mode = new.mode.as_deref().map_or(Ok(Mode::default()), Mode::parse)?;
    call.editor().require_published_rows(publication)?;
    // A wrong address or login leaves no subscription behind to hold back the queue.
    let mut site = try_target(call, target, user, &password)?;
    if let Some(twin) = twin_of(&call.site, &call.catalog, publication, target, mode) {
        let name = if call.may_inspect(twin.id) { &twin.name } else { "another subscription" };
        return Err(Failure::new(StatusCode::CONFLICT, format!("{}; change or drop that one", twin_refusal(name))));
    }
    let target = &with_snapshot(target, new.snapshot.unwrap_or(true));
    let new =
        NewSubscription { name, publication, target, user, password: &password, mode, ..NewSubscription::default() };
    site.bind_to_user(&call.session.user);
    Editor { site: &mut site, user: call.session.user.clone() }.create_subscription(new)?;
    call.changed();
    Ok(json!({ "name": name }))
}
