//! The folder that a backup or a restore fills, and the manifest that vouches for a backup's files.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::codes::{AE_INVALID_PATH, DEUCE_CANNOT_CREATE};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::paths::{folder_of, relative};
use crate::os::{Access, DiskFile, Os, Sharing, read_file, remove_if_present, replace_file, sync_folder_of};
use crate::replication::versioned_json;
use crate::storage::mirror::read_pieces;
pub use crate::storage::{BACKUP_MANIFEST as MANIFEST, BACKUP_MARKER as MARKER, PARKED_SUFFIX};

pub const VERSION: u32 = 1;
const MANIFEST_LIMIT_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    /// The name that the `.add` takes again. Like those of the files, it starts at the folder.
    /// Empty in a backup of free tables.
    pub dictionary: String,
    pub taken_at: String,
    pub lsn: u64,
    pub files: Vec<Listing>,
}

#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    pub name: String,
    pub size: u64,
    pub crc32c: u32,
}

impl Manifest {
    pub fn read(os: &dyn Os, folder: &Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        let bytes = read_file(os, &path, MANIFEST_LIMIT_BYTES)
            .map_err(|error| error.within(format_args!("{} is no complete backup", folder.display())))?;
        versioned_json::parse(&path, &bytes, VERSION)
    }

    pub fn write(&self, os: &dyn Os, path: &Path) -> Result<()> {
        replace_file(os, path, Access::CreatePrivate, &serde_json::to_vec_pretty(self).unwrap_or_default())
    }
}

/// A folder that was empty, and that nobody else is filling.
pub struct Destination<'a> {
    os: &'a dyn Os,
    folder: PathBuf,
    marker: DiskFile,
}

impl<'a> Destination<'a> {
    pub fn claim(os: &'a dyn Os, folder: &Path) -> Result<Self> {
        let failed = |cause| Error::file(DEUCE_CANNOT_CREATE, "create", folder, &cause);
        let taken = || {
            let text = format!("{} is not empty, and nothing is ever overwritten; name a new folder", folder.display());
            Error::new(DEUCE_CANNOT_CREATE, text)
        };
        os.create_folder(folder).map_err(failed)?;
        if !os.list(folder).map_err(failed)?.is_empty() {
            return Err(taken());
        }
        let folder = os.canonical(folder).map_err(failed)?;
        let marker = DiskFile::open(os, &folder.join(MARKER), Access::Create)?;
        if !marker.try_lock(0, 1, Sharing::Exclusive)? || os.list(&folder).map_err(failed)?.len() > 1 {
            return Err(taken());
        }
        Ok(Self { os, folder, marker })
    }

    /// Where a file of this name goes. Its folder is made.
    pub fn place(&self, name: &str) -> Result<PathBuf> {
        if name.is_empty() || !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
            fail!(AE_INVALID_PATH, "{name:?} has no place inside {}", self.folder.display());
        }
        let place = name.split('/').fold(self.folder.clone(), |path, part| path.join(part));
        let folder = folder_of(&place);
        self.os.create_folder(folder).map_err(|cause| Error::file(DEUCE_CANNOT_CREATE, "create", folder, &cause))?;
        Ok(place)
    }

    /// Puts a finished file on the disk, and describes what it holds.
    pub fn seal(&self, place: &Path) -> Result<Listing> {
        let file = DiskFile::open(self.os, place, Access::Write)?;
        file.sync()?;
        let mut inside = place.ancestors().take_while(|path| *path != self.folder);
        inside.try_for_each(|path| sync_folder_of(self.os, path))?;
        let (size, mut crc32c) = (file.size()?, 0);
        read_pieces(&file, size, |_, piece| {
            crc32c = crc32c::crc32c_append(crc32c, piece);
            Ok(())
        })?;
        Ok(Listing { name: relative(&self.folder, place, "/"), size, crc32c })
    }

    pub fn complete(self) -> Result<()> {
        let marker = self.marker.path().to_owned();
        drop(self.marker);
        remove_if_present(self.os, &marker)?;
        sync_folder_of(self.os, &marker)?;
        sync_folder_of(self.os, &self.folder)
    }
}
