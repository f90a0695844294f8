//! Paths, and renaming and removing files that others may hold open.
//!
//! Recent systems free the name of an open file at once, on NTFS. Older ones, and shares, keep it taken
//! until the last handle closes. An open file can be renamed everywhere, so it is first moved aside.

use std::hash::{BuildHasher, RandomState};
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf, Prefix};
use std::time::Duration;
use std::{fs, io, path, thread};

use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Storage::FileSystem::{
    DELETE, FILE_FLAG_DELETE_ON_CLOSE, FILE_FLAG_OPEN_REPARSE_POINT, GetDriveTypeW,
};
use windows_sys::Win32::System::WindowsProgramming::DRIVE_REMOTE;

use super::{is_one_of, wide};

/// Virus scanners and indexers hold a new file for a moment, without sharing it.
const RETRY_PAUSES_MS: [u64; 7] = [1, 4, 15, 30, 50, 150, 250];

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    // The standard library tries POSIX semantics, which replace an open file in one step.
    let refusal = match patiently(&[ERROR_SHARING_VIOLATION, ERROR_ACCESS_DENIED], || fs::rename(from, to)) {
        Err(cause) if is_one_of(&cause, &[ERROR_ACCESS_DENIED]) => cause,
        result => return result,
    };
    if !fs::metadata(to).is_ok_and(|old| old.is_file() && !old.permissions().readonly()) {
        return Err(refusal);
    }
    let aside = move_aside(to).map_err(|_| refusal)?;
    let outcome = fs::rename(from, to);
    // Either way, a failure here leaves the old file under the name it was moved to.
    let _ = if outcome.is_ok() { fs::remove_file(&aside) } else { fs::rename(&aside, to) };
    outcome
}

pub fn remove(path: &Path) -> io::Result<()> {
    let flags = FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT;
    match fs::OpenOptions::new().access_mode(DELETE).share_mode(0).custom_flags(flags).open(path) {
        Err(cause) if is_one_of(&cause, &[ERROR_SHARING_VIOLATION]) => {
            let aside = patiently(&[ERROR_SHARING_VIOLATION], || move_aside(path))?;
            patiently(&[ERROR_SHARING_VIOLATION], || fs::remove_file(&aside))
        }
        sole_handle => sole_handle.map(drop),
    }
}

/// The new name starts and ends unlike any that the engine looks for.
fn move_aside(path: &Path) -> io::Result<PathBuf> {
    let name = path.file_name().unwrap_or_default().display();
    let aside = path.with_file_name(format!("~{name}.{:016x}.old", RandomState::new().hash_one(path)));
    fs::rename(path, &aside).map(|()| aside)
}

fn patiently<T>(passing: &[u32], attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    for pause_ms in RETRY_PAUSES_MS {
        match attempt() {
            Err(cause) if is_one_of(&cause, passing) => thread::sleep(Duration::from_millis(pause_ms)),
            result => return result,
        }
    }
    attempt()
}

/// As `C:\data` or `\\host\share\data`, since programs show it and pass it back. It keeps the prefix `\\?\`
/// only where it would name something else without it.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    let verbatim = fs::canonicalize(path)?;
    let plain = verbatim.to_str().and_then(|text| match prefix_of(&verbatim)? {
        Prefix::VerbatimDisk(_) => text.strip_prefix(r"\\?\").map(PathBuf::from),
        Prefix::VerbatimUNC(..) => text.strip_prefix(r"\\?\UNC\").map(|rest| format!(r"\\{rest}").into()),
        _ => None,
    });
    Ok(plain.filter(|plain| path::absolute(plain).is_ok_and(|read| read == *plain)).unwrap_or(verbatim))
}

pub fn is_on_network(folder: &Path) -> bool {
    match prefix_of(&canonical(folder).unwrap_or_else(|_| folder.to_owned())) {
        Some(Prefix::UNC(..) | Prefix::VerbatimUNC(..)) => true,
        Some(Prefix::Disk(letter) | Prefix::VerbatimDisk(letter)) => {
            // SAFETY: the text ends in a NUL.
            unsafe { GetDriveTypeW(wide(format!(r"{}:\", char::from(letter))).as_ptr()) == DRIVE_REMOTE }
        }
        _ => false,
    }
}

fn prefix_of(path: &Path) -> Option<Prefix<'_>> {
    match path.components().next()? {
        Component::Prefix(prefix) => Some(prefix.kind()),
        _ => None,
    }
}
