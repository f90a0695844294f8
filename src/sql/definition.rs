//! Adding a table to a dictionary, for the procedures and the C interface alike.

use serde::{Deserialize, Serialize};

use crate::codes::{AE_INVALID_CHARSETTYPE, AE_INVALID_TABLETYPE};
use crate::dictionary::{Rights, Securable, kind};
use crate::error::Result;
use crate::fail;
use crate::format::TableFormat;
use crate::os::paths::{folder_of, resolve_given};
use crate::replication::catalog::Editor;
use crate::storage::OpenOptions;

const TABLE_TYPE_DEFAULT: u32 = 0;
const CHARACTERS_DEFAULT: u32 = 0;
pub(super) const CHARACTERS_ANSI: u32 = 1;
pub(super) const CHARACTERS_OEM: u32 = 2;

/// A table on disk that is to join the dictionary. The types are the vendor's numbers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FreeTable {
    /// Empty for the stem of the file.
    pub name: String,
    pub path: String,
    pub table_type: u32,
    pub character_type: u32,
    /// Split by `;`.
    pub index_files: String,
    pub comment: String,
}

pub fn add_table(editor: &mut Editor, table: &FreeTable) -> Result<()> {
    editor.require(Securable::New(kind::TABLE), Rights::CREATE)?;
    let format = TableFormat::from_code(table.table_type);
    if format.is_none() && table.table_type != TABLE_TYPE_DEFAULT {
        fail!(AE_INVALID_TABLETYPE, "{} is not a table type", table.table_type);
    }
    let oem = match table.character_type {
        CHARACTERS_DEFAULT | CHARACTERS_ANSI => false,
        CHARACTERS_OEM => true,
        other => fail!(AE_INVALID_CHARSETTYPE, "the character type is {other}; Deuce has 1 (ANSI) and 2 (OEM)"),
    };
    let file = table.path.rsplit(['/', '\\']).next().unwrap_or_default();
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let name = if table.name.is_empty() { stem } else { &table.name };
    let index_files: Vec<_> = table.index_files.split(';').map(str::trim).filter(|file| !file.is_empty()).collect();
    let path = resolve_given(&*editor.os(), folder_of(editor.site.path()), &table.path);
    for file in &index_files {
        editor.require_own_index(&resolve_given(&*editor.os(), folder_of(&path), file), None)?;
    }
    editor.site.add_table(
        name,
        &table.path,
        OpenOptions { oem, format, ..OpenOptions::default() },
        &index_files,
        &table.comment,
    )?;
    editor.site.hand_table_to(&editor.user, name)
}
