//! The index files of a dictionary's table, and moving its files.

use std::path::{Path, PathBuf};

use crate::codes::{
    AE_AUTOOPEN_INDEX, AE_INDEX_ALREADY_OPEN, AE_INVALID_OBJECT_NAME, AE_INVALID_OBJECT_TYPE, AE_INVALID_OPTION,
    AE_INVALID_PATH, AE_PERMISSION_DENIED,
};
use crate::dictionary::{Dictionary, Rights, Securable, same_name};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::paths::{folder_of, relative, resolve, resolve_given, sibling};
use crate::replication::catalog::Editor;
use crate::replication::{Move, refuse_neighbours_file};
use crate::sql::Located;
use crate::sql::script::Execution;
use crate::storage::{OpenOptions, OrderInfo};

const TABLE_OBJECT: u32 = 1;
const INDEX_FILE_OBJECT: u32 = 3;

impl Editor<'_> {
    pub(in crate::sql) fn order_named(&mut self, table: &str, tag: &str) -> Result<OrderInfo> {
        let found = self.site.describe_table(table)?.1.into_iter().find(|order| same_name(&order.definition.tag, tag));
        found.ok_or_else(|| Error::new(AE_INVALID_OBJECT_NAME, format!("table \"{table}\" has no index \"{tag}\"")))
    }

    /// The path and the indexes of the file with this name and extension. One that is listed may have none.
    pub(in crate::sql) fn index_file_named(&mut self, table: &str, file: &str) -> Result<(PathBuf, Vec<OrderInfo>)> {
        let (listed, mut orders) = (self.site.dictionary()?.require_table(table)?, self.site.describe_table(table)?.1);
        let listed =
            listed.index_files.iter().map(|file| resolve(&**self.site.os(), folder_of(self.site.path()), file));
        let mut paths = orders.iter().map(|order| order.path.clone()).chain(listed);
        let is_it = |path: &PathBuf| same_name(&path.file_name().unwrap_or_default().to_string_lossy(), file.trim());
        let Some(path) = paths.find(is_it) else {
            fail!(AE_INVALID_OBJECT_NAME, "table \"{table}\" has no index file \"{file}\"");
        };
        orders.retain(|order| order.path == path);
        Ok((path, orders))
    }

    /// Through an index file of another table, a user could read that table's keys, or delete them.
    pub(in crate::sql) fn require_own_index(&mut self, file: &Path, table: Option<&Path>) -> Result<()> {
        refuse_neighbours_file(&*self.os(), self.site.path(), file)?;
        if !self.site.dictionary()?.authority(&self.user).is_unlimited() && self.site.owns_file(file, table)? {
            fail!(AE_PERMISSION_DENIED, "{} belongs to the dictionary or to another of its tables", file.display());
        }
        Ok(())
    }

    fn require_alter(&mut self, table: &str) -> Result<()> {
        self.site.dictionary()?.require_table(table)?;
        self.require(Securable::table(table), Rights::ALTER)
    }

    pub(in crate::sql) fn table_path(&mut self, table: &str) -> Result<PathBuf> {
        let stored = self.site.dictionary()?.require_table(table)?.path;
        Ok(resolve(&*self.os(), folder_of(self.site.path()), &stored))
    }
}

