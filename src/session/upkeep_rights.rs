//! A user's rights on a table as a whole: to open it, to rework it, and to touch its files.

use std::path::Path;

use super::local::{Located, is_in_dictionary};
use super::{Session, TableInfo};
use crate::codes::{AE_PERMISSION_DENIED, DEUCE_NOT_PERMITTED};
use crate::dictionary::{PermissionLevel, Rights, Securable};
use crate::error::Result;
use crate::fail;
use crate::replication::refuse_neighbours_file;
use crate::sql::Host;
use crate::storage::CursorId;

impl Session {
    /// For a table that a program opens itself, and not through SQL.
    pub(super) fn require_direct_access(&mut self, table: &TableInfo) -> Result<()> {
        if self.require_readable(table.cursor, None)?.is_some_and(|access| access.level == PermissionLevel::SqlOnly) {
            fail!(DEUCE_NOT_PERMITTED, "table \"{}\" has permission level 3, so only SQL may use it", table.name);
        }
        Ok(())
    }

    /// The name of a cursor's table in the dictionary.
    pub(super) fn listed_name(&mut self, cursor: CursorId) -> Result<Option<String>> {
        if !is_in_dictionary(cursor) {
            return Ok(None);
        }
        let Located { database, id, .. } = self.locate(cursor)?;
        let path = database.path(id)?.to_owned();
        Ok(Some(self.site()?.table_at(&path)?.unwrap_or_else(|| path.display().to_string())))
    }

    /// For work that anyone may do while the dictionary does not verify rights.
    pub(super) fn require_if_verified(&mut self, cursor: CursorId, right: Rights) -> Result<()> {
        self.require_unlinked(cursor)?;
        let (Some(authority), Some(table)) = (self.restriction()?, self.listed_name(cursor)?) else { return Ok(()) };
        authority.require(Securable::table(&table), right)
    }

    /// The files of the dictionary and of its tables are reached only through the objects that they belong to.
    /// `table` is the file of the table for which the caller has the right already.
    pub(super) fn require_unowned(&mut self, file: &Path, table: Option<&Path>) -> Result<()> {
        refuse_neighbours_file(&*self.os, self.path(), file)?;
        let Some(authority) = self.restriction()? else { return Ok(()) };
        if self.site()?.owns_file(file, table)? {
            let (who, file) = (authority.who(), file.display());
            fail!(
                AE_PERMISSION_DENIED,
                "{file} belongs to the dictionary or to one of its tables, so {who} may not use it"
            );
        }
        Ok(())
    }

    pub(super) fn require_index_file(&mut self, cursor: CursorId, file: &Path) -> Result<()> {
        self.require_unlinked(cursor)?;
        let table = self.locate(cursor).and_then(|at| at.database.path(at.id).map(Path::to_owned))?;
        self.require_unowned(file, Some(&table))
    }
}
