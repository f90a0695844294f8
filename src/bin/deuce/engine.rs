//! What the subcommands need of the engine before they start.

use std::env::{self, VarError};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ace::net;
use ace::os::paths::{has_extension, resolve};
use ace::os::{Os, RealOs};
use ace::replication::{Connector, Site};
use ace::session::config::load_settings;
use ace::storage::Settings;
use zeroize::Zeroizing;

use crate::{Outcome, wrong_usage};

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
        net::connector(self.os.clone(), self.settings.clone())
    }

    /// In any letter case, and with either slash.
    pub fn locate(&self, given: &str) -> PathBuf {
        resolve(&*self.os, Path::new(""), given)
    }

    /// Whoever may open a dictionary's files may look at its replication, so this needs no login.
    pub fn site(&self, dictionary: &str) -> Outcome<Site> {
        Ok(Site::open(self.os.clone(), self.settings.clone(), &self.locate(dictionary))?)
    }
}

pub fn dictionary_path(given: &str) -> Result<String, &'static str> {
    has_extension(Path::new(given), "add").then(|| given.to_owned()).ok_or("a dictionary's name ends in .add")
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
