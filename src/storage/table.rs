//! A table as one connection has it open, shared by that connection's cursors on it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::compatible::{MEMO_LATCH, announce_opening};
use super::dbf_indexes::lock_index;
use super::integrity::Bonds;
use super::locks::Locks;
use super::marker::{namesake_of, read_marker};
use super::order::{CompiledTag, Order};
use super::overlay::Overlay;
use super::slots::Reservations;
use super::store::{FileId, Note, Pages, Store, UnitId};
use super::{AutoIncRange, OpenOptions, OrderId, rework};
use crate::codes::{
    AE_CORRUPT_INDEX, AE_INDEX_COLLATION_MISMATCH, AE_INVALID_INDEX_HANDLE, AE_INVALID_TABLETYPE, AE_NO_MEMO_FILE,
    AE_RECORD_ENCRYPTED, AE_TABLE_READONLY, DEUCE_ACCESS_REFUSED, DEUCE_DAMAGED_INDEX, DEUCE_DAMAGED_NTX,
    DEUCE_DAMAGED_TABLE, DEUCE_NO_SUCH_FILE, DEUCE_OPEN_MODE_CONFLICT,
};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::index::{Collation, IndexFile, Walker};
use crate::format::{Counters, Header, Layout, MemoFile, MemoFormat, Source, TableFormat};
use crate::os::{Access, DiskFile, Sharing, paths};
use crate::value::FieldType;

/// Held shared by each opener, or exclusively by the only one. Record locks follow it.
pub const OPEN_LOCK: u64 = 1 << 62;
/// Keys checked at each end of a tag whose file is not the table's own, or not in byte order.
const SAMPLED_KEYS: usize = 32;

pub struct Index {
    pub file: FileId,
    pub path: PathBuf,
    /// It opens with the table.
    pub is_permanent: bool,
    /// It is the table's own file, or its keys were found to agree with the records.
    is_trusted: bool,
}

pub struct Table {
    pub path: PathBuf,
    pub unit: UnitId,
    pub data: FileId,
    pub memo: Option<(FileId, MemoFile)>,
    pub header: Header,
    pub layout: Arc<Layout>,
    pub blank: Vec<u8>,
    pub memo_fields: Vec<usize>,
    /// AutoInc, RowVersion and ModTime.
    pub automatic_fields: Vec<usize>,
    pub auto_inc_range: AutoIncRange,
    pub indexes: Vec<Index>,
    pub orders: Vec<Order>,
    /// As its cursors have it open.
    pub is_exclusive: bool,
    /// As other connections find it. A transaction keeps it so after the exclusive cursor has closed.
    pub keeps_others_out: bool,
    pub cursor_count: usize,
    pub(super) may_rest: bool,
    pub locks: Locks,
    pub overlay: Overlay,
    pub reservations: Reservations,
    /// Stands for the open index files, as a dirty mark lists them.
    pub mark_kind: u64,
    pub(super) bonds: Option<Bonds>,
    pub discretion: super::Discretion,
    /// Why its dictionary does not let the table be written.
    pub restriction: Option<Error>,
    /// Why its files do not.
    refusal: Option<Error>,
    /// Set if another connection took the table while we changed over to sharing it.
    eviction: Option<Error>,
    shape: Option<u64>,
    next_order: u32,
}

/// For writing where that is allowed, since even a reader may have to apply another's commit.
pub fn open_existing(store: &Store, path: &Path) -> Result<DiskFile> {
    match store.is_writable().then(|| DiskFile::open(&**store.os(), path, Access::Write)) {
        Some(Err(error)) if error.code != DEUCE_ACCESS_REFUSED => Err(error),
        Some(Ok(file)) => Ok(file),
        _ => DiskFile::open(&**store.os(), path, Access::Read),
    }
}

pub fn lock_open(store: &Store, file: &DiskFile, exclusive: bool) -> Result<()> {
    let sharing = if exclusive && file.is_writable() { Sharing::Exclusive } else { Sharing::Shared };
    if !file.try_lock(OPEN_LOCK, 1, sharing)? {
        let cause =
            if exclusive { "is in use, so it cannot be opened exclusively" } else { "is open exclusively elsewhere" };
        fail!(DEUCE_OPEN_MODE_CONFLICT, "{} {cause}", file.path().display());
    }
    if exclusive {
        store.note_takeover();
    }
    announce_opening(&**store.os(), store.settings(), file, exclusive).inspect_err(|_| file.unlock(OPEN_LOCK, 1))
}

