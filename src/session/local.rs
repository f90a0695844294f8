//! A connection that opens the files itself.
//!
//! 1. A *home* is a database with its own journal: the dictionary's, or that of a folder of free tables.
//! 2. A table is opened in its own home and in no other, so nothing gets around capture.
//! 3. An open transaction is open in every home, and has written to at most one. That of the temporary tables does not
//!    count, since nothing of it is ever recovered.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::guard::Guard;
use super::links::{Links, is_linked, split_linked};
use super::savepoints::NamedSavepoint;
use super::statement::PreparedPrograms;
use super::temporary::{TemporaryTables, is_temporary, missing};
use super::{NewTable, TableInfo};
use crate::codes::{
    AE_CANNOT_OPEN_DATABASE_TABLE, AE_ILLEGAL_COMMAND_DURING_TRANS, AE_INVALID_DICTIONARY_HANDLE, AE_INVALID_PATH,
    AE_INVALID_TABLE_HANDLE, AE_TRANS_OUT_OF_SEQUENCE, DEUCE_NO_SUCH_FILE, DEUCE_TOO_MANY_TABLES,
};
use crate::dictionary::{ADMINISTRATOR, Rights, Securable, TableEntry, kind};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Binding;
use crate::format::index;
use crate::os::Os;
use crate::os::paths::{folder_of, has_extension, resolve, resolve_given};
use crate::replication::{Connector, Site};
pub(super) use crate::sql::Located;
use crate::sql::script::{ConnectionState, release_tables};
use crate::storage::{
    CursorId, Database, NewFiles, OpenOptions, Overseer, Settings, Unwatched, claim_on, read_binding, refuse_own_file,
};

/// A cursor's id is its home's number above this many bits, and its id in that home below them.
const HOME_SHIFT: u32 = 16;
/// The dictionary's home. Folders follow it.
const SITE_HOME: usize = 0;
const FOLDER_LIMIT: usize = 1024;
/// It comes last, also in a commit.
pub(super) const TEMPORARY_HOME: usize = FOLDER_LIMIT + 1;
/// The homes of each active link follow, numbered in the same way.
pub(super) const HOMES_PER_SESSION: usize = 2048;

struct Folder {
    database: Database,
    overseer: Unwatched,
}

pub struct Session {
    pub(super) os: Arc<dyn Os>,
    settings: Arc<Settings>,
    connector: Arc<dyn Connector>,
    path: PathBuf,
    pub(super) user: String,
    pub(super) guards: FxHashMap<CursorId, Guard>,
    pub(super) site: Option<Site>,
    folders: Vec<Option<Folder>>,
    pub(super) temporary: Option<Box<TemporaryTables>>,
    pub(super) links: Links,
    pub(super) depth: u32,
    /// The open transaction is that of one statement or write.
    pub(super) is_implicit: bool,
    pub(super) rollback_count: u64,
    pub(super) sql: ConnectionState,
    pub(super) prepared: PreparedPrograms,
    /// Oldest first.
    pub(super) savepoints: Vec<NamedSavepoint>,
    pub(super) results: super::results::OpenResults,
    pub(super) roster: Option<Arc<dyn super::Roster>>,
}

impl Session {
    /// `path` leads to a folder, or to a `.add`. A connection to a folder has no login.
    pub fn connect(
        os: Arc<dyn Os>,
        settings: Arc<Settings>,
        connector: Arc<dyn Connector>,
        path: &str,
        user: Option<&str>,
        password: Option<&str>,
    ) -> Result<Self> {
        let path = resolve(&*os, Path::new("."), path.trim());
        if os.stat(&path).is_ok_and(|stat| stat.is_folder) {
            return Ok(Self::new(os, settings, connector, path));
        }
        if !has_extension(&path, "add") {
            fail!(AE_INVALID_PATH, "{} is neither a folder nor a dictionary", path.display());
        }
        let mut site = Site::open(os.clone(), settings.clone(), &path)?;
        let user = site.dictionary()?.log_in(user, password)?;
        let mut session = Self::new(os, settings, connector, path).logged_in(site, user);
        session.links.password = Some(password.unwrap_or_default().to_owned().into());
        Ok(session)
    }

