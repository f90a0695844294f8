//! The machine as one sees it who may change nothing.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::{Access, File, Listener, Os, Stat, Stream, Thread};

pub struct ReadOnly(pub Arc<dyn Os>);

fn refused<T>() -> io::Result<T> {
    Err(ErrorKind::ReadOnlyFilesystem.into())
}

impl Os for ReadOnly {
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        if access == Access::Read { self.0.open(path, access) } else { refused() }
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        self.0.stat(path)
    }

    fn rename(&self, _: &Path, _: &Path) -> io::Result<()> {
        refused()
    }

    fn remove(&self, _: &Path) -> io::Result<()> {
        refused()
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        self.0.list(folder)
    }

    fn sync_folder(&self, _: &Path) -> io::Result<()> {
        refused()
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        self.0.canonical(path)
    }

    fn is_on_network(&self, folder: &Path) -> bool {
        self.0.is_on_network(folder)
    }

    fn now_us(&self) -> i64 {
        self.0.now_us()
    }

    fn utc_offset_s(&self) -> i32 {
        self.0.utc_offset_s()
    }

    fn elapsed(&self) -> Duration {
        self.0.elapsed()
    }

    fn sleep(&self, time: Duration) {
        self.0.sleep(time);
    }

    fn boot_id(&self) -> Option<u64> {
        self.0.boot_id()
    }

    fn fill_random(&self, bytes: &mut [u8]) -> io::Result<()> {
        self.0.fill_random(bytes)
    }

    fn connect(&self, _: &str, _: u16, _: Duration) -> io::Result<Box<dyn Stream>> {
        refused()
    }

    fn listen(&self, _: &str, _: u16) -> io::Result<Box<dyn Listener>> {
        refused()
    }

    fn spawn(&self, name: &str, work: Box<dyn FnOnce() + Send>) -> io::Result<Box<dyn Thread>> {
        self.0.spawn(name, work)
    }
}
