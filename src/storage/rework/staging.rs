//! The staged files beside a table, and copying them into place. `docs/formats.md` has their names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::staged_file::{BUFFER_BYTES, StagedFile};
use crate::codes::{DEUCE_INTERNAL, DEUCE_NO_SUCH_FILE, DEUCE_RECOVERY_FAILED};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{SEAL_LENGTH, TableFormat, adt, fingerprint};
use crate::os::paths::{folder_of, relative, resolve, with_suffix};
use crate::os::{Access, DiskFile, Os, Sharing, random_id, read_file, remove_if_present, sync_folder_of};
use crate::storage::store::Store;
use crate::storage::table::OPEN_LOCK;

/// Held by the one of several openers that finishes the work of a dead process.
const FINISH_LOCK: u64 = OPEN_LOCK - 2;
const MANIFEST_LIMIT_BYTES: u64 = 1 << 20;

/// Names are relative to the table's folder.
#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    nonce: u64,
    /// What each staged file replaces, in the order of their numbers.
    replaced: Vec<String>,
    removed: Vec<String>,
    #[serde(default)]
    format: TableFormat,
    /// What takes the seal's place at last. An ADT always starts alike.
    #[serde(default, with = "hex")]
    start: Vec<u8>,
}

fn manifest_path(table: &Path) -> PathBuf {
    with_suffix(table, ".rework")
}

fn staged_path(table: &Path, number: usize) -> PathBuf {
    with_suffix(table, &format!(".rework.{number}"))
}

/// It ties a table to one manifest, and to staged files that are whole.
fn seal_for(format: TableFormat, manifest: &[u8], staged: &[DiskFile]) -> Result<[u8; SEAL_LENGTH]> {
    let sizes = staged.iter().map(|file| file.size().map(u64::to_le_bytes)).collect::<Result<Vec<_>>>()?;
    Ok(format.seal(fingerprint(&[manifest, sizes.as_flattened()].concat())))
}

fn open_staged(os: &dyn Os, table: &Path, manifest: &Manifest) -> Result<Vec<DiskFile>> {
    (0..manifest.replaced.len()).map(|number| DiskFile::open(os, &staged_path(table, number), Access::Read)).collect()
}

pub struct Staging {
    os: Arc<dyn Os>,
    table: PathBuf,
    file: DiskFile,
    manifest: Manifest,
}

impl Staging {
    /// The manifest's file comes first and goes last, so that it tells of any leftovers.
    pub fn begin(os: &Arc<dyn Os>, table: &Path) -> Result<Self> {
        let manifest = Manifest { nonce: random_id(&**os)?, ..Manifest::default() };
        Ok(Self { file: create_empty(&**os, &manifest_path(table))?, os: os.clone(), table: table.into(), manifest })
    }

    fn name_of(&self, path: &Path) -> String {
        relative(folder_of(&self.table), path, "/")
    }

    fn next_file(&self) -> Result<DiskFile> {
        create_empty(&*self.os, &staged_path(&self.table, self.manifest.replaced.len()))
    }

    pub fn replace(&mut self, path: &Path) -> Result<StagedFile> {
        let file = self.next_file()?;
        self.manifest.replaced.push(self.name_of(path));
        Ok(StagedFile::new(file))
    }

    pub fn remove(&mut self, path: &Path) {
        self.manifest.removed.push(self.name_of(path));
    }

    /// Every staged file has been finished. The new table begins with `start`.
    pub fn seal(mut self, format: TableFormat, start: &[u8]) -> Result<[u8; SEAL_LENGTH]> {
        (self.manifest.format, self.manifest.start) = (format, start.to_vec());
        let staged = open_staged(&*self.os, &self.table, &self.manifest)?;
        self.reserve_growth(&staged)?;
        let bytes =
            serde_json::to_vec(&self.manifest).map_err(|cause| Error::new(DEUCE_INTERNAL, cause.to_string()))?;
        self.file.write_at(0, &bytes)?;
        self.file.sync()?;
        sync_folder_of(&*self.os, &self.table)?;
        seal_for(format, &bytes, &staged)
    }

    /// One more file holds the space by which the others will grow, so that a full disk refuses the work in time.
    fn reserve_growth(&self, staged: &[DiskFile]) -> Result<()> {
        let mut growth = 0;
        for (name, file) in self.manifest.replaced.iter().zip(staged) {
            let old = self.os.stat(&resolve(&*self.os, folder_of(&self.table), name));
            growth += file.size()?.saturating_sub(old.map_or(0, |stat| stat.size));
        }
        let (ballast, zeros) = (self.next_file()?, vec![0; BUFFER_BYTES]);
        let fill = |at: u64| ballast.write_at(at, &zeros[..(growth - at).min(BUFFER_BYTES as u64) as usize]);
        (0..growth).step_by(BUFFER_BYTES).try_for_each(fill)
    }
}

