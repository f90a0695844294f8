//! An import or a leave that dies at each change that it makes to a file.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ace::os::{Access, File, Listener, Os, RealOs, SharedWords, Sharing, Stat, Stream, Thread};
use ace::replication::Site;
use ace::replication::migration::{ImportOptions, import, leave};
use ace::storage::Settings;

use super::{Files, Shop, assert_same_files};

/// Real files, until so many changes have been made. Syncs are only noted.
#[derive(Clone)]
struct Mortal(Arc<Mutex<Life>>);

#[derive(Default)]
struct Life {
    changes_left: usize,
    is_dead: bool,
    /// What each file held before the writes that are not yet synced.
    unsynced: BTreeMap<PathBuf, Vec<u8>>,
}

struct MortalFile(Box<dyn File>, PathBuf, Mortal);

impl Mortal {
    fn after(changes: usize) -> Self {
        Self(Arc::new(Mutex::new(Life { changes_left: changes, ..Life::default() })))
    }

    fn change<T>(&self, work: impl FnOnce(&mut Life) -> io::Result<T>) -> io::Result<T> {
        let life = &mut *self.0.lock().unwrap();
        life.is_dead |= life.changes_left == 0;
        if life.is_dead {
            return Err(io::Error::other("dead"));
        }
        life.changes_left -= 1;
        work(life)
    }

    fn cut_power(&self) {
        let life = self.0.lock().unwrap();
        life.unsynced
            .iter()
            .filter(|(path, _)| path.exists())
            .for_each(|(path, old)| std::fs::write(path, old).unwrap());
    }
}

impl MortalFile {
    /// Nothing in the control file has to last, and the death of its writer is another suite's subject.
    fn write(&self, work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        if self.1.extension().is_some_and(|extension| extension == "control") {
            return work();
        }
        self.2.change(|life| {
            life.unsynced.entry(self.1.clone()).or_insert_with(|| std::fs::read(&self.1).unwrap_or_default());
            work()
        })
    }
}

macro_rules! pass_to {
    ($own:ident => $inner:expr; $($name:ident($($argument:ident: $kind:ty),*) -> $answer:ty;)*) => {
        $(fn $name(&$own, $($argument: $kind),*) -> $answer { $inner.$name($($argument),*) })*
    };
}

impl File for MortalFile {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write(|| self.0.write_at(offset, bytes))
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        self.write(|| self.0.set_size(size))
    }

    fn sync(&self) -> io::Result<()> {
        self.2.change(|life| Ok(life.unsynced.remove(&self.1))).map(drop)
    }

    pass_to! { self => self.0;
        read_at(offset: u64, buffer: &mut [u8]) -> io::Result<usize>;
        stat() -> io::Result<Stat>;
        try_lock(offset: u64, length: u64, sharing: Sharing) -> io::Result<bool>;
        lock(offset: u64, length: u64, sharing: Sharing) -> io::Result<()>;
        unlock(offset: u64, length: u64) -> io::Result<()>;
        map(count: usize) -> io::Result<Box<dyn SharedWords>>;
    }
}

impl Os for Mortal {
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        let open = || RealOs::shared().open(path, access);
        let file = if path.exists() || access == Access::Read { open() } else { self.change(|_| open()) }?;
        Ok(Box::new(MortalFile(file, path.to_owned(), self.clone())))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.change(|life| {
            let unsynced = life.unsynced.remove(from);
            life.unsynced.extend(unsynced.map(|old| (to.to_owned(), old)));
            std::fs::rename(from, to)
        })
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        std::fs::metadata(path).and_then(|_| self.change(|_| std::fs::remove_file(path)))
    }

    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        self.change(|_| std::fs::create_dir_all(folder))
    }

    fn sync_folder(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }

    pass_to! { self => RealOs::shared();
        stat(path: &Path) -> io::Result<Stat>;
        list(folder: &Path) -> io::Result<Vec<OsString>>;
        canonical(path: &Path) -> io::Result<PathBuf>;
        is_on_network(folder: &Path) -> bool;
        now_us() -> i64;
        utc_offset_s() -> i32;
        elapsed() -> Duration;
        sleep(time: Duration) -> ();
        boot_id() -> Option<u64>;
        fill_random(bytes: &mut [u8]) -> io::Result<()>;
        connect(host: &str, port: u16, timeout: Duration) -> io::Result<Box<dyn Stream>>;
        listen(host: &str, port: u16) -> io::Result<Box<dyn Listener>>;
        spawn(name: &str, work: Box<dyn FnOnce() + Send>) -> io::Result<Box<dyn Thread>>;
    }
}