    /// The connection is the administrator's.
    pub fn create_dictionary(
        os: Arc<dyn Os>,
        settings: Arc<Settings>,
        connector: Arc<dyn Connector>,
        path: &str,
        description: &str,
    ) -> Result<Self> {
        let path = file_path(&*os, Path::new("."), path, "add");
        if !has_extension(&path, "add") {
            fail!(AE_INVALID_PATH, "the name of a dictionary ends in .add, and {} does not", path.display());
        }
        let site = Site::create(os.clone(), settings.clone(), &path, description)?;
        Ok(Self::new(os, settings, connector, path).logged_in(site, ADMINISTRATOR.to_owned()))
    }

    pub(super) fn new(os: Arc<dyn Os>, settings: Arc<Settings>, connector: Arc<dyn Connector>, path: PathBuf) -> Self {
        Self {
            os,
            settings,
            connector,
            path,
            user: String::new(),
            guards: FxHashMap::default(),
            site: None,
            folders: Vec::new(),
            temporary: None,
            links: Links::default(),
            depth: 0,
            is_implicit: false,
            rollback_count: 0,
            sql: ConnectionState::default(),
            prepared: PreparedPrograms::default(),
            savepoints: Vec::new(),
            results: Default::default(),
            roster: None,
        }
    }

    pub(super) fn logged_in(self, mut site: Site, user: String) -> Self {
        site.credit_to(&user);
        site.bind_to_user(&user);
        Self { path: site.path().to_owned(), site: Some(site), user, ..self }
    }

    /// The folder or the `.add`, as the disk spells it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Empty without a login.
    pub fn user(&self) -> &str {
        &self.user
    }

    pub fn is_dictionary(&self) -> bool {
        self.site.is_some()
    }

    pub fn connector(&self) -> &Arc<dyn Connector> {
        &self.connector
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    pub fn site(&mut self) -> Result<&mut Site> {
        match &mut self.site {
            Some(site) => Ok(site),
            None => {
                fail!(AE_INVALID_DICTIONARY_HANDLE, "no DD: the connection is to the folder {}", self.path.display())
            }
        }
    }

    /// Where relative names start.
    pub(super) fn folder(&self) -> &Path {
        if self.is_dictionary() { folder_of(&self.path) } else { &self.path }
    }

    #[inline]
    pub(super) fn locate(&mut self, cursor: CursorId) -> Result<Located<'_>> {
        let home = match home_of(cursor) {
            SITE_HOME => self.site.as_mut().map(Site::tables),
            TEMPORARY_HOME => self.temporary.as_deref_mut().map(TemporaryTables::parts),
            HOMES_PER_SESSION.. => {
                self.link_of(cursor).and_then(|(session, _)| session.site.as_mut().map(Site::tables))
            }
            home => self.folders.get_mut(home - 1).and_then(Option::as_mut).map(Folder::parts),
        };
        let (database, overseer) = home.ok_or_else(|| Error::new(AE_INVALID_TABLE_HANDLE, "the table is closed"))?;
        Ok(Located { database, overseer, id: CursorId(cursor.0 % (1 << HOME_SHIFT)) })
    }

