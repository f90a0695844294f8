//! Listing and deleting the files of free tables.

use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use super::local::require_free;
use super::{Files, Session};
use crate::codes::{AE_ILLEGAL_COMMAND_DURING_TRANS, DEUCE_ACCESS_REFUSED, DEUCE_CANNOT_WRITE};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::paths::{has_extension, resolve_given, sibling};
use crate::storage::{Database, claim_on, refuse_own_file};

/// A table's extension, and those of the files that go with it.
const FAMILIES: [&[&str]; 2] = [&["adt", "adm", "adi"], &["dbf", "fpt", "dbt", "cdx"]];
/// Commits and queued changes would be lost with one of these.
const OWN_EXTENSIONS: [&str; 4] = ["journal", "control", "replq", "rework"];
/// So would replication's positions and versions with one of these, while its dictionary exists.
const DICTIONARY_EXTENSIONS: [&str; 2] = ["am", "register"];

impl Files for Session {
    fn resolve(&mut self, name: &str) -> Result<PathBuf> {
        Ok(resolve_given(&*self.os, self.folder(), name))
    }

    fn file_exists(&mut self, name: &str) -> Result<bool> {
        self.resolve(name).map(|path| self.os.stat(&path).is_ok())
    }

    fn find_files(&mut self, mask: &str) -> Result<Vec<String>> {
        let (folder, pattern) = mask.split_at(mask.rfind(['/', '\\']).map_or(0, |at| at + 1));
        let pattern = WildMatch::new_case_insensitive(if pattern == "*.*" { "*" } else { pattern });
        let folder = self.resolve(folder)?;
        let names = self.os.list(&folder).unwrap_or_default().into_iter().filter_map(|name| name.into_string().ok());
        let is_file = |name: &String| self.os.stat(&folder.join(name)).is_ok_and(|stat| !stat.is_folder);
        let mut names: Vec<_> = names.filter(|name| pattern.matches(name) && is_file(name)).collect();
        names.sort_by_cached_key(|name| name.to_lowercase());
        Ok(names)
    }

    fn delete_table(&mut self, path: &Path, index_files: &[PathBuf]) -> Result<()> {
        index_files.iter().try_for_each(|file| self.require_unowned(file, None))?;
        self.in_home_of(path, |database| database.remove_table(path, index_files))
    }

    fn delete_file(&mut self, path: &Path) -> Result<()> {
        // Sealed parts of the queue, and the files of a pack, have a number after the extension.
        let has_any = |path: &Path, all: &[&str]| all.iter().any(|extension| has_extension(path, extension));
        let is_own = has_any(path, &OWN_EXTENSIONS) || has_any(&path.with_extension(""), &["replq", "rework"]);
        if is_own || (has_any(path, &DICTIONARY_EXTENSIONS) && self.os.stat(&sibling(&*self.os, path, "add")).is_ok()) {
            fail!(DEUCE_ACCESS_REFUSED, "{} may hold committed changes, and is not deleted", path.display());
        }
        self.require_unowned(path, None)?;
        let os = self.os.clone();
        let table = path.with_extension("");
        if has_extension(path, "bound") && os.stat(&table).is_ok() {
            require_free(&table, claim_on(&*os, &table)?)?;
        }
        refuse_own_file(&*os, path)?;
        if os.unconfined().is_some() {
            // A table may have any extension.
            require_free(path, claim_on(&*os, path)?)?;
        }
        let remove = || os.remove(path).map_err(|cause| Error::file(DEUCE_CANNOT_WRITE, "delete", path, &cause));
        let family = FAMILIES.iter().find(|family| family.iter().any(|extension| has_extension(path, extension)));
        match family.map(|family| sibling(&*os, path, family[0])).filter(|table| os.stat(table).is_ok()) {
            Some(table) => self.in_home_of(&table, |database| database.seize(&table).and_then(|_held| remove())),
            None => remove(),
        }
    }
}

impl Session {
    fn in_home_of(&mut self, table: &Path, work: impl FnOnce(&mut Database) -> Result<()>) -> Result<()> {
        if self.depth > 0 {
            fail!(AE_ILLEGAL_COMMAND_DURING_TRANS, "{} cannot be deleted inside a transaction", table.display());
        }
        self.in_home(table, work)
    }

    pub(super) fn in_home(&mut self, table: &Path, work: impl FnOnce(&mut Database) -> Result<()>) -> Result<()> {
        // A damaged table can be deleted too.
        require_free(table, claim_on(&*self.os, table)?)?;
        let outcome = self.free_home(table).and_then(|(_, database)| work(database));
        self.leave_idle_folders();
        outcome
    }
}
