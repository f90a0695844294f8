//! Work on whole tables that nobody has open: making, binding and removing their files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::clock::today;
use super::database::Parts;
use super::marker::{format_of, marker_path, namesake_of, write_binding, write_marker};
use super::table::lock_open;
use super::{CursorId, Database, rework};
use crate::codes::{DEUCE_CANNOT_CREATE, DEUCE_NO_SUCH_FILE, DEUCE_OPEN_MODE_CONFLICT};
use crate::error::Result;
use crate::fail;
use crate::format::{Binding, Layout, MemoryFile, TableFormat, adt, dbf};
use crate::os::{Access, DiskFile, Os, paths, read_file, remove_if_present, replace_file, sync_folder_of};
use crate::value::CodePage;

/// A DBF starts with its version and the date on which it was written.
const DATED_BYTES: usize = 4;
/// Of the files that are made beside a table or a dictionary.
const RESERVED_EXTENSIONS: [&str; 13] =
    ["adm", "adi", "fpt", "dbt", "cdx", "bound", "add", "am", "journal", "control", "replq", "register", "rework"];

/// The content of a new table's files.
pub struct NewFiles {
    pub format: TableFormat,
    pub never_replaces: bool,
    /// The table has it from its first instant.
    pub binding: Option<Binding>,
    table: Vec<u8>,
    memo: Option<Vec<u8>>,
}

impl NewFiles {
    /// `fields` is in the vendor's form.
    pub fn new(fields: &str, code_page: CodePage, format: TableFormat, memo_block_size: u32) -> Result<Self> {
        let (layout, first_auto_inc) = Layout::parse_with_first_auto_inc(fields, code_page, format)?;
        Self::of_layout(&layout, first_auto_inc, memo_block_size)
    }

    /// For a DBF that gets the bytes of another's text, and so must name the same code page.
    pub fn with_code_page_mark(mut self, mark: Option<u8>) -> Self {
        mark.filter(|_| self.format.is_dbf()).inspect(|mark| dbf::set_code_page_mark(&mut self.table, *mark));
        self
    }

    /// Whether the file is this table, with no record.
    pub fn is_at(&self, os: &dyn Os, path: &Path) -> bool {
        let (found, own) = (read_file(os, path, self.table.len() as u64), &self.table);
        found.is_ok_and(|found| found.get(..1) == own.get(..1) && found.get(DATED_BYTES..) == own.get(DATED_BYTES..))
    }

    /// `orders.tmp` must not cost `orders.dbf` its memos or its index.
    fn check_place(&self, os: &dyn Os, path: &Path) -> Result<()> {
        if let Some(extension) = RESERVED_EXTENSIONS.iter().find(|it| paths::has_extension(path, it)) {
            fail!(DEUCE_CANNOT_CREATE, "{} cannot be a table: .{extension} marks another kind of file", path.display());
        }
        super::refuse_own_file(os, path)?;
        let Some(owner) = namesake_of(os, path, self.format) else { return Ok(()) };
        let memo = self.memo.as_ref().map(|_| self.format.memo_format().extension());
        let mut files =
            memo.into_iter().chain([self.format.own_index_extension()]).map(|it| paths::sibling(os, path, it));
        let Some(file) = files.find(|file| os.stat(file).is_ok()) else { return Ok(()) };
        let (path, file, owner) = (path.display(), file.display(), owner.display());
        fail!(DEUCE_CANNOT_CREATE, "{path} would replace {file}, which goes with {owner}; choose another name")
    }

    fn dated(&self, os: &dyn Os) -> Result<Vec<u8>> {
        let mut file = MemoryFile { name: String::new(), content: self.table.clone() };
        if self.format.is_dbf() {
            dbf::write_date(&mut file, today(os))?;
        } else if self.binding.is_some() {
            adt::write_binding(&mut file, self.binding.as_ref())?;
        }
        Ok(file.content)
    }

    pub fn of_layout(layout: &Layout, first_auto_inc: u32, memo_block_size: u32) -> Result<Self> {
        let has_memo = layout.fields.iter().any(|field| field.kind.is_memo());
        let format = layout.format;
        let create = if format.is_dbf() { dbf::create_empty } else { adt::create_with_first_auto_inc };
        let memo = has_memo.then(|| format.memo_format().create(memo_block_size));
        Ok(Self {
            format,
            never_replaces: false,
            binding: None,
            table: create(layout, first_auto_inc)?,
            memo: memo.transpose()?,
        })
    }
}

