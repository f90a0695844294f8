//! A local connection as SQL sees it.

use std::path::Path;
use std::sync::Arc;

use super::local::{TEMPORARY_HOME, file_path, home_of, is_temporary_home, stem_of, unknown_table};
use super::temporary::{is_temporary, missing};
use super::{NewTable, Session, TableInfo, Tables};
use crate::codes::{AE_ILLEGAL_COMMAND_DURING_TRANS, AE_INVALID_OPTION, AE_NOT_IMPLEMENTED};
use crate::dictionary::{ADMINISTRATOR, NewPassword, check_text};
use crate::error::Result;
use crate::fail;
use crate::format::TableFormat;
use crate::os::Os;
use crate::os::paths::has_extension;
use crate::replication::Site;
use crate::sql::management::{Activity, Question, Who};
use crate::sql::script::{ConnectionState, release_tables};
use crate::sql::syntax::{CreateDatabase, TransactionMode, TransactionStatement};
use crate::sql::{Administration, Context, Host, LinkChange, Located, Removal, Unit};
use crate::storage::{CursorId, OpenOptions, OrderDefinition, Rework, Savepoint, Settings};

impl Session {
    /// A moment in the transaction, in each home that it has written to.
    pub(super) fn marks(&mut self) -> Vec<(usize, Savepoint)> {
        let written = self.homes().filter(|(_, database, _)| database.change_count() > 0);
        written.map(|(home, database, _)| (home, database.savepoint())).collect()
    }

    /// Ends the transaction in every home, also after the one that was written to has failed.
    pub(super) fn commit_homes(&mut self, is_implicit: bool) -> Result<()> {
        let mut outcome = Ok(());
        for (home, database, overseer) in self.homes() {
            if is_temporary_home(home) && outcome.is_err() {
                database.undo_to(&Savepoint::default());
            }
            outcome = outcome.and(if is_implicit {
                database.commit_implicit(overseer)
            } else {
                database.commit(None, overseer)
            });
        }
        self.leave_idle_folders();
        outcome
    }
}

pub(super) fn mark_of(marks: &[(usize, Savepoint)], home: usize) -> Savepoint {
    marks.iter().find(|(own, _)| *own == home).map(|(_, mark)| mark.clone()).unwrap_or_default()
}

impl Host for Session {
    fn state(&self) -> &ConnectionState {
        &self.sql
    }

    fn state_mut(&mut self) -> &mut ConnectionState {
        &mut self.sql
    }

    fn os(&self) -> &Arc<dyn Os> {
        &self.os
    }

    fn settings(&self) -> &Arc<Settings> {
        self.settings()
    }

    fn path(&self) -> &Path {
        self.path()
    }

    fn folder(&self) -> &Path {
        self.folder()
    }

    fn user(&self) -> &str {
        self.user()
    }

    fn dictionary_site(&mut self) -> Option<&mut Site> {
        self.site.as_mut()
    }

    fn is_program(&self) -> bool {
        true
    }

    fn open_cursor(&mut self, name: &str, options: OpenOptions) -> Result<TableInfo> {
        self.open(name, options).inspect_err(|_| self.leave_idle_folders())
    }

    fn open_again(&mut self, table: &TableInfo, options: OpenOptions) -> Result<TableInfo> {
        self.open_beside(table, options)
    }

    fn wake(&mut self, table: &TableInfo) -> bool {
        // A link or a temporary table may come to stand for another at any time.
        home_of(table.cursor) < TEMPORARY_HOME
            && !is_temporary(&table.name)
            && self.locate(table.cursor).is_ok_and(|at| at.database.wake(&table.path))
    }

    fn close_cursor(&mut self, cursor: CursorId) -> Result<()> {
        self.close_table(cursor)
    }

    #[inline]
    fn locate(&mut self, cursor: CursorId) -> Result<Located<'_>> {
        self.locate(cursor)
    }

    fn locate_to_write(&mut self, cursor: CursorId) -> Result<Located<'_>> {
        self.locate_to_write(cursor)
    }

    fn linked(&mut self, cursor: CursorId) -> Option<(&mut dyn Host, CursorId)> {
        self.link_of(cursor).map(|(session, id)| (session as _, id))
    }

    fn begin_unit(&mut self) -> Unit {
        if self.depth > 0 {
            return Unit { is_transaction: false, marks: self.marks() };
        }
        self.homes().for_each(|(_, database, _)| database.begin());
        (self.depth, self.is_implicit) = (1, true);
        Unit { is_transaction: true, marks: Vec::new() }
    }

    fn undo_unit(&mut self, unit: &Unit) {
        self.homes().for_each(|(home, database, _)| database.undo_to(&mark_of(&unit.marks, home)));
    }

    fn end_unit(&mut self, unit: Unit) -> Result<()> {
        if !unit.is_transaction {
            return Ok(());
        }
        (self.depth, self.is_implicit) = (0, false);
        self.commit_homes(true)
    }

    fn program_depth(&self) -> u32 {
        self.depth - u32::from(self.is_implicit)
    }

    fn administration(&mut self) -> Result<&mut dyn Administration> {
        Ok(self)
    }
}

