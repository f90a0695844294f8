//! What statements need from the connection on which they run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Context;
use super::management::{Activity, Question, Who};
use super::query::row_id;
use super::script::ConnectionState;
use super::syntax::{CreateDatabase, TransactionStatement};
use crate::dictionary::Authority;
use crate::error::Result;
use crate::format::{Layout, TableFormat};
use crate::os::Os;
use crate::replication::Site;
use crate::storage::{
    CursorId, Database, OpenOptions, OrderDefinition, Overseer, Rework, Savepoint, Settings, TableFacts,
};

#[derive(Clone, Debug)]
pub struct TableInfo {
    pub cursor: CursorId,
    /// Its name in the dictionary, or the stem of a free table's file.
    pub name: String,
    pub path: PathBuf,
    /// That of record 0. A server's client cannot work it out, since it spells the path in its own way.
    pub row_id: String,
    pub layout: Arc<Layout>,
    /// As opened: a table that cannot be written is read-only whatever was asked.
    pub options: OpenOptions,
    /// 0 without a memo file.
    pub memo_block_size: u32,
    pub in_dictionary: bool,
}

impl TableInfo {
    /// `at` has just been opened with `options`.
    pub fn of(cursor: CursorId, at: Located, name: String, options: OpenOptions, in_dictionary: bool) -> Result<Self> {
        let (facts, path) = (at.database.facts(at.id)?, at.database.path(at.id)?);
        Ok(Self {
            cursor,
            name,
            path: path.to_owned(),
            row_id: row_id(path, 0),
            layout: facts.layout,
            options: OpenOptions { read_only: facts.is_read_only, ..options },
            memo_block_size: facts.memo_block_size,
            in_dictionary,
        })
    }

    /// The same for a further cursor on this table's file.
    pub fn beside(&self, cursor: CursorId, at: Located, options: OpenOptions) -> Result<Self> {
        let TableFacts { layout, memo_block_size, is_read_only, .. } = at.database.facts(at.id)?;
        let options = OpenOptions { read_only: is_read_only, ..options };
        Ok(Self { cursor, layout, options, memo_block_size, ..self.clone() })
    }
}

#[derive(Clone, Debug, Default)]
pub struct NewTable {
    pub file: String,
    pub object_name: Option<String>,
    /// In the vendor's form: `id,Integer;name,Character,30`.
    pub fields: String,
    /// Stands in for `fields`, with the first AutoInc value.
    pub layout: Option<(Layout, u32)>,
    /// An open DBF, whose header names the code page of the text that this table will get.
    pub text_from: Option<CursorId>,
    pub oem: bool,
    pub format: TableFormat,
    /// 0 for the default.
    pub memo_block_size: u32,
    pub free: bool,
    /// Fails if the file exists, also when another user has only just made it.
    pub never_replaces: bool,
}

/// A cursor as its home knows it.
pub struct Located<'s> {
    pub database: &'s mut Database,
    pub overseer: &'s mut dyn Overseer,
    pub id: CursorId,
}

/// Work that stands or falls as a whole: a transaction of its own, or a part of the one that is open.
#[must_use]
pub struct Unit {
    pub is_transaction: bool,
    /// By the home, for those that had been written.
    pub marks: Vec<(usize, Savepoint)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    Delete,
    /// It only leaves the dictionary.
    KeepFiles,
    /// For a table that its own statement could not complete. It goes inside a transaction too.
    Discard,
}

/// It has no `Debug`, because it may hold a password.
#[derive(serde::Serialize, serde::Deserialize)]
pub enum LinkChange {
    /// `options` are the vendor's. Only a global link can be replaced.
    Put { name: String, path: String, user: String, password: String, options: u32, replaces: bool },
    /// One that is not global may also be named by its path.
    Drop { name: String, is_global: bool },
}

