//! One connection to a dictionary: its tables, its catalog and its ledger.

mod auto_create;
pub(super) mod cap;
mod encryption;
mod files;
mod identity;
mod keeper;
mod login;
mod moving;
mod neighbours;
mod numbering;
mod opening;
mod permits;
mod queue_check;
mod relations;
mod repair;
mod rework;
mod rules;
mod tables;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use encryption::NewKey;
use files::Files;
pub(super) use files::new_head;
pub use files::{Listed, View};
pub use keeper::Delivery;
use keeper::{Keeper, delivered_lsn};
pub use moving::{Move, free_table};
pub use neighbours::refuse_neighbours_file;
pub(super) use opening::binding_to;
pub use permits::KnownAccess;
pub use rework::Cause;
pub use rules::WriteRules;

use super::catalog::Catalog;
use super::ledger::Head;
use super::queue::Segments;
use crate::codes::{AE_DICTIONARY_ALREADY_EXISTS, DEUCE_CANNOT_CREATE, DEUCE_CANNOT_OPEN_DICTIONARY};
use crate::dictionary::Dictionary;
use crate::error::{Error, Result};
use crate::fail;
use crate::os::paths::{folder_of, sibling};
use crate::os::{Access, Os, replace_file};
use crate::storage::store::{FileView, Store};
use crate::storage::{Database, Durability, ErrorLog, Overseer, Settings};

pub struct Site {
    pub(super) database: Database,
    pub(super) keeper: Keeper,
    path: PathBuf,
    permits: permits::Permits,
    /// At a target, the user as whom the subscription logged in.
    pub(super) sender: Arc<str>,
}

impl Site {
    /// `add` is a canonical path. Nobody is logged in: that is the caller's business.
    pub fn open(os: Arc<dyn Os>, settings: Arc<Settings>, add: &Path) -> Result<Self> {
        files::recognize(&*os, add)?;
        Self::over(Store::attach(os, settings, &add.with_extension(""))?, add)
    }

    pub fn create(os: Arc<dyn Os>, settings: Arc<Settings>, add: &Path, description: &str) -> Result<Self> {
        let refuse_existing = || match os.stat(add) {
            Ok(_) => fail!(AE_DICTIONARY_ALREADY_EXISTS, "{} already exists", add.display()),
            Err(_) => Ok(()),
        };
        refuse_existing()?;
        super::backup::refuse_parked(&*os, add)?;
        os.stat(folder_of(add)).map_err(|cause| Error::file(DEUCE_CANNOT_CREATE, "create", add, &cause))?;
        let (new_add, new_am) = files::first_content(&*os, description)?;
        let mut store = Store::attach(os.clone(), settings, &add.with_extension(""))?;
        {
            let mut store = store.lock()?;
            refuse_existing()?;
            // The journal may still speak of an earlier dictionary of this name.
            store.checkpoint()?;
            replace_file(&*os, &sibling(&*os, add, "am"), Access::Create, &new_am)?;
            store.bypass(|| replace_file(&*os, add, Access::Create, &new_add))?;
        }
        Self::over(store, add)
    }

    fn over(mut store: Store, add: &Path) -> Result<Self> {
        let segments = Segments::new(store.os().clone(), &add.with_extension(""), store.settings().queue_keys.clone());
        let keeper = Keeper::new(Files::open(&mut store, add)?, segments, add);
        let mut site = Self {
            database: Database::new(store),
            keeper,
            path: add.to_owned(),
            permits: Default::default(),
            sender: Arc::default(),
        };
        site.view()?;
        site.notice_what_happened()?;
        Ok(site)
    }

