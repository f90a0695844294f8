//! Opening the dictionary's tables, and binding them to it so that no write goes around capture.

use std::path::Path;
use std::time::Duration;

use super::files::Listed;
use super::keeper::Keeper;
use crate::codes::{AE_NOT_IMPLEMENTED, DEUCE_OPEN_MODE_CONFLICT, DEUCE_WRONG_DICTIONARY};
use crate::dictionary::Dictionary;
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Binding;
use crate::os::Os;
use crate::os::paths::{folder_of, relative, resolve};
use crate::storage::store::Store;
use crate::storage::{CursorId, Database, OpenOptions, Seized, read_binding};

/// Another connection may be binding the same table, which takes a moment.
const BINDING_TRIES: usize = 20;
const BINDING_PAUSE: Duration = Duration::from_millis(10);

fn restriction_of(dictionary: &Dictionary, table: &str) -> Option<Error> {
    let rule = dictionary.unenforced_rule(table)?;
    let advice = "to write without it, remove the table from the dictionary and add it again";
    Some(Error::new(
        AE_NOT_IMPLEMENTED,
        format!("table \"{table}\" is read-only, because Deuce does not enforce {rule}; {advice}"),
    ))
}

/// The journal of its folder's free tables, if they have one. Attaching to it recovers them.
pub(super) fn free_tables_beside(store: &Store, table: &Path) -> Result<Option<Database>> {
    let (os, folder) = (store.os(), folder_of(table));
    let attach = || Database::for_folder(os.clone(), store.settings().clone(), folder);
    Database::exists_for_folder(&**os, folder).then(attach).transpose()
}

/// Afterwards neither our journal nor that of the free tables has anything to say about the file.
pub(super) fn seize(database: &mut Database, table: &Path) -> Result<Seized> {
    let free = free_tables_beside(&database.store, table)?;
    let seized = database.seize(table)?;
    if let Some(mut free) = free {
        free.store.note_takeover();
        free.flush()?;
    }
    Ok(seized)
}

pub fn binding_to(add: &Path, table: &Path, object_id: u32) -> Binding {
    let way = relative(folder_of(table), add, "\\");
    let is_plain = Path::new(&way).is_relative() && !way.starts_with("..");
    Binding { dictionary: if is_plain { format!(".\\{way}") } else { way }, object_id }
}

impl Keeper {
    pub(super) fn open_table(&mut self, database: &mut Database, name: &str, options: OpenOptions) -> Result<CursorId> {
        let mut view = self.files.view(&mut database.store)?;
        if database.store.os().stat(&view.table(name)?.path).is_err() {
            // The file may have arrived since, in another letter case.
            self.files.forget_view();
            view = self.files.view(&mut database.store)?;
        }
        let table = view.table(name)?;
        if !database.is_open(&table.path) {
            self.claim_table(database, table)?;
        }
        let cursor = database.open(&table.path, table.entry.options(options))?;
        let mut complete = || {
            database.open_listed_indexes(cursor, &table.index_files)?;
            database.restrict(cursor, restriction_of(&view.dictionary, &table.entry.name))?;
            // Now that it is open, nobody can remove it from the dictionary.
            self.require_still_listed(&mut database.store, table)?;
            let range = self.files.view(&mut database.store)?.auto_inc_range()?;
            database.number_within(cursor, range).map(|()| cursor)
        };
        complete().inspect_err(|_| drop(database.close(cursor)))
    }

    fn require_still_listed(&mut self, store: &mut Store, Listed { path, entry, .. }: &Listed) -> Result<()> {
        if self.files.view(store)?.table_at(path).is_none_or(|now| now.entry.object_id != entry.object_id) {
            fail!(DEUCE_WRONG_DICTIONARY, "table \"{}\" was removed from the dictionary meanwhile", entry.name);
        }
        Ok(())
    }

    pub(super) fn binding_for(&self, table: &Path, object_id: u32) -> Binding {
        binding_to(&self.path, table, object_id)
    }

    /// The object id under which the table's header, or its marker, gives it to this dictionary. A dictionary that no
    /// longer exists has no claim.
    pub(super) fn bound_id(&self, os: &dyn Os, table: &Path) -> Result<Option<u32>> {
        let Some(binding) = read_binding(os, table)? else { return Ok(None) };
        // An owner beyond a server's data roots must not pass for one that is gone.
        let os = os.unconfined().map_or(os, |whole| &**whole);
        let owner = resolve(os, folder_of(table), &binding.dictionary);
        if owner != self.path && os.stat(&owner).is_ok() {
            fail!(DEUCE_WRONG_DICTIONARY, "{} belongs to the dictionary {}", table.display(), owner.display());
        }
        if owner != self.path {
            crate::replication::backup::refuse_parked(os, &owner)?;
        }
        Ok((owner == self.path).then_some(binding.object_id))
    }

    /// Binds a table that is listed but not bound: one of another program's dictionary, or of a renamed one.
    fn claim_table(&mut self, database: &mut Database, table: &Listed) -> Result<()> {
        let (Listed { path, entry, .. }, os) = (table, database.store.os().clone());
        for tries_left in (0..BINDING_TRIES).rev() {
            match self.bound_id(&*os, path)? {
                Some(id) if id == entry.object_id => break,
                Some(_) => fail!(
                    DEUCE_WRONG_DICTIONARY,
                    "{} is not the file that was added as table \"{}\"; remove the table and add it again",
                    path.display(),
                    entry.name
                ),
                None if !database.store.is_writable() => break,
                None => match seize(database, path) {
                    Err(error) if error.code == DEUCE_OPEN_MODE_CONFLICT && tries_left > 0 => os.sleep(BINDING_PAUSE),
                    seized => {
                        let seized = seized?;
                        self.require_still_listed(&mut database.store, table)?;
                        return database.store.bypass(|| seized.bind(Some(&self.binding_for(path, entry.object_id))));
                    }
                },
            }
        }
        Ok(())
    }
}
