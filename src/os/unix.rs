//! Files, locks and mappings on Linux.

use std::ffi::CString;
pub use std::fs::{remove_file as remove, rename};
use std::io::{Seek, SeekFrom};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::time::Duration;
use std::{fs, io, mem, slice};

use memmap2::{MmapOptions, MmapRaw};

use super::sockets::Readiness;
use super::{Access, File, SharedWords, Sharing, Stat};

/// NFS, SMB, CIFS, SMB2, 9P, Ceph and AFS, as `statfs` names them.
const NETWORK_FILE_SYSTEMS: [u32; 7] =
    [0x6969, 0x517B, 0xFF53_4D42, 0xFE53_4D42, 0x0102_1997, 0x00C3_6400, 0x5346_414F];

struct UnixFile(fs::File);

struct Mapping(MmapRaw);

pub fn open(path: &Path, access: Access) -> io::Result<Box<dyn File>> {
    let file = fs::OpenOptions::new()
        .read(true)
        .write(access != Access::Read)
        .create(matches!(access, Access::Create | Access::CreatePrivate))
        .mode(if access == Access::CreatePrivate { 0o600 } else { 0o666 })
        // Without this, opening a pipe by mistake would hang the host.
        .custom_flags(libc::O_NONBLOCK)
        .open(path)?;
    Ok(Box::new(UnixFile(file)))
}

pub fn stat(path: &Path) -> io::Result<Stat> {
    fs::metadata(path).map(describe)
}

pub fn glance(path: &Path) -> io::Result<(u64, u64)> {
    const WANTED: u32 = libc::STATX_INO | libc::STATX_SIZE;
    let name = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the struct is plain data, and both pointers outlive the call. Older C libraries lack its function.
    let (outcome, found) = unsafe {
        let mut found: libc::statx = mem::zeroed();
        (libc::syscall(libc::SYS_statx, libc::AT_FDCWD, name.as_ptr(), 0, WANTED, &raw mut found), found)
    };
    if outcome != 0 || found.stx_mask & WANTED != WANTED {
        return stat(path).map(|stat| (stat.identity, stat.size));
    }
    Ok((identity(libc::makedev(found.stx_dev_major, found.stx_dev_minor), found.stx_ino), found.stx_size))
}

fn identity(device: u64, inode: u64) -> u64 {
    inode ^ device.rotate_left(40)
}

fn describe(metadata: fs::Metadata) -> Stat {
    Stat {
        is_folder: metadata.is_dir(),
        size: metadata.len(),
        modified_us: metadata.mtime().saturating_mul(1_000_000) + metadata.mtime_nsec() / 1000,
        identity: identity(metadata.dev(), metadata.ino()),
    }
}

pub fn copy_permissions(model: &Path, path: &Path) -> io::Result<()> {
    let open = |path, flags| fs::OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK | flags).open(path);
    let (model, file) = (open(model, 0)?, open(path, libc::O_NOFOLLOW)?);
    let wanted = model.metadata()?;
    let mut mode = wanted.mode() & 0o777;
    let give = |owner| fchown(&file, owner, Some(wanted.gid()));
    if give(Some(wanted.uid())).or_else(|_| give(None)).is_ok() {
        copy_access_list(&model, &file);
    } else {
        // Its group is another, which gets only what everybody has.
        mode = mode & 0o707 | (mode & 0o7) << 3;
    }
    match file.set_permissions(fs::Permissions::from_mode(mode)) {
        // Shares and FAT give all files the same permissions.
        Err(cause) if matches!(cause.raw_os_error(), Some(libc::EPERM | libc::EOPNOTSUPP)) => Ok(()),
        result => result,
    }
}

/// Most files have none, and some file systems cannot keep one.
fn copy_access_list(model: &fs::File, file: &fs::File) {
    let (name, mut list) = (c"system.posix_acl_access".as_ptr(), vec![0_u8; 1 << 16]);
    // SAFETY: both files are open, the name ends in a NUL, and no size is beyond the buffer's.
    unsafe {
        match usize::try_from(libc::fgetxattr(model.as_raw_fd(), name, list.as_mut_ptr().cast(), list.len())) {
            Ok(size) => libc::fsetxattr(file.as_raw_fd(), name, list.as_ptr().cast(), size, 0),
            Err(_) => libc::fremovexattr(file.as_raw_fd(), name),
        };
    }
}

pub fn sync_folder(folder: &Path) -> io::Result<()> {
    match fs::File::open(folder)?.sync_all() {
        // Some network file systems cannot sync a folder, and need not.
        Err(cause) if cause.raw_os_error() == Some(libc::EINVAL) => Ok(()),
        result => result,
    }
}

pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path)
}

/// As far as the system allows. Each client of a server opens its own files, and the usual limit is 1,024.
pub fn raise_open_file_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the struct outlives both calls.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
            limit.rlim_cur = limit.rlim_max;
            libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
        }
    }
}

pub fn is_on_network(folder: &Path) -> bool {
    let Ok(name) = CString::new(folder.as_os_str().as_bytes()) else {
        return false;
    };
    // SAFETY: the struct is plain data, and both pointers outlive the call.
    unsafe {
        let mut about: libc::statfs = mem::zeroed();
        libc::statfs(name.as_ptr(), &mut about) == 0 && NETWORK_FILE_SYSTEMS.contains(&(about.f_type as u32))
    }
}

