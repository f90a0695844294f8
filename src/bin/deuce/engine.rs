//! What the subcommands need of the engine before they start.

use std::env::{self, VarError};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ace::codes::DEUCE_CANNOT_OPEN_DICTIONARY;
use ace::error::Error;
use ace::net;
use ace::os::paths::{has_extension, resolve};
use ace::os::{Os, ReadOnly, RealOs};
use ace::replication::catalog::ServerPlace;
use ace::replication::{Connector, DatabaseLogin, Drivers, Site, Target};
use ace::session::config::load_settings;
use ace::storage::Settings;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use zeroize::Zeroizing;

use crate::{Outcome, targets, wrong_usage};

/// What the program has and the library lacks.
pub struct OtherDatabases;

impl Drivers for OtherDatabases {
    fn connect(&self, login: &DatabaseLogin) -> ace::error::Result<Box<dyn Target>> {
        targets::connect(login)
    }

    fn tear_down(&self, login: &DatabaseLogin) -> ace::error::Result<Vec<String>> {
        targets::tear_down(login)
    }
}

pub struct Engine {
    pub os: Arc<dyn Os>,
    pub settings: Arc<Settings>,
}

impl Engine {
    pub fn load() -> Outcome<Self> {
        let os = RealOs::shared();
        Ok(Self { settings: load_settings(&*os)?.into(), os })
    }

    pub fn connector(&self) -> Arc<dyn Connector> {
        net::connector_with(self.os.clone(), self.settings.clone(), Arc::new(OtherDatabases))
    }

    /// Refuses every write.
    pub fn read_only(&self) -> Arc<dyn Os> {
        Arc::new(ReadOnly(self.os.clone()))
    }

    /// In any letter case, and with either slash.
    pub fn locate(&self, given: &str) -> PathBuf {
        resolve(&*self.os, Path::new(""), given)
    }

    /// Whoever may open a dictionary's files may look at its replication, so this needs no login.
    pub fn site(&self, dictionary: &str) -> Outcome<Site> {
        let add = self.locate(dictionary);
        let is_absent =
            |error: &Error| error.code == DEUCE_CANNOT_OPEN_DICTIONARY && add.try_exists().is_ok_and(|it| !it);
        Ok(self.site_at(&add).map_err(|error| match is_absent(&error) {
            true => {
                error.advising("`deuce publish FOLDER` makes the dictionary of a folder, and `deuce init` an empty one")
            }
            false => error,
        })?)
    }

    /// `add` is a canonical path.
    pub fn site_at(&self, add: &Path) -> ace::error::Result<Site> {
        Site::open(self.os.clone(), self.settings.clone(), add)
    }
}

/// A network share is a path like any other.
pub fn local_path(given: &str) -> Result<String, &'static str> {
    if given.contains("://") || ServerPlace::parse(given).is_ok_and(|place| place.is_some_and(|it| it.port.is_some())) {
        return Err(
            "this command takes a path, so run it on the server's machine. Only `deuce sql` takes an address; \
                    there, system.replicationstatus shows the subscriptions",
        );
    }
    Ok(given.to_owned())
}

pub fn dictionary_path(given: &str) -> Result<String, &'static str> {
    Some(local_path(given)?)
        .filter(|_| has_extension(Path::new(given), "add"))
        .ok_or("a dictionary's name ends in .add")
}

/// SIGTERM or Ctrl-C sets the flag, and a second one ends the process.
pub fn stop_on_signal() -> io::Result<Arc<AtomicBool>> {
    let is_stopping = Arc::new(AtomicBool::new(false));
    for signal in [SIGTERM, SIGINT] {
        flag::register_conditional_shutdown(signal, 1, is_stopping.clone())?;
        flag::register(signal, is_stopping.clone())?;
    }
    Ok(is_stopping)
}

/// From `DEUCE_PASSWORD` or a prompt. `None` when there is neither that variable nor a terminal.
pub fn password(prompt: &str) -> Outcome<Option<Zeroizing<String>>> {
    match env::var("DEUCE_PASSWORD") {
        Ok(password) => Ok(Some(password.into())),
        Err(VarError::NotUnicode(_)) => Err(wrong_usage("DEUCE_PASSWORD is not valid Unicode")),
        Err(VarError::NotPresent) if io::stdin().is_terminal() => Ok(Some(rpassword::prompt_password(prompt)?.into())),
        Err(VarError::NotPresent) => Ok(None),
    }
}

pub fn new_password(user: &str) -> Outcome<Zeroizing<String>> {
    let ask =
        |prompt: &str| password(prompt)?.ok_or_else(|| wrong_usage("a password needs DEUCE_PASSWORD, or a terminal"));
    let first = ask(&format!("Password for {user}: "))?;
    if env::var_os("DEUCE_PASSWORD").is_none() && ask("The same again: ")? != first {
        return Err("the two passwords differ".into());
    }
    Ok(first)
}
