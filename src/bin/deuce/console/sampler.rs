//! The thread that reads one dictionary's status for all who ask, and remembers it for the chart.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ace::error::Result;
use ace::replication::{Site, SubscriptionStatus, conflict_log};
use jiff::Timestamp;
use parking_lot::{Condvar, Mutex};

use super::log_files::Tail;
use super::sample::{Problem, Sample, Standing, View, rows_applied};
use super::verdict::{Circumstances, Reason};
use crate::engine::Engine;

const SAMPLE_INTERVAL: Duration = Duration::from_secs(1);
/// A sample reads the whole backlog. The rest after it is this many times as long, up to a limit.
const REST_FACTOR: u32 = 9;
/// A sample that hung on a disk must not leave its figures standing for many times as long.
const REST_LIMIT: Duration = Duration::from_secs(20);
/// The next sample may take twice as long as the last, up to this.
const COST_LIMIT: Duration = Duration::from_secs(60);
/// For a sample beyond the time when it was due.
const STALE_AFTER: Duration = Duration::from_secs(30);
const REFRESH_PATIENCE: Duration = Duration::from_secs(5);
pub const HISTORY_INTERVAL: Duration = Duration::from_secs(5);
const HISTORY_POINTS: usize = 720;

#[derive(Clone, Copy)]
pub struct Point {
    pub time: Timestamp,
    pub pending: u64,
    pub lag_seconds: f64,
    pub rows_applied: u64,
    pub reason: Reason,
}

pub struct Watch {
    pub name: String,
    pub path: PathBuf,
    engine: Arc<Engine>,
    max_lag: Duration,
    /// The lock is never held across a call to the engine.
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    sample: Arc<Sample>,
    failure: Option<String>,
    /// `None` before the first sample.
    stale_at: Option<Instant>,
    /// By the subscription's id. The last point of each is that of the last sample.
    histories: HashMap<u64, VecDeque<Point>>,
    /// Requests for a sample at once, and the last that a sample has followed.
    asked: u64,
    answered: u64,
    is_stopping: bool,
}

/// What one sample hands on to the next.
#[derive(Default)]
struct Memory {
    site: Option<Site>,
    conflicts: (Tail, u64),
    /// By the subscription's name.
    apply_errors: (Tail, HashMap<String, u64>),
    /// By the subscription's id.
    spells: HashMap<u64, Spells>,
}

/// Since when a subscription has been as it is, by this machine's steady clock.
#[derive(Clone, Copy)]
struct Spells {
    senderless: Instant,
    /// Changes have waited behind `last_lsn`. Their own times are by their writers' clocks, which may be ahead.
    waiting: Instant,
    last_lsn: Option<u64>,
}

impl Spells {
    fn after(earlier: Option<&Self>, status: &SubscriptionStatus, now: Instant) -> Self {
        let last_lsn = (status.pending > 0).then_some(status.last_lsn);
        Self {
            senderless: earlier.filter(|_| !status.has_sender).map_or(now, |it| it.senderless),
            waiting: earlier.filter(|it| last_lsn.is_some() && it.last_lsn == last_lsn).map_or(now, |it| it.waiting),
            last_lsn,
        }
    }
}

impl Watch {
    pub fn new(engine: Arc<Engine>, name: String, path: PathBuf, max_lag: Duration) -> Self {
        Self { name, path, engine, max_lag, state: Mutex::default(), changed: Condvar::new() }
    }

    pub fn open(&self) -> Result<Site> {
        self.engine.site_at(&self.path)
    }

    pub fn view(&self) -> View {
        self.view_at(Instant::now())
    }

    fn view_at(&self, now: Instant) -> View {
        let state = self.state.lock();
        let problem = match (&state.failure, state.stale_at) {
            (Some(cause), _) => Some(("unreadable", format!("The dictionary cannot be read: {cause}"))),
            (None, None) => Some(("stale", "The dictionary has not been read yet.".into())),
            (None, Some(limit)) => (now > limit).then(|| ("stale", "Reading the dictionary has stalled.".into())),
        };
        let problem = problem.map(|(reason, text)| Problem { reason, text });
        View { name: self.name.clone(), sample: state.sample.clone(), problem }
    }

