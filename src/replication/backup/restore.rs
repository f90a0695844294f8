//! Making a dictionary from a backup. A note beside it says so from then on.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::folder::{Destination, Manifest, PARKED_SUFFIX};
use super::time_now;
use crate::codes::{DEUCE_CANNOT_CREATE, DEUCE_CANNOT_READ};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::paths::{has_extension, with_suffix};
use crate::os::{Access, DiskFile, Os, read_file, replace_file, sync_folder_of};
use crate::replication::Site;
use crate::storage::Settings;
use crate::storage::mirror::read_pieces;

const NOTE_EXTENSION: &str = "restored";
const NOTE_LIMIT_BYTES: u64 = 64 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Restored {
    pub at: String,
    pub backup: String,
    pub backup_taken_at: String,
    /// The end of the history in the backup.
    pub lsn: u64,
}

impl fmt::Display for Restored {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { at, backup, backup_taken_at, lsn } = self;
        write!(out, "Restored at {at} from {backup}, which was taken at {backup_taken_at}, at LSN {lsn}.")
    }
}

impl Site {
    pub fn restored(&self) -> Option<Restored> {
        let note = read_file(&**self.os(), &self.path().with_extension(NOTE_EXTENSION), NOTE_LIMIT_BYTES);
        serde_json::from_slice(&note.ok()?).ok()
    }
}

/// `folder` must be new or empty. The `.add` appears last, and only if every file is as it was backed up.
/// Returns its path.
pub fn restore(os: Arc<dyn Os>, settings: Arc<Settings>, backup: &Path, folder: &Path) -> Result<PathBuf> {
    let manifest = Manifest::read(&*os, backup)?;
    let destination = Destination::claim(&*os, folder)?;
    for listing in &manifest.files {
        let place = destination.place(&listing.name)?;
        let original = DiskFile::open(&*os, &backup.join(&listing.name), Access::Read)?;
        let access = if has_extension(&place, "key") { Access::CreatePrivate } else { Access::Create };
        let copy = DiskFile::open(&*os, &place, access)?;
        read_pieces(&original, original.size()?, |offset, piece| copy.write_at(offset, piece))?;
        if destination.seal(&place)? != *listing {
            fail!(DEUCE_CANNOT_READ, "{} has changed since the backup was taken", original.path().display());
        }
    }
    let add = destination.place(&manifest.dictionary)?;
    let (at, backup) = (time_now(&*os), backup.display().to_string());
    let note = json!(Restored { at, backup, backup_taken_at: manifest.taken_at, lsn: manifest.lsn });
    replace_file(&*os, &add.with_extension(NOTE_EXTENSION), Access::Create, note.to_string().as_bytes())?;
    let parked = with_suffix(&add, PARKED_SUFFIX);
    os.rename(&parked, &add).map_err(|cause| Error::file(DEUCE_CANNOT_CREATE, "rename", &parked, &cause))?;
    sync_folder_of(&*os, &add)?;
    destination.complete()?;
    Site::open(os, settings, &add)?.log().record("dictionary_restored", note);
    Ok(add)
}
