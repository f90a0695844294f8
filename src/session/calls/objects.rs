//! The calls for tables and their index files.

use serde::{Deserialize, Serialize};

use super::Reply;
use crate::codes::AE_INDEX_ALREADY_OPEN;
use crate::error::Result;
use crate::fail;
use crate::os::paths::{folder_of, relative, resolve_given};
use crate::session::{Session, Tables};
use crate::sql::definition::{self, FreeTable};
use crate::storage::OpenOptions;

#[derive(Serialize, Deserialize)]
pub enum ObjectCall {
    /// Does nothing else.
    RequireDictionary,
    AddTable(FreeTable),
    RemoveTable {
        name: String,
        deletes_files: bool,
    },
    AddIndexFile {
        table: String,
        file: String,
        comment: String,
    },
}

impl Session {
    pub(super) fn object_call(&mut self, call: ObjectCall) -> Result<Reply> {
        let mut editor = self.editor()?;
        match call {
            ObjectCall::RequireDictionary => {}
            ObjectCall::AddTable(table) => definition::add_table(&mut editor, &table)?,
            ObjectCall::RemoveTable { name, deletes_files } => {
                editor.authorize()?;
                editor.site.remove_table(&name, deletes_files)?;
            }
            ObjectCall::AddIndexFile { table, file, comment } => self.add_index_file(&table, &file, &comment)?,
        }
        Ok(Reply::Done)
    }

    /// Makes an index file open with its table. A relative `file` starts at the table's folder.
    fn add_index_file(&mut self, table: &str, file: &str, comment: &str) -> Result<()> {
        let mut editor = self.editor()?;
        editor.authorize()?;
        let entry = editor.site.dictionary()?.require_table(table)?;
        let (os, folder) = (editor.os(), folder_of(editor.site.path()).to_owned());
        let opened =
            self.open_table(table, entry.options(OpenOptions { exclusive: true, ..OpenOptions::default() }))?;
        let path = resolve_given(&*os, folder_of(&opened.path), file);
        let mut add = || {
            if self.orders(opened.cursor)?.iter().any(|order| order.path == path) {
                fail!(AE_INDEX_ALREADY_OPEN, "{file} already opens with table \"{table}\"");
            }
            self.open_index_file(opened.cursor, &path.to_string_lossy())?;
            self.locate(opened.cursor)
                .and_then(|at| at.database.require_matching(at.id, std::slice::from_ref(&path)))?;
            let stored = relative(&folder, &path, "/");
            self.editor()?.change(|dictionary| dictionary.set_index_file_comment(table, &stored, comment))
        };
        let added = add();
        added.and(self.close_table(opened.cursor))
    }
}
