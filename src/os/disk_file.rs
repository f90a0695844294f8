//! A file that knows its path, so that every failure names it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::paths::{folder_of, with_suffix};
use super::{Access, File, Os, SharedWords, Sharing, Stat};
use crate::codes::{
    DEUCE_CANNOT_CREATE, DEUCE_CANNOT_OPEN, DEUCE_CANNOT_READ, DEUCE_CANNOT_WRITE, DEUCE_SYSTEM_LOCK_FAILED,
};
use crate::error::{Error, Result};
use crate::fail;

pub struct DiskFile {
    file: Box<dyn File>,
    path: PathBuf,
    access: Access,
    identity: OnceLock<u64>,
    #[cfg(debug_assertions)]
    pub omits_crc: bool,
}

impl DiskFile {
    pub fn open(os: &dyn Os, path: &Path, access: Access) -> Result<Self> {
        let file = os.open(path, access).map_err(|cause| match access {
            Access::Read | Access::Write => Error::file(DEUCE_CANNOT_OPEN, "open", path, &cause),
            Access::Create | Access::CreatePrivate => Error::file(DEUCE_CANNOT_CREATE, "create", path, &cause),
        })?;
        Ok(Self {
            file,
            path: path.to_owned(),
            access,
            identity: OnceLock::new(),
            #[cfg(debug_assertions)]
            omits_crc: os.omits(super::Safeguard::JournalCrc),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn is_writable(&self) -> bool {
        self.access != Access::Read
    }

    fn check<T>(&self, code: u32, action: &str, result: io::Result<T>) -> Result<T> {
        result.map_err(|cause| Error::file(code, action, &self.path, &cause))
    }

    /// Reads less than asked only at the end of the file.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        self.check(DEUCE_CANNOT_READ, "read", self.file.read_at(offset, buffer))
    }

    pub fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let count = self.read_at(offset, buffer)?;
        if count < buffer.len() {
            fail!(DEUCE_CANNOT_READ, "{} ends early, at byte {}", self.path.display(), offset + count as u64);
        }
        Ok(())
    }

    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        self.check(DEUCE_CANNOT_WRITE, "write", self.file.write_at(offset, bytes))
    }

    pub fn stat(&self) -> Result<Stat> {
        self.check(DEUCE_CANNOT_READ, "examine", self.file.stat())
    }

    /// The system is asked only once, for the reason that [`Os::glance`] gives.
    pub fn identity(&self) -> Result<u64> {
        let identity = self.identity.get().map_or_else(|| self.stat().map(|stat| stat.identity), |known| Ok(*known))?;
        Ok(*self.identity.get_or_init(|| identity))
    }

    pub fn size(&self) -> Result<u64> {
        self.check(DEUCE_CANNOT_READ, "examine", self.file.size())
    }

    pub fn set_size(&self, size: u64) -> Result<()> {
        self.check(DEUCE_CANNOT_WRITE, "resize", self.file.set_size(size))
    }

    pub fn sync(&self) -> Result<()> {
        self.check(DEUCE_CANNOT_WRITE, "sync", self.file.sync())
    }

    pub fn try_lock(&self, offset: u64, length: u64, sharing: Sharing) -> Result<bool> {
        self.check(DEUCE_SYSTEM_LOCK_FAILED, "lock", self.file.try_lock(offset, length, sharing))
    }

    pub fn try_lock_opening(&self, sharing: Sharing) -> Result<bool> {
        self.check(DEUCE_SYSTEM_LOCK_FAILED, "lock", self.file.try_lock_opening(sharing))
    }

    pub fn lock(&self, offset: u64, length: u64, sharing: Sharing) -> Result<()> {
        self.check(DEUCE_SYSTEM_LOCK_FAILED, "lock", self.file.lock(offset, length, sharing))
    }

    /// A lock that cannot be released ends with the handle, so there is nothing to report.
    pub fn unlock(&self, offset: u64, length: u64) {
        let _ = self.file.unlock(offset, length);
    }

    pub fn joins_locks(&self) -> bool {
        self.file.joins_locks()
    }

    pub fn map(&self, count: usize) -> Result<Box<dyn SharedWords>> {
        self.check(DEUCE_CANNOT_OPEN, "map", self.file.map(count))
    }
}

/// The whole of a file that is at most `limit` bytes long.
pub fn read_file(os: &dyn Os, path: &Path, limit: u64) -> Result<Vec<u8>> {
    let file = DiskFile::open(os, path, Access::Read)?;
    let size = file.size()?;
    if size > limit {
        fail!(DEUCE_CANNOT_READ, "{} has {size} bytes; the limit is {limit}", path.display());
    }
    let mut bytes = vec![0; size as usize];
    file.read_exact_at(0, &mut bytes)?;
    Ok(bytes)
}

/// Gives `path` this content, durably. A crash leaves the old file or the new one.
pub fn replace_file(os: &dyn Os, path: &Path, access: Access, bytes: &[u8]) -> Result<()> {
    let draft = with_suffix(path, ".new");
    remove_if_present(os, &draft)?;
    let written = DiskFile::open(os, &draft, access).and_then(|file| {
        file.write_at(0, bytes)?;
        file.sync()?;
        drop(file);
        os.rename(&draft, path).map_err(|cause| Error::file(DEUCE_CANNOT_CREATE, "replace", path, &cause))
    });
    if written.is_err() {
        let _ = os.remove(&draft);
    }
    written?;
    sync_folder_of(os, path)
}

pub fn copy_permissions(os: &dyn Os, model: &Path, path: &Path) -> Result<()> {
    os.copy_permissions(model, path).map_err(|cause| Error::file(DEUCE_CANNOT_CREATE, "protect", path, &cause))
}

pub fn remove_if_present(os: &dyn Os, path: &Path) -> Result<()> {
    match os.remove(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
            Err(Error::file(DEUCE_CANNOT_WRITE, "remove", path, &cause))
        }
        _ => Ok(()),
    }
}

pub fn sync_folder_of(os: &dyn Os, path: &Path) -> Result<()> {
    let folder = folder_of(path);
    os.sync_folder(folder).map_err(|cause| Error::file(DEUCE_CANNOT_WRITE, "sync", folder, &cause))
}
