//! A connection: its session, and everything that the host has opened through it.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustc_hash::FxHashMap;

use super::dates::{DateFormat, Dates};
use super::handles::Ticket;
use super::preferences::ConnectionDates;
use super::relations::Relation;
use super::statement::Statement;
use super::table::{OpenTable, Source, Table, TableOptions};
use super::text::Scratch;
use crate::abi::constants::{ADS_CONNECTION, ADS_CURSOR, ADS_DATABASE_CONNECTION, ADS_INDEX_ORDER};
use crate::abi::constants::{ADS_READONLY, ADS_STATEMENT, ADS_TABLE};
use crate::abi::types::AdsHandle;
use crate::codes::*;
use crate::error::{Error, Result};
use crate::net::AnySession;
use crate::replication::catalog::Trust;
use crate::session::{Statements, TableInfo, Tables};
use crate::storage::{OrderId, OrderInfo};

/// What a call expects its handle to be, which decides the error for any other.
#[derive(Clone, Copy)]
pub enum Kind {
    Any,
    Connection,
    Table,
    Index,
    Statement,
    Cursor,
    Find,
}

impl Kind {
    #[cold]
    pub fn refusal(self, handle: AdsHandle) -> Error {
        let (code, name) = match self {
            Self::Any => (AE_INVALID_HANDLE, "object that this call takes"),
            Self::Connection => (AE_INVALID_CONNECTION_HANDLE, "connection"),
            Self::Table => (AE_INVALID_TABLE_HANDLE, "table or cursor"),
            Self::Index => (AE_INVALID_INDEX_HANDLE, "index"),
            Self::Statement => (AE_INVALID_SQLSTATEMENT_HANDLE, "statement"),
            Self::Cursor => (AE_INVALID_SQLCURSOR_HANDLE, "cursor"),
            Self::Find => (AE_INVALID_FIND_HANDLE, "search"),
        };
        Error::new(code, format!("{handle} is not the handle of an open {name}"))
    }
}

#[derive(Clone, Debug, Default)]
pub struct ConnectOptions {
    /// As the host gave it.
    pub path: String,
    /// Where relative names start.
    pub folder: PathBuf,
    pub user: String,
    /// What the host asked for, and is told that it got.
    pub server_type: u16,
    pub is_dictionary: bool,
    /// What the host asks of the way to a server, where the address does not say.
    pub tls: Option<Trust>,
    pub certificate_name: Option<String>,
    /// These override the settings of the process.
    pub date_format: Option<DateFormat>,
    pub epoch: Option<u16>,
    pub is_exact: Option<bool>,
    pub trims_trailing_spaces: bool,
    /// The host may set AutoInc fields.
    pub takes_auto_inc: bool,
    /// 0 for no limit.
    pub sql_timeout_seconds: u32,
    /// For `AdsOpenTable101`, and for new statements.
    pub tables: TableOptions,
}

/// The names that a search has yet to return.
pub type Find = VecDeque<String>;

#[derive(Clone)]
pub(super) struct Index {
    pub table: AdsHandle,
    pub info: Arc<OrderInfo>,
}

#[derive(Clone, Copy)]
pub(super) struct IndexPlace {
    pub table: AdsHandle,
    pub order: OrderId,
}

pub(super) enum Object {
    /// A cursor is one too.
    Table(Box<Table>),
    Index(Index),
    Statement(Box<Statement>),
    Find(Find),
}

struct Entry {
    object: Object,
    host_value: u32,
    /// Of a cursor that has become a copy.
    own_session: Option<Box<AnySession>>,
    _ticket: Ticket,
}

pub struct Connection {
    pub session: AnySession,
    pub options: ConnectOptions,
    /// Another thread sets it to stop the statement that is running.
    pub is_cancelled: Arc<AtomicBool>,
    pub(super) is_mid_call: bool,
    pub(super) relations: Vec<Relation>,
    objects: FxHashMap<AdsHandle, Entry>,
    /// Tables and cursors, oldest first.
    tables: Vec<AdsHandle>,
    dates: ConnectionDates,
    scratch: Scratch,
    host_value: u32,
    /// Last, so that the seat is not given away while the rest still stands.
    ticket: Ticket,
}