    /// Names the user to whom the queue credits this connection's changes.
    pub fn credit_to(&mut self, user: &str) {
        user.clone_into(&mut self.keeper.capture.user);
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Fails once the dictionary's files have been replaced or removed, as by a restore. What is open is then not
    /// what others see, so it must be opened again.
    pub fn check_in_place(&self) -> Result<()> {
        if !self.keeper.files.is_in_place(self.store()) {
            fail!(DEUCE_CANNOT_OPEN_DICTIONARY, "{} was replaced or removed while it was open", self.path.display());
        }
        Ok(())
    }

    pub fn os(&self) -> &Arc<dyn Os> {
        self.store().os()
    }

    pub fn log(&self) -> &ErrorLog {
        self.store().log()
    }

    pub(super) fn store(&self) -> &Store {
        &self.database.store
    }

    /// For work on open tables. Each write takes the overseer.
    pub fn tables(&mut self) -> (&mut Database, &mut dyn Overseer) {
        (&mut self.database, &mut self.keeper)
    }

    pub(super) fn view(&mut self) -> Result<Arc<View>> {
        self.keeper.files.view(&mut self.database.store)
    }

    pub fn dictionary(&mut self) -> Result<Arc<Dictionary>> {
        Ok(self.view()?.dictionary.clone())
    }

    pub fn catalog(&mut self) -> Result<Arc<Catalog>> {
        Ok(self.view()?.catalog.clone())
    }

    /// Edits the dictionary as it is under the commit lock. The change is whole or absent.
    pub fn change<T>(&mut self, edit: impl FnOnce(&mut Dictionary) -> Result<T>) -> Result<T> {
        let mut draft = self.database.store.draft()?;
        let mut dictionary = Dictionary::clone(&self.keeper.files.view(&mut draft)?.dictionary);
        let outcome = edit(&mut dictionary)?;
        self.keeper.files.rewrite(&mut draft, &self.keeper.segments, dictionary, 0)?;
        draft.commit(Durability::Full)?;
        self.store().signal();
        Ok(outcome)
    }

    /// `work` may run more than once. A dictionary without a ledger gives the default.
    pub(super) fn read_ledger<T: Default>(&mut self, work: impl FnMut(&mut FileView, Head) -> Result<T>) -> Result<T> {
        self.keeper.files.read(&mut self.database.store, work)
    }

    pub(super) fn head(&mut self) -> Result<Head> {
        self.read_ledger(|_, head| Ok(head))
    }

    /// Commits what `edit` does to the head and the records, of which `spare` are free.
    pub(super) fn edit_ledger<T>(
        &mut self,
        spare: usize,
        edit: impl FnOnce(&mut FileView, &mut Head) -> Result<T>,
    ) -> Result<T> {
        let mut draft = self.database.store.draft()?;
        let before = self.keeper.files.provide_ledger(&mut draft, &self.keeper.segments, spare)?;
        let (am, mut head) = (&mut self.keeper.files.ledger(&mut draft)?, before);
        let outcome = edit(am, &mut head)?;
        if head != before {
            head.write(am)?;
        }
        draft.commit(Durability::Full)?;
        if head.revision != before.revision {
            self.store().signal();
        }
        Ok(outcome)
    }

    pub(super) fn segments(&self) -> &Segments {
        &self.keeper.segments
    }

    /// Starts a new segment, so that the end of the history can be proved whatever the old one holds.
    pub(super) fn seal_queue(&mut self) -> Result<Head> {
        let mut draft = self.database.store.draft()?;
        self.keeper.rotate(&mut draft)?
    }

    pub(super) fn provide_register(&mut self) -> Result<()> {
        let mut draft = self.database.store.draft()?;
        self.keeper.provide_register(&mut draft)
    }

    /// A queue that stays too long harms nothing else.
    pub(super) fn prune_or_log(&mut self) {
        if let Err(error) = self.prune() {
            self.log().record("repl_prune_failed", serde_json::json!({ "cause": error.message }));
        }
    }

    fn prune(&mut self) -> Result<()> {
        let (head, delivered) = self.read_ledger(|am, head| Ok((head, delivered_lsn(am, &head)?)))?;
        self.segments().prune(&head, delivered, self.store().settings())
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.database.store.close_unit(self.keeper.files.unit);
    }
}
