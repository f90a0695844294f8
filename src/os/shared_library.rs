//! A shared library that is loaded at run time, and stays for the life of the process.

use std::error::Error;
use std::io;
use std::path::Path;

use libloading::Library;

pub fn load(path: &Path) -> io::Result<&'static Library> {
    // The error itself names only the call that failed.
    let library = open(path).map_err(|error| io::Error::other(error.source().unwrap_or(&error).to_string()))?;
    Ok(Box::leak(Box::new(library)))
}

/// The system searches for a bare name.
#[cfg(unix)]
fn open(path: &Path) -> Result<Library, libloading::Error> {
    use libloading::os::unix::{self, RTLD_LOCAL, RTLD_NOW};

    // SAFETY: the operator chose the library, and so trusts the code that loading it runs.
    unsafe { unix::Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }.map(Library::from)
}

/// A bare name is sought beside the program and in the system's folder, never in the current one.
#[cfg(windows)]
fn open(path: &Path) -> Result<Library, libloading::Error> {
    use libloading::os::windows::{self, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR};

    let beside_it = if path.is_absolute() { LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR } else { 0 };
    // SAFETY: the operator chose the library, and so trusts the code that loading it runs.
    unsafe { windows::Library::load_with_flags(path, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | beside_it) }.map(Library::from)
}
