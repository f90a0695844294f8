//! A backup of a folder's free tables, as one commit left them. Its manifest names no dictionary.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::folder::{Destination, MANIFEST, Manifest, VERSION};
use super::restore::copy_out;
use super::time_now;
use crate::codes::{AE_CANNOT_OPEN_DATABASE_TABLE, AE_INVALID_PATH};
use crate::error::Result;
use crate::fail;
use crate::os::Os;
use crate::os::paths::relative;
use crate::storage::mirror::{Mirror, Places, files_of};
use crate::storage::{Database, Settings, read_binding};

/// `tables` are in the canonical folder `source`. `folder` must be new or empty.
pub fn back_up_free(
    os: Arc<dyn Os>,
    settings: Arc<Settings>,
    source: &Path,
    tables: &[PathBuf],
    folder: &Path,
) -> Result<()> {
    let (store, mut mirror) = (&mut Database::for_folder(os.clone(), settings, source)?.store, Mirror::default());
    for table in tables {
        mirror.hold(store, table, None)?;
        // Now that it is held, no dictionary can take it.
        if read_binding(&*os, table)?.is_some() {
            fail!(AE_CANNOT_OPEN_DATABASE_TABLE, "{} belongs to a dictionary", table.display());
        }
    }
    let destination = Destination::claim(&*os, folder)?;
    let places = || -> Result<Places> {
        let files = tables.iter().flat_map(|table| files_of(&*os, table, &[]));
        files.map(|file| destination.place(&relative(source, &file, "/")).map(|place| (file, place))).collect()
    };
    mirror.start(store, &places()?)?;
    let mut locked = store.lock()?;
    let (places, taken_at) = (places()?, time_now(&*os));
    mirror.finish(&mut locked, &places)?;
    drop(locked);
    let files = places.values().map(|copy| destination.seal(copy)).collect::<Result<_>>()?;
    let manifest = Manifest { version: VERSION, dictionary: String::new(), taken_at, lsn: 0, files };
    manifest.write(&*os, &destination.place(MANIFEST)?)?;
    destination.complete()
}

/// `folder` must be new or empty.
pub fn restore_free(os: &dyn Os, backup: &Path, folder: &Path) -> Result<()> {
    let manifest = Manifest::read(os, backup)?;
    if !manifest.dictionary.is_empty() {
        fail!(AE_INVALID_PATH, "{} is the backup of a dictionary, and not of free tables", backup.display());
    }
    copy_out(os, &manifest, backup, folder)?.complete()
}
