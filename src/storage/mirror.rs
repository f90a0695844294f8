//! Copies of a store's files that are made while others write, and end as one commit left them.
//!
//! 1. Each file is read in pieces, with no lock. A piece may be torn, or newer than its neighbours.
//! 2. After each piece, the commits applied since the last are written to the copies too, which mends that.
//! 3. Only the last of those steps needs the commit lock.
//! 4. Whatever changes a table outside the journal needs it exclusively, so the tables are kept open.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::create::companions_of;
use super::direct_file::DirectFile;
use super::marker::format_of;
use super::rework;
use super::store::{Bookmark, Locked, Store};
use super::table::{lock_open, open_existing};
use crate::codes::AE_NO_MEMO_FILE;
use crate::error::Result;
use crate::fail;
use crate::format::{Header, TableFormat};
use crate::os::{Access, DiskFile, Os, paths, remove_if_present};

/// Attempts to copy beside the writers. After these, they wait for the whole copy.
const ATTEMPTS: usize = 3;
const PIECE_BYTES: u64 = 1 << 20;

/// Gives `each` the first `size` bytes of a file, or as many as it has, in pieces with their offsets.
pub fn read_pieces(file: &DiskFile, size: u64, mut each: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
    let mut piece = vec![0; size.min(PIECE_BYTES) as usize];
    (0..size).step_by(PIECE_BYTES as usize).try_for_each(|offset| {
        let count = file.read_at(offset, &mut piece[..(size - offset).min(PIECE_BYTES) as usize])?;
        each(offset, &piece[..count])
    })
}

/// The copy is its owner's alone, since the original may be. It is not synced.
pub fn copy_file(os: &dyn Os, original: &DiskFile, size: u64, to: &Path) -> Result<DiskFile> {
    let copy = DiskFile::open(os, to, Access::CreatePrivate)?;
    read_pieces(original, size, |offset, piece| copy.write_at(offset, piece))?;
    copy.set_size(size)?;
    Ok(copy)
}

/// Those of a table's files that exist, the table's own first.
pub fn files_of(os: &dyn Os, table: &Path, index_files: &[PathBuf]) -> Vec<PathBuf> {
    let mut files = vec![table.to_owned()];
    let format = DiskFile::open(os, table, Access::Read).and_then(|file| format_of(&file)).unwrap_or_default();
    for file in companions_of(os, table, format).iter().chain(index_files) {
        let is_absent = os.stat(file).is_err_and(|cause| cause.kind() == std::io::ErrorKind::NotFound);
        if !is_absent && !files.contains(file) {
            files.push(file.clone());
        }
    }
    files
}

/// Where each original is copied to.
pub type Places = BTreeMap<PathBuf, PathBuf>;

#[derive(Default)]
pub struct Mirror {
    /// By their names in the journal: each copy, and the identity of its original.
    copies: BTreeMap<String, (PathBuf, u64)>,
    /// Up to where the copies have the commits. `None` when some were missed.
    bookmark: Option<Bookmark>,
    tables: BTreeMap<PathBuf, DiskFile>,
}

impl Mirror {
    /// Keeps exclusive openers away from a table, for as long as this lasts. One whose files are not all known
    /// and present is refused.
    pub fn hold(&mut self, store: &mut Store, table: &Path, format: Option<TableFormat>) -> Result<()> {
        if !self.tables.contains_key(table) {
            let file = open_existing(store, table)?;
            lock_open(store, &file, false)?;
            // A process may have died while it packed the table.
            rework::resume(store, &file, false)?;
            let Header { layout, memo_format, .. } =
                Header::read(&mut DirectFile::new(&file)?, store.settings().ansi, format)?;
            let memos = paths::sibling(&**store.os(), table, memo_format.extension());
            if layout.fields.iter().any(|field| field.kind.is_memo()) && store.os().stat(&memos).is_err() {
                fail!(AE_NO_MEMO_FILE, "the memo file {} is missing", memos.display());
            }
            self.tables.insert(table.to_owned(), file);
        }
        Ok(())
    }

    /// Does nearly all the work, while writers go on.
    pub fn start(&mut self, store: &mut Store, places: &Places) -> Result<()> {
        for _ in 0..ATTEMPTS {
            self.bookmark = Some(store.bookmark()?);
            self.copies.clear();
            places.iter().try_for_each(|(path, place)| self.add(store, path, place))?;
            if self.bookmark.is_some() {
                break;
            }
        }
        Ok(())
    }

    fn add(&mut self, store: &mut Store, path: &Path, place: &Path) -> Result<()> {
        let original = DiskFile::open(&**store.os(), path, Access::Read)?;
        let (copy, stat) = (DiskFile::open(&**store.os(), place, Access::CreatePrivate)?, original.stat()?);
        self.copies.insert(store.name_of(path), (place.to_owned(), stat.identity));
        let mut piece = vec![0; stat.size.min(PIECE_BYTES) as usize];
        for offset in (0..stat.size).step_by(PIECE_BYTES as usize) {
            if self.bookmark.is_none() {
                break;
            }
            let count = original.read_at(offset, &mut piece)?;
            copy.write_at(offset, &piece[..count])?;
            self.catch_up(store)?;
        }
        Ok(())
    }

    fn catch_up(&mut self, store: &mut Store) -> Result<()> {
        let (os, copies) = (store.os().clone(), &self.copies);
        let mut open: Option<DiskFile> = None;
        let write = |name: &str, offset: u64, bytes: &[u8]| {
            let Some((place, _)) = copies.get(name) else { return Ok(()) };
            let copy = match open.take().filter(|copy| copy.path() == place) {
                Some(copy) => copy,
                None => DiskFile::open(&*os, place, Access::Write)?,
            };
            open.insert(copy).write_at(offset, bytes)
        };
        if let Some(from) = self.bookmark {
            self.bookmark = store.follow(from, write)?;
        }
        Ok(())
    }

    /// Makes the copies equal to their originals, which may be others than at the start. Nothing is synced.
    pub fn finish(mut self, store: &mut Locked, places: &Places) -> Result<()> {
        store.settle()?;
        self.catch_up(store)?;
        let os = &**store.os();
        for (path, place) in places {
            let original = DiskFile::open(os, path, Access::Read)?;
            let stat = original.stat()?;
            let known = self.copies.remove(&store.name_of(path));
            if self.bookmark.is_some() && known.is_some_and(|(_, identity)| identity == stat.identity) {
                // A commit that failed may have grown the original for a moment.
                DiskFile::open(os, place, Access::Write)?.set_size(stat.size)?;
            } else {
                copy_file(os, &original, stat.size, place)?;
            }
        }
        self.copies.values().try_for_each(|(place, _)| remove_if_present(os, place))
    }
}