    /// Like [`Session::locate`], for a change to a record.
    pub(super) fn locate_to_write(&mut self, cursor: CursorId) -> Result<Located<'_>> {
        let own = home_of(cursor);
        if self.depth > 0 && own != TEMPORARY_HOME {
            let other = self
                .homes()
                .find(|(home, database, _)| *home != own && !is_temporary_home(*home) && database.change_count() > 0);
            if let Some(folder) = other.map(|(_, database, _)| database.store.folder().to_owned()) {
                let Located { database, id, .. } = self.locate(cursor)?;
                fail!(
                    AE_ILLEGAL_COMMAND_DURING_TRANS,
                    "{} has another journal than the tables in {} that this transaction wrote to; a transaction \
                     may write to one dictionary, or to the free tables of one folder",
                    database.path(id)?.display(),
                    folder.display()
                );
            }
        }
        self.locate(cursor)
    }

    pub(super) fn homes(&mut self) -> impl Iterator<Item = Home<'_>> {
        let links = self.links.active.iter_mut().zip(1..).filter_map(|(link, number)| Some((link.as_mut()?, number)));
        let linked = links.flat_map(|(link, number)| {
            let Self { site, folders, temporary, .. } = &mut link.session;
            let homes = lasting_homes(site, folders).chain(temporary_home(temporary));
            homes.map(move |(home, database, overseer)| (number * HOMES_PER_SESSION + home, database, overseer))
        });
        lasting_homes(&mut self.site, &mut self.folders).chain(linked).chain(temporary_home(&mut self.temporary))
    }

    pub(super) fn require_transaction(&self) -> Result<()> {
        if self.depth == 0 {
            fail!(AE_TRANS_OUT_OF_SEQUENCE, "no transaction is open");
        }
        Ok(())
    }

    /// Leaves the folders in which nothing is open. The connection's own stays, since joining one is slow.
    pub(super) fn leave_idle_folders(&mut self) {
        let own = if self.site.is_some() { folder_of(&self.path) } else { &self.path };
        for place in &mut self.folders {
            place.take_if(|folder| folder.database.is_idle() && folder.database.store.folder() != own);
        }
        self.temporary.iter_mut().for_each(|tables| tables.sweep());
        self.links.sweep();
    }

    /// The home of the free table at `path`, joined if need be.
    pub(super) fn free_home(&mut self, path: &Path) -> Result<(usize, &mut Database)> {
        // Joining would leave a journal in a backup.
        refuse_own_file(&*self.os, path)?;
        let wanted = folder_of(path);
        let is_wanted = |place: &Option<Folder>| place.as_ref().is_some_and(|it| it.database.store.folder() == wanted);
        let known = self.folders.iter().position(is_wanted).or_else(|| self.folders.iter().position(Option::is_none));
        let position = match known {
            Some(position) => position,
            None if self.folders.len() < FOLDER_LIMIT => {
                self.folders.push(None);
                self.folders.len() - 1
            }
            None => fail!(DEUCE_TOO_MANY_TABLES, "a connection may have tables open in {FOLDER_LIMIT} folders"),
        };
        let folder = match &mut self.folders[position] {
            Some(folder) => folder,
            vacant => {
                let mut database = Database::for_folder(self.os.clone(), self.settings.clone(), wanted)?;
                if self.depth > 0 {
                    database.begin();
                }
                vacant.insert(Folder { database, overseer: Unwatched })
            }
        };
        Ok((position + 1, &mut folder.database))
    }

    fn temporary_tables(&mut self) -> Result<&mut TemporaryTables> {
        let tables = match self.temporary.take() {
            Some(tables) => tables,
            None => Box::new(TemporaryTables::new(self.os.clone(), &self.settings, self.folder())?),
        };
        let tables = self.temporary.insert(tables);
        if self.depth > 0 {
            tables.database.begin();
        }
        Ok(tables)
    }

    pub(super) fn open_beside(&mut self, table: &TableInfo, options: OpenOptions) -> Result<TableInfo> {
        // The link may have changed, and so may the user whose rights count.
        if let Some((link, name)) = split_linked(&table.name).filter(|_| is_linked(table.cursor)) {
            return self.open_linked(link, name, options);
        }
        let id = self.locate(table.cursor)?.database.open(&table.path, options)?;
        let cursor = cursor_in(home_of(table.cursor), id);
        table.beside(cursor, self.locate(cursor)?, options)
    }

    pub(super) fn open(&mut self, name: &str, options: OpenOptions) -> Result<TableInfo> {
        if options.exclusive {
            release_tables(self);
        }
        if let Some(tables) = self.temporary.as_mut().filter(|tables| is_temporary(name) && tables.has(name)) {
            let (id, options) = tables.open(name, options)?;
            return self.describe(cursor_in(TEMPORARY_HOME, id), name.trim().to_owned(), options);
        }
        let dictionary = self.site.as_mut().map(Site::dictionary).transpose()?;
        if let Some(entry) = dictionary.as_ref().and_then(|dictionary| dictionary.table(name)) {
            return self.open_bound(entry, options);
        }
        if let Some((link, table)) = split_linked(name) {
            return self.open_linked(link, table, options);
        }
        let path = file_path(&*self.os, self.folder(), name, options.format.unwrap_or_default().table_extension());
        match self.entry_at(&path)? {
            Some(entry) => self.open_bound(entry, options),
            None if is_temporary(name) && self.os.stat(&path).is_err() => Err(missing(name)),
            None if self.is_unknown_name(name, &path) => Err(unknown_table(name, &path)),
            None => self.open_free(&path, options),
        }
    }

    /// For a name that is none of the dictionary's tables, and would lead to `path`. A bare one was meant to be.
    pub(super) fn is_unknown_name(&self, name: &str, path: &Path) -> bool {
        self.is_dictionary()
            && !name.contains(['.', '/', '\\'])
            && self.os.stat(path).is_err_and(|cause| cause.kind() == ErrorKind::NotFound)
    }

    /// The dictionary's table in this file.
    pub(super) fn entry_at(&mut self, path: &Path) -> Result<Option<TableEntry>> {
        let Some(site) = &mut self.site else { return Ok(None) };
        site.table_at(path)?.map(|name| site.dictionary()?.require_table(&name)).transpose()
    }

    fn open_bound(&mut self, entry: TableEntry, options: OpenOptions) -> Result<TableInfo> {
        let options = entry.options(options);
        let id = self.site()?.open_table(&entry.name, options)?;
        self.describe(cursor_in(SITE_HOME, id), entry.name, options)
    }

    fn open_free(&mut self, path: &Path, options: OpenOptions) -> Result<TableInfo> {
        require_free(path, read_binding(&*self.os, path)?)?;
        let (home, database) = self.free_home(path)?;
        let id = database.open(path, options)?;
        // A dictionary may have taken it meanwhile. None can while it is open.
        if let Err(error) = require_free(path, database.facts(id)?.binding) {
            return database.close(id).and(Err(error));
        }
        self.describe(cursor_in(home, id), stem_of(path), options)
    }

    pub(super) fn describe(&mut self, cursor: CursorId, name: String, options: OpenOptions) -> Result<TableInfo> {
        TableInfo::of(cursor, self.locate(cursor)?, name, options, is_in_dictionary(cursor))
    }

    pub(super) fn create(&mut self, table: &NewTable) -> Result<TableInfo> {
        let code_page = if table.oem { self.settings.oem } else { self.settings.ansi };
        let files = match &table.layout {
            Some((layout, first_auto_inc)) => NewFiles::of_layout(layout, *first_auto_inc, table.memo_block_size)?,
            None => NewFiles::new(&table.fields, code_page, table.format, table.memo_block_size)?,
        };
        let mark = table.text_from.map(|cursor| self.locate(cursor).and_then(|at| at.database.code_page_mark(at.id)));
        let mut files = files.with_code_page_mark(mark.transpose()?.flatten());
        files.never_replaces = table.never_replaces;
        let path = file_path(&*self.os, self.folder(), &table.file, table.format.table_extension());
        let options = OpenOptions { exclusive: true, read_only: false, oem: table.oem, format: Some(table.format) };
        release_tables(self);
        if is_temporary(&table.file) {
            self.temporary_tables()?.create(&table.file, &files, options)?;
            return self.open(&table.file, options);
        }
        let path = if self.is_dictionary() && !table.free { self.place_of_new(&table.file, path)? } else { path };
        if self.entry_at(&path)?.is_none() {
            self.require_unowned(&path, None)?;
        }
        if self.is_dictionary() && !table.free {
            let name = table.object_name.clone().unwrap_or_else(|| stem_of(&path));
            let mut editor = self.editor()?;
            editor.require(Securable::New(kind::TABLE), Rights::CREATE)?;
            editor.site.create_table(&name, &path, &files, table.oem)?;
            editor.site.hand_table_to(&editor.user, &name)?;
            return self.open(&name, options);
        }
        if let Some(entry) = self.entry_at(&path)? {
            fail!(AE_CANNOT_OPEN_DATABASE_TABLE, "{} is the dictionary's table \"{}\"", path.display(), entry.name);
        }
        // What is not a table at all may be replaced, as a free table may.
        require_free(&path, claim_on(&*self.os, &path)?)?;
        self.free_home(&path)?.1.create_table(&path, &files)?;
        self.open_free(&path, options)
    }

    /// Where the name of an index file leads, from its table's folder. Unless `is_compound` says which kind of file
    /// is meant, the one that exists is.
    pub(super) fn index_path(&mut self, cursor: CursorId, file: &str, is_compound: Option<bool>) -> Result<PathBuf> {
        let Located { database, id, .. } = self.locate(cursor)?;
        let os = database.store.os().clone();
        let (table, folder) = (database.facts(id)?.layout.format, folder_of(database.path(id)?));
        let path = |is_compound| file_path(&*os, folder, file, index::Format::of(table, is_compound).extension());
        let exists = |is_compound| os.stat(&path(is_compound)).is_ok();
        Ok(path(is_compound.unwrap_or_else(|| exists(true) || !exists(false))))
    }
}

