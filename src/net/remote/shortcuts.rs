//! The operations that only a client across a network needs, as the server performs them.

use std::path::PathBuf;

use super::packed_rows::PackedRows;
use crate::error::Result;
use crate::session::{PreparedId, ResultId, Results, Session, Statements, Tables};
use crate::sql::Host;
use crate::storage::{CursorId, MemoEdit, Move, OrderId, Row};
use crate::value::CodePage;

/// Reading ahead stops with the record that passes this.
const AHEAD_LIMIT_BYTES: usize = 64 << 10;
/// A row's number, the length of its record, and its flags.
const ROW_OVERHEAD_BYTES: usize = 12;

/// What never changes about a connection.
pub struct Facts {
    pub path: PathBuf,
    pub user: String,
    pub is_dictionary: bool,
    pub ansi: CodePage,
    pub oem: CodePage,
}

pub trait Shortcuts {
    fn facts(&mut self) -> Result<Facts>;
    fn local_time_us(&mut self) -> Result<i64>;
    /// Turns a connection to a folder into the administrator's to a new dictionary there.
    fn become_new_dictionary(&mut self, name: &str, description: &str) -> Result<Facts>;
    /// Skips by `step`, and returns the records that up to `count` more single skips that way would reach.
    fn skip_ahead(
        &mut self,
        id: CursorId,
        order: Option<OrderId>,
        step: i32,
        count: u16,
        row: &mut Row,
    ) -> Result<PackedRows>;
    /// A write whose fields are checked first, since the server did not make them.
    fn write_received(&mut self, cursor: CursorId, row: &mut Row, memos: &[MemoEdit]) -> Result<()>;
    /// Row `number`, and up to `count` more in the direction of `step`.
    fn read_results(&mut self, id: ResultId, number: u32, step: i32, count: u16) -> Result<Vec<Vec<u8>>>;
    fn keep_trigger_options(&mut self, date_format: &[u8], epoch: u16, shows_deleted: bool) -> Result<()>;
    fn drop_prepared(&mut self, id: PreparedId) -> Result<()>;
    fn drop_result(&mut self, id: ResultId) -> Result<()>;
}

impl Shortcuts for Session {
    fn facts(&mut self) -> Result<Facts> {
        let (ansi, oem) = (Host::settings(self).ansi, Host::settings(self).oem);
        let (path, user) = (Host::path(self).to_owned(), Host::user(self).to_owned());
        Ok(Facts { path, user, is_dictionary: self.is_dictionary(), ansi, oem })
    }

    fn local_time_us(&mut self) -> Result<i64> {
        Ok(Host::os(self).local_us())
    }

    fn become_new_dictionary(&mut self, name: &str, description: &str) -> Result<Facts> {
        self.replace_by_new_dictionary(name, description)?;
        self.facts()
    }

    fn skip_ahead(
        &mut self,
        cursor: CursorId,
        order: Option<OrderId>,
        step: i32,
        count: u16,
        row: &mut Row,
    ) -> Result<PackedRows> {
        self.go(cursor, order, Move::Skip(step), row)?;
        let count = usize::from(count).min(AHEAD_LIMIT_BYTES.div_ceil(row.record.len().max(1)));
        let (mut ahead, mut rows) =
            (row.clone(), PackedRows::with_capacity(count * (row.record.len() + ROW_OVERHEAD_BYTES)));
        // An end or a failure is left for the skip that meets it, when it may be gone.
        while ahead.number != 0 && (rows.count() as usize) < count {
            if self.go(cursor, order, Move::Skip(step.signum()), &mut ahead).is_err() || ahead.number == 0 {
                break;
            }
            rows.push(&ahead);
        }
        Ok(rows)
    }

    fn write_received(&mut self, cursor: CursorId, row: &mut Row, memos: &[MemoEdit]) -> Result<()> {
        Host::locate(self, cursor).and_then(|at| at.database.check_received_fields(at.id, &row.record))?;
        self.write(cursor, row, memos)
    }

    fn read_results(&mut self, id: ResultId, mut number: u32, step: i32, count: u16) -> Result<Vec<Vec<u8>>> {
        let mut record = Vec::new();
        self.read_result(id, number, &mut record)?;
        let count = usize::from(count).min(AHEAD_LIMIT_BYTES / record.len().max(1));
        let first = record.clone();
        let next = || {
            number = number.checked_add_signed(step.signum())?;
            self.read_result(id, number, &mut record).ok().map(|()| record.clone())
        };
        Ok([first].into_iter().chain(std::iter::from_fn(next).take(count)).collect())
    }

    fn keep_trigger_options(&mut self, date_format: &[u8], epoch: u16, shows_deleted: bool) -> Result<()> {
        self.set_trigger_options(date_format, epoch, shows_deleted);
        Ok(())
    }

    fn drop_prepared(&mut self, id: PreparedId) -> Result<()> {
        self.close_prepared(id);
        Ok(())
    }

    fn drop_result(&mut self, id: ResultId) -> Result<()> {
        self.close_result(id);
        Ok(())
    }
}
