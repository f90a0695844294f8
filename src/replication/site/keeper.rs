//! What the dictionary adds to each commit: its index files, capture, and an applier's position.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::files::{Files, Listed, View};
use super::rules::CompiledRules;
use crate::codes::{AE_CONCURRENT_PROBLEM, AE_INDEX_EXISTS, DEUCE_WRONG_DICTIONARY};
use crate::dictionary::Dictionary;
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Layout, Source};
use crate::os::paths::has_extension;
use crate::os::random_id;
use crate::replication::capture::{Arrived, Capture, Commit};
use crate::replication::changes::Bookmark;
use crate::replication::conflicts;
use crate::replication::ledger::{Head, Position, Slot};
use crate::replication::queue::{Segments, Stamp};
use crate::replication::records::{Applied, Progress, State};
use crate::replication::register::{Arrivals, Register, Versions};
use crate::storage::store::{Draft, Mark, Store};
use crate::storage::{Changes, Durability, Overseer, QueueFailure, Referee, Spool};

/// All that an applier commits with its rows.
pub struct Delivery {
    pub slot: Slot,
    pub subscription: u64,
    /// The commit fails if another applier has moved the position first.
    pub from: Applied,
    pub to: Applied,
    pub arrivals: Arrivals,
    pub versions: Versions,
    pub arrived: Arrived,
    /// Lines for the conflict log.
    pub conflicts: Spool,
}

pub struct Keeper {
    pub files: Files,
    pub segments: Segments,
    pub register: Register,
    /// Goes into the next commit.
    pub delivery: Option<Delivery>,
    pub(super) capture: Capture,
    pub(super) rules: CompiledRules,
    /// The `.add`.
    pub(super) path: PathBuf,
    conflict_log: PathBuf,
    /// Of the commit in progress: whether it is captured, and why its queue cannot be written.
    pub(super) readiness: Option<Result<()>>,
    /// The view for which articles were compiled.
    compiled_for: Option<Arc<View>>,
}

/// The LSN up to which no subscription or named reader needs the queue.
pub fn delivered_lsn(am: &mut impl Source, head: &Head) -> Result<u64> {
    let waiting = head.all::<Progress>(am)?.into_iter().filter(|(.., progress)| progress.state != State::NeedsResync);
    let readers = head.all::<Bookmark>(am)?.into_iter().filter(|(.., own)| !own.is_released);
    let positions = waiting.map(|(.., progress)| progress.confirmed).chain(readers.map(|(.., own)| own.position));
    Ok(positions.map(|position| position.lsn).fold(head.latest.lsn, u64::min))
}

impl Keeper {
    pub fn new(files: Files, segments: Segments, add: &Path) -> Self {
        Self {
            register: Register::new(add, files.unit),
            path: add.to_owned(),
            conflict_log: conflicts::conflict_log(add),
            files,
            segments,
            delivery: None,
            capture: Capture::default(),
            rules: CompiledRules::default(),
            readiness: None,
            compiled_for: None,
        }
    }

    /// It comes before anything is drafted.
    pub fn provide_register(&mut self, draft: &mut Draft) -> Result<()> {
        let mut head = self.files.provide_ledger(draft, &self.segments, 0)?;
        if self.register.provide(draft, &head)? {
            self.register.seal(draft, &mut head)?;
            head.write(&mut self.files.ledger(draft)?)?;
            draft.commit_and_continue()?;
        }
        Ok(())
    }

    /// Commits a new segment. The outer error is the journal's, and the inner one the queue's.
    pub fn rotate(&mut self, draft: &mut Draft) -> Result<Result<Head>> {
        let mut head = self.files.provide_ledger(draft, &self.segments, 0)?;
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
        Ok(Ok(head))
    }

