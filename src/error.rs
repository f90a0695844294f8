//! The one error type: a code of the vendor's, and a text that names the cause.

use std::fmt::Display;
use std::io;
use std::path::Path;

use crate::codes::{AE_UNRECOGNIZED_VERSION, DEUCE_ACCESS_REFUSED, DEUCE_NO_SUCH_FILE};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: u32,
    pub message: String,
    /// The system failed, so the same work may succeed later. Otherwise the input or the content is at fault.
    pub is_from_system: bool,
}

impl Error {
    #[cold]
    pub fn new(code: u32, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), is_from_system: false }
    }

    /// A failed file operation. `action` completes "cannot …", as in "write".
    #[cold]
    pub fn file(code: u32, action: &str, path: &Path, cause: &io::Error) -> Self {
        let code = match cause.kind() {
            io::ErrorKind::NotFound => DEUCE_NO_SUCH_FILE,
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => DEUCE_ACCESS_REFUSED,
            _ => code,
        };
        Self { code, message: format!("cannot {action} {}: {cause}", path.display()), is_from_system: true }
    }

    /// For a file whose version is beyond ours.
    #[cold]
    pub fn from_later_release(file: impl Display) -> Self {
        Self::new(AE_UNRECOGNIZED_VERSION, format!("{file} was written by a later release of Deuce"))
    }

    /// Puts `place` in front of the text, and keeps the code.
    #[cold]
    pub fn within(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// Adds what to do about it.
    pub fn advising(self, advice: &str) -> Self {
        Self { message: format!("{}; {advice}", self.message), ..self }
    }

    /// The text of a fault in a file's content. A failure of the system says nothing of that, and is passed on.
    pub fn found_in_content(self) -> Result<String> {
        if self.is_from_system { Err(self) } else { Ok(self.message) }
    }
}

/// Returns an [`Error`] with a code and a formatted text.
#[macro_export]
macro_rules! fail {
    ($code:expr, $($text:tt)+) => {
        return Err($crate::error::Error::new($code, format!($($text)+)))
    };
}
