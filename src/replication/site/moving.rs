//! Giving a table's files other names or another folder, and letting go of files.
//!
//! Several files cannot be renamed in one step, so they are copied, one commit of the dictionary turns to the copies,
//! and the originals are deleted. A crash at any point leaves the table whole, with at most some spare files.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::Listed;
use super::numbering::count_past_free_rows;
use super::opening::free_tables_beside;
use super::{Site, refuse_neighbours_file};
use crate::codes::{
    AE_CONCURRENT_PROBLEM, AE_DD_REQUEST_NOT_COMPLETED, AE_FREETABLEFAILED, AE_TABLE_NOT_EXCLUSIVE,
    DEUCE_CANNOT_CREATE, DEUCE_OPEN_MODE_CONFLICT,
};
use crate::dictionary::Dictionary;
use crate::error::{Error, Result};
use crate::fail;
use crate::os::paths::{folder_of, resolve, with_suffix};
use crate::os::{Access, DiskFile, Os, copy_permissions, remove_if_present, sync_folder_of};
use crate::storage::store::Store;
use crate::storage::{
    Database, Seized, Settings, companions_of, namesake_of, read_binding, refuse_others_file, refuse_own_file,
    write_binding,
};

const COPY_BYTES: usize = 1 << 20;
const DRAFT_SUFFIX: &str = ".moving";

/// Where a table's files are to go.
pub enum Move<'m> {
    Nowhere,
    /// The table and the files that share its stem get this one.
    ToStem(&'m str),
    /// They go to this folder, and so do the index files named.
    ToFolder(&'m Path, &'m [PathBuf]),
    /// One index file goes to a folder.
    IndexFile(&'m Path, &'m Path),
}

impl Site {
    /// Nobody may have the table open. `edit` is part of the same commit, and is also tried beforehand.
    pub fn move_table(&mut self, name: &str, to: Move, edit: &dyn Fn(&mut Dictionary) -> Result<()>) -> Result<()> {
        let (view, os) = (self.view()?, self.os().clone());
        edit(&mut Dictionary::clone(&view.dictionary))?;
        let format = self.describe_table(name).map_err(in_use)?.0.format;
        let seized = self.seize_listed(view.table(name)?)?;
        // Its list of index files cannot change now.
        let view = self.view()?;
        let table = view.table(name)?;
        if let Some(other) = namesake_of(&*os, &table.path, format).filter(|_| !matches!(to, Move::Nowhere)) {
            fail!(AE_DD_REQUEST_NOT_COMPLETED, "table \"{name}\" may share files with {}, and stays", other.display());
        }
        let mut own = companions_of(&*os, &table.path, format);
        own.push(table.path.clone());
        let pairs = plan(&*os, table, &own, &to)?;
        for (old, new) in &pairs {
            self.require_vacant(new)?;
            refuse_neighbours_file(&*os, self.path(), new)?;
            if !own.contains(old) {
                refuse_others_file(&*os, &table.path, new)?;
            }
            if !own.contains(old) && self.owns_file(new, Some(&table.path))? {
                fail!(AE_DD_REQUEST_NOT_COMPLETED, "{} would be taken for a file of another table", new.display());
            }
        }
        let placed = |old: &Path| pairs.iter().find(|(from, _)| from == old).map(|(_, new)| new.as_path());
        if let Some(new) = placed(&table.path) {
            refuse_own_file(&*os, new)?;
            // A stray memo file or index would be taken for the table's.
            companions_of(&*os, new, format).iter().try_for_each(|file| self.require_vacant(file))?;
        }
        let binding = self.keeper.binding_for(placed(&table.path).unwrap_or(&table.path), table.entry.object_id);
        let stored = |old: &Path| placed(old).map(|new| self.store().name_of(new));
        let (path, indexes): (_, Vec<_>) =
            (stored(&table.path), table.index_files.iter().map(|it| stored(it)).collect());

        let (mut litter, mut is_committing) = (Vec::new(), false);
        let mut switch = || {
            for (old, new) in &pairs {
                litter.push(with_suffix(new, DRAFT_SUFFIX));
                copy(&*os, if *old == table.path { Some(seized.file()) } else { None }, old, new)?;
                // Neither journal may still speak of an earlier file of this name.
                free_tables_beside(self.store(), new)?.map_or(Ok(()), |mut free| free.flush())?;
            }
            self.database.flush()?;
            self.change(|dictionary| {
                dictionary.set_table_files(name, path.as_deref(), &indexes)?;
                edit(dictionary)?;
                for (_, new) in &pairs {
                    if os.stat(new).is_ok() {
                        fail!(AE_CONCURRENT_PROBLEM, "another user has created {}", new.display());
                    }
                    let renamed = os.rename(&with_suffix(new, DRAFT_SUFFIX), new);
                    renamed.map_err(|cause| Error::file(DEUCE_CANNOT_CREATE, "create", new, &cause))?;
                    litter.push(new.clone());
                    sync_folder_of(&*os, new)?;
                }
                if let Some(new) = placed(&table.path) {
                    write_binding(&*os, &DiskFile::open(&*os, new, Access::Write)?, Some(&binding))?;
                }
                is_committing = true;
                Ok(())
            })
        };
        if let Err(error) = switch() {
            // A commit that failed may yet be found whole, and then needs the copies.
            litter.iter().filter(|_| !is_committing).for_each(|file| drop(os.remove(file)));
            return Err(error);
        }
        // The table goes first, since without its marker a DBF would be free.
        let removed = pairs.iter().rev().try_for_each(|(old, _)| remove_if_present(&*os, old));
        removed.map_err(|error| error.within("the table was moved, but an old file is left"))
    }

