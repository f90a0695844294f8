//! What the engine relies on in the real system. This is a binary of its own so that it also builds for Windows.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use ace::os::Sharing::{Exclusive, Shared};
use ace::os::{Access, File, Os, RealOs, paths};
use tempfile::TempDir;

const BEYOND_DATA: u64 = 1 << 62;
const MOMENT: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(60);

struct Folder {
    os: Arc<dyn Os>,
    folder: TempDir,
}

impl Folder {
    fn new() -> Self {
        Self { os: RealOs::shared(), folder: TempDir::new().unwrap() }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn file(&self, name: &str, content: &[u8]) -> Box<dyn File> {
        let file = self.os.open(&self.path(name), Access::Create).unwrap();
        file.write_at(0, content).unwrap();
        file
    }

    fn content(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }
}

fn bytes_at(file: &dyn File, offset: u64) -> Vec<u8> {
    let mut bytes = vec![0; 16];
    let count = file.read_at(offset, &mut bytes).unwrap();
    bytes[..count].to_vec()
}

#[test]
fn an_open_file_can_be_renamed_replaced_and_removed_and_its_name_is_free_at_once() {
    let at = Folder::new();
    let first = at.file("queue", b"first");
    at.os.rename(&at.path("queue"), &at.path("sealed")).unwrap();
    let second = at.file("queue", b"second");
    at.os.rename(&at.path("queue"), &at.path("sealed")).unwrap();
    assert_eq!(at.content("sealed"), b"second");
    at.os.remove(&at.path("sealed")).unwrap();
    assert_eq!(at.os.stat(&at.path("sealed")).unwrap_err().kind(), ErrorKind::NotFound);
    drop(at.file("sealed", b"new"));
    assert_eq!((bytes_at(&*first, 0), bytes_at(&*second, 0)), (b"first".to_vec(), b"second".to_vec()));
    drop((first, second));
    at.os.sync_folder(at.folder.path()).unwrap();
    assert_eq!(at.os.list(at.folder.path()).unwrap(), ["sealed"]);
    assert_eq!(at.content("sealed"), b"new");
    at.os.remove(&at.path("sealed")).unwrap();
    assert_eq!(at.os.remove(&at.path("sealed")).unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn a_rename_that_fails_keeps_its_target() {
    let at = Folder::new();
    let _held = at.file("kept", b"old");
    assert_eq!(at.os.rename(&at.path("absent"), &at.path("kept")).unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(at.content("kept"), b"old");
}

#[test]
fn identity_follows_the_file_and_not_its_name_or_content() {
    let at = Folder::new();
    let stat = at.file("original", b"same").stat().unwrap();
    fs::copy(at.path("original"), at.path("copy")).unwrap();
    at.os.rename(&at.path("original"), &at.path("moved")).unwrap();
    assert_eq!(at.os.stat(&at.path("moved")).unwrap(), stat);
    assert_ne!(at.os.stat(&at.path("copy")).unwrap().identity, stat.identity);
    assert!(stat.modified_us.abs_diff(at.os.now_us()) < PATIENCE.as_micros() as u64);
    assert!(!stat.is_folder && at.os.stat(at.folder.path()).unwrap().is_folder);
}

#[test]
fn locks_belong_to_their_handle() {
    let at = Folder::new();
    let (one, other) = (at.file("table", b"data"), at.file("table", b"data"));
    let reader = at.os.open(&at.path("table"), Access::Read).unwrap();
    assert!(one.try_lock(BEYOND_DATA, 1 << 32, Exclusive).unwrap());
    drop(at.file("table", b"data"));
    assert!(!reader.try_lock(BEYOND_DATA + (1 << 32) - 1, 1, Shared).unwrap());
    assert!(other.try_lock(BEYOND_DATA + (1 << 32), 1, Exclusive).unwrap());
    one.unlock(BEYOND_DATA, 1 << 32).unwrap();
    assert!(one.try_lock(BEYOND_DATA, 1, Shared).unwrap() && reader.try_lock(BEYOND_DATA, 1, Shared).unwrap());
    drop(reader);
    thread::scope(|scope| {
        let waiter = scope.spawn(|| other.lock(BEYOND_DATA, 1, Exclusive).unwrap());
        thread::sleep(MOMENT);
        assert!(!waiter.is_finished());
        drop(one);
    });
}

#[test]
fn threads_share_a_handle_beyond_four_gigabytes() {
    const START: u64 = 5 << 30;
    let at = Folder::new();
    let file = at.file("large", b"");
    thread::scope(|scope| {
        for number in 0..4 {
            let file = &*file;
            scope.spawn(move || {
                for round in 0..200 {
                    let (offset, bytes) = (START + number * 16, [number as u8 + round; 16]);
                    file.write_at(offset, &bytes).unwrap();
                    assert_eq!(bytes_at(file, offset), bytes);
                }
            });
        }
    });
    assert_eq!(file.stat().unwrap().size, START + 64);
    at.file("large", b"").set_size(START + 3).unwrap();
    assert_eq!((bytes_at(&*file, START), bytes_at(&*file, START + 9)), (vec![199; 3], vec![]));
}

#[test]
fn another_process_shares_words_and_the_boot_and_wakes_a_waiter() {
    let boot = RealOs::shared().boot_id().unwrap();
    if let Some(path) = env::var_os("WORDS_FILE") {
        let mapping = RealOs::shared().open(Path::new(&path), Access::Write).unwrap().map(2).unwrap();
        mapping.words()[1].store(boot, SeqCst);
        // The first word never changes, so only a signal can end the wait for it.
        while mapping.words()[1].load(SeqCst) != 0 {
            mapping.wake(0);
            thread::sleep(MOMENT / 10);
        }
        return;
    }
    let at = Folder::new();
    let mapping = at.file("control", &[0; 16]).map(2).unwrap();
    let started = Instant::now();
    mapping.wait(0, 0, MOMENT);
    mapping.wait(0, 1, PATIENCE);
    assert!((MOMENT / 2..PATIENCE).contains(&started.elapsed()));

    let mut command = Command::new(env::current_exe().unwrap());
    let mut child = command.args(["-q", "another_process"]).env("WORDS_FILE", at.path("control")).spawn().unwrap();
    mapping.wait(0, 0, PATIENCE);
    let (waited, its_boot) = (started.elapsed(), mapping.words()[1].swap(0, SeqCst));
    assert!(child.wait().unwrap().success() && waited < PATIENCE);
    assert_eq!(its_boot, boot);
}

#[test]
fn foreign_paths_resolve_to_one_plain_spelling() {
    let at = Folder::new();
    let deep = at.os.canonical(at.folder.path()).unwrap().join("Größe").join("Склад 倉庫");
    fs::create_dir_all(&deep).unwrap();
    let key = deep.join("Shop.key");
    at.os.open(&key, Access::CreatePrivate).unwrap().write_at(0, b"secret").unwrap();
    assert_eq!(fs::read(&key).unwrap(), b"secret");
    assert_eq!(paths::resolve(&*at.os, &deep, "./Shop.key"), key);
    assert!(!key.to_str().unwrap().contains('?') && !at.os.is_on_network(&deep));
}

#[cfg(windows)]
#[test]
fn a_device_is_not_opened() {
    assert_eq!(RealOs::shared().open(Path::new("NUL"), Access::Write).err().unwrap().kind(), ErrorKind::InvalidInput);
}

#[test]
fn a_socket_waits_for_its_peer_or_its_timeout() {
    let os = RealOs::shared();
    let mut listener = os.listen("127.0.0.1", 0).unwrap();
    assert!(listener.accept(MOMENT).unwrap().is_none());
    let mut client = os.connect("127.0.0.1", listener.address().unwrap().port(), PATIENCE).unwrap();
    let mut server = listener.accept(PATIENCE).unwrap().unwrap();
    server.set_read_timeout(MOMENT).unwrap();
    assert_eq!(server.read(&mut [0]).unwrap_err().kind(), ErrorKind::TimedOut);
    server.set_read_timeout(PATIENCE).unwrap();
    let sender = thread::spawn(move || client.write_all(&vec![7; 16 << 20]).unwrap());
    assert_eq!(server.read_to_end(&mut Vec::new()).unwrap(), 16 << 20);
    sender.join().unwrap();
}
