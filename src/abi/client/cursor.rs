//! The cursors of queries, as far as they differ from tables.
//!
//! 1. A live cursor's record is its table's. Its layout shows some of the fields, perhaps under other names.
//! 2. A cursor on which the host creates an index becomes a *copy*: a table in a session of its own, which no other
//!    session sees and no transaction touches.

use std::sync::Arc;

use super::connection::{Connection, Kind, Object};
use super::result_set::ResultSet;
use super::table::{OpenTable, Source, Table, TableOptions};
use crate::abi::host;
use crate::abi::types::AdsHandle;
use crate::codes::{AE_NOT_IMPLEMENTED, AE_TABLE_READONLY};
use crate::error::Result;
use crate::fail;
use crate::format::{Layout, TableFormat};
use crate::net::{self, AnySession};
use crate::os::PrivateFolder;
use crate::session::{NewTable, ResultCursor, Results, Session, Tables};
use crate::storage::{Move, Respect, Settings};
use crate::value::{Field, FieldType, Value};

const DBF_NAME_LIMIT: usize = 10;

pub(super) struct CursorFacts {
    pub statement: Option<AdsHandle>,
    pub is_live: bool,
    /// For each column, its position in the stored table. Empty while they are the same.
    pub fields: Vec<usize>,
    /// The query's layout and fields, while the host has asked to see the table's.
    set_aside: Option<(Arc<Layout>, Vec<usize>)>,
}

impl Table {
    pub fn is_cursor(&self) -> bool {
        self.query.is_some()
    }

    pub fn is_live(&self) -> bool {
        self.query.as_ref().is_some_and(|query| query.is_live)
    }

    pub(super) fn is_static(&self) -> bool {
        self.query.as_ref().is_some_and(|query| !query.is_live)
    }

    /// The statement whose result this is.
    pub fn statement(&self) -> Option<AdsHandle> {
        self.query.as_ref()?.statement
    }

    /// The one that the session knows, and that indexes refer to.
    pub fn base_layout(&self) -> &Arc<Layout> {
        self.stored().map_or(&self.layout, |info| &info.layout)
    }

    /// Where a column stands in [`Table::base_layout`].
    #[inline]
    pub fn base_position(&self, position: usize) -> usize {
        self.query.as_ref().and_then(|query| query.fields.get(position).copied()).unwrap_or(position)
    }

    /// The first column that shows a field of [`Table::base_layout`].
    pub(super) fn column_of(&self, base_position: usize) -> Option<usize> {
        (0..self.layout.fields.len()).find(|position| self.base_position(*position) == base_position)
    }

    /// Makes a live cursor show all the fields of its table, or its own columns again.
    pub fn show_base_fields(&mut self, shows_base: bool) {
        let base = self.base_layout().clone();
        let Some(query) = self.query.as_mut().filter(|query| query.is_live) else { return };
        self.name_hints = Default::default();
        if let Some((layout, fields)) = query.set_aside.take() {
            (self.layout, query.fields) = (layout, fields);
        }
        if shows_base {
            query.set_aside = Some((std::mem::replace(&mut self.layout, base), std::mem::take(&mut query.fields)));
        }
    }

    /// Records keep their form, since the host may know their offsets. Expressions will use the columns' names.
    fn layout_of_copy(&self) -> Layout {
        let mut copy = Layout::clone(self.base_layout());
        let name_limit = if copy.format.is_dbf() { DBF_NAME_LIMIT } else { usize::MAX };
        for (position, field) in copy.fields.iter_mut().enumerate() {
            let name = self.column_of(position).map(|column| &self.layout.fields[column].name);
            field.name =
                name.filter(|name| name.len() <= name_limit).cloned().unwrap_or_else(|| format!("_{position}_"));
            field.kind = plain(field.kind);
        }
        copy
    }

    pub(super) fn require_editable(&self) -> Result<()> {
        if self.is_static() {
            fail!(AE_TABLE_READONLY, "the cursor is static, and cannot be edited");
        }
        Ok(())
    }
}

impl Connection {
    /// Gives a handle to a cursor that the session has just opened, and goes to its first row.
    pub(super) fn adopt_cursor(
        &mut self,
        statement: Option<AdsHandle>,
        cursor: ResultCursor,
        options: TableOptions,
    ) -> Result<AdsHandle> {
        let (layout, source, fields) = match cursor {
            ResultCursor::Static(cursor) => {
                (cursor.layout.clone(), Source::Result(ResultSet::new(&cursor)), Vec::new())
            }
            ResultCursor::Live(cursor) => (cursor.layout, Source::Stored(cursor.table), cursor.fields),
        };
        let is_live = matches!(source, Source::Stored(_));
        let mut table = Table::new(layout, source, options);
        table.query = Some(CursorFacts { statement, is_live, fields, set_aside: None });
        self.adopt(table)
    }

    /// A static cursor that belongs to no statement.
    pub(super) fn open_rows(&mut self, layout: Arc<Layout>, rows: &[Vec<Value>]) -> Result<AdsHandle> {
        let cursor = ResultCursor::Static(self.session.keep_rows(&layout, rows)?);
        self.adopt_cursor(None, cursor, TableOptions::default())
    }

