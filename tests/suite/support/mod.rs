//! What the tests share: where things are, and ways to run the built library and program.

pub mod certificates;
pub mod compiler;
pub mod exports;
pub mod library;
pub mod process;
pub mod server;
pub mod stores;

use std::env::{self, consts};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

/// How long a test waits for what should take a moment. It is generous, because machines are shared.
pub const PATIENCE: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(10);

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The folder of ABI tables and real files, which is not part of the repository. Without it the test says so and
/// should return, unless `DEUCE_REQUIRE_SHARED` is set.
pub fn shared() -> Option<PathBuf> {
    let folder = root().join("../shared");
    if folder.join("abi").is_dir() {
        return Some(folder);
    }
    note_absent(&folder.display().to_string());
    None
}

/// Skips visibly, or fails if `DEUCE_REQUIRE_SHARED` is set.
pub fn note_absent(what: &str) {
    assert!(env::var_os("DEUCE_REQUIRE_SHARED").is_none(), "{what} is required and absent");
    note_skip(&format!("{what} is absent"));
}

pub fn note_skip(reason: &str) {
    let note = format!("skipped {}: {reason}\n", thread::current().name().unwrap_or("a test"));
    // The test harness captures eprintln!, but not this.
    io::stderr().write_all(note.as_bytes()).unwrap();
}

/// The library of this build. Cargo leaves it beside the test binary; the copy one folder up is made only by
/// `cargo build`, and may be missing or old.
pub fn library_path() -> PathBuf {
    let name = format!("{}ace{}", consts::DLL_PREFIX, consts::DLL_SUFFIX);
    env::current_exe().unwrap().with_file_name(name)
}

pub fn deuce_path() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_deuce"))
}

pub fn deuce() -> Command {
    Command::new(deuce_path())
}

/// Fails unless `deuce check` finds nothing wrong with a table, folder or dictionary.
#[track_caller]
pub fn check(path: &Path) {
    process::run(deuce().arg("check").arg(path));
}

/// What `deuce status --json` prints.
pub fn status(dictionary: &Path) -> serde_json::Value {
    serde_json::from_str(&process::run(deuce().arg("status").arg(dictionary).arg("--json"))).unwrap()
}

/// What a folder holds, in order of name.
pub fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Copies the files of a folder. The copies can be written even where the originals cannot.
pub fn copy_files(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for file in entries_of(from) {
        fs::write(to.join(file.file_name().unwrap()), fs::read(&file).unwrap()).unwrap();
    }
}

/// Polls until there is an answer, or gives `None` after `limit`.
pub fn poll<T>(limit: Duration, mut answer: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + limit;
    loop {
        match answer() {
            None if Instant::now() < deadline => thread::sleep(POLL),
            last => return last,
        }
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    assert!(poll(PATIENCE, || holds().then_some(())).is_some(), "gave up waiting until {what}");
}
