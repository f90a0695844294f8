//! A machine in memory, with one thread, no network, and the same clock and random numbers at every run.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use ace::os::{Access, File, Listener, Os, SharedWords, Sharing, Stat, Stream, Thread};
use ace::storage::Settings;
use parking_lot::Mutex;

/// The only folder.
pub const FOLDER: &str = "/";
/// The disk is full for a file of this size.
const FILE_LIMIT_BYTES: u64 = 48 << 20;
const START_US: i64 = 1_700_000_000_000_000;

/// Files by name.
pub type Image = BTreeMap<String, Vec<u8>>;

#[derive(Default)]
struct Node {
    identity: u64,
    content: Vec<u8>,
    /// Each with its handle's number.
    locks: Vec<(u64, Range<u64>, Sharing)>,
}

#[derive(Default)]
pub struct Machine {
    files: Mutex<BTreeMap<PathBuf, Arc<Mutex<Node>>>>,
    counter: AtomicU64,
    elapsed_us: AtomicU64,
}

/// Share mode needs no mapping.
pub fn settings() -> Arc<Settings> {
    Arc::new(Settings { share_mode: Some(true), ..Settings::default() })
}

impl Machine {
    pub fn with(image: &Image) -> Arc<Self> {
        // Random numbers must not repeat those that made the image.
        let machine = Self { counter: AtomicU64::new((image.len() as u64) << 32), ..Self::default() };
        image.iter().for_each(|(name, content)| machine.put(name, content));
        Arc::new(machine)
    }

    pub fn put(&self, name: &str, content: &[u8]) {
        let identity = crc32c::crc32c(name.as_bytes()).into();
        let node = Node { identity, content: content.to_vec(), locks: Vec::new() };
        self.files.lock().insert(Path::new(FOLDER).join(name), Arc::new(node.into()));
    }

    pub fn image(&self) -> Image {
        let name = |path: &Path| path.file_name().unwrap().to_string_lossy().into_owned();
        self.files.lock().iter().map(|(path, node)| (name(path), node.lock().content.clone())).collect()
    }

    fn next(&self) -> u64 {
        self.counter.fetch_add(1, Relaxed) + 1
    }

    fn node(&self, path: &Path) -> io::Result<Arc<Mutex<Node>>> {
        self.files.lock().get(&absolute(path)).cloned().ok_or(ErrorKind::NotFound.into())
    }
}

fn absolute(path: &Path) -> PathBuf {
    let names = path.components().filter(|part| matches!(part, Component::Normal(_)));
    names.fold(FOLDER.into(), |path: PathBuf, name| path.join(name))
}

impl Node {
    fn stat(&self) -> Stat {
        Stat { is_folder: false, size: self.content.len() as u64, modified_us: START_US, identity: self.identity }
    }

    fn resize(&mut self, size: u64) -> io::Result<()> {
        if size > FILE_LIMIT_BYTES {
            return Err(ErrorKind::StorageFull.into());
        }
        self.content.resize(size as usize, 0);
        Ok(())
    }
}

impl Os for Machine {
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        let path = absolute(path);
        if matches!(access, Access::Create | Access::CreatePrivate) && path.parent() == Some(FOLDER.as_ref()) {
            let node = || Arc::new(Node { identity: self.next() << 32, ..Node::default() }.into());
            self.files.lock().entry(path.clone()).or_insert_with(node);
        }
        Ok(Box::new(Handle { node: self.node(&path)?, number: self.next() }))
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        if absolute(path) == Path::new(FOLDER) {
            return Ok(Stat { is_folder: true, ..Node::default().stat() });
        }
        Ok(self.node(path)?.lock().stat())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let node = self.node(from)?;
        self.remove(from)?;
        self.files.lock().insert(absolute(to), node);
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.files.lock().remove(&absolute(path)).map(drop).ok_or(ErrorKind::NotFound.into())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        let (folder, files) = (absolute(folder), self.files.lock());
        Ok(files.keys().filter_map(|path| Some(path.strip_prefix(&folder).ok()?.into())).collect())
    }

    fn sync_folder(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        self.stat(path).map(|_| absolute(path))
    }

    fn is_on_network(&self, _: &Path) -> bool {
        false
    }

    fn now_us(&self) -> i64 {
        START_US + self.elapsed().as_micros() as i64
    }

    fn utc_offset_s(&self) -> i32 {
        0
    }

    fn elapsed(&self) -> Duration {
        Duration::from_micros(self.elapsed_us.fetch_add(100, Relaxed))
    }

    fn sleep(&self, time: Duration) {
        self.elapsed_us.fetch_add(time.as_micros() as u64, Relaxed);
    }

    fn boot_id(&self) -> Option<u64> {
        None
    }

    fn fill_random(&self, bytes: &mut [u8]) -> io::Result<()> {
        for word in bytes.chunks_mut(8) {
            word.copy_from_slice(&self.next().wrapping_mul(0x9E37_79B9_7F4A_7C15).to_le_bytes()[..word.len()]);
        }
        Ok(())
    }

    fn connect(&self, _: &str, _: u16, _: Duration) -> io::Result<Box<dyn Stream>> {
        Err(ErrorKind::NetworkDown.into())
    }

    fn listen(&self, _: &str, _: u16) -> io::Result<Box<dyn Listener>> {
        Err(ErrorKind::NetworkDown.into())
    }

    fn spawn(&self, _: &str, _: Box<dyn FnOnce() + Send>) -> io::Result<Box<dyn Thread>> {
        Err(ErrorKind::Unsupported.into())
    }
}

struct Handle {
    node: Arc<Mutex<Node>>,
    number: u64,
}

impl File for Handle {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        io::Read::read(&mut self.node.lock().content.get(offset as usize..).unwrap_or_default(), buffer)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut node = self.node.lock();
        let size = offset.saturating_add(bytes.len() as u64).max(node.content.len() as u64);
        node.resize(size)?;
        node.content[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn stat(&self) -> io::Result<Stat> {
        Ok(self.node.lock().stat())
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        self.node.lock().resize(size)
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }

    fn try_lock(&self, offset: u64, length: u64, sharing: Sharing) -> io::Result<bool> {
        let locks = &mut self.node.lock().locks;
        let is_taken = locks.iter().any(|(owner, range, held)| {
            let overlaps = range.start < offset + length && offset < range.end;
            *owner != self.number && overlaps && [*held, sharing].contains(&Sharing::Exclusive)
        });
        locks.extend((!is_taken).then_some((self.number, offset..offset + length, sharing)));
        Ok(!is_taken)
    }

    fn lock(&self, offset: u64, length: u64, sharing: Sharing) -> io::Result<()> {
        assert!(self.try_lock(offset, length, sharing)?, "the only thread waits for a lock");
        Ok(())
    }

    fn unlock(&self, offset: u64, length: u64) -> io::Result<()> {
        self.node.lock().locks.retain(|(owner, range, _)| *owner != self.number || *range != (offset..offset + length));
        Ok(())
    }

    fn map(&self, _: usize) -> io::Result<Box<dyn SharedWords>> {
        Err(ErrorKind::Unsupported.into())
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.node.lock().locks.retain(|(owner, ..)| *owner != self.number);
    }
}
