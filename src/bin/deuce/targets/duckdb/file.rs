//! The DuckDB files that this process has open. Each is opened once, since DuckDB's lock keeps out only other processes.

use std::collections::BTreeMap;
use std::env;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use ace::codes::{DEUCE_BAD_SETTING, DEUCE_CANNOT_OPEN};
use ace::error::{Error, Result};
use ace::os::duckdb::{Connection, Database, Library};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

const LIBRARY_VARIABLE: &str = "DEUCE_DUCKDB_LIBRARY";
const MEMORY_VARIABLE: &str = "DEUCE_DUCKDB_MEMORY_MB";
const USUAL_MEMORY_MB: u64 = 64;
/// How DuckDB says that another process has the file, on Unix and on Windows.
const LOCK_TEXTS: [&str; 2] = ["Could not set lock", "already open in"];
/// Long enough for a daemon to close a file that it has no more work for.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const LOCK_POLL: Duration = Duration::from_millis(100);

const OPTIONS: [(&str, &str); 5] = [
    ("autoinstall_known_extensions", "false"),
    ("autoload_known_extensions", "false"),
    ("threads", "1"),
    ("preserve_insertion_order", "false"),
    ("allocator_flush_threshold", "16MB"),
];

static LIBRARY: OnceCell<Library> = OnceCell::new();
/// Files are opened and closed under this lock, so that no opening overlaps the closing before it.
static OPEN: Mutex<BTreeMap<PathBuf, Arc<Shared>>> = Mutex::new(BTreeMap::new());

struct Shared {
    database: Arc<Database>,
    base_memory_mb: u64,
    /// What large values and wide tables have added to that.
    extra_memory_mb: AtomicU64,
}

/// The file is closed with the last of these.
struct Share(Option<Arc<Shared>>);

pub struct OpenFile {
    /// Comes first, to be dropped first.
    pub connection: Connection,
    share: Share,
}

pub fn library() -> Result<&'static Library> {
    LIBRARY.get_or_try_init(|| {
        let usual = || format!("{}duckdb{}", env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX).into();
        let path = PathBuf::from(env::var_os(LIBRARY_VARIABLE).filter(|path| !path.is_empty()).unwrap_or_else(usual));
        Library::load(&path).map_err(|cause| {
            let advice = format!("install it, and set {LIBRARY_VARIABLE} to its path");
            Error::new(DEUCE_CANNOT_OPEN, format!("cannot load DuckDB's library {}: {cause}; {advice}", path.display()))
        })
    })
}

fn base_memory_mb() -> Result<u64> {
    let Some(given) = env::var_os(MEMORY_VARIABLE) else { return Ok(USUAL_MEMORY_MB) };
    let limit = given.to_str().and_then(|text| text.parse().ok()).filter(|limit| (32..=1 << 20).contains(limit));
    limit.ok_or_else(|| Error::new(DEUCE_BAD_SETTING, format!("{MEMORY_VARIABLE} must be 32 to 1048576")))
}

/// DuckDB's text may go on to quote the statement, or to advise settings that are ours.
pub fn first_line(cause: &io::Error) -> String {
    let text = cause.to_string();
    let line = text.lines().next().unwrap_or_default();
    if line.contains("Out of Memory") { format!("{line}; raise {MEMORY_VARIABLE}") } else { line.into() }
}

impl OpenFile {
    /// `path` has no links in it.
    pub fn open(path: &Path) -> Result<Self> {
        let start = Instant::now();
        loop {
            match Self::try_open(path) {
                Err(error) if LOCK_TEXTS.iter().any(|text| error.message.contains(text)) => {
                    if start.elapsed() >= LOCK_PATIENCE {
                        return Err(error.within(
                            "only one process can have a DuckDB file; close it in the other, or if that is a daemon, \
                             pause its other subscriptions to the file",
                        ));
                    }
                    thread::sleep(LOCK_POLL);
                }
                outcome => return outcome,
            }
        }
    }

    fn try_open(path: &Path) -> Result<Self> {
        let refused = |cause: io::Error| Error {
            is_from_system: true,
            ..Error::new(DEUCE_CANNOT_OPEN, format!("cannot open {}: {}", path.display(), first_line(&cause)))
        };
        let mut open = OPEN.lock();
        let shared = match open.get(path) {
            Some(shared) => shared.clone(),
            None => {
                let base_memory_mb = base_memory_mb()?;
                // A log that a killed process left is replayed under DuckDB's own, larger limit.
                let database = library()?.open(path, &OPTIONS).map_err(refused)?;
                let settings = format!("SET memory_limit = '{base_memory_mb}MiB'");
                database.connect().and_then(|mut connection| connection.execute(&settings)).map_err(refused)?;
                Arc::new(Shared { database, base_memory_mb, extra_memory_mb: AtomicU64::new(0) })
            }
        };
        let connection = shared.database.connect().map_err(refused)?;
        open.insert(path.into(), shared.clone());
        Ok(Self { connection, share: Share(Some(shared)) })
    }

    /// Raises the limit of memory until the file is closed. It is also the size of DuckDB's cache.
    pub fn allow_memory(&mut self, extra_mb: u64) -> io::Result<()> {
        if let Some(shared) = &self.share.0
            && shared.extra_memory_mb.fetch_max(extra_mb, Ordering::Relaxed) < extra_mb
        {
            self.connection.execute(&format!("SET memory_limit = '{}MiB'", shared.base_memory_mb + extra_mb))?;
        }
        Ok(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut open = OPEN.lock();
        self.0 = None;
        open.retain(|_, shared| Arc::strong_count(shared) > 1);
    }
}
