//! Turning the row writes of a commit into queue entries.

mod arrived;
mod published;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use arrived::{Arrived, ArrivedZap, Tombstone};
use published::Published;
use rustc_hash::FxHashMap;

use super::ledger::{Head, Position};
use super::lineage::{Lineage, Origin, Version};
use super::queue::{Action, Kind, Memo, Row, Stamp, Writer, put_identity, put_memo};
use super::register::{Register, row_key};
use super::site::{Listed, View};
use super::structure::Notice;
use crate::codes::AE_DATA_TOO_LONG;
use crate::error::Result;
use crate::fail;
use crate::format::Layout;
use crate::storage::store::Draft;
use crate::storage::{Change, Changes};

/// For the memos of one row together.
pub const ROW_LIMIT_BYTES: usize = 1 << 30;

/// One commit on its way into the queue.
pub struct Commit<'a> {
    pub view: &'a View,
    pub changes: &'a Changes<'a>,
    pub arrived: &'a Arrived,
    pub stamp: Stamp,
}

/// A zap or an alteration on its way into the queue.
pub struct Announcement<'a> {
    pub table: &'a Listed,
    pub layout: &'a Arc<Layout>,
    pub content: &'a [u8],
    pub path: &'a [u8],
    pub lineage: Lineage,
    pub stamp: Stamp,
}

/// One connection's means of capture, kept from commit to commit.
#[derive(Default)]
pub struct Capture {
    pub writer: Writer,
    /// Who is logged in.
    pub user: String,
    published: FxHashMap<PathBuf, Arc<Published>>,
    /// By the place of the change: the version that it replaces, and its own.
    versions: FxHashMap<usize, (Version, Version)>,
    change: Change,
    actions: Vec<u8>,
    identity: Vec<u8>,
    memos: Vec<u8>,
    former_memos: Vec<u8>,
}

impl Capture {
    pub fn forget_catalog(&mut self) {
        self.published.clear();
    }

    fn published(&mut self, view: &View, path: &Path, layout: &Arc<Layout>) -> Result<Option<Arc<Published>>> {
        let Some(table) = view.table_at(path).filter(|table| table.is_published) else { return Ok(None) };
        if let Some(known) = self.published.get(path).filter(|known| Arc::ptr_eq(&known.layout, layout)) {
            return Ok(Some(known.clone()));
        }
        let compiled = Arc::new(Published::compile(&view.catalog, table, layout)?);
        self.published.insert(path.to_owned(), compiled.clone());
        Ok(Some(compiled))
    }

    /// Gives a version to each write of a table that has them, unless it came with one.
    pub fn give_versions(
        &mut self,
        draft: &mut Draft,
        commit: &Commit,
        register: &mut Register,
        head: &mut Head,
    ) -> Result<()> {
        self.versions = FxHashMap::default();
        let mut tables = FxHashMap::default();
        for (index, path, layout) in commit.changes.tables().filter(|_| commit.view.has_versions) {
            if let Some(table) = commit.view.table_at(path).filter(|table| !table.versioned_by.is_empty()) {
                tables.extend(row_key(table, layout)?.map(|key_of| (index, key_of)));
            }
        }
        for index in 0..if tables.is_empty() { 0 } else { commit.changes.count() } {
            let Some(key_of) = tables.get(&commit.changes.table_of(index)) else { continue };
            commit.changes.read(index, &mut self.change)?;
            let has_image = !self.change.before.is_empty() || !self.change.after.is_empty();
            if has_image && commit.arrived.of(&self.change).is_none_or(|source| source.lineage.version.is_none()) {
                let images = [&self.change.before, &self.change.after].into_iter().filter(|image| !image.is_empty());
                let mut keys: Vec<_> = images.map(|image| key_of(image)).collect();
                keys.dedup();
                let (old, new) = register.renew(
                    draft,
                    &keys,
                    head.clock.max(commit.stamp.time_us.clamp(0, 1 << 60) as u64),
                    head.site,
                )?;
                head.clock = new.clock;
                self.versions.insert(index, (old, new));
            }
        }
        Ok(())
    }

