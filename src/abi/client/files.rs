//! A table as files: opening it a second time, deleting it, and the day of its last change.

use std::path::PathBuf;

use super::connection::{Connection, Kind};
use super::table::{OpenTable, TableOptions};
use crate::abi::constants::ADS_SHARED;
use crate::abi::host;
use crate::abi::types::AdsHandle;
use crate::codes::*;
use crate::error::Result;
use crate::fail;
use crate::os::PrivateFolder;
use crate::session::{Files, TableInfo, Tables};
use crate::sql::lexer::quoted_name;
use crate::storage::Move;
use crate::value::Value;

fn is_temporary(info: &TableInfo) -> bool {
    info.path.starts_with(PrivateFolder::path())
}

impl Connection {
    /// The table behind the handle, with the index files that it has open.
    fn files_of(&mut self, table: AdsHandle) -> Result<(TableInfo, Vec<PathBuf>)> {
        let Some(info) = self.table(table, Kind::Table)?.table.own_file().cloned() else {
            fail!(AE_INVALID_TABLE_HANDLE, "the handle is a cursor's, which has no files");
        };
        let mut index_files: Vec<_> = self.indexes(table)?.into_iter().map(|(_, order)| order.path.clone()).collect();
        index_files.dedup();
        Ok((info, index_files))
    }

    /// A second handle with the same record and filters. Open index files belong to the table, so it has them too.
    pub fn clone_table(&mut self, table: AdsHandle) -> Result<AdsHandle> {
        let (info, _) = self.files_of(table)?;
        if info.options.exclusive {
            fail!(AE_TABLE_NOT_SHARED, "{} is open exclusively, and cannot be cloned", info.path.display());
        }
        let mut open = self.table(table, Kind::Table)?;
        open.write()?;
        let (row, options) = (open.table.row.clone(), open.table.options.clone());
        let filters = open.table.filters.for_clone();
        let options = TableOptions { flags: options.flags | ADS_SHARED, ..options };
        let name = if info.in_dictionary || is_temporary(&info) {
            info.name
        } else {
            info.path.to_string_lossy().into_owned()
        };
        let clone = self.open_table(&name, options)?;
        let mut open = self.table(clone, Kind::Table)?;
        let to = match (row.at_bof, row.at_eof) {
            (true, false) => Move::Bof,
            (false, true) => Move::Eof,
            _ => Move::Record(row.number),
        };
        // The record may have been deleted since.
        let placed = open.go(None, to).or_else(|_| open.go(None, Move::Record(0)));
        let placed = placed.and_then(|()| open.adopt_filters(filters));
        placed.map(|()| clone).or_else(|error| self.close_table(clone).and(Err(error)))
    }

    /// The handle is closed, also when another user keeps the table from being deleted.
    pub fn delete_table(&mut self, table: AdsHandle) -> Result<()> {
        let (info, index_files) = self.files_of(table)?;
        let path = info.path.display();
        if info.in_dictionary {
            fail!(AE_CANNOT_OPEN_DATABASE_TABLE, "{path} belongs to the dictionary; delete it with AdsDDRemoveTable");
        }
        if self.session.transaction_depth() > 0 {
            fail!(AE_ILLEGAL_COMMAND_DURING_TRANS, "{path} cannot be deleted inside a transaction");
        }
        if info.options.read_only {
            fail!(AE_TABLE_READONLY, "{path} is open read-only, and is not deleted");
        }
        self.close_table(table)?;
        if is_temporary(&info) {
            let statement = self.open_prepared(format!("DROP TABLE {}", quoted_name(&info.name)))?;
            return self.execute(statement, false).map(drop).and(self.close_statement(statement));
        }
        self.session.delete_table(&info.path, &index_files)
    }
}

impl OpenTable<'_> {
    /// The day of its last change, in the connection's format. A cursor was made today.
    pub fn last_update(&mut self) -> Result<Vec<u8>> {
        let day = match self.table.stored() {
            Some(info) => self.session.last_update(info.cursor)?,
            None => Value::timestamp_at(host::os().local_us()).to_timestamp()?.0,
        };
        Ok(self.dates.current(self.options).format.text(day))
    }
}
