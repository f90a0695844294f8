//! What a connection has open and locked, for those who manage a server.

use std::path::PathBuf;

use super::CursorId;
use super::database::{Database, Parts};
use crate::format::TableFormat;

/// One opening of a table.
#[derive(Clone, Debug)]
pub struct TableUsage {
    pub path: PathBuf,
    pub index_files: Vec<PathBuf>,
    /// The type of table whose programs' locks are taken too.
    pub compatible_with: Option<TableFormat>,
    pub is_table_locked: bool,
    /// In ascending order.
    pub locked_records: Vec<u32>,
}

impl Database {
    pub fn usage(&mut self) -> Vec<TableUsage> {
        let cursors = (0..self.cursors.len() as u32).map(CursorId);
        let describe = |id| {
            let (locked_records, is_table_locked) = (self.locked_records(id).ok()?, self.is_table_locked(id).ok()?);
            let Parts { table, store, .. } = self.parts(id).ok()?;
            Some(TableUsage {
                path: table.path.clone(),
                index_files: table.indexes.iter().map(|index| index.path.clone()).collect(),
                compatible_with: table.is_compatible(store).then_some(table.layout.format),
                is_table_locked,
                locked_records,
            })
        };
        cursors.filter_map(describe).collect()
    }
}
