//! What the dictionary adds to each commit: its index files, capture, and an applier's position.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::files::{Files, View};
use crate::codes::{AE_CONCURRENT_PROBLEM, DEUCE_WRONG_DICTIONARY};
use crate::dictionary::Dictionary;
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Source;
use crate::os::random_id;
use crate::replication::capture::Capture;
use crate::replication::ledger::{Applied, Head, Position, Progress, Slot, State};
use crate::replication::queue::{Segments, Stamp};
use crate::storage::store::{Draft, Mark, Store};
use crate::storage::{Changes, Durability, Overseer, QueueFailure};

/// Moves a target's position, unless another applier has moved it first.
#[derive(Clone, Copy)]
pub struct Advance {
    pub slot: Slot,
    pub subscription: u64,
    pub from: Applied,
    pub to: Applied,
}

impl Advance {
    pub fn write(&self, am: &mut impl crate::format::Sink) -> Result<()> {
        if self.slot.read(am, self.subscription)? != Some(self.from) {
            fail!(AE_CONCURRENT_PROBLEM, "another connection is applying this subscription");
        }
        self.slot.write(am, self.subscription, &self.to)
    }
}

pub struct Keeper {
    pub files: Files,
    pub segments: Segments,
    pub capture: Capture,
    /// Goes into the next commit.
    pub advance: Option<Advance>,
    /// Of the commit in progress: whether it is captured, and why its queue cannot be written.
    readiness: Option<Result<()>>,
    /// The view for which articles were compiled.
    compiled_for: Option<Arc<View>>,
}

/// The LSN up to which no subscription needs the queue.
pub fn delivered_lsn(am: &mut impl Source, head: &Head) -> Result<u64> {
    let waiting = head.all::<Progress>(am)?.into_iter().filter(|(.., progress)| progress.state != State::NeedsResync);
    Ok(waiting.map(|(.., progress)| progress.confirmed.lsn).fold(head.latest.lsn, u64::min))
}

impl Keeper {
    pub fn new(files: Files, segments: Segments) -> Self {
        Self { files, segments, capture: Capture::default(), advance: None, readiness: None, compiled_for: None }
    }

    /// The outer error is the journal's, and the inner one the queue's.
    fn open_queue(&mut self, draft: &mut Draft) -> Result<Result<()>> {
        let mut head = self.files.provide_ledger(draft, &self.segments, 0)?;
        if head.tail == head.latest && (1..draft.settings().queue_segment_bytes).contains(&head.end) {
            match self.capture.writer.begin(&self.segments, &head) {
                Ok(false) => {}
                ready => return Ok(ready.map(drop)),
            }
        }
        self.capture.writer.close();
        draft.checkpoint()?;
        if let Err(error) = self.segments.rotate(&mut head, draft.log()) {
            return Ok(Err(error));
        }
        let am = &mut self.files.ledger(draft)?;
        head.write(am)?;
        let delivered = delivered_lsn(am, &head);
        draft.commit_and_continue()?;
        if let Err(error) = delivered.and_then(|lsn| self.segments.prune(&head, lsn, draft.settings())) {
            draft.log().record("repl_prune_failed", json!({ "cause": error.message }));
        }
        let vanished = || Error::new(AE_CONCURRENT_PROBLEM, format!("{} vanished", self.segments.current().display()));
        Ok(self
            .capture
            .writer
            .begin(&self.segments, &head)
            .and_then(|is_ready| is_ready.then_some(()).ok_or_else(vanished)))
    }

    fn enqueue(
        &mut self,
        draft: &mut Draft,
        changes: &Changes,
        durability: Durability,
        ready: Result<()>,
    ) -> Result<()> {
        let view = self.files.view(draft)?;
        if let Some((_, path, _)) = changes.tables().find(|(_, path, _)| view.table_at(path).is_none()) {
            fail!(DEUCE_WRONG_DICTIONARY, "{} is no longer where its dictionary finds it", path.display());
        }
        if !self.compiled_for.as_ref().is_some_and(|known| Arc::ptr_eq(known, &view)) {
            self.capture.forget_catalog();
            self.compiled_for = Some(view.clone());
        }
        let before = Head::require(&mut self.files.ledger(draft)?)?;
        let (mut head, stamp) = (before, Stamp { time_us: draft.os().now_us(), nonce: random_id(&**draft.os())? });
        let queued = ready.and_then(|()| self.capture.enqueue(draft, &view, changes, stamp, &mut head));
        if let Err(error) = &queued {
            self.capture.writer.abandon();
            if draft.settings().on_queue_failure == QueueFailure::Fail {
                return Err(error.clone().within("the write is refused, because it cannot be queued"));
            }
            let latest = Position { lsn: before.latest.lsn + changes.count() as u64, nonce: stamp.nonce };
            head = Head { latest, failures: before.failures + 1, ..before };
        }
        if head != before {
            head.is_unsynced = durability == Durability::Normal;
            head.write(&mut self.files.ledger(draft)?)?;
            if head.is_unsynced {
                draft.mark(self.files.unit, 1, |_| Mark { captured: true, description: Vec::new() })?;
            }
            self.readiness = Some(queued);
        }
        Ok(())
    }
}

impl Overseer for Keeper {
    fn prepare(&mut self, draft: &mut Draft) -> Result<()> {
        self.readiness = None;
        self.files.view(draft).map(drop)
    }

    fn index_files(&self, table: &Path) -> &[PathBuf] {
        self.files.known_view().and_then(|view| view.table_at(table)).map_or(&[], |table| &table.index_files)
    }

    fn list_index_file(&mut self, draft: &mut Draft, table: &Path, file: &Path) -> Result<()> {
        let view = self.files.view(draft)?;
        let Some(listed) = view.table_at(table).filter(|listed| listed.index_files.iter().all(|own| own != file))
        else {
            return Ok(());
        };
        let mut dictionary = Dictionary::clone(&view.dictionary);
        dictionary.add_index_file(&listed.entry.name, &draft.name_of(file))?;
        self.files.rewrite(draft, &self.segments, dictionary, 0)
    }

    /// A table that the dictionary does not know counts too, so that capture refuses it.
    fn is_captured(&self, table: &Path) -> bool {
        self.files.known_view().and_then(|view| view.table_at(table)).is_none_or(|table| table.is_published)
    }

    fn begin_capture(&mut self, draft: &mut Draft) -> Result<()> {
        self.readiness = Some(self.open_queue(draft)?);
        Ok(())
    }

    fn capture(&mut self, draft: &mut Draft, changes: &Changes, durability: Durability) -> Result<()> {
        if let Some(advance) = self.advance.take() {
            advance.write(&mut self.files.ledger(draft)?)?;
        }
        self.readiness.take().map_or(Ok(()), |ready| self.enqueue(draft, changes, durability, ready))
    }

    fn committed(&mut self, store: &Store) {
        match self.readiness.take() {
            None => return,
            Some(Ok(())) => self.capture.writer.committed(),
            Some(Err(error)) => {
                let details = json!({ "file": self.segments.current(), "code": error.code, "cause": error.message });
                store.log().record("repl_enqueue_failure", details);
            }
        }
        store.signal();
    }
}