pub fn boot_id() -> Option<u64> {
    let text = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let id = u128::from_str_radix(&text.trim().replace('-', ""), 16).ok()?;
    Some(id as u64 ^ (id >> 64) as u64)
}

pub fn utc_offset_s() -> i32 {
    jiff::ZonedDateTime::now().offset().seconds()
}

/// The numbers of the ANSI and OEM code pages, which only Windows has.
pub fn process_code_pages() -> Option<[u32; 2]> {
    None
}

/// Returns when the socket may be ready, or after `timeout`.
pub fn await_socket(socket: &impl AsRawFd, readiness: Readiness, timeout: Duration) {
    let events = if readiness == Readiness::Read { libc::POLLIN } else { libc::POLLOUT };
    let mut wanted = libc::pollfd { fd: socket.as_raw_fd(), events, revents: 0 };
    // SAFETY: the pointer is to one live `pollfd`.
    unsafe { libc::poll(&mut wanted, 1, timeout.as_micros().div_ceil(1000).try_into().unwrap_or(i32::MAX)) };
}

impl UnixFile {
    /// Open-file-description locks belong to the handle, as on Windows, and not to the process.
    fn set_lock(&self, command: i32, kind: i32, offset: u64, length: u64) -> io::Result<()> {
        // SAFETY: the struct is plain data.
        let mut range: libc::flock = unsafe { mem::zeroed() };
        range.l_type = kind as i16;
        range.l_start = offset as i64;
        range.l_len = length as i64;
        // SAFETY: the descriptor is open, and the pointer outlives the call.
        while unsafe { libc::fcntl(self.0.as_raw_fd(), command, &range) } != 0 {
            let cause = io::Error::last_os_error();
            if cause.kind() != io::ErrorKind::Interrupted {
                return Err(cause);
            }
        }
        Ok(())
    }
}

impl Drop for UnixFile {
    /// Closing is not enough: a child that another thread is starting shares the locks until it runs its program.
    fn drop(&mut self) {
        let _ = self.unlock(0, 0);
        let _ = self.0.unlock();
    }
}

fn lock_kind(sharing: Sharing) -> i32 {
    match sharing {
        Sharing::Shared => libc::F_RDLCK,
        Sharing::Exclusive => libc::F_WRLCK,
    }
}

impl File for UnixFile {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let mut done = 0;
        while done < buffer.len() {
            match self.0.read_at(&mut buffer[done..], offset + done as u64) {
                Ok(0) => break,
                Ok(count) => done += count,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok(done)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all_at(bytes, offset)
    }

    fn stat(&self) -> io::Result<Stat> {
        self.0.metadata().map(describe)
    }

    /// Once a file's time has been asked for, Linux records the next write's exactly, which triples its cost.
    fn size(&self) -> io::Result<u64> {
        match (&self.0).seek(SeekFrom::End(0)) {
            // A folder ends at the largest offset, and a pipe has no end.
            Ok(size) if size < 1 << 60 => Ok(size),
            _ => self.stat().map(|stat| stat.size),
        }
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        self.0.set_len(size)
    }

    fn sync(&self) -> io::Result<()> {
        self.0.sync_data()
    }

    fn try_lock(&self, offset: u64, length: u64, sharing: Sharing) -> io::Result<bool> {
        match self.set_lock(libc::F_OFD_SETLK, lock_kind(sharing), offset, length) {
            Err(cause) if matches!(cause.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => Ok(false),
            result => result.map(|()| true),
        }
    }

    fn lock(&self, offset: u64, length: u64, sharing: Sharing) -> io::Result<()> {
        self.set_lock(libc::F_OFD_SETLKW, lock_kind(sharing), offset, length)
    }

    fn unlock(&self, offset: u64, length: u64) -> io::Result<()> {
        self.set_lock(libc::F_OFD_SETLK, libc::F_UNLCK, offset, length)
    }

    fn joins_locks(&self) -> bool {
        true
    }

    fn try_lock_opening(&self, sharing: Sharing) -> io::Result<bool> {
        match if sharing == Sharing::Exclusive { self.0.try_lock() } else { self.0.try_lock_shared() } {
            Ok(()) => Ok(true),
            Err(fs::TryLockError::WouldBlock) => Ok(false),
            Err(fs::TryLockError::Error(cause)) => Err(cause),
        }
    }

    fn map(&self, count: usize) -> io::Result<Box<dyn SharedWords>> {
        Ok(Box::new(Mapping(MmapOptions::new().len(count * 8).map_raw(&self.0)?)))
    }
}

impl SharedWords for Mapping {
    fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned, lives as long as `self`, and is only used atomically.
        unsafe { slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / 8) }
    }

    fn wait(&self, index: usize, seen: u64, timeout: Duration) {
        let limit = libc::timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos().into() };
        // SAFETY: both pointers outlive the call. A futex is the word's low half.
        unsafe { libc::syscall(libc::SYS_futex, self.words()[index].as_ptr(), libc::FUTEX_WAIT, seen as u32, &limit) };
    }

    fn wake(&self, index: usize) {
        // SAFETY: the pointer is into the live mapping.
        unsafe { libc::syscall(libc::SYS_futex, self.words()[index].as_ptr(), libc::FUTEX_WAKE, i32::MAX) };
    }
}
