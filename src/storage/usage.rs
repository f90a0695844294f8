//! What a connection has open and locked, for those who manage a server.

use std::path::PathBuf;

use super::CursorId;
use super::database::Database;

/// One opening of a table.
#[derive(Clone, Debug)]
pub struct TableUsage {
    pub path: PathBuf,
    pub is_exclusive: bool,
    pub is_table_locked: bool,
    /// In ascending order.
    pub locked_records: Vec<u32>,
}

impl Database {
    pub fn usage(&mut self) -> Vec<TableUsage> {
        let cursors = (0..self.cursors.len() as u32).map(CursorId);
        let describe = |id| {
            let (locked_records, is_table_locked) = (self.locked_records(id).ok()?, self.is_table_locked(id).ok()?);
            let table = self.parts(id).ok()?.table;
            Some(TableUsage {
                path: table.path.clone(),
                is_exclusive: table.is_exclusive,
                is_table_locked,
                locked_records,
            })
        };
        cursors.filter_map(describe).collect()
    }
}
