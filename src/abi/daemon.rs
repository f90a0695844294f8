//! Daemon mode: the one daemon of the host's process.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{mem, process};

use parking_lot::{Mutex, MutexGuard};
use serde_json::json;

use super::guard::guard;
use super::host;
use super::pointers::path_text;
use crate::codes::DEUCE_BAD_SETTING;
use crate::error::Result;
use crate::fail;
use crate::net::Daemon;
use crate::os::paths::resolve;
use crate::replication::Site;
use crate::session::config::{DaemonConfig, Environment};

struct Host {
    process: u32,
    running: Option<(Daemon, DaemonConfig)>,
    /// All that were ever opened here. A daemon serves them whenever it starts.
    dictionaries: BTreeSet<PathBuf>,
    /// Once set, a connect starts no daemon.
    has_decided: bool,
}

fn this_host() -> MutexGuard<'static, Host> {
    static HOST: Mutex<Host> =
        Mutex::new(Host { process: 0, running: None, dictionaries: BTreeSet::new(), has_decided: false });
    let mut state = HOST.lock();
    if mem::replace(&mut state.process, process::id()) != state.process {
        // The child of a fork has none of the daemon's threads, so it must not wait for them.
        mem::forget(state.running.take());
    }
    state
}

impl Host {
    fn start(&mut self, config: DaemonConfig) -> Result<()> {
        let daemon = Daemon::start(host::os(), host::settings()?, config.clone())?;
        self.dictionaries.iter().for_each(|add| daemon.serve_dictionary(add));
        (self.running, self.has_decided) = (Some((daemon, config)), true);
        Ok(())
    }

    fn start_if_named(&mut self) -> Result<()> {
        let environment = Environment::of_process();
        let config = DaemonConfig::find(&*host::os(), &environment, host::ansi())?;
        if environment.program.is_some_and(|program| config.is_hosted_by(&program)) {
            self.start(config)?;
        }
        Ok(())
    }
}

/// Follows each connect to a dictionary. A daemon that cannot start does not fail the connect: the program's
/// writes are still queued, the dictionary's log has the cause, and the next connect tries again.
pub(super) fn connected(add: &Path) {
    let mut state = this_host();
    if state.dictionaries.insert(add.to_owned())
        && let Some((daemon, _)) = &state.running
    {
        daemon.serve_dictionary(add);
    }
    if state.has_decided {
        return;
    }
    match state.start_if_named() {
        Ok(()) => state.has_decided = true,
        Err(error) => {
            if let Ok(site) = host::settings().and_then(|settings| Site::open(host::os(), settings, add)) {
                site.log().record("daemon_not_started", json!({ "code": error.code, "cause": error.message }));
            }
        }
    }
}

/// Without a path, `deuce.ini` is sought and need not exist. A second start changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn DeuceStartDaemon(ini_path: *const u8) -> u32 {
    guard(|| {
        let os = host::os();
        let given = if ini_path.is_null() { "".into() } else { unsafe { path_text(ini_path) }? };
        let named = (!given.is_empty()).then(|| resolve(&*os, Path::new(""), &given));
        let named = named.map(|path| DaemonConfig::read(&*os, &path, host::ansi())).transpose()?;
        let mut state = this_host();
        match (&state.running, named) {
            (Some((_, running)), Some(wanted)) if *running != wanted => {
                fail!(DEUCE_BAD_SETTING, "the daemon is running with other settings than {given}; stop it first")
            }
            (Some(_), _) => Ok(()),
            (None, Some(config)) => state.start(config),
            (None, None) => state.start(DaemonConfig::find(&*os, &Environment::of_process(), host::ansi())?),
        }
    })
}

/// Returns when the daemon's threads have ended. Without a daemon it does nothing.
#[unsafe(no_mangle)]
pub extern "system" fn DeuceStopDaemon() -> u32 {
    guard(|| {
        if let Some((daemon, _)) = this_host().running.take() {
            daemon.stop();
        }
        Ok(())
    })
}
