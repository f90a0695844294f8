//! The machine that this process runs on.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{fs, io, thread};

use ring::rand::{SecureRandom, SystemRandom};

use super::{Access, File, Listener, Os, Stat, Stream, Thread, platform, sockets};

pub struct RealOs {
    started: Instant,
}

impl RealOs {
    pub fn shared() -> Arc<dyn Os> {
        Arc::new(Self { started: Instant::now() })
    }
}

impl Os for RealOs {
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        platform::open(path, access)
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        platform::stat(path)
    }

    #[cfg(unix)]
    fn glance(&self, path: &Path) -> io::Result<(u64, u64)> {
        platform::glance(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        platform::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        platform::remove(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
    }

    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)
    }

    #[cfg(unix)]
    fn copy_permissions(&self, model: &Path, path: &Path) -> io::Result<()> {
        platform::copy_permissions(model, path)
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        platform::sync_folder(folder)
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        platform::canonical(path)
    }

    fn is_on_network(&self, folder: &Path) -> bool {
        platform::is_on_network(folder)
    }

    fn now_us(&self) -> i64 {
        SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as i64)
    }

    fn utc_offset_s(&self) -> i32 {
        platform::utc_offset_s()
    }

    fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    fn sleep(&self, time: Duration) {
        thread::sleep(time);
    }

    fn boot_id(&self) -> Option<u64> {
        platform::boot_id()
    }

    fn fill_random(&self, bytes: &mut [u8]) -> io::Result<()> {
        SystemRandom::new().fill(bytes).map_err(|_| io::Error::other("the random source failed"))
    }

    fn connect(&self, host: &str, port: u16, timeout: Duration) -> io::Result<Box<dyn Stream>> {
        sockets::connect(host, port, timeout)
    }

    fn listen(&self, host: &str, port: u16) -> io::Result<Box<dyn Listener>> {
        sockets::listen(host, port)
    }

    fn spawn(&self, name: &str, work: Box<dyn FnOnce() + Send>) -> io::Result<Box<dyn Thread>> {
        Ok(Box::new(thread::Builder::new().name(name.to_owned()).spawn(work)?))
    }
}

impl Thread for JoinHandle<()> {
    fn is_finished(&self) -> bool {
        JoinHandle::is_finished(self)
    }

    fn join(self: Box<Self>) {
        // A panic in the thread must not spread to a host that merely waits for it.
        let _ = JoinHandle::join(*self);
    }
}
