//! An open table or cursor, with its current record, and the moves through it.
//!
//! 1. The row always has a record of the layout's length.
//! 2. `is_editing` is true from the session's `append` or `edit` until its `write`, `cancel` or `delete`.
//! 3. Pending memos exist only while editing, and a cached memo only until the row changes.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::connection::ConnectOptions;
use super::cursor::CursorFacts;
use super::filters::Filters;
use super::keys::KeyDraft;
use super::name_hints::NameHints;
use super::preferences::{ConnectionDates, SHOWS_DELETED};
use super::result_set::ResultSet;
use super::text::{Alphabet, Scratch};
use crate::abi::constants::*;
use crate::abi::host;
use crate::abi::pointers::FieldName;
use crate::abi::types::AdsHandle;
use crate::codes::*;
use crate::error::{Error, Result};
use crate::fail;
use crate::format::adm::MemoRef;
use crate::format::{Layout, TableFormat};
use crate::net::AnySession;
use crate::session::{Results, TableInfo, Tables};
use crate::storage::{CursorId, MemoEdit, Move, OpenOptions, OrderId, Row};
use crate::value::Field;

/// What the host asked for when it opened a table, in its own numbers.
#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    pub alias: String,
    pub table_type: u16,
    pub char_type: u16,
    pub lock_type: u16,
    pub rights: u16,
    pub flags: u32,
    pub collation: String,
}

/// A table is always in byte order, so its collation can only choose between the two code pages.
fn is_oem_order(collation: &str) -> Result<bool> {
    let settings = host::settings()?;
    let [ansi, oem] = [settings.ansi, settings.oem].map(|page| format!("MACHINE_VFP_BIN_{}", page.number()));
    match collation.trim().to_ascii_uppercase() {
        name if name == "ANSI" || name == ansi => Ok(false),
        name if name == "OEM" || name == oem => Ok(true),
        _ => fail!(
            AE_NOT_IMPLEMENTED,
            "a table cannot have the collation {collation}, only ANSI, OEM, {ansi} or {oem}; an index can have a national one"
        ),
    }
}

impl TableOptions {
    /// Refuses what is wrong, and what Deuce cannot do.
    pub fn checked(&self) -> Result<OpenOptions> {
        let format = TableFormat::from_code(self.table_type.into());
        if format.is_none() && self.table_type != ADS_DATABASE_TABLE {
            fail!(AE_INVALID_TABLETYPE, "{} is not a table type", self.table_type);
        }
        let oem = match self.char_type {
            _ if !self.collation.is_empty() => is_oem_order(&self.collation)?,
            ADS_DEFAULT | ADS_ANSI | ADS_OEM => self.char_type == ADS_OEM,
            0..=ADS_MAX_CHAR_SETS => {
                fail!(AE_NOT_IMPLEMENTED, "a table takes ADS_ANSI or ADS_OEM, not a collation's number")
            }
            other => fail!(AE_INVALID_CHARSETTYPE, "{other} is not a character set"),
        };
        if self.lock_type > ADS_PROPRIETARY_LOCKING {
            fail!(AE_INVALID_LOCKTYPE, "{} is not a lock type", self.lock_type);
        }
        if self.rights > ADS_IGNORERIGHTS {
            fail!(AE_INVALID_RIGHTSOPTION, "{} is not a way of checking rights", self.rights);
        }
        let has = |flags| self.flags & flags == flags;
        if has(ADS_EXCLUSIVE | ADS_SHARED) || has(ADS_FREE_TABLE | ADS_DICTIONARY_BOUND_TABLE) {
            fail!(AE_INVALID_OPTION, "the options {:#x} contradict each other", self.flags);
        }
        Ok(OpenOptions { exclusive: has(ADS_EXCLUSIVE), read_only: has(ADS_READONLY), oem, format })
    }
}

/// The part of a path that `AdsGetTableFilename` and `AdsGetIndexFilename` are asked for.
pub fn file_name_part(path: &Path, option: u16) -> Result<String> {
    let part = match option {
        ADS_BASENAME => path.file_stem(),
        ADS_BASENAMEANDEXT => path.file_name(),
        ADS_FULLPATHNAME => Some(path.as_os_str()),
        _ => fail!(AE_INVALID_OPTION, "{option} is not a part of a file name"),
    };
    Ok(part.unwrap_or_default().to_string_lossy().into_owned())
}

pub(super) enum Source {
    Stored(TableInfo),
    Result(ResultSet),
}

pub struct Table {
    pub layout: Arc<Layout>,
    pub options: TableOptions,
    pub row: Row,
    /// Of the latest record appended through this handle.
    pub last_auto_inc: u32,
    pub(super) source: Source,
    /// `None` for a table.
    pub(super) query: Option<CursorFacts>,
    pub(super) alphabet: &'static Alphabet,
    /// For this layout.
    pub(super) name_hints: NameHints,
    pub(super) indexes: Vec<AdsHandle>,
    pub(super) is_editing: bool,
    /// As the session was last told.
    pub(super) shows_deleted: bool,
    /// These and the cached memo have the positions that the session knows.
    pub(super) pending_memos: Vec<MemoEdit>,
    /// The memo read last, since a host asks for its length and then reads it in pieces.
    pub(super) cached_memo: Option<MemoEdit>,
    pub(super) filters: Filters,
    pub(super) key_drafts: Vec<KeyDraft>,
    /// Tells its children when to follow.
    pub(super) move_count: u64,
}

