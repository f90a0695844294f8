//! A source that is set up as the manual says, with `deuce init`, `publish` and `subscribe`.

use std::process::Command;

use tempfile::TempDir;

use crate::support::process::{Process, run};
use crate::support::stores::{Database, PASSWORD, USER, deuce_with_drivers};

pub struct Shop(pub TempDir);

impl Shop {
    pub fn new(script: &str) -> Self {
        let shop = Self(TempDir::new().unwrap());
        run(&mut shop.deuce("init", &[]));
        shop.sql(script);
        shop
    }

    /// With every table published.
    pub fn published(script: &str) -> Self {
        let shop = Self::new(script);
        run(&mut shop.deuce("publish", &["--whole-rows"]));
        shop
    }

    pub fn deuce(&self, subcommand: &str, arguments: &[&str]) -> Command {
        let mut command = deuce_with_drivers();
        command.current_dir(&self.0).env("DEUCE_PASSWORD", PASSWORD).args([subcommand, "shop.add"]).args(arguments);
        command
    }

    #[track_caller]
    pub fn sql(&self, script: &str) {
        run(&mut self.deuce("sql", &["-c", script]));
    }

    pub fn subscribe(&self, address: &str) -> Command {
        self.deuce("subscribe", &[address, "--user", USER])
    }

    #[track_caller]
    pub fn deliver_and_verify(&self) {
        run(&mut self.deuce("drain", &[]));
        run(&mut self.deuce("verify", &["replica"]));
    }

    pub fn daemon(&self) -> Process {
        let options = ["serve", "--data", ".", "--listen", "127.0.0.1:0", "--replicate", "shop.add"];
        Process::start(deuce_with_drivers().current_dir(&self.0).args(options))
    }

    pub fn status(&self) -> serde_json::Value {
        crate::support::status(&self.0.path().join("shop.add"))["subscriptions"][0].clone()
    }
}

/// The one value that a query gives.
#[track_caller]
pub fn value(database: &Database, query: &str) -> String {
    let [Some(value)] = &database.query(query).concat()[..] else { panic!("{query} gives not one value") };
    value.clone()
}
