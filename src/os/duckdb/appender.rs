//! Loading rows in bulk.

use std::ffi::CString;
use std::io;
use std::ptr::null_mut;

use super::api::{Api, Handle, SUCCESS, State, Wrapped};
use super::{Cell, Connection, failure};

/// Unless `finish` succeeds, any part of its rows may be in the table, and the transaction must be rolled back.
pub struct Appender<'a> {
    api: &'a Api,
    handle: Handle,
}

impl<'a> Appender<'a> {
    pub(super) fn new(connection: &'a mut Connection, place: [&str; 3], columns: &[&str]) -> io::Result<Self> {
        let api = &*connection.database.api;
        let (catalog, schema, table) = (CString::new(place[0])?, CString::new(place[1])?, CString::new(place[2])?);
        let mut appender = Self { api, handle: null_mut() };
        // SAFETY: the connection outlives the appender, whose handle is set also on a failure.
        let state = unsafe {
            let (catalog, schema, table) = (catalog.as_ptr(), schema.as_ptr(), table.as_ptr());
            (api.appender_create_ext)(connection.handle.0, catalog, schema, table, &mut appender.handle)
        };
        appender.check(state)?;
        for &column in columns {
            let column = CString::new(column)?;
            // SAFETY: the handle is live, and the name is a C string.
            appender.check(unsafe { (api.appender_add_column)(appender.handle, column.as_ptr()) })?;
        }
        Ok(appender)
    }

    fn check(&self, state: State) -> io::Result<()> {
        // SAFETY: the reason is null, or a C string that the appender owns.
        if state == SUCCESS { Ok(()) } else { Err(unsafe { failure((self.api.appender_error)(self.handle)) }) }
    }

    /// DuckDB casts it to the type of the next column.
    pub fn put(&mut self, cell: Cell) -> io::Result<()> {
        let Self { api, handle } = *self;
        // SAFETY: the handle is live, and DuckDB copies the bytes.
        self.check(unsafe {
            match cell {
                Cell::Null => (api.append_null)(handle),
                Cell::Logical(flag) => (api.append_bool)(handle, flag),
                Cell::Integer(number) => (api.append_int64)(handle, number),
                Cell::Double(number) => (api.append_double)(handle, number),
                Cell::Text(text) => (api.append_varchar_length)(handle, text.as_ptr(), text.len() as u64),
                Cell::Bytes(bytes) => (api.append_blob)(handle, bytes.as_ptr(), bytes.len() as u64),
                Cell::Date(days) => (api.append_date)(handle, Wrapped(days)),
                Cell::Time(us) => (api.append_time)(handle, Wrapped(us)),
                Cell::Timestamp(us) => (api.append_timestamp)(handle, Wrapped(us)),
            }
        })
    }

    pub fn end_row(&mut self) -> io::Result<()> {
        // SAFETY: the handle is live.
        self.check(unsafe { (self.api.appender_end_row)(self.handle) })
    }

    pub fn finish(self) -> io::Result<()> {
        // SAFETY: the handle is live.
        self.check(unsafe { (self.api.appender_flush)(self.handle) })
    }
}

impl Drop for Appender<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is ours alone, or null.
        unsafe { (self.api.appender_destroy)(&mut self.handle) };
    }
}