impl Execution<'_> {
    /// Makes an index file open with its table. A relative `file` starts at the table's folder.
    pub fn add_index_file(&mut self, name: &str, file: &str, comment: &str) -> Result<()> {
        self.editor()?.require_alter(name)?;
        let table = self.host.open_cursor(name, OpenOptions { exclusive: true, ..OpenOptions::default() })?;
        let path = resolve_given(&**self.host.os(), folder_of(&table.path), file);
        let mut add = || {
            self.editor()?.require_own_index(&path, Some(&table.path))?;
            let stored = relative(self.host.folder(), &path, "/");
            let Located { database, id, .. } = self.host.locate(table.cursor)?;
            if database.orders(id)?.iter().any(|order| order.path == path) {
                fail!(AE_INDEX_ALREADY_OPEN, "{file} already opens with table \"{name}\"");
            }
            database.open_index_file(id, path.clone())?;
            database.require_matching(id, std::slice::from_ref(&path))?;
            self.edit_with(Securable::table(name), Rights::ALTER, &|it| {
                it.set_index_file_comment(name, &stored, comment)
            })?;
            self.editor()?.site.record_structure(&table.path)
        };
        add().and(self.host.close_cursor(table.cursor))
    }

    pub fn delete_index(&mut self, table: &str, tag: &str) -> Result<()> {
        let mut editor = self.editor()?;
        editor.require_alter(table)?;
        let tag = editor.order_named(table, tag)?.definition.tag;
        self.delete_orders(table, &|order| order.definition.tag == tag)
    }

    /// Nobody may have the table open.
    fn delete_orders(&mut self, name: &str, is_unwanted: &dyn Fn(&OrderInfo) -> bool) -> Result<()> {
        let table = self.host.open_cursor(name, OpenOptions { exclusive: true, ..OpenOptions::default() })?;
        let mut delete = || {
            let Located { database, id, .. } = self.host.locate(table.cursor)?;
            for order in database.orders(id)?.into_iter().filter(is_unwanted) {
                let tag = &order.definition.tag;
                self.host.locate(table.cursor).and_then(|at| at.database.delete_order(at.id, order.id, at.overseer))?;
                self.editor()?.site.follow_deleted_index(&table.path, tag)?;
            }
            Ok(())
        };
        delete().and(self.host.close_cursor(table.cursor))
    }

    pub fn remove_index_file(&mut self, table: &str, file: &str, deletes: bool) -> Result<()> {
        self.require_no_unit("")?;
        let mut editor = self.editor()?;
        editor.require_alter(table)?;
        let ((path, orders), format) =
            (editor.index_file_named(table, file)?, editor.site.describe_table(table)?.0.format);
        let is_own = path == sibling(&*editor.os(), &editor.table_path(table)?, format.own_index_extension());
        if is_own && !deletes {
            fail!(AE_AUTOOPEN_INDEX, "{file} opens with its table by its name, so it can only be deleted");
        }
        let forget = |dictionary: &mut Dictionary| {
            orders.iter().map(|order| &order.definition.tag).try_for_each(|tag| {
                dictionary.require_unrelated_tag(table, tag)?;
                dictionary.forget_index(table, tag)
            })
        };
        forget(&mut Dictionary::clone(&*editor.site.dictionary()?))?;
        if is_own && format.is_dbf() {
            // The header of a DBF says that it has the file.
            self.delete_orders(table, &|order| order.path == path)?;
        }
        let mut editor = self.editor()?;
        editor.site.remove_index_file(table, &path, deletes, &forget)?;
        let table = editor.table_path(table)?;
        editor.site.record_structure(&table)
    }

    /// `name` is a table, or an index file of the table `parent`. `index_files` go with a table, and are split by `;`.
    pub fn move_files(
        &mut self,
        (object_type, name, parent): (u32, &str, &str),
        folder: &str,
        index_files: &str,
        options: u32,
    ) -> Result<()> {
        self.require_no_unit("")?;
        let mut editor = self.editor()?;
        let (table, files) = match object_type {
            _ if options != 0 => fail!(AE_INVALID_OPTION, "the options must be 0"),
            TABLE_OBJECT => (name, index_files.split(';').filter(|file| !file.trim().is_empty()).collect()),
            INDEX_FILE_OBJECT => (parent, vec![name]),
            _ => fail!(AE_INVALID_OBJECT_TYPE, "only a table (1) or an index file (3) can be moved"),
        };
        editor.require_alter(table)?;
        let folder: &Path = &resolve_given(&*editor.os(), folder_of(editor.site.path()), folder.trim());
        if !editor.os().stat(folder).is_ok_and(|stat| stat.is_folder) {
            fail!(AE_INVALID_PATH, "{} is not a folder", folder.display());
        }
        let files = files.into_iter().map(|file| editor.index_file_named(table, file).map(|(path, _)| path));
        let mut files = files.collect::<Result<Vec<_>>>()?;
        files.sort();
        files.dedup();
        let to = if object_type == TABLE_OBJECT {
            Move::ToFolder(folder, &files)
        } else {
            Move::IndexFile(&files[0], folder)
        };
        editor.site.move_table(table, to, &|_| Ok(()))?;
        let table = editor.table_path(table)?;
        editor.site.record_structure(&table)
    }
}
