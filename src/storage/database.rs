//! One connection's tables, cursors and transaction in one store.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::changes::ChangeLog;
use super::sight::Sight;
use super::store::{Store, insert_in_gap};
use super::table::Table;
use super::walk::{Place, Walk};
use super::{CursorId, Enforcement, OpenOptions, OrderId, OrderInfo, Progress, Settings};
use crate::codes::{AE_INVALID_TABLE_HANDLE, AE_TABLE_READONLY, DEUCE_OPEN_MODE_CONFLICT, DEUCE_TOO_MANY_TABLES};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Binding, Layout};
use crate::os::Os;

pub(super) const FREE_STEM: &str = "deuce-free";
pub const CURSOR_LIMIT: usize = 1 << 16;
/// The table of a cursor whose files were replaced under it. Such a cursor can only be closed.
pub const NO_TABLE: usize = usize::MAX;
/// A transaction with this many locks on one table tries to lock all its records.
const ESCALATION_THRESHOLD: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    None,
    Update(u32),
    /// With its slot, once it has one, and the record that was current before.
    Append {
        slot: Option<u32>,
        previous: u32,
    },
}

impl Edit {
    pub fn number(self) -> Option<u32> {
        match self {
            Self::None => None,
            Self::Update(number) => Some(number),
            Self::Append { slot, .. } => slot,
        }
    }
}

pub struct Cursor {
    pub table: usize,
    pub is_read_only: bool,
    pub edit: Edit,
    /// The order in which `walk` is on the current record.
    pub walked: Option<OrderId>,
    pub walk: Walk,
    /// Where a move began, in case it must start again.
    pub origin: Place,
    /// The table's number of slots, and the generation in which that was so.
    pub slots: (u32, u64),
    pub sight: Sight,
}

/// What never changes while a table is open.
pub struct TableFacts {
    pub layout: Arc<Layout>,
    pub binding: Option<Binding>,
    pub memo_block_size: u32,
    pub is_read_only: bool,
}

pub struct Database {
    pub store: Store,
    pub(super) tables: Vec<Option<Table>>,
    /// The latest last.
    pub(super) resting: Vec<Table>,
    pub(super) cursors: Vec<Option<Cursor>>,
    pub(super) log: ChangeLog,
    pub(super) in_transaction: bool,
    /// Two records and two keys, reused.
    pub(super) scratch: [Vec<u8>; 4],
    pub escalation_threshold: usize,
    /// Hears of the indexes that are built.
    pub progress: Progress,
    pub enforcement: Enforcement,
    /// A write in a transaction leaves it to the commit to refuse a key that is taken, or cannot be made.
    pub defers_key_checks: bool,
}

/// A cursor with all that it works on.
pub(super) struct Parts<'a> {
    pub store: &'a mut Store,
    pub table: &'a mut Table,
    pub cursor: &'a mut Cursor,
    pub log: &'a mut ChangeLog,
    pub scratch: &'a mut [Vec<u8>; 4],
}

impl Parts<'_> {
    pub fn check_writable(&self) -> Result<()> {
        self.table.check_writable()?;
        if self.cursor.is_read_only {
            fail!(AE_TABLE_READONLY, "{} was opened read-only", self.table.path.display());
        }
        Ok(())
    }
}

impl Database {
    pub fn new(store: Store) -> Self {
        Self {
            log: ChangeLog::new(&store),
            store,
            tables: Vec::new(),
            resting: Vec::new(),
            cursors: Vec::new(),
            in_transaction: false,
            scratch: Default::default(),
            progress: Progress::default(),
            enforcement: Enforcement::default(),
            defers_key_checks: false,
            escalation_threshold: ESCALATION_THRESHOLD,
        }
    }

    /// For the free tables of a canonical folder.
    pub fn for_folder(os: Arc<dyn Os>, settings: Arc<Settings>, folder: &Path) -> Result<Self> {
        Store::attach(os, settings, &folder.join(FREE_STEM)).map(Self::new)
    }

