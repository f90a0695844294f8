//! A local connection's work on whole tables: zap, pack, reindex and restructure.

use super::local::{Located, is_in_dictionary};
use super::{Session, TableInfo, Tables};
use crate::codes::AE_ILLEGAL_COMMAND_DURING_TRANS;
use crate::dictionary::{Rights, Securable};
use crate::error::Result;
use crate::fail;
use crate::storage::{CursorId, OpenOptions, Progress, Rework};

impl Session {
    /// From now on `progress` hears of the indexes that are built for the tables that are open, and is asked
    /// whether a statement may go on.
    pub fn watch(&mut self, progress: &Progress) {
        self.sql.progress = progress.clone();
        self.homes().for_each(|(_, database, _)| database.progress = progress.clone());
    }

    /// Returns the size of a memo block afterwards.
    pub(super) fn rework_open(&mut self, cursor: CursorId, work: &Rework) -> Result<u32> {
        let Located { database, id, .. } = self.locate(cursor)?;
        if is_in_dictionary(cursor) {
            match (work, self.listed_name(cursor)?) {
                (Rework::Restructure { .. } | Rework::Reindex { page_size: 1.. }, Some(table)) => {
                    self.editor()?.require(Securable::table(&table), Rights::ALTER)?
                }
                (Rework::Zap, _) => self.require_if_verified(cursor, Rights::DELETE)?,
                _ => self.require_if_verified(cursor, Rights::ALTER)?,
            }
            self.site()?.rework(id, work)?;
        } else {
            database.rework(id, work, |_| Ok(()))?;
        }
        match work {
            Rework::Restructure { .. } => Ok(0),
            _ => Ok(self.locate(cursor)?.database.facts(id)?.memo_block_size),
        }
    }

    /// Opens the table exclusively for the work that `choose` makes of it.
    pub(super) fn rework_named(
        &mut self,
        name: &str,
        how: OpenOptions,
        choose: impl FnOnce(&TableInfo) -> Result<Rework>,
    ) -> Result<()> {
        if self.depth > 0 {
            fail!(AE_ILLEGAL_COMMAND_DURING_TRANS, "{name} cannot be rewritten inside a transaction");
        }
        let table =
            crate::sql::Host::open_cursor(self, name, OpenOptions { exclusive: true, read_only: false, ..how })?;
        let outcome = choose(&table).and_then(|work| self.rework_open(table.cursor, &work));
        outcome.and(self.close_table(table.cursor))
    }
}