    /// Writes the entries, and moves the head past them. The writer has begun.
    pub fn enqueue(&mut self, draft: &mut Draft, commit: &Commit, head: &mut Head) -> Result<()> {
        let Commit { view, changes, arrived, stamp } = *commit;
        let mut tables = FxHashMap::default();
        for (index, path, layout) in changes.tables() {
            tables.extend(self.published(view, path, layout)?.map(|published| (index, published)));
        }
        let (mut lsn, run) = (head.latest.lsn, draft.run()?);
        let (mut zaps, mut zapped) = (arrived.zaps.iter().peekable(), 0..0);
        for index in 0..=changes.count() {
            while let Some(zap) = zaps.next_if(|zap| zap.deletes.start == index) {
                zapped = zap.deletes.clone();
                let Some(table) = self.published(view, &zap.table, &zap.layout)? else { continue };
                lsn += 1;
                (self.change, self.actions) = (Change::default(), vec![Action::Zap as u8; table.filters.len()]);
                self.former_memos.clear();
                self.memos = Notice::zap(&view.catalog, &table.name, &zap.filter).encode()?;
                let origin = Some(zap.origin.unwrap_or(Origin { site: head.site, run, lsn }));
                self.put_row(
                    commit,
                    &table,
                    (head.latest.lsn + 1, lsn),
                    &zap.path,
                    Lineage { origin, ..Lineage::default() },
                )?;
            }
            if index == changes.count() || zapped.contains(&index) {
                continue;
            }
            let Some(table) = tables.get(&changes.table_of(index)) else { continue };
            changes.read(index, &mut self.change)?;
            table.decide(&self.change, &mut self.actions);
            if self.actions.iter().any(|action| *action != 0) {
                lsn += 1;
                let source = arrived.of(&self.change);
                let mut lineage = source.map(|source| source.lineage_at(index)).unwrap_or_default();
                lineage.origin.get_or_insert(Origin { site: head.site, run, lsn });
                if let Some(&(old, new)) = self.versions.get(&index) {
                    (lineage.replaces, lineage.version) = (old, Some(new));
                }
                let mut table = &**table;
                if let Some(narrow) = table.narrow.as_ref().filter(|narrow| narrow.suits(&self.actions)) {
                    self.change.before =
                        table.layout.project(&self.change.before, &narrow.columns, &narrow.table.layout);
                    self.change.after.clear();
                    table = &narrow.table;
                }
                self.gather_memos(draft, changes, table)?;
                self.put_row(
                    commit,
                    table,
                    (head.latest.lsn + 1, lsn),
                    source.map_or(&[], |source| &source.path),
                    lineage,
                )?;
            }
        }
        (self.memos, self.former_memos) = (Vec::new(), Vec::new());
        for tombstone in &arrived.tombstones {
            let Some(table) = self.published(view, &tombstone.table, &tombstone.layout)? else { continue };
            self.change = Change { before: tombstone.before.clone(), ..Change::default() };
            // The row's other columns are a guess, and a tombstone that was not needed does no harm.
            self.actions = vec![Action::Delete as u8; table.filters.len()];
            lsn += 1;
            self.put_row(commit, &table, (head.latest.lsn + 1, lsn), &tombstone.path, tombstone.lineage)?;
        }
        if lsn > head.latest.lsn {
            if changes.is_explicit {
                self.writer.boundary(Kind::Commit, lsn, head.latest.lsn + 1, Some(stamp))?;
            }
            head.end = self.writer.finish(draft)?;
            head.latest = Position { lsn, nonce: stamp.nonce };
            head.tail = head.latest;
        }
        Ok(())
    }