    /// Whether free tables have ever been opened in the folder.
    pub fn exists_for_folder(os: &dyn Os, folder: &Path) -> bool {
        os.stat(&folder.join(FREE_STEM).with_extension("journal")).is_ok()
    }

    #[inline]
    pub(super) fn parts(&mut self, id: CursorId) -> Result<Parts<'_>> {
        let closed = || Error::new(AE_INVALID_TABLE_HANDLE, "the table is closed");
        let cursor = self.cursors.get_mut(id.0 as usize).and_then(Option::as_mut).ok_or_else(closed)?;
        let table = self.tables.get_mut(cursor.table).and_then(Option::as_mut).ok_or_else(closed)?;
        Ok(Parts { store: &mut self.store, table, cursor, log: &mut self.log, scratch: &mut self.scratch })
    }

    pub fn is_open(&self, path: &Path) -> bool {
        self.place_of(path).is_some()
    }

    pub(super) fn place_of(&self, path: &Path) -> Option<usize> {
        self.tables.iter().position(|table| table.as_ref().is_some_and(|table| table.path == path))
    }

    /// One of this connection's cursors on the table.
    pub fn cursor_on(&self, path: &Path) -> Option<CursorId> {
        let is_on_it = |cursor: &Cursor| {
            self.tables.get(cursor.table).and_then(Option::as_ref).is_some_and(|table| table.path == path)
        };
        self.cursors.iter().position(|cursor| cursor.as_ref().is_some_and(is_on_it)).map(|index| CursorId(index as u32))
    }

    pub fn is_idle(&self) -> bool {
        self.tables.iter().all(Option::is_none)
    }

    /// `path` is canonical. The caller has made sure that the table belongs to this store.
    pub fn open(&mut self, path: &Path, options: OpenOptions) -> Result<CursorId> {
        if self.cursors.len() >= CURSOR_LIMIT && self.cursors.iter().all(Option::is_some) {
            fail!(DEUCE_TOO_MANY_TABLES, "a connection may have {CURSOR_LIMIT} tables open");
        }
        if options.exclusive {
            self.release_relative(path);
        }
        let index = match self.place_of(path) {
            Some(index) => index,
            None => {
                self.end_rest(path);
                insert_in_gap(&mut self.tables, Table::open(&mut self.store, path, options)?)
            }
        };
        if let Some(table) = &mut self.tables[index] {
            let settings = self.store.settings();
            if table.layout.code_page != if options.oem { settings.oem } else { settings.ansi } {
                fail!(DEUCE_OPEN_MODE_CONFLICT, "{} is already open with the other character set", path.display());
            }
            if options.format.is_some_and(|wanted| wanted.is_dbf() != table.layout.format.is_dbf()) {
                fail!(DEUCE_OPEN_MODE_CONFLICT, "{} is already open as another type of table", path.display());
            }
            let is_in_use = table.cursor_count > 0 && (table.is_exclusive || options.exclusive);
            if is_in_use || (options.exclusive && !table.keeps_others_out) {
                fail!(
                    DEUCE_OPEN_MODE_CONFLICT,
                    "{} is already open, and one of the two openings is exclusive",
                    path.display()
                );
            }
            table.is_exclusive = options.exclusive;
        }
        self.add_cursor(index, options.read_only)
    }

    /// On a table that is open, even exclusively.
    pub(super) fn add_cursor(&mut self, place: usize, is_read_only: bool) -> Result<CursorId> {
        self.tables[place].iter_mut().for_each(|table| table.cursor_count += 1);
        let cursor = Cursor {
            table: place,
            is_read_only,
            edit: Edit::None,
            walked: None,
            walk: Walk::default(),
            origin: Place::default(),
            slots: (0, 0),
            sight: Sight::default(),
        };
        let id = CursorId(insert_in_gap(&mut self.cursors, cursor) as u32);
        self.show_deleted(id, false).map(|()| id)
    }

    /// A table that the transaction has written stays open until it ends.
    pub fn close(&mut self, id: CursorId) -> Result<()> {
        if self.cursors.get_mut(id.0 as usize).and_then(|place| place.take_if(|it| it.table == NO_TABLE)).is_some() {
            return Ok(());
        }
        self.abandon_edit(id)?;
        self.drop_locks(id)?;
        self.parts(id)?.table.cursor_count -= 1;
        self.cursors[id.0 as usize] = None;
        self.close_unused();
        Ok(())
    }

    /// A table stays open for the integrity rules of one that does, unless it would keep others out.
    pub(super) fn close_unused(&mut self) {
        let is_used = |table: &Table| table.cursor_count > 0 || !table.overlay.rows.is_empty();
        if self.tables.iter().flatten().all(is_used) {
            return;
        }
        let mut is_kept: Vec<_> = self.tables.iter().map(|table| table.as_ref().is_some_and(is_used)).collect();
        let mut unvisited: Vec<_> = (0..is_kept.len()).filter(|place| is_kept[*place]).collect();
        while let Some(place) = unvisited.pop() {
            for other in self.tables[place].iter().flat_map(|table| table.relatives(&self.tables)) {
                if !is_kept[other] && self.tables[other].as_ref().is_some_and(|table| !table.keeps_others_out) {
                    is_kept[other] = true;
                    unvisited.push(other);
                }
            }
        }
        for (place, is_kept) in is_kept.into_iter().enumerate() {
            if let Some(table) = self.tables[place].take_if(|_| !is_kept) {
                self.put_away(table);
            }
        }
    }

    pub fn facts(&mut self, id: CursorId) -> Result<TableFacts> {
        let parts = self.parts(id)?;
        Ok(TableFacts {
            layout: parts.table.layout.clone(),
            binding: parts.table.header.binding.clone(),
            memo_block_size: parts.table.memo.map_or(0, |(_, memo)| memo.block_size()),
            is_read_only: parts.check_writable().is_err(),
        })
    }

    pub fn layout(&mut self, id: CursorId) -> Result<&Arc<Layout>> {
        Ok(&self.parts(id)?.table.layout)
    }

    pub fn path(&mut self, id: CursorId) -> Result<&Path> {
        Ok(&self.parts(id)?.table.path)
    }

    /// Opens index files that belong to the table for good. One that does not exist is left out.
    pub fn open_listed_indexes(&mut self, id: CursorId, paths: &[PathBuf]) -> Result<()> {
        let parts = self.parts(id)?;
        parts.table.open_indexes(parts.store, paths, true)
    }

    /// Has every write to the table fail with this error. `None` lifts that.
    pub fn restrict(&mut self, id: CursorId, restriction: Option<Error>) -> Result<()> {
        self.parts(id).map(|parts| parts.table.restriction = restriction)
    }

    pub fn orders(&mut self, id: CursorId) -> Result<Vec<OrderInfo>> {
        let parts = self.parts(id)?;
        parts.table.refresh(parts.store)?;
        let mut orders: Vec<_> = parts.table.orders.iter().map(super::order::Order::info).collect();
        orders.iter_mut().for_each(|order| order.definition.descending ^= parts.cursor.sight.is_reversed(order.id));
        Ok(orders)
    }

    /// Whether [`Database::orders`] would give these tags under these ids, to a cursor that has reversed none.
    pub fn has_orders(&mut self, id: CursorId, known: &[OrderInfo]) -> Result<bool> {
        let parts = self.parts(id)?;
        parts.table.refresh(parts.store)?;
        let orders = &parts.table.orders;
        Ok(orders.len() == known.len() && orders.iter().zip(known).all(|(order, info)| order.is_as_in(info)))
    }

    /// Keeps writers out while `work` reads, so that all that it reads is of one instant.
    pub fn frozen<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.store.hold()?;
        let outcome = work(self);
        self.store.unlock();
        outcome
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.store.is_writable() { self.store.lock()?.checkpoint() } else { Ok(()) }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        for table in self.tables.drain(..).flatten() {
            self.store.close_unit(table.unit);
        }
    }
}