    pub fn history(&self, subscription: u64) -> Vec<Point> {
        self.state.lock().histories.get(&subscription).into_iter().flatten().copied().collect()
    }

    /// Waits a little for a sample that begins after this call.
    pub fn refresh(&self) {
        let mut state = self.state.lock();
        state.asked += 1;
        let asked = state.asked;
        self.changed.notify_all();
        self.changed.wait_while_for(&mut state, |own| own.answered < asked && !own.is_stopping, REFRESH_PATIENCE);
    }

    pub fn stop(&self) {
        self.state.lock().is_stopping = true;
        self.changed.notify_all();
    }

    pub fn is_stopped(&self) -> bool {
        self.state.lock().is_stopping
    }

    pub fn run(&self) {
        let mut memory = Memory::default();
        loop {
            let (asked, began) = (self.state.lock().asked, Instant::now());
            let outcome = self.take_sample(&mut memory, began);
            let (cost, mut state) = (began.elapsed(), self.state.lock());
            let rest = state.plan_next(cost);
            state.answered = asked;
            state.failure = outcome.map(|sample| state.keep(sample)).err().map(|it| format!("error {}: {it}", it.code));
            self.changed.notify_all();
            self.changed.wait_while_for(&mut state, |own| own.asked == asked && !own.is_stopping, rest);
            if state.is_stopping {
                return;
            }
        }
    }

    fn take_sample(&self, memory: &mut Memory, now: Instant) -> Result<Sample> {
        let mut site =
            memory.site.take().filter(|site| site.check_in_place().is_ok()).map_or_else(|| self.open(), Ok)?;
        let (time, status, catalog) = (super::now(), site.status()?, site.catalog()?);
        memory.count_log_lines(&site)?;
        let (mut subscriptions, earlier) = (Vec::new(), std::mem::take(&mut memory.spells));
        for mut status in status.subscriptions {
            let Some(subscription) = catalog.subscription(&status.name).cloned() else { continue };
            let spells = Spells::after(earlier.get(&subscription.id), &status, now);
            memory.spells.insert(subscription.id, spells);
            status.lag_seconds = status.lag_seconds.max((now - spells.waiting).as_secs() as f64);
            let is_enabled = catalog.publication(&subscription.publication).is_some_and(|own| own.enabled);
            let articles = || catalog.articles_of(&subscription.publication);
            let disabled_articles =
                articles().filter(|own| !is_enabled || !own.enabled || subscription.is_muted()).count();
            let is_published = disabled_articles < articles().count();
            let (reason, illness) =
                Circumstances { is_published, senderless: now - spells.senderless, max_lag: self.max_lag }
                    .judge(&status);
            let apply_errors = memory.apply_errors.1.get(&status.name).copied().unwrap_or_default();
            subscriptions.push(Standing { subscription, status, apply_errors, disabled_articles, reason, illness });
        }
        let sample = Sample {
            time: Some(time),
            site: status.site,
            lsn: status.lsn,
            enqueue_failures: status.repl_enqueue_failures,
            queue_bytes: status.queue_bytes,
            conflicts: memory.conflicts.1,
            subscriptions,
            incoming: site.incoming()?,
        };
        memory.site = Some(site);
        Ok(sample)
    }
}

impl Memory {
    fn count_log_lines(&mut self, site: &Site) -> Result<()> {
        let (os, (tail, count)) = (&**site.os(), &mut self.conflicts);
        tail.follow(os, &conflict_log(site.path()), &mut |_| *count += 1)?;
        let (tail, counts) = &mut self.apply_errors;
        tail.follow(os, site.log().path(), &mut |line| {
            let entry: serde_json::Value = serde_json::from_slice(line).unwrap_or_default();
            if let Some(name) = entry["subscription"].as_str().filter(|_| entry["event"] == "repl_apply_error") {
                *counts.entry(name.to_owned()).or_default() += 1;
            }
        })
    }
}

