//! The two files of a dictionary, which may be the vendor's, ours, or on the way from one to the other.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::codes::DEUCE_OPEN_MODE_CONFLICT;
use crate::dictionary::{Dictionary, FILE_LIMIT_BYTES, UNFINISHED_SIGNATURE, VENDOR_SIGNATURE};
use crate::error::Result;
use crate::fail;
use crate::format::{Binding, MemoryFile};
use crate::os::paths::{folder_of, resolve, sibling};
use crate::os::{Access, DiskFile, Os, ReadOnly, Sharing, read_file};
use crate::replication::ledger::Head;
use crate::storage::store::Store;
use crate::storage::{Database, Seized, Settings};

/// A disk writes so much whole or not at all.
const BLOCK: usize = 512;
/// Enough to tell the formats apart.
const START_BYTES: usize = 4096;
/// Other programs' locks lie below Deuce's.
const FOREIGN_LOCKS_END: u64 = 1 << 62;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Vendor,
    Unfinished,
    Deuce,
}

/// The `.add` and the `.am`.
pub type Pair<T> = [T; 2];

pub struct Place {
    pub os: Arc<dyn Os>,
    pub settings: Arc<Settings>,
    pub add: PathBuf,
    pub am: PathBuf,
}

impl Place {
    /// `add` is a canonical path.
    pub fn new(os: Arc<dyn Os>, settings: Arc<Settings>, add: &Path) -> Self {
        Self { am: sibling(&*os, add, "am"), add: add.to_owned(), os, settings }
    }

    pub fn folder(&self) -> &Path {
        folder_of(&self.add)
    }

    pub fn locate(&self, given: &str) -> PathBuf {
        resolve(&*self.os, self.folder(), given)
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.os.stat(path).is_ok()
    }

    pub fn state(&self) -> Result<State> {
        let start_of = |path| -> Result<Vec<u8>> {
            let mut start = vec![0; START_BYTES];
            let count = DiskFile::open(&*self.os, path, Access::Read)?.read_at(0, &mut start)?;
            start.truncate(count);
            Ok(start)
        };
        match start_of(&self.add)? {
            start if start.starts_with(UNFINISHED_SIGNATURE) => Ok(State::Unfinished),
            // Someone may have copied back only the .add.
            start if start.starts_with(VENDOR_SIGNATURE) => {
                let mut am = MemoryFile { name: String::new(), content: start_of(&self.am)? };
                Ok(if Head::read(&mut am) == Ok(None) { State::Vendor } else { State::Unfinished })
            }
            start => Dictionary::recognize(&self.add.display().to_string(), &start).map(|()| State::Deuce),
        }
    }

    pub fn read(&self) -> Result<Pair<Vec<u8>>> {
        let read = |path| read_file(&*self.os, path, FILE_LIMIT_BYTES);
        Ok([read(&self.add)?, read(&self.am)?])
    }

    /// For looking at tables. It cannot write, and makes no file of its own.
    pub fn inspector(&self) -> Result<Database> {
        let os = Arc::new(ReadOnly(self.os.clone()));
        Store::attach(os, self.settings.clone(), &self.add.with_extension("inspection")).map(Database::new)
    }

    /// Runs `work` while nobody else is attached to the dictionary's journal.
    pub fn alone<T>(&self, work: impl FnOnce(&mut Database) -> Result<T>) -> Result<T> {
        let store = Store::attach(self.os.clone(), self.settings.clone(), &self.add.with_extension(""))?;
        let mut database = Database::new(store);
        database.store.close_gate()?;
        let outcome = self.require_idle().and_then(|()| database.flush()).and_then(|()| work(&mut database));
        database.store.open_gate();
        outcome
    }

    /// This also shows that both files can be written.
    pub fn require_idle(&self) -> Result<()> {
        [&self.add, &self.am].into_iter().try_for_each(|path| probe(&DiskFile::open(&*self.os, path, Access::Write)?))
    }

    /// Afterwards no journal has anything to say about the table. It fails while any program is seen to use it.
    pub fn seize(&self, database: &mut Database, table: &Path) -> Result<Seized> {
        let attach = || Database::for_folder(self.os.clone(), self.settings.clone(), folder_of(table));
        let free = Database::exists_for_folder(&*self.os, folder_of(table)).then(attach).transpose()?;
        let seized = database.seize(table)?;
        free.map_or(Ok(()), |mut free| free.flush())?;
        probe(seized.file()).map(|()| seized)
    }

    /// The dictionary that a binding names, if that is another and exists.
    pub fn other_owner(&self, table: &Path, binding: &Binding) -> Option<PathBuf> {
        let owner = resolve(&*self.os, folder_of(table), &binding.dictionary);
        (owner != self.add && self.exists(&owner)).then_some(owner)
    }

    /// From here on no engine opens the dictionary.
    pub fn begin(&self) -> Result<()> {
        let add = DiskFile::open(&*self.os, &self.add, Access::Write)?;
        add.write_at(0, UNFINISHED_SIGNATURE)?;
        add.sync()
    }

    /// The signature comes last, and with it the dictionary exists again.
    pub fn finish(&self, [add, am]: &Pair<Vec<u8>>) -> Result<()> {
        let fill = |path, content: &[u8], from: usize| -> Result<DiskFile> {
            let file = DiskFile::open(&*self.os, path, Access::Write)?;
            file.write_at(from as u64, &content[from..])?;
            file.set_size(content.len() as u64)?;
            file.sync().map(|()| file)
        };
        let first_block = &add[..BLOCK.min(add.len())];
        fill(&self.am, am, 0)?;
        let file = fill(&self.add, add, first_block.len())?;
        file.write_at(0, first_block)?;
        file.sync()
    }
}

/// The vendor's locks are not known, so any lock counts.
fn probe(file: &DiskFile) -> Result<()> {
    if !file.try_lock_opening(Sharing::Exclusive)? || !file.try_lock(0, FOREIGN_LOCKS_END, Sharing::Exclusive)? {
        let path = file.path().display();
        fail!(DEUCE_OPEN_MODE_CONFLICT, "another program is using {path}; stop it, and the Advantage server");
    }
    file.unlock(0, FOREIGN_LOCKS_END);
    Ok(())
}
