//! `COALESCE`, `HISTORY` and `LOG_ONLY` at a dictionary, and the planner at a sink that fails.

mod backlog;
mod doubles;
mod history;
mod past;
mod replay;
mod rules;
mod siblings;
mod workload;

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::support::deuce;
use crate::support::library::Connection;
use crate::support::process::{run, run_failing};

const ITEMS: &str = "CREATE TABLE items (id INTEGER, name CHAR(10), price NUMERIC(8,2), note MEMO)";
const OPEN: &str = "[_valid_to] = '2100-01-01 00:00:00'";

/// A source whose table `items` goes to an empty target, under the subscription `branch`.
struct Pair {
    source: Connection,
    target: Connection,
    path: PathBuf,
    folder: TempDir,
}

impl Pair {
    fn new(mode: &str) -> Self {
        Self::with(mode, |source| source.run(ITEMS))
    }

    /// `prepare` creates the table, and may give it rows that no queue has.
    fn with(mode: &str, prepare: impl FnOnce(&Connection)) -> Self {
        let folder = TempDir::new().unwrap();
        let [path, target] = ["source", "target"].map(|name| {
            std::fs::create_dir(folder.path().join(name)).unwrap();
            folder.path().join(name).join("shop.add")
        });
        let (source, target) = (Connection::create_dictionary(&path), Connection::create_dictionary(&target));
        prepare(&source);
        source.replicate(&[("items", "id")], "../target/shop.add");
        let pair = Self { source, target, path, folder };
        pair.set("MODE", mode);
        pair
    }

    fn set(&self, property: &str, value: &str) {
        self.source.execute(&format!("sp_ModifySubscriptionProperty('branch', '{property}', '{value}')"));
    }

    #[track_caller]
    fn deliver(&self, sql: &str) {
        self.source.run(sql);
        self.source.run("EXECUTE PROCEDURE sp_ProcessReplicationQueues()");
    }

    /// Returns why the subscription stops.
    #[track_caller]
    fn is_stopped_by(&self, sql: &str) -> String {
        self.source.run(sql);
        self.source.try_rows("EXECUTE PROCEDURE sp_ProcessReplicationQueues()").unwrap_err().text
    }

    fn while_closed(&mut self, work: impl FnOnce()) {
        self.source = Connection::open(self.folder.path());
        work();
        self.source = Connection::open(&self.path);
    }

    /// Such as `verify --repair`.
    fn command(&self, words: &str) -> Command {
        let (mut command, mut words) = (deuce(), words.split(' '));
        command.arg(words.next().unwrap()).arg(&self.path).arg("branch").args(words);
        command
    }

    #[track_caller]
    fn run(&self, words: &str) -> String {
        run(&mut self.command(words))
    }

    #[track_caller]
    fn fail(&self, words: &str) -> String {
        run_failing(&mut self.command(words))
    }

    /// Each version's id, name and operation, and whether it is open.
    fn versions(&self) -> Vec<String> {
        self.target.rows(&format!(
            "SELECT id, name, [_operation], IIF({OPEN}, 'open', 'closed') FROM items_history ORDER BY id, [_version]"
        ))
    }
}