/// A program's connection, or an applier's.
pub trait Host {
    fn state(&self) -> &ConnectionState;
    fn state_mut(&mut self) -> &mut ConnectionState;
    fn os(&self) -> &Arc<dyn Os>;
    fn settings(&self) -> &Arc<Settings>;
    /// The folder or the `.add`.
    fn path(&self) -> &Path;
    /// Where relative names start.
    fn folder(&self) -> &Path;
    fn user(&self) -> &str;
    fn dictionary_site(&mut self) -> Option<&mut Site>;

    /// Whose rights count: the user's, or those of the definer whose code is running.
    fn acting_user(&self) -> &str {
        self.state().actor.as_deref().unwrap_or_else(|| self.user())
    }

    /// `None` if that user may read and write everything.
    fn restriction(&mut self) -> Result<Option<Arc<Authority>>> {
        if !self.dictionary_site().map_or(Ok(false), Site::verifies_rights)? {
            return Ok(None);
        }
        let user = self.acting_user().to_owned();
        self.dictionary_site().map_or(Ok(None), |site| Ok(site.restriction(&user)?.cloned()))
    }

    /// False for an applier, which never waits for a lock, and whose writes fire no trigger.
    fn is_program(&self) -> bool;

    /// It checks no rights.
    fn open_cursor(&mut self, name: &str, options: OpenOptions) -> Result<TableInfo>;
    /// Another cursor on a table that is open, which needs no look at its files.
    fn open_again(&mut self, table: &TableInfo, options: OpenOptions) -> Result<TableInfo>;
    /// For a table that an earlier execution opened: whether `open_again` may be given it, as it is open once more.
    fn wake(&mut self, _table: &TableInfo) -> bool {
        false
    }
    fn close_cursor(&mut self, cursor: CursorId) -> Result<()>;
    fn locate(&mut self, cursor: CursorId) -> Result<Located<'_>>;
    /// For a cursor that was opened through a link: the connection to that dictionary, and the cursor's id there.
    fn linked(&mut self, _cursor: CursorId) -> Option<(&mut dyn Host, CursorId)> {
        None
    }
    /// Like `locate`, for a change to a record.
    fn locate_to_write(&mut self, cursor: CursorId) -> Result<Located<'_>>;

    fn begin_unit(&mut self) -> Unit;
    /// Takes back the unit's writes. Edits that were open before it stay so.
    fn undo_unit(&mut self, unit: &Unit);
    /// Commits a unit that is a transaction.
    fn end_unit(&mut self, unit: Unit) -> Result<()>;
    /// Of the transactions that the program asked for.
    fn program_depth(&self) -> u32;

    /// Fails for an applier.
    fn administration(&mut self) -> Result<&mut dyn Administration>;
}

/// What only a program's connection does. A `table` is a dictionary's table, a temporary one or a file.
pub trait Administration {
    /// Fails without a dictionary.
    fn context(&mut self) -> Result<Context<'_>>;
    fn control_transaction(&mut self, statement: &TransactionStatement) -> Result<()>;
    fn create_database(&mut self, database: &CreateDatabase) -> Result<()>;
    fn change_link(&mut self, change: LinkChange) -> Result<()>;
    fn activity(&mut self, question: &Question) -> Result<Activity>;
    fn end_connections(&mut self, who: &Who) -> Result<()>;

    fn has_table(&mut self, table: &str, format: TableFormat) -> Result<bool>;
    fn temporary_names(&self) -> Vec<String>;
    /// It is returned opened exclusively.
    fn add_table(&mut self, table: &NewTable) -> Result<TableInfo>;
    fn drop_table(&mut self, table: &str, how: OpenOptions, removal: Removal) -> Result<()>;
    fn rework_table(&mut self, table: &str, how: OpenOptions, work: Rework) -> Result<()>;
    /// For a table that is open exclusively.
    fn rework_cursor(&mut self, cursor: CursorId, work: &Rework) -> Result<()>;
    /// An empty `file` is the table's own, and a `page_size` of 0 the default.
    fn add_order(&mut self, cursor: CursorId, file: &str, definition: &OrderDefinition, page_size: usize)
    -> Result<()>;
}
