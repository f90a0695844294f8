//! The `.add` and `.am` as one unit of the store, and the decoded view of them that a connection keeps.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::login::Login;
use crate::codes::{
    AE_DD_REQUEST_NOT_COMPLETED, AE_INVALID_DICTIONARY_FILE, DEUCE_CANNOT_OPEN_DICTIONARY, DEUCE_NO_SUCH_FILE,
};
use crate::dictionary::{Dictionary, FILE_LIMIT_BYTES, FieldRule, TableEntry, Trigger, Validation, same_name};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{MemoryFile, Sink, Source};
use crate::os::paths::{resolve, sibling};
use crate::os::{Access, DiskFile, Os, random_id};
use crate::replication::catalog::{Catalog, Stored, seal_link_password};
use crate::replication::ledger::{HEAD_OFFSET, Head, RECORD_LIMIT};
use crate::replication::queue::Segments;
use crate::replication::records::{Extras, Progress};
use crate::storage::store::{Draft, FileId, FileView, Note, Store, UnitId};
use crate::storage::{Reference, open_existing};

const FIRST_CAPACITY: u32 = 4;

pub struct Listed {
    pub entry: TableEntry,
    pub path: PathBuf,
    pub index_files: Vec<PathBuf>,
    pub is_published: bool,
    /// The identity under which its rows get versions. Empty if they get none.
    pub versioned_by: Vec<String>,
    pub field_rules: Vec<(String, FieldRule)>,
    pub validation: Validation,
    pub triggers: Arc<[Trigger]>,
    /// The integrity rules in which it has a part.
    pub references: Option<Arc<[Reference]>>,
}

impl Listed {
    pub fn has_record_rules(&self) -> bool {
        !self.field_rules.is_empty() || !self.validation.expression.is_empty()
    }
}

/// The dictionary as one commit left it.
pub struct View {
    pub dictionary: Arc<Dictionary>,
    pub catalog: Arc<Catalog>,
    pub tables: Vec<Listed>,
    pub has_versions: bool,
    /// Whether any table has field rules, a validation or triggers.
    pub has_rules: bool,
    verifies_rights: bool,
    /// The integrity rules that are enforced.
    pub references: Vec<Reference>,
    by_path: FxHashMap<PathBuf, usize>,
}

impl View {
    fn new(store: &Store, dictionary: Dictionary) -> Result<Self> {
        let catalog = Catalog::read(&dictionary)?;
        let locate = |given: &String| resolve(&**store.os(), store.folder(), given);
        let list = |entry: TableEntry| Listed {
            path: locate(&entry.path),
            index_files: entry.index_files.iter().map(locate).collect(),
            is_published: !catalog.live_articles(&entry.name).is_empty(),
            versioned_by: catalog.versioned_identity(&entry.name).unwrap_or_else(|| entry.versioned_by.clone()),
            field_rules: dictionary.field_rules(&entry.name),
            validation: dictionary.validation(&entry.name),
            references: None,
            triggers: dictionary.active_triggers(&entry.name).into(),
            entry,
        };
        let mut tables: Vec<_> = dictionary.tables().into_iter().map(list).collect();
        let references = super::relations::relate(&dictionary, &mut tables);
        let by_path = tables.iter().enumerate().map(|(index, table)| (table.path.clone(), index)).collect();
        let has_versions = tables.iter().any(|table| !table.versioned_by.is_empty());
        let has_rules = tables.iter().any(|table| table.has_record_rules() || !table.triggers.is_empty());
        Ok(Self {
            verifies_rights: dictionary.verifies_rights(),
            dictionary: dictionary.into(),
            catalog: catalog.into(),
            tables,
            has_versions,
            has_rules,
            references,
            by_path,
        })
    }

    pub fn table_at(&self, path: &Path) -> Option<&Listed> {
        self.by_path.get(path).map(|index| &self.tables[*index])
    }

    pub fn table(&self, name: &str) -> Result<&Listed> {
        let found = self.tables.iter().find(|table| same_name(&table.entry.name, name));
        found.ok_or_else(|| crate::dictionary::missing(crate::dictionary::kind::TABLE, name))
    }
}

pub struct Files {
    pub unit: UnitId,
    add: FileId,
    am: FileId,
    /// With the value of the unit's note when it was read.
    view: Option<(u64, Arc<View>)>,
    pub(super) login: Option<Login>,
}

/// Refuses what is no dictionary of ours before any file is made beside it.
pub fn recognize(os: &dyn Os, path: &Path) -> Result<()> {
    let mut start = vec![0; 4096];
    let count =
        DiskFile::open(os, path, Access::Read).and_then(|file| file.read_at(0, &mut start)).map_err(not_opened)?;
    Dictionary::recognize(&path.display().to_string(), &start[..count])
}

