//! `deuce import` and `deuce leave`.

mod catalog;
mod crashes;
mod importing;
mod leaving;
mod refusals;
mod writer;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;
use writer::{Object, put};

use crate::support::library::{ADS_CDX, Cell, Connection};
use crate::support::process::{run, run_failing};
use crate::support::{deuce, entries_of};

const PASSWORD: &str = "a new secret";

/// By their paths from one folder.
type Files = BTreeMap<PathBuf, Vec<u8>>;

fn files_in(folder: &Path) -> Files {
    let within = |path: PathBuf| {
        let name = PathBuf::from(path.file_name().unwrap());
        match path.is_dir() {
            true => files_in(&path).into_iter().map(|(inner, bytes)| (name.join(inner), bytes)).collect(),
            false => vec![(name, fs::read(path).unwrap())],
        }
    };
    entries_of(folder).into_iter().flat_map(within).collect()
}

#[track_caller]
fn assert_same_files(found: &Files, expected: &Files) {
    let differing: Vec<_> =
        found.keys().chain(expected.keys()).filter(|it| found.get(*it) != expected.get(*it)).collect();
    assert!(differing.is_empty(), "{differing:?}");
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

/// The tables of [`writer::shop`], bound as the vendor binds them. The queue has one row, which is deleted.
static TABLES: LazyLock<Files> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("old")).unwrap();
    Connection::open(&folder.path().join("old")).create_table_of_type("notes", ADS_CDX, "note,C,30", &[]);
    let connection = Connection::open(folder.path());
    connection.create_table("customers", "id,Integer;name,Char,20", &[("PK", "id", true)]);
    let keys = [("PK", "id", true), ("BUYER", "customer", false)];
    connection.create_table("orders", "id,Integer;customer,Integer;amount,Integer", &keys);
    connection.create_table("queue", "EntryID,Integer", &[]);
    let (customers, queue) = (connection.table("customers"), connection.table("queue"));
    customers.append(&[Cell::Integer(1), Cell::Text(b"Ada".to_vec())]);
    customers.write();
    queue.append(&[Cell::Integer(1)]);
    queue.write();
    queue.delete();
    drop(connection);
    let mut files = files_in(folder.path());
    files.retain(|path, _| path.file_stem().unwrap() != "deuce-free");
    // One was bound by a path that only the old server had, with leftovers behind its end.
    let bindings: [(_, &[u8], u32); 3] = [
        ("customers.adt", br".\SHOP.add", 10),
        ("orders.adt", b"\\\\old\\data\\shop.add\0leftover", 20),
        ("queue.adt", br".\shop.add", 48),
    ];
    for (table, dictionary, id) in bindings {
        let header = files.get_mut(Path::new(table)).unwrap();
        put(header, 0x14, &[2]);
        put(header, 0x5C, dictionary);
        put(header, 0x160, &id.to_le_bytes());
    }
    files
});

/// A folder `head`, with `shop.add`.
struct Shop(TempDir);

impl Shop {
    fn new() -> Self {
        Self::with(|_| {})
    }

    fn with(edit: impl FnOnce(&mut Vec<Object>)) -> Self {
        let mut objects = writer::shop();
        edit(&mut objects);
        let (add, am) = writer::encode(&objects);
        Self::of(&TABLES.clone().into_iter().chain([("shop.add".into(), add), ("shop.am".into(), am)]).collect())
    }

    fn of(files: &Files) -> Self {
        let shop = Self(TempDir::new().unwrap());
        for (name, bytes) in files {
            fs::create_dir_all(shop.path(name).parent().unwrap()).unwrap();
            fs::write(shop.path(name), bytes).unwrap();
        }
        shop
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().canonicalize().unwrap().join("head").join(name)
    }

    fn files(&self) -> Files {
        files_in(&self.path(""))
    }

    fn patch(&self, file: &str, at: usize, content: &[u8]) {
        let mut bytes = fs::read(self.path(file)).unwrap();
        put(&mut bytes, at, content);
        fs::write(self.path(file), bytes).unwrap();
    }

    /// `line` is a subcommand and its options. The dictionary goes between them.
    fn command(&self, line: &str) -> Command {
        let (mut command, mut words) = (deuce(), line.split(' '));
        command
            .current_dir(self.path(""))
            .env("DEUCE_PASSWORD", PASSWORD)
            .args(words.next())
            .arg("shop.add")
            .args(words);
        command
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        run(&mut self.command(line))
    }

    #[track_caller]
    fn fail(&self, line: &str) -> String {
        run_failing(&mut self.command(line))
    }

    fn sql_command(&self, user: &str, text: &str) -> Command {
        let mut command = self.command(&format!("sql --format csv --user {user} -c"));
        command.arg(text);
        command
    }

    /// The rows, parted by spaces.
    #[track_caller]
    fn sql_as(&self, user: &str, text: &str) -> String {
        run(&mut self.sql_command(user, text)).lines().skip(1).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    fn sql(&self, text: &str) -> String {
        self.sql_as("adssys", text)
    }

    #[track_caller]
    fn sql_fails(&self, user: &str, text: &str) -> String {
        run_failing(&mut self.sql_command(user, text))
    }

    fn imported() -> Self {
        let shop = Self::new();
        shop.run("import");
        shop.run("password");
        shop
    }
}

fn change(objects: &mut [Object], id: u32, edit: impl FnOnce(Object) -> Object) {
    let object = objects.iter_mut().find(|object| object.id == id && object.status == 4).unwrap();
    *object = edit(object.clone());
}