impl Table {
    pub fn open(store: &mut Store, path: &Path, options: OpenOptions) -> Result<Self> {
        super::refuse_own_file(&**store.os(), path)?;
        let disk = open_existing(store, path)?;
        lock_open(store, &disk, options.exclusive)?;
        rework::resume(store, &disk, !options.read_only)?;
        let (unit, data) = store.open_unit(disk)?;
        Self::load(store, path, options, unit, data).inspect_err(|_| store.close_unit(unit))
    }

    fn load(store: &mut Store, path: &Path, options: OpenOptions, unit: UnitId, data: FileId) -> Result<Self> {
        let code_page = if options.oem { store.settings().oem } else { store.settings().ansi };
        let mut header = store.read(unit, |pages, _| {
            let file = &mut pages.file(data);
            let header = Header::read(file, code_page, options.format)?;
            let slots = header.counters(file)?.slots;
            // Another program may have appended since the size was cached.
            if file.size()?.max(pages.disk(data)?.size()?) < header.slot_offset(slots.saturating_add(1)) {
                fail!(DEUCE_DAMAGED_TABLE, "{} is too short for the {slots} records in its header", path.display());
            }
            Ok(header)
        })?;
        if header.layout.format.is_dbf() {
            header.binding = read_marker(&**store.os(), path)?;
        }
        let layout = Arc::new(header.layout.clone());
        let fields_of = |wanted: fn(FieldType) -> bool| -> Vec<usize> {
            (0..layout.fields.len()).filter(|index| wanted(layout.fields[*index].kind)).collect()
        };
        let memo_fields = fields_of(FieldType::is_memo);
        let mut table = Self {
            path: path.to_owned(),
            discretion: store.discretion.clone(),
            unit,
            data,
            memo: None,
            header,
            blank: layout.blank_record(),
            memo_fields,
            automatic_fields: fields_of(FieldType::is_automatic),
            layout,
            auto_inc_range: AutoIncRange::WHOLE,
            indexes: Vec::new(),
            orders: Vec::new(),
            is_exclusive: options.exclusive,
            keeps_others_out: options.exclusive,
            cursor_count: 0,
            may_rest: false,
            locks: Locks::new(options.exclusive),
            overlay: Overlay::default(),
            reservations: Reservations::default(),
            mark_kind: 0,
            bonds: None,
            restriction: None,
            refusal: None,
            eviction: None,
            shape: None,
            next_order: 1,
        };
        table.join_other_programs(store)?;
        if !table.memo_fields.is_empty() {
            table.memo = Some(open_memo(store, unit, path, table.header.memo_format)?);
        }
        table.refresh(store)?;
        Ok(table)
    }

    pub fn check_writable(&self) -> Result<()> {
        self.eviction.as_ref().or(self.restriction.as_ref()).or(self.refusal.as_ref()).cloned().map_or(Ok(()), Err)
    }

    /// Lets others in, if only the transaction that has ended kept them out.
    pub fn share_if_due(&mut self, store: &mut Store) {
        if self.keeps_others_out && !self.is_exclusive {
            self.keeps_others_out = false;
            let mut share = || {
                let locked = self.locks.ask_the_system(store.disk(self.data)?);
                let joined = self.join_other_programs(store);
                let disk = store.disk(self.data)?;
                disk.unlock(OPEN_LOCK, 1);
                lock_open(store, disk, false).and(locked).and(joined)
            };
            self.eviction = share().err();
        }
    }

    /// Where its structural index is, or would be.
    pub fn own_index_path(&self, store: &Store) -> PathBuf {
        paths::sibling(&**store.os(), &self.path, self.layout.format.own_index_extension())
    }