fn not_opened(error: Error) -> Error {
    if error.code == DEUCE_NO_SUCH_FILE { Error { code: DEUCE_CANNOT_OPEN_DICTIONARY, ..error } } else { error }
}

fn whole(source: &mut impl Source) -> Result<Vec<u8>> {
    match source.size()? {
        size @ ..=FILE_LIMIT_BYTES => Ok(source.bytes(0, size as usize)?.to_vec()),
        size => {
            fail!(AE_INVALID_DICTIONARY_FILE, "{} has {size} bytes; the limit is {FILE_LIMIT_BYTES}", source.name())
        }
    }
}

/// Zeroes what the file held beyond the new content, which may be an old password.
fn overwrite(sink: &mut impl Sink, offset: usize, content: &[u8]) -> Result<()> {
    let stale = (sink.size()? as usize).saturating_sub(offset + content.len());
    sink.write(offset as u64, content)?;
    sink.write((offset + content.len()) as u64, &vec![0; stale])
}

pub fn new_head(os: &dyn Os) -> Result<Head> {
    let latest = crate::replication::Position { lsn: 0, nonce: random_id(os)? };
    Ok(Head { site: random_id(os)?, latest, tail: latest, segment: latest, ..Head::default() })
}

/// The `.add` and `.am` of a new dictionary.
pub fn first_content(os: &dyn Os, description: &str) -> Result<(Vec<u8>, Vec<u8>)> {
    let head = Head { capacity: FIRST_CAPACITY, ..new_head(os)? };
    let mut dictionary = Dictionary::new("");
    dictionary.set_comment(description)?;
    let (add, content) = dictionary.encode_after(head.reserved_bytes())?;
    let mut am = MemoryFile { name: String::new(), content };
    head.write(&mut am)?;
    Ok((add, am.content))
}

impl Files {
    pub fn open(store: &mut Store, path: &Path) -> Result<Self> {
        let am = open_existing(store, &sibling(&**store.os(), path, "am")).map_err(not_opened)?;
        let (unit, add) = store.open_unit(open_existing(store, path)?)?;
        Ok(Self { unit, add, am: store.open_file(unit, am)?, view: None, login: None })
    }

    pub fn is_writable(&self, store: &Store) -> bool {
        [self.add, self.am].into_iter().all(|file| store.disk(file).is_ok_and(DiskFile::is_writable))
    }

    pub fn is_in_place(&self, store: &Store) -> bool {
        store.is_in_place(&[self.add, self.am])
    }

    /// What tells this `.add` from a copy of it.
    pub fn home(&self, store: &Store) -> Result<u64> {
        Ok(store.disk(self.add)?.stat()?.identity.max(1))
    }

    /// As of the last call of [`Files::view`].
    pub fn known_view(&self) -> Option<&Arc<View>> {
        self.view.as_ref().map(|(_, view)| view)
    }

    pub fn forget_view(&mut self) {
        self.view = None;
    }

    /// The dictionary, if it verifies rights. Every move of a cursor asks.
    #[inline]
    pub fn verifying(&mut self, store: &mut Store) -> Result<Option<&Arc<Dictionary>>> {
        let version = store.note(self.unit, Note::Shape)?;
        if self.view.as_ref().is_none_or(|(seen, _)| *seen != version) {
            self.view(store)?;
        }
        Ok(self.known_view().filter(|view| view.verifies_rights).map(|view| &view.dictionary))
    }

    pub fn view(&mut self, store: &mut Store) -> Result<Arc<View>> {
        let version = store.note(self.unit, Note::Shape)?;
        if let Some((_, view)) = self.view.as_ref().filter(|(seen, _)| *seen == version) {
            return Ok(view.clone());
        }
        if store.is_writable() && !store.is_locked() {
            // The note moves before its commit is applied, and the lock is held over both.
            let mut store = store.lock()?;
            store.settle()?;
            return self.view(&mut store);
        }
        let (add, am) = store.read_locked(self.unit, |pages, _| {
            Ok((whole(&mut pages.file(self.add))?, whole(&mut pages.file(self.am))?))
        })?;
        let name = store.disk(self.add)?.path().display().to_string();
        let view = View::new(store, Dictionary::decode(&name, &add, &am)?).map_err(|error| error.within(&name))?;
        self.login.iter().try_for_each(|login| login.follow(store, &view))?;
        Ok(self.view.insert((version, view.into())).1.clone())
    }

