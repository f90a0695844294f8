//! Opening and creating tables.

use std::borrow::Cow;
use std::path::PathBuf;

use super::connection::{Connection, Kind};
use super::preferences;
use super::table::TableOptions;
use crate::abi::constants::{ADS_DICTIONARY_BOUND_TABLE, ADS_FREE_TABLE};
use crate::abi::host;
use crate::abi::types::AdsHandle;
use crate::codes::{AE_INVALID_DICTIONARY_HANDLE, AE_INVALID_PATH, AE_NOT_IMPLEMENTED};
use crate::error::Result;
use crate::fail;
use crate::os::paths;
use crate::session::{NewTable, Tables};

/// A name without a folder goes to that of `AdsSetDefault`, if there is one.
pub fn with_default_folder(name: &str) -> Cow<'_, str> {
    let folder = preferences::get().default_folder;
    if folder.is_empty() || name.contains(['/', '\\', ':']) { name.into() } else { format!("{folder}/{name}").into() }
}

impl Connection {
    /// What the session is to look for. A bare name on a dictionary connection is an object's.
    pub(super) fn table_name<'n>(&self, name: &'n str) -> Result<Cow<'n, str>> {
        match name.trim() {
            "" => fail!(AE_INVALID_PATH, "the table has no name"),
            name if name.starts_with('#') => fail!(AE_NOT_IMPLEMENTED, "temporary tables are not supported"),
            name if self.options.is_dictionary => Ok(name.into()),
            name => Ok(with_default_folder(name)),
        }
    }

    pub fn open_table(&mut self, name: &str, options: TableOptions) -> Result<AdsHandle> {
        let info = self.session.open_table(&self.table_name(name)?, options.checked()?)?;
        self.adopt_table(info, options)
    }

    /// Takes the name, the fields and the block size from `new`, and the rest from `options`.
    pub fn create_table(&mut self, new: NewTable, options: TableOptions) -> Result<AdsHandle> {
        if options.flags & ADS_DICTIONARY_BOUND_TABLE != 0 && !self.options.is_dictionary {
            fail!(AE_INVALID_DICTIONARY_HANDLE, "no DD: {} cannot join a dictionary on a free connection", new.file);
        }
        let file = self.table_name(&new.file)?.into_owned();
        let (oem, free) = (options.checked()?.oem, options.flags & ADS_FREE_TABLE != 0);
        let info = self.session.create_table(&NewTable { file, oem, free, ..new })?;
        self.adopt_table(info, options)
    }

    /// Where a file name leads from this connection.
    pub fn resolve(&self, name: &str) -> PathBuf {
        paths::resolve(&*host::os(), &self.options.folder, &with_default_folder(name))
    }

    /// The oldest open table with this name in the dictionary, or in this file.
    pub fn find_table(&mut self, name: &str) -> Option<AdsHandle> {
        let (path, with_extension) = (self.resolve(name), self.resolve(&format!("{name}.adt")));
        self.table_handles().into_iter().find(|&handle| {
            let info = self.table(handle, Kind::Table).ok().and_then(|open| open.table.stored().cloned());
            info.is_some_and(|it| {
                it.path == path || it.path == with_extension || it.in_dictionary && it.name.eq_ignore_ascii_case(name)
            })
        })
    }
}