impl Table {
    pub(super) fn new(layout: Arc<Layout>, source: Source, options: TableOptions) -> Self {
        Self {
            row: Row { record: layout.blank_record(), at_bof: true, at_eof: true, ..Row::default() },
            alphabet: Alphabet::of(layout.code_page),
            layout,
            options,
            last_auto_inc: 0,
            source,
            query: None,
            name_hints: NameHints::default(),
            indexes: Vec::new(),
            is_editing: false,
            shows_deleted: false,
            pending_memos: Vec::new(),
            cached_memo: None,
            filters: Filters::default(),
            key_drafts: Vec::new(),
            move_count: 0,
        }
    }

    /// `AdsShowDeleted` concerns the tables that are open too, so each call looks at it first.
    #[inline]
    pub(super) fn follow_deleted_setting(&mut self, session: &mut AnySession) -> Result<()> {
        if self.layout.format.is_dbf() && self.shows_deleted != SHOWS_DELETED.load(Ordering::Relaxed) {
            // A table that a failed pack has closed must still let its handle be closed.
            if session.show_deleted(self.cursor()?, !self.shows_deleted).is_ok() {
                self.shows_deleted = !self.shows_deleted;
            }
        }
        Ok(())
    }

    /// A Visual FoxPro table may be opened as `ADS_CDX`, and an older one as `ADS_VFP`.
    pub fn table_type(&self) -> u16 {
        self.stored().and_then(|info| info.options.format).unwrap_or(self.layout.format).code()
    }

    /// A live cursor's is that of its table.
    pub fn stored(&self) -> Option<&TableInfo> {
        match &self.source {
            Source::Stored(info) => Some(info),
            Source::Result(_) => None,
        }
    }

    /// `None` for a cursor.
    pub(super) fn own_file(&self) -> Option<&TableInfo> {
        self.stored().filter(|_| !self.is_cursor())
    }

    /// The table that the host can see, which the copy of a cursor is not.
    pub fn public_file(&self) -> Option<&TableInfo> {
        self.stored().filter(|_| !self.is_static())
    }

    #[inline]
    pub(super) fn move_to(&mut self, session: &mut AnySession, order: Option<OrderId>, to: Move) -> Result<()> {
        match &self.source {
            Source::Stored(info) => session.go(info.cursor, order, to, &mut self.row),
            Source::Result(result) => result.go(session, &self.layout, to, &mut self.row),
        }
    }

    /// For what only a stored table can do.
    pub(super) fn cursor(&self) -> Result<CursorId> {
        match self.stored() {
            Some(info) => Ok(info.cursor),
            None => fail!(AE_TABLE_READONLY, "the cursor is read-only"),
        }
    }

    /// The options as they took effect.
    pub fn open_flags(&self) -> u32 {
        let taken =
            self.public_file().map_or(OpenOptions { read_only: true, ..Default::default() }, |info| info.options);
        let sharing = if taken.exclusive { ADS_EXCLUSIVE } else { ADS_SHARED };
        self.options.flags & !(ADS_EXCLUSIVE | ADS_SHARED) | sharing | if taken.read_only { ADS_READONLY } else { 0 }
    }

    pub fn alias(&self) -> &str {
        match self.public_file() {
            Some(info) if info.in_dictionary || self.options.alias.is_empty() => &info.name,
            _ => &self.options.alias,
        }
    }

    pub fn file_name(&self, option: u16) -> Result<String> {
        match (self.public_file(), option) {
            (Some(info), ADS_DATADICTIONARY_NAME | ADS_TABLE_OPEN_NAME) => Ok(info.name.clone()),
            (Some(info), _) => file_name_part(&info.path, option),
            (None, _) => Ok(String::new()),
        }
    }

    /// The position of a field, from 0.
    #[inline]
    pub fn position(&self, name: FieldName) -> Result<usize> {
        let found = self.exact_position(name).or_else(|| match name {
            FieldName::Number(_) => None,
            FieldName::Name(bytes) => self.layout.find(&host::ansi().decode(bytes)),
        });
        found.ok_or_else(|| self.no_such_field(name))
    }

    /// For a name that differs at most in the case of A to Z.
    #[inline(always)]
    pub(super) fn exact_position(&self, name: FieldName) -> Option<usize> {
        match name {
            FieldName::Number(number) => number.checked_sub(1).filter(|&position| position < self.layout.fields.len()),
            FieldName::Name(bytes) => self.name_hints.find(&self.layout.fields, bytes),
        }
    }

