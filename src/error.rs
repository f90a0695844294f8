//! The one error type: a code of the vendor's, and a text that names the cause.

use std::fmt::Display;
use std::io;
use std::path::Path;

use crate::codes::{DEUCE_ACCESS_REFUSED, DEUCE_NO_SUCH_FILE};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: u32,
    pub message: String,
}

impl Error {
    #[cold]
    pub fn new(code: u32, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    /// A failed file operation. `action` completes "cannot …", as in "write".
    #[cold]
    pub fn file(code: u32, action: &str, path: &Path, cause: &io::Error) -> Self {
        let code = match cause.kind() {
            io::ErrorKind::NotFound => DEUCE_NO_SUCH_FILE,
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => DEUCE_ACCESS_REFUSED,
            _ => code,
        };
        Self::new(code, format!("cannot {action} {}: {cause}", path.display()))
    }

    /// Puts `place` in front of the text, and keeps the code.
    #[cold]
    pub fn within(self, place: impl Display) -> Self {
        Self::new(self.code, format!("{place}: {}", self.message))
    }
}

/// Returns an [`Error`] with a code and a formatted text.
#[macro_export]
macro_rules! fail {
    ($code:expr, $($text:tt)+) => {
        return Err($crate::error::Error::new($code, format!($($text)+)))
    };
}
