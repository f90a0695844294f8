//! Long work on a subscription, each in a thread of its own.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use ace::codes::DEUCE_INTERNAL;
use ace::error::{Error, Result};
use ace::replication::catalog::Subscription;
use ace::replication::{Activity, Observer};
use hyper::StatusCode;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};

use super::call::Call;
use super::reply::{Answer, Failure};
use super::sampler::Watch;

const RUNNING_LIMIT: usize = 8;
/// With those that have ended. The oldest of these is forgotten first.
const KEPT_LIMIT: usize = 64;

pub struct Job {
    pub id: u64,
    pub kind: &'static str,
    pub subscription: Subscription,
    /// Those that it published at the start.
    pub tables: Vec<String>,
    pub user: String,
    pub started: Timestamp,
    watch: Arc<Watch>,
    pub is_cancelled: AtomicBool,
    pub progress: Mutex<Json>,
    pub end: Mutex<Option<(Timestamp, Result<Json>)>>,
}

/// Newest first.
#[derive(Default)]
pub struct Jobs(Mutex<VecDeque<(Arc<Job>, JoinHandle<()>)>>);

impl Job {
    pub fn is_running(&self) -> bool {
        self.end.lock().is_none()
    }

    pub fn cancel(&self) {
        if self.is_running() {
            self.is_cancelled.store(true, Ordering::Relaxed);
        }
    }

    fn run(self: Arc<Self>, work: impl FnOnce(Observer) -> Result<Json>) {
        let job = self.clone();
        let observer = Box::new(move |&Activity { table, stage, done, total }: &Activity| {
            *job.progress.lock() = json!({ "table": table, "stage": stage, "done": done, "total": total });
            !job.is_cancelled.load(Ordering::Relaxed)
        });
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(observer)));
        let outcome = outcome.unwrap_or_else(|_| Err(Error::new(DEUCE_INTERNAL, "a fault in Deuce ended the job")));
        // Whoever sees that it has ended also sees what it did.
        self.watch.refresh();
        *self.end.lock() = Some((super::now(), outcome));
    }
}

impl Jobs {
    pub fn start(
        &self,
        Call { session, catalog, .. }: &Call,
        kind: &'static str,
        subscription: Subscription,
        work: impl FnOnce(Observer) -> Result<Json> + Send + 'static,
    ) -> Answer<Arc<Job>> {
        let mut all = self.0.lock();
        let running = || all.iter().map(|(job, _)| job).filter(|job| job.is_running());
        if let Some(other) =
            running().find(|job| job.watch.path == session.watch.path && job.subscription.id == subscription.id)
        {
            let text = format!("job {} ({}) is at work on the subscription", other.id, other.kind);
            return Err(Failure::new(StatusCode::CONFLICT, text));
        }
        if running().count() >= RUNNING_LIMIT {
            return Err(Failure::busy(format!("{RUNNING_LIMIT} jobs are running; wait for one to end")));
        }
        let job = Arc::new(Job {
            id: all.front().map_or(1, |(newest, _)| newest.id + 1),
            kind,
            tables: catalog.tables_of(&subscription.publication),
            subscription,
            user: session.user.clone(),
            started: super::now(),
            watch: session.watch.clone(),
            is_cancelled: false.into(),
            progress: Mutex::default(),
            end: Mutex::default(),
        });
        let own = job.clone();
        let thread = thread::Builder::new().name("deuce-job".into()).spawn(move || own.run(work));
        all.push_front((
            job.clone(),
            thread.map_err(|cause| Failure::busy(format!("cannot start a thread: {cause}")))?,
        ));
        if let Some(oldest) = all.iter().rposition(|(job, _)| !job.is_running()).filter(|_| all.len() > KEPT_LIMIT) {
            all.remove(oldest);
        }
        Ok(job)
    }

    pub fn of(&self, dictionary: &Path) -> Vec<Arc<Job>> {
        self.0.lock().iter().map(|(job, _)| job).filter(|job| job.watch.path == dictionary).cloned().collect()
    }

    pub fn is_at_work_on(&self, dictionary: &Path, subscription: u64) -> bool {
        self.of(dictionary).iter().any(|job| job.subscription.id == subscription && job.is_running())
    }

    pub fn cancel_all(&self) -> Vec<JoinHandle<()>> {
        self.0.lock().drain(..).inspect(|(job, _)| job.cancel()).map(|(_, thread)| thread).collect()
    }
}
