//! The files of other dictionaries that only those dictionaries know to be theirs.

use std::path::Path;

use crate::codes::DEUCE_ACCESS_REFUSED;
use crate::dictionary::{Dictionary, FILE_LIMIT_BYTES, TableEntry, same_name};
use crate::error::Result;
use crate::fail;
use crate::os::paths::{folder_of, has_extension, resolve, sibling};
use crate::os::{Os, read_file};

/// Keeps a server's client from an index file that a dictionary lists, and from the memo file and index of a table with
/// an unusual extension. Such a file names no owner, so the dictionaries in its folder and above are asked, but `own`.
pub fn refuse_neighbours_file(os: &dyn Os, own: &Path, file: &Path) -> Result<()> {
    if os.unconfined().is_none() {
        return Ok(());
    }
    let listings = file.ancestors().skip(1).filter_map(|folder| Some((folder, os.list(folder).ok()?)));
    let paths = listings.flat_map(|(folder, names)| names.into_iter().map(|name| folder.join(name)));
    for add in paths.filter(|path| has_extension(path, "add") && path != own) {
        // It is not opened, since that would write beside it. One that cannot be read has no claim.
        let tables = read(os, &add).map(|dictionary| dictionary.tables()).unwrap_or_default();
        if tables.iter().any(|table| owns(os, folder_of(&add), table, file)) {
            fail!(DEUCE_ACCESS_REFUSED, "{} goes with a table of {}", file.display(), add.display());
        }
    }
    Ok(())
}

fn read(os: &dyn Os, add: &Path) -> Result<Dictionary> {
    let whole = |path: &Path| read_file(os, path, FILE_LIMIT_BYTES);
    Dictionary::decode("", &whole(add)?, &whole(&sibling(os, add, "am"))?)
}

fn owns(os: &dyn Os, folder: &Path, table: &TableEntry, file: &Path) -> bool {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let namesake = |stored: &String| {
        same_name(&stem(Path::new(&stored.replace('\\', "/"))), &stem(file)).then(|| resolve(os, folder, stored))
    };
    let is_unusual = |path: &Path| !has_extension(path, "adt") && !has_extension(path, "dbf");
    table.index_files.iter().filter_map(namesake).any(|index| index == file)
        || namesake(&table.path).is_some_and(|it| is_unusual(&it) && it != file && it.parent() == file.parent())
}