    #[cold]
    fn no_such_field(&self, name: FieldName) -> Error {
        let (code, name) = match name {
            FieldName::Number(number) => (AE_INVALID_FIELDNUMBER, number.to_string()),
            FieldName::Name(bytes) => (AE_INVALID_FIELDNAME, host::ansi().decode(bytes).into_owned()),
        };
        Error::new(code, format!("{} has no field {name}", self.description()))
    }

    pub fn field(&self, name: FieldName) -> Result<&Field> {
        Ok(&self.layout.fields[self.position(name)?])
    }

    pub(super) fn description(&self) -> String {
        self.own_file().map_or("the cursor".to_owned(), |info| format!("table {}", info.name))
    }

    #[inline]
    pub(super) fn has_record(&self) -> bool {
        self.row.number != 0 || self.row.is_new
    }

    #[inline]
    pub fn record(&self) -> Result<&[u8]> {
        if !self.has_record() {
            fail!(AE_NO_CURRENT_RECORD, "{} has no current record", self.description());
        }
        Ok(&self.row.record)
    }

    pub(super) fn pending_memo(&self, position: usize) -> Option<&[u8]> {
        self.pending_memos.iter().find(|memo| memo.field == self.base_position(position)).map(|memo| &memo.content[..])
    }

    /// The stored bytes of a memo, once [`OpenTable::load_memo`] has fetched them.
    pub(super) fn loaded_memo(&self, position: usize) -> &[u8] {
        let cached = self.cached_memo.as_ref().map(|memo| &memo.content[..]);
        self.pending_memo(position).or(cached).unwrap_or_default()
    }

    #[inline]
    pub(super) fn end_edit(&mut self) {
        self.is_editing = false;
        self.pending_memos.clear();
        self.cached_memo = None;
    }
}

/// A table together with what its connection lends it for one call.
pub struct OpenTable<'c> {
    pub table: &'c mut Table,
    pub(super) session: &'c mut AnySession,
    pub(super) options: &'c ConnectOptions,
    pub(super) dates: &'c mut ConnectionDates,
    pub(super) scratch: &'c mut Scratch,
}

impl OpenTable<'_> {
    /// Comes before a move, which a pending edit stops if it cannot be written.
    #[inline]
    pub(super) fn leave_record(&mut self) -> Result<()> {
        self.write()?;
        self.table.cached_memo = None;
        self.table.move_count += 1;
        Ok(())
    }

    #[inline]
    pub fn go(&mut self, order: Option<OrderId>, to: Move) -> Result<()> {
        self.leave_record()?;
        let table = &mut *self.table;
        // Reading the record again leaves its children where they are.
        let stays = matches!(to, Move::Skip(0) | Move::SkipKeys(0)) || to == Move::Record(table.row.number);
        table.move_count -= u64::from(stays);
        table.move_to(self.session, order, to)
    }

    /// How many records a skip fetches from a server.
    pub fn cache_records(&mut self, count: u16) {
        self.table.stored().into_iter().for_each(|info| self.session.cache_records(info.cursor, count));
    }

    /// Live records, or the keys of an order. A record that is being appended counts.
    pub fn count(&mut self, order: Option<OrderId>) -> Result<u32> {
        match &self.table.source {
            Source::Stored(info) => {
                let (count, row) = (self.session.count(info.cursor, order)?, &self.table.row);
                Ok(match row.is_new && order.is_none() {
                    // Its slot may be counted already.
                    true if self.table.layout.format.is_dbf() && row.number != 0 => count.max(row.number),
                    is_more => count + u32::from(is_more),
                })
            }
            Source::Result(result) => Ok(result.count),
        }
    }

    /// 0 at BOF, and at EOF one more than the last.
    pub fn record_number(&mut self) -> Result<u32> {
        let Row { number, is_new, at_bof, at_eof, .. } = self.table.row;
        if is_new && number == 0 {
            self.session.reserve(self.table.cursor()?, &mut self.table.row)?;
        } else if number == 0 && at_eof {
            let last = match &self.table.source {
                Source::Stored(info) => self.session.last_number(info.cursor)?,
                Source::Result(result) => result.count,
            };
            return Ok(if at_bof && self.count(None)? > 0 { 0 } else { last.saturating_add(1) });
        }
        Ok(self.table.row.number)
    }

    pub(super) fn load_memo(&mut self, position: usize) -> Result<()> {
        let table = &mut *self.table;
        let field = table.base_position(position);
        if table.pending_memo(position).is_none() && table.cached_memo.as_ref().is_none_or(|it| it.field != field) {
            let content = match &table.source {
                _ if table.layout.is_null(&table.row.record, position) => Vec::new(),
                Source::Stored(info) => self.session.read_memo(info.cursor, field, &table.row)?,
                Source::Result(result) => {
                    let reference = MemoRef::read(&table.row.record[table.layout.fields[position].range()]);
                    self.session.read_result_memo(result.id, reference)?
                }
            };
            table.cached_memo = Some(MemoEdit { field, content });
        }
        Ok(())
    }
}
