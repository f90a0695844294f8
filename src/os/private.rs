//! A folder that only its owner sees. Small files are in memory, and large ones are real files without a name, so
//! nothing is left of it however the process ends.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use super::{Access, File, Listener, Os, SharedWords, Sharing, Stat, Stream, Thread, random_id};

/// For each file.
const MEMORY_BYTES: u64 = 2 << 20;
const FOLDER: &str = "temporary";

/// One connection uses it, so every lock is granted and nothing is synced.
pub struct PrivateFolder {
    overflow: Arc<Overflow>,
    files: Mutex<BTreeMap<PathBuf, PrivateFile>>,
    created_count: AtomicU64,
}

/// Where large files go.
struct Overflow {
    os: Arc<dyn Os>,
    folder: PathBuf,
}

enum Content {
    Memory(Vec<u8>),
    Disk(Box<dyn File>),
}

#[derive(Clone)]
struct PrivateFile {
    overflow: Arc<Overflow>,
    content: Arc<Mutex<Content>>,
    identity: u64,
}

struct Words(Vec<AtomicU64>);

impl PrivateFolder {
    pub fn new(os: Arc<dyn Os>, overflow_folder: &Path) -> Self {
        let overflow = Arc::new(Overflow { os, folder: overflow_folder.to_owned() });
        Self { overflow, files: Mutex::default(), created_count: AtomicU64::new(0) }
    }

    pub fn path() -> &'static Path {
        Path::new(FOLDER)
    }
}

impl Overflow {
    fn file_with(&self, content: &[u8]) -> io::Result<Box<dyn File>> {
        let path = self.folder.join(format!("deuce-{:016x}.spill", random_id(&*self.os).map_err(io::Error::other)?));
        let file = self.os.open(&path, Access::CreatePrivate)?;
        // Without a name it goes with the handle.
        let _ = self.os.remove(&path);
        file.write_at(0, content).map(|()| file)
    }
}

impl Os for PrivateFolder {
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        let mut files = self.files.lock();
        if !files.contains_key(path) && matches!(access, Access::Read | Access::Write) {
            return Err(ErrorKind::NotFound.into());
        }
        let file = files.entry(path.to_owned()).or_insert_with(|| PrivateFile {
            overflow: self.overflow.clone(),
            content: Arc::new(Mutex::new(Content::Memory(Vec::new()))),
            identity: self.created_count.fetch_add(1, Ordering::Relaxed) + 1,
        });
        Ok(Box::new(file.clone()))
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        if path == Self::path() {
            return Ok(Stat { is_folder: true, size: 0, modified_us: 0, identity: u64::MAX });
        }
        self.files.lock().get(path).ok_or(ErrorKind::NotFound)?.stat()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut files = self.files.lock();
        let file = files.remove(from).ok_or(ErrorKind::NotFound)?;
        files.insert(to.to_owned(), file);
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.files.lock().remove(path).map(drop).ok_or(ErrorKind::NotFound.into())
    }

    fn list(&self, _: &Path) -> io::Result<Vec<OsString>> {
        Ok(self.files.lock().keys().filter_map(|path| path.file_name()).map(OsString::from).collect())
    }

    fn sync_folder(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        let path = path.strip_prefix(".").unwrap_or(path);
        self.stat(path).map(|_| path.to_owned())
    }

    fn is_on_network(&self, _: &Path) -> bool {
        false
    }

    fn now_us(&self) -> i64 {
        self.overflow.os.now_us()
    }

    fn utc_offset_s(&self) -> i32 {
        self.overflow.os.utc_offset_s()
    }

    fn elapsed(&self) -> Duration {
        self.overflow.os.elapsed()
    }

    fn sleep(&self, time: Duration) {
        self.overflow.os.sleep(time);
    }

    fn boot_id(&self) -> Option<u64> {
        self.overflow.os.boot_id()
    }

    fn fill_random(&self, bytes: &mut [u8]) -> io::Result<()> {
        self.overflow.os.fill_random(bytes)
    }

    fn connect(&self, _: &str, _: u16, _: Duration) -> io::Result<Box<dyn Stream>> {
        Err(ErrorKind::Unsupported.into())
    }

    fn listen(&self, _: &str, _: u16) -> io::Result<Box<dyn Listener>> {
        Err(ErrorKind::Unsupported.into())
    }

    fn spawn(&self, name: &str, work: Box<dyn FnOnce() + Send>) -> io::Result<Box<dyn Thread>> {
        self.overflow.os.spawn(name, work)
    }
}

impl PrivateFile {
    /// Its content, in the place that suits a file of `size` bytes.
    fn content_for(&self, size: u64) -> io::Result<parking_lot::MutexGuard<'_, Content>> {
        let mut content = self.content.lock();
        if let (Content::Memory(bytes), true) = (&*content, size > MEMORY_BYTES) {
            *content = Content::Disk(self.overflow.file_with(bytes)?);
        }
        Ok(content)
    }
}

impl File for PrivateFile {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        match &*self.content.lock() {
            Content::Disk(file) => file.read_at(offset, buffer),
            Content::Memory(bytes) => io::Read::read(&mut &bytes[offset.min(bytes.len() as u64) as usize..], buffer),
        }
    }

    fn write_at(&self, offset: u64, written: &[u8]) -> io::Result<()> {
        let end = offset.saturating_add(written.len() as u64);
        match &mut *self.content_for(end)? {
            Content::Disk(file) => file.write_at(offset, written),
            Content::Memory(bytes) => {
                bytes.resize(bytes.len().max(end as usize), 0);
                bytes[offset as usize..end as usize].copy_from_slice(written);
                Ok(())
            }
        }
    }

    fn stat(&self) -> io::Result<Stat> {
        let size = match &*self.content.lock() {
            Content::Disk(file) => file.stat()?.size,
            Content::Memory(bytes) => bytes.len() as u64,
        };
        Ok(Stat { is_folder: false, size, modified_us: 0, identity: self.identity })
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        match &mut *self.content_for(size)? {
            Content::Disk(file) => file.set_size(size)?,
            Content::Memory(bytes) => bytes.resize(size as usize, 0),
        }
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }

    fn try_lock(&self, _: u64, _: u64, _: Sharing) -> io::Result<bool> {
        Ok(true)
    }

    fn lock(&self, _: u64, _: u64, _: Sharing) -> io::Result<()> {
        Ok(())
    }

    fn unlock(&self, _: u64, _: u64) -> io::Result<()> {
        Ok(())
    }

    /// The words are a copy, since their one user never reads the file again.
    fn map(&self, count: usize) -> io::Result<Box<dyn SharedWords>> {
        let mut bytes = vec![0; count * 8];
        self.read_at(0, &mut bytes)?;
        let words = bytes.as_chunks().0.iter().map(|word| AtomicU64::new(u64::from_le_bytes(*word)));
        Ok(Box::new(Words(words.collect())))
    }
}

impl SharedWords for Words {
    fn words(&self) -> &[AtomicU64] {
        &self.0
    }

    fn wait(&self, _: usize, _: u64, _: Duration) {}

    fn wake(&self, _: usize) {}
}