impl Database {
    /// `None` for an ADT.
    pub fn code_page_mark(&mut self, id: CursorId) -> Result<Option<u8>> {
        let Parts { store, table, .. } = self.parts(id)?;
        let read = || store.read(table.unit, |pages, _| dbf::read_code_page_mark(&mut pages.file(table.data)));
        table.layout.format.is_dbf().then(read).transpose()
    }

    /// Opens a table's file so that nobody else can, once the journal has no more to say about it.
    pub fn seize(&mut self, path: &Path) -> Result<Seized> {
        super::refuse_own_file(&**self.store.os(), path)?;
        self.release_relative(path);
        self.end_rest(path);
        if self.is_open(path) {
            fail!(DEUCE_OPEN_MODE_CONFLICT, "{} is open on this connection", path.display());
        }
        let file = DiskFile::open(&**self.store.os(), path, Access::Write)?;
        lock_open(&self.store, &file, true)?;
        self.store.lock()?.checkpoint()?;
        // A table whose rewriting cannot be finished can still be removed.
        rework::resume(&mut self.store, &file, false).or_else(|error| error.found_in_content().map(drop))?;
        Ok(Seized { file, os: self.store.os().clone() })
    }

    /// Replaces any table of that name, with its memo file and its own index, unless `files` forbids it.
    pub fn create_table(&mut self, path: &Path, files: &NewFiles) -> Result<()> {
        files.check_place(&**self.store.os(), path)?;
        match if files.never_replaces { Ok(()) } else { self.remove_table(path, &[]) } {
            Err(error) if error.code != DEUCE_NO_SUCH_FILE => return Err(error),
            _ => {}
        }
        let mut store = self.store.lock()?;
        store.checkpoint()?;
        let os = &**store.os();
        if os.stat(path).is_ok() {
            fail!(DEUCE_OPEN_MODE_CONFLICT, "another user is creating {}", path.display());
        }
        remove_if_present(os, &paths::sibling(os, path, files.format.own_index_extension()))?;
        if files.format.is_dbf() {
            remove_if_present(os, &marker_path(os, path))?;
            files.binding.iter().try_for_each(|binding| write_marker(os, path, Some(binding)))?;
        }
        sync_folder_of(os, path)?;
        if let Some(memo) = &files.memo {
            replace_file(os, &paths::sibling(os, path, files.format.memo_format().extension()), Access::Create, memo)?;
        }
        store.bypass(|| replace_file(os, path, Access::Create, &files.dated(os)?))
    }

    /// The table goes first, so that a crash cannot leave it without its other files.
    pub fn remove_table(&mut self, path: &Path, index_files: &[PathBuf]) -> Result<()> {
        index_files
            .iter()
            .try_for_each(|index| super::received::refuse_others_file(&**self.store.os(), path, index))?;
        let file = self.seize(path)?;
        let (os, format) = (&**self.store.os(), format_of(&file.file)?);
        remove_if_present(os, path)?;
        drop(file);
        rework::discard(os, path);
        sync_folder_of(os, path)?;
        let spared = namesake_of(os, path, format).map(|owner| companions_of(os, &owner, format)).unwrap_or_default();
        let companions = companions_of(os, path, format);
        let mut own = companions.iter().chain(index_files).filter(|file| !spared.contains(file));
        own.try_for_each(|file| remove_if_present(os, file))
    }
}

/// The files that belong to a table by their names, whether or not they exist.
pub fn companions_of(os: &dyn Os, table: &Path, format: TableFormat) -> Vec<PathBuf> {
    let siblings = format.companion_extensions().iter().map(|extension| paths::sibling(os, table, extension));
    siblings.chain(format.is_dbf().then(|| marker_path(os, table))).collect()
}

/// A table that nobody else can open while this lasts.
pub struct Seized {
    file: DiskFile,
    os: Arc<dyn Os>,
}

impl Seized {
    pub fn file(&self) -> &DiskFile {
        &self.file
    }

    pub fn is_dbf(&self) -> Result<bool> {
        format_of(&self.file).map(TableFormat::is_dbf)
    }

    /// Hands the table over to another store, atomically.
    pub fn bind(&self, binding: Option<&Binding>) -> Result<()> {
        write_binding(&*self.os, &self.file, binding)
    }
}
