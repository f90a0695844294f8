//! The tables whose names start with `#`. They are one connection's own, and end with it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::codes::DEUCE_OPEN_MODE_CONFLICT;
use crate::dictionary::same_name;
use crate::error::{Error, Result};
use crate::fail;
use crate::os::{Os, PrivateFolder};
use crate::sql::codes::{BAD_TEMPORARY_NAME, NO_TEMPORARY_TABLE};
use crate::storage::{CursorId, Database, NewFiles, OpenOptions, Overseer, Settings, Unwatched};

const NAME_LIMIT: usize = 200;
const CHECKPOINT_BYTES: u64 = 1 << 20;

pub(super) struct TemporaryTables {
    pub database: Database,
    overseer: Unwatched,
    tables: Vec<Entry>,
    /// Files of dropped tables, which stay open while a transaction has rows in them.
    dropped: Vec<PathBuf>,
    created_count: u64,
}

struct Entry {
    name: String,
    path: PathBuf,
    options: OpenOptions,
}

pub(super) fn is_temporary(name: &str) -> bool {
    name.trim_start().starts_with('#')
}

pub(super) fn missing(name: &str) -> Error {
    Error::new(NO_TEMPORARY_TABLE, format!("this connection has no temporary table {name}"))
}

impl TemporaryTables {
    /// Large tables go to nameless files in `overflow_folder`.
    pub fn new(os: Arc<dyn Os>, settings: &Settings, overflow_folder: &Path) -> Result<Self> {
        let settings = Settings {
            share_mode: Some(false),
            foreign_writers: false,
            checkpoint_bytes: CHECKPOINT_BYTES,
            ..settings.clone()
        };
        let os = Arc::new(PrivateFolder::new(os, overflow_folder));
        let database = Database::for_folder(os, Arc::new(settings), PrivateFolder::path())?;
        Ok(Self { database, overseer: Unwatched, tables: Vec::new(), dropped: Vec::new(), created_count: 0 })
    }

    pub fn parts(&mut self) -> (&mut Database, &mut dyn Overseer) {
        (&mut self.database, &mut self.overseer)
    }

    fn position(&self, name: &str) -> Result<usize> {
        self.tables.iter().position(|table| same_name(&table.name, name.trim())).ok_or_else(|| missing(name))
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.tables.iter().map(|table| table.name.clone())
    }

    pub fn has(&self, name: &str) -> bool {
        self.position(name).is_ok()
    }

    /// Its format and character set are those that it was created with.
    pub fn open(&mut self, name: &str, asked: OpenOptions) -> Result<(CursorId, OpenOptions)> {
        let table = &self.tables[self.position(name)?];
        let options = OpenOptions { exclusive: asked.exclusive, read_only: asked.read_only, ..table.options };
        Ok((self.database.open(&table.path, options)?, options))
    }

    /// Replaces one of the same name.
    pub fn create(&mut self, name: &str, files: &NewFiles, options: OpenOptions) -> Result<()> {
        let name = name.trim();
        if !(2..=NAME_LIMIT).contains(&name.chars().count()) {
            fail!(BAD_TEMPORARY_NAME, "the name of a temporary table has 2 to {NAME_LIMIT} characters with its #");
        }
        if self.has(name) {
            self.remove(name)?;
        }
        self.created_count += 1;
        let stem: String = name.chars().filter(|it| it.is_alphanumeric() || "#_".contains(*it)).collect();
        let file = format!("{stem}-{}.{}", self.created_count, files.format.table_extension());
        let path = PrivateFolder::path().join(file);
        self.database.create_table(&path, files)?;
        self.tables.push(Entry { name: name.to_owned(), path, options });
        Ok(())
    }

    pub fn remove(&mut self, name: &str) -> Result<()> {
        let position = self.position(name)?;
        if self.database.cursor_on(&self.tables[position].path).is_some() {
            fail!(DEUCE_OPEN_MODE_CONFLICT, "{name} is open on this connection");
        }
        self.dropped.push(self.tables.swap_remove(position).path);
        self.sweep();
        Ok(())
    }

    pub fn sweep(&mut self) {
        self.dropped.retain(|path| self.database.remove_table(path, &[]).is_err());
    }
}