    /// `work` may run more than once. It does not run for a dictionary without a ledger.
    pub fn read<T: Default>(
        &self,
        store: &mut Store,
        mut work: impl FnMut(&mut FileView, Head) -> Result<T>,
    ) -> Result<T> {
        store.read(self.unit, |pages, _| {
            let am = &mut pages.file(self.am);
            Head::read(am)?.map_or(Ok(T::default()), |head| work(am, head))
        })
    }

    pub fn ledger<'d>(&self, draft: &'d mut Draft) -> Result<FileView<'d>> {
        if !self.is_writable(draft) {
            fail!(AE_DD_REQUEST_NOT_COMPLETED, "{} cannot be written", draft.disk(self.am)?.path().display());
        }
        Ok(draft.pages(self.unit)?.file(self.am))
    }

    /// Drafts the dictionary, with a record for each of its subscriptions and room for `spare` more.
    pub fn rewrite(
        &mut self,
        draft: &mut Draft,
        segments: &Segments,
        mut dictionary: Dictionary,
        spare: usize,
    ) -> Result<()> {
        let (os, home, loss) = (draft.os().clone(), self.home(draft)?, draft.loss()?);
        let add_path = draft.disk(self.add)?.path().to_owned();
        let (before, catalog) = (self.view(draft)?, Catalog::read(&dictionary)?);
        let am = &mut self.ledger(draft)?;
        let mut head =
            Head::read(am)?.map_or_else(|| new_head(&*os).map(|head| Head { home, loss_seen: loss, ..head }), Ok)?;
        let mut unrecorded: Vec<_> = catalog.subscriptions.iter().collect();
        for (slot, id, progress) in head.all::<Progress>(am)? {
            match unrecorded.iter().position(|subscription| subscription.id == id) {
                Some(index) => {
                    let last_lsn = progress.confirmed.lsn;
                    crate::replication::catalog::Subscription { last_lsn, ..unrecorded.remove(index).clone() }
                        .store(&mut dictionary);
                }
                None => slot.clear(am)?,
            }
        }
        let missing = (unrecorded.len() + spare).saturating_sub(head.free_slots(am)?.len()) as u32;
        let old_capacity = head.capacity;
        if missing > 0 || old_capacity == 0 {
            if old_capacity + missing > RECORD_LIMIT {
                fail!(
                    AE_DD_REQUEST_NOT_COMPLETED,
                    "a dictionary may be the source or target of {RECORD_LIMIT} subscriptions"
                );
            }
            head.capacity = (old_capacity + missing).next_power_of_two().max(FIRST_CAPACITY);
        }
        dictionary.hash_plain_passwords(&*os)?;
        dictionary.seal_plain_link_passwords(|link, plain| seal_link_password(&*os, &add_path, link, plain))?;
        let reserved = head.reserved_bytes();
        let (new_add, new_am) = dictionary.encode_after(reserved)?;
        am.write(0, &new_am[..if old_capacity == 0 { reserved } else { HEAD_OFFSET }])?;
        head.slots().skip(old_capacity as usize).try_for_each(|slot| slot.clear(am))?;
        overwrite(am, reserved, &new_am[reserved..])?;
        for (subscription, slot) in unrecorded.into_iter().zip(head.free_slots(am)?) {
            let mut progress = Progress {
                created: head.latest,
                start: head.latest,
                confirmed: head.latest,
                home: head.home,
                ..Progress::default()
            };
            let is_inherited = before.catalog.subscriptions.iter().any(|old| old.id == subscription.id);
            if is_inherited
                && (subscription.last_lsn > 0 || os.stat(segments.current()).is_ok_and(|queue| queue.size > 0))
            {
                progress.stop_for_resync("another program wrote the dictionary, so what was delivered is not known");
            } else if subscription.snapshot {
                progress.start_seeding(Extras::Keep, random_id(&*os)?);
            }
            slot.write(am, subscription.id, &progress)?;
        }
        head.write(am)?;
        overwrite(&mut draft.pages(self.unit)?.file(self.add), 0, &new_add)?;
        draft.update_note(self.unit, Note::Shape, |version| version + 1)?;
        draft.make_barrier();
        Ok(())
    }

    /// Makes sure that there is a ledger with `spare` free records. It comes before anything is drafted.
    pub fn provide_ledger(&mut self, draft: &mut Draft, segments: &Segments, spare: usize) -> Result<Head> {
        let am = &mut self.ledger(draft)?;
        if let Some(head) = Head::read(am)?
            && (spare == 0 || head.free_slots(am)?.len() >= spare)
        {
            return Ok(head);
        }
        let dictionary = Dictionary::clone(&self.view(draft)?.dictionary);
        self.rewrite(draft, segments, dictionary, spare)?;
        draft.commit_and_continue()?;
        Head::require(&mut self.ledger(draft)?)
    }
}
