//! Emptying the journal, once the files that it names are safe without it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde_json::json;

use super::control::{Lock, Word};
use super::journal::{BLOCK, ChunkReader, Header, Step};
use super::lock::Activity;
use super::{Locked, Store, doubt};
use crate::codes::{DEUCE_CANNOT_WRITE, DEUCE_RECOVERY_FAILED};
use crate::error::Result;
use crate::fail;
use crate::os::{Access, DiskFile};
use crate::storage::QueueFailure;

/// The files that some chunks name.
#[derive(Default)]
pub(super) struct Written {
    /// With the unit of each.
    pub of_units: BTreeMap<String, String>,
    pub side: BTreeSet<String>,
}

impl Written {
    pub fn add(&mut self, step: Step) {
        match step {
            Step::File { unit: Some(unit), name } if !self.of_units.contains_key(name) => {
                self.of_units.insert(name.to_owned(), unit.to_owned());
            }
            Step::File { unit: None, name } if !self.side.contains(name) => {
                self.side.insert(name.to_owned());
            }
            _ => {}
        }
    }
}

/// The chunks that this connection has applied in a row. If they are all, a checkpoint need not read the journal.
#[derive(Default)]
pub(super) struct Tally {
    pub positions: Range<u64>,
    pub written: Written,
}

impl Tally {
    pub fn continue_at(&mut self, position: u64) {
        if self.positions.end != position {
            *self = Self { positions: position..position, written: Written::default() };
        }
    }
}

impl Store {
    pub(super) fn written_files(&self, mut reader: ChunkReader) -> Result<Written> {
        let mut written = Written::default();
        while let Some(chunk) = reader.next(self.journal()?)? {
            for step in chunk.steps() {
                written.add(step?);
            }
        }
        Ok(written)
    }

    pub(super) fn open_if_present(&self, name: &str) -> Result<Option<DiskFile>> {
        let path = self.path_of(name);
        match self.os.stat(&path) {
            Ok(stat) if stat.is_folder => Ok(None),
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(None),
            _ => DiskFile::open(&*self.os, &path, Access::Write).map(Some),
        }
    }

    pub(super) fn publish_header(&self, header: &Header) -> Result<()> {
        let control = self.control()?;
        control.set(Word::SALT, header.salt)?;
        control.set(Word::BASE, header.base)?;
        control.set(Word::LOSS, header.loss)?;
        control.set(Word::DURABLE, control.get(Word::DURABLE)?.max(header.base))
    }
}

impl Locked<'_> {
    /// Afterwards every commit is in its files and on the disk, and the journal names no file.
    pub fn checkpoint(&mut self) -> Result<()> {
        self.settle()?;
        let tally = std::mem::take(&mut self.tally);
        let (header, control) = (self.header()?, self.control()?);
        let end = control.get(Word::END)?;
        if end == header.base {
            return Ok(());
        }
        if control.get(Word::KEEP_JOURNAL)? != 0 {
            let folder = self.folder.display();
            fail!(
                DEUCE_CANNOT_WRITE,
                "a file in {folder} failed to sync; close every program that uses it, so that it is recovered"
            );
        }
        let commits = || ChunkReader::new(header, header.base, end);
        let written =
            if tally.positions == (header.base..end) { tally.written } else { self.written_files(commits())? };
        let loss = if control.get(Word::SYNCING)? != 0 { self.rewrite_commits(commits(), |_| true)? } else { None };
        control.set(Word::SYNCING, doubt::COMMITS)?;
        for name in written.of_units.keys() {
            let Some(file) = self.open_if_present(name)? else { continue };
            // The system may now hold the pages as clean, so a second sync would prove nothing.
            file.sync().or_else(|error| control.set(Word::KEEP_JOURNAL, 1).and(Err(error)))?;
        }
        let loss = loss.max(self.sync_side_files(&written.side));
        if loss.is_some() && self.settings.on_queue_failure == QueueFailure::Fail {
            fail!(DEUCE_CANNOT_WRITE, "the queue cannot be synced; {} says why", self.log.path().display());
        }
        let next = self.next_header(&header, end, loss)?;
        self.announce(Activity::ResettingJournal)?;
        self.install(&next)?;
        self.announce(Activity::None)?;
        control.set(Word::SYNCING, 0)?;
        let (journal, keep) = (self.journal()?, 2 * self.settings.checkpoint_bytes + BLOCK as u64);
        if header.offset(end) > keep {
            journal.set_size(keep / 2)?;
        }
        Ok(())
    }

    fn install(&self, header: &Header) -> Result<()> {
        self.control()?.holding(Lock::Sync, || {
            header.write_and_sync(self.journal()?)?;
            self.publish_header(header)
        })
    }

    pub(super) fn finish_reset(&self) -> Result<()> {
        let journal = self.journal()?;
        match Header::read(journal)? {
            Some(header) => self.install(&header),
            None => fail!(DEUCE_RECOVERY_FAILED, "the journal {} was emptied while in use", journal.path().display()),
        }
    }

    pub(super) fn checkpoint_if_due(&mut self) {
        self.checkpoint_from(self.settings.checkpoint_bytes);
    }

    /// The commit before this stands whatever happens here, so a failure is only logged.
    pub(super) fn checkpoint_from(&mut self, journal_bytes: u64) {
        let is_due = |store: &Store| -> Result<bool> {
            let control = store.control()?;
            let length = control.get(Word::END)? - control.get(Word::BASE)?;
            Ok(length >= journal_bytes && control.get(Word::KEEP_JOURNAL)? == 0)
        };
        if let Err(error) = is_due(self).and_then(|is_due| if is_due { self.checkpoint() } else { Ok(()) }) {
            self.log.record("checkpoint_failed", json!({ "code": error.code, "cause": error.message }));
        }
    }
}
