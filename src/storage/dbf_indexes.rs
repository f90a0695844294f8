//! The index files of a DBF as wholes: locking them as other xBase programs do, replacing them, and removing them.

use std::path::{Path, PathBuf};

use super::compatible::shows_openings;
use super::store::{Draft, FileId, Latch, Pages, Store};
use super::table::{OPEN_LOCK, Table};
use crate::codes::{AE_INDEX_EXISTS, AE_INDEX_SHARED, DEUCE_NO_SUCH_FILE};
use crate::error::Result;
use crate::fail;
use crate::format::btree::Entries;
use crate::format::index::{Format, IndexFile, NTX_NAME_LIMIT, TagSpec};
use crate::format::{MemoryFile, TableFormat, dbf};
use crate::os::{Access, DiskFile, Sharing, paths, remove_if_present, replace_file, sync_folder_of};

const CLIPPER_LATCH: Latch = Latch { offset: 1_000_000_000, binds_readers: true };
const FOX_LATCH: Latch = Latch { offset: 0x7FFF_FFFE, binds_readers: true };

/// Each opener holds a shared lock, so that nobody replaces a file that another still maintains.
pub fn lock_index(store: &Store, file: &DiskFile, sharing: Sharing) -> Result<()> {
    if file.try_lock(OPEN_LOCK, 1, sharing)? {
        if sharing == Sharing::Exclusive {
            store.note_takeover();
        }
        if !shows_openings(&**store.os(), store.settings(), file) || file.try_lock_opening(sharing)? {
            return Ok(());
        }
        file.unlock(OPEN_LOCK, 1);
    }
    let how = if sharing == Sharing::Shared { " exclusively" } else { ", so it cannot be replaced or removed" };
    fail!(AE_INDEX_SHARED, "{} is open elsewhere{how}", file.path().display())
}

impl Table {
    pub(super) fn latch_indexes(&self, store: &mut Store) -> Result<()> {
        let latch = if self.layout.format == TableFormat::Ntx { CLIPPER_LATCH } else { FOX_LATCH };
        let is_exposed = store.is_exposed(self.unit);
        self.indexes.iter().filter(|_| is_exposed).try_for_each(|index| store.set_latch(index.file, latch))
    }

    /// Another program writes a record before it changes the keys, and keeps it locked over both.
    pub(super) fn is_in_flux(&self, pages: &mut Pages, number: u32) -> Result<bool> {
        let disk = pages.disk(self.data)?;
        Ok(self.locks.is_free(disk, super::locks::record_range(number)) == Ok(false))
    }

    /// The file for a tag that nobody has named one for. An NTX holds one tag, so each needs its own.
    pub(super) fn default_index_path(&self, store: &Store, tag: &str) -> Result<PathBuf> {
        if self.layout.format != TableFormat::Ntx {
            return Ok(self.own_index_path(store));
        }
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let tag: String = tag.chars().map(|it| if it.is_alphanumeric() || it == '-' { it } else { '_' }).collect();
        let name = if tag.len() <= NTX_NAME_LIMIT { format!("{stem}_{tag}.ntx") } else { format!("{tag}.ntx") };
        let path = paths::resolve(&**store.os(), paths::folder_of(&self.path), &name);
        if tag.len() > NTX_NAME_LIMIT && store.os().stat(&path).is_ok() && self.index_file(&path).is_err() {
            fail!(AE_INDEX_EXISTS, "{} exists, and may be the index of another table", path.display());
        }
        Ok(path)
    }

    /// Other programs refuse an index file without a tag, so the file appears with its first.
    pub(super) fn write_index_file(
        &mut self,
        draft: &mut Draft,
        (path, format): (&Path, Format),
        spec: TagSpec,
        entries: &Entries,
    ) -> Result<()> {
        let mut file = MemoryFile { name: path.display().to_string(), content: Vec::new() };
        let tag = IndexFile::create(&mut file, format, 0)?.add_tag(&mut file, spec)?;
        tag.tree.insert_all(&mut file, entries)?;
        self.check_replaceable(draft, path, format)?;
        let was_permanent = self.indexes.iter().find(|index| index.path == path).map(|index| index.is_permanent);
        self.seize_index(draft, path)?;
        let replaced = replace_file(&**draft.os(), path, Access::Create, &file.content);
        // What was open must go on being maintained, also if it could not be replaced.
        replaced.and(was_permanent.map_or(Ok(()), |it| self.open_indexes(draft, &[path.to_owned()], it)))
    }

    /// A mistaken name must not cost a table or a file of many tags.
    fn check_replaceable(&self, store: &Store, path: &Path, format: Format) -> Result<()> {
        if paths::has_extension(path, format.extension()) || store.os().stat(path).is_err() {
            return Ok(());
        }
        let disk = DiskFile::open(&**store.os(), path, Access::Read)?;
        match IndexFile::read(&mut super::direct_file::DirectFile::new(&disk)?, self.layout.format) {
            Ok(found) if found.format == format => Ok(()),
            _ => {
                fail!(AE_INDEX_EXISTS, "{} exists and is no index of this kind, so it is not replaced", path.display())
            }
        }
    }

    pub(super) fn remove_index_file(&mut self, draft: &mut Draft, path: &Path) -> Result<()> {
        self.seize_index(draft, path)?;
        if let Err(error) = remove_if_present(&**draft.os(), path) {
            return self.open_indexes(draft, &[path.to_owned()], false).and(Err(error));
        }
        sync_folder_of(&**draft.os(), path)?;
        if path == self.own_index_path(draft) { self.announce_index(draft, false) } else { Ok(()) }
    }

    /// Makes sure that nobody has the file open, and that the journal no longer speaks of it.
    fn seize_index(&mut self, draft: &mut Draft, path: &Path) -> Result<()> {
        draft.checkpoint()?;
        let Ok(file) = self.index_file(path) else {
            return match DiskFile::open(&**draft.os(), path, Access::Write) {
                Err(error) if error.code == DEUCE_NO_SUCH_FILE => Ok(()),
                disk => lock_index(draft, &disk?, Sharing::Exclusive),
            };
        };
        let disk = draft.disk(file)?;
        disk.unlock(OPEN_LOCK, 1);
        if let Err(error) = lock_index(draft, disk, Sharing::Exclusive) {
            return lock_index(draft, disk, Sharing::Shared).and(Err(error));
        }
        self.forget_index(draft, file);
        Ok(())
    }

    pub(super) fn forget_index(&mut self, store: &mut Store, file: FileId) {
        self.indexes.retain(|index| index.file != file);
        self.orders.retain(|order| order.file != file);
        store.close_file(self.unit, file);
    }

    /// Has the header tell other programs whether to open a structural index.
    pub(super) fn announce_index(&self, draft: &mut Draft, exists: bool) -> Result<()> {
        if self.layout.format.is_adt() || !draft.disk(self.data)?.is_writable() {
            return Ok(());
        }
        dbf::announce_index(&mut draft.pages(self.unit)?.file(self.data), exists)
    }
}
