//! Making a dictionary from a backup. A note beside it says so from then on.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::folder::{Destination, MANIFEST, Manifest, PARKED_SUFFIX};
use super::time_now;
use crate::codes::{AE_INVALID_PATH, DEUCE_CANNOT_CREATE, DEUCE_CANNOT_READ};
use crate::dictionary::{Dictionary, FILE_LIMIT_BYTES, same_name};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::paths::{folder_of, has_extension, relative, resolve, sibling, with_suffix};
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

/// A backup, as the vendor's procedures name it: by the path that its `.add` would have.
pub struct BackedUp {
    pub folder: PathBuf,
    pub dictionary: Dictionary,
    /// Of the `.add`, from the folder.
    name: String,
}

/// The folder from which `name` leads to `add`, in any letter case.
fn root_of<'p>(add: &'p Path, name: &str) -> Option<&'p Path> {
    add.ancestors().nth(name.split('/').count()).filter(|root| same_name(&relative(root, add, "/"), name))
}

impl BackedUp {
    pub fn find(os: &dyn Os, add: &Path) -> Result<Self> {
        let folder = add.ancestors().find(|folder| os.stat(&folder.join(MANIFEST)).is_ok()).unwrap_or(folder_of(add));
        let name = Manifest::read(os, folder)?.dictionary;
        if root_of(add, &name) != Some(folder) {
            fail!(AE_INVALID_PATH, "{} is not the dictionary of the backup in {}", add.display(), folder.display());
        }
        let add = resolve(os, folder, &name);
        let read = |path: PathBuf| read_file(os, &path, FILE_LIMIT_BYTES);
        let (parked, am) = (read(with_suffix(&add, PARKED_SUFFIX))?, read(sibling(os, &add, "am"))?);
        Ok(Self { folder: folder.to_owned(), dictionary: Dictionary::decode(&name, &parked, &am)?, name })
    }

    /// Where a restore must go for the dictionary to be at `add`. Its tables name it, so it cannot be renamed.
    pub fn folder_for(&self, add: &Path) -> Result<PathBuf> {
        let text = || format!("a restored dictionary keeps its name, so the path must end in {}", self.name);
        root_of(add, &self.name).map(Path::to_owned).ok_or_else(|| Error::new(AE_INVALID_PATH, text()))
    }
}

/// Copies a backup's files, and checks each.
pub(super) fn copy_out<'a>(
    os: &'a dyn Os,
    manifest: &Manifest,
    backup: &Path,
    folder: &Path,
) -> Result<Destination<'a>> {
    let destination = Destination::claim(os, folder)?;
    for listing in &manifest.files {
        let place = destination.place(&listing.name)?;
        let original = DiskFile::open(os, &backup.join(&listing.name), Access::Read)?;
        let access = if has_extension(&place, "key") { Access::CreatePrivate } else { Access::Create };
        let copy = DiskFile::open(os, &place, access)?;
        read_pieces(&original, original.size()?, |offset, piece| copy.write_at(offset, piece))?;
        if destination.seal(&place)? != *listing {
            fail!(DEUCE_CANNOT_READ, "{} has changed since the backup was taken", original.path().display());
        }
    }
    Ok(destination)
}

/// `folder` must be new or empty. The `.add` appears last, and only if every file is as it was backed up.
/// Returns its path.
pub fn restore(os: Arc<dyn Os>, settings: Arc<Settings>, backup: &Path, folder: &Path) -> Result<PathBuf> {
    let manifest = Manifest::read(&*os, backup)?;
    if manifest.dictionary.is_empty() {
        fail!(AE_INVALID_PATH, "{} is a backup of free tables, which sp_RestoreFreeTables restores", backup.display());
    }
    let destination = copy_out(&*os, &manifest, backup, folder)?;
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
