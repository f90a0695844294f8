//! Opening and creating tables.

use std::borrow::Cow;
use std::path::PathBuf;

use super::connection::{Connection, Kind};
use super::preferences;
use super::table::TableOptions;
use crate::abi::constants::{
    ADS_CDX, ADS_CHECKRIGHTS, ADS_DICTIONARY_BOUND_TABLE, ADS_FREE_TABLE, ADS_NTX, ADS_TEMP_TABLE,
};
use crate::abi::host;
use crate::abi::types::AdsHandle;
use crate::codes::{AE_INVALID_DICTIONARY_HANDLE, AE_INVALID_PATH, DEUCE_NO_SUCH_FILE};
use crate::error::Result;
use crate::fail;
use crate::session::{Files, NewTable, Tables};
use crate::storage::OpenOptions;

/// A name without a folder goes to that of `AdsSetDefault`, if there is one.
pub fn with_default_folder(name: &str) -> Cow<'_, str> {
    let folder = preferences::get().default_folder;
    if folder.is_empty() || name.contains(['/', '\\', ':']) { name.into() } else { format!("{folder}/{name}").into() }
}

/// A name without a folder, in each folder of `AdsSetSearchPath`.
fn search_places(name: &str, options: &TableOptions) -> Vec<String> {
    let preferences = preferences::get();
    if !preferences.respects_rights || options.rights != ADS_CHECKRIGHTS || name.contains(['/', '\\', ':']) {
        return Vec::new();
    }
    let folders = preferences.search_path.split(';').map(str::trim).filter(|folder| !folder.is_empty());
    folders.map(|folder| host::mapped(format!("{folder}/{}", name.trim()).into()).into_owned()).collect()
}

fn marked_if_temporary<'n>(name: &'n str, options: &TableOptions) -> Cow<'n, str> {
    let is_unmarked = options.flags & ADS_TEMP_TABLE != 0 && !name.trim().starts_with('#');
    if is_unmarked { format!("#{}", name.trim()).into() } else { name.into() }
}

impl Connection {
    /// What the session is to look for. A bare name on a dictionary connection is an object's.
    pub(super) fn table_name<'n>(&self, name: &'n str) -> Result<Cow<'n, str>> {
        match name.trim() {
            "" => fail!(AE_INVALID_PATH, "the table has no name"),
            name if name.starts_with('#') => Ok(name.into()),
            name if self.options.is_dictionary => Ok(name.into()),
            name => Ok(with_default_folder(name)),
        }
    }

    pub fn open_table(&mut self, name: &str, options: TableOptions) -> Result<AdsHandle> {
        let options = self.with_own_collation(options);
        let (checked, name) = (options.checked()?, &*marked_if_temporary(name, &options));
        let is_absent = |outcome: &Result<_>| outcome.as_ref().is_err_and(|error| error.code == DEUCE_NO_SUCH_FILE);
        let mut opened = self.session.open_table(&self.table_name(name)?, checked);
        // On Windows a view's name may be no file's name at all.
        if opened.is_err() && self.has_view(name)? {
            return self.open_view(name, options);
        }
        if is_absent(&opened) {
            let mut others = search_places(name, &options).into_iter().map(|it| self.session.open_table(&it, checked));
            opened = others.find(|outcome| !is_absent(outcome)).unwrap_or(opened);
        }
        self.adopt_table(opened?, options)
    }

    /// The connection's collation stands in for none, except for the two oldest types of table.
    fn with_own_collation(&self, options: TableOptions) -> TableOptions {
        match options.collation.is_empty() && !matches!(options.table_type, ADS_CDX | ADS_NTX) {
            true => TableOptions { collation: self.options.tables.collation.clone(), ..options },
            false => options,
        }
    }

    /// Takes the name, the fields and the block size from `new`, and the rest from `options`.
    pub fn create_table(&mut self, new: NewTable, options: TableOptions) -> Result<AdsHandle> {
        if options.flags & ADS_DICTIONARY_BOUND_TABLE != 0 && !self.options.is_dictionary {
            fail!(AE_INVALID_DICTIONARY_HANDLE, "no DD: {} cannot join a dictionary on a free connection", new.file);
        }
        let options = self.with_own_collation(options);
        let is_placed = self.options.is_dictionary || !preferences::get().default_folder.is_empty();
        let name = marked_if_temporary(&new.file, &options);
        let searched =
            search_places(&name, &options).into_iter().next().filter(|_| !is_placed && !name.starts_with('#'));
        let file = searched.unwrap_or(self.table_name(&name)?.into_owned());
        let (OpenOptions { oem, format, .. }, free) = (options.checked()?, options.flags & ADS_FREE_TABLE != 0);
        let info =
            self.session.create_table(&NewTable { file, oem, format: format.unwrap_or_default(), free, ..new })?;
        self.adopt_table(info, options)
    }

    /// Where a file name leads from this connection.
    pub fn resolve(&mut self, name: &str) -> Result<PathBuf> {
        self.session.resolve(&with_default_folder(name))
    }

    /// The oldest open table with this name in the dictionary, or in this file.
    pub fn find_table(&mut self, name: &str) -> Option<AdsHandle> {
        let paths =
            ["", ".adt", ".dbf"].map(|extension| self.resolve(&format!("{name}{extension}")).unwrap_or_default());
        self.table_handles().into_iter().find(|&handle| {
            let info = self.table(handle, Kind::Table).ok().and_then(|open| open.table.own_file().cloned());
            info.is_some_and(|it| paths.contains(&it.path) || it.in_dictionary && it.name.eq_ignore_ascii_case(name))
        })
    }
}
