//! Opening tables by their names in SQL.
//!
//! A table that a statement has used stays open through a *pin*, a cursor that nothing moves, so that the next
//! statement of the script need not open its files. A pin can be dropped at any time, and none outlasts its execution.
//! For a short while the next execution still knows where the name led, and wakes the table if it rests.

use std::sync::Arc;
use std::time::Duration;

use super::Execution;
use crate::codes::{AE_INVALID_TABLE_HANDLE, AE_NOT_IMPLEMENTED, DEUCE_NO_SUCH_FILE};
use crate::error::{Error, Result};
use crate::format::TableFormat;
use crate::os::paths::resolve_given;
use crate::sql::syntax::QualifiedName;
use crate::sql::{Host, Located, TableInfo};
use crate::storage::{CursorId, OpenOptions};

/// Beyond this many, the oldest is dropped.
const PIN_LIMIT: usize = 64;

/// Then a name is looked up again, in case links, permissions or index files were changed by hand.
const KNOWN_TIME: Duration = Duration::from_secs(1);

/// The name, format and character set that were asked for.
#[derive(Clone)]
struct Asked(Arc<str>, Option<TableFormat>, bool);

impl Asked {
    fn is(&self, name: &str, options: OpenOptions) -> bool {
        *self.0 == *name && (self.1, self.2) == (options.format, options.oem)
    }
}

pub struct Pin {
    asked: Asked,
    table: TableInfo,
}

/// Its cursor is closed, and only tells of the table's home.
pub struct KnownTable {
    asked: Asked,
    table: TableInfo,
    since: Duration,
}

/// Drops the pins, which would be in the way of work that needs a table to itself.
pub fn release_tables(host: &mut dyn Host) {
    while let Some(pin) = host.state_mut().pins.pop() {
        let _ = host.close_cursor(pin.table.cursor);
    }
}

/// The name to open. In `orders.adt` the qualifier is a file's stem.
pub fn table_name(name: &QualifiedName) -> Result<String> {
    let refusal = |what: &str| Err(Error::new(AE_NOT_IMPLEMENTED, format!("{name}: {what}")));
    match &name.qualifier {
        None => Ok(name.name.text.clone()),
        Some(_) if name.name.is("adt") || name.name.is("dbf") => Ok(name.to_string()),
        Some(qualifier) if qualifier.is("system") => refusal("a system table can only be read"),
        Some(_) => refusal("through a link, only rows can be read and changed"),
    }
}

/// Like [`table_name`], where the table may be a linked dictionary's.
pub fn source_name(name: &QualifiedName) -> Result<String> {
    match (table_name(name), &name.qualifier) {
        (Err(_), Some(link)) if !link.is("system") => Ok(format!("{}::{}", link.text, name.name.text)),
        (plain, _) => plain,
    }
}

impl Execution<'_> {
    pub(in crate::sql) fn open_options(&self) -> OpenOptions {
        OpenOptions { format: self.options.format, oem: self.options.oem, ..OpenOptions::default() }
    }

    pub(in crate::sql) fn open(&mut self, name: &str, read_only: bool) -> Result<TableInfo> {
        self.open_cursor(name, read_only).and_then(|cursor| self.opened(cursor).cloned())
    }

    pub(super) fn open_cursor(&mut self, name: &str, read_only: bool) -> Result<CursorId> {
        let options = self.open_options();
        let pins = &mut self.host.state_mut().pins;
        let pin = match pins.iter().position(|pin| pin.asked.is(name, options)) {
            Some(position) => pins.remove(position),
            None => {
                if let Some(oldest) = (pins.len() == PIN_LIMIT).then(|| pins.remove(0)) {
                    self.host.close_cursor(oldest.table.cursor)?;
                }
                self.new_pin(name, options)?
            }
        };
        let table = self.host.open_again(&pin.table, OpenOptions { read_only, ..pin.table.options });
        self.host.state_mut().pins.push(pin);
        let table = table?;
        let cursor = table.cursor;
        self.open.push(table);
        let Located { database, id, .. } = self.host.locate(cursor)?;
        database.expect_again(id)?;
        database.show_deleted(id, self.options.shows_deleted).map(|()| cursor)
    }

    fn new_pin(&mut self, name: &str, options: OpenOptions) -> Result<Pin> {
        let (now, known) = (self.asked, &mut self.programs()?.known_tables);
        let known = known.iter().position(|it| it.asked.is(name, options)).map(|position| known.remove(position));
        let (table, known) = match known.filter(|it| now < it.since + KNOWN_TIME && self.host.wake(&it.table)) {
            Some(known) => {
                (self.host.open_again(&known.table, OpenOptions { read_only: false, ..known.table.options })?, known)
            }
            None => {
                let table = self.host.open_cursor(name, options).map_err(|error| self.with_hint(error, name))?;
                let asked = Asked(name.into(), options.format, options.oem);
                (table.clone(), KnownTable { asked, table, since: now })
            }
        };
        let pin = Pin { asked: known.asked.clone(), table };
        // Should the dictionary have changed meanwhile, the next look at it drops the list.
        let list = &mut self.host.state_mut().programs.known_tables;
        list.drain(..usize::from(list.len() == PIN_LIMIT));
        list.push(known);
        Ok(pin)
    }

    /// A missing file may be there as a table of the other type.
    fn with_hint(&self, error: Error, name: &str) -> Error {
        let other = if self.options.format.is_some_and(|format| format.is_dbf()) { "adt" } else { "dbf" };
        let (os, file) = (&**self.host.os(), format!("{name}.{other}"));
        if error.code != DEUCE_NO_SUCH_FILE || os.stat(&resolve_given(os, self.host.folder(), &file)).is_err() {
            return error;
        }
        Error { message: format!("{}; for {file}, set the statement's table type", error.message), ..error }
    }

    pub(super) fn opened(&self, cursor: CursorId) -> Result<&TableInfo> {
        let found = self.open.iter().rfind(|table| table.cursor == cursor);
        found.ok_or_else(|| Error::new(AE_INVALID_TABLE_HANDLE, "the table is closed"))
    }

    /// Closing a table that is open cannot fail.
    pub(in crate::sql) fn close(&mut self, cursor: CursorId) {
        self.open.retain(|table| table.cursor != cursor);
        let _ = self.host.close_cursor(cursor);
    }
}