    #[inline]
    pub fn order(&self, id: OrderId) -> Result<&Order> {
        self.orders.iter().find(|order| order.id == id).ok_or_else(|| {
            Error::new(AE_INVALID_INDEX_HANDLE, format!("that tag of {} was closed or deleted", self.path.display()))
        })
    }

    pub fn index_file(&self, path: &Path) -> Result<FileId> {
        let index = self.indexes.iter().find(|index| index.path == path);
        index
            .map(|index| index.file)
            .ok_or_else(|| Error::new(DEUCE_NO_SUCH_FILE, format!("{} is missing", path.display())))
    }

    pub fn counters(&self, pages: &mut Pages) -> Result<Counters> {
        self.header.counters(&mut pages.file(self.data))
    }

    pub fn slot_range(&self, number: u32) -> std::ops::Range<u64> {
        let offset = self.header.slot_offset(number);
        offset..offset + self.layout.record_length as u64
    }

    /// Copies the committed content of a slot, and returns whether it is a record, as a deleted one of a DBF still is.
    #[inline]
    pub fn read_slot(&self, pages: &mut Pages, number: u32, record: &mut Vec<u8>) -> Result<bool> {
        pages.copy_record(self.data, self.header.slot_offset(number), self.layout.record_length, record)?;
        if self.layout.is_encrypted(record) {
            fail!(AE_RECORD_ENCRYPTED, "record {number} of {} is encrypted", self.path.display());
        }
        Ok(!self.layout.is_vacant(record))
    }

    /// Learns of the tags that other connections made or dropped.
    #[inline]
    pub fn refresh(&mut self, store: &mut Store) -> Result<()> {
        if self.knows_shape(store)? { Ok(()) } else { self.reload_orders(store) }
    }

    #[inline]
    pub(super) fn knows_shape(&self, store: &Store) -> Result<bool> {
        Ok(self.shape == Some(store.note(self.unit, Note::Shape)?))
    }

    /// Opens those of the files that exist and are not open yet.
    pub fn open_indexes(&mut self, store: &mut Store, paths: &[PathBuf], is_permanent: bool) -> Result<()> {
        let before = self.indexes.len();
        let opened = paths.iter().try_for_each(|path| self.open_index(store, path, is_permanent));
        let loaded = opened
            .and_then(|()| if self.indexes.len() > before { self.reload_orders(store) } else { self.refresh(store) });
        if loaded.is_err() {
            self.indexes.drain(before..).for_each(|index| store.close_file(self.unit, index.file));
        }
        loaded
    }

    fn open_index(&mut self, store: &mut Store, path: &Path, is_permanent: bool) -> Result<()> {
        if let Some(index) = self.indexes.iter_mut().find(|index| index.path == path) {
            index.is_permanent |= is_permanent;
            return Ok(());
        }
        match open_existing(store, path) {
            Err(error) if error.code == DEUCE_NO_SUCH_FILE && is_permanent => {}
            Ok(_) if self.layout.format == TableFormat::Ntx && is_permanent && path == self.own_index_path(store) => {}
            Ok(disk) => {
                if self.layout.format.is_dbf() {
                    lock_index(store, &disk, Sharing::Shared)?;
                }
                let (file, is_trusted) = (store.open_file(self.unit, disk)?, path == self.own_index_path(store));
                self.indexes.push(Index { file, path: path.to_owned(), is_permanent, is_trusted });
            }
            Err(error) => return Err(error),
        }
        self.latch_indexes(store)
    }

