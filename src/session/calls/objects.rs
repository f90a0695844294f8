//! The calls that make, rename, move and drop tables, indexes, views, procedures, functions and triggers.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Reply;
use crate::error::Result;
use crate::os::paths::resolve;
use crate::session::Session;
use crate::sql::definition::{self, FreeTable};
use crate::sql::objects::{NewFunction, NewProcedure, NewTrigger};

/// The types and options are the vendor's numbers.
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
    RemoveIndexFile {
        table: String,
        file: String,
        deletes: bool,
    },
    DeleteIndex {
        table: String,
        name: String,
    },
    AddView {
        name: String,
        text: String,
        comment: String,
    },
    AddProcedure(NewProcedure),
    AddFunction(NewFunction),
    AddPackage {
        name: String,
        comment: String,
    },
    /// A view, procedure, function or package.
    Drop {
        kind: String,
        name: String,
    },
    AddTrigger(NewTrigger),
    DropTrigger(String),
    SwitchTriggers {
        name: String,
        parent: String,
        is_for_all: bool,
        is_on: bool,
    },
    Rename {
        object_type: u32,
        old: String,
        new: String,
        options: u32,
    },
    Move {
        object_type: u32,
        name: String,
        parent: String,
        folder: String,
        index_files: String,
        options: u32,
    },
}

impl Session {
    pub(super) fn object_call(&mut self, call: ObjectCall) -> Result<Reply> {
        use ObjectCall::*;
        self.editor()?;
        let done = self.execute_with(|execution| match &call {
            RequireDictionary => Ok(()),
            AddTable(table) => definition::add_table(&mut execution.editor()?, table),
            RemoveTable { name, deletes_files } => execution.editor()?.remove_table(name, *deletes_files),
            AddIndexFile { table, file, comment } => execution.add_index_file(table, file, comment),
            RemoveIndexFile { table, file, deletes } => execution.remove_index_file(table, file, *deletes),
            DeleteIndex { table, name } => execution.delete_index(table, name),
            AddView { name, text, comment } => execution.add_view(name, text, comment),
            AddProcedure(procedure) => execution.put_procedure(procedure, false),
            AddFunction(function) => execution.add_function(function),
            AddPackage { name, comment } => execution.add_package(name, comment),
            Drop { kind, name } => execution.drop_object(kind, name),
            AddTrigger(trigger) => execution.put_trigger(trigger, false),
            DropTrigger(name) => execution.drop_trigger("", name),
            SwitchTriggers { name, parent, is_for_all, is_on } => {
                execution.switch_triggers(name, parent, *is_for_all, *is_on)
            }
            Rename { object_type, old, new, options } => execution.rename_object(*object_type, old, new, *options),
            Move { object_type, name, parent, folder, index_files, options } => {
                execution.move_files((*object_type, name, parent), folder, index_files, *options)
            }
        });
        done.map(Reply::from)
    }

    /// A new table of the dictionary that is `given` no folder goes to the default one. Otherwise it goes to `path`.
    pub(in crate::session) fn place_of_new(&mut self, given: &str, path: PathBuf) -> Result<PathBuf> {
        let usual = self.site()?.dictionary()?.default_table_path();
        if usual.is_empty() || given.contains(['/', '\\']) {
            return Ok(path);
        }
        let folder = resolve(&*self.os, self.folder(), &usual);
        Ok(resolve(&*self.os, &folder, &path.file_name().unwrap_or_default().to_string_lossy()))
    }
}