    /// Like [`Capture::enqueue`], for an entry that is a commit of its own.
    pub fn announce(&mut self, draft: &mut Draft, view: &View, entry: Announcement, head: &mut Head) -> Result<()> {
        let Announcement { table, layout, content: memos, path, lineage, stamp } = entry;
        let (table, lsn) = (Published::compile(&view.catalog, table, layout)?, head.latest.lsn + 1);
        let (shape, actions) = (table.shape_id, &vec![memos[0]; table.filters.len()]);
        self.writer.shape(shape, &table.shape_json, lsn)?;
        let (table, identity, before, after) = (&*table.name, &[0, 0], &[], &[]);
        let row = Row {
            lsn,
            transaction: 0,
            number: 0,
            table,
            identity,
            before,
            after,
            shape,
            actions,
            path,
            lineage,
            memos,
            former_memos: &[],
            user: &self.user,
        };
        self.writer.row(&row, Some(stamp))?;
        head.end = self.writer.finish(draft)?;
        head.latest = Position { lsn, nonce: stamp.nonce };
        head.tail = head.latest;
        Ok(())
    }

    fn put_row(
        &mut self,
        commit: &Commit,
        table: &Published,
        (first_lsn, lsn): (u64, u64),
        path: &[u8],
        lineage: Lineage,
    ) -> Result<()> {
        let is_explicit = commit.changes.is_explicit;
        let transaction = if is_explicit { first_lsn } else { 0 };
        self.writer.shape(table.shape_id, &table.shape_json, lsn)?;
        if is_explicit && lsn == first_lsn {
            self.writer.boundary(Kind::Begin, lsn, transaction, None)?;
        }
        let Change { before, after, .. } = &self.change;
        self.identity.clear();
        let image = if before.is_empty() { after } else { before };
        put_identity(&table.layout, image, if image.is_empty() { &[] } else { &table.identity }, &mut self.identity);
        let (identity, actions, memos) = (&*self.identity, &*self.actions, &*self.memos);
        let row = Row {
            lsn,
            transaction,
            number: self.change.number,
            table: &table.name,
            identity,
            before,
            after,
            shape: table.shape_id,
            actions,
            path,
            lineage,
            memos,
            former_memos: &self.former_memos,
            user: &self.user,
        };
        self.writer.row(&row, (!is_explicit).then_some(commit.stamp))
    }

    fn gather_memos(&mut self, draft: &mut Draft, changes: &Changes, table: &Published) -> Result<()> {
        self.memos.clear();
        self.former_memos.clear();
        let Change { before, after, table: place, .. } = &self.change;
        let may_insert = |action: &u8| [Action::Insert as u8, Action::Open as u8].contains(action);
        let is_whole = table.sends_whole_rows || self.actions.iter().any(may_insert);
        for &field in table.memo_fields.iter().filter(|_| !after.is_empty()) {
            let is_changed = !before.is_empty() && !table.layout.is_same_in(before, after, field);
            if is_changed || (is_whole && !table.layout.is_null(after, field)) {
                // An old memo that cannot be read must not keep its replacement from the queue.
                let old_crc = || changes.memo(draft, *place, before, field).map_or(0, |old| crc32c::crc32c(&old));
                let replaces = is_changed.then(old_crc);
                let content = &changes.memo(draft, *place, after, field)?;
                if self.memos.len() + content.len() > ROW_LIMIT_BYTES {
                    fail!(AE_DATA_TOO_LONG, "the memos of one published row may have {ROW_LIMIT_BYTES} bytes together");
                }
                put_memo(Memo { field, replaces, content }, &mut self.memos)?;
            }
        }
        for &field in table.memo_fields.iter().filter(|_| table.sends_former_memos && !before.is_empty()) {
            let is_gone = after.is_empty() || !table.layout.is_same_in(before, after, field);
            // Nor must one that would make the row too large.
            if is_gone
                && !table.layout.is_null(before, field)
                && let Ok(content) = &changes.memo(draft, *place, before, field)
                && self.memos.len() + self.former_memos.len() + content.len() <= ROW_LIMIT_BYTES
            {
                put_memo(Memo { field, replaces: None, content }, &mut self.former_memos)?;
            }
        }
        Ok(())
    }
}