    /// Its errors are as those of `rotate`, and a missing key is an outer one.
    pub(super) fn open_queue(&mut self, draft: &mut Draft) -> Result<Result<()>> {
        let head = self.adopt_key(draft)?;
        let keyed = self.capture.writer.take_key(&self.segments, &head);
        keyed.map_err(|error| error.within("the write is refused"))?;
        if head.tail == head.latest && head.end >= draft.settings().queue_segment_bytes {
            self.apply_cap(draft, head)?;
        }
        if head.tail == head.latest && (1..draft.settings().queue_segment_bytes).contains(&head.end) {
            match self.capture.writer.begin(&self.segments, &head) {
                Ok(false) => {}
                ready => return Ok(ready.map(drop)),
            }
        }
        let begun = self.rotate(draft)?.and_then(|head| self.capture.writer.begin(&self.segments, &head));
        let vanished = || Error::new(AE_CONCURRENT_PROBLEM, format!("{} vanished", self.segments.current().display()));
        Ok(begun.and_then(|is_ready| is_ready.then_some(()).ok_or_else(vanished)))
    }

    fn deliver(&mut self, draft: &mut Draft, delivery: &Delivery, head: &mut Head) -> Result<()> {
        let am = &mut self.files.ledger(draft)?;
        if delivery.slot.read(am, delivery.subscription)? != Some(delivery.from) {
            fail!(AE_CONCURRENT_PROBLEM, "another connection is applying this subscription");
        }
        delivery.slot.write(am, delivery.subscription, &delivery.to)?;
        delivery.arrivals.commit(&mut self.register, draft)?;
        head.clock = head.clock.max(delivery.versions.commit(&mut self.register, draft)?);
        conflicts::append(&**draft.os(), &self.conflict_log, &delivery.conflicts)
    }

    fn enqueue(
        &mut self,
        draft: &mut Draft,
        changes: &Changes,
        arrived: &Arrived,
        ready: Result<()>,
        head: &mut Head,
    ) -> Result<()> {
        let view = self.files.view(draft)?;
        if let Some((_, path, _)) = changes.tables().find(|(_, path, _)| view.table_at(path).is_none()) {
            fail!(DEUCE_WRONG_DICTIONARY, "{} is no longer where its dictionary finds it", path.display());
        }
        if !self.compiled_for.as_ref().is_some_and(|known| Arc::ptr_eq(known, &view)) {
            self.capture.forget_catalog();
            self.compiled_for = Some(view.clone());
        }
        let stamp = Stamp { time_us: draft.os().now_us(), nonce: random_id(&**draft.os())? };
        let (commit, before) = (Commit { view: &view, changes, arrived, stamp }, head.latest);
        self.capture.give_versions(draft, &commit, &mut self.register, head)?;
        let queued = ready.and_then(|()| self.capture.enqueue(draft, &commit, head));
        if let Err(error) = &queued {
            self.capture.writer.abandon();
            if draft.settings().on_queue_failure == QueueFailure::Fail {
                return Err(error.clone().within("the write is refused, because it cannot be queued"));
            }
            head.latest = Position { lsn: before.lsn + changes.count().max(1) as u64, nonce: stamp.nonce };
            head.failures += 1;
        }
        self.readiness = (head.latest != before).then_some(queued);
        Ok(())
    }
}

impl Overseer for Keeper {
    fn check_record(&mut self, store: &mut Store, table: &Path, layout: &Arc<Layout>, record: &[u8]) -> Result<()> {
        self.field_rules(store, table, layout)?.map_or(Ok(()), |rules| rules.check(record))
    }

    /// A rule cannot appear for a table that is open, so the view need not be the latest.
    fn referee(&mut self) -> Option<&mut dyn Referee> {
        if self.files.known_view().is_some_and(|view| view.references.is_empty()) { None } else { Some(self) }
    }

    fn prepare(&mut self, draft: &mut Draft) -> Result<()> {
        self.readiness = None;
        self.register.forget_draft();
        self.files.view(draft).map(drop)
    }

