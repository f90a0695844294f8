//! The subcommands that a newcomer meets first, and the pages that teach them.

mod advice;
mod doctor;
mod pages;
mod programs;
mod setup;
mod watch;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::support::process::run;
use crate::support::{copy_files, deuce, entries_of, shared};

const PASSWORD: &str = "a secret";

/// A folder to work in, with a folder `sales` inside.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        fs::create_dir(desk.path("sales")).unwrap();
        desk
    }

    /// `sales` holds that set of the corpus. `None` without the shared folder.
    fn with(set: &str) -> Option<Self> {
        let desk = Self::new();
        copy_files(&shared()?.join("corpus").join(set), &desk.path("sales"));
        Some(desk)
    }

    fn with_tables(script: &str) -> Self {
        let desk = Self::new();
        desk.sql("sales", script);
        desk
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn deuce(&self, line: &str) -> Command {
        let mut command = deuce();
        command.current_dir(&self.0).env("DEUCE_PASSWORD", PASSWORD).args(line.split(' '));
        command
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        run(&mut self.deuce(line))
    }

    /// All that it printed.
    #[track_caller]
    fn fail(&self, status: i32, line: &str) -> String {
        let output = self.deuce(line).stdin(Stdio::null()).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}: {text}");
        text
    }

    /// The rows, parted by spaces.
    #[track_caller]
    fn sql(&self, path: &str, text: &str) -> String {
        let output = run(self.deuce("sql --format csv -c").args([text, path]).env_remove("DEUCE_PASSWORD"));
        output.lines().skip(1).map(|row| row.trim_matches('"')).collect::<Vec<_>>().join(" ")
    }

    fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        entries_of(&self.path("sales")).into_iter().map(|file| (file.clone(), fs::read(file).unwrap())).collect()
    }

    fn edit(&self, file: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = fs::read(self.path(file)).unwrap();
        change(&mut bytes);
        fs::write(self.path(file), bytes).unwrap();
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}
