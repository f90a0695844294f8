//! A store: the files that share one journal, seen by one connection as bytes that change atomically.
//!
//! Connections share nothing but files, so threads coordinate exactly as processes do. A *unit* is a
//! group of files that readers see change together, such as a table with its memo file and indexes.
//!
//! 1. Commits are built, journalled and applied under the commit lock. Only the sync is outside it.
//! 2. A commit exists once the control file's `END` covers it. Before that it has only grown files, and
//!    whoever next takes the lock undoes that.
//! 3. Commits are applied in journal order, by anyone. None is applied before the journal is synced up
//!    to it, unless a synced mark names each of its units as dirty.
//! 4. A unit's counter is odd from its first in-place write until the whole commit is applied. A reader
//!    that finds it odd, or changed after a read from the disk, starts again.
//! 5. The holder of the lock says what it is in the middle of, and the next holder finishes or undoes it.
//! 6. The journal is reset only after every file that it names is synced, or a side file's failure is marked.

mod apply;
mod attach;
mod cache;
mod checkpoint;
mod commit;
mod control;
mod doubt;
mod drafted;
mod exposure;
mod follow;
mod history;
mod journal;
mod lock;
mod pages;
mod peek;
mod recovery;
mod rest;
mod side;
mod solitude;
mod span;
mod units;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use commit::{Draft, Mark, SIDE_LIMIT_BYTES};
pub use control::Note;
use control::{Control, Lock, Word};
pub(super) use doubt::rewrite;
pub use exposure::Latch;
pub use follow::Bookmark;
use journal::{ChunkBuilder, Header};
pub use lock::Locked;
pub use pages::{FileView, Pages};
pub use side::Loss;
use units::Unit;

use super::{ErrorLog, Settings};
use crate::codes::AE_TABLE_READONLY;
use crate::error::{Error, Result};
use crate::os::{DiskFile, Os, paths};

/// How often a waiter looks when it cannot be woken.
const POLL_TIME: Duration = Duration::from_millis(25);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnitId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId(usize);

pub struct Store {
    os: Arc<dyn Os>,
    settings: Arc<Settings>,
    stem: PathBuf,
    folder: PathBuf,
    log: ErrorLog,
    pub discretion: super::Discretion,
    /// Absent only for a folder that we cannot write and no writer has used.
    control: Option<Control>,
    /// Absent for a folder that we cannot write.
    journal: Option<DiskFile>,
    /// How much of the journal is known to be allocated.
    journal_size: u64,
    builder: ChunkBuilder,
    span: span::Span,
    tally: checkpoint::Tally,
    pages: Pages,
    units: Vec<Option<Unit>>,
    /// Those that other programs may have open too.
    exposed: Vec<UnitId>,
    /// Where the commit starts that was made under the lock that we still hold.
    own_commit: Option<u64>,
    is_locked: bool,
    is_drafting: bool,
    /// The position at which commits were first seen waiting to be applied, and when.
    waiting_since: Option<(u64, Duration)>,
}

impl Store {
    pub fn os(&self) -> &Arc<dyn Os> {
        &self.os
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn log(&self) -> &ErrorLog {
        &self.log
    }

    pub fn is_writable(&self) -> bool {
        self.journal.is_some()
    }

    pub fn is_locked(&self) -> bool {
        self.is_locked
    }

    /// For locks and sizes. Content is read through [`Store::read`] or a draft.
    pub fn disk(&self, file: FileId) -> Result<&DiskFile> {
        self.pages.disk(file)
    }

    /// Changes whenever captured writes may have gone missing. 0 if they never have.
    pub fn loss(&self) -> Result<u64> {
        self.control.as_ref().map_or(Ok(0), |control| control.get(Word::LOSS))
    }

    /// Names the time from one first attachment to the next. Files are restored only in between, so whatever is
    /// numbered within one run is numbered once.
    pub fn run(&self) -> Result<u64> {
        self.control()?.get(Word::RUN)
    }

    /// False once the control file, or one of `files`, is no longer the file that its path names.
    pub fn is_in_place(&self, files: &[FileId]) -> bool {
        let own = self.control.iter().map(Control::file).chain(files.iter().filter_map(|file| self.disk(*file).ok()));
        own.into_iter().all(|file| match (file.identity(), self.os.glance(file.path())) {
            (Ok(open), Ok((named, _))) => open == named,
            (_, Err(cause)) => cause.kind() != std::io::ErrorKind::NotFound,
            _ => true,
        })
    }

    /// Takes something that only one connection may have, until this one ends.
    pub fn try_claim(&self, id: u64) -> Result<bool> {
        self.control()?.try_lock(Lock::Claim(id))
    }

    /// Whether another connection has the claim.
    pub fn is_claimed(&self, id: u64) -> Result<bool> {
        Ok(!self.control()?.is_free(Lock::Claim(id))?)
    }

    /// Read this before looking for work, and pass it to [`Store::await_signal`] after finding none.
    pub fn signal_count(&self) -> Result<u64> {
        self.control()?.get(Word::SIGNAL)
    }

    pub fn await_signal(&self, seen: u64, timeout: Duration) -> Result<()> {
        if !self.control()?.wait(Word::SIGNAL, seen, timeout) && self.signal_count()? == seen {
            self.os.sleep(timeout.min(POLL_TIME));
        }
        Ok(())
    }

    /// Wakes the waiters of every process. They also look by themselves, so a failure only delays them.
    pub fn signal(&self) {
        if let Ok(control) = self.control() {
            let _ = control.update(Word::SIGNAL, |count| count.wrapping_add(1));
            control.wake(Word::SIGNAL);
        }
    }

    #[cold]
    fn read_only(&self) -> Error {
        Error::new(AE_TABLE_READONLY, format!("{} cannot be written, so it is open read-only", self.folder.display()))
    }

    #[inline]
    fn control(&self) -> Result<&Control> {
        self.control.as_ref().filter(|_| self.is_writable()).ok_or_else(|| self.read_only())
    }

    fn journal(&self) -> Result<&DiskFile> {
        self.journal.as_ref().ok_or_else(|| self.read_only())
    }

    /// Stable under the commit lock or the sync lock.
    fn header(&self) -> Result<Header> {
        let control = self.control()?;
        Ok(Header { salt: control.get(Word::SALT)?, base: control.get(Word::BASE)?, loss: control.get(Word::LOSS)? })
    }

    /// Relative, so that a copy of the folder recovers its own files.
    pub fn name_of(&self, path: &Path) -> String {
        paths::relative(&self.folder, path, "/")
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        paths::resolve(&*self.os, &self.folder, name)
    }
}

/// Puts `item` in the first empty place, and returns its index.
pub(super) fn insert_in_gap<T>(items: &mut Vec<Option<T>>, item: T) -> usize {
    let index = items.iter().position(Option::is_none).unwrap_or_else(|| {
        items.push(None);
        items.len() - 1
    });
    items[index] = Some(item);
    index
}
