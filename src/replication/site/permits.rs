//! What users may do, as of the dictionary's latest change by any process.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Listed, Site};
use crate::dictionary::{Authority, Dictionary, Securable, TableAccess};
use crate::error::Result;
use crate::os::paths::has_extension;
use crate::storage::CursorId;

const TABLE_EXTENSIONS: [&str; 9] = ["adt", "adm", "adi", "dbf", "fpt", "dbt", "cdx", "idx", "ntx"];

/// For one state of the dictionary.
#[derive(Default)]
pub struct Permits {
    dictionary: Option<Arc<Dictionary>>,
    users: Vec<Arc<Authority>>,
    /// By the kind and name of a view, procedure, function or trigger.
    definers: FxHashMap<(&'static str, String), Option<Arc<str>>>,
}

/// A cursor's access, and the authority from which it was worked out.
pub struct KnownAccess {
    pub authority: Arc<Authority>,
    pub access: Arc<TableAccess>,
}

impl Site {
    /// `None` unless the dictionary verifies rights.
    #[inline]
    fn permits(&mut self) -> Result<Option<&mut Permits>> {
        let Some(dictionary) = self.keeper.files.verifying(&mut self.database.store)? else { return Ok(None) };
        if !self.permits.dictionary.as_ref().is_some_and(|known| Arc::ptr_eq(known, dictionary)) {
            self.permits = Permits { dictionary: Some(dictionary.clone()), ..Permits::default() };
        }
        Ok(Some(&mut self.permits))
    }

    #[inline]
    pub fn verifies_rights(&mut self) -> Result<bool> {
        Ok(self.keeper.files.verifying(&mut self.database.store)?.is_some())
    }

    /// `None` if the user may read and write everything. The authority stays the same until the dictionary changes.
    pub fn restriction(&mut self, user: &str) -> Result<Option<&Arc<Authority>>> {
        let Some(Permits { dictionary: Some(dictionary), users, .. }) = self.permits()? else { return Ok(None) };
        let position = users.iter().position(|known| known.name() == user).unwrap_or_else(|| {
            users.push(dictionary.authority(user).into());
            users.len() - 1
        });
        Ok(Some(&users[position]).filter(|authority| authority.is_restricted()))
    }

    /// The user with whose rights an object runs. `None` if rights are not verified, or if the object is gone.
    pub fn definer(&mut self, kind: &'static str, name: &str) -> Result<Option<Arc<str>>> {
        let Some(Permits { dictionary: Some(dictionary), definers, .. }) = self.permits()? else { return Ok(None) };
        let look_up = || dictionary.find(kind, name).map(|object| object.definer().into());
        Ok(definers.entry((kind, name.to_owned())).or_insert_with(look_up).clone())
    }

    pub fn access_of(&mut self, authority: &Authority, cursor: CursorId) -> Result<TableAccess> {
        let (view, layout) = (self.view()?, self.database.facts(cursor)?.layout);
        let path = self.database.path(cursor)?;
        // No right is held on a table that the dictionary has lost.
        let name = view.table_at(path).map_or_else(|| path.display().to_string(), |table| table.entry.name.clone());
        Ok(TableAccess::new(authority, &name, view.dictionary.permission_level(&name), layout))
    }

    /// Gives the user who has just created a table every right on it.
    pub fn hand_table_to(&mut self, user: &str, table: &str) -> Result<()> {
        if self.dictionary()?.authority(user).is_unlimited() {
            return Ok(());
        }
        let on = Securable::table(table);
        self.change(|dictionary| dictionary.grant(user, on, on.applicable(), true))
    }

    /// Whether a file is the dictionary's own, or that of one of its tables other than the one in the file `except`.
    pub fn owns_file(&mut self, file: &Path, except: Option<&Path>) -> Result<bool> {
        let is_beside = |main: &Path| main.with_extension("").as_os_str().eq_ignore_ascii_case(file.with_extension(""));
        let has_it = |table: &Listed| is_beside(&table.path) || table.index_files.iter().any(|own| own == file);
        let view = self.view()?;
        if except.and_then(|path| view.table_at(path)).is_some_and(has_it) {
            return Ok(false);
        }
        // A free table may have the dictionary's stem. The dictionary's other files have that, and one or two extensions.
        let is_own = (is_beside(self.path())
            || file.with_extension("").with_extension("") == self.path().with_extension(""))
            && !TABLE_EXTENSIONS.iter().any(|extension| has_extension(file, extension));
        Ok(is_own || view.tables.iter().any(has_it))
    }

    /// `None` if the user may read and write everything. The caller keeps `known` from one row to the next.
    pub fn renew_access(
        &mut self,
        user: &str,
        cursor: CursorId,
        known: &mut Option<KnownAccess>,
    ) -> Result<Option<Arc<TableAccess>>> {
        let Some(authority) = self.restriction(user)? else { return Ok(None) };
        if !known.as_ref().is_some_and(|known| Arc::ptr_eq(&known.authority, authority)) {
            let authority = authority.clone();
            *known = Some(KnownAccess { access: self.access_of(&authority, cursor)?.into(), authority });
        }
        Ok(known.as_ref().map(|known| known.access.clone()))
    }
}
