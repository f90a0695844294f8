//! What all threads of one daemon share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::stop::Stop;
use crate::codes::AE_START_THREAD_FAIL;
use crate::error::{Error, Result};
use crate::os::{Os, Thread};
use crate::replication::Drivers;
use crate::storage::Settings;

/// Takes the name of an event and a line about it, for what has no dictionary's log to go to.
pub type Report = Arc<dyn Fn(&str, &str) + Send + Sync>;

pub struct Context {
    pub os: Arc<dyn Os>,
    pub settings: Arc<Settings>,
    pub report: Report,
    pub stop: Stop,
    pub drivers: Option<Arc<dyn Drivers>>,
    /// Dictionaries that the supervisor has yet to hear of. The lock is never held across a call to the system.
    pub arrivals: Mutex<Vec<PathBuf>>,
    /// Those that it has taken on.
    pub served: Mutex<Vec<PathBuf>>,
}

impl Context {
    pub fn serve_dictionary(&self, add: &Path) {
        let mut arrivals = self.arrivals.lock();
        if !arrivals.iter().any(|other| other == add) {
            arrivals.push(add.to_owned());
        }
    }

    pub fn spawn(&self, name: &str, work: impl FnOnce() + Send + 'static) -> Result<Box<dyn Thread>> {
        let thread = self.os.spawn(name, Box::new(work));
        thread.map_err(|cause| Error::new(AE_START_THREAD_FAIL, format!("cannot start a thread: {cause}")))
    }
}
