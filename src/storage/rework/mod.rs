//! Zap, pack, reindex and restructure: a table's files are built anew beside it, and then copied over it.
//!
//! 1. The table is open exclusively throughout. The commit lock is held for one small commit only.
//! 2. Until that commit, the table's own files are untouched, and the staged ones may be thrown away.
//! 3. The commit replaces the table's signature by a seal, together with whatever the dictionary adds. From then on
//!    no program takes the file for a table, and whoever opens it next in Deuce finishes the copy.
//! 4. The signature returns last, once all else is on the disk.
//!
//! Copying keeps each file's identity, permissions and locks, which renaming would not.

mod indexes;
mod records;
mod staged_file;
mod staging;

use staging::Staging;
pub use staging::{discard, resume};

use super::database::{Database, Edit, NO_TABLE, Parts};
use super::direct_file::DirectFile;
use super::store::{Draft, Note, Store};
use super::table::Table;
use super::walk::Walk;
use super::{CursorId, Durability, Progress};
use crate::codes::{
    AE_ILLEGAL_COMMAND_DURING_TRANS, AE_INDEX_COLLATION_MISMATCH, AE_RESTRUCTURE_FAILED, AE_TABLE_NOT_EXCLUSIVE,
    AE_TABLE_READONLY,
};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Alteration, MemoFile, SEAL_LENGTH, Sink, Source};

/// A size of 0 keeps the one that the file has.
#[derive(Clone, Debug)]
pub enum Rework {
    Zap,
    Pack {
        memo_block_size: u32,
    },
    Reindex {
        page_size: usize,
    },
    /// Afterwards the cursor can only be closed.
    Restructure {
        alteration: Alteration,
        memo_block_size: u32,
    },
}

impl Rework {
    fn participle(&self) -> &'static str {
        match self {
            Self::Zap => "zapped",
            Self::Pack { .. } => "packed",
            Self::Reindex { .. } => "reindexed",
            Self::Restructure { .. } => "restructured",
        }
    }

    /// The code that a refusal of the content takes.
    pub fn refusal(&self, error: Error) -> Error {
        let is_restructure = matches!(self, Self::Restructure { .. }) && !error.is_from_system;
        if is_restructure { Error { code: AE_RESTRUCTURE_FAILED, ..error } } else { error }
    }
}

impl Database {
    /// Covers the index files that are open. `also` drafts what must happen if and only if the work does; it comes
    /// first in its draft.
    pub fn rework(&mut self, id: CursorId, work: &Rework, also: impl FnOnce(&mut Draft) -> Result<()>) -> Result<()> {
        let (in_transaction, progress) = (self.in_transaction, self.progress.clone());
        let parts = self.parts(id)?;
        let place = format!("{} cannot be {}", parts.table.path.display(), work.participle());
        parts.check_fit_for(work, in_transaction).map_err(|error| error.within(&place))?;
        let Parts { store, table, cursor, .. } = parts;
        table.refresh(store)?;
        table.check_order_is_kept(store, work).map_err(|error| error.within(&place))?;
        // The files are read directly, and no dirty mark may outlive them.
        store.lock()?.checkpoint()?;
        let (os, path) = (store.os().clone(), table.path.clone());
        let abandon = |error: Error| {
            discard(&*os, &path);
            error
        };
        let seal = table.stage(store, work, &progress).map_err(|error| abandon(work.refusal(error).within(&place)))?;
        let mut draft = store.draft().map_err(abandon)?;
        also(&mut draft).and_then(|()| draft.pages(table.unit)?.file(table.data).write(0, &seal)).map_err(abandon)?;
        draft.make_barrier();
        let committed = draft.commit(Durability::Full);
        let finished = committed.and_then(|()| {
            table.take_over(store, work).map_err(|error| {
                let path = path.display();
                Error { message: format!("{error}; the next opening of {path} finishes the work"), ..error }
            })
        });
        (cursor.walked, cursor.walk, cursor.sight.milestones) = (None, Walk::default(), None);
        if finished.is_err() || matches!(work, Rework::Restructure { .. }) {
            let (unit, index) = (table.unit, std::mem::replace(&mut cursor.table, NO_TABLE));
            store.close_unit(unit);
            self.tables[index] = None;
        }
        finished
    }
}