    #[cold]
    pub fn reload_orders(&mut self, store: &mut Store) -> Result<()> {
        if store.is_writable() && !store.is_locked() {
            // The note moves before its commit is applied, and the lock is held over both.
            let mut store = store.lock()?;
            store.settle()?;
            return self.reload_orders(&mut store);
        }
        self.shape = None;
        let shape = store.note(self.unit, Note::Shape)?;
        if self.notice_announcement(store)? {
            self.join_other_programs(store)?;
        }
        self.open_index(store, &self.own_index_path(store), true)?;
        let mut orders = Vec::new();
        for index in &self.indexes {
            let (IndexFile { format, page_size, .. }, tags) =
                store.read_locked(self.unit, |pages, _| self.read_tags(pages, index))?;
            for compiled in tags {
                let is_same =
                    |old: &&Order| old.file == index.file && old.compiled.definition.tag == compiled.definition.tag;
                let id = self
                    .orders
                    .iter()
                    .find(is_same)
                    .map_or(OrderId(self.next_order + orders.len() as u32), |old| old.id);
                orders.push(Order { id, file: index.file, path: index.path.clone(), format, page_size, compiled });
            }
        }
        self.next_order = orders.iter().map(|order| order.id.0 + 1).fold(self.next_order, u32::max);
        self.orders = orders;
        for index in &mut self.indexes {
            index.is_trusted |= mismatch_in(&self.orders, &index.path).is_none();
        }
        self.overlay.forget_keys();
        self.refusal = self.find_refusal(store)?;
        self.refuse_for_tags();
        self.mark_kind = super::rebuild::Description::of(self, store).kind();
        self.shape = Some(shape);
        Ok(())
    }

    fn read_tags(&self, pages: &mut Pages, index: &Index) -> Result<(IndexFile, Vec<CompiledTag>)> {
        let mut file = IndexFile::read(&mut pages.file(index.file), self.layout.format)?;
        let name = index.path.display().to_string();
        let mut tags = Vec::new();
        for tag in std::mem::take(&mut file.tags) {
            let mut compiled = CompiledTag::new(tag, file.collation, &self.layout, &name);
            if self.layout.format.is_dbf() {
                self.glance_at(pages, index.file, &mut compiled)?;
                if self.header.binding.is_some() {
                    self.look_for_last_record(pages, index.file, &mut compiled)?;
                }
            } else if !matches!(file.collation, Collation::ByteOrder)
                && !self.sample_agrees(pages, index.file, &compiled)?
            {
                let cause = format!("tag {} of {name} has keys that Deuce would not make", compiled.definition.tag);
                compiled.rule = Err(Error::new(AE_INDEX_COLLATION_MISMATCH, cause));
            } else if !index.is_trusted && !self.is_indexed_by(pages, index.file, &compiled)? {
                let (tag, table) = (&compiled.definition.tag, self.path.display());
                let cause = format!("tag {tag} of {name} is out of date, or was not made for {table}");
                compiled.rule = Err(Error::new(AE_CORRUPT_INDEX, cause));
            }
            tags.push(compiled);
        }
        Ok((file, tags))
    }

    /// Whether the keys at each end are the table's, and the records at each end have theirs.
    fn is_indexed_by(&self, pages: &mut Pages, file: FileId, compiled: &CompiledTag) -> Result<bool> {
        let (Ok(rule), true) = (&compiled.rule, compiled.is_maintained()) else { return Ok(true) };
        let slots = 1..=self.counters(pages)?.slots;
        let (mut walker, mut record, mut key) = (Walker::default(), Vec::new(), Vec::new());
        for number in slots.clone().take(SAMPLED_KEYS).chain(slots.rev().take(SAMPLED_KEYS)) {
            if self.read_slot(pages, number, &mut record)? && rule.key(number, &record, &mut key) == Ok(true) {
                let is_on_entry = compiled.tag.tree.seek(&mut pages.file(file), &mut walker, &key, number)?;
                if !is_on_entry || walker.record() != number || walker.key() != key {
                    return Ok(false);
                }
            }
        }
        self.sample_agrees(pages, file, compiled)
    }

