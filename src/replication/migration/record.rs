//! `NAME.imported` and the copies of the vendor's files: all that the way back needs.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::place::{Pair, Place, State};
use super::plan::ImportReport;
use super::schema::Schema;
use crate::codes::{DEUCE_CANNOT_CREATE, DEUCE_CANNOT_READ, DEUCE_NO_SUCH_FILE};
use crate::dictionary::FILE_LIMIT_BYTES;
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{adt, fingerprint};
use crate::os::paths::with_suffix;
use crate::os::{Access, copy_permissions, read_file, remove_if_present, replace_file, sync_folder_of};
use crate::replication::versioned_json;
use crate::storage::{Database, Seized, claim_on};

pub const VERSION: u32 = 1;
const LIMIT_BYTES: u64 = 4 * FILE_LIMIT_BYTES;

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    /// The imported dictionary repeats it.
    pub id: u64,
    pub fingerprints: Pair<u64>,
    pub tables: Vec<BoundTable>,
    pub schema: Schema,
    pub report: ImportReport,
    pub departure: Option<Departure>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct BoundTable {
    /// From the dictionary's folder.
    pub path: String,
    /// In our dictionary, where it outlasts a renaming.
    pub object_id: u32,
    /// The bytes of an ADT's header that bound it. Empty for a table that is to be free, as every DBF was.
    #[serde(with = "hex")]
    pub binding: Vec<u8>,
}

/// What a `leave` has decided.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Departure {
    pub changes: Vec<String>,
    pub warnings: Vec<String>,
    pub added_tables: Vec<BoundTable>,
    /// The name of the folder that keeps our dictionary and queue, if they hold anything new.
    pub folder: Option<String>,
}

/// The record, and the copies of the `.add` and the `.am`.
pub fn kept_files(add: &Path) -> [PathBuf; 3] {
    ["imported", "add.before-import", "am.before-import"].map(|extension| add.with_extension(extension))
}

impl Record {
    pub fn read(place: &Place) -> Result<Option<Self>> {
        let [path, ..] = kept_files(&place.add);
        let bytes = match read_file(&*place.os, &path, LIMIT_BYTES) {
            Err(error) if error.code == DEUCE_NO_SUCH_FILE => return Ok(None),
            bytes => bytes?,
        };
        versioned_json::parse(&path, &bytes, VERSION).map(Some)
    }

    pub fn require(place: &Place) -> Result<Self> {
        let (add, [path, ..]) = (place.add.display(), kept_files(&place.add));
        let text = || format!("{add} has no record of an import beside it: {} is missing", path.display());
        Self::read(place)?.ok_or_else(|| Error::new(DEUCE_NO_SUCH_FILE, text()))
    }

    pub fn write(&self, place: &Place) -> Result<()> {
        let ([path, ..], bytes) = (kept_files(&place.add), serde_json::to_vec(self).unwrap_or_default());
        if bytes.len() as u64 > LIMIT_BYTES {
            fail!(DEUCE_CANNOT_CREATE, "{} would pass its limit of {LIMIT_BYTES} bytes", path.display());
        }
        replace_file(&*place.os, &path, Access::Create, &bytes)?;
        copy_permissions(&*place.os, &place.add, &path)
    }

    /// The record comes first, since it says that the copies are ours to remove.
    pub fn keep(&self, place: &Place, originals: &Pair<Vec<u8>>) -> Result<()> {
        let [_, copies @ ..] = kept_files(&place.add);
        if let Some(copy) = copies.iter().find(|copy| place.exists(copy)) {
            fail!(DEUCE_CANNOT_CREATE, "{} is in the way; move it elsewhere", copy.display());
        }
        self.write(place)?;
        for ((copy, bytes), original) in copies.iter().zip(originals).zip([&place.add, &place.am]) {
            replace_file(&*place.os, copy, Access::Create, bytes)?;
            copy_permissions(&*place.os, original, copy)?;
        }
        Ok(())
    }