impl Connection {
    pub(super) fn new(ticket: Ticket, session: AnySession, options: ConnectOptions) -> Self {
        Self {
            session,
            options,
            is_cancelled: Arc::default(),
            is_mid_call: false,
            relations: Vec::new(),
            objects: FxHashMap::default(),
            tables: Vec::new(),
            dates: ConnectionDates::default(),
            scratch: Scratch::default(),
            host_value: 0,
            ticket,
        }
    }

    pub fn handle(&self) -> AdsHandle {
        self.ticket.handle()
    }

    pub(super) fn holds(&self, handle: AdsHandle) -> bool {
        self.objects.contains_key(&handle) || handle == self.handle()
    }

    pub fn dates(&mut self) -> Dates {
        self.dates.current(&self.options)
    }

    /// The answer of `AdsGetHandleType`.
    pub fn handle_type(&self, handle: AdsHandle) -> Result<u16> {
        Ok(match self.object(handle) {
            None if handle == self.handle() && self.options.is_dictionary => ADS_DATABASE_CONNECTION,
            None if handle == self.handle() => ADS_CONNECTION,
            Some(Object::Table(table)) if !table.is_cursor() => ADS_TABLE,
            Some(Object::Table(_)) => ADS_CURSOR,
            Some(Object::Index(_)) => ADS_INDEX_ORDER,
            Some(Object::Statement(_)) => ADS_STATEMENT,
            Some(Object::Find(_)) | None => return Err(Kind::Any.refusal(handle)),
        })
    }

    /// The number that the host may keep with any handle of this connection.
    pub fn host_value(&mut self, handle: AdsHandle) -> &mut u32 {
        self.objects.get_mut(&handle).map_or(&mut self.host_value, |entry| &mut entry.host_value)
    }

    #[inline(always)]
    pub(super) fn object(&self, handle: AdsHandle) -> Option<&Object> {
        self.objects.get(&handle).map(|entry| &entry.object)
    }

    pub(super) fn update_index(&mut self, handle: AdsHandle, info: Arc<OrderInfo>) {
        if let Some(Object::Index(index)) = self.objects.get_mut(&handle).map(|entry| &mut entry.object) {
            index.info = info;
        }
    }

    pub(super) fn new_ticket(&self) -> Result<Ticket> {
        self.ticket.sibling()
    }

    pub(super) fn add(&mut self, object: Object) -> Result<AdsHandle> {
        Ok(self.add_with(self.new_ticket()?, object))
    }

    pub(super) fn add_with(&mut self, ticket: Ticket, object: Object) -> AdsHandle {
        let handle = ticket.handle();
        if matches!(object, Object::Table(_)) {
            self.tables.push(handle);
        }
        self.objects.insert(handle, Entry { object, host_value: 0, own_session: None, _ticket: ticket });
        handle
    }

    pub(super) fn give_session(&mut self, table: AdsHandle, session: AnySession) {
        self.objects.entry(table).and_modify(|entry| entry.own_session = Some(Box::new(session)));
    }

    pub(super) fn remove(&mut self, handle: AdsHandle) {
        self.objects.remove(&handle);
        self.forget_relations(handle);
        self.tables.retain(|&table| table != handle);
    }

    /// Of tables and cursors, oldest first.
    pub fn table_handles(&self) -> Vec<AdsHandle> {
        self.tables.clone()
    }