    fn sample_agrees(&self, pages: &mut Pages, file: FileId, compiled: &CompiledTag) -> Result<bool> {
        let (Ok(rule), true) = (&compiled.rule, compiled.is_maintained()) else { return Ok(true) };
        let (tree, slots) = (compiled.tag.tree, self.counters(pages)?.slots);
        let (mut walker, mut record, mut key) = (Walker::default(), Vec::new(), Vec::new());
        for forward in [true, false] {
            for step in 0..SAMPLED_KEYS {
                let source = &mut pages.file(file);
                let is_on_entry = match (step, forward) {
                    (0, true) => tree.first(source, &mut walker)?,
                    (0, false) => tree.last(source, &mut walker)?,
                    (_, true) => tree.next(source, &mut walker)?,
                    (_, false) => tree.previous(source, &mut walker)?,
                };
                if !is_on_entry {
                    break;
                }
                let is_live =
                    (1..=slots).contains(&walker.record()) && self.read_slot(pages, walker.record(), &mut record)?;
                if !is_live || rule.key(walker.record(), &record, &mut key) != Ok(true) || key != walker.key() {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    pub fn unwritable_file(&self, store: &Store) -> Result<Option<Error>> {
        let files = [self.data]
            .into_iter()
            .chain(self.memo.map(|memo| memo.0))
            .chain(self.indexes.iter().map(|index| index.file));
        for file in files {
            let disk = store.disk(file)?;
            if !disk.is_writable() {
                let cause = format!("{} or its folder cannot be written", disk.path().display());
                return Ok(Some(Error::new(AE_TABLE_READONLY, cause)));
            }
        }
        let own = self.own_index_path(store);
        if self.layout.format == TableFormat::Ntx && store.os().stat(&own).is_ok() {
            let cause = format!("{} would fall behind, so its table is read-only; open that as ADS_CDX", own.display());
            return Ok(Some(Error::new(AE_INVALID_TABLETYPE, cause)));
        }
        // A copy of a DBF under another extension has no marker, yet opens the original's other files.
        let os = &**store.os();
        if self.header.binding.is_none()
            && (self.memo.is_some() || self.index_file(&own).is_ok())
            && let Some(owner) = namesake_of(os, &self.path, self.layout.format)
            && read_marker(os, &owner) != Ok(None)
        {
            let (path, owner) = (self.path.display(), owner.display());
            let cause = format!("{path} is read-only: it shares its memo or index file with {owner} of a dictionary");
            return Ok(Some(Error::new(AE_TABLE_READONLY, cause)));
        }
        Ok(None)
    }

    fn find_refusal(&self, store: &Store) -> Result<Option<Error>> {
        if let Some(error) = self.unwritable_file(store)? {
            return Ok(Some(error));
        }
        Ok(None)
    }

    /// A tag whose keys cannot be made leaves the table read-only.
    pub(super) fn refuse_for_tags(&mut self) {
        let maintained = self.orders.iter().map(|order| &order.compiled).filter(|compiled| compiled.is_maintained());
        let refusal = maintained.filter_map(|compiled| Some((compiled, compiled.rule.as_ref().err()?))).next();
        self.refusal = self.refusal.take().or(refusal.map(|(compiled, error)| {
            let advice = match error.code {
                _ if compiled.tag.is_full_text() => "Deuce has no full-text search; delete the tag with AdsDeleteIndex",
                AE_INDEX_COLLATION_MISMATCH => {
                    "open it exclusively and call AdsReindex, if no other program depends on the present order"
                }
                AE_CORRUPT_INDEX | DEUCE_DAMAGED_INDEX | DEUCE_DAMAGED_NTX => "open it exclusively and call AdsReindex",
                _ => "move that file away and create its tags again",
            };
            Error::new(error.code, format!("{error}, so the table is read-only; {advice}"))
        }));
    }
}

/// What shows that the index file at `path` does not go with the table of these orders.
pub fn mismatch_in(orders: &[Order], path: &Path) -> Option<Error> {
    let mut errors = orders.iter().filter(|order| order.path == path).filter_map(|order| order.compiled.rule().err());
    errors.find(|error| error.code == AE_CORRUPT_INDEX)
}

fn open_memo(store: &mut Store, unit: UnitId, table: &Path, format: MemoFormat) -> Result<(FileId, MemoFile)> {
    let path = paths::sibling(&**store.os(), table, format.extension());
    let disk = open_existing(store, &path).map_err(|error| match error.code {
        DEUCE_NO_SUCH_FILE => Error::new(AE_NO_MEMO_FILE, format!("the memo file {} is missing", path.display())),
        _ => error,
    })?;
    let file = store.open_file(unit, disk)?;
    if store.is_exposed(unit) {
        store.set_latch(file, MEMO_LATCH)?;
    }
    Ok((file, store.read(unit, |pages, _| MemoFile::open(&mut pages.file(file), format))?))
}
