//! The dictionaries that the console watches, and their names.
//!
//! Those are the daemon's, and those that someone has logged in to. Any other in a data root is left unopened, since it
//! may be a copy that is still being made.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use ace::dictionary::same_name;
use ace::net::Insider;
use ace::os::paths::has_extension;
use parking_lot::Mutex;

use super::sample::View;
use super::sampler::Watch;
use crate::Outcome;
use crate::engine::Engine;

const WATCH_LIMIT: usize = 1024;
const LOOK_INTERVAL: Duration = Duration::from_millis(500);
const USUAL_MAX_LAG: Duration = Duration::from_mins(5);
/// Of the search for names to offer at the login. A dictionary beyond them can still be named.
const SEARCH_DEPTH: usize = 3;
const SEARCH_ENTRIES: usize = 10_000;

pub struct Watchlist {
    engine: Arc<Engine>,
    daemon: Arc<Insider>,
    configured: Vec<PathBuf>,
    /// The lock is never held across a call to the system.
    watches: Mutex<Vec<Arc<Watch>>>,
    /// Held while a watch is added.
    threads: Mutex<Vec<JoinHandle<()>>>,
    is_stopping: AtomicBool,
}

impl Watchlist {
    pub fn start(engine: Arc<Engine>, daemon: Arc<Insider>) -> Outcome<Arc<Self>> {
        let configured = daemon.config.dictionaries.iter().map(|add| engine.locate(&add.to_string_lossy())).collect();
        let (watches, threads, is_stopping) = Default::default();
        let list = Arc::new(Self { engine, daemon, configured, watches, threads, is_stopping });
        list.configured.iter().try_for_each(|add| list.add(add).map(drop))?;
        list.all().iter().take(1).for_each(|first| first.refresh());
        let own = list.clone();
        thread::Builder::new().name("deuce-watchlist".into()).spawn(move || {
            while !own.is_stopping.load(Ordering::Relaxed) {
                own.follow_daemon();
                thread::sleep(LOOK_INTERVAL);
            }
        })?;
        Ok(list)
    }

    /// Returns the threads that have yet to end.
    pub fn stop(&self) -> Vec<JoinHandle<()>> {
        self.is_stopping.store(true, Ordering::Relaxed);
        self.all().iter().for_each(|watch| watch.stop());
        std::mem::take(&mut self.threads.lock())
    }

    /// An absent dictionary is a fault if it is configured or had subscriptions. Any other may be removed.
    fn follow_daemon(&self) {
        for watch in self.all().iter().filter(|own| !self.configured.contains(&own.path)) {
            if watch.view().sample.subscriptions.is_empty() && watch.path.try_exists().is_ok_and(|exists| !exists) {
                watch.stop();
                self.watches.lock().retain(|other| !Arc::ptr_eq(other, watch));
            }
        }
        // One that cannot be watched now is tried again.
        self.daemon.served().iter().filter(|add| add.exists()).for_each(|add| drop(self.add(add)));
    }

    fn all(&self) -> Vec<Arc<Watch>> {
        self.watches.lock().clone()
    }

    pub fn views(&self) -> Vec<View> {
        self.all().iter().map(|watch| watch.view()).collect()
    }

    /// Or finds it.
    pub fn add(&self, path: &Path) -> Result<Arc<Watch>, String> {
        let mut threads = self.threads.lock();
        if let Some(known) = self.watches.lock().iter().find(|own| own.path == path) {
            return Ok(known.clone());
        }
        threads.retain(|thread| !thread.is_finished());
        if threads.len() >= WATCH_LIMIT {
            return Err(format!("a console watches at most {WATCH_LIMIT} dictionaries"));
        }
        let max_lag = self.daemon.config.console.max_lag.unwrap_or(USUAL_MAX_LAG);
        let watch = Arc::new(Watch::new(self.engine.clone(), self.new_name(path), path.to_owned(), max_lag));
        let own = watch.clone();
        let thread = thread::Builder::new().name("deuce-sampler".into()).spawn(move || own.run());
        threads.push(thread.map_err(|cause| format!("cannot start a thread: {cause}"))?);
        self.watches.lock().push(watch.clone());
        Ok(watch)
    }

    /// The name that the server's clients use, or else the shortest end of its path that means no other.
    fn new_name(&self, path: &Path) -> String {
        let is_free = |name: &String| {
            self.all().iter().all(|other| !same_name(&other.name, name))
                && self.daemon.find(name).is_none_or(|found| found == path)
        };
        let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
        let ends = (1..parts.len()).rev().map(|start| parts[start..].join("/"));
        let ends = ends.filter(|end| self.configured.iter().all(|other| other == path || !other.ends_with(end)));
        self.daemon.name_of(path).into_iter().chain(ends).find(is_free).unwrap_or_else(|| path.display().to_string())
    }

    pub fn locate(&self, name: &str) -> Option<PathBuf> {
        let watched = self.all().into_iter().find(|own| same_name(&own.name, name));
        watched.map(|own| own.path.clone()).or_else(|| self.daemon.find(name))
    }

    /// Those that are watched come first.
    pub fn names(&self, searches_roots: bool) -> Vec<String> {
        let watched: Vec<_> = self.all().iter().map(|own| own.name.clone()).collect();
        let found = if searches_roots { self.search_roots() } else { BTreeSet::new() };
        watched.iter().chain(found.iter().filter(|name| !watched.contains(name))).cloned().collect()
    }

    fn search_roots(&self) -> BTreeSet<String> {
        let (os, server) = (&self.engine.os, &self.daemon.config.server);
        let roots = server.data_roots.iter().chain(server.shares.iter().map(|(_, folder)| folder));
        let mut folders: VecDeque<_> = roots.filter_map(|root| Some((os.canonical(root).ok()?, 1))).collect();
        let (mut names, mut count) = (BTreeSet::new(), 0);
        while let Some((folder, depth)) = folders.pop_front() {
            for entry in folder.read_dir().into_iter().flatten().flatten().take(SEARCH_ENTRIES - count) {
                count += 1;
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.extend((depth < SEARCH_DEPTH).then(|| (entry.path(), depth + 1)));
                } else if has_extension(&entry.path(), "add") {
                    names.extend(self.daemon.name_of(&entry.path()));
                }
            }
        }
        names
    }
}
