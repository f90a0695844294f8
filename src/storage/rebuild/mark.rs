//! The dirty mark, by which a table is rebuilt after a power cut.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::rebuild;
use crate::codes::{DEUCE_NO_SUCH_FILE, DEUCE_RECOVERY_FAILED};
use crate::error::{Error, Result};
use crate::format::{TableFormat, fingerprint};
use crate::os::{Access, DiskFile, paths, sync_folder_of};
use crate::storage::create::companions_of;
use crate::storage::numbering::AutoIncRange;
use crate::storage::store::{Store, rewrite};
use crate::storage::table::Table;
use crate::value::CodePage;

/// What a dirty mark says of its table.
#[derive(Serialize, Deserialize)]
pub struct Description {
    pub(super) code_page: CodePage,
    /// Absent for an ADT, and when the file decides.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) format: Option<TableFormat>,
    index_files: Vec<String>,
    #[serde(default)]
    pub(super) auto_inc_range: AutoIncRange,
    /// An operator asked, and the files have been copied. Never so in a mark.
    #[serde(skip)]
    pub(super) is_repair: bool,
}

impl Description {
    pub fn for_repair(code_page: CodePage, format: Option<TableFormat>, auto_inc_range: AutoIncRange) -> Self {
        Self { code_page, format, index_files: Vec::new(), auto_inc_range, is_repair: true }
    }

    pub fn of(table: &Table, store: &Store) -> Self {
        Self {
            code_page: table.layout.code_page,
            format: Some(table.layout.format).filter(|format| format.is_dbf()),
            index_files: table.indexes.iter().map(|index| store.name_of(&index.path)).collect(),
            auto_inc_range: table.auto_inc_range,
            is_repair: false,
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    pub fn kind(&self) -> u64 {
        fingerprint(&self.encode())
    }
}

/// Rebuilds a table that was marked dirty. A unit that is no table has an empty description.
/// What an earlier attempt repaired looks sound, but may not be on the disk.
pub fn after_power_cut(store: &Store, path: &Path, description: &[u8], is_retry: bool) -> Result<()> {
    if description.is_empty() {
        return Ok(());
    }
    let description: Description = serde_json::from_slice(description)
        .map_err(|cause| Error::new(DEUCE_RECOVERY_FAILED, format!("the journal has a malformed mark: {cause}")))?;
    let mut index_files: Vec<_> = description.index_files.iter().map(|name| store.path_of(name)).collect();
    let format = description.format.unwrap_or_default();
    let own_index = paths::sibling(&**store.os(), path, format.own_index_extension());
    let companions = companions_of(&**store.os(), path, format).into_iter().filter(|file| *file != own_index);
    let own_files: Vec<_> = [path.to_owned()].into_iter().chain(companions).collect();
    index_files.push(own_index);
    for path in own_files.iter().chain(&index_files).filter(|path| is_retry && store.os().stat(path).is_ok()) {
        let file = DiskFile::open(&**store.os(), path, Access::Write)?;
        rewrite(&file, 0..file.size()?)?;
        file.sync()?;
        sync_folder_of(&**store.os(), path)?;
    }
    match rebuild(&**store.os(), path, &description, &index_files, &mut || Ok(())) {
        Ok(repairs) if repairs.is_empty() => {}
        Ok(repairs) => store.log().record("table_rebuilt", json!({ "file": path, "repairs": repairs })),
        Err(error) if error.code == DEUCE_NO_SUCH_FILE => {}
        // A disk that fails now may work later, and the mark must last until then.
        Err(error) if error.is_from_system => return Err(error),
        // What cannot be understood here is also refused when it is opened.
        Err(error) => store.log().record("table_not_rebuilt", json!({ "file": path, "cause": error.message })),
    }
    Ok(())
}