impl Folder {
    fn parts(&mut self) -> (&mut Database, &mut dyn Overseer) {
        (&mut self.database, &mut self.overseer)
    }
}

type Home<'s> = (usize, &'s mut Database, &'s mut dyn Overseer);

fn lasting_homes<'s>(site: &'s mut Option<Site>, folders: &'s mut [Option<Folder>]) -> impl Iterator<Item = Home<'s>> {
    let folders = folders.iter_mut().map(|folder| folder.as_mut().map(Folder::parts));
    let homes = [site.as_mut().map(Site::tables)].into_iter().chain(folders).enumerate();
    homes.filter_map(|(home, parts)| parts.map(|(database, overseer)| (home, database, overseer)))
}

fn temporary_home(tables: &mut Option<Box<TemporaryTables>>) -> Option<Home<'_>> {
    tables.as_deref_mut().map(TemporaryTables::parts).map(|(database, overseer)| (TEMPORARY_HOME, database, overseer))
}

pub(super) fn is_temporary_home(home: usize) -> bool {
    home % HOMES_PER_SESSION == TEMPORARY_HOME
}

#[inline]
pub(super) fn home_of(cursor: CursorId) -> usize {
    (cursor.0 >> HOME_SHIFT) as usize
}

pub(super) fn is_in_dictionary(cursor: CursorId) -> bool {
    home_of(cursor) == SITE_HOME
}

pub(super) fn cursor_in(home: usize, id: CursorId) -> CursorId {
    CursorId(((home as u32) << HOME_SHIFT) | (id.0 % (1 << HOME_SHIFT)))
}

/// A name without an extension gets `extension`.
pub(super) fn file_path(os: &dyn Os, folder: &Path, name: &str, extension: &str) -> PathBuf {
    let name = name.trim();
    match name.rsplit(['/', '\\']).next().is_some_and(|file| file.contains('.')) {
        true => resolve_given(os, folder, name),
        false => resolve_given(os, folder, &format!("{name}.{extension}")),
    }
}

pub(super) fn unknown_table(name: &str, path: &Path) -> Error {
    let (name, path) = (name.trim(), path.display());
    Error::new(
        DEUCE_NO_SUCH_FILE,
        format!("the dictionary has no table named \"{name}\", nor is there a free table {path}"),
    )
}

pub(super) fn stem_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) fn require_free(path: &Path, binding: Option<Binding>) -> Result<()> {
    let Some(Binding { dictionary, .. }) = binding else { return Ok(()) };
    fail!(AE_CANNOT_OPEN_DATABASE_TABLE, "{} belongs to the dictionary {dictionary}; connect to that", path.display())
}
