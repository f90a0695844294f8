//! Checks on what a client across a network sends: its records, and the names of the files that it wants.

use std::path::Path;

use super::database::{Database, Edit, FREE_STEM};
use super::{CursorId, Row, claim_on};
use crate::codes::{AE_INDEX_EXISTS, AE_INVALID_RECORD_LENGTH, DEUCE_ACCESS_REFUSED};
use crate::error::Result;
use crate::fail;
use crate::os::Os;
use crate::os::paths::{folder_of, has_extension, resolve, sibling};

const TABLE_EXTENSIONS: [&str; 2] = ["adt", "dbf"];
const MEMO_EXTENSIONS: [&str; 3] = ["adm", "fpt", "dbt"];
const INDEX_EXTENSIONS: [&str; 4] = ["adi", "cdx", "ntx", "idx"];
/// Anywhere after the first dot of a name, since parts and drafts of these have a further extension.
const OWN_MARKS: [&str; 8] = ["add", "am", "journal", "control", "replq", "rework", "bound", "spill"];
/// Added to the name of a `.add` that must not be opened, as in a backup.
pub const PARKED_SUFFIX: &str = ".backup";
/// Without it a backup cannot be restored, and any dictionary may take its tables.
pub const BACKUP_MANIFEST: &str = "deuce-backup.json";

/// In the folder of a backup or a restore for as long as that is not complete.
pub const BACKUP_MARKER: &str = "deuce-incomplete";

impl Database {
    /// Refuses a record of another length. A row that `is_current` is made to agree with the cursor's open edit.
    pub fn receive_row(&mut self, id: CursorId, row: &mut Row, is_current: bool) -> Result<()> {
        let parts = self.parts(id)?;
        let length = parts.table.layout.record_length;
        if row.record.len() != length {
            fail!(AE_INVALID_RECORD_LENGTH, "the records of {} have {length} bytes", parts.table.path.display());
        }
        match parts.cursor.edit {
            _ if !is_current => {}
            Edit::None => row.is_new = false,
            Edit::Update(number) => (row.number, row.is_new) = (number, false),
            Edit::Append { slot, .. } => (row.number, row.is_new) = (slot.unwrap_or(0), true),
        }
        Ok(())
    }

    /// Each field that the open edit changes must hold a value of its type. What was already damaged may stay so.
    pub fn check_received_fields(&mut self, id: CursorId, record: &[u8]) -> Result<()> {
        let mut parts = self.parts(id)?;
        let (layout, mut before) = (parts.table.layout.clone(), parts.table.blank.clone());
        match parts.cursor.edit {
            Edit::None => return Ok(()),
            Edit::Update(number) => drop(parts.view(|view, _, _| view.read(number, &mut before))?),
            Edit::Append { .. } => {}
        }
        let prefix = 1..layout.prefix_length();
        if before.len() != record.len() || before[prefix.clone()] != record[prefix] {
            fail!(AE_INVALID_RECORD_LENGTH, "the record is not one of {}", parts.table.path.display());
        }
        let is_changed = |at: &usize| !layout.fields[*at].kind.is_memo() && !layout.is_same_in(&before, record, *at);
        (0..layout.fields.len()).filter(is_changed).try_for_each(|field| layout.get(record, field).map(drop))
    }
}

fn has_any(path: &Path, extensions: &[&str]) -> bool {
    extensions.iter().any(|extension| has_extension(path, extension))
}

/// Keeps a server's client from naming a file of a dictionary, a journal or a backup as a table or an index, or
/// deleting it. A local program can reach those anyway.
pub fn refuse_own_file(os: &dyn Os, path: &Path) -> Result<()> {
    let Some(whole) = os.unconfined() else { return Ok(()) };
    // The whole machine answers sooner, and nearly always no.
    let is_there = |sign: &Path| whole.stat(sign).is_ok() && os.stat(sign).is_ok();
    let is_backup = |folder: &&Path| [BACKUP_MANIFEST, BACKUP_MARKER].iter().any(|sign| is_there(&folder.join(sign)));
    if let Some(backup) = path.ancestors().skip(1).find(is_backup) {
        fail!(DEUCE_ACCESS_REFUSED, "{} lies in the backup {}; restore it first", path.display(), backup.display());
    }
    let kinds = [&TABLE_EXTENSIONS[..], &MEMO_EXTENSIONS, &INDEX_EXTENSIONS];
    if kinds.iter().any(|extensions| has_any(path, extensions)) {
        return Ok(());
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let exists = |name: String| os.stat(&resolve(os, folder_of(path), &name)).is_ok();
    let is_dictionary = |stem| ["", PARKED_SUFFIX].iter().any(|suffix| exists(format!("{stem}.add{suffix}")));
    let mut stems = name.match_indices('.').map(|(at, _)| &name[..at]);
    if [BACKUP_MANIFEST, BACKUP_MARKER].contains(&&*name)
        || name.split('.').skip(1).any(|part| OWN_MARKS.contains(&part))
        || stems.any(|stem| stem == FREE_STEM || is_dictionary(stem))
    {
        fail!(DEUCE_ACCESS_REFUSED, "{} is named as a file of a dictionary, a journal or a backup is", path.display());
    }
    Ok(())
}

/// Likewise for an index file of `table`, which must not be another table, or the index of a dictionary's table.
pub fn refuse_others_file(os: &dyn Os, table: &Path, index: &Path) -> Result<()> {
    if os.unconfined().is_none() {
        return Ok(());
    }
    refuse_own_file(os, index)?;
    let is_bound = |other: &Path| other != table && claim_on(os, other).is_ok_and(|claim| claim.is_some());
    let is_table = has_any(index, &TABLE_EXTENSIONS) || has_any(index, &MEMO_EXTENSIONS) || is_bound(index);
    let is_structural = has_any(index, &["adi", "cdx"]);
    let owner = || sibling(os, index, if has_extension(index, "adi") { "adt" } else { "dbf" });
    if is_table || is_structural && is_bound(&owner()) {
        fail!(
            AE_INDEX_EXISTS,
            "{} is taken by a table, and cannot be an index of {}",
            index.display(),
            table.display()
        );
    }
    Ok(())
}
