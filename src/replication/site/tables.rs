//! The dictionary's tables: adding, removing and checking them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Site;
use super::files::Listed;
use super::opening::{free_tables_beside, seize};
use crate::codes::{
    AE_CANNOT_OPEN_DATABASE_TABLE, AE_DD_REQUEST_NOT_COMPLETED, DEUCE_CANNOT_OPEN, DEUCE_WRONG_DICTIONARY,
};
use crate::dictionary::Dictionary;
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Binding, Layout};
use crate::os::paths::{folder_of, resolve, resolve_given, sibling};
use crate::replication::backup::refuse_incomplete;
use crate::storage::{CursorId, Finding, NewFiles, OpenOptions, OrderInfo, Seized, claim_on, refuse_others_file};

impl Site {
    /// The name of the table in this file.
    pub fn table_at(&mut self, path: &Path) -> Result<Option<String>> {
        Ok(self.view()?.table_at(path).map(|table| table.entry.name.clone()))
    }

    pub fn open_table(&mut self, name: &str, options: OpenOptions) -> Result<CursorId> {
        self.auto_create(name)?;
        self.auto_create_relatives(name)?;
        self.keeper.open_table(&mut self.database, name, options)
    }

    pub fn describe_table(&mut self, name: &str) -> Result<(Arc<Layout>, Vec<OrderInfo>)> {
        let view = self.view()?;
        let open = self.database.cursor_on(&view.table(name)?.path);
        let cursor =
            open.map_or_else(|| self.open_table(name, OpenOptions { read_only: true, ..OpenOptions::default() }), Ok)?;
        let described = self.database.facts(cursor).and_then(|facts| Ok((facts.layout, self.database.orders(cursor)?)));
        open.map_or_else(|| self.database.close(cursor), |_| Ok(())).and(described)
    }

    fn binding_for(&self, table: &Path, object_id: u32) -> Binding {
        self.keeper.binding_for(table, object_id)
    }

    pub(super) fn bound_id(&self, table: &Path) -> Result<Option<u32>> {
        self.keeper.bound_id(&**self.os(), table)
    }

    pub(super) fn seize(&mut self, table: &Path) -> Result<Seized> {
        seize(&mut self.database, table)
    }

    /// A relative `file` starts at the dictionary's folder, and the index files at the table's. Of `how`, the format and
    /// the character set count.
    pub fn add_table(
        &mut self,
        name: &str,
        file: &str,
        how: OpenOptions,
        index_files: &[&str],
        comment: &str,
    ) -> Result<()> {
        let os = self.os().clone();
        let mut path = resolve_given(&*os, self.store().folder(), file);
        if path.extension().is_none() {
            path = sibling(&*os, &path, how.format.unwrap_or_default().table_extension());
        }
        let mut indexes: Vec<PathBuf> = Vec::new();
        for index in index_files.iter().map(|file| resolve_given(&*os, folder_of(&path), file)) {
            os.stat(&index).map_err(|cause| Error::file(DEUCE_CANNOT_OPEN, "open", &index, &cause))?;
            refuse_others_file(&*os, &path, &index)?;
            indexes.push(index);
        }
        let stored: Vec<_> = [&path].into_iter().chain(&indexes).map(|path| self.store().name_of(path)).collect();
        let list = |dictionary: &mut Dictionary| {
            let entry = dictionary.add_table(name, &stored[0], how.oem, comment)?;
            how.format.filter(|format| format.is_dbf()).map_or(Ok(()), |it| dictionary.set_table_format(name, it))?;
            stored[1..].iter().try_for_each(|index| dictionary.add_index_file(name, index)).map(|()| entry.object_id)
        };
        list(&mut Dictionary::clone(&*self.dictionary()?))?;
        self.require_unlisted(&path)?;
        refuse_incomplete(&*os, &path)?;
        free_tables_beside(self.store(), &path)?.map_or(Ok(()), |mut free| free.flush())?;
        self.bound_id(&path)?;
        let trial = self.database.open(&path, OpenOptions { read_only: true, exclusive: false, ..how })?;
        let opened = self.database.open_listed_indexes(trial, &indexes);
        let opened = opened.and_then(|()| self.database.require_matching(trial, &indexes));
        self.database.close(trial).and(opened)?;

        // Listed first: a crash then leaves a table that its next opener binds.
        let seized = self.seize(&path)?;
        self.bound_id(&path)?;
        let object_id = self.change(list)?;
        let bound = self.store().bypass(|| seized.bind(Some(&self.binding_for(&path, object_id))));
        bound.inspect_err(|_| drop(self.change(|dictionary| dictionary.remove_table(name))))
    }

