//! A copy of a live dictionary as one commit left it: its tables, its queue and its key.
//!
//! A backup is a folder of plain files, laid out as their originals are. Its `.add` has a longer name, so that no
//! program opens and changes it. The manifest comes last, and without it the folder is no backup.

mod folder;
mod free;
mod restore;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use folder::{Destination, Listing, MANIFEST, MARKER, Manifest, PARKED_SUFFIX, VERSION};
pub use free::{back_up_free, restore_free};
pub use restore::{BackedUp, Restored, restore};

use super::Site;
use super::conflicts::conflict_log;
use super::ledger::Head;
use super::migration::kept_files;
use super::queue::{SegmentFile, Segments};
use super::site::View;
use crate::codes::{AE_INVALID_PATH, DEUCE_CANNOT_READ, DEUCE_NO_SUCH_FILE, DEUCE_WRONG_DICTIONARY};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::paths::{folder_of, relative, resolve, sibling, with_suffix};
use crate::os::{Access, DiskFile, Os};
use crate::storage::mirror::{Mirror, Places, copy_file, files_of};
use crate::storage::store::Store;

pub struct Backup {
    pub lsn: u64,
    pub file_count: usize,
    pub bytes: u64,
    /// How long writers had to wait for the last step.
    pub pause: Duration,
}

struct Job<'a> {
    os: &'a dyn Os,
    add: PathBuf,
    /// The nearest folder that holds all the originals.
    root: PathBuf,
    destination: Destination<'a>,
}

/// A file outside the journal, with the place of its copy and the number of bytes that count.
type Loose = (DiskFile, PathBuf, u64);

/// Fails if `add` is where a backup's dictionary belongs. Its tables are not orphans, for any dictionary to take.
pub(super) fn refuse_parked(os: &dyn Os, add: &Path) -> Result<()> {
    let has_manifest = || add.ancestors().any(|folder| os.stat(&folder.join(MANIFEST)).is_ok());
    if os.stat(&with_suffix(add, PARKED_SUFFIX)).is_ok() && has_manifest() {
        fail!(DEUCE_WRONG_DICTIONARY, "{} and its tables are a backup; restore it first", add.display());
    }
    refuse_incomplete(os, add)
}

/// A copy that was cut short may lack its dictionary, and a DBF in it the marker that binds it.
pub(super) fn refuse_incomplete(os: &dyn Os, file: &Path) -> Result<()> {
    let Some(folder) = file.ancestors().find(|folder| os.stat(&folder.join(MARKER)).is_ok()) else { return Ok(()) };
    fail!(DEUCE_WRONG_DICTIONARY, "{} is a backup or a restore that is not complete", folder.display())
}

fn time_now(os: &dyn Os) -> String {
    jiff::Timestamp::from_second(os.now_us() / 1_000_000).unwrap_or_default().to_string()
}

impl Site {
    /// `folder` must be new or empty. Meanwhile no table can be opened exclusively.
    pub fn back_up(&mut self, folder: &Path) -> Result<Backup> {
        let (os, add, view) = (self.os().clone(), self.path().to_owned(), self.view()?);
        let originals = || view.tables.iter().flat_map(|table| table.index_files.iter().chain([&table.path]));
        let Some(root) = folder_of(&add).ancestors().find(|root| originals().all(|file| file.starts_with(root))) else {
            fail!(
                AE_INVALID_PATH,
                "the tables of {} are on several drives, and one folder cannot mirror that",
                add.display()
            );
        };
        let job = Job { os: &*os, root: root.to_owned(), destination: Destination::claim(&*os, folder)?, add };
        let (segments, mut mirror) = (self.segments().clone(), Mirror::default());

        let mut sealed = BTreeMap::new();
        for lsn in segments.list_sealed()? {
            if let Some((file, place, size)) = job.sealed_segment(&segments, &self.head()?, lsn)? {
                copy_file(&*os, &file, size, &place)?;
                sealed.insert(lsn, place);
            }
        }
        let places = job.places(&view, &mut self.database.store, &mut mirror)?;
        mirror.start(&mut self.database.store, &places)?;

        let mut store = self.database.store.lock()?;
        let (locked_at, taken_at) = (os.elapsed(), time_now(&*os));
        store.settle()?;
        let places = job.places(&*self.keeper.files.view(&mut store)?, &mut store, &mut mirror)?;
        mirror.finish(&mut store, &places)?;
        let head = self.keeper.files.read(&mut store, |_, head| Ok(head))?;
        // What counts of these never changes, and an open file outlasts its pruning, so the lock need not wait.
        let mut loose = job.keepsakes()?;
        for lsn in segments.list_sealed()?.into_iter().filter(|lsn| !sealed.contains_key(lsn)) {
            loose.extend(job.sealed_segment(&segments, &head, lsn)?);
        }
        if let Some(SegmentFile { file, .. }) =
            (head.end > 0).then(|| segments.open(head.segment.lsn, &head)).transpose()?.flatten()
        {
            let size = head.end.min(file.size()?);
            loose.push((file, job.place(segments.current())?, size));
        }
        drop(store);
        let pause = os.elapsed() - locked_at;

        loose.iter().try_for_each(|(file, place, size)| copy_file(&*os, file, *size, place).map(drop))?;
        let copies = places.into_values().chain(sealed.into_values()).chain(loose.into_iter().map(|own| own.1));
        let files = copies.map(|copy| job.destination.seal(&copy)).collect::<Result<Vec<Listing>>>()?;
        let (lsn, bytes) = (head.latest.lsn, files.iter().map(|file| file.size).sum());
        let backup = Backup { lsn, file_count: files.len(), bytes, pause };
        let dictionary = relative(&job.root, &job.add, "/");
        Manifest { version: VERSION, dictionary, taken_at, lsn, files }
            .write(&*os, &job.destination.place(MANIFEST)?)?;
        job.destination.complete().map(|()| backup)
    }
}

