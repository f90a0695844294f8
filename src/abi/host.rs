//! The process that loaded the library: its system and its settings.

use std::sync::Arc;

use once_cell::sync::Lazy;

use crate::os::{Os, RealOs};
use crate::storage::Settings;
use crate::value::CodePage;

pub fn os() -> Arc<dyn Os> {
    static OS: Lazy<Arc<dyn Os>> = Lazy::new(RealOs::shared);
    OS.clone()
}

/// The code page of all 8-bit text that crosses the interface.
pub fn ansi() -> CodePage {
    static ANSI: Lazy<CodePage> = Lazy::new(|| Settings::default().ansi);
    *ANSI
}