    fn index_files(&self, table: &Path) -> &[PathBuf] {
        self.files.known_view().and_then(|view| view.table_at(table)).map_or(&[], |table| &table.index_files)
    }

    fn check_index_file(&mut self, draft: &mut Draft, table: &Path, file: &Path) -> Result<()> {
        let view = self.files.view(draft)?;
        let is_structural = |other: &Path| {
            let is_alike = other.with_extension("").as_os_str().eq_ignore_ascii_case(file.with_extension(""));
            is_alike && has_extension(file, if has_extension(other, "adt") { "adi" } else { "cdx" })
        };
        // A listed file may have gone with its last tag, and then its name is free.
        let exists = draft.os().stat(file).is_ok();
        let has_it =
            |other: &&Listed| is_structural(&other.path) || (exists && other.index_files.iter().any(|it| it == file));
        let owners: Vec<_> = view.tables.iter().filter(has_it).collect();
        match owners.first().filter(|_| owners.iter().all(|owner| owner.path != table)) {
            Some(owner) => {
                fail!(AE_INDEX_EXISTS, "{} is an index file of table \"{}\"", file.display(), owner.entry.name)
            }
            None => Ok(()),
        }
    }

    fn list_index_file(&mut self, draft: &mut Draft, table: &Path, file: &Path) -> Result<()> {
        let view = self.files.view(draft)?;
        let Some(listed) = view.table_at(table).filter(|listed| listed.index_files.iter().all(|own| own != file))
        else {
            return Ok(());
        };
        let mut dictionary = Dictionary::clone(&view.dictionary);
        for other in &view.tables {
            let names = other.entry.index_files.iter().zip(&other.index_files).filter(|(_, path)| *path == file);
            names.for_each(|(name, _)| dictionary.remove_index_file(&other.entry.name, name));
        }
        dictionary.add_index_file(&listed.entry.name, &draft.name_of(file))?;
        self.files.rewrite(draft, &self.segments, dictionary, 0)
    }

    /// A table that the dictionary does not know counts too, so that capture refuses it.
    fn is_captured(&self, table: &Path) -> bool {
        let listed = self.files.known_view().and_then(|view| view.table_at(table));
        listed.is_none_or(|table| table.is_published || !table.versioned_by.is_empty())
    }

    fn has_work(&self) -> bool {
        self.delivery.is_some()
    }

    fn begin_capture(&mut self, draft: &mut Draft, writes_captured_table: bool) -> Result<bool> {
        let is_captured = writes_captured_table || self.delivery.as_ref().is_some_and(|own| own.arrived.has_entries());
        let needs_register = self.delivery.is_some() || (is_captured && self.files.view(draft)?.has_versions);
        if needs_register {
            self.provide_register(draft)?;
        }
        self.readiness = is_captured.then(|| self.open_queue(draft)).transpose()?;
        Ok(needs_register)
    }

    fn capture(&mut self, draft: &mut Draft, changes: &Changes, durability: Durability) -> Result<()> {
        let (delivery, ready) = (self.delivery.take(), self.readiness.take());
        if delivery.is_none() && ready.is_none() {
            return Ok(());
        }
        let before = Head::require(&mut self.files.ledger(draft)?)?;
        let mut head = before;
        delivery.iter().try_for_each(|delivery| self.deliver(draft, delivery, &mut head))?;
        let arrived = delivery.map(|delivery| delivery.arrived).unwrap_or_default();
        ready.map_or(Ok(()), |ready| self.enqueue(draft, changes, &arrived, ready, &mut head))?;
        self.register.seal(draft, &mut head)?;
        if head != before {
            head.is_unsynced = durability == Durability::Normal;
            head.write(&mut self.files.ledger(draft)?)?;
            if head.is_unsynced {
                draft.mark(self.files.unit, 1, |_| Mark { captured: true, description: Vec::new() })?;
            }
        }
        Ok(())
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