    #[inline(always)]
    pub fn table(&mut self, handle: AdsHandle, wanted: Kind) -> Result<OpenTable<'_>> {
        match self.objects.get_mut(&handle) {
            Some(Entry { object: Object::Table(table), own_session, .. }) => {
                let session = own_session.as_deref_mut().unwrap_or(&mut self.session);
                table.follow_deleted_setting(session)?;
                Ok(OpenTable {
                    table,
                    session,
                    options: &self.options,
                    dates: &mut self.dates,
                    scratch: &mut self.scratch,
                })
            }
            _ => Err(wanted.refusal(handle)),
        }
    }

    #[inline]
    pub(super) fn index(&self, handle: AdsHandle) -> Option<IndexPlace> {
        match self.object(handle)? {
            Object::Index(index) => Some(IndexPlace { table: index.table, order: index.info.id }),
            _ => None,
        }
    }

    pub(super) fn describe_index(&mut self, handle: AdsHandle, info: Arc<OrderInfo>) {
        if let Some(Entry { object: Object::Index(index), .. }) = self.objects.get_mut(&handle) {
            index.info = info;
        }
    }

    pub(super) fn table_of_index(&mut self, handle: AdsHandle) -> Result<(OpenTable<'_>, Arc<OrderInfo>)> {
        let Some(Object::Index(index)) = self.object(handle) else { return Err(Kind::Index.refusal(handle)) };
        let Index { table, info } = index.clone();
        Ok((self.table(table, Kind::Index)?, info))
    }

    /// Gives a handle to a table that the session has just opened, and goes to its first record.
    pub(super) fn adopt_table(&mut self, info: TableInfo, options: TableOptions) -> Result<AdsHandle> {
        self.adopt(Table::new(info.layout.clone(), Source::Stored(info), options))
    }

    /// Closes a table or a cursor. An edit that cannot be written is dropped, and its error returned.
    pub fn close_table(&mut self, handle: AdsHandle) -> Result<()> {
        let mut open = self.table(handle, Kind::Table)?;
        let written = open.write();
        let (closed, statement) = (open.table.source.close(open.session), open.table.statement());
        for index in std::mem::take(&mut open.table.indexes) {
            self.remove(index);
        }
        self.remove(handle);
        if let Some(Ok(statement)) = statement.map(|statement| self.statement(statement)) {
            statement.cursor = None;
        }
        written.and(closed)
    }

    pub fn close_all_tables(&mut self) -> Result<()> {
        let outcomes: Vec<_> = self.table_handles().into_iter().map(|table| self.close_table(table)).collect();
        outcomes.into_iter().collect()
    }

    pub fn open_statement(&mut self) -> Result<AdsHandle> {
        let tables = TableOptions { flags: self.options.tables.flags & ADS_READONLY, ..self.options.tables.clone() };
        self.add(Object::Statement(Box::new(Statement { tables, ..Statement::default() })))
    }

    pub fn statement(&mut self, handle: AdsHandle) -> Result<&mut Statement> {
        match self.objects.get_mut(&handle).map(|entry| &mut entry.object) {
            Some(Object::Statement(statement)) => Ok(statement),
            _ => Err(Kind::Statement.refusal(handle)),
        }
    }

    /// Closes its cursor too.
    pub fn close_statement(&mut self, handle: AdsHandle) -> Result<()> {
        let Statement { cursor, prepared, .. } = *self.statement(handle)?;
        let closed = cursor.map_or(Ok(()), |cursor| self.close_table(cursor));
        if let Some(prepared) = prepared {
            self.session.close_prepared(prepared);
        }
        self.remove(handle);
        closed
    }

    pub fn open_find(&mut self, names: Find) -> Result<AdsHandle> {
        self.add(Object::Find(names))
    }

    pub fn find(&mut self, handle: AdsHandle) -> Result<&mut Find> {
        match self.objects.get_mut(&handle).map(|entry| &mut entry.object) {
            Some(Object::Find(names)) => Ok(names),
            _ => Err(Kind::Find.refusal(handle)),
        }
    }

    pub fn close_find(&mut self, handle: AdsHandle) -> Result<()> {
        self.find(handle)?;
        self.remove(handle);
        Ok(())
    }

    /// Rolls back, and closes all that was opened through it.
    pub fn reset(&mut self) -> Result<()> {
        let outcome = self.rollback().and(self.close_all_tables());
        for (_, entry) in self.objects.drain() {
            if let Object::Statement(statement) = entry.object
                && let Some(prepared) = statement.prepared
            {
                self.session.close_prepared(prepared);
            }
        }
        outcome
    }

    /// Writes pending edits, unless they belong to a transaction, which dropping the session rolls back,
    /// or a panic may have left them half made.
    pub(super) fn end(mut self: Box<Self>) -> Result<()> {
        if self.is_mid_call || self.session.transaction_depth() > 0 { Ok(()) } else { self.close_all_tables() }
    }
}