type Command = fn(Arc<dyn Os>, &Shop) -> bool;

const IMPORT: Command = |os, shop| {
    let options = ImportOptions { force: true, ..ImportOptions::default() };
    import(os, Arc::default(), &shop.path("shop.add"), &options).inspect_err(|error| println!("{error}")).is_ok()
};
const LEAVE: Command =
    |os, shop| leave(os, Arc::default(), &shop.path("shop.add"), true).inspect_err(|error| println!("{error}")).is_ok();

fn immortal() -> Arc<dyn Os> {
    Arc::new(Mortal::after(usize::MAX))
}

fn open(shop: &Shop) -> Option<Site> {
    Site::open(immortal(), Arc::<Settings>::default(), &shop.path("shop.add")).ok()
}

fn assert_imported(mut site: Site) {
    assert!(site.check().unwrap().is_empty());
    assert_eq!(site.status().unwrap().subscriptions[0].state, "needs_resync");
    assert!(site.path().with_file_name("old/notes.dbf.bound").exists());
}

/// Apart from what is kept for the operator.
fn data_of(shop: &Shop) -> Files {
    let is_kept = |name: &str| name.starts_with("shop.left-") || name == "shop.errors.log";
    shop.files().into_iter().filter(|(name, _)| !is_kept(&name.to_string_lossy())).collect()
}

/// At every instant the dictionary is wholly the vendor's, wholly ours, or refused by both.
fn die_at_each_change(start: &Files, command: Command, expected: &Files) {
    for (changes, loses_power) in (0..).flat_map(|changes| [(changes, false), (changes, true)]) {
        let (shop, os) = (Shop::of(start), Mortal::after(changes));
        command(Arc::new(os.clone()), &shop);
        if !os.0.lock().unwrap().is_dead {
            return assert!(changes > 20);
        }
        println!("died after {changes} changes; power lost: {loses_power}");
        if loses_power {
            os.cut_power();
        }
        let files = shop.files();
        if files[Path::new("shop.add")].starts_with(b"ADS Data Dictionary") {
            assert!(expected.iter().all(|(name, bytes)| files[name] == *bytes));
        }
        open(&Shop::of(&files)).into_iter().for_each(assert_imported);

        let again = Shop::of(&files);
        assert!(IMPORT(immortal(), &again));
        assert_imported(open(&again).unwrap());
        assert!(LEAVE(immortal(), &shop));
        assert_same_files(&data_of(&shop), expected);
    }
}

fn with_backlog() -> Shop {
    let shop = Shop::new();
    shop.patch("queue.adt", 600, &[4]);
    shop
}

#[test]
fn an_import_that_dies_is_finished_or_undone() {
    let original = with_backlog().files();
    die_at_each_change(&original, IMPORT, &original);
}

#[test]
fn a_leave_that_dies_is_finished() {
    let shop = with_backlog();
    shop.run("import --force");
    shop.run("password");
    shop.sql("UPDATE customers SET name = 'Bea'; CREATE TABLE fresh (id INTEGER)");
    let start = shop.files();
    shop.run("leave --force");
    die_at_each_change(&start, LEAVE, &data_of(&shop));
}