impl State {
    /// Returns how long to rest after a sample that took `cost`.
    fn plan_next(&mut self, cost: Duration) -> Duration {
        let rest = (cost * REST_FACTOR).clamp(SAMPLE_INTERVAL, REST_LIMIT);
        self.stale_at = Some(Instant::now() + rest + COST_LIMIT.min(cost * 2) + STALE_AFTER);
        rest
    }

    fn keep(&mut self, sample: Sample) {
        let (mut earlier, time) = (std::mem::take(&mut self.histories), sample.time.unwrap_or_default());
        for Standing { subscription, status, reason, .. } in &sample.subscriptions {
            let mut points = earlier.remove(&subscription.id).unwrap_or_default();
            let is_close =
                |one: &Point, other: &Point| one.time.duration_since(other.time).unsigned_abs() < HISTORY_INTERVAL;
            if points.len() >= 2 && is_close(&points[points.len() - 1], &points[points.len() - 2]) {
                points.pop_back();
            } else if points.len() == HISTORY_POINTS {
                points.pop_front();
            }
            let (pending, lag_seconds) = (status.pending, status.lag_seconds);
            points.push_back(Point {
                time,
                pending,
                lag_seconds,
                rows_applied: rows_applied(status.counts),
                reason: *reason,
            });
            self.histories.insert(subscription.id, points);
        }
        self.sample = sample.into();
    }
}

#[cfg(test)]
mod tests {
    use ace::session::Session;

    use super::*;

    fn watch_in(folder: &tempfile::TempDir) -> Watch {
        let (path, engine) = (folder.path().canonicalize().unwrap().join("shop.add"), Engine::load().unwrap());
        Site::create(engine.os.clone(), engine.settings.clone(), &path, "").unwrap();
        Watch::new(engine.into(), "shop.add".into(), path, Duration::from_hours(1))
    }

    #[test]
    fn a_change_that_is_seen_to_wait_is_late_whatever_time_it_bears() {
        let folder = tempfile::tempdir().unwrap();
        let watch = watch_in(&folder);
        let script = "CREATE TABLE t (id Integer);
                      EXECUTE PROCEDURE sp_CreatePublication('p');
                      EXECUTE PROCEDURE sp_CreateArticle('p', 'a', 't', 'id');
                      EXECUTE PROCEDURE sp_CreateSubscription('s', 'p', 'absent.add');
                      INSERT INTO t VALUES (1)";
        let (Engine { os, settings }, path) = (&*watch.engine, watch.path.to_string_lossy());
        let session = Session::connect(os.clone(), settings.clone(), watch.engine.connector(), &path, None, None);
        session.unwrap().execute(script, &[]).unwrap();
        let (mut memory, start) = (Memory::default(), Instant::now());
        let mut illness_after = |time| watch.take_sample(&mut memory, start + time).unwrap().subscriptions[0].illness;
        assert_eq!([Duration::ZERO, Duration::from_hours(2)].map(&mut illness_after), [None, Some(Reason::Lagging)]);
    }

    #[test]
    fn a_sample_that_is_overdue_is_not_trusted() {
        let folder = tempfile::tempdir().unwrap();
        let watch = watch_in(&folder);
        let problem_at = |time| watch.view_at(time).problem.map(|problem| problem.reason);
        let before = Instant::now();
        assert_eq!(problem_at(before), Some("stale"));
        // It takes one sample, and no other follows.
        watch.stop();
        watch.run();
        assert_eq!(problem_at(before + Duration::from_secs(30)), None);
        assert_eq!(problem_at(before + Duration::from_hours(24)), Some("stale"));
        // Nor does one that hung earn more than a little time.
        assert!(watch.state.lock().plan_next(Duration::from_hours(1)) < Duration::from_mins(1));
        assert_eq!(problem_at(Instant::now() + Duration::from_mins(2)), Some("stale"));
    }
}
