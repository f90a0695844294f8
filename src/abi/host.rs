//! The process that loaded the library: its system and its settings.

use std::borrow::Cow;
use std::sync::Arc;

use once_cell::sync::{Lazy, OnceCell};

use crate::error::Result;
use crate::os::{Os, RealOs};
use crate::session::config::{ClientConfig, Environment, load_settings};
use crate::storage::Settings;
use crate::value::CodePage;

pub fn os() -> Arc<dyn Os> {
    static OS: Lazy<Arc<dyn Os>> = Lazy::new(RealOs::shared);
    OS.clone()
}

/// Read afresh for each connection.
pub fn settings() -> Result<Arc<Settings>> {
    load_settings(&*os()).map(Arc::new)
}

/// The code page of all 8-bit text that crosses the interface. It is fixed at its first use. Faulty
/// settings leave the default, so that the error from the first connect can still be read.
pub fn ansi() -> CodePage {
    static ANSI: Lazy<CodePage> = Lazy::new(|| settings().unwrap_or_default().ansi);
    *ANSI
}

/// Fixed once it has been read without a fault, so that a path leads to one place for as long as the host runs.
pub fn client_config() -> Result<&'static ClientConfig> {
    static CONFIG: OnceCell<ClientConfig> = OnceCell::new();
    CONFIG.get_or_try_init(|| ClientConfig::find(&*os(), &Environment::of_process(), ansi()))
}

/// A path of the host's, with its drive or server replaced as `ads.ini` says. A faulty file fails every connect.
pub fn mapped(path: Cow<str>) -> Cow<str> {
    client_config().ok().and_then(|config| config.map(&path)).map_or(path, Cow::Owned)
}
