//! Open files and their locks.
//!
//! Every handle shares reading, writing and deleting, which is the standard library's default. All
//! exclusion is by byte-range locks, as on Linux.

use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, OwnedHandle};
use std::path::Path;
use std::{fs, io, ptr};

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_INVALID_FUNCTION, ERROR_INVALID_HANDLE, ERROR_INVALID_PARAMETER, ERROR_LOCK_VIOLATION,
    ERROR_NOT_SUPPORTED, ERROR_SHARING_VIOLATION, FILETIME, GENERIC_READ, GENERIC_WRITE,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, CreateFileW, FILE_ATTRIBUTE_DIRECTORY, FILE_ATTRIBUTE_NORMAL,
    FILE_FLAG_BACKUP_SEMANTICS, FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_TYPE_DISK,
    GetFileInformationByHandle, GetFileType, LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx,
    OPEN_ALWAYS, UnlockFileEx,
};
use windows_sys::Win32::System::IO::{OVERLAPPED, OVERLAPPED_0, OVERLAPPED_0_0};

use super::security::Permissions;
use super::words::Mapping;
use super::{checked, is_one_of, wide};
use crate::os::paths::folder_of;
use crate::os::{Access, File, SharedWords, Sharing, Stat};

/// From 1601, where Windows counts from, to 1970.
const EPOCH_US: i64 = 11_644_473_600_000_000;
/// Older systems fail larger transfers to a share.
const TRANSFER_LIMIT_BYTES: usize = 16 << 20;

struct WindowsFile(fs::File);

pub fn open(path: &Path, access: Access) -> io::Result<Box<dyn File>> {
    let file = match access {
        Access::CreatePrivate => create_private(path)?,
        _ => fs::OpenOptions::new()
            .read(true)
            .write(access != Access::Read)
            .create(access == Access::Create)
            .open(path)?,
    };
    // A read from a name such as CON or COM1 would hang the host.
    // SAFETY: the handle is open.
    if unsafe { GetFileType(file.as_raw_handle()) } != FILE_TYPE_DISK {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is a device, not a file"));
    }
    Ok(Box::new(WindowsFile(file)))
}

fn create_private(path: &Path) -> io::Result<fs::File> {
    // The folder's canonical form is free of the limit of 260 characters.
    let name = wide(fs::canonicalize(folder_of(path))?.join(path.file_name().unwrap_or_default()));
    let permissions = Permissions::private_file()?;
    // SAFETY: the name ends in a NUL, and the new handle has no other owner.
    let handle = unsafe {
        HandleOrInvalid::from_raw_handle(CreateFileW(
            name.as_ptr(),
            GENERIC_READ | GENERIC_WRITE,
            FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
            permissions.attributes(),
            OPEN_ALWAYS,
            FILE_ATTRIBUTE_NORMAL,
            ptr::null_mut(),
        ))
    };
    OwnedHandle::try_from(handle).map(fs::File::from).map_err(|_| io::Error::last_os_error())
}

fn open_file_or_folder(path: &Path, rights: u32) -> io::Result<fs::File> {
    fs::OpenOptions::new().access_mode(rights).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
}

/// Through a handle, because a folder's entry lags behind a file that is open.
pub fn stat(path: &Path) -> io::Result<Stat> {
    WindowsFile(open_file_or_folder(path, 0)?).stat()
}

pub fn sync_folder(folder: &Path) -> io::Result<()> {
    // Shares and some file systems cannot sync a folder, and each says so in its own way.
    const CANNOT: [u32; 6] = [
        ERROR_ACCESS_DENIED,
        ERROR_INVALID_FUNCTION,
        ERROR_INVALID_HANDLE,
        ERROR_INVALID_PARAMETER,
        ERROR_NOT_SUPPORTED,
        ERROR_SHARING_VIOLATION,
    ];
    match open_file_or_folder(folder, GENERIC_WRITE).and_then(|folder| folder.sync_all()) {
        Err(cause) if is_one_of(&cause, &CANNOT) => Ok(()),
        result => result,
    }
}

fn joined(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn ticks(time: FILETIME) -> u64 {
    joined(time.dwHighDateTime, time.dwLowDateTime)
}

fn starting_at(offset: u64) -> OVERLAPPED {
    let halves = OVERLAPPED_0_0 { Offset: offset as u32, OffsetHigh: (offset >> 32) as u32 };
    OVERLAPPED { Anonymous: OVERLAPPED_0 { Anonymous: halves }, ..Default::default() }
}

impl WindowsFile {
    fn set_lock(&self, offset: u64, length: u64, sharing: Sharing, flags: u32) -> io::Result<()> {
        let flags = if sharing == Sharing::Exclusive { flags | LOCKFILE_EXCLUSIVE_LOCK } else { flags };
        let (low, high) = (length as u32, (length >> 32) as u32);
        // SAFETY: the handle is open and synchronous, so the call is over when it returns.
        checked(unsafe { LockFileEx(self.0.as_raw_handle(), flags, 0, low, high, &mut starting_at(offset)) })
    }
}

/// Each transfer carries its own offset, and nothing relies on the handle's position.
impl File for WindowsFile {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let mut done = 0;
        while done < buffer.len() {
            let end = buffer.len().min(done + TRANSFER_LIMIT_BYTES);
            match self.0.seek_read(&mut buffer[done..end], offset + done as u64)? {
                0 => break,
                count => done += count,
            }
        }
        Ok(done)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            let end = bytes.len().min(done + TRANSFER_LIMIT_BYTES);
            match self.0.seek_write(&bytes[done..end], offset + done as u64)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => done += count,
            }
        }
        Ok(())
    }

    fn stat(&self) -> io::Result<Stat> {
        let mut about = BY_HANDLE_FILE_INFORMATION::default();
        // SAFETY: the handle is open, and the pointer outlives the call.
        checked(unsafe { GetFileInformationByHandle(self.0.as_raw_handle(), &mut about) })?;
        let index = match joined(about.nFileIndexHigh, about.nFileIndexLow) {
            // The file system has no number of 64 bits for it. A copy is at least created anew.
            0 | u64::MAX => ticks(about.ftCreationTime),
            index => index,
        };
        Ok(Stat {
            is_folder: about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY != 0,
            size: joined(about.nFileSizeHigh, about.nFileSizeLow),
            modified_us: (ticks(about.ftLastWriteTime) / 10) as i64 - EPOCH_US,
            identity: index ^ u64::from(about.dwVolumeSerialNumber) << 32,
        })
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        self.0.set_len(size)
    }

    fn sync(&self) -> io::Result<()> {
        self.0.sync_data()
    }

    fn try_lock(&self, offset: u64, length: u64, sharing: Sharing) -> io::Result<bool> {
        match self.set_lock(offset, length, sharing, LOCKFILE_FAIL_IMMEDIATELY) {
            Err(cause) if is_one_of(&cause, &[ERROR_LOCK_VIOLATION]) => Ok(false),
            result => result.map(|()| true),
        }
    }

    fn lock(&self, offset: u64, length: u64, sharing: Sharing) -> io::Result<()> {
        self.set_lock(offset, length, sharing, 0)
    }

    fn unlock(&self, offset: u64, length: u64) -> io::Result<()> {
        let (low, high) = (length as u32, (length >> 32) as u32);
        // SAFETY: as in `set_lock`.
        checked(unsafe { UnlockFileEx(self.0.as_raw_handle(), 0, low, high, &mut starting_at(offset)) })
    }

    fn map(&self, count: usize) -> io::Result<Box<dyn SharedWords>> {
        Ok(Box::new(Mapping::new(&self.0, self.stat()?.identity, count)?))
    }
}