impl Parts<'_> {
    fn check_fit_for(&self, work: &Rework, in_transaction: bool) -> Result<()> {
        if in_transaction || self.cursor.edit != Edit::None {
            fail!(AE_ILLEGAL_COMMAND_DURING_TRANS, "a transaction or an edit is open");
        }
        if !self.table.is_exclusive {
            fail!(AE_TABLE_NOT_EXCLUSIVE, "it is not open exclusively");
        }
        if self.cursor.is_read_only {
            fail!(AE_TABLE_READONLY, "it was opened read-only");
        }
        if let Rework::Restructure { alteration, .. } = work
            && alteration.old != self.table.layout
        {
            fail!(AE_RESTRUCTURE_FAILED, "its fields are not those that the change was made for");
        }
        if let (Rework::Zap | Rework::Restructure { .. }, Some(restriction)) = (work, &self.table.restriction) {
            return Err(restriction.clone());
        }
        if matches!(work, Rework::Restructure { .. })
            && self.table.header.dbf.as_ref().is_some_and(|it| it.is_in_container)
        {
            fail!(AE_RESTRUCTURE_FAILED, "it belongs to a Visual FoxPro database, whose .dbc would no longer fit it");
        }
        // A tag that makes the table read-only is no obstacle, since it is built again.
        self.table.unwritable_file(self.store)?.map_or(Ok(()), Err)
    }
}

impl Table {
    /// The index of a DBF names no collation, so other programs would not notice that it was built in ours.
    fn check_order_is_kept(&mut self, store: &mut Store, work: &Rework) -> Result<()> {
        if self.layout.format.is_adt() || matches!(work, Rework::Reindex { .. }) {
            return Ok(());
        }
        store.read_locked(self.unit, |pages, _| self.vet_in_full(pages))?;
        let mut errors = self.orders.iter().filter_map(|order| order.compiled.rule().err());
        match errors.find(|error| error.code == AE_INDEX_COLLATION_MISMATCH) {
            Some(error) => {
                fail!(error.code, "{error}; call AdsReindex first, if no other program depends on its order")
            }
            None => Ok(()),
        }
    }

    /// Builds the new files, and returns the seal that stands for them.
    fn stage(&self, store: &Store, work: &Rework, progress: &Progress) -> Result<[u8; SEAL_LENGTH]> {
        let unaltered = Alteration::none(&self.layout);
        let (alteration, memo_block_size, page_size) = match work {
            Rework::Zap => (&unaltered, 0, 0),
            Rework::Pack { memo_block_size } => (&unaltered, *memo_block_size, 0),
            Rework::Reindex { page_size } => (&unaltered, 0, *page_size),
            Rework::Restructure { alteration, memo_block_size } => (alteration, *memo_block_size, 0),
        };
        let tags = self.plan_tags(alteration, matches!(work, Rework::Restructure { .. }))?;
        let mut staging = Staging::begin(store.os(), &self.path)?;
        let new_table = match work {
            Rework::Reindex { .. } => None,
            _ => Some(self.stage_records(store, &mut staging, alteration, memo_block_size, work)?),
        };
        let records = &mut DirectFile::new(new_table.as_ref().map_or_else(|| store.disk(self.data), Ok)?)?;
        self.stage_indexes(store, &mut staging, records, &tags, page_size, progress)?;
        staging.seal(self.layout.format, records.bytes(0, SEAL_LENGTH)?)
    }

    fn take_over(&mut self, store: &mut Store, work: &Rework) -> Result<()> {
        store.lock()?.checkpoint()?;
        staging::finish(&**store.os(), store.disk(self.data)?)?;
        store.forget_cache(self.unit)?;
        match work {
            Rework::Restructure { .. } => return Ok(()),
            Rework::Zap => {
                for note in [Note::AutoInc, Note::RowVersion] {
                    store.update_note(self.unit, note, |_| 0)?;
                }
            }
            _ => {}
        }
        self.locks.holds.clear();
        if let Some((file, memo)) = &mut self.memo {
            *memo =
                store.read(self.unit, |pages, _| MemoFile::open(&mut pages.file(*file), self.header.memo_format))?;
        }
        self.reload_orders(store)
    }
}
