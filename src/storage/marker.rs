//! Which dictionary a table belongs to. An ADT says so in its header, and a DBF in a marker file beside it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::direct_file::DirectFile;
use crate::codes::{AE_UNRECOGNIZED_VERSION, DEUCE_DAMAGED_TABLE, DEUCE_INTERNAL, DEUCE_NO_SUCH_FILE};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Binding, MemoryFile, TableFormat, adt};
use crate::os::{Access, DiskFile, Os, paths, read_file, remove_if_present, replace_file, sync_folder_of};

const VERSION: u32 = 1;
const LIMIT_BYTES: u64 = 64 << 10;
/// The part of an ADT's header that holds its binding.
const ADT_HEADER_BYTES: usize = 400;

#[derive(Serialize, Deserialize)]
struct Marker {
    version: u32,
    #[serde(flatten)]
    binding: Binding,
}

/// In whatever case it exists.
pub fn marker_path(os: &dyn Os, table: &Path) -> PathBuf {
    paths::sibling(os, &paths::with_suffix(table, ".bound"), "bound")
}

/// A marker that cannot be understood frees nothing.
pub fn read_marker(os: &dyn Os, table: &Path) -> Result<Option<Binding>> {
    let path = marker_path(os, table);
    let bytes = match read_file(os, &path, LIMIT_BYTES) {
        Err(error) if error.code == DEUCE_NO_SUCH_FILE => return Ok(None),
        bytes => bytes?,
    };
    match serde_json::from_slice(&bytes) {
        Ok(Marker { version: VERSION, binding }) => Ok(Some(binding)),
        Ok(Marker { version, .. }) => {
            fail!(AE_UNRECOGNIZED_VERSION, "{} has the unknown version {version}", path.display())
        }
        Err(cause) => fail!(
            DEUCE_DAMAGED_TABLE,
            "{} is damaged ({cause}); remove it, and open the table through its dictionary",
            path.display()
        ),
    }
}

pub fn format_of(file: &DiskFile) -> Result<TableFormat> {
    TableFormat::guess(&mut DirectFile::new(file)?)
}

/// The dictionary that a table names, read without joining any store. Only a good ADT has an answer.
pub fn read_binding(os: &dyn Os, path: &Path) -> Result<Option<Binding>> {
    let file = DiskFile::open(os, path, Access::Read)?;
    if format_of(&file)?.is_dbf() { read_marker(os, path) } else { adt::binding_of(&mut DirectFile::new(&file)?) }
}

/// For a file that is to be replaced or deleted. What is no table is free, unless a marker stands beside it.
pub fn claim_on(os: &dyn Os, path: &Path) -> Result<Option<Binding>> {
    read_binding(os, path).or_else(|_| if os.stat(path).is_ok() { read_marker(os, path) } else { Ok(None) })
}

/// The table with the usual extension, if `path` has another and the same stem, and so the same memo and index files.
pub fn namesake_of(os: &dyn Os, path: &Path, format: TableFormat) -> Option<PathBuf> {
    let extension = format.table_extension();
    let usual = (!paths::has_extension(path, extension)).then(|| paths::sibling(os, path, extension));
    usual.filter(|usual| os.stat(usual).is_ok())
}

/// Durable, and atomic: an ADT's header is one block.
pub fn write_binding(os: &dyn Os, table: &DiskFile, binding: Option<&Binding>) -> Result<()> {
    if format_of(table)?.is_adt() {
        let mut header = MemoryFile { name: table.path().display().to_string(), content: vec![0; ADT_HEADER_BYTES] };
        table.read_exact_at(0, &mut header.content)?;
        adt::write_binding(&mut header, binding)?;
        table.write_at(0, &header.content)?;
        return table.sync();
    }
    write_marker(os, table.path(), binding)
}

/// For a DBF, which need not exist yet.
pub fn write_marker(os: &dyn Os, table: &Path, binding: Option<&Binding>) -> Result<()> {
    let path = marker_path(os, table);
    let Some(binding) = binding.cloned() else {
        return remove_if_present(os, &path).and_then(|()| sync_folder_of(os, &path));
    };
    let bytes = serde_json::to_vec(&Marker { version: VERSION, binding });
    replace_file(os, &path, Access::Create, &bytes.map_err(|cause| Error::new(DEUCE_INTERNAL, cause.to_string()))?)
}