    /// The dictionary may spell the way to a file differently, so its own comparison of paths is not enough.
    fn require_unlisted(&mut self, path: &Path) -> Result<()> {
        let Some(name) = self.table_at(path)? else { return Ok(()) };
        fail!(AE_DD_REQUEST_NOT_COMPLETED, "{} is already in the dictionary, as \"{name}\"", path.display())
    }

    /// Replaces a free table, or one left by an earlier dictionary of this name. That of any other stays,
    /// even if its dictionary cannot be found just now.
    pub fn create_table(&mut self, name: &str, path: &Path, files: &NewFiles, oem: bool) -> Result<()> {
        let stored = self.store().name_of(path);
        Dictionary::clone(&*self.dictionary()?).add_table(name, &stored, oem, "")?;
        self.require_unlisted(path)?;
        if let Some(Binding { dictionary, .. }) = claim_on(&**self.os(), path)?
            && resolve(&**self.os(), folder_of(path), &dictionary) != self.path
        {
            fail!(AE_CANNOT_OPEN_DATABASE_TABLE, "{} belongs to the dictionary {dictionary}", path.display());
        }
        if self.os().stat(path).is_ok() {
            self.seize(path)?;
        }
        self.database.create_table(path, files)?;
        self.add_table(
            name,
            &stored,
            OpenOptions { oem, format: Some(files.format), ..OpenOptions::default() },
            &[],
            "",
        )
    }

    pub fn remove_table(&mut self, name: &str, delete_files: bool) -> Result<()> {
        let view = self.view()?;
        let Listed { path, index_files, .. } = view.table(name)?;
        Dictionary::clone(&view.dictionary).remove_table(name)?;
        // Beyond a server's data roots a file only seems to be gone.
        self.os().check_reach(path).map_err(|cause| Error::file(DEUCE_CANNOT_OPEN, "open", path, &cause))?;
        // A file that is gone, or that another dictionary has taken, is not ours to touch.
        let is_ours = self.os().stat(path).is_ok()
            && !self.bound_id(path).is_err_and(|error| error.code == DEUCE_WRONG_DICTIONARY);
        if is_ours && !delete_files && self.bound_id(path).is_ok() {
            self.count_past_all_rows(name)?;
        }
        let seized = is_ours.then(|| self.database.seize(path)).transpose()?;
        self.change(|dictionary| dictionary.remove_table(name))?;
        let Some(seized) = seized else { return Ok(()) };
        if delete_files {
            drop(seized);
            return self.database.remove_table(path, index_files);
        }
        // A header that cannot be read is not written either.
        if self.bound_id(path).is_ok() { seized.bind(None) } else { Ok(()) }
    }

    /// Holds each table against its indexes and memos and its integrity rules, and reads the whole queue.
    pub fn check(&mut self) -> Result<Vec<Finding>> {
        let (mut findings, range) = (Vec::new(), self.view()?.auto_inc_range()?);
        for Listed { entry, path, index_files, .. } in &self.view()?.tables {
            match self.bound_id(path) {
                Err(error) => findings.push(Finding::new(path, error)),
                Ok(Some(id)) if id != entry.object_id => {
                    findings.push(Finding::new(path, "it was added under another name"))
                }
                Ok(_) => findings.extend(self.database.check_table(
                    path,
                    entry.options(OpenOptions::default()),
                    index_files,
                    range,
                )),
            }
        }
        if findings.is_empty() {
            findings = self.check_relations()?;
        }
        findings.extend(self.check_queue()?);
        Ok(findings)
    }

    pub fn table_files(&mut self) -> Result<Vec<PathBuf>> {
        Ok(self.view()?.tables.iter().map(|listed| listed.path.clone()).collect())
    }
}