    pub fn originals(&self, place: &Place) -> Result<Pair<Vec<u8>>> {
        let read = |copy: &Path, expected: u64| match read_file(&*place.os, copy, FILE_LIMIT_BYTES)? {
            bytes if fingerprint(&bytes) == expected => Ok(bytes),
            _ => fail!(DEUCE_CANNOT_READ, "{} has changed since the import; put it back from a backup", copy.display()),
        };
        let [_, add, am] = kept_files(&place.add);
        Ok([read(&add, self.fingerprints[0])?, read(&am, self.fingerprints[1])?])
    }

    /// Visits each table that still exists, unless another dictionary has taken it.
    pub fn seize_tables(
        &self,
        place: &Place,
        database: &mut Database,
        mut visit: impl FnMut(&Seized, &BoundTable) -> Result<()>,
    ) -> Result<()> {
        for table in self.tables.iter().chain(self.departure.iter().flat_map(|own| &own.added_tables)) {
            let path = place.locate(&table.path);
            let is_taken = claim_on(&*place.os, &path)?.is_some_and(|own| place.other_owner(&path, &own).is_some());
            if place.exists(&path) && !is_taken {
                visit(&place.seize(database, &path)?, table)?;
            }
        }
        Ok(())
    }

    /// Undoes the import from any state, and then removes the record.
    pub fn give_back(&self, place: &Place, database: &mut Database) -> Result<()> {
        let mut unbind_all = || self.seize_tables(place, database, |seized, table| unbind(place, seized, table));
        if place.state()? != State::Vendor {
            let originals = self.originals(place)?;
            place.begin()?;
            unbind_all()?;
            self.set_queue_aside(place)?;
            place.finish(&originals)?;
        } else if place.read()?.map(|bytes| fingerprint(&bytes)) == self.fingerprints {
            // Someone may have copied them back. Had the vendor's engine changed them, it might have rebound tables.
            unbind_all()?;
        }
        remove_drafts(place)?;
        for file in kept_files(&place.add).iter().rev() {
            remove_if_present(&*place.os, file)?;
            sync_folder_of(&*place.os, file)?;
        }
        Ok(())
    }

    fn set_queue_aside(&self, place: &Place) -> Result<()> {
        let Some(folder) = self.departure.as_ref().and_then(|own| own.folder.as_ref()) else { return Ok(()) };
        let folder = place.folder().join(folder);
        for file in queue_files(place)? {
            let kept = folder.join(file.file_name().unwrap_or_default());
            let moved = place.os.create_folder(&folder).and_then(|()| place.os.rename(&file, &kept));
            moved.map_err(|cause| Error::file(DEUCE_CANNOT_CREATE, "move", &file, &cause))?;
            sync_folder_of(&*place.os, &kept)?;
        }
        Ok(())
    }
}

/// What a run left that died while it wrote one of the kept files.
pub fn remove_drafts(place: &Place) -> Result<()> {
    kept_files(&place.add).iter().try_for_each(|file| remove_if_present(&*place.os, &with_suffix(file, ".new")))
}

/// The queue's segments, and the register.
pub fn queue_files(place: &Place) -> Result<Vec<PathBuf>> {
    let (folder, [queue, register]) = (place.folder(), ["replq", "register"].map(|own| place.add.with_extension(own)));
    let names = place.os.list(folder).map_err(|cause| Error::file(DEUCE_CANNOT_READ, "list", folder, &cause))?;
    let is_ours = |path: &PathBuf| *path == register || *path == queue || path.with_extension("") == queue;
    Ok(names.iter().map(|name| folder.join(name)).filter(is_ours).collect())
}

fn unbind(place: &Place, seized: &Seized, table: &BoundTable) -> Result<()> {
    let (file, mut header) = (seized.file(), [0; adt::HEADER_LENGTH]);
    let is_adt = file.read_at(0, &mut header)? == header.len() && header.starts_with(adt::SIGNATURE);
    if !is_adt {
        remove_if_present(&*place.os, &with_suffix(file.path(), ".bound.new"))?;
        // A header that cannot be read is not written either.
        return if seized.is_dbf()? { seized.bind(None) } else { Ok(()) };
    }
    let found = header;
    if !adt::put_binding_bytes(&mut header, &table.binding) {
        return seized.bind(None);
    }
    if header != found {
        file.write_at(0, &header)?;
    }
    // Also when nothing differs, since an earlier run may have died before its sync.
    file.sync()
}
