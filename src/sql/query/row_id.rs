//! ROWID: six characters of base 64 for each of a table's folder, its file and the record number.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::codes::BAD_ROW_ID;
use crate::error::Result;
use crate::fail;
use crate::os::paths::folder_of;

const PART_LENGTH: usize = 6;
pub const ROW_ID_LENGTH: usize = 3 * PART_LENGTH;
/// Two groups of base 64 hold a part after this many zeros.
const PART_LEAD: &str = "AA";

fn part(number: u32) -> String {
    STANDARD_NO_PAD.encode(&u64::from(number).to_be_bytes()[2..]).split_off(PART_LEAD.len())
}

/// What all ROWIDs of a table start with.
pub(super) fn table_part(table: &Path) -> String {
    let digest = |name: &std::ffi::OsStr| part(crc32c::crc32c(name.to_string_lossy().to_lowercase().as_bytes()));
    digest(folder_of(table).as_os_str()) + &digest(table.file_name().unwrap_or_default())
}

pub(super) fn row_id_in(table_part: &str, number: u32) -> String {
    table_part.to_owned() + &part(number)
}

pub fn row_id(table: &Path, number: u32) -> String {
    row_id_in(&table_part(table), number)
}

/// The record number, whatever the table.
pub(super) fn number_in(row_id: &str) -> Result<u32> {
    let last = row_id.get(2 * PART_LENGTH..).filter(|_| row_id.len() == ROW_ID_LENGTH);
    match last.and_then(|last| STANDARD_NO_PAD.decode(format!("{PART_LEAD}{last}")).ok()) {
        Some(bytes) => Ok(bytes.last_chunk().copied().map_or(0, u32::from_be_bytes)),
        None => fail!(BAD_ROW_ID, "a ROWID has {ROW_ID_LENGTH} characters of base 64, and {row_id:?} is none"),
    }
}
