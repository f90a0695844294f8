//! The local time, as tables record it.

use super::CursorId;
use super::database::{Database, Parts};
use crate::codes::DEUCE_CANNOT_READ;
use crate::error::{Error, Result};
use crate::format::dbf;
use crate::os::Os;
use crate::value::Value;

pub fn now(os: &dyn Os) -> Value {
    Value::timestamp_at(os.local_us())
}

/// A Julian day.
pub fn today(os: &dyn Os) -> i32 {
    now(os).to_timestamp().map_or(0, |(day, _)| day)
}

impl Database {
    /// The day in the header of a DBF. An ADT has none, so its file's time stands in.
    pub fn last_update(&mut self, id: CursorId) -> Result<i32> {
        let Parts { store, table, .. } = self.parts(id)?;
        if table.layout.format.is_dbf() {
            return store.read(table.unit, |pages, _| dbf::read_date(&mut pages.file(table.data)));
        }
        let (os, path) = (store.os(), &table.path);
        let stat = os.stat(path).map_err(|cause| Error::file(DEUCE_CANNOT_READ, "examine", path, &cause))?;
        Ok(Value::timestamp_at(stat.modified_us + i64::from(os.utc_offset_s()) * 1_000_000).to_timestamp()?.0)
    }
}
