//! A session that opens the files itself, or one on a server. `operations.rs` gives it the session's traits.

use std::path::Path;
use std::sync::Arc;

use super::session::RemoteSession;
use super::shortcuts::Shortcuts;
use crate::error::Result;
use crate::session::Session;
use crate::session::config::ListenAddress;
use crate::storage::{CursorId, Progress, Settings};

#[expect(clippy::large_enum_variant, reason = "a box would cost each local move a load")]
pub enum AnySession {
    Local(Session),
    Remote(Box<RemoteSession>),
}

impl From<RemoteSession> for AnySession {
    fn from(session: RemoteSession) -> Self {
        Self::Remote(Box::new(session))
    }
}

impl AnySession {
    /// `None` for a local one.
    pub fn server(&self) -> Option<&ListenAddress> {
        match self {
            Self::Local(_) => None,
            Self::Remote(session) => Some(&session.server),
        }
    }

    /// The folder or the `.add`, as this machine would name it.
    pub fn path(&self) -> &Path {
        match self {
            Self::Local(session) => session.path(),
            Self::Remote(session) => &session.facts.path,
        }
    }

    /// Empty without a login.
    pub fn user(&self) -> &str {
        match self {
            Self::Local(session) => session.user(),
            Self::Remote(session) => &session.facts.user,
        }
    }

    pub fn is_dictionary(&self) -> bool {
        match self {
            Self::Local(session) => session.is_dictionary(),
            Self::Remote(session) => session.facts.is_dictionary,
        }
    }

    /// Of a server's, only the code pages.
    pub fn settings(&self) -> &Arc<Settings> {
        match self {
            Self::Local(session) => session.settings(),
            Self::Remote(session) => &session.settings,
        }
    }

    /// As [`Session::watch`].
    pub fn watch(&mut self, progress: &Progress) {
        match self {
            Self::Local(session) => session.watch(progress),
            Self::Remote(session) => session.watch(progress),
        }
    }

    /// Microseconds since 1970 on the server's local clock. It also shows whether the server is still there.
    pub fn local_time_us(&mut self) -> Result<i64> {
        match self {
            Self::Local(session) => session.local_time_us(),
            Self::Remote(session) => session.local_time_us(),
        }
    }

    /// A local session reads nothing ahead.
    pub fn cache_records(&mut self, cursor: CursorId, count: u16) {
        if let Self::Remote(session) = self {
            session.cache_records(cursor, count);
        }
    }
}