    fn require_vacant(&mut self, path: &Path) -> Result<()> {
        let is_listed = self.view()?.tables.iter().any(|table| table.path == path);
        if is_listed || self.os().stat(path).is_ok() {
            fail!(AE_DD_REQUEST_NOT_COMPLETED, "{} exists already, or is another table's", path.display());
        }
        Ok(())
    }

    fn seize_listed(&mut self, table: &Listed) -> Result<Seized> {
        let seized = self.seize(&table.path).map_err(in_use)?;
        if self.view()?.table(&table.entry.name)?.path != table.path {
            fail!(AE_CONCURRENT_PROBLEM, "table \"{}\" was moved meanwhile", table.entry.name);
        }
        Ok(seized)
    }

    /// Drops what the dictionary says of a tag that was deleted, if the file is one of its tables.
    pub fn follow_deleted_index(&mut self, table: &Path, tag: &str) -> Result<()> {
        let view = self.view()?;
        let Some(name) = view.table_at(table).map(|table| &table.entry.name) else { return Ok(()) };
        let mut after = Dictionary::clone(&view.dictionary);
        after.forget_index(name, tag)?;
        if after != *view.dictionary {
            self.change(|dictionary| dictionary.forget_index(name, tag))?;
        }
        self.record_structure(table)
    }

    /// The file no longer opens with the table, which nobody may have open. `edit` is part of the same commit.
    pub fn remove_index_file(
        &mut self,
        name: &str,
        file: &Path,
        deletes: bool,
        edit: &dyn Fn(&mut Dictionary) -> Result<()>,
    ) -> Result<()> {
        let view = self.view()?;
        let table = view.table(name)?;
        let _seized = self.seize_listed(table)?;
        self.change(|dictionary| {
            let spellings = table.entry.index_files.iter().zip(&table.index_files).filter(|(_, path)| *path == file);
            spellings.for_each(|(spelling, _)| dictionary.remove_index_file(name, spelling));
            edit(dictionary)
        })?;
        if deletes { remove_if_present(&**self.os(), file) } else { Ok(()) }
    }
}

fn in_use(error: Error) -> Error {
    if error.code == DEUCE_OPEN_MODE_CONFLICT { Error { code: AE_TABLE_NOT_EXCLUSIVE, ..error } } else { error }
}

