//! Work on whole tables that nobody has open: making, binding and removing their files.

use std::path::{Path, PathBuf};

use super::table::lock_open;
use super::{Database, rework};
use crate::codes::{DEUCE_NO_SUCH_FILE, DEUCE_OPEN_MODE_CONFLICT};
use crate::error::Result;
use crate::fail;
use crate::format::adt::{self, Binding};
use crate::format::{Layout, MemoryFile, adm};
use crate::os::{Access, DiskFile, Os, paths, read_file, remove_if_present, replace_file, sync_folder_of};
use crate::value::CodePage;

/// The content of a new table's files.
pub struct NewFiles {
    table: MemoryFile,
    memo: Option<Vec<u8>>,
}

impl NewFiles {
    /// `fields` is in the vendor's form.
    pub fn new(fields: &str, code_page: CodePage, memo_block_size: u32) -> Result<Self> {
        let (layout, first_auto_inc) = Layout::parse_with_first_auto_inc(fields, code_page)?;
        Self::of_layout(&layout, first_auto_inc, memo_block_size)
    }

    /// Whether the file is this table, with no record.
    pub fn is_at(&self, os: &dyn Os, path: &Path) -> bool {
        read_file(os, path, self.table.content.len() as u64).is_ok_and(|content| content == self.table.content)
    }

    pub fn of_layout(layout: &Layout, first_auto_inc: u32, memo_block_size: u32) -> Result<Self> {
        let has_memo = layout.fields.iter().any(|field| field.kind.is_memo());
        Ok(Self {
            table: MemoryFile {
                name: String::new(),
                content: adt::create_with_first_auto_inc(layout, first_auto_inc)?,
            },
            memo: has_memo.then(|| adm::create(memo_block_size)).transpose()?,
        })
    }
}

impl Database {
    /// Opens a table's file so that nobody else can, once the journal has no more to say about it.
    pub fn seize(&mut self, path: &Path) -> Result<Seized> {
        if self.is_open(path) {
            fail!(DEUCE_OPEN_MODE_CONFLICT, "{} is open on this connection", path.display());
        }
        let file = DiskFile::open(&**self.store.os(), path, Access::Write)?;
        lock_open(&file, true)?;
        self.store.lock()?.checkpoint()?;
        // A table whose rewriting cannot be finished can still be removed.
        rework::resume(&mut self.store, &file, false).or_else(|error| error.found_in_content().map(drop))?;
        Ok(Seized(file))
    }

    /// Replaces any table of that name, with its memo file and its own index.
    pub fn create_table(&mut self, path: &Path, files: &NewFiles) -> Result<()> {
        match self.remove_table(path, &[]) {
            Err(error) if error.code != DEUCE_NO_SUCH_FILE => return Err(error),
            _ => {}
        }
        let mut store = self.store.lock()?;
        store.checkpoint()?;
        let os = &**store.os();
        if os.stat(path).is_ok() {
            fail!(DEUCE_OPEN_MODE_CONFLICT, "another user is creating {}", path.display());
        }
        remove_if_present(os, &paths::sibling(os, path, "adi"))?;
        sync_folder_of(os, path)?;
        if let Some(memo) = &files.memo {
            replace_file(os, &paths::sibling(os, path, "adm"), Access::Create, memo)?;
        }
        store.bypass(|| replace_file(os, path, Access::Create, &files.table.content))
    }

    /// The table goes first, so that a crash cannot leave it without its other files.
    pub fn remove_table(&mut self, path: &Path, index_files: &[PathBuf]) -> Result<()> {
        let file = self.seize(path)?;
        let os = &**self.store.os();
        remove_if_present(os, path)?;
        drop(file);
        rework::discard(os, path);
        sync_folder_of(os, path)?;
        let own = ["adm", "adi"].map(|extension| paths::sibling(os, path, extension));
        own.iter().chain(index_files).try_for_each(|path| remove_if_present(os, path))
    }
}

/// A table that nobody else can open while this lasts.
pub struct Seized(DiskFile);

impl Seized {
    /// Hands the table over to another store. The header is one block, so the change is atomic.
    pub fn bind(&self, binding: Option<&Binding>) -> Result<()> {
        let mut header = MemoryFile { name: self.0.path().display().to_string(), content: vec![0; 400] };
        self.0.read_exact_at(0, &mut header.content)?;
        adt::write_binding(&mut header, binding)?;
        self.0.write_at(0, &header.content)?;
        self.0.sync()
    }
}