impl Administration for Session {
    fn context(&mut self) -> Result<Context<'_>> {
        let (connector, code_page) = (self.connector().clone(), self.settings().ansi);
        release_tables(self);
        Ok(Context { editor: self.editor()?, connector, code_page })
    }

    fn activity(&mut self, question: &Question) -> Result<Activity> {
        self.report_activity(question)
    }

    fn end_connections(&mut self, who: &Who) -> Result<()> {
        self.end_others(who)
    }

    fn control_transaction(&mut self, statement: &TransactionStatement) -> Result<()> {
        match statement {
            TransactionStatement::Begin => self.begin(),
            TransactionStatement::Commit => self.commit(),
            TransactionStatement::Rollback => self.rollback(),
            TransactionStatement::RollbackTo(name) => self.roll_back_to(&name.text),
            TransactionStatement::Savepoint(name) => self.create_savepoint(&name.text),
            TransactionStatement::SetMode(_) if self.depth > 0 => {
                fail!(AE_ILLEGAL_COMMAND_DURING_TRANS, "the mode of transactions cannot change inside one")
            }
            // Each statement is a transaction anyway.
            TransactionStatement::SetMode(mode) => {
                self.sql.begins_transactions = *mode == TransactionMode::AutocommitOff;
                Ok(())
            }
        }
    }

    fn create_database(&mut self, database: &CreateDatabase) -> Result<()> {
        if database.is_encrypted {
            fail!(AE_NOT_IMPLEMENTED, "encrypted dictionaries are not implemented");
        }
        if self.is_dictionary() {
            self.editor()?.authorize()?;
        }
        let path = file_path(&*self.os, self.folder(), &database.path.text, "add");
        let [password, description] = [&database.password, &database.description].map(|it| it.as_deref().unwrap_or(""));
        check_text("password", password)?;
        let stored = NewPassword::new(&*self.os, password)?;
        let (os, settings, connector) = (self.os.clone(), self.settings().clone(), self.connector().clone());
        let mut created = Self::create_dictionary(os, settings, connector, &path.to_string_lossy(), description)?;
        if password.is_empty() {
            return Ok(());
        }
        created.editor()?.change(|dictionary| dictionary.set_password(ADMINISTRATOR, &stored))
    }

    fn change_link(&mut self, change: LinkChange) -> Result<()> {
        release_tables(self);
        self.apply_link_change(change)
    }

    fn has_table(&mut self, table: &str, format: TableFormat) -> Result<bool> {
        if is_temporary(table) {
            return Ok(self.temporary.as_ref().is_some_and(|tables| tables.has(table)));
        }
        let path = file_path(&*self.os, self.folder(), table, format.table_extension());
        let dictionary = self.site.as_mut().map(Site::dictionary).transpose()?;
        let is_listed = dictionary.is_some_and(|it| it.table(table).or_else(|| it.table(&stem_of(&path))).is_some());
        Ok(is_listed || self.os.stat(&path).is_ok())
    }

    fn temporary_names(&self) -> Vec<String> {
        self.temporary.iter().flat_map(|tables| tables.names()).collect()
    }

    fn add_table(&mut self, table: &NewTable) -> Result<TableInfo> {
        self.create_table(table)
    }

    fn drop_table(&mut self, table: &str, how: OpenOptions, removal: Removal) -> Result<()> {
        release_tables(self);
        if is_temporary(table) {
            return self.temporary.as_mut().ok_or_else(|| missing(table))?.remove(table);
        }
        if self.depth > 0 && removal != Removal::Discard {
            fail!(AE_ILLEGAL_COMMAND_DURING_TRANS, "{table} cannot be dropped inside a transaction");
        }
        let path = file_path(&*self.os, self.folder(), table, how.format.unwrap_or_default().table_extension());
        let listed = self.site.as_mut().map(Site::dictionary).transpose()?.and_then(|it| it.table(table));
        match listed.map_or_else(|| self.entry_at(&path), |entry| Ok(Some(entry)))? {
            Some(entry) => self.editor()?.remove_table(&entry.name, removal != Removal::KeepFiles),
            None if removal == Removal::KeepFiles => fail!(AE_INVALID_OPTION, "{table} is in no dictionary to leave"),
            None if self.is_unknown_name(table, &path) => Err(unknown_table(table, &path)),
            // Any other file must first show that it is a table.
            None if !has_extension(&path, "adt") && !has_extension(&path, "dbf") => {
                self.open_table(table, how).and_then(|opened| self.close_table(opened.cursor))?;
                self.in_home(&path, |database| database.remove_table(&path, &[]))
            }
            None => self.in_home(&path, |database| database.remove_table(&path, &[])),
        }
    }

    fn rework_table(&mut self, table: &str, how: OpenOptions, work: Rework) -> Result<()> {
        self.rework_named(table, how, |_| Ok(work))
    }

    fn rework_cursor(&mut self, cursor: CursorId, work: &Rework) -> Result<()> {
        self.rework_open(cursor, work).map(drop)
    }

    fn add_order(
        &mut self,
        cursor: CursorId,
        file: &str,
        definition: &OrderDefinition,
        page_size: usize,
    ) -> Result<()> {
        self.create_order(cursor, file, definition, page_size).map(drop)
    }
}