impl Job<'_> {
    fn place(&self, original: &Path) -> Result<PathBuf> {
        self.destination.place(&relative(&self.root, original, "/"))
    }

    /// For the files that commits write.
    fn places(&self, view: &View, store: &mut Store, mirror: &mut Mirror) -> Result<Places> {
        let (add, am) = (self.place(&self.add)?, sibling(self.os, &self.add, "am"));
        let mut places = Places::from([(self.add.clone(), with_suffix(&add, PARKED_SUFFIX))]);
        places.insert(am.clone(), self.place(&am)?);
        let register = self.add.with_extension("register");
        if self.os.stat(&register).is_ok() {
            places.insert(register.clone(), self.place(&register)?);
        }
        for table in &view.tables {
            mirror.hold(store, &table.path, table.entry.format)?;
            for file in files_of(self.os, &table.path, &table.index_files) {
                places.insert(file.clone(), self.place(&file)?);
            }
            let listed = table.entry.index_files.iter().zip(&table.index_files);
            for (stored, file) in listed.chain([(&table.entry.path, &table.path)]) {
                let folded = |path: &Path| path.to_string_lossy().to_lowercase();
                if places
                    .get(file)
                    .is_some_and(|place| folded(place) != folded(&resolve(self.os, folder_of(&add), stored)))
                {
                    fail!(
                        AE_INVALID_PATH,
                        "the dictionary reaches {stored} by an absolute path or a link, which a restored copy would \
                         not; remove table \"{}\" from it and add it again",
                        table.entry.name
                    );
                }
            }
        }
        Ok(places)
    }

    /// `None` if it was pruned meanwhile, or is no part of the history.
    fn sealed_segment(&self, segments: &Segments, head: &Head, lsn: u64) -> Result<Option<Loose>> {
        let found = (lsn < head.segment.lsn).then(|| segments.open(lsn, head)).transpose()?.flatten();
        found.map(|found| self.whole(found.file)).transpose()
    }

    /// The key, the rows that were skipped or overwritten, and what an import kept for the way back.
    fn keepsakes(&self) -> Result<Vec<Loose>> {
        let (folder, starts) = (folder_of(&self.add), [self.add.with_extension("skipped."), conflict_log(&self.add)]);
        let names = self.os.list(folder).map_err(|cause| Error::file(DEUCE_CANNOT_READ, "list", folder, &cause))?;
        let is_kept =
            |path: &PathBuf| starts.iter().any(|start| path.to_string_lossy().starts_with(&*start.to_string_lossy()));
        let paths = names.iter().map(|name| folder.join(name)).filter(is_kept);
        let open = |path: PathBuf| match DiskFile::open(self.os, &path, Access::Read) {
            Err(error) if error.code == DEUCE_NO_SUCH_FILE => None,
            file => Some(file.and_then(|file| self.whole(file))),
        };
        paths.chain([sibling(self.os, &self.add, "key")]).chain(kept_files(&self.add)).filter_map(open).collect()
    }

    fn whole(&self, file: DiskFile) -> Result<Loose> {
        let (place, size) = (self.place(file.path())?, file.size()?);
        Ok((file, place, size))
    }
}