fn create_empty(os: &dyn Os, path: &Path) -> Result<DiskFile> {
    let file = DiskFile::open(os, path, Access::Create)?;
    file.set_size(0).map(|()| file)
}

/// Removes staged files that no seal refers to. What cannot be removed now, a later opener removes.
pub fn discard(os: &dyn Os, table: &Path) {
    let count = (0..).take_while(|number| os.stat(&staged_path(table, *number)).is_ok()).count();
    let mut paths = (0..count).rev().map(|number| staged_path(table, number)).chain([manifest_path(table)]);
    let _ = paths.try_for_each(|path| remove_if_present(os, &path));
}

fn signature_of(table: &DiskFile) -> Result<[u8; SEAL_LENGTH]> {
    let mut signature = [0; SEAL_LENGTH];
    table.read_at(0, &mut signature).map(|_| signature)
}

/// Finishes or forgets the work of a process that died. The caller holds the table's open lock, and has read nothing.
/// Only one who is sure that the table belongs to `store` may forget: another journal could still bring the seal.
pub fn resume(store: &mut Store, table: &DiskFile, may_forget: bool) -> Result<()> {
    let os = store.os().clone();
    if os.stat(&manifest_path(table.path())).is_err() || !store.is_writable() || !table.is_writable() {
        return Ok(());
    }
    // The journal must not replay the seal over the finished table.
    store.lock()?.checkpoint()?;
    table.lock(FINISH_LOCK, 1, Sharing::Exclusive)?;
    let resumed = signature_of(table).and_then(|signature| match TableFormat::of_seal(&signature).is_some() {
        true => finish(&*os, table),
        // The signature may be back without being on the disk.
        false if may_forget => table.sync().map(|()| discard(&*os, table.path())),
        false => table.sync(),
    });
    table.unlock(FINISH_LOCK, 1);
    resumed
}

/// May be repeated after a crash at any point. The journal has nothing more to say about the table.
pub fn finish(os: &dyn Os, table: &DiskFile) -> Result<()> {
    let (path, folder) = (table.path(), folder_of(table.path()));
    let (manifest, staged) = read_staged(os, table)?;
    remove_if_present(os, &staged_path(path, staged.len()))?;
    for name in &manifest.removed {
        remove_if_present(os, &resolve(os, folder, name))?;
    }
    for (name, source) in manifest.replaced.iter().zip(&staged) {
        match resolve(os, folder, name) {
            own if own == path => copy(source, table, SEAL_LENGTH as u64)?,
            other => copy(source, &DiskFile::open(os, &other, Access::Create)?, 0)?,
        }
    }
    sync_folder_of(os, path)?;
    table.write_at(0, if manifest.format.is_adt() { adt::SIGNATURE } else { &manifest.start })?;
    table.sync()?;
    drop(staged);
    discard(os, path);
    Ok(())
}

fn read_staged(os: &dyn Os, table: &DiskFile) -> Result<(Manifest, Vec<DiskFile>)> {
    let read = || {
        let bytes = read_file(os, &manifest_path(table.path()), MANIFEST_LIMIT_BYTES)?;
        let Ok(manifest) = serde_json::from_slice::<Manifest>(&bytes) else { return Ok(None) };
        let staged = open_staged(os, table.path(), &manifest)?;
        Ok::<_, Error>(
            (seal_for(manifest.format, &bytes, &staged)? == signature_of(table)?).then_some((manifest, staged)),
        )
    };
    match read() {
        Ok(Some(found)) => Ok(found),
        Err(error) if error.code != DEUCE_NO_SUCH_FILE => Err(error),
        _ => fail!(
            DEUCE_RECOVERY_FAILED,
            "{} was being rewritten, and its files {}* are missing or damaged; restore them, or the table",
            table.path().display(),
            manifest_path(table.path()).display()
        ),
    }
}

fn copy(from: &DiskFile, to: &DiskFile, start: u64) -> Result<()> {
    let (size, mut bytes) = (from.size()?, Vec::new());
    for offset in (start..size).step_by(BUFFER_BYTES) {
        bytes.resize((size - offset).min(BUFFER_BYTES as u64) as usize, 0);
        from.read_exact_at(offset, &mut bytes)?;
        to.write_at(offset, &bytes)?;
    }
    to.set_size(size)?;
    to.sync()
}
