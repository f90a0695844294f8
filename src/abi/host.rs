//! The process that loaded the library: its system and its settings.

use std::sync::Arc;

use once_cell::sync::Lazy;

use crate::error::Result;
use crate::os::{Os, RealOs};
use crate::session::config::load_settings;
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