/// Each file that exists and is to move, with its new path. The table comes last, as it does in `own`.
fn plan(os: &dyn Os, table: &Listed, own: &[PathBuf], to: &Move) -> Result<Vec<(PathBuf, PathBuf)>> {
    let name_of = |file: &Path| file.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let into = |folder: &Path, file: &PathBuf| (file.clone(), resolve(os, folder, &name_of(file)));
    let mut pairs: Vec<_> = match *to {
        Move::Nowhere => Vec::new(),
        Move::ToStem(stem) => {
            if stem.contains(['/', '\\', ':', '*', '?', '"', '<', '>', '|']) {
                fail!(AE_DD_REQUEST_NOT_COMPLETED, "{stem:?} cannot name a file; keep the name of the table's file");
            }
            let old_length = table.path.file_stem().unwrap_or_default().to_string_lossy().chars().count();
            let renamed =
                |file: &PathBuf| stem.chars().chain(name_of(file).chars().skip(old_length)).collect::<String>();
            own.iter().map(|file| (file.clone(), resolve(os, folder_of(file), &renamed(file)))).collect()
        }
        Move::ToFolder(folder, indexes) => {
            indexes.iter().filter(|file| !own.contains(file)).chain(own).map(|file| into(folder, file)).collect()
        }
        Move::IndexFile(file, _) if own.iter().any(|it| it == file) => {
            fail!(AE_DD_REQUEST_NOT_COMPLETED, "{} is found by its table's name, and moves only with it", name_of(file))
        }
        Move::IndexFile(file, folder) => vec![into(folder, &file.to_owned())],
    };
    pairs.retain(|(old, new)| old != new && os.stat(old).is_ok());
    Ok(pairs)
}

/// To the draft of `new`. A file that is seized is read through the handle that holds its lock.
fn copy(os: &dyn Os, open: Option<&DiskFile>, old: &Path, new: &Path) -> Result<()> {
    let opened;
    let from = match open {
        Some(file) => file,
        None => {
            opened = DiskFile::open(os, old, Access::Read)?;
            &opened
        }
    };
    let draft = with_suffix(new, DRAFT_SUFFIX);
    remove_if_present(os, &draft)?;
    let (to, size, mut buffer) = (DiskFile::open(os, &draft, Access::Create)?, from.size()?, vec![0; COPY_BYTES]);
    copy_permissions(os, old, &draft)?;
    for offset in (0..size).step_by(COPY_BYTES) {
        let piece = &mut buffer[..(size - offset).min(COPY_BYTES as u64) as usize];
        from.read_exact_at(offset, piece)?;
        to.write_at(offset, piece)?;
    }
    to.sync()
}

/// Takes the binding off a table whose dictionary is gone, or does not list this file.
pub fn free_table(os: Arc<dyn Os>, settings: Arc<Settings>, path: &Path) -> Result<()> {
    let free = || {
        let Some(binding) = read_binding(&*os, path)? else { return Ok(()) };
        let add = resolve(&*os, folder_of(path), &binding.dictionary);
        crate::replication::backup::refuse_parked(&*os, &add)?;
        let is_gone = |file: &Path| os.stat(file).is_err_and(|cause| cause.kind() == ErrorKind::NotFound);
        if !is_gone(&add) {
            if let Some(name) = Site::open(os.clone(), settings.clone(), &add)?.table_at(path)? {
                fail!(AE_FREETABLEFAILED, "it is table \"{name}\" of {}; remove it there", add.display());
            }
        } else if !is_gone(&add.with_extension("journal")) {
            // Commits that its journal still holds belong in the table.
            Store::attach(os.clone(), settings.clone(), &add.with_extension(""))?.lock()?.checkpoint()?;
        }
        let mut database = Database::for_folder(os.clone(), settings.clone(), folder_of(path))?;
        database.seize(path)?.bind(None)?;
        count_past_free_rows(&mut database, path)
    };
    let place = format!("{} cannot be freed", path.display());
    free().map_err(|error: Error| Error { code: AE_FREETABLEFAILED, ..error.within(place) })
}
