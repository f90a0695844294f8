//! Files, locks, mappings, clock, sockets, threads and randomness, as small traits.
//!
//! Nothing above this layer touches the system directly, so a test can stand in for all of it.

mod disk_file;
pub mod duckdb;
pub mod paths;
mod prefetch;
mod private;
mod read_only;
mod real;
mod shared_library;
mod sockets;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

pub use disk_file::{DiskFile, copy_permissions, read_file, remove_if_present, replace_file, sync_folder_of};
pub use platform::process_code_pages;
pub use prefetch::prefetch;
pub use private::PrivateFolder;
pub use read_only::ReadOnly;
pub use real::RealOs;
#[cfg(unix)]
use unix as platform;
#[cfg(unix)]
pub use unix::raise_open_file_limit;
#[cfg(windows)]
use windows as platform;

/// One process's view of its machine.
pub trait Os: Send + Sync {
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>>;
    fn stat(&self, path: &Path) -> io::Result<Stat>;
    /// The identity and size of a file that is being written. Asking for its time would slow the writes and syncs.
    fn glance(&self, path: &Path) -> io::Result<(u64, u64)> {
        self.stat(path).map(|stat| (stat.identity, stat.size))
    }
    /// Replaces `to` if it exists. That is one step, unless `to` is open on a Windows volume that has no way to.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>>;
    /// With any parents that it lacks. Only backups need it, so a stand-in may leave it out.
    fn create_folder(&self, _folder: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
    /// Gives a new file the owner and permissions of `model`, as far as this process may. On Windows it keeps its folder's.
    fn copy_permissions(&self, _model: &Path, _path: &Path) -> io::Result<()> {
        Ok(())
    }
    /// Makes the folder's new, renamed and removed entries survive a power cut.
    fn sync_folder(&self, folder: &Path) -> io::Result<()>;
    /// The absolute path of something that exists, with links resolved.
    fn canonical(&self, path: &Path) -> io::Result<PathBuf>;
    fn is_on_network(&self, folder: &Path) -> bool;

    /// The whole machine, if this is the part of it that a server's client may reach.
    fn unconfined(&self) -> Option<&Arc<dyn Os>> {
        None
    }
    /// Fails for a path that such a client may not reach, whether or not it exists.
    fn check_reach(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }
    /// Whether such a client may log in elsewhere from this machine only with a user and a password.
    fn needs_passwords(&self) -> bool {
        false
    }
    /// The path here of one that such a client gave by its own name for the server, a share or a drive.
    fn respell(&self, _given: &str) -> Option<PathBuf> {
        None
    }

    /// Microseconds since 1970 in UTC. It may jump.
    fn now_us(&self) -> i64;
    /// Seconds to add to UTC for the local time now.
    fn utc_offset_s(&self) -> i32;
    /// Microseconds since 1970 on the local clock.
    fn local_us(&self) -> i64 {
        self.now_us() + i64::from(self.utc_offset_s()) * 1_000_000
    }
    /// Time since some fixed instant. It never runs backwards.
    fn elapsed(&self) -> Duration;
    fn sleep(&self, time: Duration);
    /// Differs after each restart of the system. `None` when the system cannot tell.
    fn boot_id(&self) -> Option<u64>;
    /// Bytes fit for keys.
    fn fill_random(&self, bytes: &mut [u8]) -> io::Result<()>;

    fn connect(&self, host: &str, port: u16, timeout: Duration) -> io::Result<Box<dyn Stream>>;
    fn listen(&self, host: &str, port: u16) -> io::Result<Box<dyn Listener>>;
    fn spawn(&self, name: &str, work: Box<dyn FnOnce() + Send>) -> io::Result<Box<dyn Thread>>;

    #[cfg(debug_assertions)]
    fn omits(&self, _: Safeguard) -> bool {
        false
    }
}

/// What the simulator can do without, to prove that it notices or to save time. A release build has no such thing.
#[cfg(debug_assertions)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Safeguard {
    JournalSync,
    JournalCrc,
    AtomicPosition,
    AncestryCheck,
    SlowLogin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Like `Write`, but a missing file is created empty.
    Create,
    /// Like `Create`, but only the owner may read a new file.
    CreatePrivate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    pub is_folder: bool,
    pub size: u64,
    pub modified_us: i64,
    /// Equal for two names of one file, and different for a copy.
    pub identity: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Shared,
    Exclusive,
}

/// An open file.
///
/// Locks belong to this handle and end with it. Callers keep to what every system allows: they lock
/// only beyond the data or where other xBase programs do, never overlap their own ranges, and unlock exactly what they locked.
/// While one thread waits in `lock`, other calls on that handle may wait too.
pub trait File: Send + Sync {
    /// Reads less than asked only at the end of the file.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    fn stat(&self) -> io::Result<Stat>;
    fn size(&self) -> io::Result<u64> {
        self.stat().map(|stat| stat.size)
    }
    fn set_size(&self, size: u64) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
    /// False when another handle is in the way.
    fn try_lock(&self, offset: u64, length: u64, sharing: Sharing) -> io::Result<bool>;
    fn lock(&self, offset: u64, length: u64, sharing: Sharing) -> io::Result<()>;
    fn unlock(&self, offset: u64, length: u64) -> io::Result<()>;
    /// Whether one call of `unlock` may also release several ranges that adjoin.
    fn joins_locks(&self) -> bool {
        false
    }
    /// Takes or changes the lock by which xBase programs on Unix tell a shared opening from an exclusive one.
    fn try_lock_opening(&self, _sharing: Sharing) -> io::Result<bool> {
        Ok(true)
    }
    /// Maps the first `count` words, which must exist, for reading and writing.
    fn map(&self, count: usize) -> io::Result<Box<dyn SharedWords>>;
}

/// Memory that all processes on one machine share.
pub trait SharedWords: Send + Sync {
    fn words(&self) -> &[AtomicU64];
    /// Returns once the word may differ from `seen`, or after `timeout`.
    fn wait(&self, index: usize, seen: u64, timeout: Duration);
    fn wake(&self, index: usize);
    /// False where a waiter can miss a wake, and then notices the change only later.
    fn wakes_promptly(&self) -> bool {
        true
    }
}

/// A connected socket. A read or write that runs out of time fails with `TimedOut`, and has
/// moved no byte. A timeout of zero does not wait at all.
pub trait Stream: Read + Write + Send {
    fn set_read_timeout(&mut self, timeout: Duration) -> io::Result<()>;
    fn set_write_timeout(&mut self, timeout: Duration) -> io::Result<()>;
    fn peer(&self) -> io::Result<SocketAddr>;
    /// Has the system probe the peer's machine, and fail the socket once that has been silent for about `limit`.
    fn keep_alive(&mut self, _limit: Duration) -> io::Result<()> {
        Ok(())
    }
}

pub trait Listener: Send {
    /// `None` when nobody came within `timeout`.
    fn accept(&mut self, timeout: Duration) -> io::Result<Option<Box<dyn Stream>>>;
    fn address(&self) -> io::Result<SocketAddr>;
}

pub trait Thread: Send {
    fn is_finished(&self) -> bool;
    fn join(self: Box<Self>);
}

/// A random number that is not zero, so that zero can mean "none".
pub fn random_id(os: &dyn Os) -> crate::error::Result<u64> {
    let mut bytes = [0; 8];
    os.fill_random(&mut bytes).map_err(|cause| {
        crate::error::Error::new(crate::codes::DEUCE_INTERNAL, format!("the system gave no random bytes: {cause}"))
    })?;
    Ok(u64::from_le_bytes(bytes).max(1))
}