    /// Comes before an index is created. A cursor's index must end with it, and leave its table alone.
    pub(super) fn copy_if_cursor(&mut self, handle: AdsHandle) -> Result<()> {
        let table = &*self.table(handle, Kind::Any)?.table;
        match table.stored() {
            Some(_) if !table.is_live() => return Ok(()),
            Some(info) if !info.options.read_only => fail!(
                AE_NOT_IMPLEMENTED,
                "an index cannot be created on a cursor that can be edited; use ORDER BY, an index of the table, or a \
                 read-only or static cursor"
            ),
            _ => {}
        }
        let mut session = self.private_session()?;
        let mut open = self.table(handle, Kind::Any)?;
        open.table.show_base_fields(false);
        let (stored, current, was_live) = (open.table.layout_of_copy(), open.table.row.number, open.table.is_live());
        let format = if stored.format == TableFormat::Ntx { TableFormat::Cdx } else { stored.format };
        let oem = open.table.stored().is_some_and(|info| info.options.oem);
        let new =
            NewTable { file: "cursor".into(), layout: Some((stored.clone(), 1)), format, oem, ..NewTable::default() };
        let info = session.create_table(&new)?;
        let is_alike = |(made, wanted): (&Field, &Field)| made.is_stored_like(wanted) && made.offset == wanted.offset;
        if info.layout.record_length != stored.record_length
            || !info.layout.fields.iter().zip(&stored.fields).all(is_alike)
        {
            fail!(
                AE_NOT_IMPLEMENTED,
                "an index cannot be created on a live cursor of this table; ask for a static one"
            );
        }
        let mut copy = Table::new(info.layout.clone(), Source::Stored(info), TableOptions::default());
        let numbers = open.copy_into(&mut copy, &mut session)?;

        let (filters, indexes) = (open.table.filters.for_clone(), std::mem::take(&mut open.table.indexes));
        let original = std::mem::replace(&mut open.table.source, copy.source);
        (open.table.row, open.table.shows_deleted) = (copy.row, false);
        open.table.query.iter_mut().for_each(|query| query.is_live = false);
        indexes.into_iter().for_each(|index| self.remove(index));
        self.give_session(handle, session);
        original.close(&mut self.session)?;

        let mut open = self.table(handle, Kind::Any)?;
        open.adopt_filters(filters)?;
        let place = numbers.iter().position(|number| *number == current).map(|place| place as u32 + 1);
        open.go(None, place.map_or(if was_live { Move::Top } else { Move::Eof }, Move::Record))
    }

    /// Its files are in memory, or when they are large in nameless ones.
    fn private_session(&self) -> Result<AnySession> {
        let overflow = if self.session.server().is_some() { std::env::temp_dir() } else { self.options.folder.clone() };
        let os = Arc::new(PrivateFolder::new(host::os(), &overflow));
        let settings =
            Settings { share_mode: Some(false), foreign_writers: false, ..(**self.session.settings()).clone() };
        let folder = PrivateFolder::path().to_string_lossy();
        let connector = net::connector(host::os(), self.session.settings().clone());
        Session::connect(os, Arc::new(settings), connector, &folder, None, None).map(AnySession::Local)
    }

    pub(super) fn adopt(&mut self, mut table: Table) -> Result<AdsHandle> {
        let placed = table.follow_deleted_setting(&mut self.session);
        let placed = placed.and_then(|()| table.move_to(&mut self.session, None, Move::Top));
        match placed.and_then(|()| self.new_ticket()) {
            Ok(ticket) => Ok(self.add_with(ticket, Object::Table(Box::new(table)))),
            // The first error is the one to report.
            Err(error) => table.source.close(&mut self.session).or(Ok(())).and(Err(error)),
        }
    }
}

impl Source {
    pub(super) fn close(&self, session: &mut AnySession) -> Result<()> {
        match self {
            Self::Stored(info) => return session.close_table(info.cursor),
            Self::Result(result) => session.close_result(result.id),
        }
        Ok(())
    }
}

impl OpenTable<'_> {
    /// Copies every row of the query, whatever the host's filters, and gives the numbers that they had.
    fn copy_into(&mut self, copy: &mut Table, session: &mut AnySession) -> Result<Vec<u32>> {
        let numbers = self.numbers_in(None, Respect::Nothing)?;
        let (layout, mut rest) = (self.table.layout.clone(), &numbers[..]);
        let origins = (0..copy.layout.fields.len()).map(|field| self.table.column_of(field)).collect();
        while !rest.is_empty() {
            let batch = self.read_batch(&mut rest)?;
            let (options, dates, scratch) = (self.options, &mut *self.dates, &mut *self.scratch);
            OpenTable { table: copy, session, options, dates, scratch }.write_batch(&layout, &batch, &origins)?;
        }
        Ok(numbers)
    }
}

/// A type that is stored alike, and that a table leaves alone.
fn plain(kind: FieldType) -> FieldType {
    match kind {
        FieldType::RowVersion => FieldType::LongInt,
        FieldType::ModTime => FieldType::Timestamp,
        FieldType::AutoInc => FieldType::Integer,
        other => other,
    }
}
