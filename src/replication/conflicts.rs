//! The conflict log, `<stem>.conflicts.log`: each row that replication overwrote, deleted or did not apply.
//!
//! A line is on the disk before the commit that it tells of. So a crash may repeat one, and loses none.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value as Json};

use super::row_json::column_value;
use crate::codes::DEUCE_CANNOT_CREATE;
use crate::error::{Error, Result};
use crate::format::Layout;
use crate::os::paths::with_suffix;
use crate::os::{Access, DiskFile, Os, sync_folder_of};
use crate::storage::Spool;
use crate::value::Value;

pub const FORMAT: u32 = 1;
/// A log of this size is renamed, with the time in its name. None is ever deleted.
const FILE_BYTES: u64 = 64 << 20;

pub fn conflict_log(add: &Path) -> PathBuf {
    add.with_extension("conflicts.log")
}
const PIECE_BYTES: u64 = 1 << 20;
const SHOWN_CHARACTERS: usize = 1000;

/// A row's columns by name, as text. Bytes are hexadecimal. A memo that `memo` does not give is left out.
pub fn row_json(
    layout: &Layout,
    record: &[u8],
    mut memo: impl FnMut(usize) -> Result<Option<Vec<u8>>>,
) -> Result<Json> {
    let mut columns = Map::new();
    for (index, field) in layout.fields.iter().enumerate() {
        let content = if field.kind.is_memo() && !layout.is_null(record, index) { memo(index)? } else { None };
        let Some((value, stored)) = column_value(layout, record, index, || content.as_deref()) else { continue };
        let shown = value.ok().and_then(|value| value_json(&value));
        columns.insert(field.name.clone(), shown.unwrap_or_else(|| hex::encode(stored).into()));
    }
    Ok(columns.into())
}

/// `None` for a date beyond the calendar.
pub fn value_json(value: &Value) -> Option<Json> {
    match value {
        Value::Null => Some(Json::Null),
        Value::Bytes(bytes) => Some(hex::encode(bytes).into()),
        _ => value.to_text().map(Json::from),
    }
}

/// Cuts the long texts of an object, such as a row, to what people would read.
pub fn abridge(mut json: Json) -> Json {
    match &mut json {
        Json::Object(members) => members.values_mut().for_each(|member| *member = abridge(member.take())),
        Json::String(text) if let Some((end, _)) = text.char_indices().nth(SHOWN_CHARACTERS) => {
            *text = format!("{}…", &text[..end]);
        }
        _ => {}
    }
    json
}

/// The caller holds the commit lock.
pub fn append(os: &dyn Os, path: &Path, lines: &Spool) -> Result<()> {
    if lines.size() == 0 {
        return Ok(());
    }
    if os.stat(path).is_ok_and(|log| log.size >= FILE_BYTES) {
        let full = with_suffix(path, &format!(".{}", os.now_us()));
        os.rename(path, &full).map_err(|cause| Error::file(DEUCE_CANNOT_CREATE, "rename", path, &cause))?;
    }
    let file = DiskFile::open(os, path, Access::Create)?;
    let (mut end, mut bytes) = (file.size()?, vec![b'\n']);
    if end == 0 {
        sync_folder_of(os, path)?;
    } else if file.read_at(end - 1, &mut bytes)? == 1 && bytes != b"\n" {
        // A crash tore the last line.
        file.write_at(end, b"\n")?;
        end += 1;
    }
    for at in (0..lines.size()).step_by(PIECE_BYTES as usize) {
        lines.fetch(at, (lines.size() - at).min(PIECE_BYTES) as usize, &mut bytes)?;
        file.write_at(end + at, &bytes)?;
    }
    file.sync()
}
