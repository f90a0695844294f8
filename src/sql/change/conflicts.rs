//! CONFLICT triggers, which run in an applier's transaction. They reach the dictionary's tables and no others.

use std::path::Path;
use std::sync::Arc;

use super::triggers::Images;
use crate::error::Result;
use crate::fail;
use crate::os::Os;
use crate::os::paths::folder_of;
use crate::replication::{Arbiter, Conflict, Site};
use crate::sql::codes::NOT_IN_TRIGGER;
use crate::sql::query::row_id;
use crate::sql::script::{ConnectionState, Execution};
use crate::sql::{Administration, Host, Located, StatementOptions, TableInfo, Unit};
use crate::storage::{CursorId, OpenOptions, Settings};

/// A trigger that never ends would keep its locks, and nobody is there to cancel it.
const TIME_LIMIT_SECONDS: u32 = 30;

pub struct ConflictTriggers {
    state: ConnectionState,
    user: String,
}

impl ConflictTriggers {
    /// For the `user` as whom the subscription logged in.
    pub fn boxed(user: &str) -> Box<dyn Arbiter> {
        Box::new(Self { state: ConnectionState::default(), user: user.to_owned() })
    }
}

impl Arbiter for ConflictTriggers {
    fn resolve(&mut self, site: &mut Site, conflict: Conflict) -> Result<()> {
        let Conflict { trigger, cursor, number, target, incoming } = conflict;
        let mut applier = Applier { settings: site.tables().0.store.settings().clone(), site, own: self };
        let table = applier.describe(cursor, trigger.table.clone(), OpenOptions::default())?;
        let options = StatementOptions { timeout_seconds: TIME_LIMIT_SECONDS, ..StatementOptions::default() };
        let mut execution = Execution::new(&mut applier, &options);
        execution.unit_depth += 1;
        let row_id = Some(row_id(&table.path, number));
        execution.fire(trigger, &Images { layout: table.layout, number, row_id, old: Some(target), new: incoming })
    }
}

struct Applier<'a> {
    site: &'a mut Site,
    settings: Arc<Settings>,
    own: &'a mut ConflictTriggers,
}

impl Applier<'_> {
    fn describe(&mut self, cursor: CursorId, name: String, options: OpenOptions) -> Result<TableInfo> {
        TableInfo::of(cursor, self.locate(cursor)?, name, options, true)
    }
}

impl Host for Applier<'_> {
    fn state(&self) -> &ConnectionState {
        &self.own.state
    }

    fn state_mut(&mut self) -> &mut ConnectionState {
        &mut self.own.state
    }

    fn os(&self) -> &Arc<dyn Os> {
        self.site.os()
    }

    fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    fn path(&self) -> &Path {
        self.site.path()
    }

    fn folder(&self) -> &Path {
        folder_of(self.site.path())
    }

    fn user(&self) -> &str {
        &self.own.user
    }

    fn dictionary_site(&mut self) -> Option<&mut Site> {
        Some(self.site)
    }

    fn is_program(&self) -> bool {
        false
    }

    fn open_cursor(&mut self, name: &str, options: OpenOptions) -> Result<TableInfo> {
        let entry = self.site.dictionary()?.require_table(name)?;
        let options = entry.options(options);
        let cursor = self.site.open_table(name, options)?;
        self.describe(cursor, entry.name, options)
    }

    fn open_again(&mut self, table: &TableInfo, options: OpenOptions) -> Result<TableInfo> {
        let cursor = self.site.tables().0.open(&table.path, options)?;
        self.describe(cursor, table.name.clone(), options)
    }

    fn close_cursor(&mut self, cursor: CursorId) -> Result<()> {
        self.site.tables().0.close(cursor)
    }

    fn locate(&mut self, id: CursorId) -> Result<Located<'_>> {
        let (database, overseer) = self.site.tables();
        Ok(Located { database, overseer, id })
    }

    fn locate_to_write(&mut self, cursor: CursorId) -> Result<Located<'_>> {
        self.locate(cursor)
    }

    fn begin_unit(&mut self) -> Unit {
        Unit { is_transaction: false, marks: vec![(0, self.site.tables().0.savepoint())] }
    }

    fn undo_unit(&mut self, unit: &Unit) {
        unit.marks.iter().for_each(|(_, savepoint)| self.site.tables().0.undo_to(savepoint));
    }

    fn end_unit(&mut self, _: Unit) -> Result<()> {
        Ok(())
    }

    fn program_depth(&self) -> u32 {
        0
    }

    fn administration(&mut self) -> Result<&mut dyn Administration> {
        fail!(NOT_IN_TRIGGER, "a CONFLICT trigger can only read and change the rows of the dictionary's tables")
    }
}
